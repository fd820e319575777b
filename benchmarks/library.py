"""The library, the command line and the lessons, at usual sizes and at ten times those.

python benchmarks/library.py [SECTION...]
Sections: runs cores tables commands lessons compilation
"""

import os
import subprocess
import sys
import tempfile
import time
import tracemalloc
from pathlib import Path
from statistics import median

import nbclient
import nbformat
import numpy as np
import pandas as pd

import detutor
from detutor.course.catalog import list_lessons
from detutor.course.lesson_renderer import has_runnable_cells
from detutor.precompile import precompile_common


def measure_seconds(function, repeats=5):
    times = []
    for _ in range(repeats):
        start_time = time.perf_counter()
        function()
        times.append(time.perf_counter() - start_time)
    return median(times)


def print_row(label, figure):
    print(f"| {label} | {figure} |", flush=True)


def generate_table(rows, columns=20):
    rng = np.random.default_rng(0)
    frame = pd.DataFrame(rng.normal(size=(rows, columns)).round(6)).add_prefix("x")
    return frame.assign(colour=rng.choice(["red", "blue"], rows), kind=rng.choice(["a", "b"], rows))


def measure_runs():
    def measure_evaluation(label, problem, method="rand1", budget=2000, **parameters):
        setup = detutor.setup(problem, method, parameters, budget=budget)
        print_row(
            label,
            f"{measure_seconds(lambda: detutor.run(setup)) / budget * 1e6:.3g} µs per evaluation",
        )

    for method in ("joker", "rand2-jitter", "shade", "pso", "random", "backprop"):
        measure_evaluation(f"Cancer, {method}", "cancer", method)
    measure_evaluation("Cancer, with a gradient step", "cancer", nudge=0.1)
    for options in (
        {"hidden": 5},
        {"hidden": 40},
        {"activation": "sine"},
        {"loss": "cross-entropy"},
    ):
        measure_evaluation(f"Cancer, {options}", detutor.problem("cancer", **options))
    for rows in (10_000, 100_000):
        measure_evaluation(f"a table of {rows:,} × 21", generate_table(rows), budget=300)
    for dimensions in (10, 100):
        measure_evaluation(
            f"Rastrigin in {dimensions}", detutor.problem("rastrigin", dimensions=dimensions)
        )
    spirals = detutor.setup("spirals")
    print_row("one run on the spirals", f"{measure_seconds(lambda: detutor.run(spirals)):.2f} s")
    short = detutor.setup("spirals", budget=20_000)
    print_row("their 11 × 11 × 3 map", f"{measure_seconds(lambda: detutor.sweep(short), 1):.1f} s")


def measure_cores():
    for name, count in (("cancer", 600), ("gene", 8), ("spirals", 8)):
        setup = detutor.setup(name, "joker")
        ratios = [
            measure_seconds(lambda s=setup, n=count: detutor.repeat(s, n, jobs=1), 1)
            / measure_seconds(lambda s=setup, n=count: detutor.repeat(s, n, jobs=2), 1)
            for _ in range(7)
        ]
        print_row(f"two cores over one, {name}", f"{median(ratios):.2f}")


def measure_tables():
    with tempfile.TemporaryDirectory() as directory:
        for rows, options in ((10_000, {}), (100_000, {}), (100_000, {"sep": ";", "decimal": ","})):
            path = Path(directory, "table.csv")
            generate_table(rows, 21).to_csv(path, index=False, **options)
            elapsed = measure_seconds(lambda path=path: detutor.problem(path).build_objective(), 3)
            tracemalloc.start()
            detutor.problem(path).build_objective()
            peak = tracemalloc.get_traced_memory()[1]
            tracemalloc.stop()
            size = f"{path.stat().st_size / 1e6:.0f} MB{', decimal commas' if options else ''}"
            print_row(
                f"loading {rows:,} rows ({size})",
                f"{elapsed:.2f} s, {peak / 1e6:.0f} MB at the peak",
            )


def measure_command(arguments, repeats=5, **options):
    command = [sys.executable, "-m", "detutor", *arguments.split()]
    elapsed = measure_seconds(
        lambda: subprocess.run(command, check=True, capture_output=True, **options), repeats
    )
    print_row(f"`detutor {arguments}`", f"{elapsed:.2f} s")


def measure_commands():
    for arguments in (
        "--help",
        "run cancer",
        "run cancer --runs 500",
        "tune cancer --method joker",
        "run enso --method lshade-restarts",
        "run vessel --runs 20",
        "run zdt3 --method moead",
        "run zdt3 --method moead --runs 10",
        "run cartpole",
        "run cancer --hidden 5,3 --activation relu",
        "run cancer --hidden 50,30 --activation relu",
        "suite lshade jade --cec 2022 --dimensions 10 --runs 2 --budget 5000",
        "suite rand1 lshade",
        "suite rand1 lshade --runs 50",
    ):
        measure_command(arguments)
    with tempfile.TemporaryDirectory() as directory:
        measure_command("reproduce", 1, cwd=directory)


def measure_lessons():
    for lesson in filter(has_runnable_cells, list_lessons()):
        client = nbclient.NotebookClient(nbformat.read(lesson.path, 4), store_widget_state=False)
        print_row(f"lesson {lesson.name}", f"{measure_seconds(client.execute, 1):.1f} s")


def measure_compilation():
    with tempfile.TemporaryDirectory() as directory:
        command = [
            sys.executable,
            "-c",
            "from detutor.precompile import precompile_common; precompile_common()",
        ]
        empty_cache = os.environ | {"NUMBA_CACHE_DIR": directory}
        elapsed = measure_seconds(lambda: subprocess.run(command, check=True, env=empty_cache), 1)
    print_row("compiling everything", f"{elapsed:.0f} s")


if __name__ == "__main__":
    precompile_common()
    sections = {
        f.__name__.removeprefix("measure_"): f
        for f in (
            measure_runs,
            measure_cores,
            measure_tables,
            measure_commands,
            measure_lessons,
            measure_compilation,
        )
    }
    for section in sys.argv[1:] or sections:
        sections[section]()
