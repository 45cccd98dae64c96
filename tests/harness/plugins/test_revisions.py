"""A change to the numbers needs a new revision, and nothing else may throw fits away."""

import json

import pytest
import torch

from harness.plugins.builtin import builtin_modules
from tests import golden

GOLDEN = json.loads(golden.FILE.read_text())
RECORDED_WITH_TORCH = "2.13"
# They call `randint(2**31)` or `exponential_`, for which torch 2.5 draws other numbers.
DEPEND_ON_TORCH = ("boosted-trees", "nodeformer")


@pytest.mark.parametrize("name", [golden.LOOP, *builtin_modules(), *golden.ENCODINGS])
@pytest.mark.slow
def test_numbers_change_only_with_the_revision(name):
    recorded = GOLDEN.get(name, {}).get("revision")
    assert golden.revision_of(name) == recorded, "run `python -m tests.golden`"
    if name in DEPEND_ON_TORCH and torch.__version__ < RECORDED_WITH_TORCH:
        pytest.skip("an older torch draws other random numbers")
    assert golden.unchanged(name, GOLDEN[name]), "raise its revision, or undo the change"


@pytest.mark.parametrize("change", [{"beta1": 0.89}, {"beta2": 0.99}, {"eps": 1e-4}])
def test_a_change_to_adam_is_noticed(monkeypatch, change):
    fused = torch._fused_adam_
    monkeypatch.setattr(torch, "_fused_adam_", lambda *x, **options: fused(*x, **options | change))
    assert not golden.unchanged(golden.LOOP, GOLDEN[golden.LOOP])


def test_a_change_under_a_model_is_noticed(monkeypatch):
    monkeypatch.setattr("harness.model.graph._inverse", lambda sums, power: (sums + 0.1) ** -power)
    assert not golden.unchanged("gcn", GOLDEN["gcn"])
