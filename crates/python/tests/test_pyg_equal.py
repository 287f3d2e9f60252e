"""With all-neighbour fanouts, our batches equal those of PyG's own loaders, field by field."""

import inspect

import numpy as np
import pytest
import torch
import torch_geometric.loader
from graph_sampling import pyg
from pyg_cases import (
    CITES,
    HAS_ONE_WEIGHT,
    HOSTS,
    NODES,
    WRITES,
    WRITTEN,
    as_graph,
    global_edges,
    heterogeneous,
    homogeneous,
    negatives,
    plain,
)
from torch_geometric.nn import GraphSAGE
from torch_geometric.sampler import NumNeighbors
from torch_geometric.utils import trim_to_layer

SEEDS = torch.tensor([7, 39, 3, 20, 11, 0, 25])
PAPERS = SEEDS % 30
CUTOFFS = torch.tensor([500, 900, 0, 1000, 300, 650, 800])
PAIRS = torch.tensor([[1, 5, 5, 19, 2, 8, 3], [4, 4, 9, 0, 2, 1, 17]])
ALL = [-1, -1, -1]
SAMPLING = [
    {},
    {"disjoint": True},
    {"replace": True},
    {"weight_attr": "weight"},
    {"filter_per_worker": False},
]
TEMPORAL = [
    {"time_attr": time, "temporal_strategy": strategy}
    for time in ("node_time", "edge_time")
    for strategy in ("uniform", "last")
]


def assert_as_in_pyg(name, data, num_neighbors, *inputs, **options):
    options = {"batch_size": 3} | options
    ours = getattr(pyg, name)(data, num_neighbors, *inputs, **options)
    theirs = getattr(torch_geometric.loader, name)(data, num_neighbors, *inputs, **options)
    assert len(ours) == len(theirs) > 0
    for mine, wanted in [*zip(ours, theirs, strict=True), (ours([2, 0]), theirs([2, 0]))]:
        assert as_graph(mine, data) == as_graph(wanted, data)


def fanouts_for(options):
    """The latest neighbours are no more random than all of them."""
    return [2, 1, 2] if options.get("temporal_strategy") == "last" else ALL


def always(node, count):
    return torch.eye(count)[node]


@pytest.mark.parametrize("name", ["NeighborLoader", "LinkNeighborLoader"])
def test_positional_arguments_and_defaults_are_pygs(name):
    def positional(module):
        parameters = inspect.signature(getattr(module, name)).parameters.values()
        return [(p.name, p.default) for p in parameters if p.kind == p.POSITIONAL_OR_KEYWORD]

    theirs = positional(torch_geometric.sampler if "Sampler" in name else torch_geometric.loader)
    # An older PyG lacks the last arguments.
    assert positional(pyg)[: len(theirs)] == theirs


def test_the_comparison_sees_a_wrong_field():
    data = homogeneous()
    batch = pyg.NeighborLoader(data, ALL, SEEDS, disjoint=True)([0, 2])
    for name in ("x", "edge_attr", "n_id", "e_id", "batch", "input_id"):
        wrong = batch.clone()
        wrong[name] = wrong[name].flip(0)
        assert as_graph(wrong, data) != as_graph(batch, data), name


@pytest.mark.parametrize("options", SAMPLING + TEMPORAL, ids=str)
def test_nodes(options):
    if "time_attr" in options:
        options = options | {"input_time": CUTOFFS}
    assert_as_in_pyg("NeighborLoader", homogeneous(), fanouts_for(options), SEEDS, **options)
    inputs = "paper", PAPERS
    assert_as_in_pyg("NeighborLoader", heterogeneous(), fanouts_for(options), inputs, **options)


def test_seeds_have_their_own_times_by_default():
    assert_as_in_pyg("NeighborLoader", homogeneous(), ALL, SEEDS, time_attr="node_time")
    assert_as_in_pyg("NeighborLoader", heterogeneous(), ALL, "author", time_attr="node_time")


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"input_nodes": torch.arange(NODES) % 3 == 1},
        {"input_nodes": SEEDS.tolist(), "drop_last": True},
        {"input_nodes": SEEDS.int(), "input_id": SEEDS + 100},
        {"input_nodes": SEEDS, "sampler": [6, 1, 2, 5]},
        {"input_nodes": SEEDS, "batch_sampler": [[6], [1, 2], [0, 3], [5]], "batch_size": 1},
    ],
    ids=lambda options: " ".join(options),
)
def test_ways_to_choose_inputs(options):
    assert_as_in_pyg("NeighborLoader", homogeneous(), [-1, 0, -1, -1], **options)


@pytest.mark.parametrize("inputs", ["author", ("venue", None), ("paper", torch.arange(30) > 20)])
def test_ways_to_choose_typed_inputs(inputs):
    assert_as_in_pyg("NeighborLoader", heterogeneous(), ALL, inputs)


def test_fanouts_by_edge_type():
    listed = {WRITES: [-1, 0], WRITTEN: [0, -1], CITES: [-1, -1], HOSTS: [0, 0]}
    for fanouts in (listed, NumNeighbors({CITES: [0, -1]}, default=[-1, -1])):
        assert_as_in_pyg("NeighborLoader", heterogeneous(), fanouts, ("paper", PAPERS))


def test_attributes_of_any_kind():
    data = homogeneous()
    for dtype in (torch.bool, torch.uint8, torch.half, torch.bfloat16, torch.complex64):
        data[f"node_{dtype}"] = (data.x * 3 - 1).abs().round().to(dtype)
        data[f"edge_{dtype}"] = (data.weight * 3).round().to(dtype)
    data.cube, data.hollow = torch.rand(NODES, 2, 3), torch.rand(NODES, 0)
    data.strided, data.in_numpy = torch.rand(5, NODES).T, np.arange(NODES, dtype=np.int16)
    data.numpy_strided = np.arange(NODES * 2.0)[::2]
    data.scalar, data.other, data.num_nodes = torch.tensor(1), torch.rand(7), NODES
    assert_as_in_pyg("NeighborLoader", data, ALL, SEEDS)


def test_ids_that_the_data_has_already_are_kept():
    data = homogeneous()
    data.n_id, data.e_id = torch.arange(NODES) + 1000, torch.arange(data.num_edges) * 2
    assert_as_in_pyg("NeighborLoader", data, ALL, SEEDS)


def test_transforms():
    def drop_first_hop(sample):
        first = sample.num_sampled_edges.pop(0)
        sample.row, sample.col = sample.row[first:], sample.col[first:]
        sample.edge = sample.edge[first:]
        return sample

    def doubled(batch):
        batch.x = batch.x * 2
        return batch

    options = {"transform": doubled, "transform_sampler_output": drop_first_hop}
    assert_as_in_pyg("NeighborLoader", homogeneous(), ALL, SEEDS, **options)


def test_bidirectional():
    # Of two edges between the same nodes, PyG keeps either.
    data = homogeneous().coalesce()
    data = data.edge_subgraph(data.edge_index[0] >= data.edge_index[1]).contiguous()
    assert_as_in_pyg("NeighborLoader", data, ALL, SEEDS, subgraph_type="bidirectional")
    with pytest.warns(UserWarning, match="venue"):
        inputs = "paper", PAPERS
        assert_as_in_pyg(
            "NeighborLoader", heterogeneous(), ALL, inputs, subgraph_type="bidirectional"
        )


@pytest.mark.parametrize("options", [{"subgraph_type": "induced"}, {"directed": False}])
def test_induced_has_every_edge_among_its_nodes(options):
    """PyG's own needs torch-sparse."""
    data = homogeneous()
    for batch in pyg.NeighborLoader(data, [2, 2], SEEDS, batch_size=3, **options):
        inside = torch.isin(data.edge_index, batch.n_id).all(dim=0).nonzero().flatten()
        assert batch.e_id.sort().values.tolist() == inside.tolist()
        assert global_edges(batch).equal(data.edge_index[:, batch.e_id])
        assert batch.edge_attr.equal(data.edge_attr[batch.e_id])
        assert "num_sampled_nodes" not in batch and "num_sampled_edges" not in batch


@pytest.mark.parametrize("mode", [None, "binary", "triplet"])
@pytest.mark.parametrize("options", SAMPLING[:2] + TEMPORAL[1:], ids=str)
@pytest.mark.parametrize("edge_type", [None, WRITES, CITES])
def test_links(edge_type, options, mode):
    data = heterogeneous() if edge_type else homogeneous()
    if "time_attr" in options:
        options = options | {"edge_label_time": CUTOFFS}
    if mode == "binary" and edge_type == WRITES and HAS_ONE_WEIGHT:
        mode = "triplet"  # One weight cannot fit two node types.
    if mode:
        # Only the earliest node has any weight, so both loaders draw it.
        src, dst = (data[name] for name in edge_type[::2]) if edge_type else (data, data)
        src, dst = (always(end.node_time.argmin(), end.num_nodes) for end in (src, dst))
        options = options | {"neg_sampling": negatives(mode, 2, src, dst)}
    inputs = (edge_type, PAIRS) if edge_type else PAIRS
    assert_as_in_pyg("LinkNeighborLoader", data, fanouts_for(options), inputs, **options)


@pytest.mark.parametrize("drawn", [None, ("binary", 0.4), ("triplet", 3)])
@pytest.mark.parametrize("labels", [None, torch.arange(7), torch.arange(1.0, 15).view(7, 2)])
def test_labels_and_amounts_of_negatives(labels, drawn):
    options = {} if drawn and drawn[0] == "triplet" else {"edge_label": labels}
    if drawn:
        options["neg_sampling"] = vars(negatives(*drawn, always(30, NODES), always(6, NODES)))
    assert_as_in_pyg("LinkNeighborLoader", homogeneous(), ALL, PAIRS, **options)


@pytest.mark.parametrize(
    "inputs",
    [WRITES, (CITES, None), ("venue", "paper"), (("author", "new", "paper"), PAIRS)],
    ids=str,
)
def test_ways_to_choose_typed_links(inputs):
    assert_as_in_pyg("LinkNeighborLoader", heterogeneous(), ALL, inputs, batch_size=16)


def test_links_are_all_edges_by_default():
    assert_as_in_pyg("LinkNeighborLoader", homogeneous(), ALL, batch_size=32)
    assert_as_in_pyg("LinkNeighborLoader", homogeneous(), ALL, sampler=[109, 3, 50, 4])


def test_trimming_leaves_the_seeds_outputs_unchanged():
    model = GraphSAGE(3, 8, 3)
    for batch in pyg.NeighborLoader(homogeneous(), [3, 2, 2], SEEDS, batch_size=3):
        trimmed = model(
            batch.x,
            batch.edge_index,
            num_sampled_nodes_per_hop=batch.num_sampled_nodes,
            num_sampled_edges_per_hop=batch.num_sampled_edges,
        )
        assert len(trimmed) == sum(batch.num_sampled_nodes[:2])
        whole = model(batch.x, batch.edge_index)
        torch.testing.assert_close(trimmed[: batch.batch_size], whole[: batch.batch_size])


def test_trimming_a_heterogeneous_batch_removes_its_last_hop():
    deep, shallow = (
        pyg.NeighborLoader(heterogeneous(), [-1] * hops, ("paper", PAPERS))([0, 2])
        for hops in (3, 2)
    )
    counts = deep.num_sampled_nodes_dict, deep.num_sampled_edges_dict
    x, edge_index, _ = trim_to_layer(1, *counts, deep.x_dict, deep.edge_index_dict)
    assert deep.num_edges > shallow.num_edges
    for trimmed, wanted in [(x, shallow.x_dict), (edge_index, shallow.edge_index_dict)]:
        assert [*map(plain, trimmed.values())] == [*map(plain, wanted.values())]
