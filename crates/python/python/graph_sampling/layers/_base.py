"""What the layer loaders of nodes and of links share."""

import inspect
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator, Mapping
from functools import cached_property, partial
from typing import Any, Literal

import numpy as np
import torch
from torch import Tensor
from torch.utils.data import DataLoader

from .. import _scalars, _times
from .._batch import Batch
from .._epochs._ahead import taken_from
from .._epochs._draws import repeatable_seed
from .._epochs._inputs import Cutoffs
from .._epochs._iterator import Batches
from .._epochs._pinning import can_pin, gather_ahead, gather_on_demand, pinned
from .._epochs._progress import Pass
from .._epochs._schedule import Schedule, checksum
from .._graph import Graph
from .._inputs import Input, as_numpy
from .._loader import Epoch, Loader
from .._sampler import Fanouts, NeighborSampler
from .._seeds import Seeds
from .._tables import Table
from .._tensors import tensor
from ._batch import TypedLayerBatch, map_tensors, untyped
from ._convert import convert
from ._padding import mask_labels, padded
from ._shapes import Shape, Shapes

DEFAULT_BATCH_SIZE = 1024
# What takes the place of an argument of PyG's loaders.
IN_PLACE_OF = {
    "input_nodes": "seeds",
    "input_time": "cutoffs",
    "edge_label_index": "pairs",
    "edge_label": "labels",
    "edge_label_time": "cutoffs",
    "neg_sampling": "negatives",
    "neg_sampling_ratio": "negatives",
    "num_workers": "workers",
    "prefetch_factor": "prefetch",
    "strict": "temporal",
    "window": "temporal",
    "subgraph_type": "subgraph",
    "temporal_strategy": "temporal",
    "time_attr": "temporal, and a graph from Graph.from_pyg(data, time_attr=...)",
    "weight_attr": "a graph from Graph.from_pyg(data, weight_attr=...)",
}


class BaseLoader(ABC):
    """Epochs over `count` inputs. `NodeLoader` describes the arguments."""

    def __init__(
        self,
        graph: Graph,
        fanouts: Fanouts,
        count: int,
        *,
        labels: Input | None = None,
        cutoffs: Input | None = None,
        batch_size: int | None = None,
        shuffle: bool = False,
        drop_last: bool = False,
        sampler: Iterable[int] | None = None,
        batch_sampler: Iterable[list[int]] | None = None,
        seed: int | None = None,
        generator: torch.Generator | None = None,
        rank: int = 0,
        world_size: int = 1,
        share: Literal["padded", "exact"] = "padded",
        workers: int | None = None,
        prefetch: int = 2,
        fixed_shapes: bool = False,
        trial_batches: int = 8,
        pin_memory: bool = False,
        device: Any = None,
        transform: Callable[[Any], Any] | None = None,
        **sampling: Any,
    ) -> None:
        _check_names(type(self).__name__, sampling)
        if sampling.get("layout") is None:
            sampling["layout"] = "subgraph"
        self._sampler = NeighborSampler(graph, fanouts, **sampling)
        if self._sampler._options["per_seed"]:
            seed = repeatable_seed(seed, generator)
        self._labels = None if labels is None else _checked_labels(labels, count)
        if not (cutoffs is None or isinstance(cutoffs, Tensor) or _times.are_dates(cutoffs)):
            cutoffs = as_numpy(cutoffs, "cutoffs")
        self._cutoffs = Cutoffs(cutoffs, "cutoffs", count)
        self._threads: dict[str, Any] = {"workers": workers, "prefetch": prefetch}
        self._pin_memory = _scalars.flag(pin_memory, "pin_memory")
        if pin_memory and graph.device != "cpu":
            raise ValueError(f"pin_memory is set, but batches are on {graph.device} already")
        self._device = torch.device(graph.device if device is None else device)
        self._transform = _scalars.callback(transform, "transform")

        if batch_size is None:
            batch_size = DEFAULT_BATCH_SIZE if batch_sampler is None else 1
        order: dict[str, Any] = {
            "batch_size": _scalars.integer(batch_size, "batch_size", least=1),
            "shuffle": _scalars.flag(shuffle, "shuffle"),
            "drop_last": _scalars.flag(drop_last, "drop_last"),
            "sampler": sampler,
            "batch_sampler": batch_sampler,
        }
        positions: Any = range(count)
        cutter: DataLoader[int] = DataLoader(positions, generator=generator, **order)
        ranks = rank, world_size, share
        self._schedule = Schedule(cutter, order, seed, ranks, self._sampling(), self._native)
        # Lightning sets the epoch through these two.
        self.sampler, self.batch_sampler = cutter.sampler, cutter.batch_sampler

        self._shapes: Shapes | None = None
        trials = _scalars.integer(trial_batches, "trial_batches", least=1)
        if _scalars.flag(fixed_shapes, "fixed_shapes") and count:
            if (size := getattr(cutter.batch_sampler, "batch_size", None)) is None:
                raise ValueError("fixed_shapes needs a batch_sampler that has a batch_size")
            is_mixed = shuffle or sampler is not None or batch_sampler is not None
            self._shapes = Shapes(graph, self._trials(size, is_mixed, trials))

    @property
    def graph(self) -> Graph:
        """The graph that is sampled."""
        return self._sampler.graph

    def set_epoch(self, epoch: int) -> None:
        """Sets the number of the next epoch, as the PyG loaders' `set_epoch` does."""
        self._schedule.set_epoch(epoch)

    def state_dict(self) -> dict[str, Any]:
        """Where the loader has got to, as plain numbers. It is the same on every rank."""
        return self._schedule.state() | self._identity

    def load_state_dict(self, state: Mapping[str, Any]) -> None:
        """Continues the saved run. It raises `ValueError` if that had other inputs or options."""
        self._schedule.load(state, self._identity)

    def __len__(self) -> int:
        """The number of batches in an epoch."""
        return len(self._schedule)

    def __iter__(self) -> Iterator[Any]:
        """The batches of the next epoch, each a `LayerBatch` or a `TypedLayerBatch`."""
        self._schedule.progress.announce()
        return Batches(self._schedule.run(self._batches), self._schedule)

    @abstractmethod
    def _chosen_seeds(self, chosen: Any, cutoffs: Any) -> Seeds:
        """The inputs that `chosen` indexes. It is a slice only if it takes all of them."""

    @abstractmethod
    def _described_inputs(self) -> list[Any]:
        """The arrays and plain values that determine the batches, for the checksum in a state."""

    def _native(self, seed: int, chosen: Any, gathers: bool = True, **schedule: Any) -> Loader:
        seeds = self._chosen_seeds(chosen, self._cutoffs.exact(chosen))
        sampler = self._sampler._with_options(seed=seed, gathers=gathers)
        return sampler._loader(seeds, **schedule | self._threads)

    def _sampling(self) -> list[Any]:
        # A reduced hop changes no draw, so a run may resume with or without it.
        options = self._sampler._options
        unused = ("seed", "reduce_last_hop", *["per_seed"] * (not options["per_seed"]))
        return [it for name, it in options.items() if name not in unused]

    @cached_property
    def _identity(self) -> dict[str, int]:
        inputs = [*self._described_inputs(), self._cutoffs.exact(slice(None))]
        return self._schedule.identity(self._sampling()) | {
            "inputs_checksum": checksum(inputs),
            "graph_checksum": self.graph._native.fingerprint() >> 11,
        }

    def _trials(self, batch_size: int, shuffle: bool, count: int) -> list[Shape]:
        """The shapes of batches from all over an epoch. They are the same on every rank."""
        loader = self._native(0, slice(None), batch_size=batch_size, shuffle=shuffle)
        # The last batch may be short, and would only widen the spread.
        full = max(len(loader) - 1, 1)
        batches = (loader.batch(trial, trial * full // count) for trial in range(count))
        return [Shape.of(*convert(it, self._sampler._options, tensor(it.inputs))) for it in batches]

    def _batches(self, current: Pass) -> Iterator[Any]:
        pins, graph = can_pin(self._pin_memory), self.graph
        graph.refresh_cache()

        def build(batch: Batch, chosen: Tensor | None) -> TypedLayerBatch:
            inputs = tensor(batch.inputs) if chosen is None else chosen[tensor(batch.inputs)]
            built, rows = convert(batch, self._sampler._options, inputs)
            if self._shapes:
                built = padded(built, graph, self._shapes.holding(Shape.of(built, rows)))
            return map_tensors(pinned, built) if pins else built

        def take(epoch: Epoch, chosen: Tensor | None) -> tuple[Batch, Any, TypedLayerBatch | None]:
            batch = epoch._take()
            readable = (table.array.is_readable for table in graph._tables.values())
            is_gathered = gather_ahead(batch) if pins else all(readable)
            return batch, chosen, build(batch, chosen) if is_gathered else None

        make = partial(self._native, gathers=not pins)
        gather = gather_on_demand if pins else Table.rows
        steps = (partial(take, *step) for step in self._schedule.steps(current, make))
        taken = taken_from(graph, steps)
        for batch, chosen, built in taken:
            # The rest runs on the caller's thread, so that it sees what the last step wrote.
            if batch._bring_up_to_date(gather)._late or built is None:
                built = build(batch, chosen)
            yield self._finished(built, pins)

    def _finished(self, batch: TypedLayerBatch, pins: bool) -> Any:
        if self._labels is not None:
            for name, inputs in batch.inputs.items():
                labels = self._labels[inputs.to(self._labels.device)]
                labels = mask_labels(labels, batch.mask[name]) if batch.mask else labels
                batch.labels[name] = pinned(labels) if pins else labels
        # A copy to the host must not return before its values have arrived.
        batch = batch.to(self._device, non_blocking=self._device.type == "cuda")
        result = batch if self.graph._is_typed else untyped(batch)
        return result if self._transform is None else self._transform(result)


def _check_names(loader: str, sampling: Iterable[str]) -> None:
    known = inspect.signature(NeighborSampler).parameters
    for name in sampling:
        if name not in known:
            advice = f": use {IN_PLACE_OF[name]}" if name in IN_PLACE_OF else ""
            raise TypeError(f"{loader} has no argument {name!r}{advice}")


def _checked_labels(labels: Any, count: int) -> Tensor:
    if not isinstance(labels, Tensor):
        values = as_numpy(labels, "labels")
        # Torch cannot share an array that is read-only or runs backwards.
        labels = torch.from_numpy(np.require(values, requirements=["C", "W"]))
    if labels.shape[:1] != (count,):
        raise ValueError(
            f"labels has the shape {tuple(labels.shape)}, but must have a row for each of the "
            f"{count} inputs"
        )
    return labels
