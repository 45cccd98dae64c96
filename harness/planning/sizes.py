"""Shrinks a proposed trial until its model has no more than `max_parameters`."""

from collections.abc import Iterator
from contextlib import suppress
from functools import cached_property

from harness.check.bench import awkward_graph
from harness.data.dataset import Dataset
from harness.data.stages import stages_of
from harness.fit.execute import checked_code, parameters_of
from harness.fit.task import Code
from harness.model import Choice, Graph, Integer
from harness.model.randomness import own_streams
from harness.model.space import Settings, Space, unconditional


class SizeLimit:
    """Models are counted on a small graph with as many features and outputs as the real one.

    That misses a weight for each node. The worker counts again, and declines such a trial.
    """

    def __init__(self, limit: int, code: Code, dataset: Dataset, space: Space) -> None:
        self._limit, self._code, self._dataset, self._space = limit, code, dataset, space
        self._counts: dict[str, int] = {}

    def shrink(self, settings: Settings) -> Settings:
        """Shrink it until it fits: by the smallest step that is enough, or else the largest."""
        while (size := self._count(settings)) > self._limit:
            smaller = [each for each in self._steps(settings) if 0 < self._count(each) < size]
            if not smaller:
                break
            enough = [each for each in smaller if self._count(each) <= self._limit]
            settings = max(enough, key=self._count) if enough else min(smaller, key=self._count)
        return settings

    def _steps(self, settings: Settings) -> Iterator[Settings]:
        """The next lower value of a whole number, and any other value of a switch."""
        for name, values in self._space.items():
            now, plain = settings[name], unconditional(values)
            if isinstance(plain, Integer) and type(now) is int and now > plain.low:
                yield settings | {name: max(int(plain.low), min(now - 1, round(0.8 * now)))}
            elif isinstance(plain, Choice):
                numbers = [each for each in plain.values if type(each) is int]
                if len(numbers) < len(plain.values) or type(now) is not int:
                    yield from (settings | {name: each} for each in plain.values if each != now)
                elif lower := [each for each in numbers if each < now]:
                    yield settings | {name: max(lower)}

    @cached_property
    def _graph(self) -> Graph:
        columns = stages_of(self._dataset, 0).whole.features.shape[1]
        return awkward_graph(columns=columns, target=self._dataset.target)

    def _count(self, settings: Settings) -> int:
        """Count the parameters, or give 0 if it cannot be built, which the fit reports."""
        sizes = repr([value for value in settings.values() if not isinstance(value, float)])
        if sizes not in self._counts:
            loaded, self._counts[sizes] = checked_code(self._code), 0
            with suppress(Exception), loaded.active(), own_streams(0):
                self._counts[sizes] = parameters_of(loaded.pair.build(self._graph, settings))
        return self._counts[sizes]
