"""Measures a sharded graph in processes of its own. Each line of stdin is a job, in JSON."""

import json
import multiprocessing
import os
import re
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import torch
import torch.distributed as dist
from graph_sampling import Graph, Loader, NeighborSampler
from graph_sampling.distributed import ShardedGraph, share


def as_rank(rank: int, count: int, folder: Path, job: Callable[..., Any], options: Any) -> None:
    os.environ["GLOO_SOCKET_IFNAME"] = "lo"
    dist.init_process_group("gloo", (folder / "group").as_uri(), world_size=count, rank=rank)
    (folder / f"result-{rank}").write_text(json.dumps(job(**options)))
    dist.barrier()
    # Destroying a gloo group can deadlock in torch.
    os._exit(0)


def on_ranks(count: int, job: Callable[..., Any], **options: Any) -> list[Any]:
    with tempfile.TemporaryDirectory() as folder:
        start = multiprocessing.get_context("fork").Process
        ranks = [
            start(target=as_rank, args=(rank, count, Path(folder), job, options))
            for rank in range(count)
        ]
        for process in ranks:
            process.start()
        for process in ranks:
            process.join()
        return [json.loads(Path(folder, f"result-{rank}").read_text()) for rank in range(count)]


def resident(field: str) -> int:
    return 1024 * int(re.findall(rf"{field}:\s*(\d+)", Path("/proc/self/status").read_text())[0])


def peak_of_loading(kind: type[Graph], store: str) -> int:
    before = resident("VmRSS")
    kind.from_file(store)
    return resident("VmHWM") - before


def memory(store: str) -> tuple[int, int]:
    (whole,) = on_ranks(1, peak_of_loading, kind=Graph, store=store)
    return whole, max(on_ranks(4, peak_of_loading, kind=ShardedGraph, store=store))


def rate(loader: Loader, seconds: float) -> tuple[float, int]:
    """The edges a second of all ranks together over whole epochs, and this rank's batches."""
    dist.barrier()
    began, edges, epochs = time.perf_counter(), 0, 0
    while True:
        edges += sum(batch.num_edges for batch in loader.epoch(epochs))
        epochs += 1
        totals = torch.tensor([edges, time.perf_counter() - began > seconds])
        dist.all_reduce(totals)
        if totals[1]:
            return int(totals[0]) / (time.perf_counter() - began), epochs * len(loader)


def compare(
    store: str,
    cache_bytes: int,
    seeds: str,
    batch_size: int,
    rounds: int,
    seconds: float,
    **sampling: Any,
) -> dict[str, Any]:
    sharded = ShardedGraph.from_file(store, cache_bytes=cache_bytes)
    loaders = {
        name: NeighborSampler(graph, **sampling).loader(
            np.load(seeds), batch_size=batch_size, workers=1, **share()
        )
        for name, graph in [("sharded", sharded), ("whole", Graph.from_file(store))]
    }
    channel, found = sharded._channel, dict[str, Any]()
    before = channel.sent_bytes, channel.exchanges
    batches = [rate(loader, 0)[1] for loader in loaders.values()][0]
    found["bytes"] = (channel.sent_bytes - before[0]) / batches
    found["exchanges"] = (channel.exchanges - before[1]) / batches
    for _ in range(rounds):
        for name, loader in loaders.items():
            found.setdefault(name, []).append(rate(loader, seconds)[0])
    return found


if __name__ == "__main__":
    for line in sys.stdin:
        job = json.loads(line)
        is_memory = job.pop("job") == "memory"
        print(
            json.dumps(memory(**job) if is_memory else on_ranks(2, compare, **job)[0]), flush=True
        )
