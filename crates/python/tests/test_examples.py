"""The examples start, on tiny generated folders, and the manual's code runs."""

import doctest
import json
import os
import runpy
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
import scipy.sparse
import torch
from common import run_manual
from graph_sampling import pyg

EXAMPLES = Path(__file__).parents[1] / "examples"


@pytest.fixture
def folder(tmp_path):
    """Both kinds of folder in one, with 60 nodes."""
    random, nodes = np.random.default_rng(0), np.arange(60)
    x = random.random((60, 4), dtype=np.float32)
    edges = np.stack([nodes, (nodes + 7) % 60])
    np.save(tmp_path / "edge_index.npy", np.hstack([edges, edges[::-1]]))
    np.savez(tmp_path / "features.npz", x=x)
    scipy.sparse.save_npz(tmp_path / "p_feat.npz", scipy.sparse.csr_matrix(x))
    np.save(tmp_path / "labels.npy", nodes % 3)
    for name, count in [("pa.txt", 20), ("ps.txt", 3)]:
        np.savetxt(tmp_path / name, np.stack([nodes, nodes % count], axis=1), fmt="%d")
    for split, part in zip(("train", "val", "test"), np.split(nodes, [25, 39]), strict=True):
        np.save(tmp_path / f"{split}_idx.npy", part)
        np.save(tmp_path / f"{split}_60.npy", part)
    return tmp_path


@pytest.mark.parametrize(
    "name, options, printed",
    [
        ("nodes.py", ["--runs", "2", "--compare"], "PyG: test accuracy"),
        ("accuracy.py", ["--runs", "1", "--points", "100"], "layer by layer, LABOR: test accuracy"),
        ("subgraphs.py", ["--runs", "1", "--points", "100"], "clusters: test accuracy"),
        ("node2vec.py", [], "test accuracy"),
        ("links.py", [], "test AUC"),
        ("heterogeneous.py", [], "test accuracy"),
    ],
)
def test_example(name, options, printed, folder, monkeypatch, capsys):
    monkeypatch.syspath_prepend(EXAMPLES)
    monkeypatch.setattr(sys, "argv", [name, str(folder), "--epochs", "1", *options])
    runpy.run_path(str(EXAMPLES / name), run_name="__main__")
    assert printed in capsys.readouterr().out


@pytest.mark.parametrize("has_features", [True, False])
def test_fast_step(has_features, folder, monkeypatch, capsys):
    if not has_features:
        folder = folder / "csr"
        folder.mkdir()
        np.save(folder / "indptr.npy", np.arange(0, 122, 2))
        np.save(folder / "indices.npy", np.arange(120, dtype=np.int32) * 7 % 60)
    losses = []
    for steps in ("1", "10"):
        monkeypatch.setattr(sys, "argv", ["fast_step.py", str(folder), "--steps", steps, "--json"])
        torch.manual_seed(0)
        runpy.run_path(str(EXAMPLES / "fast_step.py"), run_name="__main__")
        result = json.loads(capsys.readouterr().out)
        assert result["ms_per_step"] > 0
        losses.append(result["loss"])
    assert losses[1] < losses[0]


def test_the_training_guide():
    run_manual("guides/training.md")


def test_the_manual():
    assert doctest.testmod(pyg) == (0, 6)
    assert doctest.testmod(pyg._embeddings) == (0, 4)
    run_manual("guides/pyg.md")
    run_manual("guides/samplers.md")


def torchrun(name, *arguments):
    """The lines that an example prints on two ranks."""
    command = [sys.executable, "-m", "torch.distributed.run", "--nproc-per-node=2"]
    command += ["--rdzv-backend=c10d", "--rdzv-endpoint=127.0.0.1:0", "--local-addr=127.0.0.1"]
    loopback = os.environ | {"GLOO_SOCKET_IFNAME": "lo" if sys.platform == "linux" else "lo0"}
    command += [EXAMPLES / name, *arguments]
    return subprocess.check_output(command, env=loopback, text=True, timeout=600).splitlines()


def test_torchrun_on_one_store(folder):
    assert (
        "on 21 nodes" in torchrun("several_processes.py", folder, folder / "work", "--epochs=2")[0]
    )
    assert (folder / "work" / "checkpoint.pt").exists()


def test_torchrun_on_a_sharded_store_has_the_same_losses_after_a_restart(folder):
    def losses(*options):
        return torchrun("sharded.py", folder, folder / "work", "--batch-size=4", *options)

    whole = losses("--epochs=2", "--whole")
    assert losses("--epochs=1") + losses("--epochs=2") == whole and len(set(whole)) == 8
