"""Names and descriptions of setups."""

import pytest
from page_inspection import (
    get_panel_text,
    get_table_cells,
    load_example,
)

from detutor.ui.pages.compare import ComparePage


@pytest.mark.slow
@pytest.mark.parametrize("problem_name", ["rastrigin", "griewank", "schwefel", "sphere"])
def test_compare_table_labels_tuned_presets_only_on_their_problem(problem_name):
    page = load_example(ComparePage(runs=1), "A later adaptive DE").set(
        problem=problem_name, runs=2
    )
    parameters = {row[0][3:]: row[1] for row in get_table_cells(page)[1:]}
    assert parameters["rand/1"] == "NP 50, CR 0.9, F 0.6"
    assert parameters["SHADE (NP 10)"] == "NP 10, H 100"
    assert "Tuned" not in get_panel_text(page, "table")
    assert "Tuned on Cancer: only Joker and rand/1." in get_panel_text(
        page.set(problem="cancer"), "table"
    )


@pytest.mark.parametrize(
    ("contenders", "names"),
    [
        ("rand1 np=30; rand1 np=30 crossover=exp", ["binomial", "exponential"]),
        ("rand1 np=9; rand1 np=9 selection=false", ["selection", "no selection"]),
        ("joker; joker; pso", ["Joker (copy 1)", "Joker (copy 2)", "PSO"]),
        ("rand1 f=0.5001; rand1 f=0.5002", ["F 0.5 no. 1", "F 0.5 no. 2"]),
    ],
)
def test_create_unique_names_uses_distinguishing_settings(contenders, names):
    assert list(ComparePage(contenders=contenders, runs=1).wait().results[0].setups) == names
