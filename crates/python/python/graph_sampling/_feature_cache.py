"""Keeps a GPU's cache of a table's hot rows up to date, and reports how tables are read."""

from dataclasses import dataclass
from typing import Literal

from . import _native


@dataclass(frozen=True, kw_only=True)
class FeatureAccess:
    """How batches get the rows of one feature table. It comes from `Graph.feature_access`."""

    name: str
    """The table's name."""
    node_type: str | None
    """Its node type, or None for a table of edges."""
    relation: str | None
    """Its relation, or None for a table of nodes."""
    path: Literal["local", "in_place", "staged"]
    """`"local"` if the table is on the device that samples. A GPU reads a table in host memory
    `"in_place"` if that can be pinned. Otherwise rows are `"staged"`: gathered, and then copied."""
    reason: str | None = None
    """Why the table is staged."""
    cached_rows: int = 0
    """The number of its rows in the GPU's cache."""
    lookups: int = 0
    """The number of rows that a GPU has needed from a table in host memory."""
    hits: int = 0
    """How many of those were in the cache."""

    @property
    def hit_rate(self) -> float | None:
        """`hits / lookups`, or None before the first lookup."""
        return self.hits / self.lookups if self.lookups else None


class Cache:
    """The `rows` of a table that a GPU should cache.

    A write empties the cache, and the first batch that follows no write fills it again. So a table
    that is written in every step does not pay for a cache that it would never use.
    """

    def __init__(self, rows: _native.Array, backend: _native.Backend) -> None:
        self._rows, self._backend = rows, backend
        self._seen: tuple[_native.Array, int | None, _native.SpotCheck] | None = None
        self._is_filled = False

    def fill(self, table: _native.Array, version: int | None) -> None:
        """Copies the rows from the table as it is now. `version` is its count of writes."""
        self._start_over(table, version)
        table.fill_cache(self._rows, self._backend)
        self._is_filled = True

    def follow(
        self, table: _native.Array, version: int | None, ids: _native.Array | None, *, fills: bool
    ) -> bool:
        """Whether the table is as it was at the last call. `ids` are those of a new batch."""
        if (
            self._seen is None
            or self._seen[:2] != (table, version)
            or not self._seen[2].passes(ids)
        ):
            self._start_over(table, version)
            return False
        if fills and not self._is_filled:
            table.fill_cache(self._rows, self._backend)
            self._is_filled = True
        return True

    def clear(self) -> None:
        """Frees the cached rows."""
        if self._seen:
            self._seen[0].clear_cache()
        self._seen, self._is_filled = None, False

    def _start_over(self, table: _native.Array, version: int | None) -> None:
        self.clear()
        self._seen = table, version, _native.SpotCheck(table, self._backend)
