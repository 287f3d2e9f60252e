"""On random graphs and options, a batch of all neighbours equals DGL's."""

import numpy as np
import pytest
import torch
from dgl_cases import described, dgl, ours, with_features


def random_graph(random):
    counts = {name: int(random.integers(1, 7)) for name in "abc"[: random.integers(1, 4)]}
    edges = {}
    for number in range(random.integers(1, 4)):
        src, dst = map(str, random.choice([*counts], 2))
        size = random.integers(10)
        ends = random.integers(counts[src], size=size), random.integers(counts[dst], size=size)
        edges[src, f"to{number}", dst] = ends
        # Our own loaders pass masks and exclusions on to a reverse relation, but DGL does not.
        if random.random() < 0.4:
            edges[dst, f"back{number}", src] = ends[::-1]
    idtype = random.choice([torch.int32, torch.int64])
    g = with_features(dgl.heterograph(edges, counts, idtype=idtype))
    return g.formats("csc") if random.random() < 0.3 else g


def some_ids(random, g, count):
    return torch.tensor(random.permutation(count)[: random.integers(count + 1)], dtype=g.idtype)


@pytest.mark.parametrize("seed", range(60))
def test_random_case(seed, monkeypatch):
    # Otherwise graphs this small would never take the path that compares only a batch's values.
    monkeypatch.setattr("graph_sampling.dgl._graph_copy.LOOKUP_COST", 1)
    random = np.random.default_rng(seed)
    g = random_graph(random)
    argument, dtype = [("prob", torch.float32), ("mask", torch.bool)][random.integers(2)]
    options = {argument: "kept"} if random.random() < 0.7 else {}
    fanouts = [
        {name: int(random.choice([-1, -1, 0, 99])) for name in g.canonical_etypes}
        for _ in range(random.integers(1, 4))
    ]
    samplers = [
        module.NeighborSampler(fanouts, fused=False, **options)
        for module in (ours, dgl.dataloading)
    ]
    # The same samplers go on to a second batch, after the weights or the mask have changed.
    for _ in range(2):
        for name in g.canonical_etypes[:: random.integers(1, 3)]:
            kept = random.random(g.num_edges(name)) < 0.7
            g.edges[name].data["kept"] = torch.tensor(kept, dtype=dtype)
        seeds = {name: some_ids(random, g, g.num_nodes(name)) for name in g.ntypes}
        excluded = {name: some_ids(random, g, g.num_edges(name))[:2] for name in g.canonical_etypes}
        if random.random() < 0.5:
            excluded = None
        mine, wanted = (sampler.sample(g, seeds, excluded)[2] for sampler in samplers)
        assert [*map(described, mine)] == [*map(described, wanted)]
