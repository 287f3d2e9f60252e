"""Which epoch and batch a loader is at.

A pass is one iterator over the loader. A peek is a pass that has given at most one batch and has
not been exhausted, as in `next(iter(loader))`. The first batch of every pass is a peek until the
caller asks for more.
"""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any

from .. import _scalars
from .._ranks import Peers
from ._random_seed import PEEK_SECONDS, RandomSeed, Seed

LAST_EPOCH = 2**32 - 1
# More peeks than this at the rest of a resumed epoch are a loop that trains on one batch for ever.
MOST_PEEKS = 10


@dataclass(eq=False)
class Pass:
    """A pass that is planned or under way. Its iterator keeps it up to date."""

    epoch: int
    position: int = 0
    is_chosen: bool = False
    """Whether `set_epoch` or `load_state_dict` planned this pass."""
    next_epoch: int | None = None
    """The epoch of the pass after this one, if a loaded state names it."""
    order: dict[str, int] = field(default_factory=dict)
    """What a state records of the order that a torch sampler gave."""
    seed: int = 0
    first_epoch: int = 0
    """The epoch for which `seed` was drawn."""
    is_seed_a_guess: bool = False
    """Whether the pass started without the seed of rank 0, which was late."""
    given: int = 0
    """How many batches the iterator has given."""
    is_open: bool = True
    is_at_end: bool = False
    is_exhausted: bool = False

    @property
    def is_peek(self) -> bool:
        return self.given <= 1 and not self.is_exhausted

    @property
    def epoch_of_seed(self) -> int:
        """The epoch that enters the draws. A new seed gives the same batches in any epoch."""
        return (self.epoch - self.first_epoch) % (LAST_EPOCH + 1)

    @property
    def following(self) -> int:
        return self.epoch + 1 if self.next_epoch is None else self.next_epoch


class Progress:
    """Chooses the epoch and the position of each pass, and says where a run would resume."""

    def __init__(self, seed: RandomSeed, peers: Peers | None, shares_order: bool) -> None:
        """`shares_order` says that several ranks take their shares of one shuffled order."""
        self.seed, self._peers, self._shares_order = seed, peers, shares_order
        self._next = Pass(0)
        # The plan of the latest pass, if it is to be used again when that pass is only a peek.
        self._kept: Pass | None = None
        # How many passes in a row, up to the latest, may have been peeks.
        self._peeks = 0
        self._last_set: int | None = None
        # The passes that a state may have to describe, oldest first.
        self._passes: list[Pass] = []

    def announce(self) -> None:
        """Follows torch's generator when an iterator is made. The pass starts at `start`."""
        plan = self._upcoming()
        # A resumed run draws only where the unbroken run did, so that torch's later numbers agree.
        if self.seed.follows_torch and plan.position == 0:
            epoch = self.seed.follow(plan.epoch, plan.is_chosen and plan.epoch == self._last_set)
            if epoch != plan.epoch:
                self._plan(Pass(epoch))

    def start(self) -> Pass:
        """Starts the next pass, when its first batch is asked for."""
        plan, peeks = self._upcoming(), self._peeks if self._is_after_peek() else 0
        if plan.position and peeks > MOST_PEEKS:
            raise RuntimeError(
                "next(iter(loader)) keeps giving the first batch of the epoch that was resumed: "
                "finish that epoch with one iterator, or call set_epoch with another epoch"
            )
        guess = self.seed.guess()
        seed = self.seed.of(plan.epoch) if guess is None else Seed(guess)
        started = replace(plan, order=dict(plan.order), is_seed_a_guess=guess is not None)
        started.seed, started.first_epoch = seed.value, seed.first_epoch
        # One peek must not use up a chosen epoch, or put one rank ahead of the others. Further
        # peeks move on, so that a loop over `next(iter(loader))` gets new batches, unless moving
        # on would drop the rest of a resumed epoch.
        is_fixed = plan.is_chosen or self._peers or self._shares_order
        self._kept = plan if plan.position or (is_fixed and not peeks) else None
        self._next, self._peeks = Pass(plan.following), peeks + 1
        longer = [each for each in self._passes if not each.is_peek][-1:]
        self._passes = [each for each in self._passes if each.is_open or each in longer]
        self._passes.append(started)
        return started

    def advance(self, current: Pass, length: int | None) -> None:
        """Counts a batch that is about to be given. The epoch has `length` batches."""
        current.position, current.given = current.position + 1, current.given + 1
        current.is_at_end = current.position == length
        # Checks at powers of two cost little, and notice a rank that took some batches alone.
        if not current.is_peek and (current.is_at_end or current.given.bit_count() == 1):
            self._check_ranks(current)

    def finish(self, current: Pass) -> None:
        """Records that the caller has asked for a batch after the last."""
        current.is_at_end = current.is_exhausted = True
        if current.given == 1:
            self._check_ranks(current)

    def set_epoch(self, epoch: int) -> None:
        self._last_set = epoch = _scalars.integer(epoch, "epoch", most=LAST_EPOCH)
        plan = self._upcoming()
        # A loop that starts with `set_epoch` must keep the position that `load` has set.
        if not (plan.is_chosen and plan.epoch == epoch):
            plan = Pass(epoch, is_chosen=True)
        self._plan(plan)
        self.seed.is_kept = True
        self.seed.share(epoch, may_change=plan.position == 0)

    def state(self) -> dict[str, int]:
        if current := self._interrupted():
            self._confirm_seed(current)
            # A peek whose iterator is alive counts as the start of its epoch.
            seed = Seed(current.seed, first_epoch=current.first_epoch)
            following = (self._next if current.is_peek else self._upcoming()).epoch
        else:
            plan = self._upcoming()
            if plan.position == 0 and self.seed.catch_up() and self._last_set is None:
                self._plan(Pass(0))
            current = self._upcoming()
            seed, following = self.seed.of(current.epoch), current.following
        self.seed.keep(seed, current.epoch)
        # Between passes, the previous pass shows whether a torch sampler repeats its order.
        order = current.order or (self._passes[-1].order if self._passes else {})
        return order | {
            "seed": seed.value,
            "first_epoch": seed.first_epoch,
            "torch_seed": self.seed.get().torch_seed,
            "epoch": current.epoch,
            "position": current.position,
            "next_epoch": following,
        }

    def load(self, state: Mapping[str, Any], order: dict[str, int]) -> None:
        epoch = _scalars.integer(state["epoch"], "epoch", most=LAST_EPOCH)
        following = state.get("next_epoch", epoch + 1)
        following = _scalars.integer(following, "next_epoch", most=LAST_EPOCH + 1)
        position = _scalars.integer(state["position"], "position")
        seed = _scalars.word(state["seed"], "seed")
        torch_seed = _scalars.word(state.get("torch_seed", 0), "torch_seed")
        first = _scalars.integer(state.get("first_epoch", 0), "first_epoch", most=LAST_EPOCH)
        self.seed.load(Seed(seed, torch_seed, first_epoch=first))
        self._plan(Pass(epoch, position, is_chosen=True, next_epoch=following, order=order))
        self._passes, self._last_set = [], None

    def _check_ranks(self, current: Pass) -> None:
        """Raises if a pass that is more than a peek differs from that of the other ranks."""
        self._confirm_seed(current)
        if self._peers and self._shares_order:
            step = f"{self._last_set}/{current.given}"
            self._peers.check_order(step, current.seed, current.epoch)

    def _confirm_seed(self, current: Pass) -> None:
        if current.is_seed_a_guess and self.seed.get().value != current.seed:
            raise RuntimeError(
                "this epoch started without the random seed of rank 0, because torch was seeded "
                f"again and rank 0 was more than {PEEK_SECONDS:.0f} s behind: call "
                "loader.set_epoch(epoch) on every rank before each epoch, after seeding torch"
            )
        current.is_seed_a_guess = False

    def _plan(self, plan: Pass) -> None:
        self._next, self._kept, self._peeks = plan, None, 0

    def _is_after_peek(self) -> bool:
        return self._peeks > 0 and self._passes[-1].is_peek

    def _upcoming(self) -> Pass:
        """The plan of the pass that the next iterator gets."""
        return self._kept if self._kept and self._is_after_peek() else self._next

    def _interrupted(self) -> Pass | None:
        """The pass that a resumed run would have to finish, if any."""
        if self._next.is_chosen:
            return None
        # The newest pass comes first. A peek whose iterator is gone does not count. A peek whose
        # iterator is alive may be the first step of an epoch, unless a longer pass is under way.
        passes = [each for each in reversed(self._passes) if each.is_open or not each.is_peek]
        under_way = [each for each in passes if each.is_open and not each.is_peek]
        if under_way and not under_way[0].is_at_end and passes[0].is_peek:
            return under_way[0]
        return passes[0] if passes and not passes[0].is_exhausted else None
