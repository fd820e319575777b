"""A class of thirty on loopback: all join within 20 s, then each moves a slider every 3 s.

    python benchmarks/classroom.py [ours] [mac] [stock] [lessons]

One student is a real browser. The others are light clients, which skip the static files and the
drawing. In the second half, three of them also run LUS. The clients share the server's cores.
At the end, everyone opens a lesson too. "mac" is ours with macOS's 256 open files and its spawning.
"lessons" times only that opening: of different lessons, and of the same lesson by everyone.
"""

import contextlib
import os
import resource
import signal
import socket
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from itertools import cycle
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import psutil

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))
from browser_driver import Tab, launch_chromium, launch_server
from kernel_client import KernelClient
from pages import LATENCY_SCRIPT

from detutor.core import paths
from detutor.course.catalog import list_lessons
from detutor.course.lesson_renderer import has_runnable_cells

STUDENT_COUNT = 30
JOIN_SECONDS = 20
MOVE_INTERVAL = 3  # seconds
MOVE_COUNT = 8  # without LUS, and again with it
CLASSROOM_ARGUMENTS = ("--classroom", "--host", "127.0.0.1")


@contextlib.contextmanager
def launch_stock_voila():
    """The same notebook, served by Voilà with its default settings."""
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    notebook = paths.get_bundled_directory("apps") / "detutor.ipynb"
    command = [sys.executable, "-m", "voila", notebook, "--no-browser", f"--port={port}"]
    process = subprocess.Popen([*command, "--Voila.ip=127.0.0.1"], stderr=subprocess.DEVNULL)
    time.sleep(5)
    origin = f"http://127.0.0.1:{port}"
    try:
        yield SimpleNamespace(
            process=process,
            origin=origin,
            build_url=lambda query="", path="/": f"{origin}{path}?{query}",
        )
    finally:
        process.send_signal(signal.SIGINT)
        process.wait(120)


def launch_with_macos_limits():
    hard = resource.getrlimit(resource.RLIMIT_NOFILE)[1]
    return launch_server(
        *CLASSROOM_ARGUMENTS,
        env=os.environ | {"DETUTOR_START": "spawn"},
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_NOFILE, (256, hard)),
    )


def open_lesson(student, lesson):
    """Return the tab, and the seconds until its page has loaded and until its first picture."""
    tab, request_time = student.open_tab(), time.monotonic()
    (response := tab.request_page(path=f"/lessons/{lesson.name}")).raise_for_status()
    tab.connect()
    page_seconds = time.monotonic() - request_time
    tab.request_widgets()
    players = tab.find_players(response.text)
    for player in players:
        tab.request_scene(player)
    if any(players.values()):  # in some lessons, every picture follows a question
        tab.wait_for_scene()
    return tab, page_seconds, time.monotonic() - request_time


def open_lessons_together(students, lessons):
    """Give the students `lessons` in turn. Return their tabs, and a summary of the times."""
    with ThreadPoolExecutor(len(students)) as pool:
        tabs, *times = zip(*pool.map(open_lesson, students, cycle(lessons)), strict=True)
    page, picture = (f"{np.median(seconds):.1f} s, {max(seconds):.1f} s" for seconds in times)
    return tabs, f"page {page}; first picture {picture}"


def list_runnable_lessons():
    return list(filter(has_runnable_cells, list_lessons()))


def measure_lessons(server):
    students, lessons, figures = [], list_runnable_lessons(), {}
    for _ in range(STUDENT_COUNT):
        students.append(KernelClient(server))
        students[-1].request_page(path="/lessons/")
    open_lessons_together(students[:1], lessons[1:2])[0][0].close()  # waits for the preloading
    for label, selection in (("different lessons", lessons), ("lesson 2", lessons[2:3])):
        tabs, figures[f"{label}: median, worst"] = open_lessons_together(students, selection)
        for tab in tabs:
            tab.close()
    return figures


def measure_memory(server):
    """Processes, and megabytes with shared memory counted once (PSS, where the system has it)."""
    processes = [psutil.Process(server.process.pid)]
    processes += processes[0].children(recursive=True)
    sizes = [process.memory_full_info() for process in processes]
    return len(processes), sum(getattr(size, "pss", size.rss) for size in sizes) / 1e6


def get_page_query(k):
    return "page=network" if k % 3 == 1 else "page=explore"


def join_class(server, k, start):
    time.sleep(max(0, start + k * JOIN_SECONDS / STUDENT_COUNT - time.monotonic()))
    student, request_time = KernelClient(server), time.monotonic()
    student.open_page(get_page_query(k))
    return student, time.monotonic() - request_time


def move_sliders(student, k, start, first_f):
    latencies = []
    for move in range(MOVE_COUNT):
        time.sleep(max(0, start + MOVE_INTERVAL * (move + k / STUDENT_COUNT) - time.monotonic()))
        start_time = time.monotonic()
        student.move_slider("F", round(first_f + 0.01 * move, 2))
        student.wait_for_scene("median of 10 seeds" if "network" in get_page_query(k) else "")
        latencies.append(time.monotonic() - start_time)
    return latencies


def run_lus(student):
    """On Soybean it lasts longer than the benchmark."""
    student.open_page("page=tune&problem=soybean")
    return student


def move_slider_in_browser(tab):
    latencies = []
    for _ in range(MOVE_COUNT):
        press = [".dt-set-f .noUi-handle", "key", "ArrowRight", "scene"]
        latencies.append(tab.page.evaluate(LATENCY_SCRIPT, press) / 1000)
        time.sleep(max(0, MOVE_INTERVAL - latencies[-1]))
    return latencies


def measure_class(server, browser, has_lessons):
    time.sleep(15)  # for the spare kernels to start
    figures, (idle_processes, idle) = {}, measure_memory(server)
    with ThreadPoolExecutor(STUDENT_COUNT) as pool:
        start = time.monotonic()
        join_futures = [pool.submit(join_class, server, k, start) for k in range(STUDENT_COUNT - 1)]
        time.sleep(JOIN_SECONDS / 2)
        tab, request_time = Tab(browser), time.monotonic()
        tab.page.route(lambda url: "127.0.0.1" not in url, lambda route: route.abort())
        tab.page.goto(server.build_url(), wait_until="commit")
        tab.find(".dt-player[data-version]").wait_for(timeout=180_000)
        in_chromium = time.monotonic() - request_time
        students, latencies = zip(*(future.result() for future in join_futures), strict=True)
        figures["first picture: median, worst"] = (
            f"{np.median(latencies):.1f} s, {max(latencies):.1f} s"
        )
        figures["first picture in the browser"] = f"{in_chromium:.1f} s"

        tuners = []
        for label, first_f in (("updates", 0.6), ("updates beside 3 LUS", 0.8)):
            if first_f == 0.8:
                tuners = list(pool.map(run_lus, [KernelClient(server) for _ in range(3)]))
            start = time.monotonic()
            move_futures = [
                pool.submit(move_sliders, s, k, start, first_f) for k, s in enumerate(students)
            ]
            latencies = 1000 * np.concatenate(
                [move_slider_in_browser(tab), *(f.result() for f in move_futures)]
            )
            figures[f"{label}: median, 95%"] = (
                f"{np.median(latencies):.0f} ms, {np.quantile(latencies, 0.95):.0f} ms"
            )
    figures["memory per student"] = (
        f"{(measure_memory(server)[1] - idle) / (STUDENT_COUNT + 3):.0f} MB"
    )
    for tuner in tuners:
        tuner.close()
    readers = ()
    if has_lessons:
        readers, lesson_times = open_lessons_together(students, list_runnable_lessons())
        with tab.context.new_page() as lesson_page:
            lesson_page.goto(server.build_url(path="/lessons/3-dither-jitter-and-jde"))
            lesson_page.locator(".dt-option").first.wait_for()
            for student in students:  # the app still answers beside the lesson
                student.move_slider("F", 0.55)
                student.wait_for_scene()
            assert all(reader.has_kernel() for reader in readers)
            processes, megabytes = measure_memory(server)
            lesson_page.goto("about:blank")
        figures["a lesson, all at once: median, worst"] = lesson_times
        figures["with a lesson each too"] = f"{processes} processes, {megabytes:.0f} MB"
    figures["errors in the browser"] = len(tab.errors)
    tab.page.unroute_all()
    tab.close()
    for student in (*students, *readers):
        student.close()
    time.sleep(5)
    processes, megabytes = measure_memory(server)
    figures["idle, before"] = f"{idle_processes} processes, {idle:.0f} MB"
    figures["after all have left"] = f"{processes} processes, {megabytes:.0f} MB"
    return figures


if __name__ == "__main__":
    servers = {
        "ours": lambda: launch_server(*CLASSROOM_ARGUMENTS),
        "mac": launch_with_macos_limits,
        "stock": launch_stock_voila,
        "lessons": lambda: launch_server(*CLASSROOM_ARGUMENTS),
    }
    for name in sys.argv[1:] or servers:
        with servers[name]() as server:
            if name == "lessons":
                figures = measure_lessons(server)
            else:
                with launch_chromium() as browser:
                    figures = measure_class(server, browser, has_lessons=name != "stock")
        for label, figure in figures.items():
            print(f"| {name} | {label} | {figure} |", flush=True)
