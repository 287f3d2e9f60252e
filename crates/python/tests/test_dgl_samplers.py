"""The drop-ins for DGL's walks, PinSAGE, GraphSAINT, ShaDow and clusters, against DGL's own."""

import inspect

import pytest
import torch
from dgl_cases import WRITES, WRITTEN, dgl, heterogeneous, homogeneous, ours

pytestmark = pytest.mark.filterwarnings("ignore:Dataloader CPU affinity")
SAMPLING = ["random_walk", "node2vec_random_walk", "PinSAGESampler", "RandomWalkNeighborSampler"]
DATALOADING = ["SAINTSampler", "ShaDowKHopSampler", "ClusterGCNSampler"]


def assert_equal(mine, wanted):
    assert [(it.dtype, it.tolist()) for it in mine] == [(it.dtype, it.tolist()) for it in wanted]


def assert_induced(g, found):
    """Compares a subgraph with the one that DGL induces on its nodes."""
    wanted = g.subgraph({name: found.nodes[name].data[dgl.NID] for name in g.ntypes})
    assert found.idtype == g.idtype
    for name in g.ntypes:
        assert found.nodes[name].data["x"].equal(wanted.nodes[name].data["x"])
    for key in g.canonical_etypes:
        lists = (
            (*it.edges(etype=key), it.edges[key].data[dgl.EID], it.edges[key].data["w"])
            for it in (found, wanted)
        )
        mine, theirs = (sorted(zip(*(it.tolist() for it in own), strict=True)) for own in lists)
        assert mine == theirs


@pytest.mark.parametrize("name", SAMPLING + DATALOADING)
def test_the_arguments_are_dgls(name):
    mine, wanted = (
        [
            (it.name, it.default)
            for it in inspect.signature(getattr(module, name)).parameters.values()
        ]
        for module in (ours, dgl.sampling if name in SAMPLING else dgl.dataloading)
    )
    assert mine[: len(wanted)] == wanted


@pytest.mark.parametrize("idtype", [torch.int32, torch.int64])
def test_walks_are_dgls_where_there_is_no_choice(idtype):
    g = dgl.graph(([2, 0, 1, 0], [3, 1, 2, 3]), idtype=idtype)
    g.edata["w"] = torch.tensor([1.0, 2.0, 3.0, 0.0])
    stops = torch.tensor([0.0, 0.0, 1.0, 0.0])
    for options in ({}, {"return_eids": True}, {"restart_prob": stops}):
        walks = (
            it.random_walk(g, [0, 3, 2], length=4, prob="w", **options)
            for it in (ours, dgl.sampling)
        )
        assert_equal(*walks)
    mine = ours.node2vec_random_walk(g, [0, 3], 2, 3, 4, prob="w", return_eids=True)
    assert_equal(mine, ours.random_walk(g, [0, 3], length=4, prob="w", return_eids=True)[:2])

    typed = dgl.heterograph({WRITES: ([0, 1], [2, 0]), WRITTEN: ([2], [1])}, idtype=idtype)
    path = ["writes", WRITTEN] * 2
    assert_equal(*(it.random_walk(typed, [0, 1], metapath=path) for it in (ours, dgl.sampling)))


def test_node2vec_has_the_distribution_of_dgls():
    g, starts = dgl.to_simple(homogeneous()), torch.zeros(40_000, dtype=torch.int64)
    torch.manual_seed(0)
    dgl.seed(0)
    mine, wanted = (
        it.node2vec_random_walk(g, starts, 4, 0.25, 3)[:, 3].bincount(minlength=40) / len(starts)
        for it in (ours, dgl.sampling)
    )
    assert mine.tolist() == pytest.approx(wanted.tolist(), abs=0.01)


def test_walks_follow_changes_and_refuse_what_dgl_gets_wrong():
    g = dgl.graph(([0, 0], [1, 2]))
    g.edata["w"] = torch.tensor([1.0, 0.0])
    for weights, end in [([1.0, 0.0], 1), ([0.0, 1.0], 2), ([0.0, 0.0], -1)]:
        g.edata["w"][:] = torch.tensor(weights)
        assert ours.random_walk(g, [0], length=1, prob="w")[0].tolist() == [[0, end]]
    g.add_edges([1], [0])
    assert ours.random_walk(g, [1], length=1)[0].tolist() == [[1, 0]]
    with pytest.raises((KeyError, ValueError), match="weight"):
        ours.random_walk(g, [0], length=1, prob="weight")
    with pytest.raises(IndexError, match="is 3"):
        ours.random_walk(g, [3], length=1)


def test_pinsage_is_dgls_where_there_is_no_choice():
    cycle = dgl.graph(([0, 1, 2], [1, 2, 0]), num_nodes=4)
    typed = dgl.heterograph({WRITES: ([0, 1], [2, 0]), WRITTEN: ([2, 0], [1, 0])})
    for make in (
        lambda module: module.RandomWalkNeighborSampler(cycle, 3, 0, 2, 2, weight_column="n"),
        lambda module: module.PinSAGESampler(typed, "paper", "author", 3, 0, 2, 5, "n"),
    ):
        mine, wanted = (make(it)(torch.tensor([2, 0])) for it in (ours, dgl.sampling))
        assert (mine.canonical_etypes, mine.num_nodes()) == (
            wanted.canonical_etypes,
            wanted.num_nodes(),
        )
        edges = ([*it.edges(), it.edata["n"]] for it in (mine, wanted))
        mine, wanted = (sorted(torch.stack(it).T.tolist()) for it in edges)
        assert mine == wanted != []


@pytest.mark.parametrize("mode, budget", [("node", 12), ("edge", 6), ("walk", (4, 2))])
@pytest.mark.parametrize("workers", [0, 2])
def test_saint_in_the_dataloader(mode, budget, workers):
    g, sampler = homogeneous(), ours.SAINTSampler(mode, budget, prefetch_ndata=["x"])
    found = list(dgl.dataloading.DataLoader(g, torch.arange(6), sampler, num_workers=workers))
    assert len({tuple(it.ndata[dgl.NID].tolist()) for it in found}) == 6
    for it in found:
        assert 4 <= it.num_nodes() <= 12
        assert_induced(g, it)


@pytest.mark.parametrize("typed", [False, True])
def test_shadow_has_the_nodes_of_dgls(typed):
    g, seeds = homogeneous(torch.int32), torch.tensor([7, 3], dtype=torch.int32)
    if typed:
        g, seeds = heterogeneous(), {"paper": seeds.long()}
    (inputs, outputs, mine), (wanted, _, _) = (
        it.ShaDowKHopSampler([-1, -1]).sample(g, seeds) for it in (ours, dgl.dataloading)
    )
    assert_induced(g, mine)
    assert outputs is seeds
    inputs, wanted = (it if typed else {"paper": it} for it in (inputs, wanted))
    assert inputs["paper"][:2].tolist() == [7, 3]
    assert all(sorted(inputs[it].tolist()) == sorted(wanted[it].tolist()) for it in wanted)


def test_clusters_share_dgls_cache_but_only_for_the_same_graph(tmp_path, monkeypatch):
    def first_neighbors(g, k, **options):
        return (
            torch.stack([torch.cat([g.predecessors(it), it[None]]).min() for it in g.nodes()]) % k
        )

    # METIS fails in conda-forge's build of DGL.
    monkeypatch.setattr(dgl, "metis_partition_assignment", first_neighbors)
    g, path = homogeneous(), str(tmp_path / "parts.pkl")
    mine, wanted = (it.ClusterGCNSampler(g, 4, path) for it in (ours, dgl.dataloading))
    parts = torch.tensor([2, 0])
    assert mine.sample(g, parts).ndata[dgl.NID].equal(wanted.sample(g, parts).ndata[dgl.NID])
    for batch in dgl.dataloading.DataLoader(g, torch.arange(4), mine, batch_size=2):
        assert_induced(g, batch)

    cliques = torch.cat([torch.combinations(it) for it in torch.arange(40).view(10, 4).T])
    other = dgl.graph(tuple(cliques.T))
    nodes = ours.ClusterGCNSampler(other, 4, path).sample(other, [0]).ndata[dgl.NID]
    assert nodes.diff().tolist() == [4] * 9
    given = ours.ClusterGCNSampler(g, 3, partition=torch.arange(40) // 20)
    assert given.sample(g, [2, 1]).ndata[dgl.NID].tolist() == list(range(20, 40))
