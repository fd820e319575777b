"""A pool of preloaded processes that become kernels on demand.

Where forking is safe, they are forks of one preloaded process and share most of its memory.
Elsewhere each process preloads itself, and requests queue when no spare process is ready.
"""

import asyncio
import multiprocessing
import os
import signal
import sys
from collections import deque
from concurrent.futures import Future
from importlib import import_module
from multiprocessing.connection import Connection
from threading import Thread
from typing import Any

from detutor import precompile
from detutor.errors import InputError

PRELOAD_MODULE = "detutor.server.preload"
SCENE_CACHE_VARIABLE = "DETUTOR_SCENE_CACHE"  # a directory, in the environment of a kernel
START_METHOD = os.environ.get("DETUTOR_START", "forkserver" if sys.platform == "linux" else "spawn")
USES_FORK = START_METHOD == "forkserver"
SPARE_PROCESS_COUNT = 4  # in classroom mode without fork, where each costs its full memory


class ProcessPool:
    def __init__(self, is_classroom: bool) -> None:
        os.environ.update(
            PYTHONSAFEPATH="1",  # files in the working directory must not shadow modules
            OPENBLAS_NUM_THREADS="1",
            PYDEVD_DISABLE_FILE_VALIDATION="1",  # a warning from ipykernel's debugger
        )
        if is_classroom:
            os.environ.update(DETUTOR_JOBS="1", DETUTOR_SHARED_MACHINE="1")
        self._context: Any = multiprocessing.get_context(START_METHOD)
        self._context.set_forkserver_preload([PRELOAD_MODULE])
        self._size = SPARE_PROCESS_COUNT if is_classroom and not USES_FORK else 2
        self._acquire_lock = asyncio.Lock()
        self._idle_processes: deque[tuple[Any, Connection]] = deque()
        if is_compiling := precompile.needs_precompilation():
            compiler = multiprocessing.get_context("spawn").Process(
                target=_run_compiler, daemon=True
            )
            compiler.start()
            if is_classroom:  # kernels share the compiled code only if it exists before the fork
                compiler.join()
        self._first_ready_pipe: Future[Connection] = Future()
        Thread(target=self._start_first_process, daemon=True).start()
        if is_compiling:  # delay the server's imports, to leave the compiler a core
            self.wait_until_ready()

    def wait_until_ready(self) -> None:
        self._first_ready_pipe.result()

    async def acquire_process(self) -> Any:
        """Return a preloaded process, in FIFO order. A message on its `pipe` starts its kernel."""
        async with self._acquire_lock:
            while not self._first_ready_pipe.done():
                await asyncio.sleep(0.02)
            first_pipe = self._first_ready_pipe.result()
            while True:
                process, pipe = self._idle_processes[0]
                if process.is_alive() and pipe is not first_pipe and not pipe.poll():
                    await asyncio.sleep(0.02)
                    continue
                self._idle_processes.popleft()
                self._refill_pool()
                if process.is_alive():
                    process.pipe = pipe  # keeps the pipe open for the process's lifetime
                    return process
                await asyncio.sleep(0.1)

    def close(self) -> None:
        for process, _ in list(self._idle_processes):
            process.kill()
            process.join()

    def _start_first_process(self) -> None:
        """Runs in a thread, concurrently with the server's imports."""
        try:
            self._idle_processes.append(self._start_process())
            (pipe := self._idle_processes[0][1]).recv()
            self._refill_pool()
            self._first_ready_pipe.set_result(pipe)
        except (EOFError, OSError):
            self._first_ready_pipe.set_exception(
                InputError("a kernel could not start; its error is above")
            )

    def _refill_pool(self) -> None:
        while len(self._idle_processes) < self._size:
            self._idle_processes.append(self._start_process())

    def _start_process(self) -> tuple[Any, Connection]:
        parent_pipe, child_pipe = self._context.Pipe()
        process = self._context.Process(target=_run_kernel_process, args=[child_pipe], daemon=True)
        process.start()
        child_pipe.close()
        return process, parent_pipe


def _run_compiler() -> None:
    _attach_to_parent()
    from detutor.compiler import print_compilation_notice

    with print_compilation_notice():
        precompile.precompile_common()


def _run_kernel_process(pipe: Connection) -> None:
    _attach_to_parent()
    import_module(PRELOAD_MODULE)
    try:
        pipe.send("ready")
        connection_file, environment = pipe.recv()
    except (EOFError, OSError):  # the server was killed
        return
    os.environ.update(environment)

    from detutor.server.kernel_app import run_kernel

    run_kernel(connection_file, environment.get(SCENE_CACHE_VARIABLE))


def _attach_to_parent() -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # the server handles Ctrl-C
    Thread(target=_exit_with_parent, daemon=True).start()


def _exit_with_parent() -> None:
    if server := multiprocessing.parent_process():
        server.join()
        os._exit(0)
