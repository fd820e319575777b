"""Work that was stored with the lessons of release 6c012cc carries over to their current text."""

import itertools
import json
from pathlib import Path

import pytest

from detutor.course import widgets
from detutor.course.catalog import get_lesson_editions
from detutor.course.edition_updates import update_notebooks
from detutor.course.editions import get_source
from detutor.course.quiz import predict
from detutor.scenes.primitives import Grid, Scene

NAME = "1-one-trial.ipynb"
RELEASED_LESSON = Path(__file__).with_name("stored") / "lesson-6c012cc-1.json"


def list_sources(notebook):
    return list(map(get_source, notebook["cells"]))


def test_unedited_released_lesson_is_replaced(tmp_path):
    (tmp_path / NAME).write_bytes(RELEASED_LESSON.read_bytes())
    editions = get_lesson_editions()
    [update] = update_notebooks(tmp_path, editions)
    assert update.new_path == tmp_path / NAME
    assert json.loads(update.new_path.read_bytes()) == editions[NAME]


def test_edited_released_lesson_keeps_the_work_and_no_old_text(tmp_path):
    notebook, editions = json.loads(RELEASED_LESSON.read_bytes()), get_lesson_editions()
    expected = list_sources(editions[NAME])
    for index in (17, 20, 23):  # the exercises
        assert get_source(notebook["cells"][index]) == expected[index]
        notebook["cells"][index]["source"] = expected[index] = f"answer_{index} = 1"
    notebook["cells"].insert(6, {"cell_type": "markdown", "metadata": {}, "source": "My note."})
    (tmp_path / NAME).write_text(json.dumps(notebook), encoding="utf-8")
    [update] = update_notebooks(tmp_path, editions)
    _, *sources = list_sources(json.loads(update.new_path.read_bytes()))
    sources.remove("My note.")
    assert sources == expected


def test_released_answer_selects_the_reworded_option():
    question = predict("who-is-the-opponent")
    question._restore_state({"answer": "The worst agent."})
    assert question.storage.kept == {"answer": "The worst individual."}


@pytest.mark.parametrize(
    ("position", "name", "released_name"),
    [(1, "minimum_at", "bottom"), (5, "individuals", "agents")],
)
def test_released_slider_value_is_restored(monkeypatch, position, name, released_name):
    monkeypatch.setattr(widgets, "_demo_counter", itertools.count(position))
    demo = widgets.sliders(lambda **_: Scene({}, Grid([])), **{name: (0, 1, 9)})
    assert demo.storage.released_key == f"{position} {released_name}"
    demo.storage.on_recall({"values": {released_name: 3}, "at": demo.player.cursor})
    assert demo.wait().storage.kept["values"] == {name: 3}
