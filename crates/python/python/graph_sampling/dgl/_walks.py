"""DGL's random walks, and its samplers that count their visits."""

from collections.abc import Iterable
from typing import Any

import dgl
import torch
from torch import Tensor

from .. import _inputs, _scalars, _seeds
from .._epochs._draws import draw
from .._pinsage import PinSageSampler
from .._sampler_base import Sampler
from .._scalars import T
from .._tensors import tensor
from .._walks import Walks, WalkSampler
from ._graph_copy import GraphCopies, in_worker, relation_name

_copies = GraphCopies()
ADVICE = "take one walk"


def random_walk(
    g: Any,
    nodes: Any,
    *,
    metapath: Iterable[Any] | None = None,
    length: int | None = None,
    prob: str | None = None,
    restart_prob: float | Tensor | None = None,
    return_eids: bool = False,
) -> tuple[Tensor, ...]:
    """`dgl.sampling.random_walk`: the traces, any edge ids, and the node type of each column.

    A walk that ends early is padded with -1. The walks follow torch's generator. The first call
    copies and transposes the edges, and that copy is kept for as long as `g` exists.

    Args:
        g: The graph.
        nodes: The start of each walk.
        metapath: The edge type of each step, which a graph with several needs.
        length: The number of steps, if there is no metapath.
        prob: The edge feature with the weights. Edge types that lack it are walked uniformly.
        restart_prob: The chance that a walk ends before each step, or a tensor of one for each.
        return_eids: Whether to return the edge ids.
    """
    _scalars.instance(g, dgl.DGLGraph, "g")
    if metapath is None:
        if len(g.canonical_etypes) > 1 or len(g.ntypes) > 1:
            raise ValueError("g has several types, so a walk needs a metapath")
        names, types = None, [0] * (_scalars.integer(length, "length") + 1)
    else:
        steps = _scalars.items(metapath, "metapath")
        names = [relation_name(g, it) for it in steps]
        triples = [g.to_canonical_etype(it) for it in steps]
        types = [g.get_ntype_id(it[0]) for it in triples[:1]] + [
            g.get_ntype_id(it[2]) for it in triples
        ]
    stops = (
        restart_prob[: len(types) - 1].tolist()
        if isinstance(restart_prob, Tensor)
        else restart_prob
    )
    options = {"metapath": names, "stop_probability": 0.0 if stops is None else stops}
    arrays = _traces(g, nodes, max(len(types) - 1, 0), prob, return_eids, options)
    return *arrays, torch.tensor(types, dtype=g.idtype, device=g.device)


def node2vec_random_walk(
    g: Any,
    nodes: Any,
    p: float,
    q: float,
    walk_length: int,
    prob: str | None = None,
    return_eids: bool = False,
) -> Any:
    """`dgl.sampling.node2vec_random_walk`: the traces, or those and the edge ids.

    `walk_length` counts steps, and the rest is as in `random_walk`.
    """
    ensure_one_edge_type(g, "node2vec")
    length = _scalars.integer(walk_length, "walk_length")
    arrays = _traces(g, nodes, length, prob, return_eids, {"p": p, "q": q})
    return tuple(arrays) if return_eids else arrays[0]


def ensure_one_edge_type(g: Any, what: str) -> None:
    if (count := len(_scalars.instance(g, dgl.DGLGraph, "g").canonical_etypes)) > 1:
        raise ValueError(f"{what} needs a graph with one edge type, but g has {count}")


def _traces(
    g: Any, nodes: Any, length: int, prob: str | None, has_edges: bool, options: dict[str, Any]
) -> list[Tensor]:
    copy, random_seed = _copies.of(g, ADVICE), draw(None)

    def walk(graph: Any) -> Walks:
        sampler = copy.sampler(WalkSampler, length, edge_ids=bool(has_edges), **options)
        return _sample(sampler, nodes, "nodes", random_seed)

    def rows_read(walks: Walks, relation: int) -> Tensor | None:
        is_plain = len(g.ntypes) == 1 and options.keys().isdisjoint("pq")
        return tensor(walks.nodes).flatten() if is_plain else None

    features = _scalars.optional(prob, str, "prob"), None
    walks = copy.sample(g, features, walk, rows_read, outgoing=True)
    traces, lengths = tensor(walks.nodes), tensor(walks.lengths)
    if len(lengths) and lengths.min() < length:
        traces.masked_fill_(torch.arange(length + 1, device=traces.device) > lengths[:, None], -1)
    return [traces] if walks.edge_ids is None else [traces, tensor(walks.edge_ids).to(g.idtype)]


def _sample(sampler: Sampler[T], nodes: Any, name: str, random_seed: int) -> T:
    listed = torch.atleast_1d(torch.as_tensor(nodes)) if not _scalars.is_list(nodes) else nodes
    seeds = _seeds.plain(_inputs.ids(listed, name, sampler.graph.id_dtype))
    return sampler._sample(seeds, random_seed, 0, one_thread=in_worker())


class RandomWalkNeighborSampler:
    """`dgl.sampling.RandomWalkNeighborSampler`. Call it with seeds to get their neighbours.

    The result is a graph of all nodes of the seeds' type, with edges from each neighbour to its
    seed. Its random numbers come from torch.

    Args:
        G: The graph.
        num_traversals: The most passes of a walk along the metapath.
        termination_prob: The chance that a walk ends before each pass but the first.
        num_random_walks: The number of walks from each seed.
        num_neighbors: How many of the most visited nodes a seed gets.
        metapath: The edge types of a pass, which must end in the node type where it starts.
        weight_column: The name of the edge feature with the counts of visits.
    """

    def __init__(
        self,
        G: Any,
        num_traversals: int,
        termination_prob: float,
        num_random_walks: int,
        num_neighbors: int,
        metapath: Iterable[Any] | None = None,
        weight_column: str = "weights",
    ) -> None:
        self.G, self.weight_column = _scalars.instance(G, dgl.DGLGraph, "G"), weight_column
        if metapath is None and len(G.canonical_etypes) > 1:
            raise ValueError("G has several edge types, so a walk needs a metapath")
        self.metapath = _scalars.items(
            G.canonical_etypes if metapath is None else metapath, "metapath"
        )
        self.num_traversals = _scalars.integer(num_traversals, "num_traversals")
        self.termination_prob = _scalars.real(termination_prob, "termination_prob")
        self.num_random_walks = _scalars.integer(num_random_walks, "num_random_walks")
        self.num_neighbors = _scalars.integer(num_neighbors, "num_neighbors")
        # This checks the arguments, and lets worker processes share the transposed copy.
        self._sampler()
        self.ntype = G.to_canonical_etype(self.metapath[0])[0]

    def __call__(self, seed_nodes: Any) -> Any:
        batch = _sample(self._sampler(), seed_nodes, "seed_nodes", draw(None))
        nodes, name = tensor(batch.nodes), self.ntype
        ends = nodes[tensor(batch.src)], nodes[tensor(batch.dst)]
        graph = dgl.heterograph({(name, "_E", name): ends}, {name: self.G.num_nodes(name)})
        graph.edata[self.weight_column] = tensor(batch.edge_features("counts")).to(self.G.idtype)
        return graph

    def _sampler(self) -> PinSageSampler:
        return PinSageSampler(
            _copies.of(self.G, ADVICE).bare,
            self.num_neighbors,
            walks=self.num_random_walks,
            rounds=self.num_traversals,
            stop_probability=self.termination_prob,
            metapath=[relation_name(self.G, it) for it in self.metapath],
        )


class PinSAGESampler(RandomWalkNeighborSampler):
    """`dgl.sampling.PinSAGESampler`, whose walks go from `ntype` to `other_type` and back."""

    def __init__(
        self,
        G: Any,
        ntype: str,
        other_type: str,
        num_traversals: int,
        termination_prob: float,
        num_random_walks: int,
        num_neighbors: int,
        weight_column: str = "weights",
    ) -> None:
        edge_types, metapath = _scalars.instance(G, dgl.DGLGraph, "G").canonical_etypes, []
        for ends in (ntype, other_type), (other_type, ntype):
            if not (found := [it for it in edge_types if it[::2] == ends]):
                raise ValueError(f"G has no edge type from {ends[0]!r} to {ends[1]!r}")
            metapath.append(found[0])
        sizes = num_traversals, termination_prob, num_random_walks, num_neighbors
        super().__init__(G, *sizes, metapath, weight_column)
