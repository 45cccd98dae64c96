"""Token: a learned vector for each hop, added to its token."""

from torch import Tensor

from harness.model import TokenEncoding
from heterpos.hop_embedding import HopEmbedding


class LearnedHops(TokenEncoding):
    revision = 1
    display_name = "Learned hops"

    def __init__(self, tokens: int, width: int) -> None:
        super().__init__(tokens, width)
        self.position = HopEmbedding(width, tokens - 1, learned=True)

    def forward(self, tokens: Tensor) -> Tensor:
        return self.position.encode(tokens)
