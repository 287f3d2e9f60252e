"""The loaders are PyG's loaders: subclassed, rebuilt from their parts, or given to PyG's tools."""

import gc
import itertools
import os
import subprocess
import sys
import weakref
from pathlib import Path

import pytest
import torch
import torch_geometric
from graph_sampling import Graph
from graph_sampling.pyg import LinkNeighborLoader, NeighborLoader, NeighborSampler
from pyg_cases import (
    CITES,
    NODES,
    WRITES,
    as_graph,
    contents,
    global_edges,
    heterogeneous,
    homogeneous,
)
from torch.utils.data import DataLoader, RandomSampler
from torch_geometric import loader as theirs
from torch_geometric.data import Batch, Data
from torch_geometric.nn import GraphSAGE
from torch_geometric.sampler import NegativeSampling, SamplerOutput

DATA, TYPED, ALL = homogeneous(), heterogeneous(), [-1, -1]
CASES = [
    (NeighborLoader, DATA, {"input_nodes": DATA.y > 1}),
    (NeighborLoader, TYPED, {"input_nodes": "paper", "time_attr": "node_time"}),
    (NeighborLoader, TYPED, {"input_nodes": "author", "subgraph_type": "bidirectional"}),
    (LinkNeighborLoader, DATA, {"exclude": "targets", "edge_label": DATA.weight}),
    (LinkNeighborLoader, TYPED, {"edge_label_index": WRITES}),
]


def rebuilt(loader, **options):
    parts = {"batch_sampler": loader.batch_sampler, "collate_fn": loader.collate_fn}
    return DataLoader(loader.dataset, **parts, **options)


def marking(kind):
    class Marking(kind):
        def filter_fn(self, out):
            batch = super().filter_fn(out)
            batch.process = os.getpid()
            return batch

    return Marking


@pytest.mark.filterwarnings("ignore:Cannot convert")
@pytest.mark.parametrize("kind, data, options", CASES)
def test_every_way_to_a_batch_gives_the_same(kind, data, options):
    def make(kind=kind, **more):
        return kind(data, ALL, batch_size=16, **options | more)

    wanted = contents(loader := make())
    assert isinstance(loader, getattr(theirs, kind.__name__))
    assert len(iter(loader)) == len(wanted)
    assert contents(rebuilt(loader)) == wanted
    assert contents(map(loader, loader.batch_sampler)) == wanted
    loader = make(filter_per_worker=False)
    assert contents(map(loader.filter_fn, rebuilt(loader))) == wanted
    assert (
        contents(batch for batch, _ in theirs.ZipLoader([make(), make()], batch_size=16)) == wanted
    )
    assert contents(theirs.PrefetchLoader(make(), "cpu")) == wanted
    marked = list(make(marking(kind)))
    for batch in marked:
        del batch.process
    assert contents(marked) == wanted


@pytest.mark.parametrize("seed", [None, 1])
@pytest.mark.parametrize("workers", [0, 2])
def test_a_rebuilt_loader_draws_anew_for_every_batch(seed, workers):
    loader = NeighborLoader(DATA, [3, 3, 3], [4] * 32, replace=True, batch_size=8, seed=seed)
    again = rebuilt(loader, num_workers=workers)
    assert len({tuple(batch.e_id.tolist()) for _ in range(2) for batch in again}) == 8


def test_a_rebuilt_loader_follows_seed_and_rank():
    def make(**options):
        return NeighborLoader(DATA, [2], batch_size=7, shuffle=True, seed=5, **options)

    def ids(loader):
        return [[batch.input_id.tolist() for batch in loader] for _ in range(2)]

    assert ids(rebuilt(make())) == ids(rebuilt(make()))
    for rank in range(3):
        share = {"rank": rank, "world_size": 3, "share": "exact"}
        assert ids(rebuilt(make(**share))) == ids(make(**share))


@pytest.mark.parametrize("per_worker", [True, False])
def test_an_override_runs_where_it_does_in_pyg(per_worker, tmp_path):
    options = {"batch_size": 9, "num_workers": 2, "filter_per_worker": per_worker}
    loader = marking(NeighborLoader)(
        DATA, [2], worker_init_fn=lambda number: (tmp_path / str(number)).touch(), **options
    )
    assert {batch.process != os.getpid() for batch in loader} == {per_worker}
    assert len(list(tmp_path.iterdir())) == 2


@pytest.mark.parametrize("order", [{"shuffle": True}, {"sampler": RandomSampler(range(NODES))}])
def test_a_subclass_resumes_with_any_number_of_workers(order):
    class Reversed(NeighborLoader):
        def collate_fn(self, index):
            return super().collate_fn(index[::-1])

    loader, resumed = (
        Reversed(DATA, [1, 1], batch_size=6, num_workers=workers, seed=1, **order)
        for workers in (0, 2)
    )
    batches = iter(loader)
    head = list(itertools.islice(batches, 3))
    resumed.load_state_dict(loader.state_dict())
    assert contents(resumed) == contents(batches)
    plain = NeighborLoader(DATA, [1, 1], batch_size=6, seed=1, **order)
    assert head[0].input_id.flip(0).equal(next(iter(plain)).input_id)


def test_replaced_parts_are_used():
    def first(loader):
        return next(iter(loader))

    loader = NeighborLoader(DATA, [1], [4, 5], replace=True)
    loader.node_sampler.num_neighbors = [7]
    assert first(loader).num_edges == loader([0]).num_edges == 7
    loader.input_data.node[0] = 9
    assert first(loader).n_id[0] == loader([0]).n_id[0] == 9
    loader.collate_fn = tuple
    assert list(loader) == [(0,), (1,)]

    links = LinkNeighborLoader(DATA, [1], neg_sampling="binary")
    links.neg_sampling = NegativeSampling("binary", 4)
    assert first(links).edge_label.tolist() == [1, 0, 0, 0, 0]


def test_a_neighbor_sampler_does_the_sampling():
    class OneEdge(NeighborSampler):
        def sample_from_nodes(self, inputs):
            out = super().sample_from_nodes(inputs)
            return SamplerOutput(
                out.node, out.row[:1], out.col[:1], out.edge[:1], metadata=out.metadata
            )

    wanted = [as_graph(batch, DATA) for batch in NeighborLoader(DATA, ALL, batch_size=9)]
    for kind in (NeighborSampler, torch_geometric.sampler.NeighborSampler):
        loader = NeighborLoader(DATA, [0], neighbor_sampler=kind(DATA, ALL), batch_size=9)
        assert [as_graph(batch, DATA) for batch in loader] == wanted
        links = LinkNeighborLoader(TYPED, [0], CITES, neighbor_sampler=kind(TYPED, ALL))
        assert global_edges(batch := links([1, 2]), CITES).shape[1] > 0
        assert batch[CITES].input_id.tolist() == [1, 2]
    loader = NeighborLoader(DATA, [0], neighbor_sampler=OneEdge(DATA, ALL), batch_size=9)
    assert {len(batch.edge_attr) for batch in loader} == {1}
    with pytest.raises(ValueError, match="exclude"):
        LinkNeighborLoader(DATA, [0], neighbor_sampler=kind(DATA, ALL), exclude="targets")


def test_a_graphs_tables_reach_filter_fn_or_are_refused():
    graph = Graph.from_edges(NODES, *DATA.edge_index).with_node_features("z", DATA.x)
    loader = NeighborLoader(Data(), [2], graph=graph, filter_per_worker=False)
    assert (batch := loader([4, 5])).z.equal(DATA.x[batch.n_id])
    out = loader.collate_fn([4, 5])
    out.node[0] = 6
    with pytest.raises(ValueError, match="table 'z'"):
        loader.filter_fn(out)


def test_loaders_share_a_graph_but_not_its_weights():
    data = homogeneous()
    data.weight.zero_()[0] = 1
    train = NeighborLoader(data, [-1], weight_attr="weight", batch_size=NODES)
    test = NeighborLoader(data, [-1], graph=train.graph, batch_size=NODES)
    assert test.graph is train.graph
    assert [next(iter(each)).num_edges for each in (train, test)] == [1, data.num_edges]


def test_inference_layer_by_layer():
    model = GraphSAGE(3, 4, num_layers=2).eval()
    scores = model.inference(NeighborLoader(DATA, [-1], batch_size=9))
    assert torch.allclose(scores, model(DATA.x, DATA.edge_index), atol=1e-5)


def test_the_users_own_batch_attribute_is_kept():
    data = Batch.from_data_list([Data(x=DATA.x, edge_index=DATA.edge_index)] * 2)
    batch = NeighborLoader(data, [2])([3, NODES + 3])
    assert batch.batch.equal(batch.n_id // NODES)


def test_a_single_batch_has_the_attributes_of_the_moment():
    data = homogeneous()
    loader = NeighborLoader(data, [2])
    loader([4])
    data.x, data.z = data.x + 1, data.y * 2
    batch = loader([4])
    assert batch.x.equal(data.x[batch.n_id]) and batch.z.equal(batch.y * 2)


def test_arguments_without_effect_are_accepted():
    options = {"worker_init_fn": sys.exit, "timeout": 5, "temporal_strategy": "last"}
    options |= {"disjoint": 0, "replace": 0, "directed": 1, "is_sorted": 0, "filter_per_worker": 1}
    options |= {"dataset": [1], "collate_fn": list, "custom_cls": Batch}
    same = {"batch_size": 9, "seed": 1, "num_workers": 2}
    wanted = contents(NeighborLoader(DATA, [2], **same))
    assert contents(NeighborLoader(DATA, [2], **same, **options)) == wanted


def test_a_dropped_loader_frees_its_graph_at_once():
    loader = NeighborLoader(DATA, [2], batch_size=9)
    list(loader), loader([0])
    graph = weakref.ref(loader.graph)
    gc.disable()
    try:
        del loader
        assert graph() is None
    finally:
        gc.enable()


def test_a_thread_may_outlive_the_main_one():
    script = """
import threading
from graph_sampling.pyg import NeighborLoader
from pyg_cases import homogeneous
batches = iter(NeighborLoader(homogeneous(), [2], batch_size=8))
next(batches)
def train():
    threading.main_thread().join()
    print([int(batch.input_id[0]) for batch in batches])
threading.Thread(target=train).start()
"""
    printed = subprocess.check_output([sys.executable, "-c", script], cwd=Path(__file__).parent)
    assert printed.strip() == b"[8, 16, 24, 32]"
