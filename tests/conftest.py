import gc
import os
import signal
import subprocess
import sys
from importlib.util import find_spec
from pathlib import Path
from weakref import WeakSet

import pytest
from browser_driver import PHONE_VIEWPORT, Tab, find_chromium, launch_chromium, launch_server
from command_line import cli, cli_json  # noqa: F401
from filelock import FileLock
from hypothesis import settings
from static_host import StaticHost
from user_methods import restore_methods, unregister_user_methods  # noqa: F401

from detutor.pages.execution.threaded_executor import ThreadedExecutor

SHARED_DIRECTORY = Path(__file__).parents[2] / "shared"
SLOW_DIRECTORIES = ("site", "browser", "cli")  # in descending order of their tests' durations

# As in the command line: jsonschema's optional check of IRIs takes a second to import.
sys.modules.setdefault("rfc3987_syntax", None)

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=60, database=None)
settings.load_profile("seeded")

# A job in the background ignores Ctrl-C, and so would every server that a test tries to stop.
signal.signal(signal.SIGINT, signal.default_int_handler)

# Container images often set this. Each of the tests' processes would then compile its imports.
os.environ.pop("PYTHONDONTWRITEBYTECODE", None)
sys.dont_write_bytecode = False

# No test may download Card: without the reference files, it is simply missing.
os.environ["DETUTOR_PROBEN1"] = str(SHARED_DIRECTORY / "proben1")


@pytest.hookimpl(optionalhook=True)
def pytest_xdist_setupnodes():
    """Compile before the workers start, or each server would do it while its test waits."""
    from detutor.precompile import needs_precompilation, precompile_common

    os.environ["OPENBLAS_NUM_THREADS"] = "1"  # the workers already occupy every core
    if needs_precompilation():
        precompile_common()


@pytest.hookimpl(wrapper=True)
def pytest_collection():
    gc.disable()  # imports create many objects, and little garbage
    try:
        return (yield)
    finally:
        gc.freeze()
        gc.enable()


@pytest.fixture(scope="module", autouse=True)
def freeze_surviving_objects():
    """ipywidgets keeps every widget, so a full garbage collection would soon take a second."""
    yield
    gc.collect()
    gc.freeze()


@pytest.fixture(autouse=True)
def stop_unfinished_jobs():
    """A page that a test does not wait for would go on computing during the next tests."""
    executors, submit = WeakSet(), ThreadedExecutor.submit

    def record_and_submit(executor, *arguments, **options):
        executors.add(executor)
        submit(executor, *arguments, **options)

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(ThreadedExecutor, "submit", record_and_submit)
        yield
    for executor in list(executors):
        executor.stop()


def get_directory_rank(item):
    """Return the index in SLOW_DIRECTORIES of the test's directory, or else their number."""
    directory = item.path.parts[len(Path(__file__).parent.parts)]
    return (*SLOW_DIRECTORIES, directory).index(directory)


def pytest_itemcollected(item):
    if get_directory_rank(item) < len(SLOW_DIRECTORIES):
        item.add_marker("slow")


@pytest.hookimpl(trylast=True)
def pytest_collection_modifyitems(items):
    """Start the files with slow tests first, so that the workers finish together."""
    slow_paths = {item.path for item in items if item.get_closest_marker("slow")}
    items.sort(key=lambda item: (get_directory_rank(item), item.path not in slow_paths))


@pytest.fixture(scope="session", autouse=True)
def isolate_vote_records(tmp_path_factory):
    """No test server may write to, or resume from, the user's own records."""
    os.environ["DETUTOR_RECORDS"] = str(tmp_path_factory.mktemp("vote-records"))


@pytest.fixture(scope="session")
def shared():
    if not SHARED_DIRECTORY.is_dir():
        pytest.skip("the reference files are not beside this checkout")
    return SHARED_DIRECTORY


@pytest.fixture(scope="session")
def browser():
    if not find_chromium():
        (pytest.fail if os.environ.get("CI") else pytest.skip)("Chromium is not on the PATH")
    # V8 would spend 40% of a short visit to the site on optimizing Pyodide in the background.
    with launch_chromium("--js-flags=--wasm-tiering-budget=1000000000") as instance:
        yield instance


@pytest.fixture(scope="session")
def server():
    with launch_server() as process:
        yield process


@pytest.fixture
def app(request):
    return request.getfixturevalue(getattr(request, "param", "server"))


def pytest_generate_tests(metafunc):
    if metafunc.definition.get_closest_marker("on_the_site_too") and "app" in metafunc.fixturenames:
        metafunc.parametrize("app", ["server", "site"], indirect=True)


@pytest.fixture(scope="session")
def site_directory(tmp_path_factory):
    """Built once for all workers. DETUTOR_SITE may name one that is built already."""
    if directory := os.environ.get("DETUTOR_SITE"):
        return Path(directory)
    if not find_spec("jupyterlite_core"):
        (pytest.fail if os.environ.get("CI") else pytest.skip)("the extra [site] is not installed")
    base_directory = tmp_path_factory.getbasetemp()
    directory = (
        base_directory.parent if "PYTEST_XDIST_WORKER" in os.environ else base_directory
    ) / "site"
    with FileLock(f"{directory}.lock"):
        if not directory.exists():
            subprocess.run([sys.executable, "-m", "detutor", "site", directory], check=True)
    return directory


@pytest.fixture(scope="session")
def site(site_directory):
    with StaticHost(site_directory) as host:
        yield host


@pytest.fixture
def tab(browser):
    browser_tab = Tab(browser)
    yield browser_tab
    browser_tab.close()
    assert browser_tab.errors == []
    assert browser_tab.hosts <= {"127.0.0.1"}


@pytest.fixture
def phone(browser):
    browser_tab = Tab(browser, *PHONE_VIEWPORT, touch=True)
    yield browser_tab
    browser_tab.close()
    assert browser_tab.errors == []
