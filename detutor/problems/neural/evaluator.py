"""Binds a network to data rows, and allocates the arrays of its compiled objective."""

import math
from dataclasses import dataclass, field
from functools import cached_property
from itertools import pairwise
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from detutor.compiler import get_callback_address
from detutor.core.formatting import format_count
from detutor.errors import InputError
from detutor.problems.neural import losses, simd
from detutor.problems.neural.activation_formulas import SAMPLE_SUMS
from detutor.problems.neural.architecture import Network
from detutor.problems.neural.forward import ForwardPass
from detutor.problems.neural.lookup_tables import InputLayout, build_input_layout
from detutor.problems.neural.minibatches import (
    Minibatches,
    draw_minibatch_rows,
    pad_to_blocks,
)
from detutor.problems.neural.objective import NetworkObjective, compute_outputs
from detutor.problems.neural.python_objective import build_callback
from detutor.problems.problem import Array

PADDING_BIAS = np.median(SAMPLE_SUMS)  # of a node that pads a layer; at 0, sin(x)/x would be NaN
# A chunk has this many rows times hidden nodes, or MIN_CHUNK_ROW_COUNT rows. More would delay early
# termination, and exceed the CPU's cache.
CHUNK_VALUE_COUNT, MIN_CHUNK_ROW_COUNT = 1024, 64
REGISTER_VALUE_COUNT = 1024  # in each register of an activation's program


class DataLayout(NamedTuple):
    """A data set in SIMD layout. It does not depend on the network."""

    inputs: InputLayout
    targets: Array  # (block, output, lane)
    input_rows: Array
    target_rows: Array


def bind_data(
    network: Network,
    inputs: ArrayLike,
    targets: ArrayLike | None = None,
    use_lookup_tables: bool = True,
) -> "NetworkEvaluator":
    """Lay out the rows. With lookup tables, a row's rounding depends on the other rows."""
    input_rows = np.require(inputs, float, ["C", "W"])
    if input_rows.ndim != 2 or input_rows.shape[1] != network.inputs:
        raise InputError(
            f"inputs must be rows of {format_count(network.inputs, 'input')}, "
            f"not an array of shape {input_rows.shape}"
        )
    target_shape = len(input_rows), network.outputs
    targets = np.zeros(target_shape) if targets is None else targets
    target_rows = np.require(targets, float, ["C", "W"])
    if target_rows.shape != target_shape:
        raise InputError(f"targets must have shape {target_shape}, not {target_rows.shape}")
    input_layout = build_input_layout(input_rows, use_lookup_tables)
    layout = DataLayout(input_layout, simd.convert_to_blocks(target_rows), input_rows, target_rows)
    return NetworkEvaluator(network, layout)


@dataclass(frozen=True, eq=False)
class NetworkEvaluator:
    """A network bound to data rows in SIMD layout, to be evaluated for any weight vector."""

    network: Network
    data: DataLayout
    _samples: dict[int, tuple[Array, "NetworkEvaluator"]] = field(default_factory=dict)

    def build_objective(self) -> NetworkObjective:
        network, data = self.network, self.data
        exchange = np.zeros(network.weight_count + 1 if network.calls_python else 0)
        objective = NetworkObjective(
            self._build_forward_pass(self._chunk_row_count),
            losses.get_loss_code(network.loss),
            can_terminate_early=not losses.can_be_negative(network.loss),
            targets=self._target_blocks,
            last_block_mask=simd.get_last_block_mask(len(data.input_rows)),
            input_rows=data.input_rows,
            target_rows=data.target_rows,
            accumulators=np.empty(simd.ACCUMULATOR_COUNT),
            callback_address=0,
            exchange=exchange,
        )
        if network.calls_python:
            callback = build_callback(network, data.input_rows, data.target_rows, exchange)
            objective = objective._replace(callback_address=get_callback_address(callback))
            objective.callback = callback
        return objective

    def build_minibatches(self, batch_size: int) -> Minibatches:
        """Return the network on random samples of `batch_size` rows, to compute their gradients."""
        if batch_size not in self._samples:
            rows = draw_minibatch_rows(len(self.data.input_rows), batch_size)
            indices = pad_to_blocks(rows)
            tables = self.data.input_rows[indices], self.data.target_rows[indices]
            self._samples[batch_size] = rows, bind_data(self.network, *tables, False)
        rows, sample = self._samples[batch_size]
        forward = sample._build_forward_pass(min(batch_size, simd.PRODUCT_ROW_COUNT))
        return Minibatches(
            rows,
            forward,
            losses.get_loss_code(self.network.loss),
            sample.data.targets,
            simd.get_last_block_mask(batch_size),
            errors=simd.allocate_aligned(*forward.sums.shape),
            weight_gradients=np.empty(forward.weights.shape),
        )

    def compute_outputs(self, x: ArrayLike) -> Array:
        """Return an array of shape (row_count, outputs); probabilities under cross-entropy."""
        linear = self.compute_linear_outputs(x)
        return 0.5 + 0.5 * np.tanh(0.5 * linear) if self.network.loss == "cross-entropy" else linear

    def compute_linear_outputs(self, x: ArrayLike) -> Array:
        """For `x` of shape (..., weight_count), return the shape (..., row_count, outputs)."""
        network, weights = self.network, np.array(x, dtype=float, order="C", ndmin=1)
        if weights.shape[-1] != network.weight_count:
            raise InputError(f"x must have {network.weight_count} weights, not {weights.shape[-1]}")
        points, rows = weights.reshape(-1, network.weight_count), self.data.input_rows
        if network.calls_python:
            outputs = np.array([network.forward_pass(point, rows)[1] for point in points])
        else:
            blocks = simd.allocate_aligned(len(points), *self.data.targets.shape)
            compute_outputs(self._build_forward_pass(self._chunk_row_count), points, blocks)
            outputs = simd.convert_to_rows(blocks, len(rows))
        return outputs.reshape(*weights.shape[:-1], len(rows), network.outputs)

    @cached_property
    def _target_blocks(self) -> Array:
        loss = self.network.loss
        if not losses.is_misclassification_loss(loss):
            return self.data.targets
        return simd.convert_to_blocks(losses.compute_row_costs(loss, self.data.target_rows))

    @cached_property
    def _widths(self) -> list[int]:
        input_count, *node_counts = self.network.layer_sizes
        return [input_count, *(4 * math.ceil(count / 4) for count in node_counts)]

    @cached_property
    def _chunk_row_count(self) -> int:
        return max(MIN_CHUNK_ROW_COUNT, CHUNK_VALUE_COUNT // sum(self._widths[1:-1]))

    @cached_property
    def _weight_layout(self) -> tuple[Array, Array]:
        """The `weights` of a forward pass before any is set, and its `weight_indices`."""
        network, layers, row_count = self.network, list[Array](), 0
        indices = np.empty(network.weight_count, np.uint32)
        for (source_count, width), layer in zip(
            pairwise(self._widths), network.split_weights(indices), strict=True
        ):
            quad, column = np.divmod(np.arange(len(layer.biases)), 4)
            layer.biases[:] = 4 * (row_count + quad * (1 + source_count)) + column
            sources = np.arange(layer.weights.shape[1]) if layers else self.data.inputs.columns
            layer.weights[:, sources] = layer.biases[:, None] + 4 * (1 + np.arange(len(sources)))
            layers.append(np.zeros((width // 4, 1 + source_count, 4), np.float32))
            layers[-1][:, 0] = PADDING_BIAS
            row_count += width // 4 * (1 + source_count)
        return np.concatenate([layer.reshape(-1, 4) for layer in layers]), indices

    def _build_forward_pass(self, chunk_row_count: int) -> ForwardPass:
        row_network, widths, inputs = (
            self.network.build_row_network(),
            self._widths,
            self.data.inputs,
        )
        constants, (weights, weight_indices) = row_network.activation.registers, self._weight_layout
        register_length = math.ceil(REGISTER_VALUE_COUNT / simd.LANE_COUNT)
        registers = simd.allocate_aligned(len(constants), register_length, simd.LANE_COUNT)
        registers[:] = constants[:, None, None]
        chunk_size = math.ceil(chunk_row_count / simd.LANE_COUNT)
        layer_shape = chunk_size * max(widths[1:]), simd.LANE_COUNT
        return ForwardPass(
            inputs,
            row_network,
            np.array(widths, np.int64),
            chunk_size,
            weights.copy(),
            weight_indices,
            group_sums=simd.allocate_aligned(
                widths[1] // 4, len(inputs.group_ends), 4, simd.TABLE_SIZE
            ),
            registers=registers,
            sums=simd.allocate_aligned(len(widths) - 1, *layer_shape),
            activations=simd.allocate_aligned(len(widths) - 2, *layer_shape),
        )
