"""Generated strategies and benchmark functions give NumPy's result, compiled or not."""

import random
import runpy

import numba
import numpy as np
import pytest

import detutor
from detutor.compiler import is_compiled_benchmark, is_compiled_strategy, numba_backend
from detutor.compiler.ast_transforms import transform_function
from detutor.compiler.numba_internals import JIT_OPTIONS
from detutor.optimizers import strategies
from detutor.problems.landscapes import BENCHMARK_IMPLEMENTATIONS

FUNCTION_COUNT = 20
HEADER = "import math\nimport numpy as np\nfrom detutor.compiler import *\nK = 0.25\n"
ELEMENTWISE = ["({} + {})", "({} - {})", "({} * {})", "np.maximum({}, {})", "np.tanh({})", "-{}"]
ELEMENTWISE += ["abs({})", "K * {}", "({}) ** 2", "np.sign({})", "{} % 0.7", "np.floor({})"]
NOT_ELEMENTWISE = ["np.mean({})", "({}).sum()", "np.linalg.norm({})", "np.round({}, decimals=1)"]
NOT_ELEMENTWISE += ["np.roll({}, 1)", "(a * {})[::-1]", "np.clip({}, a_min=0, a_max=1)"]
NOT_ELEMENTWISE += ["(a @ b) * {}", "np.where(a > b, {}, 0)", "len(a) * {}", "2**-1 * {}"]
SCALAR = ["({} + {})", "({} - {})", "({} * {})", "max({}, {})", "math.cos({})", "abs({})", "K * {}"]
SCALAR += ["({} if x[0] > 0 else {})", "(i + 1) * {}", "({}) ** 2", "{} / n", "np.tanh({})"]
NOT_SCALAR = ["np.mean(x - {})", "x.sum(axis=0) * {}", "round({}, ndigits=1)", "x[j] * {}"]
NOT_SCALAR += ["2**-i * {}", "10 ** (9 * i) * 1e-40 * {}", "np.linalg.norm(x, ord=1) * {}"]
NOT_SCALAR += ["max(x[1:]) * {}", "math.log(abs({}) + 1, 2)", "sum(v for v in x) * {}"]


def generate_expression(rng, templates, leaves, depth):
    if not depth:
        return rng.choice(leaves)
    template = rng.choice(templates)
    return template.format(*(generate_expression(rng, templates, leaves, depth - 1) for _ in "ab"))


def generate_expressions(seed, supported, unsupported, leaves, count):
    """Return `count` expressions within the subset, then one for each unsupported template."""
    rng = random.Random(seed)
    return [
        template.format(f"({generate_expression(rng, supported, leaves, 3)})")
        for template in ["{}"] * count + unsupported
    ]


def load_module(tmp_path, source):
    """Load it as a module of detutor, since only those are compiled."""
    (tmp_path / "generated.py").write_text(HEADER + source)
    return runpy.run_path(tmp_path / "generated.py", run_name="detutor.generated")


def compile_without_cache(function):
    return numba.njit(**JIT_OPTIONS)(transform_function(function, numba_backend))


def compile_dispatcher(tmp_path, definitions, arguments, is_compiled):
    names = arguments.replace(",", "")
    module = load_module(
        tmp_path,
        "".join(definitions)
        + f"FUNCTIONS = [{', '.join(f'f{k}' for k in range(len(definitions)))}][::-1]\n"
        f"dispatch = build_dispatcher(FUNCTIONS, {names!r}, {is_compiled.__name__})\n"
        f"def strategy(k, out, {arguments}):\n    out[:] = dispatch(k, {arguments})\n"
        f"def benchmark(k, out, {arguments}):\n    out[0] = dispatch(k, {arguments})\n",
    )
    name = is_compiled.__name__.removeprefix("is_compiled_")
    return module["FUNCTIONS"], compile_without_cache(module[name])


@pytest.mark.slow
def test_is_compiled_strategy_accepts_only_code_that_compiles_correctly(tmp_path, seed=0):
    expressions = generate_expressions(seed, ELEMENTWISE, NOT_ELEMENTWISE, "fab", FUNCTION_COUNT)
    definitions = [
        f"def f{k}(f, a, b):\n    step = {expression}\n    return a + f * step\n"
        for k, expression in enumerate(expressions)
    ]
    functions, call = compile_dispatcher(tmp_path, definitions, "f, a, b", is_compiled_strategy)
    expected = [False] * len(NOT_ELEMENTWISE) + [True] * FUNCTION_COUNT
    assert list(map(is_compiled_strategy, functions)) == expected
    out, vectors = np.empty(6), np.random.default_rng(seed).normal(size=(3, 6))
    for k in np.flatnonzero(expected):
        call(k, out, *vectors)
        assert out == pytest.approx(functions[k](*vectors)), expressions[-1 - k]


@pytest.mark.slow
def test_is_compiled_benchmark_accepts_only_code_that_compiles_correctly(tmp_path, seed=0):
    leaves = ["x[i]", "x[i - 1]", "x[-1]", "x[(i + 1) % n]", "x[j - 1]", "1.5"]
    expressions = generate_expressions(seed, SCALAR, NOT_SCALAR, leaves, FUNCTION_COUNT // 2)
    definitions = [
        f"def f{k}(x):\n    total, n = 0.0, len(x)\n    for i in range(n):\n        j = i - 2\n"
        f"        total += {expression}\n    return total\n"
        for k, expression in enumerate(expressions)
    ]
    functions, call = compile_dispatcher(tmp_path, definitions, "x", is_compiled_benchmark)
    expected = [False] * len(NOT_SCALAR) + [True] * (FUNCTION_COUNT // 2)
    assert list(map(is_compiled_benchmark, functions)) == expected
    out, x = np.empty(1), np.random.default_rng(seed).normal(size=6)
    for k in np.flatnonzero(expected):
        call(k, out, x)
        assert out[0] == pytest.approx(functions[k](x)), expressions[-1 - k]


def test_subset_contains_all_builtin_functions():
    assert all(map(is_compiled_strategy, strategies.FORMULAS[:10]))
    assert all(map(is_compiled_benchmark, BENCHMARK_IMPLEMENTATIONS[:8]))


@pytest.mark.slow
@pytest.mark.parametrize(
    "expression",
    ["a - np.mean(b - a)", "a / np.linalg.norm(b)", "np.clip(a, a_min=0, a_max=1)"],
)
def test_transform_function_keeps_reductions_and_keywords(tmp_path, expression):
    function = load_module(tmp_path, f"def fill(out, a, b):\n    out[:] = {expression}\n")["fill"]
    actual, expected, a, b = np.random.default_rng(0).normal(size=(4, 5))
    function(expected, a, b)
    transformed = transform_function(function, numba_backend)
    numba.njit(transformed)(actual, a, b)
    assert actual == pytest.approx(expected)


def centred(f, a, b, c):
    return a + f * np.mean(b - c)


def in_place(f, a, b, c):
    a += f * (b - c)
    return a


def indexed(f, a, b, c):
    return a + f[3] * np.clip(b - c, a_min=-1, a_max=1)


@pytest.mark.usefixtures("restore_methods")
@pytest.mark.parametrize("formula", [centred, in_place, indexed])
def test_user_strategy_receives_full_vectors(formula, monkeypatch):
    monkeypatch.setattr(strategies, "STRATEGIES", {})
    strategies.strategy("Mine")(formula)
    parameters = {"np": 6, "updating": "generational"}
    problem = detutor.problem("sphere", dimensions=4)
    setup = detutor.setup(problem, formula.__name__, parameters, budget=12)
    population, trials = detutor.record(setup).agents[0], detutor.replay(setup, 0, 1).trials
    for f, indices, mutant in zip(trials.f, trials.indices, trials.mutant, strict=True):
        assert np.array_equal(mutant, formula(f, *population[indices[2:5]]))
    assert bool(setup.method.strategy.base) == (
        formula is in_place
    )  # the scene draws a base vector
