"""Which epoch and batch a loader is at."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any

from .. import _scalars
from .._ranks import Peers
from ._random_seed import RandomSeed

LAST_EPOCH = 2**32 - 1


@dataclass(eq=False)
class Pass:
    """One pass over the inputs. Its iterator keeps it up to date."""

    epoch: int
    position: int = 0
    is_chosen: bool = False
    """Whether `set_epoch` or a saved state has said that it comes next."""
    order: dict[str, int] = field(default_factory=dict)
    """What is known of the order of a torch sampler."""
    seed: int = 0
    given: int = 0
    """How many batches its iterator has given."""
    is_open: bool = True
    is_at_end: bool = False
    is_exhausted: bool = False

    @property
    def is_look(self) -> bool:
        """Whether it may be no more than `next(iter(loader))`."""
        return self.given <= 1 and not self.is_at_end


class Progress:
    """Starts each pass where it belongs, and says where a run would have to resume."""

    def __init__(self, seed: RandomSeed, peers: Peers | None, shared_order: str | None) -> None:
        """`shared_order` describes an order that several ranks must agree on, if there is one."""
        self.seed, self._peers, self._shared_order = seed, peers, shared_order
        self._next = Pass(0)
        # The epoch after `_next`, if a saved state says that it is not the next number.
        self._following: int | None = None
        # What `_next` and `_following` were before the latest pass, if a look need not use it up.
        self._before_look: tuple[Pass, int | None] | None = None
        self._last_set: int | None = None
        # The passes that may matter for a state, oldest first.
        self._passes: list[Pass] = []

    def announce(self) -> None:
        """Follows torch's generator for a new iterator, whose pass starts with its first batch."""
        upcoming = self._upcoming()[0]
        # A resumed run draws when the unbroken one did, so that torch's later numbers agree.
        if self.seed.follows_torch and upcoming.position == 0:
            epoch = self.seed.follow(upcoming.epoch)
            is_set = upcoming.is_chosen and upcoming.epoch == self._last_set
            if epoch is not None and not is_set:
                self._choose(Pass(epoch))

    def start(self) -> Pass:
        is_second_try = self._repeats_look()
        upcoming, following = self._upcoming()
        started = replace(upcoming, order=dict(upcoming.order), seed=self.seed.get())
        # After one look, ranks must still agree, and a chosen place must still come. A second look
        # moves on, or else a loop over `next(iter(loader))` would get one batch for ever.
        is_pinned = upcoming.is_chosen or self._peers or self._shared_order
        self._choose(Pass(upcoming.epoch + 1 if following is None else following))
        self._before_look = (upcoming, following) if is_pinned and not is_second_try else None
        longer = [each for each in self._passes if not each.is_look][-1:]
        self._passes = [each for each in self._passes if each.is_open or each in longer]
        self._passes.append(started)
        return started

    def advance(self, current: Pass, length: int | None) -> None:
        """Counts a batch that is about to be given, of an epoch that has `length`."""
        current.position, current.given = current.position + 1, current.given + 1
        current.is_at_end = current.position == length
        if self._peers is None or current.is_look:
            return
        self.seed.stop_waiting()
        # Checks at powers of two catch a look of any length, at little cost.
        if self._shared_order and (current.is_at_end or current.given.bit_count() == 1):
            step = f"{self._shared_order}/{self._last_set}/{current.given}"
            self._peers.check_order(step, current.seed, current.epoch)
        if current.is_at_end:
            self._peers.count_pass()

    def aside(self) -> tuple[int, int]:
        """The seed and the epoch for a batch that is no part of any pass."""
        seed = self.seed.draw() if self.seed.follows_torch else self.seed.get()
        return seed, (self._interrupted() or self._upcoming()[0]).epoch

    def set_epoch(self, epoch: int) -> None:
        self._last_set = epoch = _scalars.integer(epoch, "epoch", most=LAST_EPOCH)
        # A loop that starts with `set_epoch` must not undo `load`.
        upcoming = self._upcoming()[0]
        if not (upcoming.is_chosen and upcoming.epoch == epoch):
            self._choose(Pass(epoch, is_chosen=True))

    def state(self) -> dict[str, int]:
        (upcoming, following), current = self._upcoming(), self._interrupted()
        if current is None:
            seed, current = self.seed.get(), upcoming
        else:
            seed, following = current.seed, self._next.epoch
        # Between passes, the one before shows whether a torch sampler repeats its order.
        order = current.order or (self._passes[-1].order if self._passes else {})
        return order | {
            "seed": seed,
            "torch_seed": self.seed.torch_seed,
            "epoch": current.epoch,
            "position": current.position,
            "next_epoch": current.epoch + 1 if following is None else following,
        }

    def load(self, state: Mapping[str, Any], order: dict[str, int]) -> None:
        epoch = _scalars.integer(state["epoch"], "epoch", most=LAST_EPOCH)
        following = state.get("next_epoch", epoch + 1)
        following = _scalars.integer(following, "next_epoch", most=LAST_EPOCH + 1)
        position = _scalars.integer(state["position"], "position")
        seed = _scalars.word(state["seed"], "seed")
        self.seed.load(seed, _scalars.word(state.get("torch_seed", 0), "torch_seed"))
        self._choose(Pass(epoch, position, is_chosen=True, order=order))
        self._following, self._passes, self._last_set = following, [], None

    def _choose(self, upcoming: Pass) -> None:
        self._next, self._following, self._before_look = upcoming, None, None

    def _repeats_look(self) -> bool:
        return self._before_look is not None and self._passes[-1].is_look

    def _upcoming(self) -> tuple[Pass, int | None]:
        """The pass that the next iterator gets, and the epoch after it if that is unusual."""
        if self._before_look and self._repeats_look():
            return self._before_look
        return self._next, self._following

    def _interrupted(self) -> Pass | None:
        """The pass that a resumed run would have to finish, if any."""
        if self._next.is_chosen:
            return None
        # Newest first. A look that was dropped is of no account, and one that is held may be the
        # first step of an epoch, unless a longer pass is under way.
        passes = [each for each in reversed(self._passes) if each.is_open or not each.is_look]
        under_way = [each for each in passes if each.is_open and not each.is_look]
        if under_way and not under_way[0].is_at_end and passes[0].is_look:
            return under_way[0]
        return passes[0] if passes and not passes[0].is_exhausted else None
