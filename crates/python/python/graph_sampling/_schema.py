"""Descriptions of a graph's node types and relations."""

from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, TypeAlias

from . import _scalars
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
    """The names of its feature tables. Those that it shares with its `reverse` come last."""
    _number: int = field(repr=False)
    _num_own_tables: int = field(repr=False)


class Schema:
    """A graph's node types and relations, by name."""

    _node_types: dict[str, NodeType]
    _relations: dict[str, Relation]

    @property
    def node_types(self) -> tuple[NodeType, ...]:
        """The node types, in the order they were added."""
        return tuple(self._node_types.values())

    @property
    def relations(self) -> tuple[Relation, ...]:
        """The relations, in the order they were added."""
        return tuple(self._relations.values())

    @property
    def _is_typed(self) -> bool:
        return len(self._node_types) > 1 or len(self._relations) > 1

    def node_type(self, name: str | None = None) -> NodeType:
        """The node type with this name. The name may be omitted if there is only one type."""
        return _scalars.named(self._node_types, name, "node type")

    def relation(self, name: RelationName | None = None) -> Relation:
        """The relation with this name. The name may be omitted if there is only one relation.

        Here and in every `relation` argument, `("a", "to", "b")` stands for the relation from `a`
        to `b` whose name is `"to"` or `"a__to__b"`.
        """
        if not isinstance(name, tuple):
            return _scalars.named(self._relations, name, "relation")
        is_triple = all(isinstance(part, str) for part in name)
        found = self._by_triple.get(name, []) if is_triple else []
        if not found:
            known = [triple_of(each) for each in self.relations]
            raise ValueError(f"there is no relation {name!r}, only {_scalars.some(known)}")
        return _scalars.only(found, f"relations {name!r}", "rename one")

    @cached_property
    def _by_triple(self) -> dict[Triple, list[Relation]]:
        found: dict[Triple, list[Relation]] = {}
        for each in self.relations:
            found.setdefault(triple_of(each), []).append(each)
        return found

    def _schema(self) -> "Schema":
        """A copy that holds nothing else of the graph."""
        schema = Schema()
        schema._node_types, schema._relations = self._node_types, self._relations
        return schema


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
