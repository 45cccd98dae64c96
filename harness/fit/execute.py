"""What a worker process does: one fit at a time, from a task that holds no test label."""

from dataclasses import replace
from functools import lru_cache

import torch

from harness.fit.environment import environment
from harness.fit.memory import free_card, is_out_of_memory, memory_limit, peak_bytes, settled_bytes
from harness.fit.methods import fit_method
from harness.fit.process import prepare_torch
from harness.fit.stopping import Diverged
from harness.fit.task import GraphData, Outcome, Task
from harness.fit.training import clock
from harness.model import Graph, Model
from harness.model.base import BaseMethod
from harness.model.graph import weighted_links
from harness.model.randomness import seed_everything
from harness.model.space import Settings
from harness.plugins.find import Loaded, ModelSpec, load_model
from harness.plugins.identity import identity
from harness.plugins.settings import build, view_for
from harness.plugins.tracebacks import own_traceback
from harness.results.records import Fit

OUT_OF_MEMORY = (
    "it ran out of memory; lower --jobs, pin a smaller width or depth in a suite, or set "
    "HARNESS_MEMORY_GB so that large settings are declined"
)


def refusal(model: type[BaseMethod], graph: Graph, settings: Settings) -> str | None:
    graph = view_for(graph, settings)
    if reason := model.declines(graph, settings):
        return reason
    needed, limit = model.memory(graph, settings), memory_limit(graph.device)
    if needed > limit:
        hint = "; a suite can pin shell_cap to need less" if settings.get("shell_cap") == 0 else ""
        return f"needs about {needed / 1e9:.3g} GB, over the limit of {limit / 1e9:.3g} GB{hint}"
    return None


def execute(task: Task) -> Outcome:
    prepare_torch(task.device)
    fit = Fit(split=task.split, repeat=task.repeat, seed=task.seed, device=task.device)
    loaded = None
    try:
        loaded = checked_model(task.model, task.identity, task.reruns)  # type: ignore[arg-type]
        with loaded.active():
            outcome = _fit(task, loaded, fit)
    except Diverged as error:
        outcome = Outcome(fit.model_copy(update={"state": "diverged", "reason": str(error)}))
    except (Exception, SystemExit) as error:
        if is_out_of_memory(error):
            return Outcome(error=OUT_OF_MEMORY, out_of_memory=True)
        return Outcome(error=own_traceback(error))
    finally:
        free_card(torch.device(task.device))
    files = frozenset(loaded.scope.watcher.inputs() if loaded and loaded.scope else ())
    return replace(outcome, environment=environment(task.device), files_read=files)


@lru_cache(maxsize=2)
def _graph(data: GraphData, device: str) -> Graph:
    graph = Graph(data.features, data.links, data.classes, device=torch.device(device))
    return graph.view(stored_weights=data.weights)


@lru_cache(maxsize=64)
def checked_model(spec: ModelSpec, expected: str, reruns: int) -> Loaded:
    """`reruns` is only for the cache, so that a model whose files have changed is loaded again."""
    loaded = load_model(spec)
    if isinstance(spec, str) and identity(spec, loaded) != expected:
        raise RuntimeError(
            f"{spec} was edited during the run, or this worker has another release of the "
            "harness; run the command again, with one release everywhere"
        )
    return loaded


def _fit(task: Task, loaded: Loaded, fit: Fit) -> Outcome:
    model_class, common = loaded.model, _graph(task.graph, task.device)
    graph = common.isolated() if loaded.scope else common
    if reason := refusal(model_class, graph, task.settings):
        return Outcome(fit.model_copy(update={"state": "declined", "reason": reason}))
    bytes_before = settled_bytes(graph.device) if task.final else None
    common.inputs.reset_costs()
    started = clock(graph.device)
    seed_everything(task.seed)
    model = build(model_class, graph, task.settings)
    building, spent_by_then = clock(graph.device) - started, common.inputs.seconds_spent
    fitted = fit_method(model, task.supervision, task.settings, task.protocol, task.final, task.bar)
    # Inputs count as set-up, also if an earlier fit paid for them or an epoch asked for them.
    late_inputs = common.inputs.seconds_spent - spent_by_then
    fit.setup_seconds = building - spent_by_then + sum(common.inputs.costs.values())
    fit.seconds = clock(graph.device) - started - building - late_inputs
    history, fit.val, fit.parameters = fitted.history, fitted.val, fitted.parameters
    fit.epochs, fit.best_epoch = len(history.val), history.best_epoch + bool(history.val)
    fit.peak_bytes = peak_bytes(graph.device)
    fit.own_bytes = None if bytes_before is None else max(fit.peak_bytes - bytes_before, 0)
    fit.used_edge_weights = any(key.compute is weighted_links for key in common.inputs.costs)
    if not task.final:
        return Outcome(fit, first_epoch_seconds=max(history.first_epoch_seconds - late_inputs, 0))
    fit.curves = {
        name: [round(value, 5) for value in curve]
        for name in ("train_loss", "val_loss", "val")
        if (curve := getattr(history, name))
    }
    with torch.no_grad():
        logits = fitted.logits(torch.arange(graph.num_nodes, device=graph.device))
        if not logits.isfinite().all():
            raise Diverged("some logits of the kept epoch were not finite")
        if isinstance(model, Model):
            train_nodes = torch.tensor(task.supervision.train_nodes, device=graph.device).long()
            fit.diagnostics = model.diagnostics(train_nodes)
    fit.approximation = model.approximation()
    return Outcome(fit, logits.log_softmax(dim=1).cpu().numpy())
