"""Checks that the fast step learns as well as plain sampling: `python accuracy.py FOLDER`.

It exits with 1 if a mean test accuracy is more than one point from that of plain sampling.
"""

import argparse
import statistics
import sys
from pathlib import Path
from typing import Any

import folders
import torch
import training
from graph_sampling.pyg import LayerByLayer, NeighborLoader
from torch import Tensor
from torch_geometric.data import Data
from torch_geometric.nn import GraphSAGE

# These are small, so that most nodes of a citation graph have neighbours that are not picked.
FANOUTS = [3, 3]
WAYS = {"plain": None, "layer by layer": False, "layer by layer, LABOR": True}


def load(folder: Path) -> tuple[Data, dict[str, Tensor]]:
    """A graph like Cora. One with only edges and labels gets a random split and noisy features."""
    if (folder / "features.npz").exists():
        return folders.citations(folder)
    print("There are no features, so each node gets its class's random vector, with much noise.")
    y, random = folders.load(folder / "labels.npy").long(), torch.Generator().manual_seed(0)
    x = torch.randn(int(y.max()) + 1, 32, generator=random)[y] / 6
    x += torch.randn(x.shape, generator=random)
    parts = torch.randperm(len(y), generator=random).tensor_split([len(y) // 40, len(y) // 20])
    data = Data(x=x, y=y, edge_index=folders.load(folder / "edge_index.npy"))
    return data, dict(zip(folders.SPLITS, parts, strict=True))


def run(data: Data, splits: dict[str, Tensor], labor: bool | None, epochs: int) -> float:
    """Trains one way. Every way is tested by PyG's own forward, on all neighbours."""
    model = GraphSAGE(data.num_features, 32, 2, int(data.y.max()) + 1, dropout=0.5)
    fast, train = LayerByLayer(model), splits["train"]
    options: dict[str, Any] = {"batch_size": 64, "shuffle": True}
    loaders: dict[str, Any] = {split: [splits[split]] for split in ("val", "test")}
    if labor is None:
        loaders["train"] = NeighborLoader(data, FANOUTS, train, **options)
    else:
        loaders["train"] = fast.node_loader(data, FANOUTS, train, labor=labor, **options)

    def predict(batch: Any) -> tuple[Tensor, Tensor]:
        if isinstance(batch, Tensor):
            return model(data.x, data.edge_index)[batch], data.y[batch]
        if isinstance(batch, Data):
            return model(batch.x, batch.edge_index)[: batch.batch_size], batch.y[: batch.batch_size]
        return fast(batch), batch.labels

    return training.fit(model, predict, loaders, epochs)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="see `citations` in folders.py")
    parser.add_argument("--epochs", type=int, default=15)
    parser.add_argument("--runs", type=int, default=10, help="random seeds to average over")
    parser.add_argument("--points", type=float, default=1, help="the difference that is allowed")
    options = parser.parse_args()

    (data, splits), means = load(options.folder), []
    for name, labor in WAYS.items():
        results = []
        for seed in range(options.runs):
            torch.manual_seed(seed)
            results.append(run(data, splits, labor, options.epochs))
        means.append(statistics.mean(results))
        deviation = statistics.pstdev(results)
        print(f"{name}: test accuracy {means[-1]:.2f}% ± {deviation:.2f} over {options.runs} runs")
    if any(abs(mean - means[0]) > options.points for mean in means):
        sys.exit(f"an accuracy differs from plain sampling's by more than {options.points} points")


if __name__ == "__main__":
    main()
