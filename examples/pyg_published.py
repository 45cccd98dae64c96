from torch_geometric.nn import models

from harness.model import PyGModel


class SGFormer(PyGModel):
    def build(self, features, classes):
        return models.SGFormer(features, 32, classes)


class Polynormer(PyGModel):
    def build(self, features, classes):
        return models.Polynormer(features, 32, classes, local_layers=2)


class MLP(PyGModel):
    def build(self, features, classes):
        return models.MLP([features, 32, classes])
