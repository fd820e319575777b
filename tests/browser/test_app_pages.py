import re

import numpy as np
import pytest

import detutor

pytestmark = pytest.mark.on_the_site_too


def test_spirals_map_click_loads_that_run(app, tab):
    tab.open(app.build_url("page=spirals"))
    assert "194 of 194 right" in tab.get_panel_text("surface")
    tab.find_button("Restart").click()
    assert "194 of 194" not in tab.get_panel_text("surface")
    tab.click_button("F × CR map")
    with tab.expect_redraw():
        tab.find("[data-panel=map] canvas.dt-clickable").click()
    parameters = {"np": 20, "f": tab.get_slider_value("f"), "cr": tab.get_slider_value("cr")}
    assert parameters["cr"] in (0.4, 0.5, 0.6)
    run = detutor.run(detutor.setup("spirals", "rand1", parameters).for_generations(1000))
    assert f"{round(194 * (1 - run.scores['error_rate']))} of 194" in tab.get_panel_text("surface")


def test_compare_imports_network_settings_and_discards_superseded_job(app, tab):
    tab.open(app.build_url("page=network"))
    tab.type_value("f", 0.45)
    tab.find_button("Compare").click()
    tab.page.get_by_text("leads after 20 seeds").wait_for()
    tab.select_option("contenders", "My settings from Network")
    runs = detutor.repeat(detutor.setup("cancer", "joker", {"np": 30, "cr": 0.9, "f": 0.45}), 20)
    assert f"F 0.45\t{np.median([run.fitness for run in runs]):#.3g}\t" in tab.get_panel_text(
        "table"
    )

    cancer_table = tab.get_panel_text("table")
    tab.find(".dt-set-problem select").select_option(label="Gene")
    tab.page.get_by_text(re.compile(r"after \d+ of 20 seeds")).wait_for()
    tab.select_option("problem", "Cancer")
    tab.page.wait_for_timeout(1000)
    assert tab.get_panel_text("table") == cancer_table


@pytest.fixture(scope="module")
def tuning():
    return detutor.tune(detutor.setup("cancer", "joker"))


def test_tune_page_can_be_scrubbed_and_stopped(app, tab, tuning):
    tab.open(app.build_url("page=tune"))
    assert f"LUS found NP {tuning.parameters['np']}," in tab.get_panel_text("verdict")
    assert f"skipped {tuning.runs_skipped:,} of 3,600" in tab.get_panel_text("verdict")
    tab.find_button("Restart").click()
    tab.find_button("Step forward").click()
    assert (
        f"Restart 1 · sample 2: NP {tuning.candidates[1].parameters['np']}," in tab.position_label
    )

    tab.find(".dt-set-problem select").select_option(label="Thyroid")
    tab.page.get_by_text("LUS has tried").wait_for()
    tab.find_button("Stop").click()
    tab.page.get_by_text("This much had finished").wait_for()
    assert "LUS has tried" in tab.get_panel_text("verdict")


def test_pareto_click_marks_both_spaces_and_trial_shows_its_outcome(app, tab):
    tab.open(app.build_url("page=pareto"))
    decision, objectives = (
        tab.find(f"[data-panel={name}] .dt-panel-body > canvas")
        for name in ("decision", "objectives")
    )
    unmarked_image = decision.evaluate("(canvas) => canvas.toDataURL()")
    with tab.expect_redraw():
        objectives.click()
    assert tab.get_panel_text("selected").startswith("Selected: ")
    assert decision.evaluate("(canvas) => canvas.toDataURL()") != unmarked_image
    tab.click_button("One trial")
    tab.find_button("trial").click()
    tab.page.get_by_text("Neither dominates.").wait_for()


@pytest.mark.parametrize("page", ["network", "spirals", "pareto", "compare", "tune"])
def test_page_has_no_layout_errors(server, tab, page):
    tab.open(server.build_url(f"page={page}"))
    for width, height in [(1366, 768), (1920, 1080), (390, 844)]:
        tab.page.set_viewport_size({"width": width, "height": height})
        assert tab.wait_until_idle().find_layout_errors() == []
