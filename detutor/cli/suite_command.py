"""The `detutor suite` command."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import click

from detutor.cli import terminal
from detutor.compiler import print_compilation_notice
from detutor.core.atomic_io import OutputDirectory
from detutor.core.parameters import parse_assignment
from detutor.errors import InputError
from detutor.experiments import bbob, cec, suites
from detutor.experiments.setups import Setup, setup
from detutor.experiments.suites import Suite
from detutor.export.report.document import FILE_NAMES, report
from detutor.problems.problem import Problem
from detutor.scenes.suites import describe_outcome, describe_rules

MAX_RANGE_LENGTH = 1000
CHECKPOINT_NAME = "runs.checkpoint"  # in the directory of a report


def execute_suite(
    algorithms: tuple[str, ...],
    on_bbob: bool,
    cec_year: int | None,
    functions: str | None,
    instances: str | None,
    log: Path | None,
    dimensions: int,
    rotation: float | None,
    runs: int | None,
    budget: int | None,
    seed: int,
    jobs: int | None,
    as_json: bool,
    report_directory: Path | None,
    against: str | None,
    checkpoint: Path | None,
) -> None:
    _check_options(on_bbob, cec_year, functions, instances, log, rotation)
    if against is not None and not report_directory:
        raise InputError("--against requires --report")
    if report_directory:  # fail before the runs, and not after them
        suites.validate_baseline(against or algorithms[0], algorithms)
        OutputDirectory(report_directory).check_writable(FILE_NAMES)
        checkpoint = checkpoint or (None if log else report_directory / CHECKPOINT_NAME)
    function_ids = _parse_ranges(functions) if functions else None
    default_budget = bbob.EVALUATIONS_PER_DIMENSION * dimensions
    problems: Sequence[Problem]
    if on_bbob:
        problems, default_run_count = [bbob.create_first_problem(dimensions)], 1
    elif cec_year is not None:
        problems = cec.build_cec_problems(cec_year, dimensions, function_ids)
        default_budget, default_run_count = problems[0].budget, cec.RULES[cec_year].run_count
        jobs = cec.JOB_COUNT
    else:
        problems, default_run_count = suites.landscapes(dimensions, rotation or 0), 5
    budget = default_budget if budget is None else budget
    runs = default_run_count if runs is None else runs
    setups = _parse_setups(algorithms, problems[0], budget)
    if on_bbob:
        ids = function_ids or range(1, 25), _parse_ranges(instances or "1-3")
        partial_results = bbob.iterate_bbob(
            setups, dimensions, *ids, runs, budget, seed, log, checkpoint
        )
    else:
        setups_by_problem = suites.build_suite_setups(problems, setups, budget)
        partial_results = suites.iterate_suite(setups_by_problem, runs, seed, jobs, checkpoint)
    suite = _run_with_progress(partial_results)
    if as_json:
        terminal.print_json(_build_report(suite) | {"budget": budget, "seed": seed})
    elif not report_directory:
        _print_summary(suite)
    if report_directory:
        document = report(suite, against)
        paths = document.save(report_directory)
        if not as_json:
            click.echo(document.to_markdown())
            click.echo(f"Wrote {', '.join(path.name for path in paths)} in {report_directory}")


def _check_options(
    on_bbob: bool,
    cec_year: int | None,
    functions: str | None,
    instances: str | None,
    log: Path | None,
    rotation: float | None,
) -> None:
    on_cec = cec_year is not None
    if on_bbob and on_cec:
        raise InputError("--bbob and --cec were both passed; expected one suite")
    if not on_bbob and (instances or log):
        raise InputError("--instances and --log require --bbob")
    if functions and not (on_bbob or on_cec):
        raise InputError("--functions requires --bbob or --cec")
    if (on_bbob or on_cec) and rotation is not None:
        raise InputError("--rotation cannot be used with --bbob or --cec, which fix the rotation")


def _parse_setups(algorithms: tuple[str, ...], problem: Problem, budget: int) -> dict[str, Setup]:
    if len(set(algorithms)) < len(algorithms) or not all(map(str.strip, algorithms)):
        raise InputError(f"METHOD is {list(algorithms)}; expected distinct, non-empty entries")
    parts = {entry: entry.split() for entry in algorithms}
    return {
        entry: setup(problem, method, dict(map(parse_assignment, assignments)), budget=budget)
        for entry, (method, *assignments) in parts.items()
    }


def _parse_ranges(text: str) -> list[int]:
    """Return the distinct integers of a list of ranges, such as "1-5,8"."""
    try:
        ranges = [list(map(int, part.split("-"))) for part in text.split(",")]
    except ValueError:
        ranges = [[]]
    if not all(
        len(pair) in (1, 2) and 0 <= pair[-1] - pair[0] < MAX_RANGE_LENGTH for pair in ranges
    ):
        raise InputError(
            f"--functions or --instances is {text!r}; expected ranges such as 1-5,8, "
            f"each of at most {MAX_RANGE_LENGTH:,} integers"
        )
    return list(dict.fromkeys(n for pair in ranges for n in range(pair[0], pair[-1] + 1)))


def _run_with_progress(partial_results: Iterator[Suite]) -> Suite:
    percent = 0
    with print_compilation_notice(), terminal.show_progress_bar("Racing", 100) as advance:
        for suite in partial_results:
            advance(int(100 * suite.progress) - percent)
            percent = int(100 * suite.progress)
    return suite


def _build_report(suite: Suite) -> dict[str, Any]:
    tallies = suite.tallies()
    return {
        "problems": [race.problem.name for race in suite.races],
        "friedman_p": suite.p,
        "contenders": [
            {
                "name": name,
                "parameters": dict(suite.races[0].setups[name].parameters),
                "mean_rank": rank,
                "against_the_first": tallies[name]._asdict() if name in tallies else None,
                "targets": float(suite.compute_target_fractions(name)[1][-1]),
                "solved": suite.count_solved_runs(name),
                "errors": suite.compute_errors(name).tolist(),
            }
            for name, rank in suite.mean_ranks().items()
        ],
    }


def _print_summary(suite: Suite) -> None:
    run_count, rows = len(suite.races) * suite.finished_seed_count, []
    for algorithm in _build_report(suite)["contenders"]:
        click.echo(f"{algorithm['name']}: {terminal.format_assignments(algorithm['parameters'])}")
        tally = ", ".join(map(str, (algorithm["against_the_first"] or {}).values()))
        scores = [f"{algorithm['targets']:.1%}", f"{algorithm['solved']} of {run_count}"]
        rows.append([algorithm["name"], f"{algorithm['mean_rank']:.2f}", tally, *scores])
    terminal.print_table(["", "mean rank", "wins, ties, losses", "targets", "solved"], rows)
    if len(rows) > 1:
        click.echo("".join(getattr(part, "text", str(part)) for part in describe_outcome(suite)))
        click.echo(describe_rules(suite))
