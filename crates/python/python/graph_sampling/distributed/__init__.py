"""Training in several processes, on `torch.distributed`. This module needs `torch`.

Every rank samples its own `share` of each epoch, from a whole graph or from a `ShardedGraph`.
Features that are too large for a host are in that graph's store, or else can be `ShardedFeatures`.
"""

from ._features import ShardedFeatures
from ._graph import ShardedGraph
from ._share import share

__all__ = ["ShardedFeatures", "ShardedGraph", "share"]
