"""What each search tries on made-up scores. `python -m tests.search_trace` records a revision."""

import json
import sys
from functools import partial
from zlib import crc32

from harness.compat import rules_for
from harness.fit.stopping import History
from harness.plugins.builtin import builtin_modules
from harness.plugins.find import find_model
from harness.plugins.settings import default_settings
from harness.protocol import SEARCH_REVISION, Protocol
from harness.results.records import Fit, digest
from harness.search import stalls
from harness.search.joint import challenge
from harness.search.problem import Problem
from tests.helpers import FIXTURES

FILE = FIXTURES / "search-traces.json"
# The samplers' digits vary with the libraries' versions, so a trace replaces them.
SAMPLERS = ["suggest", "suggest_by_gp"]
MODULES = {"joint": "harness.search.joint", "staged": "harness.compat.staged"}
MODULES["race"] = "harness.compat.race"


def drive(steps, score):
    """The strategy's result, and the fits that it asked for."""
    asked = []
    try:
        batch = next(steps)
        while True:
            asked += batch
            batch = steps.send([Fit(split=s, seed=0, val=score(each, s)) for each, s, *_ in batch])
    except StopIteration as end:
        return end.value, asked


def rounded(settings):
    return {k: float(f"{v:.6g}") if isinstance(v, float) else v for k, v in settings.items()}


def made_up_score(settings, split):
    effects = [crc32(repr(item).encode()) % 30 for item in rounded(settings).items()]
    return 40 + sum(effects) / 10 + crc32(repr((effects, split)).encode()) % 20 / 10


def made_up_proposal(sampler, space, earlier, seed):
    return {"lr": len(sampler) / (900 + seed)}


def declarations(rules, name):
    model = find_model(name)
    spaces = [rules.space(model, {}, True, size) for size in ("laptop", "full")]
    searched = [{k: each[k] for k in spaces[0]} for each in rules.first_trials(model, {})]
    return digest(repr(spaces), searched)[:8]


def trace_of(search, patch):
    """`patch` is called as `setattr` is."""
    rules, module = rules_for(Protocol(search=search)), sys.modules[MODULES[search]]
    for sampler in (name for name in SAMPLERS if hasattr(module, name)):
        patch(module, sampler, partial(made_up_proposal, sampler))
    model, trace = find_model("gcn"), {}
    space, first = rules.space(model, {}, True, "laptop"), rules.first_trials(model, {})
    for repeat, val_nodes in enumerate((500, 60)):
        splits = rules.screening_order(list(range(10)), repeat)
        problem = Problem(default_settings(model), space, 36, splits, val_nodes, int, first)
        (winner, trials), asked = drive(rules.strategy()(problem), made_up_score)
        if rules.shares_winners:
            rivals = [winner | {"dropout": rate / 10} for rate in range(5)]
            asked += drive(challenge(problem, trials, winner, rivals), made_up_score)[1]
        fits = [
            ({k: rounded(f.settings)[k] for k in space}, f.split, round(f.bar, 4)) for f in asked
        ]
        trace[f"fits with {val_nodes} validation nodes"] = [len(fits), digest(fits)]
    trace["epochs before giving up"] = [epochs_under(bar) for bar in (55, 62, 66, 70, 90)]
    if rules.restarts_stalled_fits:
        limits = [round(stalls.stall_limit([80], 50, nodes), 3) for nodes in (60, 5000)]
        trace["stalls"] = [stalls.RESTARTS, *limits]
    return trace | {"models": {name: declarations(rules, name) for name in builtin_modules()}}


def epochs_under(bar):
    history = History(Protocol(), bar=bar)
    while not history.ended:
        epoch = len(history.val) + 1
        history.add(1 / epoch, 60 - 400 / (epoch + 20))
    return len(history.val)


def name_of(search):
    return f"{search} {Protocol(search=search).search_revision}"


def differences(recorded, found):
    """A model that is new since the record is no change."""
    found = found | {"models": {name: found["models"].get(name) for name in recorded["models"]}}
    changed = [part for part in found if found[part] != recorded.get(part) and part != "models"]
    return changed + [
        name for name, each in found["models"].items() if each != recorded["models"][name]
    ]


def main():
    traces = json.loads(FILE.read_text()) if FILE.exists() else {}
    for search in MODULES:
        found = trace_of(search, setattr)
        if changed := differences(traces.get(name_of(search), found), found):
            sys.exit(
                f"{search} has changed in {changed}; raise SEARCH_REVISION ({SEARCH_REVISION})"
            )
        traces[name_of(search)] = found
    FILE.write_text(json.dumps(traces, indent=1) + "\n")


if __name__ == "__main__":
    main()
