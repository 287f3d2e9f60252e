"""Prints the Python package's public names and signatures, from the folder of its source."""

import sys

import griffe

# Only the package constructs these, so their constructors may change.
RESULTS = """
    Array Batch Block Compacted CooBlock Epoch Graph GraphBatch GraphBuilder Layer LayerBatch Loader
    Negatives NodeType Pairs Relation SampledEdges SampledNodes ShardedGraph SortedByTag
    TypedLayerBatch Unique Walks
"""
# Methods that only Python itself calls, and so are not listed.
HOOKS = "__copy__ __deepcopy__ __getstate__ __post_init__ __reduce__ __repr__ __setstate__"


def show(name: str, item: griffe.Object | griffe.Alias) -> None:
    target = item.final_target if isinstance(item, griffe.Alias) else item
    if isinstance(target, griffe.Function) and any(
        str(it.value) == "lazy" for it in target.decorators
    ):
        print(f"{name}: {target.returns}")
    elif isinstance(target, griffe.Function):
        print(target.signature(name=name))
    elif isinstance(target, griffe.Attribute):
        print(f"{name}: {target.annotation}" if target.annotation else name)
    else:
        print(f"\n# {target.kind.value} {name}")
        hidden = HOOKS.split() + ["__init__"] * (target.name in RESULTS.split())
        for member_name, member in sorted(item.all_members.items()):
            is_submodule = not member.is_alias and member.is_module and not member.is_private
            if (is_submodule or member.is_public) and member_name not in hidden:
                show(f"{name}.{member_name}", member)


if __name__ == "__main__":
    show("graph_sampling", griffe.load("graph_sampling", search_paths=[sys.argv[1]]))
