"""Fixed shapes lose nothing, make no hub, and let a step be compiled or captured once."""

import copy

import numpy as np
import pytest
import torch
from common import NODES, plain, rich
from graph_sampling import Graph, Negatives
from graph_sampling.layers import CapturedStep, LinkLoader, NodeLoader, aggregate
from graph_sampling.layers._batch import tensors_of
from graph_sampling.layers._shapes import SPARE_DEGREE
from torch.nn.functional import cross_entropy
from torch.testing import assert_close

X = torch.randn(NODES, 4, generator=torch.Generator().manual_seed(0))
GRAPH = plain().with_node_features("x", X)
TRAINING = {"labels": np.arange(NODES) % 4, "batch_size": 32, "seed": 0, "reduce_last_hop": "x"}


class Sage(torch.nn.Module):
    def __init__(self):
        super().__init__()
        self.first, self.second = torch.nn.Linear(8, 6), torch.nn.Linear(12, 4)

    def forward(self, batch):
        h = self.first(torch.cat([batch.features["x"], batch.means["x"]], dim=1)).relu()
        return self.second(torch.cat(aggregate(h, batch.layers[0]), dim=1))


def shape(batch):
    return tuple(each.shape for each in tensors_of(batch))


def assert_layer_is_padded(layer, exact, num_sources):
    edges, rows = len(exact.sources), exact.num_rows
    assert layer.edge_mask.equal(torch.arange(len(layer.sources)) < edges)
    assert layer.row_mask.equal(torch.arange(layer.num_rows) < rows)
    assert layer.edge_index[:, :edges].equal(exact.edge_index)
    assert layer.edge_ids[:edges].equal(exact.edge_ids)
    assert layer.offsets[: rows + 1].equal(exact.offsets)
    assert layer.edge_index[1].equal(torch.repeat_interleave(layer.offsets.diff()))
    assert (layer.sources < num_sources).all()
    assert (layer.offsets.diff()[rows:] <= SPARE_DEGREE).all()
    assert (layer.sources[edges:].bincount() <= 1 + len(layer.sources) // num_sources).all()
    for name, values in exact.features.items():
        assert layer.features[name][layer.edge_mask].equal(values)


def test_a_batch_that_exceeds_the_usual_shape_gets_a_larger_one():
    # Only the batch with node 20 is large, and the one trial is the first batch.
    sources, destinations = [*range(1, 41), *range(3000)], [*range(40), *[20] * 3000]
    graph = Graph.from_edges(3000, sources, destinations)
    exact, padded = (
        [*NodeLoader(graph, [-1, -1], range(38), batch_size=8, fixed_shapes=it, trial_batches=1)]
        for it in (False, True)
    )
    assert [shape(it) == shape(padded[0]) for it in padded] == [True, True, False, True, True]
    for batch, wanted in zip(padded, exact, strict=True):
        assert batch.nodes[batch.node_mask].equal(wanted.nodes)
        assert set(batch.nodes.tolist()) == set(wanted.nodes.tolist())
        rows = len(batch.nodes)
        for layer, wanted_layer in zip(batch.layers, wanted.layers, strict=True):
            assert_layer_is_padded(layer, wanted_layer, rows)
            assert layer.num_rows <= rows
            rows = layer.num_rows
        assert rows == len(batch.seeds)


def test_the_usual_shape_is_close_to_the_batches():
    sources, destinations = np.random.default_rng(0).integers(20_000, size=(2, 150_000))
    graph = Graph.from_edges(20_000, sources, destinations)
    options = {"batch_size": 256, "shuffle": True, "seed": 5, "fixed_shapes": True}
    batches = [*NodeLoader(graph, [10, 5], range(256 * 16), **options)]
    assert len({*map(shape, batches)}) == 1
    assert min(batch.node_mask.float().mean() for batch in batches) > 0.85


@pytest.mark.parametrize("options", [{}, {"layout": "blocks"}, {"subgraph": "induced"}], ids=str)
def test_typed_links(options):
    graph = rich()
    options = options | {"edges": range(1, 21), "relation": "buys", "batch_size": 8, "seed": 0}
    options |= {"negatives": Negatives.binary(1.5), "labels": torch.ones(20)}
    exact, padded = (LinkLoader(graph, [2, 2], fixed_shapes=it, **options) for it in (False, True))
    for batch, wanted in zip(padded, exact, strict=True):
        mask, negative_mask = batch.mask["buys"], batch.negative_mask["buys"]
        assert batch.labels["buys"].equal(mask.float())
        assert batch.pairs["buys"][:, mask].equal(wanted.pairs["buys"])
        assert batch.negatives["buys"][:, negative_mask].equal(wanted.negatives["buys"])
        for ends, name in zip(batch.negatives["buys"], ("user", "item"), strict=True):
            assert ends.max() < len(batch.seeds[name])
            assert batch.seeds[name][batch.seed_mask[name]].equal(wanted.seeds[name])
        rows = {name: len(ids) for name, ids in batch.nodes.items()}
        for layers, wanted_layers in zip(batch.layers, wanted.layers, strict=True):
            for it in graph.relations:
                assert_layer_is_padded(layers[it.name], wanted_layers[it.name], rows[it.src_type])
            rows = {it.dst_type: layers[it.name].num_rows for it in graph.relations}


def test_a_model_is_compiled_once_and_gives_the_same_gradients():
    model, graphs = Sage(), []

    def backend(graph, inputs):
        graphs.append(graph)
        return torch._dynamo.lookup_backend("aot_eager")(graph, inputs)

    compiled = torch.compile(model, fullgraph=True, dynamic=False, backend=backend)
    exact, padded = (NodeLoader(GRAPH, [3, 2], fixed_shapes=it, **TRAINING) for it in (False, True))
    for batch, wanted in zip(padded, exact, strict=True):
        losses = [cross_entropy(f(it), it.labels) for f, it in [(compiled, batch), (model, wanted)]]
        assert_close(*losses)
        assert_close(*(torch.autograd.grad(loss, [*model.parameters()]) for loss in losses))
    assert len(graphs) == 1


@pytest.mark.parametrize("device", ["cpu", "cuda"])
def test_a_captured_step_trains_like_a_plain_one(device):
    if device == "cuda" and not torch.cuda.is_available():
        pytest.skip("there is no GPU to capture a CUDA graph on")

    def train(model, is_captured):
        optimizer = torch.optim.Adam(model.parameters(), capturable=device == "cuda")

        def step(batch):
            optimizer.zero_grad()
            loss = cross_entropy(model(batch), batch.labels)
            loss.backward()
            optimizer.step()
            return loss.detach()

        loader = NodeLoader(GRAPH, [3, 2], fixed_shapes=is_captured, device=device, **TRAINING)
        return [*map(CapturedStep(step) if is_captured else step, loader)], [*model.parameters()]

    model = Sage().to(device)
    assert_close(train(copy.deepcopy(model), True), train(model, False), atol=1e-4, rtol=1e-4)


def test_what_cannot_be_captured_is_refused():
    with pytest.raises(ValueError, match="fixed_shapes=True"):
        CapturedStep(print)(next(iter(NodeLoader(GRAPH, [2]))))
    trained = plain().with_node_features("x", torch.nn.Parameter(X.clone()))
    with pytest.raises(ValueError, match="no gradient would reach a table"):
        CapturedStep(print)(next(iter(NodeLoader(trained, [2], fixed_shapes=True))))
