"""A results table as LaTeX, Markdown and CSV. A user's names never become markup."""

import math
import re
import unicodedata
from collections.abc import Callable, Iterator

from detutor.export.report.table import SIGNS, Entry, ResultsTable
from detutor.export.tables import Row

LATEX_REPLACEMENTS = {
    **{character: f"\\{character}" for character in "&%$#_{}"},
    **{character: f"${character}$" for character in "<>|"},  # wrong glyphs in the default font
    **{character: f"{{{character}}}" for character in "[]*"},  # else arguments of a preceding \\
    "\\": r"\textbackslash{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    '"': r"\texttt{\char34}",  # the default font has only curly quotes
    "`": r"\textasciigrave{}",
    "−": "$-$",
}
MATH_COMMANDS = {
    **{"±": "pm", "×": "times", "≤": "le", "≥": "ge", "≠": "ne", "≈": "approx", "∞": "infty"},
    **{"√": "surd", "∑": "sum", "∇": "nabla", "∂": "partial", "∈": "in", "ϵ": "epsilon"},
}
LATEX_REPLACEMENTS |= {symbol: f"$\\{name}$" for symbol, name in MATH_COMMANDS.items()}
LATEX_REPLACEMENTS |= {chr(ord("₀") + digit): f"$_{digit}$" for digit in range(10)}
GREEK_COMMANDS = (
    "alpha beta gamma delta epsilon zeta eta theta iota kappa lambda mu nu xi pi rho sigma tau "
    "upsilon phi chi psi omega Gamma Delta Theta Lambda Xi Pi Sigma Upsilon Phi Psi Omega"
)
for _command in GREEK_COMMANDS.split():
    _case = "SMALL" if _command.islower() else "CAPITAL"
    _letter = unicodedata.lookup(f"GREEK {_case} LETTER {_command.upper().replace('MBD', 'MD')}")
    LATEX_REPLACEMENTS[_letter] = f"$\\{_command}$"
MARKDOWN_SPECIAL = re.compile(r"[\\`*_\[\]<>|&~$]")
COMPARISON_NAMES = dict(zip(SIGNS, ("better", "equal", "worse"), strict=True))  # = starts a formula


def escape_latex(text: str) -> str:
    text = " ".join(text.split()).translate(str.maketrans(LATEX_REPLACEMENTS))
    return re.sub("-(?=-)", "-{}", text)  # two hyphens would become a dash


def escape_markdown(text: str) -> str:
    return MARKDOWN_SPECIAL.sub(r"\\\g<0>", " ".join(text.split()))


def _build_cells(
    table: ResultsTable, digits: int, escape: Callable[[str], str], bold: str
) -> tuple[list[str], list[list[str]], list[list[str]]]:
    """Return the header, one row per problem, and the summary rows. `bold` is a format string."""

    def format_text(text: str, is_bold: bool) -> str:
        return bold.format(escape(text)) if is_bold else escape(text)

    def format_entry(entry: Entry) -> str:
        text = f"{entry.mean:.{digits - 1}e}" if math.isfinite(entry.mean) else str(entry.mean)
        if math.isfinite(entry.standard_deviation):
            text += f" ± {entry.standard_deviation:.{digits - 1}e}"
        return f"{format_text(text.replace('-', '−'), entry.is_best)} {escape(entry.sign)}".strip()

    names, mean_ranks = table.suite.algorithm_names, table.mean_ranks
    body = [
        [escape(race.problem.title), *map(format_entry, row.values())]
        for race, row in zip(table.suite.races, table.rows, strict=True)
    ]
    counts = [
        "" if name == table.against else "/".join(map(str, table.count_signs(name)))
        for name in names
    ]
    best_rank = min(mean_ranks.values())
    ranks = [format_text(f"{rank:.2f}", rank == best_rank) for rank in mean_ranks.values()]
    summary = [[escape("/".join(SIGNS)), *counts], ["Mean rank", *ranks]] if len(names) > 1 else []
    return ["Problem", *(escape(str(name)) for name in names)], body, summary


def format_latex(table: ResultsTable, digits: int) -> str:
    header, body, summary = _build_cells(table, digits, escape_latex, r"\textbf{{{}}}")
    sections = [
        "\n".join(" & ".join(row) + r" \\" for row in rows)
        for rows in ([header], body, summary)
        if rows
    ]
    lines = [
        r"% Needs \usepackage{booktabs, graphicx}",
        r"% Accented names may need \usepackage[T1]{fontenc}, and other scripts LuaLaTeX.",
        r"\begin{table}",
        r"\centering",
        rf"\caption{{{escape_latex(table.caption)}}}",
        r"\smallskip",
        r"\resizebox{\ifdim\width>\linewidth\linewidth\else\width\fi}{!}{%",
        rf"\begin{{tabular}}{{{'l' * len(header)}}}",
        r"\toprule",
        "\n\\midrule\n".join(sections),
        r"\bottomrule",
        r"\end{tabular}}",
        r"\end{table}",
    ]
    return "\n".join(lines) + "\n"


def format_markdown(table: ResultsTable, digits: int) -> str:
    header, body, summary = _build_cells(table, digits, escape_markdown, "**{}**")
    lines = [f"| {' | '.join(row)} |" for row in (header, ["---"] * len(header), *body, *summary)]
    return "\n".join([*lines, "", escape_markdown(table.caption), ""])


def generate_table_rows(table: ResultsTable) -> Iterator[Row]:
    """Yield one row per problem and algorithm, and then one per algorithm without a problem."""
    for race, row in zip(table.suite.races, table.rows, strict=True):
        for name, entry in row.items():
            yield {
                "problem": race.problem.title,
                "algorithm": name,
                "mean": entry.mean,
                "standard_deviation": entry.standard_deviation,
                "is_best": entry.is_best,
                "rank": entry.rank,
                "comparison": COMPARISON_NAMES.get(entry.sign, "reference"),
                "p": entry.p,
            }
    for name, mean_rank in table.mean_ranks.items():
        counts = dict(zip(COMPARISON_NAMES.values(), table.count_signs(name), strict=True))
        yield {"algorithm": name, "mean_rank": mean_rank} | (
            counts if name != table.against else {}
        )
