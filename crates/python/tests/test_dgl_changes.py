"""A batch follows the graph and the sampler's attributes as they are when it is sampled."""

import copy
import gc
import pickle
import weakref

import pytest
import torch
from dgl_cases import dgl, homogeneous, ours

pytestmark = pytest.mark.filterwarnings("ignore:Dataloader CPU affinity")


def chains(num_nodes):
    """Edge `e` leads into node `e // 3`, from the node after it."""
    dst = torch.arange(3 * num_nodes) // 3
    return dgl.graph(((dst + 1) % num_nodes, dst))


def edge_ids(sampler, g, seeds=(0,)):
    return [sorted(it.edata[dgl.EID].tolist()) for it in sampler.sample(g, torch.tensor(seeds))[2]]


def replaced(g, edge, value):
    g.edata["w"] = g.edata["w"].index_fill(0, torch.tensor(edge), value)


WRITES = {
    "replaced": replaced,
    "in place": lambda g, edge, value: g.edata["w"][edge].fill_(value),
    "through data": lambda g, edge, value: g.edata["w"].data[edge].fill_(value),
    "through NumPy": lambda g, edge, value: g.edata["w"].numpy().put(edge, value),
}


# All values of a small graph are compared, and only those that a batch needs of a large one.
@pytest.mark.parametrize("num_nodes", [3, 1000])
@pytest.mark.parametrize("inference", [False, True])
@pytest.mark.parametrize("write", WRITES)
@pytest.mark.parametrize("argument, dtype", [("mask", torch.bool), ("prob", torch.float32)])
def test_every_kind_of_write_is_seen(num_nodes, inference, write, argument, dtype):
    g, sampler = chains(num_nodes), ours.NeighborSampler([3, 3], **{argument: "w"})
    with torch.inference_mode(inference):
        g.edata["w"] = torch.ones(g.num_edges(), dtype=dtype)
        assert edge_ids(sampler, g) == [[0, 1, 2, 3, 4, 5], [0, 1, 2]]
        WRITES[write](g, 4, 0)
        assert edge_ids(sampler, g) == [[0, 1, 2, 3, 5], [0, 1, 2]]
        WRITES[write](g, 4, 1)
        assert edge_ids(sampler, g) == [[0, 1, 2, 3, 4, 5], [0, 1, 2]]
        WRITES[write](g, 8, 0)
        assert edge_ids(sampler, g) == [[0, 1, 2, 3, 4, 5], [0, 1, 2]]
        assert edge_ids(sampler, g, [2])[1] == [6, 7]


def test_a_used_sampler_draws_what_a_new_one_does():
    torch.manual_seed(0)
    g, used = dgl.rand_graph(3000, 15000), ours.NeighborSampler([2, 2], prob="w")
    # The weights are a strided column that requires grad.
    g.edata["w"] = torch.rand(15000, 2, requires_grad=True)[:, 1:]
    for step in range(30):
        g.edata["w"].data[torch.randint(15000, (300,))] = 10 * torch.rand(300, 1)
        batches = []
        for sampler in used, ours.NeighborSampler([2, 2], prob="w"):
            torch.manual_seed(step)
            batches.append(edge_ids(sampler, g, [step]))
        assert batches[0] == batches[1]


def test_values_that_became_invalid_are_refused_every_time():
    g, sampler = chains(3), ours.NeighborSampler([3], prob="w")
    g.edata["w"] = torch.ones(9)
    sampler.prepare(g)
    g.edata["w"][0] = -1
    for _ in range(2):
        with pytest.raises(ValueError, match="weight"):
            edge_ids(sampler, g)
    del g.edata["w"]
    with pytest.raises(ValueError, match="no edges have"):
        edge_ids(sampler, g)


def test_a_mask_that_changes_is_seen_and_holds_only_for_its_own_edge_type():
    g = dgl.heterograph({("a", "to", "b"): ([0, 1], [0, 0]), ("b", "back", "a"): ([0, 0], [0, 1])})
    sampler, seeds = ours.NeighborSampler([-1], mask="kept"), {"a": [0, 1], "b": [0]}

    def sampled():
        (block,) = sampler.sample(g, seeds)[2]
        return [block.edges[name].data[dgl.EID].tolist() for name in ("to", "back")]

    g.edges["to"].data["kept"] = torch.tensor([True, False])
    assert sampled() == [[0], [0, 1]]
    g.edges["to"].data["kept"][1] = True
    assert sampled() == [[0, 1], [0, 1]]
    g.edges["to"].data["kept"] = torch.tensor([False, True])
    assert sampled() == [[1], [0, 1]]


def test_a_persistent_worker_sees_a_write_to_shared_memory():
    g, sampler = chains(3), ours.NeighborSampler([3], mask="kept")
    g.edata["kept"] = torch.ones(9, dtype=torch.bool).share_memory_()
    sampler.prepare(g)
    loader = dgl.dataloading.DataLoader(g, [0], sampler, num_workers=1, persistent_workers=True)
    assert [block.num_edges() for _, _, (block,) in loader] == [3]
    g.edata["kept"][1] = False
    assert [block.num_edges() for _, _, (block,) in loader] == [2]


def test_attributes_can_be_read_and_set():
    g, fanouts = chains(3), [1]
    g.edata["train"], g.edata["test"] = torch.arange(9) < 2, torch.arange(9) == 2
    sampler = ours.NeighborSampler(fanouts, mask="train", replace=0)
    theirs = dgl.dataloading.NeighborSampler(fanouts, mask="train", replace=0)
    for name in "fanouts", "edge_dir", "prob", "replace", "fused", "output_device":
        assert getattr(sampler, name) == getattr(theirs, name)
    assert len(edge_ids(sampler, g)[0]) == 1
    fanouts[0] = 4
    assert edge_ids(sampler, g) == [[0, 1]]
    sampler.prob, sampler.replace = "test", True
    assert edge_ids(sampler, g) == [[2] * 4]
    sampler.prob, sampler.fanouts = None, [0, -1]
    assert edge_ids(sampler, g) == [[], [0, 1, 2]]
    sampler.edge_dir = "out"
    with pytest.raises(ValueError, match="edge_dir"):
        edge_ids(sampler, g)


@pytest.mark.parametrize("dtype", [torch.bool, torch.float64])
def test_prob_and_mask_both_apply(dtype):
    g = chains(3)
    g.edata["w"], g.edata["kept"] = (torch.arange(9) != 0).to(dtype), torch.arange(9) != 2
    assert edge_ids(ours.NeighborSampler([3], prob="w", mask="kept"), g) == [[1]]


def test_each_graph_is_copied_once_and_is_not_kept_alive(monkeypatch):
    first, second, sampler = chains(3), homogeneous(), ours.NeighborSampler([-1])
    wanted = [edge_ids(sampler, g) for g in (first, second)]
    monkeypatch.delattr("graph_sampling.Graph.builder")
    assert [edge_ids(sampler, g) for g in (first, second)] == wanted
    for clone in copy.deepcopy, lambda it: pickle.loads(pickle.dumps(it)):
        assert edge_ids(*clone((sampler, second))) == wanted[1]
    reference = weakref.ref(first)
    del first
    gc.collect()
    assert reference() is None
