"""The scenes of curve fits and engineering designs."""

import numpy as np
import pytest
from page_inspection import (
    collect_script_numbers,
    get_panel,
    get_panel_text,
    get_table_cells,
    read_csv_downloads,
)
from scipy.optimize import curve_fit

import detutor
from detutor.pages.apply import ApplyModel
from detutor.pages.explore_examples import REAL_PROBLEMS
from detutor.ui.pages.apply import ApplyPage

EXAMPLES = {example.title: example.values for example in (*REAL_PROBLEMS, *ApplyModel.examples)}


def upload_table(page, name, x, y):
    rows = "".join(f"{a:.17g},{b:.17g}\n" for a, b in zip(x, y, strict=True))
    page.upload.on_chunk(f"t,y\n{rows}".encode(), name, True)
    page.upload.on_read()
    page.upload.on_use()
    return page.wait()


TIMES = np.arange(0, 60, 4.5)


COOLING = 68 * np.exp(-TIMES / 14) + 22 + np.random.default_rng(0).normal(0, 0.3, len(TIMES))


@pytest.mark.slow
def test_local_fit_solves_easy_problem_and_fails_on_el_nino():
    easy = ApplyPage(**EXAMPLES["An easy fit"])
    assert "reaches NIST's certified fit, 8786.4," in get_panel_text(easy)
    assert "from none" in get_panel_text(easy)
    assert easy.results[1].evaluations[-1] < 400
    run, local, _ = ApplyPage(**EXAMPLES["El Niño"], budget=8000).wait().results
    assert run.best_fitness[-1] < local.fitness and local.has_converged


def test_spring_problem_has_small_feasible_region():
    spring = detutor.problem("spring")
    designs = np.random.default_rng(0).uniform(spring.lower, spring.upper, (100_000, 3))
    assert 0 < np.mean(spring.compute_violation(designs) == 0) < 0.01


def test_design_scene_draws_vessel_to_scale():
    page = ApplyPage(view="design")
    drawing, (_, _, radius, length) = get_panel(page, "design"), page.results[0].best_x[-1]
    inside = drawing.marks[-2]["xy"].values[-1]
    assert np.ptp(inside, axis=0) == pytest.approx([length + 2 * radius, 2 * radius], rel=0.01)
    assert drawing.square and (drawing.x.low, drawing.x.high) == (drawing.y.low, drawing.y.high)
    assert "at the limit of shell strength and volume" in get_panel_text(page)
    assert "published" in get_table_cells(page)[0][-1]


@pytest.mark.slow
def test_apply_page_fits_uploaded_table(tmp_path, monkeypatch):
    content = "day,height\n" + "".join(f"{x},{3 + 2 * x}\n" for x in range(1, 15))
    page, messages = ApplyPage(budget=4000).wait(), []
    monkeypatch.setattr(page.upload, "send", messages.append)
    page.upload.on_chunk(content.encode(), "plant.csv", True)
    page.upload.on_read()
    assert messages[-1]["summary"] == ["14 points. x is day, and y is the target, height."]
    page.upload.on_use()
    page.handle_input({"model": "a + b*x"})
    assert get_table_cells(page)[1][2:] == ["3", "2"] and get_panel(page, "fit").x.label == "day"
    (tmp_path / "plant.csv").write_text(content)
    monkeypatch.chdir(tmp_path)
    assert page.results[0].best_fitness[-1] in collect_script_numbers(page)


def test_apply_page_resets_model_and_ranges_with_dataset():
    page = ApplyPage(model="a*x", ranges="0, 1", budget=400)
    page.handle_input({"model": "a*x^2"})
    assert page.values["ranges"] == "0, 1"
    page.handle_input({"problem": "boxbod"})
    assert page.form.controls["model"].input.value == "b1*(1-exp(-b2*x))"
    assert page.values["ranges"] == "" and "NIST" in get_panel_text(page)


@pytest.mark.parametrize(
    ("model", "bounds", "error"),
    [
        ("log(-1 - a^2 - x^2)", "", "undefined at some point"),
        ("a", "", "no variable"),
        ("a^x^x", "", ""),
        ("x/(a - a)", "0, 1", ""),
    ],
)
def test_apply_page_draws_or_rejects_degenerate_model(model, bounds, error):
    page = ApplyPage(problem="boxbod", model=model, ranges=bounds, budget=400).wait()
    if error:
        assert error in page.status.error
    else:
        assert page.status.error == ""
        assert "nan" not in get_panel_text(page) + get_panel_text(page, "table")


@pytest.mark.slow
def test_fit_table_shows_final_fit_in_every_frame():
    page = upload_table(ApplyPage(budget=4000).wait(), "cooling.csv", TIMES, COOLING)
    page.handle_input({"model": "a*exp(-t/tau) + c"})
    expected, covariance = curve_fit(
        lambda t, a, control, tau: a * np.exp(-t / tau) + control, TIMES, COOLING, [68, 22, 14]
    )
    panel = page.wait().player.scene.panels["table"]
    assert page.player.cursor["frame"] == -1 and panel.caption.startswith("Search ranges, around")
    assert all(rows[1:3] == panel.rows.values[0][1:3] for rows in panel.rows.values)
    assert "generation 6" in panel.rows.values[6][3].cells[0].text
    assert read_csv_downloads(page)["parameters"]["value"].tolist() == pytest.approx(
        expected, rel=1e-5
    )
    _, best, errors, *_ = get_table_cells(page)
    assert best[0] == "Best fit" and [*map(float, best[2:])] == pytest.approx(expected, rel=1e-3)
    assert [float(cell.removeprefix("± ")) for cell in errors[2:]] == pytest.approx(
        np.sqrt(np.diag(covariance)), rel=0.01
    )


@pytest.mark.slow
def test_fit_verdict_names_active_bound_until_next_upload():
    page = upload_table(ApplyPage(budget=4000).wait(), "first.csv", TIMES, COOLING)
    page.handle_input({"ranges": "b: 0.2, 1"})
    assert "b is on its lower bound, 0.2" in get_panel_text(page)
    assert "best fit" not in (get_panel_text(page) + get_panel_text(page, "table")).lower()
    upload_table(page, "second.csv", TIMES, COOLING + 1)
    assert page.values["ranges"] == "" and "best fit" in get_panel_text(page)


def test_fit_verdict_reports_unconverged_search():
    page = upload_table(ApplyPage(budget=200).wait(), "cooling.csv", TIMES, COOLING)
    assert " ends at " in get_panel_text(page) and "reaches" not in get_panel_text(page)
    assert float(get_table_cells(page)[1][1]) < page.results[0].best_fitness[-1]


@pytest.mark.slow
def test_fit_scene_rescales_values_for_float32():
    page = upload_table(ApplyPage(budget=4000).wait(), "log.csv", 1.7e9 + TIMES, 1e-18 * COOLING)
    page.handle_input({"model": "a*exp(-(t - 1.7e9)/tau) + c"})
    assert get_panel(page, "fit").x.label == "t − 1700000000"
    assert get_panel(page, "fit").marks[-1]["xy"][:, 0] == pytest.approx(TIMES)
    assert get_panel(page, "progress").title == "Sum of squares / 10⁻³²"
