"""The drop-ins for PyG's embeddings, clusters, GraphSAINT, ShaDow and HGT, against PyG's own."""

import inspect
import pickle

import pytest
import torch
from common import run_python
from graph_sampling import pyg
from pyg_cases import CITES, EDGES, NODES, WRITES, WRITTEN, heterogeneous, homogeneous
from torch_geometric import loader, nn
from torch_geometric.data import Data
from torch_geometric.utils import subgraph, to_undirected

SAINT = ["GraphSAINTNodeSampler", "GraphSAINTEdgeSampler", "GraphSAINTRandomWalkSampler"]
PARTS = torch.arange(NODES) * 7 % 5


def numbered():
    """A graph whose batches show which nodes and edges they have."""
    return homogeneous().update({"node": torch.arange(NODES), "edge": torch.arange(EDGES)})


def as_a_graph(batch):
    """The attributes of a batch of `numbered`, with its edges in the order of their ids."""
    order, found = (batch.edge * 10_000 + batch.edge_index[1]).argsort(), {}
    for name, value in batch.items():
        if name in ("edge_index", "edge_attr", "edge_time", "weight", "edge", "edge_norm"):
            value = value.index_select(batch.__cat_dim__(name, value), order)
        found[name] = value.tolist() if torch.is_tensor(value) else value
    return found


def loaders(**options):
    data = numbered()
    clusters = pyg.ClusterData(data, partition=PARTS)
    papers = "paper", torch.arange(20)
    return {
        "clusters": pyg.ClusterLoader(clusters, shuffle=True, **options),
        "saint": pyg.GraphSAINTRandomWalkSampler(data, 4, 2, 5, 3, log=False, **options),
        "shadow": pyg.ShaDowKHopSampler(data, 2, 2, batch_size=8, shuffle=True, **options),
        "hgt": pyg.HGTLoader(heterogeneous(), [3, 3], papers, batch_size=4, **options),
    }


@pytest.mark.parametrize(
    "name",
    [*SAINT, "ClusterLoader", "ShaDowKHopSampler", "HGTLoader", "Node2Vec", "MetaPath2Vec"],
)
def test_the_arguments_are_pygs(name):
    mine, wanted = (
        [
            (it.name, it.default)
            for it in inspect.signature(kind.__init__).parameters.values()
            if it.kind is not it.KEYWORD_ONLY
        ]
        for kind in (getattr(pyg, name), getattr(nn if "2Vec" in name else loader, name))
    )
    assert mine == wanted


def test_none_needs_the_extensions_of_pyg():
    code = """
        import sys
        sys.modules.update(dict.fromkeys(["pyg_lib", "torch_sparse", "torch_cluster", "pymetis"]))
        import pytest, torch, test_pyg_samplers as tests
        from graph_sampling import pyg
        assert all(len(list(it)) == 5 for it in tests.loaders().values())
        data = tests.numbered()
        assert len(pyg.Node2Vec(data.edge_index, 2, 3, 3, q=2).sample([0])[0]) == 1
        with pytest.raises(ImportError, match="metis"):
            pyg.ClusterData(data, 2)
        print("done")
    """
    assert run_python(code) == "done"


@pytest.mark.parametrize("name", ["clusters", "saint", "shadow", "hgt"])
def test_a_loader_resumes_shares_and_pickles(name):
    def rest(batches):
        return [[it.edge_index.tolist() for it in batch.edge_stores] for batch in batches]

    first = loaders(seed=1)[name]
    whole, batches = rest(first), iter(first)
    assert len(whole) == len(first) == 5
    assert rest(loaders(seed=1, num_workers=2)[name]) == whole
    assert rest(pickle.loads(pickle.dumps(loaders(seed=1)[name]))) == whole
    *second, _ = rest(loaders(seed=1, rank=1, world_size=2, share="exact")[name])
    assert second == whole[1::2]
    next(batches)
    (resumed := loaders(seed=1)[name]).load_state_dict(first.state_dict())
    assert rest(resumed) == rest(batches) != whole[1:]


@pytest.mark.parametrize("sparse_format", ["csr", "csc"])
def test_clusters_are_pygs(sparse_format):
    clusters = pyg.ClusterData(numbered(), 6, partition=PARTS, sparse_format=sparse_format)
    assert clusters[1].node.tolist() == (PARTS == 1).nonzero().flatten().tolist()
    order = [3, 0, 5, 4, 1, 2]
    mine, wanted = (
        [as_a_graph(it) for it in module.ClusterLoader(clusters, batch_size=2, sampler=order)]
        for module in (pyg, loader)
    )
    assert mine == wanted and len(mine) == 3


def test_metis_cuts_few_edges_and_its_result_is_kept_for_that_graph(tmp_path, capsys):
    def parts(cliques):
        edges = torch.cat([torch.combinations(it).T for it in cliques], dim=1)
        data = Data(edge_index=edges, node=torch.arange(20), num_nodes=20)
        return {tuple(it.node.tolist()) for it in pyg.ClusterData(data, 2, save_dir=tmp_path)}

    halves, evens = torch.arange(20).view(2, 10), torch.arange(20).view(10, 2).T
    for cliques, runs in [(halves, True), (evens, True), (halves, False)]:
        assert parts(cliques) == set(map(tuple, cliques.tolist()))
        assert ("METIS" in capsys.readouterr().err) == runs


@pytest.mark.parametrize("name", SAINT)
def test_saint_has_pygs_fields_and_the_induced_edges(name):
    data, sizes = numbered(), (8, 2) if "Walk" in name else (8,)
    # torch-sparse's walks cannot leave a node without edges.
    loops = torch.arange(NODES).repeat(2, 1)
    data.edge_index = torch.cat([data.edge_index[:, NODES:], loops], dim=1)
    mine, wanted = (
        getattr(module, name)(data, *sizes, num_steps=40, sample_coverage=20, log=False)
        for module in (pyg, loader)
    )
    assert set(next(iter(mine)).keys()) == set(next(iter(wanted)).keys())
    counts = [sum(batch.num_nodes for batch in it) for it in (mine, wanted)]
    assert counts[0] == pytest.approx(counts[1], rel=0.15)
    for batch in mine:
        edges, ids = subgraph(batch.node, data.edge_index, data.edge, relabel_nodes=True)
        assert as_a_graph(batch)["edge_index"] == edges.tolist()
        assert as_a_graph(batch)["edge"] == ids.tolist()
        assert batch.x.equal(data.x[batch.node])
        assert batch.node_norm.equal(mine.node_norm[batch.node])
        assert batch.edge_norm.equal(mine.edge_norm[batch.edge])


def test_saved_norms_are_only_for_the_same_options(tmp_path):
    for draws in (3, 9, 3):
        made = pyg.GraphSAINTNodeSampler(numbered(), draws, 2, 5, tmp_path, log=False)
        fresh = pyg.GraphSAINTNodeSampler(numbered(), draws, 2, 5, log=False)
        assert made.node_norm.equal(fresh.node_norm) and made.edge_norm.equal(fresh.edge_norm)
    assert len(list(tmp_path.iterdir())) == 2


def test_shadow_is_pygs():
    pairs = to_undirected(torch.tensor([[0, 1, 0, 2], [1, 2, 2, 3]]))
    data = Data(edge_index=pairs, node=torch.arange(4), num_nodes=4)
    (batch,) = pyg.ShaDowKHopSampler(data, 1, -1, torch.tensor([3, 0]), batch_size=2)
    assert (batch.node.tolist(), batch.num_edges) == ([2, 3, 0, 1, 2], 8)
    assert (batch.ptr.tolist(), batch.root_n_id.tolist()) == ([0, 2, 5], [1, 2])

    seeds = torch.arange(NODES) % 3 == 0
    mine, wanted = (
        list(module.ShaDowKHopSampler(numbered(), 2, 100, seeds, batch_size=5))
        for module in (pyg, loader)
    )
    assert [type(it) for it in mine] == [type(it) for it in wanted]
    assert list(map(as_a_graph, mine)) == list(map(as_a_graph, wanted))
    assert [it.num_graphs for it in mine] == [5, 5, 4]


def test_hgt_is_pygs_when_it_takes_all_nodes():
    data, seeds = heterogeneous(), ("paper", torch.tensor([4, 2, 9]))
    (mine,), (wanted,) = (it.HGTLoader(data, [99, 99], seeds, batch_size=3) for it in (pyg, loader))
    assert mine["paper"].n_id[:3].tolist() == [4, 2, 9] and mine["paper"].batch_size == 3
    assert mine["paper"].x.equal(data["paper"].x[mine["paper"].n_id])
    for name in ("paper", "author", "venue"):
        assert sorted(mine[name].n_id.tolist()) == sorted(wanted[name].n_id.tolist())
        assert set(wanted[name].keys()) <= set(mine[name].keys())
    for key in data.edge_types:
        assert sorted(mine[key].e_id.tolist()) == sorted(wanted[key].e_id.tolist())
        ends = [
            mine[name].n_id[it] for name, it in zip(key[::2], mine[key].edge_index, strict=True)
        ]
        assert torch.stack(ends).equal(data[key].edge_index[:, mine[key].e_id])


def test_node2vec_has_pygs_windows_and_the_exact_bias():
    cycle = torch.stack([torch.arange(5), torch.arange(1, 6) % 5])
    mine, wanted = (it.Node2Vec(cycle, 4, 4, 3, 2, num_negative_samples=3) for it in (pyg, nn))
    (positives, negatives), expected = mine.sample([3, 0]), wanted.sample([3, 0])
    assert positives.equal(expected[0]) and negatives.shape == expected[1].shape
    mine.load_state_dict(wanted.state_dict())
    assert mine.loss(*expected) == wanted.loss(*expected)

    edges = to_undirected(torch.tensor([[0, 1, 0, 1], [1, 2, 2, 3]]))
    torch.manual_seed(0)
    walks = pyg.Node2Vec(edges, 4, 3, 3, 30_000, p=2, q=0.5).pos_sample(torch.tensor([0]))
    ends = walks[walks[:, 1] == 1, 2]
    assert (ends.bincount() / len(ends)).tolist() == pytest.approx(
        [1 / 7, 0, 2 / 7, 4 / 7], abs=0.02
    )


@pytest.mark.parametrize("workers", [0, 2])
def test_node2vec_follows_the_generator_of_torch(workers):
    model = pyg.Node2Vec(to_undirected(homogeneous().edge_index), 4, 9, 9)

    def epochs():
        torch.manual_seed(0)
        batches = model.loader(sampler=[0] * 4, num_workers=workers)
        return [tuple(walks[0].tolist()) for _ in range(2) for walks, _ in batches]

    assert epochs() == epochs() and len(set(epochs())) == 8


def test_metapath2vec_is_pygs_where_there_is_no_choice():
    # PyG 2.5 fails at a dead end if no later node has an edge, so the last author has one.
    edges = {WRITES: torch.tensor([[0, 2], [2, 0]]), WRITTEN: torch.tensor([[2], [2]])}
    options = {"walks_per_node": 2, "num_nodes_dict": {"paper": 3, "author": 3}}
    mine, wanted = (it.MetaPath2Vec(edges, 4, list(edges), 5, 3, **options) for it in (pyg, nn))
    (positives, negatives), expected = mine._sample([0, 2]), wanted._sample([0, 2])
    assert positives.equal(expected[0]) and negatives.shape == expected[1].shape
    assert mine("paper").shape == (3, 4) and len(list(mine.loader(batch_size=2))) == 2
    with pytest.raises(ValueError, match="does not chain"):
        pyg.MetaPath2Vec(edges | {CITES: edges[WRITES]}, 4, [WRITES, CITES], 5, 3)


def test_a_bad_edge_is_an_error_and_no_crash():
    data = Data(edge_index=torch.tensor([[0, 7], [1, 0]]), num_nodes=3)
    for make in (
        lambda: pyg.Node2Vec(data.edge_index, 2, 2, 2, num_nodes=3),
        lambda: pyg.ClusterData(data, 2),
        lambda: pyg.GraphSAINTNodeSampler(data, 2),
        lambda: pyg.ShaDowKHopSampler(data, 1, 1),
    ):
        with pytest.raises(IndexError, match="7"):
            make()


def test_what_would_be_ignored_is_refused():
    class Chosen(pyg.GraphSAINTNodeSampler):
        def _sample_nodes(self, batch_size):
            return torch.arange(batch_size)

    with pytest.raises(TypeError, match="_sample_nodes"):
        Chosen(numbered(), 4)
    for name, attribute in [("saint", "walk_length"), ("saint", "node_norm"), ("shadow", "depth")]:
        with pytest.raises(AttributeError, match=attribute):
            setattr(loaders()[name], attribute, 0)
