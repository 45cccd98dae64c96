import torch
from torch import nn

from harness.model import Choice, TokenEncoding


class HopGates(TokenEncoding):
    space = {"decay": Choice(0.5, 0.8, 1.0)}

    def __init__(self, tokens, width, decay=0.8):
        super().__init__(tokens, width)
        start = decay ** torch.arange(tokens, dtype=torch.float32)
        self.gates = nn.Parameter(start[:, None, None].repeat(1, 1, width))

    def forward(self, tokens):  # [tokens, nodes, width]
        return self.gates * tokens
