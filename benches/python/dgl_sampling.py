"""Times DGL and GraphBolt on blocks, and DGL on induced subgraphs."""

from collections.abc import Callable, Iterator
from functools import partial

import derived
import dgl
import numpy as np
import torch
from cores import sampler_settings
from dgl import graphbolt
from protocol import Setting, serve
from timing import Request, Sampler
from torch import Tensor


def set_threads(threads: int) -> None:
    torch.set_num_threads(threads)
    dgl.utils.set_num_threads(threads)


def load_graph(request: Request, id_type: str, job: str) -> dgl.DGLGraph:
    if job == "blocks-hetero":
        relations = derived.relations(request, id_type)
        half = len(request.load("indptr")) // 2
        return dgl.heterograph(
            {name: ("csc", (*pair, pair[1][:0])) for name, pair in relations.items()},
            dict.fromkeys(derived.NODE_TYPES, half),
        )
    offsets, columns = derived.matrix(request, id_type)
    edge_ids = request.edge_ids(id_type)
    matrix = (offsets, columns, columns[:0] if edge_ids is None else edge_ids)
    graph = dgl.graph(("csc", matrix), num_nodes=len(offsets) - 1)
    if job == "weighted":
        graph.edata["weight"] = request.load("weights")
    return graph


def dgl_sampler(request: Request, id_type: str, job: str, fused: bool) -> Sampler:
    """Repeats the loop of DGL's NeighborSampler, because that class never fuses on one thread."""
    graph, hetero = load_graph(request, id_type, job), job == "blocks-hetero"
    prob = "weight" if job == "weighted" else None
    ends = derived.link_ends(request, id_type) if "links" in job else None
    reverses = derived.reverse_edges(request, id_type) if "excluded" in job else None
    mapping: dict[str, object] = {}

    def sample(seeds: Tensor) -> int:
        nodes = {derived.NODE_TYPES[0]: seeds} if hetero else ends(seeds)[0] if ends else seeds
        excluded = None if reverses is None else torch.cat([seeds, reverses[seeds]])
        edges = 0
        for fanout in request.relation_fanouts if hetero else request.fanouts:
            if fused:
                block = graph.sample_neighbors_fused(
                    nodes, fanout, prob=prob, exclude_edges=excluded, mapping=mapping
                )
            else:
                hop = graph.sample_neighbors(nodes, fanout, prob=prob, exclude_edges=excluded)
                block = dgl.to_block(hop, nodes)
                block.edata[dgl.EID] = hop.edata[dgl.EID]
            nodes = block.srcdata[dgl.NID]
            edges += block.num_edges()
        return edges

    return sample


def dgl_induced(request: Request, id_type: str, job: str) -> Sampler:
    """As DGL's ShaDow sampler, but a hop samples only the nodes that the last one found."""
    graph = load_graph(request, id_type, job)

    def sample(nodes: Tensor) -> int:
        frontier = nodes
        for fanout in request.fanouts[1:]:
            found = dgl.to_block(graph.sample_neighbors(frontier, fanout), nodes).srcdata[dgl.NID]
            nodes, frontier = found, found[len(nodes) :]
        return int(graph.subgraph(nodes).num_edges())

    return sample


def dgl_labor(request: Request, id_type: str, job: str) -> Sampler:
    graph = load_graph(request, id_type, job)
    sampler = dgl.dataloading.LaborSampler(request.fanouts[::-1])

    def sample(seeds: Tensor) -> int:
        return sum(block.num_edges() for block in sampler.sample_blocks(graph, seeds)[2])

    return sample


def graphbolt_sampler(request: Request, id_type: str, job: str) -> Sampler:
    prob = "weight" if job == "weighted" else None
    graph = graphbolt.fused_csc_sampling_graph(
        *derived.matrix(request, id_type),
        edge_attributes={prob: request.load("weights")} if prob else None,
    )
    ends = derived.link_ends(request, id_type) if "links" in job else None
    draw = graph.sample_layer_neighbors if job == "blocks-labor" else graph.sample_neighbors

    def sample(nodes: Tensor) -> int:
        edges, excluded = 0, None
        if ends:
            nodes, local = ends(nodes)
            if "excluded" in job:
                excluded = graphbolt.add_reverse_edges(nodes[local[:2].T])
        for fanout in request.fanouts:
            hop = draw(nodes, torch.tensor([fanout]), probs_name=prob)
            found, csc = graphbolt.unique_and_compact_csc_formats(hop.sampled_csc, nodes)
            if excluded is not None:
                block = graphbolt.SampledSubgraphImpl(csc, nodes, found)
                csc = block.exclude_edges(excluded).sampled_csc
            nodes = found
            edges += len(csc.indices)
        return edges

    return sample


def graphbolt_hetero(request: Request, id_type: str, job: str) -> Sampler:
    offsets, columns = derived.matrix(request, id_type)
    half, names = len(offsets) // 2, derived.NODE_TYPES
    # GraphBolt needs each row sorted by relation.
    rows = np.arange(2 * half).repeat(np.diff(offsets.numpy()))
    columns = torch.from_numpy(
        columns.numpy()[np.argsort(2 * rows + columns.numpy() // half, kind="stable")]
    )
    relations = [f"{src}:{src}{dst}:{dst}" for dst in names for src in names]
    graph = graphbolt.fused_csc_sampling_graph(
        offsets,
        columns,
        node_type_offset=torch.tensor([0, half, 2 * half], dtype=columns.dtype),
        type_per_edge=torch.from_numpy((rows // half * 2 + columns.numpy() // half).astype("u1")),
        node_type_to_id={name: number for number, name in enumerate(names)},
        edge_type_to_id={name: number for number, name in enumerate(relations)},
    )

    def sample(seeds: Tensor) -> int:
        nodes, edges = {names[0]: seeds, names[1]: seeds[:0]}, 0
        for fanout in request.relation_fanouts:
            hop = graph.sample_neighbors(nodes, torch.tensor([fanout] * len(relations)))
            nodes, cscs = graphbolt.unique_and_compact_csc_formats(hop.sampled_csc, nodes)
            edges += sum(len(csc.indices) for csc in cscs.values())
        return edges

    return sample


def graphbolt_disjoint(request: Request, id_type: str, job: str) -> Sampler:
    """GraphBolt samples disjointly by making every pick a new node, so it never deduplicates."""
    offsets, columns = derived.matrix(request, id_type)
    timed = job == "blocks-temporal"
    graph = graphbolt.fused_csc_sampling_graph(
        offsets, columns, edge_attributes={"time": request.load("times")} if timed else None
    )

    def sample(nodes: Tensor) -> int:
        edges, cutoffs = 0, derived.cutoffs(nodes, offsets)
        for fanout in torch.tensor(request.fanouts).split(1):
            if timed:
                hop = graph.temporal_sample_neighbors(
                    nodes, cutoffs, fanout, edge_timestamp_attr_name="time"
                )
                nodes, csc, cutoffs = graphbolt.compact_csc_format(hop.sampled_csc, nodes, cutoffs)
            else:
                hop = graph.sample_neighbors(nodes, fanout)
                nodes, csc = graphbolt.compact_csc_format(hop.sampled_csc, nodes)
            edges += len(csc.indices)
        return edges

    return sample


def variants(job: str) -> list[tuple[str, str, str, Callable[[Request, str, str], Sampler]]]:
    """Lists each way to run `job`: the library, a label, the id type and the sampler's factory."""
    if job in ("blocks-disjoint", "blocks-temporal"):
        return [("GraphBolt", "no deduplication", "int32", graphbolt_disjoint)]
    if job == "subgraph-induced":
        return [("DGL", "subgraph", "int32", dgl_induced)]
    if job == "blocks-labor":
        return [
            ("DGL", "LaborSampler", "int32", dgl_labor),
            ("GraphBolt", "layer neighbours", "int32", graphbolt_sampler),
        ]
    return [
        ("DGL", "unfused", "int32", partial(dgl_sampler, fused=False)),
        # With int32 ids the fused sampler loses nodes from its second batch on.
        ("DGL", "fused", "int64", partial(dgl_sampler, fused=True)),
        (
            "GraphBolt",
            "CSC",
            "int32",
            graphbolt_hetero if job == "blocks-hetero" else graphbolt_sampler,
        ),
    ]


def settings(request: Request) -> Iterator[Setting]:
    for library, variant, narrowest, make in variants(request.job):
        id_type = "int64" if request.wide_ids else narrowest
        peer, name = f"{library} {dgl.__version__}", f"{variant}, {id_type}"
        yield from sampler_settings(
            request, peer, name, make(request, id_type, request.job), set_threads, id_type
        )


if __name__ == "__main__":
    serve(lambda fields: settings(Request(**fields)))
