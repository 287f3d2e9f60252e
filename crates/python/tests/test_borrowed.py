"""Borrowed tables: torch may free their memory, and users write to them between steps."""

import datetime
import pickle
import time
import tracemalloc

import numpy as np
import pytest
import torch
from common import EDGES, NODES, SOURCES, plain, run_python
from graph_sampling import Graph, NeighborSampler, Temporal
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


ALIASES = """
import numpy as np, pytest, torch
from graph_sampling import Graph, NeighborSampler
from graph_sampling.pyg import NeighborLoader
from torch_geometric.data import Data

edges = torch.randint(20_000, (2, 50_000))
graph = Graph.from_edges(20_000, *edges)
for alias in [
    lambda x: x.numpy(),
    lambda x: x.numpy()[:, ::2],
    lambda x: np.asarray(memoryview(x.numpy())),
    np.from_dlpack,
    torch.from_dlpack,
    lambda x: torch.from_dlpack(x[:, 7:]).numpy(),
    lambda x: torch.from_numpy(x.numpy()),
    lambda x: torch.as_tensor(np.asarray(x)),
]:
    table = alias(x := torch.ones(20_000, 420))
    sampler = NeighborSampler(graph.with_node_features("x", table), [9])
    pyg = NeighborLoader(Data(x=table, edge_index=edges), [9], batch_size=500)
    epochs = sampler.loader(range(20_000), batch_size=500).epoch(0), iter(pyg)
    list(map(next, epochs))
    x.share_memory_()
    for use in [
        lambda: list(epochs[0]),
        lambda: list(epochs[1]),
        lambda: list(pyg),
        lambda: sampler.sample([0]),
        lambda: graph.with_node_features("x", table),
    ]:
        with pytest.raises(ValueError, match="pass the tensor itself"):
            use()
"""


def test_an_alias_of_a_tensor_that_has_moved_is_refused():
    run_python(ALIASES)


def test_a_move_that_does_not_free_a_table_leaves_it_usable():
    array, x, shared = np.ones((NODES, 2)), torch.ones(NODES, 2), torch.ones(NODES).share_memory_()
    tables = {"array": array, "x": x, "shared": torch.from_dlpack(shared)}
    graph = plain()
    for name, table in tables.items():
        graph = graph.with_node_features(name, table)
    torch.from_numpy(array).share_memory_()
    torch.from_dlpack(x).share_memory_()
    shared.untyped_storage()._share_fd_cpu_()
    batch = NeighborSampler(graph, []).sample([5])
    assert all(batch.node_features(name).min() == 1 for name in tables)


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
    "strided numpy": lambda rows: np.zeros((rows, 4))[:, :2],
    "fortran": lambda rows: np.zeros((rows, 2), order="F"),
    "byte-swapped": lambda rows: np.zeros((rows, 2), ">f4"),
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


def fused_adam(table_of):
    weight = torch.nn.Parameter(torch.zeros(NODES, 4))
    optimizer = torch.optim.Adam([weight], fused=True)

    def step(seeds):
        weight.grad = torch.zeros(NODES, 4).index_fill_(0, seeds, 1)
        optimizer.step()

    return table_of(weight), step


def through_data(rows_of):
    x = torch.zeros(NODES, 4)
    return x, lambda seeds: x.data.index_put_((rows_of(seeds),), torch.ones(4), accumulate=True)


def through_numpy(table_of):
    array = np.zeros((NODES, 4))
    return table_of(array), lambda seeds: np.add(array, 1, out=array)


UNCOUNTED_WRITES = {
    "parameter": lambda: fused_adam(lambda weight: weight),
    "detached": lambda: fused_adam(lambda weight: weight.detach()),
    "weight.data": lambda: fused_adam(lambda weight: weight.data),
    "all rows": lambda: through_data(lambda seeds: torch.arange(NODES)),
    "the seeds' rows": lambda: through_data(lambda seeds: seeds),
    "from_numpy": lambda: through_numpy(torch.from_numpy),
    "read-only view": lambda: through_numpy(lambda array: np.broadcast_to(array, array.shape)),
}


@pytest.mark.parametrize("make", UNCOUNTED_WRITES.values(), ids=UNCOUNTED_WRITES)
@pytest.mark.parametrize("through_pyg", [False, True])
def test_writes_that_bypass_the_version_counter_are_seen(make, through_pyg):
    x, write = make()
    if through_pyg:
        loader = NeighborLoader(Data(x=x), [9], graph=plain(), batch_size=20)
        batches = ((batch.n_id, batch.x) for batch in loader)
    else:
        sampler = NeighborSampler(plain().with_node_features("x", x), [9])
        epoch = sampler.loader(range(NODES), batch_size=20).epoch(0)
        batches = ((torch.tensor(it.nodes).long(), it.node_features("x")) for it in epoch)
    for ids, rows in batches:
        assert rows.tolist() == x[ids.numpy()].tolist()
        time.sleep(0.002)
        write(ids[:20])


def test_a_write_before_the_first_batch_is_seen():
    x = torch.zeros(NODES)
    epoch = NeighborSampler(plain(), []).loader(range(NODES), labels=x).epoch(0)
    time.sleep(0.05)
    x.data.add_(1)
    assert next(epoch).labels.min() == 1


def test_loaded_shared_and_wrapped_tensors_stay_prefetched(tmp_path):
    torch.save(torch.full((NODES, 3), torch.nan), tmp_path / "x")
    graph = plain()
    for name, table in {
        "loaded": torch.load(tmp_path / "x"),
        "mapped": torch.load(tmp_path / "x", mmap=True),
        "shared": torch.randn(NODES, 3).share_memory_(),
        "from_numpy": torch.from_numpy(np.ones((NODES, 9000))),
        "slice": torch.ones(NODES + 1, dtype=torch.bool)[1:],
    }.items():
        graph = graph.with_node_features(name, table)
    loader = NeighborSampler(graph, [2]).loader(range(NODES), batch_size=20)
    assert not any(batch._late for batch in loader.epoch(0))


def test_a_strided_table_is_not_copied_but_is_saved_and_pickled():
    x = np.ones((NODES, 2000), order="F")
    graph = plain()
    tracemalloc.start()
    graph = graph.with_node_features("x", x)
    NeighborSampler(graph, []).sample([5])
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert peak < x.nbytes / 4
    loader = NeighborSampler(graph, []).loader(range(NODES), labels=x[:, ::2])
    x += 1
    batch = pickle.loads(pickle.dumps(loader)).batch(0, 0)
    assert batch.node_features("x").min() == batch.labels.min() == 2


@pytest.mark.parametrize("in_place", [False, True])
def test_reordering_edges_under_a_pyg_loader_is_refused(in_place):
    edges = torch.tensor([[0, 1, 2], [1, 2, 3]])
    data = Data(edge_index=edges.clone(), edge_attr=torch.arange(3), num_nodes=4)
    loader = NeighborLoader(data, [-1])
    batches = iter(loader)
    next(batches)
    data.edge_index = data.edge_index.clone()
    assert next(batches).edge_attr.tolist() == [0]
    assert len(list(pickle.loads(pickle.dumps(loader)))) == 4
    if in_place:
        data.edge_index.copy_(edges.flip(1))
    else:
        data.edge_index = edges.flip(1)
    data.edge_attr = data.edge_attr.flip(0)
    for use in (lambda: next(batches), lambda: list(loader), lambda: loader([1])):
        with pytest.raises(ValueError, match="make a new loader"):
            use()


def test_tensors_that_are_only_copied_stay_resizable():
    edges, mask, seeds = torch.tensor([[0], [1]]), torch.tensor([True]), torch.tensor([1])
    next(iter(NeighborLoader(Data(edge_index=edges, num_nodes=2), [1], seeds)))
    Graph.from_edges(2, *edges).with_mask(mask)
    for each in (edges, mask, seeds):
        each.resize_(1000)


def test_times_may_be_python_dates():
    noon = datetime.datetime(2024, 1, 1, 12)
    times = [noon, noon + datetime.timedelta(microseconds=1), datetime.date(2023, 1, 1)]
    graph = Graph.from_edges(4, [1, 2, 3], [0, 0, 0]).with_edge_times(times)
    in_paris = noon.replace(hour=13, tzinfo=datetime.timezone(datetime.timedelta(hours=1)))
    for cutoffs in ([noon], [in_paris], np.array([noon], object)):
        loader = NeighborSampler(graph, [-1], temporal=Temporal()).loader([0], cutoffs=cutoffs)
        assert sorted(loader.batch(0, 0).edge_ids) == [0, 2]
        batch = next(iter(NeighborLoader(Data(), [-1], [0], cutoffs, graph=graph)))
        assert sorted(batch.e_id.tolist()) == [0, 2]
    with pytest.raises(ValueError, match="time zone"):
        graph.with_edge_times([noon, noon, in_paris])
    with pytest.raises(TypeError, match="is a date"):
        graph.with_edge_times([noon, noon, 5])
