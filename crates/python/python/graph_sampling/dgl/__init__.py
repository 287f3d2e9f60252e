"""DGL's blocks, walks, and samplers for its `DataLoader`. This needs DGL 2.1 or later."""

from ._blocks import to_blocks
from ._labor import LaborSampler
from ._sampler import MultiLayerFullNeighborSampler, MultiLayerNeighborSampler, NeighborSampler
from ._subgraphs import ClusterGCNSampler, SAINTSampler, ShaDowKHopSampler
from ._walks import PinSAGESampler, RandomWalkNeighborSampler, node2vec_random_walk, random_walk

__all__ = [
    "ClusterGCNSampler",
    "LaborSampler",
    "MultiLayerFullNeighborSampler",
    "MultiLayerNeighborSampler",
    "NeighborSampler",
    "PinSAGESampler",
    "RandomWalkNeighborSampler",
    "SAINTSampler",
    "ShaDowKHopSampler",
    "node2vec_random_walk",
    "random_walk",
    "to_blocks",
]
