import subprocess
import sys
import threading

from detutor.core.cancellation import check_cancelled
from detutor.errors import InputError
from detutor.pages.execution.threaded_executor import ThreadedExecutor
from detutor.pages.updates import Update
from detutor.ui.elements import create_box
from detutor.ui.playback.status import Status
from detutor.ui.widget_internals import has_class


def create_executor():
    scenes, status = [], Status(create_box(""), stop=lambda: None, resume=lambda: None)
    return ThreadedExecutor(scenes.append, status), scenes, status


def test_submit_never_draws_superseded_job():
    executor, scenes, _ = create_executor()
    release = threading.Event()

    def yield_after_release():
        release.wait()
        yield Update(1, lambda: "old")

    executor.submit(yield_after_release())
    executor.submit(iter([Update(1, lambda: "new")]))
    release.set()
    executor.wait(10)
    assert scenes == ["new"]


def test_stop_keeps_finished_results():
    executor, scenes, status = create_executor()

    def run_until_cancelled():
        yield Update(0.5, lambda: "half")
        while True:
            check_cancelled()

    executor.submit(run_until_cancelled(), draw_timeout=10)
    executor.stop()
    executor.wait(10)
    assert scenes == ["half"] and has_class(status.widget, "dt-stopped")


def test_error_is_escaped_and_cleared_by_next_job():
    executor, scenes, status = create_executor()

    def raise_input_error():
        raise InputError("<b>no</b>")
        yield

    executor.submit(raise_input_error())
    executor.wait(10)
    assert status.error == "<b>no</b>" and "&lt;b&gt;" in status.message_label.value
    executor.submit(iter([Update(1, lambda: "fine")]))
    executor.wait(10)
    assert (status.error, scenes) == ("", ["fine"])


EXIT_SCRIPT = """
from concurrent.futures import ThreadPoolExecutor
from unittest.mock import Mock
from detutor.core.cancellation import check_cancelled
from detutor.pages.execution.threaded_executor import ThreadedExecutor

def submit_tasks_forever():
    with ThreadPoolExecutor(1) as pool:
        while True:
            pool.submit(int).result()
            check_cancelled()
    yield

ThreadedExecutor(print, Mock(show_error=print)).submit(submit_tasks_forever())
"""


def test_running_job_ends_silently_at_interpreter_exit():
    process = subprocess.run([sys.executable, "-c", EXIT_SCRIPT], capture_output=True, timeout=120)
    assert (process.returncode, process.stdout, process.stderr) == (0, b"", b"")
