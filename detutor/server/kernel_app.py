"""The kernel of one session: ipykernel, without the work that no page needs."""

import gc
import logging
import os
import sys
from pathlib import Path
from typing import Any

import comm
from ipykernel.comm.comm import BaseComm
from ipykernel.kernelapp import IPKernelApp

from detutor.course.widgets import Demo
from detutor.server.scene_cache import SceneCache
from detutor.ui.widget_internals import is_output_widget_state, send_widget_states

GC_THRESHOLD = 20_000  # allocations; nearly all that a page makes as it loads stay alive


class SessionKernelApp(IPKernelApp):
    def parse_command_line(self, argv: list[str] | None = None) -> None:
        """There are no arguments, and building the parser takes a fifth of the kernel's start."""

    def log_connection_info(self) -> None:
        pass


class WidgetComm(BaseComm):
    """Sends nothing until a browser has connected, which then requests every widget's state."""

    has_browser = False
    _is_output_widget = False  # Voilà itself fills these while it executes the notebook

    def publish_msg(self, msg_type: str, data: Any = None, *arguments: Any, **keys: Any) -> None:
        if msg_type == "comm_open":
            self._is_output_widget = is_output_widget_state((data or {}).get("state", {}))
        if WidgetComm.has_browser or self._is_output_widget:
            super().publish_msg(msg_type, data, *arguments, **keys)


def _open_control_comm(control_comm: Any, _message: object) -> None:
    """The protocol of this comm has one request, for the state of all widgets."""
    WidgetComm.has_browser = True
    control_comm.on_msg(lambda _: send_widget_states(control_comm))


def run_kernel(connection_file: str, scene_cache_directory: str | None) -> None:
    """Run the kernel in this process until it is killed."""
    # The kernel redirects stderr to the browser, so log to a duplicate of the descriptor.
    terminal = os.fdopen(os.dup(sys.stderr.fileno()), "w", errors="backslashreplace")
    logging.getLogger("detutor").addHandler(logging.StreamHandler(terminal))
    if scene_cache_directory:
        Demo.scene_cache = SceneCache(Path(scene_cache_directory))
    gc.set_threshold(GC_THRESHOLD)
    kernel = SessionKernelApp.instance(connection_file=connection_file)
    kernel.config.HistoryManager.enabled = False
    kernel.initialize([])
    WidgetComm.kernel = kernel.kernel  # ipywidgets sends nothing through a comm without one
    comm.create_comm = WidgetComm
    # The browser may request the widgets' state, but may not create widgets.
    comm.get_comm_manager().targets = {"jupyter.widget.control": _open_control_comm}
    kernel.start()
