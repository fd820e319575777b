"""On generated formulas with a known minimum, every number and claim of a verdict is true.

The reference is Python's own evaluation of each formula, and the minimum that was built into it.
"""

import math
import re
from dataclasses import dataclass, field

import numpy as np
import pytest

import detutor
from detutor.diagnosis.convergence import classify_run
from detutor.ui.pages.explore import ExplorePage

NUMBER = r"-?\d[\d,]*(?:\.\d+)?(?:e[-+]?\d+)?"
TERMS = [  # each is 0 at v = 0, and positive elsewhere
    "{v}^2",
    "abs{v}",
    "{v}^4",
    "{v}^8",
    "({v}^2+3*(1-cos(4*{v})))",
    "(1-exp(-{v}^2/9))",
    "1000*{v}^2",
]


@dataclass
class Case:
    formula: str
    minimum: float
    center: list[float]  # the unconstrained minimum, which the bounds must contain
    constraints: list[str] = field(default_factory=list)
    integers: str = ""
    length_scale: float = 1
    fitness_scale: float = 1
    bounds: str = ""


def build_squared_distance(center):
    return "+".join(f"(x{j}-{value!r})^2" for j, value in enumerate(center, 1))


def draw_center(rng, dimensions):
    return rng.uniform(-4, 4, dimensions).round(2).tolist()


def generate_separable(rng, dimensions=None, terms=TERMS):
    center = draw_center(rng, dimensions or rng.integers(2, 6))
    parts = [rng.choice(terms).format(v=f"(x{j}-{c})") for j, c in enumerate(center, 1)]
    return Case("+".join(parts), 0, center)


def generate_many_dimensions(rng):
    return generate_separable(rng, rng.integers(8, 21), TERMS[:3])


def generate_valley(rng):
    a, b = center = draw_center(rng, 2)
    floor = rng.choice([f"(y-{b}-(x-{a})^2)", f"(y-{b}-2*(x-{a}))"])
    return Case(f"{rng.choice([100, 10_000])}*{floor}^2+(x-{a})^2", 0, center)


def generate_small_units(rng):
    unit = float(rng.choice([1e-3, 1e-6]))
    center = [value * unit for value in draw_center(rng, 2)]
    return Case(f"({build_squared_distance(center)})/{unit**2!r}", 0, center, length_scale=unit)


def generate_plane(rng):
    """The nearest point of a half-space or a plane, in the user's own units."""
    unit, dimensions = float(rng.choice([1e-5, 1, 1])), rng.integers(2, 6)
    center = [value * unit for value in draw_center(rng, dimensions)]
    normal, distance = rng.integers(1, 4, dimensions), rng.uniform(0.5, 2)
    limit = float(normal @ center + unit * distance * np.linalg.norm(normal))
    factor = float(rng.choice([1e-7, 1, 1e7]))
    left = "+".join(f"{weight * factor!r}*x{j}" for j, weight in enumerate(normal.tolist(), 1))
    constraint = f"{left} {rng.choice(['>=', '>', '=', '='])} {limit * factor!r}"
    formula = f"({build_squared_distance(center)})/{unit**2!r}"
    return Case(formula, distance**2, center, [constraint], length_scale=unit)


def generate_sphere(rng):
    """A linear function on or in a sphere."""
    center, radius = draw_center(rng, rng.integers(2, 5)), float(rng.choice([0.5, 2]))
    gradient = rng.integers(1, 5, len(center))
    formula = "+".join(f"{weight}*x{j}" for j, weight in enumerate(gradient, 1))
    constraint = f"{build_squared_distance(center)} {rng.choice(['<=', '<', '='])} {radius**2}"
    minimum = float(gradient @ center - radius * np.linalg.norm(gradient))
    return Case(formula, minimum, center, [constraint])


def generate_integers(rng):
    center = draw_center(rng, rng.integers(2, 5))
    limit, relation = math.ceil(center[0]), rng.choice([">", ">="])
    minimum, integers = (limit + (relation == ">") - center[0]) ** 2, rng.choice(["x", "all"])
    if integers == "all":
        minimum += sum((value - round(value)) ** 2 for value in center[1:])
    constraint = f"0.1*x {relation} {limit / 10}"
    return Case(build_squared_distance(center), minimum, center, [constraint], str(integers))


GENERATORS = [
    generate_separable,
    generate_many_dimensions,
    generate_valley,
    generate_small_units,
    generate_plane,
    generate_sphere,
    generate_integers,
]


def generate_run(generator, rng):
    """Return a case with an offset, a scale and bounds, and a run with random settings."""
    case = generator(rng)
    scale, offset = float(rng.choice([1e-9, 1, 1, 1e6])), float(rng.choice([-50, 0, 0, 5, 1e6]))
    case.formula = f"{scale!r}*({case.formula}+{offset!r})"
    case.minimum, case.fitness_scale = scale * (case.minimum + offset), scale
    bound = float(rng.choice([8, 8, 1000, 1e6])) * case.length_scale
    case.bounds = f"{-bound!r}, {bound!r}"
    problem = detutor.formula(case.formula, case.bounds, ";".join(case.constraints), case.integers)
    method = str(rng.choice(["rand1", "rand1", "best1", "lshade"]))
    parameters = {"np": int(rng.choice([5, 10, 30, 30]))}
    if method != "lshade":
        parameters |= {"f": rng.choice([0.1, 0.5, 0.5, 0.8, 1.6]), "cr": rng.choice([0, 0.9, 0.9])}
    setup = detutor.setup(problem, method, parameters).for_generations(rng.choice([5, 100, 400]))
    return case, detutor.record(setup, int(rng.integers(1000)), trials=True)


def evaluate_text(text, x):
    variables = {f"x{j}": value for j, value in enumerate(x, 1)} | {"x": x[0], "y": x[1]}
    return eval(text.replace("^", "**"), {"cos": math.cos, "exp": math.exp}, variables)


def check_feasible(case, x):
    for constraint in case.constraints:
        left, relation, right = constraint.split()
        left, right = evaluate_text(left, x), float(right)
        if case.integers:
            left = round(left, 9)
        if relation == "=":
            assert left == pytest.approx(right, rel=2e-5, abs=0)
        else:
            assert eval(f"{left!r} {relation} {right!r}")
    assert all(value % 1 == 0 for value in {"": [], "x": x[:1], "all": x}[case.integers])


def parse_number(text):
    return float(text.replace(",", ""))


def check_rounding(text, expected, slack=0.0):
    """`text` must be `expected`, rounded to the digits that it shows, and to at least two."""
    mantissa, _, exponent = text.partition("e")
    last_digit = 10.0 ** (int(exponent or 0) - len(mantissa.partition(".")[2]))
    limit = min(0.51 * last_digit, 0.05 * abs(expected)) + slack + 4 * math.ulp(expected)
    assert abs(parse_number(text) - expected) <= limit


def check_verdict(case, history):
    verdict = classify_run(history)
    text = " ".join([verdict.evidence, verdict.advice, verdict.details]).replace("−", "-")
    setup, best = history.setup, float(history.best_fitness[-1])
    coordinates = re.search(r"\(([^()]*)\)", text)[1]
    x = [float(value) for value in coordinates.split(",")]
    assert len(x) == len(case.center)
    if verdict.name == "infeasible":
        assert best == math.inf and "search finds one" in text
        return verdict.name

    check_feasible(case, x)
    gap, precision = best - case.minimum, 2e-5 * case.fitness_scale
    assert abs(evaluate_text(case.formula, x) - best) <= 0.05 * abs(gap) + 50 * precision
    if verdict.name == "solved":
        pattern = rf"It reached ({NUMBER}) by generation ({NUMBER})(?:, to within ({NUMBER}))?\. "
        value, generation, error = map(parse_number, re.match(pattern, text).groups("0"))
        assert abs(value - case.minimum) <= 50 * precision and gap <= 50 * precision
        later = history.best_fitness[history.generation >= generation]
        assert abs(later - value).max() <= error <= 100 * precision
        return verdict.name

    assert gap > 0
    check_rounding(re.search(rf"The best is ({NUMBER})", text)[1].rstrip(","), best)
    check_rounding(re.search(rf"search finds ({NUMBER})", text)[1], case.minimum, precision)
    population = setup.problem.round_integers(history.agents[-1][history.is_active[-1]])
    width = np.ptp(population, axis=0).max()
    if match := re.search(rf"(?:a width of|population is) ({NUMBER})", text):
        check_rounding(match[1], width)
    assert "one point" not in text or width == 0

    generations = 2 * setup.generation_count + 50
    if match := re.search(rf"(Another|A run of) ({NUMBER}) generations", text):
        generations = int(parse_number(match[2])) + setup.generation_count * (match[1] == "Another")
    extended = detutor.record(setup.for_generations(generations), history.seed, 2)
    progress = (best - extended.best_fitness[-1]) / gap
    if verdict.name == "still improving":
        check_rounding(re.search(rf"would reach ({NUMBER})", text)[1], extended.best_fitness[-1])
        assert progress >= 0.099 or gap < precision
    elif verdict.name == "stagnant":
        accepted = history.trials.accepted[-max(1, len(history) // 4) :]
        is_active = history.is_active[-len(accepted) :]
        rate = 100 * np.mean(accepted.sum(axis=1, where=is_active) / is_active.sum(axis=1))
        assert abs(int(re.search(r"(\d+)% of the late", text)[1]) - rate) <= 0.51
        assert width > 0 and ("not beat it" in text) == (progress <= 0)
        if match := re.search(r"close (under )?(\d+)%", text):
            assert (
                abs(100 * progress - int(match[2])) <= (1 if match[1] else 0.6) or gap < precision
            )
    else:
        assert verdict.name == "premature convergence"
        if "about to" in text:
            width = np.ptp(extended.agents[-1][extended.is_active[-1]], axis=0).max()
        distance = abs(np.subtract(x, case.center)).max() + 4 * case.length_scale
        assert width < 0.5 * distance or "about to" in text
    return verdict.name


@pytest.mark.slow
@pytest.mark.parametrize("generator", GENERATORS)
def test_verdict_is_true_on_generated_formulas(generator):
    rng = np.random.default_rng(GENERATORS.index(generator))
    names = {check_verdict(*generate_run(generator, rng)) for _ in range(12)}
    assert len(names) > 1


def get_page_verdict(**values):
    if "formula" in values:
        values["problem"] = "formula"
    verdict = classify_run(ExplorePage(**values).wait().results[0])
    return f"{verdict.name}. {verdict.evidence} {verdict.advice} {verdict.details}"


@pytest.mark.slow
@pytest.mark.parametrize(
    ("values", "expected"),
    [
        ({"formula": "(x-3)^4+(y-2)^4+5", "bounds": "-1000, 1000"}, r"solved. It reached 5 by"),
        (
            {"formula": "x^2+y^2", "constraints": "x > 2", "integers": "x"},
            r"solved. It reached 9 by .* \(3, 0\)",
        ),
        ({"formula": "x^2+y^2", "constraints": "x > 2"}, r"solved. It reached 4 .* \(2\.0+\d, 0\)"),
        (
            {"formula": "x^2+y^2", "constraints": "x > 2", "integers": "x", "penalty": 9},
            r"ends outside. .* boundary that < or > excludes.* scores 9\.",
        ),
        ({"formula": "x^2+y^2", "constraints": "x > 3"}, r"infeasible. .* none either"),
        (
            {"formula": "x^2+y^2", "constraints": "x > 0", "integers": "x"},
            r"solved. It reached 1 by .* \(1, 0\)",
        ),
        ({"np": 4}, r"stagnant. The best is 12 "),
        (
            {"integers": "all", "generations": 40, "np": 10, "f": 0.1},
            r"premature convergence. .* shrunk to one point",
        ),
        (
            {"formula": "-x*y", "bounds": "0, 10", "constraints": "2*x+2*y = 20"},
            r"solved. It reached -25 by .* \(5, 5\)",
        ),
        (
            {"formula": "-x*y", "bounds": "0, 10", "constraints": "2*x+2*y = 20", "penalty": 10},
            r"solved. It reached -25 by .* tolerance of 2\*x\+2\*y = 20 \(to within 0.0001\)",
        ),
        (
            {"formula": "x^2+y^2", "constraints": "x + y = 5e-5"},
            r"solved. It reached 1.25e-09 by .* \(2.5e−05, 2.5e−05\)",
        ),
        (
            {"formula": "1-exp(-(x-300)^2-(y+200)^2)", "bounds": "-1000, 1000"},
            r"stagnant. The best is 1 .* search finds 0\.",
        ),
        ({"formula": "x^2-2*x+1+y^2"}, r"solved. It reached 0 by .* \(1, 0\)"),
        ({"formula": "-exp(x*y)", "bounds": "-1000, 1000"}, r".* search finds -1.8e\+308"),
        ({"problem": "sphere", "dimensions": 30}, r".*The best point is \(([^,]+, ){29}[^,]+\)"),
    ],
    ids=str,
)
def test_explore_verdict_matches_known_answer(values, expected):
    assert re.match(expected, get_page_verdict(**values))
