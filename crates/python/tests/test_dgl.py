"""Our blocks and sampler against DGL's own."""

import graph_sampling
import pytest
import torch
from common import HUB, assert_frees_the_nodes, run_manual
from dgl_cases import (
    CITES,
    HOSTS,
    WRITES,
    WRITTEN,
    assert_as_in_dgl,
    described,
    dgl,
    heterogeneous,
    homogeneous,
    ours,
    with_features,
)

pytestmark = pytest.mark.filterwarnings("ignore:Dataloader CPU affinity")


@pytest.mark.parametrize("workers", [0, 2])
@pytest.mark.parametrize("idtype", [torch.int32, torch.int64])
@pytest.mark.parametrize(
    "options",
    [{}, {"prob": "w"}, {"prefetch_node_feats": ["x"], "prefetch_labels": ["x"]}],
    ids=str,
)
def test_homogeneous(workers, idtype, options):
    seeds = torch.tensor([5, 39, 1, 20, 8, 13], dtype=idtype)
    assert_as_in_dgl(homogeneous(idtype), seeds, [-1, 0, -1], workers, **options)


@pytest.mark.parametrize("workers", [0, 2])
def test_heterogeneous(workers):
    seeds = {"paper": torch.tensor([9, 2, 4]), "author": torch.tensor([7, 0, 3])}
    last = {"writes": -1, WRITTEN: -1, CITES: 0, HOSTS: -1}
    assert_as_in_dgl(heterogeneous(), seeds, [-1, last], workers)


@pytest.mark.parametrize("workers", [0, 2])
def test_edge_prediction(workers):
    def excluding(**options):
        return lambda sampler: dgl.dataloading.as_edge_prediction_sampler(sampler, **options)

    wrap = excluding(exclude="reverse_id", reverse_eids=torch.arange(120).roll(60))
    assert_as_in_dgl(homogeneous(), torch.arange(55, 65), [-1, -1], workers, wrap)
    wrap = excluding(exclude="reverse_types", reverse_etypes={WRITES: WRITTEN, WRITTEN: WRITES})
    assert_as_in_dgl(heterogeneous(), {WRITES: torch.arange(10)}, [-1, -1], workers, wrap)


def test_a_link_predictor_trains_on_the_blocks():
    g, layer = homogeneous(), dgl.nn.SAGEConv(2, 3, "mean")
    negatives = dgl.dataloading.negative_sampler.Uniform(2)
    sampler = dgl.dataloading.as_edge_prediction_sampler(
        ours.NeighborSampler([2]), exclude="self", negative_sampler=negatives
    )
    for _, pairs, _, (block,) in dgl.dataloading.DataLoader(
        g, torch.arange(9), sampler, batch_size=4
    ):
        assert block.dstdata[dgl.NID].equal(pairs.ndata[dgl.NID])
        assert not torch.isin(block.edata[dgl.EID], pairs.edata[dgl.EID]).any()
        x = block.srcdata["x"].requires_grad_()
        layer(block, x).sum().backward()
        assert x.grad.any(dim=1).all()


def test_the_last_fanout_is_the_seeds_and_filters_use_none_up():
    g = dgl.graph((torch.arange(1, 7), torch.zeros(6, dtype=torch.long)))
    g.edata["kept"] = torch.arange(6) > 2
    *_, blocks = ours.NeighborSampler([5, 2]).sample(g, torch.tensor([0]))
    assert [block.num_edges() for block in blocks] == [5, 2]
    sampler = ours.NeighborSampler([9], mask="kept", replace=True)
    *_, (block,) = sampler.sample(g, torch.tensor([0]), torch.tensor([3, 5]))
    assert block.edata[dgl.EID].tolist() == [4] * 9
    g.add_edges([6], [5], {"kept": torch.tensor([True])})
    assert sampler.sample(g, [5])[0].tolist() == [5, 6]
    assert sampler.sample(g, [])[2][0].num_src_nodes() == 0


@pytest.mark.parametrize("formats", ["csc", ["csr", "csc"]], ids=str)
@pytest.mark.parametrize("options", [{}, {"prob": "w"}], ids=str)
def test_a_graph_without_coo(formats, options):
    plain, typed = homogeneous(torch.int32).formats(formats), heterogeneous().formats(formats)
    assert_as_in_dgl(plain, plain.nodes()[:8], [-1, -1], **options)
    assert_as_in_dgl(typed, {"paper": torch.arange(8)}, [-1, -1], **options)


def test_a_graph_made_from_a_csc_without_edge_ids_gets_no_coo():
    offsets, sources, _ = homogeneous().adj_tensors("csc")
    g = with_features(dgl.graph(("csc", (offsets, sources, sources[:0])), num_nodes=40))
    ours.NeighborSampler([2]).sample(g, [0])
    assert g.formats()["created"] == ["csc"]
    assert_as_in_dgl(g, torch.arange(8), [-1, -1])


@pytest.mark.parametrize("formats", ["coo", "csr"])
def test_a_graph_without_csc(formats):
    g, sampler, seeds = heterogeneous(), ours.NeighborSampler([-1], prob="w"), {"paper": [3, 4]}
    (block,), (wanted,) = (sampler.sample(each, seeds)[2] for each in (g.formats(formats), g))
    assert described(block) == described(wanted)


@pytest.mark.parametrize("workers", [0, 1])
def test_types_that_are_not_sorted_by_name(workers):
    g = dgl.DGLGraph(heterogeneous()._graph, ["z", "y", "x"], ["d", "c", "b", "a"])
    assert_as_in_dgl(with_features(g), {"y": torch.arange(8)}, [-1, -1], workers)


def test_a_graph_without_edges():
    g = with_features(dgl.graph(([], []), num_nodes=8))
    assert_as_in_dgl(g, g.nodes(), [3, 3], prob="w")


@pytest.mark.parametrize(
    "fanouts, seeds, excluded",
    [(["9"], [0], None), ([9.0], 0, None), ([torch.tensor([9])], [0], [0, 1, 1, 0])],
)
def test_loose_arguments_that_dgl_takes(fanouts, seeds, excluded):
    g = with_features(dgl.graph(([0, 1, 0, 2], [1, 0, 2, 0])))
    arguments = g, torch.tensor(seeds), excluded and torch.tensor(excluded)
    mine, wanted = (
        described(module.NeighborSampler(fanouts, fused=False).sample(*arguments)[2][0])
        for module in (ours, dgl.dataloading)
    )
    assert mine == wanted


def test_the_multi_layer_samplers():
    g, seeds = homogeneous(), torch.tensor([3, 9])
    assert ours.MultiLayerNeighborSampler is ours.NeighborSampler
    mine, wanted = (
        module.MultiLayerFullNeighborSampler(2, prob="w", fused=False).sample(g, seeds)[2]
        for module in (ours, dgl.dataloading)
    )
    assert [*map(described, mine)] == [*map(described, wanted)]


@pytest.mark.parametrize("context, count", [(None, 0), ("fork", 2), ("spawn", 1)])
def test_manual_seed_repeats_a_run_whose_batches_differ(context, count):
    g, sampler = homogeneous(), ours.NeighborSampler([20, 20], replace=True)
    sampler.prepare(g)
    workers = {"num_workers": count, "multiprocessing_context": context}
    loader = dgl.dataloading.DataLoader(g, torch.tensor([4] * 4), sampler, **workers)

    def epoch():
        return [tuple(blocks[0].edata[dgl.EID].tolist()) for *_, blocks in loader]

    torch.manual_seed(0)
    first = epoch()
    assert len({*first, *epoch()}) == 8
    torch.manual_seed(0)
    assert epoch() == first


def test_workers_copy_a_graph_that_was_not_prepared():
    loader = dgl.dataloading.DataLoader(
        homogeneous(), [1, 2], ours.NeighborSampler([2]), num_workers=1
    )
    assert [seeds.tolist() for _, seeds, _ in loader] == [[1], [2]]


@pytest.mark.parametrize("layout", ["blocks", "subgraph"])
@pytest.mark.parametrize("id_dtype", ["int32", "int64"])
def test_to_blocks_shares_the_batchs_memory(layout, id_dtype):
    g = homogeneous()
    graph = graph_sampling.Graph.from_edges(40, *g.edges(), id_dtype=id_dtype)
    batch = graph_sampling.NeighborSampler(graph, [3, 2], layout=layout).sample([4, 9])
    for block, hop in zip(ours.to_blocks(batch), batch.blocks[::-1], strict=True):
        assert block.adj_tensors("csc")[1].data_ptr() == hop.src.ctypes.data
        assert block.srcdata[dgl.NID].data_ptr() == batch.nodes.ctypes.data
        assert block.edata[dgl.EID].data_ptr() == hop.edge_ids.ctypes.data
        src, dst = block.edges()
        ends = block.srcdata[dgl.NID][src], block.dstdata[dgl.NID][dst]
        assert (
            torch.stack(ends).tolist() == torch.stack(g.find_edges(block.edata[dgl.EID])).tolist()
        )


@pytest.mark.parametrize("name", ["NeighborSampler", "LaborSampler"])
def test_keeping_the_output_nodes_does_not_keep_the_other_nodes(name):
    g, sampler = dgl.graph(HUB), getattr(ours, name)([-1, -1])

    def sample():
        input_nodes, _, blocks = sampler.sample(g, torch.tensor([7, 0]))
        assert blocks[-1].dstdata[dgl.NID].tolist() == [7, 0]
        return input_nodes, blocks[-1].dstdata[dgl.NID]

    assert_frees_the_nodes(sample)


def test_to_blocks_keeps_the_names_of_types():
    builder = graph_sampling.Graph.builder().node_type("paper", 3).node_type("author", 2)
    graph = builder.relation(WRITES, [1, 0], [2, 2]).reverse("writes", "written_by").build()
    batch = graph_sampling.NeighborSampler(graph, [-1]).loader({"paper": [2]}).batch(0, 0)
    (block,) = ours.to_blocks(batch)
    assert (block.num_edges(WRITES), block.num_edges(WRITTEN)) == (2, 0)
    assert block.srcnodes["author"].data[dgl.NID].tolist() == [1, 0]


@pytest.mark.parametrize(
    "options, seeds, error, words",
    [
        ({"edge_dir": "out"}, None, ValueError, "edge_dir"),
        ({"prob": "absent"}, {"paper": [0]}, ValueError, "prob"),
        ({"fanouts": []}, None, ValueError, "fanouts"),
        ({"fanouts": [{"writes": 1}]}, None, ValueError, "a layer"),
        ({}, [0], ValueError, "dict"),
        ({}, {"paper": [30]}, IndexError, "30"),
        ({}, {"venue": [0, 1, 1, 0]}, ValueError, "mask"),
    ],
)
def test_refusals(options, seeds, error, words):
    with pytest.raises(error, match=words):
        ours.NeighborSampler(**{"fanouts": [2]} | options).sample(heterogeneous(), seeds)


def test_an_excluded_edge_that_does_not_exist_is_refused():
    with pytest.raises(IndexError, match="120"):
        ours.NeighborSampler([2]).sample(homogeneous(), [0], torch.tensor([120]))


def test_the_manual():
    run_manual("guides/migrating.md")
