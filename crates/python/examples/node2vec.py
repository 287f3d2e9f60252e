"""Classifies the nodes of a citation graph by node2vec embeddings: `python node2vec.py FOLDER`."""

import argparse
from pathlib import Path

import folders
import torch
from graph_sampling.pyg import Node2Vec
from torch import Tensor
from torch.nn.functional import cross_entropy


def linear_accuracy(x: Tensor, y: Tensor, train: Tensor, test: Tensor) -> float:
    """The test accuracy of a logistic regression."""
    classifier = torch.nn.Linear(x.size(1), int(y.max()) + 1)
    optimizer = torch.optim.Adam(classifier.parameters(), lr=0.01, weight_decay=0.01)
    for _ in range(300):
        optimizer.zero_grad()
        cross_entropy(classifier(x[train]), y[train]).backward()
        optimizer.step()
    return 100 * float((classifier(x[test]).argmax(dim=1) == y[test]).float().mean())


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="see `citations` in folders.py")
    parser.add_argument("--epochs", type=int, default=15)
    parser.add_argument("--p", type=float, default=1, help="a high value discourages going back")
    parser.add_argument("--q", type=float, default=0.5, help="a high value keeps walks near")
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()

    torch.manual_seed(options.seed)
    data, splits = folders.citations(options.folder)
    model = Node2Vec(
        data.edge_index,
        embedding_dim=64,
        walk_length=20,
        context_size=10,
        walks_per_node=5,
        p=options.p,
        q=options.q,
    )
    # PyG starts with a deviation of 1, which takes many epochs to forget.
    torch.nn.init.normal_(model.embedding.weight, std=0.1)
    optimizer = torch.optim.Adam(model.parameters(), lr=0.01)
    for _ in range(options.epochs):
        for positives, negatives in model.loader(batch_size=128, shuffle=True):
            optimizer.zero_grad()
            model.loss(positives, negatives).backward()
            optimizer.step()
    accuracy = linear_accuracy(model().detach(), data.y, splits["train"], splits["test"])
    print(f"test accuracy {accuracy:.2f}%")


if __name__ == "__main__":
    main()
