"""The random numbers of batches that are sampled one call at a time."""

import contextlib
import threading
from collections.abc import Iterator

import torch
from torch.utils.data import get_worker_info

from .. import _scalars

_thread = threading.local()


def draw(generator: torch.Generator | None) -> int:
    """Draws a random seed from `generator`, or from torch's global generator."""
    return int(torch.randint(2**63 - 1, (), generator=generator, device="cpu"))


@contextlib.contextmanager
def seeded(seed: int) -> Iterator[None]:
    """Makes torch's global generator and every `Draws` follow `seed` until the block ends."""
    outer = torch.get_rng_state(), getattr(_thread, "is_seeded", False)
    torch.default_generator.manual_seed(seed)
    _thread.is_seeded = True
    try:
        yield
    finally:
        torch.set_rng_state(outer[0])
        _thread.is_seeded = outer[1]


def repeatable_seed(seed: int | None, generator: torch.Generator | None) -> int:
    """The random seed with `per_seed`, whose draws must be the same in every epoch and process."""
    if generator is not None:
        raise ValueError("per_seed repeats its draws, so give seed and not generator")
    return 0 if seed is None else _scalars.word(seed, "seed")


class Draws:
    """Gives each call its own random key, which follows `seed`, or else a torch generator."""

    def __init__(self, seed: int | None, generator: torch.Generator | None = None) -> None:
        self._seed = None if seed is None else _scalars.word(seed, "seed")
        self._generator, self._calls = generator, 0

    def next(self) -> tuple[int, int]:
        """Two numbers for a sampler to use as its epoch and its batch number."""
        if getattr(_thread, "is_seeded", False):
            return draw(None), 0
        # Every epoch's worker processes start from copies of this object. Torch gives each of
        # them another seed, which keeps their draws apart.
        worker = get_worker_info()
        salt = 0 if worker is None else worker.seed % 2**64
        if self._seed is None:
            return draw(self._generator), salt
        self._calls += 1
        # Workers have consecutive seeds, so the count of calls goes into the upper bits.
        return self._seed, (salt + (self._calls << 24)) % 2**64
