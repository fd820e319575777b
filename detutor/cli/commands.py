"""Declarations of the commands. Each imports its `*_command` module only when it runs."""

from contextlib import nullcontext
from pathlib import Path
from typing import Any

import click

from detutor.cli.options import (
    HomePath,
    add_course_option,
    add_execution_options,
    add_experiment_options,
    add_limit_options,
    add_load_option,
)
from detutor.experiments.dask_executor import on_cluster


@click.group(context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100})
@click.version_option(package_name="detutor")
def detutor() -> None:
    """Learn Differential Evolution by watching it work.

    \b
    Examples:
      detutor                              open the app in a browser
      detutor lab                          the course, in JupyterLab
      detutor run cancer --runs 50         one cell of the paper's Table 4
      detutor tune cancer --method joker   let LUS find good parameters
      detutor reproduce                    the whole paper, as a report
    """


@detutor.command("serve")
@click.option("--port", type=click.IntRange(0, 65535), default=8866, help="Or the next free one.")
@click.option("--host", help="The address to listen on.  [default: 127.0.0.1]")
@click.option("--token", envvar="DETUTOR_TOKEN", help="The secret in the link.  [a new one]")
@click.option("--base-url", default="/", help="The path under which a proxy shows the app.")
@click.option("--classroom", is_flag=True, help="Serve the local network, with a link to join.")
@click.option(
    "--max-students",
    type=click.IntRange(1, 1000),
    default=40,
    show_default=True,
    help="Or as many as this machine can carry.",
)
@click.option(
    "--presenter-token",
    envvar="DETUTOR_PRESENTER_TOKEN",
    help="The lecturer's own secret, for /present in a classroom.  [a new one]",
)
@click.option("--site", default="", help="A published detutor, for followers who find no seat.")
@click.option("--no-browser", is_flag=True, help="Only print the link.")
@add_course_option
def serve_app(**options: Any) -> None:
    """Open the app. This is what `detutor` alone does.

    \b
    Examples:
      detutor
      detutor serve --port 9000 --no-browser
      detutor serve --classroom --max-students 30
    """
    from detutor.cli.serve_command import execute_serve

    execute_serve(**options)


@detutor.command("lab")
@click.argument(
    "directory",
    metavar="[DIR]",
    type=HomePath(file_okay=False, path_type=Path),
    default="detutor-course",
)
@click.option("--port", type=click.IntRange(0, 65535), default=8888, help="Or the next free one.")
@click.option("--no-browser", is_flag=True, help="Only print the link.")
@add_course_option
def open_lab(directory: Path, **options: Any) -> None:
    """Copy the course to DIR, never over your work, and open it in JupyterLab.

    \b
    Examples:
      detutor lab
      detutor lab ~/courses/de
    """
    from detutor.cli.lab_command import execute_lab

    execute_lab(directory, **options)


PROBLEMS_AND_METHODS_HELP = """
\b
Problems: cancer, card, gene, soybean, thyroid; spirals, circles, xor, moons;
          sphere, ellipsoid, rosenbrock, rastrigin, ackley, himmelblau,
          griewank, schwefel; formula; vessel, spring; one of NIST's fits, such as
          enso; cartpole; or the path of a table (CSV, TSV, xlsx, ARFF, .dt).
Methods:  rand1, joker, best1, rand2 and current-to-best1, each also with
          -dither, -jitter or -jde; jade, shade, lshade, lshade-restarts, pso, cmaes,
          nelder-mead, random, backprop. DE/rand/1/bin and best1exp work too.
Several objectives: zdt1 to zdt4, zdt6, dtlz1, dtlz2, dtlz7, kursawe, truss, formulas and
          network-size, by gde3-adaptive, gde3, moead, nsga2, weighted-sum or weighted-sums.
"""


@detutor.command(
    "run",
    help=f"""Run a method on a problem. On a data set, the defaults are the paper's.
{PROBLEMS_AND_METHODS_HELP}
\b
Examples:
  detutor run cancer --method joker --runs 50
  detutor run cancer --param np=20 --param f=0.4 --holdout 0.25
  detutor run rastrigin --dimensions 30 --method shade --json
  detutor run penguins.csv --target species --holdout 0.25 --save network.json
  detutor run spirals --preset post --runs 8
  detutor run zdt3 --method moead --runs 10 --save front.csv
  detutor run my_problem --load project.py --method my_method
""",
)
@click.argument("problem", type=HomePath(readable=False))
@click.option("--preset", help="tuned or textbook; on spirals also solved, post, post-wide.")
@click.option("--param", "assignments", multiple=True, metavar="NAME=VALUE", help="Repeatable.")
@click.option("--runs", type=int, default=1, show_default=True, help="Each has its own seed.")
@click.option(
    "--save", type=HomePath(dir_okay=False, path_type=Path), help="The best network, or front."
)
@add_experiment_options
def run_method(scheduler: str | None, **options: Any) -> None:
    from detutor.cli.run_command import execute_run

    with on_cluster(scheduler):
        execute_run(**options)


@detutor.command(
    "tune",
    help=f"""Let LUS tune a method's parameters, by the paper's protocol.
{PROBLEMS_AND_METHODS_HELP}
\b
Examples:
  detutor tune cancer --method joker
  detutor tune cancer soybean --budget 500 --json
""",
)
@click.argument(
    "problems", type=HomePath(readable=False), nargs=-1, required=True, metavar="PROBLEM..."
)
@add_experiment_options
def tune_method(scheduler: str | None, **options: Any) -> None:
    from detutor.cli.tune_command import execute_tune

    with on_cluster(scheduler):
        execute_tune(**options)


@detutor.command("suite")
@click.argument("algorithms", nargs=-1, required=True, metavar="METHOD...")
@click.option("--bbob", "on_bbob", is_flag=True, help="On BBOB, which needs the extra [bbob].")
@click.option("--cec", "cec_year", type=int, metavar="YEAR", help="2017 or 2022; the extra [cec].")
@click.option("--functions", help="Of BBOB or CEC, such as 1-5,8.  [all]")
@click.option("--instances", help="Of BBOB.  [1-3]")
@click.option("--log", type=HomePath(path_type=Path), help="A new directory, for IOHanalyzer.")
@click.option("--dimensions", type=int, default=10, show_default=True)
@click.option("--rotation", type=float, metavar="DEGREES", help="Of the functions.")
@click.option("--runs", type=int, help="On each problem.  [5; BBOB: 1; CEC: 51 or 30]")
@click.option("--budget", type=int, help="Evaluations a run.  [2,000 x dimensions, or CEC's]")
@click.option(
    "--report",
    "report_directory",
    type=HomePath(file_okay=False, path_type=Path),
    help="Write a paper's table and figures here, with a checkpoint.",
)
@click.option("--against", metavar="METHOD", help="The reference of the table.  [the first]")
@click.option(
    "--checkpoint",
    type=HomePath(dir_okay=False, path_type=Path),
    help="Keep each finished run, so that the same command resumes.",
)
@click.option("--json", "as_json", is_flag=True, help="Print only JSON.")
@add_load_option
@add_execution_options
def run_suite(scheduler: str | None, **options: Any) -> None:
    """Race methods on all eight benchmark functions, shifted, on BBOB or on a CEC suite.

    \b
    Examples:
      detutor suite rand1 "rand1 np=20 cr=0.1" lshade
      detutor suite lshade-restarts cmaes --bbob --dimensions 5 --log results
      detutor suite lshade jade rand1 --cec 2022 --budget 20000 --report tables
    """
    from detutor.cli.suite_command import execute_suite

    with on_cluster(scheduler):
        execute_suite(**options)


@detutor.command("reproduce")
@click.argument("problems", type=HomePath(readable=False), nargs=-1, metavar="[PROBLEM]...")
@click.option("--runs", type=int, default=50, show_default=True, help="For each cell.")
@click.option(
    "--out",
    type=HomePath(file_okay=False, path_type=Path),
    default="reproduction",
    show_default=True,
    help="The report's directory.",
)
@click.option("--retune", is_flag=True, help="Find Table 3's parameters again too.")
@add_execution_options
def reproduce_paper(scheduler: str | None, **options: Any) -> None:
    """Compute the paper's tables and figures, and write a report that compares them.

    After an interruption, the same command goes on where it stopped.

    \b
    Examples:
      detutor reproduce
      detutor reproduce cancer soybean --runs 20 --out quick
    """
    from detutor.cli.reproduce_command import execute_reproduce

    with on_cluster(scheduler):
        execute_reproduce(**options)


@detutor.command("site")
@click.argument("output_directory", metavar="DIR", type=HomePath(file_okay=False, path_type=Path))
@click.option(
    "--with-answers", is_flag=True, help="Publish the answers of your course's lectures too."
)
@add_course_option
def write_site(output_directory: Path, with_answers: bool) -> None:
    """Write the app and the course as a static site, which runs in the visitor's browser.

    \b
    Examples:
      detutor site public
      python -m http.server --directory public
    """
    try:
        from detutor.site.builder import build_site
    except ModuleNotFoundError as error:
        raise _create_missing_extra_error(error, "site") from None

    build_site(output_directory, lambda step: click.echo(f"{step}…", err=True), with_answers)
    click.echo(f"Wrote the site to {output_directory}. Any static host can serve it.")


@detutor.command("assign")
@click.argument("output_directory", metavar="DIR", type=HomePath(file_okay=False, path_type=Path))
@click.option(
    "--students",
    type=HomePath(exists=True, dir_okay=False, path_type=Path),
    help="An LMS's roster, or one ID a line. Each student gets a copy, with their ID filled in.",
)
@click.option("--id-column", default="", metavar="HEADING", help="Of the roster.  [guessed]")
@add_limit_options
@add_course_option
def release_assignments(**options: Any) -> None:
    """Write the students' edition of the assignments, with no solutions, to DIR.

    \b
    Examples:
      detutor assign handout
      detutor assign handout --students class.txt
    """
    _import_grade_commands().execute_assign(**options)


@detutor.command("grade")
@click.argument("source", type=HomePath(exists=True, path_type=Path), required=False)
@click.option(
    "--out",
    type=HomePath(dir_okay=False, path_type=Path),
    default="grades.csv",
    show_default=True,
    help="The CSV. The gradebook and the feedback are beside it.",
)
@click.option("--regrade", is_flag=True, help="Grade unchanged notebooks too.")
@click.option(
    "--remove",
    "removed_row_keys",
    multiple=True,
    metavar="ROW_KEY",
    help="Leave this row out of the exports. Repeatable.",
)
@add_limit_options
@click.option("--jobs", type=click.IntRange(1), help="Notebooks at a time.  [one a core]")
@add_course_option
def grade_submissions(**options: Any) -> None:
    """Grade a directory of submissions, a learning platform's zip or one notebook.

    The grades are added to a gradebook, which also keeps earlier attempts and the marks that you
    type into the CSV. Without SOURCE, this stores those marks and updates the exports, and with
    --regrade it grades all stored notebooks again.

    \b
    Examples:
      detutor grade submissions.zip --out grades.csv
      detutor grade late/ada.ipynb --out grades.csv
      detutor grade --regrade --out grades.csv
    """
    from detutor.grading.kernel_hosts import prestart_host

    with prestart_host(not options["no_isolation"]) if options["source"] else nullcontext():
        _import_grade_commands().execute_grade(**options)


_add_grades_option = click.option(
    "--grades",
    type=HomePath(dir_okay=False, path_type=Path),
    help="The --out of `detutor grade`.  [the one in this directory]",
)


@detutor.command("mark")
@_add_grades_option
@click.option("--port", type=click.IntRange(0, 65535), default=0, help="[a free one]")
@click.option("--no-browser", is_flag=True, help="Only print the link.")
@add_course_option
def mark_answers(**options: Any) -> None:
    """Mark the written answers in a browser, question by question, and override automatic marks.

    \b
    Examples:
      detutor mark
      detutor mark --grades spring/grades.csv --no-browser
    """
    _import_grade_commands().execute_mark(**options)


@detutor.command("export")
@click.argument("worksheet", type=HomePath(exists=True, dir_okay=False, path_type=Path))
@_add_grades_option
@click.option(
    "--out",
    type=HomePath(dir_okay=False, path_type=Path),
    help="Write the result here, and leave WORKSHEET as it is.",
)
@click.option("--assignment", default="", metavar="NAME", help="Whose grades to write.  [inferred]")
@click.option("--column", default="", metavar="TITLE", help="Canvas's assignment.  [inferred]")
@click.option("--no-scaling", is_flag=True, help="Write the points, whatever the LMS's maximum.")
@add_course_option
def export_grades(**options: Any) -> None:
    """Fill in a Moodle grading worksheet or a Canvas gradebook CSV, and write the feedback zip.

    Only the grade and comment columns of WORKSHEET change. Students with no submission, and
    submissions that match no student, are listed.

    \b
    Examples:
      detutor export worksheet.csv
      detutor export canvas.csv --assignment assignment-2 --column "Homework 2"
    """
    _import_grade_commands().execute_export(**options)


def _import_grade_commands() -> Any:
    try:
        from detutor.cli import grade_commands
    except ModuleNotFoundError as error:
        raise _create_missing_extra_error(error, "grading") from None
    return grade_commands


def _create_missing_extra_error(error: ModuleNotFoundError, extra: str) -> click.ClickException:
    return click.ClickException(
        f"this command requires {error.name}. In detutor's source directory, start it with "
        f'`uv run --extra {extra}`, or first run `pip install ".[{extra}]"`'
    )
