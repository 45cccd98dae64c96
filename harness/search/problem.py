"""What a search is given, and how it asks for fits.

A search is a generator: it yields the fits that it needs next and is sent their records. It does
no training or storing itself, so resuming is just replaying it against the stored fits.
"""

import math
from collections.abc import Callable, Generator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple, TypeVar

from harness.model.space import Screening, Settings, Space, without_unused
from harness.results.practice import Traits
from harness.results.records import Fit
from harness.study.protocol import Length, Protocol

# In multiples of the protocol's patience: a trial's longest run, and the winner's own patience.
TRIAL_PATIENCES, LONGER_PATIENCE = 10, 4


@dataclass(frozen=True)
class Problem:
    """Choose settings on the validation nodes of `splits`."""

    defaults: Settings
    space: Space
    trials: int
    splits: list[int]
    standard_error: Callable[[float], float]  # of a validation score
    patience: int
    seed: int
    chance: float = -math.inf  # the highest validation score that a constant guess could explain
    traits: Traits = field(default_factory=Traits)
    importance: Mapping[str, float] = field(default_factory=dict)
    try_first: Sequence[Settings] = ()
    starts: Sequence[Settings] = ()  # winners on other graphs, which the user has named
    opening_list: Sequence[Settings] = ()
    remembered: Sequence[Settings] = ()  # the trials of an earlier run of this very search
    shrink: Callable[[Settings], Settings] = dict  # to the protocol's limit on a model's size
    screening: Screening | None = None

    def completed(self, proposed: Settings) -> Settings:
        settings = self.defaults | proposed | (self.screening.cheap if self.screening else {})
        return without_unused(self.shrink(settings), self.space, self.defaults)

    @property
    def ordered_space(self) -> Space:
        """The space in the order of the model's signature, so that no draw depends on a name."""
        return {name: self.space[name] for name in self.defaults if name in self.space}


class FitRequest(NamedTuple):
    settings: Settings
    split: int
    length: Length = "plain"
    pause_at: int | None = None  # in epochs
    to_beat: float | None = None  # a fit below this score cannot win, and makes no predictions
    final: bool = False  # whether it has been selected, and so is to be scored on test nodes


def stopping_rule(protocol: Protocol, length: Length) -> Protocol:
    """Return the protocol with the stopping rule for a fit of that length."""
    changes = {
        "plain": {},
        "trial": {"max_epochs": min(protocol.max_epochs, TRIAL_PATIENCES * protocol.patience)},
        "longer": {"patience": LONGER_PATIENCE * protocol.patience},
    }
    return protocol.model_copy(update=changes[length])


Result = TypeVar("Result")
Steps = Generator[list[FitRequest], list[Fit], Result]


def side_by_side(searches: Sequence[Steps[None]]) -> Steps[None]:
    """Advance several searches in step, so that all their fits can run at once."""
    waiting = {search: batch for search in searches if (batch := next(search, None))}
    while waiting:
        fits = iter((yield [wanted for batch in waiting.values() for wanted in batch]))
        for search, batch in list(waiting.items()):
            try:
                waiting[search] = search.send([next(fits) for _ in batch])
            except StopIteration:
                del waiting[search]


class CellEnded(Exception):
    """The cell can have no score. `declined` tells a refusal from a failure."""

    def __init__(self, reason: str, declined: bool = False) -> None:
        super().__init__(reason)
        self.declined = declined
