"""Ranking and time in the loaders of PyG and of layers."""

import numpy as np
import pytest
import torch
from common import DESTINATIONS, EDGES, NODES, SOURCES, TIMES, plain, rich
from graph_sampling import Graph, Negatives, Temporal
from graph_sampling.layers import LinkLoader
from graph_sampling.pyg import LinkNeighborLoader, NeighborLoader
from torch_geometric.data import Data, HeteroData

INDEX, TIME = torch.tensor(np.array([SOURCES, DESTINATIONS])), torch.tensor(TIMES)
ORDERS = [{"shuffle": True}, {"sampler": range(39, -1, -1)}]


def timed():
    return Data(edge_index=INDEX, time=TIME, num_nodes=NODES)


def test_strict_and_window():
    seeds = {"input_nodes": torch.arange(NODES), "input_time": torch.full((NODES,), 50)}
    options = {"time_attr": "time", "batch_size": NODES, "strict": True, "window": 3}
    assert set(next(iter(NeighborLoader(timed(), [-1], **seeds, **options))).time.tolist()) == {
        47,
        48,
        49,
    }
    links = LinkNeighborLoader(timed(), [-1], edge_label_time=torch.full((EDGES,), 9), **options)
    assert set(links(range(NODES)).time.tolist()) == {6, 7, 8}
    with pytest.raises(ValueError, match="strict and window need"):
        NeighborLoader(timed(), [1], strict=True)
    with pytest.raises(ValueError, match="give window to the neighbor_sampler"):
        NeighborLoader(timed(), [1], neighbor_sampler=links.link_sampler, window=0)
    other = NeighborLoader(timed(), [-1], **seeds, **options | {"window": 4})
    with pytest.raises(ValueError, match="options"):
        other.load_state_dict(NeighborLoader(timed(), [-1], **seeds, **options).state_dict())


@pytest.mark.parametrize("filter_per_worker", [True, False])
def test_the_times_of_a_graph_reach_the_batch(filter_per_worker):
    graph = plain().with_edge_times(TIMES).with_node_times(np.arange(NODES) // 2)
    loader = NeighborLoader(
        Data(),
        [5],
        graph=graph,
        time_attr="time",
        batch_size=NODES,
        filter_per_worker=filter_per_worker,
    )
    for batch in next(iter(loader)), loader(range(NODES)):
        assert batch.num_edges and batch.edge_time.equal(TIME[batch.e_id])
        assert batch.seed_time.equal(torch.arange(NODES) // 2)


def test_a_shared_table_yields_to_an_attribute():
    data, key = HeteroData(), ("item", "bought_by", "user")
    for late in torch.tensor(TIMES > 50), TIME:
        batch = next(iter(NeighborLoader(data, [5], "user", graph=rich(), batch_size=9)))
        assert batch[key].late.equal(late[batch[key].e_id])
        data[key].late = TIME


@pytest.mark.parametrize("order", ORDERS)
def test_given_candidates(order):
    lists = torch.randint(-1, 4, (40, 3))
    given = Negatives.given(lists)
    for batch in LinkNeighborLoader(
        timed(), [2], INDEX[:, :40], neg_sampling=given, batch_size=7, **order
    ):
        assert (
            batch.n_id[batch.dst_neg_index]
            .where(batch.dst_neg_mask, -1)
            .equal(lists[batch.input_id])
        )
    for batch in LinkLoader(
        plain(), [2], edges=range(40), negatives=given, batch_size=7, fixed_shapes=True, **order
    ):
        wanted = lists[batch.inputs[batch.mask]].view(-1)
        assert batch.seeds[batch.negatives[1]][batch.negative_mask].equal(wanted[wanted >= 0])


def test_filtered_negatives():
    data, held_out = (
        Data(edge_index=torch.tensor([[0], [1]]), num_nodes=2),
        torch.tensor([[0, 1], [0, 1]]),
    )
    loader = LinkNeighborLoader(data, [1], neg_sampling=Negatives.binary(9, filtered=held_out))
    batch = next(iter(loader))
    assert batch.n_id[batch.edge_label_index][:, 1:].T.tolist() == [[1, 0]] * 9
    assert batch.edge_label.tolist() == [1] + [0] * 9 and batch.edge_label_mask.all()


def test_per_seed_repeats_in_any_loader():
    def candidates(batches):
        found = {}
        for batch in batches:
            for at, link in enumerate(batch.input_id.tolist()):
                edges = batch.e_id[batch.batch[batch.edge_index[1]] == at]
                found[link] = batch.n_id[batch.dst_neg_index[at]].tolist(), sorted(edges.tolist())
        return found

    def loader(**options):
        options |= {"neg_sampling": Negatives.triplet(3, distinct=True), "per_seed": True}
        return LinkNeighborLoader(timed(), [2, 2], INDEX[:, :40], disjoint=True, **options)

    for seed in None, 4:
        expected = candidates(loader(batch_size=40, seed=seed))
        for order in ORDERS:
            assert candidates(loader(batch_size=3, seed=seed, **order)) == expected
        assert candidates(loader(seed=seed)([link]) for link in range(40)) == expected
    assert candidates(loader(batch_size=40)) != expected


@pytest.mark.parametrize("options", [{}, {"fixed_shapes": True}, {"subgraph": "induced"}])
def test_layers_have_times(options):
    graph, cutoffs = plain().with_edge_times(TIMES), TIMES[:20] + 1
    (batch,) = LinkLoader(
        graph, [3, 3], edges=range(20), cutoffs=cutoffs, temporal=Temporal(window=30), **options
    )
    assert batch.cutoffs[batch.pairs[0]][:20].tolist() == cutoffs.tolist()
    for layer in batch.layers:
        real = slice(None) if layer.edge_mask is None else layer.edge_mask
        ages = (batch.cutoffs[layer.edge_index[1]] - layer.times)[real]
        assert (
            layer.times[real].equal(TIME[layer.edge_ids[real]])
            and 0 <= ages.min() < ages.max() <= 30
        )


def test_a_future_node_is_no_valid_negative():
    data = Data(edge_index=torch.tensor([[0], [1]]), time=torch.tensor([50, 50, 90]), num_nodes=3)
    links = {"edge_label_index": data.edge_index, "edge_label_time": torch.tensor([5])}
    loader = LinkNeighborLoader(
        data, [1], **links, time_attr="time", neg_sampling=Negatives.triplet(2)
    )
    assert not next(iter(loader)).dst_neg_mask.any()


def test_fixed_shapes_keep_a_row_of_negatives_for_each_link():
    graph, negatives = Graph.from_edges(30, range(29), range(1, 30)), Negatives.triplet(4)
    loader = LinkLoader(
        graph, [1], edges=range(29), negatives=negatives, batch_size=7, fixed_shapes=True
    )
    for batch in loader:
        assert batch.negative_mask.view(-1, 4).all(dim=1).equal(batch.mask)
