"""The argument `graph` of the PyG loaders, beside what `data` has."""

import pytest
import torch
from graph_sampling import Csr, Graph, NeighborSampler
from graph_sampling.pyg import LinkNeighborLoader, NeighborLoader, _source
from pyg_cases import CITES, EDGES, HOSTS, NODES, WRITES, contents, heterogeneous, homogeneous
from torch_geometric.data import Data, HeteroData

DATA, TYPED = homogeneous(), heterogeneous()
GRAPH = Graph.from_edges(NODES, *DATA.edge_index)
OPTIONS = {"num_neighbors": [2, 2], "batch_size": 16, "seed": 1}


def typed_graph():
    builder = Graph.builder()
    for name, store in TYPED.node_items():
        builder.node_type(name, store.num_nodes)
    for key, store in TYPED.edge_items():
        builder.relation((key[0], "__".join(key), key[2]), *store.edge_index)
    return builder.build()


@pytest.mark.parametrize("at_once", [7, 2**20])
def test_every_edge_of_data_is_compared_with_the_graph(monkeypatch, at_once):
    monkeypatch.setattr(_source, "EDGES_AT_ONCE", at_once)
    filtered = GRAPH.with_mask(DATA.weight > 0.5).with_edge_times(DATA.edge_time)
    NeighborLoader(DATA, [2], graph=filtered)
    for edge in range(EDGES):
        other = DATA.clone()
        other.edge_index[edge % 2, edge] += 1
        with pytest.raises(ValueError, match=f"edge {edge} goes from"):
            NeighborLoader(other, [2], graph=filtered)


def test_the_same_edges_with_other_ids_are_refused():
    other = TYPED.clone()
    other[HOSTS].edge_index = other[HOSTS].edge_index.flip(1)
    with pytest.raises(ValueError, match=r"venue.*same order"):
        NeighborLoader(other, [2], "paper", graph=typed_graph())
    data = Data(edge_index=torch.tensor([[1], [0]]), num_nodes=2)
    NeighborLoader(data, [2], graph=Graph.from_csr(Csr((2, 2), [0, 1, 1], [1])))
    with pytest.raises(ValueError, match="edge 5 goes from 1 to 0"):
        NeighborLoader(data, [2], graph=Graph.from_csr(Csr((2, 2), [0, 1, 1], [1], edge_ids=[5])))


@pytest.mark.parametrize("make", [NeighborLoader, LinkNeighborLoader])
@pytest.mark.parametrize(
    "data, of_nodes, of_edges, words",
    [
        (Data(), "x", "x", "'x' of nodes and one of edges"),
        (DATA, "x", "b", "both data and graph have 'x'"),
        (DATA, "a", "y", "both data and graph have 'y'"),
        (DATA, "title", "b", "both data and graph have 'title'"),
        (Data(), "batch", "b", "'batch', which the loader sets"),
        (Data(), "e_id", "b", "'e_id', which the loader sets"),
        (Data(), "a", "input_id", "'input_id', which the loader sets"),
    ],
)
def test_a_name_is_used_once(make, data, of_nodes, of_edges, words):
    graph = GRAPH.with_node_features(of_nodes, DATA.x).with_edge_features(of_edges, DATA.weight)
    with pytest.raises(ValueError, match=words):
        make(data, [2], graph=graph)


def test_each_type_has_names_of_its_own():
    graph = GRAPH.with_node_features("x", DATA.x).with_edge_features("x", DATA.weight)
    batch = NeighborLoader(HeteroData(), [2], "node", graph=graph)([0, 1])
    assert batch["node"].x.equal(DATA.x[batch["node"].n_id])
    assert batch["edge"].x.equal(DATA.weight[batch["edge"].e_id])
    graph = typed_graph().with_edge_features("weight", TYPED[CITES].weight, relation=CITES)
    with pytest.raises(ValueError, match="both data and graph have 'weight'"):
        NeighborLoader(TYPED, [2], "paper", graph=graph)


@pytest.mark.parametrize("time_attr", [None, "time"])
@pytest.mark.parametrize("strategy", ["uniform", "last"])
def test_the_graphs_times_are_used(time_attr, strategy):
    graph, options = (
        GRAPH.with_edge_times(DATA.edge_time),
        OPTIONS | {"temporal_strategy": strategy},
    )
    for make, cutoffs in [
        (NeighborLoader, {"input_time": DATA.node_time}),
        (LinkNeighborLoader, {"edge_label_time": DATA.edge_time}),
    ]:
        wanted = contents(make(DATA, time_attr="edge_time", **cutoffs, **options))
        assert (
            contents(make(DATA, graph=graph, time_attr=time_attr, **cutoffs, **options)) == wanted
        )


def test_the_graphs_times_are_used_only_when_asked_for():
    graph = GRAPH.with_node_times(DATA.node_time)
    wanted = contents(NeighborLoader(DATA, time_attr="node_time", **OPTIONS))
    found = contents(NeighborLoader(DATA, graph=graph, time_attr="time", **OPTIONS))
    # Only the graph has these times, so a batch shows its cut-offs.
    assert all(batch.pop((None, "seed_time")) for batch in found) and found == wanted
    (timeless,) = NeighborLoader(DATA, [-1], graph=graph, batch_size=NODES)
    assert sorted(timeless.e_id.tolist()) == list(range(EDGES)) and "batch" not in timeless
    with pytest.raises(ValueError, match="own times are 'time'"):
        NeighborLoader(DATA, [2], graph=graph, time_attr="node_tim")


def test_edge_types_may_share_a_middle_name():
    graph = typed_graph()
    for make, inputs in [(NeighborLoader, "paper"), (LinkNeighborLoader, HOSTS)]:
        found = make(TYPED, [-1, 2], inputs, graph=graph, batch_size=16, seed=1)
        assert contents(found) == contents(make(TYPED, [-1, 2], inputs, batch_size=16, seed=1))


def test_a_triple_names_a_relation():
    graph = typed_graph()
    assert graph.relation(HOSTS).name == "venue__to__paper"
    assert GRAPH.relation(("node", "edge", "node")).name == "edge"
    sampler = NeighborSampler(graph, [-1], relation_fanouts={WRITES: [0]})
    batch = sampler.link_loader(edges=range(12), relation=HOSTS).batch(0, 0)
    assert [len(batch.relation(key).edge_ids) for key in (HOSTS, WRITES)] == [12, 0]
    builder = Graph.builder().node_type("a", 1).relation(("a", "to", "a"), [0], [0])
    with pytest.raises(ValueError, match="2 relations"):
        NeighborLoader(HeteroData(), [2], "a", graph=builder.reverse("to", "a__to__a").build())
