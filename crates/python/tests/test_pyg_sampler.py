"""`pyg.NeighborSampler` in PyG's own loaders."""

import copy
import pickle

import pytest
import torch
from graph_sampling.pyg import NeighborLoader, NeighborSampler
from pyg_cases import (
    CITES,
    HOSTS,
    NODES,
    WRITES,
    as_graph,
    contents,
    global_edges,
    heterogeneous,
    homogeneous,
)
from torch_geometric import sampler as theirs
from torch_geometric.loader import LinkLoader, NodeLoader

DATA, TYPED, ALL = homogeneous(), heterogeneous(), [-1, -1]
PAIRS, TIMES = torch.tensor([[0, 1, 2, 5], [3, 2, 1, 7]]), torch.tensor([500, 300, 900, 700])
OPTIONS = [
    {},
    {"disjoint": True},
    {"weight_attr": "weight"},
    {"time_attr": "node_time"},
    {"time_attr": "edge_time", "temporal_strategy": "last"},
]


def assert_like_pyg(load, data, fanouts=ALL, **options):
    ours, wanted = (
        [as_graph(batch, data) for batch in load(data, kind(data, fanouts, **options))]
        for kind in (NeighborSampler, theirs.NeighborSampler)
    )
    assert ours == wanted


@pytest.mark.parametrize("options", OPTIONS, ids=str)
@pytest.mark.parametrize("data, nodes", [(DATA, PAIRS[1]), (TYPED, ("paper", PAIRS[1]))])
def test_node_batches_are_pygs(data, nodes, options):
    times = TIMES if "time_attr" in options else None
    assert_like_pyg(
        lambda *parts: NodeLoader(*parts, nodes, times, batch_size=3, input_id=TIMES),
        data,
        **options,
    )


@pytest.mark.parametrize("options", [{}, {"time_attr": "node_time"}], ids=str)
@pytest.mark.parametrize("edge_type", [None, CITES, ("paper", "new", "paper")])
def test_link_batches_are_pygs(edge_type, options):
    data, links = (TYPED, (edge_type, PAIRS)) if edge_type else (DATA, PAIRS)
    times = TIMES if options else None
    assert_like_pyg(
        lambda *parts: LinkLoader(*parts, links, PAIRS[0], times, batch_size=3), data, **options
    )


def test_it_describes_the_graph_as_pygs_sampler_does():
    ours, wanted = NeighborSampler(TYPED, [2, 3]), theirs.NeighborSampler(TYPED, [2, 3])
    for name in ("node_types", "edge_types", "num_nodes", "is_hetero", "is_temporal", "disjoint"):
        assert getattr(ours, name) == getattr(wanted, name), name
    assert ours.num_neighbors.values == wanted.num_neighbors.values


def test_sampling_backward_follows_edges_from_their_sources():
    batch = NodeLoader(DATA, NeighborSampler(DATA, [-1], sample_direction="backward"))([3, 4])
    wanted = torch.isin(DATA.edge_index[0], torch.tensor([3, 4])).nonzero().view(-1)
    assert len(wanted) and batch.e_id.sort().values.equal(wanted)
    assert global_edges(batch).equal(DATA.edge_index[:, batch.e_id])

    fanouts = {key: [-1 if key == WRITES else 0] for key in TYPED.edge_types}
    sampler = NeighborSampler(TYPED, fanouts, sample_direction="backward")
    batch = NeighborLoader(TYPED, [0], "author", neighbor_sampler=sampler)(list(range(20)))
    assert batch.num_edges == TYPED[WRITES].num_edges
    assert global_edges(batch, WRITES).equal(TYPED[WRITES].edge_index[:, batch[WRITES].e_id])


def test_labels_are_shifted_once_and_triplets_have_their_shape():
    sampler, labels = NeighborSampler(TYPED, [2]), torch.tensor([0, 1, 0, 2])
    loader = LinkLoader(TYPED, sampler, (WRITES, PAIRS), labels, neg_sampling="binary")
    assert loader([0, 3])[WRITES].edge_label.tolist() == [1, 3, 0, 0]
    loader = LinkLoader(TYPED, sampler, (WRITES, PAIRS), labels - 1, neg_sampling="binary")
    assert loader([1, 3])[WRITES].edge_label.tolist() == [0, 1, 0, 0]
    batch = LinkLoader(TYPED, sampler, HOSTS, neg_sampling=("triplet", 3))([4, 5])
    assert batch["paper"].dst_neg_index.shape == (2, 3)
    assert batch["venue"].n_id[batch["venue"].src_index].equal(TYPED[HOSTS].edge_index[0, 4:6])


@pytest.mark.parametrize("seed", [None, 1])
@pytest.mark.parametrize("workers", [0, 2])
def test_every_call_draws_anew_and_a_run_repeats(seed, workers):
    def run():
        torch.manual_seed(0)
        sampler = NeighborSampler(DATA, [3, 3, 3], replace=True, seed=seed)
        loader = NodeLoader(DATA, sampler, [4] * 32, batch_size=8, num_workers=workers)
        return [tuple(batch.e_id.tolist()) for _ in range(2) for batch in loader]

    drawn = run()
    assert len(set(drawn)) == 8 and run() == drawn


def test_a_copy_takes_other_options_and_leaves_the_original():
    sampler = NeighborSampler(DATA, [1])
    assert NodeLoader(DATA, sampler)([4]).num_edges == 1
    other = copy.copy(sampler)
    other.num_neighbors, other.replace, other.subgraph_type = [9], True, "directional"
    assert NodeLoader(DATA, other)([4]).num_edges == 9
    assert NodeLoader(DATA, sampler)([4]).num_edges == 1
    with pytest.raises(AttributeError, match="weight_attr"):
        other.weight_attr = "weight"


def test_a_pickled_sampler_goes_on_alike():
    sampler = NeighborSampler(DATA, [2, 2], seed=3)
    contents(NodeLoader(DATA, sampler, batch_size=NODES))
    restored, original = (
        contents(NodeLoader(DATA, each, batch_size=9))
        for each in (pickle.loads(pickle.dumps(sampler)), sampler)
    )
    assert restored == original
