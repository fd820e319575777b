"""DE's distribution of results, against SciPy's implementation."""

import numpy as np
import pytest
from scipy import optimize, stats

import detutor


@pytest.mark.slow
@pytest.mark.parametrize(
    ("method", "strategy", "updating"),
    [
        ("rand1", "rand1bin", "immediate"),
        ("rand1", "rand1bin", "generational"),
        ("rand1", "rand1exp", "generational"),
        ("best1", "best1bin", "generational"),
        ("rand2", "rand2bin", "generational"),
        ("current-to-best1", "currenttobest1bin", "generational"),
    ],
)
def test_de_matches_scipy_in_distribution(method, strategy, updating):
    """The initial population is far from the bounds, which SciPy repairs differently."""
    bounds, seeds = [(-1000, 1000)] * 5, range(60)
    scipy_results = [
        optimize.differential_evolution(
            lambda x: x @ x,
            bounds,
            strategy=strategy,
            init=np.random.default_rng(seed).uniform(-1, 1, (20, 5)),
            mutation=0.6,
            recombination=0.7,
            maxiter=25,
            tol=0,
            polish=False,
            updating="immediate" if updating == "immediate" else "deferred",
            rng=seed + 1000,
        ).fun
        for seed in seeds
    ]
    parameters = {"np": 20, "f": 0.6, "cr": 0.7, "epsilon": 1}
    parameters |= {"updating": updating, "crossover": strategy[-3:]}
    results = [
        detutor.minimize(lambda x: x @ x, bounds, method, parameters, 520, s).fun for s in seeds
    ]
    assert stats.ks_2samp(results, scipy_results).pvalue > 0.005
