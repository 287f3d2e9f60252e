"""Graphs for the tests of the PyG loaders, and a comparison of batches as graphs."""

import inspect

import numpy as np
import torch
from torch_geometric.data import Data, HeteroData
from torch_geometric.sampler import NegativeSampling
from torch_geometric.testing import MyFeatureStore, MyGraphStore

NODES, EDGES = 40, 110
WRITES, WRITTEN = ("author", "writes", "paper"), ("paper", "rev_writes", "author")
CITES = ("paper", "to", "paper")
# Shares its middle name with CITES, and has no reverse.
HOSTS = ("venue", "to", "paper")
# PyG 2.5 has one weight for both ends of a negative.
HAS_ONE_WEIGHT = "weight" in inspect.signature(NegativeSampling).parameters


def edges(random, num_src, num_dst, count):
    return torch.from_numpy(np.stack([random.integers(n, size=count) for n in (num_src, num_dst)]))


def values(random, *shape):
    return torch.from_numpy(random.random(shape, dtype=np.float32))


def times(random, count):
    """Without ties, which `last` may break either way."""
    return torch.from_numpy(random.permutation(count) * 1000 // count)


def homogeneous(seed=0):
    """Unsorted edges with self-loops and parallels, and two isolated nodes."""
    random = np.random.default_rng(seed)
    edge_index = edges(random, NODES - 2, NODES - 2, EDGES)
    edge_index[:, 1], edge_index[0, 2] = edge_index[:, 0], edge_index[1, 2]
    return Data(
        x=values(random, NODES, 3),
        y=torch.arange(NODES) % 5,
        edge_index=edge_index,
        edge_attr=values(random, EDGES, 2),
        node_time=times(random, NODES),
        edge_time=times(random, EDGES),
        weight=values(random, EDGES) + 0.1,
        title="not sampled",
    )


def heterogeneous(seed=0):
    random, data = np.random.default_rng(seed), HeteroData(title="not sampled")
    for name, count in [("paper", 30), ("author", 20), ("venue", 4), ("unreached", 3)]:
        data[name].node_time = times(random, count)
        data[name].num_nodes = count
    data["paper"].x, data["author"].x = values(random, 30, 3), values(random, 20, 2)
    del data["paper"].num_nodes
    for edge_type, count in [(WRITES, 45), (CITES, 50), (HOSTS, 12)]:
        sizes = (data[name].num_nodes for name in edge_type[::2])
        data[edge_type].edge_index = edges(random, *sizes, count)
        data[edge_type].edge_time = times(random, count)
        data[edge_type].weight = values(random, count) + 0.1
    data[WRITTEN].edge_index = data[WRITES].edge_index.flip(0)
    data[WRITTEN].edge_time = data[WRITES].edge_time
    data[WRITTEN].weight = data[WRITES].weight
    data[CITES].edge_attr = values(random, 50, 2)
    return data


def stores(batch):
    """The stores of nodes and of edges. A `Data` has one, under the key None."""
    if isinstance(batch, HeteroData):
        return dict(batch.node_items()), dict(batch.edge_items())
    return {None: batch.stores[0]}, {None: batch.stores[0]}


def negatives(mode, amount, src_weight, dst_weight):
    weights = [dst_weight] if HAS_ONE_WEIGHT else [src_weight, dst_weight]
    return NegativeSampling(mode, amount, *weights)


def store_pair(data, layout="coo"):
    """The node attributes and the edges of `data`, in a `FeatureStore` and a `GraphStore`."""
    features, graph, (nodes, edges) = MyFeatureStore(), MyGraphStore(), stores(data)
    for key, store in nodes.items():
        for name in store.node_attrs():
            features.put_tensor(store[name], group_name=key, attr_name=name, index=None)
    for key, store in edges.items():
        size, index = tuple(nodes[end].num_nodes for end in ends(key)), store.edge_index
        if layout != "coo":
            side = int(layout == "csc")
            index = list(index[:, index[side].argsort(stable=True)])
            index[side] = torch.searchsorted(index[side].contiguous(), torch.arange(size[side] + 1))
        graph.put_edge_index(tuple(index), edge_type=key, layout=layout, size=size)
    return features, graph


def ends(key):
    return (None, None) if key is None else key[::2]


def roots(batch):
    """For each node, the seed that it is connected to in disjoint mode."""
    nodes, edges = stores(batch)
    found = {key: [()] * len(store.n_id) for key, store in nodes.items()}
    for key, store in nodes.items():
        for seed in range(store.num_sampled_nodes[0] if "batch" in store else 0):
            found[key][seed] = (str(key), seed)
    while any("batch" in nodes[key] and () in listed for key, listed in found.items()):
        for key, store in edges.items():
            src_type, dst_type = ends(key)
            for src, dst in store.edge_index.T.tolist() if "edge_index" in store else []:
                found[src_type][src] = found[src_type][src] or found[dst_type][dst]
    return found


def plain(value, order=None):
    if not isinstance(value, torch.Tensor):
        return value
    return str(value.dtype), (value if order is None else value[order]).tolist()


def as_graph(batch, source):
    """Every field of a batch of `source`, with nodes and edges in an order of their own."""
    (nodes, edges), (source_nodes, source_edges) = stores(batch), stores(source)
    fields = {(store._key, name): plain(store[name]) for store in batch.stores for name in store}
    numbers, owners = {}, roots(batch)
    for key, store in nodes.items():
        hops = store.get("num_sampled_nodes", [0, len(store.n_id)])
        hop_of = np.repeat(np.arange(len(hops)), hops).tolist()
        # Seeds keep their places, since the other fields point to them.
        keys = zip(hop_of, owners[key], store.n_id.tolist(), strict=True)
        keys = [(0, at) if each[0] == 0 else each for at, each in enumerate(keys)]
        order = sorted(range(len(keys)), key=keys.__getitem__)
        numbers[key] = torch.tensor(order, dtype=torch.long).argsort()
        for name in {*source_nodes[key].node_attrs(), "n_id", "batch"} & set(store):
            fields[key, name] = plain(store[name], order)
    for key in source_edges:
        store, (src_type, dst_type) = edges[key], ends(key)
        src, dst = index = store.get("edge_index", torch.empty(2, 0, dtype=torch.long))
        pairs = torch.stack([numbers[src_type][src], numbers[dst_type][dst]], dim=1)
        hops = store.get("num_sampled_edges", [len(pairs)])
        hop_of = np.repeat(np.arange(len(hops)), hops).tolist()
        ids = store.get("e_id", torch.zeros(len(pairs))).tolist()
        keys = list(zip(hop_of, pairs.tolist(), ids, strict=True))
        order = sorted(range(len(keys)), key=keys.__getitem__)
        for name in {*source_edges[key].edge_attrs(), "e_id"} & set(store) - {"edge_index"}:
            fields[key, name] = plain(store[name], order)
        fields[key, "edge_index"] = "edge_index" in store, str(index.dtype), plain(pairs, order)
    return type(batch), fields


def contents(batches):
    """Every field of each batch, exactly as it is."""
    return [
        {(store._key, name): plain(store[name]) for store in batch.stores for name in store}
        for batch in batches
    ]


def global_edges(batch, key=None):
    nodes, edges = stores(batch)
    ids = (
        nodes[name].n_id[local]
        for name, local in zip(ends(key), edges[key].edge_index, strict=True)
    )
    return torch.stack(list(ids))
