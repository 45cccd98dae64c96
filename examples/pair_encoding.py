import torch

from harness.model import PairEncoding


class CommonNeighbours(PairEncoding):
    def forward(self):  # [nodes, nodes, channels]
        links = self.graph.links
        channels = [links.toarray(), (links @ links.T).log1p().toarray()]
        return torch.stack([torch.as_tensor(each) for each in channels], dim=2)
