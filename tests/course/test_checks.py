"""Model solutions pass their checks, and each typical error gets its specific feedback."""

import itertools
import random
import re

import nbformat
import numpy as np
import pytest

import detutor
from detutor.course.catalog import list_lessons
from detutor.course.checks import CHECKS, check
from detutor.grading.assignments import load_assignments


def find_lesson_solutions():
    for lesson in list_lessons():
        cells = nbformat.read(lesson.path, 4).cells
        for stub, solution_cell in itertools.pairwise(cells):
            if "exercise" in stub.metadata.get("tags", ()):
                name = re.search(r'check\("([\w-]+)"', stub.source)[1]
                yield name, re.search(r"```python\n(.*)```", solution_cell.source, re.S)[1]


def find_assignment_solutions():
    for assignment in load_assignments():
        for answer, test in itertools.pairwise(assignment.source.cells):
            if name := re.match(r'check\("([\w-]+)"', test.source):
                yield name[1], answer.source


SOLUTIONS = dict([*find_lesson_solutions(), *find_assignment_solutions()])


def build_solution(name, *edits):
    source, namespace = SOLUTIONS[name], {"np": np, "random": random}
    for old, new in zip(edits[::2], edits[1::2], strict=True):
        assert old in source
        source = source.replace(old, new)
    exec(source, namespace)
    return namespace[re.match(r"def (\w+)", source)[1]]


CLAMPED = "np.clip(np.where(mask, a + f * (b - c), population[i]), lower, upper)"
REPLACED = "population[i], scores[i] = trial, score"
FORCED = "mask[rng.integers(len(lower))] = True"
REPAIRED = """np.where(mask, a + f * (b - c), population[i])
        trial = np.where((trial < lower) | (trial > upper), {}, trial)"""
CUSTOM_START = ["start(size)", "rng.uniform(lower, upper, (size, len(lower)))", ", start)", ")"]
DE_VARIATIONS = [
    CUSTOM_START,
    [*CUSTOM_START, CLAMPED, REPAIRED.format("rng.uniform(lower, upper)")],
    [*CUSTOM_START, CLAMPED, REPAIRED.format("(population[i] + np.clip(trial, lower, upper)) / 2")],
    [*CUSTOM_START, CLAMPED, REPAIRED.format("2 * np.clip(trial, lower, upper) - trial")],
    ["20, 0.9", "10, 0.9"],
    ["f * (b - c)", "rng.uniform(0.5, 0.9) * (b - c)"],
    [
        "i = step % size",
        "i = step % size\n        if i == 0: old = population.copy()",
        "= population[rng",
        "= old[rng",
    ],
    [
        "i = step % size",
        "if step % size == 0: order = rng.permutation(size)\n        i = order[step % size]",
    ],
    [
        "budget - size",
        "budget - 2 * size",
        "population[np.argmin(scores)]",
        "list(min(population, key=fitness))",
    ],
]


@pytest.mark.parametrize("name", CHECKS)
def test_check_passes_solution_and_reports_stub(name):
    assert check(name, build_solution(name)).message == "Correct."
    assert "Not solved yet" in check(name, lambda *_: None).message


@pytest.mark.slow
@pytest.mark.parametrize(
    ("name", "edits"),
    [
        ("mutation", ["rng.choice(others, 3, replace=False)", "random.sample(others, 3)"]),
        ("mutation", ["a + f * (b - c)", "list(c - f * a + f * b)"]),
        ("crossover", ["rng.random(len(target)) < cr", "[random.random() <= cr for _ in target]"]),
        ("selection", ["<", "<="]),
        ("preemption", [">=", ">"]),
        ("mutation", ["rng.choice(others, 3, replace=False)", "rng.permutation(others)[:3]"]),
        (
            "selection",
            [
                "trial if fitness(trial) < fitness(target) else target",
                "min(target, trial, key=fitness)",
            ],
        ),
        ("steps", ["np.array([f", "([f"]),
        ("jde", ["f_l + f_u * rng.random()", "random.uniform(f_l, f_l + f_u)"]),
        (
            "cross-entropy",
            ["np.log(np.where(blue, p, 1 - p))", "blue * np.log(p) + (1 - blue) * np.log(1 - p)"],
        ),
        (
            "feasibility",
            [
                "return trial_violation < target_violation",
                "return (trial_violation, trial_fitness) <= (target_violation, target_fitness)",
            ],
        ),
        (
            "lehmer",
            ["np.sum(gains * f**2) / np.sum(gains * f)", "np.average(f, weights=gains * f)"],
        ),
        (
            "exponential",
            [
                "rng.integers(n), 1",
                "rng.integers(n), n if cr == 1 else min(n, rng.geometric(1 - cr))",
                "length < n and",
                "False and",
            ],
        ),
        ("current-to-best", ["if i != target", "if i not in (target, np.argmin(scores))"]),
        (
            "reflect",
            [
                "np.clip(2 * nearest - trial, lower, upper)",
                "upper - abs((trial - lower) % (2 * (upper - lower)) - (upper - lower))",
            ],
        ),
        ("running-time", [" if np.any(reached) else np.inf", ""]),
        *(("de", edits) for edits in DE_VARIATIONS),
        (
            "de",
            [
                "score < scores[i]",
                "score <= scores[i]",
                "budget - size",
                "(budget // size - 1) * size",
            ],
        ),
        ("de", ["20, 0.9, 0.6", "30, 0.8, 0.7", "rng.random", "np.random.rand"]),
        (
            "lus",
            [
                "np.clip(x + rng.uniform(-d, d), lower, upper)",
                "rng.uniform(np.maximum(x - d, lower), np.minimum(x + d, upper))",
            ],
        ),
    ],
)
def test_check_passes_equivalent_solutions(name, edits):
    assert check(name, build_solution(name, *edits)).message == "Correct."


@pytest.mark.slow
@pytest.mark.parametrize(
    ("name", "old", "new", "message"),
    [
        ("mutation", "f * (b - c)", "(b - c)", "where is F"),
        ("mutation", "f * (b - c)", "f * b - c", "brackets"),
        ("mutation", "a + f * (b - c)", "f * (a + b - c)", "base too"),
        ("mutation", "replace=False", "replace=True", "same individual"),
        ("mutation", " if i != target", "", "target is one of"),
        ("mutation", "return a", "return population[target]", "always the target"),
        ("mutation", "rng.choice(others, 3, replace=False)", "others[:3]", "at random"),
        ("mutation", "return a", "return 1 / 0 + a", "ZeroDivisionError"),
        ("crossover", "mask[rng.integers(len(target))] = True", "", "is one coordinate forced"),
        ("crossover", "< cr", "> cr", "not less"),
        ("crossover", "rng.integers(len(target))", "0", "never the forced one"),
        ("crossover", "rng.random(len(target))", "np.full(len(target), rng.random())", "share one"),
        (
            "crossover",
            "np.where(mask, mutant, target)",
            "cr * mutant + (1 - cr) * target",
            "blended",
        ),
        ("crossover", "return np", "target[mask] = mutant[mask]; return np", "Work on a copy"),
        ("selection", "<", ">", "minimising"),
        (
            "selection",
            "trial if fitness(trial) < fitness(target) else target",
            "target if fitness(trial) > fitness(target) else trial",
            "NaN",
        ),
        (
            "selection",
            "trial if fitness(trial) < fitness(target) else target",
            "np.minimum(trial, target)",
            "mixture",
        ),
        ("selection", "trial if", "fitness(trial) if", "2 numbers in one array"),
        ("mse", "np.mean", "np.sum", "That is the sum"),
        (
            "mse",
            "np.mean((outputs - targets) ** 2)",
            "np.sum((outputs - targets) ** 2) / len(outputs)",
            "not by the outputs",
        ),
        ("mse", "(outputs - targets) ** 2", "abs(outputs - targets)", "absolute"),
        ("mse", "** 2)", "** 2, axis=0)", "one number"),
        ("lus", "d = q * d", "pass", "never shrinks"),
        ("lus", "(3 * len(x))", "len(x)", "too fast"),
        ("lus", "(3 * len(x))", "(4 * len(x))", "too slowly"),
        ("lus", "else:", "if True:", "after a success too"),
        ("lus", "budget - 1", "budget", "over its budget"),
        (
            "lus",
            "np.clip(x + rng.uniform(-d, d), lower, upper)",
            "x + rng.uniform(-d, d)",
            "outside the bounds",
        ),
        ("preemption", "break", "pass", "never stops early"),
        ("preemption", "return total", "return total / runs", "not the mean"),
        (
            "preemption",
            "total += one_run()\n        if total",
            "total += (one := one_run())\n        if one",
            "sum so far",
        ),
        ("preemption", "break", "return 0", "LUS would accept it"),
        ("mutation", "f * (b - c)", "0.3 * (b - c)", "only one F"),
        ("mutation", "range(len(population))", "range(6)", "only one NP"),
        ("mutation", "a + f", "f", "Add it to the base"),
        ("crossover", "len(target)", "5", "one size"),
        ("crossover", "np.where(mask, mutant, target)", "mutant", "always the mutant"),
        ("selection", "< fitness(target)", "< fitness(target) - 1e-6", "only a little better"),
        ("lus", "3 * len(x)", "9", "only three dimensions"),
        ("lus", "value < best", "value < fitness(x)", "again and again"),
        ("steps", " if b != c", "", "with itself"),
        ("steps", "b != c", "b < c", "Half are missing"),
        ("steps", "f * ", "", "where is F"),
        ("jde", "< tau", "> tau", "chance to change"),
        ("jde", "f_u * rng", "(f_u - f_l) * rng", "width"),
        (
            "jde",
            "f_u * rng.random() if rng.random()",
            "f_u * r if (r := rng.random())",
            "of its own",
        ),
        ("jde", "f_l + ", "", "between F_l"),
        ("cross-entropy", "-np.mean", "np.mean", "minus sign"),
        ("cross-entropy", "np.log", "np.log2", "natural"),
        ("cross-entropy", "p, 1 - p", "1 - p, p", "swapped"),
        ("win-rate", "< b", "> b", "B's win rate"),
        ("win-rate", " + np.mean(a[:, None] == b) / 2", "", "not as a loss"),
        ("win-rate", "[:, None]", "", "only in order"),
        ("feasibility", "trial_fitness < target", "trial_fitness > target", "two feasible"),
        (
            "feasibility",
            "trial_violation < target_violation",
            "trial_fitness + 1e9 * trial_violation < target_fitness + 1e9 * target_violation",
            "a penalty",
        ),
        (
            "feasibility",
            "trial_violation < target_violation",
            "trial_violation == 0",
            "two infeasible",
        ),
        ("squares", "np.sum", "np.mean", "the mean"),
        ("squares", "-b", "b", "exponent"),
        ("squares", "(a * np.exp(-b * x) + c)", "a * np.exp(-b * x) + c", "brackets"),
        ("lehmer", "gains * ", "", "gains are not used"),
        ("lehmer", "gains * f**2", "(gains * f) ** 2", "only F"),
        ("mean-ranks", "row < v", "row > v", "lowest result"),
        ("mean-ranks", "(np.sum(row == v) + 1) / 2", "1", "tie"),
        ("mean-ranks", "np.mean(ranks", "np.mean(np.argsort(table) + 1", "argsort"),
        ("exponential", " % n < length", " % 99 < length", "wrap around"),
        ("exponential", "rng.integers(n), 1", "rng.integers(n), 0", "always taken"),
        ("exponential", "rng.integers(n), 1", "0, 1", "never starts"),
        ("exponential", "< cr", "> cr", "longer, not shorter"),
        ("exponential", "return np", "taken |= rng.random(n) < cr; return np", "unbroken"),
        ("current-to-best", "argmin", "argmax", "minimising"),
        ("current-to-best", "f * (g - x)", "(g - x)", "Scale g"),
        ("current-to-best", "g - x", "x - g", "away from"),
        ("current-to-best", " + f * (a - b)", "", "is missing"),
        ("current-to-best", "replace=False", "replace=True", "same individual"),
        ("current-to-best", " if i != target", "", "target is a or b"),
        ("holm", "np.arange(len(p), 0, -1)", "len(p)", "Bonferroni"),
        ("holm", "corrected[order]", "corrected[:]", "sorted"),
        ("holm", "np.maximum.accumulate", "", "running maximum"),
        ("holm", "np.minimum(raised, 1)", "raised", "above 1"),
        ("running-time", "np.sum(spent)", "np.sum(spent[reached])", "failed runs"),
        ("running-time", "np.sum(reached)", "len(reached)", "not by all"),
        ("reflect", "2 * nearest - trial", "trial", "clamping"),
        (
            "reflect",
            "np.clip(2 * nearest - trial, lower, upper)",
            "2 * nearest - trial",
            "other bound",
        ),
        ("violation", "np.maximum(g, 0)", "abs(g)", "holds adds nothing"),
        ("violation", ".sum()", ".max()", "worst"),
        ("de", "np.where(mask, a + f * (b - c), population[i])", "a + f * (b - c)", "keep nothing"),
        (
            "de",
            "rng.random(len(lower))",
            "np.full(len(lower), rng.random())",
            "its own random number",
        ),
        ("de", "< cr", "> cr", "Only 1?.% of a trial"),
        ("de", FORCED, "", "can equal its target"),
        ("de", "len(lower)", "3", "one size"),
        ("de", "score < scores[i]", "score < fitness(population[i])", "again and again"),
        ("de", "score < scores[i]", "score > scores[i]", "minimising"),
        ("de", "score < scores[i]", "True", "even a worse one"),
        ("de", "score < scores[i]", "score < min(scores)", "thrown away|No trial ever joins"),
        (
            "de",
            "if score < scores[i]",
            "if score < scores[i := np.argmax(scores)]",
            "some other individual",
        ),
        ("de", REPLACED, "population[i] = trial", "store a successful trial's fitness"),
        ("de", REPLACED, "scores[i] = score", "No trial ever joins"),
        ("de", "step % size", "rng.integers(size)", "are skipped"),
        ("de", "a + f", "population[np.argmin(scores)] + f", "or the best"),
        ("de", "a + f", "population[i] + f", "always the target"),
        ("de", " if k != i", "", "target is one of"),
        ("de", "replace=False", "replace=True", "same individual"),
        ("de", "f * (b - c)", "(b - c)", "Its F is 1"),
        ("de", "f * (b - c)", "0.1 * rng.normal(size=len(a))", "mutants are not"),
        ("de", "budget - size", "100", "stops after"),
        ("de", "argmin", "argmax", "does not return the best"),
        ("de", "budget - size", "budget", "over its budget"),
        (
            "de",
            "np.clip(np.where(mask, a + f * (b - c), population[i]), lower, upper)",
            "a + f * (b - c)",
            "outside the bounds",
        ),
        ("de", "population[np.argmin(scores)]", "population[0] + 1", "does not return the best"),
        (
            "de",
            "population[i], scores[i] = trial, score",
            "if score < min(scores): population[0], scores[0] = trial, score",
            "No trial ever joins|thrown away|other individual",
        ),
        ("de", "0.9, 0.6", "0.9, 0.05", "Its F is 0.05"),
        ("tournament", "indices[np.argmin(scores[indices])]", "scores[indices].min()", "fitness"),
        ("tournament", "indices[np.argmin(scores[indices])]", "scores[indices].argmin()", "within"),
        ("tournament", "np.argmin", "np.argmax", "Lower is better"),
        ("tournament", "replace=False", "replace=True", "different individuals"),
        ("tournament", "size, replace", "2, replace", "different individuals|exactly"),
        ("hypervolume", "lowest_second = second", "pass", "overlap"),
        ("hypervolume", "sorted(map(tuple, points))", "points", "Sort them"),
        ("hypervolume", "first < reference[0] and ", "", "beyond the reference"),
        ("species-seeds", "np.argsort(scores)", "range(len(scores))", "worse individual"),
        ("species-seeds", "[is_seed] -", "[scores < scores[index]] -", "only with the seeds"),
        ("species-seeds", "axis=1", "ord=1, axis=1", "Euclidean"),
        ("random-keys", "np.argsort", "np.sort", "sorted keys"),
        ("random-keys", "np.argsort(keys)", "keys.argsort().argsort()", "position"),
        ("shift-invariance", "return population", "return 0.7 * population", "add up to 1"),
        ("shift-invariance", "rng.choice", "np.random.choice", "from rng"),
    ],
)
def test_check_gives_specific_feedback_for_each_error(name, old, new, message):
    feedback = check(name, build_solution(name, old, new))
    assert not feedback and re.search(message, feedback.message), feedback


def test_check_shows_custom_assertion_message():
    def check_double(solution):
        assert solution(3) == 6, "Twice 3 is 6."

    assert check(check_double, lambda x: 2 * x)
    assert check(check_double, lambda x: x + 2).message.startswith("Not yet. Twice 3 is 6.")
    assert not check(lambda solution: np.isclose(solution(3), 6), lambda x: x)
    with pytest.raises(detutor.InputError, match="no check called 'doubles'"):
        check("doubles", abs)


@pytest.fixture
def register(restore_methods):
    return detutor.register


@pytest.mark.slow
def test_student_de_matches_builtin_on_rosenbrock(register):
    student_setup = detutor.setup("rosenbrock", register(build_solution("de")), budget=800)
    builtin_setup = detutor.setup("rosenbrock", "rand1", {"np": 20}, budget=800)
    assert not detutor.race({"theirs": student_setup, "ours": builtin_setup}, 60).duels()[0].clear


@pytest.mark.parametrize("has_start_parameter", [True, False])
@pytest.mark.slow
def test_student_de_matches_builtin_on_a_network(register, has_start_parameter):
    solution = build_solution("de")

    def start_uniformly(fitness, lower, upper, budget, rng):
        return solution(fitness, lower, upper, budget, rng, lambda n: rng.uniform(-7, 7, (n, 50)))

    student_setup = detutor.setup(
        "cancer", register(solution if has_start_parameter else start_uniformly)
    )
    parameters = {"np": 20, "cr": 0.9, "f": 0.6, "epsilon": 0 if has_start_parameter else 7}
    race = detutor.race(
        {"theirs": student_setup, "ours": detutor.setup("cancer", "rand1", parameters)}, 40
    )
    assert not race.duels()[0].clear


def test_registered_optimizer_obeys_budget_and_bounds(register):
    def ignore_budget(fitness, lower, upper, budget, rng):
        while True:
            try:
                fitness(rng.uniform(lower, upper))
            except Exception:
                continue

    def exceed_bounds(fitness, lower, upper, budget, rng):
        fitness(upper + 1)

    setup = detutor.setup("sphere", register(ignore_budget), budget=77)
    points = detutor.points_tried(setup, 3)
    assert (
        len(points) == 77 and detutor.run(setup, 3).fitness == setup.problem.fitness(points).min()
    )
    with pytest.raises(
        ValueError, match=r"exceed_bounds failed. It asked for .* bounds.* fitness\(upper \+ 1\)"
    ):
        detutor.run(detutor.setup("sphere", register(exceed_bounds)))
