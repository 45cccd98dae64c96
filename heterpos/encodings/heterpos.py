"""Token: the sine and cosine of a token at its hop's frequency, and a linear map for each hop."""

from torch import Tensor

from harness.model import Choice, LogUniform, TokenEncoding
from heterpos.encoding import HeterPos
from heterpos.options import Frequencies, Start


class HeterPosEncoding(TokenEncoding):
    """Eq. 18 of the paper. docs/heterpos.md separates what the paper states from what we chose."""

    revision = 1
    display_name = "HeterPos"
    space = {
        "c": LogUniform(0.1, 10.0),
        "frequencies": Choice("paper", "transformer"),
        "start": Choice("random", "identity"),
    }

    def __init__(
        self,
        tokens: int,
        width: int,
        c: float = 1.0,
        frequencies: Frequencies = "paper",
        start: Start = "random",
    ) -> None:
        super().__init__(tokens, width)
        self.position = HeterPos(width, tokens - 1, c, frequencies, start)

    def forward(self, tokens: Tensor) -> Tensor:
        return self.position.encode(tokens)
