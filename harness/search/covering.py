"""Trials that change many settings at once, so that most pairs of values meet in one of them."""

import random
from collections.abc import Iterator
from itertools import combinations

from harness.model.space import Settings, Value
from harness.search.moves import bold_moves
from harness.search.problem import Problem

CANDIDATES = 200

Pair = tuple[str, Value, str, Value]


def covering(problem: Problem, centre: Settings, earlier: list[Settings]) -> Iterator[Settings]:
    """Each setting keeps its value in `centre` or makes a bold move. It ends once all have met.

    Each trial is the one, of many drawn at random, in which most pairs meet for the first time.
    """
    draw = random.Random(problem.seed(0))
    levels = {
        name: [centre[name], *bold_moves(values, centre[name])]
        for name, values in problem.space.items()
    }

    def drawn() -> Settings:
        return problem.completed(centre | {name: draw.choice(levels[name]) for name in levels})

    def pairs(settings: Settings) -> set[Pair]:
        return {(a, settings[a], b, settings[b]) for a, b in combinations(levels, 2)}

    met = {pair for settings in earlier for pair in pairs(settings)}
    while True:
        best = max((drawn() for _ in range(CANDIDATES)), key=lambda each: len(pairs(each) - met))
        if pairs(best) <= met:
            return
        met |= pairs(best)
        yield best
