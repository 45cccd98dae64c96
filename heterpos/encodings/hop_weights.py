"""Token: a linear map for each hop, which is HeterPos without its sine and cosine."""

from torch import Tensor

from harness.model import Choice, TokenEncoding
from heterpos.encoding import HeterPos
from heterpos.options import Start


class HopWeights(TokenEncoding):
    revision = 1
    display_name = "Hop weights"
    space = {"start": Choice("random", "identity")}

    def __init__(self, tokens: int, width: int, start: Start = "random") -> None:
        super().__init__(tokens, width)
        self.position = HeterPos(width, tokens - 1, start=start, waves=False)

    def forward(self, tokens: Tensor) -> Tensor:
        return self.position.encode(tokens)
