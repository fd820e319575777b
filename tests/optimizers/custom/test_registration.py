"""Registering user-defined methods."""

import json
import pickle

import numpy as np
import pytest
from page_inspection import collect_script_numbers, get_panel_text, read_csv_downloads
from user_methods import climber, register_trigonometric, trigonometric

import detutor
from detutor.ui.app import App
from detutor.ui.pages.compare import ComparePage
from detutor.ui.pages.explore import ExplorePage
from detutor.ui.pages.network import NetworkPage
from detutor.ui.pages.spirals import SpiralsPage
from detutor.ui.pages.tune import TunePage

pytestmark = pytest.mark.usefixtures("restore_methods")


def test_variant_works_in_every_experiment():
    setup = detutor.setup("ackley", register_trigonometric(), {"np": 8, "share": 0.5}, budget=64)
    history = detutor.record(setup, 3, trials=True)
    assert history.best_fitness[-1] == detutor.run(setup, 3).fitness
    assert detutor.sweep(setup, "share", "f", 2, 1).scores["fitness"].shape == (2, 2, 1)
    assert detutor.race({"a": setup, "b": setup}, 2).results("a")[0] == detutor.run(setup).fitness
    tuning = detutor.tune(setup, protocol=detutor.Protocol(1, 2, 1))
    assert list(tuning.parameters) == ["np", "cr", "f", "share"]


@pytest.mark.slow
@pytest.mark.parametrize(
    ("page", "values"),
    [
        (ExplorePage, {"generations": 5}),
        (NetworkPage, {"runs": 1, "effort": 2}),
        (SpiralsPage, {"generations": 10}),
        (TunePage, {"restarts": 1, "samples": 1, "runs": 1, "budget": 20, "view": "beat"}),
    ],
)
def test_page_has_slider_and_standalone_script_for_variant(page, values):
    instance = page(method=register_trigonometric(), **values).wait()
    initial_tables = read_csv_downloads(instance)
    instance.form.controls["share"].input.value = 0.9
    assert instance.wait().status.error == ""
    assert not any(
        table.equals(initial_tables[name]) for name, table in read_csv_downloads(instance).items()
    )
    script, last_row = (
        instance.build_script(),
        next(iter(read_csv_downloads(instance).values())).iloc[-1],
    )
    del detutor.METHODS["trig"]
    instance.build_script = lambda: script
    assert last_row[
        last_row.index.intersection(["best", "fitness", "fresh"])[0]
    ] in collect_script_numbers(instance)


def test_settings_file_includes_method_definition():
    page = ComparePage(
        contenders=f"{register_trigonometric()} share=0.2; rand1", runs=1, budget=40
    ).wait()
    settings_text, query = page.share.format_settings_file(), page.share.build_query()
    assert "def trigonometric(" in json.loads(settings_text)["needs"]["trig"][0]
    assert "share 0.2" in get_panel_text(page, "table")
    del detutor.METHODS["trig"]
    with pytest.raises(ValueError, match=r"no method 'trig'.*detutor.variant.*under \"needs\""):
        ComparePage(runs=1).share.on_load(settings_text.encode())
    assert "detutor.variant" in App(query).pages["compare"].wait().status.error
    assert "detutor.variant" in App("method=trig").pages["explore"].status.notice_label.value


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ({"name": "joker"}, "no built-in method has, not 'joker'"),
        ({"name": "my de"}, "must be one word.*'my de'"),
        ({"mutate": trigonometric}, "unknown argument 'share'.*Declare it"),
        ({"cross": 3}, "not a function"),
        ({"parameters": {"p": (1, 0, 2)}}, r"\(low, default, high\)"),
        ({"parameters": {"rng": (0, 1, 2)}}, "rename"),
        ({"parameters": {"np": (1, 2, 9)}}, "from 4 up"),
    ],
)
def test_variant_rejects_invalid_declaration(arguments, cause):
    with pytest.raises(ValueError, match=cause):
        detutor.variant(**{"name": "mine", **arguments})


def test_registered_optimizer_can_be_recorded_and_tuned():
    name = detutor.register(climber, parameters={"reach": (0.001, 0.03, 0.5)})
    setup = detutor.setup("sphere", name, {"reach": 0.1}, budget=90)
    history, points = detutor.record(setup, 2, snapshots=7), detutor.points_tried(setup, 2)
    assert np.array_equal(history.agents[:, 0], points[history.evaluations - 1])
    running_minimum = np.minimum.accumulate(setup.problem.fitness(points))
    assert np.array_equal(history.best_fitness, running_minimum[history.evaluations - 1])
    assert 0.001 < detutor.tune(setup, protocol=detutor.Protocol(1, 5, 2)).parameters["reach"] < 0.5
    settings = {"restarts": 1, "samples": 2, "runs": 1, "budget": 30, "problem": "sphere"}
    assert "LUS found reach" in get_panel_text(TunePage(method=name, **settings))


def test_variant_unpickles_without_registration():
    setup = detutor.setup("ackley", register_trigonometric(), {"share": 0.5}, budget=100)
    pickled, expected = pickle.dumps(setup), detutor.run(setup).fitness
    del detutor.METHODS["trig"]
    assert detutor.run(pickle.loads(pickled)).fitness == expected
