"""How a script talks to the `benches` binary, whose side is in `src/peers.rs`.

The script stays alive between timings, so that it imports its libraries and loads a graph only
once. Each message is one line on stdin, and each reply is one line of JSON on stdout:

1. A job, as JSON. The script times each of its settings once, and keeps the fastest.
2. `round`, any number of times. The script times the setting that it kept.
3. `done`. The script frees the job's memory, and waits for the next job.
"""

import gc
import json
import math
import sys
import time
from collections.abc import Callable, Iterable
from typing import Any, NamedTuple


class Timing(NamedTuple):
    """The time of one batch or one call, and the number of edges or elements that it returns."""

    seconds: float
    items: float


class Budget(NamedTuple):
    """How long to time a setting."""

    seconds: float
    # The peer's best time so far in a search. A much slower setting may be cut short.
    best_seconds: float = math.inf


class Setting(NamedTuple):
    """One way to run a job in the library `peer`, ready to be timed."""

    peer: str
    name: str
    time: Callable[[Budget], Timing]


def reply(value: object) -> None:
    """Replies once our threads are asleep, since idle OpenMP threads spin and take up cores."""
    for _ in range(100):
        used = time.process_time()
        time.sleep(0.01)
        if time.process_time() - used < 0.002:
            break
    print(json.dumps(value), flush=True)


def search(job: dict[str, Any], settings: Iterable[Setting]) -> tuple[Setting, list[object]]:
    """Returns the fastest setting of the peer that `job` asks for, and every setting's time."""
    best, fastest = None, math.inf
    tried: list[object] = []
    best_of_peer: dict[str, float] = {}
    for setting in settings:
        so_far = best_of_peer.get(setting.peer, math.inf)
        timing = setting.time(Budget(job["search_seconds"], so_far))
        best_of_peer[setting.peer] = min(so_far, timing.seconds)
        tried.append({"peer": setting.peer, "setting": setting.name, **timing._asdict()})
        if setting.peer.startswith(job["peer"]) and timing.seconds < fastest:
            best, fastest = setting, timing.seconds
        # Free this setting's graph before the next one is built.
        del setting
    assert best is not None, f"the job has no setting of {job['peer']}"
    return best, tried


def run_job(job: dict[str, Any], settings: Iterable[Setting]) -> None:
    best, tried = search(job, settings) if job["search"] else (next(iter(settings)), [])
    reply({"peer": best.peer, "setting": best.name, "tried": tried})
    while sys.stdin.readline() == "round\n":
        reply(best.time(Budget(job["round_seconds"]))._asdict())


def serve(settings: Callable[[dict[str, Any]], Iterable[Setting]]) -> None:
    """Runs jobs until stdin closes. `settings` is given the fields of each job's request."""
    while line := sys.stdin.readline():
        job = json.loads(line)
        run_job(job, settings(job["request"]))
        gc.collect()
        reply(None)
