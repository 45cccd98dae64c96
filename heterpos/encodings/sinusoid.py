"""Token: the transformer's fixed sinusoids of the hop number (Vaswani et al. 2017)."""

from torch import Tensor

from harness.model import TokenEncoding
from heterpos.hop_embedding import HopEmbedding


class Sinusoid(TokenEncoding):
    revision = 1
    display_name = "Sinusoids"
    citation = "Vaswani et al. 2017. Attention is all you need. arXiv:1706.03762"

    def __init__(self, tokens: int, width: int) -> None:
        super().__init__(tokens, width)
        self.position = HopEmbedding(width, tokens - 1, learned=False)

    def forward(self, tokens: Tensor) -> Tensor:
        return self.position.encode(tokens)
