"""Standalone Voilà, configured with safe defaults and for a class of concurrent users."""

import asyncio
import contextlib
import gc
import logging
import os
import re
import webbrowser
from dataclasses import dataclass
from threading import Thread
from typing import Any

import segno
from tornado.httpserver import HTTPServer
from tornado.ioloop import IOLoop, PeriodicCallback
from tornado.web import RedirectHandler
from traitlets.config import Config
from voila.app import Voila
from voila.shutdown_kernel_handler import VoilaShutdownKernelHandler
from voila.static_file_handler import AllowListFileHandler
from voila.tornado.handler import TornadoVoilaHandler
from voila.tornado.kernel_websocket_handler import VoilaKernelWebsocketHandler
from voila.voila_identity_provider import VoilaLoginHandler

from detutor.core import paths
from detutor.course.catalog import list_lessons
from detutor.server import addresses, auth, capacity, handlers, templates
from detutor.server.context import ServerContext
from detutor.server.event_loop import create_event_loop
from detutor.server.kernels import NativeKernelSpecManager, PooledKernelManager
from detutor.server.lecture.presenter_auth import PresenterAuth
from detutor.server.lecture.storage import ClassroomStorage
from detutor.server.presenter_host import PresenterHost
from detutor.server.process_pool import ProcessPool
from detutor.server.session_manager import SessionManager
from detutor.server.session_slots import SlotLimits

HEARTBEAT_INTERVAL = 1000  # milliseconds between updates of a classroom's restart file
REPLACED_HANDLERS = (
    AllowListFileHandler,
    TornadoVoilaHandler,
    VoilaKernelWebsocketHandler,
    VoilaShutdownKernelHandler,
)


@dataclass(frozen=True)
class ServerOptions:
    host: str
    port: int
    base_url: str
    token: str
    presenter_token: str
    open_browser: bool
    is_classroom: bool
    max_student_count: int
    site_url: str
    storage: ClassroomStorage | None = None  # set in classroom mode


class Server(Voila):
    port: int
    options: ServerOptions
    process_pool: ProcessPool
    machine_capacity: capacity.Capacity

    def _init_asyncio_patch(self) -> None:
        """Replace Voilà's event loop, which fails at 512 sockets on Windows."""
        asyncio.set_event_loop(create_event_loop())

    def init_settings(self) -> dict[str, Any]:
        settings = super().init_settings()
        disconnect_timeout = float(os.environ.get("DETUTOR_PATIENCE", 60))
        self.context = self._create_context(disconnect_timeout)
        storage = self.options.storage
        self.lecture_hub: Any = self._create_lecture_hub(storage) if storage else None
        is_behind_proxy = self.base_url != "/"
        return settings | {
            "jinja2_env": settings["voila_jinja2_env"],  # for the login page
            "log_function": lambda handler: None,  # the request log would contain tokens
            "detutor_context": self.context,
            "lecture_hub": self.lecture_hub,
            "cookie_secret": auth.derive_cookie_secret(self.token),
            # Pings detect a client that disappeared without closing its connection.
            "ws_ping_interval": 1000 * disconnect_timeout / 4,
            "ws_ping_timeout": 1000 * disconnect_timeout * 3 / 4,
            # On loopback, reject other Host headers, to prevent DNS rebinding.
            "allow_remote_access": is_behind_proxy or not addresses.is_loopback(self.ip),
        }

    def _create_context(self, disconnect_timeout: float) -> ServerContext:
        options, machine = self.options, self.machine_capacity
        limits = SlotLimits(
            min(options.max_student_count, machine.student_count), machine.session_count
        )
        session_manager = SessionManager(
            self.kernel_manager, self.process_pool, limits, machine.memory_bytes, disconnect_timeout
        )
        host = PresenterHost(self.ip, self.port, self.base_url, self.token, options.is_classroom)
        host.capacity_notice = _describe_capacity(options.max_student_count, machine)
        presenter_auth = PresenterAuth(host, options.presenter_token, options.site_url)
        if options.storage:
            presenter_auth.generated_token = options.storage.restart_file.state.presenter_token
            host.selected_address = options.storage.restart_file.state.address
        return ServerContext(session_manager, host, presenter_auth)

    def _create_lecture_hub(self, storage: ClassroomStorage) -> Any:
        from detutor.server.lecture.hub import LectureHub  # deferred: it imports Numba

        return LectureHub(storage)

    def init_handlers(self) -> list[Any]:
        voila_routes = super().init_handlers()
        [(_, _, notebook_options)] = [
            entry for entry in voila_routes if entry[1] is TornadoVoilaHandler
        ]
        page_options = {"voila_configuration": self.voila_configuration}
        routes: list[Any] = [
            ("", handlers.NotebookHandler, notebook_options),
            ("login", VoilaLoginHandler),
            ("logout", auth.LogoutHandler),
            ("join", handlers.JoinHandler, page_options),
            ("lessons", RedirectHandler, {"url": f"{self.base_url}lessons/"}),
            ("lessons/", handlers.LessonListHandler, page_options),
        ]
        if self.options.is_classroom:
            from detutor.server.lecture.handlers import build_routes

            routes = [*build_routes(notebook_options, page_options), *routes]
        routes += [
            (f"lessons/{lesson.name}", handlers.NotebookHandler, notebook_options)
            if handlers.needs_voila(lesson)
            else (
                f"lessons/{lesson.name}",
                handlers.TextLessonHandler,
                page_options | {"lesson": lesson},
            )
            for lesson in list_lessons()
        ]
        base_pattern, kernel_pattern = re.escape(self.base_url), r"(?P<kernel_id>[\w-]+)"
        return [
            *((base_pattern + re.escape(path), *handler_spec) for path, *handler_spec in routes),
            (f"{base_pattern}api/kernels/{kernel_pattern}/channels", handlers.KernelSocket),
            (f"{base_pattern}voila/api/shutdown/{kernel_pattern}", handlers.ShutdownHandler),
            *(entry for entry in voila_routes if entry[1] not in REPLACED_HANDLERS),
            (".*", handlers.NotFoundHandler, page_options),
        ]

    def listen(self) -> None:
        sockets = addresses.bind_free_port(self.ip, self.port)
        self.port = self.context.presenter_host.port = sockets[0].getsockname()[1]
        # A browser would keep its six connections for minutes after the page has loaded.
        HTTPServer(self.app, max_body_size=100_000, idle_connection_timeout=20).add_sockets(sockets)
        notices = self._start_saving(self.options.storage) if self.options.storage else []
        self._print_links(notices)
        gc.freeze()  # a full collection of the imported libraries would block every session
        self.ioloop = IOLoop.current()
        PeriodicCallback(self.context.session_manager.close_stale_sessions, 1000).start()
        try:
            with contextlib.suppress(KeyboardInterrupt):
                self.ioloop.start()
        finally:
            self.stop()

    def _start_saving(self, storage: ClassroomStorage) -> list[str]:
        """Write the restart file now and periodically. Return notices for the terminal."""
        state, notices = storage.restart_file.state, []
        if storage.restart_file.is_restart and state.port == self.port:
            notices.append("The class continues: the links and the QR code are unchanged.")
        elif storage.restart_file.is_restart:
            notices.append(f"Port {state.port} is busy, so the class must scan the new QR code.")
        state.port = self.port

        def save_state() -> None:
            state.address = self.context.presenter_host.selected_address
            self.lecture_hub.save_state()

        PeriodicCallback(save_state, HEARTBEAT_INTERVAL).start()
        warnings = [*storage.startup_warnings, storage.event_log.damage_warning, storage.save()]
        return [*notices, *filter(None, warnings)]

    def _print_links(self, notices: list[str]) -> None:
        host, presenter_auth = self.context.presenter_host, self.context.presenter_auth
        class_url = browser_url = host.build_url()
        print(f"detutor is running at {class_url}")
        if self.options.is_classroom:
            browser_url = presenter_auth.build_one_time_url()
            with contextlib.suppress(UnicodeError):  # the terminal may lack block characters
                segno.make(class_url, micro=False).terminal(compact=True)
            print(f"{host.capacity_notice} To project: {host.build_url('join')}")
            print(f"To present (not for the class): {presenter_auth.build_url()}")
        print(*notices, "Press Ctrl-C to stop it.", sep="\n", flush=True)
        if self.open_browser:
            Thread(target=webbrowser.open, args=[browser_url], daemon=True).start()


def _describe_capacity(requested_count: int, machine: capacity.Capacity) -> str:
    slot_count = min(requested_count, machine.student_count)
    notice = f"Up to {slot_count} student{'' if slot_count == 1 else 's'} can join."
    if slot_count == requested_count:
        return notice
    return f"{notice} This machine's {machine.limited_by} does not allow {requested_count}."


def run_server(options: ServerOptions, process_pool: ProcessPool) -> None:
    templates.install_template()
    app_directory = paths.get_bundled_directory("apps")
    server = Server(
        config=_create_config(options),
        config_file_paths=[],  # Voilà would run a voila.py in the working directory
        notebook_path=str(app_directory / "detutor.ipynb"),
        root_dir=str(app_directory.parent),
        ip=options.host,
        port=options.port,
        token=options.token,
        base_url=options.base_url,
        identity_provider_class=auth.AnonymousIdentityProvider,
        open_browser=options.open_browser,
        log_level=logging.ERROR,
    )
    logging.getLogger("tornado").setLevel(logging.ERROR)  # its warnings would print tokens
    server.options, server.machine_capacity = (
        options,
        capacity.measure_capacity(options.is_classroom),
    )
    server.process_pool = process_pool
    server.initialize([])
    server.start()


def _create_config(options: ServerOptions) -> Config:
    config = Config()
    config.VoilaConfiguration.update(
        template="detutor",
        allow_template_override="NO",
        allow_theme_override="NO",
        kernel_spec_manager_class=NativeKernelSpecManager,
        multi_kernel_manager_class=PooledKernelManager,
        prelaunch_hook=handlers.select_notebook,
        extension_allowlist=[
            "@jupyter-widgets/jupyterlab-manager",
            "@voila-dashboards/widgets-manager8",
            "anywidget",
        ],
    )
    # Reading a notebook would otherwise create a key and a database in the home directory.
    config.NotebookNotary.update(db_file=":memory:", secret=os.urandom(32))
    config.Exporter.optimistic_validation = True  # once, instead of after each preprocessor
    config.MappingKernelManager.transport_encryption = "auto"
    if options.is_classroom:
        config.Voila.authorizer_class = auth.KernelOwnerAuthorizer
    return config
