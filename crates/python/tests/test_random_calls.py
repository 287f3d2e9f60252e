"""Seeded random calls, valid or not, of everything public. Results become later arguments.

GRAPH_SAMPLING_CALLS sets how many there are, and GRAPH_SAMPLING_DEVICE where they run.
"""

import collections
import inspect
import itertools
import os
import pickle
import random

import graph_sampling as gs
import numpy as np
import pyarrow as pa
import pytest
import scipy.sparse
import torch
from common import entries, listed
from graph_sampling import ops
from graph_sampling._lazy import lazy
from torch_geometric.data import Data

CALLS = int(os.environ.get("GRAPH_SAMPLING_CALLS", 10_000))
DEVICE = os.environ.get("GRAPH_SAMPLING_DEVICE", "cpu")
# Of nodes, edges and seeds alike, so that arguments often fit each other.
N = 4
FRAME = pa.table({"a": [0, 1, 2, 3], "b": [1, 2, 3, 0]})

JUNK = [
    *(None, True, -1, -2, 0, 7, 2**40, 2**63 - 1, 2**63, 2**64, -(2**70), 10**400),
    *(0.5, -0.0, 1e300, float("nan"), float("inf"), 1j, np.int8(-1), np.array(2), torch.tensor(1)),
    *("", "node", "\0", "\ud800", "cuda:x", b"ab", object(), int, {}, {1: 2}, {"edge": 3}, {0}),
    *([], [[]], [None], [-1], [N], [2**40], [2**63], [0, [1]], [[0, 1]] * 2, ["a", 1], (0, 0)),
    *([-1] * N, [2**31] * N, [float("nan")] * N, [float("inf")] * N, [0] * N, range(N, 0, -1)),
    *(np.zeros((N, 0)), np.zeros((0, N)), np.zeros((2, 0), int), np.zeros((1,) * 33, int)),
    *(np.zeros(N, dtype) for dtype in ("M8[s]", "U1", "S1", "c8", "g", "O", "i4,i4", "f2", ">u2")),
    *(np.full(N, 2**64 - 1, np.uint64), np.broadcast_to(0, N), np.ma.masked_all(N, int)),
    *(torch.ones(N).to_sparse(), torch.ones(N, requires_grad=True), torch.ones(N).bfloat16()),
]


def valid_arguments(rng):
    """For each parameter's name, how to make a value that is likely to be right."""

    def one_of(*values):
        return lambda: rng.choice(values)

    def ids(bound=N, size=N):
        values = [rng.randrange(bound) for _ in range(size)]
        return rng.choice([list, np.int32, np.uint8, np.array, torch.tensor])(values)

    def rising():
        return [0, *sorted(rng.randint(0, N) for _ in range(N - 1)), N]

    def fanouts():
        return rng.choice([[], [2], [-1, 1], [3, 0], [[1, -1]]])

    makers = {
        "sources destinations seeds rows columns edge_ids edges values src_ids dst_ids": ids,
        "weights src_weights dst_weights times cutoffs labels features numbers exclude_edges": ids,
        "tags types": lambda: ids(2),
        "unique_dst_ids dst_nodes src_nodes": lambda: rng.sample(range(N), N),
        "dst_nodes_by_type src_nodes_by_type": one_of([range(N)]),
        "candidates": lambda: [[rng.randrange(-1, N) for _ in range(2)] for _ in range(N)],
        "filtered": lambda: rng.choice([True, False, (ids(), ids())]),
        "append.nodes": one_of(0, 1),
        "node_times": lambda: ids(size=1),
        "node_features edge_features": lambda: {rng.choice(["node", "edge"]): ids()},
        "append.reverse": lambda: {"weights": ids()},
        "pairs": lambda: (ids(), ids()),
        "mask": lambda: np.asarray(ids(2)) > 0,
        "offsets": rising,
        "entry_offsets row_offsets column_offsets": one_of([0, N]),
        "tag_offsets": one_of([0, 0, 1] * N, [0, 0, 0] * N, [0, 1, 1] * N),
        "bias": one_of([0.0, 1.0], [2, 1]),
        "entries slice.rows slice.columns": one_of(range(N), range(0)),
        "fanouts": fanouts,
        "relation_fanouts": lambda: {"edge": fanouts()},
        "starts": ids,
        "partition": lambda: ids(2),
        "sample.parts loader.parts": one_of([0], [1, 0], []),
        "counts": one_of([], [2, 1], {"node": [1]}),
        "num_parts length walk_length draws neighbors walks rounds steps coverage": one_of(1, 2),
        "stop_probability p q": one_of(0.5, 1),
        "metapath": one_of(["edge"], ["edge", "back"]),
        "mode": one_of("node", "edge", "walk"),
        "num_nodes": one_of(N),
        "node_counts": one_of([N]),
        "shape": one_of((N, N)),
        "num_types num_tags world_size": one_of(2),
        "seed epoch batch position rank skip_rows fanout window ratio per_link id": one_of(0, 1),
        "batch_size workers prefetch threads": one_of(1, 3),
        "src_type dst_type node_offsets.node_type graph_numbers.node_type": one_of(0),
        "edge_offsets.relation": one_of(0),
        "name": one_of("node", "edge", "back"),
        "node_type reduce_last_hop": one_of("node"),
        "reduction": one_of("mean", "sum"),
        "relation reverse_relation forward": one_of("edge"),
        "names": one_of(("node", "edge", "node")),
        "ids": one_of(["a", "b", "c", "d"], ["a", "b"], [0, 1, 2, 3]),
        "layout": one_of("blocks", "subgraph"),
        "subgraph": one_of("sampled", "bidirectional", "induced"),
        "share": one_of("padded", "exact"),
        "exclude": one_of("nothing", "targets", "targets_and_reverses"),
        "device": one_of(DEVICE, gs.Cpu(threads=2)),
        "graph_memory": one_of("device", "host"),
        "cache_bytes": one_of(0, 20, 1000),
        "id_dtype": one_of("int32", np.int64),
        "path": one_of("edges.txt", "seeds.txt", "store"),
        "from_file.columns": one_of(["dst", "src"], ["src", "dst", "time"]),
        "separator": one_of("space"),
        "format": one_of("edges", "adjacency-list"),
        "from_tables.nodes": one_of({"node": {}}),
        "from_tables.edges": one_of({"edge": {"table": FRAME, "src": "a", "dst": "b"}}),
        "progress": one_of(lambda done, total: None),
        "from_pyg.data": lambda: Data(
            edge_index=torch.tensor([[1], [0]]), num_nodes=N, time=ids(), weight=torch.ones(1)
        ),
        "weight_attr": one_of("weight"),
        "time_attr": one_of("time"),
        "from_scipy.matrix": lambda: scipy.sparse.random(N, N, 0.25, rng=rng.randrange(99)),
    }
    return {name: make for names, make in makers.items() for name in names.split()}


SAMPLERS = [getattr(gs, name) for name in gs.__all__ if name.endswith("Sampler")]
# Parameters that take earlier results.
KINDS = {
    **{f"{sampler.__name__}.graph": [gs.Graph] for sampler in SAMPLERS},
    "graph": [ops.CooGraph],
    "matrix": [gs.Coo, gs.Csr],
    "csr": [gs.Csr],
    "coo": [gs.Coo],
    "from_coo.edges": [gs.Coo],
    "CooRelation.edges": [gs.Coo],
    "temporal": [gs.Temporal],
    "negatives": [gs.Negatives],
    "table": [gs.IdTable],
    "with_edge_type_names.names": [gs.IdTable],
    "sample_rows_by_type.types": [ops.EdgeTypes],
    "unbatch_graphs.batch": [ops.GraphBatch],
}
LISTS_OF = {"parts": gs.Coo, "graphs": ops.CooGraph, "relations": ops.CooRelation}
CONSTRUCTED = [gs.Coo, gs.Csr, gs.Cpu, gs.IdTable, gs.Temporal, *SAMPLERS]
CONSTRUCTED += [ops.CooGraph, ops.CooRelation, ops.EdgeTypes]
PUBLIC = [getattr(module, name) for module in (gs, ops) for name in module.__all__]


def entry_points():
    """Each with the class that it needs an instance of, if any."""
    yield from ((None, item) for item in PUBLIC if inspect.isfunction(item) or item in CONSTRUCTED)
    for kind in filter(inspect.isclass, PUBLIC):
        for name in (name for name in dir(kind) if not name.startswith("_")):
            member = inspect.getattr_static(kind, name)
            if isinstance(member, classmethod | staticmethod):
                yield None, getattr(kind, name)
            elif isinstance(member, property | lazy):
                yield kind, getattr(member, "fget", None) or member._compute
            elif inspect.isfunction(member):
                yield kind, member


def check_batch(batch):
    # PinSAGE's edges are not the graph's.
    for edges in (it for it in batch.relations if it.name != "visits"):
        matrix = batch._graph.csr(relation=edges.name)
        known = set(entries(matrix))
        known |= {(src, dst, id) for dst, src, id in known}
        src = np.asarray(batch.node_type(edges.src_type).ids)[listed(edges.src)]
        dst = np.asarray(batch.node_type(edges.dst_type).ids)[listed(edges.dst)]
        assert set(zip(dst, src, listed(edges.edge_ids), strict=True)) <= known


def check(function, arguments, result):
    if isinstance(result, gs.Batch):
        check_batch(result)
    elif isinstance(result, gs.Coo | gs.Csr):
        # Unpickling checks the bounds and the claims of order.
        assert entries(pickle.loads(pickle.dumps(result))) == entries(result)
        source = arguments.get("matrix") or arguments.get("csr") or arguments.get("coo")
        if function.__name__.startswith(("sample_rows", "coo_to", "csr_to")):
            assert set(entries(result)) <= set(entries(source))
    elif function is ops.unique:
        again = np.asarray(result.values)[listed(result.inverse)]
        given = arguments["values"]
        given = given.detach().double() if torch.is_tensor(given) else given
        np.testing.assert_array_equal(again, np.asarray(given))


class Caller:
    def __init__(self, seed):
        self.rng = random.Random(seed)
        self.makers = valid_arguments(self.rng)
        self.results = collections.defaultdict(lambda: collections.deque(maxlen=6))

    def earlier(self, *kinds):
        found = [result for kind in kinds for result in self.results[kind]]
        return self.rng.choice(found) if found else None

    def argument(self, function, parameter):
        if self.rng.random() < 0.08:
            return self.rng.choice([*JUNK, self.earlier(*list(self.results))])
        for key in (f"{function.__name__}.{parameter.name}", parameter.name):
            if key in KINDS:
                return self.earlier(*KINDS[key])
            if key in LISTS_OF:
                return [self.earlier(LISTS_OF[key]) for _ in range(self.rng.randrange(3))]
            if key in self.makers:
                return self.makers[key]()
        assert parameter.annotation in (bool, bool | None), (function, parameter)
        return self.rng.random() < 0.5

    def call(self, kind, function):
        """Whether it succeeded."""
        arguments = {}
        for parameter in inspect.signature(function).parameters.values():
            if parameter.name == "self" and kind is gs.GraphBuilder and self.rng.random() < 0.5:
                # One that has been through random calls can seldom be built.
                builder = gs.Graph.builder(device=DEVICE).node_type("node", N)
                ends = self.makers["pairs"]()
                arguments["self"] = builder.relation(("node", "edge", "node"), *ends)
            elif parameter.name == "self":
                arguments["self"] = self.earlier(kind)
            elif parameter.kind is parameter.VAR_KEYWORD:
                name = self.rng.choice(["batch_size", "workers", "share"])
                arguments[name] = self.argument(function, inspect.Parameter(name, parameter.kind))
            elif parameter.default is parameter.empty or self.rng.random() < 0.3:
                arguments[parameter.name] = self.argument(function, parameter)
        if kind and arguments["self"] is None:
            return False
        refusals = ValueError, IndexError, TypeError, *([OSError] * ("path" in arguments))
        try:
            try:
                result = function(**arguments)
                results = list(result) if isinstance(result, tuple) else [result]
                if isinstance(result, gs.Epoch):
                    results += itertools.islice(result, 2)
            except refusals:
                return False
            for result in results:
                check(function, arguments, result)
                self.results[type(result)].append(result)
        except BaseException as error:
            error.add_note(f"{function.__qualname__}({arguments})")
            raise
        return True


@pytest.mark.filterwarnings("ignore")
def test_every_call_gives_a_right_result_or_a_clear_error(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "edges.txt").write_text("1 2 6\n0 1 5\n2 3 7\n3 0 8\n")
    (tmp_path / "seeds.txt").write_text("0\n")
    caller, points, worked = Caller(CALLS), list(entry_points()), set()
    caller.results[gs.Array].append(ops.unique(torch.ones(N).bfloat16()).values)
    featured = gs.Graph.from_edges(N, [1], [0]).with_edge_features("edge", [7])
    featured = featured.with_node_features("node", np.ones(N, np.float32))
    reduced = gs.NeighborSampler(featured, [1, 1], reduce_last_hop="node").sample([0])
    # Functions with more parameters have more to get wrong.
    weights = [len(inspect.signature(function).parameters) ** 0.5 for _, function in points]
    for point in caller.rng.choices(points, weights, k=CALLS):
        if caller.call(*point):
            worked.add(point)
    # A function that only ever refused has not been tested. Few random batches have tables.
    caller.results[gs.Batch], caller.results[gs.SampledEdges] = [reduced], [*reduced.relations]
    caller.results[gs.Graph].append(featured)
    caller.results[gs.FeatureAccess] += featured.feature_access()
    rare = [point for point in points if point not in worked]
    assert [point for point in rare if not any(caller.call(*point) for _ in range(999))] == []
