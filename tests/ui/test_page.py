import pytest

import detutor
from detutor.ui.pages.explore import ExplorePage
from detutor.ui.pages.network import NetworkPage
from detutor.ui.pages.tune import TunePage

QUICK_TUNE = {"restarts": 1, "samples": 2, "runs": 2, "budget": 100, "other": "xor"}


def test_page_rejects_out_of_range_value_from_browser():
    page = NetworkPage().wait()
    page.form.controls["np"].input.set_state({"max": 10**6, "value": 99_999})
    assert page.values["np"] == page.form.controls["np"].input.value == 30
    assert "from 4 to 200" in page.status.error


@pytest.mark.slow
def test_page_accepts_python_function():
    paraboloid = detutor.function(lambda x: (x[0] - 1) ** 2 + x[1] ** 2 - 3, [(-4, 4), (-4, 4)])
    page = ExplorePage(problem=paraboloid).wait()
    assert page.results[0].best_fitness[-1] == pytest.approx(-3)
    assert "Solved" in page.player.scene.panels["verdict"].rows[0].cells[0][0].text
    tune = TunePage(problem=paraboloid, **QUICK_TUNE).wait()
    assert "turned itself off" in tune.player.scene.panels["verdict"].rows[0].cells[0][1]
