"""Our `LaborSampler`, in DGL's `DataLoader` and against DGL's own."""

import inspect
import pickle

import pytest
import torch
from dgl_cases import (
    CITES,
    HOSTS,
    WRITES,
    WRITTEN,
    assert_as_in_dgl,
    dgl,
    heterogeneous,
    homogeneous,
    ours,
)

pytestmark = pytest.mark.filterwarnings("ignore:Dataloader CPU affinity")
# Nodes 0 to 9 share all their 30 neighbours, so under LABOR they pick the same ones.
EDGES = tuple(torch.cartesian_prod(torch.arange(10, 40), torch.arange(10)).T.contiguous())
SHARED, SEEDS = dgl.graph(EDGES), torch.arange(10)


def test_the_arguments_are_dgls():
    mine, wanted = (
        [(it.name, it.default) for it in inspect.signature(module.LaborSampler).parameters.values()]
        for module in (ours, dgl.dataloading)
    )
    assert mine == wanted


@pytest.mark.parametrize("workers, idtype", [(0, torch.int32), (2, torch.int64)])
def test_all_neighbours_are_dgls(workers, idtype):
    seeds = torch.tensor([5, 39, 1, 20, 8, 13], dtype=idtype)
    options = {"prefetch_node_feats": ["x"], "prefetch_labels": ["x"], "name": "LaborSampler"}
    assert_as_in_dgl(homogeneous(idtype), seeds, [-1, 99], workers, **options)


def test_all_neighbours_of_a_typed_graph_are_dgls():
    seeds = {"paper": torch.tensor([9, 2, 4]), "author": torch.tensor([7, 0, 3])}
    last = {"writes": -1, WRITTEN: -1, CITES: 0, HOSTS: -1}
    assert_as_in_dgl(heterogeneous(), seeds, [-1, last], name="LaborSampler")


def test_edge_prediction():
    def wrap(sampler):
        reverses = {WRITES: WRITTEN, WRITTEN: WRITES}
        return dgl.dataloading.as_edge_prediction_sampler(
            sampler, exclude="reverse_types", reverse_etypes=reverses
        )

    links = {WRITES: torch.arange(10)}
    assert_as_in_dgl(heterogeneous(), links, [-1, -1], wrap=wrap, name="LaborSampler")


def test_excluded_edges_use_up_no_fanout():
    sampler = dgl.dataloading.as_edge_prediction_sampler(ours.LaborSampler([2]), exclude="self")
    # These are all but two of the edges into node 0.
    links = torch.arange(28) * 10
    ((_, _, (block,)),) = dgl.dataloading.DataLoader(SHARED, links, sampler, batch_size=28)
    assert sorted(block.edata[dgl.EID].tolist()) == [280, 290]


def test_every_node_gets_its_fanout_and_edge_types_pick_the_same_nodes():
    g = dgl.heterograph({("n", "a", "n"): EDGES, ("n", "b", "n"): EDGES})
    input_nodes, _, (block,) = ours.LaborSampler([{"a": 3, "b": 2}]).sample(g, SEEDS)
    assert [block.in_degrees(etype=name).tolist() for name in "ab"] == [[3] * 10, [2] * 10]
    assert len(input_nodes) == 13


def test_layer_dependency_is_read_at_each_batch():
    def sizes():
        return {len(sampler.sample(SHARED, SEEDS)[0]) for _ in range(8)}

    sampler = ours.LaborSampler([3, 5], layer_dependency=True)
    assert sizes() == {15}
    sampler.layer_dependency = False
    assert sizes() != {15}


def picks(sampler, workers=0):
    loader = dgl.dataloading.DataLoader(SHARED, [0] * 4, sampler, num_workers=workers)
    return [tuple(input_nodes.tolist()) for input_nodes, *_ in loader]


def test_a_run_follows_torch_or_set_seed():
    def run(torch_seed, random_seed):
        torch.manual_seed(torch_seed)
        sampler.set_seed(random_seed)
        return picks(pickle.loads(pickle.dumps(sampler)))

    sampler = ours.LaborSampler([9])
    assert run(0, 5) == run(1, 5) != run(1, 6)
    assert run(0, None) == run(0, None) != run(1, None)
    assert len({*run(0, 5), *run(0, None)}) == 8


def test_workers_do_not_repeat_draws_after_set_seed():
    sampler = ours.LaborSampler([9])
    sampler.prepare(SHARED)
    sampler.set_seed(5)
    assert len({*picks(sampler, 2), *picks(sampler, 2)}) == 8


@pytest.mark.parametrize(
    "name, value",
    [("prob", "w"), ("importance_sampling", -1), ("edge_dir", "out"), ("batch_dependency", 2)],
)
def test_refusals(name, value):
    with pytest.raises(ValueError, match=name):
        ours.LaborSampler([2], **{name: value})


@pytest.mark.parametrize("name, value", [("prob", "w"), ("importance_sampling", 1)])
def test_an_attribute_that_is_set_later_is_refused(name, value):
    sampler = ours.LaborSampler([2])
    setattr(sampler, name, value)
    with pytest.raises(ValueError, match=name):
        sampler.sample(homogeneous(), SEEDS)
