"""One submission's kernel: a process in an empty directory, limited in time and memory.

Requests and replies are JSON lines on its standard streams. `runner.py` is the other end.
"""

import json
import secrets
import sys
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace
from queue import Empty, SimpleQueue
from threading import Thread
from typing import Any

import psutil

from detutor.core.cancellation import check_cancelled
from detutor.errors import InputError
from detutor.grading.kernel_hosts import KernelHost, create_host, kill_processes

IDLE_TIME_FACTOR = 4  # a cell may sleep or block for this many times its CPU time limit
POLL_INTERVAL = 0.05  # seconds
PROCESS_SCAN_INTERVAL = 0.1  # seconds; finding descendants reads the whole process table
MAX_REPLY_BYTES = 100_000
STARTUP_SECONDS = 60
_KILLED_STATUSES = (-9, -15, 128 + 9, 128 + 15)  # SIGKILL and SIGTERM; bubblewrap adds 128

Reply = dict[str, Any]


@dataclass(frozen=True)
class Limits:
    seconds: float = 20  # CPU time per cell, so that machine load does not affect grades
    megabytes: int = 1000
    isolated: bool = True  # with bubblewrap, if it is installed


class GraderError(Exception):
    """A failure of the grader or of the assignment, for which the student is not responsible."""


class KernelDiedError(Exception):
    """The kernel exited or exceeded a limit. The message is for the student."""


class KernelKilledError(KernelDiedError):
    """The kernel got SIGKILL or SIGTERM, possibly from outside, such as from the OOM killer."""


class Kernel:
    """The grader's handle of a running kernel."""

    def __init__(self, host: KernelHost, limits: Limits, preloaded_modules: Iterable[str]) -> None:
        self.host, self.limits = host, limits
        self.cpu_seconds = self.idle_seconds = 0.0
        self._request_pipe, self._reply_pipe = host.connect(preloaded_modules)
        self._processes: list[psutil.Process] = []
        self._next_scan_time = 0.0
        self._answer_seconds = 0.0  # the kernel waited for the grader
        self._exchange_thread: Thread | None = None

    @property
    def used_seconds(self) -> float:
        """The CPU time so far, plus the idle time at its lower weight."""
        return self.cpu_seconds + self.idle_seconds / IDLE_TIME_FACTOR

    def call(
        self,
        method: str,
        answer_query: Callable[[bytes], Any] = lambda query: None,
        start_usage: tuple[float, float] | None = None,
        **arguments: Any,
    ) -> Reply:
        """Call a method of `runner.Runner` within the limits, and return its reply.

        Parameters
        ----------
        method : str
        answer_query : callable
            Answers each query that the method sends before its reply. It must not raise.
        start_usage : (float, float), optional
            Earlier values of `cpu_seconds` and `idle_seconds`, from which the time limit counts.

        Raises
        ------
        KernelDiedError
            If the kernel exits or exceeds a limit.
        detutor.core.cancellation.Cancelled
            If the caller's stop signal is set.
        """
        replies: SimpleQueue[Reply] = SimpleQueue()
        request = {"id": secrets.token_hex(8), "method": method, "arguments": arguments}
        self._exchange_thread = Thread(
            target=self._exchange_messages, args=(request, answer_query, replies), daemon=True
        )
        self._exchange_thread.start()
        cpu_start, idle_start = start_usage or (self.cpu_seconds, self.idle_seconds)
        cpu_deadline = cpu_start + self.limits.seconds
        idle_deadline = idle_start + IDLE_TIME_FACTOR * self.limits.seconds
        while True:
            check_cancelled()
            poll_start, reply = time.monotonic(), None
            with suppress(Empty):
                reply = replies.get(timeout=POLL_INTERVAL)
            if self._measure_usage(time.monotonic() - poll_start) > self.limits.megabytes:
                raise KernelDiedError(
                    f"It was stopped for using more than {self.limits.megabytes:,} MB of memory."
                )
            if reply is not None:
                return reply
            if (status := self.host.poll()) is not None:
                error_type = KernelKilledError if status in _KILLED_STATUSES else KernelDiedError
                raise error_type("It ended Python itself.")
            idle_seconds = self.idle_seconds - self._answer_seconds
            if self.cpu_seconds > cpu_deadline or idle_seconds > idle_deadline:
                raise KernelDiedError(
                    f"It was stopped after more than {self.limits.seconds:g} seconds."
                )

    def close(self) -> bool:
        """Kill the kernel and its descendants. Return True if the host is reusable, or close it."""
        is_reusable = self.host.reset()
        if not is_reusable:
            self.host.close()
            kill_processes(self._processes)  # orphans, if the host was killed first
        if self._exchange_thread:
            self._exchange_thread.join(timeout=1)
            if self._exchange_thread.is_alive():  # an escaped process holds the pipes open
                return is_reusable
        for pipe in (self._request_pipe, self._reply_pipe):
            with suppress(OSError):
                pipe.close()
        return is_reusable

    def _exchange_messages(
        self, request: Reply, answer_query: Callable[[bytes], Any], replies: SimpleQueue[Reply]
    ) -> None:
        """Runs in a thread, since both pipes can block. Skips lines without the request's ID."""
        prefix = request["id"].encode()
        query_prefix = prefix + b"?"
        with suppress(OSError, ValueError):
            self._send_message(request)
            while line := self._reply_pipe.readline(MAX_REPLY_BYTES):
                if line.startswith(query_prefix):
                    start_time = time.monotonic()
                    answer = answer_query(line.removeprefix(query_prefix))
                    self._answer_seconds += time.monotonic() - start_time
                    self._send_message(answer)
                elif line.startswith(prefix):
                    replies.put(json.loads(line.removeprefix(prefix)))
                    return

    def _send_message(self, message: object) -> None:
        self._request_pipe.write(json.dumps(message).encode() + b"\n")
        self._request_pipe.flush()

    def _measure_usage(self, elapsed_seconds: float) -> float:
        """Update the CPU and idle times, and return the resident memory in MB."""
        if time.monotonic() >= self._next_scan_time or not self._processes:
            self._processes = self.host.list_kernel_processes() or self._processes
            self._next_scan_time = time.monotonic() + PROCESS_SCAN_INTERVAL
        cpu_seconds, megabytes, is_runnable = 0.0, 0.0, False
        for process in self._processes:
            with suppress(psutil.Error), process.oneshot():
                cpu_seconds += sum(process.cpu_times()[:4])
                megabytes += process.memory_info().rss / 1e6
                is_runnable |= process.status() == psutil.STATUS_RUNNING
        # Waiting for a CPU is not idle time. Only Linux reports it reliably.
        if cpu_seconds <= self.cpu_seconds and not (is_runnable and sys.platform == "linux"):
            self.idle_seconds += elapsed_seconds
        self.cpu_seconds = max(cpu_seconds, self.cpu_seconds)
        return megabytes


class KernelPool:
    """Starts kernels, from any thread, and keeps the hosts that can be used again.

    bubblewrap ends a sandbox with the thread that started it, so those threads must outlive it.
    """

    def __init__(self, limits: Limits) -> None:
        self.limits = limits
        self._idle_hosts: SimpleQueue[KernelHost] = SimpleQueue()

    @contextmanager
    def start_kernel(self, preloaded_modules: Iterable[str] = ()) -> Iterator[Kernel]:
        """Start a kernel, and kill it on exit.

        Raises
        ------
        InputError
            If bubblewrap is installed but cannot create a sandbox.
        GraderError
            If the kernel does not start for another reason.
        """
        host = self._acquire_host()
        try:
            kernel = Kernel(host, replace(self.limits, seconds=STARTUP_SECONDS), preloaded_modules)
        except BaseException:
            host.close()
            raise
        try:
            try:
                kernel.call("limit_file_size", max_bytes=self.limits.megabytes * 10**6)
            except KernelDiedError as error:
                raise _create_startup_error(host.read_log(), error) from None
            kernel.limits = self.limits
            yield kernel
        finally:
            if kernel.close():
                self._idle_hosts.put(host)

    def close(self) -> None:
        while not self._idle_hosts.empty():
            self._idle_hosts.get().close()

    def _acquire_host(self) -> KernelHost:
        with suppress(Empty):
            while (host := self._idle_hosts.get_nowait()).process.poll() is not None:
                host.close()
            return host
        return create_host(self.limits.isolated)


def _create_startup_error(log: str, error: KernelDiedError) -> Exception:
    reason = log.strip().rpartition("\n")[2] or str(error)
    if reason.startswith("bwrap:"):
        return InputError(
            f"bubblewrap is installed but cannot isolate students' code here ({reason}). "
            "Allow it to create user namespaces, or pass --no-isolation to run that code "
            "with access to your files and the network"
        )
    return GraderError(f"the kernel did not start: {reason}")
