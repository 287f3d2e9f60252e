"""A loader's random seed, and how it follows torch's generator."""

from dataclasses import dataclass, replace

import torch

from .. import _scalars
from .._ranks import Peers
from ._draws import draw

# How many of the latest passes can be repeated by putting torch's generator back where it was.
REMEMBERED_PASSES = 1024
# After torch is seeded again, rank 0 publishes the new seed only when it starts a pass. Another
# rank may be peeking at a batch alone, so it waits only this long before it gives the first batch.
PEEK_SECONDS = 10.0


@dataclass
class Seed:
    """A random seed, which may still have to be read from rank 0."""

    value: int
    torch_seed: int = 0
    """The `initial_seed` of the generator that `value` was drawn from."""
    key: str | None = None
    """The key of rank 0's seed until that is read. Until then, `value` is only a guess."""
    may_be_late: bool = False
    """Whether rank 0 publishes the seed only at the start of its own next pass."""
    first_epoch: int = 0
    """The epoch for which `value` was drawn."""


class RandomSeed:
    """The seed of a run of passes.

    If the user gives no seed, each pass draws its own from torch's generator, so that restoring
    that generator resumes a run, as in PyG. A state or an epoch number can determine later passes
    only if they share a seed. So once either has been used, and always in a process group, the
    seed is kept until the generator is seeded again.

    In a process group the seed is rank 0's. Rank 0 publishes it when the loader is made, at each
    `set_epoch`, and at the start of a pass before which torch was seeded.
    """

    def __init__(
        self, seed: int | None, generator: torch.Generator | None, peers: Peers | None
    ) -> None:
        self._seed = None if seed is None else Seed(_scalars.word(seed, "seed"))
        self._own_generator = _scalars.optional(generator, torch.Generator, "generator")
        self.follows_torch = seed is None
        self._peers = peers if self.follows_torch else None
        self.is_kept = self._peers is not None
        # The seed of each epoch that drew its own, so that `set_epoch` can go back to it.
        self._by_epoch: dict[int, Seed] = {}
        # The generator's `initial_seed` when the loader last checked it.
        self._torch_seed = 0
        # The `torch_seed` of a loaded state, until the next pass starts.
        self._saved_torch_seed: int | None = None
        # Each pass draws one number from the generator. This maps it to the pass's seed and epoch.
        self._history: dict[int, tuple[Seed, int]] = {}
        # In a group, the key of the seed for each `initial_seed` that this rank has met.
        self._keys: dict[int, str] = {}
        if self._peers:
            self._name = self._peers.numbered("loader")
            self._restart(self.draw())

    @property
    def _generator(self) -> torch.Generator:
        return self._own_generator or torch.default_generator

    def draw(self) -> int:
        return draw(self._generator)

    def get(self) -> Seed:
        """Returns the seed, after waiting for rank 0 if need be."""
        if self._seed is None:
            self.catch_up()
        seed = self._seed
        assert seed is not None
        if seed.key and self._peers and (self._peers.rank or self._peers.is_connected):
            seed.value, seed.torch_seed = self._peers.read(seed.key)
            seed.key = None
        return seed

    def of(self, epoch: int) -> Seed:
        """Returns the seed of an epoch."""
        return self._by_epoch.get(epoch) or self.get()

    def keep(self, seed: Seed, epoch: int) -> None:
        """Makes `epoch`, whose seed is `seed`, and all later epochs share that seed."""
        self.is_kept = True
        if self._by_epoch:
            self._seed = replace(self.get(), value=seed.value, first_epoch=seed.first_epoch)
            self._by_epoch = {past: it for past, it in self._by_epoch.items() if past < epoch}

    def guess(self) -> int | None:
        """Returns this rank's own draw if rank 0 is too late for what may be only a peek."""
        seed, peers = self._seed, self._peers
        if seed and seed.key and seed.may_be_late and peers and peers.is_connected:
            return None if peers.is_published(seed.key, PEEK_SECONDS) else seed.value
        return None

    def follow(self, epoch: int, is_set: bool) -> int:
        """Draws the number of a pass that is due to have `epoch`, and returns the pass's epoch.

        A number that was drawn before repeats that pass, and a newly seeded generator starts a run
        at epoch 0. An epoch that `is_set` by `set_epoch` stays, and in a group so does its seed.
        """
        unused = torch.Generator().manual_seed(self._generator.initial_seed()).get_state()
        is_unused = self._saved_torch_seed is None and self._generator.get_state().equal(unused)
        is_seeded, drawn, wanted = is_unused or self._has_new_torch_seed(), self.draw(), epoch
        is_repeat = drawn in self._history
        if not (is_set and self._peers):
            if is_repeat:
                self._seed, wanted = self._history[drawn]
            elif is_seeded:
                self._restart(drawn)
                wanted = 0
            elif not self.is_kept:
                self._seed = Seed(drawn, self._torch_seed, first_epoch=epoch)
        assert self._seed is not None
        epoch = epoch if is_set else wanted
        self._torch_seed, self._saved_torch_seed = self._generator.initial_seed(), None
        self._history[drawn] = self._seed, epoch
        if not self.is_kept or (is_repeat and epoch in self._by_epoch):
            self._by_epoch[epoch] = self._seed
        for remembered in (self._history, self._by_epoch):
            if len(remembered) > REMEMBERED_PASSES:
                del remembered[next(iter(remembered))]
        return epoch

    def catch_up(self) -> bool:
        """Takes a new seed now if the next pass would, and returns whether it did.

        A state needs that seed. The generator is left as it was, so that saving changes no draw.
        """
        is_follower = self._peers and self._peers.rank != 0
        if not self.follows_torch or is_follower or not self._has_new_torch_seed():
            return False
        before = self._generator.get_state()
        self._restart(self.draw())
        self._generator.set_state(before)
        return True

    def share(self, epoch: int, may_change: bool) -> None:
        """Gives every rank the seed of rank 0 for `set_epoch(epoch)`, whatever each did before."""
        if not (self._peers and self._peers.is_connected):
            return
        if may_change and self._has_new_torch_seed():
            self._torch_seed = self._generator.initial_seed()
            self._seed = Seed(self.draw(), self._torch_seed)
        key = self._peers.numbered(f"set-epoch/{epoch}")
        if self._peers.rank == 0:
            self._peers.publish(key, self.get().value, self.get().torch_seed)
        else:
            self._seed = Seed(0, key=key)

    def load(self, seed: Seed) -> None:
        """Continues a saved run. Seeding torch as that run did does not start a new run."""
        self._seed, self._history, self._by_epoch, self.is_kept = seed, {}, {}, True
        self._torch_seed, self._saved_torch_seed = self._generator.initial_seed(), seed.torch_seed

    def _has_new_torch_seed(self) -> bool:
        known = self._torch_seed, self._saved_torch_seed
        return self._seed is None or self._generator.initial_seed() not in known

    def _restart(self, drawn: int) -> None:
        """Makes `drawn` the seed. In a group, the seed is what rank 0 drew in its place."""
        self._torch_seed, key, self._by_epoch = self._generator.initial_seed(), None, {}
        if self._peers:
            key = self._keys.setdefault(self._torch_seed, f"{self._name}/{len(self._keys)}")
            self._peers.publish(key, drawn, self._torch_seed)
        self._seed = Seed(drawn, self._torch_seed, key, may_be_late=len(self._keys) > 1)
