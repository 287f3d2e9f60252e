"""Epochs of batches, sampled ahead of the training step."""

from typing import TYPE_CHECKING, Any, Generic, NoReturn, Self, TypeVar

from . import _native, _scalars
from ._batch import Batch
from ._seeds import Seeds
from ._tables import Watch

if TYPE_CHECKING:
    import typing_extensions

    from ._sampler_base import Sampler

    Item = typing_extensions.TypeVar("Item", default=Batch)
else:
    Item = TypeVar("Item")


def up_to_date(item: Item) -> Item:
    """Gives a batch the rows that its graph's tables have now. Walks have no rows."""
    if isinstance(item, Batch):
        item._bring_up_to_date()
    return item


class Loader(Generic[Item]):
    """Cuts seed nodes or links into batches and samples them on worker threads.

    It comes from a sampler, as in `NeighborSampler.loader`, and gives any number of epochs. Its
    length is the number of batches in each, which is the same on every rank.

    >>> from graph_sampling import Graph, NeighborSampler
    >>> graph = Graph.from_edges(5, [1, 2, 3, 4], [0, 1, 2, 3])
    >>> loader = NeighborSampler(graph, [2]).loader(range(5), batch_size=2)
    >>> [batch.num_seeds for batch in loader.epoch(0)]
    [2, 2, 1]
    """

    @_scalars.not_for_users("NeighborSampler.loader or link_loader", object, dict)
    def __init__(self, sampler: "Sampler[Item]", options: dict[str, Any]) -> None:
        """Not for users: see `NeighborSampler.loader`."""
        self._sampler, self._options = sampler, options
        self._seeds: Seeds = options["seeds"]
        self._native = sampler._native.loader(options | {"seeds": self._seeds.native()})

    def epoch(self, epoch: int) -> "Epoch[Item]":
        """Starts the workers on an epoch.

        Each number has its own shuffle and draws, and the same number gives the same batches again.
        """
        return self.resume(epoch, 0)

    def resume(self, epoch: int, position: int) -> "Epoch[Item]":
        """The rest of an epoch, from the `Epoch.position` that an earlier run had reached.

        The earlier batches cost nothing. The two numbers are all the state there is: given the same
        graph, seeds and options, any process gets the batches of an unbroken run.
        """
        self._sampler.graph.refresh_cache()
        return self._resume(epoch, position)

    def _resume(self, epoch: int, position: int) -> "Epoch[Item]":
        watch = self._sampler._watch(self._seeds, prefetches=True)
        return Epoch(self, self._native.resume(*_place(epoch, position)), watch)

    def batch(self, epoch: int, position: int) -> Item:
        """Samples one batch of an epoch, without workers."""
        watch = self._sampler._watch(self._seeds, prefetches=False)
        native = self._native.batch(*_place(epoch, position))
        return up_to_date(self._sampler._wrap(native, watch))

    def __iter__(self) -> NoReturn:
        raise TypeError("a Loader has many epochs: iterate over loader.epoch(n), with n from 0")

    def __len__(self) -> int:
        return self._native.num_batches

    def __reduce__(self) -> tuple[Any, ...]:
        return Loader, (self._sampler, self._options)

    def __repr__(self) -> str:
        return f"Loader(num_batches={len(self)}, batch_size={self._options['batch_size']})"


def _place(epoch: int, position: int) -> tuple[int, int]:
    return _scalars.word(epoch, "epoch"), _scalars.integer(position, "position")


class Epoch(Generic[Item]):
    """An iterator over the batches of one epoch, in order. It ends after the first error.

    Dropping or closing it stops its workers. They do not survive a fork, so start an epoch in the
    process that reads it.
    """

    def __init__(self, loader: Loader[Item], native: _native.Epoch, watch: Watch) -> None:
        """Not for users: see `Loader.epoch`."""
        self._loader, self._native, self._watch = loader, native, watch

    @property
    def position(self) -> int:
        """How many batches have been given out, whatever the workers have prefetched."""
        return self._native.position

    def close(self) -> None:
        """Stops the workers and frees what they have prefetched. No more batches follow."""
        self._native.close()

    def __iter__(self) -> Self:
        return self

    def __next__(self) -> Item:
        return up_to_date(self._take())

    def _take(self) -> Item:
        """The next batch as the workers made it."""
        if (batch := self._native.next()) is None:
            raise StopIteration
        return self._loader._sampler._wrap(batch, self._watch)

    def __repr__(self) -> str:
        return f"Epoch(position={self.position}, num_batches={len(self._loader)})"
