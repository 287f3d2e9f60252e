"""Dates, masks and links, where the obvious call must give the right batch or a clear error."""

import datetime
import pickle

import numpy as np
import pytest
import torch
from graph_sampling import Graph, Negatives, NeighborSampler, Temporal
from graph_sampling._device import Device
from graph_sampling.pyg import LinkNeighborLoader, NeighborLoader
from torch_geometric.data import Data, HeteroData

STAR = Graph.from_edges(4, [1, 2, 3], [0, 0, 0])
YEARS = np.array(["2020", "2024", "2030"], "datetime64[Y]")
UNITS = ["Y", "M", "D", "h", "15m", "s", "ms", "us", "ns"]


def seen(graph, cutoffs, **options):
    sampler = NeighborSampler(graph, [-1], temporal=Temporal(**options))
    return sampler.loader([0], cutoffs=cutoffs).batch(0, 0).edge_ids.tolist()


@pytest.mark.parametrize("unit", UNITS)
def test_dates_of_any_unit_compare_with_each_other_and_with_seconds(unit):
    dates, seconds = YEARS.astype(f"datetime64[{unit}]"), YEARS.astype("datetime64[s]").view(int)
    for times in (dates, seconds, seconds.astype(float), dates - dates[0] + YEARS[0]):
        graph = STAR.with_edge_times(times)
        for cutoffs in (dates[1:2], [dates[1]], YEARS[1:2], seconds[1:2]):
            assert seen(graph, cutoffs) == [0, 1]
            assert seen(graph, cutoffs, strict=True) == [0]
        assert graph.edge_times().tolist() == seconds.tolist()


@pytest.mark.parametrize("unit", ["ms", "us", "ns"])
def test_fractions_of_a_second_are_exact_also_in_a_store(unit, tmp_path):
    dates = np.datetime64("2024-05-06T07:08:09", unit) + np.array([1, 2, 3])
    graph = STAR.with_node_times(YEARS[[0] * 4]).with_edge_times(dates)
    graph.save(tmp_path / "store")
    for each in (graph, Graph.from_file(tmp_path / "store"), pickle.loads(pickle.dumps(graph))):
        assert (each.edge_times() == dates).all()
        assert seen(each, dates[1:2]) == [0, 1]
        assert seen(each, dates[1:2], strict=True) == [0]
        assert seen(each, dates[2:], window=np.timedelta64(1, unit)) == [1, 2]
        assert seen(each, dates[:1].astype("datetime64[s]")) == []
        assert seen(each, [1_714_979_290], window=datetime.timedelta(seconds=1)) == [0, 1, 2]


def test_a_file_with_fractions_takes_dates_that_its_floats_can_hold(tmp_path):
    path = tmp_path / "events.csv"
    path.write_text("1,0,2024-01-01T00:00:00.000001\n2,0,2024-01-01T00:00:00.000002\n")
    graph = Graph.from_file(path, columns="src,dst,time")
    first = np.array(["2024-01-01T00:00:00.000001"], "datetime64[ns]")
    assert (seen(graph, first), seen(graph, first, strict=True)) == ([0], [])
    with pytest.raises(ValueError, match="float64"):
        seen(graph, first - 1)


def test_what_is_no_time_is_refused():
    with pytest.raises(IndexError, match=r"times\[1\] is NaT"):
        STAR.with_edge_times(np.array(["2020", "NaT", "2021"], "datetime64[D]"))
    with pytest.raises(IndexError, match=r"cutoffs\[0\] is NaT"):
        seen(STAR.with_edge_times(YEARS), np.array(["NaT"], "datetime64"))
    for window, why in [(np.timedelta64("NaT"), "NaT"), (np.timedelta64(1, "M"), "fixed length")]:
        with pytest.raises(ValueError, match=why):
            Temporal(window=window)


@pytest.mark.parametrize("dtype", [torch.float32, torch.float16, torch.bfloat16])
def test_a_narrow_float_is_refused_only_where_it_may_have_rounded(dtype):
    assert seen(STAR.with_edge_times([10, 20, 30]), torch.tensor([20.5], dtype=dtype)) == [0, 1]
    for times in (np.array([10, 20.1, 30]), np.array([1, 2, 2**24 + 1])):
        with pytest.raises(ValueError, match="cutoffs are float"):
            seen(STAR.with_edge_times(times), torch.tensor([20], dtype=dtype))


def test_pyg_loaders_copy_their_times_and_take_dates():
    data = Data(edge_index=torch.tensor([[1, 2, 3], [0, 0, 0]]), num_nodes=4, when=YEARS)
    for times in (YEARS[1:2].astype("datetime64[ns]"), torch.tensor([1_704_067_200])):
        nodes = NeighborLoader(data, [-1], [0], times, time_attr="when")
        links = LinkNeighborLoader(data, [-1], [[1], [0]], None, times, time_attr="when")
        times[:] = 0
        batch, pairs = next(iter(nodes)), next(iter(links))
        assert batch.e_id.tolist() == pairs.e_id.tolist() == [0, 1]
        assert batch.seed_time.tolist() == pairs.edge_label_time.tolist() == [1_704_067_200]


def test_a_mask_is_not_taken_for_ids():
    sampler, mask = NeighborSampler(STAR, [1]), np.array([0, 1, 1, 0])
    data = Data(edge_index=torch.tensor([[1], [0]]), num_nodes=4)
    for call in (
        lambda: sampler.sample(mask),
        lambda: sampler.loader({"node": mask}),
        lambda: sampler.loader([0], exclude_edges=mask[:3]),
        lambda: sampler.link_loader(edges=mask[:3]),
        lambda: NeighborLoader(data, [1], torch.from_numpy(mask)),
    ):
        with pytest.raises(ValueError, match="is a mask"):
            call()
    with pytest.raises(TypeError, match="mask"):
        sampler.loader(mask > 0)
    assert sampler.sample(mask[:3]).num_seeds == 3


def test_a_mask_over_a_files_own_nodes_is_not_taken_for_ids(tmp_path):
    (tmp_path / "edges.csv").write_text("1,2\n2,5\n5,9\n")
    sampler = NeighborSampler(Graph.from_file(tmp_path / "edges.csv"), [1])
    with pytest.raises(ValueError, match="is a mask"):
        sampler.sample([0, 1, 1, 0])
    assert sampler.sample([0, 1, 1]).num_seeds == 3


def test_a_stored_reverse_still_follows_a_new_mask(tmp_path):
    builder = Graph.builder().node_type("a", 2).node_type("b", 2)
    builder = builder.relation(("a", "to", "b"), [0, 1], [0, 1])
    graph = builder.relation(("b", "back", "a"), [1, 0], [1, 0]).build()
    graph.with_mask([True, False], relation="to").save(tmp_path / "store")
    graph = Graph.from_file(tmp_path / "store").with_mask([False, True], relation="to")
    assert graph.edge_mask("back").tolist() == [True, False]


def test_one_batch_takes_all_that_a_loader_takes():
    sampler = NeighborSampler(STAR.with_edge_times([1, 2, 3]), [-1], temporal=Temporal())
    batch = sampler.sample({"node": [0]}, cutoffs=[2], labels=[7], exclude_edges=[0])
    assert (batch.edge_ids.tolist(), batch.labels.tolist()) == ([1], [7])
    assert NeighborSampler(STAR, [1]).sample({"node": []}).num_nodes == 0


def test_our_links_hide_themselves_and_pygs_do_not():
    edges = torch.tensor([[0, 1, 1, 2], [1, 0, 2, 1]])
    sampler = NeighborSampler(Graph.from_edges(3, *edges), [-1])
    loader = sampler.link_loader(edges=[0], negatives=Negatives.triplet(0))
    assert loader.batch(0, 0).edge_ids.tolist() == [3]
    pyg = LinkNeighborLoader(Data(edge_index=edges, num_nodes=3), [-1], neg_sampling="binary")
    assert {0, 1} <= set(next(iter(pyg)).e_id.tolist())


@pytest.mark.filterwarnings("ignore:Cannot convert")
@pytest.mark.parametrize("kind", ["directional", "bidirectional"])
@pytest.mark.parametrize("other", ["paper", "book"])
def test_pyg_finds_reverses_by_their_edges(other, kind):
    data, edges = HeteroData(), torch.tensor([[0, 1, 1], [1, 0, 2]])
    data["paper"].num_nodes = data[other].num_nodes = 3
    data["paper", "cites", other].edge_index = edges
    data[other, "cited_by", "paper"].edge_index = edges.flip(0)
    data[other, "reviews", "paper"].edge_index = torch.tensor([[2], [0]])
    links = ("paper", "cites", other), edges[:, :1]
    loader = LinkNeighborLoader(
        data, [-1], links, exclude="targets_and_reverses", subgraph_type=kind
    )
    batch = next(iter(loader))
    cites = batch["cites"].edge_index
    pairs = torch.stack([batch["paper"].n_id[cites[0]], batch[other].n_id[cites[1]]])
    assert [0, 1] not in pairs.T.tolist()
    assert kind == "bidirectional" or 0 not in batch["cited_by"].e_id


def test_masked_edges_are_no_default_links_and_keep_their_labels():
    graph = STAR.with_mask([True, False, True])
    assert graph.edge_mask().tolist() == [True, False, True] and STAR.edge_mask() is None
    for order in ({}, {"sampler": [0, 1]}):
        labels = torch.tensor([7, 8, 9])
        (batch,) = LinkNeighborLoader(Data(), [0], None, labels, graph=graph, batch_size=3, **order)
        assert batch.n_id[batch.edge_label_index[0]].tolist() == [1, 3]
        assert (batch.input_id.tolist(), batch.edge_label.tolist()) == ([0, 2], [7, 9])


def test_cuda_means_torchs_current_device(monkeypatch):
    monkeypatch.setattr(torch.cuda, "is_available", lambda: True)
    monkeypatch.setattr(torch.cuda, "current_device", lambda: 3)
    given = "cuda", torch.device("cuda"), "cuda:0"
    assert [str(Device.of(each)) for each in given] == ["cuda:3", "cuda:3", "cuda:0"]
