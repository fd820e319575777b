"""Design problems, against their published formulas and solutions."""

import numpy as np
import pytest

import detutor


def evaluate_published_vessel(x):
    (shell, head), (r, length) = x[:2] / 16, x[2:]
    cost = 0.6224 * shell * r * length + 1.7781 * head * r**2
    cost += 3.1661 * shell**2 * length + 19.84 * shell**2 * r
    volume = np.pi * r**2 * length + 4 / 3 * np.pi * r**3
    return cost, [0.0193 * r - shell, 0.00954 * r - head, 1296000 - volume, length - 240]


def evaluate_published_spring(x):
    d, coil, n = x
    shear = (4 * coil**2 - d * coil) / (12566 * (coil * d**3 - d**4)) + 1 / (5108 * d**2) - 1
    surge = 1 - 140.45 * d / (coil**2 * n)
    return (n + 2) * coil * d**2, [
        1 - coil**3 * n / (71785 * d**4),
        shear,
        surge,
        (coil + d) / 1.5 - 1,
    ]


@pytest.mark.slow
@pytest.mark.parametrize(
    ("name", "evaluate_published"),
    [("vessel", evaluate_published_vessel), ("spring", evaluate_published_spring)],
)
def test_run_reaches_the_published_optimum_feasibly_on_19_of_20_seeds(name, evaluate_published):
    design = detutor.problem(name)
    assert design.fitness(design.published_x) == pytest.approx(design.published_fitness, rel=1e-5)
    costs, excesses = zip(
        *(evaluate_published(r.x) for r in detutor.repeat(detutor.setup(design), 20)), strict=True
    )
    assert np.max(excesses) < 1e-9
    assert np.isclose(costs, design.published_fitness, rtol=1e-6, atol=0).sum() >= 19
    for x in design.round_integers(
        np.random.default_rng(0).uniform(design.lower, design.upper, (99, design.dimensions))
    ):
        assert ((design.compute_slacks(x) < 0) == (np.array(evaluate_published(x)[1]) > 0)).all()
