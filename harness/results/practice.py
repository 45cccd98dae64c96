"""What is known of a model before it meets a real graph: its traits and its practice results."""

from pathlib import Path
from typing import Any, NamedTuple

from pydantic import BaseModel

from harness.results.layout import read_record
from harness.results.records import Record, digest


class Traits(BaseModel):
    """What a model's settings were measured to do, whatever they are called.

    `sizes` make the model larger. `noise` holds those that act in training only, as dropout does,
    each with whether its high end is the noisy one.
    """

    sizes: list[str] = []
    noise: dict[str, bool] = {}


class Candidate(BaseModel):
    """Settings with their score on each practice graph, or None where they failed."""

    settings: dict[str, Any]
    scores: list[float | None]


class Practice(Record):
    """The outcome of tuning a model or an encoding on the practice graphs."""

    search: str = ""  # the algorithm that made it
    ranges: str = ""  # a hash of the search space
    seed: int = 0
    graphs: list[str] = []
    candidates: list[Candidate] = []
    importance: dict[str, float] = {}
    traits: Traits = Traits()
    fits: int = 0
    seconds: float = 0.0

    @property
    def identity(self) -> str:
        return digest(self.model_dump(include={"candidates", "importance", "traits"}))


class PracticeFiles(NamedTuple):
    """The places where one practice result is kept. The first that has it counts."""

    paths: tuple[Path, ...]

    def read(self) -> Practice | None:
        return next(filter(None, (read_record(Practice, path, []) for path in self.paths)), None)
