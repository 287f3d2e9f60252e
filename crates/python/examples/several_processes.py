"""Trains GraphSAGE in several processes, on one mapped store and sharded features.

    torchrun --standalone --nproc-per-node 2 several_processes.py FOLDER WORK

WORK gets the store and a checkpoint. Kill the run and start it again, and it goes on from there.
"""

import argparse
import os
from pathlib import Path
from typing import Any

import folders
import torch
import torch.distributed as dist
from graph_sampling import Graph
from graph_sampling.distributed import ShardedFeatures, share
from graph_sampling.pyg import NeighborLoader
from torch.nn.functional import cross_entropy
from torch.nn.parallel import DistributedDataParallel
from torch_geometric.data import Data
from torch_geometric.nn import GraphSAGE


def mapped_graph(data: Data, store: Path) -> Graph:
    """One process writes the store, and then all map the same pages."""
    if dist.get_rank() == 0 and not store.exists():
        store.parent.mkdir(parents=True, exist_ok=True)
        Graph.from_edges(data.num_nodes, *data.edge_index, id_dtype="int32").save(store)
    dist.barrier()
    return Graph.from_file(store, mmap=True)


def save(parts: dict[str, Any], checkpoint: Path) -> None:
    if dist.get_rank() == 0:
        partial = checkpoint.with_suffix(".partial")
        torch.save({name: part.state_dict() for name, part in parts.items()}, partial)
        partial.replace(checkpoint)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="see `citations` in folders.py")
    parser.add_argument("work", type=Path, help="a folder that every process can read")
    parser.add_argument("--epochs", type=int, default=10)
    options = parser.parse_args()
    dist.init_process_group("gloo")
    torch.manual_seed(0)

    # A large graph would be converted beforehand, and its features mapped and not loaded.
    whole, splits = folders.citations(options.folder)
    graph = mapped_graph(whole, options.work / "graph.store")
    features, labels = ShardedFeatures.from_table(whole.x), Data(y=whole.y)
    del whole

    threads = max((os.cpu_count() or 1) // int(os.environ["LOCAL_WORLD_SIZE"]), 1)
    common: dict[str, Any] = {"graph": graph, "batch_size": 32, "num_workers": threads}
    train = NeighborLoader(labels, [10, 10], splits["train"], shuffle=True, **common, **share())
    test = NeighborLoader(labels, [-1, -1], splits["test"], **common, **share("exact"))

    model = GraphSAGE(features.shape[1], 32, 2, int(labels.y.max()) + 1)
    optimizer = torch.optim.Adam(model.parameters(), lr=0.01, weight_decay=5e-4)
    parts: dict[str, Any] = {"model": model, "optimizer": optimizer, "loader": train}
    checkpoint = options.work / "checkpoint.pt"
    if checkpoint.exists():
        for name, state in torch.load(checkpoint).items():
            parts[name].load_state_dict(state)

    def predict(module: torch.nn.Module, batch: Data) -> tuple[torch.Tensor, torch.Tensor]:
        scores = module(features.fetch(batch.n_id), batch.edge_index)
        return scores[: batch.batch_size], batch.y[: batch.batch_size]

    synchronized = DistributedDataParallel(model)
    for _ in range(train.state_dict()["epoch"], options.epochs):
        for batch in train:
            optimizer.zero_grad()
            cross_entropy(*predict(synchronized, batch)).backward()
            optimizer.step()
            save(parts, checkpoint)

    totals = torch.zeros(2, dtype=torch.long)
    with torch.no_grad():
        for batch in test:
            scores, wanted = predict(model, batch)
            totals += torch.tensor([(scores.argmax(dim=1) == wanted).sum(), len(wanted)])
    dist.all_reduce(totals)
    if dist.get_rank() == 0:
        print(f"test accuracy {100 * totals[0] / totals[1]:.2f}% on {totals[1]} nodes")
    dist.destroy_process_group()


if __name__ == "__main__":
    main()
