"""Arrays in and out: every layout is read, inputs are copied or borrowed, and results are yours."""

import gc
import weakref

import numpy as np
import pytest
import scipy.sparse
import torch
from common import (
    DESTINATIONS,
    EDGES,
    NODES,
    SOURCES,
    TIMES,
    X,
    contents,
    entries,
    eventually,
    plain,
)
from graph_sampling import Array, Coo, Csr, Graph, Negatives, NeighborSampler, ops
from graph_sampling._inputs import ELEMENTS


def unaligned(values):
    moved = np.ndarray(values.shape, values.dtype, bytearray(values.nbytes + 1), offset=1)
    moved[...] = values
    return moved


LAYOUTS = {
    "strided": lambda values: np.repeat(values, 2, axis=0)[::2],
    "reversed": lambda values: values[::-1].copy()[::-1],
    "fortran": np.asfortranarray,
    "read-only": lambda values: np.frombuffer(values.tobytes(), values.dtype).reshape(values.shape),
    "byte-swapped": lambda values: values.astype(values.dtype.newbyteorder()),
    "unaligned": unaligned,
    "list": lambda values: values.tolist(),
    "tensor": torch.tensor,
    "strided tensor": lambda values: torch.tensor(values).repeat_interleave(2, dim=0)[::2],
}


def sampled(put):
    graph = Graph.from_edges(NODES, put(SOURCES), put(DESTINATIONS)).with_weights(put(TIMES / 3))
    graph = graph.with_mask(put(TIMES > 9)).with_node_features("x", put(X))
    pairs, labels = put(np.stack([SOURCES[:9], DESTINATIONS[:9]])), put(TIMES[:9])
    loader = NeighborSampler(graph, [3, 2]).link_loader(pairs, labels=labels)
    return contents(loader.batch(0, 0), graph)


@pytest.mark.parametrize("layout", LAYOUTS)
def test_every_layout_gives_the_same_batch(layout):
    assert sampled(LAYOUTS[layout]) == sampled(np.asarray)


def test_an_array_with_only_dlpack():
    class Wrapped:
        __dlpack__, __dlpack_device__ = SOURCES.__dlpack__, SOURCES.__dlpack_device__

    assert ops.count_unique(Wrapped()) == len(set(SOURCES))


@pytest.mark.parametrize("dtype", ["u1", "i2", "u2", "i4", "u4", "i8", "u8"])
def test_ids_of_any_type_choose_a_width(dtype):
    graph = Graph.from_edges(NODES, SOURCES.astype(dtype), DESTINATIONS.astype(dtype))
    batch = NeighborSampler(graph, [3]).sample(np.array([4, 5], dtype))
    expected = "int64" if dtype in ("u4", "i8", "u8") else "int32"
    assert graph.id_dtype == batch.nodes.dtype == batch.src.dtype == expected
    assert batch.edge_ids.dtype == batch.blocks[0].offsets.dtype == np.int64
    assert contents(batch, graph) == contents(NeighborSampler(plain(), [3]).sample([4, 5]), graph)


@pytest.mark.parametrize("id_dtype", ["int32", np.int32, np.dtype("int32"), torch.int32])
def test_a_narrower_width_is_checked_and_never_wraps(id_dtype):
    graph = plain(id_dtype=id_dtype, device=torch.device("cpu"))
    assert graph.id_dtype == "int32"
    with pytest.raises(IndexError, match=r"seeds\[1\] is 4294967296"):
        NeighborSampler(graph, [1]).sample([0, 2**32])


@pytest.mark.parametrize("dtype", sorted(ELEMENTS))
@pytest.mark.parametrize("shape", [(), (1,), (2, 3)])
def test_features_keep_their_type_and_shape(dtype, shape):
    x = torch.rand(NODES, *shape).mul(100).round().to(getattr(torch, dtype))
    sampler = NeighborSampler(plain().with_node_features("x", x), [3])
    for seeds in ([], [5, 1]):
        batch = sampler.sample(seeds)
        rows = torch.from_dlpack(batch.node_features("x"))
        assert rows.dtype == x.dtype and rows.shape == (batch.num_nodes, *shape)
        assert torch.equal(rows.double(), x.double()[batch.nodes])


def test_bfloat16_comes_out_as_an_array_with_dlpack():
    x = torch.tensor(X).bfloat16().requires_grad_()
    rows = NeighborSampler(plain().with_node_features("x", x), []).sample([9]).node_features("x")
    assert isinstance(rows, Array) and (rows.dtype, rows.shape) == ("bfloat16", (1, 2, 3))
    assert np.array_equal(rows, x[[9]].detach().float().numpy())
    assert torch.from_dlpack(rows).data_ptr() == torch.from_dlpack(rows).data_ptr()
    assert '"dltensor_versioned"' in repr(rows.__dlpack__(max_version=(1, 1)))


def test_bytes_other_than_0_and_1_are_true():
    odd = np.array([0, 2, 255, 1], np.uint8).view(bool)
    assert ops.count_unique(odd) == 2
    graph = Graph.from_edges(1, [0] * 4, [0] * 4).with_mask(odd)
    assert NeighborSampler(graph, [-1]).sample([0]).edge_ids.tolist() == [1, 2, 3]


@pytest.mark.parametrize("format", ["coo", "csr", "csc", "lil"])
@pytest.mark.parametrize("kind", ["matrix", "array"])
def test_scipy_rows_are_sources(format, kind):
    matrix = getattr(scipy.sparse, f"{format}_{kind}")(
        np.array([[0, 0, 1], [0, 0, 1e12], [5, 0, 0]])
    )
    graph, coo = Graph.from_scipy(matrix), matrix.tocoo()
    assert sorted(entries(graph.csr())) == sorted(zip(coo.col, coo.row, range(3), strict=True))
    weighted = NeighborSampler(Graph.from_scipy(matrix, weighted=True), [50], replace=True)
    assert weighted.sample([2]).nodes.tolist() == [2, 1]


def test_whatever_is_indexed_by_is_copied():
    given = []

    def put(values):
        given.append(np.array(values))
        return given[-1]

    order = np.argsort(DESTINATIONS, kind="stable")
    offsets = np.searchsorted(DESTINATIONS[order], np.arange(NODES + 1))
    csr = Csr((NODES, NODES), put(offsets), put(SOURCES[order]), edge_ids=put(order))
    sorted_graph = Graph.from_edges(NODES, put(SOURCES[order]), put(DESTINATIONS[order]))
    graph = Graph.from_csr(csr).with_weights(put(TIMES / 2)).with_mask(put(TIMES > 5))
    sampler = NeighborSampler(graph.with_edge_types(put(TIMES % 2), 2), [2, 2])
    negatives = Negatives.triplet(dst_weights=put(np.ones(NODES)))
    loaders = [
        sampler.link_loader(edges=put(range(9)), negatives=negatives),
        NeighborSampler(sorted_graph, [2]).loader(put(range(9))),
    ]
    before = [contents(loader.batch(0, 0), graph) for loader in loaders]
    for values in [*given, csr.columns, csr.offsets, graph.csr().columns, graph.csr().edge_ids]:
        values[:] = -(2**40)
    assert [contents(loader.batch(0, 0), graph) for loader in loaders] == before


@pytest.mark.parametrize("zeros", [np.zeros, torch.zeros])
def test_features_and_labels_are_borrowed(zeros):
    x, y = zeros((NODES, 2)), zeros(1)
    loader = NeighborSampler(plain().with_node_features("x", x), []).loader([7], labels=y)
    x[7], y[0] = 3, 4
    del x, y
    gc.collect()
    batch = loader.batch(0, 0)
    assert (batch.node_features("x").tolist(), batch.labels.tolist()) == ([[3, 3]], [4])


def test_borrowed_memory_is_held_and_then_let_go():
    x = X.copy()
    alive = weakref.ref(x)
    epoch = NeighborSampler(plain().with_node_features("x", x), [2]).loader(SOURCES, batch_size=9)
    epoch = epoch.epoch(0)
    with pytest.raises(ValueError, match="resize"):
        x.resize(1)
    del x
    assert len(next(epoch).node_features("x")) and alive() is not None
    del epoch
    eventually(lambda: plain() and alive() is None)


def test_results_are_not_copied_and_outlive_everything():
    graph = plain().with_node_features("x", np.tile(X, 100))
    loader = NeighborSampler(graph, [10, 10]).loader(SOURCES, batch_size=500)
    batch = loader.batch(0, 0)
    assert np.shares_memory(batch.src, batch.blocks[1].src) and not batch.src.flags.owndata
    held = [batch.nodes, batch.edge_ids, batch.node_features("x"), torch.from_dlpack(batch.src)]
    expected = [values.tolist() for values in held]
    del batch
    assert len(list(loader.epoch(1))) == 4
    del graph, loader
    gc.collect()
    assert [values.tolist() for values in held] == expected


def test_writing_to_a_batch_changes_no_other():
    graph = plain().with_node_features("x", X)
    loader = NeighborSampler(graph, [-1, 0]).link_loader(edges=range(EDGES), labels=TIMES)
    batch = loader.batch(0, 0)
    expected = contents(loader.batch(0, 0), graph)
    arrays = [batch.nodes, batch.src, batch.dst, batch.edge_ids, batch.labels, batch.inputs]
    for values in [*arrays, batch.pairs.src, batch.node_features("x"), batch.blocks[0].offsets]:
        values[:] = -(2**40)
    assert not batch.blocks[1].offsets.any()
    assert contents(loader.batch(0, 0), graph) == expected


def test_writing_to_a_result_changes_no_input_and_is_checked_if_it_is_used():
    coo = Coo((NODES, NODES), SOURCES, np.sort(DESTINATIONS), edge_ids=np.arange(EDGES))
    csr = ops.coo_to_csr(ops.transpose(coo))
    expected = entries(ops.transpose(coo)), entries(ops.transpose(csr))
    results = [ops.transpose(coo), ops.csr_to_coo(csr), ops.disjoint_union([coo]), csr]
    for matrix in results:
        matrix.columns[:] = matrix.edge_ids[:] = 2**40
    ops.to_block(ops.CooGraph.from_coo(coo)).edge_ids[:] = 2**40
    assert (entries(ops.transpose(coo)), entries(ops.transpose(csr))) == expected

    unused = ops.sample_rows(coo, [0], 1)
    unused.columns[0] = 2**40
    with pytest.raises(IndexError, match=r"columns\[0\]"):
        ops.coo_to_csr(unused)
