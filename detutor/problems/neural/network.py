"""The problem of optimizing a network's weight vector.

Pedersen and Chipperfield (2008), section 6.1.
"""

from dataclasses import dataclass, fields, replace
from functools import cached_property
from typing import Any
from weakref import WeakKeyDictionary

import numpy as np
from numpy.typing import ArrayLike

from detutor.core.formatting import format_count
from detutor.core.parameters import format_setting_value, format_value
from detutor.datasets import Dataset, decode_classes
from detutor.errors import InputError
from detutor.problems.neural import losses
from detutor.problems.neural.activation_formulas import SAMPLE_SUMS
from detutor.problems.neural.architecture import Network
from detutor.problems.neural.evaluator import DataLayout, NetworkEvaluator, bind_data
from detutor.problems.neural.minibatches import Minibatches
from detutor.problems.neural.objective import NetworkObjective
from detutor.problems.neural.python_objective import differentiate_loss, estimate_derivatives
from detutor.problems.neural.settings import (
    ACTIVATION,
    HIDDEN_LAYERS,
    INTEGER_WEIGHTS,
    LOSS,
    WEIGHT_BOUND,
)
from detutor.problems.neural.user_functions import get_function_name
from detutor.problems.problem import Array, Problem

START_RANGE = 0.05
INTEGER_START_RANGE = 1.0  # within START_RANGE, every weight would round to 0
# Within START_RANGE a network predicts one class for all rows: a plateau of the error rate.
MISCLASSIFICATION_START_RANGE = 3.0
EVALUATIONS_PER_WEIGHT = 20

# All networks on a data set share its layouts, with and without lookup tables.
_layout_cache: "WeakKeyDictionary[Dataset, dict[bool, DataLayout]]" = WeakKeyDictionary()


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class TrainingProblem(Problem):
    """Minimize the loss on `data` over the weights. `test` is scored, but never trained on."""

    network: Network
    data: Dataset
    test: Dataset | None = None

    def __post_init__(self) -> None:
        # Compiled code checks no index, and a shared layout was checked against another network.
        widths = self.data.inputs.shape[1], self.data.targets.shape[1]
        node_counts = self.network.inputs, self.network.outputs
        if widths != node_counts:
            raise InputError(
                f"the network does not fit the inputs and targets of {self.name}: it has "
                f"{node_counts} input and output nodes; expected {widths}"
            )

    @cached_property
    def _evaluator(self) -> NetworkEvaluator:
        # With integer weights a sum is often 0 but for rounding, which then decides a step node.
        # So training must round as prediction does, which uses no lookup tables.
        use_tables = not self.integer_indices
        layouts, data = _layout_cache.setdefault(self.data, {}), self.data
        if use_tables not in layouts:
            layouts[use_tables] = bind_data(
                self.network, data.inputs, data.targets, use_tables
            ).data
        return NetworkEvaluator(self.network, layouts[use_tables])

    @cached_property
    def test_problem(self) -> "TrainingProblem | None":
        """The same network on the test rows."""
        return None if self.test is None else replace(self, data=self.test, test=None)

    def __getstate__(self) -> dict[str, Any]:
        """Omit the cached layout, since LANE_COUNT may differ on the receiving machine."""
        return {field.name: getattr(self, field.name) for field in fields(self)}

    def build_objective(self) -> NetworkObjective:
        return self._evaluator.build_objective()

    def build_minibatches(self, batch_size: int) -> Minibatches:
        return self._evaluator.build_minibatches(batch_size)

    def compute_outputs(self, x: ArrayLike) -> Array:
        return self._evaluator.compute_outputs(self.round_integers(x))

    @property
    def calls_python(self) -> bool:
        return self.network.calls_python

    @property
    def has_discrete_fitness(self) -> bool:
        return losses.is_misclassification_loss(self.network.loss)

    @property
    def gradient_row_count(self) -> int:
        return self.data.row_count

    @cached_property
    def gradient_note(self) -> str:
        network, loss_label = self.network, losses.get_loss_label(self.network.loss)
        if self.has_discrete_fitness or (callable(network.loss) and not self._has_loss_gradient()):
            return (
                f"Backprop cannot move: a tiny step leaves the {loss_label} as it is, "
                "so every gradient is 0."
            )
        if not estimate_derivatives(network.apply_activation, SAMPLE_SUMS[None]).any():
            return (
                f"Backprop moves only the output weights: {network.activation_name} is flat "
                "between its jumps, so the hidden weights' gradient is 0."
            )
        if self.integer_indices:
            return "Backprop follows the gradient of real weights, and is scored on rounded ones."
        return ""

    def _has_loss_gradient(self) -> bool:
        """Differentiate the loss at arbitrary outputs, for a sample of rows."""
        targets = self.data.targets
        outputs = np.sin(1.0 + np.arange(targets.size)).reshape(targets.shape) / 2 + 0.5
        rows = [*range(0, len(targets), len(targets) // 8 + 1)]
        rows.append(int(np.abs(outputs - targets).max(axis=1).argmax()))  # for a maximum error
        return any(differentiate_loss(self.network, outputs, targets, row).any() for row in rows)

    def predict_classes(self, x: ArrayLike) -> Array:
        """Return the index of each row's predicted class, for each weight vector in `x`."""
        outputs = self.compute_outputs(x)
        return decode_classes(outputs.reshape(-1, outputs.shape[-1])).reshape(outputs.shape[:-1])

    def compute_error_rate(self, x: ArrayLike) -> float:
        """Return the fraction of misclassified rows, which the paper calls CLS."""
        return np.count_nonzero(self.predict_classes(x) != self.data.labels) / self.data.row_count

    def compute_confusion_matrix(self, x: ArrayLike) -> Array:
        """Return row counts, indexed by [true class, predicted class]."""
        class_count = len(self.data.classes)
        cell_indices = self.data.labels * class_count + self.predict_classes(x)
        return np.bincount(cell_indices, minlength=class_count**2).reshape(class_count, class_count)

    def compute_scores(self, x: Array) -> dict[str, float]:
        scores = {"error_rate": self.compute_error_rate(x)} if self.data.classes else {}
        if self.test_problem:
            scores["test_fitness"] = float(self.test_problem.fitness(x))
            test_scores = self.test_problem.compute_scores(x)
            scores |= {f"test_{name}": value for name, value in test_scores.items()}
        return scores

    @property
    def score_labels(self) -> dict[str, str]:
        labels = {"fitness": losses.get_loss_label(self.network.loss)}
        if self.data.classes:
            labels["error_rate"] = "CLS"
        test_labels = {f"test_{name}": f"test {label}" for name, label in labels.items()}
        return labels | test_labels if self.test else labels

    @property
    def title(self) -> str:
        if self.data.preprocessing:
            return f"{self.name}: {self.data.preprocessing.target.name}"
        if self.name == "xor":
            return "XOR"
        return self.name.title() if self.name.isalpha() else self.name

    @property
    def summary(self) -> str:
        rows = format_count(self.data.row_count, "row")
        holdout = f" and {self.test.row_count:,} held out" if self.test else ""
        weights = f"{self.network.weight_count:,} weights"
        if self.integer_indices:
            weights += f", integers from {self.lower[0]:g} to {self.upper[0]:g}"
        if isinstance(self.network.loss, tuple):
            weights += f", and the costs {format_setting_value(self.network.loss)}"
        return f"{self.name}: {rows}{holdout}, a {self.network.description} with {weights}"

    def get_metadata(self) -> dict[str, Any]:
        test_row_count, loss = self.test.row_count if self.test else 0, self.network.loss
        return super().get_metadata() | {
            # A pattern's test points are generated in addition, and not split off.
            "rows": self.data.row_count + (test_row_count if self.family == "data" else 0),
            "test_rows": test_row_count,
            "inputs": self.network.inputs,
            "classes": len(self.data.classes),
            "labels": list(self.data.classes),
            "notes": list(self.data.notes),
            "hidden": self.network.hidden,
            "activation": self.network.activation_name,
            "loss": get_function_name(loss) if callable(loss) else loss,
            "integer_weights": int(self.upper[0]) if self.integer_indices else 0,
            "baseline_error_rate": self.data.baseline_error_rate if self.data.classes else None,
        }


def build_training_problem(
    data: Dataset,
    hidden: Any = 4,
    activation: Any = "sigmoid",
    loss: Any = "mse",
    test: Dataset | None = None,
    integer_weights: int = 0,
) -> TrainingProblem:
    """Build the problem with the paper's bounds, initialization range and budget."""
    network = Network(
        data.inputs.shape[1],
        HIDDEN_LAYERS.validate(hidden),
        data.targets.shape[1],
        ACTIVATION.validate(activation),
        LOSS.validate(loss),
    )
    _check_loss_fits_classes(network.loss, data)
    integer_bound = INTEGER_WEIGHTS.validate(integer_weights)
    bound = np.full(network.weight_count, float(integer_bound or WEIGHT_BOUND))
    has_costs = losses.is_misclassification_loss(network.loss)
    start_range = MISCLASSIFICATION_START_RANGE if has_costs else START_RANGE
    return TrainingProblem(
        name=data.name,
        lower=-bound,
        upper=bound,
        budget=EVALUATIONS_PER_WEIGHT * network.weight_count,
        start_range=INTEGER_START_RANGE if integer_bound else start_range,
        family="data",
        never_negative=not losses.can_be_negative(network.loss),
        integer_indices=tuple(range(network.weight_count if integer_bound else 0)),
        network=network,
        data=data,
        test=test,
    )


def _check_loss_fits_classes(loss: losses.Loss, data: Dataset) -> None:
    text, class_count = format_value(format_setting_value(loss)), len(data.classes)
    if (loss == "cross-entropy" or losses.is_misclassification_loss(loss)) and not class_count:
        raise InputError(f"loss {text} needs classes, but {data.name} has a continuous target")
    if isinstance(loss, tuple) and len(loss) != class_count:
        raise InputError(
            f"loss {text} is a {len(loss)} × {len(loss)} cost matrix; expected {class_count} × "
            f"{class_count}, for the classes of {data.name} in the order "
            f"{format_value(', '.join(data.classes), str)}"
        )
