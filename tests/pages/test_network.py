import gc
import weakref

import pytest

import detutor
from detutor.core.parameters import get_default_values
from detutor.pages.network import NetworkModel, build_setups
from detutor.ui.pages.network import NetworkPage


@pytest.mark.slow
@pytest.mark.parametrize(
    ("method", "visible_name", "absent_name"),
    [("rand1", "f", "f_mid"), ("joker-jitter", "f_range", "f"), ("rand1-jde", "tau_cr", "cr")],
)
def test_network_shows_only_selected_method_parameters(method, visible_name, absent_name):
    page = NetworkPage(method=method).wait()
    assert page.status.error == ""
    assert visible_name in page.form.controls and absent_name not in page.form.controls


def test_network_reports_budget_below_population_size():
    page = NetworkPage(np=200, effort=2).wait()
    assert "raise the budget or lower NP" in page.status.error
    assert page.set(np=20).wait().status.error == ""


def test_network_reports_how_to_download_missing_card(monkeypatch, tmp_path):
    monkeypatch.delenv("DETUTOR_PROBEN1")
    monkeypatch.setattr("detutor.core.paths.get_cache_directory", lambda: tmp_path)
    assert "detutor run card" in NetworkPage(problem="card", hidden=3).wait().status.error


def test_build_setups_limits_textbook_population_size():
    setups = build_setups(
        get_default_values(NetworkModel.settings) | {"problem": "gene", "hidden": 32}
    )
    assert setups["Textbook DE"].population_size * 3971 <= 10_000_000


def test_run_cache_releases_problem():
    problem = detutor.problem("cancer")
    detutor.race({"a": detutor.setup(problem)}, runs=2)
    reference = weakref.ref(problem)
    del problem
    gc.collect()
    assert reference() is None
