"""The optimized forward pass, which takes nearly all of a training run's time.

Read `Network.forward_pass` first: it computes the same in a few lines of NumPy. Here, rows are
processed in blocks, with one row in each SIMD lane (see `simd.py`), and nodes in quads of four.
Each step is applied to a chunk of several blocks, whose independent operations the CPU overlaps.
Inputs with few distinct values are grouped, and a group's contribution to a node is looked up (see
`lookup_tables.py`).

An array of shape (vector, lane) holds node h of block b in its row b · width + h.
"""

from typing import NamedTuple

from detutor.compiler import inlined
from detutor.problems.neural.activation_machine import execute_activation
from detutor.problems.neural.backpropagation import RowNetwork
from detutor.problems.neural.lookup_tables import InputLayout
from detutor.problems.neural.simd import (
    Lanes,
    LanesQuad,
    add_table_entries,
    broadcast,
    load,
    load_quad,
    multiply_add,
    store,
    store_quad,
    store_tables,
    toggle_lookup_layout,
)
from detutor.problems.problem import Array


class ForwardPass(NamedTuple):
    """A network on a table of inputs. Every architecture has this one compiled type."""

    inputs: InputLayout
    network: RowNetwork
    widths: Array  # the input count, then each layer's node count, padded to a multiple of 4
    chunk_size: int  # the maximum number of blocks in a chunk
    # Of shape (row, 4), in float32. Each quad of nodes has one row of biases, followed by one row
    # of weights for each node of the previous layer. A padding node has zero weights.
    weights: Array
    weight_indices: Array  # the index of each element of a weight vector in the flat `weights`
    # Scratch space:
    group_sums: Array  # (quad of the first hidden layer, group, node, pattern)
    registers: Array  # (register, vector, lane), for the activation's program
    sums: Array  # (layer, vector, lane): of the hidden layers, and then the linear outputs
    activations: Array  # (hidden layer, vector, lane)


@inlined
def set_weights(net: ForwardPass, x: Array) -> None:
    for j in range(len(x)):
        net.weights.flat[net.weight_indices[j]] = x[j]
    for quad in range(len(net.group_sums)):
        tabulate_groups(net, quad)


@inlined
def tabulate_groups(net: ForwardPass, quad: int) -> None:
    """Tabulate each group's contribution to four hidden nodes, for all its patterns."""
    inputs, start = net.inputs, 0
    first_row = (quad + 1) * (1 + net.widths[0]) - len(inputs.patterns)
    for group in range(len(inputs.group_ends)):
        sums = broadcast(0.0), broadcast(0.0), broadcast(0.0), broadcast(0.0)
        for k in range(start, inputs.group_ends[group]):
            sums = add_weighted_input(net.weights[first_row + k], load(inputs.patterns[k]), sums)
        store_tables(net.group_sums[quad, group], sums)
        start = inputs.group_ends[group]


@inlined
def compute_chunk(net: ForwardPass, start: int, block_count: int) -> None:
    """Eq. (1): write the linear outputs of the blocks from `start` on into `net.sums[-1]`."""
    row, program = 0, net.network.activation
    for layer in range(len(net.activations)):
        row = compute_hidden_sums(net, layer, row, start, block_count)
        sums = net.sums[layer][: block_count * net.widths[layer + 1]]
        execute_activation(program, False, net.registers, sums, net.activations[layer])
    compute_output_sums(net, row, block_count)


@inlined
def compute_hidden_sums(
    net: ForwardPass, layer: int, row: int, start: int, block_count: int
) -> int:
    """Fill `net.sums[layer]`, whose weights start at `row`. Return the next layer's first row."""
    inputs, weights, width = net.inputs, net.weights, net.widths[layer + 1]
    sources, source_count = get_sources(net, layer, start)
    group_count = 0 if layer else len(inputs.group_ends)
    for quad in range(width // 4):
        for block in range(block_count):
            b = weights[row]
            sums = broadcast(b[0]), broadcast(b[1]), broadcast(b[2]), broadcast(b[3])
            for i in range(source_count):
                source = load(sources[block * source_count + i])
                sums = add_weighted_input(weights[row + 1 + i], source, sums)
            if group_count:
                sums = add_groups(net.group_sums[quad], inputs.codes[start + block], sums)
            store_quad(net.sums[layer], block * width + 4 * quad, sums)
        row += 1 + net.widths[layer]
    return row


@inlined
def get_sources(net: ForwardPass, layer: int, start: int) -> tuple[Array, int]:
    """Return the vectors that a layer weights in the chunk at `start`, and their width."""
    if layer:
        return net.activations[layer - 1], net.widths[layer]
    ungrouped_count = net.widths[0] - len(net.inputs.patterns)
    return net.inputs.values[start * ungrouped_count :], ungrouped_count


@inlined
def add_groups(tables: Array, codes: Array, sums: LanesQuad) -> LanesQuad:
    sums = toggle_lookup_layout(sums)
    for group in range(len(codes)):
        sums = add_table_entries(tables[group], codes[group], sums)
    return toggle_lookup_layout(sums)


@inlined
def compute_output_sums(net: ForwardPass, first_row: int, block_count: int) -> None:
    """Compute one output at a time, since most networks have fewer than four."""
    layer, weights = len(net.activations), net.weights
    sources, outputs = net.activations[layer - 1], net.sums[layer]
    source_width, width = net.widths[layer], net.widths[layer + 1]
    for k in range(net.network.layer_sizes[layer + 1]):
        row, column = first_row + k // 4 * (1 + source_width), k % 4
        bias = broadcast(weights[row, column])
        for h in range(0, source_width, 4):
            w = (
                weights[row + h + 1, column],
                weights[row + h + 2, column],
                weights[row + h + 3, column],
                weights[row + h + 4, column],
            )
            for block in range(block_count):
                output = outputs[block * width + k]
                quad = load_quad(sources, block * source_width + h)
                store(output, add_weighted_quad(w, quad, load(output) if h else bias))


@inlined
def add_weighted_input(w: Array, value: Lanes, sums: LanesQuad) -> LanesQuad:
    """Add one input, with its four weights `w`, to the sums of four nodes."""
    return (
        multiply_add(w[0], value, sums[0]),
        multiply_add(w[1], value, sums[1]),
        multiply_add(w[2], value, sums[2]),
        multiply_add(w[3], value, sums[3]),
    )


@inlined
def add_weighted_quad(w: Array | tuple[float, ...], values: LanesQuad, total: Lanes) -> Lanes:
    """Add four values, with their weights `w`, to one sum."""
    total = multiply_add(w[0], values[0], total)
    total = multiply_add(w[1], values[1], total)
    total = multiply_add(w[2], values[2], total)
    return multiply_add(w[3], values[3], total)
