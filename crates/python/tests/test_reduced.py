"""A reduced last hop, against NumPy's reduction of the batch that has that hop."""

import pickle

import numpy as np
import pytest
import torch
from common import EDGES, NODES, TIMES, listed, plain, rich
from graph_sampling import Graph, Negatives, NeighborSampler, Temporal

VALUES = np.random.default_rng(3).normal(size=(NODES, 2, 3)).astype(np.float32)
LAYOUTS = pytest.mark.parametrize("layout", ["blocks", "subgraph"])


def read_only(values):
    return np.broadcast_to(values, values.shape)


def assert_reduces(batch, whole, tables, layout="blocks", reduction="mean"):
    """`whole` has the last hop that `batch` has reduced. `tables` has each node type's values."""
    for nodes, all_nodes in zip(batch.node_types, whole.node_types, strict=True):
        assert nodes.counts == all_nodes.counts[:-1]
        assert listed(nodes.ids) == listed(all_nodes.ids[: nodes.counts[-1]])
    for edges, all_edges in zip(batch.relations, whole.relations, strict=True):
        kept = [listed(block.edge_ids) for block in edges.blocks]
        assert kept == [listed(block.edge_ids) for block in all_edges.blocks[:-1]]
        picks = all_edges.blocks[-1] if layout == "blocks" else all_edges
        rows = tables[edges.src_type][whole.node_type(edges.src_type).ids[picks.src]]
        sums = np.zeros((len(batch.node_type(edges.dst_type).ids), *rows.shape[1:]), np.float32)
        # This adds in the order of the picks, so the bytes must be equal.
        np.add.at(sums, picks.dst, rows.astype(np.float32))
        if reduction == "mean":
            sums = (sums.T / np.bincount(picks.dst, minlength=len(sums)).clip(1).astype("f4")).T
        np.testing.assert_array_equal(edges.reduced, sums, strict=True)


def samplers(graph, fanouts, reduction="mean", **options):
    reducing = {"reduce_last_hop": "h", "reduction": reduction}
    return [NeighborSampler(graph, fanouts, **options, **more) for more in (reducing, {})]


def epochs(graph, fanouts=(3, 4), **options):
    """An epoch's reduced batches, each with its whole batch."""
    loaders = [it.loader(range(40), batch_size=8) for it in samplers(graph, fanouts, **options)]
    return zip(*(loader.epoch(0) for loader in loaders), strict=True)


def by_type(graph, values):
    return {graph.node_types[0].name: values}


@LAYOUTS
@pytest.mark.parametrize("reduction", ["mean", "sum"])
@pytest.mark.parametrize("fanouts", [[4], [3, 2, 4], [2, -1], [2, 0]], ids=str)
@pytest.mark.parametrize("options", [{}, {"labor": True}, {"replace": True}, {"disjoint": True}])
def test_it_is_the_reduction_of_the_same_draws(layout, reduction, fanouts, options):
    # The mask leaves some nodes without a neighbour.
    graph = plain().with_mask(np.arange(EDGES) % 3 == 0).with_node_features("h", read_only(VALUES))
    for batch, whole in epochs(graph, fanouts, layout=layout, reduction=reduction, **options):
        assert_reduces(batch, whole, by_type(graph, VALUES), layout, reduction)
        assert np.array_equal(batch.node_features("h"), VALUES[batch.nodes])


@LAYOUTS
@pytest.mark.parametrize("attach", [read_only, np.array])
def test_types_links_and_time(layout, attach):
    graph, tables = rich(), {"user": VALUES, "item": VALUES[:50, 0, 0].astype(np.float16)}
    for name, values in tables.items():
        graph = graph.with_node_features("h", attach(values), node_type=name)
    for seeds in ({"user": [5, 5, 9], "item": [3]}, {"item": [3]}, {"item": []}):
        pair = [it.sample(seeds) for it in samplers(graph, [3, 2], layout=layout)]
        assert_reduces(*pair, tables, layout)
    for temporal, cutoffs in [(None, None), (Temporal(), TIMES[:20])]:
        links = {"relation": "buys", "negatives": Negatives.binary(), "cutoffs": cutoffs}
        batch, whole = (
            it.link_loader(edges=range(20), **links).batch(0, 0)
            for it in samplers(graph, [3, 2], layout=layout, temporal=temporal)
        )
        assert_reduces(batch, whole, tables, layout)
        assert listed(batch.pairs.dst) == listed(whole.pairs.dst)


@pytest.mark.parametrize("dtype", [torch.float16, torch.bfloat16])
@pytest.mark.parametrize("is_on_demand", [False, True])
def test_half_precision_is_added_in_float32(dtype, is_on_demand):
    # A tensor from inference mode has no version counter, so the workers skip it.
    with torch.inference_mode(is_on_demand):
        table = torch.tensor(VALUES).to(dtype)
    graph = plain().with_node_features("h", table)
    for batch, whole in epochs(graph):
        assert_reduces(batch, whole, by_type(graph, table.float().numpy()))


def write_to_one_row(table):
    table[101] += 1


@pytest.mark.parametrize(
    "make, change",
    [
        (np.array, write_to_one_row),
        (torch.tensor, write_to_one_row),
        (torch.tensor, lambda table: table.data.add_(1)),
        (torch.tensor, lambda table: table.share_memory_()),
        (torch.tensor, lambda table: table.share_memory_().add_(1)),
    ],
)
def test_a_batch_follows_changes_between_steps(make, change):
    table = make(VALUES)
    graph = plain().with_node_features("h", table)
    for batch, whole in epochs(graph, [3, -1]):
        assert_reduces(batch, whole, by_type(graph, np.array(table.tolist(), np.float32)))
        change(table)


def test_a_pickled_sampler_and_a_mapped_store(tmp_path):
    graph = plain().with_node_features("h", VALUES)
    graph.save(tmp_path / "store")
    reducing, whole = samplers(graph, [3, 2], "sum")
    mapped, _ = samplers(Graph.from_file(tmp_path / "store", mmap=True), [3, 2], "sum")
    for sampler in (pickle.loads(pickle.dumps(reducing)), mapped):
        batches = sampler.sample([4, 9]), whole.sample([4, 9])
        assert_reduces(*batches, by_type(graph, VALUES), reduction="sum")


@pytest.mark.parametrize(
    "table, words",
    [
        (torch.tensor(VALUES, requires_grad=True), "requires gradients"),
        (VALUES[:, 0], "contiguous"),
        (torch.tensor(VALUES)[:, 0], "contiguous"),
        (VALUES.astype(">f4"), "byte order"),
        (VALUES.astype(np.float64), "float64, but only float32"),
        (read_only(VALUES.astype(np.float64)), "float64, but only float32"),
        (torch.arange(NODES), "int64, but only float32"),
        (VALUES.tolist(), "float64, but only float32"),
    ],
)
def test_an_unsuitable_table_is_named_when_the_sampler_is_made(table, words):
    graph = plain().with_node_features("embedding", table)
    with pytest.raises(ValueError, match=f"embedding.*{words}"):
        NeighborSampler(graph, [2], reduce_last_hop="embedding")


def test_a_table_that_requires_gradients_later_is_refused():
    table = torch.tensor(VALUES)
    sampler, _ = samplers(plain().with_node_features("h", table), [2])
    table.requires_grad_()
    with pytest.raises(ValueError, match="requires gradients"):
        next(sampler.loader([0]).epoch(0))


@pytest.mark.parametrize(
    "options, error, words",
    [
        ({"reduce_last_hop": "absent"}, ValueError, "absent"),
        ({"reduce_last_hop": True}, TypeError, "reduce_last_hop"),
        ({"reduction": "max"}, ValueError, "reduction"),
        ({"fanouts": []}, ValueError, "no last hop"),
        ({"subgraph": "induced"}, ValueError, "induced"),
        ({"subgraph": "bidirectional"}, ValueError, "bidirectional"),
    ],
)
def test_refused_options(options, error, words):
    graph = plain().with_node_features("h", VALUES)
    with pytest.raises(error, match=words):
        NeighborSampler(graph, **{"fanouts": [2], "reduce_last_hop": "h"} | options)


def test_a_batch_of_another_sampler_has_nothing_reduced():
    with pytest.raises(ValueError, match="does not reduce"):
        _ = NeighborSampler(plain(), [2]).sample([0]).reduced
