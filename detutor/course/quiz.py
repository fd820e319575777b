"""Multiple-choice questions. They are stored in questions.toml, so lesson code shows no answer."""

import tomllib
from collections.abc import Mapping
from functools import cache, partial
from html import escape
from pathlib import Path
from typing import Any

import anywidget
import ipywidgets as widgets
import traitlets

from detutor.course.editions import compute_digest
from detutor.course.released_text import load_released_text
from detutor.course.widgets import Demo
from detutor.errors import InputError
from detutor.ui import assets
from detutor.ui.elements import create_box, create_button, create_text, create_widget, set_class
from detutor.ui.local_storage import LocalStorage
from detutor.ui.notebook_snapshot import SnapshotBox
from detutor.ui.playback.player import Player
from detutor.ui.widget_internals import build_class_traits


@cache
def load_questions() -> dict[str, Any]:
    return tomllib.loads(Path(__file__).with_name("questions.toml").read_text(encoding="utf-8"))


class StyledLocalStorage(LocalStorage):
    """Also loads the stylesheet, for a question without a player that would load it."""

    _css = assets.read_bundle("widgets.css")


class DetailsOpener(anywidget.AnyWidget):
    """Opens the `<details class="dt-after">` in the next cell once the question is answered."""

    _esm = assets.read_bundle("answer-disclosure.js")
    answered = traitlets.Bool(False).tag(sync=True)


class Prediction(SnapshotBox):
    """A question whose answer reveals the explanations and the widget `then`."""

    def __init__(
        self, name: str, question: Mapping[str, Any], then: widgets.DOMWidget | None
    ) -> None:
        super().__init__(**build_class_traits("dt-root dt-prediction"))
        self._name = name
        self._question_text, self._options = question["ask"], question["options"]
        self.buttons = [
            create_button(option["text"], partial(self._select_option, index), "dt-option")
            for index, option in enumerate(self._options)
        ]
        self.answer = create_widget(widgets.HTML, "dt-answer")
        self._demo = then if isinstance(then, Demo) else None
        if self._demo:
            self._demo.is_hidden = True
        self._revealed_box = create_box("dt-revealed dt-hidden", *[then] if then else [])
        question_box = create_box(
            "dt-quiz", create_text("dt-question", question["ask"]), *self.buttons, self.answer
        )
        self.storage = StyledLocalStorage(name, self._restore_state)
        self._details_opener = DetailsOpener()
        self.children = [self.storage, self._details_opener, question_box, self._revealed_box]

    def get_snapshot_player(self) -> Player | None:
        return next(
            (
                child.get_snapshot_player()
                for child in self._revealed_box.children
                if isinstance(child, SnapshotBox)
            ),
            None,
        )

    def wrap_snapshot(self, image: str) -> str:
        options = "".join(f"<li>{escape(option['text'])}</li>" for option in self._options)
        details = f"<details><summary>What happens</summary>{image}</details>" if image else ""
        return f"<p><b>{escape(self._question_text)}</b></p><ul>{options}</ul>{details}"

    def _restore_state(self, state: dict[str, Any]) -> None:
        texts, answer = [option["text"] for option in self._options], state.get("answer")
        released_digests = load_released_text()["options"].get(self._name, [])
        if answer in texts:
            self._select_option(texts.index(answer))
        elif compute_digest(answer) in released_digests[: len(texts)]:
            self._select_option(released_digests.index(compute_digest(answer)))

    def _select_option(self, selected_index: int) -> None:
        for index, (option, widget) in enumerate(zip(self._options, self.buttons, strict=True)):
            set_class(widget, "dt-correct-option", option.get("right", False))
            set_class(widget, "dt-selected-option", index == selected_index)
        explanations = "".join(
            f"<li><b>{'✓' if option.get('right') else '✗'} {escape(option['text'])}</b> "
            f"{escape(option['why'])}</li>"
            for option in self._options
        )
        verdict = "Yes." if self._options[selected_index].get("right") else "Not quite."
        self.answer.value = f'<div role="status"><p>{verdict}</p><ul>{explanations}</ul></div>'
        set_class(self._revealed_box, "dt-hidden", False)
        self._details_opener.answered = True
        if self._demo:
            self._demo.start_first_scene()
        self.storage.kept = {"answer": self._options[selected_index]["text"]}


def predict(
    question: str,
    then: widgets.DOMWidget | None = None,
    *,
    options: Mapping[str, str] | None = None,
    right: str | None = None,
) -> Prediction:
    """Create a multiple-choice question. Answering it shows each option's explanation.

    Parameters
    ----------
    question : str
        The key of a bundled question, or the text of a custom one.
    then : Widget, optional
        Hidden until the question is answered.
    options : mapping of str to str, optional
        For a custom question, two or more answers, each with its explanation.
    right : str, optional
        For a custom question, the correct key of `options`.

    Returns
    -------
    Prediction
        A widget.

    Examples
    --------
    >>> why = {"Yes": "One coordinate is always the mutant's.", "No": "One is forced."}
    >>> widget = predict("Does a trial at CR 0 differ from its target?", options=why, right="Yes")
    """
    if options is None and question in load_questions():
        return Prediction(question, load_questions()[question], then)
    if not isinstance(options, Mapping) or len(options) < 2:
        raise InputError(
            f"question {question!r} is not a bundled question, so it needs two or more "
            'options={"An answer": "Why it is right or wrong", ...} and right="An answer"'
        )
    if right not in options:
        raise InputError(f"right must be one of {', '.join(map(repr, options))}, not {right!r}")
    option_records = [
        {"text": str(answer), "why": str(reason), "right": answer == right}
        for answer, reason in options.items()
    ]
    return Prediction(question, {"ask": question, "options": option_records}, then)
