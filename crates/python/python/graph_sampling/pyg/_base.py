"""What the loaders of nodes and of links share: the members of PyG's loaders, and their state."""

import warnings
from collections.abc import Callable, Iterator, Mapping
from functools import cached_property, partial
from typing import Any, ClassVar, cast

from torch import Tensor
from torch.utils.data import DataLoader
from torch_geometric.sampler import BaseSampler

from .. import _scalars
from .._epochs._draws import Draws, repeatable_seed
from .._epochs._iterator import Batches
from .._epochs._order import checked_positions
from .._epochs._pinning import can_pin
from .._epochs._schedule import MakeLoader, Schedule, checksum
from .._feature_cache import FeatureAccess
from .._graph import Graph
from .._loader import Loader
from .._sampler_base import Sampler
from . import _passes, _source
from ._batches import Assembler
from ._neighbor_sampler import NeighborSampler, flag
from ._own_sampler import OwnSampler
from ._samples import AnyOutput, Inputs
from ._source import AnyData


class BaseLoader(DataLoader[Any]):  # type: ignore[misc, unused-ignore]
    """A `DataLoader` over the positions of its inputs.

    A subclass lists this class before PyG's loader, whose constructor is never called. Batches come
    from our threads, unless the user has replaced one of the parts that make them in PyG.
    """

    _SAMPLER: ClassVar[str]
    """The name of the attribute in which PyG keeps the sampler."""
    _SAMPLE: ClassVar[str]
    """The name of the sampler's method that PyG calls."""

    def _set_data(
        self, data: Any, custom_cls: Any, sampler: Any, graph: Graph | None, **options: Any
    ) -> tuple[AnyData, Graph | None]:
        """Sets the data and the sampler, and returns the data and the graph for the inputs."""
        if _scalars.optional(sampler, BaseSampler, "neighbor_sampler") is not None:
            if graph is not None or options["device"] is not None:
                raise ValueError("give graph and device to the neighbor_sampler, not to the loader")
            if options["graph_memory"] != "device":
                raise ValueError("give graph_memory to the neighbor_sampler, not to the loader")
            for name in ("strict", "window", "per_seed"):
                is_given = options[name] is not None and options[name] is not False
                if is_given and options[name] != getattr(sampler, name, None):
                    raise ValueError(f"give {name} to the neighbor_sampler, not to the loader")
            graph = sampler._given_graph if _is_ours(sampler) else None
        self.data, self.custom_cls = data, custom_cls
        self._normalised = _source.normalised(data, graph, custom_cls)
        if sampler is None:
            sampler = NeighborSampler(self._normalised, graph=graph, **options)
        setattr(self, self._SAMPLER, sampler)
        # Lightning makes a loader again from the attributes that are named like its arguments.
        self.neighbor_sampler, self.num_neighbors = sampler, options["num_neighbors"]
        return self._normalised, graph

    def _set_inputs(
        self,
        inputs: Inputs,
        *,
        transform: Callable[[Any], Any] | None,
        transform_sampler_output: Callable[[Any], Any] | None,
        filter_per_worker: bool | None,
        feature_cache: int,
        seed: int | None,
        ranks: tuple[int, int, str],
        **kwargs: Any,
    ) -> None:
        """Finishes the construction that `_set_data` has begun."""
        self.transform, self.transform_sampler_output = transform, transform_sampler_output
        for name in ("transform", "transform_sampler_output"):
            if (given := getattr(self, name)) is not None and not callable(given):
                raise TypeError(f"{name} must be callable, not {type(given).__name__}")
        positions: Any = range(len(inputs))
        DataLoader.__init__(self, positions, **_checked(kwargs))
        # Torch has set its own `collate_fn`, which would hide the method.
        del self.__dict__["collate_fn"]
        if filter_per_worker is None:
            # A forked worker process cannot read tensors on a GPU.
            filter_per_worker = not (self.num_workers and self._normalised.is_cuda)
        self.filter_per_worker = flag(filter_per_worker, "filter_per_worker")
        if _is_ours(self._sampler) and self._sampler.per_seed:
            seed = repeatable_seed(self._sampler._seed if seed is None else seed, self.generator)
            if seed != self._sampler._seed:
                raise ValueError("with per_seed, give seed to the neighbor_sampler")
        self.seed, (self.rank, self.world_size, self.share) = seed, ranks
        self._inputs, self._draws = inputs, Draws(seed, self.generator)
        self._on_demand: tuple[tuple[Any, ...], Assembler] | None = None
        self.feature_cache = _scalars.integer(feature_cache, "feature_cache")
        self._epoch_graph: Graph | None = None
        self._handed_out: list[tuple[Any, int | None]] = []

        # Making a native loader checks the inputs and the options now, and not at the first batch.
        make = None
        if _is_ours(self._sampler):
            if self.feature_cache:
                self.graph._ensure_whole("feature_cache, instead of from_file's cache_bytes,")
            if self.num_workers and not self._uses_threads():
                self.graph._ensure_whole("running a subclass's methods in worker processes")
            make = self._loader_maker(self._assembler(prefetches=False))
            if self.pin_memory and (device := self.graph.device) != "cpu":
                raise ValueError(f"pin_memory is set, but batches are on {device} already")
        self._schedule = Schedule(self, kwargs, seed, ranks, self._sampling(), make)

    @property
    def graph(self) -> Graph:
        """The graph that is sampled, which other loaders of the same `data` can take as `graph`.

        It does not have the weights and the times that `weight_attr` and `time_attr` add.
        """
        if not _is_ours(self._sampler):
            raise AttributeError("a loader has no graph if it has another kind of neighbor_sampler")
        return cast(Graph, self._sampler.graph)

    @cached_property
    def input_data(self) -> Any:
        """All the inputs, as PyG's `NodeSamplerInput` or `EdgeSamplerInput`."""
        inputs = self._inputs.sampler_input()
        self._handed_out = _versions(inputs)
        return inputs

    def feature_access(self) -> tuple[FeatureAccess, ...]:
        """How a GPU has read each attribute that its workers gather, in the latest epoch."""
        return self._epoch_graph.feature_access() if self._epoch_graph else ()

    def set_epoch(self, epoch: int) -> None:
        """Sets the number of the next epoch, here and in a `sampler` that has `set_epoch`.

        Without it, epochs count up by themselves. The same number gives the same batches again.
        After `load_state_dict`, setting the saved epoch keeps the saved position. In a process
        group, call it on every rank: the other ranks wait for the random seed of rank 0.
        """
        self._schedule.set_epoch(epoch)

    def state_dict(self) -> dict[str, Any]:
        """The random seed, the epoch and how many of its batches have been given out.

        The state is a dict of plain numbers. It does not depend on prefetching, and is the same on
        every rank. It includes checksums of the graph, the inputs and the options, so the first
        call reads the whole graph. The loader keeps this random seed for its later epochs.
        """
        return self._schedule.state() | self._identity()

    def load_state_dict(self, state: Mapping[str, Any]) -> None:
        """Makes the loader continue the saved run, from where `state_dict` was called.

        The earlier batches are not sampled again. It raises `ValueError` if the graph, the inputs
        or the options are not those of the saved run. If a `sampler` does not repeat its order,
        this call or the next iteration raises `ValueError`.
        """
        self._schedule.load(state, self._identity())

    def collate_fn(self, index: Any) -> Any:
        """Samples the inputs at these positions, with new draws in every call.

        With `filter_per_worker` the result is that of `filter_fn`, and otherwise its argument.
        """
        if not self._samples_own_inputs():
            self._refuse_other_sampling()
            return cast(Any, super()).collate_fn(index)
        positions, assembler = checked_positions(index, len(self._inputs)), self._assembler_now()
        converted = assembler.convert(self._sampler._batch(self._inputs, positions, self._draws))
        if self.filter_per_worker and self._has_own("filter_fn"):
            data = assembler.assemble(converted, positions)
            return data if self.transform is None else self.transform(data)
        output = assembler.output(converted, positions)
        return self.filter_fn(output) if self.filter_per_worker else output

    def filter_fn(self, out: AnyOutput) -> Any:
        """Makes the batch of a sampler's output: gathers its attributes, and transforms it."""
        if not _is_ours(self._sampler):
            return cast(Any, super()).filter_fn(out)
        data = self._assembler_now().assemble_output(out)
        return data if self.transform is None else self.transform(data)

    def __call__(self, index: Any) -> Any:
        """The batch of the inputs at these positions, with new draws in every call."""
        out = self.collate_fn(index)
        return out if self.filter_per_worker else self.filter_fn(out)

    def __len__(self) -> int:
        """The number of batches in an epoch."""
        return len(self._schedule)

    def __iter__(self) -> Iterator[Any]:  # type: ignore[override, unused-ignore]
        """The batches of the next epoch."""
        return self._get_iterator()

    def _get_iterator(self) -> Iterator[Any]:  # type: ignore[override, unused-ignore]
        if self._uses_threads():
            assembler = self._assembler(prefetches=self.filter_per_worker)
            if assembler.graph.device != "cpu":
                self._start_gpu_epoch(assembler)
            pins = can_pin(self.pin_memory)
            make = self._loader_maker(assembler, gathers=not pins)
            batches = partial(_passes.threaded, self, assembler, make, pins)
        else:
            batches = partial(_passes.collated, self)
        if self.feature_cache and not any(it.cached_rows for it in self.feature_access()):
            warnings.warn(
                "feature_cache is set, but nothing is cached: it needs a GPU as the device, and "
                "node attributes on the host that the loader's own workers gather",
                stacklevel=3,
            )
        self._schedule.progress.announce()
        return Batches(self._schedule.run(batches), self._schedule)

    def _start_gpu_epoch(self, assembler: Assembler) -> None:
        """Moves the cache to this epoch's tables. The graph is kept, so that they stay pinned."""
        earlier = self._epoch_graph._tables if self._epoch_graph else {}
        given = self._sampler.graph._tables
        for key, table in earlier.items():
            if table is not given.get(key):
                table.drop_cache()
        assembler.graph.refresh_cache()
        if self.feature_cache:
            assembler.graph = assembler.graph.with_feature_cache(self.feature_cache)
        self._epoch_graph = assembler.graph

    def __getstate__(self) -> dict[str, Any]:
        # Pickling resets the versions of tensors, so the comparison has to be made now.
        state: dict[str, Any] = self.__dict__ | {"_on_demand": None, "_handed_out": []}
        state["_epoch_graph"] = None
        if not self._has_other_inputs():
            state.pop("input_data", None)
        return state

    @property
    def _sampler(self) -> Any:
        return getattr(self, self._SAMPLER)

    def _current_data(self) -> AnyData:
        return self.data if isinstance(self.data, AnyData) else self._normalised

    def _has_own(self, method: str) -> bool:
        """Whether neither a subclass nor an assignment has replaced this method."""
        return _inherits(self, BaseLoader, method)

    def _uses_threads(self) -> bool:
        return self._samples_own_inputs() and all(map(self._has_own, ("collate_fn", "filter_fn")))

    def _samples_own_inputs(self) -> bool:
        """Whether the sampler's method and its arguments are still those that we can bypass."""
        sampler = self._sampler
        is_plain = _is_ours(sampler) and _inherits(sampler, NeighborSampler, self._SAMPLE)
        return is_plain and not self._has_other_inputs()

    def _has_other_inputs(self) -> bool:
        """Whether `input_data` has been replaced or written to."""
        if "input_data" not in vars(self):
            return False
        now, then = _versions(self.input_data), self._handed_out
        return [(id(it), count) for it, count in now] != [(id(it), count) for it, count in then]

    def _refuse_other_sampling(self) -> None:
        """Raises if the loader has an option that PyG's sampler interface cannot pass on."""

    def _assembler(self, *, prefetches: bool) -> Assembler:
        sampler, inputs = self._sampler, self._inputs
        if sampler._kind == "bidirectional":
            inputs.prepare_bidirectional()
        options = sampler._kind, self.transform_sampler_output, prefetches
        return Assembler(self._current_data(), sampler._source_of(inputs), inputs, *options)

    def _assembler_now(self) -> Assembler:
        """The assembler for single batches, up to date with `data` and the options."""
        options = self._sampler, self._sampler._kind, self.transform_sampler_output
        if self._on_demand is None or self._on_demand[0] != options:
            self._on_demand = options, self._assembler(prefetches=False)
        assembler = self._on_demand[1]
        assembler.follow(self._current_data())
        return assembler

    def _loader_maker(self, assembler: Assembler, *, gathers: bool = True) -> MakeLoader:
        source, inputs = self._sampler._source_of(self._inputs), self._inputs
        # Options that change during an epoch apply from the next.
        first: Sampler = self._sampler._library_sampler(source, inputs.has_cutoffs)
        workers, prefetch = self.num_workers or None, self.prefetch_factor or 2

        def make(seed: int, chosen: Any, **schedule: Any) -> Loader:
            sampler = first._with_options(assembler.graph, seed=seed, gathers=gathers)
            seeds = inputs.seeds(source, sampler.graph, chosen)
            return sampler._loader(seeds, workers=workers, prefetch=prefetch, **schedule)

        return make

    def _sampling(self) -> list[Any]:
        """The sampler's options, as plain values."""
        if not _is_ours(self._sampler):
            return [type(self._sampler).__qualname__]
        return cast(list[Any], self._sampler._description(self._inputs.has_cutoffs))

    def _identity(self) -> dict[str, int]:
        """The values that a state must match for this loader to give the saved run's batches."""
        return self._schedule.identity(self._sampling()) | self._checksums

    @cached_property
    def _checksums(self) -> dict[str, int]:
        found = {"inputs_checksum": checksum(self._inputs.identity())}
        if _is_ours(self._sampler):
            graph = self._sampler._source_of(self._inputs).graph
            found["graph_checksum"] = graph._native.fingerprint() >> 11
        return found

    def _lacks_times(self) -> bool:
        """Whether the sampler is known to have no times to compare cut-offs with."""
        sampler = self._sampler
        return _is_ours(sampler) and not (sampler.is_temporal or _source.has_times(sampler.graph))


def _is_ours(sampler: Any) -> bool:
    """Whether `sampler` has a graph with the edges of `data`. Other samplers take PyG's path."""
    # `isinstance` is slow for a subclass of an abstract class.
    return OwnSampler in type(sampler).__mro__ and sampler.sample_direction == "forward"


def _inherits(instance: Any, owner: type, method: str) -> bool:
    return method not in vars(instance) and getattr(type(instance), method) is getattr(
        owner, method
    )


def _versions(inputs: Any) -> list[tuple[Any, int | None]]:
    """The fields of a sampler's input, and how often each has been written to."""
    return [
        (it, it._version if isinstance(it, Tensor) and not it.is_inference() else None)
        for it in (inputs, *getattr(inputs, "__dict__", {}).values())
    ]


def _checked(options: dict[str, Any]) -> dict[str, Any]:
    """Checks the arguments of `DataLoader`, and leaves out the two that PyG ignores."""
    for name in ("shuffle", "drop_last", "pin_memory", "persistent_workers", "in_order"):
        if not isinstance(options.get(name), int | None):
            _scalars.flag(options[name], name)
    _scalars.integer(options.get("num_workers", 0), "num_workers")
    _scalars.integer(options.get("batch_size", 1), "batch_size", least=1)
    if options.get("prefetch_factor") is not None:
        _scalars.integer(options["prefetch_factor"], "prefetch_factor", least=1)
    if str(options.get("pin_memory_device") or "cuda").partition(":")[0] != "cuda":
        raise ValueError("pin_memory_device is not supported: memory is pinned for CUDA")
    return {name: value for name, value in options.items() if name not in ("dataset", "collate_fn")}
