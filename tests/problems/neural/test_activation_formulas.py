"""Typed activations: their values in SIMD and in NumPy, their derivatives, and invalid text."""

import math

import numpy as np
import pytest

import detutor
from detutor.problems.neural.activation_formulas import assemble_activation, evaluate_activation
from detutor.problems.neural.activation_machine import differentiate_activation

erf = np.vectorize(math.erf)
FORMULAS = {
    "x": lambda x: x,
    "-X": lambda x: -x,
    "x/(1+abs(x))": lambda x: x / (1 + abs(x)),
    "1/(1 + np.exp(-x))": lambda x: 1 / (1 + np.exp(-x)),
    "log(1+exp(x))": lambda x: np.logaddexp(0, x),
    "log(exp(2x) + 1) - exp(2x)/(1 + exp(2x))": lambda x: (
        np.logaddexp(0, 2 * x) - 1 / (1 + np.exp(-2 * x))
    ),
    "log(2 + exp(x))": lambda x: np.logaddexp(math.log(2), x),
    "x*tanh(ln(1+e^x))": lambda x: x * np.tanh(np.logaddexp(0, x)),
    "(exp(x)-exp(-x))/(exp(x)+exp(-x))": np.tanh,
    "sinh(x)/cosh(x)": np.tanh,
    "exp(-x²)": lambda x: np.exp(-(x**2)),
    "0.5x(1 + erf(x/√(2)))": lambda x: 0.5 * x * (1 + erf(x / 2**0.5)),
    "erfc(x)": lambda x: 1 - erf(x),
    "x*sigmoid(x) + sigmoid(1)": lambda x: x / (1 + np.exp(-x)) + 1 / (1 + math.exp(-1)),
    "max(0.01*x, x)": lambda x: np.where(x > 0, x, 0.01 * x),
    "relu(x) + min(exp(x) - 1, 0)": lambda x: np.where(x > 0, x, np.expm1(x)),
    "max(x, 0)^1.5": lambda x: np.maximum(x, 0) ** 1.5,
    "sqrt(relu(x))": lambda x: np.maximum(x, 0) ** 0.5,
    "sign(x)*log10(1+abs(x))": lambda x: np.sign(x) * np.log10(1 + abs(x)),
    "log2(x^2 + 1e-6)": lambda x: np.log2(x**2 + 1e-6),
    "x**3 - 2x^5/7 + x^0": lambda x: x**3 - 2 * x**5 / 7 + 1,
    "(2 + x^2)^-3": lambda x: (2 + x**2) ** -3.0,
    "(1+abs(x))^sin(x)": lambda x: (1 + abs(x)) ** np.sin(x),
    "arctan(x)": np.arctan,
    "cos(x) + tan(tanh(x))": lambda x: np.cos(x) + np.tan(np.tanh(x)),
    "asin(0.9*tanh(x)) - 2acos(0.5*sin(x))": lambda x: (
        np.arcsin(0.9 * np.tanh(x)) - 2 * np.arccos(0.5 * np.sin(x))
    ),
    "floor(x)/2 + step(x - 1)": lambda x: np.floor(x) / 2 + (x > 1),
    "tanh(softplus(-x/3))": lambda x: np.tanh(np.logaddexp(0, -x / 3)),
    "exp(x/40) + 0 + 1": lambda x: np.exp(x / 40) + 1,
    "sin(2x)": lambda x: np.sin(2 * x),
}
MAGNITUDES = np.geomspace(1.1e-3, 150, 70).astype(np.float32).astype(float)
SUMS = np.concatenate([-MAGNITUDES, MAGNITUDES])


@pytest.mark.parametrize("formula", FORMULAS)
def test_formula_agrees_with_numpy_in_every_implementation(formula):
    function = FORMULAS[formula]
    data = detutor.Dataset("sums", SUMS[:, None], np.zeros((len(SUMS), 1)))
    problem = detutor.problem(data, hidden=1, activation=formula)
    outputs = problem.compute_outputs([1, 0, 1, 0])[:, 0]
    assert outputs == pytest.approx(
        function(SUMS), rel=1e-4, abs=3e-5 if "in(" in formula or "cos(" in formula else 2e-6
    )
    assert evaluate_activation(formula, SUMS) == pytest.approx(function(SUMS), rel=1e-9, abs=1e-12)

    program, sums = assemble_activation(formula), SUMS[np.abs(SUMS) < 20]
    with np.errstate(all="ignore"):
        values, derivatives = np.array([differentiate_activation(program, z) for z in sums]).T
    assert values == pytest.approx(function(sums), rel=1e-9, abs=1e-12)
    differences = (function(sums + 1e-7) - function(sums - 1e-7)) / 2e-7
    assert derivatives == pytest.approx(differences, rel=1e-5, abs=1e-6)


@pytest.mark.parametrize(
    ("activation", "message"),
    [
        ("swish", "one of sigmoid, tanh, sine, step, relu.*'swish' is not x"),
        ("x*y", "'y' is not x"),
        ("x +", "missing"),
        ("", "from 1 to 500 characters"),
        ("step(2)", "does not contain x"),
        ("relu(x, 2)", "takes 1 argument"),
        ("exp", r"needs brackets, as in exp\(x\)"),
        ("log(x)", "undefined at x = -4.99"),
        ("__import__('os')", "not arithmetic"),
        (3, "not 3"),
        (None, "not None"),
    ],
)
def test_invalid_activation_names_the_cause(activation, message):
    with pytest.raises(detutor.InputError, match=message):
        detutor.problem("xor", activation=activation)


def test_nested_rewrites_share_their_operands():
    formula = "sinh(" * 19 + "x" + ")" * 19
    assert assemble_activation(formula).value_register == 5 * 19
