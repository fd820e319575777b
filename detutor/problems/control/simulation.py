"""The cart-pole of Barto, Sutton and Anderson (1983) without friction, driven by a network.

The constants and Euler's method are those of Gymnasium's CartPole-v1. A state is the position (m),
the velocity, the pole's angle from the vertical (rad) and its angular velocity. All episodes of a
network advance together, with one in each SIMD lane of its forward pass.
"""

import math
from typing import NamedTuple

import numpy as np

from detutor.compiler import LANE_COUNT, inlined, not_inlined
from detutor.problems.neural.architecture import Network
from detutor.problems.neural.evaluator import bind_data
from detutor.problems.neural.forward import ForwardPass, compute_chunk, set_weights
from detutor.problems.problem import Array

GRAVITY, FORCE = 9.8, 10.0  # the cart is always pushed, either left or right
CART_MASS, POLE_MASS, POLE_HALF_LENGTH = 1.0, 0.1, 0.5
TOTAL_MASS = CART_MASS + POLE_MASS
TIME_STEP, MAX_STEP_COUNT = 0.02, 500
MAX_POSITION, MAX_ANGLE = 2.4, math.radians(12)  # an episode fails beyond either
CHECK_INTERVAL = 8  # steps between comparisons of the fitness with its limit
STATE_NAMES = ("position", "velocity", "angle", "angular velocity")


class Simulator(NamedTuple):
    """The objective. Its arrays are overwritten, so it serves one thread."""

    net: ForwardPass
    start_states: Array  # (4, episode)
    lengths: Array  # (episode,): the steps taken, including one that fails
    trajectories: Array  # (step, 2, episode): position and angle; no rows unless it records
    scratch: Array  # (8, lane)

    @not_inlined
    def fitness(self, x: Array, limit: float) -> float:
        """Run the episodes with the weights `x`, and return the mean number of steps lost.

        An episode counts as complete until it fails, so the fitness only rises as they proceed.
        The simulation terminates early once it exceeds `limit`.
        """
        set_weights(self.net, x)
        lengths = self.lengths
        lengths[:] = float(MAX_STEP_COUNT)
        for start in range(0, len(lengths), LANE_COUNT):
            simulate_block(self, start, min(start + LANE_COUNT, len(lengths)), limit)
        return compute_lost_steps(lengths)


def create_simulator(network: Network, start_states: Array, records: bool = False) -> Simulator:
    """`start_states` has the shape (episode_count, 4)."""
    episode_count = len(start_states)
    inputs = np.zeros((1, len(STATE_NAMES)))  # one block, which each step overwrites
    return Simulator(
        bind_data(network, inputs, use_lookup_tables=False).build_objective().forward,
        np.array(start_states.T, float, order="C"),
        lengths=np.zeros(episode_count),
        trajectories=np.full((MAX_STEP_COUNT + 1 if records else 0, 2, episode_count), np.nan),
        scratch=np.zeros((8, LANE_COUNT)),
    )


@inlined
def simulate_block(simulator: Simulator, start: int, end: int, limit: float) -> None:
    net, scratch, count = simulator.net, simulator.scratch, end - start
    for k in range(4):
        scratch[k][:count][:] = simulator.start_states[k][start:end]
    position, velocity = scratch[0][:count], scratch[1][:count]
    angle, angular_velocity = scratch[2][:count], scratch[3][:count]
    force, acceleration = scratch[4][:count], scratch[5][:count]
    angular_acceleration, is_running = scratch[6][:count], scratch[7][:count]
    lengths, outputs = simulator.lengths[start:end], net.sums[-1, 0][:count]
    is_running[:] = 1.0  # 0 freezes a failed episode
    for step in range(MAX_STEP_COUNT + 1):
        if len(simulator.trajectories):
            simulator.trajectories[step, 0][start:end][:] = position
            simulator.trajectories[step, 1][start:end][:] = angle
        if step == MAX_STEP_COUNT or not is_any_positive(is_running):
            break
        if step % CHECK_INTERVAL == 0 and compute_lost_steps(simulator.lengths) > limit:
            break
        for k in range(4):
            net.inputs.values[k][:count][:] = scratch[k][:count]
        compute_chunk(net, 0, 1)
        force[:] = np.where(outputs > 0, FORCE, -FORCE)
        angular_acceleration[:] = compute_angular_acceleration(force, angle, angular_velocity)
        acceleration[:] = compute_acceleration(force, angle, angular_velocity, angular_acceleration)
        position[:] = position + TIME_STEP * is_running * velocity
        velocity[:] = velocity + TIME_STEP * is_running * acceleration
        angle[:] = angle + TIME_STEP * is_running * angular_velocity
        angular_velocity[:] = angular_velocity + TIME_STEP * is_running * angular_acceleration
        is_running[:] = np.where(
            (abs(position) > MAX_POSITION) | (abs(angle) > MAX_ANGLE), 0.0, 1.0
        )
        lengths[:] = np.where((is_running == 0) & (lengths > step), step + 1.0, lengths)


@inlined
def compute_lost_steps(lengths: Array) -> float:
    total = 0.0
    for length in lengths:
        total += length
    return MAX_STEP_COUNT - total / len(lengths)


@inlined
def compute_angular_acceleration(force: Array, angle: Array, angular_velocity: Array) -> Array:
    """Florian (2007), Eq. (23)."""
    sine, cosine = compute_small_sine(angle), compute_small_cosine(angle)
    push = force + POLE_MASS * POLE_HALF_LENGTH * angular_velocity * angular_velocity * sine
    return (TOTAL_MASS * GRAVITY * sine - cosine * push) / (
        POLE_HALF_LENGTH * (4 / 3 * TOTAL_MASS - POLE_MASS * cosine * cosine)
    )


@inlined
def compute_acceleration(
    force: Array, angle: Array, angular_velocity: Array, angular_acceleration: Array
) -> Array:
    """Florian (2007), Eq. (24)."""
    sine, cosine = compute_small_sine(angle), compute_small_cosine(angle)
    swing = angular_velocity * angular_velocity * sine - angular_acceleration * cosine
    return (force + POLE_MASS * POLE_HALF_LENGTH * swing) * (1 / TOTAL_MASS)


# Within MAX_ANGLE these Taylor series are exact to rounding. Unlike the math library's functions,
# they vectorize, and give the same result on every system.


@inlined
def compute_small_sine(a: Array) -> Array:
    s = a * a
    return a * (
        1 - s * (1 / 6 - s * (1 / 120 - s * (1 / 5040 - s * (1 / 362880 - s * (1 / 39916800)))))
    )


@inlined
def compute_small_cosine(a: Array) -> Array:
    s = a * a
    return 1 - s * (1 / 2 - s * (1 / 24 - s * (1 / 720 - s * (1 / 40320 - s * (1 / 3628800)))))


@inlined
def is_any_positive(values: Array) -> bool:
    for value in values:  # noqa: SIM110 (compiled code has no generators)
        if value > 0:
            return True
    return False
