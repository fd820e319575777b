"""The state of a page after edits, clicks, cancellation and errors."""

import json
import logging

import numpy as np
import pytest
from page_inspection import (
    cancel_after_updates,
    collect_script_numbers,
    get_panel,
    get_panel_text,
    load_example,
    open_query,
    read_csv_downloads,
)

import detutor
from detutor.scenes.encoding import EncodedScene, encode_scene
from detutor.ui.app import App
from detutor.ui.pages.compare import ComparePage
from detutor.ui.pages.explore import ExplorePage
from detutor.ui.pages.network import NetworkPage
from detutor.ui.pages.spirals import SpiralsPage
from detutor.ui.pages.tune import TunePage
from detutor.ui.widget_internals import has_class

SMALL_TUNING = {"restarts": 2, "samples": 3, "runs": 2, "budget": 100, "other": "xor"}


def click_status_button(page, label):
    buttons = {getattr(child, "description", ""): child for child in page.status.widget.children}
    buttons[label].click()


def list_selected_examples(page):
    chips = page.example_bar.buttons.values()
    return [chip.description for chip in chips if has_class(chip, "dt-selected")]


def test_tune_page_excludes_tuning_problems_from_transfer_problem():
    page = TunePage(view="beat", problem="soybean", runs=1)
    assert page.values["other"] == "cancer"
    assert page.set(also="cancer").values["other"] == "thyroid"
    page.executor.stop()


@pytest.mark.slow
def test_tune_page_restores_attempts_from_link():
    page = TunePage(view="beat", runs=2).wait()
    page.set(np=44, cr=0.97, f=0.54).wait().set(f=1.9).wait()
    assert "Your best is try 2, NP 44, CR 0.97, F 0.54" in get_panel_text(page)
    reloaded = open_query(page.share.build_query())
    assert get_panel_text(reloaded) == get_panel_text(page)
    assert len(read_csv_downloads(reloaded)["tries"]) == 3
    assert set(read_csv_downloads(page)["tries"]["fresh"]) <= set(collect_script_numbers(page))
    reloaded.get_action_button("Use my best").click()
    assert reloaded.values["f"] == 0.54 and "best so far" in get_panel_text(reloaded)
    assert len(read_csv_downloads(reloaded.set(problem="xor", budget=200))["tries"]) == 1


@pytest.mark.slow
def test_tune_page_resumes_cancelled_tuning(monkeypatch):
    app = App()
    page = cancel_after_updates(7, app.open_page("tune", SMALL_TUNING).wait(), seed=5)
    [partial] = page.results
    assert "LUS has tried 7 candidates. The best is NP" in get_panel_text(page)
    winner = next(mark for mark in get_panel(page, "map").marks if mark.get("label") == "winner")
    assert winner["xy"] == [(partial.parameters["f"], partial.parameters["cr"])]
    page.get_action_button("Take the result to Network").click()
    assert app.pages["network"].wait().values["f"] == partial.parameters["f"]

    complete = detutor.tune(
        detutor.setup("cancer", "joker", budget=100), 5, detutor.Protocol(2, 3, 2)
    )
    calls, run = [], detutor.experiments.tuning.compute_final_fitness
    monkeypatch.setattr(
        "detutor.experiments.tuning.compute_final_fitness",
        lambda *arguments: calls.append(1) or run(*arguments),
    )
    page.status.resume_button.click()
    assert page.wait().results[0].summary == complete.summary
    assert 50 < len(calls) <= complete.runs_done - partial.runs_done + 50


def test_network_page_exports_cancelled_first_run(monkeypatch):
    monkeypatch.setattr("detutor.experiments.history.REPORT_INTERVAL_SECONDS", 0)
    page = cancel_after_updates(5, NetworkPage(runs=1).wait(), f=0.6)
    assert {"Trained network", "CSV: predictions"} <= set(page.share.list_downloads())
    assert read_csv_downloads(page)["generations"]["best"].iloc[-1] in collect_script_numbers(page)


def test_example_is_deselected_when_settings_change():
    page = load_example(NetworkPage(runs=1), "F too small")
    assert list_selected_examples(page) == ["F too small"]
    page.get_action_button("Use tuned").click()
    assert list_selected_examples(page) == [] and "agree at once" not in page.example_bar.note.value
    page = load_example(ComparePage(runs=1), "One seed proves nothing")
    assert list_selected_examples(page.set(seed=3)) == ["One seed proves nothing"]
    assert list_selected_examples(page.set(runs=5)) == []
    assert list_selected_examples(ExplorePage()) == []


@pytest.mark.parametrize(
    ("query", "answer"),
    [
        ("problem=rosenbrock&np=10&f=0.1&updating=generational", "Premature convergence"),
        ("page=compare&runs=5", "Mann-Whitney"),
        ("page=network&f=0.1", "At the end"),
    ],
)
def test_hidden_verdict_is_not_sent_until_revealed(query, answer):
    page = open_query(f"{query}&hide=verdict")
    assert list_selected_examples(page) == [] and "Reveal" in page.example_bar.note.value
    assert answer not in json.dumps(encode_scene(page.player.scene, EncodedScene()).json)
    page.get_action_button("Reveal").click()
    assert answer in json.dumps(encode_scene(page.player.scene, EncodedScene()).json)


def test_spirals_page_uses_displayed_start_range():
    page = SpiralsPage(epsilon=0, generations=10).wait()
    assert np.abs(page.results[0].agents[0]).max() <= page.values["epsilon"] == 0.01


@pytest.mark.slow
def test_spirals_map_click_loads_run_and_keeps_generation_count():
    page = SpiralsPage(method="shade", repeats=1, map_budget=600, view="map").wait()
    page.handle_click("map", 120, 40, 0)
    sweep, history = page.wait().results
    cell = sweep.y_values == page.values["memory"], sweep.x_values == page.values["np"]
    assert sweep.scores["fitness"][cell].item() == history.best_fitness[-1]
    assert page.set(view="train", method="rand1", np=20).wait().results[0].generation[-1] == 5000


def test_slider_echo_keeps_exact_value():
    page = ExplorePage(f=0.2534).wait()
    page.form.controls["f"].input.set_state({"value": 0.24999999999999997})
    assert page.values["f"] == 0.2534
    page.form.controls["f"].input.set_state({"value": 0.26999999999999996})
    assert page.values["f"] == 0.27


def test_page_logs_internal_errors_but_not_input_errors(monkeypatch, caplog):
    page = ExplorePage(problem="formula", bounds="0, 1; 5, 2").wait()
    assert page.status.error == "in the bounds '5, 2', the lower bound 5 is above the upper, 2"
    assert not caplog.records
    monkeypatch.setattr(
        "detutor.pages.explore.build_explore_scene", lambda *_: np.zeros(2) + np.zeros(3)
    )
    assert "inside detutor" in page.set(problem="sphere").wait().status.error
    assert [record.levelno for record in caplog.records] == [logging.ERROR]
    click_status_button(page, "Close")
    assert page.status.error == ""


def test_blind_search_ignores_duplicate_guess():
    page = ExplorePage(blind=True, allowed=5, guesses="0,0 1,1 1,2")
    page.handle_click("landscape", 1.5, 0.5, 0)
    page.handle_click("landscape", 1.5, 0.5, 0)
    assert get_panel_text(page).startswith("1 evaluation left")


def test_explore_page_hides_advanced_controls_by_default():
    page = ExplorePage().wait()
    assert [
        control
        for control in page.model.list_main_controls(page.values)
        if isinstance(control, str)
    ] == [*("problem", "np", "cr", "f", "rotation")]
    assert len(page.player.scene.panels) == 5
    page.handle_input({"noise": 2})
    assert "noise" in page.model.list_advanced_controls(
        page.values
    )  # a control does not move while in use
    assert "noise" in ExplorePage(noise=2).model.list_main_controls(page.values)
