import pytest
from page_inspection import get_panel_text, get_table_cells

import detutor
from detutor.experiments.tuning import Protocol
from detutor.pages.tune import TUNABLE_METHOD_NAMES
from detutor.ui.app import App
from detutor.ui.pages.tune import TunePage

QUICK_TUNE = {"restarts": 2, "samples": 2, "runs": 2, "budget": 100}


@pytest.mark.parametrize("method", TUNABLE_METHOD_NAMES)
@pytest.mark.slow
def test_tune_accepts_every_tunable_method(method):
    assert TunePage(method=method, **QUICK_TUNE).wait().status.error == ""


@pytest.mark.slow
def test_challenge_scores_on_fresh_seeds_and_test_problem():
    page = TunePage(view="beat", challenged=True, other="xor", **QUICK_TUNE)
    header, *rows = get_table_cells(page)
    assert header[2:] == ["tuning seeds", "fresh seeds", detutor.problem("xor").title]
    assert [row[0] for row in rows] == ["Yours", "LUS", "Paper", "Textbook"]
    tuning = detutor.tune(detutor.setup("cancer", "joker", budget=100), 0, Protocol(2, 2, 2))
    assert rows[1][2:4] == [f"{tuning.tuned_fitness:#.3g}", f"{tuning.fresh_fitness:#.3g}"]


@pytest.mark.slow
def test_open_result_passes_parameters_to_network_and_compare():
    app = App()
    tune = app.open_page("tune", QUICK_TUNE).wait()
    tuning = detutor.tune(detutor.setup("cancer", "joker", budget=100), 0, Protocol(2, 2, 2))
    tune.get_action_button("Take the result to Network").click()
    opened_setup = app.pages["network"].wait().results[0].setups["Your DE"]
    assert (opened_setup.parameters, opened_setup.budget) == (tuning.parameters, 100)
    tune.get_action_button("Take the result to Compare").click()
    opened_setup = next(iter(app.pages["compare"].wait().results[0].setups.values()))
    assert (opened_setup.parameters, opened_setup.budget) == (tuning.parameters, 100)
    caption = app.pages["compare"].player.scene.panels["table"].caption
    lus_name, paper_name = app.pages["compare"].results[0].setups
    assert f"LUS tuned {lus_name} on Cancer. Preset tuned on Cancer: {paper_name}." in caption


@pytest.mark.slow
def test_challenge_reports_stopped_lus():
    page = TunePage(**QUICK_TUNE, view="beat", challenged=True, other="xor", stop_after="2,1")
    assert "LUS was stopped after 3 of 12 candidates" in get_panel_text(page)
    assert "stopped after 3 of 12" in repr(page.results[0])
    assert "stopped" not in get_panel_text(page.set(stop_after=""))


@pytest.mark.slow
@pytest.mark.parametrize(("problem", "page"), [("sphere", "explore"), ("moons", "spirals")])
def test_open_result_passes_budget(problem, page):
    app = App()
    tune = app.open_page("tune", QUICK_TUNE | {"problem": problem, "budget": 333}).wait()
    tune.get_action_button(f"Take the result to {page.title()}").click()
    opened_setup = app.pages[page].wait().results[0].setup
    assert opened_setup.budget == 333
    assert tune.results[0].parameters.items() <= opened_setup.parameters.items()
