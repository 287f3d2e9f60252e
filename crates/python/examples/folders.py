"""Reads the examples' data folders."""

from pathlib import Path

import numpy as np
import torch
from torch_geometric.data import Data, HeteroData

SPLITS = ("train", "val", "test")


def load(path: Path) -> torch.Tensor:
    return torch.from_numpy(np.load(path))


def citations(folder: Path) -> tuple[Data, dict[str, torch.Tensor]]:
    """A graph laid out like Cora, and the nodes of each split.

    The folder has `edge_index.npy` (2 by edges, in both directions), `features.npz` (key `x`),
    `labels.npy`, `train_idx.npy`, `val_idx.npy` and `test_idx.npy`.
    """
    data = Data(
        x=torch.from_numpy(np.load(folder / "features.npz")["x"]),
        y=load(folder / "labels.npy"),
        edge_index=load(folder / "edge_index.npy"),
    )
    return data, {split: load(folder / f"{split}_idx.npy") for split in SPLITS}


def papers(folder: Path) -> tuple[HeteroData, dict[str, torch.Tensor]]:
    """A graph laid out like ACM, and the papers of each split.

    The folder has `pa.txt` and `ps.txt` (a paper and its author or subject on each line),
    `p_feat.npz` (a SciPy matrix), `labels.npy`, `train_60.npy`, `val_60.npy` and `test_60.npy`.
    """
    import scipy.sparse  # Only this data set needs SciPy.

    data = HeteroData()
    features = scipy.sparse.load_npz(folder / "p_feat.npz")
    data["paper"].x = torch.from_numpy(features.toarray()).float()
    data["paper"].y = load(folder / "labels.npy").long()
    for other, name, file in [("author", "by", "pa.txt"), ("subject", "about", "ps.txt")]:
        edges = torch.from_numpy(np.loadtxt(folder / file, dtype=np.int64)).T
        data[other].num_nodes = int(edges[1].max()) + 1
        data["paper", name, other].edge_index = edges
        data[other, f"rev_{name}", "paper"].edge_index = edges.flip(0)
    return data, {split: load(folder / f"{split}_60.npy") for split in SPLITS}
