"""Changes to one setting at a time, which do not depend on the seed."""

from harness.model.space import Choice, Integer, LogUniform, Space, Uniform, Value, unconditional

# One value of these can be worth twenty points, and a sampler may never try it.
GRAPH_FORM = ("edges", "features")
# How far inside its range a number is moved to. The very ends are rarely good.
INSET = 1 / 8


def in_order(space: Space) -> list[str]:
    """The graph's form comes first, and again last, since the other settings change its worth."""
    form = [name for name in GRAPH_FORM if name in space]
    return [*form, *(name for name in space if name not in form), *form]


def alternatives(space: Space, name: str, now: Value) -> list[Value]:
    """Every other value of a switch, or the far side of a range of numbers."""
    values = unconditional(space[name])
    if isinstance(values, Uniform):
        return [_far_side(values, now)]
    others = [value for value in values.values if value != now]
    if not others or not _are_sizes(values) or now not in values:
        return others
    sizes: list[Value] = sorted(values.values)  # type: ignore[type-var]
    return [sizes[-1] if sizes.index(now) <= (len(sizes) - 1) / 2 else sizes[0]]


def _are_sizes(values: Choice) -> bool:
    return all(type(value) in (int, float) for value in values.values)


def _far_side(values: Uniform, now: Value) -> float:
    low, high = values.low, values.high
    log = isinstance(values, LogUniform) or (isinstance(values, Integer) and values.log)

    def at(share: float) -> float:
        return low * (high / low) ** share if log else low + (high - low) * share

    # From the middle it goes down, to less dropout, decay or learning rate.
    moved = at(1 - INSET if isinstance(now, int | float) and now < at(0.45) else INSET)
    return round(moved) if isinstance(values, Integer) else moved
