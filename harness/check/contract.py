"""The checks that every model must pass, built-in or not, on a small and awkward graph."""

from collections.abc import Callable, Iterator
from typing import cast

import numpy as np
import torch
from scipy import sparse
from torch import Tensor

from harness.errors import InputError
from harness.fit.process import prepare_torch
from harness.fit.task import Supervision
from harness.fit.training import Trainer, copy_state
from harness.model import Choice, Graph, Model
from harness.model.randomness import seed_everything
from harness.model.space import Settings
from harness.ops.links import binary_links
from harness.plugins.find import ModelSpec, load_model
from harness.plugins.settings import build, default_settings, search_space, view_for
from harness.plugins.tracebacks import own_traceback

NODES, CLASSES, FEATURES = 60, 3, 24
LABELS = np.arange(NODES) % CLASSES
EPOCHS_TO_LEARN = 60


class CheckFailed(Exception):
    """A broken promise, as opposed to an error in the model's code."""


def check_model(spec: ModelSpec) -> Iterator[tuple[str, str | None]]:
    """Yield each check's title, and what went wrong or None."""
    prepare_torch()
    try:
        loaded = load_model(spec)
    except InputError:
        raise
    except (Exception, SystemExit) as error:
        yield "it can be imported", own_traceback(error)
        return
    model = loaded.model
    defaults = default_settings(model)
    search_space(model, {}, directed=True)
    for check in CHECKS:
        title = cast(str, check.__doc__)
        try:
            with loaded.active():
                check(model, defaults)
        except CheckFailed as failure:
            yield title, str(failure)
        except (Exception, SystemExit) as error:
            yield title, own_traceback(error)
        else:
            yield title, None
            continue
        if check is CHECKS[0]:  # every later check would fail for the same reason
            return


def awkward_graph(dense: bool = False, edges: int = 150) -> Graph:
    """Directed, in two components, with isolated nodes and a node without features."""
    random = np.random.default_rng(0)
    pairs = random.integers(0, 27, (edges, 2)) + 27 * random.integers(0, 2, (edges, 1))
    features = random.random((NODES, FEATURES)) * (random.random((NODES, FEATURES)) < 0.1)
    features += random.normal(size=features.shape) if dense else 0
    features[np.arange(NODES), LABELS] = 1
    features[7] = 0
    links = binary_links(pairs[:, 0], pairs[:, 1], NODES)
    return Graph(sparse.csr_array(features, dtype=np.float32), links, CLASSES)


def _start(model: type[Model], settings: Settings, graph: Graph | None = None) -> Trainer:
    train, val = np.arange(0, NODES, 2), np.arange(1, NODES, 2)
    seed_everything(0)
    return Trainer(
        build(model, graph or awkward_graph(), settings),
        Supervision(train, LABELS[train], val, LABELS[val], "accuracy"),
        settings,
    )


def _train(trainer: Trainer, epochs: int = 2) -> list[float]:
    """Train in both phases, if the model has a warm-up."""
    losses = []
    for epoch in range(epochs):
        trainer.model.start_epoch(epoch and trainer.model.warmup_epochs + epoch)
        losses.append(trainer.step())
    return losses


@torch.no_grad()
def _logits(model: Model, nodes: Tensor | None = None) -> Tensor:
    return model.eval()(torch.arange(NODES) if nodes is None else nodes)


def _require(condition: object, otherwise: str) -> None:
    if not condition:
        raise CheckFailed(otherwise)


def _require_finite(trainer: Trainer, where: str) -> None:
    finite = np.isfinite(_train(trainer)).all() and _logits(trainer.model).isfinite().all()
    _require(finite, f"the loss or the logits are not finite {where}; look for a division by zero")


def _shape(model: type[Model], settings: Settings) -> None:
    """it gives one finite logit for each node and class"""
    _require_finite(_start(model, settings), "with isolated and featureless nodes")


def _subsets(model: type[Model], settings: Settings) -> None:
    """a node's logits do not depend on chance, or on which other nodes are asked for"""
    trainer, nodes = _start(model, settings), torch.tensor([58, 3, 41, 7, 20])
    _train(trainer)
    everything = _logits(trainer.model)
    _require(
        torch.equal(everything, _logits(trainer.model)),
        "two evaluations differ; pass training=self.training to every dropout",
    )
    _require(
        torch.allclose(everything[nodes], _logits(trainer.model, nodes), atol=1e-4),
        "forward(nodes) differs from those rows of the whole; return the rows of `nodes`, in order",
    )


def _learns(model: type[Model], settings: Settings) -> None:
    """training lowers the loss"""
    trainer = _start(model, settings)

    def loss() -> float:
        logits = _logits(trainer.model, trainer.train_nodes)
        return torch.nn.functional.cross_entropy(logits, trainer.train_labels).item()

    before = loss()
    _train(trainer, EPOCHS_TO_LEARN)
    _require(
        loss() < 0.95 * before,
        f"it went from {before:.3f} to {loss():.3f} in {EPOCHS_TO_LEARN} epochs; "
        "look for a detached tensor or a very small lr",
    )


def _repeats(model: type[Model], settings: Settings) -> None:
    """the same seed gives the same result, and cached inputs are left as they were"""
    graph, runs = awkward_graph(), []
    for _ in range(2):
        trainer = _start(model, settings, graph)
        _train(trainer)
        runs.append(_logits(trainer.model))
    _require(
        torch.equal(*runs),
        "two runs differ; draw random numbers from torch, and never change the graph's tensors "
        "in place",
    )


def _restores(model: type[Model], settings: Settings) -> None:
    """its state_dict restores an earlier epoch"""
    trainer = _start(model, settings)
    _train(trainer, 1)
    state = copy_state(trainer.model)
    kept = _logits(trainer.model)
    _train(trainer, 3)
    trainer.model.load_state_dict(state, strict=False)
    _require(
        torch.equal(kept, _logits(trainer.model)),
        "the logits differ; keep all that training changes in parameters or buffers",
    )


def _other_graphs(model: type[Model], settings: Settings) -> None:
    """it copes with dense, negative features and with no edges"""
    _require_finite(_start(model, settings, awkward_graph(dense=True)), "with dense features")
    _require_finite(_start(model, settings, awkward_graph(edges=0)), "without edges")


def _whole_space(model: type[Model], settings: Settings) -> None:
    """every choice and bound in its search space trains"""
    graph = awkward_graph()
    for name, values in search_space(model, {}, directed=True).items():
        for value in values.values if isinstance(values, Choice) else (values.low, values.high):
            changed = settings | {name: value}
            try:
                if not model.declines(view_for(graph, changed), changed):
                    _require_finite(_start(model, changed, graph), f"with {name} = {value!r}")
            except Exception as error:
                error.add_note(f"This was with {name} = {value!r}.")
                raise


def _estimates(model: type[Model], settings: Settings) -> None:
    """it estimates its memory"""
    needed = model.memory(view_for(awkward_graph(), settings), settings)
    _require(0 < needed < np.inf, f"memory() gave {needed!r}; return a number of bytes")


CHECKS: list[Callable[[type[Model], Settings], None]] = [
    _shape,
    _subsets,
    _learns,
    _repeats,
    _restores,
    _other_graphs,
    _whole_space,
    _estimates,
]
