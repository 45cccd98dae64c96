"""The global random streams of torch, NumPy and Python."""

import random
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, NamedTuple

import numpy as np
import torch


def seed_everything(seed: int) -> None:
    random.seed(seed)
    np.random.seed(seed)
    torch.manual_seed(seed)


class Streams(NamedTuple):
    """The state of every global generator."""

    python: Any
    numpy: Any
    host: torch.Tensor
    card: torch.Tensor | None

    @classmethod
    def now(cls) -> "Streams":
        card = torch.cuda.get_rng_state() if torch.cuda.is_initialized() else None
        return cls(random.getstate(), np.random.get_state(), torch.get_rng_state(), card)

    def restore(self) -> None:
        random.setstate(self.python)
        np.random.set_state(self.numpy)
        torch.set_rng_state(self.host)
        if self.card is not None:
            torch.cuda.set_rng_state(self.card)


@contextmanager
def own_streams(seed: int) -> Iterator[None]:
    """Seed the random draws inside, and leave later draws outside as they would be."""
    outside = Streams.now()
    seed_everything(seed)
    try:
        yield
    finally:
        outside.restore()
