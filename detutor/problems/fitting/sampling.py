"""Random parameter vectors whose curves vary on the scale of the data, whatever its units.

The sampler walks the model's tree with a target value for each node, and inverts the arithmetic
down to a parameter. An exponent is made to vary by about 1 over the data, a phase by a frequency
that the data contains, and the terms of a sum are made to balance or cancel at some x.
"""

import math
from typing import Any

import numpy as np

from detutor.problems.fitting.expression import Node, evaluate
from detutor.problems.fitting.least_squares import LeastSquares
from detutor.problems.fitting.structure import PERIODIC, SATURATING
from detutor.problems.problem import Array

PROBE_COUNT = 8  # values of x for each sample; the first two are the ends of the data
LOGARITHM_BASES = {"log": math.e, "log10": 10.0, "log2": 2.0}


class Sampler:
    """Draws `count` vectors that keep the values in `known`. Targets are (count, PROBE_COUNT).

    `weights` is the probability that each point is a feature, such as a peak's centre.
    `cycles` are likely numbers of oscillations across the data.
    """

    def __init__(
        self,
        problem: LeastSquares,
        rng: np.random.Generator,
        count: int,
        known: dict[int, float],
        weights: Array,
        cycles: Array,
    ) -> None:
        self.problem, self.rng, self.count, self.cycles = problem, rng, count, cycles
        self.values = {index: np.full((count, 1), value) for index, value in known.items()}
        rows = rng.choice(len(weights), (count, PROBE_COUNT), p=weights)
        rows[:, :2] = 0, -1
        jitter = np.pad(rng.uniform(-0.5, 0.5, (count, PROBE_COUNT - 2)), ((0, 0), (2, 0)))
        positions = rows % len(weights) + jitter
        below = np.floor(positions).astype(int).clip(0, max(len(weights) - 2, 0))
        above = np.minimum(below + 1, len(weights) - 1)
        fraction = (positions - below).clip(0, 1)
        self.x = problem.x[below] * (1 - fraction) + problem.x[above] * fraction
        self.y = problem.y[rows]

    @np.errstate(all="ignore")
    def draw(self) -> Array:
        """Return an array of shape (count, parameter_count)."""
        self._assign(self.problem.model, self.y)
        return np.hstack([self.values[index] for index in range(len(self.problem.lower))])

    def _assign(self, node: Node, target: Array) -> None:
        """Give the node's unknown parameters values that bring it near `target`, if they can."""
        if not self._has_unknowns(node):
            return
        if node.operation == "parameter":
            self._assign_parameter(int(node.value), self._pick_probe(target))
        elif len(node.terms) > 1:
            self._assign_sum(node.terms, target)
        elif len(node.factors) > 1:
            self._assign_product(node.factors, target)
        elif node.operation == "^":
            self._assign_power(node.operands[0], node.operands[1], target)
        elif node.operation in ("min", "max"):  # the two sides cross within the data
            self._assign_sum([(node.operands[0], 1), (node.operands[1], -1)], target)
        else:
            self._assign_function(node.operation, node.operands[0], target)

    def _assign_parameter(self, index: int, value: Array) -> None:
        lower, upper = self.problem.lower[index], self.problem.upper[index]
        if math.isfinite(upper - lower):
            alternative = lower + self._draw_uniform(0, 1) * (upper - lower)
        else:
            alternative = lower + abs(value) if math.isfinite(lower) else upper - abs(value)
        self.values[index] = np.where((lower <= value) & (value <= upper), value, alternative)

    def _assign_sum(self, terms: list[tuple[Node, int]], target: Array) -> None:
        total = None
        for term, sign in self._order_operands(terms):
            if total is None:
                term_target = target * self._draw_mixture(
                    (0.6, 1), (0.4, self._draw_power(-1, 2.5))
                )
            elif term.has_x or not np.ptp(total, axis=1).any():
                term_target = self._draw_mixture(
                    (0.25, target - total),
                    (0.25, self._draw_sign() * total),
                    (0.5, self._draw_sign() * total * self._draw_power(-3, 2)),
                )
            else:
                term_target = self._draw_offset(total, target)
            self._assign(term, sign * term_target)
            value = sign * self._evaluate(term)
            total = value if total is None else total + value

    def _draw_offset(self, total: Array, target: Array) -> Array:
        """A constant term: the sum is 0 within the data or just outside, or its terms balance."""
        low, high = total.min(axis=1, keepdims=True), total.max(axis=1, keepdims=True)
        margin = (high - low) * self._draw_power(-3, 1)
        return self._draw_mixture(
            (0.55, -total),
            (0.1, margin - low),
            (0.1, -margin - high),
            (0.2, total * self._draw_power(-3, 1.5)),
            (0.05, target - total),
        )

    def _assign_product(self, factors: list[tuple[Node, int]], target: Array) -> None:
        """The last factor that has a free scale makes up for all the others."""
        product = np.ones_like(self.x)
        ordered = self._order_operands(factors)
        for position, (factor, exponent) in enumerate(ordered, 1):
            is_last = not any(self._has_free_scale(later) for later, _ in ordered[position:])
            self._assign(factor, (target / product) ** exponent if is_last else self._draw_scale())
            product = product * self._evaluate(factor) ** exponent

    def _assign_power(self, base: Node, exponent: Node, target: Array) -> None:
        if not base.has_x and not self._has_unknowns(base):  # as in 10^(a - b/x)
            logarithm = np.log(abs(self._evaluate(base)))
            self._assign_argument(exponent, False, np.log(abs(target)), 1 / logarithm)
            return
        if exponent.has_x and not base.has_x:  # as in a*b^x
            self._assign(exponent, self.x)
            variation = np.ptp(self._evaluate(exponent), axis=1, keepdims=True)
            self._solve(base, np.exp(self._draw_sign() * self._draw_variation() / variation))
            return
        size = self._draw_mixture(
            (0.7, self._draw_uniform(0.2, 3)), (0.3, self._draw_power(-1, 1.3))
        )
        self._assign(
            exponent, self._draw_mixture((0.6, size), (0.4, -size)) + np.zeros_like(self.x)
        )
        power = self._evaluate(exponent)
        sign = np.where(power % 2 == 1, np.sign(target), 1)
        self._assign(base, sign * abs(target) ** (1 / power))

    def _assign_function(self, name: str, argument: Node, target: Array) -> None:
        if name in (*PERIODIC, *SATURATING):
            level = np.log(abs(target)) if name == "exp" else np.zeros_like(target)
            self._assign_argument(argument, name in PERIODIC, level)
        elif name in LOGARITHM_BASES:
            inverse = LOGARITHM_BASES[name] ** target.clip(-50, 50)
            self._assign(
                argument, self._draw_mixture((0.3, inverse), (0.7, self._draw_power(-2, 3)))
            )
        elif name in ("asin", "acos"):
            self._assign(argument, self._draw_uniform(-1, 1) * self.x / abs(self.x).max())
        else:
            self._assign(argument, target**2 if name == "sqrt" else target)

    def _assign_argument(self, node: Node, is_phase: bool, level: Array, unit: Any = 1.0) -> None:
        """Scale each term's variation over the data, then offset the sum to 0 or to `level`."""
        total = np.zeros_like(self.x)
        for term, sign in sorted(node.terms, key=lambda pair: not pair[0].has_x):
            if term.has_x:
                self._assign_variation(term, is_phase, unit)
            elif is_phase or not node.has_x:
                self._assign(term, sign * (self._draw_uniform(-math.pi, math.pi) - total))
            else:
                offset = self._draw_mixture(
                    (0.5, 0), (0.25, self._draw_uniform(-5, 5)), (0.25, level)
                )
                self._assign(term, sign * (offset * unit - total))
            total = total + sign * self._evaluate(term)

    def _assign_variation(self, term: Node, is_phase: bool, unit: Any) -> None:
        has_free_scale = self._has_free_scale(term)
        self._assign(term, np.ones_like(self.x))
        if not has_free_scale:
            return
        values = self._evaluate(term)
        values = np.where(np.isfinite(values), values, values[:, -1:])
        if is_phase:
            variation, expected = np.ptp(values, axis=1, keepdims=True), self._draw_phase_range()
        else:
            variation = self._pick_probe(abs(values - np.roll(values, 1, axis=1)))
            expected = self._draw_variation()
        index, previous = self.values.popitem()  # the scale is always assigned last
        self._solve(term, self._draw_sign() * values * expected * unit / variation)
        value = self.values[index]
        if self.problem.lower[index] < 0 < self.problem.upper[index] == math.inf:
            value = self._draw_mixture(
                (0.5, abs(value)), (0.5, value)
            )  # most such rates are positive
        self.values[index] = np.where(np.isfinite(value), value, previous)

    def _solve(self, node: Node, target: Array) -> None:
        """As `_assign`, but a sum with one unknown term gets exactly its target."""
        unknown = [pair for pair in node.terms if self._has_unknowns(pair[0])]
        if len(unknown) == 1:
            others = (pair for pair in node.terms if pair is not unknown[0])
            rest = sum(sign * self._evaluate(term) for term, sign in others)
            node, target = unknown[0][0], unknown[0][1] * (target - rest)
        self._assign(node, target + np.zeros_like(self.x))

    def _order_operands(self, operands: list[tuple[Node, int]]) -> list[tuple[Node, int]]:
        """Operands that fix a scale come before those that can adapt to one."""

        def get_priority(pair: tuple[Node, int]) -> tuple[bool, bool, bool]:
            node = pair[0]
            is_linear = node.operation == "parameter" and node.value in self.problem.linear
            return self._has_free_scale(node), not node.has_x, is_linear

        return sorted(operands, key=get_priority)

    def _has_unknowns(self, node: Node) -> bool:
        return any(index not in self.values for index in node.parameters)

    def _has_free_scale(self, node: Node) -> bool:
        """Whether its unknown parameters can multiply it by any positive number."""
        if len(node.terms) > 1:
            return all(self._has_free_scale(term) for term, _ in node.terms)
        if len(node.factors) > 1:
            return any(self._has_free_scale(factor) for factor, _ in node.factors)
        if node.operation in ("^", "sqrt", "abs"):
            return self._has_free_scale(node.operands[0])
        return node.operation == "parameter" and self._has_unknowns(node)

    def _evaluate(self, node: Node) -> Array:
        return np.broadcast_to(evaluate(node, self.values, self.x), self.x.shape)

    def _pick_probe(self, values: Array) -> Array:
        columns = self.rng.integers(2, PROBE_COUNT, (self.count, 1))
        return np.take_along_axis(np.broadcast_to(values, self.x.shape), columns, axis=1)

    def _draw_mixture(self, *options: tuple[float, Any]) -> Array:
        """For each sample, one of the (probability, value) options."""
        draws, (threshold, mixture) = self._draw_uniform(0, 1), options[0]
        for probability, value in options[1:]:
            mixture, threshold = (
                np.where(draws > threshold, value, mixture),
                threshold + probability,
            )
        return mixture

    def _draw_uniform(self, low: float, high: float) -> Array:
        return self.rng.uniform(low, high, (self.count, 1))

    def _draw_power(self, low: float, high: float) -> Array:
        return 10 ** self._draw_uniform(low, high)

    def _draw_sign(self) -> Array:
        return self._draw_mixture((0.5, 1.0), (0.5, -1.0))

    def _draw_variation(self) -> Array:
        """Of an exponent between two points. A narrow peak or a sharp step needs a large one."""
        return self._draw_mixture(
            (0.65, self._draw_power(-0.7, 1)), (0.35, self._draw_power(-2, 3.5))
        )

    def _draw_phase_range(self) -> Array:
        detected = self.rng.choice(self.cycles, (self.count, 1)) + self._draw_uniform(-0.2, 0.2)
        any_resolved = self._draw_power(-1, math.log10(len(self.problem.x)))
        cycles = self._draw_mixture((0.45, detected), (0.15, detected / 2), (0.4, any_resolved))
        return 2 * math.pi * cycles

    def _draw_scale(self) -> Array:
        """For a factor whose size the model leaves open: a product of powers of x and y."""
        x, y = abs(self.x), abs(self.y)
        of_y = self._draw_mixture((0.55, y), (0.35, 1), (0.1, 1 / y))
        return (
            of_y
            * self._draw_mixture((0.6, 1), (0.2, x), (0.2, 1 / x))
            * self._draw_power(-0.7, 0.7)
        )
