"""A parallel map on loky's processes. Worker processes import this module.

loky starts, reuses and monitors the processes. Each of its tasks passes through three threads,
which takes milliseconds. So a worker gets one task for the whole run, and its points by a pipe.
"""

import math
import os
import pickle
import signal
import sys
import threading
import time
from collections import deque
from collections.abc import Iterator, Sequence
from concurrent.futures import FIRST_COMPLETED, Future
from concurrent.futures import wait as wait_for_futures
from contextlib import ExitStack, contextmanager, suppress
from multiprocessing.connection import Pipe, wait
from pathlib import Path
from typing import Any

import cloudpickle
import loky
import psutil

GROUP_SECONDS = 0.1  # shorter calls are sent in groups, since a worker waits for each message
POLL_SECONDS = 0.2  # between two checks for a process that has ended
IDLE_TIMEOUT_SECONDS = 300  # until then, the next call does not wait for new processes
THREAD_COUNT_VARIABLES = ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS")

_reusable_pool_lock = threading.Lock()


class ProcessMap:
    """Sends the next arguments to whichever worker is idle."""

    def __init__(self, executor: Any, worker_count: int, payload: bytes, groups_answers: bool):
        self._seconds_per_call = GROUP_SECONDS
        self._worker_ends = dict(Pipe() for _ in range(worker_count))  # by this process's end
        self._tasks: dict[Any, Future[None]] = {
            connection: executor.submit(_serve_calls, worker_end, payload, groups_answers)
            for connection, worker_end in self._worker_ends.items()
        }
        # The indices of the outcomes that each busy worker owes. It answers its start with none.
        self._assignments: dict[Any, list[int]] = {each: [] for each in self._worker_ends}
        self._idle_connections: list[Any] = []

    def __call__(self, arguments: Sequence[Any]) -> Iterator[tuple[int, Any]]:
        while self.is_busy:  # with a batch that was abandoned
            self._receive_outcomes()
        count, worker_count = len(arguments), len(self._tasks)
        round_count = math.ceil(count * self._seconds_per_call / worker_count / GROUP_SECONDS)
        group_count = min(count, max(round_count, 1) * worker_count)
        groups = deque(slice(start, count, group_count) for start in range(group_count))
        self._send_groups(groups, arguments)
        while groups or self.is_busy:
            outcomes = self._receive_outcomes()
            self._send_groups(groups, arguments)
            yield from outcomes

    def _send_groups(self, groups: deque[slice], arguments: Sequence[Any]) -> None:
        while groups and self._idle_connections:
            connection, group = self._idle_connections.pop(), groups.popleft()
            message = cloudpickle.dumps(arguments[group])
            self._assignments[connection] = list(range(len(arguments))[group])
            with suppress(ConnectionError):  # `_receive_outcomes` reports the cause
                connection.send_bytes(message)

    def _receive_outcomes(self) -> list[tuple[int, Any]]:
        while not (connections := wait(list(self._assignments), POLL_SECONDS)):
            for task in wait_for_futures(self._tasks.values(), 0, FIRST_COMPLETED).done:
                task.result()  # raises the error of a worker that could not start
        connection: Any = connections[0]
        try:
            outcomes, seconds = pickle.loads(connection.recv_bytes())
        except (EOFError, ConnectionError) as error:
            raise self._tasks[connection].exception() or error from None
        self._worker_ends[connection].close()  # so that the worker's exit ends the pipe
        indices = self._assignments.pop(connection)
        if remaining_indices := indices[len(outcomes) :]:
            self._assignments[connection] = remaining_indices
        else:
            self._idle_connections.append(connection)
        if outcomes:
            self._seconds_per_call = seconds / len(outcomes)
        return list(zip(indices, outcomes, strict=False))

    @property
    def is_busy(self) -> bool:
        return any(self._assignments.values())

    def close(self) -> None:
        for connection in self._tasks:
            with connection, suppress(OSError):
                connection.send(None)


def _serve_calls(connection: Any, payload: bytes, groups_answers: bool) -> None:
    """In a worker, answer each group of arguments: at once, or call by call."""
    function = pickle.loads(payload)

    def send_answer(arguments: Sequence[Any]) -> None:
        start_time = time.perf_counter()
        outcomes = list(map(function, arguments))
        connection.send_bytes(cloudpickle.dumps((outcomes, time.perf_counter() - start_time)))

    with connection, suppress(EOFError, ConnectionError):  # the run has ended
        send_answer([])
        while (group := connection.recv()) is not None:
            for arguments in [group] if groups_answers else ([argument] for argument in group):
                send_answer(arguments)


@contextmanager
def open_process_pool(
    worker_count: int, payload: bytes, groups_answers: bool
) -> Iterator[ProcessMap]:
    """Yield a parallel map of the pickled function `payload`."""
    thread_count = str(max(1, loky.cpu_count() // worker_count))
    # loky reuses idle processes only for equal options, so none has a stale environment.
    options = {
        "timeout": IDLE_TIMEOUT_SECONDS,
        "initializer": _initialize_worker,
        "initargs": (os.getpid(), Path.cwd(), list(sys.path), _get_latest_edit_time()),
        "env": dict.fromkeys(THREAD_COUNT_VARIABLES, thread_count) | dict(os.environ),
    }
    with ExitStack() as stack:
        if _reusable_pool_lock.acquire(blocking=False):
            stack.callback(_reusable_pool_lock.release)
            executor = loky.get_reusable_executor(worker_count, **options)
        else:  # a run in another thread, or the one whose callback this is, occupies those workers
            executor = stack.enter_context(loky.ProcessPoolExecutor(worker_count, **options))
        process_map = ProcessMap(executor, worker_count, payload, groups_answers)
        stack.callback(process_map.close)
        try:
            yield process_map
        finally:
            if process_map.is_busy:
                executor.shutdown(kill_workers=True)


def _get_latest_edit_time() -> float:
    """Return the latest modification time of any imported module, which a worker may have too."""
    edit_time = 0.0
    for module in list(sys.modules.values()):
        with suppress(KeyError, OSError, TypeError):
            edit_time = max(edit_time, os.path.getmtime(vars(module)["__file__"]))  # noqa: PTH204
    return edit_time


def _initialize_worker(
    parent_id: int, working_directory: Path, import_path: list[str], edit_time: float
) -> None:
    """A terminal sends Ctrl-C to every process, but only the parent handles it."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    os.chdir(working_directory)
    sys.path[:] = import_path
    threading.Thread(target=_exit_with_parent, args=(parent_id,), daemon=True).start()


def _exit_with_parent(parent_id: int) -> None:
    """A killed parent cannot stop its workers, which would finish every queued evaluation."""
    with suppress(psutil.NoSuchProcess):
        parent = psutil.Process(parent_id)
        while parent.status() != psutil.STATUS_ZOMBIE:
            time.sleep(POLL_SECONDS)
    os._exit(1)
