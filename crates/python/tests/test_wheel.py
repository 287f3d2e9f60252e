"""The installed package stands alone. This also runs as a script, with only NumPy installed."""

import ctypes
import sys
import unittest
from pathlib import Path

import graph_sampling
from common import plain, run_python
from graph_sampling import Graph, NeighborSampler, _native

on_linux = unittest.skipUnless(sys.platform == "linux", "it is about Linux")


class Wheel(unittest.TestCase):
    def test_it_samples(self):
        graph = Graph.from_edges(3, [2, 0, 1, 0], [1, 2, 0, 1])
        (batch,) = NeighborSampler(graph, [-1]).loader([1]).epoch(0)
        assert batch.nodes.tolist() == [1, 2, 0] and batch.edge_ids.tolist() == [0, 3]

    def test_it_has_its_types(self):
        folder = Path(graph_sampling.__file__).parent
        assert (folder / "py.typed").exists() and (folder / "_native.pyi").exists()

    @on_linux
    def test_sampling_loads_neither_torch_nor_the_driver(self):
        loaded = run_python("""
            import common, graph_sampling
            graph_sampling.NeighborSampler(common.plain(), [2]).sample([0])
            print([*sys.modules], [line.split("/")[-1] for line in open("/proc/self/maps")])
        """)
        assert "_native.abi3.so" in loaded
        assert not [name for name in ("'torch'", "'scipy'", "libcuda") if name in loaded]

    @on_linux
    def test_it_exports_no_function_of_the_driver(self):
        library = ctypes.CDLL(_native.__file__)
        assert hasattr(library, "PyInit__native")
        assert not hasattr(library, "cuInit") and not hasattr(library, "cuLaunchKernel")

    @on_linux
    def test_without_a_driver_cuda_is_a_clear_error(self):
        try:
            ctypes.CDLL("libcuda.so.1")
        except OSError:
            with self.assertRaisesRegex(RuntimeError, "no CUDA driver was found"):
                plain(device="cuda")
        else:
            self.skipTest("this machine has a driver")


if __name__ == "__main__":
    unittest.main()
