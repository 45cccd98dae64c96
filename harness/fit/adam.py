"""torch's fused Adam without `torch.optim`, whose bookkeeping is felt on a small graph."""

from collections.abc import Iterable
from typing import Any

import torch
from torch import Tensor

PLAIN_OPTIONS = {"params", "lr", "weight_decay"}


def adam(groups: Iterable[Any], lr: float, weight_decay: float, on_cpu: bool = True) -> Any:
    """An optimiser with `step` and `zero_grad`. Anything out of the ordinary gets torch's own."""
    groups = list(groups)
    if on_cpu and all(isinstance(group, dict) and set(group) <= PLAIN_OPTIONS for group in groups):
        return _Adam([{"lr": lr, "weight_decay": weight_decay} | group for group in groups])
    return torch.optim.Adam(groups, lr=lr, weight_decay=weight_decay, fused=True)


class _Adam:
    def __init__(self, groups: list[dict[str, Any]]) -> None:
        self._groups = [(_listed(group.pop("params")), group) for group in groups]
        self._state: dict[int, tuple[Tensor, Tensor, Tensor]] = {}

    def _state_of(self, x: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        """The two moments and the count of steps."""
        if id(x) not in self._state:
            steps = torch.zeros((), dtype=torch.float32, device=x.device)
            self._state[id(x)] = (torch.zeros_like(x), torch.zeros_like(x), steps)
        return self._state[id(x)]

    @torch.no_grad()
    def step(self) -> None:
        for parameters, options in self._groups:
            if used := [x for x in parameters if x.grad is not None]:
                means, squares, steps = zip(*map(self._state_of, used), strict=True)
                torch._foreach_add_(steps, 1)
                gradients: list[Any] = [x.grad for x in used]
                torch._fused_adam_(
                    used, gradients, means, squares, [], steps, **options,
                    beta1=0.9, beta2=0.999, eps=1e-8, amsgrad=False, maximize=False,
                )  # fmt: skip

    def zero_grad(self) -> None:
        for parameters, _ in self._groups:
            for x in parameters:
                x.grad = None


def _listed(parameters: Any) -> list[Tensor]:
    found = [parameters] if isinstance(parameters, Tensor) else list(parameters)
    return [x[1] if isinstance(x, tuple) else x for x in found]  # they may come with their names
