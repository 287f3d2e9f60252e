"""Arguments that the PyG loaders cannot honour raise, and random ones do no harm."""

import random
import warnings

import numpy as np
import pytest
import torch
from graph_sampling import Graph
from graph_sampling.pyg import LinkNeighborLoader, NeighborLoader, NeighborSampler
from pyg_cases import (
    CITES,
    HOSTS,
    NODES,
    WRITES,
    global_edges,
    heterogeneous,
    homogeneous,
    stores,
)
from torch_geometric.data import Data, HeteroData

DATA, TYPED = homogeneous(), heterogeneous()
PAIRS, THREE = torch.tensor([[0, 1, 2], [3, 2, 1]]), torch.tensor([500, 0, 900])
WITH_TABLE = Graph.from_edges(NODES, *DATA.edge_index).with_node_features("z", DATA.x)

EITHER = [
    ({"data": (1, 2)}, TypeError, "Data or a HeteroData"),
    ({"data": Data(edge_index=PAIRS, num_nodes=3)}, IndexError, "is 3"),
    ({"data": Data(edge_index=PAIRS.T, num_nodes=4)}, ValueError, "shape"),
    ({"num_neighbors": [-2]}, ValueError, r"num_neighbors\[0\]"),
    ({"num_neighbors": 5}, TypeError, "num_neighbors"),
    ({"num_neighbors": {CITES: [1]}}, ValueError, "HeteroData"),
    ({"subgraph_type": "undirected"}, ValueError, "undirected"),
    ({"temporal_strategy": "first"}, ValueError, "temporal_strategy"),
    ({"weight_attr": "absent"}, ValueError, "weight_attr"),
    ({"weight_attr": "y"}, ValueError, "weights"),
    ({"disjoint": 2}, TypeError, "disjoint"),
    ({"neighbor_sampler": NeighborSampler(DATA, [1]), "device": "cpu"}, ValueError, "device"),
    ({"transform": 3}, TypeError, "transform"),
    ({"neighbor_sampler": object()}, TypeError, "neighbor_sampler"),
    ({"multiprocessing_context": "spawn"}, ValueError, "multiprocessing_context"),
    ({"pin_memory_device": "xpu"}, ValueError, "pin_memory_device"),
    ({"fanouts": [1]}, TypeError, "fanouts"),
    ({"batch_size": None}, TypeError, "batch_size"),
    ({"batch_size": 0}, ValueError, "batch_size"),
    ({"sampler": [0], "shuffle": True}, ValueError, "shuffle"),
    ({"sampler": [0], "world_size": 2}, ValueError, "sampler"),
    ({"rank": 2, "world_size": 2}, ValueError, "rank"),
    ({"seed": 1, "generator": torch.Generator()}, ValueError, "generator"),
    ({"world_size": 2, "generator": torch.Generator()}, ValueError, "generator"),
    ({"device": "tpu"}, ValueError, "device"),
    ({"input_id": THREE}, ValueError, "input_id"),
    ({"graph": Graph.from_edges(NODES, [0], [1])}, ValueError, "110 edges"),
    ({"graph": WITH_TABLE, "transform_sampler_output": print}, ValueError, "table 'z'"),
]
NODES_ONLY = [
    ({"input_nodes": [NODES]}, IndexError, "40"),
    ({"input_nodes": torch.ones(3)}, TypeError, "input_nodes"),
    ({"input_nodes": torch.ones(3, dtype=torch.bool)}, ValueError, "mask"),
    ({"input_nodes": (DATA.y > 1).long()}, ValueError, "is a mask"),
    ({"input_time": THREE}, ValueError, "time_attr"),
    ({"time_attr": "title"}, ValueError, "time_attr"),
    ({"time_attr": "edge_time"}, ValueError, "cut-offs"),
    ({"data": TYPED}, TypeError, "input_nodes"),
    ({"data": TYPED, "input_nodes": "editor"}, ValueError, "editor"),
    ({"data": TYPED, "input_nodes": "paper", "num_neighbors": {CITES: [1]}}, ValueError, "Missing"),
]
LINKS_ONLY = [
    *(
        (
            {"data": TYPED, "edge_label_index": (name, PAIRS), "exclude": kind},
            ValueError,
            "no edge type",
        )
        for name in [("author", "write", "paper"), ("paper", "venue")]
        for kind in ["targets", "targets_and_reverses"]
    ),
    ({"edge_label_index": PAIRS, "edge_label_time": THREE}, ValueError, "time_attr"),
    ({"edge_label_index": PAIRS + NODES}, IndexError, "40"),
    ({"edge_label": THREE}, ValueError, "edge_label"),
    ({"time_attr": "edge_time"}, ValueError, "edge_label_time"),
    ({"neg_sampling": "triplet", "edge_label": DATA.weight}, ValueError, "edge_label"),
    ({"exclude": "all"}, ValueError, "exclude"),
    ({"exclude": "targets", "subgraph_type": "bidirectional"}, ValueError, "targets_and_reverses"),
    ({"data": TYPED}, TypeError, "edge type"),
    ({"data": TYPED, "edge_label_index": "to"}, ValueError, "2 edge types"),
    ({"data": TYPED, "edge_label_index": ("paper", "new", "venue")}, ValueError, "give pairs"),
    (
        {"data": TYPED, "edge_label_index": HOSTS, "exclude": "targets_and_reverses"},
        ValueError,
        "reverse_relation",
    ),
    (
        {"data": TYPED, "edge_label_index": WRITES, "reverse_relation": "rev_writes"},
        ValueError,
        "not excluded",
    ),
]


@pytest.mark.parametrize(
    "make, options, error, words",
    [(NeighborLoader, *case) for case in EITHER + NODES_ONLY]
    + [(LinkNeighborLoader, *case) for case in EITHER + LINKS_ONLY],
)
def test_refused_at_once(make, options, error, words):
    with pytest.raises(error, match=words):
        make(**{"data": DATA, "num_neighbors": [2]} | options)


@pytest.mark.parametrize("position", [-1, NODES])
def test_a_samplers_bad_position_ends_only_that_epoch(position):
    order = [0, position]
    loader = NeighborLoader(DATA, [2], sampler=order)
    with pytest.raises(IndexError, match=f"position {position}"):
        list(loader)
    order.pop()
    assert len(list(loader)) == 1


JUNK = [None, -1, 0, 2**70, 1.5, "", "x", [], [[]], [None], {}, (1, 2), object(), np.nan, True]
JUNK += [torch.tensor([]), torch.tensor(1), PAIRS, -THREE, THREE.float(), np.array(["a"])]
VALID = {
    "num_neighbors": [[], [0], [2, -1], (1, 1, 1), np.array([3]), [10**12]],
    "replace": [False],
    "subgraph_type": ["directional", "induced"],
    "disjoint": [False, True],
    "weight_attr": [None, "weight"],
    "temporal_strategy": ["uniform"],
    "filter_per_worker": [None, True, False],
    "batch_size": [1, 2, 1000],
    "shuffle": [None, False, True],
    "drop_last": [False, True],
    "num_workers": [0, 1, 2],
    "seed": [None, 0, 2**64 - 1],
    "device": [None, "cpu", torch.device("cpu")],
    "input_id": [None, THREE],
    "rank": [0],
    "world_size": [1, 4],
    "sampler": [None],
    "graph": [None],
}


def valid_arguments(draw):
    options = {name: draw.choice(choices) for name, choices in VALID.items()}
    data, time = draw.choice([DATA, TYPED]), draw.choice([None, "node_time", "edge_time"])
    options |= {"data": data, "time_attr": time}
    if draw.random() < 0.5:
        inputs = PAIRS[0] if data is DATA else (draw.choice(TYPED.node_types), PAIRS[0])
        return NeighborLoader, options | {"input_nodes": inputs, "input_time": time and THREE}
    return LinkNeighborLoader, options | {
        "edge_label_index": PAIRS if data is DATA else (draw.choice([WRITES, CITES]), PAIRS),
        "edge_label_time": time and THREE,
        "edge_label": None,
        "neg_sampling": draw.choice([None, "binary", ("binary", 0.1), ("triplet", 2)]),
        "neg_sampling_ratio": None,
        "exclude": draw.choice(["nothing", "targets", "targets_and_reverses"]),
        "reverse_relation": None,
    }


def assert_true_to(data, batch):
    for key, store in stores(data)[0].items():
        sampled = stores(batch)[0][key]
        assert sampled.node_time.equal(store.node_time[sampled.n_id])
    for key, store in stores(data)[1].items():
        sampled = stores(batch)[1][key]
        assert global_edges(batch, key).equal(store.edge_index[:, sampled.e_id])
        assert sampled.weight.equal(store.weight[sampled.e_id])


def test_random_arguments_give_true_batches_or_an_ordinary_error():
    draw = random.Random(0)
    for case in range(800):
        make, options = valid_arguments(draw)
        spoiled = case % 4 and draw.choice(list(options))
        if spoiled:
            options[spoiled] = draw.choice(JUNK)
        try:
            with warnings.catch_warnings(action="ignore"):
                loader = make(**options)
                batches = list(loader)
        except (IndexError, TypeError, ValueError):
            assert spoiled, options
            continue
        assert len(batches) == len(loader)
        for batch in batches:
            assert_true_to(options["data"], batch)


def test_reverses_are_excluded_from_the_type_that_pyg_turns_round():
    follows, followed = ("user", "follows", "user"), ("user", "followed_by", "user")
    data = HeteroData()
    data["user"].num_nodes = 2
    data[follows].edge_index = data[followed].edge_index = torch.tensor([[0, 1], [1, 0]])
    options = {"exclude": "targets_and_reverses", "subgraph_type": "bidirectional"}
    with pytest.raises(ValueError, match=r"back from .*'follows'"):
        LinkNeighborLoader(data, [-1], follows, reverse_relation=followed, **options)
    batch = next(iter(LinkNeighborLoader(data, [-1], follows, **options)))
    assert batch[follows].num_edges == 0
