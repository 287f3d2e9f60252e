"""Random data and options give the batches of PyG's own loaders, when all neighbours are taken.

The cases avoid only what docs/guides/migrating.md lists as different, and what PyG cannot do.
"""

import random

import numpy as np
import pytest
import torch
import torch_geometric.loader
from graph_sampling import Graph, pyg
from pyg_cases import HAS_ONE_WEIGHT, as_graph, edges, ends, negatives, store_pair, stores, values
from torch_geometric.data import Data, HeteroData
from torch_geometric.transforms import ToSparseTensor

pytestmark = pytest.mark.filterwarnings("ignore")
EDGE_TYPES = [("a", "to", "a"), ("a", "to", "b"), ("b", "rev_to", "a"), ("c", "in", "b")]
EDGE_TYPES += [("b", "near", "b"), ("a", "likes", "c")]


class Case:
    def __init__(self, seed):
        self.draw, self.arrays = random.Random(seed), np.random.default_rng(seed)
        choice = self.draw.choice
        self.typed, self.links = choice([False, True]), choice([False, True])
        self.form = choice(["edge_index"] * 3 + ["adj_t", "both", "stores"])
        kind = choice(["directional"] * 4 + ["bidirectional", "induced"])
        is_plain = self.form == "edge_index" and kind == "directional"
        self.time = choice([None, "node_time", "edge_time"]) if is_plain else None
        self.options = {
            "subgraph_type": kind,
            "disjoint": kind == "directional" and choice([False, True]),
            "replace": choice([False, True]),
            "time_attr": self.time,
            "temporal_strategy": choice(["uniform", "last"]) if self.time else "uniform",
            "weight_attr": choice([None, "edge_w"]) if is_plain and not self.time else None,
            "filter_per_worker": choice([None, False, True]),
            "batch_size": choice([1, 2, 5, 100]),
        }
        self.is_disjoint = self.options["disjoint"] or self.time
        self.data = self.random_data(is_simple=kind == "bidirectional")
        self.options["num_neighbors"] = self.fanouts()
        self.options |= self.link_inputs() if self.links else self.node_inputs()

    def integers(self, below, count):
        return torch.from_numpy(self.arrays.integers(below, size=count))

    def random_data(self, is_simple):
        draw, data = self.draw, HeteroData() if self.typed else Data()
        size = draw.randint(1, 12)
        for name in draw.sample("abc", 3) if self.typed else [None]:
            store = data[name] if name else data
            count = size if HAS_ONE_WEIGHT else draw.randint(1, 12)
            store.x = values(self.arrays, count, 2)
            # Node 0 is the earliest, and some cut-offs are earlier still.
            store.node_time = torch.cat([torch.tensor([2]), 3 + self.integers(9, count - 1)])
            if draw.random() < 0.5:
                store.y = self.integers(5, count).to(draw.choice([torch.int16, torch.double]))
        keys = draw.sample(EDGE_TYPES, draw.randint(1, 5)) if self.typed else [None]
        if self.typed:
            # pyg-lib writes out of bounds for seeds of a type that no edge type leads into.
            keys += [(it, "self", it) for it in "abc" if it not in [key[2] for key in keys]]
        for key in keys:
            sizes = [stores(data)[0][end].num_nodes for end in ends(key)]
            index = edges(self.arrays, *sizes, draw.choice([0, 1, 13, 30]))
            if is_simple:
                # Of two edges between the same nodes, PyG keeps either.
                index = index[:, index[0] >= index[1]].unique(dim=1) if index.numel() else index
                index = index[:, index[0] > index[1]] if self.typed else index
            store, count = data[key] if key else data, index.shape[1]
            store.edge_index, store.edge_time = index.contiguous(), 2 + self.integers(10, count)
            store.edge_w = values(self.arrays, count) + 0.1
            if draw.random() < 0.5:
                store.edge_attr = values(self.arrays, count, 3)
        if self.form in ("adj_t", "both"):
            data = ToSparseTensor(attr=None, remove_edge_index=self.form == "adj_t")(data)
            for store in data.edge_stores:
                ids = torch.arange(store.adj_t.nnz()).double()
                store.adj_t = store.adj_t.set_value(ids, layout="coo")
        return data

    def fanouts(self):
        count = self.draw.randint(1, 3)

        def hops():
            return self.draw.choices([-1, 100, 0], [4, not self.options["replace"], 1], k=count)

        if self.typed and self.draw.random() < 0.5:
            return {key: hops() for key in self.data.edge_types}
        return hops()

    def node_inputs(self):
        draw = self.draw
        key = draw.choice(self.data.node_types) if self.typed else None
        total = stores(self.data)[0][key].num_nodes
        count = draw.randint(1, total)
        ids = torch.tensor(draw.sample(range(total), count))
        forms = [ids, ids.int(), torch.isin(torch.arange(total), ids)]
        if self.form != "stores":
            forms += [ids.tolist(), None]
        if self.options["subgraph_type"] == "induced":
            del forms[1]  # torch-sparse takes only int64.
        nodes, options = draw.choice(forms), {}
        count = total if nodes is None else count
        if self.time == "edge_time" or (self.time and draw.random() < 0.5):
            options["input_time"] = self.integers(13, count)
        if nodes is not None and draw.random() < 0.3:
            options["input_id"] = self.integers(1000, count)
        return options | {"input_nodes": (key, nodes) if key else nodes}

    def link_inputs(self):
        draw, (nodes, known) = self.draw, stores(self.data)
        key = draw.choice([*known, ("b", "new", "c")]) if self.typed else None
        sizes = [nodes[end].num_nodes for end in ends(key)]
        count = draw.randint(1, 7)
        pairs, options = edges(self.arrays, *sizes, count), {}
        has_edges = self.form == "edge_index" and key in known and known[key].num_edges
        if has_edges and draw.random() < 0.3:
            pairs, count = None, known[key].num_edges
        if self.time:
            options["edge_label_time"] = self.integers(13, count)
        mode = draw.choice([None, "binary", "triplet"])
        if mode:
            # Only node 0 has any weight, so both loaders draw it.
            amounts = [1, 2, 3] + [0.5, 1.3] * (mode == "binary" and not self.is_disjoint)
            weights = (torch.eye(size)[0] for size in sizes)
            options["neg_sampling"] = negatives(mode, draw.choice(amounts), *weights)
        if mode != "triplet":
            labels = [None, self.integers(3, count), values(self.arrays, count, 2)]
            options["edge_label"] = draw.choice(labels)
        is_named = self.typed or self.form == "stores"
        return options | {"edge_label_index": (key, pairs) if is_named else pairs}


def listed(batch):
    """Replaces `adj_t`, whose values are edge ids, by an `edge_index` in the order of `e_id`."""
    for store in batch.edge_stores:
        if "adj_t" in store:
            dst, src, ids = store.adj_t.coo()
            index = torch.stack([src, dst])
            assert (ids is None) == ("e_id" not in store)
            if ids is not None:
                index[:, store.e_id.argsort(stable=True)] = index[:, ids.argsort(stable=True)]
                assert ids.sort().values.equal(store.e_id.sort().values.double())
            store.had = "edge_index" in store, store.adj_t.sizes()
            if "edge_index" in store:
                assert sorted(store.edge_index.T.tolist()) == sorted(index.T.tolist())
            else:
                store.edge_index = index
            del store.adj_t
    return batch


@pytest.mark.parametrize("first", range(0, 600, 100))
def test_random_cases_equal_pygs(first):
    for seed in range(first, first + 100):
        case = Case(seed)
        data, name = case.data, "LinkNeighborLoader" if case.links else "NeighborLoader"
        layout = case.draw.choice(["coo", "csr", "csc"])
        given = store_pair(data, layout) if case.form == "stores" else data
        shared = {"graph": Graph.from_pyg(given)} if case.draw.random() < 0.25 else {}
        ours = getattr(pyg, name)(given, **case.options, **shared)
        theirs = getattr(torch_geometric.loader, name)(given, **case.options)
        for mine, wanted in zip(ours, theirs, strict=True):
            assert as_graph(listed(mine), data) == as_graph(listed(wanted), data), seed
