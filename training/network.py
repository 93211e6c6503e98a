"""A network with one hidden layer and a linear bypass, and Adam to fit it."""

import numpy as np
from numpy.random import Generator

from bestfirst_proto.arrays import Floats


class Network:
    """outputs = [inputs, relu(inputs @ hidden_weights + hidden_biases)] @ weights + biases."""

    def __init__(self, inputs: int, hidden: int, outputs: int, rng: Generator) -> None:
        self.hidden_weights = rng.normal(0, inputs**-0.5, (inputs, hidden)).astype(np.float32)
        self.hidden_biases = np.zeros(hidden, np.float32)
        self.weights = rng.normal(0, 0.02, (inputs + hidden, outputs)).astype(np.float32)
        self.biases = np.zeros(outputs, np.float32)
        self._parameters = [self.hidden_weights, self.hidden_biases, self.weights, self.biases]
        self._means = [np.zeros_like(parameter) for parameter in self._parameters]
        self._squares = [np.zeros_like(parameter) for parameter in self._parameters]

    def forward(self, inputs: Floats) -> Floats:
        hidden = np.maximum(inputs @ self.hidden_weights + self.hidden_biases, 0)
        self._layer = np.hstack([inputs, hidden])
        return np.asarray(self._layer @ self.weights + self.biases)

    def learn(self, gradient: Floats, rate: float, decay: float) -> None:
        """One step down `gradient`, which is that of the loss by the last outputs."""
        count = len(self.hidden_weights)
        inputs, hidden = self._layer[:, :count], self._layer[:, count:]
        behind = (gradient @ self.weights[count:].T) * (hidden > 0)
        slopes = inputs.T @ behind, behind.sum(0), self._layer.T @ gradient, gradient.sum(0)
        for parameter, slope, mean, square in zip(
            self._parameters, slopes, self._means, self._squares, strict=True
        ):
            mean += 0.1 * (slope - mean)
            square += 0.01 * (slope * slope - square)
            parameter -= rate * (mean / (np.sqrt(square) + 1e-8) + decay * parameter)


def schedule(steps: int, peak: float) -> list[float]:
    """A learning rate for each step: a short rise, then a straight fall to zero."""
    return [peak * min((step + 1) / 50, 1 - step / steps) for step in range(steps)]
