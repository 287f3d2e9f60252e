"""Each `dgl.nn` layer that takes a block gives the same outputs and gradients as on DGL's own."""

import copy
import inspect
import itertools

import graph_sampling
import pytest
import torch
from dgl_cases import dgl, heterogeneous, homogeneous, ours
from torch.nn import Linear

pytestmark = pytest.mark.filterwarnings("ignore:Dataloader CPU affinity")
nn, fn, WIDTH = dgl.nn, dgl.function, 4
ISOLATED = {"allow_zero_in_degree": True}

# Each entry makes a layer, and names what it takes after the block. See `argument` for the names.
LAYERS = {
    "AGNNConv": (lambda: nn.AGNNConv(**ISOLATED), "x"),
    "CFConv": (lambda: nn.CFConv(WIDTH, WIDTH, 3, 2), "x e"),
    "DotGatConv": (lambda: nn.DotGatConv(WIDTH, 3, 2, **ISOLATED), "x"),
    "EGATConv": (lambda: nn.EGATConv((WIDTH, WIDTH), WIDTH, 3, 2, 2), "pair e"),
    "EdgeConv": (lambda: nn.EdgeConv(WIDTH, 3, **ISOLATED), "x"),
    "EdgeGATConv": (lambda: nn.EdgeGATConv(WIDTH, WIDTH, 3, 2, **ISOLATED), "x e"),
    "EdgeWeightNorm": (lambda: nn.EdgeWeightNorm("both"), "weight"),
    "GATConv": (lambda: nn.GATConv(WIDTH, 3, 2, residual=True, **ISOLATED), "x"),
    "GATConv weighted": (lambda: nn.GATConv(WIDTH, 3, 1, **ISOLATED), "pair weight"),
    "GATv2Conv": (lambda: nn.GATv2Conv(WIDTH, 3, 2, **ISOLATED), "x"),
    "GINEConv": (lambda: nn.GINEConv(Linear(WIDTH, 3)), "x e"),
    "GMMConv": (lambda: nn.GMMConv(WIDTH, 3, WIDTH, 2, **ISOLATED), "x e"),
    "GraphConv": (lambda: nn.GraphConv(WIDTH, 3, **ISOLATED), "x"),
    "GraphConv weighted": (lambda: nn.GraphConv(WIDTH, 3, **ISOLATED), "x none weight"),
    "HGTConv": (lambda: nn.HGTConv(WIDTH, 2, 2, 2, 3, dropout=0), "x ntype etype"),
    "NNConv": (lambda: nn.NNConv(WIDTH, 3, Linear(WIDTH, WIDTH * 3)), "x e"),
    "RelGraphConv": (lambda: nn.RelGraphConv(WIDTH, 3, 3), "x etype"),
    "RelGraphConv basis": (lambda: nn.RelGraphConv(WIDTH, 3, 3, "basis", 2), "x etype"),
    "edge_softmax": (lambda: nn.functional.edge_softmax, "e"),
    **{
        f"GINConv {how}": (lambda how=how: nn.GINConv(Linear(WIDTH, 3), how), "x weight")
        for how in ("sum", "max", "mean")
    },
    **{
        f"SAGEConv {how}": (lambda how=how: nn.SAGEConv(WIDTH, 3, how), "x")
        for how in ("mean", "gcn", "pool", "lstm")
    },
}
EDGE_OUTPUTS = {"EGATConv": 1, "EdgeWeightNorm": 0, "edge_softmax": 0}


def test_no_layer_that_takes_a_block_is_left_out():
    def takes_blocks(layer):
        source = inspect.getsource(layer)
        return any(word in source for word in ("is_block", "expand_as_pair", "srcdata"))

    layers = [it for it in vars(nn).values() if inspect.isclass(it)]
    found = {it.__name__ for it in layers if issubclass(it, torch.nn.Module) and takes_blocks(it)}
    # The cuGraph layers need a GPU, and `HeteroGraphConv` has a test of its own.
    found = {name for name in found if not name.startswith("CuGraph")} - {"HeteroGraphConv"}
    assert found == {name.split()[0] for name in LAYERS} - {"edge_softmax"}


def tables():
    """Features by the graph's ids, so that two blocks get the same however they are numbered."""
    torch.manual_seed(0)
    return [(torch.rand(rows, WIDTH) + 0.1).requires_grad_() for rows in (40, 120)]


def argument(name, block, x, e):
    src, edges = block.srcdata[dgl.NID].long(), block.edata[dgl.EID].long()
    return {
        "x": x[src],
        "pair": (x[src], x[block.dstdata[dgl.NID].long()]),
        "e": e[edges],
        "weight": e[edges, 0],
        "ntype": src % 2,
        "etype": edges % 3,
        "none": None,
    }[name]


def with_gradients(outputs, inputs):
    # The weights keep gradients from cancelling, as those of a softmax do in a plain sum.
    loss = sum((it * torch.arange(it.numel()).cos().view(it.shape)).sum() for it in outputs)
    return outputs, torch.autograd.grad(loss, inputs, allow_unused=True)


def run(name, block):
    (x, e), (make, arguments) = tables(), LAYERS[name]
    layer = make()
    result = layer(block, *(argument(each, block, x, e) for each in arguments.split()))
    outputs = list(result) if isinstance(result, tuple) else [result]
    if name in EDGE_OUTPUTS:
        outputs[EDGE_OUTPUTS[name]] = outputs[EDGE_OUTPUTS[name]][block.edata[dgl.EID].argsort()]
    parameters = layer.parameters() if isinstance(layer, torch.nn.Module) else []
    return with_gradients(outputs, [x, e, *parameters])


def block_of(module, g, seeds, fanout=-1):
    return module.NeighborSampler([fanout], fused=False).sample(g, seeds)[2][0]


def from_a_worker(g, seeds):
    sampler = ours.NeighborSampler([-1])
    sampler.prepare(g)
    ((_, _, (block,)),) = dgl.dataloading.DataLoader(g, seeds, sampler, batch_size=9, num_workers=1)
    return block


def from_a_batch(g, seeds):
    graph = graph_sampling.Graph.from_edges(g.num_nodes(), *g.edges())
    return ours.to_blocks(graph_sampling.NeighborSampler(graph, [-1]).sample(seeds))[0]


def from_the_sampler(g, seeds):
    return block_of(ours, g, seeds)


def assert_close(mine, wanted):
    torch.testing.assert_close(mine, wanted, rtol=1e-4, atol=1e-5)


def dgls_own(g, seeds):
    """All edges into `seeds`, in order of id. DGL's sampler shuffles them, which an LSTM sees."""
    edges = g.in_edges(seeds, form="eid").sort().values
    block = dgl.to_block(g.edge_subgraph(edges, relabel_nodes=False), seeds)
    block.edata[dgl.EID] = edges[block.edata[dgl.EID]]
    return block


@pytest.mark.parametrize("idtype", [torch.int32, torch.int64])
@pytest.mark.parametrize("make_block", [from_the_sampler, from_a_batch, from_a_worker])
def test_layers(make_block, idtype, subtests):
    g, connected = homogeneous(idtype), torch.tensor([5, 1, 20, 8, 13], dtype=idtype)
    # Node 39 has no neighbours, which only `EGATConv` cannot be told to allow.
    with_isolated = torch.cat([connected[:2], g.nodes()[39:], connected[2:]])
    for seeds, names in (connected, ["EGATConv"]), (with_isolated, LAYERS.keys() - {"EGATConv"}):
        sent = make_block(g, seeds)
        for name in sorted(names):
            # A layer adds formats to its block, which could hide a fault from the next layer.
            block = copy.deepcopy(sent) if make_block is from_a_worker else make_block(g, seeds)
            with subtests.test(name):
                assert_close(run(name, block), run(name, dgls_own(g, seeds)))


@pytest.mark.parametrize("name", ["GATConv", "GraphConv", "RelGraphConv", "SAGEConv pool"])
def test_layers_on_a_block_without_edges(name):
    g, seeds = homogeneous(), torch.tensor([5, 1])
    assert_close(*(run(name, block_of(module, g, seeds, 0)) for module in (ours, dgl.dataloading)))


def on_typed_blocks(forward, seeds):
    results = []
    for module in ours, dgl.dataloading:
        block, (x, e) = block_of(module, heterogeneous(), seeds), tables()
        inputs = {name: x[ids] for name, ids in block.srcdata[dgl.NID].items()}
        outputs = forward(block, inputs, e)
        results.append(with_gradients([outputs[name] for name in sorted(outputs)], [x, e]))
    assert_close(*results)


# With the second seeds, one edge type has no destinations and so no edges.
TYPED_SEEDS = [
    {"paper": torch.tensor([9, 2, 4]), "author": torch.tensor([7, 0, 3])},
    {"paper": torch.arange(6)},
]


# On DGL's own blocks too, `GATConv` fails if an edge type has no destinations.
@pytest.mark.parametrize(
    "name, seeds",
    [("GATConv", TYPED_SEEDS[0]), *itertools.product(["GraphConv", "SAGEConv pool"], TYPED_SEEDS)],
)
def test_hetero_graph_conv(name, seeds):
    def forward(block, inputs, _):
        layers = {edge_type: LAYERS[name][0]() for edge_type in block.canonical_etypes}
        return nn.HeteroGraphConv(layers)(block, inputs)

    on_typed_blocks(forward, seeds)


@pytest.mark.parametrize("seeds", TYPED_SEEDS)
@pytest.mark.parametrize("message", [fn.copy_e("e", "m"), fn.u_mul_e("h", "e", "m")])
def test_edge_messages_of_several_types(message, seeds):
    def forward(block, inputs, e):
        block.srcdata["h"] = inputs
        block.edata["e"] = {name: e[ids] for name, ids in block.edata[dgl.EID].items()}
        # DGL's `update_all` fails on any block with several edge types.
        functions = message, fn.sum("m", "total")
        block.multi_update_all(dict.fromkeys(block.canonical_etypes, functions), "sum")
        return block.dstdata["total"]

    on_typed_blocks(forward, seeds)
