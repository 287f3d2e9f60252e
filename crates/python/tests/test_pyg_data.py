"""The forms of data and of seeds that the PyG loaders take, beside a plain `edge_index`."""

import pickle
import sys

import numpy as np
import pytest
import torch
import torch_geometric.loader
from graph_sampling import Graph
from graph_sampling.pyg import LinkNeighborLoader, NeighborLoader, NeighborSampler
from pyg_cases import (
    CITES,
    EDGES,
    NODES,
    WRITES,
    as_graph,
    contents,
    global_edges,
    heterogeneous,
    homogeneous,
    store_pair,
)
from torch_geometric import EdgeIndex
from torch_geometric.data import Data, HeteroData
from torch_geometric.nn import GraphSAGE
from torch_geometric.transforms import ToSparseTensor
from torch_geometric.typing import SparseTensor

pytestmark = pytest.mark.filterwarnings("ignore:Sparse CS. tensor support is in beta")
DATA, TYPED = homogeneous(), heterogeneous()
LAYOUTS = ["torch_sparse", torch.sparse_coo, torch.sparse_csr, torch.sparse_csc]
OPTIONS = {"num_neighbors": [3, 2], "batch_size": 7, "seed": 1}


def matrix(rows, columns, values, shape, layout):
    coo = torch.sparse_coo_tensor(torch.stack([rows, columns]), values, shape).coalesce()
    if layout == "torch_sparse":
        return SparseTensor.from_torch_sparse_coo_tensor(coo)
    return coo if layout == torch.sparse_coo else coo.to_sparse(layout=layout)


def entries(matrix):
    """The rows, the columns and the values, in their stored order."""
    if isinstance(matrix, SparseTensor):
        return matrix.coo()
    if matrix.layout == torch.sparse_coo:
        return *matrix._indices(), matrix._values()
    if matrix.layout == torch.sparse_csr:
        rows = torch.repeat_interleave(matrix.crow_indices().diff())
        return rows, matrix.col_indices(), matrix.values()
    columns = torch.repeat_interleave(matrix.ccol_indices().diff())
    return matrix.row_indices(), columns, matrix.values()


@pytest.mark.parametrize("replace", [False, True])
@pytest.mark.parametrize("form", ["adj_t", "adj"])
@pytest.mark.parametrize("layout", LAYOUTS, ids=str)
def test_a_batch_has_the_kind_of_matrix_that_data_has(layout, form, replace):
    turn = slice(None, None, -1 if form == "adj_t" else 1)
    data = HeteroData()
    data["author"].x, data["paper"].x = TYPED["author"].x, TYPED["paper"].x
    ends = list(TYPED[WRITES].edge_index)[turn]
    data[WRITES][form] = whole = matrix(*ends, TYPED[WRITES].weight, (20, 30)[turn], layout)
    *stored, weights = entries(whole)
    data[WRITES].edge_attr = torch.stack(stored[turn], dim=1)
    seen = 0
    for batch in NeighborLoader(data, input_nodes="paper", replace=replace, **OPTIONS):
        store, ids = batch[WRITES], (batch["author"].n_id, batch["paper"].n_id)
        sampled = store[form]
        assert type(sampled) is type(whole) and "edge_index" not in store
        assert getattr(sampled, "layout", "torch_sparse") == layout
        assert (sampled.size(0), sampled.size(1)) == tuple(map(len, ids))[turn]
        *local, values = entries(sampled)
        found = torch.stack([ids[0][local[turn][0]], ids[1][local[turn][1]]], dim=1)
        assert found.equal(store.edge_attr) and found.equal(data[WRITES].edge_attr[store.e_id])
        assert values.equal(weights[store.e_id])
        seen += len(values)
    assert seen > 30


@pytest.mark.parametrize("layout", LAYOUTS[:3], ids=str)
def test_a_model_gives_the_seeds_what_it_gives_them_on_the_whole_matrix(layout):
    src, dst = DATA.edge_index
    data = Data(x=DATA.x, adj_t=matrix(dst, src, torch.ones(EDGES), (NODES, NODES), layout))
    model = GraphSAGE(3, 4, 2)
    batches = NeighborLoader(data, [-1, -1], batch_size=7)
    parts = [model(batch.x, batch.adj_t)[: batch.batch_size] for batch in batches]
    torch.testing.assert_close(torch.cat(parts), model(data.x, data.adj_t))


def test_a_matrix_gives_links_and_gradients_and_is_not_confused_with_another():
    data = ToSparseTensor(attr="weight")(DATA.clone())
    weights = data.adj_t.storage.value().requires_grad_()
    loader = LinkNeighborLoader(data, [-1], batch_size=EDGES)
    batch = next(iter(loader))
    assert batch.n_id[batch.edge_label_index].equal(torch.stack(data.adj_t.coo()[1::-1]))
    batch.adj_t.sum().backward()
    assert weights.grad.equal(torch.ones(EDGES))
    data.adj_t = data.adj_t.t()
    with pytest.raises(ValueError, match="adj_t has changed"):
        next(iter(loader))


def test_forms_that_disagree_are_refused_if_attributes_depend_on_them():
    adj_t = SparseTensor.from_edge_index(DATA.edge_index, sparse_sizes=(NODES, NODES)).t()
    with pytest.raises(ValueError, match="does not list the edges of adj_t"):
        list(NeighborLoader(DATA.clone().update({"adj_t": adj_t}), [2]))
    with_loops = Data(x=DATA.x, edge_index=DATA.edge_index, adj_t=adj_t.set_diag())
    batch = NeighborLoader(with_loops, [-1])([NODES - 1])
    assert batch.edge_index.tolist() == [[0], [0]] and batch.adj_t.nnz() == 1
    with pytest.raises(ValueError, match="both adj and adj_t"):
        NeighborLoader(Data(x=DATA.x, adj=adj_t, adj_t=adj_t), [2])
    with pytest.raises(TypeError, match="adj_t must be"):
        NeighborLoader(Data(x=DATA.x, adj_t=adj_t.to_dense()), [2])


def test_data_without_edges():
    typed = HeteroData()
    typed["paper"].x = DATA.x
    for data, nodes in [(Data(x=DATA.x), None), (typed, "paper")]:
        ours, theirs = (
            make(data, [2, 2], input_nodes=nodes, batch_size=7)
            for make in (NeighborLoader, torch_geometric.loader.NeighborLoader)
        )
        for mine, wanted in zip(ours, theirs, strict=True):
            assert mine.node_stores[0].x.equal(wanted.node_stores[0].x)
            assert set(mine.keys()) == set(wanted.keys())
    batch = LinkNeighborLoader(typed, [2], (CITES, torch.tensor([[5], [3]])))([0])
    assert batch["paper"].n_id[batch[CITES].edge_label_index].tolist() == [[5], [3]]


@pytest.mark.parametrize("name", ["node_time", "edge_time"])
@pytest.mark.parametrize("data, nodes", [(DATA, None), (TYPED, "paper")])
def test_a_pair_of_stores_gives_its_times_and_is_asked_once_for_each_batch(data, nodes, name):
    features, edges = store_pair(data)
    for store in data.edge_stores:
        features.put_tensor(store.edge_time, store._key, "edge_time", None)
    queries, fetch = [], features.multi_get_tensor
    features.__dict__["multi_get_tensor"] = lambda attrs: queries.append(attrs) or fetch(attrs)
    options = OPTIONS | {"input_nodes": nodes, "time_attr": name}
    options["input_time"] = torch.full([30 if nodes else NODES], 600)
    batches = list(NeighborLoader((features, edges), **options))
    assert len(queries) == len(batches)
    for mine, wanted in zip(batches, NeighborLoader(data, **options), strict=True):
        (mine,), (wanted,) = contents([mine]), contents([wanted])
        shared = {key for key in mine if key[1] != "num_nodes"}
        assert {"x", "n_id", "e_id", "edge_index"} < {key[1] for key in shared}
        assert all(mine[key] == wanted[key] for key in shared)


def test_a_data_may_be_both_stores_and_batches_may_have_another_class():
    class Mine(HeteroData):
        pass

    batch = NeighborLoader((TYPED, TYPED), [-1], "paper", custom_cls=Mine)([3, 4])
    assert type(batch) is Mine and batch["author"].x.equal(TYPED["author"].x[batch["author"].n_id])
    batch = NeighborLoader((DATA, DATA), [-1])([3, 4])
    assert global_edges(batch).equal(DATA.edge_index[:, batch.e_id])
    assert batch.x.equal(DATA.x[batch.n_id])


def test_seeds_may_be_a_column():
    mask = DATA.y == 2
    times = DATA.node_time[mask]
    options = OPTIONS | {"time_attr": "node_time"}
    wanted = contents(NeighborLoader(DATA, input_nodes=mask.nonzero().view(-1), **options))
    for column in (mask.nonzero(), mask.nonzero().numpy(), mask.nonzero().tolist()):
        assert contents(NeighborLoader(DATA, input_nodes=column, **options)) == wanted
    batch = NeighborLoader(DATA, input_nodes=mask[:, None], input_time=times[:, None], **options)
    assert batch([1]).n_id[0] == 7


@pytest.mark.parametrize("mode", ["binary", "triplet"])
def test_a_link_that_is_earlier_than_every_node_gets_the_earliest_as_negatives(mode):
    data = Data(edge_index=torch.tensor([[0, 1], [1, 2]]), time=torch.tensor([7, 5, 6, 9]))
    data.num_nodes = 4
    options = {"edge_label_time": torch.tensor([4, 6]), "time_attr": "time", "batch_size": 2}
    batch = next(iter(LinkNeighborLoader(data, [1], neg_sampling=(mode, 30), **options)))
    local = (
        batch.dst_neg_index if mode == "triplet" else batch.edge_label_index[:, 2:].view(2, 30, 2)
    )
    drawn = batch.n_id[local if mode == "triplet" else local.permute(2, 0, 1)]
    assert [each.unique().tolist() for each in drawn] == [[1], [1, 2]]


@pytest.mark.parametrize("order", [{"shuffle": True}, {"sampler": [8, 0, 5, 1, 9, 2, 3, 7, 4, 6]}])
def test_seeds_of_several_types(order):
    mask = torch.arange(20) % 7 == 1
    nodes = {"venue": None, "paper": [9, 2, 17], "author": mask}
    listed = {"venue": [0, 1, 2, 3], "paper": [9, 2, 17], "author": [1, 8, 15]}
    times = {key: 300 + 40 * torch.tensor(ids) for key, ids in listed.items()}
    options = {"num_neighbors": [-1, -1], "time_attr": "edge_time"}
    loader = NeighborLoader(
        TYPED, **options, input_nodes=nodes, input_time=times, batch_size=4, **order
    )
    seen = {key: [] for key in nodes}
    for batch in loader:
        sizes = 0
        for key, ids in listed.items():
            store = batch[key]
            seeds = store.n_id[: store.batch_size]
            seen[key] += seeds.tolist()
            assert seeds.equal(
                store.input_id if key == "author" else torch.tensor(ids)[store.input_id]
            )
            assert store.seed_time.equal(300 + 40 * seeds)
            if len(seeds):
                alone = NeighborLoader(
                    TYPED, **options, input_nodes=(key, seeds), input_time=store.seed_time
                )
                sizes += alone(range(len(seeds))).num_edges
        assert batch.num_edges == sizes
    assert {key: sorted(ids) for key, ids in seen.items()} == {
        k: sorted(v) for k, v in listed.items()
    }


@pytest.mark.parametrize(
    "options, error, words",
    [
        ({"input_nodes": {}}, TypeError, "node types"),
        ({"input_nodes": {"editor": None}}, ValueError, "editor"),
        ({"input_nodes": {"paper": [0], "venue": [4]}}, IndexError, "venue"),
        ({"input_time": torch.tensor([1, 2])}, ValueError, "same keys"),
        ({"input_time": {"paper": torch.ones(2), "venue": torch.ones(0)}}, ValueError, "paper"),
        ({"input_time": {"paper": torch.ones(1), "venue": np.array([1])}}, TypeError, "same type"),
    ],
)
def test_bad_seeds_of_several_types(options, error, words):
    options = {"input_nodes": {"paper": [0], "venue": [0]}, "time_attr": "node_time"} | options
    with pytest.raises(error, match=words):
        NeighborLoader(TYPED, [2], **options)


def test_a_graph_from_pyg_serves_several_loaders():
    graph = pickle.loads(pickle.dumps(Graph.from_pyg(TYPED)))
    assert graph.relation(WRITES).name == "author__writes__paper" and graph.id_dtype == "int32"
    unknown = ("venue", "invites", "author"), torch.tensor([[0, 3], [19, 2]])
    for make, inputs in [
        (NeighborLoader, {"input_nodes": "paper", "time_attr": "node_time"}),
        (LinkNeighborLoader, {"edge_label_index": unknown, "neg_sampling": "triplet"}),
        (NeighborLoader, {"input_nodes": "author"}),
    ]:
        shared, own = (make(TYPED, **inputs, **OPTIONS, graph=it) for it in (graph, None))
        assert contents(shared) == contents(own)


def test_a_graph_from_pyg_may_have_weights_and_times():
    graph = Graph.from_pyg(DATA, weight_attr="weight", time_attr="edge_time", id_dtype="int64")
    assert graph.edge_times().tolist() == DATA.edge_time.tolist() and graph.id_dtype == "int64"
    options = OPTIONS | {"input_time": DATA.node_time}
    own = NeighborLoader(DATA, weight_attr="weight", time_attr="edge_time", **options)
    for mine, wanted in zip(NeighborLoader(DATA, graph=graph, **options), own, strict=True):
        assert as_graph(mine, DATA) == as_graph(wanted, DATA)


def test_ids_of_one_batch_may_look_like_a_mask():
    data, ids = (
        Data(edge_index=torch.tensor([[0, 1, 2, 3], [1, 2, 3, 0]]), num_nodes=4),
        [0, 1, 1, 0],
    )
    assert NeighborLoader(data, [0])(ids).n_id.tolist() == ids
    assert next(iter(NeighborLoader(data, [0], batch_sampler=[ids]))).n_id.tolist() == ids
    assert (
        torch_geometric.loader.NodeLoader(data, NeighborSampler(data, [0]))(ids).n_id.tolist()
        == ids
    )
    assert LinkNeighborLoader(data, [0])(ids).input_id.tolist() == ids


def test_edges_may_be_an_edge_index_object():
    edges = EdgeIndex(DATA.edge_index, sparse_size=(NODES, NODES))
    data = Data(x=DATA.x, edge_index=edges, edge_attr=DATA.edge_attr)
    for batch in NeighborLoader(data, **OPTIONS):
        assert global_edges(batch).equal(DATA.edge_index[:, batch.e_id])
        assert batch.edge_attr.equal(DATA.edge_attr[batch.e_id])


def calls(function):
    """The result of `function`, and how many functions it called on this thread."""
    events = []
    sys.setprofile(lambda frame, event, _: events.append(event))
    try:
        result = function()
    finally:
        sys.setprofile(None)
    return result, events.count("call") + events.count("c_call")


def test_work_is_linear_in_the_edge_types():
    def work(count):
        data = HeteroData()
        data["n"].x = torch.ones(50, 1)
        for number in range(count):
            store = data["n", f"r{number}", "n"]
            store.edge_index, store.weight = torch.zeros(2, 3, dtype=torch.long), torch.ones(3)
        graph, to_build = calls(lambda: Graph.from_pyg(data))
        loader, to_make = calls(
            lambda: NeighborLoader(data, [1], "n", weight_attr="weight", graph=graph)
        )
        _, to_start = calls(lambda: next(iter(loader)))
        loader([0])
        return np.array([to_build, to_make, to_start, calls(lambda: loader([1]))[1]])

    few, many = work(20), work(200)
    assert (many <= 10 * few).all(), (few, many)
    assert many[-1] < 200 * 80
