"""Measures what each numeric setting does to a model, so that the search need not know its name."""

from contextlib import suppress
from typing import Any

import torch
from torch import Tensor
from torch.overrides import TorchFunctionMode

from harness.check.rehearsal import RealGraph, stages_for
from harness.fit.building import refusal
from harness.fit.execute import parameters_of
from harness.fit.task import Code, Supervision
from harness.fit.training import Trainer
from harness.model import Graph, Model
from harness.model.randomness import own_streams
from harness.model.space import Settings, unconditional
from harness.plugins.pairs import Pair, load_pair
from harness.plugins.spaces import search_space
from harness.results.practice import Traits

# A whole number is a size if a model's cost rises this much between two of its values.
SIZE_RATIO = 1.4
# Those two are the lowest, and the first that is this many times as large.
SIZE_STEP = 8
NOISE_DRAWS = 6


def measure_traits(code: Code, real: RealGraph | None = None) -> Traits:
    """Measure on the first of the rehearsal's graphs on which the model's defaults work."""
    loaded = load_pair(code.model, None)
    if issubclass(loaded.pair.model, Model):
        with loaded.active():
            for _, graph, split in stages_for(real):
                with suppress(Exception, SystemExit):
                    return _Probe(loaded.pair, graph, split).traits()
    return Traits()


class _Probe:
    def __init__(self, pair: Pair, graph: Graph, split: Supervision) -> None:
        self.pair, self.graph, self.split = pair, graph, split

    def traits(self) -> Traits:
        self._cost({})  # raises if the model does not work on this graph
        found = Traits()
        for name, values in self._numeric_ranges().items():
            with suppress(Exception):  # a value may not suit the other defaults
                if all(type(value) is int for value in values):
                    found.sizes += [name] if self._cost_ratio(name, values) >= SIZE_RATIO else []
                elif (rises := self._noise_rises(name, values)) is not None:
                    found.noise[name] = rises
        return found

    def _numeric_ranges(self) -> dict[str, list[Any]]:
        """Return the values on offer, in rising order, of each setting that is a number."""
        model, found = self.pair.model, {}
        space = search_space(model, {}, False, "full") | search_space(model, {}, False)
        for name in (name for name in self.pair.default_settings() if name in space):
            values: Any = unconditional(space[name])
            if all(type(value) in (int, float) for value in values.extremes):
                low, high = min(values.extremes), max(values.extremes)
                found[name] = sorted({*values.extremes, min(SIZE_STEP * max(low, 1), high)})
                found[name] = [value for value in found[name] if value in values]
        return {name: values for name, values in found.items() if len(values) > 1}

    def _trainer(self, changes: Settings) -> Trainer:
        settings = self.pair.default_settings() | changes
        if reason := refusal(self.pair, self.graph, settings):
            raise MemoryError(reason)
        with own_streams(0):
            model = self.pair.build(self.graph.isolated(), settings)
            assert isinstance(model, Model)
            trainer = Trainer(model, self.split, settings)
            model.start_epoch(model.warmup_epochs)
            trainer.predict(trainer.train_nodes)  # it makes lazy layers and cached inputs
        return trainer

    def _cost_ratio(self, name: str, values: list[int]) -> float:
        high = next((x for x in values if x >= SIZE_STEP * max(values[0], 1)), values[-1])
        small, large = self._cost({name: values[0]}), self._cost({name: high})
        return max(after / max(before, 1) for before, after in zip(small, large, strict=True))

    def _cost(self, changes: Settings) -> tuple[int, int]:
        """Return the parameters, and the tensor entries that one pass computes."""
        trainer = self._trainer(changes)
        with _EntryCounter() as counter:
            trainer.predict(trainer.train_nodes)
        return parameters_of(trainer.model), counter.entries

    def _noise_rises(self, name: str, values: list[float]) -> bool | None:
        """Say whether the high end is the noisier. None unless it acts in training alone."""
        low, high = (self._outputs({name: value}) for value in (values[0], values[-1]))
        if not torch.equal(low[0], high[0]) or torch.equal(low[1], high[1]):
            return None
        # Beside other dropouts one may add little, so a lower rate counts as noisier only clearly.
        return bool(low[1].std(dim=0).mean() < 1.25 * high[1].std(dim=0).mean())

    def _outputs(self, changes: Settings) -> tuple[Tensor, Tensor]:
        """Return the logits in evaluation, and those of a few passes in training."""
        trainer = self._trainer(changes)
        model, nodes = trainer.model, trainer.train_nodes
        with own_streams(0), torch.no_grad():
            evaluated = trainer.predict(nodes)
            return evaluated, torch.stack([model.train()(nodes) for _ in range(NOISE_DRAWS)])


class _EntryCounter(TorchFunctionMode):
    entries = 0

    def __torch_function__(self, function: Any, _: Any, given: Any = (), named: Any = None) -> Any:
        result = function(*given, **named or {})
        if isinstance(result, Tensor) and result._base is None:
            self.entries += result.numel()
        return result
