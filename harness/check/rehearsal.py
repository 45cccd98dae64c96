"""A few steps of a user's model or encoding, before hours are spent on it.

They show the faults that would give a wrong score in silence. They also show what the code does
and which files it reads, which tells a changed model from an unchanged one.
"""

import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from functools import partial

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional as F
from torch.nn.modules.module import register_module_forward_hook
from torch.nn.parameter import is_lazy

from harness.check.bench import SMALL_SPLIT, CheckFailed, awkward_graph, require, split_like
from harness.check.files_read import files_read
from harness.check.learners import Learner
from harness.errors import Declined
from harness.fit.building import refusal
from harness.fit.task import Code, GraphData, Supervision
from harness.fit.training import Trainer
from harness.fit.transfer import update_columns
from harness.model import Graph, Model
from harness.model.randomness import own_streams
from harness.model.space import Settings
from harness.plugins.builtin import Kind
from harness.plugins.find import Spec, load
from harness.plugins.pairs import Pair, load_pair
from harness.results.records import Behaviour, Lineage, digest

STEPS = 3
SHOWN_NODES = 4
SCHEDULED_EPOCHS = 2000
# In place of a count of parameters, for a model that raised an error.
FAILED = -1

# By autograd's names for them.
KEEPS_OUTPUTS = re.compile(
    "(Index|Select|Slice|View|Reshape|Squeeze|Unsqueeze|ToCopy|Clone|LogSoftmax)"
)
BOUNDS_OUTPUTS = re.compile("(Relu|Sigmoid|Softmax|Softplus|Tanh)Backward")

RealGraph = tuple[GraphData, Supervision]


@dataclass
class Rehearsal:
    behaviour: dict[str, Behaviour] = field(default_factory=dict)
    files: dict[str, str] = field(default_factory=dict)
    fault: str = ""

    def of(self, lineage: Lineage) -> Lineage:
        return lineage.model_copy(update={"behaviour": self.behaviour, "files": self.files})


def try_import(spec: Spec, kind: Kind) -> None:
    """Import the code, to see whether that crashes or hangs. The caller reports other errors."""
    with suppress(Exception, SystemExit):
        load(spec, kind)


def rehearse(code: Code, cases: list[Settings], graphs: list[RealGraph]) -> Rehearsal:
    """Rehearse each case. A graph's stand-in is the first stage on which `cases[0]` works."""
    with files_read() as files:
        loaded, found = load_pair(code.model, code.encoding), Rehearsal(files=files)
        works: dict[str, bool] = {}
        try:
            with loaded.active():
                for real in graphs if graphs else (None,):
                    for name, graph, nodes in stages_for(real):
                        if name not in works:
                            seen = _on_stage(loaded.pair, cases, graph, nodes)
                            found.behaviour |= {f"{name} {case}": seen[case] for case in seen}
                            works[name] = next(iter(seen.values())).parameters != FAILED
                        if works[name]:
                            break
        except CheckFailed as failure:
            found.fault = str(failure)
    return found


def stages_for(real: RealGraph | None) -> Iterator[tuple[str, Graph, Supervision]]:
    """Yield graphs to rehearse on, since a model may be written for one shape or one graph."""
    yield "small", awkward_graph(), SMALL_SPLIT
    if real:
        (data, split), columns = real, real[0].features.shape[1]
        graph = awkward_graph(columns=columns, target=split.target)
        yield f"{columns} columns of {data.hash}", graph, split_like(split)
        yield data.hash, data.on(torch.device("cpu")), split


def _on_stage(
    pair: Pair, cases: list[Settings], graph: Graph, split: Supervision
) -> dict[str, Behaviour]:
    seen = {}
    for settings in cases:
        case = digest(settings)[:8]
        try:
            seen[case] = behaviour_of(pair, settings, graph, split)
        except CheckFailed:
            raise
        except (Exception, SystemExit):  # the real fits report it, if they meet it too
            seen[case] = Behaviour(parameters=FAILED)
            if settings is cases[0]:
                break
    return seen


def behaviour_of(pair: Pair, settings: Settings, graph: Graph, split: Supervision) -> Behaviour:
    """Record a few steps, or only the size of a model that does not repeat. Raises CheckFailed."""
    if reason := refusal(pair, graph.isolated(), settings):
        raise Declined(reason)
    weights = _Weights()
    first = _few_steps(pair, settings, graph, split, weights)
    second = _few_steps(pair, settings, graph, split, weights)
    return first if first.agrees_with(second) else Behaviour(parameters=first.parameters)


def _few_steps(
    pair: Pair, settings: Settings, graph: Graph, split: Supervision, weights: "_Weights"
) -> Behaviour:
    shown = torch.tensor(split.val_nodes[:SHOWN_NODES]).long()
    with own_streams(0), weights.watched():
        learner = Learner(pair, settings, graph.isolated(), split)
        if not isinstance(method := learner.method, Model):
            numbers = (
                learner.train(STEPS).losses or learner.logits(shown).softmax(1).flatten().tolist()
            )
            return _behaviour(learner.fitted.parameters, numbers)
        trainer = learner.trainer
        registered = {id(weight) for weight in method.parameters()}
        # Evaluation comes first: after a step of Adam, rounding can move it by a whole step.
        logits = learner.logits(shown)
        losses = learner.train(STEPS).losses
        weights.require_trained(trainer, registered)
        _require_logits(logits, trainer.predict(shown))
        _require_linear_end(method, shown)
        require_own_rows(trainer.predict, graph.num_nodes)
    size = sum(weight.numel() for weight in method.parameters() if not is_lazy(weight))
    behaviour = _behaviour(size, [*losses, *logits.flatten()[:12].tolist()])
    return behaviour.model_copy(update={"rates": _rates(trainer)})


def _rates(trainer: Trainer) -> list[float]:
    """Summarise the learning rate's schedule over a whole fit that has stopped improving."""
    rates = []
    with suppress(Exception):  # a schedule may end early
        for _ in range(SCHEDULED_EPOCHS if trainer.schedule else 1):
            rates.append(sum(float(group["lr"]) for group in trainer.optimiser.param_groups))
            trainer.step_schedule(1.0, 1.0)
    return [float(np.log(part + 1e-30).sum()) for part in np.array_split(rates, 20) if len(part)]


def require_own_rows(predict: Callable[[Tensor], Tensor], nodes: int) -> None:
    everyone = torch.arange(nodes)
    rows, some = predict(everyone), everyone.flip(0)[1::7]
    close = partial(torch.allclose, atol=1e-4, rtol=1e-3, equal_nan=True)
    require(
        close(rows, predict(everyone)),
        "two evaluations differ; pass training=self.training to every dropout",
    )
    require(
        close(rows[some], predict(some)),
        "some nodes' rows differ from those of the whole; return the rows of `nodes`, in order",
    )


def _behaviour(parameters: int, numbers: list[float]) -> Behaviour:
    with own_streams(0):
        draws = [torch.rand(64), torch.randn(64), F.dropout(torch.arange(64.0))]
    return Behaviour(
        parameters=parameters,
        numbers=np.nan_to_num(numbers).round(6).tolist(),
        draws=[round(each.sum().item(), 4) for each in draws],
    )


def _require_logits(before: Tensor, after: Tensor) -> None:
    rows = torch.cat([before, after]).float()
    are_probabilities = (rows >= 0).all() and (rows.sum(dim=1) - 1).abs().max() < 1e-4
    require(
        not are_probabilities,
        "its output is probabilities, which would be taken for logits; remove the last softmax, "
        "or make it a log_softmax",
    )


def _require_linear_end(model: Model, nodes: Tensor) -> None:
    """Look in the autograd graph for the last operation that changes the outputs' values."""
    model.eval()
    update_columns(model)
    step = model(nodes).grad_fn
    while step is not None and KEEPS_OUTPUTS.match(step.name()):
        step = step.next_functions[0][0]
    if bounded := step and BOUNDS_OUTPUTS.match(step.name()):
        raise CheckFailed(
            f"it ends in a {bounded[1].lower()}, so it cannot give every logit or standardised "
            "amount; end with a linear layer, and the harness applies what the task needs"
        )


class _Weights:
    """Sees the weights of every module that is called, wherever the model keeps it."""

    def __init__(self) -> None:
        self._at_start: dict[int, tuple[Tensor, Tensor]] = {}  # each weight, and a copy of it
        self._as_trained: dict[int, tuple[Tensor, Tensor]] = {}  # by the rehearsal before
        self._layers: dict[int, str] = {}

    @contextmanager
    def watched(self) -> Iterator[None]:
        self._at_start = {}
        with register_module_forward_hook(lambda module, *_: self._see(module)):
            yield
        self._as_trained = {
            key: (weight, weight.detach().clone())
            for key, (weight, start) in self._at_start.items()
            if not torch.equal(weight, start)
        }

    def _see(self, module: nn.Module) -> None:
        for weight in module.parameters():
            if id(weight) in self._at_start or is_lazy(weight) or not weight.requires_grad:
                continue
            self._at_start[id(weight)] = weight, weight.detach().clone()
            layer = self._layers[id(weight)] = f"{type(module).__name__}({module.extra_repr()})"
            trained = self._as_trained.get(id(weight))
            require(
                trained is None or not torch.equal(*trained),
                f"its layer {layer} keeps its weights from one fit to the next, and would be "
                "tested on nodes that it was trained on; make the module inside build or __init__",
            )

    def require_trained(self, trainer: Trainer, registered: set[int]) -> None:
        batch = slice(trainer.model.nodes_per_step())
        loss = trainer.loss(trainer.train_nodes[batch], trainer.train_labels[batch])
        for weight in _weights_behind(loss):
            start = self._at_start.get(id(weight))
            has_moved = start is not None and not torch.equal(*start)
            layer = self._layers.get(id(weight), f"a weight of the shape {list(weight.shape)}")
            require(
                id(weight) in registered or has_moved,
                f"{layer} is used but never trained; make it in the constructor and keep it in an "
                "nn.ModuleList, not a plain list, or freeze it with requires_grad_(False)",
            )


def _weights_behind(loss: Tensor) -> Iterator[nn.Parameter]:
    waiting, seen = [loss.grad_fn], set()
    while waiting:
        if (step := waiting.pop()) is not None and step not in seen:
            seen.add(step)
            waiting += [earlier for earlier, _ in step.next_functions]
            if isinstance(weight := getattr(step, "variable", None), nn.Parameter):
                yield weight
