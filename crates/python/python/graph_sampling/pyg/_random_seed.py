"""A loader's random seed, and how it follows torch's generator."""

import torch

from .. import _scalars
from .._ranks import Peers

# How many passes back a number from the generator is recognised when it comes again.
REMEMBERED = 1024
# How many seconds a rank that was seeded anew waits for rank 0 to start its pass too. It may be the
# only rank that looks at a batch, so it cannot wait for ever.
PATIENCE = 10.0


class RandomSeed:
    """The seed of a run of passes.

    One seed covers a whole run, so that a saved state does too. Without a seed of its own it comes
    from torch's generator, and each pass draws a number to see whether that has been seeded since.
    """

    def __init__(
        self, seed: int | None, generator: torch.Generator | None, peers: Peers | None
    ) -> None:
        self._value = None if seed is None else _scalars.word(seed, "seed")
        self._own_generator = _scalars.optional(generator, torch.Generator, "generator")
        self._peers = peers
        self.follows_torch = seed is None
        self.torch_seed = 0
        """What the generator had been seeded with when it gave the seed; in a group, rank 0's."""
        # The values of `initial_seed` that do not start a new run.
        self._known: set[int] = set()
        self._is_just_loaded = False
        # The seed and the epoch of the pass that drew each number.
        self._history: dict[int, tuple[int | None, int]] = {}
        # While rank 0's seed is awaited: its key, the number drawn here, and how long to wait.
        self._awaited: tuple[str, int, float | None] | None = None
        self._is_seeded_like_rank_0 = False
        if peers and self.follows_torch:
            # Now, since every rank makes the loader, but one alone may look at a batch.
            self._take(self.draw(), patience=None)

    @property
    def _generator(self) -> torch.Generator:
        return self._own_generator or torch.default_generator

    def draw(self) -> int:
        return int(torch.randint(2**63 - 1, (), generator=self._generator, device="cpu"))

    def get(self) -> int:
        """The seed, which is chosen now if no pass has started."""
        if self._awaited and self._peers:
            key, drawn, patience = self._awaited
            if agreed := self._peers.agreed(key, patience):
                self._value, self.torch_seed = agreed
                self._awaited, self._is_seeded_like_rank_0 = None, self._value == drawn
            elif self._is_seeded_like_rank_0:
                self._value = drawn
            self._remember(drawn, self._value, 0)
        if self._value is None:
            # Saving a state must not use up any of torch's numbers.
            before = self._generator.get_state()
            self._take(self.draw(), PATIENCE)
            self._generator.set_state(before)
        return self._value or 0

    def stop_waiting(self) -> None:
        self._awaited = None

    def follow(self, epoch: int) -> int | None:
        """Draws for a pass that is due to be number `epoch`, or returns the one to go back to."""
        initial = self._generator.initial_seed()
        is_fresh = self._generator.get_state().equal(
            torch.Generator().manual_seed(initial).get_state()
        )
        is_seeded = initial not in self._known or (is_fresh and not self._is_just_loaded)
        drawn, self._known, self._is_just_loaded = self.draw(), {initial}, False
        if drawn in self._history:
            self.get()
            self._value, earlier = self._history[drawn]
            return earlier
        if is_seeded:
            self._take(drawn, PATIENCE)
            return 0
        self._remember(drawn, self.get(), epoch)
        return None

    def _take(self, drawn: int, patience: float | None) -> None:
        initial = self._generator.initial_seed()
        self._known = {initial}
        self._remember(drawn, drawn, 0)
        if self._peers is None:
            self._value, self.torch_seed = drawn, initial
            return
        if self._awaited and self._value is None:
            # The seed from the making of the loader is what a later wait falls back on.
            self.get()
        self._awaited = self._peers.propose(drawn, initial), drawn, patience

    def _remember(self, drawn: int, seed: int | None, epoch: int) -> None:
        self._history[drawn] = seed, epoch
        if len(self._history) > REMEMBERED:
            del self._history[next(iter(self._history))]

    def load(self, seed: int, torch_seed: int | None) -> None:
        """Goes on with a saved run. Seeding torch as that run did does not start a new one."""
        self._value, self._awaited, self._is_just_loaded = seed, None, True
        self.torch_seed, self._history = torch_seed or 0, {}
        self._known = {self._generator.initial_seed(), self.torch_seed}
