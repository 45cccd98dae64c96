"""The checks that every method must pass, built-in or not."""

from collections.abc import Callable, Iterator
from typing import cast

import numpy as np
import torch
from torch.nn import functional as F

from harness.check.bench import CLASSES, NODES, SPLIT, CheckFailed, awkward_graph, require
from harness.check.learners import Learner
from harness.check.rehearsal import behaviour_of, require_own_rows
from harness.errors import InputError, InterfaceError, unknown
from harness.fit.process import prepare_torch
from harness.fit.stopping import Diverged
from harness.fit.training import copy_state
from harness.model import Model, When
from harness.model.plug_in import PlugIn
from harness.model.space import Settings, unconditional
from harness.plugins.builtin import builtin_modules
from harness.plugins.find import Spec, WrongKind, load
from harness.plugins.pairs import LoadedPair, Pair, host_of, prefixed
from harness.plugins.settings import default_settings
from harness.plugins.spaces import check_declarations, first_trials, search_space
from harness.plugins.tracebacks import own_traceback

EPOCHS_TO_LEARN = 60
Check = Callable[[Pair, Settings], None]


def check_model(spec: Spec) -> Iterator[tuple[str, str | None]]:
    """Yield each check's title, and what went wrong or None. `spec` may name an encoding too."""
    prepare_torch()
    try:
        loaded = _load(spec)
    except InputError:
        raise
    except (Exception, SystemExit) as error:
        yield "it can be imported", own_traceback(error)
        return
    pair = loaded.pair
    try:
        check_declarations(pair.encoding or pair.model)
    except InterfaceError as error:
        yield "its settings are well formed", str(error)
        return
    for check in CHECKS:
        if check is _restores and not issubclass(pair.model, Model):
            continue
        title = cast(str, check.__doc__)
        try:
            with loaded.active():
                check(pair, pair.default_settings())
        except (CheckFailed, Diverged) as failure:
            yield title, str(failure)
        except (Exception, SystemExit) as error:
            yield title, own_traceback(error)
        else:
            yield title, None
            continue
        if check is CHECKS[0]:  # every later check would fail for the same reason
            return


def _load(spec: Spec) -> LoadedPair:
    """Load the model, or the encoding inside a backbone of ours that takes its kind."""
    names = {*builtin_modules(), *builtin_modules("encoding")}
    if isinstance(spec, str) and ":" not in spec and ".py" not in spec and spec not in names:
        raise unknown("model or encoding", spec, names)
    if spec in builtin_modules("encoding"):
        encoding = load(spec, "encoding")
    else:
        try:
            return LoadedPair(load(spec, "model"))
        except WrongKind as not_a_model:
            try:
                encoding = load(spec, "encoding")
            except WrongKind:
                raise not_a_model from None
    return LoadedPair(load(host_of(encoding.plug_in), "model"), encoding)


def _require_finite(learner: Learner, where: str) -> None:
    require(
        np.isfinite(learner.train().losses).all() and learner.logits().isfinite().all(),
        f"the loss or the logits are not finite {where}; look for a division by zero",
    )


def _shape(pair: Pair, settings: Settings) -> None:
    """it gives one finite logit for each node and class"""
    _require_finite(Learner(pair, settings), "with isolated and featureless nodes")


def _subsets(pair: Pair, settings: Settings) -> None:
    """a node's logits do not depend on chance, or on which other nodes are asked for"""
    require_own_rows(Learner(pair, settings).train().logits, NODES)


def _rehearses(pair: Pair, settings: Settings) -> None:
    """every fit starts afresh, trains all its layers and gives logits"""
    behaviour_of(pair, settings, awkward_graph(), SPLIT)


def _learns(pair: Pair, settings: Settings) -> None:
    """training lowers the loss"""
    learner = Learner(pair, settings)
    nodes, labels = torch.tensor(SPLIT.train_nodes), torch.tensor(SPLIT.train_labels)
    if not issubclass(pair.model, Model):  # it has no loss before it is fitted
        right = (learner.train(EPOCHS_TO_LEARN).logits(nodes).argmax(1) == labels).float().mean()
        require(right > 1.2 / CLASSES, "it does no better than chance on its own training nodes")
        return
    before = F.cross_entropy(learner.logits(nodes), labels).item()
    after = F.cross_entropy(learner.train(EPOCHS_TO_LEARN).logits(nodes), labels).item()
    require(
        after < 0.95 * before,
        f"it went from {before:.3f} to {after:.3f} in {EPOCHS_TO_LEARN} epochs; "
        "look for a detached tensor or a very small lr",
    )


def _repeats(pair: Pair, settings: Settings) -> None:
    """the same seed gives the same result, and cached inputs are left as they were"""
    graph = awkward_graph()
    first, second = (Learner(pair, settings, graph).train().logits() for _ in range(2))
    require(
        torch.equal(first, second),
        "two runs differ; draw random numbers from torch, and never change the graph's tensors "
        "in place",
    )


def _restores(pair: Pair, settings: Settings) -> None:
    """its state_dict restores an earlier epoch"""
    learner = Learner(pair, settings).train(1)
    network = cast(Model, learner.method)
    state, kept = copy_state(network), learner.logits()
    learner.train(3)
    network.load_state_dict(state, strict=False)
    require(
        torch.equal(kept, learner.logits()),
        "the logits differ; keep all that training changes in parameters or buffers",
    )


def _other_graphs(pair: Pair, settings: Settings) -> None:
    """it copes with dense, negative features and with no edges"""
    _require_finite(Learner(pair, settings, awkward_graph(dense=True)), "with dense features")
    _require_finite(Learner(pair, settings, awkward_graph(edges=0)), "without edges")


def _whole_space(pair: Pair, settings: Settings) -> None:
    """every choice and bound in its search spaces trains"""
    graph = awkward_graph()
    for changes in {repr(each): each for each in _corners(pair)}.values():
        changed = settings | changes
        described = ", ".join(f"{name} = {value!r}" for name, value in changes.items())
        try:
            if not pair.declines(graph, changed):
                _require_finite(Learner(pair, changed, graph), f"with {described}")
        except Exception as error:
            error.add_note(f"This was with {described}.")
            raise


def _corners(pair: Pair) -> Iterator[Settings]:
    return map(prefixed, _corners_of(pair.encoding)) if pair.encoding else _corners_of(pair.model)


def _corners_of(model: type[PlugIn]) -> Iterator[Settings]:
    defaults = default_settings(model)
    for space in (search_space(model, {}, True), search_space(model, {}, True, "full")):
        for name, values in space.items():
            needed = {values.setting: values.equals.values[0]} if isinstance(values, When) else {}
            yield from (needed | {name: value} for value in unconditional(values).extremes)
    for trial in first_trials(model, {}):
        yield {name: value for name, value in trial.items() if value != defaults[name]}


def _estimates(pair: Pair, settings: Settings) -> None:
    """it estimates its memory"""
    needed = pair.memory(awkward_graph(), settings)
    require(0 < needed < np.inf, f"memory() gave {needed!r}; return a number of bytes")


CHECKS: list[Check] = [
    _shape,
    _rehearses,
    _subsets,
    _learns,
    _repeats,
    _restores,
    _other_graphs,
    _whole_space,
    _estimates,
]
