"""What the PyG loaders do where PyG's own are no oracle."""

import math
import subprocess
import sys
import threading
from pathlib import Path

import numpy as np
import pytest
import torch
from graph_sampling import Graph
from graph_sampling.pyg import LinkNeighborLoader, NeighborLoader
from pyg_cases import (
    CITES,
    NODES,
    WRITES,
    WRITTEN,
    contents,
    global_edges,
    heterogeneous,
    homogeneous,
)
from torch_geometric.data import Data, HeteroData


def test_neither_pyg_lib_nor_torch_sparse_is_needed():
    script = """
import sys
sys.modules.update(pyg_lib=None, torch_sparse=None, torch_scatter=None)
import torch_geometric.typing as has
from graph_sampling.pyg import LinkNeighborLoader, NeighborLoader
from pyg_cases import WRITES, heterogeneous, homogeneous
assert not has.WITH_PYG_LIB and not has.WITH_TORCH_SPARSE
for kind in ("directional", "bidirectional", "induced"):
    options = dict(subgraph_type=kind, weight_attr="weight", batch_size=8)
    for loader in (
        NeighborLoader(homogeneous(), [2, 2], time_attr="node_time", **options),
        LinkNeighborLoader(heterogeneous(), [2, 2], WRITES, neg_sampling="binary", **options),
    ):
        assert sum(batch.num_edges for batch in loader) > 0
"""
    subprocess.run([sys.executable, "-c", script], cwd=Path(__file__).parent, check=True)


def test_fanouts_weights_and_replacement_hold():
    star = Data(edge_index=torch.tensor([[1, 2, 3, 4], [0] * 4]), num_nodes=5)
    star.w = torch.tensor([0, 9, 0, 1])

    def drawn(fanout, **options):
        loader = NeighborLoader(star, [fanout], [0] * 400, batch_size=400, seed=0, **options)
        return next(iter(loader)).e_id.view(400, -1)

    assert (drawn(3).sort().values.diff() > 0).all() and drawn(3).shape == (400, 3)
    assert drawn(7, replace=True).shape == (400, 7)
    assert drawn(3, weight_attr="w").unique().tolist() == [1, 3]
    assert 330 < (drawn(1, weight_attr="w") == 1).sum() < 390


def test_repeated_seeds_have_true_edges():
    data = homogeneous()
    batch = NeighborLoader(data, [-1, -1])([2, 1, 2])
    assert batch.n_id[:3].tolist() == [2, 1, 2]
    assert global_edges(batch).equal(data.edge_index[:, batch.e_id])


def test_attributes_that_pyg_cannot_gather():
    data = homogeneous()
    data.names = [f"node {node}" for node in range(NODES)]
    data.edge_names = np.array([f"edge {edge}" for edge in range(data.num_edges)])
    data.sparse, data.by_index = data.x.to_sparse(), data.x.T.contiguous()
    for batch in NeighborLoader(data, [2, 2], batch_size=16):
        assert batch.names == [f"node {node}" for node in batch.n_id.tolist()]
        assert batch.edge_names.tolist() == [f"edge {edge}" for edge in batch.e_id.tolist()]
        assert batch.sparse.to_dense().equal(batch.x) and batch.by_index.T.equal(batch.x)


def test_features_may_be_a_read_only_map(tmp_path):
    data = homogeneous()
    x = data.x
    np.save(tmp_path / "x.npy", x)
    data.x = np.load(tmp_path / "x.npy", mmap_mode="r")
    assert all(batch.x.equal(x[batch.n_id]) for batch in NeighborLoader(data, [2], batch_size=9))


def test_learned_features_are_current_and_get_gradients():
    data = homogeneous()
    data.x = torch.nn.Parameter(torch.zeros(NODES, 1))
    for step, batch in enumerate(NeighborLoader(data, [0], batch_size=8)):
        assert (batch.x == step).all()
        batch.x.sum().backward()
        with torch.no_grad():
            data.x += 1
    assert (data.x.grad == 1).all()


def test_without_filter_per_worker_a_batch_sees_the_last_step():
    data = homogeneous()
    data.x.zero_()
    for step, batch in enumerate(NeighborLoader(data, [2], batch_size=8, filter_per_worker=False)):
        assert (batch.x == step).all()
        data.x += 1


def test_each_epoch_has_the_attributes_of_its_start():
    loader = NeighborLoader(homogeneous(), [2], batch_size=8)
    assert "x" in next(iter(loader))
    del loader.data.x
    loader.data.num_nodes, loader.data.square = NODES, torch.arange(NODES) ** 2
    batch = next(iter(loader))
    assert "x" not in batch and batch.square.equal(batch.n_id**2)


def test_a_batch_is_the_callers_to_keep_and_to_change():
    data = homogeneous()
    loader = NeighborLoader(data, [2, 2], torch.arange(NODES) > 3, batch_size=2, seed=0)
    wanted = contents(loader), contents([data])
    loader.set_epoch(0)
    batches = list(loader)
    assert contents(batches) == wanted[0]
    for batch in batches:
        batch.apply(torch.Tensor.zero_)
    loader.set_epoch(0)
    assert (contents(loader), contents([data])) == wanted


def test_a_transform_runs_on_the_callers_thread_and_may_return_anything():
    loader = NeighborLoader(
        homogeneous(), [2], batch_size=16, transform=lambda _: threading.get_ident()
    )
    assert list(loader) == [threading.get_ident()] * 3


def test_a_graph_stands_in_for_the_edges():
    data, options = homogeneous(), {"batch_size": 9, "seed": 2, "weight_attr": "weight"}
    graph, bare = Graph.from_edges(NODES, *data.edge_index), data.clone()
    del bare.edge_index
    for make in (NeighborLoader, LinkNeighborLoader):
        wanted = contents(make(data, [2, 2], **options))
        assert contents(make(bare, [2, 2], graph=graph, device="cpu", **options)) == wanted
    batch = NeighborLoader(Data(), [-1], graph=graph.with_node_features("z", data.x))([39, 2])
    assert batch.num_nodes == len(batch.n_id) and batch.z.equal(data.x[batch.n_id])
    assert global_edges(batch).equal(data.edge_index[:, batch.e_id])
    with pytest.raises(ValueError, match="has 3 nodes, but the graph has 40"):
        NeighborLoader(Data(x=torch.ones(3, 1)), [2], graph=graph)


def test_a_heterogeneous_graph_stands_in_for_the_edges():
    whole, data = heterogeneous(), HeteroData()
    data["paper"].x = whole["paper"].x
    builder = Graph.builder().node_type("paper", 30).node_type("author", 20).node_type("lone", 1)
    builder.relation(WRITES, *whole[WRITES].edge_index).reverse("writes", "rev_writes")
    options = {"graph": builder.build(), "batch_size": 9, "exclude": "targets_and_reverses"}
    for batch in LinkNeighborLoader(data, [-1, -1], WRITES, **options):
        assert batch["paper"].x.equal(data["paper"].x[batch["paper"].n_id])
        assert global_edges(batch, WRITTEN).equal(whole[WRITTEN].edge_index[:, batch[WRITTEN].e_id])
        assert not torch.isin(batch[WRITTEN].e_id, batch[WRITES].input_id).any()


def pairs_of(edge_index):
    return set(map(tuple, edge_index.T.tolist()))


@pytest.mark.parametrize(
    "edge_type, reverse", [(None, None), (CITES, CITES), (WRITES, WRITTEN), (WRITTEN, WRITES)]
)
def test_targets_and_their_reverses_can_be_excluded(edge_type, reverse):
    data = heterogeneous() if edge_type else homogeneous()
    store = data[edge_type] if edge_type else data
    targets = store.edge_index[:, :6]
    if edge_type == reverse:
        store.edge_index[:, 6:12] = targets.flip(0)
        targets = targets[:, targets[0] != targets[1]]

    def seen(exclude):
        inputs = (edge_type, targets) if edge_type else targets
        (batch,) = LinkNeighborLoader(data, [-1, -1], inputs, batch_size=6, exclude=exclude)
        forward, back = global_edges(batch, edge_type), global_edges(batch, reverse).flip(0)
        return [bool(pairs_of(targets) & pairs_of(edges)) for edges in (forward, back)]

    assert seen("nothing") == [True, True]
    assert seen("targets") == [False, True]
    assert seen("targets_and_reverses") == [False, False]


def test_an_excluded_edge_leaves_its_parallel_edge():
    batch = LinkNeighborLoader(homogeneous(), [-1], exclude="targets")([0])
    assert 1 in batch.e_id and 0 not in batch.e_id


@pytest.mark.parametrize("negatives", [("binary", 0.4), ("triplet", 3)])
def test_each_end_of_a_disjoint_pair_belongs_to_its_link(negatives):
    data, cutoffs = homogeneous(), torch.arange(110) * 5 + 300
    options = {"edge_label_time": cutoffs, "time_attr": "node_time", "neg_sampling": negatives}
    for batch in LinkNeighborLoader(data, [2, 2], batch_size=16, **options):
        links = len(batch.input_id)
        if negatives[0] == "binary":
            owners = torch.arange(links + math.ceil(0.4 * links)) % links
            assert batch.batch[batch.edge_label_index].equal(owners.expand(2, -1))
        else:
            owners = torch.arange(links)[:, None]
            assert batch.batch[batch.dst_neg_index].equal(owners.expand(-1, 3))
        neighbors = batch.edge_index[0]
        assert (batch.node_time[neighbors] <= cutoffs[batch.input_id][batch.batch[neighbors]]).all()
