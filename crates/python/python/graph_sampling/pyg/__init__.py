"""PyTorch Geometric's loaders and walk models, without pyg-lib, torch-sparse or torch-cluster.

They take PyG's arguments and yield its `Data` and `HeteroData` batches, so only the import changes.
This module needs `torch` and `torch_geometric`.

>>> import torch
>>> from torch_geometric.data import Data
>>> from graph_sampling.pyg import NeighborLoader
>>> data = Data(x=torch.eye(4), edge_index=torch.tensor([[1, 2, 3], [0, 1, 2]]))
>>> batch = next(iter(NeighborLoader(data, num_neighbors=[10, 5], input_nodes=[1])))
>>> batch.n_id, batch.x.shape
(tensor([1, 2, 3]), torch.Size([3, 4]))
"""

from ._cluster import ClusterData, ClusterLoader
from ._embeddings import MetaPath2Vec, Node2Vec
from ._hgt import HGTLoader
from ._layer_by_layer import LayerByLayer
from ._link_loader import LinkNeighborLoader
from ._neighbor_sampler import NeighborSampler
from ._node_loader import NeighborLoader
from ._saint import GraphSAINTEdgeSampler, GraphSAINTNodeSampler, GraphSAINTRandomWalkSampler
from ._shadow import ShaDowKHopSampler

__all__ = [
    "ClusterData",
    "ClusterLoader",
    "GraphSAINTEdgeSampler",
    "GraphSAINTNodeSampler",
    "GraphSAINTRandomWalkSampler",
    "HGTLoader",
    "LayerByLayer",
    "LinkNeighborLoader",
    "MetaPath2Vec",
    "NeighborLoader",
    "NeighborSampler",
    "Node2Vec",
    "ShaDowKHopSampler",
]
