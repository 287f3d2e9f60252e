"""Loaders whose batches are made for the model: each layer gets only the rows that the next reads.

A batch is a named tuple of plain tensors. This module needs `torch`, but not PyTorch Geometric.

>>> import torch
>>> from graph_sampling import Graph
>>> from graph_sampling.layers import NodeLoader, aggregate
>>> graph = Graph.from_edges(4, [1, 2, 3], [0, 1, 2]).with_node_features("x", torch.eye(4))
>>> batch = next(iter(NodeLoader(graph, [10, 5], seeds=[0])))
>>> h = batch.features["x"]
>>> for layer in batch.layers:
...     own, mean = aggregate(h, layer)
...     h = own + mean
>>> h
tensor([[1., 2., 1., 0.]])
"""

from ._aggregate import aggregate
from ._batch import Layer, LayerBatch, TypedLayerBatch
from ._captured import CapturedStep
from ._inference import infer
from ._link_loader import LinkLoader
from ._node_loader import NodeLoader

__all__ = [
    "CapturedStep",
    "Layer",
    "LayerBatch",
    "LinkLoader",
    "NodeLoader",
    "TypedLayerBatch",
    "aggregate",
    "infer",
]
