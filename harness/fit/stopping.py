"""The stopping rule, and the record of a fit's epochs that it goes by."""

import math
from dataclasses import dataclass, field
from statistics import fmean

from harness.study.protocol import Protocol

# A trial gives up only after this many patiences, since many networks start flat.
GRACE = 0.8
# How much faster than of late it is imagined to gain, before it is called hopeless.
OPTIMISM = 2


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
    to_beat: float | None = None
    train_loss: list[float] = field(default_factory=list)
    val_loss: list[float] = field(default_factory=list)
    val: list[float] = field(default_factory=list)
    best_epoch: int = 0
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
        if val_loss < self._lowest_loss:
            self._lowest_loss, self._last_gain = val_loss, epoch
        return is_best

    @property
    def ended(self) -> bool:
        epochs, patience = len(self.val) - self.warmup_epochs, self.protocol.patience
        if epochs >= self.protocol.max_epochs or self.gave_up:
            return True
        if self.protocol.keep == "last":
            return epochs > patience and self.val_loss[-1] > fmean(
                self.val_loss[-patience - 1 : -1]
            )
        return len(self.val) - 1 - max(self._last_gain, self.warmup_epochs) >= patience

    @property
    def gave_up(self) -> bool:
        """Scores gain about as much in each doubling of the epochs as in the last, or less."""
        epochs = len(self.val) - self.warmup_epochs
        earliest = max(GRACE * self.protocol.patience, 2)
        if self.to_beat is None or not earliest <= epochs < self.protocol.max_epochs:
            return False
        best, halfway = max(self.val), max(self.val[: self.warmup_epochs + epochs // 2])
        doublings = math.log2(self.protocol.max_epochs / epochs)
        return best + OPTIMISM * (best - halfway) * doublings < self.to_beat
