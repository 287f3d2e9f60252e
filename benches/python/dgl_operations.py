"""Times the counterparts of the basic operations in DGL, GraphBolt and PyTorch.

Each function prepares a call that does the work and returns the size of its result. Only the call
is timed. DGL caches every format that it converts a graph to, so graphs here allow only one.
No features are copied.
"""

import json
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import Any

import dgl
import dgl.graphbolt
import torch
from cores import thread_counts
from dgl import heterograph_index
from dgl_sampling import set_threads
from protocol import Budget, Setting, Timing, serve
from timing import Request, time_calls
from torch import Tensor

Call = Callable[[], int]
# A library, the function that is called, and the call.
Counterpart = tuple[str, str, Call]

# `settings` sets these two for each job.
REQUEST: Request
CONSTANTS: dict[str, Any]
DGL = f"DGL {dgl.__version__}"
NO_FEATURES = {"copy_ndata": False, "copy_edata": False}


def load(name: str, dtype: str | None = None) -> Tensor:
    return REQUEST.load(name, dtype)


def unique(inverse: bool = True, counts: bool = False, dtype: str = "int32") -> Counterpart:
    ids = load("hop_src", dtype)

    def call() -> int:
        found = torch.unique(ids, return_inverse=inverse, return_counts=counts)
        return len(found[0] if inverse else found)

    return f"PyTorch {torch.__version__}", "unique", call


def unique_and_compact() -> Counterpart:
    ids = load("hop_src"), load("hop_dst"), load("hop_rows")
    # Call the operator directly. Importing `dgl.graphbolt` registers it.
    compact = torch.ops.graphbolt.unique_and_compact
    return f"GraphBolt {dgl.__version__}", "unique_and_compact", lambda: len(compact(*ids)[0])


def to_block(heterogeneous: bool = False) -> Counterpart:
    src, dst, half = load("hop_src"), load("hop_dst"), len(load("hop_src")) // 2
    relations = {("a", "to", "a"): (src, dst)}
    if heterogeneous:
        relations = {
            ("a", "to", "b"): (src[:half], dst[:half]),
            ("b", "to", "a"): (src[half:], dst[half:]),
        }
    types = [source for source, _, _ in relations]
    graph = dgl.heterograph(relations, dict.fromkeys(types, CONSTANTS["hop_nodes"]))
    rows = dict.fromkeys(types, load("hop_rows"))
    return DGL, "to_block", lambda: dgl.to_block(graph, rows).num_src_nodes()


def compressed(layout: str, edge_ids: Tensor | None = None) -> dgl.DGLGraph:
    offsets, columns = load("indptr", "int32"), load("indices")
    arrays = offsets, columns, columns[:0] if edge_ids is None else edge_ids
    return dgl.graph((layout, arrays), num_nodes=len(offsets) - 1).formats(layout)


def shuffled(rows_are_sources: bool) -> dgl.DGLGraph:
    rows, columns = load("shuffled_rows"), load("shuffled_columns")
    ends = (rows, columns) if rows_are_sources else (columns, rows)
    return dgl.graph(ends, num_nodes=len(load("seeds"))).formats("coo")


def convert(graph: dgl.DGLGraph, layout: str) -> Counterpart:
    assert graph.formats(layout).formats()["created"] == [layout], "the conversion is lazy"
    assert layout not in graph.formats()["created"], "the conversion was cached"
    return DGL, f"formats('{layout}')", lambda: graph.formats(layout).num_edges()


def transpose_coo() -> Counterpart:
    graph = shuffled(rows_are_sources=True)
    return DGL, "reverse", lambda: dgl.reverse(graph, copy_ndata=False).num_edges()


def sort_by_tag() -> Counterpart:
    graph, tags = compressed("csr"), load("tags")
    sort = partial(dgl.sort_csr_by_tag, graph, tags, tag_type="edge")
    return DGL, "sort_csr_by_tag", lambda: sort().num_edges()


def parts(layout: str) -> list[dgl.DGLGraph]:
    src, dst = (load(name).split(CONSTANTS["part_edges"]) for name in ("part_src", "part_dst"))
    nodes = CONSTANTS["part_nodes"]
    return [dgl.graph(ends, num_nodes=nodes).formats(layout) for ends in zip(src, dst, strict=True)]


def batch() -> Counterpart:
    graphs = parts("coo")
    return DGL, "batch", lambda: dgl.batch(graphs, ndata=None, edata=None).num_edges()


def unbatch() -> Counterpart:
    whole = dgl.batch(parts("coo"))
    return DGL, "unbatch", lambda: len(dgl.unbatch(whole))


def disjoint_union(layout: str) -> Counterpart:
    """Times the C++ function behind `dgl.batch`, without the bookkeeping in Python."""
    indices = [graph._graph for graph in parts(layout)]
    unite = partial(heterograph_index.disjoint_union, indices[0].metagraph, indices)
    return DGL, "disjoint_union", lambda: unite().num_edges(0)


def partition(layout: str) -> Counterpart:
    """DGL's C++ partition, which is quicker than `dgl.unbatch`."""
    whole = dgl.batch(parts(layout))
    sizes = [whole.batch_num_nodes().tolist()], [whole.batch_num_edges().tolist()]
    split = partial(heterograph_index.disjoint_partition, whole._graph, *sizes)
    return DGL, "disjoint_partition", lambda: len(split())


def slice_middle(layout: str) -> Counterpart:
    whole = dgl.batch(parts(layout))
    quarters = torch.tensor([1, 2, 1], dtype=whole.idtype)
    whole.set_batch_num_nodes(quarters * (whole.num_nodes() // 4))
    whole.set_batch_num_edges(quarters * (whole.num_edges() // 4))
    return DGL, "slice_batch", lambda: dgl.slice_batch(whole, 1).num_edges()


def sampling(function: Callable[..., dgl.DGLGraph], graph: dgl.DGLGraph, **how: Any) -> Counterpart:
    sample = partial(function, graph, load("seeds"), **how, **NO_FEATURES)
    return DGL, function.__name__, lambda: sample().num_edges()


def sample_rows(
    graph: dgl.DGLGraph, weights: Tensor | None = None, replace: bool = False
) -> Counterpart:
    if weights is not None:
        graph.edata["weight"] = weights
    prob = None if weights is None else "weight"
    fanout = CONSTANTS["fanout"]
    return sampling(dgl.sampling.sample_neighbors, graph, fanout=fanout, prob=prob, replace=replace)


def sample_types(is_sorted: bool, weighted: bool = False) -> Counterpart:
    graph = shuffled(False).formats("csc") if is_sorted else compressed("csc", load("permutation"))
    offsets = CONSTANTS["type_offsets"]
    return sampling(
        dgl.sampling.sample_etype_neighbors,
        graph,
        etype_offset=offsets,
        fanout=torch.tensor(CONSTANTS["type_fanouts"]),
        prob=list(load("weights").tensor_split(offsets[1:-1])) if weighted else None,
        etype_sorted=is_sorted,
    )


def sample_biased() -> Counterpart:
    graph = dgl.sort_csc_by_tag(compressed("csc"), load("tags"), tag_type="edge")
    fanout, bias = CONSTANTS["fanout"], torch.tensor(CONSTANTS["bias"])
    return sampling(dgl.sampling.sample_neighbors_biased, graph, fanout=fanout, bias=bias)


JOBS: dict[str, Callable[[], Counterpart]] = {
    "unique": lambda: unique(counts=True),
    "unique-no-counts": unique,
    "unique-f32": lambda: unique(counts=True, dtype="float32"),
    "count-unique": lambda: unique(inverse=False),
    "unique-and-compact": unique_and_compact,
    "to-block": to_block,
    "to-block-heterogeneous": lambda: to_block(heterogeneous=True),
    "union-coo": lambda: disjoint_union("coo"),
    "union-csr": lambda: disjoint_union("csr"),
    "partition-coo": lambda: partition("coo"),
    "partition-csr": lambda: partition("csr"),
    "slice-coo": lambda: slice_middle("coo"),
    "slice-csr": lambda: slice_middle("csr"),
    "batch": batch,
    "unbatch": unbatch,
    "coo-to-csr": lambda: convert(shuffled(rows_are_sources=True), "csr"),
    "csr-to-coo": lambda: convert(compressed("csr"), "coo"),
    "transpose-coo": transpose_coo,
    "transpose-csr": lambda: convert(compressed("csr"), "csc"),
    "sort-by-tag": sort_by_tag,
    "sample-uniform": lambda: sample_rows(compressed("csc")),
    "sample-uniform-replace": lambda: sample_rows(compressed("csc"), replace=True),
    "sample-uniform-coo": lambda: sample_rows(shuffled(rows_are_sources=False)),
    "sample-weighted": lambda: sample_rows(compressed("csc"), load("weights")),
    "sample-weighted-replace": lambda: sample_rows(compressed("csc"), load("weights"), True),
    "sample-weighted-f64": lambda: sample_rows(compressed("csc"), load("weights", "float64")),
    "sample-masked": lambda: sample_rows(compressed("csc"), (load("tags") % 2).to(torch.uint8)),
    "sample-types": lambda: sample_types(is_sorted=False),
    "sample-types-sorted": lambda: sample_types(is_sorted=True),
    "sample-types-weighted": lambda: sample_types(is_sorted=False, weighted=True),
    "sample-biased": sample_biased,
}


def settings(fields: dict[str, Any]) -> Iterator[Setting]:
    global REQUEST, CONSTANTS
    REQUEST = Request(**fields)
    CONSTANTS = json.loads((Path(REQUEST.folder) / "constants.json").read_text())
    peer, function, call = JOBS[REQUEST.job]()

    def time_with(threads: int, budget: Budget) -> Timing:
        set_threads(threads)
        return time_calls(call, budget.seconds)

    for threads in thread_counts(REQUEST.cores):
        yield Setting(peer, f"`{function}`, threads: {threads}", partial(time_with, threads))


if __name__ == "__main__":
    serve(settings)
