"""LABOR on every path by which the PyG loaders and the sampler make a batch."""

import pickle

import pytest
import torch
from graph_sampling.pyg import LinkNeighborLoader, NeighborLoader, NeighborSampler
from pyg_cases import contents, global_edges, heterogeneous, homogeneous, stores
from torch.utils.data import DataLoader
from torch_geometric.data import Data
from torch_geometric.loader import LinkLoader, NodeLoader

# Nodes 0 to 9 share all their 30 neighbours, so under LABOR they pick the same ones.
DATA = Data(edge_index=torch.cartesian_prod(torch.arange(10, 40), torch.arange(10)).T, num_nodes=40)
SEEDS = torch.arange(10)
PAIRS = SEEDS.view(2, 5)


def nodes(**options):
    return NeighborLoader(DATA, [2], SEEDS, batch_size=10, seed=0, **options)


def links(**options):
    return LinkNeighborLoader(DATA, [2], PAIRS, batch_size=5, seed=0, **options)


def first(loader):
    return next(iter(loader))


def with_own_filter(loader):
    filter_fn = loader.filter_fn
    loader.filter_fn = lambda out: filter_fn(out)
    return first(loader)


def rebuilt(loader):
    parts = {"batch_sampler": loader.batch_sampler, "collate_fn": loader.collate_fn}
    return first(DataLoader(loader.dataset, **parts))


def pickled(loader):
    return first(pickle.loads(pickle.dumps(loader)))


@pytest.mark.parametrize("make", [nodes, links])
@pytest.mark.parametrize("take", [first, with_own_filter, rebuilt, pickled])
def test_every_path_of_a_loader(make, take):
    batch = take(make(labor=True))
    assert (batch.num_nodes, batch.num_edges) == (12, 20)
    assert take(make()).num_nodes > 12


def test_the_sampler_in_any_loader():
    sampler = NeighborSampler(DATA, [2], labor=True, seed=0)
    loaders = [
        NodeLoader(DATA, sampler, SEEDS, batch_size=10),
        LinkLoader(DATA, sampler, PAIRS, batch_size=5),
        nodes(neighbor_sampler=sampler),
    ]
    assert [first(loader).num_nodes for loader in loaders] == [12] * 3
    sampler.labor = False
    assert min(first(loader).num_nodes for loader in loaders) > 12


@pytest.mark.parametrize("loader", [NeighborLoader, LinkNeighborLoader])
def test_layer_dependency_changes_the_later_hops(loader):
    def batches(**options):
        return contents(loader(homogeneous(), [2, 1], batch_size=16, labor=True, seed=0, **options))

    assert batches(layer_dependency=True) == batches(layer_dependency=True) != batches()


@pytest.mark.parametrize("options", [{"weight_attr": "weight"}, {"time_attr": "node_time"}])
def test_types_with_weights_or_time(options):
    data = heterogeneous()
    batch = first(NeighborLoader(data, [1, 1], "paper", batch_size=20, labor=True, **options))
    assert batch.num_edges > 0
    for key, edges in stores(batch)[1].items():
        assert global_edges(batch, key).equal(data[key].edge_index[:, edges.e_id])


def test_a_state_needs_the_same_options():
    options = [{}, {"labor": True}, {"labor": True, "layer_dependency": True}]
    for saved in options:
        state = nodes(**saved).state_dict()
        nodes(**saved).load_state_dict(state)
        for other in (it for it in options if it != saved):
            with pytest.raises(ValueError, match="options"):
                nodes(**other).load_state_dict(state)


def test_states_from_releases_without_labor_keep_their_checksum():
    assert nodes().state_dict()["options_checksum"] == 2972006813


@pytest.mark.parametrize("make", [nodes, links, lambda **it: NeighborSampler(DATA, [2], **it)])
def test_refusals(make):
    with pytest.raises(ValueError, match="labor and replace"):
        make(labor=True, replace=True)
    with pytest.raises(ValueError, match="labor must be set"):
        make(layer_dependency=True)
    with pytest.raises(TypeError, match="labor"):
        make(labor="yes")
