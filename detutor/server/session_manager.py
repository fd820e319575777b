"""The lifecycle of sessions. A session is one open page and its kernel."""

import asyncio
import contextlib
import os
import time
from dataclasses import dataclass, field
from typing import Any

import psutil
from tornado.web import HTTPError
from tornado.websocket import WebSocketClosedError

from detutor.server import capacity
from detutor.server.kernels import PooledKernelManager
from detutor.server.process_pool import ProcessPool
from detutor.server.session_slots import (
    GRACE_PERIOD,
    PageSession,
    SessionSlots,
    SlotLimits,
    select_session_to_evict,
)

# Enough to keep the cores busy. More would only delay the first pages of a queue.
MAX_CONCURRENT_LOADS = min((os.cpu_count() or 1) + 1, 8)
MAX_KERNEL_BYTES = 2e9  # in classroom mode
PING_TIMEOUT = 1  # seconds


@dataclass(eq=False)
class KernelSession(PageSession):
    closed: asyncio.Event = field(default_factory=asyncio.Event)
    load_task: asyncio.Task[Any] | None = None  # in which Voilà executes the notebook
    process: Any = None
    initial_bytes: int = 0
    sockets: set[Any] = field(default_factory=set)
    has_connected: bool = False
    last_seen: float = field(default_factory=time.monotonic)

    def measure_memory_growth(self) -> int:
        return max(0, _get_resident_bytes(self.process) - self.initial_bytes) if self.process else 0


class SessionManager:
    def __init__(
        self,
        kernels: PooledKernelManager,
        process_pool: ProcessPool,
        limits: SlotLimits,
        memory_bytes: float,
        disconnect_timeout: float,
    ) -> None:
        """A session expires after `disconnect_timeout` seconds without a connection."""
        self.kernels, self.process_pool = kernels, process_pool
        self.memory_bytes, self.disconnect_timeout = memory_bytes, disconnect_timeout
        self.slots: SessionSlots[KernelSession] = SessionSlots(limits)
        self._load_semaphore = asyncio.Semaphore(MAX_CONCURRENT_LOADS)
        self._shutdown_tasks: set[asyncio.Task[None]] = set()

    async def open_session(self, username: str) -> KernelSession:
        """Open a session, evicting another if needed. Only a user without a slot can get a 503."""
        deadline = time.monotonic() + GRACE_PERIOD
        while not self.slots.has_slot_for(username):
            if not self.slots.is_slot_expiring() or time.monotonic() > deadline:
                raise HTTPError(503)
            await asyncio.sleep(0.1)
        is_memory_low = capacity.is_memory_low()
        if is_memory_low and username not in self.slots.list_students() | self.slots.lecturers:
            raise HTTPError(503)
        self.slots.add_session(session := KernelSession(username))  # takes the slot before awaiting
        if candidates := self.slots.list_eviction_candidates(session, is_memory_low):
            await self._ping_sessions(candidates)
            candidates = self.slots.list_eviction_candidates(session, is_memory_low)
            if candidates and not session.closed.is_set():
                self.close_session(select_session_to_evict(candidates))
        return session

    async def _ping_sessions(self, sessions: list[KernelSession]) -> None:
        """Update `is_connected` by ping, since a phone can discard a page but keep its socket."""
        if all(session.is_connected for session in sessions):
            for session in sessions:
                session.is_connected = False
                for socket in session.sockets:
                    with contextlib.suppress(WebSocketClosedError):
                        socket.ping()
            deadline = time.monotonic() + PING_TIMEOUT
            while time.monotonic() < deadline and not all(
                session.is_connected for session in sessions
            ):
                await asyncio.sleep(0.02)

    async def start_kernel(self, session: KernelSession, options: dict[str, Any]) -> Any:
        """Start the session's kernel. Voilà awaits this before it executes the notebook."""
        if session.closed.is_set():
            raise asyncio.CancelledError
        session.load_task = load_task = asyncio.current_task()
        assert load_task
        await self._load_semaphore.acquire()
        load_task.add_done_callback(lambda _: self._finish_loading(session, load_task))
        session.process = await self.process_pool.acquire_process()
        session.initial_bytes, session.last_seen = (
            _get_resident_bytes(session.process),
            time.monotonic(),
        )
        return await self.kernels.start_kernel_in_process(session.process, session.id, options)

    def _finish_loading(self, session: KernelSession, load_task: asyncio.Task[Any]) -> None:
        self._load_semaphore.release()
        if load_task.cancelled():
            self.close_session(session)
        elif error := load_task.exception():
            self.kernels.log.error("A page could not load", exc_info=error)
            self.close_session(session)

    def close_session(self, session: KernelSession, grace_period: float = GRACE_PERIOD) -> None:
        if session.closed.is_set():
            return
        session.closed.set()
        self.slots.remove_session(session, grace_period)
        if session.process:
            self._shutdown_tasks.add(task := asyncio.create_task(self._shut_down_kernel(session)))
            task.add_done_callback(self._shutdown_tasks.discard)
        elif session.load_task:
            session.load_task.cancel()

    async def _shut_down_kernel(self, session: KernelSession) -> None:
        if session.load_task:  # Voilà leaks sockets if the kernel stops during execution
            await asyncio.wait([session.load_task], timeout=self.disconnect_timeout)
        for socket in list(session.sockets):
            socket.close()
        if session.id in self.kernels:
            await self.kernels.shutdown_kernel(session.id, now=True)
        session.process.kill()

    def close_stale_sessions(self) -> None:
        """Close sessions with a dead kernel, a disconnected browser or excessive memory use."""
        now = time.monotonic()
        for session in list(self.slots.sessions.values()):
            if session.sockets or not session.process:
                session.last_seen = now
            # A session that has never connected may be loading slowly, so it gets longer.
            if now - session.last_seen > self.disconnect_timeout * (
                1 if session.has_connected else 3
            ):
                self.close_session(session, grace_period=0)
            elif session.process and not session.process.is_alive():
                self.close_session(session, grace_period=self.disconnect_timeout)
        if self.memory_bytes < float("inf"):
            self._enforce_memory_limit()

    def _enforce_memory_limit(self) -> None:
        bytes_by_session = {
            session: max(
                capacity.SESSION_BYTES,
                capacity.IDLE_PROCESS_BYTES + session.measure_memory_growth(),
            )
            for session in self.slots.sessions.values()
        }
        largest = max(bytes_by_session, key=bytes_by_session.__getitem__, default=None)
        if largest is None or bytes_by_session[largest] == capacity.SESSION_BYTES:
            return  # the session limit already accounts for typical sessions
        is_over_limit = (
            sum(bytes_by_session.values()) > self.memory_bytes or capacity.is_memory_low()
        )
        if is_over_limit or bytes_by_session[largest] > MAX_KERNEL_BYTES:
            self.close_session(largest, grace_period=self.disconnect_timeout)
            largest.process.kill()


def _get_resident_bytes(process: Any) -> int:
    with contextlib.suppress(psutil.Error):
        return psutil.Process(process.pid).memory_info().rss
    return 0
