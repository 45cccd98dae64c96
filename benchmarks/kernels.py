"""Times each compiled kernel, forward and backward, beside torch's best equivalent.

To see a processor with AVX2 alone on one that has AVX-512, set NUMBA_CPU_NAME=haswell,
NUMBA_CPU_FEATURES=+avx2,+fma, ATEN_CPU_CAPABILITY=avx2 and MKL_ENABLE_INSTRUCTIONS=AVX2.
"""

import argparse
import time
from collections.abc import Callable, Iterator
from functools import partial

import pandas as pd
import torch
from torch import Tensor, nn
from torch.nn import functional as F

from harness.baselines.layers.biased_attention import plain_attention
from harness.baselines.layers.blocks import blocks_of
from harness.data.synthetic import heavy_tailed
from harness.fit.process import prepare_torch
from harness.model import Graph
from harness.ops.dense import affine
from harness.ops.elu import elu
from harness.ops.layer_norm import LayerNorm
from harness.ops.masks import fused_dropout
from harness.ops.norms import norm_dropout

HEADS, RATE, SECONDS = 2, 0.3, 0.4
Step = Callable[[], Tensor]


def kernels(graph: Graph, width: int) -> Iterator[tuple[str, Step, Step]]:
    """Yield each kernel's name, our step and torch's."""
    x, key, value = (torch.randn(graph.num_nodes, width, requires_grad=True) for _ in range(3))
    weight, blocks = torch.randn(width, width, requires_grad=True), blocks_of(graph, len(x))

    def attention() -> Tensor:
        heads = (each.unflatten(1, (HEADS, -1)).transpose(0, 1)[None] for each in (x, key, value))
        return F.scaled_dot_product_attention(*heads)

    yield "attention", partial(plain_attention, blocks, HEADS, None, x, key, value), attention
    yield "product", partial(affine, x, weight), partial(torch.mm, x, weight)
    yield "dropout", partial(fused_dropout, x, RATE, True), partial(F.dropout, x, RATE)
    yield "ELU", partial(elu, x), partial(F.elu, x)
    yield "layer norm", partial(LayerNorm(width), x), partial(nn.LayerNorm(width), x)
    norm = nn.BatchNorm1d(width)
    fused = partial(norm_dropout, x, norm, "relu", RATE, True)
    yield "batch norm, ReLU and dropout", fused, lambda: F.dropout(norm(x).relu(), RATE)


def seconds(step: Step) -> float:
    """Return the best time, since the first round compiles."""
    gradient, times = torch.randn_like(step()), list[float]()
    while sum(times[1:]) < SECONDS:
        started = time.process_time()
        step().backward(gradient)
        times.append(time.process_time() - started)
    return min(times)


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.kernels", description=__doc__)
    parser.add_argument("--nodes", type=int, default=2277)
    parser.add_argument("--widths", type=int, nargs="+", default=[32, 64, 128])
    options, data = parser.parse_args(), dict[int, dict[str, float]]()
    prepare_torch()
    drawn = heavy_tailed(options.nodes)
    graph = Graph(drawn.features, drawn.links, drawn.target.width)
    for width in options.widths:
        data[width] = {x: seconds(b) / seconds(a) for x, a, b in kernels(graph, width)}
    print("Times as fast as torch, by width", pd.DataFrame(data).round(2).to_string(), sep="\n")


if __name__ == "__main__":
    main()
