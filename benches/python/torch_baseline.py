"""The GPU baseline, which is our own code in PyTorch tensor operations, on one CUDA stream.

It samples uniformly without replacement, and numbers nodes by first occurrence. The work for a
row grows with the fanout, not with the row's degree.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

import torch
from protocol import Budget, Setting, Timing, serve
from timing import Request, time_batches
from torch import Tensor

UNSEEN = torch.iinfo(torch.int32).max

# Takes the nodes so far and a hop's sources. Returns all the nodes, and each source's local id.
Renumber = Callable[[Tensor, Tensor], tuple[Tensor, Tensor]]


class Hop(NamedTuple):
    rows: range
    src: Tensor
    dst: Tensor
    edge_ids: Tensor


def numbers(start: int, count: int, like: Tensor) -> Tensor:
    return torch.arange(start, start + count, dtype=torch.int32, device=like.device)


def dense(num_nodes: int, seeds: Tensor) -> Renumber:
    """One batch's renumbering, through a table with a slot for every node of the graph."""
    table = torch.full((num_nodes,), UNSEEN, dtype=torch.int32, device=seeds.device)
    table[seeds] = numbers(0, len(seeds), seeds)

    def renumber(nodes: Tensor, sources: Tensor) -> tuple[Tensor, Tensor]:
        # Each source proposes a number, and the lowest wins, so known nodes keep theirs.
        claims = numbers(len(nodes), len(sources), nodes)
        table.scatter_reduce_(0, sources, claims, "amin")
        new = sources[table[sources] == claims]
        table[new] = claims[: len(new)]
        return torch.cat([nodes, new]), table[sources]

    return renumber


def by_sorting(_num_nodes: int, _seeds: Tensor) -> Renumber:
    """One batch's renumbering, through `torch.unique`."""

    def renumber(nodes: Tensor, sources: Tensor) -> tuple[Tensor, Tensor]:
        ids = torch.cat([nodes, sources]).int()
        values, inverse = torch.unique(ids, return_inverse=True)
        positions = numbers(0, len(ids), ids)
        first = torch.full_like(values, UNSEEN)
        order = first.scatter_reduce_(0, inverse, positions, "amin").argsort()
        rank = torch.empty_like(values)
        rank[order] = positions[: len(values)]
        return values[order].long(), rank[inverse[len(nodes) :]]

    return renumber


@dataclass(frozen=True)
class Baseline:
    offsets: Tensor
    degrees: Tensor
    columns: Tensor
    fanouts: list[int]
    subgraph: bool
    renumbering: Callable[[int, Tensor], Renumber]

    def pick(self, rows: Tensor, fanout: int) -> tuple[Tensor, Tensor]:
        """Floyd's method on all rows at once. Returns each pick's place in `rows` and edge id."""
        degrees = self.degrees[rows]
        # A short row is padded to the fanout, and the padding is dropped from its picks.
        steps = torch.arange(-fanout, 0, device=rows.device)
        tops = degrees.clamp(min=fanout) + steps[:, None]
        picks = torch.randint(2**62, tops.shape, device=rows.device) % (tops + 1)
        for step in range(1, fanout):
            pick = picks[step]
            torch.where((picks[:step] == pick).any(0), tops[step], pick, out=pick)
        row, slot = (picks < degrees).T.nonzero(as_tuple=True)
        return row, (picks + self.offsets[rows])[slot, row]

    def sample(self, seeds: Tensor) -> tuple[Tensor, list[Hop]]:
        renumber = self.renumbering(len(self.degrees), seeds)
        nodes, start, hops = seeds, 0, []
        for fanout in self.fanouts:
            rows = range(start, len(nodes))
            dst, edge_ids = self.pick(nodes[start:], fanout)
            nodes, src = renumber(nodes, self.columns[edge_ids])
            hops.append(Hop(rows, src, dst + start if start else dst, edge_ids))
            if self.subgraph:
                start = rows.stop
        return nodes, hops

    def check(self, seeds: Tensor) -> None:
        """Fails unless a batch is a valid sample."""
        nodes, hops = self.sample(seeds)
        assert torch.equal(nodes[: len(seeds)], seeds), "the seeds must come first"
        assert len(nodes.unique()) == len(nodes), "a node is repeated"
        for fanout, (rows, src, dst, edge_ids) in zip(self.fanouts, hops, strict=True):
            owners = torch.searchsorted(self.offsets, edge_ids, right=True) - 1
            assert torch.equal(nodes[dst], owners), "wrong destination"
            assert torch.equal(nodes[src], self.columns[edge_ids]), "wrong source"
            assert len(edge_ids.unique()) == len(edge_ids), "an edge is repeated"
            due = self.degrees[nodes[rows.start : rows.stop]].clamp(max=fanout)
            picked = torch.bincount(dst - rows.start, minlength=len(rows))
            assert torch.equal(picked, due), "a row has the wrong number of picks"

    def count_edges(self, seeds: Tensor) -> int:
        return sum(len(hop.src) for hop in self.sample(seeds)[1])


def settings(request: Request, device: str, wait: Callable[[], object]) -> Iterator[Setting]:
    # PyTorch scatters only by 64-bit indices, so ids are widened once, here.
    offsets, columns, seeds = (
        request.load(name).to(device).long() for name in ("indptr", "indices", "seeds")
    )
    batches = seeds.split(request.batch_size)
    subgraph = {"blocks": False, "subgraph": True}[request.job]

    def time_baseline(baseline: Baseline, budget: Budget) -> Timing:
        return time_batches(baseline.count_edges, batches, budget.seconds, wait)

    for name, renumbering in {"dense table": dense, "sorting": by_sorting}.items():
        baseline = Baseline(
            offsets, offsets.diff(), columns, request.fanouts, subgraph, renumbering
        )
        baseline.check(batches[0])
        # An untimed epoch fills PyTorch's memory pool.
        for batch in batches:
            baseline.count_edges(batch)
        yield Setting(f"PyTorch {torch.__version__}", name, partial(time_baseline, baseline))


if __name__ == "__main__":
    with torch.inference_mode():
        serve(lambda fields: settings(Request(**fields), "cuda", torch.cuda.synchronize))
