"""What all samplers share: their graph, their options, and how they make batches and loaders."""

import warnings
from typing import Any, ClassVar, Generic, Literal, Self, TypedDict

from . import _scalars
from ._batch import Batch
from ._graph import Graph
from ._loader import Item, Loader, up_to_date
from ._seeds import Seeds
from ._tables import Watch


class LoaderOptions(TypedDict, total=False):
    """How a loader cuts its inputs into batches. `NeighborSampler.loader` describes these."""

    batch_size: int
    shuffle: bool
    drop_last: bool
    rank: int
    world_size: int
    share: Literal["padded", "exact"]
    workers: int | None
    prefetch: int


class Sampler(Generic[Item]):
    """A subclass checks its options, and then passes them to `_start`."""

    _KIND: ClassVar[str]
    """The native module's name for it."""

    def _start(self, graph: Graph, seed: int, options: dict[str, Any]) -> None:
        self.__setstate__((graph, options | {"seed": _scalars.word(seed, "seed")}))

    @property
    def graph(self) -> Graph:
        """The graph that it samples."""
        return self._graph

    def _with_options(self, graph: Graph | None = None, **options: Any) -> Self:
        sampler = object.__new__(type(self))
        sampler.__setstate__((graph or self._graph, self._options | options))
        return sampler

    def _watch(self, seeds: Seeds, *, prefetches: bool) -> Watch:
        """Starts to watch for writes to the tables that the batches have rows of."""
        return seeds.watch(self._graph, prefetches=prefetches)

    def _wrap(self, native: Any, watch: Watch) -> Item:
        batch: Any = Batch(native, self._graph, watch)
        return batch  # type: ignore[no-any-return]

    def _sample(self, seeds: Seeds, epoch: int, batch: int, *, one_thread: bool = False) -> Item:
        place = _scalars.word(epoch, "epoch"), _scalars.word(batch, "batch")
        watch = self._watch(seeds, prefetches=False)
        return up_to_date(
            self._wrap(self._native.sample(seeds.native(), *place, one_thread), watch)
        )

    def _loader(
        self,
        seeds: Seeds,
        batch_size: int = 1024,
        shuffle: bool = False,
        drop_last: bool = False,
        rank: int = 0,
        world_size: int = 1,
        share: str = "padded",
        workers: int | None = None,
        prefetch: int = 2,
    ) -> Loader[Item]:
        options = {
            "seeds": seeds,
            "batch_size": _scalars.integer(batch_size, "batch_size"),
            "shuffle": _scalars.flag(shuffle, "shuffle"),
            "drop_last": _scalars.flag(drop_last, "drop_last"),
            "rank": _scalars.integer(rank, "rank"),
            "world_size": _scalars.integer(world_size, "world_size"),
            "exact": _scalars.choice(share, "share", "padded", "exact") == "exact",
            "workers": None if workers is None else _scalars.integer(workers, "workers", 1),
            "prefetch": _scalars.integer(prefetch, "prefetch", 1),
        }
        return Loader(self, options)

    def __getstate__(self) -> tuple[Graph, dict[str, Any]]:
        return self._graph, self._options

    def __setstate__(self, state: tuple[Graph, dict[str, Any]]) -> None:
        self._graph, self._options = state
        self._native = self._graph._new_sampler(self._KIND, {"gathers": True} | self._options)
        if self._graph._device.has_host_graphs and (copied := self._graph._native.pin()):
            warnings.warn(
                f"this GPU cannot pin the graph where it is, so {copied} bytes were copied to "
                "pinned memory",
                stacklevel=3,
            )

    def __repr__(self) -> str:
        return f"{type(self).__name__}({self._graph!r})"
