"""Each option of the graph, the sampler and the loader reaches the library."""

import numpy as np
import pytest
from common import (
    DESTINATIONS,
    EDGES,
    HUB,
    NODES,
    SOURCES,
    TIMES,
    X,
    assert_frees_the_nodes,
    contents,
    epoch_of,
    plain,
    rich,
)
from graph_sampling import Cpu, Csr, Graph, Negatives, NeighborSampler, Temporal

DEGREES = np.bincount(DESTINATIONS, minlength=NODES)
STAR = Graph.from_edges(7, range(1, 7), [0] * 6)


def picked(graph, fanouts=(-1,), **options):
    return NeighborSampler(graph, fanouts, **options).sample([0]).edge_ids.tolist()


@pytest.mark.parametrize("layout", ["blocks", "subgraph"])
def test_blocks_describe_the_sampled_edges(layout):
    graph = plain().with_node_features("x", X).with_edge_features("time", TIMES)
    batch = NeighborSampler(graph, [4, 3], layout=layout).sample([9, 3])
    assert batch.nodes[:2].tolist() == [9, 3] and batch.seed_numbers is batch.pairs is None
    assert np.array_equal(batch.node_features("x"), X[batch.nodes])
    assert np.array_equal(batch.edge_features("time"), TIMES[batch.edge_ids])
    counts = batch.node_types[0].counts
    assert (batch.num_seeds, batch.num_nodes, batch.num_edges) == (2, counts[2], len(batch.src))
    for hop, (block, fanout) in enumerate(zip(batch.blocks, [4, 3], strict=True)):
        assert (block.num_dst, block.num_src) == counts[hop : hop + 2]
        assert block.rows == range(2 * (hop and layout == "subgraph"), block.num_dst)
        assert np.array_equal(block.src_nodes[block.src], SOURCES[block.edge_ids])
        assert np.array_equal(block.dst_nodes[block.dst], DESTINATIONS[block.edge_ids])
        assert np.array_equal(block.edge_ids, batch.edge_ids[block.edge_range])
        degrees = DEGREES[batch.nodes[block.rows]]
        assert np.array_equal(np.diff(block.offsets), np.minimum(degrees, fanout))


def test_draws_depend_on_the_seed_the_epoch_and_the_batch_alone():
    def draw(seed=0, device="cpu", **place):
        sampler = NeighborSampler(plain(device=device), [3, 3], seed=seed)
        return tuple(sampler.sample(range(9), **place).edge_ids)

    assert draw() == draw(device=Cpu(threads=3))
    assert len({draw(), draw(2**64 - 1), draw(epoch=1), draw(batch=1)}) == 4
    loader = NeighborSampler(plain(), [3, 3]).loader([*range(9)] * 3, batch_size=9)
    assert tuple(loader.batch(4, 2).edge_ids) == draw(epoch=4, batch=2)


def test_attributes_choose_the_eligible_edges():
    assert len(picked(STAR, [9], replace=True)) == 9
    assert picked(STAR.with_weights(np.float32([0, 1, 0, 2, 0, 0]))) == [1, 3]
    assert picked(STAR.with_tag_bias([0, 1, 2, 0, 1, 2], [0, 0, 1.5])) == [2, 5]
    assert picked(STAR.with_mask([True] + [False] * 5)) == [0]
    typed = STAR.with_edge_types([1, 0, 1, 2, 2, 2], 3)
    assert picked(typed, [[1, -1, 0]]) == picked(typed, [0], relation_fanouts={"edge": [[1, 2, 0]]})
    assert picked(typed, [[1, -1, 0]]) == [1, 0, 2]


@pytest.mark.parametrize("kind", [int, float])
def test_time(kind):
    def seen(graph, cutoffs, **options):
        sampler = NeighborSampler(graph, [options.pop("fanout", -1)], temporal=Temporal(**options))
        return sampler.loader([0], cutoffs=cutoffs).batch(0, 0).edge_ids.tolist()

    graph, cutoffs = STAR.with_edge_times(np.arange(6, dtype=kind)), [kind(3)]
    assert seen(graph, cutoffs) == [0, 1, 2, 3]
    assert seen(graph, cutoffs, strict=True) == [0, 1, 2]
    assert seen(graph, cutoffs, window=kind(1)) == [2, 3]
    assert seen(graph, cutoffs, latest=True, fanout=1) == [3]
    assert seen(STAR.with_node_times(np.array([2, 1, 2, 3, 4, 5, 6], kind)), None) == [0, 1]


def test_kinds_of_subgraph_and_disjoint_mode():
    triangle = Graph.from_edges(3, [1, 2, 1], [0, 0, 2])
    assert picked(triangle, subgraph="sampled") == [0, 1]
    assert picked(triangle, subgraph="bidirectional") == [0, 1, 0, 1]
    assert picked(triangle, subgraph="induced") == [0, 1, 2]
    batch = NeighborSampler(triangle, [-1], disjoint=True).sample([0, 2])
    assert batch.nodes.tolist() == [0, 2, 1, 2, 1] and batch.seed_numbers.tolist() == [
        0,
        1,
        0,
        0,
        1,
    ]


def test_a_heterogeneous_graph():
    graph = rich()
    assert (graph.num_nodes, graph.num_edges) == (NODES + 50, 3 * EDGES)
    buys, follows = graph.relation("buys"), graph.relation("follows")
    assert (buys.src_type, buys.dst_type, buys.reverse) == ("user", "item", "bought_by")
    assert buys.has_mask and buys.has_times and not buys.has_weights and follows.has_weights
    assert (follows.num_edge_types, follows.max_in_degree) == (3, DEGREES.max())
    assert [nodes.has_times for nodes in graph.node_types] == [False, True]

    sampler = NeighborSampler(graph, [2, 2], relation_fanouts={"follows": [0, 0]})
    batch = sampler.loader({"item": [4, 5], "user": [6]}).batch(0, 0)
    users, items, edges = batch.node_type("user"), batch.node_type("item"), batch.relation("buys")
    assert (users.num_seeds, items.num_seeds, batch.inputs.tolist()) == (1, 2, [2, 0, 1])
    assert len(batch.relation("follows").src) == 0 and len(edges.src) > 0
    assert np.array_equal(users.ids[edges.src], SOURCES[edges.edge_ids])
    assert np.array_equal(items.ids[edges.dst], DESTINATIONS[edges.edge_ids] % 50)
    assert np.array_equal(users.features("x"), X[users.ids])
    assert np.array_equal(edges.features("late"), TIMES[edges.edge_ids] > 50)
    for name in ("nodes", "seed_numbers", "src", "dst", "edge_ids", "blocks"):
        with pytest.raises(ValueError, match="name one with batch"):
            getattr(batch, name)


def test_a_relation_from_a_matrix():
    builder = Graph.builder().node_type("a", 3).node_type("b", 1)
    graph = builder.relation_from_csr(("a", "to", "b"), Csr((1, 3), [0, 2], [2, 0])).build()
    batch = NeighborSampler(graph, [-1]).loader({"b": [0]}).batch(0, 0)
    assert batch.node_type("a").ids.tolist() == [2, 0] and batch.src.tolist() == [0, 1]


def test_the_builder_copies_each_relation_at_once_and_widens_it_later():
    scratch, builder = np.array([0, 1], np.int32), Graph.builder().node_type("a", 3)
    builder.relation(("a", "first", "a"), scratch, np.zeros(2, np.int32))
    scratch[:] = 2
    builder.relation(("a", "second", "a"), scratch, np.zeros(2, np.int64))
    batch = NeighborSampler(builder.build(), [-1]).sample([0])
    assert [batch.nodes[each.src].tolist() for each in batch.relations] == [[0, 1], [2, 2]]
    assert batch.nodes.dtype == np.int64


def test_only_sampled_edges_are_listed_by_hop():
    assert NeighborSampler(STAR, [2, 1]).sample([0]).blocks[1].edge_range == range(2, 3)
    block = NeighborSampler(STAR, [2], subgraph="bidirectional").sample([0]).blocks[0]
    with pytest.raises(ValueError, match="by hop"):
        _ = block.edge_range


def test_links():
    graph = Graph.from_edges(4, [0, 1, 2, 3], [1, 0, 1, 0])
    sampler = NeighborSampler(graph, [-1])
    for exclude, left in [("nothing", 4), ("targets", 3), ("targets_and_reverses", 2)]:
        for links in ({"edges": [0]}, {"pairs": ([0], [1])}, {"pairs": np.array([[0], [1]])}):
            assert sampler.link_loader(**links, exclude=exclude).batch(0, 0).num_edges == left

    def pairs(negatives):
        batch = sampler.link_loader(edges=[2], negatives=negatives).batch(0, 0)
        assert (batch.pairs.relation, batch.pairs.num_positive) == ("edge", 1)
        return list(zip(batch.nodes[batch.pairs.src], batch.nodes[batch.pairs.dst], strict=True))

    only = np.eye(4)
    binary = Negatives.binary(2, src_weights=only[3], dst_weights=only[2])
    assert pairs(binary) == [(2, 1), (3, 2), (3, 2)]
    triplet = Negatives.triplet(20, dst_weights=only[1] + only[3], filtered=True)
    assert pairs(triplet) == [(2, 1)] + [(2, 3)] * 20


def test_seed_nodes_can_exclude_edges():
    for edges in ([0, 2, 5], {"edge": [0, 2, 5]}):
        loader = NeighborSampler(STAR, [-1]).loader([0], exclude_edges=edges)
        assert loader.batch(0, 0).edge_ids.tolist() == [1, 3, 4]


def test_a_reverse_relation_of_your_own():
    builder = Graph.builder().node_type("a", 1).node_type("b", 1)
    graph = builder.relation(("a", "to", "b"), [0], [0]).relation(("b", "back", "a"), [0], [0])
    loader = NeighborSampler(graph.build(), [-1]).link_loader(
        edges=[0], relation="to", reverse_relation="back", exclude="targets_and_reverses"
    )
    assert loader.batch(0, 0).num_edges == 0


def test_epochs_and_resuming():
    graph = plain()
    sampler, seeds = NeighborSampler(graph, [2]), np.arange(50) * 2
    loader = sampler.loader(seeds, labels=-seeds, batch_size=8, shuffle=True)
    assert len(loader) == 7 and len(sampler.loader(seeds, batch_size=8, drop_last=True)) == 6
    order = np.concatenate([batch.inputs for batch in loader.epoch(0)])
    assert sorted(order) == list(range(50)) != order.tolist()
    assert all(np.array_equal(it.labels, -it.nodes[: it.num_seeds]) for it in loader.epoch(0))
    whole = epoch_of(loader, graph, 3)
    other = sampler.loader(seeds, labels=-seeds, batch_size=8, shuffle=True, workers=5, prefetch=1)
    assert whole == epoch_of(other, graph, 3) != epoch_of(loader, graph, 4)

    epoch = loader.epoch(3)
    next(epoch), next(epoch)
    epoch.close()
    assert epoch.position == 2 and list(epoch) == []
    assert [contents(batch, graph) for batch in loader.resume(3, epoch.position)] == whole[2:]


@pytest.mark.parametrize(("share", "total"), [("padded", 12), ("exact", 10)])
def test_ranks_share_an_epoch(share, total):
    sampler = NeighborSampler(plain(), [])
    options = {"batch_size": 3, "world_size": 3, "share": share}
    loaders = [sampler.loader(range(10), rank=rank, **options) for rank in range(3)]
    seeds = np.concatenate([batch.nodes for loader in loaders for batch in loader.epoch(0)])
    assert len(seeds) == total and set(seeds) == set(range(10))


def test_other_libraries_forms_are_pointed_to_ours():
    with pytest.raises(TypeError, match="sources, destinations"):
        NeighborSampler(STAR, [1]).link_loader([(0, 1), (2, 3)])
    with pytest.raises(TypeError, match="relation_fanouts"):
        NeighborSampler(STAR, {"edge": [1]})


@pytest.mark.parametrize("layout", ["blocks", "subgraph"])
def test_keeping_the_seeds_does_not_keep_the_other_nodes(layout):
    sampler = NeighborSampler(Graph.from_edges(len(HUB[0]), *HUB), [-1], layout=layout)

    def sample(keep):
        batch = sampler.sample([7, 0])
        assert keep(batch).tolist() == [7, 0]
        return batch.nodes, keep(batch)

    assert_frees_the_nodes(lambda: sample(lambda batch: batch.seeds))
    assert_frees_the_nodes(lambda: sample(lambda batch: batch.blocks[0].dst_nodes))
    with pytest.raises(AssertionError):
        assert_frees_the_nodes(lambda: sample(lambda batch: batch.nodes[:2]))
