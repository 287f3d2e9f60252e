"""Files, stores and id tables."""

import os
import pickle
import sys

import numpy as np
import pytest
import scipy.sparse
from common import DESTINATIONS, NODES, SOURCES, TIMES, X, entries, epoch_of, plain, rich
from graph_sampling import Graph, IdTable, NeighborSampler


def batches(graph):
    seeds = {graph.node_types[0].name: range(30)}
    return epoch_of(NeighborSampler(graph, [3, 2]).loader(seeds, batch_size=16), graph)


def test_formats_give_the_same_graph(tmp_path):
    edges = np.stack([SOURCES, DESTINATIONS])
    np.savetxt(tmp_path / "edges.txt", edges.T, fmt="%d")
    np.save(tmp_path / "edges.npy", edges)
    scipy.sparse.save_npz(tmp_path / "edges.npz", scipy.sparse.coo_array((TIMES, tuple(edges))))
    for path in tmp_path.iterdir():
        graph = Graph.from_file(path)
        assert graph.id_dtype == "int32" and graph.id_table() is None
        assert batches(graph) == batches(Graph.from_file(str(path), id_dtype="int64"))
        assert batches(graph) == batches(plain())


@pytest.mark.filterwarnings("ignore:column 3")
def test_reading_options(tmp_path):
    path = tmp_path / os.fsdecode(b"caf\xe9.csv" if sys.platform == "linux" else b"edges.csv")
    path.write_text("a title\n1,2,x\n1,0,0.5\n2,0,0\n")
    options = {"skip_rows": 1, "header": True}
    assert entries(Graph.from_file(path, **options).csr()) == [(0, 1, 0), (0, 2, 1)]
    assert Graph.from_file(path, **options, weighted=True).relation().has_weights
    assert Graph.from_file(path, **options, num_nodes=7).num_nodes == 7
    assert Graph.from_file(path, **options, undirected=True).num_edges == 4
    turned = Graph.from_file(path, **options, columns=["dst", "src", "time"])
    assert entries(turned.csr()) == [(1, 0, 0), (2, 0, 1)] and turned.relation().has_times
    named = Graph.from_file(path, **options, named_ids=True)
    assert named.id_table().ids().tolist() == ["1", "0", "2"]


@pytest.mark.parametrize("mmap", [False, True])
@pytest.mark.parametrize("ids", [["ada", "007", "Zo\u00eb"], [5, 7, 2**62]])
def test_ids_go_from_a_file_through_a_store_to_seeds(tmp_path, ids, mmap):
    rows = "{0},{1},likes\n{2},{1},knows\n".format(*ids)
    (tmp_path / "edges.csv").write_text(rows, encoding="utf-8")
    (tmp_path / "seeds.txt").write_text("{2}\n{0}\n".format(*ids), encoding="utf-8")
    read = Graph.from_file(tmp_path / "edges.csv", columns=["src", "dst", "type"], header=False)
    read.save(tmp_path / "store")
    graph = pickle.loads(pickle.dumps(Graph.from_file(tmp_path / "store", mmap=mmap)))
    table = graph.id_table()
    table.ids()[:] = 0
    assert table.ids().tolist() == ids and table.ids([2]).tolist() == ids[2:]
    assert table.numbers(np.array(ids[::-1])).tolist() == [2, 1, 0] and table.find(ids[1]) == 1
    assert graph.read_seeds(tmp_path / "seeds.txt").tolist() == [2, 0]
    assert sorted(graph.edge_type_names().ids()) == ["knows", "likes"]


def test_an_id_table_of_your_own(tmp_path):
    names = ["a", "\udcff", ""]
    graph = Graph.from_edges(3, [0], [1]).with_id_table(IdTable(names)).with_edge_types([0], 1)
    graph.with_edge_type_names(IdTable([44])).save(tmp_path)
    again = Graph.from_file(tmp_path)
    assert again.id_table().ids().tolist() == names and again.edge_type_names().find(44) == 0
    assert again.with_edge_types([1], 2).edge_type_names() is None
    with pytest.raises(ValueError, match=r"ids\[1\] is 'b'"):
        again.id_table().numbers(["a", "b"])
    with pytest.raises(IndexError, match=r"numbers\[0\] is -1"):
        again.id_table().ids([-1])


@pytest.mark.parametrize("mmap", [False, True])
@pytest.mark.parametrize("id_dtype", ["int32", "int64"])
def test_a_store_has_all_of_a_graph(tmp_path, mmap, id_dtype):
    graph = rich(id_dtype=id_dtype)
    graph.save(tmp_path / "store")
    again = Graph.from_file(tmp_path / "store", mmap=mmap)
    assert (again.id_dtype, again.relations) == (id_dtype, graph.relations)
    again.csr(relation="buys").columns[:] = -1
    assert batches(again) == batches(graph)
    if sys.platform == "linux":
        with open("/proc/self/maps") as maps:
            assert (str(tmp_path) in maps.read()) == mmap


def test_a_mapped_store_pickles_as_its_path(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    plain().with_node_features("x", X).save("store")
    graph = Graph.from_file("store", mmap=True)
    monkeypatch.chdir("/")
    small = pickle.dumps(NeighborSampler(graph, [2]))
    assert len(small) < 2000 and batches(pickle.loads(small).graph) == batches(graph)

    weights = TIMES / 2
    more = graph.with_tag_bias(TIMES % 2, [0, 1]).with_weights(weights)
    more = more.with_node_features("y", np.arange(NODES))
    weights[:] = 0
    assert batches(pickle.loads(pickle.dumps(more))) == batches(more)

    rich().save(tmp_path / "store", force=True)
    assert batches(graph) == batches(plain().with_node_features("x", X))
    with pytest.raises(ValueError, match="no longer holds"):
        pickle.loads(small)


def test_a_pickle_notices_another_store_of_the_same_sizes(tmp_path):
    Graph.from_edges(3, [0, 1], [2, 2]).save(tmp_path)
    graph = Graph.from_file(tmp_path, mmap=True)
    before = pickle.dumps(graph)
    Graph.from_edges(3, [2, 2], [0, 0]).save(tmp_path, force=True)
    for pickled in (before, pickle.dumps(graph)):
        with pytest.raises(ValueError, match="has been replaced"):
            pickle.loads(pickled)


def test_a_tilde_is_the_home_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("HOME", str(tmp_path / "home"))
    plain().save("~/store")
    assert os.listdir() == ["home"]
    (tmp_path / "home/seeds.txt").write_text("3\n")
    graph = pickle.loads(pickle.dumps(Graph.from_file("~/store", mmap=True)))
    assert graph.read_seeds("~/seeds.txt").tolist() == [3]


def test_the_usual_errors_of_files(tmp_path):
    with pytest.raises(FileNotFoundError, match=r"missing\.csv"):
        Graph.from_file(tmp_path / "missing.csv")
    with pytest.raises(FileNotFoundError):
        Graph.from_file(tmp_path / "missing", mmap=True)
    with pytest.raises(FileNotFoundError):
        plain().read_seeds(tmp_path / "missing.txt")
    (tmp_path / "bad.txt").write_text("0 1\n2\n")
    with pytest.raises(ValueError, match="line 2"):
        Graph.from_file(tmp_path / "bad.txt")
    with pytest.raises(NotADirectoryError):
        Graph.from_file(tmp_path / "bad.txt" / "inside")
    plain().save(tmp_path / "store")
    for path, force in [("store", False), ("bad.txt", True)]:
        with pytest.raises(FileExistsError, match="exists"):
            plain().save(tmp_path / path, force=force)


def test_progress_is_reported_and_may_raise(tmp_path):
    reports = []
    plain().save(tmp_path / "store", progress=lambda *report: reports.append(report))
    assert 0 < reports[-1][0] <= reports[-1][1]
    np.savetxt(tmp_path / "edges.txt", np.stack([SOURCES, DESTINATIONS], axis=1), fmt="%d")
    with pytest.raises(ZeroDivisionError):
        Graph.from_file(tmp_path / "edges.txt", progress=lambda done, total: done / 0)


@pytest.mark.parametrize("ids", [[7, 8, 7], ["7", "8", "7"]])
def test_an_id_table_lists_each_id_once(ids):
    with pytest.raises(ValueError, match=r'ids\[2\] is "7"'):
        IdTable(ids)


def test_a_files_types_and_times_come_back_by_edge_id(tmp_path):
    (tmp_path / "edges.txt").write_text("0 likes 2 30\n1 knows 0 20\n2 likes 1 10\n")
    graph = Graph.from_file(tmp_path / "edges.txt", columns="src,type,dst,time")
    assert graph.edge_type_names().ids(graph.edge_types()).tolist() == ["likes", "knows", "likes"]
    graph.edge_times()[:] = 0
    assert graph.edge_times().tolist() == [30, 20, 10]
    assert plain().edge_types() is None and plain().edge_times() is None
