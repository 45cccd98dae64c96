"""What the search tries on made-up scores. `python -m tests.search_trace` records a new one."""

import json
import sys
from functools import partial
from zlib import crc32

from harness.fit.stopping import History
from harness.planning.starts import our_evaluations
from harness.plugins.builtin import builtin_modules
from harness.plugins.find import find_encoding, find_model
from harness.plugins.settings import default_settings
from harness.plugins.spaces import search_space
from harness.results.records import Fit, digest
from harness.search import proposer
from harness.search.lists import opening_list
from harness.search.problem import Problem
from harness.search.tuning import tune
from harness.study.protocol import SEARCH, Protocol
from harness.targets.metrics import binomial_error
from tests.helpers import FIXTURES

FILE = FIXTURES / "search-trace.json"


def drive(steps, score, best_epoch=1):
    """The search's result, and the fits that it asked for."""
    asked = []
    try:
        batch = next(steps)
        while True:
            asked += batch
            fits = [Fit(split=f.split, seed=0, val=score(f), best_epoch=best_epoch) for f in batch]
            batch = steps.send(fits)
    except StopIteration as end:
        return end.value, asked


def made_up_score(wanted):
    effects = [crc32(repr(item).encode()) % 30 for item in wanted.settings.items()]
    return 30 + sum(effects) / 10 + wanted.settings["depth"]


def made_up_proposal(space, earlier, seed):
    """Optuna's digits vary with its version."""
    return {"lr": 1 / (100 + seed)}


def ranges_of(plug_in):
    return digest([repr(search_space(plug_in, {}, True, size)) for size in ("laptop", "full")])[:8]


def epochs_under(to_beat):
    history = History(Protocol().of_length("trial"), to_beat=to_beat)
    while not history.ended:
        epoch = len(history.val) + 1
        history.add(1 / epoch, 60 - 400 / (epoch + 20))
    return len(history.val)


def trace(patch):
    """`patch` is called as `setattr` is."""
    patch(proposer, "suggest", made_up_proposal)
    model, stored = find_model("gcn"), our_evaluations()
    listed = list(opening_list(stored.models["gcn"], lambda graph: graph == "cora"))[:6]
    space = search_space(model, {}, True)
    problem = Problem(
        default_settings(model),
        space,
        40,
        [0],
        partial(binomial_error, nodes=500),
        50,
        0,
        opening_list=listed,
    )
    found = {
        "fits": digest(drive(tune(problem), made_up_score, best_epoch=101)[1]),
        "evaluations": digest(stored.model_dump()),
        "epochs before giving up": [epochs_under(to_beat) for to_beat in (55, 62, 66, 70, 90)],
        "longer patience": Protocol().of_length("longer").patience,
    }
    found |= {name: ranges_of(find_model(name)) for name in builtin_modules()}
    return found | {f"+{n}": ranges_of(find_encoding(n)) for n in builtin_modules("encoding")}


def differences(recorded, found):
    """A model that is new since the record is no change."""
    return [part for part in recorded if found.get(part) != recorded[part]]


def main():
    found, traces = trace(setattr), json.loads(FILE.read_text()) if FILE.exists() else {}
    if changed := differences(traces.get(SEARCH, {}), found):
        sys.exit(f"the search has changed in {changed}; give protocol.SEARCH a new number")
    FILE.write_text(json.dumps({SEARCH: found}, indent=1) + "\n")


if __name__ == "__main__":
    main()
