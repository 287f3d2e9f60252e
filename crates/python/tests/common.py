"""What the tests of the core share. It needs only NumPy."""

import subprocess
import sys
import textwrap
import time
from pathlib import Path

import graph_sampling as gs
import numpy as np
from graph_sampling import Graph

NODES, EDGES = 200, 2000
SOURCES, DESTINATIONS = np.random.default_rng(1).integers(NODES, size=(2, EDGES))
X = np.arange(NODES * 6, dtype=np.float32).reshape(NODES, 2, 3)
TIMES = np.random.default_rng(2).integers(100, size=EDGES)
# The sources and destinations of a graph in which node 0 has every node as a neighbour.
HUB = np.arange(50_000), np.zeros(50_000, np.int64)


def run_manual(page):
    """Runs the Python code of a page of the docs, as one script."""
    text = (Path(__file__).parents[3] / "docs" / page).read_text()
    examples = [part.split("```")[0] for part in text.split("```python\n")[1:]]
    assert examples
    exec("\n".join(examples), {})


def plain(**options):
    return Graph.from_edges(NODES, SOURCES, DESTINATIONS, **options)


def rich(**options):
    """Two node types and three relations, with something of every kind attached."""
    graph = (
        Graph.builder(**options)
        .node_type("user", NODES)
        .node_type("item", 50)
        .relation(("user", "follows", "user"), SOURCES, DESTINATIONS)
        .relation(("user", "buys", "item"), SOURCES, DESTINATIONS % 50)
        .reverse("buys", "bought_by")
        .build()
    )
    return (
        graph.with_weights(1 + np.arange(EDGES) % 7, relation="follows")
        .with_edge_types(np.arange(EDGES) % 3, 3, relation="follows")
        .with_mask(np.arange(EDGES) % 5 > 0, relation="buys")
        .with_edge_times(TIMES, relation="buys")
        .with_node_times(np.arange(50), node_type="item")
        .with_node_features("x", X, node_type="user")
        .with_edge_features("late", TIMES > 50, relation="buys")
    )


def listed(array):
    return None if array is None else np.asarray(array).tolist()


def contents(batch, graph):
    """All that a batch has, as plain lists."""
    found = [listed(batch.inputs), listed(batch.labels)]
    if batch.pairs:
        found += [listed(batch.pairs.src), listed(batch.pairs.dst)]
    for nodes in batch.node_types:
        found += [listed(nodes.ids), listed(nodes.seed_numbers), nodes.counts]
        found += [listed(nodes.features(it)) for it in graph.node_type(nodes.name).feature_tables]
    for edges in batch.relations:
        found += [listed(edges.src), listed(edges.dst), listed(edges.edge_ids)]
        found += [listed(edges.features(it)) for it in graph.relation(edges.name).feature_tables]
        found += [(listed(block.offsets), listed(block.src)) for block in edges.blocks]
    return found


def epoch_of(loader, graph, epoch=0):
    return [contents(batch, graph) for batch in loader.epoch(epoch)]


def other_loaders(graph, **options):
    """A loader of 4 batches for each sampler but the neighbour sampler, on a `rich` graph."""
    users, path = np.arange(40), ["buys", "bought_by"]
    parts = {"user": np.arange(NODES) % 4, "item": np.arange(50) % 3}
    in_tens = {"batch_size": 10, **options}
    walks = gs.WalkSampler(graph, 5, metapath=["follows"], q=0.5, edge_ids=True)
    saint = gs.SaintSampler(graph, "walk", 9, walk_length=3, metapath=path)
    return {
        "walks": walks.loader(users, **in_tens),
        "clusters": gs.ClusterSampler(graph, parts).loader(**options),
        "saint nodes": gs.SaintSampler(graph, "node", 30).loader(4, **options),
        "saint edges": gs.SaintSampler(graph, "edge", 30).loader(4, **options),
        "saint walks": saint.with_norms(2, 3).loader(4, **options),
        "hgt": gs.HgtSampler(graph, [6, 9]).loader({"user": users}, labels=users, **in_tens),
        "pinsage": gs.PinSageSampler(graph, 3, metapath=path).loader(users, **in_tens),
    }


def described(item, graph):
    """All that one of their batches has, as plain lists."""
    if isinstance(item, gs.Walks):
        return [listed(it) for it in (item.nodes, item.edge_ids, item.lengths, item.inputs)]
    if item.relations[0].name == "visits":
        found = item.nodes, item.src, item.dst, item.edge_features("counts")
        return [listed(it) for it in (*found, item.node_features("x"))]
    return contents(item, graph)


def entries(matrix):
    """A matrix's (row, column, edge id) in order."""
    if hasattr(matrix, "offsets"):
        rows = np.repeat(np.arange(matrix.shape[0]), np.diff(np.asarray(matrix.offsets)))
    else:
        rows = matrix.rows
    ids = range(matrix.num_entries) if matrix.edge_ids is None else listed(matrix.edge_ids)
    return list(zip(listed(rows), listed(matrix.columns), ids, strict=True))


def assert_frees_the_nodes(sample):
    """`sample` gives a new batch's node array, and something else of that batch, to be kept.

    The batch must be large, like that of `HUB`, so that its memory comes from the library's pool.
    """
    kept, addresses = [], set()
    for _ in range(20):
        nodes, other = sample()
        kept.append(other)
        addresses.add(np.asarray(nodes).ctypes.data)
        del nodes
    # The pool reuses freed memory, so only arrays that are still alive need 20 addresses.
    assert len(addresses) < 10


def run_python(code, **options):
    """What `code` prints in a new process, which must succeed."""
    start = f"import sys; sys.path.insert(0, {str(Path(__file__).parent)!r})\n"
    command = [sys.executable, "-c", start + textwrap.dedent(code)]
    done = subprocess.run(command, capture_output=True, text=True, timeout=300, **options)
    assert done.returncode == 0, (done.returncode, done.stdout, done.stderr)
    return done.stdout.strip()


def eventually(condition):
    deadline = time.monotonic() + 120
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.01)
