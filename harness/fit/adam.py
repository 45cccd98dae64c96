"""torch's fused Adam without `torch.optim`, whose bookkeeping is felt on a small graph."""

from collections.abc import Callable, Iterable
from typing import Any

import torch
from torch import Tensor

PLAIN_OPTIONS = {"params", "lr", "weight_decay", "betas", "eps", "decoupled_weight_decay"}


def adam(groups: Iterable[Any], lr: float, weight_decay: float) -> Any:
    """An optimiser with `step` and `zero_grad`. Anything out of the ordinary gets torch's own."""
    groups = list(groups)
    if all(isinstance(group, dict) and set(group) <= PLAIN_OPTIONS for group in groups):
        return _Adam(groups, lr, weight_decay)
    return torch_adam(groups, lr, weight_decay)


def torch_adam(groups: Iterable[Any], lr: float, weight_decay: float) -> torch.optim.Adam:
    optimiser = torch.optim.Adam(groups, lr=lr, weight_decay=weight_decay)
    for x in (x for group in optimiser.param_groups for x in group["params"]):
        if x.requires_grad and not torch.nn.parameter.is_lazy(x):
            x.register_post_accumulate_grad_hook(_make_gradient_dense)
    return optimiser


def _make_gradient_dense(weight: Tensor) -> None:
    """torch's Adam refuses sparse gradients."""
    if weight.grad is not None and weight.grad.is_sparse:
        weight.grad = weight.grad.to_dense()


class _Adam:
    """As in torch, the groups are read at every step, so a model can change its rates."""

    def __init__(self, groups: list[dict[str, Any]], lr: float, weight_decay: float) -> None:
        defaults = {"lr": lr, "weight_decay": weight_decay, "betas": (0.9, 0.999), "eps": 1e-8}
        for group in groups:
            group.update(defaults | group, params=listed_weights(group["params"]))
        self._groups = groups
        # Each weight's two moments and its count of steps.
        self._state: dict[int, tuple[Tensor, Tensor, Tensor]] = {}

    def step(self, closure: Callable[[], object] = lambda: None) -> None:
        closure()
        for group in self._groups:
            if used := [x for x in group["params"] if x.grad is not None]:
                self._update(used, group)

    @torch.no_grad()
    def _update(self, used: list[Any], group: dict[str, Any]) -> None:
        weights, gradients = [_packed(x) for x in used], [_packed(x.grad) for x in used]
        for x, weight in zip(used, weights, strict=True):
            if id(x) not in self._state:
                step = torch.zeros((), dtype=torch.float32, device=weight.device)
                self._state[id(x)] = (torch.zeros_like(weight), torch.zeros_like(weight), step)
        means, squares, steps = zip(*(self._state[id(x)] for x in used), strict=True)
        torch._foreach_add_(steps, 1)
        fused = torch._fused_adamw_ if group.get("decoupled_weight_decay") else torch._fused_adam_
        fused(
            weights, gradients, means, squares, [], steps,
            lr=group["lr"], weight_decay=group["weight_decay"], eps=group["eps"],
            beta1=group["betas"][0], beta2=group["betas"][1], amsgrad=False, maximize=False,
        )  # fmt: skip
        for x, weight in zip(used, weights, strict=True):
            if weight is not x:
                _real(x).copy_(weight)

    def zero_grad(self) -> None:
        for group in self._groups:
            for x in group["params"]:
                x.grad = None


def _packed(x: Tensor) -> Tensor:
    """The kernel walks raw memory, so it needs dense, real numbers in one order."""
    return _real(x.to_dense() if x.is_sparse else x).contiguous()


def _real(x: Tensor) -> Tensor:
    return torch.view_as_real(x.resolve_conj()) if x.is_complex() else x


def listed_weights(parameters: Any) -> list[Tensor]:
    found = [parameters] if isinstance(parameters, Tensor) else list(parameters)
    return [x[1] if isinstance(x, tuple) else x for x in found]  # they may come with their names
