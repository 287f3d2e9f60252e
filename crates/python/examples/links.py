"""Predicts the held-out edges of a citation graph: `python links.py FOLDER`."""

import argparse
from pathlib import Path

import folders
import scipy.stats
import torch
from graph_sampling.pyg import LinkNeighborLoader
from torch.nn.functional import binary_cross_entropy_with_logits
from torch_geometric.data import Data
from torch_geometric.nn import GraphSAGE
from torch_geometric.transforms import RandomLinkSplit


def score(model: torch.nn.Module, batch: Data) -> torch.Tensor:
    sources, destinations = model(batch.x, batch.edge_index)[batch.edge_label_index]
    return (sources * destinations).sum(dim=1)


def area_under_roc(model: torch.nn.Module, split: Data) -> float:
    """The chance that a held-out edge scores higher than a pair that is no edge."""
    loader = LinkNeighborLoader(split, [-1, -1], split.edge_label_index, batch_size=2048)
    with torch.no_grad():
        scores = torch.cat([score(model, batch) for batch in loader])
    edges, others = scores[split.edge_label == 1], scores[split.edge_label == 0]
    return float(scipy.stats.mannwhitneyu(edges, others).statistic) / len(edges) / len(others)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="see `citations` in folders.py")
    parser.add_argument("--epochs", type=int, default=10)
    options = parser.parse_args()

    torch.manual_seed(0)
    data, _ = folders.citations(options.folder)
    split = RandomLinkSplit(0.05, 0.1, is_undirected=True, add_negative_train_samples=False)
    train, validation, test = split(data)
    loader = LinkNeighborLoader(
        train,
        [10, 5],
        train.edge_label_index,
        neg_sampling="binary",
        # A held-out edge is not in the graph, so a training edge should not be either.
        exclude="targets_and_reverses",
        batch_size=256,
        shuffle=True,
    )

    model = GraphSAGE(data.num_features, 64, 2)
    optimizer = torch.optim.Adam(model.parameters(), lr=0.003)
    for epoch in range(options.epochs):
        for batch in loader:
            optimizer.zero_grad()
            binary_cross_entropy_with_logits(score(model, batch), batch.edge_label).backward()
            optimizer.step()
        print(f"epoch {epoch}: validation AUC {area_under_roc(model, validation):.3f}")
    print(f"test AUC {area_under_roc(model, test):.3f}")


if __name__ == "__main__":
    main()
