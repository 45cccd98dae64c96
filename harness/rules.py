"""The rules that turn a protocol into fits: what is searched, how, and under which keys.

`harness.compat` replaces them for a folder or snapshot that an older release began.
"""

import math
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass
from itertools import count
from typing import Any

from harness.fit.training import LOOP_REVISION
from harness.model.base import BaseMethod
from harness.model.space import Settings, Space
from harness.plugins.spaces import first_trials, search_space
from harness.protocol import SEARCH_REVISION, Spaces
from harness.results.records import Fit, digest
from harness.search.joint import joint
from harness.search.problem import Strategy

# Each repeat screens its trials at least this many splits after the one before.
SHORTEST_STRIDE = 3


@dataclass(frozen=True)
class FitInputs:
    """Everything that a fit's numbers depend on."""

    data: str
    metric: str
    split: int
    model: str
    settings: Settings
    max_epochs: int
    patience: int
    keep: str
    seed: int
    final: bool
    device_type: str
    bar: float


class Rules:
    """A change to what these give needs a new SEARCH_REVISION. A golden trace holds them to it."""

    shares_winners = True
    restarts_stalled_fits = True
    records_starts = True

    def strategy(self) -> Strategy:
        return joint

    def space(
        self, model: type[BaseMethod], pinned: Mapping[str, Any], directed: bool, spaces: Spaces
    ) -> Space:
        return search_space(model, pinned, directed, spaces)

    def first_trials(self, model: type[BaseMethod], pinned: Mapping[str, Any]) -> list[Settings]:
        return first_trials(model, pinned)

    def screening_order(self, splits: list[int], repeat: int) -> list[int]:
        """Each repeat begins at another split, so that repeats do not share their misses."""
        stride = next(step for step in count(SHORTEST_STRIDE) if math.gcd(step, len(splits)) == 1)
        first = repeat * stride % len(splits)
        return splits[first:] + splits[:first]

    def row_identity(self, own: str, model: type[BaseMethod], pins: Sequence[Settings]) -> str:
        """What a row's fits know its model by, given the model's `own` identity."""
        return own

    def fit_key(self, model: type[BaseMethod], inputs: FitInputs) -> str:
        revisions = {"loop": LOOP_REVISION}
        if inputs.bar:  # only then does the search's give-up rule act on the fit
            revisions["search"] = SEARCH_REVISION
        return digest(asdict(inputs), revisions)

    def can_reuse(self, fit: Fit, device: str) -> bool:
        """Whether a fit that is stored under the right key is the one that was asked for."""
        return True
