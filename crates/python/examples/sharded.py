"""Trains GraphSAGE on a store whose edges and features are sharded over the processes.

    torchrun --standalone --nproc-per-node 2 --max-restarts 3 sharded.py FOLDER WORK

WORK gets the store and a checkpoint, from which a run goes on after a restart. With --whole, every
process loads all of the store, and the losses are the same.
"""

import argparse
import os
from pathlib import Path
from typing import Any

import folders
import torch
import torch.distributed as dist
from graph_sampling import Graph
from graph_sampling.distributed import ShardedGraph, share
from graph_sampling.pyg import NeighborLoader
from several_processes import save
from torch.nn.functional import cross_entropy
from torch.nn.parallel import DistributedDataParallel
from torch_geometric.data import Data
from torch_geometric.nn import GraphSAGE


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="see `citations` in folders.py")
    parser.add_argument("work", type=Path, help="a folder that every process can read")
    parser.add_argument("--epochs", type=int, default=10)
    parser.add_argument("--batch-size", type=int, default=32)
    parser.add_argument("--whole", action="store_true", help="do not shard the store")
    options = parser.parse_args()
    dist.init_process_group("gloo")
    torch.manual_seed(0)

    # A large graph would be converted beforehand, with `graph-sampling convert --memory`.
    (data, splits), store = folders.citations(options.folder), options.work / "featured.store"
    if dist.get_rank() == 0 and not store.exists():
        os.makedirs(options.work, exist_ok=True)
        whole = Graph.from_pyg(data).with_node_features("x", data.x)
        whole.with_node_features("y", data.y).save(store)
    model = GraphSAGE(data.num_features, 32, 2, int(data.y.max()) + 1)
    del data
    dist.barrier()

    graph = Graph.from_file(store) if options.whole else ShardedGraph.from_file(store)
    batches: dict[str, Any] = {"batch_size": options.batch_size, "shuffle": True, **share()}
    train = NeighborLoader(Data(), [10, 10], splits["train"], graph=graph, **batches)

    optimizer = torch.optim.Adam(model.parameters(), lr=0.01, weight_decay=5e-4)
    parts: dict[str, Any] = {"model": model, "optimizer": optimizer, "loader": train}
    checkpoint = options.work / f"{'whole' if options.whole else 'sharded'}.pt"
    if checkpoint.exists():
        for name, state in torch.load(checkpoint).items():
            parts[name].load_state_dict(state)

    synchronized = DistributedDataParallel(model)
    for epoch in range(train.state_dict()["epoch"], options.epochs):
        for batch in train:
            optimizer.zero_grad()
            scores = synchronized(batch.x, batch.edge_index)[: batch.batch_size]
            loss = cross_entropy(scores, batch.y[: batch.batch_size])
            loss.backward()
            optimizer.step()
            if dist.get_rank() == 0:
                print(f"epoch {epoch}: loss {loss.item():.8f}", flush=True)
            save(parts, checkpoint)
    dist.destroy_process_group()


if __name__ == "__main__":
    main()
