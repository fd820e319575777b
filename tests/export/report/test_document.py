"""Reports on generated results, against SciPy's tests and independent parsers."""

import csv
import io
from dataclasses import replace

import numpy as np
import pytest
from bs4 import BeautifulSoup
from nbconvert.filters import markdown2html_mistune
from scipy import stats

import detutor
from detutor.experiments.races import Race
from detutor.experiments.runs import Run
from detutor.experiments.suites import Suite
from detutor.export.report.formats import escape_latex

NAMES = ["ours", "=A1_b & 5% | *c* <b>", r"[x] (μ+λ) $y^2$ \z #{}", "_last"]


def create_suite(errors, names=NAMES):
    """`errors` has the shape (problem, algorithm, run)."""
    races = []
    for index, problem_errors in enumerate(errors):
        problem = replace(detutor.function(sum, [(0, 1)], f"P_{index}"), minimum=100.0)
        runs = {
            name: tuple(
                Run(np.zeros(1), value, 2, {}, np.array([value + 9, value]), np.array([1, 2]))
                for value in values + 100
            )
            for name, values in zip(names, problem_errors, strict=True)
        }
        setups = dict.fromkeys(names, detutor.setup(problem, "random", budget=2))
        races.append(Race(setups, runs, errors.shape[2]))
    return Suite(races)


@pytest.fixture(scope="module")
def errors():
    rng = np.random.default_rng(0)
    log_means = np.array([np.roll([0, 0.3, 1, 4], shift) for shift in range(6)])
    return np.exp(rng.normal(log_means[..., None], 1, (6, 4, 12)))


@pytest.mark.parametrize("reference", [0, 3])
def test_table_statistics_match_scipy(errors, reference):
    report = detutor.report(create_suite(errors), against=NAMES[reference])
    rows = list(csv.DictReader(io.StringIO(report.to_csv())))
    ranks = stats.rankdata(errors.mean(axis=2), axis=1)
    for index, values in enumerate(errors):
        entries = rows[4 * index : 4 * index + 4]
        for column, expected in (
            ("mean", values.mean(axis=1)),
            ("standard_deviation", values.std(axis=1, ddof=1)),
            ("rank", ranks[index]),
        ):
            assert [float(entry[column]) for entry in entries] == pytest.approx(expected)
        assert [entry["is_best"] for entry in entries] == [str(rank == 1) for rank in ranks[index]]
        tests = {
            k: stats.mannwhitneyu(values[k], values[reference], method="exact")
            for k in set(range(4)) - {reference}
        }
        corrected = 0
        for position, k in enumerate(sorted(tests, key=lambda k: tests[k].pvalue)):
            corrected = min(max(corrected, (3 - position) * tests[k].pvalue), 1)
            direction = "better" if tests[k].statistic < 72 else "worse"
            assert float(entries[k]["p"]) == pytest.approx(corrected)
            assert entries[k]["comparison"] == (direction if corrected < 0.05 else "equal")
    assert {row["comparison"] for row in rows} >= {"better", "equal", "worse"}
    assert [float(row["mean_rank"]) for row in rows[-4:]] == pytest.approx(ranks.mean(axis=0))


def test_negligible_errors_tie_at_zero_and_infinite_results_rank_last():
    errors = np.array([[[1e-9] * 5, [3e-12] * 5, [1] * 5, [np.inf, 1, 1, 1, 1]]])
    row = detutor.report(create_suite(errors)).to_markdown().splitlines()[2]
    zero = "**0.00e+00 ± 0.00e+00**"
    assert row == rf"| P\_0 | {zero} | {zero} = | 1.00e+00 ± 0.00e+00 − | inf − |"


def test_names_stay_text_in_every_format(errors):
    report = detutor.report(create_suite(errors))
    html = BeautifulSoup(markdown2html_mistune(report.to_markdown()), "html.parser")
    assert [cell.text for cell in html.select("th")] == ["Problem", *NAMES]
    assert "'=A1_b" in report.to_csv()
    assert (
        r"ours & =A1\_b \& 5\% $|$ {*}c{*} $<$b$>$ & {[}x{]} ($\mu$+$\lambda$) "
        r"\$y\textasciicircum{}2\$ \textbackslash{}z \#\{\} & \_last \\"
    ) in report.to_latex()


@pytest.mark.slow
def test_figures_show_names_and_ranks(errors):
    report = detutor.report(create_suite(errors))
    convergence = report.plot_convergence()
    assert [text.get_text() for text in convergence.legends[0].get_texts()] == NAMES
    assert [axes.get_title("left") for axes in convergence.axes] == [f"P_{k}" for k in range(6)]
    texts = {text.get_text() for text in report.plot_critical_difference().axes[0].texts}
    assert texts >= {f"{name} ({rank:.2f})" for name, rank in report.mean_ranks().items()}


@pytest.mark.slow
def test_save_does_not_overwrite_edited_file(errors, tmp_path):
    report = detutor.report(create_suite(errors[:1, :1, :1], ["only"]).races[0])
    assert len(report.save(tmp_path)) == 6
    (tmp_path / "table.tex").write_text("edited")
    with pytest.raises(detutor.InputError, match=r"would replace table\.tex"):
        report.save(tmp_path)
    assert (tmp_path / "table.tex").read_text() == "edited"


def test_report_rejects_unknown_reference(errors):
    with pytest.raises(detutor.InputError, match="against is 'x'; expected one of ours"):
        detutor.report(create_suite(errors), against="x")


def test_escape_latex_keeps_quotes_hyphens_and_symbols():
    expected = r"\texttt{\char34}a\texttt{\char34} -{}-b $\approx$ $\infty$ x$_1$"
    assert escape_latex('"a" --b ≈ ∞ x₁') == expected
