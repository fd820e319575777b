"""An executor with two threads: one computes, and the other draws intermediate results."""

import math
import threading
from collections.abc import Callable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor, wait
from weakref import WeakSet

from detutor.compiler import notify_on_compilation
from detutor.core.cancellation import (
    Cancelled,
    cancel_on,
    check_cancelled,
    throttle_under_contention,
)
from detutor.pages.execution.executor import (
    FIRST_DRAW_TIMEOUT,
    IS_SHARED_MACHINE,
    REDRAW_INTERVAL,
    Job,
    JobExecutor,
    StatusListener,
)
from detutor.pages.updates import Update
from detutor.scenes.primitives import Scene

THROTTLE_DELAY = 0.6 if IS_SHARED_MACHINE else math.inf  # seconds until a job is throttled

_executors: "WeakSet[ThreadedExecutor]" = WeakSet()


class ThreadedExecutor(JobExecutor):
    def __init__(self, show_scene: Callable[[Scene], None], status: StatusListener) -> None:
        super().__init__(show_scene, status)
        self._compute_pool, self._draw_pool = ThreadPoolExecutor(1), ThreadPoolExecutor(1)
        self._draw_future: Future[None] = Future()
        self._draw_future.set_result(None)
        _executors.add(self)

    def submit(self, updates: Iterator[Update], draw_timeout: float = FIRST_DRAW_TIMEOUT) -> None:
        job = self._start_job(updates)
        self._draw_future = self._draw_pool.submit(self._monitor_job, job)
        job.first_draw_event.wait(draw_timeout)

    def wait(self, timeout: float | None = None) -> None:
        self._draw_future.result(timeout)

    @property
    def is_running(self) -> bool:
        return not self._draw_future.done()

    def abandon_job(self) -> None:
        """Cancel the current job, and report nothing more about it."""
        self._start_job(iter(()))

    def _monitor_job(self, job: Job) -> None:
        compute_future = self._compute_pool.submit(self._compute_job, job)
        try:
            timeout = FIRST_DRAW_TIMEOUT
            while not wait([compute_future], timeout).done and job is self._current_job:
                timeout = REDRAW_INTERVAL
                self._report_progress(job)
            if job is self._current_job:
                self._finish_job(job, compute_future.result())
        except Exception as error:
            self._fail_job(job, error)
        finally:
            job.first_draw_event.set()

    def _compute_job(self, job: Job) -> bool:
        """Consume the updates of `job`. Return False if it was cancelled."""
        try:
            with (
                cancel_on(job.stop_event),
                throttle_under_contention(delay_seconds=THROTTLE_DELAY),
                notify_on_compilation(lambda: setattr(job, "is_compiling", True)),
            ):
                check_cancelled()
                for update in job.updates:
                    job.record_update(update)
                    check_cancelled()
        except Cancelled:
            return False
        finally:
            job.updates = iter(())  # closes the generator, which terminates its workers
        return True


def _abandon_all_jobs() -> None:
    for executor in list(_executors):
        executor.abandon_job()


# At exit, `concurrent.futures` refuses new tasks and waits for running ones before any function
# of `atexit` is called. It registers with this hook, and a later registration is called first.
threading._register_atexit(_abandon_all_jobs)  # type: ignore[attr-defined]
