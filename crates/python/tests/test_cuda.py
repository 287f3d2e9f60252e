"""The package on a GPU or the stand-in driver. This also runs as a script, without pytest."""

import ctypes
import gc
import importlib.util
import pickle
import threading
import time
import unittest
from unittest import mock

import numpy as np
from common import (
    DESTINATIONS,
    EDGES,
    NODES,
    SOURCES,
    TIMES,
    X,
    contents,
    described,
    entries,
    epoch_of,
    eventually,
    listed,
    other_loaders,
    plain,
    rich,
    run_python,
)
from cuda_driver import (
    DEFAULT_STREAM,
    busy,
    count,
    needs_real_gpu,
    needs_stand_in,
    new_stream,
    require_a_device,
    torch,
)
from graph_sampling import Array, Coo, Graph, Negatives, NeighborSampler, Temporal, empty_cache, ops


def setUpModule():
    require_a_device(__name__)


class Foreign:
    """An array on the GPU, as another library would offer it."""

    def __init__(self, values, forge=None):
        values = np.asarray(values)
        graph = Graph.from_edges(len(values), [], [], device="cuda").with_node_features("x", values)
        self.array = NeighborSampler(graph, []).sample(range(len(values))).node_features("x")
        self.forge = forge

    def __dlpack_device__(self):
        return self.array.__dlpack_device__()

    def __dlpack__(self, *, stream):
        capsule = self.array.__dlpack__(stream=stream)
        if self.forge:
            self.forge(tensor_in(capsule))
        return capsule


class Tensor(ctypes.Structure):
    _fields_ = [
        ("data", ctypes.c_uint64),
        ("device", ctypes.c_int32 * 2),
        ("ndim", ctypes.c_int32),
        ("dtype", ctypes.c_uint8 * 4),
        ("shape", ctypes.POINTER(ctypes.c_int64)),
        ("strides", ctypes.POINTER(ctypes.c_int64)),
        ("byte_offset", ctypes.c_uint64),
    ]


def tensor_in(capsule):
    signature = ctypes.PYFUNCTYPE(ctypes.c_void_p, ctypes.py_object, ctypes.c_char_p)
    pointer = signature(("PyCapsule_GetPointer", ctypes.pythonapi))(capsule, b"dltensor")
    return Tensor.from_address(pointer)


def loaders(device, id_dtype, **options):
    graph = rich(device=device, id_dtype=id_dtype, **options)
    nodes = NeighborSampler(graph, [3, 2], seed=5).loader(
        {"user": range(40), "item": [3, 4]}, labels=np.arange(42.0), batch_size=16, shuffle=True
    )
    links = NeighborSampler(graph, [2], subgraph="induced", temporal=Temporal()).link_loader(
        edges=range(20),
        relation="buys",
        cutoffs=TIMES[:20],
        negatives=Negatives.binary(),
        exclude="targets_and_reverses",
    )
    return graph, nodes, links


def operations(put):
    coo = Coo((NODES, NODES), put(SOURCES), put(DESTINATIONS))
    csr, rows = ops.coo_to_csr(coo), put(np.arange(9, dtype=np.int32))
    tagged = ops.sort_by_tag(csr, put(TIMES % 3), 3)
    batch = ops.batch_graphs([ops.CooGraph.from_coo(coo)] * 2)
    matrices = [
        ops.transpose(coo),
        ops.csr_to_coo(ops.transpose(csr)),
        ops.sample_rows(csr, rows, 2, weights=put(TIMES / 2), mask=put(TIMES > 9)),
        ops.sample_rows_by_type(coo, rows, ops.EdgeTypes(put(TIMES % 2), 2), [1, 2]),
        ops.sample_rows_by_tag(tagged.matrix, rows, tagged.tag_offsets, [1, 0, 2], 2),
        ops.unbatch_graphs(batch)[1].edges,
        ops.to_block(batch.graph).graph.edges,
    ]
    unique = ops.unique(put(TIMES.astype(np.float16)), counts=True)
    compacted = ops.unique_and_compact(put(SOURCES), rows, rows)
    arrays = [unique.values, unique.counts, compacted.src, batch.graph_numbers()]
    devices = {getattr(result, "device", "cpu") for result in matrices + arrays}
    return devices, [*map(entries, matrices), *map(listed, arrays)]


class AnyDriver(unittest.TestCase):
    def test_the_other_samplers_give_what_they_do_on_the_cpu(self):
        def epochs(**options):
            graph = rich(**options)
            loaders = other_loaders(graph, shuffle=True).values()
            return [[described(it, graph) for it in loader.epoch(1)] for loader in loaders]

        self.assertEqual(epochs(device="cuda"), epochs())

    def test_batches_are_those_of_the_cpu(self):
        for id_dtype in ("int32", "int64"):
            (cpu, *expected), (gpu, *actual) = loaders("cpu", id_dtype), loaders("cuda", id_dtype)
            assert [epoch_of(it, gpu) for it in actual] == [epoch_of(it, cpu) for it in expected]
            ids = actual[0].batch(0, 0).node_type("user").ids
            assert isinstance(ids, Array) and (ids.device, ids.dtype) == ("cuda:0", id_dtype)

    def test_a_graph_in_host_memory_gives_them_too(self):
        cpu, *expected = loaders("cpu", "int32", graph_memory="host")
        gpu, *actual = loaders("cuda", "int32", graph_memory="host")
        actual[0] = pickle.loads(pickle.dumps(actual[0]))
        assert [epoch_of(it, gpu) for it in actual] == [epoch_of(it, cpu) for it in expected]
        assert actual[0]._sampler.graph.graph_memory == gpu.graph_memory == "host"
        assert (gpu.device, gpu.csr(relation="buys").device) == ("cuda:0", "cpu")

        ends, options = (Foreign(SOURCES), Foreign(DESTINATIONS)), {"graph_memory": "host"}
        graph = Graph.from_edges(NODES, *ends, device="cuda", **options)
        again = Graph.from_csr(plain(device="cuda").csr(), **options)
        wanted = contents(NeighborSampler(plain().with_weights(TIMES), [3]).sample([5]), graph)
        for each in (graph, again):
            sampler = NeighborSampler(each.with_weights(Foreign(TIMES)), [3])
            assert contents(sampler.sample([5]), graph) == wanted
        with self.assertRaisesRegex(ValueError, "graph_memory"):
            plain(graph_memory="disk")

    def test_operations_work_where_their_inputs_are(self):
        assert operations(Foreign) == ({"cuda:0"}, operations(np.asarray)[1])

    def test_inputs_on_the_device_give_the_same_graph(self):
        expected = plain().with_weights(TIMES / 2).with_node_features("x", X)
        for id_dtype in ("int32", "int64"):
            ends = Foreign(SOURCES), Foreign(DESTINATIONS)
            graph = Graph.from_edges(NODES, *ends, device="cuda:0", id_dtype=id_dtype)
            graph = graph.with_weights(Foreign(TIMES / 2))
            for table, upload in [(Foreign(X), False), (X, True)]:
                actual = graph.with_node_features("x", table, upload=upload)
                del table
                gc.collect()
                batch = NeighborSampler(actual, [3, 3]).sample(Foreign([5, 6]))
                same = NeighborSampler(expected, [3, 3]).sample([5, 6])
                assert contents(batch, actual) == contents(same, expected)

    def test_batches_follow_writes_to_a_table_on_the_host(self):
        x = np.zeros((NODES, 4), np.float32)
        tables = {"read-only": np.broadcast_to(x, x.shape), "strided": x[:, ::2]}
        graph = plain(device="cuda")
        for name, table in tables.items():
            graph = graph.with_node_features(name, table)
        loader = NeighborSampler(graph, [2]).loader(range(NODES), batch_size=NODES // 5)
        for step, batch in enumerate(loader.epoch(0)):
            for rows in map(batch.node_features, tables):
                assert rows.device == "cuda:0" and (rows.numpy() == (step > 1)).all()
            x += step == 1

    def test_labor_and_a_reduced_hop_give_the_bytes_of_the_cpu(self):
        x = np.random.default_rng(3).normal(size=X.shape).astype(np.float16)

        def sample(graph, layout):
            options = {"labor": True, "reduce_last_hop": "x", "layout": layout}
            return NeighborSampler(graph, [3, 4], **options).loader(range(9)).batch(0, 0)

        cpu, gpu = plain().with_node_features("x", x), plain(device="cuda")
        tables = [(x, False), (np.broadcast_to(x, x.shape), False), (x, True), (Foreign(x), False)]
        for layout in ("blocks", "subgraph"):
            expected = sample(cpu, layout)
            for table, upload in tables:
                batch = sample(gpu.with_node_features("x", table, upload=upload), layout)
                assert contents(batch, cpu) == contents(expected, cpu)
                assert batch.reduced.device == "cuda:0"
                assert batch.reduced.numpy().tobytes() == expected.reduced.tobytes()
        with self.assertRaisesRegex(ValueError, "float64, but only float32"):
            wide = gpu.with_node_features("x", Foreign(np.ones(NODES)))
            NeighborSampler(wide, [2], reduce_last_hop="x")

    def test_a_reduced_hop_follows_writes_to_a_table_on_the_host(self):
        x = np.zeros((NODES, 4), np.float32)
        graph = plain(device="cuda").with_node_features("x", np.broadcast_to(x, x.shape))
        sampler = NeighborSampler(graph, [1], reduce_last_hop="x")
        for step, batch in enumerate(sampler.loader(DESTINATIONS[:8], batch_size=2).epoch(0)):
            assert listed(batch.reduced) == [[step] * 4] * 2
            x += 1

    def test_the_cpu_takes_ids_from_a_gpu_but_not_features(self):
        loader = NeighborSampler(plain(), []).link_loader(Foreign([[1, 2], [3, 4]]))
        assert loader.batch(0, 0).nodes.tolist() == [1, 2, 3, 4]
        with self.assertRaisesRegex(ValueError, "is on cuda:0, but the graph is on cpu"):
            plain().with_node_features("x", Foreign(X))

    def test_a_tensor_that_we_cannot_read_is_refused(self):
        forgeries = [
            (ValueError, "contiguous", lambda it: it.strides.__setitem__(0, 2)),
            (ValueError, "aligned", lambda it: setattr(it, "byte_offset", 1)),
            (ValueError, "device that it claims", lambda it: it.device.__setitem__(0, 99)),
            (TypeError, "holds no bools", lambda it: it.dtype.__setitem__(0, 99)),
            (TypeError, "single value", lambda it: setattr(it, "ndim", 0)),
        ]
        for error, words, forge in forgeries:
            with self.assertRaisesRegex(error, words):
                ops.unique(Foreign(SOURCES, forge))

    def test_bad_input_leaves_the_device_usable(self):
        sampler = NeighborSampler(plain(device="cuda"), [2])
        with self.assertRaisesRegex(IndexError, r"seeds\[1\] is 200"):
            sampler.sample([0, NODES])
        with self.assertRaisesRegex(RuntimeError, "no CUDA device 999"):
            plain(device="cuda:999")
        assert sampler.sample([0]).num_edges == 2

    def test_dlpack_shares_unless_asked_to_copy(self):
        array = Foreign(X).array
        first, second, copy = (array.__dlpack__(copy=copy) for copy in (None, False, True))
        tensor = tensor_in(first)
        assert (list(tensor.device), list(tensor.dtype)) == ([2, 0], [2, 32, 1, 0])
        assert (tensor.shape[:3], tensor.strides[:3]) == ([NODES, 2, 3], [6, 3, 1])
        assert tensor.data == tensor_in(second).data != tensor_in(copy).data
        on_host = array.__dlpack__(dl_device=(1, 0))
        assert ctypes.string_at(tensor_in(on_host).data, X.nbytes) == X.tobytes()
        with self.assertRaises(BufferError):
            array.__dlpack__(dl_device=(1, 0), copy=False)

    def test_a_pickled_loader_is_on_the_gpu_again(self):
        graph, loader, _ = loaders("cuda", "int32")
        again = pickle.loads(pickle.dumps(loader))
        assert epoch_of(again, graph) == epoch_of(loader, graph)
        assert again.batch(0, 0).labels.device == "cuda:0"

    def test_a_forked_child_gets_an_error(self):
        printed = run_python("""
            import os, common, graph_sampling
            sampler = graph_sampling.NeighborSampler(common.plain(device="cuda"), [2])
            held = sampler.sample([0]).nodes.__dlpack__()
            if os.fork() == 0:
                del held
                try:
                    sampler.sample([0])
                except RuntimeError as error:
                    print(error, flush=True)
                os._exit(0)
            assert os.wait()[1] == 0 and sampler.sample([0]).num_edges == 2
        """)
        assert "after a fork" in printed


@needs_stand_in
class StandIn(unittest.TestCase):
    def addresses(self, width, stream):
        """A function that gives the address of a new result, and the list that holds those."""
        graph = plain(device="cuda").with_node_features("x", np.ones((NODES, width)))
        sampler, held = NeighborSampler(graph, []), []

        def address():
            held.append(sampler.sample(range(NODES)).node_features("x").__dlpack__(stream=stream))
            return tensor_in(held[-1]).data

        return address, held

    def with_torch_on(self, stream):
        """Lets it seem that `stream` is torch's current stream."""
        cuda = mock.Mock(is_available=lambda: False)
        cuda.current_stream.return_value = mock.Mock(cuda_stream=stream, stream_id=3)
        return mock.patch.dict("sys.modules", torch=mock.Mock(cuda=cuda, Tensor=()))

    def test_memory_is_reused_only_once_its_consumer_is_done(self):
        torchs, foreign = new_stream(), new_stream()
        for stream, named, width in [
            (DEFAULT_STREAM, 1, 100),
            (torchs, torchs, 200),
            (foreign, foreign, 400),
        ]:
            address, held = self.addresses(width, named)
            with self.with_torch_on(torchs):
                first = address()
                with busy(stream):
                    held.clear()
                    time.sleep(0.1)
                    assert first not in [address() for _ in range(5)]
                eventually(lambda: address() == first)  # noqa: B023

    def test_a_tensor_on_a_stream_of_torch_waits_for_no_other_stream(self):
        address, held = self.addresses(800, stream := new_stream())
        empty_cache()
        with self.with_torch_on(stream), busy(new_stream()):
            first = address()
            held.clear()
            eventually(lambda: address() == first)

    def test_empty_cache_frees_what_consumers_have_released(self):
        address, held = self.addresses(1000, 1)
        gc.collect()
        address(), held.clear(), empty_cache()
        before = count("live_bytes")
        address(), held.clear()
        assert count("live_bytes") >= before + 8000 * NODES
        empty_cache()
        assert count("live_bytes") == before

    def test_an_input_is_read_only_once_its_producer_is_done(self):
        values, found = Foreign(SOURCES), []
        reader = threading.Thread(target=lambda: found.append(ops.count_unique(values)))
        with busy(DEFAULT_STREAM):
            reader.start()
            reader.join(0.3)
            assert not found
        reader.join()
        assert found == [len(set(SOURCES))]


@needs_real_gpu
class Torch(unittest.TestCase):
    def streams(self):
        return torch.cuda.default_stream(), torch.cuda.Stream()

    def keep_busy(self):
        torch.cuda._sleep(500_000_000)

    def test_tensors_go_in_and_come_out(self):
        edge_index = torch.tensor(np.stack([SOURCES, DESTINATIONS], axis=1)).cuda().T
        graph = Graph.from_edges(NODES, *edge_index, device=edge_index.device)
        for dtype in (torch.float32, torch.bfloat16, torch.float16, torch.bool, torch.int8):
            x = torch.randint(2, (NODES + 1, 5), device="cuda").to(dtype)[1:]
            sampler = NeighborSampler(graph.with_node_features("x", x), [4, 4])
            for batch in sampler.loader(torch.arange(NODES).cuda(), batch_size=64).epoch(0):
                nodes, src, ids = map(torch.from_dlpack, (batch.nodes, batch.src, batch.edge_ids))
                assert torch.equal(torch.from_dlpack(batch.node_features("x")), x[nodes])
                assert nodes.is_cuda and torch.equal(nodes[src], edge_index[0, ids])
        assert torch.from_dlpack(sampler.sample([]).node_features("x")).shape == (0, 5)

    def test_operations_take_tensors(self):
        on_gpu = operations(lambda values: torch.tensor(values).cuda())
        assert on_gpu == ({"cuda:0"}, operations(np.asarray)[1])

    def test_nothing_is_copied_on_the_way_out_nor_features_on_the_way_in(self):
        x = torch.zeros(NODES, device="cuda")
        sampler = NeighborSampler(plain(device="cuda").with_node_features("x", x), [])
        x += 1
        torch.cuda.synchronize()
        batch = sampler.sample([7])
        torch.from_dlpack(batch.node_features("x")).add_(1)
        torch.cuda.synchronize()
        assert listed(batch.node_features("x")) == [2]

    def test_an_input_that_is_still_being_computed(self):
        for stream in self.streams():
            with torch.cuda.stream(stream):
                values, late = torch.zeros(EDGES, device="cuda"), torch.arange(EDGES).cuda()
                self.keep_busy()
                values.copy_(late)
                assert ops.count_unique(values) == EDGES

    def test_a_result_that_is_dropped_while_a_kernel_still_needs_it(self):
        x = torch.arange(NODES, device="cuda").float()[:, None].repeat(1, 4096)
        sampler = NeighborSampler(plain(device="cuda").with_node_features("x", x), [])
        for stream in self.streams():
            with torch.cuda.stream(stream):
                # Allocating can wait for the device, so the pool is filled first.
                copy, warm = torch.empty_like(x), [sampler.sample([0] * NODES) for _ in range(4)]
                del warm
                rows = torch.from_dlpack(sampler.sample(range(NODES)).node_features("x"))
                self.keep_busy()
                copy.copy_(rows)
                del rows
                for _ in range(20):
                    sampler.sample([0] * NODES)
                    time.sleep(0.001)
                assert not stream.query(), "the kernel did not stay pending"
                assert torch.equal(copy, x)

    @unittest.skipUnless(importlib.util.find_spec("torch_geometric"), "it needs PyTorch Geometric")
    def test_a_pyg_loader_gives_the_batches_of_the_cpu(self):
        from graph_sampling.pyg import LinkNeighborLoader
        from pyg_cases import contents, homogeneous

        options = {"batch_size": 8, "seed": 1, "disjoint": True, "neg_sampling": "triplet"}
        wanted = contents(LinkNeighborLoader(homogeneous(), [2, 2], **options))
        for data in (homogeneous(), homogeneous().cuda()):
            batches = list(LinkNeighborLoader(data, [2, 2], device="cuda", **options))
            assert all(batch.x.is_cuda and batch.edge_index.is_cuda for batch in batches)
            assert contents(batches) == wanted
        pinned = LinkNeighborLoader(homogeneous(), [2, 2], pin_memory=True, **options)
        assert all(batch.x.is_pinned() for batch in pinned)


if __name__ == "__main__":
    unittest.main()
