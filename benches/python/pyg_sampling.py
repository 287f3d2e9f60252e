"""Times pyg-lib on subgraphs."""

import pyg_lib
import torch
from cores import time_sampler
from timing import Request, Sampler


def subgraph(request: Request, id_type: str) -> Sampler:
    offsets, columns = request.load("indptr", id_type), request.load("indices", id_type)
    return lambda seeds: len(
        pyg_lib.sampler.neighbor_sample(offsets, columns, seeds, request.fanouts, csc=True)[0]
    )


def main(request: Request) -> None:
    peer = f"pyg-lib {pyg_lib.__version__}"
    for job in request.jobs:
        for id_type in ("int32", "int64"):
            sample = {"subgraph": subgraph}[job](request, id_type)
            time_sampler(request, job, peer, id_type, sample, torch.set_num_threads, id_type)


if __name__ == "__main__":
    main(Request.from_arguments())
