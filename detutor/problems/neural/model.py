"""Trained networks: saving, loading, and prediction on new rows."""

import warnings
from collections.abc import Callable, Sequence
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from detutor.core import serialization
from detutor.core.atomic_io import write_atomically
from detutor.core.parameters import format_value
from detutor.datasets import decode_classes
from detutor.datasets.inference import read_input_batches
from detutor.datasets.preprocessing import Preprocessing, StandardScaler, deserialize_preprocessing
from detutor.errors import InputError
from detutor.problems.control.cart_pole import CartPoleProblem
from detutor.problems.neural.architecture import Network
from detutor.problems.neural.evaluator import bind_data
from detutor.problems.neural.network import TrainingProblem
from detutor.problems.neural.settings import ACTIVATION, HIDDEN_LAYERS, LOSS
from detutor.problems.neural.user_functions import MissingFunction, get_function_name
from detutor.problems.problem import Array, Problem

MODEL_FORMAT = "detutor network"
MODEL_VERSION = 2  # version 1 does not store the format of the training table


@dataclass(frozen=True, eq=False, repr=False)
class Model:
    """A trained network with its preprocessing, as `detutor.model` and `load_model` return it.

    Attributes
    ----------
    network : Network
    weights : ndarray of shape (weight_count,)
    classes : sequence of str
        Empty for a continuous target.
    preprocessing : Preprocessing or None
        None if the training data were numeric arrays, and not a table.
    """

    network: Network
    weights: Array
    classes: Sequence[str]
    preprocessing: Preprocessing | None

    def predict(self, rows: Any, decimal: str | None = None) -> Array:
        """Predict the target of each row.

        Parameters
        ----------
        rows : DataFrame, str, Path or array_like of shape (row_count, inputs)
            A table or its path, which is parsed as the training table was. An array if the model
            has no preprocessing.
        decimal : {".", ","}, optional
            The decimal mark, if it differs from the training table's.

        Returns
        -------
        ndarray of shape (row_count,)
            Class labels, or values in the target's unit. A regression without preprocessing has
            shape (row_count, outputs).

        Examples
        --------
        >>> xor = detutor.problem("xor")
        >>> detutor.model(xor, xor.upper).predict([[1, 2], [3, 4]]).shape
        (2,)
        """
        if self.preprocessing:
            batches = read_input_batches(rows, self.preprocessing, decimal)
        else:
            batches = iter([_convert_to_finite_array(rows, "rows")])
        # Without lookup tables, a row's prediction does not depend on the other rows.
        evaluators = (bind_data(self.network, batch, use_lookup_tables=False) for batch in batches)
        outputs = np.vstack([evaluator.compute_outputs(self.weights) for evaluator in evaluators])
        if self.classes:
            return np.array(self.classes)[decode_classes(outputs)]
        target = self.preprocessing and self.preprocessing.target
        if isinstance(target, StandardScaler):
            return outputs[:, 0] * target.sd + target.mean
        return outputs

    def __repr__(self) -> str:
        return f"<Model: a {self.network.description}>"

    def to_json(self) -> str:
        stubs: dict[str, Any] = {
            parameter: {"function": name} for parameter, name in self._function_names.items()
        }
        stored = replace(self, network=replace(self.network, **stubs))
        content = asdict(stored) | {"weights": self.weights.tolist()}
        return serialization.serialize_document(MODEL_FORMAT, content, MODEL_VERSION)

    def save(self, path: str | Path) -> None:
        """Write the model as JSON, for `load_model` to read.

        A Python function cannot be stored. A warning then says what `load_model` must be given.

        Parameters
        ----------
        path : str or Path
            An existing file is replaced.
        """
        write_atomically(Path(path).resolve(), self.to_json().encode(), replace=True)
        for parameter, name in self._function_names.items():
            call = f"detutor.load_model({str(path)!r}, {parameter}={name})"
            need = "Load it" if parameter == "activation" else "Prediction needs none; or load it"
            message = f"the {parameter} function {name} cannot be stored. {need} with {call}"
            warnings.warn(message, stacklevel=2)

    @property
    def _function_names(self) -> dict[str, str]:
        """The names of the network's Python functions, by parameter."""
        values = vars(self.network).items()
        return {key: get_function_name(value) for key, value in values if callable(value)}


def model(problem: Problem, x: Array) -> Model:
    """Return the trained network that a point of a training problem represents.

    Parameters
    ----------
    problem : TrainingProblem or CartPoleProblem
        A cart-pole's network predicts one number from a state, and a positive one pushes right.
    x : array_like of shape (weight_count,)
        The weight vector, such as a run's `x`.

    Returns
    -------
    Model

    Examples
    --------
    >>> cancer = detutor.problem("cancer")
    >>> trained = detutor.model(cancer, detutor.run(detutor.setup(cancer, "joker")).x)
    >>> trained.predict(cancer.data.inputs[:1]).tolist()
    ['benign']
    """
    if isinstance(problem, CartPoleProblem):
        return Model(problem.network, problem.round_integers(x), (), None)
    if not isinstance(problem, TrainingProblem):
        raise InputError(f"problem must be a network training problem, not {problem.name}")
    return Model(
        problem.network,
        problem.round_integers(x),
        problem.data.classes,
        problem.data.preprocessing,
    )


def load_model(
    path: str | Path,
    activation: Callable[[Array], Array] | None = None,
    loss: Callable[[Array, Array], float] | None = None,
) -> Model:
    """Load a network that `Model.save`, `detutor run --save` or a page has saved.

    Parameters
    ----------
    path : str or Path
    activation : callable, optional
        Required if the network was trained with a Python function as its activation.
    loss : callable, optional
        Its loss, if that was a Python function. Prediction does not need it.

    Returns
    -------
    Model

    Examples
    --------
    >>> xor = detutor.problem("xor")
    >>> detutor.model(xor, detutor.run(detutor.setup(xor, budget=2000)).x).save("network.json")
    >>> detutor.load_model("network.json")
    <Model: a 2-16-1 sine network>
    """
    document = serialization.parse_document(MODEL_FORMAT, Path(path).read_bytes(), MODEL_VERSION)
    try:
        serialized = document["preprocessing"]
        if serialized and document["version"] == 1:
            serialized["layout"] = {"has_header": serialized["has_header"]}
        weights = _convert_to_finite_array(document["weights"], "weights")
        network = _read_network(document["network"])
        preprocessing = deserialize_preprocessing(serialized) if serialized else None
        loaded = Model(network, weights, document["classes"], preprocessing)
        _check_consistency(loaded)
    except InputError as error:
        raise InputError(f"{path} is damaged: {error}") from None
    except (KeyError, TypeError) as error:
        raise InputError(f"{path} is damaged: {error!r}") from None
    return replace(loaded, network=_restore_functions(network, activation, loss, path))


def _read_network(fields: Any) -> Network:
    stored = Network(**fields)
    hidden = stored.hidden if isinstance(stored.hidden, list) else [stored.hidden]
    sizes = stored.inputs, *hidden, stored.outputs
    if not all(type(size) is int and size > 0 for size in sizes):
        raise InputError(f"the layer sizes must be positive integers, not {format_value(sizes)}")
    activation, loss = (
        MissingFunction(format_value(value["function"], str)) if isinstance(value, dict) else value
        for value in (stored.activation, stored.loss)
    )
    return replace(
        stored,
        hidden=HIDDEN_LAYERS.validate(hidden),
        activation=ACTIVATION.validate(activation),
        loss=LOSS.validate(loss),
    )


def _restore_functions(network: Network, activation: Any, loss: Any, path: str | Path) -> Network:
    if callable(network.activation) and activation is None:
        raise InputError(
            f"the activation of {path} is the Python function {network.activation_name}, which "
            f"cannot be stored; expected load_model(path, activation={network.activation_name})"
        )
    for parameter, function in (("activation", activation), ("loss", loss)):
        if function is None:
            continue
        if not callable(stored := getattr(network, parameter)):
            raise InputError(f"{path} stores its {parameter}, {stored!r}; expected no {parameter}")
        if not callable(function):
            raise InputError(f"{parameter} must be a function, not {format_value(function)}")
        network = replace(network, **{parameter: function})
    return network


def _convert_to_finite_array(values: Any, name: str) -> Array:
    try:
        array = np.asarray(values, float)
    except (ValueError, TypeError, OverflowError):
        raise InputError(
            f"{name} must be an array of numbers, not {format_value(values)}"
        ) from None
    if (invalid_values := array[~np.isfinite(array)]).size:
        raise InputError(f"{name} contains {invalid_values[0]}, which is not a finite number")
    return array


def _check_consistency(loaded: Model) -> None:
    network, preprocessing, classes = loaded.network, loaded.preprocessing, loaded.classes
    if loaded.weights.shape != (network.weight_count,):
        raise InputError(
            f"weights must have shape ({network.weight_count},), not {loaded.weights.shape}"
        )
    class_count = max(network.outputs, 2)
    if not isinstance(classes, list) or len(classes) not in (0, class_count):
        raise InputError(
            f"classes must be a list of 0 or {class_count} labels, not {format_value(classes)}"
        )
    if not preprocessing:
        return
    widths = preprocessing.width, preprocessing.target.width
    if widths != (network.inputs, network.outputs):
        raise InputError(
            f"preprocessing encodes {widths[0]} inputs and {widths[1]} outputs; "
            f"expected {network.inputs} and {network.outputs}"
        )
    if classes != (labels := list(getattr(preprocessing.target, "labels", []))):
        raise InputError(
            f"classes must equal the target's labels {format_value(labels)}, "
            f"not {format_value(classes)}"
        )
