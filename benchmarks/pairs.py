"""An epoch of a transformer with a pair encoding, beside plain torch with the same bias."""

import argparse
import time
from collections.abc import Callable
from typing import cast

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from harness.data.synthetic import heavy_tailed
from harness.fit.process import prepare_torch
from harness.fit.training import Trainer
from harness.model import Graph, Model
from harness.planning.cells import supervision_of
from harness.plugins.pairs import load_pair

WIDTH, HEADS, DEPTH, EPOCHS = 32, 2, 2, 5


class Plain(nn.Module):
    """A linear map of the pairs' channels is the mask of torch's own transformer layers."""

    def __init__(self, graph: Graph, pairs: Tensor) -> None:
        super().__init__()
        self.x, self.pairs = graph.dense_x, pairs.float().contiguous()
        self.project, self.bias = (
            nn.Linear(graph.num_features, WIDTH),
            nn.Linear(pairs.shape[2], HEADS),
        )
        self.layers = nn.ModuleList(
            nn.TransformerEncoderLayer(WIDTH, HEADS, WIDTH, 0.0, "gelu", norm_first=True)
            for _ in range(DEPTH)
        )
        self.classify = nn.Linear(WIDTH, graph.num_classes)

    def forward(self) -> Tensor:
        h, bias = self.project(self.x), self.bias(self.pairs).permute(2, 0, 1)
        for layer in self.layers:
            h = layer(h, bias)
        return self.classify(h)


def milliseconds(epoch: Callable[[], object]) -> float:
    epoch()
    started = time.process_time()
    for _ in range(EPOCHS):
        epoch()
    return 1e3 * (time.process_time() - started) / EPOCHS


def compare(encoding: str, nodes: int) -> str:
    data, pair = heavy_tailed(nodes), load_pair("transformer", encoding).pair
    graph, settings = Graph(data.features, data.links, data.target.width), pair.default_settings()
    model = cast(Model, pair.build(graph, settings))
    trainer = Trainer(model, supervision_of(data, 0), settings)
    assert pair.encoding is not None
    plain = Plain(graph, pair.encoding(graph)())
    optimiser = torch.optim.Adam(plain.parameters())

    def plain_epoch() -> None:
        optimiser.zero_grad()
        F.cross_entropy(plain.train()()[trainer.train_nodes], trainer.train_labels).backward()
        optimiser.step()
        with torch.no_grad():
            plain.eval()()

    ours, theirs = milliseconds(trainer.epochs().__next__), milliseconds(plain_epoch)
    return f"{encoding}: {ours:.0f} ms, plain {theirs:.0f} ms, {theirs / ours:.1f} times as fast"


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.pairs", description=__doc__)
    parser.add_argument("--nodes", type=int, default=2000)
    parser.add_argument("--encodings", nargs="+", default=["shortest-path", "rrwp"])
    options = parser.parse_args()
    prepare_torch()
    for encoding in options.encodings:
        print(compare(encoding, options.nodes))


if __name__ == "__main__":
    main()
