"""Times a peer at every way of dividing the cores between threads and processes."""

import math
import multiprocessing
from collections.abc import Callable
from multiprocessing.connection import Connection

from timing import Request, Sampler, Timing, report, time_batches

# A setting that is this many times slower than the peer's best so far is not timed to the end.
HOPELESS = 1.5
best_seconds: dict[tuple[str, str], float] = {}


def thread_counts(cores: int) -> list[int]:
    """1, 2, 4 and so on, and all."""
    return sorted({2**power for power in range(cores.bit_length())} | {cores})


def time_sampler(
    request: Request,
    job: str,
    peer: str,
    variant: str,
    sample: Sampler,
    set_threads: Callable[[int], None],
    id_type: str,
) -> None:
    """Forks workers, as a DataLoader would, but does not charge for sending batches back."""
    batches = request.load("seeds", id_type).split(request.batch_size)
    # What the peer builds on first use is then shared by the workers.
    sample(batches[0][:32])
    best_seconds.setdefault((job, peer), math.inf)
    fork = multiprocessing.get_context("fork")

    def work(rank: int, threads: int, processes: int, results: Connection) -> None:
        set_threads(threads)
        share = batches[rank % len(batches) :: processes]
        at_least = math.ceil(4 / processes)
        hopeless = HOPELESS * processes * best_seconds[job, peer]
        results.send(
            time_batches(sample, share, request.seconds, at_least=at_least, hopeless=hopeless)
        )

    for threads in thread_counts(request.cores):
        processes, workers = 1 if request.alone else request.cores // threads, []
        for rank in range(processes):
            receiver, sender = fork.Pipe(duplex=False)
            fork.Process(target=work, args=(rank, threads, processes, sender)).start()
            # Without our copy, a worker that dies ends the wait with an error.
            sender.close()
            workers.append(receiver)
        timings: list[Timing] = [worker.recv() for worker in workers]
        batch_rate = sum(1 / timing.seconds for timing in timings)
        edge_rate = sum(timing.items / timing.seconds for timing in timings)
        best_seconds[job, peer] = min(best_seconds[job, peer], 1 / batch_rate)
        setting = f"{variant}, processes: {processes}, threads: {threads}"
        report(job, peer, setting, Timing(1 / batch_rate, edge_rate / batch_rate))
