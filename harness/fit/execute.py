"""What a worker process does: one fit at a time, from a task that holds no test label."""

import random
import warnings
from functools import cache, lru_cache
from importlib import import_module

import numpy as np
import torch
from threadpoolctl import threadpool_limits

from harness.fit.memory import forget_peak, memory_limit, peak_bytes
from harness.fit.task import GraphData, Outcome, Task
from harness.fit.training import Diverged, Trainer, clock
from harness.model import Graph, Model
from harness.model.space import Settings
from harness.plugins.find import ModelSpec, find_model, own_traceback
from harness.plugins.identity import fingerprint
from harness.plugins.settings import build, view_for
from harness.results.records import Fit


def refusal(model: type[Model], graph: Graph, settings: Settings) -> str | None:
    graph = view_for(graph, settings)
    if reason := model.declines(graph, settings):
        return reason
    needed, limit = model.memory(graph, settings), memory_limit()
    if needed > limit:
        hint = "; a suite can pin shell_cap to need less" if settings.get("shell_cap") == 0 else ""
        return f"needs about {needed / 1e9:.3g} GB, over the limit of {limit / 1e9:.3g} GB{hint}"
    return None


def prepare_torch() -> None:
    torch.set_num_threads(1)  # the thread count changes results
    _limit_blas()
    torch.set_flush_denormal(True)  # decayed weights turn denormal, and slow every product
    warnings.filterwarnings("ignore", "Sparse (CSR tensor support|invariant checks)")


@cache
def _limit_blas() -> None:
    import_module("scipy.linalg")  # kernels multiply with its BLAS, which must be loaded first
    threadpool_limits(1, "blas")


def seed_everything(seed: int) -> None:
    random.seed(seed)
    np.random.seed(seed)
    torch.manual_seed(seed)


def execute(task: Task) -> Outcome:
    prepare_torch()
    fit = Fit(split=task.split, seed=task.seed, device=task.device)
    try:
        return _fit(task, fit)
    except Diverged as error:
        return Outcome(fit.model_copy(update={"state": "diverged", "reason": str(error)}))
    except (Exception, SystemExit) as error:
        return Outcome(error=own_traceback(error))


@lru_cache(maxsize=2)
def _graph(data: GraphData, device: str) -> Graph:
    return Graph(data.features, data.links, data.classes, device=torch.device(device))


@lru_cache(maxsize=64)
def checked_class(model: ModelSpec, identity: str) -> type[Model]:
    found = find_model(model)
    if isinstance(model, str) and fingerprint(found) != identity:
        raise RuntimeError(
            f"{model} was edited during the run, or this worker has another release of the "
            "harness; run the command again, with one release everywhere"
        )
    return found


def _fit(task: Task, fit: Fit) -> Outcome:
    model_class = checked_class(task.model, task.identity)  # type: ignore[arg-type]
    graph = _graph(task.graph, task.device)
    if reason := refusal(model_class, graph, task.settings):
        return Outcome(fit.model_copy(update={"state": "declined", "reason": reason}))
    forget_peak()
    graph.inputs.reset_costs()
    started = clock(graph.device)
    seed_everything(task.seed)
    model = build(model_class, graph, task.settings)
    building, spent_by_then = clock(graph.device) - started, graph.inputs.seconds_spent
    trainer = Trainer(model, task.supervision, task.settings)
    history = trainer.train(task.protocol, restore_best=task.final)
    # Inputs count as set-up, also if an earlier fit paid for them or an epoch asked for them.
    late_inputs = graph.inputs.seconds_spent - spent_by_then
    fit.setup_seconds = building - spent_by_then + sum(graph.inputs.costs.values())
    fit.epochs, fit.seconds = len(history.val), history.seconds - late_inputs
    fit.val, fit.best_epoch = history.val[history.best_epoch], history.best_epoch + 1
    fit.parameters = sum(p.numel() for p in model.parameters() if p.requires_grad)
    fit.peak_bytes = peak_bytes()
    if not task.final:
        return Outcome(fit, first_epoch_seconds=history.first_epoch_seconds - late_inputs)
    fit.curves = {
        name: [round(value, 5) for value in getattr(history, name)]
        for name in ("train_loss", "val_loss", "val")
    }
    with torch.no_grad():
        logits = trainer.predict(torch.arange(graph.num_nodes, device=graph.device))
        if not logits.isfinite().all():
            raise Diverged("some logits of the kept epoch were not finite")
        fit.diagnostics = model.diagnostics(trainer.train_nodes)
    fit.approximation = model.approximation()
    return Outcome(fit, logits.log_softmax(dim=1).cpu().numpy())
