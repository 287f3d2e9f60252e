"""`pin_memory=True`, with a stand-in for torch's pinned memory, which needs a GPU."""

import threading

import numpy as np
import pytest
import torch
from common import NODES, X, plain
from graph_sampling import Graph
from graph_sampling.layers import NodeLoader
from graph_sampling.layers._batch import map_tensors
from graph_sampling.pyg import NeighborLoader
from pyg_cases import contents, heterogeneous, homogeneous


@pytest.fixture
def pinned(monkeypatch):
    """For the address of each pinned tensor: how it was made, on which thread, and the tensor."""
    made, empty = {}, torch.empty

    def record(how, tensor):
        made[tensor.data_ptr()] = how, threading.get_ident(), tensor
        return tensor

    def allocate(*shape, pin_memory=False, **options):
        tensor = empty(*shape, **options)
        return record("gathered", tensor) if pin_memory else tensor

    monkeypatch.setattr(torch.cuda, "is_available", lambda: True)
    monkeypatch.setattr(torch, "empty", allocate)
    monkeypatch.setattr(
        torch.Tensor,
        "pin_memory",
        lambda it: it if it.data_ptr() in made else record("copied", it.clone()),
    )
    return made


def test_without_a_gpu_it_warns(monkeypatch):
    monkeypatch.setattr(torch.cuda, "is_available", lambda: False)
    with pytest.warns(UserWarning, match="pin_memory"):
        list(NeighborLoader(homogeneous(), [2], pin_memory=True))


def test_features_are_gathered_into_pinned_memory_ahead_of_the_step(pinned):
    def transform(batch):
        return batch.update({"added": batch.x + 1})

    loader = NeighborLoader(homogeneous(), [2], batch_size=9, pin_memory=True, transform=transform)
    for batch in loader:
        x, ends, added = (pinned[it.data_ptr()] for it in (batch.x, batch.edge_index, batch.added))
        assert (x[0], added[0]) == ("gathered", "copied")
        assert threading.get_ident() not in (x[1], ends[1])


def test_the_batches_are_the_same(pinned):
    for data, seeds in [(homogeneous(), None), (heterogeneous(), "paper")]:
        options = {"input_nodes": seeds, "batch_size": 7, "seed": 1}
        wanted = contents(NeighborLoader(data, [2, 2], **options))
        assert contents(NeighborLoader(data, [2, 2], pin_memory=True, **options)) == wanted


def test_a_table_that_is_written_to_is_pinned_without_a_copy_too(pinned):
    data = homogeneous()
    for batch in NeighborLoader(data, [2], batch_size=5, pin_memory=True):
        assert batch.x.equal(data.x[batch.n_id]) and pinned[batch.x.data_ptr()][0] == "gathered"
        data.x += 1


@pytest.mark.parametrize("reduced", [None, "x"])
def test_layer_loaders(pinned, tmp_path, reduced):
    plain().with_node_features("x", X).save(tmp_path / "store")
    graph = Graph.from_file(tmp_path / "store", mmap=True)
    graph = graph.with_node_features("written", np.arange(NODES) > 9)
    graph = graph.with_node_features("strided", X[:, 0])
    graph = graph.with_node_features("halves", torch.tensor(X).bfloat16())
    options = {"batch_size": 50, "seed": 1, "reduce_last_hop": reduced}
    loaders = (
        NodeLoader(graph, [2, 2], range(NODES), pin_memory=it, **options) for it in (False, True)
    )
    for wanted, batch in zip(*loaders, strict=True):
        assert map_tensors(torch.Tensor.tolist, batch) == map_tensors(torch.Tensor.tolist, wanted)
        how = {name: pinned[rows.data_ptr()][0] for name, rows in batch.features.items()}
        assert how == dict.fromkeys(how, "gathered") | {"strided": "copied"} and len(how) == 4
