"""`Result.to_frame` and `Result.plot`."""

import numpy as np
import pytest
from matplotlib.figure import Figure

import detutor
from detutor.experiments.local_fits import local_fit
from detutor.export.matplotlib_renderer import render_png

SETUP = detutor.setup("cancer", "joker", {"np": 10}, budget=200)


SMALL_PROTOCOL = detutor.Protocol(2, 2, 2)


def run_challenge():
    other = detutor.setup("xor", "joker", budget=50)
    return detutor.challenge({"np": 9}, detutor.tune(SETUP, 0, SMALL_PROTOCOL), [SETUP], other)


RESULTS = {
    "run": (lambda: detutor.run(SETUP), 200, "best"),
    "repeat": (lambda: detutor.repeat(SETUP, 5), 5, "error_rate"),
    "race": (lambda: detutor.race({"$a^$": SETUP, "b": SETUP}, 20), 40, "contender"),
    "sweep": (lambda: detutor.sweep(SETUP, size=3, repeats=2), 18, "cr"),
    "record": (lambda: detutor.record(SETUP), 20, "median"),
    "replay": (lambda: detutor.replay(SETUP, 0, 2), 10, "won"),
    "tune": (lambda: detutor.tune(SETUP, 0, SMALL_PROTOCOL), 12, "accepted"),
    "challenge": (run_challenge, 4, "fresh"),
    "by_hand": (lambda: detutor.by_hand([SETUP], {"f": 0.5}), 1, "tuning"),
    "suite": (lambda: detutor.suite(["rand1", "jade"], runs=2, budget=200), 32, "problem"),
    "local_fit": (lambda: local_fit(detutor.curve(([1], [2]), "a*x", "0, 1"), [0.0]), 2, "best"),
    "minimize": (lambda: detutor.minimize(np.sum, [(0, 1)] * 50, budget=100), 1, "x50"),
}


@pytest.mark.slow
@pytest.mark.parametrize("name", RESULTS)
def test_result_has_short_repr_dataframe_and_plot(name):
    create_result, row_count, column = RESULTS[name]
    result, axes = create_result(), Figure().subplots()
    assert len(repr(result)) < 160 and len(result.to_frame()[column]) == row_count
    assert result.plot(ax=axes) is axes and axes.get_title("left") and axes.get_xlabel()
    assert axes.has_data() and render_png(axes.figure)


def test_race_plot_shows_medians():
    race = detutor.race({"joker": SETUP}, 5)
    [line] = [curve for curve in race.plot().lines if curve.get_label() == "joker"]
    assert line.get_ydata()[-1] == np.median(race.results("joker"))
