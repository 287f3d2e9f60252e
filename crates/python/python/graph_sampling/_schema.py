"""Descriptions of a graph's node types and relations."""

from dataclasses import dataclass, field
from typing import Any, TypeAlias

from ._scalars import T

Triple: TypeAlias = tuple[str, str, str]
"""The names of a source type, a relation and a destination type."""
RelationName: TypeAlias = str | Triple
PLAIN: Triple = ("node", "edge", "node")
"""The names in a homogeneous graph."""


@dataclass(frozen=True, kw_only=True)
class NodeType:
    """One node type of a `Graph`."""

    name: str
    """Its name."""
    num_nodes: int
    """The number of its nodes."""
    has_times: bool
    """Whether its nodes have times."""
    feature_tables: tuple[str, ...]
    """The names of its feature tables."""
    _number: int = field(repr=False)


@dataclass(frozen=True, kw_only=True)
class Relation:
    """One relation of a `Graph`."""

    name: str
    """Its name."""
    src_type: str
    """The name of the node type that its edges come from."""
    dst_type: str
    """The name of the node type that its edges lead into."""
    num_edges: int
    """The number of its edges, including masked ones."""
    max_in_degree: int
    """The largest in-degree of any node within this relation."""
    reverse: str | None
    """The name of the relation that has the same edges in the opposite direction, if any."""
    has_weights: bool
    """Whether its edges have weights or a tag bias."""
    has_mask: bool
    """Whether its edges have a mask."""
    has_times: bool
    """Whether its edges have times of their own."""
    num_edge_types: int | None
    """The number of edge types, if its edges have types."""
    feature_tables: tuple[str, ...]
    """The names of its feature tables."""
    _number: int = field(repr=False)


def joined(triple: Triple) -> str:
    """A unique relation name such as `"a__to__b"`, for a triple whose middle name may be shared."""
    return "__".join(triple)


def triple_of(relation: Relation) -> Triple:
    """A relation's (source type, name, destination type), with a name from `joined` shortened."""
    src, dst = relation.src_type, relation.dst_type
    short = src, relation.name.removeprefix(f"{src}__").removesuffix(f"__{dst}"), dst
    return short if joined(short) == relation.name else (src, relation.name, dst)


def by_name(kind: type[T], facts: list[dict[str, Any]]) -> dict[str, T]:
    found = {}
    for number, each in enumerate(facts):
        each |= {"_number": number, "feature_tables": tuple(each.pop("features"))}
        found[each["name"]] = kind(**each)
    return found
