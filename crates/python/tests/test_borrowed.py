"""Borrowed tables: torch may free their memory, and users write to them between steps."""

import pickle

import numpy as np
import pytest
import torch
from common import EDGES, NODES, SOURCES, plain, run_python
from graph_sampling import Graph, NeighborSampler
from graph_sampling.pyg import NeighborLoader
from pyg_cases import CITES, heterogeneous, homogeneous
from torch_geometric.data import Data

# A fault here ends the process, and the tables are large enough to be unmapped when they are freed.
MOVING = """
import contextlib, queue, tempfile, threading, torch
from graph_sampling import Graph, NeighborSampler
from graph_sampling.pyg import NeighborLoader
from torch_geometric.data import Data

edges, folder = torch.randint(20_000, (2, 100_000)), tempfile.TemporaryDirectory()

def through_pyg(x):
    loader = NeighborLoader(Data(x=x, edge_index=edges), [9, 9], batch_size=2_000, num_workers=4)
    return (batch.x for batch in loader)

def as_features(x):
    graph = Graph.from_edges(20_000, *edges).with_node_features("x", x)
    loader = NeighborSampler(graph, [9, 9]).loader(range(20_000), batch_size=2_000, workers=4)
    return (batch.node_features("x") for batch in loader.epoch(0))

def as_labels(x):
    sampler = NeighborSampler(Graph.from_edges(20_000, *edges), [])
    return (batch.labels for batch in sampler.loader(range(20_000), labels=x).epoch(0))

def mapped():
    name = tempfile.mktemp(dir=folder.name)
    return torch.from_file(name, shared=True, size=20_001 * 420).fill_(1).view(-1, 420)

def by_file_name(whole, x):
    torch.multiprocessing.set_sharing_strategy("file_system")
    whole.share_memory_()
    torch.multiprocessing.set_sharing_strategy("file_descriptor")

def resize(whole, x):
    with contextlib.suppress(RuntimeError):
        x.untyped_storage().resize_(0)

ones = lambda: torch.ones(20_001, 420)
for make, move in [
    (ones, lambda whole, x: x.share_memory_()),
    (ones, lambda whole, x: whole.share_memory_()),
    (ones, lambda whole, x: setattr(x, "data", x.clone())),
    (ones, resize),
    (mapped, by_file_name),
]:
    for rows_of in (through_pyg, as_features, as_labels):
        for is_abandoned in (False, True):
            whole = make()
            batches = rows_of(x := whole[1:])
            next(batches)
            if is_abandoned:
                batches.close()
            move(whole, x)
            assert all(rows.min() == rows.max() == 1 for rows in batches)

batches = as_features(x := ones()[1:])
next(batches)
threading.Thread(target=x.share_memory_).start()
assert all(rows.min() == rows.max() == 1 for rows in batches)
"""


def test_a_tensor_may_move_while_workers_read_it():
    run_python(MOVING)


def test_attaching_neither_copies_nor_moves_a_tensor():
    x = torch.zeros(NODES, 4)
    view, address = x[:, 1], x.data_ptr()
    sampler = NeighborSampler(plain().with_node_features("x", x), [])
    view += 2
    assert (x.data_ptr(), x.is_shared()) == (address, False)
    assert sampler.sample([5]).node_features("x").tolist() == [[0, 2, 0, 0]]


def test_a_graph_follows_a_tensor_that_has_moved(tmp_path):
    x = torch.zeros(NODES, 4)
    graph = plain().with_node_features("x", x)
    x.share_memory_()
    x += 3
    graph.save(tmp_path / "store")
    for each in (graph, Graph.from_file(tmp_path / "store"), pickle.loads(pickle.dumps(graph))):
        assert NeighborSampler(each, []).sample([5]).node_features("x").tolist() == [[3] * 4]
    x.data = torch.zeros(3, 4)
    with pytest.raises(ValueError, match="had the shape"):
        NeighborSampler(graph, []).sample([5])


def test_a_numpy_view_of_a_tensor_that_has_moved_is_refused():
    x = torch.zeros(NODES, 4)
    sampler = NeighborSampler(plain().with_node_features("x", x.numpy()), [])
    x.share_memory_()
    with pytest.raises(ValueError, match="pass the tensor itself"):
        sampler.sample([5])


def inference_tensor(*shape):
    with torch.inference_mode():
        return torch.zeros(shape)


TABLES = {
    "tensor": lambda rows: torch.zeros(rows, 2),
    "bfloat16": lambda rows: torch.zeros(rows, 2, dtype=torch.bfloat16),
    "strided": lambda rows: torch.zeros(2, rows).T,
    "inference": lambda rows: inference_tensor(rows, 2),
    "numpy": lambda rows: np.zeros((rows, 2)),
}


def add_one(table):
    with torch.inference_mode(isinstance(table, torch.Tensor) and table.is_inference()):
        table += 1


@pytest.mark.parametrize("make", TABLES.values(), ids=TABLES)
def test_a_batch_has_the_rows_of_the_moment_when_it_is_asked_for(make):
    x, z, y = make(NODES), make(EDGES), make(EDGES)
    graph = plain().with_node_features("x", x).with_edge_features("z", z)
    loader = NeighborSampler(graph, [3]).loader(SOURCES, labels=y, batch_size=200)
    batches = (batch for epoch in range(2) for batch in loader.epoch(epoch))
    for step, batch in enumerate(batches):
        for table in (x, z, y):
            add_one(table)
        for rows in (batch.node_features("x"), batch.edge_features("z"), batch.labels):
            assert np.unique(np.asarray(rows)).tolist() == [step]


@pytest.mark.parametrize("make", TABLES.values(), ids=TABLES)
def test_a_pyg_batch_has_what_the_last_step_wrote(make):
    data = heterogeneous()
    data["author"].x, data[CITES].edge_attr = make(20), make(50)
    data["paper"].notes = ["0"] * 30
    loader = NeighborLoader(data, [-1, -1], "paper", batch_size=3)
    for step, batch in enumerate(batch for _ in range(2) for batch in loader):
        assert batch["author"].x.eq(step).all() and batch[CITES].edge_attr.eq(step).all()
        assert set(batch["paper"].notes) == {str(step)}
        add_one(data["author"].x)
        add_one(data[CITES].edge_attr)
        data["paper"].notes[:] = [str(step + 1)] * 30


def test_a_pyg_batch_has_attributes_that_were_replaced_added_or_removed():
    data = homogeneous()
    data.step = 0
    for step, batch in enumerate(NeighborLoader(data, [2], batch_size=4)):
        assert batch.x.equal(data.x[batch.n_id]) and batch.step == step
        assert ("y" in batch, "memory" in batch) == (step <= 2, step > 4)
        assert step <= 4 or batch.memory.equal(batch.n_id)
        data.x, data.step = torch.rand(data.num_nodes, step + 1), step + 1
        if step == 2:
            del data.y
        if step == 4:
            data.memory = torch.arange(data.num_nodes)


def test_a_table_of_a_graph_beside_data_is_followed_too():
    x = torch.zeros(NODES, 1)
    loader = NeighborLoader(Data(), [2], graph=plain().with_node_features("x", x), batch_size=20)
    for step, batch in enumerate(loader):
        assert batch.x.eq(step).all()
        x += 1


def test_workers_go_on_gathering_a_table_that_changes_only_between_epochs():
    x, frozen = torch.zeros(NODES, 1), np.zeros(NODES)
    frozen.flags.writeable = False
    graph = plain().with_node_features("x", x).with_node_features("frozen", frozen)
    loader = NeighborSampler(graph, [2]).loader(range(NODES), batch_size=20)
    for epoch in range(2):
        for batch in loader.epoch(epoch):
            assert not batch._late and (batch.node_features("x") == epoch).all()
        x += 1
