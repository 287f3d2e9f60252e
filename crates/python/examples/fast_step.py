"""Trains GraphSAGE with a fast step: `python fast_step.py FOLDER [--steps N] [--json]`.

Each layer computes only the rows that the next one reads, and the sampler averages the last hop.
FOLDER has `edge_index.npy`, or `indptr.npy` and `indices.npy`. It may have `features.npz` (key `x`)
with `labels.npy`, and the seeds as `train_idx.npy` or `seeds.npy`.
"""

import argparse
import itertools
import json
import time
from pathlib import Path

import numpy as np
import torch
from graph_sampling import Csr, Graph
from graph_sampling.layers import LayerBatch, NodeLoader, aggregate
from torch import Tensor, nn

FANOUTS, BATCH_SIZE, WIDTH, WARM_UP = [15, 10, 5], 1024, 256, 2


class Sage(nn.Module):  # type: ignore[misc, unused-ignore]
    def __init__(self, sizes: list[int]) -> None:
        super().__init__()
        self.near = nn.ModuleList(nn.Linear(a, b) for a, b in itertools.pairwise(sizes))
        self.own = nn.ModuleList(nn.Linear(a, b, bias=False) for a, b in itertools.pairwise(sizes))

    def forward(self, batch: LayerBatch) -> Tensor:
        h = self.combine(0, batch.features["x"], batch.means["x"])
        for at, layer in enumerate(batch.layers, 1):
            h = self.combine(at, *aggregate(h, layer, relu=True))
        return h

    def combine(self, at: int, own: Tensor, mean: Tensor) -> Tensor:
        # This is `near(mean) + own(own)`, without two more arrays as large as the result.
        return self.near[at](mean).addmm_(own, self.own[at].weight.T)


def load(folder: Path) -> tuple[Graph, Tensor, Tensor, Tensor]:
    """The graph, the features, the labels and the seeds."""

    def read(name: str) -> Tensor | None:
        path = folder / f"{name}.npy"
        return torch.from_numpy(np.load(path)) if path.exists() else None

    y = read("labels")
    if (edges := read("edge_index")) is not None:
        count = int(edges.max()) + 1 if y is None else len(y)
        graph = Graph.from_edges(count, edges[0], edges[1], id_dtype="int32")
    else:
        offsets, sources = np.load(folder / "indptr.npy"), np.load(folder / "indices.npy")
        count = len(offsets) - 1
        graph = Graph.from_csr(Csr((count, count), offsets, sources, id_dtype="int32"))
    if y is not None and (folder / "features.npz").exists():
        x = torch.from_numpy(np.load(folder / "features.npz")["x"]).float()
    else:
        x, y = torch.randn(count, 100), torch.arange(count) % 47
    seeds = next((it for it in map(read, ("train_idx", "seeds")) if it is not None), None)
    return graph, x, y.long(), torch.arange(count) if seeds is None else seeds.long()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--steps", type=int, default=20, help="steps to time, after a warm-up")
    parser.add_argument("--labor", action="store_true", help="sample fewer nodes, by LABOR-0")
    parser.add_argument("--json", action="store_true", help="print the result as JSON")
    options = parser.parse_args()
    if options.steps < 1:
        parser.error("--steps must be at least 1")

    graph, x, y, seeds = load(options.folder)
    loader = NodeLoader(
        graph.with_node_features("x", x),
        FANOUTS,
        seeds,
        labels=y[seeds],
        batch_size=BATCH_SIZE,
        shuffle=True,
        reduce_last_hop="x",
        labor=options.labor,
    )
    model = Sage([x.shape[1], WIDTH, WIDTH, int(y.max()) + 1])
    optimizer = torch.optim.Adam(model.parameters())

    batches = itertools.chain.from_iterable(itertools.repeat(loader))
    for steps in (WARM_UP, options.steps):
        began = time.perf_counter()
        for batch in itertools.islice(batches, steps):
            optimizer.zero_grad()
            loss = nn.functional.cross_entropy(model(batch), batch.labels)
            loss.backward()
            optimizer.step()
    result = {"ms_per_step": (time.perf_counter() - began) / steps * 1e3, "loss": loss.item()}
    text = "{ms_per_step:.1f} ms a step, with a last loss of {loss:.3f}".format(**result)
    print(json.dumps(result) if options.json else text)


if __name__ == "__main__":
    main()
