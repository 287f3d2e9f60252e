"""A peer's settings for every way of dividing the cores between threads and processes."""

import math
import multiprocessing
from collections.abc import Callable, Iterator
from functools import partial
from multiprocessing.connection import Connection

from protocol import Budget, Setting, Timing
from timing import Request, Sampler, time_batches

# A search cuts a setting short if it is this many times slower than the peer's best so far.
TOO_SLOW = 1.5


def thread_counts(cores: int) -> list[int]:
    """The powers of two up to `cores`, and `cores` itself."""
    return sorted({2**power for power in range(cores.bit_length())} | {cores})


def sampler_settings(
    request: Request,
    peer: str,
    variant: str,
    sample: Sampler,
    set_threads: Callable[[int], None],
    id_type: str,
) -> Iterator[Setting]:
    """Each setting forks workers as a DataLoader would, but they do not send batches back."""
    batches = request.load("seeds", id_type).split(request.batch_size)
    # Sample once before forking, so that the workers share whatever the peer builds on first use.
    sample(batches[0][:32])
    fork = multiprocessing.get_context("fork")

    def work(rank: int, threads: int, processes: int, budget: Budget, results: Connection) -> None:
        set_threads(threads)
        share = batches[rank % len(batches) :: processes]
        at_least = math.ceil(4 / processes)
        too_slow = TOO_SLOW * processes * budget.best_seconds
        results.send(
            time_batches(sample, share, budget.seconds, at_least=at_least, too_slow=too_slow)
        )

    def time_workers(threads: int, processes: int, budget: Budget) -> Timing:
        workers = []
        for rank in range(processes):
            receiver, sender = fork.Pipe(duplex=False)
            process = fork.Process(target=work, args=(rank, threads, processes, budget, sender))
            process.start()
            # With our end closed, `recv` raises an error if the worker dies, and does not hang.
            sender.close()
            workers.append((process, receiver))
        timings: list[Timing] = [receiver.recv() for _, receiver in workers]
        for process, _ in workers:
            process.join()
        batch_rate = sum(1 / timing.seconds for timing in timings)
        edge_rate = sum(timing.items / timing.seconds for timing in timings)
        return Timing(1 / batch_rate, edge_rate / batch_rate)

    for threads in thread_counts(request.cores):
        processes = 1 if request.one_batch_at_a_time else request.cores // threads
        name = f"{variant}, processes: {processes}, threads: {threads}"
        yield Setting(peer, name, partial(time_workers, threads, processes))
