"""The layer loaders give the sampler's batches, cut into layers, with every option."""

import pickle

import numpy as np
import pytest
import torch
from common import DESTINATIONS, EDGES, NODES, SOURCES, TIMES, plain, rich, run_python
from graph_sampling import Graph, Negatives, NeighborSampler, Temporal
from graph_sampling.layers import LinkLoader, NodeLoader, TypedLayerBatch, aggregate
from graph_sampling.layers._batch import tensors_of
from torch.testing import assert_close
from torch.utils.data import BatchSampler, DistributedSampler

X = torch.randn(NODES, 5, generator=torch.Generator().manual_seed(0))
GRAPH = plain().with_node_features("x", X).with_edge_features("time", torch.tensor(TIMES))
SEEDS = np.arange(10, 60)


def listed(batch):
    return [each.tolist() for each in tensors_of(batch)]


def edges_of(layer):
    return list(zip(*layer.edge_index.tolist(), layer.edge_ids.tolist(), strict=True))


def assert_same_draws(layers, sampled, options):
    """Each layer has exactly the sampled edges into its rows, and reads only its input's rows."""
    assert len(layers) == len(sampled.blocks)
    for layer, block in zip(layers[::-1], sampled.blocks, strict=True):
        part = block if options.get("layout") == "blocks" else sampled
        wanted = zip(part.src.tolist(), part.dst.tolist(), part.edge_ids.tolist(), strict=True)
        wanted = sorted((it for it in wanted if it[1] < layer.num_rows), key=lambda it: it[1])
        assert edges_of(layer) == wanted
        assert layer.edge_index[1].equal(torch.repeat_interleave(layer.offsets.diff()))
        if "subgraph" not in options:
            assert layer.num_rows == block.num_dst
            assert (layer.sources < block.num_src).all()


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"layout": "blocks"},
        {"subgraph": "induced"},
        {"subgraph": "bidirectional"},
        {"replace": True},
        {"disjoint": True},
        {"labor": True, "layer_dependency": True},
        {"temporal": Temporal(latest=True)},
        {"reduce_last_hop": "x"},
        {"reduce_last_hop": "x", "reduction": "sum", "layout": "blocks"},
    ],
    ids=str,
)
def test_nodes_have_the_draws_of_the_sampler(options):
    graph = GRAPH.with_weights(1 + TIMES % 3).with_mask(TIMES > 5).with_edge_times(TIMES)
    inputs = {"labels": SEEDS * 2, "exclude_edges": range(100), "batch_size": 16, "shuffle": True}
    inputs["cutoffs"] = SEEDS + 20 if "temporal" in options else None
    loader = NodeLoader(graph, [3, 2, 2], SEEDS, seed=7, **inputs, **options)
    sampler = NeighborSampler(graph, [3, 2, 2], seed=7, **{"layout": "subgraph"} | options)
    loader.set_epoch(3)
    for batch, wanted in zip(loader, sampler.loader(SEEDS, **inputs).epoch(3), strict=True):
        assert_same_draws(batch.layers, wanted, options)
        assert batch.nodes.tolist() == wanted.nodes.tolist()
        assert batch.features["x"].equal(X[batch.nodes])
        assert batch.seeds.tolist() == SEEDS[batch.inputs].tolist()
        assert batch.labels.equal(batch.seeds * 2)
        assert batch.layers[-1].num_rows == len(batch.seeds)
        for layer in batch.layers:
            assert layer.features["time"].tolist() == TIMES[layer.edge_ids].tolist()
        if wanted.seed_numbers is not None:
            assert batch.seed_numbers.tolist() == wanted.seed_numbers.tolist()
        for kept in (batch.seeds, batch.labels, batch.inputs):
            assert kept.untyped_storage().nbytes() == 8 * len(kept)


@pytest.mark.parametrize("layout", ["subgraph", "blocks"])
@pytest.mark.parametrize("reduction", ["mean", "sum"])
def test_a_reduced_hop_is_what_the_first_layer_would_aggregate(layout, reduction):
    options = {"seed": 1, "layout": layout}
    (whole,) = NodeLoader(GRAPH, [3, 2], SEEDS, **options)
    options["reduction"] = reduction
    (fused,) = NodeLoader(GRAPH, [3, 2], SEEDS, reduce_last_hop="x", **options)
    reduced, other = (fused.means, fused.sums)[:: 1 if reduction == "mean" else -1]
    assert_close(
        (fused.features["x"], reduced["x"]),
        aggregate(whole.features["x"], whole.layers[0], reduction),
    )
    assert listed(fused.layers) == listed(whole.layers[1:]) and not other


@pytest.mark.parametrize("reduction, weighted", [("mean", False), ("sum", False), ("sum", True)])
@pytest.mark.parametrize("relu", [False, True])
def test_the_gradient_of_aggregate(reduction, weighted, relu):
    (batch,) = NodeLoader(plain().with_mask(TIMES < 15), [3], range(8), seed=0, replace=True)
    (layer,) = batch.layers
    assert 0 in layer.offsets.diff()
    h = X[batch.nodes, :2].double().requires_grad_()
    weights = torch.rand(len(layer.sources)) if weighted else None

    def results(h):
        h = h.clone()
        return *aggregate(h, layer, reduction, weights, relu=relu), h

    assert torch.autograd.gradcheck(results, h)
    assert results(h)[2].equal(h.relu() if relu else h)
    assert_close(results(h), results(h.detach()))
    assert_close(results(h)[:2], aggregate(h.clone()[:], layer, reduction, weights, relu=relu))


def test_types_with_mixed_seeds():
    graph, seeds = rich(), {"item": [3, 4, 5, 6], "user": [9, 8, 7]}
    ids, options = torch.tensor([3, 4, 5, 6, 9, 8, 7]), {"batch_size": 4, "shuffle": True}
    sampling = {"seed": 2, "layout": "subgraph", "relation_fanouts": {"buys": [0, 2]}}
    loader = NodeLoader(graph, [2, 2], seeds, labels=ids, **options, **sampling)
    theirs = NeighborSampler(graph, [2, 2], **sampling).loader(seeds, **options)
    for batch, wanted in zip(loader, theirs.epoch(0), strict=True):
        assert isinstance(batch, TypedLayerBatch)
        for name in seeds:
            assert batch.nodes[name].tolist() == wanted.node_type(name).ids.tolist()
            assert batch.labels[name].equal(batch.seeds[name])
        for each in wanted.relations:
            assert_same_draws([layer[each.name] for layer in batch.layers], each, {})
        assert batch.features["user"]["x"].shape == (len(batch.nodes["user"]), 2, 3)
    (batch,) = NodeLoader(graph, [2], seeds, labels=ids, batch_sampler=[[5, 0, 4, 3]])
    assert listed(batch.seeds) == listed(batch.labels) == [[8, 9], [3, 6]]


@pytest.mark.parametrize("fixed", [False, True])
def test_a_reduced_hop_of_each_relation(fixed):
    graph = rich().with_node_features("x", X, node_type="user")
    options = {"seed": 0, "relation_fanouts": {"bought_by": [0, 0]}, "fixed_shapes": fixed}
    (whole,) = NodeLoader(graph, [2, 2], {"item": [3, 4]}, **options | {"fixed_shapes": False})
    (fused,) = NodeLoader(graph, [2, 2], {"item": [3, 4]}, reduce_last_hop="x", **options)
    for name, rows in [("follows", "user"), ("buys", "item")]:
        means = fused.means[name]["x"][fused.node_mask[rows] if fixed else slice(None)]
        assert_close(means, aggregate(whole.features["user"]["x"], whole.layers[0][name])[1])
    assert fused.means["bought_by"] == {}


@pytest.mark.parametrize("order", [{"shuffle": True}, {"sampler": range(29, -1, -1)}], ids=str)
@pytest.mark.parametrize("by_id", [True, False])
def test_links(order, by_id):
    links = {"edges": range(30)} if by_id else {"pairs": (SOURCES[:30], DESTINATIONS[:30])}
    options = {"negatives": Negatives.triplet(2), "labels": TIMES[:30], "batch_size": 8}
    seen = []
    for batch in LinkLoader(GRAPH, [-1, 2], **links, **options, **order):
        at = batch.inputs
        assert batch.seeds[batch.pairs].tolist() == [[*SOURCES[at]], [*DESTINATIONS[at]]]
        assert batch.negatives[0].equal(batch.pairs[0].repeat_interleave(2))
        assert batch.labels.tolist() == TIMES[at].tolist()
        assert not torch.isin(batch.layers[0].edge_ids, at).any()
        seen += at.tolist()
    assert sorted(seen) == [*range(30)] != seen


def test_cutoffs_and_exclusions_follow_a_torch_sampler():
    graph, cutoffs = GRAPH.with_edge_times(TIMES), [20, 50, 80]
    options = {"temporal": Temporal(), "cutoffs": cutoffs, "exclude_edges": range(0, EDGES, 2)}
    loader = NodeLoader(graph, [-1], [5, 6, 7], batch_sampler=[[2], [0], [1]], **options)
    for batch, at in zip(loader, [2, 0, 1], strict=True):
        wanted = np.flatnonzero((5 + at == DESTINATIONS) & (cutoffs[at] >= TIMES))
        assert sorted(batch.layers[0].edge_ids.tolist()) == [it for it in wanted if it % 2]


def test_epochs_follow_torch_and_resume():
    def make(**options):
        return NodeLoader(GRAPH, [3, 2], SEEDS, batch_size=8, shuffle=True, **options)

    loader = make(fixed_shapes=True)
    torch.manual_seed(3)
    first, second = listed(tuple(loader)), listed(tuple(loader))
    torch.manual_seed(3)
    assert listed(tuple(loader)) == first != second

    batches = iter(loader)
    next(batches), next(batches)
    resumed = pickle.loads(pickle.dumps(make(fixed_shapes=True, workers=1)))
    resumed.load_state_dict(state := loader.state_dict())
    assert listed((*resumed, *resumed)) == listed((*batches, *loader))
    with pytest.raises(ValueError, match="differs in its options"):
        make(labor=True).load_state_dict(state)
    with pytest.raises(ValueError, match="differs in its inputs"):
        make(exclude_edges=[3]).load_state_dict(state)
    links = [LinkLoader(GRAPH, [2], edges=[5, it], negatives=Negatives.binary()) for it in (6, 7)]
    with pytest.raises(ValueError, match="differs in its inputs"):
        links[0].load_state_dict(links[1].state_dict())


@pytest.mark.parametrize("fixed", [False, True])
def test_ranks_share_an_epoch(fixed):
    def seeds(**options):
        loader = NodeLoader(GRAPH, [2], range(9), batch_size=4, fixed_shapes=fixed, **options)
        return [(it.seeds[it.mask] if fixed else it.seeds).tolist() for it in loader]

    shares = [seeds(rank=rank, world_size=2, share="exact", shuffle=True) for rank in (0, 1)]
    assert sorted(sum(shares[0] + shares[1], [])) == [*range(9)] and shares[1][-1] == []
    assert seeds(sampler=DistributedSampler(range(9), 3, 1, shuffle=False)) == [[1, 4, 7]]


def test_tables_and_labels_are_read_when_a_batch_is_asked_for():
    x, labels = torch.zeros(NODES, 2), torch.zeros(len(SEEDS))
    graph = plain().with_node_features("x", x)
    loader = NodeLoader(graph, [2, 2], SEEDS, labels=labels, batch_size=8, reduce_last_hop="x")
    for step, batch in enumerate(loader):
        assert (batch.features["x"] == step).all() and (batch.labels == step).all()
        assert batch.means["x"].max() == step
        x += 1
        labels += 1


@pytest.mark.parametrize("fixed", [False, True])
def test_gradients_reach_a_trained_table(fixed):
    table = torch.nn.Parameter(X.clone())
    graph = plain().with_node_features("x", table)
    (batch,) = NodeLoader(graph, [2], [4, 5], fixed_shapes=fixed)
    batch.features["x"].sum().backward()
    assert table.grad[:, 0].equal(torch.isin(torch.arange(NODES), batch.nodes).float())


def test_masks_all_nodes_transforms_and_devices():
    def seeds(given, graph=GRAPH):
        return [*NodeLoader(graph, [1], given, transform=lambda batch: batch.seeds.tolist())]

    assert seeds(torch.arange(NODES) % 90 == 1) == [[1, 91, 181]]
    assert seeds(None, Graph.from_edges(2, [0], [1])) == [[0, 1]]
    assert seeds([]) == []
    (batch,) = NodeLoader(GRAPH, [2], SEEDS, labels=SEEDS, device="meta")
    assert all(each.is_meta for each in tensors_of(batch))


def test_pinning():
    loader = NodeLoader(GRAPH, [2], SEEDS, labels=SEEDS, pin_memory=True)
    if torch.cuda.is_available():
        assert all(each.is_pinned() for each in tensors_of(next(iter(loader))))
    else:
        with pytest.warns(UserWarning, match="no GPU to pin for"):
            next(iter(loader))


@pytest.mark.parametrize(
    "options, error, message",
    [
        ({"labels": np.zeros(NODES)}, ValueError, "a row for each of the 50 inputs"),
        ({"seeds": [NODES]}, IndexError, str(NODES)),
        ({"seeds": [True, False]}, ValueError, "seeds is a mask of 2"),
        ({"seeds": {}}, ValueError, "no node type"),
        ({"batch_size": 0}, ValueError, "batch_size is 0"),
        ({"shufle": True}, TypeError, "shufle"),
        ({"sampler": [0], "shuffle": True}, ValueError, "shuffle"),
        ({"batch_sampler": [[0]], "fixed_shapes": True}, ValueError, "has a batch_size"),
        ({"trial_batches": 0}, ValueError, "trial_batches is 0"),
    ],
)
def test_bad_arguments(options, error, message):
    with pytest.raises(error, match=message):
        NodeLoader(GRAPH, [2], **{"seeds": SEEDS} | options)


def test_an_argument_of_pygs_loaders_is_answered_with_ours():
    graph = Graph.from_edges(2, [0], [1])
    with pytest.raises(TypeError, match="NodeLoader has no argument 'num_workers': use workers"):
        NodeLoader(graph, [1], num_workers=2)
    with pytest.raises(TypeError, match=r"LinkLoader has no argument 'shufle'$"):
        LinkLoader(graph, [1], edges=[0], shufle=True)


def test_a_batch_sampler_with_a_size_can_have_fixed_shapes():
    batches = BatchSampler(range(50), 20, drop_last=False)
    loader = NodeLoader(GRAPH, [2], SEEDS, batch_sampler=batches, fixed_shapes=True)
    assert [int(batch.mask.sum()) for batch in loader] == [20, 20, 10]


def test_the_module_does_not_need_pyg():
    code = """
        sys.modules["torch_geometric"] = None
        import doctest, graph_sampling.layers
        print(*doctest.testmod(graph_sampling.layers))
    """
    assert run_python(code) == "0 8"
