"""`report`: the results table and the figures of a suite, and their files."""

import io
from dataclasses import dataclass
from os import PathLike
from pathlib import Path
from typing import Any

from detutor.core.atomic_io import OutputDirectory
from detutor.core.parameters import Number, format_value
from detutor.errors import InputError
from detutor.experiments.races import Race
from detutor.experiments.suites import Suite, validate_baseline
from detutor.export.report import formats
from detutor.export.report.table import ResultsTable
from detutor.export.tables import encode_csv, generate_rows

DIGITS = Number("digits", "digits", 1, 17, 3, "Significant digits", is_integer=True)
FILE_NAMES = (
    *("table.tex", "table.md", "table.csv", "runs.csv"),
    *("convergence.pdf", "convergence.png", "critical-difference.pdf", "critical-difference.png"),
)


@dataclass(frozen=True, eq=False, repr=False)
class Report:
    """What `report` returns. It prints as a Markdown table, and a notebook renders that.

    Examples
    --------
    >>> result = detutor.report(detutor.suite(["rand1", "random"], ["sphere"], budget=500))
    >>> result.mean_ranks()
    {'rand1': 1.0, 'random': 2.0}
    """

    table: ResultsTable
    digits: int

    def mean_ranks(self) -> dict[str, float]:
        """Return each algorithm's rank by its mean result, averaged over the problems.

        Returns
        -------
        dict of str to float
            In the order of the columns. `Suite.mean_ranks` ranks by the median instead.
        """
        return self.table.mean_ranks

    def to_latex(self) -> str:
        """Format the table and its caption as LaTeX.

        Returns
        -------
        str
            A `table` environment, which needs the packages booktabs and graphicx.
        """
        return formats.format_latex(self.table, self.digits)

    def to_markdown(self) -> str:
        """Format the table and its caption as Markdown.

        Returns
        -------
        str
        """
        return formats.format_markdown(self.table, self.digits)

    def to_csv(self) -> str:
        """Format the table as CSV, with all digits and the corrected p-values.

        Returns
        -------
        str
            One row per problem and algorithm, and then one row per algorithm with its totals.
        """
        return encode_csv(formats.generate_table_rows(self.table)).decode("utf-8-sig")

    def plot_convergence(self) -> Any:
        """Draw each algorithm's median error against the evaluations, in one panel per problem.

        Returns
        -------
        matplotlib.figure.Figure
        """
        import matplotlib.pyplot as plt

        return _import_figures().draw_convergence(self.table.suite, plt.figure)

    def plot_critical_difference(self) -> Any:
        """Draw the mean ranks, with a bar over those that Nemenyi's test cannot tell apart.

        Returns
        -------
        matplotlib.figure.Figure
        """
        import matplotlib.pyplot as plt

        if len(self.table.suite.algorithm_names) < 2:
            raise InputError("the result has 1 algorithm; expected at least 2 to rank")
        return _import_figures().draw_critical_difference(self.table, plt.figure)

    def save(self, directory: str | PathLike[str]) -> list[Path]:
        """Write the table in all formats, every run as CSV, and the figures as PDF and PNG.

        Parameters
        ----------
        directory : str or Path
            It is created if needed. A file of an earlier report is replaced, unless it was edited.

        Returns
        -------
        list of Path
            The files that were written.
        """
        output = OutputDirectory(Path(directory).expanduser())
        output.check_writable(FILE_NAMES)
        contents = {
            "table.tex": self.to_latex().encode(),
            "table.md": self.to_markdown().encode(),
            "table.csv": self.to_csv().encode("utf-8-sig"),
            "runs.csv": encode_csv(generate_rows(self.table.suite)),
        }
        figures = {"convergence": _import_figures().draw_convergence(self.table.suite)}
        if len(self.table.suite.algorithm_names) > 1:
            figures["critical-difference"] = _import_figures().draw_critical_difference(self.table)
        for name, figure in figures.items():
            for extension in ("pdf", "png"):
                figure.savefig(file := io.BytesIO(), format=extension, dpi=150)
                contents[f"{name}.{extension}"] = file.getvalue()
                figure.set_layout_engine("none")  # the next format keeps this layout
        output.path.mkdir(parents=True, exist_ok=True)
        for name in FILE_NAMES:
            if name in contents:
                output.write_file(name, contents[name])
            else:  # an earlier report's figure would not match this table
                output.delete_file(name)
        return [output.path / name for name in contents]

    def __repr__(self) -> str:
        return self.to_markdown()

    _repr_markdown_ = __repr__


def _import_figures() -> Any:
    from detutor.export.report import figures  # it needs matplotlib, which a browser lacks

    return figures


def report(result: Suite | Race, against: str | None = None, digits: int = 3) -> Report:
    """Build the table that papers print, with its figures.

    Each cell is the mean ± the standard deviation of the error, and the best mean is in bold.
    A sign gives the result of a rank-sum test against one algorithm, with Holm's correction.

    Parameters
    ----------
    result : Suite or Race
        From `suite`, `bbob`, `cec` or `race`.
    against : str, optional
        The reference algorithm: + marks another as significantly better than it. By default,
        the first.
    digits : int
        The significant digits in LaTeX and Markdown.

    Returns
    -------
    Report

    Examples
    --------
    >>> result = detutor.suite(["lshade", "random"], ["sphere", "ackley"], budget=2000)
    >>> detutor.report(result).to_markdown().splitlines()[4:6]
    ['| +/=/− |  | 0/0/2 |', '| Mean rank | **1.00** | 2.00 |']
    """
    suite = Suite([result]) if isinstance(result, Race) else result
    if not isinstance(suite, Suite):
        raise InputError(f"result is {format_value(result)}; expected a Suite or a Race")
    if not suite.finished_seed_count:
        raise InputError("result has no finished seed; expected at least one run of each algorithm")
    names = suite.algorithm_names
    baseline = names[0] if against is None else validate_baseline(against, names)
    return Report(ResultsTable(suite, baseline), DIGITS.validate(digits))
