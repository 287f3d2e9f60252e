"""Runs a job in several gloo processes on loopback."""

import contextlib
import datetime
import gc
import multiprocessing
import os
import pathlib
import pickle
import sys
import threading
import time
import uuid

import torch
import torch.distributed as dist

PATIENCE = 300
OUR_THREADS = "sampler-", "graph-sampling"


def sampling_threads():
    """The names of our workers that are alive, once those that are stopping have stopped."""
    gc.collect()
    for _ in range(100):
        names = [thread.name for thread in threading.enumerate()]
        for task in pathlib.Path("/proc/self/task").glob("*/comm"):
            with contextlib.suppress(OSError):
                names.append(task.read_text())
        if not (ours := [name for name in names if name.startswith(OUR_THREADS)]):
            break
        time.sleep(0.05)
    return ours


def as_rank(rank, group, rendezvous, job, folder, arguments):
    os.environ["GLOO_SOCKET_IFNAME"] = "lo" if sys.platform == "linux" else "lo0"
    backend, count, seconds = group
    timeout = datetime.timedelta(seconds=seconds)
    dist.init_process_group(backend, rendezvous.as_uri(), timeout, world_size=count, rank=rank)
    torch.set_num_threads(1)
    # Ranks often seed torch differently, and must still agree on the order.
    torch.manual_seed(rank)
    result = job(folder, *arguments)
    (folder / f"result-{rank}").write_bytes(pickle.dumps(result))
    # The other rank may exit before this one has left the barrier.
    with contextlib.suppress(RuntimeError):
        dist.barrier()
    assert not sampling_threads(), "they would still run at exit"
    # Destroying the group can deadlock in torch, without our package too, about once in 20 runs.
    # It holds the GIL, which a gloo thread waits for.
    os._exit(0)


def on_ranks(count, folder, job, *arguments, exit_code=0, backend="gloo", seconds=PATIENCE):
    """What `job` returns in each of `count` new processes. `exit_code` may list one for each."""
    context = multiprocessing.get_context("forkserver")
    context.set_forkserver_preload(["graph_sampling.pyg"])
    shared = (backend, count, seconds), folder / uuid.uuid4().hex, job, folder, arguments
    ranks = [context.Process(target=as_rank, args=(rank, *shared)) for rank in range(count)]
    for process in ranks:
        process.start()
    try:
        for process in ranks:
            process.join(PATIENCE)
        wanted = exit_code if isinstance(exit_code, list) else [exit_code] * count
        assert [process.exitcode for process in ranks] == wanted
    finally:
        for process in ranks:
            process.kill()
    return [pickle.loads(path.read_bytes()) for path in sorted(folder.glob("result-*"))]
