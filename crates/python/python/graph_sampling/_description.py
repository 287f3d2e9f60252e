"""Passes a description of tables to the native library, which checks its keys."""

import json
import os
from collections.abc import Mapping
from typing import Any


def describe(**sections: Any) -> tuple[str, list[tuple[str, object]]]:
    """The description as JSON, and an Arrow stream for each name that stands for a table in it."""
    # A table that is given twice is exported once, because a stream can be read only once.
    streams: dict[int, tuple[str, object]] = {}

    def named(table: Any, name: str) -> str:
        if isinstance(table, str | os.PathLike):
            return os.fsdecode(table)
        if not hasattr(table, "__arrow_c_stream__"):
            raise TypeError(
                f"{name} must be a path, or have the Arrow C stream interface as a pandas or "
                f"Polars data frame does, but is a {type(table).__name__}"
            )
        if id(table) not in streams:
            streams[id(table)] = name, table.__arrow_c_stream__()
        return streams[id(table)][0]

    described: dict[str, dict[str, Any]] = {}
    for section, entries in sections.items():
        described[section] = {}
        for name, keys in _mapping(entries, section).items():
            place = f"{section}[{name!r}]"
            entry = described[section][name] = dict(_mapping(keys, place))
            if entry.get("table") is not None:
                entry["table"] = named(entry["table"], f"{place}['table']")
    return json.dumps(described, default=_listed), list(streams.values())


def _mapping(value: Any, name: str) -> Mapping[str, Any]:
    if not isinstance(value, Mapping) or not all(isinstance(key, str) for key in value):
        raise TypeError(f"{name} must be a dict whose keys are strings")
    return value


def _listed(value: Any) -> Any:
    """Lets a list of columns be a part of `frame.columns`."""
    if getattr(value, "ndim", None) != 1:
        raise TypeError(f"columns are given by their names, not as a {type(value).__name__}")
    return list(value)
