"""LABOR in the core sampler. The Rust tests check its distribution."""

import pickle

import numpy as np
import pytest
from common import DESTINATIONS, NODES, SOURCES, epoch_of, plain, rich
from graph_sampling import Graph, NeighborSampler

# Nodes 0 to 9 all have the 30 neighbours from 10 on.
SHARED = Graph.from_edges(40, *np.mgrid[10:40, :10].reshape(2, -1))


@pytest.mark.parametrize("layout", ["blocks", "subgraph"])
def test_nodes_keep_their_fanout_and_batches_are_smaller(layout):
    def count_nodes(**options):
        sampler, total = NeighborSampler(plain(), [3, 3], layout=layout, **options), 0
        for batch in sampler.loader(range(NODES), batch_size=10).epoch(0):
            assert np.array_equal(batch.nodes[batch.src], SOURCES[batch.edge_ids])
            assert np.array_equal(batch.nodes[batch.dst], DESTINATIONS[batch.edge_ids])
            for block in batch.blocks:
                degrees = np.bincount(DESTINATIONS, minlength=NODES)[batch.nodes[block.rows]]
                assert np.array_equal(np.diff(block.offsets), degrees.clip(max=3))
                assert len(set(block.edge_ids)) == block.num_edges
            total += batch.num_nodes
        return total

    labor, dependent = count_nodes(labor=True), count_nodes(labor=True, layer_dependency=True)
    assert dependent < labor < 0.9 * count_nodes()


def test_nodes_with_the_same_neighbours_pick_the_same_in_each_batch():
    sampler = NeighborSampler(SHARED, [3], labor=True)
    picks = {tuple(sampler.sample(range(10), epoch=epoch).nodes[10:]) for epoch in range(4)}
    assert [*map(len, picks)] == [3] * 4


def test_with_layer_dependency_a_smaller_fanout_picks_among_a_larger_one():
    def counts(**options):
        sampler = NeighborSampler(SHARED, [5, 3], labor=True, **options)
        return {sampler.sample(range(10), epoch=epoch).num_nodes for epoch in range(4)}

    assert counts(layer_dependency=True) == {15} != counts()


def test_a_pickled_loader_gives_the_same_batches():
    def loader(**options):
        return NeighborSampler(graph, [3, 2], **options).loader({"user": range(40)}, batch_size=16)

    graph = rich()
    first = loader(labor=True, layer_dependency=True)
    again = epoch_of(pickle.loads(pickle.dumps(first)), graph)
    assert again == epoch_of(first, graph) != epoch_of(loader(labor=True), graph)


@pytest.mark.parametrize(
    "options, error, words",
    [
        ({"labor": True, "replace": True}, ValueError, "labor and replace"),
        ({"layer_dependency": True}, ValueError, "labor must be set"),
        ({"labor": "yes"}, TypeError, "labor"),
        ({"labor": True, "layer_dependency": None}, TypeError, "layer_dependency"),
    ],
)
def test_refusals(options, error, words):
    with pytest.raises(error, match=words):
        NeighborSampler(SHARED, [2], **options)
