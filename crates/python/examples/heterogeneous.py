"""Classifies papers by their words, authors and subjects: `python heterogeneous.py FOLDER`."""

import argparse
from pathlib import Path

import folders
import torch
import training
from graph_sampling.pyg import NeighborLoader
from torch.nn.functional import elu, normalize
from torch_geometric.data import HeteroData
from torch_geometric.nn import HeteroConv, SAGEConv

WIDTH = 64


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="see `papers` in folders.py")
    parser.add_argument("--epochs", type=int, default=15)
    options = parser.parse_args()

    torch.manual_seed(0)
    data, splits = folders.papers(options.folder)
    # A paper has one subject and a few authors, but a subject has hundreds of papers.
    fanouts = {edge_type: [5, 5] for edge_type in data.edge_types}
    fanouts["paper", "about", "subject"] = [0, 20]
    loaders = {
        split: NeighborLoader(
            data, fanouts, ("paper", papers), batch_size=64, shuffle=split == "train"
        )
        for split, papers in splits.items()
    }

    words = torch.nn.Linear(data["paper"].num_features, WIDTH)
    classes = torch.nn.Linear(WIDTH, int(data["paper"].y.max()) + 1)
    layers = [
        HeteroConv({edge_type: SAGEConv(WIDTH, WIDTH) for edge_type in data.edge_types})
        for _ in range(2)
    ]
    dropout = torch.nn.Dropout(0.5)
    model = torch.nn.ModuleList([words, dropout, *layers, classes])

    def predict(batch: HeteroData) -> tuple[torch.Tensor, torch.Tensor]:
        # Authors and subjects have no features: they learn of their papers in the first layer.
        hidden = {name: torch.zeros(batch[name].num_nodes, WIDTH) for name in batch.node_types}
        hidden["paper"] = words(normalize(batch["paper"].x))
        for layer in layers:
            hidden = {name: dropout(values) for name, values in hidden.items()}
            hidden = layer(hidden, batch.edge_index_dict)
            hidden = {name: elu(values) for name, values in hidden.items()}
        seeds = batch["paper"].batch_size
        return classes(hidden["paper"][:seeds]), batch["paper"].y[:seeds]

    print(f"test accuracy {training.fit(model, predict, loaders, options.epochs):.2f}%")


if __name__ == "__main__":
    main()
