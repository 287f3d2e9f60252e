"""DGL's blocks, and samplers for DGL's `DataLoader`. This needs `torch` and DGL 2.1 or later."""

from ._blocks import to_blocks
from ._sampler import MultiLayerFullNeighborSampler, MultiLayerNeighborSampler, NeighborSampler

__all__ = [
    "MultiLayerFullNeighborSampler",
    "MultiLayerNeighborSampler",
    "NeighborSampler",
    "to_blocks",
]
