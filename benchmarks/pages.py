"""The app in headless Chromium, at 1366 × 768 and without a GPU.

python benchmarks/pages.py [SECTION...]     sections: opening sliders playback stopping memory
"""

import sys
import time
from pathlib import Path
from statistics import median

import psutil

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))
from browser_driver import Tab, launch_chromium, launch_server
from kernel_client import KernelClient

# Each runs in the page, and gives milliseconds from an action until the frame after its result.
LATENCY_SCRIPT = """async ([selector, action, argument, result]) => {
  const shown = (s) => [...document.querySelectorAll(s)].find((e) => e.offsetParent);
  const version = () => shown(".dt-player[data-version]")?.dataset.version;
  const [node, before, page, began] = [shown(selector), version(), shown(".dt-page"), performance.now()];
  if (action === "key") node.dispatchEvent(new KeyboardEvent("keydown", { key: argument, bubbles: true }));
  if (action === "click") node.click();
  if (action === "scrub") (node.value = argument), node.dispatchEvent(new Event("input"));
  const done = {
    scene: () => version() !== before,
    page: () => shown(".dt-page") !== page && version(),
    stopped: () => shown(".dt-stopped"),
    now: () => true,
  }[result];
  while (!done()) await new Promise((resolve) => setTimeout(resolve));
  await new Promise((resolve) => requestAnimationFrame(() => setTimeout(resolve)));
  return performance.now() - began;
}"""
FRAME_RATE_SCRIPT = """() => new Promise((resolve) => {
  let [count, first] = [0, null];
  const tick = (now) => (now - (first ??= now) < 3000 ? (count++, requestAnimationFrame(tick)) : resolve(count / 3));
  requestAnimationFrame(tick);
})"""
LARGE_RUN_QUERY = "np=200&generations=1000"


def print_row(label, figure):
    print(f"| {label} | {figure} |", flush=True)


def format_times(times):
    return f"{median(times):.0f} ms (worst {max(times):.0f})"


def measure_opening(app, browser):
    times = []
    for _ in range(5):
        tab, start_time = Tab(browser), time.perf_counter()
        tab.page.goto(app.build_url(), wait_until="commit")
        tab.page.wait_for_function("document.querySelector('.dt-player[data-version]')")
        times.append(1000 * (time.perf_counter() - start_time))
        if len(times) < 5:
            tab.close()
    print_row("first picture, with an empty browser cache", format_times(times))
    for visit in ("first", "second"):
        for k in range(2 if visit == "first" else 1, tab.page.locator(".dt-tab").count() + 1):
            tab.wait_until_idle()
            name = tab.page.locator(".dt-tab").nth(k - 1).inner_text()
            elapsed = tab.page.evaluate(
                LATENCY_SCRIPT, [f".dt-tab:nth-child({k})", "click", "", "page"]
            )
            print_row(f"switching to {name}, {visit} time", f"{elapsed:.0f} ms")
    tab.close()


def measure_sliders(app, browser):
    tab = Tab(browser)
    for label, query, setting in [
        ("Explore, NP 30 and 100 generations", "page=explore", "f"),
        ("Explore, the rotation", "page=explore", "rotation"),
        ("Explore, NP 200 and 1,000 generations", LARGE_RUN_QUERY, "f"),
        ("Explore, 100 dimensions", "dimensions=100", "f"),
        ("Explore, with a constraint and noise", "constraints=x%2By%3E%3D2&noise=0.5", "f"),
        ("Explore, L-SHADE", "method=lshade", "np"),
        ("Apply, a peak", "page=apply", "f"),
        ("Apply, El Niño for 100,000 evaluations", "page=apply&problem=enso&budget=100000", "f"),
        ("Apply, the vessel", "page=apply&view=design", "f"),
        ("Pareto, two bowls", "page=pareto", "f"),
        ("Pareto, the truss", "page=pareto&problem=truss&np=30&generations=60", "f"),
        ("Pareto, three objectives", "page=pareto&problem=dtlz2&np=80", "f"),
        ("Pareto, sorting", "page=pareto&view=sorting", "generation"),
        ("Pareto, the weight on ZDT2", "page=pareto&view=weights&problem=zdt2", "weight"),
        ("Pareto, NP 200 and 1,000 generations", f"page=pareto&{LARGE_RUN_QUERY}", "f"),
        (
            "Pareto, 30 variables",
            "page=pareto&problem=zdt3&dimensions=30&np=40&generations=150",
            "f",
        ),
        ("Explore, crowding", "method=crowding-de&np=40&generations=400", "f"),
        ("Explore, crowding at NP 200 and 1,000", f"method=crowding-de&{LARGE_RUN_QUERY}", "f"),
        ("Apply, the cart-pole", "page=apply&view=design&design=cartpole&np=20&budget=2400", "f"),
        ("Network, the error rate and its slice", "page=network&loss=error-rate&slice=true", "f"),
        ("Network, Cancer", "page=network", "f"),
        ("Network, Gene (first picture)", "page=network&problem=gene&runs=2", "f"),
        ("Spirals", "page=spirals", "f"),
        ("Compare, one more seed", "page=compare", "runs"),
        ("Compare, on all landscapes (first picture)", "page=compare&problem=suite", "runs"),
        ("Tune, by hand", "page=tune&view=beat", "f"),
    ]:
        tab.open(app.build_url(query))
        moves = []
        for _ in range(9):
            press = [f".dt-set-{setting} .noUi-handle", "key", "ArrowRight", "scene"]
            moves.append(tab.page.evaluate(LATENCY_SCRIPT, press))
            tab.wait_until_idle()
        print_row(f"slider to picture: {label}", format_times(moves))
    tab.close()


def measure_playback(app, browser):
    tab, sent = Tab(browser), []
    tab.page.on("websocket", lambda socket: socket.on("framesent", sent.append))
    overlays = "&differences=true&tried=true"
    for query in (
        "page=explore",
        LARGE_RUN_QUERY,
        LARGE_RUN_QUERY + overlays,
        "page=network&effort=200",
        "page=spirals",
    ):
        tab.open(app.build_url(query))
        scrubs = [
            tab.page.evaluate(LATENCY_SCRIPT, [".dt-track input", "scrub", 5 * k, "now"])
            for k in range(12)
        ]
        tab.find_button("Restart").click()
        tab.wait_until_idle().find_button("Play").click()
        sent.clear()
        rate = tab.page.evaluate(FRAME_RATE_SCRIPT)
        print_row(
            f"`{query}`",
            f"{rate:.0f} frames/s, {len(sent)} messages to Python; a scrub {format_times(scrubs)}",
        )
    tab.close()


def measure_stopping(app, browser):
    tab = Tab(browser)
    for query in (
        "page=spirals&view=map",
        "page=compare&problem=gene",
        "page=tune&problem=thyroid",
    ):
        tab.page.goto(app.build_url(query))
        tab.find_button("Stop").wait_for()
        tab.page.wait_for_timeout(1500)
        elapsed = tab.page.evaluate(LATENCY_SCRIPT, [".dt-stop", "click", "", "stopped"])
        print_row(f"Stop on `{query}`", f"{elapsed:.0f} ms")
    tab.close()


def measure_memory(app, browser):
    def get_private_megabytes():
        kernels = psutil.Process(app.process.pid).children(recursive=True)
        return max(k.memory_full_info().uss for k in kernels if k.net_connections("tcp")) / 1e6

    for page in ("explore", "network"):
        student, sizes = KernelClient(app), []
        student.open_page(f"page={page}")
        for move in range(1, 1001):
            student.move_slider("F", round(0.6005 + move / 1000, 4))
            student.wait_for_scene()
            sizes += [f"{get_private_megabytes():.0f}"] * (move in (100, 500, 1000))
        print_row(f"{page}: the kernel after 100, 500 and 1,000 moves", f"{', '.join(sizes)} MB")
        student.close()


if __name__ == "__main__":
    sections = {
        f.__name__.removeprefix("measure_"): f
        for f in (
            measure_opening,
            measure_sliders,
            measure_playback,
            measure_stopping,
            measure_memory,
        )
    }
    with launch_server() as server, launch_chromium() as browser_instance:
        for section in sys.argv[1:] or sections:
            sections[section](server, browser_instance)
