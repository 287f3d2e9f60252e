"""The drop-in replacements for PyG's `Node2Vec` and `MetaPath2Vec`. Only their walks are ours."""

from typing import Any

import torch
from torch import Tensor
from torch.utils.data import get_worker_info
from torch_geometric import nn
from torch_geometric.data import Data, HeteroData
from torch_geometric.utils.num_nodes import maybe_num_nodes, maybe_num_nodes_dict

from .. import _inputs, _scalars, _seeds
from .._epochs._draws import draw
from .._graph import Graph
from .._tensors import long
from .._walks import Walks, WalkSampler


class Node2Vec(nn.Node2Vec):  # type: ignore[misc, unused-ignore]
    """`torch_geometric.nn.Node2Vec`, with exact walks for any `p` and `q`.

    The arguments are PyG's, so `walk_length` counts nodes. With `edge_weight`, a step takes an edge
    in proportion to its weight. The walks follow torch's generator.

    >>> import torch
    >>> from graph_sampling.pyg import Node2Vec
    >>> model = Node2Vec(torch.tensor([[0, 1], [1, 0]]), 8, walk_length=3, context_size=2, q=2)
    >>> model.pos_sample(torch.tensor([0])).tolist()
    [[0, 1], [1, 0]]
    """

    def __init__(
        self,
        edge_index: Tensor,
        embedding_dim: int,
        walk_length: int,
        context_size: int,
        walks_per_node: int = 1,
        p: float = 1.0,
        q: float = 1.0,
        num_negative_samples: int = 1,
        num_nodes: int | None = None,
        sparse: bool = False,
        *,
        edge_weight: Tensor | None = None,
    ) -> None:
        # PyG's constructor needs pyg-lib.
        torch.nn.Module.__init__(self)
        self.walk_length = _scalars.integer(walk_length, "walk_length", least=1) - 1
        self.context_size = _scalars.integer(context_size, "context_size", 1, walk_length)
        self.walks_per_node = _scalars.integer(walks_per_node, "walks_per_node")
        self.num_negative_samples = _scalars.integer(num_negative_samples, "num_negative_samples")
        self.num_nodes = maybe_num_nodes(
            _scalars.instance(edge_index, Tensor, "edge_index"), num_nodes
        )
        self.embedding_dim, self.p, self.q, self.EPS = embedding_dim, p, q, 1e-15
        graph = Graph.from_pyg(Data(edge_index=edge_index.cpu(), num_nodes=self.num_nodes))
        graph = (
            graph if edge_weight is None else graph.with_weights(torch.as_tensor(edge_weight).cpu())
        )
        self._walker = WalkSampler(graph, self.walk_length, p=p, q=q)
        self.embedding = torch.nn.Embedding(self.num_nodes, embedding_dim, sparse=sparse)
        self.reset_parameters()

    def pos_sample(self, batch: Tensor) -> Tensor:
        """The windows of `walks_per_node` walks from each node of `batch`."""
        wanted = {"length": self.walk_length, "p": self.p, "q": self.q}
        if any(self._walker._options[name] != value for name, value in wanted.items()):
            self._walker = WalkSampler(self._walker.graph, self.walk_length, p=self.p, q=self.q)
        walks = _walks(self._walker, batch.repeat(self.walks_per_node))
        return _windows(long(walks.nodes), self.context_size).to(batch.device)


class MetaPath2Vec(nn.MetaPath2Vec):  # type: ignore[misc, unused-ignore]
    """`torch_geometric.nn.MetaPath2Vec`. The arguments are PyG's, so `walk_length` counts steps."""

    def __init__(
        self,
        edge_index_dict: dict[Any, Tensor],
        embedding_dim: int,
        metapath: list[Any],
        walk_length: int,
        context_size: int,
        walks_per_node: int = 1,
        num_negative_samples: int = 1,
        num_nodes_dict: dict[str, int] | None = None,
        sparse: bool = False,
    ) -> None:
        counts, data = num_nodes_dict or maybe_num_nodes_dict(edge_index_dict), HeteroData()
        metapath = [tuple(key) for key in metapath]
        for key in metapath:
            if key not in edge_index_dict:
                raise ValueError(f"the metapath has {key!r}, but edge_index_dict does not")
            data[key].edge_index = edge_index_dict[key].cpu()
            data[key[0]].num_nodes, data[key[2]].num_nodes = counts[key[0]], counts[key[2]]
        walker = WalkSampler(Graph.from_pyg(data), walk_length, metapath=metapath)
        _scalars.integer(context_size, "context_size", 1, walk_length + 1)
        # Without edges, PyG's constructor builds no matrices of its own.
        sizes = walk_length, context_size, walks_per_node, num_negative_samples
        super().__init__({}, embedding_dim, metapath, *sizes, counts, sparse)
        self._walker = walker

    def _pos_sample(self, batch: Tensor) -> Tensor:
        walks = _walks(self._walker, batch.repeat(self.walks_per_node))
        has_ended = torch.arange(self.walk_length + 1) > long(walks.lengths)[:, None]
        nodes = (long(walks.nodes) + self.offset).masked_fill_(has_ended, self.dummy_idx)
        return _windows(nodes, self.context_size).to(batch.device)


def _walks(walker: WalkSampler, starts: Tensor) -> Walks:
    seeds = _seeds.plain(_inputs.ids(starts, "batch", walker.graph.id_dtype))
    return walker._sample(seeds, draw(None), 0, one_thread=get_worker_info() is not None)


def _windows(walks: Tensor, size: int) -> Tensor:
    """All walks' first runs of `size` nodes, then their second, and so on."""
    return walks.unfold(1, size, 1).transpose(0, 1).reshape(-1, size)
