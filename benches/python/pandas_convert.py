"""Turns a text edge list into saved CSR arrays with pandas and SciPy.

It does not import `timing.py`, because its environment has no PyTorch.
"""

import tempfile
import time
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import scipy
import scipy.sparse
from protocol import Budget, Setting, Timing, serve


def convert(text: Path, out: Path) -> int:
    """Returns the number of edges that were read."""
    table = pd.read_csv(text, engine="pyarrow", header=None, names=["src", "dst"], dtype="int32")
    src, dst = table["src"].to_numpy(), table["dst"].to_numpy()
    nodes = int(max(src.max(), dst.max())) + 1
    entries = (np.ones(len(src), np.int8), (dst, src))
    matrix = scipy.sparse.coo_array(entries, shape=(nodes, nodes)).tocsr()
    np.save(out / "indptr.npy", matrix.indptr)
    np.save(out / "indices.npy", matrix.indices)
    return len(src)


def settings(request: dict[str, Any]) -> list[Setting]:
    folder = Path(request["folder"])
    pa.set_cpu_count(request["cores"])

    def time_once(_: Budget) -> Timing:
        with tempfile.TemporaryDirectory(dir=folder) as out:
            began = time.perf_counter()
            items = convert(folder / request["job"], Path(out))
            return Timing(time.perf_counter() - began, items)

    peer = f"pandas {pd.__version__}, pyarrow {pa.__version__}, SciPy {scipy.__version__}"
    return [Setting(peer, "all cores", time_once)]


if __name__ == "__main__":
    serve(settings)
