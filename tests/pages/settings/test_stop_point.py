"""After Stop and after Continue, the URL and the script reproduce the visible results."""

import numpy as np
import pytest
from page_inspection import cancel_after_updates, read_csv_downloads

from detutor.ui.app import App

MAP = {"view": "map", "map_budget": 200, "repeats": 2, "problem": "xor", "hidden": 2}
TUNE = {"problem": "sphere", "dimensions": 2, "restarts": 1, "samples": 2, "runs": 2, "budget": 60}
CHALLENGE = TUNE | {"view": "beat", "challenged": True, "other": "ackley"}
CASES = {
    "network's first run": ("network", {"runs": 2}, 5),
    "network before its first seed": ("network", {"runs": 2}, 35),
    "network's race": ("network", {"runs": 3}, 40),
    "spirals' run": ("spirals", {"generations": 130}, 8),
    "spirals' two runs": ("spirals", {"generations": 130, "view": "versus"}, 8),
    "spirals' map": ("spirals", MAP, 17),
    "spirals' map in its second repeat": ("spirals", MAP, 130),
    "compare's race": ("compare", {"problem": "sphere", "budget": 100, "runs": 4}, 12),
    "tune's map": ("tune", TUNE, 30),
    "tune's challenge": ("tune", CHALLENGE, 230),
}


@pytest.fixture(autouse=True)
def report_every_snapshot(monkeypatch):
    monkeypatch.setattr("detutor.experiments.history.REPORT_INTERVAL_SECONDS", -1)


def stop_page(name, values, update_count):
    app = App(f"page={name}&v=3&" + "&".join(f"{key}={value}" for key, value in values.items()))
    page = cancel_after_updates(update_count, app.pages[name], seed=5)
    assert page.executor.is_stopped
    return app, page


def reload_page(app):
    reloaded = App(app.address_bar.query)
    return reloaded, reloaded.pages[reloaded.current_page_name].wait()


def press_continue(page):
    page.status.resume_button.click()
    return page.wait()


def assert_same_results(page, other):
    expected, actual = read_csv_downloads(page), read_csv_downloads(other)
    assert expected and expected.keys() == actual.keys()
    assert all(table.equals(actual[name]) for name, table in expected.items())
    assert page.player.scene.frames == other.player.scene.frames


@pytest.mark.slow
@pytest.mark.parametrize("case", CASES)
def test_address_reproduces_results_after_stop_and_continue(case):
    app, page = stop_page(*CASES[case])
    reloaded_app, reloaded = reload_page(app)
    assert_same_results(page, reloaded)
    assert reloaded_app.address_bar.query == app.address_bar.query

    press_continue(page)
    assert not page.executor.is_stopped
    assert_same_results(page, reload_page(app)[1])
    if reloaded.values.get("stop_at"):
        assert reloaded.executor.is_stopped
        assert_same_results(page, press_continue(reloaded))
        assert reloaded_app.address_bar.query == app.address_bar.query


def test_address_tracks_setting_changed_after_stop():
    app, page = stop_page(*CASES["compare's race"])
    assert "runs=2" in app.address_bar.query
    page.set(runs=3).wait()
    assert "runs=3" in app.address_bar.query


def test_setting_change_clears_stop_point():
    app, page = reload_page(stop_page(*CASES["spirals' run"])[0])
    assert page.set(f=0.3).wait().results[0].generation[-1] == 130
    assert "stop_at" not in app.address_bar.query


@pytest.mark.parametrize(("update_count", "run_count"), [(17, 17), (130, 121)])
def test_script_of_stopped_sweep_runs_only_finished_cells(update_count, run_count):
    page, variables = stop_page("spirals", MAP, update_count)[1], {}
    exec(page.build_script(), variables)
    scores = variables["found"].scores["fitness"]
    np.testing.assert_array_equal(scores, page.results[0].scores["fitness"])
    assert np.isfinite(scores).sum() == run_count


@pytest.mark.parametrize("case", ["network's first run", "spirals' run"])
def test_script_of_stopped_run_ends_at_last_snapshot(case):
    page, variables = stop_page(*CASES[case])[1], {}
    exec(page.build_script(), variables)
    assert variables["run"].fitness == page.results[0].best_fitness[-1]


def test_script_of_stopped_challenge_omits_test_problem():
    page, variables = stop_page(*CASES["tune's challenge"])[1], {}
    exec(page.build_script(), variables)
    assert variables["scores"].summary == page.results[0].summary
    assert variables["scores"].other_problem_race is None


def test_caveat_reports_full_link_when_stopped_before_any_result():
    page = stop_page("compare", {"problem": "sphere", "budget": 100}, 2)[1]
    assert "the link and the code give the finished result" in page.share.caveat
