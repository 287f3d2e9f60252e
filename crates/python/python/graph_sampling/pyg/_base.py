"""What the loaders of nodes and of links share: sampling options, epochs and state."""

import itertools
import json
import warnings
import zlib
from collections.abc import Callable, Generator, Iterator, Mapping
from functools import cached_property, partial
from typing import Any, cast

import numpy as np
import torch
from torch import Tensor
from torch.utils.data import DataLoader
from torch_geometric.sampler.base import SubgraphType

from .. import _scalars
from .._graph import Graph
from .._loader import Epoch, Loader
from .._options import Temporal
from .._ranks import Peers
from .._sampler import NeighborSampler
from .._tensors import host_ids, tensor
from ._ahead import ahead
from ._batches import Assembler, Converted, Inputs, OutputOptions
from ._order import EpochListener, SamplerOrder
from ._progress import Pass, Progress
from ._random_seed import RandomSeed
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
NOTHING_LEFT = (
    "the loaded state was saved after the last batch of its epoch, so this iterator is empty and "
    "the next one starts the next epoch"
)
# A torch sampler is read this many batches at a time, since it may be endless.
BATCHES_AT_ONCE = 256
REQUIRED_IN_STATE = {
    "seed",
    "epoch",
    "position",
    "num_inputs",
    "batch_size",
    "shuffle",
    "world_size",
}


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

        samplers = (kwargs.get(name) for name in ("sampler", "batch_sampler"))
        sampler = next((each for each in samplers if each is not None), None)
        self._order: SamplerOrder | None = None
        if sampler is not None:
            batches = cast(Any, self.batch_sampler)
            self._order = SamplerOrder(sampler, batches, self._positions, seed is not None)
        if self._order and (rank, world_size, share) != (0, 1, "padded"):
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

        kind = _subgraph_type(subgraph_type, directed)
        per_worker = filter_per_worker is None or _scalars.flag(
            filter_per_worker, "filter_per_worker"
        )
        self._output = OutputOptions(kind, transform_sampler_output, per_worker)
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
            inputs.prepare_bidirectional()
        # Making a loader checks the inputs and the options now, and not at the first batch.
        self._num_batches = len(self._loader(assembler, 0, slice(None), **self._schedule))

        self._progress = self._new_progress(seed, ranks[0], world_size)
        # Lightning sets the epoch on `sampler` and on `batch_sampler.sampler`, not on the loader.
        if kwargs.get("sampler") is None:
            cast(Any, self.sampler).set_epoch = self._progress.set_epoch
        else:
            listener = EpochListener(self.sampler, self._progress.set_epoch)
            cast(Any, self.batch_sampler).sampler = listener

    def _new_progress(self, seed: int | None, rank: int, world_size: int) -> Progress:
        distributed = self._order and self._order.distributed
        place, count = (
            (distributed.rank, distributed.num_replicas) if distributed else (rank, world_size)
        )
        peers = Peers.of(place, count, lambda: _checksum([*self._options().values()]))
        if seed is None and world_size > 1 and peers is None:
            if self.generator is not None:
                raise ValueError(
                    "outside a process group, ranks cannot follow one generator: give seed"
                )
            seed = 0
        shares_order = world_size > 1 and self._schedule["shuffle"]
        return Progress(RandomSeed(seed, self.generator, peers), peers, shares_order)

    def set_epoch(self, epoch: int) -> None:
        """Sets the number of the next epoch, here and in a `sampler` that has `set_epoch`.

        Without it, epochs count up by themselves. The same number gives the same batches again.
        After `load_state_dict`, setting the saved epoch keeps the saved position. In a process
        group, call it on every rank: the other ranks wait for the random seed of rank 0.
        """
        self._progress.set_epoch(epoch)
        if self._order:
            self._order.set_epoch(epoch)

    def state_dict(self) -> dict[str, Any]:
        """The random seed, the epoch and how many of its batches have been given out.

        The state is a dict of plain numbers. It does not depend on prefetching, and is the same on
        every rank. It includes checksums of the graph, the inputs and the options, so the first
        call reads the whole graph.
        """
        sampler = self._order.state() if self._order else {}
        return sampler | self._progress.state() | self._identity

    def load_state_dict(self, state: Mapping[str, Any]) -> None:
        """Makes the loader continue the saved run, from where `state_dict` was called.

        The earlier batches are not sampled again. It raises `ValueError` if the graph, the inputs
        or the options are not those of the saved run. If a `sampler` does not repeat its order,
        this call or the next iteration raises `ValueError`.
        """
        if not isinstance(state, Mapping) or not state.keys() >= REQUIRED_IN_STATE:
            raise ValueError("state does not come from a loader's state_dict")
        for name, value in self._identity.items():
            if state.get(name, value) == value:
                continue
            if name.endswith("_checksum"):
                what = name.removesuffix("_checksum")
                raise ValueError(f"state comes from a loader that differs in its {what}")
            raise ValueError(f"state has the {name} {state[name]}, but this loader has {value}")
        self._progress.load(state, self._order.load(state) if self._order else {})

    @cached_property
    def _identity(self) -> dict[str, int]:
        """The values that a state must match for this loader to give the saved run's batches."""
        return self._options() | {
            "inputs_checksum": _checksum(self._inputs.identity()),
            "graph_checksum": self._source.graph._native.fingerprint() >> 11,
        }

    def _options(self) -> dict[str, int]:
        """The part of `_identity` that is quick to compute. Ranks match their loaders by it."""
        names = ("batch_size", "shuffle", "world_size")
        last_step = [self._schedule[name] for name in ("drop_last", "share")]
        temporal = self._sampling["temporal"]
        sampling = (self._sampling | {"temporal": temporal and temporal.latest}).values()
        return {
            "num_inputs": len(self._inputs),
            **{name: int(self._schedule[name]) for name in names},
            "sampler_checksum": _checksum(self._order.description() if self._order else []),
            "options_checksum": _checksum([self._output.subgraph_type, *last_step, *sampling]),
        }

    def __len__(self) -> int:
        """The number of batches in an epoch."""
        return super().__len__() if self._order else self._num_batches

    def __iter__(self) -> Iterator[Any]:  # type: ignore[override, unused-ignore]
        """The batches of the next epoch."""
        assembler = self._assembler()
        self._progress.announce()
        return self._epoch(assembler)

    def __call__(self, index: Any) -> Any:
        """Samples one batch, from the inputs at these positions."""
        assembler, chosen = self._assembler(), self._positions(index)
        seed, epoch = self._progress.aside()
        sampler = NeighborSampler(assembler.graph, seed=seed, **self._sampling)
        batch = sampler._sample(self._inputs.seeds(self._source, sampler.graph, chosen), epoch, 0)
        data = assembler.assemble(assembler.convert(batch), chosen)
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
        return Assembler(self.data, self._source, self._inputs, self._output)

    def _loader(self, assembler: Assembler, seed: int, chosen: Any, **schedule: Any) -> Loader:
        sampler = NeighborSampler(assembler.graph, seed=seed, **self._sampling)
        schedule |= {"workers": self.num_workers or None, "prefetch": self._prefetch}
        return sampler._loader(self._inputs.seeds(self._source, sampler.graph, chosen), **schedule)

    def _epoch(self, assembler: Assembler) -> Generator[Any, None, str | None]:
        pins = self.pin_memory and torch.cuda.is_available()
        if self.pin_memory and not pins:
            warnings.warn("pin_memory is set, but there is no GPU to pin for", stacklevel=2)

        def convert(batches: Epoch, chosen: Tensor | None) -> tuple[Converted, Tensor | None]:
            return assembler.convert(batches._take(), _pinned if pins else None), chosen

        current, length = self._progress.start(), self._length()
        try:
            steps = (partial(convert, *step) for step in self._steps(assembler, current))
            on_gpu = assembler.graph.device != "cpu"
            for converted, chosen in (step() for step in steps) if on_gpu else ahead(steps):
                # The rest runs on the caller's thread, so that it sees what the last training step
                # wrote, and a transform's random numbers and collectives keep their order.
                assembler.follow(self.data)
                converted.batch._bring_up_to_date()
                data = assembler.assemble(converted, chosen)
                if self.transform is not None:
                    data = self.transform(data)
                data = data.apply(_pinned) if pins and isinstance(data, AnyData) else data
                self._progress.advance(current, length)
                yield data
            self._progress.finish(current)
        finally:
            current.is_open = False
        # This becomes the message of the StopIteration that `next(iter(loader))` raises.
        return NOTHING_LEFT if current.position and not current.given else None

    def _length(self) -> int | None:
        """The number of batches in an epoch, or None if a sampler has no length."""
        try:
            return len(self)
        except TypeError:
            return None

    def _steps(self, assembler: Assembler, current: Pass) -> Iterator[tuple[Epoch, Tensor | None]]:
        """Yields for each batch the native epoch that has it, and that epoch's input positions."""
        first = current.position
        if not self._order:
            loader = self._loader(assembler, current.seed, slice(None), **self._schedule)
            batches = loader.resume(current.epoch, first)
            yield from itertools.repeat((batches, None), len(loader) - first)
            return
        # Consecutive batches of one size are sampled together, as one epoch of a native loader.
        step = 0
        for size, same in itertools.groupby(self._order.read(current), len):
            while run := list(itertools.islice(same, BATCHES_AT_ONCE)):
                if (skipped := max(first - step, 0)) < len(run):
                    chosen = torch.cat(run)
                    loader = self._loader(assembler, current.seed, chosen, batch_size=size)
                    batches = loader.resume((current.epoch << 32) + step, skipped)
                    yield from itertools.repeat((batches, chosen), len(run) - skipped)
                step += len(run)


def _checksum(values: list[Any]) -> int:
    """A checksum of arrays and of values that JSON can hold."""
    checksum = 0
    for value in values:
        if isinstance(value, Tensor):
            value = (value.detach().double() if value.is_floating_point() else value).cpu().numpy()
        is_array = isinstance(value, np.ndarray)
        text = value.tobytes() if is_array else json.dumps(value, default=str).encode()
        checksum = zlib.crc32(text + b";", checksum)
    return checksum


def _subgraph_type(subgraph_type: SubgraphType | str, directed: bool) -> str:
    kind = str(SubgraphType(subgraph_type).value)
    if _scalars.flag(directed, "directed"):
        return kind
    if kind == "bidirectional":
        raise ValueError("directed=False means 'induced', but subgraph_type is 'bidirectional'")
    return "induced"


def _pinned(value: Tensor) -> Tensor:
    return value.pin_memory() if value.is_cpu and value.layout == torch.strided else value
