"""The installed package stands alone, and gives the same bytes on every platform.

This also runs as a script, with only NumPy installed.
"""

import ctypes
import os
import platform
import shutil
import signal
import subprocess
import sys
import sysconfig
import tempfile
import unittest
import zlib
from pathlib import Path

import graph_sampling
import numpy as np
from common import EDGES, NODES, described, epoch_of, other_loaders, plain, rich, run_python
from graph_sampling import Graph, Negatives, NeighborSampler, Temporal, _native

on_linux = unittest.skipUnless(sys.platform == "linux", "it is about Linux")
MODULE = [sys.executable, "-m", "graph_sampling"]
# These are from x86-64 Linux. Record them again only when the draws are meant to change.
CHECKSUMS = {
    "blocks": "e22dbee4",
    "replace": "37a92928",
    "induced": "e9099b41",
    "labor": "d2ecc61a",
    "uneven": "8c22fed0",
    "links": "38a1f046",
    "time": "0dce9ff4",
    "walks": "94115c63",
    "clusters": "373ab651",
    "saint nodes": "965ff286",
    "saint edges": "d9730f0f",
    "saint walks": "04e78157",
    "hgt": "cf12f7c2",
    "pinsage": "1d208c69",
}


def checksum(value):
    return f"{zlib.crc32(repr(value).encode()):08x}"


def users_epoch(graph, **options):
    sampler = NeighborSampler(graph, [4, 3], **options)
    return epoch_of(sampler.loader({"user": range(NODES)}, batch_size=64, shuffle=True), graph)


def command(*arguments, start=MODULE, **options):
    return subprocess.run([*start, *arguments], capture_output=True, encoding="utf-8", **options)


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

    @unittest.skipUnless(platform.machine() in ("aarch64", "arm64"), "it is about Arm")
    def test_it_has_prefetch_instructions_on_arm(self):
        code = Path(_native.__file__).read_bytes()
        instructions = np.frombuffer(code, "<u4", len(code) // 4)
        # These are `prfm pldl2keep` with any register and offset.
        assert np.count_nonzero(instructions & 0xFFC0001F == 0xF9800002) > 100

    def test_without_a_driver_cuda_is_a_clear_error(self):
        try:
            ctypes.CDLL("nvcuda.dll" if sys.platform == "win32" else "libcuda.so.1")
        except OSError:
            with self.assertRaisesRegex(RuntimeError, "no CUDA driver"):
                plain(device="cuda")
        else:
            self.skipTest("this machine has a driver")


class EveryPlatform(unittest.TestCase):
    def setUp(self):
        self.folder = Path(self.enterContext(tempfile.TemporaryDirectory()))

    def test_batches_have_the_same_bytes(self):
        graph = rich()
        uneven = plain().with_weights(2.0 ** -(np.arange(EDGES) % 60))
        links = NeighborSampler(graph, [3]).link_loader(
            edges=range(EDGES), relation="buys", negatives=Negatives.triplet(2), batch_size=500
        )
        timed = NeighborSampler(graph, [3, 2], temporal=Temporal())
        epochs = {
            "blocks": users_epoch(graph),
            "replace": users_epoch(graph, replace=True, layout="subgraph"),
            "induced": users_epoch(graph, subgraph="induced", disjoint=True),
            "labor": epoch_of(NeighborSampler(plain(), [4], labor=True).loader([3, 9]), plain()),
            "uneven": epoch_of(NeighborSampler(uneven, [6]).loader(range(NODES)), uneven),
            "links": epoch_of(links, graph),
            "time": epoch_of(timed.loader({"item": range(50)}, cutoffs=range(50, 100)), graph),
        }
        for name, loader in other_loaders(graph).items():
            epochs[name] = [described(batch, graph) for batch in loader.epoch(0)]
        found = {name: checksum(epoch) for name, epoch in epochs.items()}
        assert found == CHECKSUMS, found

    def test_stores_open_wherever_they_were_written(self):
        shared = Path(os.environ.get("GRAPH_SAMPLING_STORES", self.folder))
        rich().save(shared / f"{sys.platform}-{platform.machine()}", force=True)
        for store in shared.iterdir():
            print(f"opening the store of {store.name}")
            graph_sampling.verify_store(store)
            for mmap in False, True:
                assert users_epoch(Graph.from_file(store, mmap=mmap)) == users_epoch(rich())

    def test_a_missing_file_is_the_usual_error(self):
        with self.assertRaises(FileNotFoundError):
            Graph.from_file(self.folder / "no folder" / "edges.csv")

    def test_the_process_can_end_in_the_middle_of_an_epoch(self):
        run_python("""
            import threading, common, graph_sampling
            graph = common.plain().with_node_features("x", common.X.copy())
            sampler = graph_sampling.NeighborSampler(graph, [9, 9])
            loader = sampler.loader(common.SOURCES, batch_size=4)
            def forever():
                while True:
                    list(loader.epoch(0))
            threading.Thread(target=forever, daemon=True).start()
            epoch = loader.epoch(0)
            batch = next(epoch)
        """)

    def test_the_command_converts_and_appends(self):
        (self.folder / "été.csv").write_bytes("from,to\r\nZoë,Ann\r\n".encode())
        for arguments in "convert été.csv 店", "convert été.csv 店 --force", "append 店 été.csv":
            done = command(*arguments.split(), cwd=self.folder)
            assert done.returncode == 0, done
        assert Graph.from_file(self.folder / "店").num_edges == 2
        assert sorted(os.listdir(self.folder)) == ["été.csv", "店"]
        assert "Zoë" in command("info", "店", cwd=self.folder).stdout

    def test_the_command_reports_through_its_exit_status(self):
        doctor = command("doctor")
        assert doctor.returncode == 0 and "the same batch" in doctor.stdout, doctor
        assert "built without" not in doctor.stdout
        assert command("info", "missing.csv").returncode == 1
        misused = command("sample", "--fanout")
        assert misused.returncode == 2 and "Usage: graph-sampling sample" in misused.stderr

    def test_pip_installs_the_command_by_its_name(self):
        if not Path(graph_sampling.__file__).is_relative_to(sys.prefix):
            self.skipTest("the package is not installed in this Python")
        program = shutil.which("graph-sampling", path=sysconfig.get_path("scripts"))
        version = command("--version", start=[program]).stdout
        assert version == f"graph-sampling {graph_sampling.__version__}\n"

    @unittest.skipIf(sys.platform == "win32", "Ctrl-C would reach the whole console")
    def test_ctrl_c_ends_the_command(self):
        def as_in_a_terminal():
            signal.signal(signal.SIGINT, signal.SIG_DFL)

        # With --json, a note on stderr shows that the command has started.
        long_run = [*MODULE, "sample", "--epochs", "100", "--json"]
        with subprocess.Popen(long_run, stderr=subprocess.PIPE, preexec_fn=as_in_a_terminal) as run:
            try:
                assert b"note: sampling" in run.stderr.readline()
                run.send_signal(signal.SIGINT)
                assert run.wait(60) == -signal.SIGINT
            finally:
                run.kill()


if __name__ == "__main__":
    unittest.main()
