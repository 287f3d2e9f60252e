"""DGL's blocks, and samplers for DGL's `DataLoader`. This needs `torch` and DGL 2.1 or later."""

from ._blocks import to_blocks
from ._labor import LaborSampler
from ._sampler import MultiLayerFullNeighborSampler, MultiLayerNeighborSampler, NeighborSampler

__all__ = [
    "LaborSampler",
    "MultiLayerFullNeighborSampler",
    "MultiLayerNeighborSampler",
    "NeighborSampler",
    "to_blocks",
]
