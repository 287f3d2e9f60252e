"""Features and graphs in host memory. This also runs as a script, without pytest."""

import ctypes
import gc
import importlib.util
import tempfile
import threading
import unittest
from unittest import mock

import numpy as np
from common import DESTINATIONS, EDGES, NODES, SOURCES, X, epoch_of, plain, rich, run_python
from cuda_driver import DEFAULT_STREAM, busy, call, count, needs_stand_in, require_a_device, torch
from graph_sampling import Graph, NeighborSampler

ROW_BYTES, INDEX_BYTES = X[0].nbytes, 56
HOTTEST = int(np.bincount(SOURCES).argmax())
needs_torch = unittest.skipUnless(torch, "it needs PyTorch")
needs_pyg = unittest.skipUnless(importlib.util.find_spec("torch_geometric"), "it needs PyG")


def setUpModule():
    require_a_device(__name__)


def with_x(x, **options):
    return plain(device="cuda").with_node_features("x", x, **options)


def loader(graph):
    return NeighborSampler(graph, [3]).loader(range(NODES), batch_size=NODES // 10)


def is_right(batch, x):
    arrays = batch.node_features("x"), batch.nodes
    rows, nodes = (it if isinstance(it, np.ndarray) else it.numpy() for it in arrays)
    return np.array_equal(rows, np.asarray(x)[nodes])


def read_only(values):
    values = values.copy()
    values.flags.writeable = False
    return values


class Paths(unittest.TestCase):
    def test_each_table_says_how_it_is_read(self):
        tables = [
            (X.copy(), {}, "in_place", None),
            (read_only(X), {}, "in_place", None),
            (X.tolist(), {}, "in_place", None),
            (X, {"upload": True}, "local", None),
            (X[:, 0], {}, "staged", "not contiguous"),
            (np.concatenate([X, X])[:NODES], {}, "staged", "part of a larger array"),
        ]
        for x, options, path, reason in tables:
            graph = with_x(x, **options)
            assert all(is_right(batch, x) for batch in loader(graph).epoch(0))
            (access,) = graph.feature_access()
            assert (access.name, access.node_type, access.path) == ("x", "node", path)
            assert reason in access.reason if reason else access.reason is None
        assert [(it.relation, it.path) for it in rich().feature_access()] == [
            (None, "local"),
            ("buys", "local"),
            ("bought_by", "local"),
        ]

    def test_a_cache_has_the_nodes_with_most_edges(self):
        graph = with_x(read_only(X), cache_bytes=INDEX_BYTES + 50 * ROW_BYTES)
        assert graph.feature_access()[0].hit_rate is None
        batches = list(loader(graph).epoch(0))
        assert all(is_right(batch, X) for batch in batches)
        hot = np.argsort(-np.bincount(SOURCES, minlength=NODES), kind="stable")[:50]
        nodes = np.concatenate([batch.nodes.numpy() for batch in batches])
        (access,) = graph.feature_access()
        assert (access.cached_rows, access.hit_rate) == (50, np.isin(nodes, hot).mean())
        with self.assertRaisesRegex(ValueError, "takes no cache_bytes"):
            with_x(X, upload=True, cache_bytes=1)

    def test_a_store_in_host_memory_with_a_cache(self):
        def batches(graph):
            return epoch_of(NeighborSampler(graph, [3, 2]).loader({"user": range(50)}), graph)

        with tempfile.TemporaryDirectory() as folder:
            rich().save(f"{folder}/store")
            options = {"mmap": True, "device": "cuda", "graph_memory": "host"}
            graph = Graph.from_file(f"{folder}/store", **options).with_feature_cache(1000)
            assert batches(graph) == batches(rich())
            assert [it.hits > 0 for it in graph.feature_access()] == [True, False, False]

    def test_an_array_whose_writes_cannot_be_seen_is_not_cached(self):
        x = X.copy()
        with self.assertWarnsRegex(UserWarning, "'x' is not cached"):
            sampler = NeighborSampler(with_x(x, cache_bytes=2000), [3])
        x[HOTTEST] += 1
        assert is_right(sampler.sample([HOTTEST]), x)

    @needs_torch
    def test_a_tensor_may_get_other_memory(self):
        for device, options in ("cpu", {}), ("cuda", {}), ("cuda", {"cache_bytes": 2000}):
            x = torch.tensor(X)
            graph = plain(device=device).with_node_features("x", x, **options)
            x.data = x.data + 1
            graph.feature_access()
            assert all(is_right(batch, x) for batch in loader(graph).epoch(0))
            x.data[HOTTEST] += 1
            graph.refresh_cache()
            assert is_right(NeighborSampler(graph, [3]).sample([HOTTEST]), x)

    @needs_torch
    def test_a_cache_follows_writes_to_single_rows_of_a_tensor(self):
        x = torch.tensor(X)
        graph = with_x(x, cache_bytes=2000)
        sampler, cached = NeighborSampler(graph, [3]), []
        for _ in range(3):
            x[HOTTEST] += 1
            assert is_right(sampler.sample([HOTTEST]), x)
        for step, batch in enumerate(sampler.loader([HOTTEST] * 6, batch_size=1).epoch(0)):
            assert is_right(batch, x)
            cached.append(graph.feature_access()[0].cached_rows)
            if step in (1, 2):
                x[HOTTEST] += 1
        assert cached == [81, 81, 0, 0, 81, 81]


@needs_stand_in
class StandIn(unittest.TestCase):
    def registered(self):
        gc.collect()
        return count("registered_bytes")

    def test_no_path_waits_for_the_default_stream(self):
        larger = np.concatenate([X, X])
        larger.flags.writeable = False
        graphs = [with_x(x, cache_bytes=999) for x in (read_only(X), larger[:NODES])]
        graphs += [with_x(X.copy()), with_x(X[:, 0]), plain(device="cuda", graph_memory="host")]
        for graph in graphs:
            reader = threading.Thread(target=lambda it=graph: list(loader(it).epoch(0)))
            with busy(DEFAULT_STREAM):
                reader.start()
                reader.join(60)
                assert not reader.is_alive(), graph.feature_access()

    def test_graphs_share_a_registration(self):
        before, x = self.registered(), read_only(X)
        graphs = [with_x(x), with_x(x, cache_bytes=999)]
        for _ in range(2):
            assert self.registered() == before + x.nbytes
            assert is_right(loader(graphs.pop()).batch(0, 0), x)
        assert self.registered() == before

    def test_memory_that_another_library_has_pinned_is_read_in_place(self):
        start, before = ctypes.c_void_p(), self.registered()
        call("cuMemAllocHost_v2", ctypes.byref(start), ctypes.c_size_t(2 * X.nbytes))
        pinned = np.frombuffer((ctypes.c_char * 2 * X.nbytes).from_address(start.value), X.dtype)
        x = pinned[X.size :].reshape(X.shape)
        x[:] = X
        graph = with_x(x)
        assert is_right(loader(graph).batch(0, 0), X)
        assert (graph.feature_access()[0].path, self.registered()) == ("in_place", before)

    @needs_torch
    def test_a_tensor_is_unpinned_before_torch_frees_its_memory(self):
        x, before = torch.tensor(X), self.registered()
        graph = with_x(x, cache_bytes=999)
        batches = loader(graph).epoch(0)
        next(batches)
        x.share_memory_()
        assert self.registered() == before
        assert all(is_right(batch, X) for batch in batches)
        assert self.registered() == before + X.nbytes

    def test_a_graph_that_is_too_large_names_the_option(self):
        printed = run_python("""
            import os, tempfile, warnings, numpy as np
            os.environ |= {"EMULATOR_MEMORY": "1000000", "EMULATOR_PINS_READ_ONLY": "0"}
            from graph_sampling import Graph, NeighborSampler
            ends = np.arange(600_000, dtype=np.int32).reshape(2, -1) % 999
            recording = warnings.catch_warnings(record=True)
            with tempfile.TemporaryDirectory() as folder, recording as said:
                Graph.from_edges(999, *ends).save(store := f"{folder}/store")
                try:
                    Graph.from_file(store, mmap=True, device="cuda")
                except ValueError as error:
                    print(error)
                graph = Graph.from_file(store, mmap=True, device="cuda", graph_memory="host")
                print(NeighborSampler(graph, [3]).sample([0]), said[0].message)
        """)
        assert 'graph_memory="host"' in printed and "num_edges=3" in printed
        assert "3600000 bytes were copied" in printed

    def test_the_graph_is_pinned_before_its_tables(self):
        printed = run_python("""
            import os, numpy as np
            os.environ["EMULATOR_PINNED_MEMORY"] = "2100000"
            from graph_sampling import Graph, NeighborSampler
            ends = np.arange(40_000, dtype=np.int32).reshape(2, -1) % 1000
            graph = Graph.from_edges(1000, *ends, device="cuda", graph_memory="host")
            graph = graph.with_node_features("x", np.zeros((1000, 500), np.float32))
            print(NeighborSampler(graph, [3]).sample([0]), graph.feature_access()[0].path)
        """)
        assert "num_edges=3" in printed and "staged" in printed

    @needs_pyg
    def test_a_pyg_loader_keeps_its_tables_pinned_and_has_one_cache(self):
        from graph_sampling import _tensors
        from graph_sampling.pyg import NeighborLoader
        from pyg_cases import contents
        from torch_geometric.data import Data

        edges = torch.tensor(np.stack([SOURCES, DESTINATIONS]))
        data = Data(x=torch.tensor(X), y=torch.arange(NODES), w=torch.rand(EDGES), edge_index=edges)
        options, before = {"batch_size": 40, "seed": 1}, self.registered()
        cpu = NeighborLoader(data, [3], **options)
        gpu = NeighborLoader(
            data, [3], device="cuda", graph_memory="host", feature_cache=2000, **options
        )
        # This torch has no CUDA, so the batches are brought to the host on their way to it.
        gpu.node_sampler._sources[None].device = None
        with mock.patch.object(_tensors, "from_dlpack", lambda it: torch.from_numpy(it.numpy())):
            for _ in range(2):
                assert contents(gpu) == contents(cpu)
                assert self.registered() == before + X.nbytes + 8 * NODES + 12 * EDGES
                earlier = gpu._epoch_graph
                data.x.data[HOTTEST] += 1
            found = [(it.name, it.path, it.cached_rows) for it in gpu.feature_access()]
            assert sorted(found) == [
                ("w", "in_place", 0),
                ("x", "in_place", 59),
                ("y", "in_place", 59),
            ]
            next(iter(gpu))
            assert not any(it.cached_rows for it in earlier.feature_access())


if __name__ == "__main__":
    unittest.main()
