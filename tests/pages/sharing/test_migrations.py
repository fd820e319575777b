import json
from pathlib import Path

import pytest

from detutor.experiments.history import History
from detutor.experiments.races import Race
from detutor.experiments.sweeps import Sweep
from detutor.pages.registry import PAGE_SETTINGS
from detutor.pages.sharing import links
from detutor.ui.app import App
from detutor.ui.pages.explore import ExplorePage

STORED_DIRECTORY = Path(__file__).parents[1] / "stored"
VERSION_1_LINKS = json.loads((STORED_DIRECTORY / "links-1.json").read_text())
VERSION_2_LINKS = json.loads((STORED_DIRECTORY / "links-2.json").read_text())


def list_fitness_values(page):
    values = []
    for result in page.wait().results:
        if isinstance(result, Race):
            values += [run.fitness for runs in result.runs.values() for run in runs]
        else:
            values.append(result.fitness[-1].sum())
    return values


@pytest.mark.slow
@pytest.mark.parametrize("query", VERSION_1_LINKS)
def test_version_1_link_and_its_upgrade_give_released_results(query):
    def open_link(query):
        app = App(query)
        page = app.pages[app.current_page_name].wait()
        match page.results[0]:
            case Race(runs=runs):
                return page, [
                    run.fitness for algorithm_runs in runs.values() for run in algorithm_runs
                ]
            case History(fitness=fitness):
                return page, [fitness[-1].sum()]
            case Sweep(scores=scores):
                return page, [scores["fitness"].sum()]
            case result:
                return page, [result.tuned_fitness, result.fresh_fitness]

    page, result = open_link(query)
    assert result == pytest.approx(VERSION_1_LINKS[query], rel=1e-6)
    assert open_link(page.share.build_query())[1] == result


def test_version_1_settings_file_keeps_low_cr():
    stored = json.loads((STORED_DIRECTORY / "compare-settings-1.json").read_bytes())
    stored["settings"] |= {"problem": "rastrigin", "contenders": "rand1; shade"}
    link = links.parse_settings_file(json.dumps(stored).encode(), PAGE_SETTINGS)
    assert link.states["compare"].values["contenders"] == "rand1 cr=0.05; shade"


@pytest.mark.slow
@pytest.mark.parametrize("query", VERSION_2_LINKS)
def test_version_2_link_and_its_upgrade_give_released_results(query):
    expected = pytest.approx(VERSION_2_LINKS[query], rel=1e-6)
    app = App(query)
    page = app.pages[app.current_page_name]
    assert list_fitness_values(page) == expected
    assert (
        list_fitness_values(App(page.share.build_query()).pages[app.current_page_name]) == expected
    )


def test_version_2_settings_file_keeps_low_cr_of_pinned_run():
    page = ExplorePage()
    page.share.on_load((STORED_DIRECTORY / "explore-settings-2.json").read_bytes())
    assert page.values["pinned"] == "best1bin np=12 cr=0.05"
    assert list_fitness_values(page) == pytest.approx(next(iter(VERSION_2_LINKS.values())))
