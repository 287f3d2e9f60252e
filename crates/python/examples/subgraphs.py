"""Trains GraphSAGE on neighbours, GraphSAINT and clusters: `python subgraphs.py FOLDER`."""

import argparse
import statistics
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any

import folders
import torch
import training
from graph_sampling import pyg
from torch import Tensor
from torch_geometric.data import Data
from torch_geometric.nn import GraphSAGE

# Each gives three batches an epoch on Cora.
LOADERS: dict[str, Callable[[Data], Any]] = {
    "neighbours": lambda data: pyg.NeighborLoader(
        data, [10, 10], data.train_mask, batch_size=64, shuffle=True
    ),
    "GraphSAINT": lambda data: pyg.GraphSAINTRandomWalkSampler(
        data, batch_size=data.num_nodes // 5, walk_length=3, num_steps=3
    ),
    "clusters": lambda data: pyg.ClusterLoader(
        pyg.ClusterData(data, num_parts=30, log=False), batch_size=10, shuffle=True
    ),
}


def run(loader: Any, data: Data, splits: dict[str, Tensor], epochs: int) -> float:
    model = GraphSAGE(data.num_features, 32, 2, int(data.y.max()) + 1, dropout=0.5)

    def predict(batch: Any) -> tuple[Tensor, Tensor]:
        if isinstance(batch, Tensor):
            return model(data.x, data.edge_index)[batch], data.y[batch]
        # A subgraph has no seeds, so it learns from all the training nodes that it has.
        chosen = slice(batch.batch_size) if "batch_size" in batch else batch.train_mask
        return model(batch.x, batch.edge_index)[chosen], batch.y[chosen]

    loaders = {"train": loader, "val": [splits["val"]], "test": [splits["test"]]}
    return training.fit(model, predict, loaders, epochs)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="see `citations` in folders.py")
    parser.add_argument("--epochs", type=int, default=15)
    parser.add_argument("--runs", type=int, default=10, help="random seeds to average over")
    parser.add_argument("--points", type=float, default=2, help="the difference that is allowed")
    options = parser.parse_args()

    (data, splits), means = folders.citations(options.folder), []
    data.train_mask = torch.isin(torch.arange(data.num_nodes), splits["train"])
    for name, make_loader in LOADERS.items():
        loader, results = make_loader(data), []
        for seed in range(options.runs):
            torch.manual_seed(seed)
            results.append(run(loader, data, splits, options.epochs))
        means.append(statistics.mean(results))
        deviation = statistics.pstdev(results)
        print(f"{name}: test accuracy {means[-1]:.2f}% ± {deviation:.2f} over {options.runs} runs")
    if any(abs(mean - means[0]) > options.points for mean in means):
        sys.exit(f"an accuracy is more than {options.points} points from neighbour sampling's")


if __name__ == "__main__":
    main()
