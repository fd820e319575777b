"""Compiles the engine in advance, so that no page has to. Importing this does not load Numba."""

import os
from contextlib import suppress

import detutor
from detutor.core.paths import get_compiled_code_directory

MARKER_FILE_NAME = "warmed-up"  # in the compiled code directory
FIRST_PAGE_RUNS = (("sphere", "rand1"), ("cancer", "rand1"), ("cancer", "backprop"))
PARETO_PAGE_METHODS = ("gde3", "weighted-sum")


def needs_precompilation() -> bool:
    """Return whether precompilation is still due, and its result can be cached on disk."""
    directory = get_compiled_code_directory()
    with suppress(OSError):
        directory.mkdir(parents=True, exist_ok=True)
    return os.access(directory, os.W_OK) and not (directory / MARKER_FILE_NAME).exists()


def precompile_common() -> None:
    """Run each method and each kind of objective once, those of the first pages first."""
    method_runs = [(method.precompile_problem, method.name) for method in detutor.METHODS.values()]
    for problem_name, method_name in (*FIRST_PAGE_RUNS, *method_runs):
        if problem_name is not None:
            detutor.run(detutor.setup(problem_name, method_name, budget=10))
    fit = detutor.curve("misra1a")
    for problem in (detutor.problem("sphere"), detutor.function(sum, [(0, 1)]), fit):
        problem.fitness(problem.lower)
    fit.compute_residuals(fit.lower)
    for name in PARETO_PAGE_METHODS:
        detutor.run(detutor.setup("bowls", name, budget=10))
    detutor.replay(detutor.setup("bowls", "gde3", {"np": 10}), 0, 1)
    with suppress(OSError):
        (get_compiled_code_directory() / MARKER_FILE_NAME).touch()


def precompile_remaining() -> None:
    """Compile the rarely used entry points. A server does so on first use; a browser cannot."""
    import numpy as np

    from detutor.export.gif import GifEncoder
    from detutor.export.png import encode_png
    from detutor.optimizers import MULTIOBJECTIVE_METHODS
    from detutor.optimizers.multiobjective.pruning import select_representatives

    detutor.run(detutor.setup("cancer", "rand1", {"nudge": 0.5}, budget=60))
    detutor.run(detutor.setup("cartpole", budget=20))
    for method in ("rand1", "shade", "pso"):
        detutor.minimize(sum, [(0, 1)], method, {"np": 10}, budget=30, vectorized=True)
    detutor.differential_evolution(sum, [(0, 1)], maxiter=1, rng=0)
    detutor.problem("zdt1")
    # A vectorized problem also compiles the preview of trials.
    for method in MULTIOBJECTIVE_METHODS:
        detutor.run(detutor.setup("network-size", method, {"np": 10}, budget=30))
    select_representatives(np.eye(2), 1)
    GifEncoder().add_frame(encode_png(np.zeros((1, 1, 3), np.uint8)))
