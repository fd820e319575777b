"""The network's options on every page: controls, links, scripts, and the gradient-free presets."""

import re

import numpy as np
import pytest
import reference_network
from page_inspection import collect_script_numbers, get_panel_text

import detutor
from detutor.core.parameters import get_default_values
from detutor.pages import compare, tune
from detutor.pages.loss_comparison import list_losses
from detutor.pages.registry import PAGE_SETTINGS
from detutor.pages.sharing import links
from detutor.scenes.loss_slice import compute_loss_slice
from detutor.ui.app import PAGES, App

OPTIONS = {
    "hidden": (5, 3),
    "activation": "x/(1+abs(x))",
    "loss": ((0, 1), (2.5, 0)),
    "integer_weights": 2,
}
NETWORK_PAGES = ("network", "spirals", "compare", "tune")


def load_example(page_name, title, **changes):
    page_class = PAGES[page_name]
    [example] = [each for each in page_class.model_class.examples if each.title == title]
    page = page_class(**{**example.values, **changes}).wait()
    assert page.status.error == ""
    return page


@pytest.mark.parametrize("page", NETWORK_PAGES)
def test_link_and_settings_file_keep_network_options(page):
    query = links.format_query(links.Link(page, {page: links.PageState(OPTIONS)}), PAGE_SETTINGS)
    assert "hidden=5,3" in query
    assert links.parse_query(query, PAGE_SETTINGS).states[page].values == OPTIONS
    values = get_default_values(PAGE_SETTINGS[page]) | OPTIONS
    content = links.format_settings_file(page, values, None, PAGE_SETTINGS[page]).encode()
    assert (
        links.parse_settings_file(content, PAGE_SETTINGS).states[page].values.items()
        >= OPTIONS.items()
    )
    link = links.parse_query(f"page={page}&hidden=5,33&loss=1,2&activation=y", PAGE_SETTINGS)
    assert len(link.ignored) == 3


def test_unset_options_leave_each_problem_its_own_network():
    values = get_default_values(PAGE_SETTINGS["compare"]) | {"problem": "spirals"}
    for changes, hidden in (({}, 16), ({"hidden": 4}, 4)):
        setup, *_ = compare.build_setups(values | changes).values()
        assert setup.problem.network == detutor.problem("spirals", hidden=hidden).network
    values = get_default_values(PAGE_SETTINGS["tune"]) | OPTIONS | {"also": "thyroid"}
    losses = [setup.problem.network.loss for setup in tune.build_setups(values)]
    assert losses == [OPTIONS["loss"], "error-rate"]


def test_list_losses_approaches_a_cost_matrix_from_equal_costs():
    assert list(list_losses(((0, 1), (9, 0))).values()) == [((0, 1), (c, 0)) for c in (1, 3, 9)]
    assert list(list_losses(((-1, 1), (9, 0)))) == ["costs 0, 1; 1, 0", "costs -1, 1; 9, 0"]
    assert list(list_losses("mse")) == ["MSE", "error rate"]
    assert list(list_losses(((0, 1), (1, 0)))) == ["MSE", "costs 0, 1; 1, 0"]


@pytest.mark.parametrize(("activation", "is_flat"), [("step", True), ("sigmoid", False)])
def test_loss_slice_shows_the_true_loss_and_only_real_plateaus(activation, is_flat):
    problem = detutor.problem("circles", hidden=3, activation=activation)
    x, data = np.random.default_rng(0).normal(size=13), problem.data
    weights, losses = compute_loss_slice(problem, x, 1)
    expected = [
        reference_network.compute_loss(
            np.r_[x[0], weight, x[2:]], data.inputs, data.targets, 3, activation, "cross-entropy"
        )
        for weight in weights
    ]
    assert losses == pytest.approx(expected, rel=1e-5) and np.ptp(losses) > 0
    assert (np.mean(np.diff(losses) == 0) > 0.85) == is_flat


@pytest.mark.slow
def test_controls_add_layers_and_switch_between_menu_and_text():
    page = PAGES["spirals"](generations=10, activation="relu")
    page.sidebar.toggle_advanced()
    controls = page.form.controls
    first, second, third, fourth = (box.children[0] for box in controls["hidden"].widget.children)
    first.value, second.value, third.value, fourth.value = 5, 3, 2, 7
    menu, text_box = controls["activation"].widget.children
    menu.value = "text"
    text_box.children[0].value = "sin(2x)"
    assert (page.values["hidden"], page.values["activation"]) == ((5, 3, 2, 7), "sin(2x)")
    thumbnails = page.wait().player.scene.panels["waves"]
    assert sum(mark["mark"] == "image" for mark in thumbnails.marks) == 17
    assert [label for _, label in thumbnails.y.ticks] == [f"layer {k}" for k in (1, 2, 3, 4)]
    second.value, menu.value = 0, "step"
    assert (page.values["hidden"], page.values["activation"]) == (5, "step")
    page.wait()
    with pytest.raises(detutor.InputError, match=r"problem=detutor\.problem"):
        page.set(activation=np.tanh)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("page_name", "values"),
    [
        ("network", {"runs": 2, "slice": True}),
        ("spirals", {"view": "race", "runs": 2, "generations": 10}),
        ("compare", {"runs": 2, "contenders": "joker; backprop"}),
    ],
)
def test_race_explains_a_zero_gradient_and_its_script_reproduces_it(page_name, values):
    page = PAGES[page_name](**OPTIONS, **values).wait()
    text = get_panel_text(page, "verdict" if page_name == "network" else "table")
    assert "Backprop cannot move" in text
    race, printed = page.results[0], collect_script_numbers(page)
    assert all(np.median(race.results(name)) in printed for name in race.setups)


@pytest.mark.slow
def test_tune_hands_its_network_to_the_next_page():
    app = App("page=tune&v=3&hidden=3,2&loss=mae&budget=100&restarts=1&samples=2&runs=1")
    app.pages["tune"].wait().get_action_button("Take the result to Network").click()
    values = app.pages["network"].wait().values
    assert (values["hidden"], values["activation"], values["loss"]) == ((3, 2), "sigmoid", "mae")


@pytest.mark.slow
def test_step_nodes_preset_is_solved_by_de_alone():
    page = load_example("spirals", "Step nodes", seed=271828)
    assert re.search("DE gets 194 of 194.*Backprop.* changed 0 of the 48", get_panel_text(page))
    printed = collect_script_numbers(page)
    assert all(history.best_fitness[-1] in printed for history in page.results)


@pytest.mark.slow
def test_costs_preset_trades_missed_tumours_for_false_alarms():
    page = load_example("network", "Costs", seed=271828)
    counts = np.reshape(re.findall(r"\d+\.\d", get_panel_text(page)), (2, 3)).astype(float)
    assert counts[0, 0] > 3 * counts[0, 2] and counts[1, 0] < counts[1, 2] < 40
    assert set(counts[0]) <= set(np.round(collect_script_numbers(page), 1))


@pytest.mark.slow
def test_error_rate_preset_reports_the_medians_of_its_runs():
    page = load_example("network", "Error rate", runs=5)
    [race] = page.results
    for name in race.setups:
        median = np.median(race.results(name, "test_error_rate"))
        assert f"{median:.1%} by {name}" in get_panel_text(page).partition("training")[0]
