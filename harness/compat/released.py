"""The rules of releases 0.1 and 0.2.

released.json holds each built-in model's ranges and settings as 0.2 had them, the settings that
were new in 0.2, and the hash of its source by which 0.1 knew it.
"""

import json
from collections.abc import Mapping, Sequence
from functools import cache
from pathlib import Path
from typing import Any

from harness.compat.race import race
from harness.compat.staged import staged
from harness.fit.training import LOOP_REVISION
from harness.model import space as ranges
from harness.model.base import BaseMethod
from harness.model.graph import OUR_PACKAGES
from harness.model.space import Settings, Space
from harness.plugins.find import builtin_name
from harness.plugins.settings import default_settings
from harness.protocol import Spaces
from harness.results.records import Fit, digest
from harness.rules import FitInputs, Rules
from harness.search.problem import Strategy


class FirstSpacesRules(Rules):
    """Today's search over the ranges of 0.1, which a suite can still name."""

    def space(
        self, model: type[BaseMethod], pinned: Mapping[str, Any], directed: bool, spaces: Spaces
    ) -> Space:
        parts = ["space", "full_space"] if spaces == "full" else ["space"]
        defaults = default_settings(model)
        space: Space = {}
        for part in parts:
            space |= {k: v for k, v in _frozen_ranges("common", part).items() if k in defaults}
        for part in parts:
            name = _built_in_base(model)
            frozen = name and _is_ours(model, part)
            space |= _frozen_ranges(name, part) if frozen else getattr(model, part)
        fixed = set(pinned) if directed else {*pinned, "edges"}
        if spaces == "first":
            fixed |= _new_in_second_release(model)
        return {name: values for name, values in space.items() if name not in fixed}

    def first_trials(self, model: type[BaseMethod], pinned: Mapping[str, Any]) -> list[Settings]:
        """No built-in model had any."""
        return [] if _is_ours(model, "try_first") else super().first_trials(model, pinned)


class ReleasedRules(FirstSpacesRules):
    shares_winners = False
    restarts_stalled_fits = False
    records_starts = False

    def __init__(self, search: str) -> None:
        self._search = search

    def strategy(self) -> Strategy:
        return race if self._search == "race" else staged

    def screening_order(self, splits: list[int], repeat: int) -> list[int]:
        return splits

    def row_identity(self, own: str, model: type[BaseMethod], pins: Sequence[Settings]) -> str:
        if model.revision == 1:
            own = _released().get(builtin_name(model) or "", {}).get("fingerprint", own)
        # 0.2 corrected the eigenvectors, which these two models use only if a row pins them.
        uses_them = {
            "mpformer": any(pinned.get("encoding") == "laplacian" for pinned in pins),
            "exphormer": any(pinned.get("eigenvectors") for pinned in pins),
        }
        return f"{own}@{model.revision + 1}" if uses_them.get(_built_in_base(model)) else own

    def fit_key(self, model: type[BaseMethod], inputs: FitInputs) -> str:
        later = _later_defaults(model)
        settings = {k: v for k, v in inputs.settings.items() if k not in later or v != later[k]}
        stopping = (LOOP_REVISION, inputs.max_epochs, inputs.patience, inputs.keep)
        parts = [inputs.data, inputs.metric, inputs.split, inputs.model, settings, stopping]
        parts += [inputs.seed, inputs.final]
        if inputs.device_type != "cpu":
            parts.append(inputs.device_type)
        if inputs.bar:
            parts.append(inputs.bar)
        return digest(*parts)

    def can_reuse(self, fit: Fit, device: str) -> bool:
        """0.1 gave a fit the same key on any device."""
        return fit.device.partition(":")[0] == device.partition(":")[0]


@cache
def _released() -> dict[str, dict[str, Any]]:
    return json.loads(Path(__file__).with_name("released.json").read_text())


def _frozen_ranges(model: str, part: str) -> Space:
    stored = _released()[model][part]
    return {name: getattr(ranges, kind)(*arguments) for name, (kind, *arguments) in stored.items()}


def _built_in_base(model: type[BaseMethod]) -> str:
    """The released model that this one is, or is a subclass of. Empty if there is none."""
    names = (builtin_name(base) or "" for base in model.__mro__)
    return next((name for name in names if name in _released()), "")


def _is_ours(model: type[BaseMethod], attribute: str) -> bool:
    """Whether the model has the attribute from one of our classes, which may have changed it."""
    owner = next(base for base in model.__mro__ if attribute in vars(base))
    return owner.__module__.startswith(OUR_PACKAGES)


def _new_in_second_release(model: type[BaseMethod]) -> set[str]:
    return set(_released().get(builtin_name(model) or "", {}).get("new_in_0.2", ()))


def _later_defaults(model: type[BaseMethod]) -> Settings:
    """Settings that a model gained after its first release, and that no key had at the default."""
    later = _new_in_second_release(model)
    if name := _built_in_base(model):
        base = next(each for each in model.__mro__ if builtin_name(each) == name)
        later |= set(default_settings(base)) - set(_released()[name]["settings"])
    return {name: value for name, value in default_settings(model).items() if name in later}
