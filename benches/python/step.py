"""Times whole training steps of GraphSAGE, and the loaders that feed them.

A job is a device and a name, as in `cpu/baseline`. The name may end in `-labor`.
"""

import time
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import fast_step
import graph_sampling.pyg
import torch
import torch_geometric
from graph_sampling import Csr, Graph
from graph_sampling.layers import CapturedStep, LayerBatch, NodeLoader
from graph_sampling.layers._batch import tensors_of
from package import reference
from protocol import Budget, Setting, Timing, serve
from timing import STEP_CLASSES, STEP_WIDTH, Request, step_timer
from torch import Tensor
from torch_geometric.data import Data
from torch_geometric.nn import GraphSAGE

# A capture comes after three steps, and a GPU's allocator takes a while to settle.
GPU_WARM_UP = 24
Step = Callable[[Any], int]


class Workload:
    """The reference graph with features and labels, on the device that samples and trains."""

    def __init__(self, request: Request, device: str, labor: bool) -> None:
        self.request, self.device = request, device
        offsets = request.load("indptr")
        shape = (len(offsets) - 1,) * 2
        csr = Csr(shape, offsets, request.load("indices"), id_dtype="int32")
        self.graph = Graph.from_csr(csr, device=device)
        self.x, self.y = (each.to(device) for each in request.features_and_labels(shape[0]))
        self.seeds = request.load("seeds", "int64")
        self.options: dict[str, Any] = {"batch_size": request.batch_size, "shuffle": True}
        self.options["labor"] = labor

    def pyg_loader(self) -> Any:
        arguments = Data(x=self.x, y=self.y), self.request.fanouts, self.seeds
        return graph_sampling.pyg.NeighborLoader(*arguments, graph=self.graph, **self.options)

    def layer_loader(self, make: Callable[..., NodeLoader] = NodeLoader, **options: Any) -> Any:
        # A private copy on the GPU lets the workers reduce ahead.
        graph = self.graph.with_node_features("x", self.x, upload=True)
        options |= {"labels": self.y[self.seeds], **self.options}
        return make(graph, self.request.fanouts, self.seeds, **options)


def pyg_model(request: Request) -> Any:
    return GraphSAGE(request.feature_width, STEP_WIDTH, len(request.fanouts), STEP_CLASSES)


def trainer(
    model: Any, device: str, predict: Callable[[Any], tuple[Tensor, Tensor]], captures: bool = False
) -> Callable[[Any], None]:
    parameters = model.to(device).parameters()
    on_gpu = {"fused": True, "capturable": captures}
    optimizer = torch.optim.Adam(parameters, **(on_gpu if device == "cuda" else {}))

    def train(batch: Any) -> None:
        optimizer.zero_grad()
        torch.nn.functional.cross_entropy(*predict(batch)).backward()
        optimizer.step()

    return CapturedStep(train) if captures else train


def pyg_step(model: Any, device: str, trims: bool) -> Step:
    def predict(batch: Data) -> tuple[Tensor, Tensor]:
        counts = {
            "num_sampled_nodes_per_hop": batch.num_sampled_nodes,
            "num_sampled_edges_per_hop": batch.num_sampled_edges,
        }
        scores = model(batch.x, batch.edge_index, **(counts if trims else {}))
        return scores[: batch.batch_size], batch.y[: batch.batch_size]

    train = trainer(model, device, predict)
    return lambda batch: train(batch) or len(batch.x)


def layer_step(model: Any, device: str, captures: bool = False) -> Step:
    train = trainer(model, device, lambda batch: (model(batch), batch.labels), captures)
    return lambda batch: train(batch) or len(batch.nodes)


def stock_pyg(request: Request) -> tuple[Step, Any]:
    data = reference(request)
    data.y = torch.arange(data.num_nodes) % STEP_CLASSES
    options = {"batch_size": request.batch_size, "shuffle": True, "is_sorted": True}
    seeds = request.load("seeds", "int64")
    loader = torch_geometric.loader.NeighborLoader(data, request.fanouts, seeds, **options)
    return pyg_step(pyg_model(request), "cpu", trims=False), loader


def our_step(name: str, work: Workload) -> tuple[Step, Any]:
    request, device = work.request, work.device
    if name == "baseline":
        return pyg_step(pyg_model(request), device, trims=True), work.pyg_loader()
    if name == "one-call":
        fast = graph_sampling.pyg.LayerByLayer(pyg_model(request))
        return layer_step(fast, device), work.layer_loader(fast.node_loader)
    captures = {"fast-step": False, "captured": True}[name]
    hidden = [STEP_WIDTH] * (len(request.fanouts) - 1)
    model = fast_step.Sage([request.feature_width, *hidden, STEP_CLASSES])
    loader = work.layer_loader(reduce_last_hop="x", fixed_shapes=captures)
    return layer_step(model, device, captures), loader


def batch_bytes(batch: LayerBatch) -> int:
    """The layers of a batch share their edges, so each piece of memory counts once."""
    storages = (each.untyped_storage() for each in tensors_of(batch))
    return sum({each.data_ptr(): each.nbytes() for each in storages}.values())


def time_epoch(loader: NodeLoader, wait: Callable[[], object], _: Budget) -> Timing:
    """The mean time and bytes of a batch over a whole epoch, so that nothing is prefetched free."""
    began = time.perf_counter()
    sizes = list(map(batch_bytes, loader))
    wait()
    return Timing((time.perf_counter() - began) / len(sizes), sum(sizes) / len(sizes))


def settings(request: Request) -> Iterator[Setting]:
    torch.set_num_threads(request.cores)
    torch.manual_seed(0)
    device, job = request.job.split("/")
    name = job.removesuffix("-labor")
    wait = torch.cuda.synchronize if device == "cuda" else lambda: None
    if name == "stock-pyg":
        yield Setting(f"PyG {torch_geometric.__version__}", job, step_timer(*stock_pyg(request)))
        return
    work = Workload(request, device, labor=name != job)
    timer: Callable[[Budget], Timing]
    if name.endswith("-loader"):
        loader = work.layer_loader(reduce_last_hop="x" if name == "fused-loader" else None)
        timer = partial(time_epoch, loader, wait)
        timer(Budget(0))
    else:
        timer = step_timer(*our_step(name, work), GPU_WARM_UP if device == "cuda" else 1, wait)
    yield Setting("graph-sampling", job, timer)


if __name__ == "__main__":
    serve(lambda fields: settings(Request(**fields)))
