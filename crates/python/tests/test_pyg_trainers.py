"""The loaders and the sampler under Accelerate and Lightning, in one process and in two."""

import importlib
import json
import os
import socket
import subprocess
import sys
from pathlib import Path

import pytest
import torch
import torch.distributed as dist
from accelerate import Accelerator
from graph_sampling.pyg import LinkNeighborLoader, NeighborLoader, NeighborSampler
from pyg_cases import EDGES, NODES, global_edges, homogeneous
from torch_geometric.data import Data
from torch_geometric.data.lightning import LightningLinkData, LightningNodeData

pytestmark = pytest.mark.filterwarnings("ignore")
# PyG 2.5 builds its data modules on `pytorch_lightning`, whose classes differ from `lightning`'s.
PACKAGES = {base.__module__.partition(".")[0] for base in LightningNodeData.__mro__}
lightning = importlib.import_module("lightning" if "lightning" in PACKAGES else "pytorch_lightning")
DATA = homogeneous()
QUIET = ("logger", "enable_progress_bar", "enable_model_summary", "enable_checkpointing")


def inputs_of(batch):
    assert batch.x.equal(DATA.x[batch.n_id])
    assert global_edges(batch).equal(DATA.edge_index[:, batch.e_id])
    return batch.input_id.tolist()


def nodes():
    return NeighborLoader(DATA, [2, 2], batch_size=5, shuffle=True)


def links():
    options = {"neg_sampling": "binary", "exclude": "targets"}
    return LinkNeighborLoader(DATA, [2, 2], batch_size=11, shuffle=True, **options)


class Recorder(lightning.LightningModule):
    def __init__(self):
        super().__init__()
        self.weight, self.epochs, self.hops = torch.nn.Parameter(torch.zeros(())), [[], []], set()

    def training_step(self, batch, _):
        self.epochs[self.current_epoch] += inputs_of(batch)
        return self.weight * batch.x.sum()

    def predict_step(self, batch, _):
        self.hops.add(len(batch.num_sampled_edges))
        return inputs_of(batch)

    def configure_optimizers(self):
        return torch.optim.SGD(self.parameters(), lr=0.1)


class WithHook(Recorder):
    def train_dataloader(self):
        return links()


def trainer(**options):
    quiet = dict.fromkeys(QUIET, False)
    return lightning.Trainer(accelerator="cpu", max_epochs=2, **quiet, **options)


def train_in_every_way(**options):
    """For each way, the number of inputs, and those that this rank saw in each of two epochs."""

    def fit(model, *loader):
        trainer(**options).fit(model, *loader)
        return model.epochs

    def accelerated(loader):
        loader = Accelerator(cpu=True).prepare(loader)
        return [[at for batch in loader for at in inputs_of(batch)] for _ in range(2)]

    sampler = NeighborSampler(DATA, [2, 2])
    node_data = LightningNodeData(DATA, torch.arange(NODES), node_sampler=sampler, batch_size=5)
    link_data = LightningLinkData(
        DATA, DATA.edge_index, link_sampler=sampler, neg_sampling="binary", batch_size=11
    )
    return {
        "nodes": (NODES, fit(Recorder(), nodes())),
        "links": (EDGES, fit(Recorder(), links())),
        "hook": (EDGES, fit(WithHook())),
        "node data": (NODES, fit(Recorder(), node_data)),
        "link data": (EDGES, fit(Recorder(), link_data)),
        "accelerated nodes": (NODES, accelerated(nodes())),
        "accelerated links": (EDGES, accelerated(links())),
    }


def assert_whole_epochs(ranks):
    for way, (count, _) in ranks[0].items():
        epochs = [[at for rank in ranks for at in rank[way][1][epoch]] for epoch in range(2)]
        assert sorted(epochs[0]) == sorted(epochs[1]) == list(range(count)), way
        assert epochs[0] != epochs[1], way


def test_one_process_sees_every_input_in_each_epoch():
    assert_whole_epochs([train_in_every_way()])


def test_two_processes_share_each_epoch(tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = str(free.getsockname()[1])
    group = {"MASTER_ADDR": "127.0.0.1", "MASTER_PORT": port, "TORCHELASTIC_RUN_ID": "test"}
    group |= {"WORLD_SIZE": "2", "LOCAL_WORLD_SIZE": "2", "GROUP_RANK": "0"}
    ranks = [
        subprocess.Popen(
            [sys.executable, __file__, tmp_path / rank],
            env=os.environ | group | {"RANK": rank, "LOCAL_RANK": rank},
        )
        for rank in "01"
    ]
    try:
        assert [rank.wait(150) for rank in ranks] == [0, 0]
    finally:
        for rank in ranks:
            rank.kill()
    assert_whole_epochs([json.loads((tmp_path / rank).read_text()) for rank in "01"])


def test_lightning_predicts_with_a_loader_that_it_makes_again():
    loader = NeighborLoader(DATA, [2], DATA.y == 1, batch_size=3)
    assert sum(trainer().predict(Recorder(), loader), []) == list(range(1, NODES, 5))


def test_a_data_module_evaluates_with_other_fanouts():
    model, options = Recorder(), {"eval_loader_kwargs": {"num_neighbors": [-1]}, "batch_size": 9}
    trainer().predict(
        model, LightningNodeData(DATA, node_sampler=NeighborSampler(DATA, [2, 2]), **options)
    )
    assert model.hops == {1}


def test_lightning_keeps_labor():
    class Counter(Recorder):
        def predict_step(self, batch, _):
            return batch.num_nodes

    # Nodes 0 to 9 share all their 30 neighbours, so under LABOR they pick the same two.
    data = Data(edge_index=torch.cartesian_prod(torch.arange(10, 40), torch.arange(10)).T)
    data.num_nodes, seeds = 40, torch.arange(10)

    def module(**options):
        sampler = NeighborSampler(data, [2], labor=True, seed=0)
        return LightningNodeData(
            data, input_pred_nodes=seeds, node_sampler=sampler, batch_size=10, **options
        )

    loader = NeighborLoader(data, [2], seeds, batch_size=10, labor=True)
    assert trainer().predict(Counter(), loader) == [12]
    assert trainer().predict(Counter(), module()) == [12]
    assert trainer().predict(Counter(), module(eval_loader_kwargs={"labor": False})) > [12]


if __name__ == "__main__":
    torch.manual_seed(int(os.environ["RANK"]))
    Path(sys.argv[1]).write_text(json.dumps(train_in_every_way(devices=2, strategy="ddp")))
    dist.barrier()
    dist.destroy_process_group()
