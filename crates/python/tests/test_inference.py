"""Embeddings for every node equal those of the whole graph."""

import numpy as np
import pytest
import torch
from common import DESTINATIONS, EDGES, NODES, SOURCES, plain, rich, run_manual
from graph_sampling import Graph, ops
from graph_sampling.layers import aggregate, infer
from graph_sampling.pyg import LayerByLayer
from torch_geometric.data import Data
from torch_geometric.nn import GAT, GCN, GraphSAGE


def data():
    torch.manual_seed(0)
    edges = torch.tensor(np.array([SOURCES, DESTINATIONS]))
    # The last nodes have no edges.
    return Data(torch.randn(NODES + 3, 8), edges, torch.randn(EDGES, 2), w=torch.rand(EDGES))


@pytest.mark.parametrize(
    ("kind", "options", "tables"),
    [
        (GraphSAGE, {"dropout": 0.5, "norm": "batch_norm"}, {}),
        (GraphSAGE, {"jk": "cat", "aggr": "max"}, {}),
        (GCN, {}, {}),
        (GCN, {"improved": True, "jk": "max"}, {"edge_weight": "w"}),
        (GCN, {"add_self_loops": False}, {}),
        (GAT, {"heads": 2}, {}),
        (GAT, {"v2": True, "edge_dim": 2}, {"edge_attr": "edge_attr"}),
    ],
)
def test_pyg_models(kind, options, tables, tmp_path):
    graph = data()
    graph.edge_index[1, graph.edge_index[0] == graph.edge_index[1]] = 0
    graph.edge_index[:, 0] = 5
    model = kind(8, 16, 3, 4, **options)
    given = {name: graph[table] for name, table in tables.items()}
    expected = model.eval()(graph.x, graph.edge_index, **given)
    fast = LayerByLayer(model, **tables).train()
    for out in None, tmp_path / "out.npy":
        found = fast.inference(graph, out=out, max_edges=150, progress=False)
        torch.testing.assert_close(torch.as_tensor(found), expected)
    assert all(it.training for it in model.modules())
    assert [it.name for it in tmp_path.iterdir()] == ["out.npy"]


def total(h, layer):
    return aggregate(h, layer, "sum")[1]


def test_batches_are_cut_by_edges(capsys):
    graph = Graph.from_edges(100, [*range(100), *range(100)], [*[7] * 100, *range(100)])
    sizes = []

    def step(h, layer):
        sizes.append((layer.num_rows, len(layer.sources)))
        return total(h, layer)

    assert infer([step], graph, np.ones((100, 1)), max_edges=20)[6:9, 0].tolist() == [1, 101, 1]
    assert sizes[:3] == [(7, 7), (1, 101), (10, 10)]
    assert "100/100" in capsys.readouterr().err


def test_a_mapped_array_is_filled(tmp_path):
    out = np.lib.format.open_memmap(tmp_path / "out.npy", "w+", np.float16, (NODES, 1))
    graph = plain().with_mask(SOURCES < 100)
    assert infer([total], graph, torch.ones(NODES, 1), out=out, progress=False) is out
    assert np.array_equal(
        np.load(tmp_path / "out.npy")[:, 0], np.bincount(DESTINATIONS, SOURCES < 100)
    )


def test_a_failure_leaves_the_old_file(tmp_path):
    (path := tmp_path / "out.npy").write_text("yesterday")

    def step(h, layer):
        return h[: layer.num_rows + bool(list(tmp_path.glob("*.partial")))]

    with pytest.raises(ValueError, match="has returned the shape"):
        infer([step], plain(), torch.ones(NODES, 1), out=path, max_edges=50, progress=False)
    assert list(tmp_path.iterdir()) == [path] and path.read_text() == "yesterday"


def test_typed_graphs():
    graph = rich().with_mask(np.ones(EDGES, bool), relation="buys")

    def to_items(h, layers):
        return {"item": total(h["user"], layers["buys"])}

    def to_users(h, layers):
        back = layers["bought_by"]
        return {"user": aggregate(h["item"], back, "sum", back.features["late"].float())[1]}

    found = infer(
        [to_items, to_users], graph, {"user": torch.ones(NODES, 1)}, progress=False, max_edges=99
    )
    late = graph.edge_features("late", relation="buys")
    expected = np.bincount(SOURCES, graph.in_degrees("buys")[DESTINATIONS % 50] * late)
    assert list(found) == ["user"] and np.array_equal(found["user"][:, 0], expected)


def test_graphs_are_batched_in_worker_processes():
    graphs = [ops.CooGraph.from_edges(2, [0], [1])] * 4
    loader = torch.utils.data.DataLoader(
        graphs, 2, collate_fn=ops.batch_graphs, num_workers=1, timeout=60
    )
    assert [it.graph.edges.rows.tolist() for it in loader] == [[0, 2]] * 2


def test_the_guide(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    run_manual("guides/serving.md")


def test_a_layer_may_refresh_its_own_input():
    x, graph = torch.ones(3, 1), Graph.from_edges(3, [0, 1], [1, 2])
    layers = [lambda h, layer: sum(aggregate(h, layer, "sum"))]
    assert infer(layers, graph, x, out=x, max_edges=2, progress=False) is x
    assert x.flatten().tolist() == [1, 2, 2]
    with pytest.raises(TypeError, match="int64"):
        infer(layers, graph, x, out=torch.zeros(3, 1, dtype=torch.long), progress=False)
