"""Ranking, the times of a batch, requests, appending, and reading a graph back."""

import pickle

import numpy as np
import pandas
import pytest
from common import DESTINATIONS, EDGES, NODES, SOURCES, TIMES, X, contents, epoch_of, plain, rich
from graph_sampling import Graph, IdTable, Negatives, NeighborSampler, Temporal, ops


def negatives_of(batch):
    pairs = batch.pairs
    found = np.where(pairs.valid, batch.nodes[pairs.dst], -1)[pairs.num_positive :]
    return found.reshape(pairs.num_positive, -1)


@pytest.mark.parametrize("dtype", [np.int16, np.uint32, np.int64])
def test_given_candidates_follow_their_links(dtype):
    lists = np.random.default_rng(0).integers(NODES, size=(50, 4)).astype(dtype)
    given = pickle.loads(pickle.dumps(Negatives.given(lists)))
    sampler = NeighborSampler(plain(), [2])
    for batch in sampler.link_loader(
        edges=range(50), negatives=given, batch_size=8, shuffle=True
    ).epoch(0):
        assert (negatives_of(batch) == lists[batch.inputs]).all()
    with pytest.raises(ValueError, match="50 rows, but there are 25 links"):
        sampler.link_loader(edges=range(25), negatives=given)


def test_a_link_without_negatives_does_not_end_the_epoch():
    graph = Graph.from_edges(3, [0, 0, 0, 1], [0, 1, 2, 2])
    negatives = Negatives.triplet(2, filtered=([1], [1]), distinct=True)
    loader = NeighborSampler(graph, [1]).link_loader(
        edges=[0, 3], negatives=negatives, batch_size=1
    )
    assert [negatives_of(it).tolist() for it in loader.epoch(0)] == [[[-1, -1]], [[0, -1]]]


def test_times_and_cut_offs_of_other_units_can_be_subtracted():
    graph = Graph.from_edges(2, [0], [1]).with_edge_times(np.array(["2026-01-01"], "datetime64[D]"))
    cutoffs = np.array(["2026-01-01T00:00:02.5"], "datetime64[ms]")
    batch = NeighborSampler(graph, [1], temporal=Temporal()).sample([1], cutoffs=cutoffs)
    assert (batch.cutoffs[batch.seed_numbers[batch.dst]] - batch.edge_times).tolist() == [2.5]
    assert NeighborSampler(plain(), [1]).sample([1]).edge_times is None


def test_requests_of_several_types_do_not_depend_on_each_other():
    sampler = NeighborSampler(rich(), [3, 2], temporal=Temporal(), per_seed=True)

    def edges(seed, **request):
        batch = sampler.sample(**request)
        owners = [batch.node_type(it.dst_type).seed_numbers[it.dst] for it in batch.relations]
        own = [
            it.edge_ids[of == seed].tolist() for it, of in zip(batch.relations, owners, strict=True)
        ]
        return own, batch.cutoffs[seed]

    alone = edges(0, seeds={"item": [4]}, cutoffs=[70])
    assert all(alone[0])
    seeds, cutoffs = {"item": [9, 4], "user": [4]}, {"user": [10], "item": [30, 70]}
    assert edges(2, seeds=seeds, cutoffs=cutoffs, epoch=5) == alone
    with pytest.raises(ValueError, match=r"cutoffs\['item'\] has 1 elements"):
        sampler.sample(seeds, cutoffs={"user": [1, 2], "item": [3]})
    with pytest.raises(TypeError, match="same type"):
        sampler.sample(seeds, cutoffs={"user": [1.5], "item": [3, 4]})


def test_a_reverse_shares_edge_features_that_change(tmp_path):
    amounts = np.zeros(EDGES)
    graph = rich().with_edge_features("amount", amounts, relation="buys")
    amounts += np.arange(EDGES)
    graph.save(tmp_path / "store")
    for each in graph, Graph.from_file(tmp_path / "store"):
        back = NeighborSampler(each, [5]).sample({"user": [3, 4]}).relation("bought_by")
        assert len(back.edge_ids) and (back.features("amount") == back.edge_ids).all()
        assert (each.edge_features("amount", relation="bought_by") == amounts).all()


def test_a_grown_graph_is_the_whole_graph():
    def build(edges, nodes):
        graph = Graph.from_edges(nodes, SOURCES[edges], DESTINATIONS[edges])
        graph = graph.with_weights(1.0 + TIMES[edges]).with_edge_times(TIMES[edges])
        return graph.with_node_features("x", X[:nodes]).with_edge_features("t", TIMES[edges])

    is_old = (SOURCES < 150) & (DESTINATIONS < 150)
    old, new = np.flatnonzero(is_old), np.flatnonzero(~is_old)
    graph, whole = build(old, 150), build([*old, *new], NODES)
    values = {"weights": 1.0 + TIMES[new], "times": TIMES[new], "edge_features": {"t": TIMES[new]}}
    ends, rows = (SOURCES[new], DESTINATIONS[new]), {"x": X[150:].tolist()}
    grown = graph.append(*ends, nodes=50, node_features=rows, **values)
    batches = [
        epoch_of(NeighborSampler(it, [4, 3]).loader(range(NODES), batch_size=64), it)
        for it in (whole, grown, pickle.loads(pickle.dumps(grown)))
    ]
    assert batches[0] == batches[1] == batches[2]
    assert (graph.num_nodes, graph.num_edges) == (150, len(old))
    for name in values:
        with pytest.raises(ValueError, match="but the new edges do not"):
            graph.append(*ends, nodes=50, node_features=rows, **values | {name: None})


def test_tables_that_do_not_grow_stay_borrowed():
    x = np.zeros((NODES, 1))
    grown = plain().with_node_features("x", x).append([0], [1])
    x[5] = 7
    assert NeighborSampler(grown, [0]).sample([5]).node_features("x").tolist() == [[7]]
    assert grown.node_features("x") is x
    with pytest.raises(ValueError, match="new rows are float64"):
        plain().with_node_features("y", np.arange(NODES)).append(
            nodes=1, node_features={"y": [0.5]}
        )


def test_typed_graphs_grow_by_their_own_ids():
    orders = {"table": pandas.DataFrame({"who": ["bob"], "what": [900], "n": [2.0]})}
    ends = {"src": "who", "dst": "what", "src_type": "user", "dst_type": "item"}
    edges = orders | ends | {"weight": "n", "features": ["n"], "reverse": "bought_by"}
    graph = Graph.from_tables({"user": {}, "item": {}}, {"buys": edges})
    new = {"relation": "buys", "by_id": True, "weights": [1, 2], "edge_features": {"x": [[1], [2]]}}
    grown = graph.append(["ada", "bob"], [900, 5], nodes={"item": [7]}, **new)
    assert [list(grown.id_table(it)) for it in ("user", "item")] == [["bob", "ada"], [900, 7, 5]]
    assert [it.tolist() for it in grown.edges("bought_by")] == [[0, 0, 2], [0, 1, 0]]
    assert grown.edge_features("x", relation="bought_by").tolist() == [[2], [1], [2]]
    other = graph.with_weights([9.0], relation="bought_by")
    with pytest.raises(ValueError, match="other weights"):
        other.append(["ada", "bob"], [900, 5], **new)
    assert other.append(["ada", "bob"], [900, 5], **new, reverse={"weights": [0, 1]}).num_edges == 6
    with pytest.raises(TypeError, match="must list the new ids"):
        graph.append(nodes={"user": 1})
    with pytest.raises(ValueError, match='"bob" has the number 0 already'):
        graph.append(nodes={"user": ["bob"]})


def test_a_graph_gives_itself_back(tmp_path):
    graph = plain().with_node_features("x", X)
    assert np.array_equal(graph.edges(), [SOURCES, DESTINATIONS])
    assert np.array_equal(graph.in_degrees(), np.bincount(DESTINATIONS))
    assert np.array_equal(graph.out_degrees(), np.bincount(SOURCES))
    graph.save(tmp_path / "store")
    x = Graph.from_file(tmp_path / "store", mmap=True).node_features("x")
    assert np.array_equal(x, X)
    with pytest.raises(ValueError, match="WRITEABLE"):
        x.flags.writeable = True
    with pytest.raises(ValueError, match='no table "y"'):
        graph.node_features("y")


def test_id_tables_take_any_shape():
    names, numbers = IdTable(["a", "b", "7"]), IdTable([30, 20, 10])
    for table in names, numbers:
        for wanted in np.array([[0, 2], [1, 1]]), np.array(2), np.zeros((0, 3), int), [[1], [0]]:
            ids = table.ids(wanted)
            assert ids.shape == np.shape(wanted) and np.array_equal(table.numbers(ids), wanted)
    assert "a" in names and 7 in names and "c" not in names
    assert np.int32(20) in numbers and 2 not in numbers and 2**70 not in numbers
    with pytest.raises(IndexError, match=r"numbers\[1, 0\] is 3"):
        names.ids([[0], [3]])


def test_batches_can_be_pickled():
    graph = rich()
    sampler = NeighborSampler(graph, [3, 2], temporal=Temporal())
    links = {"edges": [1, 2], "relation": "buys", "cutoffs": [50, 60], "labels": [7, 8]}
    batch = sampler.link_loader(**links, negatives=Negatives.triplet(2)).batch(0, 0)
    copy = pickle.loads(pickle.dumps(pickle.loads(pickle.dumps(batch))))
    assert contents(copy, graph) == contents(batch, graph) and repr(copy) == repr(batch)
    assert np.array_equal(copy.relation("buys").times, batch.relation("buys").times)
    assert np.array_equal(copy.cutoffs, batch.cutoffs)
    edges = batch.relation("buys")
    for part in batch.pairs, batch.node_type("user"), edges, edges.blocks[1]:
        assert repr(pickle.loads(pickle.dumps(part))) == repr(part)
    with pytest.raises(ValueError, match="does not reduce"):
        _ = copy.relation("buys").reduced
    with pytest.raises(ValueError, match="'y'"):
        copy.node_type("user").features("y")


def test_results_of_operations_can_be_pickled():
    graph = ops.CooGraph.from_edges(3, [0, 2], [1, 1])
    csr = plain().csr()
    results = [ops.to_block(graph), ops.unique([3, 3]), ops.unique_and_compact([3], [4], [4])]
    for result in *results, graph, csr, ops.sort_by_tag(csr, TIMES % 2, 2):
        assert repr(pickle.loads(pickle.dumps(result))) == repr(result)
    batch = pickle.loads(pickle.dumps(ops.batch_graphs([graph, graph])))
    assert batch.graph_numbers().tolist() == [0, 0, 0, 1, 1, 1]
    assert [it.edges.rows.tolist() for it in ops.unbatch_graphs(batch)] == [[0, 2]] * 2


def named(ids, **features):
    graph = Graph.from_edges(len(ids), [0], [1])
    for name, rows in features.items():
        graph = graph.with_node_features(name, rows)
    return graph.with_id_table(IdTable(ids))


def test_new_ids_are_numbered_edge_by_edge_and_keep_their_kind():
    grown = named(["a", "b"]).append(["a", "y"], ["x", "b"], by_id=True)
    assert [*grown.id_table()] == ["a", "b", "x", "y"]
    assert [*named([100, 200]).append(["100"], ["300"], by_id=True).id_table()] == [100, 200, 300]
    with pytest.raises(ValueError, match="is text"):
        named([100, 200]).append(["100.0"], ["200"], by_id=True)
    with pytest.raises(ValueError, match="list it in nodes"):
        named(["a", "b"], x=[1, 2]).append(["d"], ["c"], by_id=True, node_features={"x": [3, 4]})


def test_a_declared_node_without_edges_can_be_a_negative(tmp_path):
    (tmp_path / "edges.csv").write_text("0,1\n1,2\n2,3\n")
    sampler = NeighborSampler(Graph.from_file(tmp_path / "edges.csv").append(nodes=3), [])
    batch = sampler.link_loader(edges=[0], negatives=Negatives.triplet(6, distinct=True)).batch(
        0, 0
    )
    assert sorted(batch.nodes[batch.pairs.dst[1:]]) == [0, 2, 3, 4, 5, 6]
