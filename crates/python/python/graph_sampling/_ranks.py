"""How the ranks of a process group agree on a random seed, and check that their orders agree.

A collective would hang when only one rank peeks at a batch, so the ranks use the group's key-value
store instead. Rank 0 writes its seed there and never waits. The others wait only for that seed.
"""

import os
import time
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Self

import torch.distributed as dist


class Rank(int):
    """A rank, together with the global ranks of the members of its process group."""

    members: tuple[int, ...]

    @classmethod
    def in_group(cls, group: Any) -> Self:
        rank = cls(dist.get_rank(group))
        rank.members = tuple(dist.get_process_group_ranks(group or dist.group.WORLD))
        return rank


@dataclass(frozen=True)
class Peers:
    """The ranks that share the inputs of a loader. All their keys start with `prefix`."""

    rank: int
    prefix: str

    @classmethod
    def of(cls, rank: int, world_size: int, identity: Callable[[], int]) -> Self | None:
        """Returns None unless `rank` is this process's rank in a group of `world_size`.

        `identity` gives a checksum that is the same for the matching loader of every rank, and
        keeps the keys of unrelated loaders apart.
        """
        if world_size == 1 or not _is_in_a_group():
            return None
        members = getattr(rank, "members", range(dist.get_world_size()))
        if len(members) != world_size or rank >= world_size or members[rank] != dist.get_rank():
            return None
        # Under torchrun, the store may outlive the processes that it restarts.
        attempt = os.environ.get("TORCHELASTIC_RESTART_COUNT", "0")
        group = f"{members[0]}-{hash(tuple(members))}"
        return cls(int(rank), f"graph-sampling/{attempt}/{group}/{identity()}")

    @property
    def is_connected(self) -> bool:
        """Whether the process group still exists. A loader may outlive it."""
        return _is_in_a_group()

    def numbered(self, event: str) -> str:
        """Counts `event` on this rank, and returns a key that names this occurrence of it.

        The third occurrence has the same key on every rank, whenever each rank gets there.
        """
        count = _store().add(f"{self.prefix}/count/{self.rank}/{event}", 1)
        return f"{self.prefix}/{event}/{count}"

    def publish(self, key: str, seed: int, torch_seed: int) -> None:
        """Stores the seeds under `key` if this is rank 0, unless the key has some already."""
        if self.rank == 0 and self.is_connected:
            _store().compare_set(key, "", f"{seed} {torch_seed}")

    def is_published(self, key: str, seconds: float) -> bool:
        """Waits at most `seconds` for rank 0 to store a seed under `key`."""
        deadline = time.monotonic() + seconds
        while not _store().check([key]):
            if time.monotonic() > deadline:
                return False
            time.sleep(0.005)
        return True

    def read(self, key: str) -> tuple[int, int]:
        """Returns the seeds of rank 0, and waits for them as long as a collective would."""
        if not self.is_connected:
            raise RuntimeError(
                "the process group is gone, so the loader cannot get the random seed of rank 0: "
                "give the loader a seed"
            )
        seconds = _store().timeout.total_seconds()
        if not self.is_published(key, seconds):
            raise RuntimeError(
                f"rank {self.rank} has waited {seconds:.0f} s for the random seed of rank 0: make "
                "the same loaders on every rank and call set_epoch on every rank, or give the "
                "loader a seed"
            )
        seed, torch_seed = map(int, _store().get(key).split())
        return seed, torch_seed

    def check_order(self, step: str, seed: int, epoch: int) -> None:
        """Raises if another rank had another seed or epoch at the same occurrence of `step`."""
        if not self.is_connected:
            return
        own = f"epoch {epoch} of the random seed {seed}"
        try:
            other = _store().compare_set(self.numbered(f"order/{step}"), "", own).decode()
        except dist.DistError:
            # The rank that hosts the store may have finished before this one.
            return
        if other != own:
            raise RuntimeError(
                f"the ranks disagree on the order: rank {self.rank} is in {own}, but another is in "
                f"{other}. One rank alone has made a loader, iterated over it or seeded torch: "
                "call loader.set_epoch(epoch) on every rank before each epoch"
            )


def _is_in_a_group() -> bool:
    return bool(dist.is_available() and dist.is_initialized())


def _store() -> Any:
    return dist.distributed_c10d._get_default_store()
