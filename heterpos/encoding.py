"""HeterPos, Eq. 18 of the paper."""

import torch
from torch import Tensor, nn

from harness.ops.dense import each_product
from harness.ops.waves import fast_waves, with_waves
from heterpos.options import Frequencies, Start, require


class HeterPos(nn.Module):
    """z_m = [x, sin(c · x · w_m), cos(c · x · w_m)] · W_PE^(m) for the token x at position m.

    w_m is (width / 10000)^m as the paper prints it, or the transformer's 10000^(-m / width).
    Without `waves` only the per-hop weights remain: z_m = x · W_PE^(m).
    """

    frequency: Tensor

    def __init__(
        self,
        width: int,
        hops: int = 2,
        c: float = 1.0,
        frequencies: Frequencies = "paper",
        start: Start = "random",
        waves: bool = True,
    ) -> None:
        super().__init__()
        require("frequencies", frequencies, Frequencies)
        require("start", start, Start)
        self.waves, self.start = waves, start
        ratio = width / 10000 if frequencies == "paper" else 10000 ** (-1 / width)
        self.register_buffer("frequency", torch.tensor([c * ratio**m for m in range(hops + 1)]))
        self.weight = nn.Parameter(torch.empty(hops + 1, 3 * width if waves else width, width))
        self.reset_parameters()

    @torch.no_grad()
    def reset_parameters(self) -> None:
        _, inputs, width = self.weight.shape
        self.weight.uniform_(-(inputs**-0.5), inputs**-0.5)
        if self.start == "identity":
            self.weight.mul_(0.1).add_(torch.eye(inputs, width, device=self.weight.device))

    def forward(self, tokens: Tensor) -> Tensor:
        """Encode tokens of the shape [nodes, hops + 1, width]."""
        expected = (len(self.weight), self.weight.shape[2])
        if tokens.shape[1:] != expected:
            raise ValueError(
                f"expected tokens of the shape [nodes, {expected[0]}, {expected[1]}], "
                f"not {list(tokens.shape)}; match HeterPos's hops and width to them"
            )
        # In torch alone, so that users can script the module and apply `torch.func` to it.
        return torch.bmm(self.expand(tokens.transpose(0, 1)), self.weight).transpose(0, 1)

    def encode(self, tokens: Tensor) -> Tensor:
        """The same by a compiled loop, for tokens of the shape [hops + 1, nodes, width]."""
        expanded = fast_waves(tokens, self.frequency) if self.waves else tokens
        return each_product(expanded, self.weight)

    def expand(self, tokens: Tensor) -> Tensor:
        """The bracket of Eq. 18, for tokens of the shape [hops + 1, nodes, width]."""
        return with_waves(tokens, self.frequency) if self.waves else tokens
