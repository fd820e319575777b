"""A student's state in a lesson, stored in their browser so that it outlives the kernel."""

from collections.abc import Callable
from contextlib import suppress
from typing import Any

import traitlets

from detutor.errors import InputError
from detutor.ui import assets
from detutor.ui.messaging import MessageWidget


class LocalStorage(MessageWidget):
    """The value of `kept` is passed to `on_restore` when the lesson is next opened."""

    _esm = assets.read_bundle("local-storage.js")
    message_types = ("recall",)
    key = traitlets.Unicode().tag(sync=True)  # unique within a lesson
    released_key = traitlets.Unicode().tag(sync=True)  # is read if nothing is stored under `key`
    kept = traitlets.Dict().tag(sync=True)

    def __init__(
        self, key: str, on_restore: Callable[[dict[str, Any]], object], released_key: str = ""
    ) -> None:
        super().__init__(key=key, released_key=released_key or key)
        self._restore_handler = on_restore

    def on_recall(self, kept: dict[str, Any]) -> None:
        with suppress(InputError):  # the stored state is for an older version of the lesson
            self._restore_handler(dict(kept))
