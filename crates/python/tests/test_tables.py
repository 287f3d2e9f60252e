"""Graphs from data frames, and the options and checks of files that Python passes on."""

import datetime
import decimal
import signal
import subprocess
import sys
import time
import uuid

import networkx as nx
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
import scipy.io
import scipy.sparse
from graph_sampling import Graph, NeighborSampler, verify_store

DAYS = [datetime.datetime(1970, 1, day) for day in (4, 2, 3)]
ITEMS = {"sku": [30, 10, 20], "v": [[1.0, 2.0], [3.0, 4.0], [5.0, 6.0]], "y": [2, 0, 1]}
ITEMS |= {"brand": ["b", None, "a"]}
ORDERS = {"who": ["ada", "bob", "ada"], "sku": [30, 10, 10], "at": DAYS, "n": [1, 2, 3]}


def shop(items, orders, **options):
    buys = {"table": orders, "src": "who", "dst": "sku", "time": "at", "weight": "n"}
    return Graph.from_tables(
        {
            "user": {},
            "item": {"table": items, "id": "sku", "features": {"x": ["v", "y"], "y": "y"}},
            "brand": {},
        },
        {
            "buys": buys | {"src_type": "user", "dst_type": "item", "reverse": "bought_by"},
            "made_by": {"foreign_key": "brand", "src_type": "item", "dst_type": "brand"},
        },
        **options,
    )


def stored(graph, path):
    graph.save(path)
    return {file.name: file.read_bytes() for file in path.iterdir()}


def test_every_kind_of_table_gives_the_same_graph(tmp_path):
    def chunked(columns):
        table = pa.table(columns)
        return pa.concat_tables([table.slice(0, 1), table.slice(1)]).to_reader()

    def parquet(columns):
        pd.DataFrame(columns).to_parquet(path := tmp_path / f"{len(columns['sku'])}{min(columns)}")
        return path

    def categories(columns):
        frame = pd.DataFrame(columns).set_index("sku")
        return frame.astype({name: "category" for name in {"who", "brand"} & set(frame)})

    graph = shop(pd.DataFrame(ITEMS), pd.DataFrame(ORDERS))
    items = NeighborSampler(graph, [0]).sample({"item": graph.id_table("item").numbers([30, 10])})
    assert items.node_type("item").features("x").tolist() == [[1, 2, 2], [3, 4, 0]]
    assert items.node_type("item").features("y").tolist() == [2, 0]
    assert graph.edge_times(relation="bought_by").tolist() == [3 * 86400, 86400, 2 * 86400]
    assert graph.id_table("brand").ids().tolist() == ["b", "a"]
    expected = stored(graph, tmp_path / "pandas")
    for make in pl.DataFrame, chunked, parquet, categories:
        assert stored(shop(make(ITEMS), make(ORDERS)), tmp_path / make.__name__) == expected


@pytest.mark.parametrize(
    ("ids", "expected"),
    [
        (pa.array([2**64 - 1, 1], pa.uint64()), [str(2**64 - 1), "1"]),
        (pa.array([decimal.Decimal(2**53 + 1), 5], pa.decimal128(38, 18)), [5, 2**53 + 1]),
        (pa.array([7.0, -3.0], pa.float32()), [-3, 7]),
        (pa.array(["007", "7"], pa.string_view()), ["007", "7"]),
        (pa.array([uuid.UUID(int=5).bytes], pa.binary(16)), [str(uuid.UUID(int=5))]),
    ],
)
def test_ids_keep_their_values(ids, expected):
    graph = Graph.from_tables(
        {"n": {"table": pa.table({"id": ids}), "id": "id"}}, {"e": {"foreign_key": "id"}}
    )
    assert graph.id_table().ids().tolist() == expected
    assert graph.csr().columns.tolist() == list(range(len(ids)))


def test_a_bad_table_is_named_with_its_row():
    items, orders = pl.DataFrame(ITEMS), pl.DataFrame(ORDERS | {"sku": [30, 11, None]})
    with pytest.raises(ValueError, match=r"edges\['buys'\]\['table'\]: row 2: .*drop_unknown=True"):
        shop(items, orders)
    with pytest.warns(UserWarning, match="dropped 2 edges"):
        assert shop(items, orders, drop_unknown=True).relation("buys").num_edges == 1
    with pytest.raises(ValueError, match='row 3: the id "30" is on row 1 too'):
        shop(pl.DataFrame(ITEMS | {"sku": [30, 10, 30]}), orders)
    with pytest.raises(ValueError, match='no column "v", only "sku", "y", "brand"'):
        shop(items.drop("v"), orders)
    with pytest.raises(TypeError, match="Arrow C stream"):
        shop(ITEMS, orders)
    with pytest.raises(ValueError, match=r"nodes\.n\.ids: unknown field"):
        Graph.from_tables({"n": {"ids": "a"}}, {})


def test_the_options_of_a_file_reach_the_reader(tmp_path):
    (path := tmp_path / "a").write_text("n~a,b~c\n1~3~7\n")
    graph = Graph.from_file(path, columns={"src": "a,b", "dst": "c"}, separator="~", bipartite=True)
    assert [graph.id_table(side).ids().tolist() for side in ("src", "dst")] == [[3], [7]]
    path.write_text("3 7 5\n")
    with pytest.warns(UserWarning, match="column 3 was ignored"):
        assert Graph.from_file(path).num_edges == 1
    assert Graph.from_file(path, format="adjacency-list").num_edges == 2


@pytest.mark.filterwarnings("ignore:column 3")
def test_what_other_libraries_write_is_read_or_converted_by_the_advice(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    theirs = nx.DiGraph([(0, 1, {"weight": np.float64(0.5)}), (2, 1, {"weight": 0})])
    nx.write_edgelist(theirs, "edges")
    weighted = Graph.from_file("edges", weighted=True)
    assert NeighborSampler(weighted, [2]).sample([1]).nodes.tolist() == [1, 0]
    nx.write_adjlist(theirs, "lists")
    assert Graph.from_file("lists", format="adjacency-list").csr().columns.tolist() == [0, 2]

    def write_mat(graph, path):
        scipy.io.savemat(path, {"A": nx.to_scipy_sparse_array(graph, weight=None), "about": "text"})

    writers = [nx.write_graphml, nx.write_gml, nx.write_gexf, nx.write_pajek, write_mat]
    for write in writers:
        write(nx.DiGraph(theirs.edges), "a graph.mat")
        with pytest.raises(ValueError, match="converts it: ") as caught:
            Graph.from_file("a graph.mat")
        exec(str(caught.value).split("converts it: ")[1], {})
        converted = Graph.from_file("A.npz" if write is write_mat else "edges.csv")
        assert converted.csr().columns.tolist() == [0, 2]


def test_a_store_is_verified(tmp_path):
    Graph.from_edges(3, [0, 1], [2, 2]).save(store := tmp_path / "store")
    assert verify_store(store)
    sources = store / "relation-0-sources.npy"
    sources.chmod(0o644)
    sources.write_bytes(sources.read_bytes()[:-8] + bytes(8))
    for check in verify_store, Graph.from_file:
        with pytest.raises(ValueError, match=r"sources\.npy: the store is damaged"):
            check(store)


def test_ctrl_c_leaves_no_partial_store(tmp_path):
    program = f"""if True:
        import numpy as np, signal
        from graph_sampling import Graph
        signal.signal(signal.SIGINT, signal.default_int_handler)
        x = np.zeros((2, 1 << 30), np.uint8)
        Graph.from_edges(2, [0], [1]).with_node_features("x", x).save({str(tmp_path / "store")!r})
    """
    with subprocess.Popen([sys.executable, "-c", program], stderr=subprocess.PIPE) as child:
        while not any(tmp_path.iterdir()) and child.poll() is None:
            time.sleep(0.001)
        child.send_signal(signal.SIGINT)
        assert b"KeyboardInterrupt" in child.communicate()[1]
    assert not any(tmp_path.iterdir())
