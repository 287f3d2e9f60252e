"""Keeps the results of slow preparations in a folder, under names that say what they are for."""

import hashlib
import os
import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from . import _scalars
from ._graph import Graph

Arrays = list[NDArray[Any]]


def saved(
    folder: Any, name: str, graph: Graph, options: Any, compute: Callable[[], Arrays]
) -> Arrays:
    """The arrays that `compute` gives for this graph and these options, read from `folder` if any.

    The file's name has a checksum of both, so no other run can take it for its own.
    """
    if folder is None:
        return compute()
    checksum = hashlib.sha256(repr((graph._native.fingerprint(), options)).encode()).hexdigest()
    path = Path(_scalars.path(folder), f"{name}-{checksum[:16]}.npz")
    if path.exists():
        with np.load(path) as archive:
            return [archive[key] for key in archive.files]
    path.parent.mkdir(parents=True, exist_ok=True)
    arrays = compute()
    # Other ranks may be reading or writing the same file.
    with tempfile.TemporaryDirectory(dir=path.parent) as scratch:
        np.savez(partial := Path(scratch, path.name), *arrays)
        os.replace(partial, path)
    return arrays
