"""The gradient of a network's loss on many rows: backpropagation on the forward pass's vectors.

`backpropagation.py` is the same chain rule for one row, and easier to read.
"""

import math
from typing import NamedTuple

import numpy as np

from detutor.compiler import LANE_COUNT, inlined
from detutor.problems.neural import simd
from detutor.problems.neural.activation_machine import execute_activation
from detutor.problems.neural.activations import sigmoid, step
from detutor.problems.neural.forward import (
    ForwardPass,
    add_weighted_quad,
    compute_chunk,
    get_sources,
    set_weights,
)
from detutor.problems.neural.losses import COST, CROSS_ENTROPY, MAE
from detutor.problems.neural.simd import Lanes, broadcast, load, load_quad, store
from detutor.problems.problem import Array
from detutor.rng.seeds import derive_minibatch_seed
from detutor.rng.stream import create_stream, draw_array

SHUFFLED_ROW_COUNT, MAX_EPOCH_COUNT = 2048, 16  # a small data set is shuffled several times


def draw_minibatch_rows(row_count: int, batch_size: int) -> Array:
    """Return row indices of shape (batch_count, batch_size), by cutting up shuffled epochs."""
    epoch_count = min(math.ceil(SHUFFLED_ROW_COUNT / row_count), MAX_EPOCH_COUNT)
    keys = draw_array(create_stream(derive_minibatch_seed()), (epoch_count, row_count))
    rows = keys.argsort()[:, : row_count - row_count % batch_size].reshape(-1, batch_size)
    return np.ascontiguousarray(rows, np.int64)  # in a browser, argsort returns int32


class Minibatches(NamedTuple):
    """A network on several samples of its rows, which each fill the same number of blocks."""

    rows: Array  # (batch, row of the batch): indices into the data set
    forward: ForwardPass  # without lookup tables, since a weight's gradient needs its input
    loss: int
    targets: Array  # (block, output, lane)
    last_block_mask: Array  # for each batch's last block: 1 for a row, and 0 for padding
    # Scratch space:
    errors: Array  # like `forward.sums`: the derivatives of the loss by those sums
    weight_gradients: Array  # like `forward.weights`, but in float64

    def compute_gradient(self, x: Array, batch: int, gradient: Array) -> None:
        """Write the sum of the gradients of the losses of one batch's rows into `gradient`."""
        net, batch_block_count = self.forward, len(self.targets) // len(self.rows)
        set_weights(net, x)
        for row in range(len(self.weight_gradients)):
            self.weight_gradients[row, :] = 0.0
        end = (batch + 1) * batch_block_count
        # A small change of a weight changes no predicted class, and so no cost.
        start = end if self.loss == COST else end - batch_block_count
        while start < end:
            block_count = min(net.chunk_size, end - start)
            compute_chunk(net, start, block_count)
            compute_output_errors(self, start, block_count, end - 1)
            backpropagate_chunk(self, start, block_count)
            start += block_count
        output_count = self.targets.shape[1]
        for j in range(len(x)):
            gradient[j] = self.weight_gradients.flat[net.weight_indices[j]] / output_count


@inlined
def compute_output_errors(
    batches: Minibatches, start: int, block_count: int, last_block: int
) -> None:
    outputs, errors, width = (
        batches.forward.sums[-1],
        batches.errors[-1],
        batches.forward.widths[-1],
    )
    for block in range(block_count):
        targets = batches.targets[start + block]
        mask = load(batches.last_block_mask) if start + block == last_block else broadcast(1.0)
        for k in range(len(targets)):
            output = load(outputs[block * width + k])
            error = _differentiate_loss(batches.loss, output, load(targets[k]))
            store(errors[block * width + k], error * mask)


@inlined
def _differentiate_loss(loss: int, output: Lanes, target: Lanes) -> Lanes:
    if loss == CROSS_ENTROPY:
        return sigmoid(output) - target
    if loss == MAE:
        return step(output - target) - step(target - output)
    return 2.0 * (output - target)


@inlined
def backpropagate_chunk(batches: Minibatches, start: int, block_count: int) -> None:
    net, row = batches.forward, len(batches.forward.weights)
    for layer in range(len(net.activations), -1, -1):
        row -= net.widths[layer + 1] // 4 * (1 + net.widths[layer])
        add_weight_gradients(batches, layer, row, start, block_count)
        if layer:
            compute_previous_errors(batches, layer, row, block_count)


@inlined
def add_weight_gradients(
    batches: Minibatches, layer: int, row: int, start: int, block_count: int
) -> None:
    """A weight's gradient is the sum over rows of its node's error times its source."""
    errors, width = batches.errors[layer], batches.forward.widths[layer + 1]
    sources, source_count = get_sources(batches.forward, layer, start)
    for quad in range(width // 4):
        for i in range(-1, source_count):  # the source of the bias is 1
            totals = broadcast(0.0), broadcast(0.0), broadcast(0.0), broadcast(0.0)
            for block in range(block_count):
                source = load(sources[block * source_count + i]) if i >= 0 else broadcast(1.0)
                quad_errors = load_quad(errors, block * width + 4 * quad)
                totals = simd.accumulate_products(totals, quad_errors, source)
            simd.add_lane_sums(batches.weight_gradients[row], totals)
            row += 1


@inlined
def compute_previous_errors(batches: Minibatches, layer: int, row: int, block_count: int) -> None:
    """A hidden node's error is f′ of its sum, times the weighted errors of the next layer."""
    net, errors, source_errors = batches.forward, batches.errors[layer], batches.errors[layer - 1]
    source_width, width = net.widths[layer], net.widths[layer + 1]
    sums = net.sums[layer - 1][: block_count * source_width]
    execute_activation(net.network.activation, True, net.registers, sums, source_errors)
    for block in range(block_count):
        for i in range(source_width):
            total = broadcast(0.0)
            for quad in range(width // 4):
                w = net.weights[row + quad * (1 + source_width) + 1 + i]
                total = add_weighted_quad(w, load_quad(errors, block * width + 4 * quad), total)
            error = source_errors[block * source_width + i]
            store(error, load(error) * total)


def pad_to_blocks(rows: Array) -> Array:
    """Return the flat row indices, with each batch filled up to complete blocks by its last row."""
    return np.pad(rows, ((0, 0), (0, -rows.shape[1] % LANE_COUNT)), "edge").ravel()
