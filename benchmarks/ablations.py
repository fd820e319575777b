"""What each idea contributes to the default method of `minimize`.

    pip install -e ".[benchmark]"
    python benchmarks/ablations.py [RUN_COUNT]

Each row leaves out one idea, in 10-D with 20,000 evaluations. On CEC 2022, it gives the fraction of
pairs of runs on one function that the variant wins against the whole method, with ties as half. On
BBOB, it gives the fraction of the targets reached.
"""

import sys
from dataclasses import replace
from functools import partial

import ioh
import numpy as np
from cec_ranks import measure_errors, run_detutor

import detutor
from detutor.experiments.suites import TARGETS
from detutor.optimizers.de_components.boundary_repair import MIDPOINT
from detutor.optimizers.de_variants.restarts import DEFAULT_CONFIG, RestartingDE

DIMENSIONS, BUDGET = 10, 20_000


def change_de(**changes):
    return DEFAULT_CONFIG._replace(de=DEFAULT_CONFIG.de._replace(**changes))


def change_schedule(**changes):
    return DEFAULT_CONFIG._replace(schedule=DEFAULT_CONFIG.schedule._replace(**changes))


VARIANTS = {
    "nothing": DEFAULT_CONFIG,
    "F and p from the success rate": change_de(min_f=0.58, f_range=0.0, elite_decay=0.0),
    "rank-based parents": change_de(rank_pressure=1e-6),
    "replacing the oldest": change_de(replaces_oldest=False),
    "the elite's centroid": change_de(centroid_weight=0.0),
    "adapting CR": change_de(cr_learning_rate=0.0),
    "abandoning restarts": change_de(abandon_ratio=0.0),
    "one main restart": change_schedule(short_fraction=1.0),
    "short restarts": change_schedule(first_length=BUDGET),
    "varied boundary rules": DEFAULT_CONFIG._replace(
        resampling_fraction=0.0, boundary_rules=(MIDPOINT,)
    ),
    "BFGS": DEFAULT_CONFIG._replace(uses_bfgs=False),
    "the coordinate search": DEFAULT_CONFIG._replace(uses_coordinate_search=False),
}


def register_variant(config):
    create_optimizer = partial(RestartingDE, config=config)
    method = detutor.METHODS["lshade-restarts"]
    return detutor.METHODS.add(replace(method, name="ablation", create_optimizer=create_optimizer))


def measure_bbob_targets(method, instance_count):
    errors = []
    for seed, (f, instance) in enumerate(np.ndindex(24, instance_count)):
        problem = ioh.get_problem(f + 1, instance + 1, DIMENSIONS)
        result = detutor.minimize(
            lambda columns, problem=problem: problem(columns.T.tolist()),
            [(-5, 5)] * DIMENSIONS,
            method,
            budget=BUDGET,
            seed=seed,
            vectorized=True,
        )
        errors.append(result.fun - problem.optimum.y)
    return np.mean(np.array(errors)[:, None] <= TARGETS)


def print_ablations(run_count, names=tuple(VARIANTS)):
    reference = None
    print("| without | CEC 2022 | BBOB |\n|---|---|---|")
    for name in names:
        method = register_variant(VARIANTS[name])
        errors = measure_errors(run_detutor, method, 2022, DIMENSIONS, BUDGET, range(run_count))
        reference = errors.round(8) if reference is None else reference
        signs = np.sign(reference[:, None, :] - errors.round(8)[:, :, None])
        targets = measure_bbob_targets(method, max(1, run_count // 5))
        print(f"| {name} | {(signs.mean() + 1) / 2:.2f} | {targets:.2f} |", flush=True)


if __name__ == "__main__":
    print_ablations(int(sys.argv[1]) if sys.argv[1:] else 10)
