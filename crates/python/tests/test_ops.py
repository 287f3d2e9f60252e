"""Each operation, against NumPy or plain Python. The Rust tests hold the finer points."""

import pickle

import numpy as np
import pytest
from common import DESTINATIONS, EDGES, NODES, SOURCES, TIMES, entries
from graph_sampling import Coo, Csr, ops

ENTRIES = list(zip(SOURCES.tolist(), DESTINATIONS.tolist(), range(EDGES), strict=True))
BY_ROW = sorted(ENTRIES, key=lambda entry: entry[0])


@pytest.fixture(params=["int32", "int64"])
def coo(request):
    return Coo((NODES, NODES + 1), SOURCES, DESTINATIONS, id_dtype=request.param)


@pytest.fixture(params=[Coo, Csr])
def matrix(request, coo):
    return coo if request.param is Coo else ops.coo_to_csr(coo)


@pytest.mark.parametrize("dtype", "?bBhHiIqQefd")
def test_unique(dtype):
    values = (TIMES - 50).astype(dtype)
    found, expected = ops.unique(values, counts=True), list(dict.fromkeys(values.tolist()))
    assert found.values.dtype == dtype and found.values.tolist() == expected
    assert np.array_equal(found.values[found.inverse], values)
    assert np.array_equal(found.counts, np.bincount(found.inverse))
    assert ops.count_unique(values) == len(expected) and ops.unique(values).counts is None


@pytest.mark.parametrize(("dtype", "first"), [("i1", -128), ("i8", -(2**63)), ("u8", 2**64 - 9)])
def test_unique_and_compact(dtype, first):
    lists = [np.array([first + it for it in ids], dtype) for ids in ([7, 2, 4], [2, 5, 5], [5, 2])]
    found = ops.unique_and_compact(*lists)
    assert found.unique_ids.tolist() == [first + it for it in (5, 2, 7, 4)]
    assert (found.src.tolist(), found.dst.tolist()) == ([2, 1, 3], [1, 0, 0])


def test_conversions(coo):
    csr = ops.coo_to_csr(coo)
    assert entries(coo) == ENTRIES and entries(csr) == entries(ops.csr_to_coo(csr)) == BY_ROW
    assert csr.id_dtype == csr.columns.dtype == coo.id_dtype and csr.shape == coo.shape
    assert entries(ops.transpose(coo)) == [(column, row, id) for row, column, id in ENTRIES]
    turned = ops.transpose(csr)
    assert entries(turned) == sorted((column, row, id) for row, column, id in ENTRIES)
    assert turned.columns_sorted and ops.csr_to_coo(csr).rows_sorted and not coo.rows_sorted


def test_joining_and_cutting(matrix):
    small = Coo((1, 1), [0], [0], id_dtype="int32")
    parts = [small if isinstance(matrix, Coo) else ops.coo_to_csr(small), matrix]
    union = ops.disjoint_union(iter(parts))
    assert type(union) is type(matrix) and union.id_dtype == matrix.id_dtype
    assert entries(union) == [(0, 0, 0)] + [tuple(np.add(it, 1)) for it in entries(matrix)]
    ends = EDGES + 1, NODES + 1, NODES + 2
    assert entries(ops.slice(union, *(range(1, end) for end in ends))) == entries(matrix)
    cut = ops.partition(union, *([0, 1, end] for end in ends))
    assert [(it.shape, entries(it)) for it in cut] == [(it.shape, entries(it)) for it in parts]
    assert entries(pickle.loads(pickle.dumps(union))) == entries(union)
    assert ops.disjoint_union([]).shape == (0, 0)


def test_sampling_rows(matrix):
    def row(number, keep=lambda time: True):
        return [entry for entry in BY_ROW if entry[0] == number and keep(TIMES[entry[2]])]

    assert entries(ops.sample_rows(matrix, [5, 2], -1)) == row(5) + row(2)
    picks = ops.sample_rows(matrix, [5], -1, weights=TIMES % 2, mask=TIMES > 20)
    assert entries(picks) == row(5, lambda time: time % 2 and time > 20)
    draws = [entries(ops.sample_rows(matrix, [5], 40, replace=True, seed=it)) for it in (1, 1, 2)]
    assert draws[0] == draws[1] != draws[2] and len(draws[0]) == 40 and {*draws[0]} <= {*row(5)}

    picks = ops.sample_rows_by_type(matrix, [5], ops.EdgeTypes(TIMES % 2, 2), [0, -1])
    assert entries(picks) == row(5, lambda time: time % 2)
    halves = ops.EdgeTypes.from_offsets([0, 1000, EDGES], sorted=True)
    picks = ops.sample_rows_by_type(matrix, [5], halves, [-1, 0])
    assert entries(picks) == [entry for entry in row(5) if entry[2] < 1000]
    with pytest.raises(ValueError, match="sorted"):
        ops.sample_rows_by_type(matrix, [5], ops.EdgeTypes(TIMES % 2, 2, sorted=True), [1])


def test_tags(coo):
    found = ops.sort_by_tag(ops.coo_to_csr(coo), TIMES % 3, 3)
    assert entries(found.matrix) == sorted(ENTRIES, key=lambda it: (it[0], TIMES[it[2]] % 3))
    picks = ops.sample_rows_by_tag(found.matrix, range(NODES), found.tag_offsets, [0, 2, 0], -1)
    assert sorted(picks.edge_ids) == np.flatnonzero(TIMES % 3 == 1).tolist()


def test_to_block():
    graph = ops.CooGraph.from_edges(8, [7, 2, 4], [2, 5, 5])
    block = ops.to_block(graph, include_dst_in_src=False)
    assert (block.src_nodes.tolist(), block.dst_nodes.tolist()) == ([7, 2, 4], [2, 5])
    block = ops.to_block(graph, dst_nodes=[5, 2], src_nodes=[5, 2, 4, 7])
    assert (block.src.tolist(), block.edge_ids.tolist()) == ([3, 1, 2], [0, 1, 2])

    writes = ops.CooRelation(0, 1, Coo((2, 3), [1, 1], [2, 0], edge_ids=[8, 9]))
    block = ops.to_block(ops.CooGraph([2, 3], [writes]), dst_nodes_by_type=[[], [0, 2]])
    assert [ids.tolist() for ids in block.src_nodes_by_type] == [[1], [0, 2]]
    assert block.graph.node_counts == (1, 2, 0, 2) and block.edge_ids.tolist() == [8, 9]
    with pytest.raises(ValueError, match="use src_nodes_by_type"):
        _ = block.src_nodes


def test_batching_graphs():
    graphs = [
        ops.CooGraph([2, count], [ops.CooRelation(1, 0, Coo((count, 2), [0] * count, [1] * count))])
        for count in (1, 0, 3)
    ]
    batch = ops.batch_graphs(graphs)
    assert (batch.num_graphs, batch.graph.num_nodes, batch.graph.num_edges) == (3, 10, 4)
    assert batch.node_offsets(1) == batch.edge_offsets() == [0, 1, 1, 4]
    assert batch.graph_numbers(1).tolist() == [0, 2, 2, 2]
    back = [(graph.node_counts, entries(graph.edges)) for graph in ops.unbatch_graphs(batch)]
    assert back == [(graph.node_counts, entries(graph.edges)) for graph in graphs]
    assert ops.unbatch_graphs(ops.batch_graphs([])) == []
