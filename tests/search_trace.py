"""What the search tries on made-up curves. `python -m tests.search_trace` records a new one."""

import json
import sys
from functools import partial
from zlib import crc32

from harness.data.practice import practice_graphs
from harness.fit.training import LOOP_REVISION
from harness.model import Choice, Integer, LogUniform, Uniform
from harness.planning.practice import MAX_EPOCHS as PRACTICE_EPOCHS
from harness.results.practice import Traits
from harness.results.records import Fit, digest
from harness.search import practice, proposer
from harness.search.lists import opening_list
from harness.search.problem import Problem, stopping_rule
from harness.search.tuning import tune
from harness.study.protocol import SEARCH, Protocol
from harness.targets import TARGETS
from harness.targets.metrics import binomial_error
from tests.helpers import FIXTURES

FILE = FIXTURES / "search-trace.json"
SPACE = {
    "lr": LogUniform(5e-4, 5e-2),
    "weight_decay": LogUniform(1e-6, 1e-2, or_zero=True),
    "edges": Choice("undirected", "outgoing"),
    "width": Choice(16, 32, 64, 128),
    "depth": Integer(1, 16, log=True),
    "dropout": Uniform(0.0, 0.8),
    "norm": Choice("none", "batch"),
}
TRAITS = Traits(sizes=["width", "depth"], noise={"dropout": True})


def problem_of(space, trials, **others):
    defaults = {name: values.extremes[0] for name, values in space.items()}
    error = partial(binomial_error, nodes=2500)
    options = {"splits": [0], "standard_error": error, "patience": 50, "seed": 0, "traits": TRAITS}
    return Problem(defaults, space, trials, **options | others)


def made_up_fit(wanted, curve, epochs):
    """`curve(wanted, epoch)` is the score, and the loss falls for as long as that rises."""
    scores = [
        curve(wanted, epoch) for epoch in range(1, min(wanted.pause_at or epochs, epochs) + 1)
    ]
    kept = [(1, scores[0])]
    for epoch, score in enumerate(scores, start=1):
        kept += [(epoch, score)] if score > kept[-1][1] else []
    return Fit(
        split=wanted.split,
        seed=0,
        val=kept[-1][1],
        kept=kept,
        loss_lows=[epoch for epoch, _ in kept],
        epochs=len(scores),
        best_epoch=kept[-1][0],
        paused_at=len(scores) if len(scores) < epochs else None,
    )


def drive(steps, curve, epochs=1):
    """The search's result, and the fits that it asked for."""
    asked = []
    try:
        batch = next(steps)
        while True:
            asked += batch
            batch = steps.send([made_up_fit(each, curve, epochs) for each in batch])
    except StopIteration as end:
        return end.value, asked


def made_up_curve(wanted, epoch):
    settings = wanted.settings
    effects = [crc32(repr([wanted.split, *item]).encode()) % 30 for item in settings.items()]
    top = 50 + sum(effects) / 10 + settings["depth"] / 2
    return top * epoch / (epoch + settings["depth"])


def trace(patch):
    """`patch` is called as `setattr` is. Optuna's digits vary with its version."""
    patch(proposer, "suggest", lambda space, earlier, seed: {"lr": 1 / (100 + seed)})
    patch(practice, "ask", lambda _, space, earlier, count: [{"lr": 1 / (20 + len(earlier))}])
    patch(practice, "importances", lambda space, trials: {"depth": 0.5})
    problems = {str(number): problem_of(SPACE, 30, splits=[number]) for number in range(3)}
    practised, asked = drive(practice.practise(problems, list(SPACE)), made_up_curve, 120)
    problem = problem_of(SPACE, 30, opening_list=opening_list(practised, 0))
    return {
        "practice": digest(asked, PRACTICE_EPOCHS),
        "graphs": digest([each.labels.tolist() for each in practice_graphs(0, list(TARGETS))]),
        "fits": digest(drive(tune(problem), made_up_curve, 300)[1]),
        "lengths": digest([stopping_rule(Protocol(), x).model_dump() for x in ("trial", "longer")]),
        "loop": LOOP_REVISION,
    }


def differences(recorded, found):
    return [part for part in recorded if found.get(part) != recorded[part]]


def main():
    found, traces = trace(setattr), json.loads(FILE.read_text()) if FILE.exists() else {}
    if changed := differences(traces.get(SEARCH, {}), found):
        sys.exit(f"the search has changed in {changed}; give protocol.SEARCH a new number")
    FILE.write_text(json.dumps({SEARCH: found}, indent=1) + "\n")


if __name__ == "__main__":
    main()
