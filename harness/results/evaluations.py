"""Settings with their validation scores on several graphs. Opening lists are made from these."""

from typing import Any

from pydantic import BaseModel


class Candidate(BaseModel):
    """`origins` are the graphs whose labels shaped the settings, and `scores` go by graph."""

    settings: dict[str, Any]
    origins: list[str] = []
    scores: dict[str, float] = {}


class GraphMarks(BaseModel):
    """What shows that a graph under another name is this one."""

    nodes: int
    feature_hash: str = ""


class Evaluations(BaseModel):
    format: int = 1
    graphs: dict[str, GraphMarks] = {}
    models: dict[str, list[Candidate]] = {}

    def add(self, model: str, new: Candidate) -> None:
        candidates = self.models.setdefault(model, [])
        if known := next((each for each in candidates if each.settings == new.settings), None):
            known.origins = list(dict.fromkeys([*known.origins, *new.origins]))
            known.scores = known.scores | new.scores
        else:
            candidates.append(new)
