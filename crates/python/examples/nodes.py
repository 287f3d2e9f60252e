"""Classifies the nodes of a citation graph with GraphSAGE: `python nodes.py FOLDER`."""

import argparse
import statistics
from pathlib import Path

import folders
import graph_sampling.pyg
import torch
import torch_geometric.loader
import training
from torch_geometric.data import Data
from torch_geometric.nn import GraphSAGE


def run(loader_class: type, data: Data, splits: dict[str, torch.Tensor], epochs: int) -> float:
    model = GraphSAGE(data.num_features, 32, 2, int(data.y.max()) + 1, dropout=0.5)
    loaders = {
        "train": loader_class(data, [10, 10], splits["train"], batch_size=64, shuffle=True),
        "val": loader_class(data, [-1, -1], splits["val"], batch_size=1024),
        "test": loader_class(data, [-1, -1], splits["test"], batch_size=1024),
    }

    def predict(batch: Data) -> tuple[torch.Tensor, torch.Tensor]:
        # With the counts, each layer skips the hops that can no longer reach a seed.
        scores = model(
            batch.x,
            batch.edge_index,
            num_sampled_nodes_per_hop=batch.num_sampled_nodes,
            num_sampled_edges_per_hop=batch.num_sampled_edges,
        )
        return scores[: batch.batch_size], batch.y[: batch.batch_size]

    return training.fit(model, predict, loaders, epochs)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="see `citations` in folders.py")
    parser.add_argument("--epochs", type=int, default=15)
    parser.add_argument("--runs", type=int, default=10, help="random seeds to average over")
    parser.add_argument("--compare", action="store_true", help="also train on PyG's own loader")
    options = parser.parse_args()

    data, splits = folders.citations(options.folder)
    loader_classes: dict[str, type] = {"graph-sampling": graph_sampling.pyg.NeighborLoader}
    if options.compare:
        loader_classes["PyG"] = torch_geometric.loader.NeighborLoader
    for name, loader_class in loader_classes.items():
        results = []
        for seed in range(options.runs):
            torch.manual_seed(seed)
            results.append(run(loader_class, data, splits, options.epochs))
        mean, deviation = statistics.mean(results), statistics.pstdev(results)
        print(f"{name}: test accuracy {mean:.2f}% ± {deviation:.2f} over {options.runs} runs")


if __name__ == "__main__":
    main()
