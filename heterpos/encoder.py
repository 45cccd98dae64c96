"""The transformer that turns a node's tokens into its logits."""

from torch import Tensor, nn

from harness.model.tokens import TokenLayer
from heterpos.options import Readout, require


class Encoder(nn.Module):
    """Pre-norm layers, a final norm, a readout and a linear classifier."""

    def __init__(
        self,
        tokens: int,
        width: int,
        classes: int,
        depth: int,
        heads: int,
        dropout: float,
        readout: Readout,
    ) -> None:
        super().__init__()
        require("readout", readout, Readout)
        if depth < 1:
            raise ValueError(f"depth must be 1 or more, not {depth}")
        self.readout = readout
        self.layers = nn.ModuleList(TokenLayer(width, heads, dropout) for _ in range(depth))
        self.norm = nn.LayerNorm(width)
        self.pool = nn.Linear(width, 1, bias=False) if readout == "attention" else None
        self.classify = nn.Linear(tokens * width if readout == "concat" else width, classes)

    def forward(self, tokens: Tensor) -> Tensor:
        """Classify tokens of the shape [tokens, nodes, width]."""
        for layer in self.layers:
            tokens = layer(tokens, first_only=self.readout == "own" and layer is self.layers[-1])
        tokens = self.norm(tokens)
        if self.pool is not None:
            return self.classify((self.pool(tokens).softmax(dim=0) * tokens).sum(0))
        if self.readout == "concat":
            return self.classify(tokens.transpose(0, 1).flatten(1))
        return self.classify(tokens.squeeze(0) if self.readout == "own" else tokens.mean(0))
