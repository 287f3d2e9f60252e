"""Sharded graphs and features, in several processes. Each test's job asserts on every rank."""

import itertools
import os
import pickle
import signal
import time

import graph_sampling as gs
import numpy as np
import pytest
import torch
import torch.distributed as dist
from common import DESTINATIONS, EDGES, NODES, SOURCES, X, epoch_of, listed, plain, rich
from graph_sampling import Graph, Negatives, NeighborSampler, Temporal, layers
from graph_sampling.distributed import ShardedFeatures, ShardedGraph, share
from graph_sampling.pyg import LinkNeighborLoader, NeighborLoader
from ranks import on_ranks
from torch.utils.data import DistributedSampler
from torch_geometric.data import Data, HeteroData
from torch_geometric.transforms import Compose

SEEDS, PAIRS = torch.arange(37), torch.from_numpy(np.stack([SOURCES, DESTINATIONS])[:, :29])
BUYS, PURCHASES = ("user", "buys", "item"), torch.stack([PAIRS[0], PAIRS[1] % 50])
# The graph has no edges of this type.
LIKES = "item", "likes", "item"


@pytest.fixture
def folder(tmp_path):
    plain().with_node_features("x", X).save(tmp_path / "plain")
    rich().save(tmp_path / "rich")
    # One row has nearly all the edges, so that some ranks own none.
    star = Graph.from_edges(NODES, SOURCES, np.where(np.arange(EDGES) < 5, DESTINATIONS, 3))
    star.save(tmp_path / "star")
    return tmp_path


def both(folder, name, **options):
    return ShardedGraph.from_file(folder / name, **options), Graph.from_file(folder / name)


def described(batches):
    def plainly(value):
        return (value.dtype, value.tolist()) if torch.is_tensor(value) else value

    return [
        [{name: plainly(it) for name, it in store.items()} for store in batch.stores]
        for batch in batches
    ]


def nodes(graph, kind="padded", data=None, seeds=SEEDS, **options):
    options = {"batch_size": 4, "shuffle": True, "seed": 1, **share(kind), **options}
    return NeighborLoader(data or Data(), [3, 2], seeds, graph=graph, **options)


def pyg_loaders(simple, typed, star):
    common = {"batch_size": 4, "shuffle": True, "seed": 1, **share()}
    timed = {"graph": typed, "time_attr": "time", **common}
    hidden = {"edge_label_index": PAIRS, "graph": simple, "exclude": "targets_and_reverses"}
    yield nodes(simple)
    yield nodes(simple, "exact", Data(y=torch.arange(NODES), w=torch.arange(EDGES)), disjoint=True)
    yield nodes(simple, labor=True, drop_last=True)
    yield nodes(simple, replace=True, subgraph_type="bidirectional")
    yield nodes(star, "exact", labor=True)
    yield NeighborLoader(
        Data(), [-1], SEEDS, graph=simple, sampler=DistributedSampler(SEEDS), batch_size=4, seed=1
    )
    yield NeighborLoader(HeteroData(), [2, 2], ("user", SEEDS), graph=typed, **common)
    yield NeighborLoader(HeteroData(), [2, 2], ("item", SEEDS), temporal_strategy="last", **timed)
    yield LinkNeighborLoader(Data(), [9, 2], neg_sampling="binary", **hidden, **common)
    yield LinkNeighborLoader(Data(), [9], neg_sampling="triplet", disjoint=True, **hidden, **common)
    yield LinkNeighborLoader(
        HeteroData(),
        [4, 2],
        (BUYS, PURCHASES),
        edge_label_time=torch.arange(29) * 3,
        neg_sampling="binary",
        exclude="targets_and_reverses",
        **timed,
    )
    yield LinkNeighborLoader(HeteroData(), [2], (LIKES, PAIRS % 50), graph=typed, **common)


def equal_batches(folder):
    names = ("plain", "rich", "star")
    sharded, whole = zip(*(both(folder, it, cache_bytes=1000) for it in names), strict=True)
    for mine, wanted in zip(pyg_loaders(*sharded), pyg_loaders(*whole), strict=True):
        assert described(mine) == described(wanted) != []
        if mine._inputs.edge_type != LIKES:
            assert mine.state_dict() == wanted.state_dict()

    def blocks(graph):
        sampler = NeighborSampler(graph, [3, 2], temporal=Temporal(window=40), per_seed=True)
        options = {"relation": "buys", "cutoffs": np.arange(29) + 50, "batch_size": 4, **share()}
        loader = sampler.link_loader(PURCHASES, negatives=Negatives.triplet(2), **options)
        one = sampler.sample({"item": [dist.get_rank()]}).relation("buys")
        return epoch_of(loader, graph, 2), listed(one.edge_ids), listed(one.times)

    def layered(graph):
        loader = layers.NodeLoader(graph, [3, 2], SEEDS, batch_size=4, seed=1, **share())
        return [batch.features["x"].tolist() for batch in loader]

    assert blocks(sharded[1]) == blocks(whole[1])
    assert layered(sharded[0]) == layered(whole[0])
    assert sharded[1].node_types == whole[1].node_types
    assert sharded[1].relation("follows") == whole[1].relation("follows")


@pytest.mark.parametrize("count", [1, 2, 3, 5])
def test_batches_are_those_of_the_whole_graph(count, folder):
    on_ranks(count, folder, equal_batches)


def interleave(folder):
    sharded, whole = both(folder, "plain")
    outer, expected = nodes(sharded, batch_size=1), described(nodes(whole, batch_size=1))
    inner, found = nodes(sharded, "exact"), []
    for step, batch in enumerate(outer):
        found += described([batch])
        # All ranks leave another loader's epoch, with its next batches under way.
        next(iter(inner))
        dist.all_reduce(torch.zeros(1))
        if step == 6:
            state = outer.state_dict()
    (resumed := nodes(ShardedGraph.from_file(folder / "plain"), batch_size=1)).load_state_dict(
        state
    )
    assert (found, described(resumed)) == (expected, expected[7:])


def test_loaders_interleave_and_resume(folder):
    on_ranks(2, folder, interleave, backend=None)


def traffic(folder):
    found = []
    for cache_bytes in (0, 2000, 10**6):
        graph = ShardedGraph.from_file(folder / "plain", cache_bytes=cache_bytes)
        batches = iter(nodes(graph, batch_size=1, seeds=torch.arange(16)))
        before = graph._channel.sent_bytes, graph._channel.exchanges
        assert len(list(batches)) == 8
        found.append((graph._channel.sent_bytes - before[0], graph._channel.exchanges - before[1]))
    return found


def test_batches_share_their_exchanges_and_the_cache_saves_bytes(folder):
    sizes, exchanges = np.sum(on_ranks(2, folder, traffic), axis=0).T
    assert sizes[0] > sizes[1] > sizes[2]
    # Making the loader takes two. Each four batches take two in each hop, and two for their rows.
    assert exchanges.tolist() == [2 * (2 + 2 * 6)] * 3


def make_mistakes(folder):
    rank = dist.get_rank()
    for path, error, message in [
        (["plain", "star"][rank], ValueError, "disagree on the store"),
        (["plain", "missing"][rank], ValueError, "missing is not a store"),
    ]:
        with pytest.raises(error, match=message):
            ShardedGraph.from_file(folder / path)
    graph, whole = both(folder, "plain")
    for options, error, message in [
        ({"seeds": SEEDS + rank * 170}, IndexError, r"\[30\] is 200"),
        ({"seeds": SEEDS.double() if rank else SEEDS}, TypeError, "input_nodes"),
        ({"seeds": SEEDS + rank}, ValueError, "disagree on the checksum of the inputs"),
        ({"seed": rank}, ValueError, "disagree on the random seed"),
        ({"replace": bool(rank)}, ValueError, "disagree on replace: rank 0 has False, but rank 1"),
        ({"batch_size": 4 + rank}, ValueError, "disagree on batch_size"),
        ({"subgraph_type": "induced"}, ValueError, "an induced subgraph needs the whole graph"),
        ({"data": Data(w=torch.ones(EDGES)), "weight_attr": "w"}, ValueError, "weight_attr"),
        ({"data": Data(t=torch.arange(NODES)), "time_attr": "t"}, ValueError, "time_attr"),
        ({"data": Data(edge_index=PAIRS)}, ValueError, "data.edge_index"),
        ({"feature_cache": 10}, ValueError, "feature_cache"),
    ]:
        with pytest.raises(error, match=message):
            next(iter(nodes(graph, **options)))
    with pytest.raises(TypeError, match="seeds|input_nodes"):
        layers.NodeLoader(graph, [3], SEEDS.double() if rank else SEEDS, **share())
    sampler, filtered = NeighborSampler(graph, [2]), Negatives.binary(1, filtered=True)
    for call, message in [
        (lambda: LinkNeighborLoader(Data(), [2], graph=graph), "edge_label_index"),
        (lambda: sampler.link_loader(edges=[0]), "links as edge ids"),
        (lambda: sampler.link_loader(PAIRS, negatives=filtered), "filtering negatives"),
        (lambda: sampler.loader([0], exclude_edges=[5]), "exclude_edges"),
        (lambda: NeighborSampler(graph, [2], reduce_last_hop="x"), "reduce_last_hop"),
        (lambda: gs.WalkSampler(graph, 2), "the walk sampler"),
        (lambda: graph.with_weights(np.ones(EDGES)), "with_weights"),
        (lambda: graph.with_edge_features("w", [1]), 'the table "w"'),
        (lambda: graph.node_features("x"), "all of the table 'x'"),
        (lambda: graph.save(folder / "copy"), "save"),
    ]:
        with pytest.raises(ValueError, match=f"{message}.* needs the whole graph"):
            call()
    with pytest.raises(TypeError, match="cannot be pickled"):
        pickle.dumps(graph)
    assert described(nodes(graph)) == described(nodes(whole))


def test_a_mistake_on_one_rank_is_raised_on_all_and_the_graph_stays_usable(folder):
    on_ranks(2, folder, make_mistakes)


def leave(folder, how):
    loader = nodes(
        ShardedGraph.from_file(folder / "plain"), seeds=torch.arange(NODES), batch_size=2
    )
    if dist.get_rank() == 1:
        list(itertools.islice(loader, 3))
        if how == "killed":
            os.kill(os.getpid(), signal.SIGKILL)
        if how == "idle":
            while len(list(folder.glob("result-*"))) < 2:
                time.sleep(0.1)
            return
    with pytest.raises(RuntimeError, match="out of step" if how == "restarts" else "another rank"):
        list(loader)


@pytest.mark.parametrize("how", ["killed", "idle", "restarts"])
def test_a_rank_that_leaves_makes_the_others_raise(how, folder):
    codes = [0, -signal.SIGKILL * (how == "killed"), 0]
    on_ranks(3, folder, leave, how, exit_code=codes, seconds=8 if how == "idle" else 60)


def fetch_ahead(folder):
    table = torch.from_numpy(X.copy())
    features, (sharded, whole) = ShardedFeatures.from_table(table), both(folder, "star")
    expected = described(nodes(whole, data=Data(rows=table)))
    fetch, sent = features.transform("rows"), []
    for graph, cache_bytes in [(whole, 0), (sharded, 500), (whole, 10**6)]:
        features.cache(cache_bytes, graph)
        before = features._channel.sent_bytes
        assert described(nodes(graph, transform=fetch)) == expected
        sent.append(features._channel.sent_bytes - before)
    assert sent[0] > sent[1] > sent[2] == 0

    # The next batch's rows have been asked for, but the state counts only what was given out.
    loader = nodes(whole, transform=Compose([fetch, lambda data: data]))
    before, _ = features._channel.exchanges, next(batches := iter(loader))
    features.fetch([])
    assert (features._channel.exchanges - before, loader.state_dict()["position"]) == (6, 1)
    assert described(batches) == expected[1:]
    assert described(nodes(whole, transform=Compose([lambda data: data, fetch]))) == expected

    if dist.get_rank() == 1:
        features._rows += 1
    with pytest.raises(RuntimeError, match="call cache again"):
        features.fetch([0])
    features.cache(10**6, whole)
    assert features.fetch([0, NODES - 1]).equal(torch.stack([table[0], table[-1] + 1]))
    features.cache(0, whole)
    with pytest.raises(RuntimeError, match="written to while"):
        for _ in nodes(whole, transform=fetch):
            features._rows += 1


def test_sharded_features_are_cached_and_fetched_ahead(folder):
    on_ranks(2, folder, fetch_ahead, backend=None)


def in_a_subgroup(folder):
    group = dist.new_group([0, 2])
    if dist.get_rank() != 1:
        sharded, whole = both(folder, "plain", group=group)
        assert described(nodes(sharded, **share(group=group))) == described(
            nodes(whole, **share(group=group))
        )


def test_a_graph_can_be_sharded_over_some_ranks(folder):
    on_ranks(3, folder, in_a_subgroup)
