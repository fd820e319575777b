"""The problem of choosing a network's weights so that it balances a pole on a cart."""

from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from detutor.core.formatting import format_count
from detutor.core.parameters import Number, format_value
from detutor.errors import InputError
from detutor.problems.control.simulation import (
    MAX_ANGLE,
    MAX_POSITION,
    MAX_STEP_COUNT,
    STATE_NAMES,
    create_simulator,
)
from detutor.problems.neural.architecture import Network
from detutor.problems.neural.settings import ACTIVATION, HIDDEN_LAYERS, WEIGHT_BOUND
from detutor.problems.problem import Array, Objective, Problem, wrap_for_python
from detutor.rng.seeds import derive_episode_seed
from detutor.rng.stream import create_stream, draw_array

CART_POLE = "cartpole"
CART_POLE_TITLE = "Cart-pole"
EPISODES = Number(
    "episodes", "Episodes", 1, 100, 48, "Starting states in training", is_integer=True, limit=10_000
)
CART_POLE_OPTIONS = (HIDDEN_LAYERS, replace(ACTIVATION, default="tanh"), EPISODES)
# Each variable starts uniformly within this distance of 0. From Gymnasium's ±0.05, an initial
# population often contains a solution.
START_RANGES = (1.2, 0.5, 0.1, 0.5)
TEST_EPISODE_COUNT = 100
SOLVED_LENGTH = 475  # Gymnasium's threshold for the mean over 100 episodes
BUDGET = 2400


class Episodes(NamedTuple):
    """The episodes of one network. A failed episode keeps its last position and angle."""

    lengths: Array  # (episode_count,): the steps taken, including one that fails
    positions: Array  # (episode_count, MAX_STEP_COUNT + 1), in metres
    angles: Array  # the same shape, in radians


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class CartPoleProblem(Problem):
    """The fitness is the number of steps by which the mean episode falls short of 500.

    Attributes
    ----------
    network : Network
        Its inputs are the state. A positive output pushes the cart right, and any other left.
    training_states : ndarray of shape (episodes, 4)
        The starting position, velocity, angle and angular velocity of each episode of the fitness.
    test_states : ndarray of shape (100, 4)
        Fresh starting states from the same distribution, which only the scores use.

    Examples
    --------
    >>> run = detutor.run(detutor.setup("cartpole"))
    >>> run.fitness, run.scores["episode_length"]
    (0.0, 500.0)
    """

    network: Network
    training_states: Array
    test_states: Array

    def build_objective(self) -> Objective:
        return create_simulator(self.network, self.training_states)

    def simulate(self, x: ArrayLike, start_states: ArrayLike | None = None) -> Episodes:
        """Run one episode from each starting state.

        Parameters
        ----------
        x : array_like of shape (dimensions,)
            The network's weights.
        start_states : array_like of shape (episode_count, 4), optional
            By default, `test_states`.

        Returns
        -------
        Episodes

        Examples
        --------
        >>> problem = detutor.problem("cartpole")
        >>> problem.simulate(0 * problem.lower, [[0, 0, 0, 0]]).lengths.tolist()  # always left
        [9]
        """
        states = self.test_states if start_states is None else _validate_states(start_states)
        simulator = create_simulator(self.network, states, records=True)
        wrap_for_python(simulator).fitness(self._validate_weights(x))
        lengths = simulator.lengths.astype(np.int64)
        steps = np.minimum(np.arange(MAX_STEP_COUNT + 1), lengths[:, None])
        trajectories = simulator.trajectories[steps, :, np.arange(len(states))[:, None]]
        return Episodes(lengths, trajectories[..., 0], trajectories[..., 1])

    def compute_scores(self, x: Array) -> dict[str, float]:
        simulator = create_simulator(
            self.network, np.vstack([self.training_states, self.test_states])
        )
        wrap_for_python(simulator).fitness(self._validate_weights(x))
        training, test = np.split(simulator.lengths, [len(self.training_states)])
        return {
            "episode_length": float(training.mean()),
            "test_episode_length": float(test.mean()),
            "test_fitness": float(MAX_STEP_COUNT - test.mean()),
        }

    @property
    def score_labels(self) -> dict[str, str]:
        label = f"steps short of {MAX_STEP_COUNT}"
        return {"fitness": label, "test_fitness": f"test {label}"}

    @property
    def title(self) -> str:
        return CART_POLE_TITLE

    @property
    def summary(self) -> str:
        episodes = format_count(len(self.training_states), "episode")
        return (
            f"{self.title}: {episodes} of up to {MAX_STEP_COUNT} steps, "
            f"a {self.network.description} with {self.dimensions} weights"
        )

    def _validate_weights(self, x: ArrayLike) -> Array:
        if (weights := self.validate_points(x)).ndim != 1:
            raise InputError(f"x must have the shape ({self.dimensions},), not {weights.shape}")
        return weights


def build_cart_pole(
    hidden: Any = 4, activation: Any = "tanh", episodes: int = 48
) -> CartPoleProblem:
    network = Network(len(STATE_NAMES), hidden, 1, activation)
    if network.calls_python:
        raise InputError(
            f"activation is the function {network.activation_name}; for {CART_POLE}, expected a "
            "name or a formula in x, since the simulation is compiled"
        )
    training_states, test_states = (
        START_RANGES * draw_array(create_stream(derive_episode_seed(is_test)), (count, 4))
        for is_test, count in ((False, episodes), (True, TEST_EPISODE_COUNT))
    )
    upper = np.full(network.weight_count, float(WEIGHT_BOUND))
    return CartPoleProblem(
        name=CART_POLE,
        lower=-upper,
        upper=upper,
        budget=BUDGET,
        start_range=1,
        family="control",
        never_negative=True,
        network=network,
        training_states=training_states,
        test_states=test_states,
    )


def _validate_states(start_states: ArrayLike) -> Array:
    try:
        states = np.array(start_states, float, ndmin=2)
    except (TypeError, ValueError):
        states = np.empty(0)
    limits = (MAX_POSITION, np.inf, MAX_ANGLE, np.inf)
    if states.shape[1:] != (len(STATE_NAMES),) or not (abs(states) < limits).all():
        raise InputError(
            f"start_states must be rows of {', '.join(STATE_NAMES)}, with the position within "
            f"±{MAX_POSITION} and the angle within ±{MAX_ANGLE:.4f}, "
            f"not {format_value(start_states)}"
        )
    return states
