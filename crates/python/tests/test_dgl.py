"""Our blocks and sampler against DGL's own, where DGL is installed."""

import importlib

import graph_sampling
import numpy as np
import pytest
import torch
from common import run_manual

dgl = pytest.importorskip("dgl", reason="DGL is not installed")
ours = importlib.import_module("graph_sampling.dgl")

pytestmark = pytest.mark.filterwarnings("ignore:Dataloader CPU affinity")
WRITES, WRITTEN = ("author", "writes", "paper"), ("paper", "written_by", "author")
CITES, HOSTS = ("paper", "to", "paper"), ("venue", "to", "paper")


def with_features(g):
    for name in g.ntypes:
        g.nodes[name].data["x"] = torch.rand(g.num_nodes(name), 2)
    for edge_type in g.canonical_etypes:
        g.edges[edge_type].data["w"] = (torch.arange(g.num_edges(edge_type)) % 3).float()
    return g


def homogeneous(idtype=torch.int64):
    src, dst = np.random.default_rng(0).integers(38, size=(2, 60))
    return with_features(dgl.graph((np.r_[src, dst], np.r_[dst, src]), num_nodes=40, idtype=idtype))


def heterogeneous():
    random, counts = np.random.default_rng(0), {"paper": 30, "author": 20, "venue": 4}
    edges = {
        edge_type: tuple(random.integers(counts[name], size=40) for name in edge_type[::2])
        for edge_type in (WRITES, CITES, HOSTS)
    }
    return with_features(dgl.heterograph(edges | {WRITTEN: edges[WRITES][::-1]}, counts))


def described(block):
    """A block's types, nodes, edges and features, by the graph's ids."""
    found = {"type": (type(block), block.idtype, block.ntypes, block.canonical_etypes)}
    for name in block.srctypes:
        src, dst = block.srcnodes[name].data, block.dstnodes[name].data
        assert src[dgl.NID][: block.num_dst_nodes(name)].equal(dst[dgl.NID])
        for side, data in [("src", src), ("dst", dst)]:
            found[side, name] = sorted(zip(data[dgl.NID].tolist(), data["x"].tolist(), strict=True))
    for edge_type in block.canonical_etypes:
        (src, dst), data = block.edges(etype=edge_type), block.edges[edge_type].data
        src = block.srcnodes[edge_type[0]].data[dgl.NID][src]
        dst = block.dstnodes[edge_type[2]].data[dgl.NID][dst]
        columns = (each.tolist() for each in (data[dgl.EID], src, dst, data["w"]))
        found[edge_type] = sorted(zip(*columns, strict=True))
    return found


def listed(ids):
    by_type = ids if isinstance(ids, dict) else {None: ids}
    return {name: sorted(each.tolist()) for name, each in by_type.items()}


def assert_as_in_dgl(g, indices, fanouts, workers=0, wrap=lambda sampler: sampler, **options):
    samplers = [
        ours.NeighborSampler(fanouts, **options),
        dgl.dataloading.NeighborSampler(fanouts, fused=False, **options),
    ]
    samplers[0].prepare(g)
    mine, wanted = (
        list(
            dgl.dataloading.DataLoader(g, indices, wrap(sampler), batch_size=4, num_workers=workers)
        )
        for sampler in samplers
    )
    assert len(mine) == len(wanted) > 1
    for batch, other in zip(mine, wanted, strict=True):
        assert listed(batch[0]) == listed(other[0])
        assert [*map(described, batch[-1])] == [*map(described, other[-1])]
        assert listed(batch[-1][-1].dstdata[dgl.NID]) == listed(other[-1][-1].dstdata[dgl.NID])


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


@pytest.mark.parametrize("context", [None, "fork", "spawn"])
def test_manual_seed_repeats_a_run_whose_batches_differ(context):
    g, sampler = homogeneous(), ours.NeighborSampler([20, 20], replace=True)
    sampler.prepare(g)
    workers = {"num_workers": 2, "multiprocessing_context": context} if context else {}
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
        ({"prob": "absent"}, None, ValueError, "prob"),
        ({"fanouts": []}, None, ValueError, "fanouts"),
        ({"fanouts": [{"writes": 1}]}, None, ValueError, "a layer"),
        ({}, [0], ValueError, "dict"),
        ({}, {"paper": [30]}, IndexError, "30"),
    ],
)
def test_refusals(options, seeds, error, words):
    with pytest.raises(error, match=words):
        ours.NeighborSampler(**{"fanouts": [2]} | options).sample(heterogeneous(), seeds)


def test_the_manual():
    run_manual("guides/migrating.md")
