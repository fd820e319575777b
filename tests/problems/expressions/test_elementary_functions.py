"""The block machine's functions, against NumPy in extended precision and on special values."""

import numpy as np
import pytest
from scipy import special

from detutor.problems.expressions.block_compiler import bind_model
from detutor.problems.fitting.model import parse_model

MAX_ULP_ERROR = 4
TINY, HUGE = np.finfo(float).smallest_normal, np.finfo(float).max
SPECIAL_VALUES = [
    0,
    5e-324,
    TINY / 3,
    TINY,
    0.5,
    1,
    2,
    3,
    709.78,
    709.79,
    710.4,
    745.1,
    745.2,
    HUGE,
]
SPECIAL_VALUES = np.array([*SPECIAL_VALUES, *np.negative(SPECIAL_VALUES), np.inf, -np.inf, np.nan])
FUNCTIONS = ["exp", "log", "log10", "log2", "sqrt", "abs", "floor", "sin", "cos", "tan", "arcsin"]
FUNCTIONS += ["arccos", "arctan", "sinh", "cosh", "tanh"]


def evaluate_model(text, parameters, x):
    return bind_model(parse_model(text).code, x).evaluate_curves(np.array(parameters, float))


def generate_arguments():
    rng = np.random.default_rng(0)
    signs = rng.choice([-1, 1], 20_000)
    multiples_of_half_pi = np.rint(10 ** rng.uniform(0, 9, 20_000)) * np.longdouble(np.pi / 2)
    return np.concatenate(
        [
            SPECIAL_VALUES,
            [
                45.553093477052,
                14461176.67027838,
                2.0**27,
                1e22,
            ],  # hard to reduce modulo π
            signs * 10 ** rng.uniform(-324, 308, 20_000),
            signs * 10 ** rng.uniform(-3, 3, 20_000),
            1 + signs * 10 ** rng.uniform(-16, 0, 20_000),
            rng.uniform(-750, 750, 20_000),
            signs * multiples_of_half_pi.astype(float),
        ]
    )


def assert_within_ulps(actual, exact, max_error=MAX_ULP_ERROR):
    """A curve is NaN wherever it is not finite."""
    rounded = exact.astype(float)
    is_finite = np.isfinite(rounded)
    np.testing.assert_array_equal(np.isfinite(actual), is_finite)
    ulps = np.spacing(np.abs(rounded[is_finite]).clip(max=HUGE / 2))
    assert (np.abs(actual - exact)[is_finite] / ulps).max() <= max_error


@pytest.mark.parametrize("name", FUNCTIONS)
@np.errstate(all="ignore")
def test_function_is_accurate_over_its_whole_range(name):
    x = generate_arguments()
    max_error = (
        2 * MAX_ULP_ERROR if name in ("tan", "sinh", "cosh") else MAX_ULP_ERROR
    )  # several functions
    exact = getattr(np, name)(x.astype(np.longdouble))
    assert_within_ulps(evaluate_model(f"{name}(k*x)", [1], x), exact, max_error)


@pytest.mark.parametrize("name", FUNCTIONS)
@np.errstate(all="ignore")
def test_infinite_intermediate_value_has_the_right_sign(name):
    expected = np.arctan(getattr(np, name)(SPECIAL_VALUES))
    actual = evaluate_model(f"arctan({name}(k*x))", [1], SPECIAL_VALUES)
    np.testing.assert_allclose(actual, expected, rtol=1e-14, atol=1e-323)


@pytest.mark.parametrize("name", ["erf", "erfc"])
def test_error_function_matches_scipy(name):
    x = np.append(SPECIAL_VALUES, np.linspace(-6, 26, 200))
    expected = getattr(special, name)(x)
    np.testing.assert_allclose(evaluate_model(f"{name}(k*x)", [1], x), expected, 1e-13, 1e-323)


@pytest.mark.parametrize("text", ["x^p*k", "(k*x)^p", "(k*x + 0)^p"])
@np.errstate(all="ignore")
def test_power_is_accurate_up_to_overflow(text):
    rng = np.random.default_rng(1)
    for exponent in [*rng.choice([-1, 1], 40) * 10 ** rng.uniform(-3, 12, 40), 127.9, 3, -2]:
        x = np.exp(rng.uniform(-750, 750, 2000) / exponent * 10 ** rng.uniform(-2, 0, 2000).round())
        exact = x.astype(np.longdouble) ** np.longdouble(exponent)
        assert_within_ulps(evaluate_model(text, [1, exponent], x), exact)


@np.errstate(all="ignore")
def test_power_matches_numpy_on_special_values():
    expected = np.arctan(SPECIAL_VALUES ** SPECIAL_VALUES[:, None])
    of_x = evaluate_model("arctan(x^p)", SPECIAL_VALUES[:, None], SPECIAL_VALUES)
    of_parameter = evaluate_model("arctan(p^x)", SPECIAL_VALUES[:, None], SPECIAL_VALUES)
    for actual in (of_x, of_parameter.T):
        np.testing.assert_allclose(actual, expected, rtol=1e-14, atol=1e-323)


@pytest.mark.parametrize("exponent", [0, 0.5, 1, 1.5, 2, 3, 6, 7.5, 12, 13, 1 / 3, -0.5, -1, -12])
@np.errstate(all="ignore")
def test_constant_power_is_accurate(exponent):
    x = np.append(np.random.default_rng(2).normal(0, 30, 2000), 0)
    exact = x.astype(np.longdouble) ** np.longdouble(exponent)
    actual = evaluate_model(f"(k*x)^({exponent})", [1], x)
    assert_within_ulps(actual, exact, max(abs(exponent), MAX_ULP_ERROR))


@pytest.mark.parametrize(("name", "function"), [("min", np.minimum), ("max", np.maximum)])
def test_extremum_propagates_nan_from_either_side(name, function):
    expected = np.arctan(function(SPECIAL_VALUES, SPECIAL_VALUES[:, None]))
    for text in (f"arctan({name}(x, p))", f"arctan({name}(p, x))"):
        actual = evaluate_model(text, SPECIAL_VALUES[:, None], SPECIAL_VALUES)
        np.testing.assert_allclose(actual, expected, rtol=1e-14)
