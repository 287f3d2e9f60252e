"""What the loaders of nodes and of links share: sampling options, epochs and state."""

import itertools
import warnings
from collections.abc import Callable, Iterator, Mapping
from functools import partial
from typing import Any, cast

import torch
from torch import Tensor
from torch.utils.data import DataLoader
from torch_geometric.sampler.base import SubgraphType

from .. import _scalars
from .._batch import Batch
from .._graph import Graph
from .._loader import Loader
from .._options import Temporal
from .._sampler import NeighborSampler
from .._tensors import host_ids, tensor
from ._ahead import ahead
from ._batches import Assembler, Inputs, Recipe
from ._progress import Place, Progress
from ._source import AnyData, Source

NO_PROCESSES = "the workers are threads, not processes"
# Arguments that are refused unless they have their default, which is None, 0 or "".
REFUSED = {
    "neighbor_sampler": "this loader does its own sampling; share a graph with the argument graph",
    "custom_cls": "a batch has the class of data",
    "dataset": "the loader iterates over its own inputs",
    "collate_fn": "use transform to change a batch",
    "worker_init_fn": NO_PROCESSES,
    "multiprocessing_context": NO_PROCESSES,
    "timeout": NO_PROCESSES,
    "pin_memory_device": "memory is pinned for the current accelerator",
}
# A torch sampler is read this many batches at a time, since it may be endless.
BATCHES_AT_ONCE = 256


class BaseLoader(DataLoader[Any]):  # type: ignore[misc, unused-ignore]
    """A `DataLoader` over the positions of its inputs, whose batches come from our threads."""

    def __init__(
        self,
        data: AnyData,
        inputs: Inputs,
        *,
        num_neighbors: Any,
        replace: bool,
        subgraph_type: SubgraphType | str,
        disjoint: bool,
        temporal_strategy: str,
        time_attr: str | None,
        weight_attr: str | None,
        transform: Callable[[Any], Any] | None,
        transform_sampler_output: Callable[[Any], Any] | None,
        is_sorted: bool,
        filter_per_worker: bool | None,
        directed: bool,
        graph: Graph | None,
        seed: int | None,
        device: Any,
        ranks: tuple[int, int, str],
        **kwargs: Any,
    ) -> None:
        for name, reason in REFUSED.items():
            given = kwargs.pop(name, None)
            if not isinstance(given, int | float | str | None) or given:
                raise ValueError(f"{name} is not supported: {reason}")
        for name, given in [
            ("transform", transform),
            ("transform_sampler_output", transform_sampler_output),
        ]:
            if given is not None and not callable(given):
                raise TypeError(f"{name} must be callable, not {type(given).__name__}")
        _scalars.flag(is_sorted, "is_sorted")
        for name in ("shuffle", "drop_last", "pin_memory", "persistent_workers", "in_order"):
            if not isinstance(kwargs.get(name), int | None):
                _scalars.flag(kwargs[name], name)
        _scalars.integer(kwargs.get("num_workers", 0), "num_workers")
        prefetch = kwargs.get("prefetch_factor")
        self._prefetch = 2 if prefetch is None else _scalars.integer(prefetch, "prefetch_factor", 1)
        rank, world_size, share = ranks
        rank = _scalars.integer(rank, "rank")
        world_size = _scalars.integer(world_size, "world_size")
        _scalars.integer(kwargs.get("batch_size", 1), "batch_size", least=1)
        positions: Any = range(len(inputs))
        super().__init__(positions, **kwargs)
        self.data, self.transform, self._inputs = data, transform, inputs

        self._own_order = any(kwargs.get(name) is not None for name in ("sampler", "batch_sampler"))
        if self._own_order and (rank, world_size, share) != (0, 1, "padded"):
            raise ValueError("a sampler chooses each rank's inputs, so rank cannot do that too")
        self._schedule: dict[str, Any] = {
            "batch_size": self.batch_size or 1,
            "shuffle": bool(kwargs.get("shuffle")),
            "drop_last": bool(self.drop_last),
            "rank": rank,
            "world_size": world_size,
            "share": share,
        }
        if seed is not None and self.generator is not None:
            raise ValueError("give seed or generator, not both")
        if seed is None and world_size > 1:
            if self.generator is not None:
                raise ValueError("ranks must agree on the order: give seed, not generator")
            seed = 0
        self._progress = Progress(seed, self.generator)

        kind = _subgraph_type(subgraph_type, directed)
        per_worker = filter_per_worker is None or _scalars.flag(
            filter_per_worker, "filter_per_worker"
        )
        self._recipe = Recipe(kind, transform_sampler_output, per_worker)
        self._source = source = Source(data, graph, device, inputs.edge_type)
        if self.pin_memory and source.graph.device != "cpu":
            raise ValueError(f"pin_memory is set, but batches are on {source.graph.device} already")
        if weight_attr is not None:
            source.attach_weights(source.described(data), weight_attr)
        latest = (
            _scalars.choice(temporal_strategy, "temporal_strategy", "uniform", "last") == "last"
        )
        if time_attr is not None:
            source.attach_times(source.described(data), time_attr)
        is_temporal = time_attr is not None or inputs.has_cutoffs
        if latest and not is_temporal:
            raise ValueError("temporal_strategy is 'last', but there is no time_attr")

        assembler = self._assembler()
        self._sampling: dict[str, Any] = source.fanouts(num_neighbors) | {
            "replace": replace,
            "disjoint": disjoint,
            "subgraph": assembler.subgraph,
            "temporal": Temporal(latest=latest) if is_temporal else None,
        }
        if kind == "bidirectional":
            inputs.check_bidirectional()
        # Making a loader checks the inputs and the options now, and not at the first batch.
        self._num_batches = len(self._loader(assembler, 0, slice(None), **self._schedule))

    def set_epoch(self, epoch: int) -> None:
        """Sets the number of the next epoch, here and in a `sampler` that has `set_epoch`.

        Without it, epochs count up by themselves. The same number gives the same batches again.
        After `load_state_dict`, setting the saved epoch keeps the saved position.
        """
        self._progress.set_epoch(epoch)
        for sampler in (self.sampler, self.batch_sampler):
            if set_epoch := getattr(sampler, "set_epoch", None):
                set_epoch(epoch)

    def state_dict(self) -> dict[str, Any]:
        """The random seed, the epoch and how many of its batches have been given out.

        It is a dict of plain numbers, whatever has been prefetched, and is the same on every rank.
        """
        return self._progress.state() | self._shape()

    def load_state_dict(self, state: Mapping[str, Any]) -> None:
        """Makes the next iteration go on where `state_dict` was taken, and later ones as before.

        The earlier batches are not sampled again. A `sampler` must repeat its order.
        """
        if not isinstance(state, Mapping) or state.keys() != self.state_dict().keys():
            raise ValueError("state does not come from a loader's state_dict")
        for name, value in self._shape().items():
            if state[name] != value:
                raise ValueError(f"state has the {name} {state[name]}, but this loader has {value}")
        self._progress.load(state)
        self.set_epoch(state["epoch"])

    def _shape(self) -> dict[str, Any]:
        names = ("batch_size", "shuffle", "world_size")
        return {"num_inputs": len(self._inputs)} | {
            name: int(self._schedule[name]) for name in names
        }

    def __len__(self) -> int:
        """The number of batches in an epoch."""
        return super().__len__() if self._own_order else self._num_batches

    def __iter__(self) -> Iterator[Any]:  # type: ignore[override, unused-ignore]
        """The batches of the next epoch."""
        return self._epoch(self._assembler(), self._progress.start())

    def __call__(self, index: Any) -> Any:
        """Samples one batch, from the inputs at these positions."""
        assembler, place, chosen = self._assembler(), self._progress.aside(), self._positions(index)
        loader = self._loader(assembler, place.seed, chosen, batch_size=len(chosen))
        data = assembler.assemble(loader.batch(place.epoch, 0), chosen)
        return data if self.transform is None else self.transform(data)

    def __repr__(self) -> str:
        return f"{type(self).__name__}()"

    def _positions(self, index: Any) -> Tensor:
        positions, count = host_ids(index, "a batch's positions"), len(self._inputs)
        if not len(positions):
            raise ValueError("a batch has no positions")
        if len(outside := positions[(positions < 0) | (positions >= count)]):
            raise IndexError(f"a batch has the position {outside[0]}, but there are {count} inputs")
        return tensor(positions)

    def _assembler(self) -> Assembler:
        return Assembler(self.data, self._source, self._inputs, self._recipe)

    def _loader(self, assembler: Assembler, seed: int, chosen: Any, **schedule: Any) -> Loader:
        sampler = NeighborSampler(assembler.graph, seed=seed, **self._sampling)
        schedule |= {"workers": self.num_workers or None, "prefetch": self._prefetch}
        return self._inputs.loader(self._source, sampler, chosen, **schedule)

    def _epoch(self, assembler: Assembler, place: Place) -> Iterator[Any]:
        pins = self.pin_memory and torch.cuda.is_available()
        if self.pin_memory and not pins:
            warnings.warn("pin_memory is set, but there is no GPU to pin for", stacklevel=2)

        def make(batches: Iterator[Batch], chosen: Tensor | None) -> AnyData:
            data = assembler.assemble(next(batches), chosen)
            return data.apply(_pinned) if pins else data

        steps = (partial(make, *step) for step in self._steps(assembler, place))
        for data in (step() for step in steps) if assembler.needs_caller else ahead(steps):
            if self.transform is not None:
                # On the caller's thread, where its random numbers and collectives keep their order.
                data = self.transform(data)
                data = data.apply(_pinned) if pins and isinstance(data, AnyData) else data
            place.position += 1
            yield data
        place.finished = True

    def _steps(
        self, assembler: Assembler, place: Place
    ) -> Iterator[tuple[Iterator[Batch], Tensor | None]]:
        """For each batch, the epoch to take it from and the positions of that epoch's inputs."""
        first = place.position
        if not self._own_order:
            loader = self._loader(assembler, place.seed, slice(None), **self._schedule)
            batches = loader.resume(place.epoch, first)
            yield from itertools.repeat((batches, None), len(loader) - first)
            return
        # Batches of one size that follow each other become an epoch of their own.
        step = 0
        for size, same in itertools.groupby(
            map(self._positions, cast(Any, self.batch_sampler)), len
        ):
            while run := list(itertools.islice(same, BATCHES_AT_ONCE)):
                if (skipped := max(first - step, 0)) < len(run):
                    chosen = torch.cat(run)
                    loader = self._loader(assembler, place.seed, chosen, batch_size=size)
                    batches = loader.resume((place.epoch << 32) + step, skipped)
                    yield from itertools.repeat((batches, chosen), len(run) - skipped)
                step += len(run)


def _subgraph_type(subgraph_type: SubgraphType | str, directed: bool) -> str:
    kind = str(SubgraphType(subgraph_type).value)
    if _scalars.flag(directed, "directed"):
        return kind
    if kind == "bidirectional":
        raise ValueError("directed=False means 'induced', but subgraph_type is 'bidirectional'")
    return "induced"


def _pinned(value: Tensor) -> Tensor:
    return value.pin_memory() if value.is_cpu and value.layout == torch.strided else value
