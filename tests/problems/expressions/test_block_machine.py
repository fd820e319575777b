"""Compiled models and their sums of squares, against NumPy."""

import json
import os
import subprocess
import sys

import numpy as np
import pytest
from laboratory_tables import evaluate_model, generate_table

import detutor
from detutor.compiler import compiled
from detutor.compiler.linking import link_objective
from detutor.problems.expressions.block_compiler import bind_model
from detutor.problems.expressions.bytecode import DIVIDE, EXP, LOG, SIN, SQRT
from detutor.problems.fitting.model import parse_model

TEMPLATES = (
    *("({} + {})", "({} - {})", "{}*{}", "{}*{}", "{}/({})", "(-{})", "({})^2", "({})^(-3)"),
    *("exp({})", "sin({})", "cos({})", "tanh({})", "arctan({})", "abs({})^({})", "min({}, {})"),
    *(
        "max({}, {})",
        "sqrt(abs({}))",
        "log(abs({}))",
        "cosh({})",
        "erf({})",
        "(x/a)^({})",
        "b^({})",
    ),
)


def generate_expression(rng, depth, subexpressions):
    """Earlier subexpressions recur, so that they are shared."""
    if depth == 0 or rng.random() < 0.1:
        return rng.choice(["x", "x", "a", "b", "c", "1.5", *subexpressions[-2:]])
    template = rng.choice(TEMPLATES[:5] if rng.random() < 0.4 else TEMPLATES)
    operands = [
        generate_expression(rng, depth - 1, subexpressions) for _ in range(template.count("{"))
    ]
    subexpressions.append(f"({template.format(*operands)})")
    return subexpressions[-1]


def test_random_models_match_numpy():
    rng, model_count = np.random.default_rng(0), 0
    while model_count < 300:
        text = generate_expression(rng, rng.integers(1, 5), [])
        try:
            model = parse_model(text)
        except detutor.InputError:  # it is too long, or lacks x or a parameter
            continue
        model_count += 1
        x, values = rng.uniform(0.1, 3, 300), rng.uniform(0.3, 2, (2, len(model.names)))
        curves = bind_model(model.code, x).evaluate_curves(values)
        for curve, parameters in zip(curves, values, strict=True):
            expected = evaluate_model(text, x, dict(zip(model.names, parameters, strict=True)))
            nearby = evaluate_model(
                text, x * (1 + 1e-12), dict(zip(model.names, parameters * (1 - 1e-12), strict=True))
            )
            with np.errstate(all="ignore"):
                is_well_conditioned = np.abs(nearby - expected) <= 1e-8 * np.abs(expected)
                is_checked = is_well_conditioned & np.isfinite(expected)
            np.testing.assert_allclose(
                curve[is_checked], expected[is_checked], 1e-9, 1e-14, err_msg=text
            )


def test_division_under_a_jump_or_a_root_is_exact():
    divisors = np.arange(1.0, 200)  # 49 · (1/49) is below 1
    for text, expected in (("floor(x/a)", 1), ("sqrt(x/a - 1)", 0), ("(x/a - 1)^0.3", 0)):
        curves = bind_model(parse_model(text).code, divisors).evaluate_curves(divisors[:, None])
        assert (curves.diagonal() == expected).all(), text


def test_subexpressions_are_shared_and_hoisted():
    code = parse_model("a*exp(-x^3/sqrt(t)) + exp(-x^3/sqrt(t))^2*sin(x) + log(b)").code
    opcodes = code.instructions[code.loop_start :, 0].tolist()
    assert opcodes.count(EXP) == 1 and not {SQRT, LOG, SIN, DIVIDE} & {*opcodes}


@pytest.mark.parametrize("point_count", [3, 15, 16, 17, 33, 255, 256, 257, 1000])
def test_sum_of_squares_matches_numpy_for_any_point_count(point_count):
    rng = np.random.default_rng(point_count)
    x, y = rng.uniform(1, 5, (2, point_count))
    problem = detutor.curve((x, y), "a*log(x - b)", "-3, 3")
    expected = np.sum((2 * np.log(x - 0.5) - y) ** 2)
    assert problem.fitness([2, 0.5]) == pytest.approx(expected, rel=1e-13)
    assert np.isnan(problem.fitness([2, x.min()]))


@compiled
def evaluate_with_limits(objective, x, limits, values):
    for k in range(len(limits)):
        values[k] = objective.fitness(x, limits[k])


def test_sum_terminates_early_only_above_the_limit():
    x = np.linspace(0, 5, 5000)
    y = np.exp(-x) + np.random.default_rng(0).normal(0, 0.01, len(x))
    problem, parameters = detutor.curve((x, y), "a*exp(-b*x)", "0, 3"), np.array([1.001, 1.0])
    total = problem.fitness(parameters)
    limits, values = np.array([0.5 * total, np.nextafter(total, 0), total]), np.empty(3)
    evaluate_with_limits(link_objective(problem.build_objective()), parameters, limits, values)
    assert limits[0] < values[0] < 0.7 * total
    assert values[1:].tolist() == [total, total]


@pytest.mark.parametrize("method", ["rand1", "lshade"])
def test_early_termination_changes_no_run(method):
    table = generate_table("gaussian", 0)
    x, y = np.repeat(table.x, 20), np.repeat(table.y, 20)
    setup = detutor.setup(detutor.curve((x, y), table.model), method, budget=2000)
    with_exact_trials = detutor.record(setup, trials=True)
    np.testing.assert_array_equal(detutor.record(setup).agents, with_exact_trials.agents)


FITNESS_CODE = """
import numpy as np, detutor
x = np.arange(1, 602) / 64
models = "a*exp(-b*x) + sin(a*x)/cos(b + x)", "(x/a)^b + log(x + b)*tanh(a*x)", "arctan(a*x)^b"
problems = [detutor.curve((x[:n], x[:n] % 1), m, "0, 9") for m in models for n in (70, 601)]
values = [float(problem.fitness([1.3, 2.7])) for problem in problems]
"""


def test_python_back_end_gives_identical_sums():
    """It also has another number of lanes."""
    command = [sys.executable, "-c", f"{FITNESS_CODE}print(values)"]
    output = subprocess.check_output(command, env=os.environ | {"NUMBA_DISABLE_JIT": "1"})
    exec(FITNESS_CODE, namespace := {})
    assert json.loads(output) == namespace["values"]
