"""The stopping rule, and the record of a fit's epochs that it goes by."""

import math
from dataclasses import dataclass, field
from statistics import fmean

from harness.study.protocol import Protocol

# A deep network can sit at chance for hundreds of epochs. A fit that has not left it does not stop
# before this many times its patience, or this many epochs if those are fewer.
FLAT_PATIENCES, FLAT_EPOCHS = 8, 400


class Diverged(Exception):
    pass


@dataclass
class History:
    """Stop once `patience` epochs bring neither a better kept epoch nor a lower loss.

    Watching the loss too carries a model across the flat start, where the score of a small
    validation set stands still while the model is learning. To keep the `last` epoch, stop once
    its loss is above the mean of the `patience` before it.
    """

    protocol: Protocol
    warmup_epochs: int = 0
    chance: float = -math.inf  # the highest score that a constant guess could explain
    train_loss: list[float] = field(default_factory=list)
    val_loss: list[float] = field(default_factory=list)
    val: list[float] = field(default_factory=list)
    best_epoch: int = 0
    # Each epoch that became the kept one, counted from 1 after the warm-up, and its score.
    kept: list[tuple[int, float]] = field(default_factory=list)
    loss_lows: list[int] = field(default_factory=list)
    first_epoch_seconds: float = 0.0
    _best: tuple[float, float] = (-math.inf, -math.inf)
    _lowest_loss: float = math.inf
    _last_gain: int = 0

    def add(self, val_loss: float, score: float) -> bool:
        """Record an epoch, and say whether it is the one to keep so far."""
        epoch = len(self.val)
        self.val_loss.append(val_loss)
        self.val.append(score)
        merit = (score if self.protocol.keep == "metric" else 0.0, -val_loss)
        if is_best := merit > self._best or self.protocol.keep == "last":
            self._best, self.best_epoch, self._last_gain = merit, epoch, epoch
            self.kept.append((self.epochs, score))
        if val_loss < self._lowest_loss:
            self._lowest_loss, self._last_gain = val_loss, epoch
            self.loss_lows.append(self.epochs)
        return is_best

    @property
    def epochs(self) -> int:
        """Count the epochs after the warm-up."""
        return len(self.val) - self.warmup_epochs

    @property
    def ended(self) -> bool:
        epochs, patience = self.epochs, self.protocol.patience
        if epochs >= self.protocol.max_epochs:
            return True
        is_early = epochs < min(FLAT_PATIENCES * patience, FLAT_EPOCHS)
        if is_early and max(self.val, default=math.inf) <= self.chance:
            return False
        if self.protocol.keep == "last":
            return epochs > patience and self.val_loss[-1] > fmean(
                self.val_loss[-patience - 1 : -1]
            )
        return len(self.val) - 1 - max(self._last_gain, self.warmup_epochs) >= patience
