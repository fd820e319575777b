"""Lesson widgets: one scene with a few controls."""

import asyncio
import itertools
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import Any, ClassVar, Protocol, Self

from detutor.core.parameters import Choice, Number, Setting, Switch, Values
from detutor.course.released_text import load_released_text
from detutor.errors import InputError
from detutor.experiments.runs import RUNS, SEED
from detutor.optimizers import METHODS
from detutor.pages.blind_search import SETTINGS, append_guess, compute_updates
from detutor.pages.controls import Annotation
from detutor.pages.settings.methods import (
    GENERATIONS,
    build_method_settings,
    build_parameter_annotations,
    override_defaults,
)
from detutor.pages.updates import Update
from detutor.problems.landscapes import DIMENSIONS, LANDSCAPE, ROTATION
from detutor.problems.neural.settings import HIDDEN
from detutor.scenes.cursor import Cursor, create_cursor, parse_cursor
from detutor.scenes.pareto.linked_plots import SELECTED, Click
from detutor.scenes.primitives import Scene
from detutor.ui.elements import create_box
from detutor.ui.interactive import Interactive
from detutor.ui.local_storage import LocalStorage

KNOWN_SETTINGS = (
    *build_method_settings(METHODS, "rand1"),
    GENERATIONS,
    RUNS,
    SEED,
    ROTATION,
    DIMENSIONS,
    HIDDEN,
    SELECTED,
    replace(LANDSCAPE, name="landscape"),
)
PREFETCH_DELAY = 10  # seconds from a page's load until its hidden scenes are computed
_demo_counter = itertools.count(1)  # a demo's storage key includes its position in the lesson


class SceneCache(Protocol):
    def load_scene(self, key: str, build_scene: Callable[[], Scene]) -> Scene: ...


class Demo(Interactive):
    """A scene with controls for `control_names`. Its state persists in the browser."""

    # The server sets this for a bundled lesson, whose scenes depend only on their values. The
    # first scene is then computed after the page has loaded, and only once for the whole class.
    scene_cache: ClassVar[SceneCache | None] = None

    def __init__(
        self,
        build_scene: Callable[[Values], Scene],
        settings: Sequence[Setting],
        control_names: Sequence[str],
        at: Cursor,
    ) -> None:
        super().__init__("dt-demo", settings, at)
        self._build_scene, self._control_names = build_scene, control_names
        self._controls = create_box("dt-demo-controls")
        self._initial_values = self.values
        key = " ".join([str(next(_demo_counter)), *self.values])
        released_key = load_released_text()["sliders"].get(key, key)
        self._names_by_released_name = dict(zip(released_key.split(), key.split(), strict=True))
        self.storage = LocalStorage(key, self._restore_state, released_key)
        self.children = [self._controls, self.picture.widget, self.storage]
        self.update_controls()
        self.is_hidden = False  # until a question is answered
        self._has_started = not self.scene_cache
        if self.scene_cache:
            self.player.connect_handler = self._handle_connection
        else:  # synchronously, so that an exception becomes the cell's error
            self.player.show(build_scene(self.values))

    def compute_updates(self, values: Values) -> Iterator[Update]:
        self._has_started = True
        return self._generate_updates(values)

    def start_first_scene(self) -> None:
        """Start to compute the scene, unless that has happened already."""
        if not self._has_started:
            self.executor.submit(self.compute_updates(self.values), draw_timeout=0)

    def _handle_connection(self) -> None:
        if self._has_started:
            self.status.resend_state()
        elif self.is_hidden:
            asyncio.get_running_loop().call_later(PREFETCH_DELAY, self.start_first_scene)
        else:
            self.start_first_scene()

    def _generate_updates(self, values: Values) -> Iterator[Update]:
        build_scene = partial(self._build_scene, values)
        if self.scene_cache and self._has_few_alternatives(values):
            scene = self.scene_cache.load_scene(repr((self.storage.key, values)), build_scene)
        else:
            scene = build_scene()
        yield Update(1, lambda: scene)

    def _has_few_alternatives(self, values: Values) -> bool:
        """Return whether only menus and switches have changed, which bounds the cache's size."""
        return all(
            isinstance(self.form.settings[name], Choice | Switch)
            for name, value in values.items()
            if value != self._initial_values[name]
        )

    def update_controls(self) -> None:
        names = [name for name in self._control_names if name not in ("seed", SELECTED.name)]
        controls = [self.get_control(name) for name in names]
        buttons = [self.get_new_seed_button()] if "seed" in self._control_names else []
        self._controls.children = controls + buttons

    def get_annotations(self, values: Values) -> Mapping[str, Annotation]:
        if {"f_mid", "f_range"} <= values.keys():
            return build_parameter_annotations({**values, "method": "rand1-dither"}, {}, "")
        return {}

    def handle_click(self, panel: str, x: float, y: float, frame: int) -> None:
        if SELECTED.name in self.values:
            self.set(selected=str(Click(panel, x, y)))

    def generate_seed(self) -> int:
        """Seeds are consecutive, so that all students see the same runs."""
        return self.values["seed"] + 1

    def set(self, **changes: Any) -> Self:
        """Change settings. An invalid value is displayed as an error, and not raised."""
        self.catch_errors(super().set)(**changes)
        return self

    def handle_change(self) -> None:
        changed_values = {
            name: value
            for name, value in self.values.items()
            if value != self._initial_values[name] and isinstance(value, str | int | float)
        }
        self.storage.kept = {"values": changed_values, "at": self.player.cursor}

    def _restore_state(self, state: dict[str, Any]) -> None:
        values = self.form.validate_changes(
            {
                self._names_by_released_name.get(name, name): value
                for name, value in state.get("values", {}).items()
            }
        )
        at = parse_cursor(state.get("at"))
        self.picture.set_next_cursor(at)
        self.set(**values)


class BlindSearch(Demo):
    def __init__(self) -> None:
        settings = (*SETTINGS, SEED)
        super().__init__(self._build_search_scene, settings, ["seed"], create_cursor(0))

    @staticmethod
    def _build_search_scene(values: Values) -> Scene:
        [update] = compute_updates(values)
        assert update.build_scene
        return update.build_scene()

    def expand_changes(self, changes: Values) -> Values:
        """A new seed selects a new objective function, so it clears the guesses."""
        return {"guesses": "", **changes} if "seed" in changes else changes

    def handle_click(self, panel: str, x: float, y: float, frame: int) -> None:
        self.set(guesses=append_guess(self.values, x, y))


def sliders(draw: Callable[..., Scene], at: int | str = -1, **initial_values: Any) -> Demo:
    """Display `draw(**values)`, with a control for each value.

    Parameters
    ----------
    draw : callable
        Takes the values as keyword arguments, and returns a Scene.
    at : int or str
        The initial frame: an index, or a cursor such as "0,phase,3". By default the last.
    **initial_values
        A list becomes a menu, a tuple (low, initial, high) a slider, and a bool a switch.
        A number needs the name of a known setting, such as `f`, and gets that setting's slider.
        `selected=""` receives the latest click on a scene of `pictures.pareto`.

    Returns
    -------
    Demo
        A widget.

    Examples
    --------
    >>> from detutor.course import pictures
    >>> def draw(f):
    ...     return pictures.run(detutor.setup("sphere", "rand1", {"f": f}, budget=200))
    >>> sliders(draw, f=0.5).values["f"]
    0.5
    """
    settings = [_create_setting(name, value) for name, value in initial_values.items()]
    return Demo(
        lambda values: draw(**values),
        settings,
        list(initial_values),
        create_cursor(at) if isinstance(at, int) else parse_cursor(at),
    )


def blind_search() -> Demo:
    """Display a hidden objective function, which the student evaluates by clicking.

    Returns
    -------
    Demo
        A widget.

    Examples
    --------
    >>> blind_search().values["guesses"]
    ''
    """
    return BlindSearch()


def _create_setting(name: str, value: Any) -> Setting:
    known_setting = next((setting for setting in KNOWN_SETTINGS if setting.name == name), None)
    symbol, help_text = (
        (known_setting.symbol, known_setting.help)
        if known_setting
        else (name.replace("_", " ").capitalize(), "")
    )
    match value:
        case list():
            return Choice(name, symbol, {option: option for option in value}, value[0], help_text)
        case (low, initial, high):
            if low > 0:  # the slider cannot reach the special value 0
                help_text = help_text.partition("; 0 ")[0]
            return Number(
                name, symbol, low, high, initial, help_text, is_integer=isinstance(initial, int)
            )
        case bool():
            return Switch(name, symbol, value, help_text)
    if known_setting is None:
        raise InputError(
            f"{name} is {value!r} and is not a known setting; "
            "expected (low, initial, high), a list of choices or a bool"
        )
    return override_defaults([known_setting], {name: known_setting.validate(value)})[0]
