"""The forward pass of one row in float64, and backpropagation: its gradient by the chain rule."""

import math
from typing import NamedTuple

import numpy as np

from detutor.compiler import inlined
from detutor.problems.neural.activation_formulas import ActivationProgram
from detutor.problems.neural.activation_machine import (
    compute_scalar_sigmoid,
    differentiate_activation,
)
from detutor.problems.neural.losses import COST, CROSS_ENTROPY, MAE
from detutor.problems.problem import Array


class RowNetwork(NamedTuple):
    """A network that compiled code applies to one row. Layer 0 is the inputs."""

    layer_sizes: Array
    activation: ActivationProgram
    scratch: Array  # (3, layer, node): values, derivatives of the activation, and errors

    def compute_outputs(self, x: Array, inputs: Array) -> None:
        """Apply the network with the weights `x` to one row. `get_output` reads the result."""
        sizes, values, derivatives = self.layer_sizes, self.scratch[0], self.scratch[1]
        start, sources = 0, inputs
        for layer in range(1, len(sizes)):
            n, node_count = len(sources), sizes[layer]
            for h in range(node_count):
                z = x[start + node_count * n + h]
                for i in range(n):
                    z += x[start + h * n + i] * sources[i]
                values[layer, h] = z
            if layer + 1 < len(sizes):
                for h in range(node_count):  # a separate loop lets the CPU pipeline the sums above
                    values[layer, h], derivatives[layer, h] = differentiate_activation(
                        self.activation, values[layer, h]
                    )
            start, sources = start + node_count * (n + 1), values[layer][:node_count]

    def get_output(self, index: int) -> float:
        return self.scratch[0, len(self.layer_sizes) - 1, index]

    def add_row_gradient(
        self, x: Array, inputs: Array, targets: Array, loss: int, gradient: Array
    ) -> None:
        """Add the gradient of one row's loss to `gradient`."""
        if loss == COST:  # a small change of a weight changes no predicted class
            return
        self.compute_outputs(x, inputs)
        values, derivatives, errors = self.scratch[0], self.scratch[1], self.scratch[2]
        sizes, output_count = self.layer_sizes, len(targets)
        layer, end = len(sizes) - 1, len(x)
        for k in range(output_count):
            errors[layer, k] = (
                _differentiate_loss(loss, values[layer, k], targets[k]) / output_count
            )
        while layer > 0:
            node_count, layer = sizes[layer], layer - 1
            n, sources = sizes[layer], values[layer] if layer else inputs
            bias_start, start = end - node_count, end - node_count * (n + 1)
            for h in range(node_count):
                error = errors[layer + 1, h]
                gradient[bias_start + h] += error
                for i in range(n):
                    gradient[start + h * n + i] += error * sources[i]
            for i in range(n if layer else 0):
                error = 0.0
                for h in range(node_count):
                    error += errors[layer + 1, h] * x[start + h * n + i]
                errors[layer, i] = error * derivatives[layer, i]
            end = start


@inlined
def _differentiate_loss(loss: int, output: float, target: float) -> float:
    if loss == CROSS_ENTROPY:
        return compute_scalar_sigmoid(output) - target
    return np.sign(output - target) if loss == MAE else 2.0 * (output - target)


@inlined
def take_gradient_step(x: Array, gradient: Array, step_size: float) -> None:
    """Move `x` in place by the distance `step_size`, against `gradient`."""
    squared_norm = 0.0
    for j in range(len(x)):
        squared_norm += gradient[j] ** 2
    if 0.0 < squared_norm < math.inf:  # a zero or undefined gradient gives no direction
        scale = step_size / math.sqrt(squared_norm)
        x[:] = x - scale * gradient
