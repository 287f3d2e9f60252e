"""Replays a training step as a CUDA graph."""

from collections import Counter
from collections.abc import Callable
from typing import Any, NamedTuple

import torch
from torch import Tensor

from .. import _scalars
from ._batch import LayerBatch, TypedLayerBatch, map_tensors, tensors_of


class _Capture(NamedTuple):
    graph: Any
    inputs: list[Tensor]
    result: Any


class CapturedStep:
    """Runs `step(batch)` as a CUDA graph, which is captured once for each shape of batch.

    Every call takes exactly one step. The first few calls with a shape run as usual, so that the
    optimizer can allocate its state. On the CPU all calls do. This has not run on a real GPU.

    Args:
        step: The whole step, from `zero_grad` to an optimizer that has `capturable=True`. It must
            not wait for the GPU, as `item()` and indexing with a mask do. Its Python code does not
            run again after the capture, so a learning rate that changes must be a tensor. It
            returns None, or tensors in tuples and dicts, of which you get detached copies.
        warm_up: How many calls with a shape come before its capture.
    """

    def __init__(self, step: Callable[[Any], Any], warm_up: int = 3) -> None:
        self._step = _scalars.callback(step, "step")
        self._warm_up = _scalars.integer(warm_up, "warm_up", least=1)
        self._calls: Counter[Any] = Counter()
        self._captures: dict[Any, _Capture] = {}

    def __call__(self, batch: LayerBatch | TypedLayerBatch) -> Any:
        """Takes one step on a batch with fixed shapes, and returns what `step` returns."""
        if not tensors_of(batch.mask):
            raise ValueError("a step can be captured only if the loader has fixed_shapes=True")
        tensors = tensors_of(batch)
        if any(each.requires_grad for each in tensors):
            raise ValueError(
                "a captured step reads a copy of the batch, so no gradient would reach a table: "
                "look up trained rows inside the step, with batch.nodes"
            )
        if not tensors[0].is_cuda:
            return _copied(self._step(batch))
        shape = tuple(each.shape for each in tensors)
        self._calls[shape] += 1
        with torch.cuda.device(tensors[0].device):
            if self._calls[shape] <= self._warm_up:
                return self._on_side_stream(batch)
            if shape not in self._captures:
                self._captures[shape] = self._capture(batch)
            capture = self._captures[shape]
            for fixed, given in zip(capture.inputs, tensors, strict=True):
                fixed.copy_(given)
            capture.graph.replay()
            return _copied(capture.result)

    def _on_side_stream(self, batch: Any) -> Any:
        """Torch requires that a warm-up does not run on the default stream."""
        current, side = torch.cuda.current_stream(), torch.cuda.Stream()
        side.wait_stream(current)
        with torch.cuda.stream(side):
            result = self._step(batch)
        current.wait_stream(side)
        return _copied(result)

    def _capture(self, batch: Any) -> _Capture:
        fixed, graph = _copied(batch), torch.cuda.CUDAGraph()
        # The loader's threads go on calling CUDA during the capture.
        with torch.cuda.graph(graph, capture_error_mode="thread_local"):
            result = self._step(fixed)
        return _Capture(graph, tensors_of(fixed), map_tensors(Tensor.detach, result))


def _copied(value: Any) -> Any:
    return map_tensors(lambda it: it.detach().clone(), value)
