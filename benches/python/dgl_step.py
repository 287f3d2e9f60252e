"""Times a training step of DGL's GraphSAGE on DGL's own loader: `cpu/dgl` or `cpu/dgl-labor`."""

import itertools
from collections.abc import Iterator
from typing import Any

import dgl
import torch
from dgl_sampling import load_graph, set_threads
from protocol import Setting, serve
from timing import STEP_CLASSES, STEP_WIDTH, Request, step_timer


def settings(request: Request) -> Iterator[Setting]:
    set_threads(request.cores)
    torch.manual_seed(0)
    # DGL's fused sampler, which it uses on several threads, needs 64-bit ids.
    graph = load_graph(request, "int64", "blocks")
    x, y = request.features_and_labels(graph.num_nodes())
    kinds = dgl.dataloading
    kind = kinds.LaborSampler if request.job.endswith("-labor") else kinds.NeighborSampler
    # DGL lists fanouts from the first layer on.
    sampler, seeds = kind(request.fanouts[::-1]), request.load("seeds", "int64")
    loader = kinds.DataLoader(graph, seeds, sampler, batch_size=request.batch_size, shuffle=True)

    sizes = [request.feature_width, *[STEP_WIDTH] * (len(request.fanouts) - 1), STEP_CLASSES]
    convs = torch.nn.ModuleList(dgl.nn.SAGEConv(*it, "mean") for it in itertools.pairwise(sizes))
    optimizer = torch.optim.Adam(convs.parameters())

    def step(batch: Any) -> int:
        inputs, outputs, blocks = batch
        optimizer.zero_grad()
        h = x.index_select(0, inputs)
        for at, (conv, block) in enumerate(zip(convs, blocks, strict=True)):
            h = conv(block, h.relu() if at else h)
        torch.nn.functional.cross_entropy(h, y[outputs]).backward()
        optimizer.step()
        return len(inputs)

    yield Setting(f"DGL {dgl.__version__}", kind.__name__, step_timer(step, loader))


if __name__ == "__main__":
    serve(lambda fields: settings(Request(**fields)))
