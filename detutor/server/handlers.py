"""Request handlers for the app, the lessons, the join page and the kernels' WebSockets."""

import asyncio
import re
import time
from functools import cached_property
from pathlib import Path
from typing import Any

import nbformat
import segno
from jupyter_server.auth.decorator import authorized
from jupyter_server.base.handlers import APIHandler
from jupyter_server.services.kernels.websocket import KernelWebsocketHandler
from nbconvert.filters.markdown_mistune import markdown2html_mistune
from tornado.web import authenticated
from voila.handler import BaseVoilaHandler
from voila.tornado.handler import TornadoVoilaHandler

from detutor.course.catalog import Lesson, list_lessons
from detutor.course.editions import compute_digest
from detutor.course.lesson_renderer import Cell, has_runnable_cells, list_reader_cells
from detutor.server import templates
from detutor.server.context import get_context
from detutor.server.presenter_host import is_local_request
from detutor.server.process_pool import SCENE_CACHE_VARIABLE
from detutor.server.session_manager import KernelSession

EXERCISE_NOTICE = (
    "Do this exercise in JupyterLab, where it is checked and has hints. "
    "The command <code>detutor lab</code> opens your own copy of the course."
)


class NotebookHandler(TornadoVoilaHandler):
    kernel_session: KernelSession | None = None
    is_disconnected = False
    scene_cache_directory: Path | None = None  # set for a bundled lesson

    @authenticated
    async def get(self) -> None:
        context = get_context(self)
        manager, host = context.session_manager, context.presenter_host
        if host.is_lecturer(self.request):
            manager.slots.lecturers.add(self.current_user.username)
        templates.class_address.set(host.get_share_address(self.request))
        self.kernel_session = await manager.open_session(self.current_user.username)
        if self.is_disconnected:
            manager.close_session(self.kernel_session)
            return
        stream_task = asyncio.create_task(self._stream_html(self.kernel_session))
        close_task = asyncio.create_task(self.kernel_session.closed.wait())
        await asyncio.wait([stream_task, close_task], return_when=asyncio.FIRST_COMPLETED)
        close_task.cancel()
        if not stream_task.cancel() and stream_task.exception():
            manager.close_session(self.kernel_session)
            await stream_task

    async def _stream_html(self, kernel_session: KernelSession) -> None:
        async for html in self.get_generator():
            if kernel_session.closed.is_set():  # Voilà can swallow the task's cancellation
                return
            self.write(html)
            self.flush()

    def on_connection_close(self) -> None:
        """Close the session if the browser disconnects before the response is complete."""
        self.is_disconnected = True
        if self.kernel_session:
            get_context(self).session_manager.close_session(self.kernel_session)

    @cached_property
    def kernel_manager(self) -> Any:
        return _DeferredKernelManager(self)


class _DeferredKernelManager:
    """Returns a kernel id at once, so that Voilà sends HTML before the kernel has started."""

    def __init__(self, handler: NotebookHandler) -> None:
        assert handler.kernel_session
        self._handler, self._kernel_session = handler, handler.kernel_session
        self._session_manager = get_context(handler).session_manager

    def start_kernel(self, **options: Any) -> str:
        options["env"][SCENE_CACHE_VARIABLE] = str(self._handler.scene_cache_directory or "")
        self._options = options
        return self._kernel_session.id

    def get_kernel(self, _: str) -> "_DeferredKernelManager":
        return self

    def __await__(self) -> Any:
        return self._session_manager.start_kernel(self._kernel_session, self._options).__await__()


class KernelSocket(KernelWebsocketHandler):
    """A page's WebSocket to its kernel. It also tracks whether the session is connected.

    Voilà's own handler misreads a binary message to a socket that a reconnection has just
    replaced, and then blocks the event loop indefinitely.
    """

    kernel_session: KernelSession | None = None

    async def open(self, kernel_id: str) -> None:
        self.kernel_session = get_context(self).session_manager.slots.sessions.get(kernel_id)
        if self.kernel_session:
            self.kernel_session.sockets.add(self)
            self.kernel_session.is_connected = self.kernel_session.has_connected = True
        await super().open(kernel_id)

    def on_message(self, message: Any) -> None:
        if self.kernel_session:
            self.kernel_session.is_connected, self.kernel_session.last_used = True, time.monotonic()
        super().on_message(message)

    def on_pong(self, data: bytes) -> None:
        if self.kernel_session:
            self.kernel_session.is_connected = True
        super().on_pong(data)

    def on_close(self) -> None:
        if self.kernel_session:
            self.kernel_session.sockets.discard(self)
            self.kernel_session.is_connected = bool(
                self.kernel_session.sockets
            )  # a reconnection may have come first
        super().on_close()


class ShutdownHandler(APIHandler):
    """Closes a session on the request that a tab sends when it unloads."""

    auth_resource = "kernels"

    @authenticated
    @authorized
    async def post(self, kernel_id: str) -> None:
        manager = get_context(self).session_manager
        if kernel_session := manager.slots.sessions.get(kernel_id):
            manager.close_session(kernel_session)
        self.set_status(204)
        self.finish()


class LessonListHandler(BaseVoilaHandler):
    """Lists the lessons without a kernel. HEAD requests keep the student's slot reserved."""

    @authenticated
    def head(self) -> None:
        manager = get_context(self).session_manager
        manager.slots.reserve_slot(self.current_user.username, 3 * manager.disconnect_timeout)

    @authenticated
    def get(self) -> None:
        self.head()
        timeout = get_context(self).session_manager.disconnect_timeout
        self.finish(
            self.render_template("lessons.html", lessons=list_lessons(), disconnect_timeout=timeout)
        )


class TextLessonHandler(BaseVoilaHandler):
    """Serves a lesson such as the glossary without a kernel, and so without a session slot."""

    def initialize(self, **options: Any) -> None:
        self.lesson: Lesson = options.pop("lesson")
        super().initialize(**options)

    @authenticated
    def get(self) -> None:
        cells = map(
            markdown2html_mistune, map(str, list_reader_cells(self.lesson, EXERCISE_NOTICE))
        )
        self.finish(self.render_template("text-lesson.html", lesson=self.lesson, cells=cells))


def needs_voila(lesson: Lesson) -> bool:
    """Return whether the lesson has code to run, or formulas for Voilà's frontend to typeset."""
    sources = (cell["source"] for cell in lesson.load_notebook()["cells"])
    return has_runnable_cells(lesson) or any(re.search(r"\$|\\[(\[]|\\begin", s) for s in sources)


class JoinHandler(BaseVoilaHandler):
    """Shows the class's URL, token and QR code, for the projector."""

    @authenticated
    def get(self) -> None:
        context = get_context(self)
        host = context.presenter_host
        if is_local_request(self.request):
            context.session_manager.slots.lecturers.add(self.current_user.username)
            host.selected_address = self.get_argument("address", host.selected_address)
        address, *other_addresses = host.list_addresses()
        qr_code = segno.make(host.build_url(), micro=False)
        variables = {
            "qr_code": qr_code.svg_inline(omitsize=True, title="The link's QR code"),
            "address": address,
            "join_token": host.token,
            "other_addresses": other_addresses,
            "capacity_notice": host.capacity_notice,
        }
        self.finish(self.render_template("join.html", **variables))


class NotFoundHandler(BaseVoilaHandler):
    def get(self) -> None:
        self.send_error(404)


def select_notebook(handler: Any, notebook: Any, cwd: str) -> Any:
    """Voilà's prelaunch hook: return the lesson at the request's path, or else `notebook`."""
    for lesson in list_lessons():
        if handler.request.path == f"{handler.base_url}lessons/{lesson.name}":
            cells = [
                _create_markdown_cell(index, cell) if isinstance(cell, str) else cell
                for index, cell in enumerate(list_reader_cells(lesson, EXERCISE_NOTICE))
            ]
            if lesson.is_bundled:  # a custom lesson's code may read files, or use no seed
                handler.scene_cache_directory = _get_scene_cache_directory(handler, cells)
            return nbformat.from_dict(lesson.load_notebook() | {"cells": cells})
    return notebook


def _create_markdown_cell(index: int, source: str) -> Cell:
    """As `nbformat.v4.new_markdown_cell`, without its slow validation."""
    return {"cell_type": "markdown", "id": f"text-{index}", "metadata": {}, "source": source}


def _get_scene_cache_directory(handler: NotebookHandler, cells: list[Cell]) -> Path:
    """Return a directory named after the lesson's code, so that an edit invalidates its scenes."""
    code = [cell["source"] for cell in cells if cell["cell_type"] == "code"]
    # Voilà creates this directory for the user alone, and removes it when the server stops.
    private_directory = Path(get_context(handler).session_manager.kernels.connection_dir)
    return private_directory / f"scenes-{compute_digest(code)}"
