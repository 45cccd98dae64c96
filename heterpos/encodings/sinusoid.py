"""Token: the transformer's fixed sinusoids of the hop number (Vaswani et al. 2017)."""

from torch import Tensor

from harness.model import TokenEncoding
from heterpos.hop_embedding import HopEmbedding


class Sinusoid(TokenEncoding):
    revision = 1
    display_name = "Sinusoids"

    def __init__(self, tokens: int, width: int) -> None:
        super().__init__(tokens, width)
        self.position = HopEmbedding(width, tokens - 1, learned=False)

    def forward(self, tokens: Tensor) -> Tensor:
        return self.position.encode(tokens)
