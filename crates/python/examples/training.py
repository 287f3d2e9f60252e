"""The training loop of the examples that classify nodes."""

from collections.abc import Callable, Iterable, Mapping
from typing import Any

import torch
from torch.nn.functional import cross_entropy

# From a batch to the scores and the labels of its seeds.
Predict = Callable[[Any], tuple[torch.Tensor, torch.Tensor]]


def accuracy(predict: Predict, loader: Iterable[Any]) -> float:
    with torch.no_grad():
        right = [scores.argmax(dim=1) == labels for scores, labels in map(predict, loader)]
    return 100 * float(torch.cat(right).float().mean())


def fit(
    model: torch.nn.Module, predict: Predict, loaders: Mapping[str, Iterable[Any]], epochs: int
) -> float:
    """Trains, and returns the test accuracy of the epoch with the best validation accuracy."""
    optimizer = torch.optim.Adam(model.parameters(), lr=0.01, weight_decay=5e-4)
    best, result = -1.0, 0.0
    for _ in range(epochs):
        model.train()
        for batch in loaders["train"]:
            optimizer.zero_grad()
            cross_entropy(*predict(batch)).backward()
            optimizer.step()
        model.eval()
        if (validation := accuracy(predict, loaders["val"])) > best:
            best, result = validation, accuracy(predict, loaders["test"])
    return result
