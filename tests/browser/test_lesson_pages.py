import os
import re
import subprocess
import sys

import pytest
from browser_driver import ServerProcess

from detutor.course.catalog import get_lesson, list_lessons
from detutor.course.lesson_renderer import has_runnable_cells

# Building the site runs every lesson there. A browser visits one of each week, to keep CI short.
LESSON_CASES = [("server", lesson) for lesson in filter(has_runnable_cells, list_lessons())] + [
    ("site", get_lesson(name))
    for name in ("1-one-trial", "6-comparing-honestly", "10-fitting-and-design")
]


@pytest.mark.parametrize(
    ("app", "lesson"),
    LESSON_CASES,
    indirect=["app"],
    ids=lambda value: getattr(value, "name", None),
)
def test_lesson_renders_and_widgets_respond(app, tab, lesson):
    tab.page.goto(app.build_url(path="/lessons/"))
    tab.page.get_by_text(lesson.title).click()
    tab.find(".dt-quiz").first.wait_for()
    tab.page.locator(".dt-loading").wait_for(state="detached")
    explanations = tab.page.locator("details.dt-after")
    for index, question in enumerate(tab.find(".dt-quiz").all()):
        assert not explanations.nth(index).locator("p").first.is_visible()
        question.locator(".dt-option").first.click()
        question.get_by_text("✓").wait_for()
        explanations.nth(index).locator("p").first.wait_for()
    for demo in tab.page.locator(".dt-demo").all():
        player = demo.locator(".dt-player[data-version]")
        previous_version = player.get_attribute("data-version")
        if demo.locator(".noUi-handle").count():
            handle = demo.locator(".noUi-handle").first
            is_at_maximum = handle.evaluate("(e) => e.ariaValueNow === e.ariaValueMax")
            handle.press("PageDown" if is_at_maximum else "PageUp")
        elif demo.locator(".dt-demo-controls select").count():
            demo.locator(".dt-demo-controls select").select_option(index=1)
        elif demo.get_by_text("New seed").count():
            demo.get_by_text("New seed").click()
        else:
            continue
        demo.locator(f".dt-player:not([data-version='{previous_version}'])").wait_for()
    text = tab.find("#rendered_cells").inner_text()
    assert "import detutor" not in text and "$" not in text and "error when executing" not in text
    assert ("Exercise:" in text) == ("Do this exercise in" in text)
    assert tab.find(".dt-failed").count() == 0
    for width, height in (1366, 625), (844, 340), (360, 640):
        assert tab.resize(width, height).find_layout_errors() == []
        assert all(demo.bounding_box()["height"] < height for demo in tab.find(".dt-demo").all())


@pytest.mark.parametrize("app", ["server", "site"], indirect=True)
def test_glossary_has_anchors_and_summary_prints_on_one_page(app, tab):
    tab.page.goto(app.build_url(path="/lessons/"))
    tab.page.get_by_role("link", name="Glossary").click()
    tab.find("h3#target-vector").wait_for()
    tab.page.get_by_role("link", name="one-page summary").click()
    tab.page.get_by_role("heading", name="A fair comparison").wait_for()
    for paper_format in ("A4", "Letter"):
        assert len(re.findall(rb"/Type\s*/Page\b", tab.page.pdf(format=paper_format))) == 1


def test_lab_command_opens_working_copy_in_jupyterlab(tab, tmp_path):
    command = [
        sys.executable,
        "-m",
        "detutor",
        "lab",
        tmp_path / "course",
        "--no-browser",
        "--port",
        "0",
    ]
    jupyter_directories = {
        f"JUPYTER_{kind}_DIR": str(tmp_path / kind) for kind in ("CONFIG", "DATA", "RUNTIME")
    }
    with ServerProcess(
        command, env=os.environ | jupyter_directories, stdin=subprocess.DEVNULL
    ) as lab:
        # JupyterLab renders only the cells in the viewport.
        tab.page.set_viewport_size({"width": 1366, "height": 12_000})
        tab.page.goto(lab.build_url(path="/lab/tree/1-one-trial.ipynb"))
        tab.page.get_by_text("| Idle").wait_for()
        tab.page.get_by_role("menuitem", name="Run", exact=True).click()
        tab.page.get_by_text("Run All Cells", exact=True).click()
        tab.page.get_by_text("Not solved yet").nth(2).wait_for()
        tab.find_button("Only its own target.").click()
        tab.page.get_by_text("Selection in DE is one-to-one.").wait_for()
        tab.page.get_by_text("Selection compares each trial vector").locator(
            "visible=true"
        ).wait_for()
        assert not tab.find("details.dt-after[open]").nth(1).count()
        demo = tab.find(".dt-demo:has(.dt-set-f)").first
        demo.get_by_role("button", name="Step forward").click()
        demo.get_by_text("trial 1 of 10 · parents").wait_for()
        assert tab.find("[data-mime-type='application/vnd.jupyter.stderr']").count() == 0

        tab.page.keyboard.press("Escape")
        cell = tab.find(".jp-CodeCell .cm-content").first
        cell.fill("from detutor.ui.pages.compare import ComparePage; ComparePage(runs=3)")
        cell.press("Control+Enter")
        table = tab.find(".dt-page-compare [data-panel=table] .dt-panel-body")
        table.get_by_text("5. ").wait_for()
        assert (
            table.bounding_box()["width"] > 800 and tab.wait_until_idle().find_layout_errors() == []
        )
        tab.page.goto("about:blank")
