"""Trials that spread evenly over every setting's range, and depend on no score."""

import random
from collections.abc import Iterator

from harness.model.space import Choice, Range, Settings, Space, Value, unconditional
from harness.search.scales import value_at

PLACES = (0.0, 0.25, 0.5, 0.75, 1.0)


def covering(space: Space, defaults: Settings, seed: int) -> Iterator[Settings]:
    """Yield an endless Latin design: each setting takes all its levels before it repeats one.

    A setting's order depends only on its place among the `defaults`, where an encoding's come
    last. So the rows of one backbone get the same trials, and no name has a say.
    """
    places = {name: place for place, name in enumerate(defaults)}
    columns = {name: _levels(values, f"{seed} {places[name]}") for name, values in space.items()}
    while True:
        yield {name: next(column) for name, column in columns.items()}


def _levels(values: Range, seed: str) -> Iterator[Value]:
    plain, draw = unconditional(values), random.Random(seed)
    levels = plain.values if isinstance(plain, Choice) else [value_at(plain, p) for p in PLACES]
    while True:
        yield from sorted(levels, key=lambda _: draw.random())
