"""The layout on touch screens and in short viewports."""

import pytest
from browser_driver import PHONE_VIEWPORT

from detutor.pages.registry import PAGE_MODELS

pytestmark = pytest.mark.on_the_site_too

PHONE_VIEWPORTS = [PHONE_VIEWPORT, (360, 640), (720, 390), (844, 340)]
LAPTOP_VIEWPORTS = [(1366, 625), (1280, 720)]
IS_UNOBSCURED_SCRIPT = """(e) => {
  const { left, top, width, height } = e.getBoundingClientRect();
  const findTopElement = (x, y) => document.elementFromPoint(left + x * width, top + y * height);
  return [0.15, 0.85].every((x) => [0.15, 0.85].every((y) => e.contains(findTopElement(x, y))));
}"""


def is_unobscured(target):
    return target.first.evaluate(IS_UNOBSCURED_SCRIPT)


@pytest.mark.parametrize(
    ("query", "setting"),
    [
        ("", "f"),
        ("at=0,trial,0", "cr"),
        ("pinned=rand1 f=0.1", "f"),
        ("page=network", "f"),
        ("page=pareto", "f"),
        ("page=spirals&view=versus&generations=50", "np"),
        ("page=compare&runs=3&contenders=" + "rand1;joker-jde;" * 4, "runs"),
        ("page=tune&view=beat", "f"),
    ],
)
def test_plot_verdict_slider_and_transport_are_visible_together(app, phone, query, setting):
    phone.open(app.build_url(query))
    for size in PHONE_VIEWPORTS:
        slider = phone.resize(*size).find(f".dt-set-{setting} .slider-container")
        slider.evaluate("(e) => e.scrollIntoView({ block: 'center' })")
        canvas = phone.find(".dt-panel-body > canvas").first
        other_elements = phone.find(":is(.dt-verdict, .dt-headline, .dt-transport)").all()
        assert all(map(is_unobscured, [canvas, slider, *other_elements])), size
        assert canvas.bounding_box()["height"] > 110, size
        assert phone.find_layout_errors() == [], size


@pytest.mark.parametrize("query", ["at=0,trial,0", "page=network&problem=thyroid&runs=1"])
def test_small_laptop_has_no_layout_errors(app, tab, query):
    tab.open(app.build_url(query))
    for size in LAPTOP_VIEWPORTS:
        assert tab.resize(*size).find_layout_errors() == []


def test_table_4_keeps_minimum_plot_height_on_small_laptop(app, tab):
    tab.open(app.build_url("page=compare")).click_button("Table 4")
    for size in LAPTOP_VIEWPORTS:
        assert tab.resize(*size).find_layout_errors() == []
        assert tab.find("[data-panel=curves] .dt-panel-body").bounding_box()["height"] >= 150


def test_controls_keep_position_during_touch_input(app, phone):
    phone.open(app.build_url()).click_button("One trial")
    step, track = phone.find_button("Step forward"), phone.find(".dt-set-f .noUi-base")
    track.scroll_into_view_if_needed()
    initial_boxes = step.bounding_box(), track.bounding_box()
    for phase in ["parents", "difference", "mutant", "crossover", "clamp", "selection"]:
        step.tap()
        phone.page.get_by_text(f"trial 1 of 10 · {phase}").wait_for()
        assert step.bounding_box() == initial_boxes[0]
    phone.find_button("generation").tap()
    with phone.expect_redraw():  # changes the note and the verdict
        phone.swipe(phone.find(".dt-set-f .noUi-handle"), dx=-80)
    assert phone.get_slider_value("f") < 0.2
    assert (step.bounding_box(), track.bounding_box()) == initial_boxes


def test_touch_scrolls_over_slider_taps_it_and_swipes_carousel(app, phone):
    track = phone.open(app.build_url()).find(".dt-set-cr .noUi-base")
    track.scroll_into_view_if_needed()
    initial_y = track.bounding_box()["y"]
    phone.swipe(track, dy=-60)
    assert track.bounding_box()["y"] < initial_y - 30 and phone.get_slider_value("cr") == 0.9
    with phone.expect_redraw():
        track.tap()
    assert phone.get_slider_value("cr") == pytest.approx(0.5, abs=0.02)
    assert not is_unobscured(phone.find("[data-panel=fitness]"))
    phone.swipe(phone.find("[data-panel=landscape]"), dx=-190)
    assert is_unobscured(phone.wait_until_idle().find("[data-panel=fitness]"))
    assert is_unobscured(phone.find(".dt-verdict"))


def test_errors_stop_button_and_dialog_are_visible(app, phone):
    phone.open(app.build_url("problem=formula"))
    phone.find(".dt-set-formula input").fill("x + 1/3y")
    phone.page.keyboard.press("Enter")
    for size in PHONE_VIEWPORTS:
        assert is_unobscured(phone.resize(*size).find(".dt-failed"))
    phone.find_button("Share").tap()
    phone.page.get_by_text("Hide controls").tap()
    assert phone.find_layout_errors() == []
    phone.page.goto(app.build_url("page=network&problem=gene&runs=50"))
    phone.find_button("Stop").tap()
    phone.find_button("Continue").wait_for()
    assert is_unobscured(phone.find(".dt-stopped")) and phone.find_layout_errors() == []


def test_all_tabs_fit_phone_without_scrolling(app, phone):
    phone.open(app.build_url())
    for size in PHONE_VIEWPORT, (360, 640):
        tabs = phone.resize(*size).find(".dt-tab").all()
        assert len(tabs) == len(PAGE_MODELS) and all(map(is_unobscured, tabs)), size
        assert all(tab.evaluate("(e) => e.scrollWidth <= e.clientWidth") for tab in tabs), size
