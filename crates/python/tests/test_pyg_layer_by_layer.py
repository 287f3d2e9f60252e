"""`LayerByLayer` gives PyG's outputs and gradients on the same draws, or refuses the model."""

import copy

import pytest
import torch
from graph_sampling import Graph, Negatives
from graph_sampling.layers import NodeLoader
from graph_sampling.pyg import LayerByLayer, NeighborLoader
from torch.testing import assert_close
from torch_geometric.data import Data, HeteroData
from torch_geometric.nn import GAT, GCN, GIN, GATConv, GraphSAGE, SAGEConv

NODES = 300
RANDOM = torch.Generator().manual_seed(0)
# There are self-loops and parallel edges, some nodes have no neighbours, and a seed is repeated.
EDGES = torch.randint(NODES - 20, (2, 900), generator=RANDOM)
EDGES = EDGES[:, EDGES[0] != EDGES[1]]
EDGES = torch.cat([EDGES, EDGES[:, :100], torch.arange(0, NODES, 3).expand(2, -1)], dim=1)
SEEDS = torch.tensor([3, 3, 299, *range(6, 22)])
DATA = Data(
    x=torch.randn(NODES, 6, generator=RANDOM),
    y=torch.arange(NODES) % 4,
    edge_index=EDGES,
    weight=torch.rand(EDGES.shape[1], generator=RANDOM),
    attr=torch.randn(EDGES.shape[1], 2, generator=RANDOM),
)
FANOUTS = [4, 3, 2]


def make(kind, layers=3, in_channels=6, **options):
    torch.manual_seed(0)
    model = kind(in_channels, 8, layers, 4, **options)
    # PyG starts biases at zero, which would hide a missing one.
    for name, parameter in model.named_parameters():
        if name.endswith("bias"):
            torch.nn.init.normal_(parameter, std=0.3)
    return model


def gradients(model, scores):
    loss = (scores * torch.linspace(-1, 1, scores.numel()).view_as(scores)).sum()
    return torch.autograd.grad(loss, [*model.parameters()], allow_unused=True)


def assert_equals_pyg(model, is_fused, tables=None, theirs=None, **ours):
    tables, fanouts = tables or {}, FANOUTS[: len(model.convs)]
    fast = LayerByLayer(model, **tables)
    options = {"batch_size": 12, "seed": 3}
    loaders = [
        fast.node_loader(DATA, fanouts, SEEDS, fixed_shapes=fixed, **options, **ours)
        for fixed in (False, True)
    ]
    pyg_loader = NeighborLoader(DATA, fanouts, SEEDS, **options, **theirs or {})
    for whole, *batches in zip(pyg_loader, *loaders, strict=True):
        outputs = [fast(batch)[: whole.batch_size] for batch in batches]
        edge_values = {argument: whole[name] for argument, name in tables.items()}
        wanted = model(whole.x, whole.edge_index, **edge_values)[: whole.batch_size]
        wanted_gradients = gradients(model, wanted)
        for batch, scores in zip(batches, outputs, strict=True):
            assert bool(batch.means or batch.sums) == is_fused
            assert batch.labels[: whole.batch_size].equal(whole.y[: whole.batch_size])
            assert_close(scores, wanted, atol=2e-5, rtol=1e-4)
            assert_close(gradients(model, scores), wanted_gradients, atol=1e-4, rtol=1e-3)


@pytest.mark.parametrize(
    "kind, options, is_fused",
    [
        (GraphSAGE, {}, True),
        (GraphSAGE, {"layers": 1}, True),
        (GraphSAGE, {"in_channels": -1}, True),
        (GraphSAGE, {"aggr": "sum", "normalize": True, "bias": False}, True),
        (GraphSAGE, {"root_weight": False, "act": torch.tanh, "jk": "last"}, True),
        (GraphSAGE, {"jk": "cat", "act": "prelu"}, True),
        (GraphSAGE, {"jk": "lstm", "act": None}, True),
        (GraphSAGE, {"norm": "layer_norm", "norm_kwargs": {"mode": "node"}}, True),
        (GraphSAGE, {"norm": torch.nn.LayerNorm(8), "act_first": True, "jk": "max"}, True),
        (GraphSAGE, {"project": True}, False),
        (GraphSAGE, {"aggr": "max"}, False),
        (GraphSAGE, {"aggr": ["mean", "min", "var", "softmax"]}, False),
        (GCN, {}, False),
        (GCN, {"layers": 1, "improved": True}, False),
        (GCN, {"add_self_loops": False}, False),
        (GCN, {"normalize": False, "add_self_loops": False}, True),
        (GAT, {}, False),
        (GAT, {"heads": 2, "jk": "cat", "negative_slope": 0.5}, False),
        (GAT, {"heads": 2, "concat": False, "add_self_loops": False}, False),
        (GAT, {"in_channels": (6, 6), "heads": 2}, False),
        (GAT, {"in_channels": -1}, False),
        (GAT, {"v2": True, "heads": 2}, False),
    ],
    ids=lambda it: getattr(it, "__name__", str(it)),
)
def test_outputs_and_gradients_equal_pygs(kind, options, is_fused):
    assert_equals_pyg(make(kind, **options), is_fused)


@pytest.mark.parametrize(
    "kind, options, tables",
    [
        (GCN, {"improved": True}, {"edge_weight": "weight"}),
        (GCN, {"add_self_loops": False}, {"edge_weight": "weight"}),
        (GCN, {"normalize": False, "add_self_loops": False}, {"edge_weight": "weight"}),
        (GAT, {"edge_dim": 2, "heads": 2}, {"edge_attr": "attr"}),
    ],
)
def test_edge_weights_and_features(kind, options, tables):
    assert_equals_pyg(make(kind, **options), False, tables)


def test_dropout_drops_what_pygs_does_when_the_rows_are_the_same():
    # With every node as a seed, both draw their masks for the same shapes.
    fast = LayerByLayer(model := make(GraphSAGE, dropout=0.5))
    (batch,) = fast.node_loader(DATA, [-1] * 3)
    results = []
    for forward in (lambda: fast(batch), lambda: model(DATA.x, EDGES)):
        torch.manual_seed(1)
        results.append((scores := forward(), gradients(model, scores)))
    assert_close(*results, atol=1e-4, rtol=1e-3)


def test_a_residual_gat():
    if not hasattr(GATConv(1, 1), "res"):
        pytest.skip("this PyG has no residual GAT")
    assert_equals_pyg(make(GAT, heads=2, residual=True), False)


@pytest.mark.parametrize("kind", [GraphSAGE, GCN])
def test_other_kinds_of_sampling(kind):
    model = make(kind)
    assert_equals_pyg(make(kind, aggr="sum"), False, reduce_last_hop=None)
    for options in ({"disjoint": True}, {"replace": True}, {"labor": True}):
        assert_equals_pyg(model, kind is GraphSAGE, theirs=options, **options)
    for name in ("induced", "bidirectional"):
        assert_equals_pyg(model, False, theirs={"subgraph_type": name}, subgraph=name)


def test_a_gcn_says_why_one_induced_hop_is_not_enough():
    fast = LayerByLayer(make(GCN, layers=1))
    (batch,) = fast.node_loader(DATA, [2], SEEDS, subgraph="induced")
    with pytest.raises(ValueError, match="at least two hops"):
        fast(batch)


def test_a_batch_norm_runs_only_in_eval_mode():
    model = make(GraphSAGE, norm="batch_norm", dropout=0.5)
    model(DATA.x, DATA.edge_index)
    assert_equals_pyg(model.eval(), True)
    fast = LayerByLayer(model)
    (batch,), compiled = fast.node_loader(DATA, FANOUTS), torch.compile(fast, backend="eager")
    assert_close(compiled(batch), fast(batch))
    model.train()
    for forward in (fast, compiled):
        with pytest.raises(ValueError, match=r"model.norms.0.module \(BatchNorm1d\).*eval mode"):
            forward(batch)


@pytest.mark.parametrize("layout", ["subgraph", "blocks"])
@pytest.mark.parametrize("kind", [GraphSAGE, GAT])
def test_links_with_all_neighbours_give_the_whole_graphs_result(kind, layout):
    model = make(kind, layers=2)
    fast, options = LayerByLayer(model), {"negatives": Negatives.binary(), "exclude": "nothing"}
    (batch,) = fast.link_loader(DATA, [-1, -1], EDGES[:, :5], layout=layout, **options)
    assert_close(fast(batch)[batch.pairs], model(DATA.x, EDGES)[EDGES[:, :5]])


def test_the_labels_of_a_data_must_be_those_of_its_nodes():
    fast = LayerByLayer(make(GraphSAGE))
    for y in (torch.tensor([1]), EDGES[0]):
        data = Data(DATA.x, EDGES, y=y)
        with pytest.raises(ValueError, match=r"data\.y has the shape.*300 nodes"):
            fast.node_loader(data, FANOUTS, SEEDS)
        assert next(iter(fast.node_loader(data, FANOUTS, SEEDS, labels=None))).labels is None
    with pytest.raises(IndexError, match="seeds has the id 300"):
        fast.node_loader(DATA, FANOUTS, [0, NODES])


def test_the_hop_is_kept_for_features_that_cannot_be_reduced():
    fast = LayerByLayer(make(GraphSAGE))

    def batch_of(x):
        return next(iter(fast.node_loader(Data(x, EDGES, num_nodes=NODES), FANOUTS, SEEDS, seed=0)))

    wanted, trained = fast(batch_of(DATA.x)), torch.nn.Parameter(DATA.x.clone())
    for x in (trained, DATA.x.T.contiguous().T, DATA.x.double()):
        assert not (batch := batch_of(x)).means
        assert_close(fast(batch), wanted)
    batch = batch_of(None)
    assert_close(fast(batch, trained[batch.nodes]), wanted)
    assert (batch := batch_of(DATA.x.half())).means
    assert_close(fast(batch), wanted, atol=0.01, rtol=0)


@pytest.mark.parametrize("kind", [GraphSAGE, GCN, GAT])
def test_autocast_and_compilation(kind):
    fast = LayerByLayer(make(kind, layers=2))
    options = {"fixed_shapes": True, "batch_size": 12, "seed": 0}
    batches = [*fast.node_loader(DATA, [3, 2], SEEDS, **options)]
    with torch.autocast("cpu", torch.bfloat16):
        rounded = fast(batches[0])
        assert rounded.dtype == fast.model(DATA.x, EDGES).dtype
    assert_close(rounded.float(), fast(batches[0]), atol=0.1, rtol=0.05)
    assert all(each.isfinite().all() for each in gradients(fast, rounded))

    graphs = []
    torch.compiler.reset()
    compiled = torch.compile(fast, fullgraph=True, backend=lambda it, _: graphs.append(it) or it)
    for batch in batches:
        assert_close(compiled(batch), fast(batch))
    assert len(graphs) == 1


class OwnForward(GraphSAGE):
    def forward(self, x, edge_index):
        return super().forward(x - x.mean(0), edge_index)


class OwnConv(SAGEConv):
    pass


class OwnLayers(GraphSAGE):
    def init_conv(self, in_channels, out_channels):
        # PyG 2.5 cannot construct a subclass whose module lacks its type aliases.
        conv = SAGEConv(in_channels, out_channels)
        conv.__class__ = OwnConv
        return conv


@pytest.mark.parametrize(
    "kind, options, message",
    [
        (GIN, {}, r"model.convs.0 \(GINConv\)"),
        (OwnForward, {}, r"model \(OwnForward\).*its own forward"),
        (OwnLayers, {}, r"model.convs.0 \(OwnConv\)"),
        (GraphSAGE, {"norm": "batch_norm"}, "BatchNorm1d"),
        (GraphSAGE, {"norm": "layer_norm"}, "mode='node'"),
        (GraphSAGE, {"norm": "graph_norm"}, "GraphNorm"),
        (GraphSAGE, {"aggr": "lstm"}, "LSTMAggregation"),
        (GraphSAGE, {"act": torch.nn.Softmax(0)}, r"model.act \(Softmax\)"),
        (GraphSAGE, {"act": lambda x: x - x.mean()}, r"model.act \(<lambda>\)"),
        (GraphSAGE, {"flow": "target_to_source"}, "flow"),
        (GCN, {"cached": True}, "cached=True"),
        (GCN, {"aggr": "max"}, "aggr is 'max'"),
    ],
)
def test_a_model_that_may_differ_is_refused(kind, options, message):
    with pytest.raises(ValueError, match=message):
        LayerByLayer(make(kind, **options))


class Doubled(torch.nn.Linear):
    def forward(self, x):
        return 2 * super().forward(x)


@pytest.mark.parametrize("kind, field", [(GraphSAGE, "lin_r"), (GCN, "lin"), (GAT, "lin")])
def test_a_replaced_linear_layer_must_be_a_plain_matrix(kind, field):
    model = make(kind, layers=2)
    for lin in (torch.nn.Linear(6, 8), Doubled(6, 8, bias=False)):
        setattr(model.convs[0], field, lin)
        with pytest.raises(ValueError, match=f"model.convs.0.{field} .*without a bias"):
            LayerByLayer(model, row_wise=[Doubled])
    setattr(model.convs[0], field, torch.nn.Linear(6, 8, bias=False))
    assert_equals_pyg(model, kind is GraphSAGE)


@pytest.mark.parametrize("as_given", [lambda it: it, Graph.from_pyg])
def test_a_typed_graph_is_refused_before_any_batch(as_given):
    data = HeteroData(node={"x": DATA.x})
    data["node", "to", "node"].edge_index = EDGES
    data["node", "from", "node"].edge_index = EDGES.flip(0)
    fast, graph = LayerByLayer(make(GraphSAGE)), as_given(data)
    for call in (fast.node_loader, fast.link_loader):
        with pytest.raises(ValueError, match="one node type and one relation"):
            call(graph, FANOUTS)
    with pytest.raises(ValueError, match="one node type and one relation"):
        fast.inference(graph)


def test_hooks_are_refused_whenever_they_are_added():
    fast = LayerByLayer(model := make(GraphSAGE))
    batch, conv = next(iter(fast.node_loader(DATA, FANOUTS, SEEDS))), model.convs[1]
    for name, register in [
        ("model ", model.register_forward_hook),
        ("model.convs.1 ", conv.register_message_forward_hook),
        ("model.convs.1.lin_r ", conv.lin_r.register_forward_pre_hook),
    ]:
        with register(print), pytest.raises(ValueError, match=f"{name}.*has a hook"):
            fast(batch)
    assert_close(copy.deepcopy(fast)(batch), fast(batch))


def test_an_activation_can_be_vouched_for():
    model = make(GraphSAGE, act=torch.sin)
    fast = LayerByLayer(model, row_wise=[torch.sin])
    (batch,) = fast.node_loader(DATA, [-1] * 3, SEEDS)
    assert_close(fast(batch), model(DATA.x, EDGES)[SEEDS])


@pytest.mark.parametrize(
    "kind, options, message",
    [
        (GraphSAGE, {"fanouts": [2, 2]}, "3 layers, but the batch has 2 hops"),
        (GraphSAGE, {"reduce_last_hop": "x", "reduction": "sum"}, "reduced to a sum"),
        (GraphSAGE, {"reduce_last_hop": "other"}, "the table 'other'"),
        (GAT, {"reduce_last_hop": "x"}, "reduced to a mean"),
        (GCN, {"layout": "blocks"}, "layout='subgraph'"),
    ],
)
def test_a_batch_that_does_not_fit_the_model_is_refused(kind, options, message):
    graph = (
        Graph.from_pyg(DATA).with_node_features("x", DATA.x).with_node_features("other", -DATA.x)
    )
    (batch,) = NodeLoader(graph, **{"fanouts": FANOUTS} | options)
    with pytest.raises(ValueError, match=message):
        LayerByLayer(make(kind))(batch)
