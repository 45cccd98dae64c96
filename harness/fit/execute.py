"""What a worker process does: one fit at a time, from a task that holds no test label."""

from contextlib import nullcontext, suppress
from copy import deepcopy
from dataclasses import replace
from functools import lru_cache
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch.nn.parameter import is_lazy

from harness.errors import Declined
from harness.fit import paused
from harness.fit.building import rebuilt, refusal
from harness.fit.environment import environment
from harness.fit.memory import free_card, is_out_of_memory, peak_bytes, settled_bytes
from harness.fit.methods import count_parameters, fit_method, method_logits
from harness.fit.paused import LiveFit
from harness.fit.process import helper_seconds, prepare_torch
from harness.fit.stopping import Diverged
from harness.fit.task import Code, GraphData, LaterGraph, Outcome, Task
from harness.fit.training import Trainer, clock
from harness.fit.transfer import (
    as_weights,
    give_labels,
    load_into,
    state_of,
)
from harness.model import Graph, Model
from harness.model.base import BaseMethod
from harness.model.earlier import EarlierGraph
from harness.model.graph import weighted_links
from harness.model.input_cache import Fitted
from harness.model.randomness import Streams, own_streams, seed_everything
from harness.plugins.identity import identity
from harness.plugins.pairs import LoadedPair, load_pair
from harness.plugins.tracebacks import own_traceback
from harness.results.records import Fit
from harness.results.weights import packed

OUT_OF_MEMORY = (
    "it ran out of memory; lower --jobs, pin a smaller width or depth in a suite, or set "
    "HARNESS_MEMORY_GB so that large settings are declined"
)


_warm: set[Code] = set()


def execute(task: Task) -> Outcome:
    prepare_torch(task.device)
    fit = Fit(split=task.split, repeat=task.repeat, seed=task.seed, device=task.device)
    try:
        loaded = checked_code(task.code)
        with loaded.active():
            if issubclass(loaded.pair.model, Model) and task.code not in _warm:
                # Warm up with one epoch, so that imports and compilation are not counted.
                brief = replace(task, protocol=task.protocol.updated({"max_epochs": 1}))
                _fit(replace(brief, weights_up_to=0), loaded, fit.model_copy(), None)
            _warm.add(task.code)
            outcome, live = _fit(task, loaded, fit, paused.take(task))
        if outcome.can_go_on:
            paused.keep(task.key, live)
    except Declined as error:
        outcome = Outcome(fit.model_copy(update={"state": "declined", "reason": str(error)}))
    except (Exception, SystemExit) as error:
        if is_out_of_memory(error):
            paused.forget_all()
            return Outcome(error=OUT_OF_MEMORY, out_of_memory=True)
        if isinstance(error, TypeError) and "doesn't support float64" in str(error):
            reason = f"it needs float64, which {task.device} lacks"
            return Outcome(fit.model_copy(update={"state": "declined", "reason": reason}))
        return Outcome(error=own_traceback(error))
    finally:
        free_card(torch.device(task.device))
    return replace(outcome, environment=environment(task.device))


@lru_cache(maxsize=9)  # practice goes back and forth between its graphs
def _graph(data: GraphData, device: str) -> Graph:
    return data.on(torch.device(device))


def checked_code(code: Code) -> LoadedPair:
    return _checked_code(code, Path.cwd())


@lru_cache(maxsize=64)
def _checked_code(code: Code, working_folder: Path) -> LoadedPair:
    """The folder is part of the cache's key, since a relative path names another file elsewhere."""
    loaded = load_pair(code.model, code.encoding)
    parts: list[tuple[Any, Any, str]] = [
        (code.model, loaded.model, code.model_identity),
        (code.encoding, loaded.encoding, code.encoding_identity),
    ]
    for spec, part, expected in parts:
        if isinstance(spec, str) and identity(spec, part) != expected:
            raise RuntimeError(
                f"{spec} was edited during the run, or this worker has another release of the "
                "harness; run the command again, with one release everywhere"
            )
    return loaded


def parameters_of(model: BaseMethod) -> int:
    """Count the parameters, after a first pass if any are lazy. A method counts its networks'."""
    if isinstance(model, Model) and any(map(is_lazy, model.parameters())):
        method_logits(model, torch.arange(2, device=model.graph.device))
    networks = [model] if isinstance(model, Model) else vars(model).values()
    return sum(count_parameters(each) for each in networks if isinstance(each, torch.nn.Module))


def preload(code: Code, device: str) -> None:
    """Import the code beforehand, so that no fit is charged for it. The fit reports any error."""
    prepare_torch(device)  # the code keeps torch's switches as they are when it is imported
    with suppress(Exception, SystemExit):
        checked_code(code)


def _fit(task: Task, loaded: LoadedPair, fit: Fit, live: LiveFit | None) -> tuple[Outcome, LiveFit]:
    """Train up to the task's pause or to the end, from `live` if the fit was begun here."""
    bytes_before = settled_bytes(torch.device(task.device))
    live = live or _built(task, loaded, fit)
    try:
        _train(task, loaded, live)
        fit = live.record
        fit.peak_bytes = max(fit.peak_bytes, peak := peak_bytes(live.graph.device))
        fit.own_bytes = max(peak - bytes_before, fit.own_bytes or 0) if peak else None
        may_win = task.final or task.to_beat is None or fit.val >= task.to_beat
        outcome = _with_predictions(task, loaded, live) if may_win and not fit.paused_at else None
    except Diverged as error:
        failure = {"state": "diverged", "reason": str(error)}
        return Outcome(live.record.model_copy(update=failure)), live
    assert live.history is not None
    # With `last`, a longer patience may stop earlier, so such a fit cannot simply go on.
    may_train_on = may_win and task.length == "trial" and task.protocol.keep != "last"
    return replace(
        outcome or Outcome(fit.model_copy()),
        first_epoch_seconds=live.history.first_epoch_seconds,
        can_go_on=bool(live.trainer and (fit.paused_at or may_train_on) and not task.final),
    ), live


def _built(task: Task, loaded: LoadedPair, fit: Fit) -> LiveFit:
    common = _graph(task.graph, task.device)
    graph = common.isolated() if loaded.is_users_own else common
    if reason := refusal(loaded.pair, graph, task.settings):
        raise Declined(reason)
    common.inputs.reset_costs()
    started = clock(graph.device)
    seed_everything(task.seed)
    model = loaded.pair.build(graph, task.settings)
    fit.setup_seconds = clock(graph.device) - started - common.inputs.seconds_spent
    if (limit := task.protocol.max_parameters) and (size := parameters_of(model)) > limit:
        raise Declined(
            f"it has {size:,} parameters, over the limit of {limit:,}; a suite can give it smaller "
            "settings or ranges"
        )
    validator: Any = None
    if task.validation:
        validator = _built_on(task.validation, task, loaded, model, common.inputs.fitted)
    live = LiveFit(fit, common, model, validator)
    if isinstance(model, Model):
        live.trainer = Trainer(model, task.supervision, task.settings, validator)
        live.history = live.trainer.new_history(task.protocol)
    live.input_costs, live.fitted = common.inputs.costs, common.inputs.fitted
    fit.setup_seconds += sum(live.input_costs.values())
    return live


def _train(task: Task, loaded: LoadedPair, live: LiveFit) -> None:
    """Train, and bring the fit's record up to date. Only a network can pause."""
    fit, inputs, device = live.record, live.graph.inputs, live.graph.device
    inputs.costs, inputs.fitted, inputs.seconds_spent = live.input_costs, live.fitted, 0.0
    known_costs, is_first = sum(inputs.costs.values()), not fit.epochs
    helpers_before = helper_seconds() if loaded.is_users_own else 0.0
    started, fit.length = clock(device), task.length
    if live.streams:
        live.streams.restore()
    try:
        if live.trainer and (history := live.history):
            history.protocol = task.protocol
            live.trainer.train(history, task.pause_at)
            fit.val, fit.parameters = history.kept[-1][1], count_parameters(live.trainer.model)
            fit.paused_at = None if history.ended else history.epochs
        else:
            trained = fit_method(
                live.model, task.supervision, task.settings, task.protocol, live.validator
            )
            live.history, fit.val, fit.parameters = trained.history, trained.val, trained.parameters
    finally:  # a fit that diverges keeps its curve, on which a search has already acted
        if history := live.history:
            fit.epochs, fit.best_epoch = len(history.val), history.best_epoch + bool(history.val)
            fit.kept = list(history.kept) if live.trainer else []
            fit.loss_lows, fit.warmup_epochs = list(history.loss_lows), history.warmup_epochs
        # Inputs count as set-up, also if an earlier fit paid for them or an epoch asked for them.
        fit.seconds += clock(device) - started - inputs.seconds_spent
        fit.setup_seconds += sum(inputs.costs.values()) - known_costs
    if loaded.is_users_own:
        fit.seconds += max(helper_seconds() - helpers_before, 0.0)
    if is_first and history:
        history.first_epoch_seconds = max(history.first_epoch_seconds - inputs.seconds_spent, 0)
    fit.used_edge_weights = any(key.compute is weighted_links for key in inputs.costs)
    live.streams = Streams.now()


def _with_predictions(task: Task, loaded: LoadedPair, live: LiveFit) -> Outcome:
    fit, model, target = live.record.model_copy(), live.model, task.supervision.target
    fit.curves = {
        name: [round(value, 5) for value in curve]
        for name in ("train_loss", "val_loss", "val")
        if (curve := getattr(live.history, name))
    }
    with torch.no_grad(), live.trainer.at_kept_epoch() if live.trainer else nullcontext():
        outputs, fitted_inputs = _all_outputs(model, task, loaded, live.fitted, fit)
        if not np.isfinite(outputs).all():
            raise Diverged("some logits of the kept epoch were not finite")
        if live.trainer:
            fit.diagnostics = live.trainer.model.diagnostics(live.trainer.train_nodes.clone())
        weights = _weights(model, task, fitted_inputs)
    fit.approximation = loaded.pair.approximation(model, task.settings)
    return Outcome(fit, target.predictions(outputs).astype(target.precision), weights)


def _all_outputs(
    model: BaseMethod, task: Task, loaded: LoadedPair, fitted: Fitted, fit: Fit
) -> tuple[np.ndarray, Fitted]:
    """Return every node's outputs, and what was fitted on the whole graph. Time the pass too."""

    def outputs_of(scorer: BaseMethod) -> np.ndarray:
        nodes = torch.arange(scorer.graph.num_nodes, device=scorer.graph.device)
        started, logits = clock(nodes.device), method_logits(scorer, nodes)
        fit.inference_seconds = round(clock(nodes.device) - started, 6)
        return logits.float().cpu().numpy()

    if not task.predicted:
        return outputs_of(model), fitted
    state = deepcopy(state_of(model))
    outputs = np.zeros((len(task.predicted[0].nodes), task.graph.classes), np.float32)
    for later in task.predicted:
        scorer = _built_on(later, task, loaded, model, fitted)
        load_into(scorer, state)
        outputs[later.nodes] = outputs_of(scorer)
    return outputs, _graph(task.predicted[0].graph, task.device).inputs.fitted


def _built_on(
    later: LaterGraph, task: Task, loaded: LoadedPair, trained: BaseMethod, fitted: Fitted
) -> BaseMethod:
    nodes, split = len(later.old_nodes), task.supervision
    earlier = EarlierGraph(fitted, nodes, np.arange(nodes), later.old_nodes)
    graph = _graph(later.graph, task.device).view(earlier=earlier)
    graph.inputs.reset_costs()
    state = state_of(trained) if isinstance(trained, Model) else {}
    built = rebuilt(loaded, graph, task.settings, task.seed, state)
    with own_streams(task.seed):
        give_labels(built, later.train_nodes, split.target.encoded(split.train_labels))
    return built


def _weights(model: BaseMethod, task: Task, fitted: Fitted) -> bytes | None:
    if not task.weights_up_to:
        return None
    try:
        weights = as_weights(state_of(model), task.code.identities, fitted, task.supervision.target)
        if sum(array.nbytes for array in weights.arrays.values()) > task.weights_up_to:
            return None
        content = packed(weights)
    except (Declined, TypeError):  # `predict` says so, if it is ever asked
        return None
    return content if len(content) <= task.weights_up_to else None
