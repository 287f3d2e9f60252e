"""Multi-hop neighbour sampling."""

from collections.abc import Iterable, Mapping
from typing import Any, Literal, TypeAlias

from . import _scalars, _seeds
from ._batch import Batch
from ._graph import Graph
from ._inputs import Input
from ._loader import Loader
from ._negatives import Negatives
from ._sampler_base import Sampler
from ._schema import RelationName
from ._temporal import Temporal

Fanouts: TypeAlias = Iterable[int] | Iterable[Iterable[int]]


class NeighborSampler(Sampler[Batch]):
    """Samples the neighbourhoods of seed nodes, hop by hop, and renumbers them into a `Batch`.

    A sampler is immutable, and can be shared between threads, forked and pickled. A batch depends
    only on the graph, the options, the seeds, the random seed, the epoch and the batch number. A
    later release may draw a different, equally distributed sample.

    Args:
        graph: What to sample. Edges are followed backwards, from a node to its sources.
        fanouts: How many neighbours to pick in each hop, from the seeds outward, or -1 for all.
            On a graph with edge types, a hop may list a fanout for each type.
        relation_fanouts: Other fanouts for the named relations. 0 leaves one out of that hop.
        seed: The random seed.
        replace: Whether an edge may be picked again, so that every node with a neighbour gets
            exactly its fanout.
        layout: In `"blocks"`, the default, each hop samples every node found so far, as in DGL. In
            `"subgraph"` it samples those that the last hop found, as in PyTorch Geometric.
        subgraph: Chooses the subgraph layout, with the `"sampled"` edges, those and their reverses
            (`"bidirectional"`), or all edges among the nodes (`"induced"`), which with `disjoint`
            is ShaDow. Only `"induced"` may also have the nodes of `layout="blocks"`.
        disjoint: Whether each seed gets a neighbourhood of its own.
        per_seed: Whether a seed's neighbourhood depends only on that seed, its cut-off and the
            random seed, and a link's negatives only on that link and those two. A prediction can
            then be repeated in any batch. Every epoch draws the same again. It needs `disjoint`.
        temporal: Lets each seed see only the edges up to its cut-off. It implies `disjoint`.
        labor: Whether to draw by LABOR-0, which gives a batch fewer nodes. Each node's picks keep
            their distribution, but nodes that share neighbours tend to pick the same ones.
        layer_dependency: Whether all hops of `labor` prefer the same neighbours.
        reduce_last_hop: The name of a table of node features. The nodes that only the last hop
            finds are then left out, with that hop's block, and `Batch.reduced` has the mean of each
            node's picks instead. This suits only a model whose first layer averages or sums fixed
            input features.
        reduction: Whether `reduce_last_hop` gives the `"mean"` or the `"sum"`.

    >>> from graph_sampling import Graph, NeighborSampler
    >>> graph = Graph.from_edges(4, [1, 2, 3], [0, 1, 2])
    >>> NeighborSampler(graph, [5, 5], seed=42).sample([0]).blocks
    (Block(num_src=2, num_dst=1, num_edges=1), Block(num_src=3, num_dst=2, num_edges=2))
    """

    _KIND = "neighbor"

    def __init__(
        self,
        graph: Graph,
        fanouts: Fanouts,
        *,
        relation_fanouts: Mapping[Any, Fanouts] | None = None,
        seed: int = 0,
        replace: bool = False,
        layout: Literal["blocks", "subgraph"] | None = None,
        subgraph: Literal["sampled", "bidirectional", "induced"] | None = None,
        disjoint: bool = False,
        per_seed: bool = False,
        temporal: Temporal | None = None,
        labor: bool = False,
        layer_dependency: bool = False,
        reduce_last_hop: str | None = None,
        reduction: Literal["mean", "sum"] = "mean",
    ) -> None:
        _scalars.instance(graph, Graph, "graph")
        if layout is not None:
            _scalars.choice(layout, "layout", "blocks", "subgraph")
        if subgraph is not None:
            _scalars.choice(subgraph, "subgraph", "sampled", "bidirectional", "induced")
            if layout == "blocks" and subgraph != "induced":
                raise ValueError(f"subgraph is {subgraph!r}, so the layout cannot be 'blocks'")
        if isinstance(fanouts, Mapping):
            raise TypeError("fanouts must be a sequence: give a mapping as relation_fanouts")
        if not isinstance(relation_fanouts, Mapping | None):
            raise TypeError("relation_fanouts must be a mapping from names to fanouts")
        temporal = _scalars.optional(temporal, Temporal, "temporal")
        table = _scalars.optional(reduce_last_hop, str, "reduce_last_hop")
        is_mean = _scalars.choice(reduction, "reduction", "mean", "sum") == "mean"
        if table is None and not is_mean:
            raise ValueError("reduction is an option of reduce_last_hop, so name a table there")
        for each in graph.relations if table is not None else ():
            if attached := graph._tables.get(("node_features", each.src_type, table)):
                attached.check_reducible()
        options = {
            "fanouts": _fanouts(fanouts, "fanouts"),
            "relation_fanouts": [
                (graph.relation(name).name, _fanouts(given, f"relation_fanouts[{name!r}]"))
                for name, given in (relation_fanouts or {}).items()
            ],
            "seed": _scalars.word(seed, "seed"),
            "replace": _scalars.flag(replace, "replace"),
            "subgraph": "induced by blocks"
            if subgraph and layout == "blocks"
            else subgraph or ("sampled" if layout == "subgraph" else None),
            "disjoint": _scalars.flag(disjoint, "disjoint"),
            "per_seed": _scalars.flag(per_seed, "per_seed"),
            "temporal": temporal and temporal._checked(),
            "labor": _scalars.flag(labor, "labor"),
            "layer_dependency": _scalars.flag(layer_dependency, "layer_dependency"),
            "reduce_last_hop": None if table is None else (table, is_mean),
        }
        self.__setstate__((graph, options))

    def sample(
        self,
        seeds: Input | Mapping[str, Input],
        *,
        exclude_edges: Input | Mapping[Any, Input] | None = None,
        cutoffs: Input | Mapping[str, Input] | None = None,
        labels: Input | None = None,
        epoch: int = 0,
        batch: int = 0,
    ) -> Batch:
        """Samples what a `loader` would give for these seed nodes as number `batch` of `epoch`.

        The other arguments are those of `loader`, and no seeds give an empty batch. The same
        arguments get the same draws again, so a training loop should use a loader.
        """
        nodes = _seeds.nodes(
            self._graph, seeds, exclude_edges=exclude_edges, cutoffs=cutoffs, labels=labels
        )
        return self._sample(nodes, epoch, batch)

    def loader(
        self,
        seeds: Input | Mapping[str, Input],
        *,
        exclude_edges: Input | Mapping[Any, Input] | None = None,
        cutoffs: Input | Mapping[str, Input] | None = None,
        labels: Input | None = None,
        batch_size: int = 1024,
        shuffle: bool = False,
        drop_last: bool = False,
        rank: int = 0,
        world_size: int = 1,
        share: Literal["padded", "exact"] = "padded",
        workers: int | None = None,
        prefetch: int = 2,
    ) -> Loader:
        """A loader that cuts seed nodes into batches and samples them ahead on worker threads.

        Args:
            seeds: Node ids; or for each named type its ids, which are taken end to end.
            exclude_edges: The ids of edges that no batch may sample; or for each named relation
                its ids. Like a mask they hold in its reverse too, but they cost no pass over the
                graph after the first.
            cutoffs: Each seed's cut-off for a temporal sampler, in place of its own time. They may
                be listed by type too.
            labels: A row for each seed, which `Batch.labels` gives back. Borrowed, like features.
            batch_size: The number of seeds in a batch.
            shuffle: Whether each epoch shuffles all seeds anew.
            drop_last: Whether a short last batch is left out, on every rank.
            rank: Which process's share of each epoch to take. All must use the same seeds,
                options and random seed.
            world_size: The number of processes.
            share: How ranks split the last seeds: `"padded"` into batches of one size, for
                training, or `"exact"`, each seed once, so that a last batch may be empty.
            workers: How many threads sample. The default is the CPU's threads, or 8 on a
                GPU. It never changes a batch.
            prefetch: How many batches each worker may be ahead. It never changes a batch.
        """
        with self._graph._on_all_ranks():
            nodes = _seeds.nodes(
                self._graph, seeds, exclude_edges=exclude_edges, cutoffs=cutoffs, labels=labels
            )
            return self._loader(
                nodes, batch_size, shuffle, drop_last, rank, world_size, share, workers, prefetch
            )

    def link_loader(
        self,
        pairs: Input | tuple[Input, Input] | None = None,
        *,
        edges: Input | None = None,
        relation: RelationName | None = None,
        reverse_relation: RelationName | None = None,
        negatives: Negatives | None = None,
        exclude: Literal["nothing", "targets", "targets_and_reverses"] | None = None,
        cutoffs: Input | None = None,
        labels: Input | None = None,
        batch_size: int = 1024,
        shuffle: bool = False,
        drop_last: bool = False,
        rank: int = 0,
        world_size: int = 1,
        share: Literal["padded", "exact"] = "padded",
        workers: int | None = None,
        prefetch: int = 2,
    ) -> Loader:
        """A loader for link prediction. `Batch.pairs` has the pairs to score, in local ids.

        A batch's seeds are the distinct ends of its pairs, ascending; or in disjoint mode every
        source and then every destination. The arguments from `labels` on are those of `loader`.

        Args:
            pairs: All sources and all destinations, as two arrays or one of shape `[2, N]`. They
                need not be edges.
            edges: Or else the ids of the graph's edges to predict.
            relation: The relation that the links belong to, which a graph with several needs.
            reverse_relation: A relation of your own in which to exclude reverses. Any that has
                exactly these edges reversed is always used, and with neither, the links' own.
            negatives: The negative pairs to add to every batch.
            exclude: Which edges a batch must not sample, so that a model cannot read its answers.
                By default, links with `negatives` or a `reverse_relation` hide themselves and any
                reverses, and other links hide nothing.
            cutoffs: Each link's cut-off, which a temporal sampler needs.

        >>> from graph_sampling import Graph, Negatives, NeighborSampler
        >>> sampler = NeighborSampler(Graph.from_edges(4, [1, 2, 3], [0, 1, 2]), [5])
        >>> loader = sampler.link_loader(edges=[0, 2], negatives=Negatives.triplet(3))
        >>> pairs = loader.batch(0, 0).pairs
        >>> pairs.num_positive, len(pairs.src)
        (2, 8)
        """
        with self._graph._on_all_ranks():
            links = _seeds.links(
                self._graph,
                pairs,
                edges=edges,
                relation=relation,
                reverse_relation=reverse_relation,
                negatives=negatives,
                exclude=exclude,
                cutoffs=cutoffs,
                labels=labels,
            )
            return self._loader(
                links, batch_size, shuffle, drop_last, rank, world_size, share, workers, prefetch
            )

    def __repr__(self) -> str:
        return f"NeighborSampler({self._graph!r}, {self._options['fanouts']})"


def prepare_labor(graph: Graph) -> None:
    """Makes LABOR's one pass over the edges now, so that forked workers do not each repeat it."""
    NeighborSampler(graph, [], labor=True).sample({graph.node_types[0].name: []})


def _fanouts(fanouts: Any, name: str) -> list[int] | list[list[int]]:
    hops = _scalars.items(fanouts, name)
    if any(map(_scalars.is_list, hops)):
        return [_scalars.integers(hop, f"{name}[{at}]", least=-1) for at, hop in enumerate(hops)]
    return _scalars.integers(hops, name, least=-1)
