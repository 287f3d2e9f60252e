"""What the peers' scripts share: the request, the two ways of timing, and the output.

The `benches` binary passes one JSON request as the only argument, and reads one JSON line for
each measurement. `src/timing.rs` times graph-sampling in the same ways.
"""

import json
import math
import sys
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import numpy as np
import torch

# Samples from a batch of seeds and returns the number of edges.
Sampler = Callable[[torch.Tensor], int]


@dataclass(frozen=True)
class Request:
    folder: str
    jobs: list[str]
    seconds: float
    cores: int
    batch_size: int
    fanouts: list[int]
    relation_fanouts: list[int]
    feature_width: int
    # Whether batches are sampled one at a time, and whether ids must have 64 bits.
    alone: bool = False
    wide_ids: bool = False

    @classmethod
    def from_arguments(cls) -> "Request":
        return cls(**json.loads(sys.argv[1]))

    def load(self, name: str, dtype: str | None = None) -> torch.Tensor:
        """Converts in NumPy, which puts large arrays on huge pages, as ours are."""
        array = np.load(Path(self.folder) / f"{name}.npy")
        return torch.from_numpy(array.astype(dtype or array.dtype, copy=False))

    def edge_ids(self, dtype: str) -> torch.Tensor | None:
        """The id of each entry, unless that is its position."""
        exists = (Path(self.folder) / "edge_ids.npy").exists()
        return self.load("edge_ids", dtype) if exists else None


class Timing(NamedTuple):
    """What one batch or one call takes, and the edges or elements that it gives."""

    seconds: float
    items: float


def time_batches(
    sample: Sampler,
    batches: Sequence[torch.Tensor],
    seconds: float,
    wait: Callable[[], object] = lambda: None,
    at_least: int = 4,
    hopeless: float = math.inf,
) -> Timing:
    """The mean batch, once warm. `wait` is called before the clock starts and before it stops.

    It ends after a third of `seconds` if `at_least` batches or more took over `hopeless` each.
    """
    began = time.perf_counter()
    sample(batches[-1])
    if time.perf_counter() - began < seconds / 2:
        sample(batches[0])
    wait()
    began, done, edges = time.perf_counter(), 0, 0
    # Small batches are uneven, so their mean needs many.
    while done < at_least or time.perf_counter() - began < min(
        seconds, max(seconds / 3, done * hopeless)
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


def report(job: str, peer: str, setting: str, timing: Timing) -> None:
    line = {"job": job, "peer": peer, "setting": setting, **timing._asdict()}
    print(json.dumps(line), flush=True)
