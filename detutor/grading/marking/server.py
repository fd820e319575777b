"""The marking page's web server. It listens on the loopback interface, and requires a token."""

import asyncio
import json
import secrets
import sys
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from threading import Event, Thread
from typing import Any, TypeVar
from urllib.parse import quote

from tornado import web
from tornado.httpserver import HTTPServer
from tornado.netutil import bind_sockets

from detutor.errors import InputError
from detutor.grading.gradebook import Gradebook, open_gradebook
from detutor.grading.marking import session

HOST = "127.0.0.1"
EXPORT_DELAY_SECONDS = 3  # after the last edit
_STATIC_DIRECTORY = Path(__file__).with_name("static")
_STATIC_TYPES = {"page.js": "text/javascript", "page.css": "text/css"}
# A second barrier, behind safe_html.py.
_CONTENT_SECURITY_POLICY = (
    "default-src 'none'; script-src 'self'; style-src 'self'; connect-src 'self'; img-src data:; "
    "base-uri 'none'; form-action 'none'; frame-ancestors 'none'"
)

Result = TypeVar("Result")


def serve_marking_page(
    gradebook_path: Path,
    port: int,
    announce_url: Callable[[str], None],
    update_exports: Callable[[], None],
) -> None:
    """Serve the marking page until Ctrl-C.

    Parameters
    ----------
    gradebook_path : Path
    port : int
        0 stands for any free one.
    announce_url : callable
        Takes the page's URL, with its token, once the page can be opened.
    update_exports : callable
        Writes the CSV and the feedback. It is called in a pause between edits, and at the end.
    """
    token, edit_event = secrets.token_urlsafe(24), Event()
    try:
        sockets = bind_sockets(port, HOST)
    except OSError as error:
        raise InputError(f"cannot listen on --port {port}: {error.strerror}") from None

    async def serve() -> None:
        HTTPServer(create_application(gradebook_path, token, edit_event.set)).add_sockets(sockets)
        announce_url(f"http://{HOST}:{sockets[0].getsockname()[1]}/?token={token}")
        while True:
            await asyncio.sleep(0.5)  # lets Ctrl-C through on Windows

    Thread(target=_export_when_idle, args=(edit_event, update_exports), daemon=True).start()
    with suppress(KeyboardInterrupt):
        asyncio.run(serve())
    update_exports()


def create_application(
    gradebook_path: Path, token: str, on_edit: Callable[[], None]
) -> web.Application:
    routes: list[Any] = [
        ("/", _PageHandler),
        (r"/(page\.js|page\.css)", _StaticHandler),
        ("/gradebook", _GradebookHandler),
        (r"/entries/(\d{1,15})", _EntryHandler),
        ("/pdf-pages/([0-9a-f]{64})", _PdfHandler),
        ("/files/([0-9a-f]{64})", _DownloadHandler),
    ]
    settings: dict[str, Any] = {
        "gradebook_path": gradebook_path,
        "token": token,
        "on_edit": on_edit,
    }
    # Tornado's log of a request would show the token.
    return web.Application(routes, log_function=lambda handler: None, **settings)


def _export_when_idle(edit_event: Event, update_exports: Callable[[], None]) -> None:
    while edit_event.wait():
        edit_event.clear()
        if not edit_event.wait(EXPORT_DELAY_SECONDS):
            try:
                update_exports()
            except (InputError, OSError) as error:
                print(f"The marks are stored, but not exported: {error}", file=sys.stderr)


class _Handler(web.RequestHandler):
    """The token is in every URL. A cookie would also go to the other servers on this machine."""

    def set_default_headers(self) -> None:
        self.set_header("Content-Security-Policy", _CONTENT_SECURITY_POLICY)
        self.set_header("X-Content-Type-Options", "nosniff")
        self.set_header("Referrer-Policy", "no-referrer")
        self.set_header("Cache-Control", "no-store")

    def prepare(self) -> None:
        token = self.get_query_argument("token", "")
        if not secrets.compare_digest(token.encode(), self.settings["token"].encode()):
            self.finish_with_error(403, "Open the link that `detutor mark` printed last.")

    def finish_with_error(self, status: int, message: str) -> None:
        self.set_status(status)
        self.set_header("Content-Type", "text/plain; charset=utf-8")
        raise web.Finish(message.encode(errors="replace"))

    async def call_with_gradebook(self, function: Callable[..., Result], *arguments: Any) -> Result:
        """Call `function(gradebook, *arguments)` in a thread, since grading may hold the file."""

        def call_function() -> Result:
            with open_gradebook(self.settings["gradebook_path"]) as gradebook:
                return function(gradebook, *arguments)

        try:
            return await asyncio.to_thread(call_function)
        except InputError as error:
            self.finish_with_error(400, str(error))
            raise

    async def read_file(self, digest: str) -> bytes:
        if not await self.call_with_gradebook(Gradebook.has_file, digest):
            self.finish_with_error(404, f"the gradebook has no file {digest}")
        return await self.call_with_gradebook(Gradebook.read_file, digest)


class _PageHandler(_Handler):
    def get(self) -> None:
        self.write(session.TEMPLATES.get_template("page.html").render(token=self.settings["token"]))


class _StaticHandler(_Handler):
    def get(self, name: str) -> None:
        self.set_header("Content-Type", f"{_STATIC_TYPES[name]}; charset=utf-8")
        self.write((_STATIC_DIRECTORY / name).read_bytes())


class _GradebookHandler(_Handler):
    async def get(self) -> None:
        self.write({"assignments": await self.call_with_gradebook(session.describe_gradebook)})


class _EntryHandler(_Handler):
    async def get(self, entry_id: str) -> None:
        name = self.get_query_argument("question")
        self.write(await self.call_with_gradebook(session.render_answer, int(entry_id), name))

    async def post(self, entry_id: str) -> None:
        try:
            edit = json.loads(self.request.body)
            fields = int(edit["attemptId"]), *(str(edit[k]) for k in ("question", "field", "text"))
        except (ValueError, KeyError, TypeError):
            self.finish_with_error(400, "expected JSON with attemptId, question, field and text")
        self.write(await self.call_with_gradebook(session.store_edit, int(entry_id), *fields))
        self.settings["on_edit"]()


class _PdfHandler(_Handler):
    async def get(self, digest: str) -> None:
        content = await self.read_file(digest)
        self.write({"html": await asyncio.to_thread(session.render_pdf_pages, content)})


class _DownloadHandler(_Handler):
    async def get(self, digest: str) -> None:
        content, name = await self.read_file(digest), quote(self.get_query_argument("name", "file"))
        self.set_header("Content-Type", "application/octet-stream")
        self.set_header("Content-Disposition", f"attachment; filename*=UTF-8''{name}")
        self.write(content)
