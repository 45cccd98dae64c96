"""What a worker process does: one fit at a time, from a task that holds no test label."""

from contextlib import suppress
from copy import deepcopy
from dataclasses import replace
from functools import lru_cache
from pathlib import Path
from typing import Any

import torch
from torch.nn.parameter import is_lazy

from harness.errors import Declined
from harness.fit.environment import environment
from harness.fit.memory import free_card, is_out_of_memory, memory_limit, peak_bytes, settled_bytes
from harness.fit.methods import count_parameters, fit_method, method_logits
from harness.fit.process import helper_seconds, prepare_torch
from harness.fit.stopping import Diverged
from harness.fit.task import Code, GraphData, Later, Outcome, Task
from harness.fit.training import clock
from harness.fit.transfer import (
    FITS_ONE_GRAPH,
    as_weights,
    can_transfer,
    give_labels,
    graph_bound,
    load_into,
    state_of,
)
from harness.model import Graph, Model
from harness.model.base import BaseMethod
from harness.model.graph import weighted_links
from harness.model.randomness import own_streams, seed_everything
from harness.model.space import Settings
from harness.plugins.identity import identity
from harness.plugins.pairs import LoadedPair, Pair, load_pair
from harness.plugins.tracebacks import own_traceback
from harness.results.records import Fit
from harness.results.weights import packed

OUT_OF_MEMORY = (
    "it ran out of memory; lower --jobs, pin a smaller width or depth in a suite, or set "
    "HARNESS_MEMORY_GB so that large settings are declined"
)


def refusal(pair: Pair, graph: Graph, settings: Settings) -> str | None:
    if reason := pair.declines(graph, settings):
        return reason
    needed, limit = pair.memory(graph, settings), memory_limit(graph.device)
    if needed > limit:
        hint = "; a suite can pin shell_cap to need less" if settings.get("shell_cap") == 0 else ""
        return f"needs about {needed / 1e9:.3g} GB, over the limit of {limit / 1e9:.3g} GB{hint}"
    return None


def execute(task: Task) -> Outcome:
    prepare_torch(task.device)
    fit = Fit(split=task.split, repeat=task.repeat, seed=task.seed, device=task.device)
    fit.length, fit.bar = task.length, task.bar
    try:
        loaded = checked_code(task.code)
        with loaded.active():
            outcome = _fit(task, loaded, fit)
    except Declined as error:
        outcome = Outcome(fit.model_copy(update={"state": "declined", "reason": str(error)}))
    except Diverged as error:
        outcome = Outcome(fit.model_copy(update={"state": "diverged", "reason": str(error)}))
    except (Exception, SystemExit) as error:
        if is_out_of_memory(error):
            return Outcome(error=OUT_OF_MEMORY, out_of_memory=True)
        if isinstance(error, TypeError) and "doesn't support float64" in str(error):
            reason = f"it needs float64, which {task.device} lacks"
            return Outcome(fit.model_copy(update={"state": "declined", "reason": reason}))
        return Outcome(error=own_traceback(error))
    finally:
        free_card(torch.device(task.device))
    return replace(outcome, environment=environment(task.device))


@lru_cache(maxsize=4)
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
    """A lazy layer has no size until its first pass. A method counts the networks that it holds."""
    if isinstance(model, Model) and any(map(is_lazy, model.parameters())):
        method_logits(model, torch.arange(2, device=model.graph.device))
    networks = [model] if isinstance(model, Model) else vars(model).values()
    return sum(count_parameters(each) for each in networks if isinstance(each, torch.nn.Module))


def preload(code: Code, device: str) -> None:
    """So that a slow import is no fit's time. The fit itself reports any error."""
    prepare_torch(device)  # the code keeps torch's switches as they are when it is imported
    with suppress(Exception, SystemExit):
        checked_code(code)


def _fit(task: Task, loaded: LoadedPair, fit: Fit) -> Outcome:
    common = _graph(task.graph, task.device)
    graph = common.isolated() if loaded.is_users_own else common
    if reason := refusal(loaded.pair, graph, task.settings):
        raise Declined(reason)
    helpers_before = helper_seconds() if loaded.is_users_own else 0.0
    bytes_before = settled_bytes(graph.device)
    common.inputs.reset_costs()
    started = clock(graph.device)
    seed_everything(task.seed)
    model = loaded.pair.build(graph, task.settings)
    building, spent_by_then = clock(graph.device) - started, common.inputs.seconds_spent
    if (limit := task.protocol.max_parameters) and (size := parameters_of(model)) > limit:
        raise Declined(
            f"it has {size:,} parameters, over the limit of {limit:,}; a suite can give it smaller "
            "settings or ranges"
        )
    validator = _built_on(task.validation, task, loaded, model) if task.validation else None
    fitted = fit_method(
        model, task.supervision, task.settings, task.protocol, task.final, task.bar, validator
    )
    # Inputs count as set-up, also if an earlier fit paid for them or an epoch asked for them.
    late_inputs = common.inputs.seconds_spent - spent_by_then
    fit.setup_seconds = building - spent_by_then + sum(common.inputs.costs.values())
    fit.seconds = clock(graph.device) - started - building - late_inputs
    if loaded.is_users_own:
        fit.seconds += max(helper_seconds() - helpers_before, 0.0)
    history, fit.val, fit.parameters = fitted.history, fitted.val, fitted.parameters
    fit.epochs, fit.best_epoch = len(history.val), history.best_epoch + bool(history.val)
    fit.peak_bytes = peak_bytes(graph.device)
    fit.own_bytes = max(fit.peak_bytes - bytes_before, 0) if fit.peak_bytes else None
    fit.used_edge_weights = any(key.compute is weighted_links for key in common.inputs.costs)
    fit.gave_up = history.gave_up
    if not task.final and fit.val <= task.bar:
        return Outcome(fit, first_epoch_seconds=max(history.first_epoch_seconds - late_inputs, 0))
    fit.curves = {
        name: [round(value, 5) for value in curve]
        for name in ("train_loss", "val_loss", "val")
        if (curve := getattr(history, name))
    }
    with torch.no_grad():
        scorer = model
        if task.whole:
            state = deepcopy(state_of(model))
            scorer = _built_on(task.whole, task, loaded, model)
            load_into(scorer, state)
        logits = method_logits(scorer, torch.arange(scorer.graph.num_nodes, device=graph.device))
        if not logits.isfinite().all():
            raise Diverged("some logits of the kept epoch were not finite")
        if isinstance(model, Model):
            train_nodes = torch.tensor(task.supervision.train_nodes, device=graph.device).long()
            fit.diagnostics = model.diagnostics(train_nodes)
    fit.approximation = loaded.pair.approximation(model, task.settings)
    return Outcome(fit, logits.log_softmax(dim=1).cpu().numpy(), _weights(model, task))


def _built_on(later: Later, task: Task, loaded: LoadedPair, trained: BaseMethod) -> BaseMethod:
    """Its draws stay apart, so that the hidden nodes cannot change the training's."""
    if not can_transfer(loaded.pair.model):
        raise Declined(FITS_ONE_GRAPH)
    graph = _graph(later.graph, task.device)
    graph = graph.isolated() if loaded.is_users_own else graph
    if reason := refusal(loaded.pair, graph, task.settings):
        raise Declined(reason)
    with own_streams(task.seed):
        built = loaded.pair.build(graph, task.settings)
        give_labels(built, later.train_nodes, task.supervision.train_labels)
    if isinstance(trained, Model):
        graph_bound(built, state_of(trained))  # declines before any training
    return built


def _weights(model: BaseMethod, task: Task) -> bytes | None:
    if not task.weights_up_to:
        return None
    try:
        weights = as_weights(state_of(model), task.code.identities)
        if sum(array.nbytes for array in weights.arrays.values()) > task.weights_up_to:
            return None
        content = packed(weights)
    except (Declined, TypeError):  # `predict` says so, if it is ever asked
        return None
    return content if len(content) <= task.weights_up_to else None
