"""The graphs that the DGL tests share, and the comparison of our batches with DGL's."""

import importlib

import numpy as np
import pytest
import torch

dgl = pytest.importorskip("dgl", reason="DGL is not installed")
ours = importlib.import_module("graph_sampling.dgl")
# Torch imports this to send a tensor, which would otherwise cost each forked worker a second.
importlib.import_module("torch.nested._internal.nested_tensor")

WRITES, WRITTEN = ("author", "writes", "paper"), ("paper", "written_by", "author")
CITES, HOSTS = ("paper", "to", "paper"), ("venue", "to", "paper")


def with_features(g):
    for name in g.ntypes:
        g.nodes[name].data["x"] = torch.rand(g.num_nodes(name), 2)
    for edge_type in g.canonical_etypes:
        g.edges[edge_type].data["w"] = (torch.arange(g.num_edges(edge_type)) % 3).float()
    return g


def homogeneous(idtype=torch.int64):
    src, dst = np.random.default_rng(0).integers(38, size=(2, 60))
    return with_features(dgl.graph((np.r_[src, dst], np.r_[dst, src]), num_nodes=40, idtype=idtype))


def heterogeneous():
    random, counts = np.random.default_rng(0), {"paper": 30, "author": 20, "venue": 4}
    edges = {
        edge_type: tuple(random.integers(counts[name], size=40) for name in edge_type[::2])
        for edge_type in (WRITES, CITES, HOSTS)
    }
    return with_features(dgl.heterograph(edges | {WRITTEN: edges[WRITES][::-1]}, counts))


def described(block):
    """A block's types, nodes, edges and features, by the graph's ids."""
    found = {"type": (type(block), block.idtype, block.ntypes, block.canonical_etypes)}
    for name in block.srctypes:
        src, dst = block.srcnodes[name].data, block.dstnodes[name].data
        assert src[dgl.NID][: block.num_dst_nodes(name)].equal(dst[dgl.NID])
        for side, data in [("src", src), ("dst", dst)]:
            found[side, name] = sorted(zip(data[dgl.NID].tolist(), data["x"].tolist(), strict=True))
    for edge_type in block.canonical_etypes:
        (src, dst), data = block.edges(etype=edge_type), block.edges[edge_type].data
        assert data[dgl.EID].dtype == block.idtype
        src = block.srcnodes[edge_type[0]].data[dgl.NID][src]
        dst = block.dstnodes[edge_type[2]].data[dgl.NID][dst]
        columns = (each.tolist() for each in (data[dgl.EID], src, dst, data["w"]))
        found[edge_type] = sorted(zip(*columns, strict=True))
    return found


def listed(ids):
    by_type = ids if isinstance(ids, dict) else {None: ids}
    return {name: sorted(each.tolist()) for name, each in by_type.items()}


def assert_as_in_dgl(
    g, indices, fanouts, workers=0, wrap=lambda sampler: sampler, name="NeighborSampler", **options
):
    unfused = {"fused": False} if name == "NeighborSampler" else {}
    samplers = [
        getattr(ours, name)(fanouts, **options),
        getattr(dgl.dataloading, name)(fanouts, **unfused, **options),
    ]
    samplers[0].prepare(g)
    mine, wanted = (
        list(
            dgl.dataloading.DataLoader(g, indices, wrap(sampler), batch_size=4, num_workers=workers)
        )
        for sampler in samplers
    )
    assert len(mine) == len(wanted) > 1
    for batch, other in zip(mine, wanted, strict=True):
        assert listed(batch[0]) == listed(other[0])
        assert [*map(described, batch[-1])] == [*map(described, other[-1])]
        assert listed(batch[-1][-1].dstdata[dgl.NID]) == listed(other[-1][-1].dstdata[dgl.NID])
