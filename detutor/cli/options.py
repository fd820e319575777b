"""Parameter types and options that several commands share."""

import os
from collections.abc import Callable
from pathlib import Path
from typing import Any

import click


class HomePath(click.Path):
    """A path that may start with ~, which Windows' shells leave for the program to expand."""

    def convert(self, value: Any, param: Any, ctx: Any) -> Any:
        # Path.expanduser would refuse a name such as ~$book.xlsx.
        return super().convert(os.path.expanduser(value), param, ctx)  # noqa: PTH111


def _open_course(
    context: click.Context, parameter: click.Parameter, directory: Path | None
) -> None:
    if directory:
        from detutor.cli.course_loader import open_course

        open_course(directory)


add_course_option = click.option(
    "--course",
    type=HomePath(exists=True, file_okay=False, path_type=Path),
    callback=_open_course,
    expose_value=False,
    help="A directory with your own lessons, lectures, presets and assignments.",
)


def _load_files(context: click.Context, parameter: click.Parameter, paths: list[Path]) -> None:
    if paths:
        from detutor.cli.user_code import load_user_files

        load_user_files(paths, context)


add_load_option = click.option(
    "--load",
    type=HomePath(exists=True, dir_okay=False, path_type=Path),
    multiple=True,
    metavar="FILE.py",
    callback=_load_files,
    expose_value=False,
    help="Execute this file first, to use its methods and problems by name. Repeatable.",
)


def add_execution_options(command: Callable[..., None]) -> Callable[..., None]:
    """Add --seed, --jobs and --scheduler."""
    seed = click.option("--seed", type=int, default=0, show_default=True)
    jobs = click.option("--jobs", type=int, help="Cores to use; results are the same.  [all]")
    scheduler = click.option("--scheduler", metavar="ADDRESS", help="Run on this Dask cluster.")
    return seed(jobs(scheduler(command)))


def add_experiment_options(command: Callable[..., None]) -> Callable[..., None]:
    """Add the options that `run` and `tune` share."""
    options: list[Callable[..., Any]] = [
        click.option("--method", help="See the list above.  [rand1, or gde3-adaptive]"),
        click.option("--budget", type=int, help="Evaluations a run.  [on data: 20 x weights]"),
        add_load_option,
        add_execution_options,
        click.option("--dimensions", type=int, help="Of a benchmark function: 2 to 100.  [2]"),
        click.option("--rotation", type=float, metavar="DEGREES", help="Of a benchmark function."),
        click.option("--shift", type=float, help="Of a benchmark's optimum: 0 to 1."),
        click.option("--constraints", help="On a benchmark or formula, such as 'x + y >= 1'."),
        click.option("--integers", help="Of a benchmark or formula, such as 'x, y' or 'all'."),
        click.option("--turns", type=float, help="Of the spirals.  [3]"),
        click.option("--episodes", type=int, help="Of cartpole: its training starts.  [48]"),
        click.option(
            "--noise", type=float, help="On a benchmark's fitness, or a pattern's points."
        ),
        click.option(
            "--hidden", metavar="NODES", help="In each hidden layer, such as 5,3.  [on data: 4]"
        ),
        click.option("--activation", help="sigmoid, tanh, sine, step, relu or a formula in x."),
        click.option("--loss", help="mse, cross-entropy, mae, error-rate or costs: '0,1; 5,0'."),
        click.option("--integer-weights", type=int, metavar="N", help="Weights from -N to N."),
        click.option("--holdout", type=float, metavar="SHARE", help="Rows kept for testing."),
        click.option(
            "--target", metavar="COLUMN", help="Of a table: a name or number.  [the last]"
        ),
        click.option("--header/--no-header", default=None, help="Of a table.  [guessed]"),
        click.option("--decimal", metavar="MARK", help="Of a table: . or ,  [guessed]"),
        click.option(
            "--column",
            "kinds",
            multiple=True,
            metavar="NAME=KIND",
            help="numeric, categorical or 'left out'. Repeatable.",
        ),
        click.option("--formula", help="For the problem 'formula', such as 'x^2 + sin(y)'."),
        click.option("--formulas", help="For the problem 'formulas': 'x^2 + y^2; (x-2)^2 + y^2'."),
        click.option("--reference", help="Of their hypervolume, such as '5, 5'.  [estimated]"),
        click.option("--objectives", type=int, help="Of a DTLZ problem: 2 to 5.  [3]"),
        click.option("--data", help="Of the problem 'network-size': a data set.  [cancer]"),
        click.option("--model", help="A curve to fit to a table, such as 'a*exp(-b*x) + c'."),
        click.option("--bounds", help="Of a formula: '-5, 5'. Of a model: 'k > 0; c: -5, 5'."),
        click.option("--json", "as_json", is_flag=True, help="Print only JSON."),
    ]
    for option in reversed(options):
        command = option(command)
    return command


def add_limit_options(command: Callable[..., None]) -> Callable[..., None]:
    """Add the resource limits that `assign` and `grade` share."""
    seconds = click.option(
        "--seconds",
        type=click.FloatRange(1, 3600),
        default=20,
        show_default=True,
        help="Processor time for a cell.",
    )
    memory = click.option(
        "--memory",
        type=click.IntRange(400, 10**7),
        default=1000,
        show_default=True,
        help="MB for a notebook.",
    )
    isolation = click.option(
        "--no-isolation", is_flag=True, help="Let notebooks access your files and the network."
    )
    return seconds(memory(isolation(command)))
