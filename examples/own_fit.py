"""Methods that fit themselves: scikit-learn, and a network followed by a second stage."""

import numpy as np
from sklearn.ensemble import RandomForestClassifier

from harness.model import Integer, Linear, Method, Model, Uniform


class Forest(Method):
    space = {"leaf_size": Integer(1, 20, log=True)}

    def __init__(self, graph, leaf_size=1):
        super().__init__(graph)
        self.forest = RandomForestClassifier(50, min_samples_leaf=leaf_size)
        self.x = graph.dense_x.cpu()

    def fit(self, training):
        self.forest.fit(self.x[training.nodes.cpu()], training.labels.cpu())

    def predict(self, nodes):
        probabilities = np.zeros((len(nodes), self.graph.num_classes))
        # A rare class may have no training node, and then scikit-learn has no column for it.
        probabilities[:, self.forest.classes_] = self.forest.predict_proba(self.x[nodes.cpu()])
        return probabilities


class Logistic(Model):
    def __init__(self, graph):
        super().__init__(graph)
        self.linear = Linear(graph.num_features, graph.num_classes)

    def forward(self, nodes):
        return self.linear(self.graph.x)[nodes]


class TwoStages(Method):
    space = {"share": Uniform(0.0, 1.0)}

    def __init__(self, graph, lr=0.01, share=0.3):  # naming lr has it searched
        super().__init__(graph)
        self.lr, self.share = lr, share

    def fit(self, training):
        own = training.train(Logistic(self.graph), self.lr)
        self.smoothed = own.lerp(self.graph.adjacency("mean") @ own, self.share)

    def predict(self, nodes):
        return self.smoothed[nodes]
