"""Fast, reproducible mini-batch sampling for graph neural networks, on CPU and GPU.

Build a `Graph`, describe the hops with a `NeighborSampler`, and iterate over the batches of its
`Loader`. The batches are identical on every device and with any number of threads.

>>> from graph_sampling import Graph, NeighborSampler
>>> graph = Graph.from_edges(3, sources=[2, 0, 1, 0], destinations=[1, 2, 0, 1])
>>> batch = NeighborSampler(graph, [-1]).sample([1])
>>> batch.nodes, batch.src, batch.dst, batch.edge_ids
(array([1, 2, 0]), array([1, 2]), array([0, 0]), array([0, 3]))

Inputs are NumPy arrays, torch tensors, lists, or CUDA arrays with DLPack. Results are NumPy arrays
on the CPU and `Array`s on a GPU, and `torch.from_dlpack` takes either without a copy.
"""

from . import _recorded, ops  # noqa: F401 (the first registers how results are pickled)
from ._array import Array
from ._batch import Batch, Block, Pairs, SampledEdges, SampledNodes
from ._builder import GraphBuilder
from ._device import Cpu, empty_cache
from ._feature_cache import FeatureAccess
from ._graph import Graph
from ._graph_files import verify_store
from ._id_table import IdTable
from ._loader import Epoch, Loader
from ._matrix import Coo, Csr
from ._native import __version__
from ._negatives import Negatives
from ._pinsage import PinSageSampler
from ._sampler import NeighborSampler
from ._schema import NodeType, Relation
from ._subgraph_samplers import ClusterSampler, HgtSampler, SaintSampler
from ._temporal import Temporal
from ._walks import Walks, WalkSampler

__all__ = [
    "Array",
    "Batch",
    "Block",
    "ClusterSampler",
    "HgtSampler",
    "PinSageSampler",
    "SaintSampler",
    "WalkSampler",
    "Walks",
    "Coo",
    "Cpu",
    "Csr",
    "Epoch",
    "FeatureAccess",
    "Graph",
    "GraphBuilder",
    "IdTable",
    "Loader",
    "Negatives",
    "NeighborSampler",
    "NodeType",
    "Pairs",
    "Relation",
    "SampledEdges",
    "SampledNodes",
    "Temporal",
    "__version__",
    "empty_cache",
    "ops",
    "verify_store",
]
