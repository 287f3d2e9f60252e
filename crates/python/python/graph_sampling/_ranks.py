"""How the ranks of a process group agree on a random seed, and check that their orders agree.

A collective would hang when only one rank looks at a batch. So the ranks leave notes in the group's
key-value store, where rank 0 never waits, and the others wait only for its seed.
"""

import os
import time
from dataclasses import dataclass
from typing import Any, Self

import torch.distributed as dist


class Rank(int):
    """A rank that knows which processes it is a rank among."""

    members: tuple[int, ...]

    @classmethod
    def in_group(cls, group: Any) -> Self:
        rank = cls(dist.get_rank(group))
        rank.members = tuple(dist.get_process_group_ranks(group or dist.group.WORLD))
        return rank


@dataclass(frozen=True)
class Peers:
    """The ranks that share the inputs of a loader."""

    rank: int
    prefix: str

    @classmethod
    def of(cls, rank: int, world_size: int, num_inputs: int) -> Self | None:
        """The peers of `rank`, if it is this process's rank in a group of `world_size`."""
        if world_size == 1 or not _is_in_a_group():
            return None
        members = getattr(rank, "members", range(dist.get_world_size()))
        if len(members) != world_size or rank >= world_size or members[rank] != dist.get_rank():
            return None
        # Under torchrun, the store may outlive the processes that it restarts.
        attempt = os.environ.get("TORCHELASTIC_RESTART_COUNT", "0")
        group = f"{members[0]}-{hash(tuple(members))}"
        return cls(int(rank), f"graph-sampling/{attempt}/{group}/{num_inputs}")

    def propose(self, seed: int, torch_seed: int) -> str:
        """Offers this rank's `seed`, and returns the key under which rank 0's is or will be.

        The key must be the same on every rank, although one may have made more loaders than another
        and looked at their batches. So it counts only what all ranks do: their whole passes, and
        since the last of those, the values that they have seeded torch with.
        """
        passes = self._count("passes", 0)
        own = f"{self.prefix}/{self.rank}/{passes}/torch-seed/{torch_seed}"
        if not _store().check([own]):
            _store().set(own, str(self._count(f"{passes}/torch-seeds")))
        key = f"{self.prefix}/seed/{passes}/{_store().get(own).decode()}"
        if self.rank == 0:
            _store().compare_set(key, "", f"{seed} {torch_seed}")
        return key

    def agreed(self, key: str, patience: float | None) -> tuple[int, int] | None:
        """What rank 0 proposed under `key`, or None if it has not after `patience` seconds."""
        limit = _store().timeout.total_seconds() if patience is None else patience
        deadline = time.monotonic() + limit
        while not _store().check([key]):
            if time.monotonic() < deadline:
                time.sleep(0.005)
            elif patience is None:
                raise RuntimeError(
                    f"rank 0 has not made this loader within {limit:.0f} s, so there is no random "
                    "seed to follow: make it on every rank with the same inputs, or give it a seed"
                )
            else:
                return None
        seed, torch_seed = map(int, _store().get(key).split())
        return seed, torch_seed

    def count_pass(self) -> None:
        self._note(lambda: self._count("passes"))

    def check_order(self, step: str, seed: int, epoch: int) -> None:
        """Fails if another rank had a different order when it reached `step` as often as this."""
        own = f"epoch {epoch} of the random seed {seed}"

        def compare() -> str:
            key = f"{self.prefix}/order/{step}/{self._count(step)}"
            return str(_store().compare_set(key, "", own).decode())

        if (other := self._note(compare) or own) != own:
            raise RuntimeError(
                f"the ranks disagree on the order: rank {self.rank} is in {own}, but another is in "
                f"{other}. One of them has iterated over the loader more often, or has seeded "
                "torch alone: call loader.set_epoch(epoch) on every rank before each epoch, and "
                "give the loader a seed if only some ranks call torch.manual_seed"
            )

    def _count(self, name: str, more: int = 1) -> int:
        return int(_store().add(f"{self.prefix}/{self.rank}/count/{name}", more))

    @staticmethod
    def _note(action: Any) -> Any:
        """Does `action`, unless the store has ended with the group or with the rank that ran it."""
        try:
            return action() if _is_in_a_group() else None
        except dist.DistError:
            return None


def _is_in_a_group() -> bool:
    return bool(dist.is_available() and dist.is_initialized())


def _store() -> Any:
    return dist.distributed_c10d._get_default_store()
