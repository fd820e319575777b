"""A link stores a setup and a seed, so their result must not change between releases.

`released-runs.json` was written by running this file with release 0.1.0. Add to it, but never
regenerate it. A change in any random draw or any selection changes the leading digits.
Only the runs with a gradient step are newer: the changelog has their change.
"""

import itertools
import json
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

import detutor
from detutor.experiments.blind import hidden_landscape

RELEASED_RUNS_PATH = Path(__file__).with_name("released-runs.json")
STRATEGIES = ["rand1", "joker", "best1", "rand2", "current-to-best1"]
VARIANTS = [s + scheme for s in STRATEGIES for scheme in ("", "-dither", "-jitter", "-jde")]
OPTIONS = [
    {"updating": "generational"},
    {"crossover": "exp"},
    {"selection": False},
    {"selection": False, "updating": "generational", "crossover": "exp"},
    {"epsilon": 0.7, "scatter": "gaussian"},
]
LANDSCAPES = "sphere ellipsoid rosenbrock rastrigin ackley himmelblau griewank schwefel".split()  # noqa: SIM905
LOW_CR_LANDSCAPES = ("rastrigin", "griewank", "schwefel")  # their default CR in 0.1.0 was 0.05


def climber(fitness, lower, upper, budget, rng):
    x = rng.uniform(lower, upper)
    for _ in range(budget // 2):
        x = min(x, np.clip(x + rng.normal(size=len(x)), lower, upper), key=fitness)


def summarize_run(problem, method="rand1", budget=407, **parameters):
    run = detutor.run(detutor.setup(problem, method, parameters, budget=budget), seed=7)
    return [run.fitness, float(np.abs(run.x).sum()), float(np.median(run.curve))]


def sample_methods():
    problems = {
        "cancer": detutor.problem("cancer"),
        "valley": detutor.problem("rosenbrock", dimensions=7, rotation=20),
        "holes": detutor.formula("sqrt(x) + floor(y)^2 + abs(z)", "-1, 2"),
        "python": detutor.function(lambda x: x @ x - x[0], [(-1, 2), (3, 3), (0, 9)]),
    }
    for (name, problem), method in itertools.product(problems.items(), VARIANTS):
        yield f"{name} {method}", summarize_run(problem, method, np=11)
    for name, method in itertools.product(list(problems)[:3], ["shade", "pso"]):
        yield f"{name} {method}", summarize_run(problems[name], method, np=11)
    for name, problem in problems.items():
        yield f"{name} random", summarize_run(problem, "random")
    for method, options in itertools.product(VARIANTS, OPTIONS):
        yield f"{method} {options}", summarize_run(problems["valley"], method, np=9, **options)


def sample_problems():
    for name, size, rotation in itertools.product(LANDSCAPES, (2, 5, 40), (0, 33)):
        problem = detutor.problem(name, dimensions=size, rotation=rotation)
        yield (
            f"{name} {size} {rotation}",
            summarize_run(problem, cr=0.05 if name in LOW_CR_LANDSCAPES else 0.9),
        )
    for name in ("cancer", "gene", "soybean", "thyroid", "spirals", "circles", "xor", "moons"):
        yield name, summarize_run(name, "joker", 200)
        yield f"{name} backprop", summarize_run(name, "backprop", 60)
        yield f"{name} nudge", summarize_run(name, "rand1-jde", 61, np=8, nudge=0.1)
    for activation, loss in itertools.product(("tanh", "sine"), ("mse", "cross-entropy")):
        network = detutor.problem("cancer", hidden=7, activation=activation, loss=loss, holdout=0.2)
        yield f"{activation} {loss}", summarize_run(network)
    yield "noise", summarize_run(detutor.problem("spirals", noise=0.3, turns=2))
    yield (
        "by hand",
        summarize_run(replace(detutor.problem("sphere"), start_points=((1, 0), (0, 9))), np=4),
    )
    for seed in range(4):
        yield f"blind {seed}", summarize_run(hidden_landscape(seed))


def sample_experiments():
    joker = detutor.setup("cancer", "joker", budget=120)
    for preset in ("solved", "post", "post-wide", "tuned"):
        yield preset, [detutor.run(detutor.setup("spirals", preset=preset, budget=500), 3).fitness]
    yield "repeat", [run.fitness for run in detutor.repeat(joker, 3, 5)]
    yield "copies", detutor.race({"a": joker, "b": joker}, 3, 5).results("b")
    yield (
        "sweep",
        detutor.sweep(joker, size=3, repeats=2, seed=5).scores["fitness"].ravel().tolist(),
    )
    for method in ("joker", "rand1-jde", "shade", "backprop"):
        setups = [detutor.setup(name, method, budget=60) for name in ("cancer", "xor")]
        tuning = detutor.tune(setups, 5, detutor.Protocol(2, 3, 2))
        yield (
            f"tune {method}",
            [*tuning.parameters.values(), tuning.fresh_fitness, tuning.runs_done],
        )
    tuning = detutor.tune(joker, 5, detutor.Protocol(1, 2, 2))
    other = detutor.setup("xor", "joker", budget=120)
    scores = detutor.challenge({"np": 9, "cr": 0.5, "f": 1}, tuning, [joker], other, 2, 5).summary
    yield "challenge", [score for row in scores.values() for score in row.values()]
    history = detutor.record(detutor.setup("ackley", "best1-jde", budget=333), 5, trials=True)
    yield "record", [float(array[1:].sum()) for array in vars(history.trials).values()]
    trials = detutor.replay(history.setup, 5, 6).trials
    names = ("indices", "f", "cr", "mutant", "mask", "x", "fitness", "accepted")
    yield "replay", [float(getattr(trials, name).sum()) for name in names]
    yield "own", summarize_run("rastrigin", detutor.register(climber))
    del detutor.METHODS["climber"]
    yield (
        "minimize",
        detutor.minimize(
            lambda x: abs(x - 1).sum(), [(-5, 5)] * 9, "rand1", budget=2000
        ).x.tolist(),
    )


SAMPLES = {
    "methods": sample_methods,
    "problems": sample_problems,
    "experiments": sample_experiments,
}


@pytest.mark.parametrize("key", SAMPLES)
def test_released_runs_are_reproduced(key):
    stored = json.loads(RELEASED_RUNS_PATH.read_text())[key]
    assert dict(SAMPLES[key]()) == {name: pytest.approx(v, rel=1e-6) for name, v in stored.items()}


if __name__ == "__main__":
    print(json.dumps({key: dict(sample()) for key, sample in SAMPLES.items()}))
