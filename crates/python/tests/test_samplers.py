"""The samplers other than the neighbour sampler. The Rust tests check their distributions."""

import pickle

import numpy as np
import pytest
from common import DESTINATIONS, NODES, SOURCES, X, described, listed, other_loaders, plain, rich
from graph_sampling import ClusterSampler, HgtSampler, PinSageSampler, SaintSampler, WalkSampler

NAMES = list(other_loaders(rich()))


@pytest.mark.parametrize("name", NAMES)
def test_a_loader_resumes_shares_and_pickles(name):
    graph = rich()

    def epoch(loader, number=1, position=0):
        return [described(it, graph) for it in loader.resume(number, position)]

    loader = other_loaders(graph, shuffle=True)[name]
    whole = epoch(loader)
    assert len(whole) == len(loader) == 4
    assert epoch(loader, 2) != whole
    assert epoch(pickle.loads(pickle.dumps(loader)), position=3) == whole[3:]
    second = other_loaders(rich(id_dtype="int32"), shuffle=True, rank=1, world_size=2, workers=1)
    assert epoch(second[name]) == whole[1::2]


def test_walks_follow_their_edge_ids():
    sampler = WalkSampler(plain(), 6, stop_probability=[0, 0, 0, 0.5, 0, 1], edge_ids=True, seed=3)
    walks = sampler.sample(np.arange(NODES), epoch=2)
    assert set(walks.lengths) == {3, 5}
    taken = np.arange(6) < walks.lengths[:, None]
    assert (walks.edge_ids[~taken] == -1).all()
    assert listed(SOURCES[walks.edge_ids[taken]]) == listed(walks.nodes[:, :-1][taken])
    assert listed(DESTINATIONS[walks.edge_ids[taken]]) == listed(walks.nodes[:, 1:][taken])
    (again,) = sampler.loader(range(NODES)).epoch(2)
    assert listed(again.nodes) == listed(walks.nodes)


@pytest.mark.parametrize(
    "make",
    [
        lambda graph: ClusterSampler(graph, np.arange(NODES) % 8).loader(),
        lambda graph: SaintSampler(graph, "edge", 20).loader(8),
        lambda graph: HgtSampler(graph, [9]).loader(range(8), batch_size=1),
        lambda graph: PinSageSampler(graph, 3).loader(range(8), batch_size=1),
    ],
)
def test_batches_have_the_rows_that_a_table_has_now(make):
    torch = pytest.importorskip("torch")
    table = torch.from_numpy(X.copy())
    for batch in make(plain().with_node_features("x", table)).epoch(0):
        assert listed(batch.node_features("x")) == table[batch.nodes].tolist()
        table += 1


def test_the_norms_undo_the_bias_of_the_draws():
    sampler = SaintSampler(plain(), "walk", 30, walk_length=2).with_norms(500, steps=50)
    losses, messages, visits = np.zeros(NODES), np.zeros(NODES), np.zeros(NODES)
    for batch in sampler.loader(2000).epoch(0):
        losses[batch.nodes] += batch.node_features("node_norm") / 2000
        visits[batch.nodes] += 1
        np.add.at(messages, batch.nodes[batch.dst], batch.edge_features("edge_norm"))
    np.testing.assert_allclose(losses, 1 / NODES, rtol=0.25)
    np.testing.assert_allclose(messages / visits, np.bincount(DESTINATIONS), rtol=0.25)


@pytest.mark.parametrize(
    "call, error, message",
    [
        (lambda g: WalkSampler(g, 2, p=0), ValueError, "p is 0"),
        (lambda g: WalkSampler(g, 2, q=float("nan")), ValueError, "q is NaN"),
        (lambda g: WalkSampler(g, -1), ValueError, "length"),
        (lambda g: WalkSampler(g, 2).sample([0, -1]), IndexError, r"starts\[1\] is -1"),
        (lambda g: WalkSampler(g, 2).sample(np.ones(NODES, bool)), TypeError, "starts"),
        (lambda g: WalkSampler(g, 2**40).sample([0]), ValueError, "steps"),
        (lambda g: WalkSampler(rich(), 2), ValueError, "needs a metapath"),
        (lambda g: WalkSampler(rich(), 2, metapath=["buys"]), ValueError, "does not chain"),
        (lambda g: ClusterSampler(g, [0, 1]), ValueError, "partition"),
        (lambda g: ClusterSampler(g, [-1] * NODES, 2), IndexError, r"partition\[0\] is -1"),
        (lambda g: ClusterSampler(g, [0] * NODES).sample([-1]), IndexError, r"parts\[0\] is -1"),
        (lambda g: SaintSampler(g, "nodes", 1), ValueError, "mode"),
        (lambda g: SaintSampler(g, "walk", 1), TypeError, "walk_length"),
        (lambda g: SaintSampler(g, "node", 2**40), ValueError, "draws is"),
        (lambda g: SaintSampler(g, "node", 2).loader(4, batch_size=2), ValueError, "give draws"),
        (lambda g: HgtSampler(rich(), {"user": [1], "item": [1, 1]}), ValueError, "2 hops"),
        (lambda g: PinSageSampler(g, 1, stop_probability=2), ValueError, "from 0 to 1"),
    ],
)
def test_errors_name_their_cause(call, error, message):
    with pytest.raises(error, match=message):
        call(plain())
