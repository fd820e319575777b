"""Cooperative cancellation and throttling. Long computations call `check_cancelled` often."""

import math
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from threading import local
from typing import Protocol

HAS_THREADS = sys.platform != "emscripten"  # Pyodide has no threads

# Windows counts a thread's CPU time in ticks, so a reading there may be one tick too low.
THREAD_TIME_RESOLUTION = 1 / 64 if sys.platform == "win32" else 0.0

_cancellation_signals: ContextVar[tuple["CancellationSignal", ...]] = ContextVar(
    "cancellation_signals", default=()
)
_throttle_start_time: ContextVar[float] = ContextVar("throttle_start_time", default=math.inf)
_thread_state = local()


class CancellationSignal(Protocol):
    """A flag that requests cancellation, such as a `threading.Event`."""

    def is_set(self) -> bool: ...


class Cancelled(Exception):
    """The computation was cancelled."""


@contextmanager
def cancel_on(signal: CancellationSignal) -> Iterator[None]:
    """Make `check_cancelled` raise once `signal` is set, in this block and in its workers."""
    token = _cancellation_signals.set((*_cancellation_signals.get(), signal))
    try:
        yield
    finally:
        _cancellation_signals.reset(token)


@contextmanager
def throttle_under_contention(delay_seconds: float) -> Iterator[None]:
    """Make `check_cancelled` sleep under CPU contention, `delay_seconds` into this block."""
    token = _throttle_start_time.set(time.perf_counter() + delay_seconds)
    try:
        yield
    finally:
        _throttle_start_time.reset(token)


def check_cancelled() -> None:
    """Raise `Cancelled` if an enclosing `cancel_on` block's signal is set."""
    if (now := time.perf_counter()) > _throttle_start_time.get():
        _sleep_if_contended(now)
    for signal in _cancellation_signals.get():
        if signal.is_set():
            raise Cancelled


def _sleep_if_contended(now: float) -> None:
    """Sleep if this thread's CPU time in the last interval was well below the elapsed time."""
    start_time, start_cpu_time = getattr(_thread_state, "interval_start", (0.0, 0.0))
    elapsed, min_interval = now - start_time, 0.04 + 6 * THREAD_TIME_RESOLUTION
    if elapsed > min_interval:
        max_cpu_time = time.thread_time() - start_cpu_time + THREAD_TIME_RESOLUTION
        if elapsed < 1 and max_cpu_time < 0.8 * elapsed:
            time.sleep(3 * min_interval)
        _thread_state.interval_start = time.perf_counter(), time.thread_time()
