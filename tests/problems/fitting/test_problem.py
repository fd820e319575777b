"""Curve fit problems, against NIST's certified values and SciPy."""

import numpy as np
import pandas as pd
import pytest
from scipy.optimize import least_squares

import detutor
from detutor.experiments.local_fits import local_fit
from detutor.problems.fitting import load_nist_datasets

DECAY = np.arange(1, 13), 3000 * np.exp(-0.3 * np.arange(1, 13)) - 0.02


def test_certified_parameters_give_the_certified_sum_of_squares():
    assert len(load_nist_datasets()) == 25
    for problem in map(detutor.problem, load_nist_datasets()):
        assert problem.fitness(problem.certified) == pytest.approx(problem.minimum, rel=1e-6), (
            problem.name
        )
        assert np.sum(problem.compute_residuals(problem.certified) ** 2) == pytest.approx(
            problem.minimum, rel=1e-6
        )


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("eckerle4", 0.0014807377364790596),
        ("enso", 979.0924706299494),
        ("rat43", 9033.287154071848),
    ],
)
def test_released_search_is_reproduced(name, expected):
    """Most of Eckerle4's first trials lie on a plateau, where rounding decides the selection."""
    run = detutor.run(detutor.setup(name, "rand1", budget=2000))
    assert run.fitness == pytest.approx(expected, rel=1e-12)


def test_nist_ranges_span_0_to_three_times_the_largest_value():
    problem = detutor.problem("Bennett5")
    assert problem.lower == pytest.approx([3 * -2523.5058043, 0, 0])
    assert problem.upper == pytest.approx([0, 3 * 50, 3 * 0.93218483193])


@pytest.mark.parametrize("name", ["misra1a", "rat43", "thurber", "mgh17", "eckerle4"])
def test_local_fit_matches_minpack(name):
    problem, start = detutor.problem(name), load_nist_datasets()[name]["starts"][1]
    expected = least_squares(
        problem.compute_residuals, start, method="lm", x_scale="jac", ftol=1e-14
    )
    assert local_fit(problem, start).fitness == pytest.approx(2 * expected.cost, rel=1e-6)


def test_run_finds_parameters_of_any_magnitude_and_sign_without_bounds():
    run = detutor.run(detutor.setup(detutor.curve(DECAY, "y = A*e^(k*x) + c"), "lshade-restarts"))
    expected = {"parameter A": 3000, "parameter c": -0.02, "parameter k": -0.3}
    assert run.scores == pytest.approx(expected, rel=1e-4)


def test_problem_uses_a_row_counter_column_as_x(tmp_path):
    rows = "".join(f"{x};{y:.6f}\n".replace(".", ",") for x, y in zip(*DECAY, strict=True))
    (tmp_path / "decay.csv").write_text(f"hour;counts\n{rows}13;\n")
    problem = detutor.problem(tmp_path / "decay.csv", model="a*exp(-b*x) + c")
    assert (
        problem.axis_names == ("hour", "counts")
        and pytest.approx(np.array(DECAY)) == problem.data.T
    )


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ((DECAY, "2*x"), "needs a parameter"),
        ((DECAY, "a*exp"), "needs brackets"),
        ((DECAY, "a*x + b", "0, 1; 0, 1; 0, 1"), "each of a and b"),
        (
            (([1, 2], [1, 2]), "a + b*x + c*x^2"),
            "3 parameters but the data has 2 points; expected at least 3",
        ),
        ((([1, 2], [1]), "a*x"), "equal length"),
        ((pd.DataFrame({"p": [1.5, 2], "q": [2.5, 1], "r": [1.5, 3]}), "a*x"), "p and q"),
        (("nelson",), "not one of NIST's"),
    ],
)
def test_curve_rejects_invalid_arguments(arguments, message):
    with pytest.raises(detutor.InputError, match=message):
        detutor.curve(*arguments)
