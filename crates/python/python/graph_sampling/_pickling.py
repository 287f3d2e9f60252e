"""Pickles graphs: a memory-mapped graph as the path of its store, and any other as store files."""

import tempfile
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from ._graph import Graph


@dataclass(frozen=True)
class Mapped:
    """What is needed to open a memory-mapped graph again in another process."""

    path: str
    weighted: bool | None
    stamp: tuple[int, ...] | None
    """The store's `stamp` when it was opened."""
    steps: Mapping[Any, tuple[Any, ...]] = field(default_factory=dict)
    """The arguments of the `Graph._with` calls since then, except calls that were overridden."""


def stamp(store: str) -> tuple[int, ...] | None:
    """A value that changes when the store at this path is replaced."""
    try:
        manifest = Path(store, "manifest.json").stat()
    except OSError:
        # Opening the store will report the error.
        return None
    # No field is enough alone: the modification time may be too coarse, and inodes are reused.
    return manifest.st_ino, manifest.st_mtime_ns, manifest.st_size


def reduce(graph: "Graph") -> tuple[Any, ...]:
    options = type(graph), {"device": graph._device, "id_dtype": graph.id_dtype}
    if graph._mapped:
        return _map_again, (*options, graph._mapped)
    with tempfile.TemporaryDirectory() as folder:
        graph.save(store := Path(folder, "store"))
        return _read_again, (*options, {file.name: file.read_bytes() for file in store.iterdir()})


def _map_again(kind: type["Graph"], options: dict[str, Any], mapped: Mapped) -> "Graph":
    graph = kind.from_file(mapped.path, weighted=mapped.weighted, mmap=True, **options)
    if mapped.stamp is None or stamp(mapped.path) != mapped.stamp:
        raise ValueError(
            f"{mapped.path} no longer holds the graph that was pickled, since the store has been "
            "replaced: open it again with Graph.from_file"
        )
    for step in mapped.steps.values():
        graph = graph._with(*step)
    return graph


def _read_again(kind: type["Graph"], options: dict[str, Any], files: dict[str, bytes]) -> "Graph":
    with tempfile.TemporaryDirectory() as folder:
        for name, contents in files.items():
            Path(folder, name).write_bytes(contents)
        return kind.from_file(folder, **options)
