"""Fits under default settings, against SciPy's `curve_fit` started at the true parameters."""

import numpy as np
import pytest
from laboratory_tables import FAMILIES, evaluate_model, generate_table
from scipy.optimize import least_squares

import detutor
from detutor.problems.fitting import load_nist_datasets

X = np.linspace(0, 10, 60)
NOISE = np.random.default_rng(0).normal(0, 0.02, len(X))


def fit_curve(x, y, model, bounds=""):
    return detutor.run(detutor.setup(detutor.curve((x, y), model, bounds))).fit


@pytest.mark.slow
def test_run_reaches_scipys_sum_of_squares_on_98_percent_of_306_tables():
    tables = [generate_table(family, seed) for family in FAMILIES for seed in range(9)]
    misses = [
        table.family
        for table in tables
        if not fit_curve(table.x, table.y, table.model).sum_of_squares
        <= 1.01 * table.fit_with_scipy()[2]
    ]
    assert len(FAMILIES) >= 20 and len(tables) >= 300
    assert len(misses) <= 0.02 * len(tables), misses


@pytest.mark.slow
@pytest.mark.parametrize(
    "family", ["arrhenius", "gaussian", "damped", "quadratic", "diode", "two peaks", "two decays"]
)
def test_run_reports_scipys_parameters_and_standard_errors(family):
    table = generate_table(family, seed=100)
    parameters, errors, _ = table.fit_with_scipy()
    run = detutor.run(detutor.setup(detutor.curve((table.x, table.y), table.model)))
    for name, value in parameters.items():
        assert abs(run.scores[f"parameter {name}"] - value) < 0.01 * errors[name]
    assert run.fit.standard_errors == pytest.approx(errors, rel=0.02, abs=0)
    printed = {name: float(run.fit.format_value(name)) for name in parameters}
    residuals = table.y - evaluate_model(table.model, table.x, printed)
    assert residuals @ residuals == pytest.approx(run.fitness, rel=1e-3, abs=0)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("name", "model", "sum_of_squares", "parameters"),
    [
        ("arrhenius", "k = A*exp(-B/T)", 1.1726e-4, [2.3175e9, 7548.7]),
        ("spectral-line", "a*exp(-(x-m)^2/(2*s^2)) + c", 3037.7, [863.69, 111.41, 656.288, 1.1045]),
        ("sales-by-year", "ax^2+bx+c", 1318.4, [3.00214, -12068.0, 1.21279e7]),
        (
            "damped-oscillation",
            "a*exp(-b*t)*cos(w*t+p)",
            2.0292,
            [12.101, 0.30386, 0.29735, 4.3993],
        ),
        ("cooling", "a*exp(-time/b) + c", 1.7310, [67.831, 13.945, 21.801]),
    ],
)
def test_run_fits_reference_tables(shared, name, model, sum_of_squares, parameters):
    problem = detutor.problem(shared / "inputs" / "fits" / f"{name}.csv", model=model)
    run = detutor.run(detutor.setup(problem))
    assert [run.fitness, *run.x] == pytest.approx([sum_of_squares, *parameters], rel=1e-4)
    assert (problem.lower < run.x).all() and (run.x < problem.upper).all()


@pytest.mark.slow
@pytest.mark.parametrize("name", load_nist_datasets())
def test_pilot_reaches_nists_certified_fit_without_nists_ranges(name):
    data = load_nist_datasets()[name]
    pilot = detutor.curve((data["x"], data["y"]), data["model"]).solver.pilot
    assert pilot.sum_of_squares <= data["sum_of_squares"] * (1 + 1e-5)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("model", "equivalent", "canonical"),
    [
        ("a*cos(w*x + p)", [-2, 0.3 + 41 * np.pi, 3], [2, 0.3, 3]),
        ("a*sin(w*x + p)", [2, 0.3, -3], [2, np.pi - 0.3, 3]),
        ("a*cos(w*x + p)^2 + c", [-2, 3, 0.3 - np.pi / 2, 1], [2, 1, 0.3, 1]),
        ("a*sin(2*pi*(x - m)/T)", [2, 41, 4], [2, 1, 4]),
        ("a*exp(-((x - m)/s)^2)", [2, 5, -1], [2, 5, 1]),
        ("a*exp(-x/s) + b*exp(-x/t)", [1, 2, 5, 0.5], [2, 1, 0.5, 5]),
    ],
)
def test_solver_returns_the_canonical_form(model, equivalent, canonical):
    names = detutor.curve((X, X), model, "0, 1").parameter_names
    y = evaluate_model(model, X, dict(zip(names, equivalent, strict=True)))
    solver = detutor.curve((X, y), model).solver
    for result in (solver.pilot, solver.refine_parameters(np.array(equivalent, float))):
        assert [*result.parameters.values()] == pytest.approx(canonical, abs=1e-6)


def test_run_names_an_active_bound_and_does_not_call_it_the_best_fit():
    y = 5 * np.exp(-0.8 * X) + 1 + NOISE
    fit = fit_curve(X, y, "a*exp(-k*x) + c", "k: 0, 0.5; c < 0.7")
    expected = least_squares(
        lambda p: p[0] * np.exp(-p[2] * X) + p[1] - y, [4, 0, 0.4], bounds=(-9, [9, 0.7, 0.5])
    )
    assert [*fit.parameters.values()] == pytest.approx(expected.x, rel=1e-5)
    assert fit.active_bounds == {"c": "upper", "k": "upper"}
    assert "k is on its upper bound, 0.5" in repr(fit) and "best fit" not in repr(fit).lower()
    assert fit_curve(X, y, "a*exp(-k*x) + c", "k: 0, 5; c = 1").title == "Best fit"


def test_run_names_parameters_that_the_data_do_not_determine():
    fit = fit_curve(X + 300, 4e3 * np.exp(-2000 / (X + 300)) + NOISE, "A*exp(-E/(R*x))")
    assert fit.warnings == ["The data do not determine E and R: other values fit as well."]
    assert np.isfinite(fit.standard_errors["A"])


@pytest.mark.slow
def test_run_finds_a_narrow_peak_and_a_fast_wave_among_many_points():
    rng = np.random.default_rng(1)
    x = np.sort(rng.uniform(400, 800, 20_000))
    peak = 2 * np.exp(-(((x - 589.3) / 0.4) ** 2)) + rng.normal(10, 1, len(x))
    fit = detutor.curve((x, peak), "a*exp(-((x - m)/s)^2) + c").solver.pilot
    assert fit.parameters["m"] == pytest.approx(589.3, abs=0.2)
    wave = np.sin(31.4 * x) + rng.normal(0, 1, len(x))
    assert detutor.curve((x, wave), "a*sin(w*x + p)").solver.pilot.parameters["w"] == (
        pytest.approx(31.4, abs=1e-3)
    )


def test_curve_rejects_a_model_that_is_undefined_on_the_data():
    with pytest.raises(detutor.InputError, match=r"undefined at some point.*x runs from 0 to 10"):
        detutor.curve((X, X), "a + b*log(x)")


def test_race_compares_unrefined_results():
    problem = detutor.curve((X, 5 * np.exp(-0.8 * X) + NOISE), "a*exp(-k*x) + c")
    setups = {name: detutor.setup(problem, name, budget=3000) for name in ("rand1", "random")}
    runs = detutor.race(setups, runs=3).runs
    assert (
        max(run.fitness for run in runs["rand1"]) < min(run.fitness for run in runs["random"]) / 2
    )
