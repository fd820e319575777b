"""Start the app's server and control it in Chromium. The benchmarks use this module too."""

import copy
import os
import re
import shutil
import signal
import subprocess
import sys
import threading
from contextlib import contextmanager
from pathlib import Path
from urllib.parse import urlsplit

DISABLED_CHROMIUM_FEATURES = [
    # Each new context would render the address bar's popups, which takes 0.7 s of CPU time.
    *("WebUIOmniboxPopup", "WebUIOmniboxAimPopup"),
    # Chromium reads only the last --disable-features, so these repeat Playwright's.
    *("AvoidUnnecessaryBeforeUnloadCheckSync", "DestroyProfileOnBrowserClose", "PaintHolding"),
    *("HttpsUpgrades", "HttpsFirstBalancedModeAutoEnable", "ThirdPartyStoragePartitioning"),
    *("AvoidCorsURLLoaderRestartOnRedirect", "SuppressFullscreenFromUnfocusedView"),
    *("AimEnabled", "NetworkTimeServiceQuerying", "OptimizationHints", "PreconnectToSearch"),
    *("LensOverlay", "MediaRouter", "TcpPortRandomizationWin"),
]
CHROMIUM_FLAGS = [
    f"--disable-features={','.join(DISABLED_CHROMIUM_FEATURES)}",
    "--disable-gpu",
    "--disable-quic",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
]


PHONE_VIEWPORT = (390, 720)
LAYOUT_CHECK_SCRIPT = Path(__file__).with_name("find_layout_errors.js").read_text(encoding="utf-8")


def find_chromium():
    names = [os.environ.get("DETUTOR_CHROMIUM"), "chromium", "chromium-browser", "google-chrome"]
    return next(filter(None, (shutil.which(name) for name in names if name)), None)


@contextmanager
def launch_chromium(*extra_flags):
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        flags = [*CHROMIUM_FLAGS, *extra_flags]
        browser = playwright.chromium.launch(executable_path=find_chromium(), args=flags)
        yield browser
        browser.close()


class ServerProcess:
    """A server subprocess. The constructor waits until it prints its URL with a token."""

    def __init__(self, command, **popen_options):
        self.process = subprocess.Popen(
            command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True, **popen_options
        )
        self.output = []
        for line in self.process.stdout:
            self.output.append(line)
            if match := re.search(r"(http://127\.0\.0\.1:\d+)(/\S*)\?token=([\w-]+)", line):
                self.origin, self.path, self.token = match.groups()
                break
        else:
            raise RuntimeError("".join(self.output))
        threading.Thread(target=self.output.extend, args=[self.process.stdout], daemon=True).start()

    def build_url(self, query="", path="/"):
        return f"{self.origin}{path}?token={self.token}&{query}"

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.stop()

    def stop(self):
        if sys.platform == "win32":  # where Popen cannot send SIGINT
            self.process.terminate()
        else:
            self.process.send_signal(signal.SIGINT)
        self.process.wait(60)


def launch_server(*options, **popen_options):
    command = [sys.executable, "-m", "detutor", "--no-browser", "--port", "0", *options]
    return ServerProcess(command, **popen_options)


class Tab:
    """A page object for the app, in a new browser context."""

    def __init__(self, browser, width=1366, height=768, touch=False, offline_copy=False):
        self.context = browser.new_context(
            viewport={"width": width, "height": height},
            has_touch=touch,
            is_mobile=touch,
            service_workers="allow" if offline_copy else "block",
        )
        self.errors, self.hosts = [], set()
        self._create_page()

    def open_sibling_tab(self):
        """Return a new tab in the same context, which shares its cookies and storage."""
        sibling = copy.copy(self)
        sibling._create_page()
        return sibling

    def _create_page(self):
        self.page = self.context.new_page()
        self.page.set_default_timeout(60_000)
        self.page.on("pageerror", lambda error: self.errors.append(str(error)))
        self.page.on("request", self._record_host)

    def _record_host(self, request):
        if request.url.startswith("http"):
            self.hosts.add(urlsplit(request.url).hostname)

    def open(self, url):
        self.page.goto(url)
        return self.wait_until_idle()

    def find(self, selector):
        return self.page.locator(f"{selector} >> visible=true")

    @property
    def scene_version(self):
        return self.find(".dt-player").first.get_attribute("data-version")

    def wait_until_idle(self):
        """Wait until the scene stops changing. On the site, wait for Python to load first."""
        self.page.locator(".dt-loading").wait_for(state="detached")
        self.find(".dt-player[data-version]").first.wait_for()
        version = None
        while version != self.scene_version or self.find(".dt-working").count():
            version = self.scene_version
            self.page.wait_for_timeout(350)
        return self

    @contextmanager
    def expect_redraw(self):
        previous_version = self.scene_version
        yield
        self.find(f".dt-player:not([data-version='{previous_version}'])").first.wait_for()
        self.wait_until_idle()

    def find_button(self, name):
        return self.page.get_by_role("button", name=name, exact=True).locator("visible=true").first

    def click_button(self, name):
        with self.expect_redraw():
            self.find_button(name).click()

    def select_option(self, setting, label):
        with self.expect_redraw():
            self.find(f".dt-set-{setting} select").select_option(label=label)

    def type_value(self, setting, value):
        with self.expect_redraw():
            self.find(f".dt-set-{setting} .widget-readout").fill(str(value))
            self.page.keyboard.press("Enter")

    def drag_slider(self, setting, fraction):
        """Drag a slider's handle to `fraction` of its track's length."""
        track = self.find(f".dt-set-{setting} .noUi-base").bounding_box()
        with self.expect_redraw():
            self.find(f".dt-set-{setting} .noUi-handle").hover()
            self.page.mouse.down()
            self.page.mouse.move(track["x"] + fraction * track["width"], track["y"], steps=8)
            self.page.mouse.up()

    def resize(self, width, height):
        self.page.set_viewport_size({"width": width, "height": height})
        return self.wait_until_idle()

    def swipe(self, target, dx=0, dy=0):
        """Drag a touch point by (`dx`, `dy`) pixels from the centre of `target`."""
        target.scroll_into_view_if_needed()
        box = target.bounding_box()
        x, y = box["x"] + box["width"] / 2, box["y"] + box["height"] / 2
        devtools = self.context.new_cdp_session(self.page)
        for k in (*range(9), 8, 8):  # the pause at the end prevents momentum scrolling
            point = {"x": x + dx * k / 8, "y": y + dy * k / 8}
            event_type = "touchMove" if k else "touchStart"
            devtools.send("Input.dispatchTouchEvent", {"type": event_type, "touchPoints": [point]})
            self.page.wait_for_timeout(30)
        devtools.send("Input.dispatchTouchEvent", {"type": "touchEnd", "touchPoints": []})
        devtools.detach()

    def upload(self, path):
        with self.page.expect_file_chooser() as chooser:
            self.find_button("Upload a table").click()
        chooser.value.set_files(path)

    def download(self, label, directory):
        with self.page.expect_download() as download:
            self.find_button(label).click()
        download.value.save_as(directory / download.value.suggested_filename)
        return directory / download.value.suggested_filename

    def get_slider_value(self, setting):
        return float(self.find(f".dt-set-{setting} .widget-readout").inner_text())

    def get_panel_text(self, panel):
        return self.find(f"[data-panel={panel}]").inner_text()

    @property
    def position_label(self):
        return self.find(".dt-position").inner_text()

    def find_layout_errors(self):
        return self.page.evaluate(LAYOUT_CHECK_SCRIPT)

    def close(self):
        self.page.goto("about:blank")  # fires pagehide, which shuts down the kernel
        self.page.wait_for_timeout(100)
        self.context.close()
