"""Declaring a new strategy or benchmark function."""

import os
import shutil
import subprocess
import sys

import pytest

from detutor.core import paths
from detutor.optimizers import strategies
from detutor.problems import landscapes

ADDITIONS = {
    "optimizers/de.py": """
@strategy("best/2")
def best2(f, g, a, b, c, d):
    return g + f * (a - b) + f * (c - d)


@strategy("Centered")
def centered(f, a, b, c):
    return a + f * np.mean(b - c)
""",
    "problems/landscapes.py": """
@shape(bound=2, optima=[(1, 1)])
def cone(x):
    return abs(x[0] - 1) + abs(x[1] - 1)


@shape(bound=2)
def variance(x):
    return np.round(np.mean((x - np.mean(x)) ** 2), decimals=2)
""",
}
USAGE_SCRIPT = """
setup = detutor.setup("cone", "best2-dither", {"np": 10}, budget=1500)
generation = detutor.replay(setup.using({"updating": "generational"}), 0, 1)
x, g, a, b, c, d = generation.population[generation.trials.indices[3, :6]]
f = generation.trials.f[3]
assert (generation.trials.mutant[3] == g + f * (a - b) + f * (c - d)).all()
assert setup.problem.fitness([-1, 0]) == 3 and detutor.run(setup).fitness < 1e-6
assert setup.method.strategy.differences == [("a", "b"), ("c", "d")]
setup = detutor.setup("variance", "centered", {"np": 10, "updating": "generational"}, budget=20)
trials = detutor.replay(setup, 0, 1).trials
a, b, c = detutor.record(setup).agents[0][trials.indices[3, 2:5]]
assert (trials.mutant[3] == a + 0.6 * (b - c).mean()).all()
assert setup.problem.fitness([0, 1]) == 0.25
"""


def run_python(code, **environment):
    process = subprocess.run(
        [sys.executable, "-c", code], env=os.environ | environment, capture_output=True, text=True
    )
    assert process.returncode == 0, process.stderr
    return process.stdout


@pytest.mark.slow
def test_strategy_and_landscape_need_one_definition_each(tmp_path):
    shutil.copytree(paths.PACKAGE_DIRECTORY, tmp_path / "detutor")
    shutil.copytree(paths.get_bundled_directory("data"), tmp_path / "data")
    for file, addition in ADDITIONS.items():
        with (tmp_path / "detutor" / file).open("a", encoding="utf-8") as source:
            source.write(addition)
    page_script = """
from detutor.ui.pages.explore import ExplorePage
page = ExplorePage(problem="cone", method="best2").wait()
assert not page.results[0].setup.runs_user_code
print(page.player.scene.steps.explain(0, 0, 3).panels["code"].rows[2].cells[0])
"""
    import_copy = f"import sys; sys.path.insert(0, {str(tmp_path)!r}); import detutor"
    output = run_python(
        import_copy + USAGE_SCRIPT + page_script, NUMBA_CACHE_DIR=str(tmp_path), PYTHONUTF8="1"
    )
    assert "difference = (a" in output


@pytest.mark.slow
def test_strategy_and_landscape_can_be_declared_in_script():
    imports = "from detutor.optimizers.strategies import strategy; import detutor, numpy as np\n"
    imports += "from detutor.problems.landscapes import shape"
    run_python(imports + "".join(ADDITIONS.values()) + USAGE_SCRIPT)


def test_declaration_rejects_builtin_name():
    def sphere(x): ...
    def joker(a): ...

    for declare, function in ((landscapes.shape(1), sphere), (strategies.strategy(""), joker)):
        with pytest.raises(ValueError, match=f"'{function.__name__}'"):
            declare(function)
