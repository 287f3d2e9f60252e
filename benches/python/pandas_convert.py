"""Turns a text edge list into saved compressed rows with pandas and SciPy.

It takes the request of `timing.py`, but stands alone, because it needs no PyTorch.
"""

import json
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import scipy
import scipy.sparse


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


def main() -> None:
    request = json.loads(sys.argv[1])
    folder = Path(request["folder"])
    pa.set_cpu_count(request["cores"])
    peer = f"pandas {pd.__version__}, pyarrow {pa.__version__}, SciPy {scipy.__version__}"
    for job in request["jobs"]:
        with tempfile.TemporaryDirectory(dir=folder) as out:
            began = time.perf_counter()
            items = convert(folder / job, Path(out))
            timing = {"seconds": time.perf_counter() - began, "items": items}
        print(json.dumps({"job": job, "peer": peer, "setting": "all cores", **timing}))


if __name__ == "__main__":
    main()
