"""Which random seed, epoch and batch a loader is at."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import torch

from .. import _scalars

LAST_EPOCH = 2**32 - 1


@dataclass
class Place:
    """One pass over the inputs. Its iterator keeps it up to date."""

    seed: int
    epoch: int
    position: int
    finished: bool = False


class Progress:
    """Starts each pass where it belongs.

    Without a seed of its own it takes one from torch's generator, and takes another whenever that
    has been seeded since. One seed then covers a whole run, so that a saved state does too.
    """

    def __init__(self, seed: int | None, generator: torch.Generator | None) -> None:
        self._seed = None if seed is None else _scalars.word(seed, "seed")
        self._own_generator = _scalars.optional(generator, torch.Generator, "generator")
        self._draws = self._follows = seed is None
        self._torch_seed: int | None = None
        # Where `set_epoch` or `load` has put the next pass.
        self._chosen: tuple[int, int] | None = None
        self._last: Place | None = None

    @property
    def _generator(self) -> torch.Generator:
        return self._own_generator or torch.default_generator

    def start(self) -> Place:
        epoch, position = self._chosen or (0 if self._last is None else self._last.epoch + 1, 0)
        # A resumed run draws when the unbroken one did, so that torch's later numbers agree.
        if self._draws and position == 0 and self._reseed() and self._chosen is None:
            epoch = 0
        self._chosen, self._last = None, Place(self._seed or 0, epoch, position)
        return self._last

    def _reseed(self) -> bool:
        """Draws a seed, and takes it if the generator has been seeded since the last was taken."""
        drawn = self._draw()
        torch_seed = self._generator.initial_seed()
        reseeded = self._follows and (torch_seed != self._torch_seed or drawn == self._seed)
        if reseeded:
            self._seed, self._torch_seed = drawn, torch_seed
        return reseeded

    def _draw(self) -> int:
        return int(torch.randint(2**63 - 1, (), generator=self._generator, device="cpu"))

    def aside(self) -> Place:
        """For a batch that is no part of any pass."""
        return Place(self._draw() if self._draws else self._seed or 0, self.place()[0], 0)

    def set_epoch(self, epoch: int) -> None:
        epoch = _scalars.integer(epoch, "epoch", most=LAST_EPOCH)
        # A loop that starts with `set_epoch` must not undo `load`.
        if self._chosen is None or self._chosen[0] != epoch:
            self._chosen = epoch, 0

    def place(self) -> tuple[int, int]:
        """The epoch and the position of the next batch."""
        if self._chosen or self._last is None:
            return self._chosen or (0, 0)
        last = self._last
        return (last.epoch + 1, 0) if last.finished else (last.epoch, last.position)

    def state(self) -> dict[str, Any]:
        if self._seed is None:
            # Saving a state must not use up any of torch's numbers.
            before = self._generator.get_state()
            self._reseed()
            self._generator.set_state(before)
        epoch, position = self.place()
        return {"seed": self._seed, "epoch": epoch, "position": position}

    def load(self, state: Mapping[str, Any]) -> None:
        seed = _scalars.word(state["seed"], "seed")
        epoch = _scalars.integer(state["epoch"], "epoch", most=LAST_EPOCH)
        self._chosen = epoch, _scalars.integer(state["position"], "position")
        self._seed, self._follows = seed, False
