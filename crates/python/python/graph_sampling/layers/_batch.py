"""The batches of the layer loaders, which are named tuples of tensors.

They have no properties, because `torch.compile` cannot follow those on a named tuple.
"""

from collections.abc import Callable
from typing import Any, NamedTuple, TypeVar, cast

from torch import Tensor

T = TypeVar("T")


class Layer(NamedTuple):
    """The edges that one layer of a model reads in one relation, listed by destination.

    The layer computes `num_rows` rows, for the nodes that are also the first rows of its input.
    A row's sources are neither sorted nor always distinct, so they are not a sparse CSR tensor.
    """

    offsets: Tensor
    """The position of each row's first edge, and then the number of edges."""
    sources: Tensor
    """For each edge, the row of the layer's input that it comes from."""
    edge_index: Tensor
    """`sources`, and below them the row of the output that each edge leads into. It is for PyG's
    layers: `conv((h, h[: layer.num_rows]), layer.edge_index)`."""
    num_rows: int
    """The number of rows that the layer computes, which is one less than the offsets."""
    edge_ids: Tensor
    """For each edge, its id in the graph."""
    features: dict[str, Tensor]
    """The edges' rows of each of the graph's edge tables, by name."""
    edge_mask: Tensor | None = None
    """With fixed shapes, which edges are not padding."""
    row_mask: Tensor | None = None
    """With fixed shapes, which rows of the output are not padding."""
    times: Tensor | None = None
    """With a temporal sampler, each edge's time, as in `SampledEdges.times`."""


class LayerBatch(NamedTuple):
    """A batch of a graph with one node type and one relation. Ids and positions are int64.

    A tensor that does not apply is None, as the masks of padding are without fixed shapes.
    """

    nodes: Tensor
    """The graph's id of each row of the model's input, seeds first."""
    features: dict[str, Tensor]
    """Those nodes' rows of each of the graph's node tables, by name."""
    layers: tuple[Layer, ...]
    """The edges of each layer, first layer first. A reduced last hop has no entry here."""
    means: dict[str, Tensor]
    """With `reduce_last_hop`, the mean of each node's picks in float32, under the table's name."""
    sums: dict[str, Tensor]
    """The same, if `reduction` is `"sum"`."""
    seeds: Tensor
    """The graph's id of each row of the model's output."""
    inputs: Tensor
    """The positions of this batch's seeds or links in the list that the loader was given."""
    labels: Tensor | None
    """The label of each of `inputs`. Padding is -100 if they are signed integers, and else 0."""
    pairs: Tensor | None
    """The links to predict, of shape `[2, N]`, as rows of the model's output."""
    negatives: Tensor | None
    """The negative pairs, in the same form."""
    seed_numbers: Tensor | None
    """In disjoint mode, the number of the seed that each of `nodes` belongs to."""
    degrees: Tensor | None
    """For each of `nodes`, its sampled edges from other nodes, as a GCN counts them. It is None
    if the first layer lacks some of the batch's edges, as in blocks and with a reduced hop."""
    mask: Tensor | None
    """Which of `inputs` and `labels` are not padding, and so which of `pairs` or else `seeds`."""
    node_mask: Tensor | None
    """Which of `nodes` are not padding."""
    seed_mask: Tensor | None
    """Which of `seeds` are not padding."""
    negative_mask: Tensor | None
    """Which of `negatives` exist and are not padding. Every batch of links has it."""
    cutoffs: Tensor | None
    """With a temporal sampler, for each of `nodes` the cut-off of its seed. The age of a layer's
    edges is `cutoffs[layer.edge_index[1]] - layer.times`."""

    def to(self, device: Any, non_blocking: bool = False) -> "LayerBatch":
        """The batch on another device."""
        return map_tensors(lambda it: it.to(device, non_blocking=non_blocking), self)


class TypedLayerBatch(NamedTuple):
    """A batch of a graph with several node types or relations.

    It has the fields of `LayerBatch`, each as a dict by the name of a node type or a relation. The
    dict of a field that would be None is empty.
    """

    nodes: dict[str, Tensor]
    """By node type."""
    features: dict[str, dict[str, Tensor]]
    """By node type, and then by table."""
    layers: tuple[dict[str, Layer], ...]
    """For each layer, by relation. Relations into one type have the same number of rows."""
    means: dict[str, dict[str, Tensor]]
    """By relation, and then by table. There is a row for each node of the destination type."""
    sums: dict[str, dict[str, Tensor]]
    """Like `means`."""
    seeds: dict[str, Tensor]
    """By node type."""
    inputs: dict[str, Tensor]
    """By node type, or for links by their relation."""
    labels: dict[str, Tensor]
    """Like `inputs`."""
    pairs: dict[str, Tensor]
    """By the relation of the links."""
    negatives: dict[str, Tensor]
    """Like `pairs`."""
    seed_numbers: dict[str, Tensor]
    """By node type."""
    degrees: dict[str, Tensor]
    """By relation, with an entry for each node of its destination type."""
    mask: dict[str, Tensor]
    """Like `inputs`."""
    node_mask: dict[str, Tensor]
    """By node type."""
    seed_mask: dict[str, Tensor]
    """By node type."""
    negative_mask: dict[str, Tensor]
    """Like `pairs`."""
    cutoffs: dict[str, Tensor]
    """By node type."""

    def to(self, device: Any, non_blocking: bool = False) -> "TypedLayerBatch":
        """The batch on another device."""
        return map_tensors(lambda it: it.to(device, non_blocking=non_blocking), self)


def untyped(batch: TypedLayerBatch) -> LayerBatch:
    """Takes each field out of its dict, for a graph with one node type and one relation."""

    def only(field: Any) -> Any:
        if isinstance(field, tuple):
            return tuple(map(only, field))
        return next(iter(field.values()), None)

    return LayerBatch._make(map(only, batch))


def map_tensors(change: Callable[[Tensor], Any], value: T) -> T:
    """Applies `change` to every tensor in nested tuples and dicts."""
    if isinstance(value, Tensor):
        return cast(T, change(value))
    if isinstance(value, dict):
        return cast(T, {key: map_tensors(change, item) for key, item in value.items()})
    if isinstance(value, tuple):
        make = getattr(value, "_make", tuple)
        return cast(T, make(map_tensors(change, item) for item in value))
    return value


def tensors_of(value: Any) -> list[Tensor]:
    """Lists the tensors in nested tuples and dicts."""
    found: list[Tensor] = []
    map_tensors(found.append, value)
    return found
