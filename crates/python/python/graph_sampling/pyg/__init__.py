"""PyTorch Geometric's neighbour loaders and sampler, without pyg-lib or torch-sparse.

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

from ._layer_by_layer import LayerByLayer
from ._link_loader import LinkNeighborLoader
from ._neighbor_sampler import NeighborSampler
from ._node_loader import NeighborLoader

__all__ = ["LayerByLayer", "LinkNeighborLoader", "NeighborLoader", "NeighborSampler"]
