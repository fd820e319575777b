"""User-defined operators in the DE loop."""

import re
import runpy

import nbformat
import numpy as np
import pytest
from scipy import stats
from user_methods import register_trigonometric

import detutor
from detutor.course.catalog import get_lesson
from detutor.scenes.encoding import EncodedScene, encode_scene
from detutor.scenes.trials.trace import PHASES
from detutor.ui.pages.explore import ExplorePage

pytestmark = pytest.mark.usefixtures("restore_methods")
PARAMETERS = {"np": 10, "cr": 0.7, "f": 0.6}


def load_lesson_operators():
    text = "".join(cell.source for cell in nbformat.read(get_lesson("1-one-trial").path, 4).cells)
    namespace = {"np": np}
    exec("\n".join(re.findall(r"Solution</summary>\s*```python\n(.*?)```", text, re.S)), namespace)
    return {name: namespace[name] for name in ("mutate", "cross", "select")}


def run_method(method, problem="ackley", runs=1, budget=300, **parameters):
    setup = detutor.setup(problem, method, parameters, budget=budget)
    return [run.fitness for run in detutor.repeat(setup, runs, jobs=1)]


@pytest.mark.slow
@pytest.mark.parametrize(
    ("problem", "options"), [("ackley", {}), ("cancer", {"updating": "generational"})]
)
def test_lesson_operators_match_rand1_in_distribution(problem, options):
    actual = run_method(
        detutor.variant("mine", **load_lesson_operators()), problem, 60, **PARAMETERS, **options
    )
    expected = run_method("rand1", problem, 600, **PARAMETERS, **options)
    assert stats.ks_2samp(actual, expected).pvalue > 0.01
    assert stats.ks_2samp(actual, run_method("best1", problem, 600, **PARAMETERS)).pvalue < 0.01


@pytest.mark.parametrize("options", [{}, {"updating": "generational", "crossover": "exp"}])
def test_deterministic_operators_reproduce_compiled_run(options):
    def repair(trial, lower, upper):
        return np.clip(trial, lower, upper)

    name = detutor.variant("same", repair=repair, select=load_lesson_operators()["select"])
    for problem in ("rosenbrock", "cancer"):
        results = [
            run_method(each, problem, 2, **PARAMETERS, **options) for each in (name, "rand1")
        ]
        assert results[0] == results[1]


def test_operator_receives_named_arguments_without_extra_evaluations():
    received, calls = [], []

    def mutate(population, i, scale, generator, *, best, scores, np, weight):
        received.append((i, scale, np, weight, scores[best] == scores.min()))
        assert scores[i] == population[i] @ population[i]
        return population[best] + generator.normal(size=2)

    def repair(trial, target, rng, lower, upper):
        return np.where((lower <= trial) & (trial <= upper), trial, target)

    operators = {"mutate": mutate, "repair": repair, "select": load_lesson_operators()["select"]}
    name = detutor.variant("named", **operators, parameters={"weight": (1, 2, 9)})
    problem = detutor.function(lambda x: calls.append(x) or x @ x, [(-1, 1)] * 2)
    run_method(name, problem, budget=14, np=4, f=0.3, weight=7)
    assert received == [(k % 4, 0.3, 4, 7, True) for k in range(10)]
    assert len(calls) == 14 and np.abs(calls).max() < 1


@pytest.mark.parametrize("dimensions", [2, 4])
@pytest.mark.parametrize(
    ("share", "formula"), [(0, "a + F · difference"), (1, "what trigonometric")]
)
def test_step_view_explains_user_mutation(share, formula, dimensions):
    page = ExplorePage(
        method=register_trigonometric(), share=share, np=8, generations=5, dimensions=dimensions
    )
    assert "share" in page.wait().form.controls and "method" in page.form.controls
    scenes = [page.player.scene.steps.explain(1, 2, phase) for phase in range(len(PHASES))]
    assert all(encode_scene(scene, EncodedScene()).json for scene in scenes)
    code = [row.cells[0] for row in scenes[-1].panels["code"].rows]
    assert "trigonometric looks up a, b, c" in code[1] and formula in code[3]
    generation = detutor.replay(page.results[0].setup, 0, 2)
    a, b, c = generation.get_population_before(2)[0][generation.trials.indices[2, 2:5]]
    assert np.allclose(generation.trials.mutant[2], a + 0.5 * (b - c)) == (share == 0)


def test_step_view_names_each_user_operator():
    def blend(target, mutant, cr, rng):
        return (target + mutant) / 2

    def centroid(population, target, f, rng):
        return population.mean(axis=0) * 30

    def shrink(trial, lower, upper):
        return trial / max(1, np.abs(trial / upper).max() * 1.1)

    def accept_trial(target, trial, fitness):
        return trial

    name = detutor.variant("odd", mutate=centroid, cross=blend, repair=shrink, select=accept_trial)
    steps = ExplorePage(method=name, generations=2).wait().player.scene.steps
    explanations = [str(steps.explain(0, 0, k).panels["explanation"].rows) for k in (1, 4, 5, 6)]
    assert all(
        f"Your {n}" in s
        for n, s in zip(("centroid", "blend", "shrink", "accept_trial"), explanations, strict=True)
    )
    assert "neither" in str(steps.explain(0, 0, 6).panels["numbers"].rows)


INVALID_OPERATORS = [
    ("mutate", "return population[99]", "IndexError.*See line 3 of mine.py: return population"),
    ("mutate", "population[0] += 1", "read-only.*line 3"),
    ("mutate", "return population", r"returned the shape \(10, 2\); expected one point.*line 3"),
    ("mutate", "pass", "returned None.*line 1 of mine.py: def mutate"),
    ("cross", "return np.stack([1, [2]])", "ValueError.*line 3"),
    ("repair", "return trial + 99", "outside the bounds.*line 3"),
    ("select", "return True", "neither the target nor the trial.*line 3"),
    ("select", "return fitness(trial + 1)", "accepts only the target and the trial.*line 3"),
]


@pytest.mark.parametrize(("operator", "line", "message"), INVALID_OPERATORS)
def test_operator_error_names_source_line(operator, line, message, tmp_path):
    arguments = {"mutate": "population", "select": "target, trial, fitness"}.get(operator, "trial")
    (tmp_path / "mine.py").write_text(
        f"def {operator}({arguments}):\n    import numpy as np\n    {line}\n"
    )
    name = detutor.variant("mine", **{operator: runpy.run_path(tmp_path / "mine.py")[operator]})
    with pytest.raises(ValueError, match=message):
        run_method(name, np=10)
    assert re.search(message, ExplorePage(method=name, np=10).wait().status.error)
