"""The paper's bounds and attention terms, measured on a trained network."""

import math
from dataclasses import dataclass
from typing import cast

import torch
from torch import Tensor

from harness.model.tokens import TokenLayer
from heterpos.encoding import HeterPos
from heterpos.network import MPformer


@dataclass(frozen=True)
class Norms:
    """The quantities in the bounds. The hidden constants and ReLU's Lipschitz constant are 1."""

    token: float  # B_X
    value: float  # B_V
    value_21: float  # B_V^{2,1}
    query_key_21: float  # B_QK^{2,1}
    width: int  # d
    samples: int  # n
    length: int  # T

    def plain_covering(self) -> float:
        """Eq. 24: ε² · log N without a position encoding."""
        attention = self.query_key_21 * self.value * self.token
        logarithm = math.log(self.width * self.samples * self.length)
        return self.token**2 * self._combined(attention) * logarithm

    def encoded_covering(self, position: float = 1.0) -> float:
        """Eq. 26 as printed; with `position` set to B_PE, the N_F that Eq. 28 uses."""
        encoded = position * (self.token + self.width)
        attention = 2 * self.query_key_21 * self.value * encoded
        return encoded**2 * self._combined(attention) * math.log(self.samples * self.width)

    def _combined(self, attention: float) -> float:
        return (self.value_21 ** (2 / 3) + attention ** (2 / 3)) ** 3


def rademacher(covering: float, samples: int, largest_output: float) -> float:
    """Eq. 28. Its best δ is sqrt(N_F / n); past the output bound A, only the trivial A is left."""
    delta = math.sqrt(covering / samples)
    if delta >= largest_output:
        return largest_output
    return delta * (1 + math.log(largest_output / delta)) if delta else 0.0


def measure_norms(layer: TokenLayer, tokens: Tensor) -> Norms:
    """The bounds cover one attention head, so each norm is the largest over the heads."""
    query, key, value = (
        part.weight.detach().unflatten(0, (layer.heads, -1))
        for part in (layer.query, layer.key, layer.value)
    )
    query_key = query.mT @ key * query.shape[1] ** -0.5
    return Norms(
        token=tokens.norm(dim=-1).max().item(),
        value=torch.linalg.matrix_norm(value, 2).max().item(),
        value_21=value.norm(dim=-1).sum(-1).max().item(),
        query_key_21=query_key.norm(dim=-1).sum(-1).max().item(),
        width=tokens.shape[2],
        samples=tokens.shape[1],
        length=tokens.shape[0],
    )


def score_terms(position: HeterPos, tokens: Tensor) -> tuple[Tensor, Tensor]:
    """Eq. 19 between the own token and each token: similarity and difference, [tokens, nodes]."""
    angles = tokens * position.frequency[:, None, None]
    return (tokens[0] * tokens).sum(-1), (angles[0] - angles).cos().sum(-1)


@torch.no_grad()
def measure(network: MPformer, tokens: Tensor, added: HeterPos | None = None) -> dict[str, float]:
    """Measure the bounds, attention and Eq. 19's terms in the first layer, on these tokens.

    `added` is a HeterPos that the row applies in place of the network's own.
    """
    layer = cast(TokenLayer, network.encoder.layers[0])
    position = added or network.position
    encoded = tokens if position is None else position.encode(tokens)
    norms = measure_norms(layer, tokens)
    found = {"token_norm": norms.token, "covering_eq24": norms.plain_covering()}
    covering = norms.plain_covering()
    if position is not None:
        position_norm = torch.linalg.matrix_norm(position.weight, 2).max().item()
        covering = norms.encoded_covering(position_norm)
        found |= {"position_norm": position_norm, "covering_eq26": norms.encoded_covering()}
        for hop, (similarity, difference) in enumerate(
            zip(*score_terms(position, tokens), strict=True)
        ):
            found[f"similarity_hop{hop}"] = similarity.mean().item()
            found[f"difference_hop{hop}"] = difference.mean().item()
            found[f"similarity_spread_hop{hop}"] = similarity.std(correction=0).item()
            found[f"difference_spread_hop{hop}"] = difference.std(correction=0).item()
    largest_output = network.encoder(encoded).abs().max().item()
    found |= {
        "covering": covering,
        "delta": math.sqrt(covering / norms.samples),
        "largest_output": largest_output,
        "rademacher": rademacher(covering, norms.samples, largest_output),
    }
    attention = layer.attention(layer.attention_norm(encoded), first_only=True)[0].mean((1, 2))
    return found | {f"attention_hop{hop}": share for hop, share in enumerate(attention.tolist())}
