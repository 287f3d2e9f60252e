"""The batches that samplers return. Their arrays are wrapped for Python only on first use."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Self

import numpy as np
from numpy.typing import NDArray

from . import _native, _scalars
from ._array import Output, optional_output, output
from ._lazy import lazy
from ._schema import NodeType, Relation, RelationName
from ._tables import Table, Watch

if TYPE_CHECKING:
    from ._graph import Graph

LABELS = "labels", "", ""
"""The key of a loader's labels. A graph's tables have keys of the form (kind, owner, name)."""


class Block:
    """The edges that one hop sampled in one relation.

    The destination nodes are those that the batch had before this hop, and the source nodes are
    those that it has after it. A block shares the memory and the local ids of its `Batch`, so
    within one node type its destinations are a prefix of its sources.
    """

    def __init__(self, batch: _native.Batch, relation: int, hop: int) -> None:
        """Not for users: see `Batch.blocks`."""
        self._batch, self._place = batch, (relation, hop)
        self._parts = batch.block(relation, hop)

    @property
    def num_src(self) -> int:
        """The number of source nodes, which are all the nodes found up to and in this hop."""
        return self._parts["src_nodes"].shape[0]

    @property
    def num_dst(self) -> int:
        """The number of destination nodes, which are all the nodes found before this hop."""
        return self._parts["dst_nodes"].shape[0]

    @property
    def num_edges(self) -> int:
        """The number of edges."""
        return self._parts["src"].shape[0]

    @property
    def src_nodes(self) -> Output:
        """The graph's ids of the source nodes."""
        return output(self._parts["src_nodes"])

    @property
    def dst_nodes(self) -> Output:
        """The graph's ids of the destination nodes."""
        return output(self._parts["dst_nodes"])

    @property
    def src(self) -> Output:
        """For each edge, the local id of the neighbour that was picked."""
        return output(self._parts["src"])

    @property
    def dst(self) -> Output:
        """For each edge, the local id of the node that picked it. These never decrease."""
        return output(self._parts["dst"])

    @property
    def edge_ids(self) -> Output:
        """For each edge, the id in the original edge list, in int64."""
        return output(self._parts["edge_ids"])

    @property
    def edge_range(self) -> range:
        """The positions of these edges among the batch's edges and edge features of the relation.

        It raises `ValueError` in an induced or bidirectional subgraph, whose edges are not listed
        by hop.
        """
        return range(*self._batch.edge_range(*self._place))

    @property
    def rows(self) -> range:
        """The local ids of the nodes whose neighbours this hop sampled.

        In the blocks layout these are all the destinations. In the subgraph layout they are only
        the nodes that the previous hop added.
        """
        return range(*self._parts["rows"])

    @lazy
    def offsets(self) -> Output:
        """The position of the first edge of each node in `rows`, and then the number of edges.

        The offsets are int64, and together with `src` they are the block in CSC format. They may be
        computed from `dst` on first use, so read them before you write to `dst`.
        """
        return output(self._batch.offsets(*self._place))

    def __repr__(self) -> str:
        return f"Block(num_src={self.num_src}, num_dst={self.num_dst}, num_edges={self.num_edges})"


class SampledNodes:
    """The nodes of one type in a `Batch`. Each type has its own local ids."""

    def __init__(
        self, batch: _native.Batch, node_type: NodeType, late: dict[Any, _native.Array]
    ) -> None:
        """Not for users: see `Batch.node_type`."""
        self._batch, self._type, self._late = batch, node_type, late
        self._ids, self._seed_numbers, self._counts = batch.nodes(node_type._number)

    @property
    def name(self) -> str:
        """The name of the type."""
        return self._type.name

    @property
    def ids(self) -> Output:
        """The graph's id of each node: the seeds, then the others in the order they were found."""
        return output(self._ids)

    @property
    def seeds(self) -> Output:
        """The graph's ids of the seeds. Unlike a slice of `ids`, they keep no other node alive."""
        return output(self._batch.seeds(self._type._number))

    @property
    def num_seeds(self) -> int:
        """The number of seeds, which are the first nodes."""
        return self._counts[0]

    @property
    def counts(self) -> tuple[int, ...]:
        """The number of nodes found before each hop, and then the number after the last hop."""
        return tuple(self._counts)

    @property
    def seed_numbers(self) -> Output | None:
        """In disjoint mode, the number of the seed that each node belongs to.

        Seeds are numbered from 0 through all node types, in the graph's order.
        """
        return optional_output(self._seed_numbers)

    def features(self, name: str) -> Output:
        """The rows of the named feature table, one for each node."""
        name = _scalars.instance(name, str, "name")
        late = self._late.get(("node_features", self.name, name))
        return output(late or self._batch.node_features(self._type._number, name))

    def __repr__(self) -> str:
        return f"SampledNodes(name={self.name!r}, counts={self.counts})"


class SampledEdges:
    """The edges of one relation in a `Batch`.

    They are the edges of its `blocks` concatenated, unless the sampler gives an induced or a
    bidirectional `subgraph`.
    """

    def __init__(
        self, batch: _native.Batch, relation: Relation, late: dict[Any, _native.Array]
    ) -> None:
        """Not for users: see `Batch.relation`."""
        self._batch, self._relation, self._late = batch, relation, late
        self._src, self._dst, self._edge_ids, self._hops = batch.edges(relation._number)

    @property
    def name(self) -> str:
        """The name of the relation."""
        return self._relation.name

    @property
    def src_type(self) -> str:
        """The name of the node type that the edges come from."""
        return self._relation.src_type

    @property
    def dst_type(self) -> str:
        """The name of the node type that the edges lead into."""
        return self._relation.dst_type

    @property
    def src(self) -> Output:
        """For each edge, the local id of the neighbour."""
        return output(self._src)

    @property
    def dst(self) -> Output:
        """For each edge, the local id of the node that it leads into."""
        return output(self._dst)

    @property
    def edge_ids(self) -> Output:
        """For each edge, the id in the relation's original edge list, in int64."""
        return output(self._edge_ids)

    @lazy
    def times(self) -> Output | None:
        """For each edge, its own time, or that of its source node if the relation has none.

        They are int64 if all of the graph's times and the cut-offs are whole numbers, and otherwise
        float64. Dates are seconds since 1970. They are looked up on first use, so read them before
        you write to `edge_ids` or `src`.
        """
        return optional_output(self._batch.edge_times(self._relation._number))

    @lazy
    def blocks(self) -> tuple[Block, ...]:
        """One block per hop, from the seeds outward, including blocks without edges."""
        return tuple(Block(self._batch, self._relation._number, hop) for hop in range(self._hops))

    def features(self, name: str) -> Output:
        """The rows of the named feature table, one for each edge."""
        name = _scalars.instance(name, str, "name")
        late = self._late.get(("edge_features", self.name, name))
        return output(late or self._batch.edge_features(self._relation._number, name))

    @property
    def reduced(self) -> Output:
        """For each node of the destination type, the reduced features of its picks, in float32.

        It raises `ValueError` unless the sampler has `reduce_last_hop`.
        """
        late = self._late.get(("reduced", self.name, ""))
        return output(late or self._batch.reduced(self._relation._number))

    def __repr__(self) -> str:
        return f"SampledEdges(name={self.name!r}, num_edges={self._src.shape[0]})"


@dataclass(frozen=True, kw_only=True, eq=False)
class Pairs:
    """The node pairs of a link batch in local ids: first the positives, then the negatives."""

    relation: str
    """The name of the relation that the pairs belong to."""
    src: Output
    """Each pair's source, among the nodes of the relation's source type."""
    dst: Output
    """Each pair's destination, among the nodes of the relation's destination type."""
    valid: Output
    """Whether each pair is to be scored. It is false only where a negative does not exist, and a
    copy of its link holds its place."""
    num_positive: int
    """The number of positive pairs, which are the links that the batch was sampled for."""


class Batch:
    """A sampled neighbourhood, renumbered from 0, on the graph's device.

    Its arrays are yours: they stay valid for as long as you hold them, and writing to them changes
    nothing but this batch. `nodes`, `seeds`, `seed_numbers` and `node_features` need a graph with
    one node type, and `src`, `dst`, `edge_ids`, `blocks` and `edge_features` need a graph with one
    relation. On other graphs they raise `ValueError`, so use `node_type` and `relation` there.
    """

    def __init__(self, native: _native.Batch, graph: "Graph", watch: Watch) -> None:
        """Not for users: batches come from a `NeighborSampler` or its `Loader`."""
        self._native, self._graph, self._watch = native, graph, watch
        # The rows that were gathered on demand, by table key. They override those of the workers.
        self._late: dict[Any, _native.Array] = {}
        # Pinned tensors, which take the place of the workers' rows if those gather none.
        self._pinned: dict[Any, Any] = {}

    def _bring_up_to_date(self, gather: Callable[[Table, _native.Array], Any] = Table.rows) -> Self:
        """Gathers the rows of the tables that may have changed since the workers started."""
        self._late.update(self._watch.gather_outdated(self._row_ids, gather))
        if (name := self._native.reduced_table) is not None:
            for relation in self._graph.relations:
                self._update_reduced(relation, ("node_features", relation.src_type, name))
        return self

    def _update_reduced(self, relation: Relation, key: tuple[str, str, str]) -> None:
        """Reduces a relation's last hop again, if the table with this key may have changed."""
        if (table := self._graph._tables.get(key)) is None:
            return
        # A tensor can start to require gradients at any time, without being written to.
        table.check_reducible()
        if key in self._late:
            self._late["reduced", relation.name, ""] = table.reduce(self._native, relation._number)

    def _row_ids(self, key: tuple[str, str, str]) -> _native.Array:
        """The rows that this batch needs from the table with this key."""
        kind, owner, _ = key
        if kind == "node_features":
            return self._native.nodes(self._graph._node_types[owner]._number)[0]
        if key == LABELS:
            return self._native.inputs()
        return self._native.edges(self._graph._relations[owner]._number)[2]

    def _rows(self, key: tuple[str, str, str]) -> Output:
        """The batch's rows of the graph's table with this key. It skips the checks of names."""
        kind, owner, name = key
        if (rows := self._late.get(key, self._pinned.get(key))) is None:
            if kind == "node_features":
                rows = self._native.node_features(self._graph._node_types[owner]._number, name)
            else:
                rows = self._native.edge_features(self._graph._relations[owner]._number, name)
        return output(rows) if type(rows) is _native.Array else rows

    def __getstate__(self) -> dict[str, Any]:
        return {"_native": self._native, "_graph": self._graph._schema(), "_late": self._late}

    @property
    def nodes(self) -> Output:
        """The graph's id of each node, seeds first. A node's local id is its position here."""
        return self._nodes.ids

    @property
    def seeds(self) -> Output:
        """The graph's ids of the seeds, in an array of their own that is cheap to keep."""
        return self._nodes.seeds

    @property
    def seed_numbers(self) -> Output | None:
        """In disjoint mode, the number of the seed that each node belongs to."""
        return self._nodes.seed_numbers

    @property
    def src(self) -> Output:
        """For each edge, the local id of the neighbour."""
        return self._edges.src

    @property
    def dst(self) -> Output:
        """For each edge, the local id of the node that it leads into."""
        return self._edges.dst

    @property
    def edge_ids(self) -> Output:
        """For each edge, the id in the graph's original edge list, in int64."""
        return self._edges.edge_ids

    @property
    def edge_times(self) -> Output | None:
        """For each edge, its time as in `SampledEdges.times`, or None if the graph has no times."""
        return self._edges.times

    @lazy
    def cutoffs(self) -> Output | None:
        """With a temporal sampler, each seed's cut-off, in the type of `edge_times`.

        The age of each edge is `cutoffs[seed_numbers[dst]] - edge_times`.
        """
        return optional_output(self._native.cutoffs())

    @property
    def blocks(self) -> tuple[Block, ...]:
        """One block per hop, from the seeds outward. A model's first layer takes the last."""
        return self._edges.blocks

    def node_features(self, name: str) -> Output:
        """The rows of the named feature table, one for each node."""
        return self._nodes.features(name)

    def edge_features(self, name: str) -> Output:
        """The rows of the named feature table, one for each edge."""
        return self._edges.features(name)

    @property
    def reduced(self) -> Output:
        """With `reduce_last_hop`, the reduced features of each node's picks, in float32."""
        return self._edges.reduced

    @lazy
    def node_types(self) -> tuple[SampledNodes, ...]:
        """The nodes of each type, in the graph's order, including types without any."""
        return tuple(
            SampledNodes(self._native, each, self._late) for each in self._graph.node_types
        )

    @lazy
    def relations(self) -> tuple[SampledEdges, ...]:
        """The edges of each relation, in the graph's order, including relations without any."""
        return tuple([SampledEdges(self._native, it, self._late) for it in self._graph.relations])

    def node_type(self, name: str) -> SampledNodes:
        """The nodes of the named type."""
        return self.node_types[self._graph.node_type(name)._number]

    def relation(self, name: RelationName) -> SampledEdges:
        """The edges of the named relation."""
        return self.relations[self._graph.relation(name)._number]

    @property
    def num_seeds(self) -> int:
        """The number of seeds of all types."""
        return self._native.sizes[0]

    @property
    def num_nodes(self) -> int:
        """The number of nodes of all types."""
        return self._native.sizes[1]

    @property
    def num_edges(self) -> int:
        """The number of edges of all relations."""
        return self._native.sizes[2]

    @lazy
    def inputs(self) -> NDArray[np.int64]:
        """Which of the loader's seed nodes or links are in this batch, always as a NumPy array.

        They are positions in the list that the loader was given, in the order of the batch's seeds
        or of its positive pairs.
        """
        return output(self._native.inputs())

    @property
    def labels(self) -> Output | None:
        """The label of each of the `inputs`, or None if the loader has no labels."""
        return optional_output(self._late.get(LABELS) or self._native.labels())

    @lazy
    def pairs(self) -> Pairs | None:
        """The pairs to score, if this batch comes from a link loader."""
        if (found := self._native.pairs()) is None:
            return None
        relation, *arrays, positive = found
        src, dst, valid = map(output, arrays)
        return Pairs(relation=relation, src=src, dst=dst, valid=valid, num_positive=positive)

    @lazy
    def _nodes(self) -> SampledNodes:
        only = _scalars.only(
            self._graph.node_types, "node types", "name one with batch.node_type(name)"
        )
        return SampledNodes(self._native, only, self._late)

    @lazy
    def _edges(self) -> SampledEdges:
        return _scalars.only(self.relations, "relations", "name one with batch.relation(name)")

    def __repr__(self) -> str:
        return "Batch(num_seeds={}, num_nodes={}, num_edges={})".format(*self._native.sizes)
