from itertools import product

import ipywidgets as widgets
import pytest

from detutor.core.parameters import Choice
from detutor.ui.app import PAGES
from detutor.ui.controls.inputs import Slider
from detutor.ui.controls.sidebar import Sidebar
from detutor.ui.elements import create_box
from detutor.ui.widget_internals import has_class

PROBLEMS = ("sphere", "formula", "cancer", "suite", "spirals")
METHODS = ("rand1", "joker-jde", "shade")
EXTRA_STATES = {
    "explore": [{"blind": True}, {"shift": 0.5, "noise": 1}, {"constraints": "x > 1"}],
    "tune": [{"stop_after": "3"}, {"stop_after": "3", "view": "beat", "challenged": True}],
}


def list_states(settings, name):
    options = {"view": None, "problem": PROBLEMS, "method": METHODS}
    menus = {
        setting.name: setting
        for setting in settings
        if isinstance(setting, Choice) and setting.name in options
    }
    axes = [
        [option for option in setting.options if option in (options[menu_name] or setting.options)]
        for menu_name, setting in menus.items()
    ]
    axes = [axis or [menu.default] for axis, menu in zip(axes, menus.values(), strict=True)]
    states = [dict(zip(menus, item, strict=True)) for item in product(*axes)]
    return states + EXTRA_STATES.get(name, [])


def list_visible_children(sidebar):
    return [child for child in sidebar.widget.children if not has_class(child, "dt-hidden")]


def create_idle_page(name, monkeypatch):
    monkeypatch.setattr(PAGES[name], "compute_updates", lambda *_: iter(()))
    page = PAGES[name]()
    page.sidebar.toggle_advanced()
    return page


@pytest.mark.slow
@pytest.mark.parametrize("name", PAGES)
def test_slider_input_keeps_preceding_sidebar_children(name, monkeypatch):
    """ipywidgets would rebuild it, which ends a drag."""
    page, slider_count = create_idle_page(name, monkeypatch), 0
    for state in list_states(page.settings, name):
        page.reset_values(state)
        for control in [page.form.controls.get(item) for item in page.control_names]:
            if not isinstance(control, Slider):
                continue
            setting, slider_count = control.setting, slider_count + 1
            for start, end in [(setting.low, setting.high), (setting.high, setting.low)]:
                page.reset_values(state | {setting.name: start})
                before = page.sidebar.widget.children
                length = before.index(control.widget) + 1
                control.input.value = end
                assert page.sidebar.widget.children[:length] == before[:length], (state, setting)
                assert control.widget in list_visible_children(page.sidebar)
    assert slider_count > 5


def test_sidebar_shows_requested_order():
    sidebar, controls = Sidebar(lambda: None), {name: create_box("") for name in "abcde"}
    for names in ["abcde", "ace", "abe", "eba", "d", "adb", "", "cab"]:
        sidebar.show(list(names), [], controls.__getitem__)
        assert list_visible_children(sidebar) == [controls[name] for name in names]
        assert len(set(sidebar.widget.children)) == len(sidebar.widget.children)


@pytest.mark.parametrize("name", PAGES)
def test_text_box_always_shows_help(name, monkeypatch):
    page = create_idle_page(name, monkeypatch)
    for state in list_states(page.settings, name):
        page.reset_values(state)
    controls = page.form.controls.values()
    text_boxes = [
        control for control in controls if isinstance(control.input, widgets.Text | widgets.IntText)
    ]
    assert text_boxes
    for control in text_boxes:
        assert control.help in control.widget.children and control.help.value
