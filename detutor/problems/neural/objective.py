"""A network's loss on a data set, as the objective function of compiled optimizers."""

import math
from collections.abc import Callable
from typing import NamedTuple

from detutor.compiler import compiled, inlined, invoke_callback, not_inlined
from detutor.problems.neural.activations import cross_entropy
from detutor.problems.neural.forward import ForwardPass, compute_chunk, set_weights
from detutor.problems.neural.losses import COST, CROSS_ENTROPY, MSE
from detutor.problems.neural.simd import (
    ACCUMULATOR_COUNT,
    Lanes,
    absolute,
    accumulate,
    broadcast,
    load,
    multiply_add,
    select_greater,
    store,
)
from detutor.problems.problem import Array

ALL_ROWS = -1  # as a row index, it requests the loss instead of a gradient


class _NetworkFields(NamedTuple):
    forward: ForwardPass
    loss: int
    can_terminate_early: bool  # no row's loss is negative
    targets: Array  # (block, output, lane); for COST, (block, predicted class, lane) of costs
    last_block_mask: Array  # 1 for a row, and 0 for padding
    input_rows: Array  # (row, input), for the gradient
    target_rows: Array
    accumulators: Array
    callback_address: int  # 0 unless the activation or the loss is a Python function
    exchange: Array  # shared with the callback: the weights, followed by a row index


class NetworkObjective(_NetworkFields):
    """Compiled code sees only the fields of the base class."""

    callback: Callable[[], float]  # keeps `callback_address` valid

    @not_inlined
    def fitness(self, x: Array, limit: float) -> float:
        """Return the mean loss over rows and outputs: Eq. (2). A cost is a mean over rows.

        If no row's loss is negative, the sum terminates early once it exceeds `limit`.
        """
        if self.callback_address:
            return invoke_python_objective(self, x, ALL_ROWS)
        net, accumulators = self.forward, self.accumulators
        set_weights(net, x)
        for lane in range(ACCUMULATOR_COUNT):
            accumulators[lane] = 0.0
        term_count = len(self.target_rows) if self.loss == COST else self.target_rows.size
        has_limit, start, width = self.can_terminate_early and limit < math.inf, 0, net.widths[-1]
        while True:
            block_count = min(net.chunk_size, len(self.targets) - start)
            compute_chunk(net, start, block_count)
            for block in range(block_count):
                loss = compute_block_loss(self, start + block, net.sums[-1], block * width)
                accumulate(accumulators, loss)
            start += block_count
            if has_limit or start == len(self.targets):
                total = 0.0
                for lane in range(ACCUMULATOR_COUNT):
                    total += accumulators[lane]
                mean = total / term_count
                if start == len(self.targets) or mean > limit or math.isnan(mean):
                    return mean

    def add_gradient(self, x: Array, row: int, gradient: Array) -> None:
        if self.callback_address:
            self.add_python_gradient(x, row, gradient)
        else:
            inputs, targets = self.input_rows[row], self.target_rows[row]
            self.forward.network.add_row_gradient(x, inputs, targets, self.loss, gradient)

    def add_python_gradient(self, x: Array, row: int, gradient: Array) -> None:
        invoke_python_objective(self, x, row)
        gradient[:] = gradient + self.exchange[:-1]


@inlined
def invoke_python_objective(objective: NetworkObjective, x: Array, row: int) -> float:
    weights = objective.exchange[:-1]
    weights[:] = x
    objective.exchange[-1] = row
    return invoke_callback(objective.callback_address)


@inlined
def compute_block_loss(
    objective: NetworkObjective, block: int, outputs: Array, first: int
) -> Lanes:
    """Return each row's loss. The block's outputs start at the index `first` of `outputs`."""
    targets, loss = objective.targets[block], broadcast(0.0)
    output_count = objective.target_rows.shape[1]
    if objective.loss == MSE:
        for k in range(output_count):
            difference = load(outputs[first + k]) - load(targets[k])
            loss = multiply_add(difference, difference, loss)
    elif objective.loss == CROSS_ENTROPY:
        for k in range(output_count):
            loss = loss + cross_entropy(load(outputs[first + k]), load(targets[k]))
    elif objective.loss == COST:
        loss = select_predicted_cost(outputs[first : first + output_count], targets)
    else:
        for k in range(output_count):
            loss = loss + absolute(load(outputs[first + k]) - load(targets[k]))
    if block == len(objective.targets) - 1:
        loss = select_greater(load(objective.last_block_mask), 0.0, loss, 0.0)
    return loss


@inlined
def select_predicted_cost(outputs: Array, costs: Array) -> Lanes:
    """Return the cost of the class that `decode_classes` predicts; NaN for an undefined output."""
    highest, cost = load(outputs[0]), load(costs[0])
    undefined = 0.0 * highest
    if len(outputs) == 1:
        cost = select_greater(highest, 0.5, load(costs[1]), cost)
    for k in range(1, len(outputs)):
        output = load(outputs[k])
        cost = select_greater(output, highest, load(costs[k]), cost)
        highest = select_greater(output, highest, output, highest)
        undefined = multiply_add(0.0, output, undefined)
    return cost + undefined


@compiled
def compute_outputs(net: ForwardPass, points: Array, outputs: Array) -> None:
    """Write each weight vector's linear outputs, of shape (block, output, lane), into `outputs`."""
    for index in range(len(points)):
        set_weights(net, points[index])
        for start in range(0, outputs.shape[1], net.chunk_size):
            block_count = min(net.chunk_size, outputs.shape[1] - start)
            compute_chunk(net, start, block_count)
            for block in range(block_count):
                for k in range(outputs.shape[2]):
                    output = load(net.sums[-1, block * net.widths[-1] + k])
                    store(outputs[index, start + block, k], output)
