"""Bad input raises the usual exception, with a message that names the cause."""

import re

import numpy as np
import pytest
import torch
from common import EDGES, NODES, plain, rich
from graph_sampling import (
    Coo,
    Cpu,
    Csr,
    Graph,
    GraphBuilder,
    Loader,
    Negatives,
    NeighborSampler,
    Temporal,
    ops,
)

GRAPH, RICH, COO = plain(), rich(), Coo((2, 2), [0], [1])
SAMPLER = NeighborSampler(GRAPH, [2])
sample, loader = SAMPLER.sample, SAMPLER.loader

CASES = {
    IndexError: {
        "destinations[1] is 3": lambda: Graph.from_edges(3, [0, 1], [2, 3]),
        "sources[0] is -1": lambda: Graph.from_edges(3, [-1], [2]),
        "seeds[0] is 200": lambda: loader([NODES]),
        "seeds[0] is 18446744073709551615": lambda: sample(np.uint64([2**64 - 1])),
        "edges[0] is -2": lambda: SAMPLER.link_loader(edges=[-2]),
        "the position is 2": lambda: loader([0]).resume(0, 2),
        "the position is 1": lambda: loader([0]).batch(0, 1),
        "times[0] is NaN": lambda: GRAPH.with_edge_times(np.full(EDGES, np.nan)),
    },
    ValueError: {
        "sources has 2": lambda: Graph.from_edges(3, [0, 1], [2]),
        "num_nodes is -1": lambda: Graph.from_edges(-1, [], []),
        "bytes": lambda: Graph.from_edges(2**60, [], []),
        "2147483648": lambda: Graph.from_edges(2**31, [], [], id_dtype="int32"),
        "id_dtype is uint32": lambda: plain(id_dtype="uint32"),
        "device is 'gpu'": lambda: plain(device="gpu"),
        "threads is 0": lambda: plain(device=Cpu(threads=0)),
        "is -1, but must be finite": lambda: GRAPH.with_weights(-np.ones(EDGES)),
        "has 3 rows": lambda: GRAPH.with_node_features("x", np.ones(3)),
        "its rows are empty": lambda: GRAPH.with_node_features("x", np.ones((NODES, 0))),
        "3 relations, so one must be named": lambda: RICH.with_mask([True]),
        'no relation "sells"': lambda: RICH.with_mask([True], relation="sells"),
        "no relation ('item', 'buys', 'user')": lambda: RICH.relation(("item", "buys", "user")),
        "no table": lambda: sample([0]).node_features("x"),
        "fanouts[1] is -2": lambda: NeighborSampler(GRAPH, [1, -2]),
        "seed is -1": lambda: NeighborSampler(GRAPH, [1], seed=-1),
        "cannot be 'blocks'": lambda: NeighborSampler(
            GRAPH, [1], layout="blocks", subgraph="bidirectional"
        ),
        "needs a graph with node or edge times": lambda: NeighborSampler(
            GRAPH, [], temporal=Temporal()
        ),
        "must have one dimension": lambda: sample([[0]]),
        "masked elements": lambda: sample(np.ma.array([0], mask=[True])),
        "seeds is on meta": lambda: sample(torch.zeros(1, device="meta")),
        "batch_size is 0": lambda: loader([0], batch_size=0),
        "rank is 2": lambda: loader([0], rank=2, world_size=2),
        "workers is 5000": lambda: loader([0], workers=5000),
        "drop_last": lambda: loader([0], drop_last=True, share="exact"),
        "make it temporal": lambda: loader([0], cutoffs=[1]),
        "names no node type": lambda: loader({}),
        "the shape (2, N)": lambda: SAMPLER.link_loader(np.zeros((3, 2), int)),
        "ratio of negatives": lambda: SAMPLER.link_loader(
            edges=[0], negatives=Negatives.binary(-1)
        ),
        "offsets": lambda: Csr((1, 1), [0, 2], [0]),
        "rows": lambda: Coo((2, 2), [1, 0], [0, 0], rows_sorted=True),
        "step must be 1": lambda: ops.slice(COO, range(0, 1, 2), range(2), range(2)),
    },
    TypeError: {
        "seeds must hold integers, not float64": lambda: sample([0.0]),
        "seeds must hold integers, not bool": lambda: sample(np.ones(NODES, bool)),
        "seeds must be an array, not int": lambda: sample(3),
        "seeds holds object": lambda: sample([2**70]),
        "graph.id_table().numbers(": lambda: sample(["ann"]),
        "sources holds text": lambda: SAMPLER.link_loader((np.array(["ann"], object), [0])),
        "loader.epoch(n)": lambda: list(loader([0])),
        "use Graph.from_edges(": lambda: Graph(3, [0], [1]),
        "Graph is not called directly": lambda: Graph([0], [1]),
        "use Graph.builder()": GraphBuilder,
        "use Negatives.binary": lambda: Negatives(ratio=1.0),
        "use NeighborSampler.loader": lambda: Loader(SAMPLER, [0]),
        "must be a dense tensor": lambda: sample(torch.ones(1).to_sparse()),
        "holds complex64": lambda: GRAPH.with_node_features("x", torch.ones(NODES) * 1j),
        "mask must hold bools": lambda: GRAPH.with_mask(np.arange(EDGES)),
        "fanouts must be a sequence": lambda: NeighborSampler(GRAPH, 5),
        "fanouts[0] must be an integer": lambda: NeighborSampler(GRAPH, [2.5]),
        "shuffle must be True or False": lambda: loader([0], shuffle="no"),
        "either pairs or edges": lambda: SAMPLER.link_loader(),
        "SciPy sparse matrix": lambda: Graph.from_scipy(np.eye(2)),
        "parts[1] must be of type Coo": lambda: ops.disjoint_union([COO, ops.coo_to_csr(COO)]),
    },
}


@pytest.mark.parametrize(("error", "words"), [(it, words) for it in CASES for words in CASES[it]])
def test_refusal(error, words):
    with pytest.raises(error, match=re.escape(words)):
        CASES[error][words]()
    assert sample([0]).num_edges == 2


def test_an_epoch_ends_after_its_first_error():
    sampler = NeighborSampler(Graph.from_edges(1, [0], [0]), [2**31 - 1], replace=True)
    epoch = sampler.loader([0] * 2048).epoch(0)
    with pytest.raises(ValueError):
        next(epoch)
    assert list(epoch) == [] and epoch.position == 0
