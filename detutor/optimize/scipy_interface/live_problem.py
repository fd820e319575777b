"""The problem of a run in progress. It calls the user's functions, and records their values."""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from detutor.optimize.scipy_interface.recording import Recording
from detutor.optimize.scipy_interface.run_setup import ScipyProblem, TrialSource
from detutor.optimize.scipy_interface.user_functions import (
    ConstraintCaller,
    ObjectiveCaller,
    convert_value,
)
from detutor.problems.callback_objective import (
    CallbackObjective,
    ValueQueue,
    create_objective,
    create_value_queue,
    stack_batch,
)
from detutor.problems.problem import Array


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class LiveProblem(ScipyProblem):
    """The objective function is not called at an infeasible point."""

    recording: Recording
    objective_caller: ObjectiveCaller
    constraint_caller: ConstraintCaller
    build_trial: TrialSource

    @property
    def is_vectorized(self) -> bool:
        return self.recording.settings.is_deferred

    def build_batch_objective(
        self, get_upcoming_points: Callable[[], ArrayLike]
    ) -> CallbackObjective:
        exchange = np.zeros(self.dimensions + 1)
        if self.is_vectorized:
            queue = create_value_queue()
            values = self._generate_batched_values(exchange, queue, get_upcoming_points)
            return create_objective(values.__next__, exchange, queue)
        return create_objective(self._build_point_evaluator(exchange), exchange)

    def _build_point_evaluator(self, exchange: Array) -> Callable[[], float]:
        caller, x = self.objective_caller, exchange[:-1]
        function, copy_point, log_value = caller.function, x.copy, self.recording.values.append
        measure_point, trial_violations = (
            self.constraint_caller.measure_point,
            self.trial_violations,
        )
        log_violations = self.recording.violations.fromlist

        def evaluate_point() -> float:
            value = function(copy_point())
            log_value(value := value if isinstance(value, float) else convert_value(value))
            caller.call_count += 1
            return value

        def evaluate_constrained_point() -> float:
            log_violations(violations := measure_point(x))
            trial_violations[:] = violations
            exchange[-1] = total_violation = sum(violations)
            if total_violation == 0:
                return evaluate_point()
            log_value(math.nan)
            return math.nan

        return evaluate_constrained_point if self.is_constrained else evaluate_point

    def _generate_batched_values(
        self, exchange: Array, queue: ValueQueue, get_upcoming_points: Callable[[], ArrayLike]
    ) -> Iterator[float]:
        x, recording = exchange[:-1], self.recording
        while True:
            points = stack_batch(self, x, get_upcoming_points())
            if not self.is_constrained:
                recording.values.fromlist(values := self.objective_caller.evaluate_points(points))
                yield from queue.defer(np.array(values))
                continue
            violations = self.constraint_caller.measure_points(points)
            is_feasible = ~violations.any(axis=1)
            feasible_values = iter(self.objective_caller.evaluate_points(points[is_feasible]))
            recording.violations.frombytes(violations.tobytes())
            for row in violations.tolist():
                self.trial_violations[:], exchange[-1] = row, sum(row)
                recording.values.append(value := math.nan if any(row) else next(feasible_values))
                yield value

    def create_trial_source(self) -> TrialSource:
        build_trial, log_trial = self.build_trial, self.recording.trials.frombytes

        def build_and_record_trial(target: int, population: Array) -> Array:
            trial = build_trial(target, population)
            log_trial(trial.tobytes())
            return trial

        return build_and_record_trial
