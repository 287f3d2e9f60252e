"""What the scripts that use PyTorch share: the request, and the ways of timing.

`src/timing.rs` times graph-sampling's batches and calls in the same ways.
"""

import itertools
import json
import math
import time
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import torch
from protocol import Budget, Timing

# Samples from a batch of seeds and returns the number of edges.
Sampler = Callable[[torch.Tensor], int]
# Two batches warm a sampler up, unless the first takes longer than this.
SLOW_WARM_UP_SECONDS = 0.75
# The width of the hidden layers and the number of classes, in the rows `step/...`.
STEP_WIDTH, STEP_CLASSES = 256, 47


@dataclass(frozen=True)
class Request:
    job: str
    folder: str
    cores: int
    batch_size: int
    fanouts: list[int]
    relation_fanouts: list[int]
    feature_width: int
    one_batch_at_a_time: bool
    # Whether ids must have 64 bits.
    wide_ids: bool

    def name_and_numbers(self) -> tuple[str, list[Any]]:
        """The parts of a job such as `node2vec-2-0.5-80`."""
        name, *numbers = self.job.split("-")
        return name, [json.loads(number) for number in numbers]

    def load(self, name: str, dtype: str | None = None) -> torch.Tensor:
        """Reads an array. NumPy converts it, because NumPy uses huge pages, as we do."""
        array = np.load(Path(self.folder) / f"{name}.npy")
        return torch.from_numpy(array.astype(dtype or array.dtype, copy=False))

    def features_and_labels(self, num_nodes: int) -> tuple[torch.Tensor, torch.Tensor]:
        x = np.random.default_rng(0).random((num_nodes, self.feature_width), np.float32)
        return torch.from_numpy(x), torch.arange(num_nodes) % STEP_CLASSES

    def edge_ids(self, dtype: str) -> torch.Tensor | None:
        """The edge id of each entry, or None if the ids are the entries' positions."""
        exists = (Path(self.folder) / "edge_ids.npy").exists()
        return self.load("edge_ids", dtype) if exists else None


def time_batches(
    sample: Sampler,
    batches: Sequence[torch.Tensor],
    seconds: float,
    wait: Callable[[], object] = lambda: None,
    at_least: int = 4,
    too_slow: float = math.inf,
) -> Timing:
    """The mean time of a warm batch. `wait` is called before the clock starts and stops.

    It times `at_least` batches or more, for `seconds`. If the mean batch takes longer than
    `too_slow`, it stops after a third of `seconds`.
    """
    began = time.perf_counter()
    sample(batches[-1])
    if time.perf_counter() - began < SLOW_WARM_UP_SECONDS:
        sample(batches[0])
    wait()
    began, done, edges = time.perf_counter(), 0, 0
    # Even a slow setting gets a third of the time, because small batches vary widely in size.
    while done < at_least or time.perf_counter() - began < min(
        seconds, max(seconds / 3, done * too_slow)
    ):
        edges += sample(batches[done % len(batches)])
        done += 1
    wait()
    return Timing((time.perf_counter() - began) / done, edges / done)


def time_calls(call: Callable[[], int], seconds: float) -> Timing:
    """The median of at least three calls, after one to warm up."""
    call()
    began = time.perf_counter()
    timings: list[Timing] = []
    while len(timings) < 3 or time.perf_counter() - began < seconds:
        started = time.perf_counter()
        items = call()
        timings.append(Timing(time.perf_counter() - started, items))
    return sorted(timings)[len(timings) // 2]


def step_timer(
    step: Callable[[Any], int],
    loader: Iterable[Any],
    warm_up: int = 1,
    wait: Callable[[], object] = lambda: None,
) -> Callable[[Budget], Timing]:
    """Warms up, and returns a function that times one or more further steps with their loader.

    `step` returns its number of input rows. A loader that prefetches starts on another batch for
    each that is taken, so even one step pays for one batch.
    """
    batches = itertools.chain.from_iterable(itertools.repeat(loader))
    for batch in itertools.islice(batches, warm_up):
        step(batch)

    def time_steps(budget: Budget) -> Timing:
        wait()
        began, rows = time.perf_counter(), list[int]()
        while not rows or time.perf_counter() - began < budget.seconds:
            rows.append(step(next(batches)))
        wait()
        return Timing((time.perf_counter() - began) / len(rows), sum(rows) / len(rows))

    return time_steps
