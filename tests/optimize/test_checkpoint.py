"""`checkpoint` in `minimize`: a resumed run repeats nothing, and another problem is refused."""

import json
import math
import os
import re
import signal
import subprocess
import sys
import time
from functools import partial

import numpy as np
import psutil
import pytest
from scipy.optimize import NonlinearConstraint

import detutor

BOUNDS = [(-5, 5)] * 2
BUDGET = 200


class CountingSphere:
    """Raises `error` once, in place of its evaluation number 90."""

    def __init__(self, error=None):
        self.center, self.points, self._error, self._error_count = 1.0, [], error, 0

    def __call__(self, x):
        if len(self.points) >= 90 and self._error and not self._error_count:
            self._error_count += 1
            raise self._error
        self.points += np.array(x.T, ndmin=2).tolist()
        return ((x - self.center) ** 2).sum(axis=0)


@pytest.fixture
def path(tmp_path):
    return tmp_path / "run.checkpoint"


def summarize_result(result):
    return result.x.tolist(), result.fun, result.nfev, result.message


def read_points(path):
    return [json.loads(line)[0] for line in path.read_text().splitlines() if line[0] == "["]


@pytest.mark.parametrize(
    "arguments",
    [
        {},
        {"vectorized": True},
        {"workers": map, "method": "rand1"},
        {"constraints": NonlinearConstraint(lambda x: x[0] * x[1], 2, 2)},
        {"integrality": True},
    ],
    ids=["plain", "vectorized", "workers", "equality", "repeated points"],
)
def test_resumed_run_repeats_no_evaluation(path, arguments):
    minimize = partial(detutor.minimize, bounds=BOUNDS, budget=BUDGET, **arguments)
    expected = minimize(uninterrupted := CountingSphere())
    function = CountingSphere(KeyboardInterrupt())
    assert minimize(function, checkpoint=path).message.startswith("Interrupted")
    for _ in range(2):  # the second call finds a finished run
        assert summarize_result(minimize(function, checkpoint=path)) == summarize_result(expected)
        assert function.points == uninterrupted.points


@pytest.mark.parametrize("seed", [None, np.random.default_rng(1)], ids=["None", "Generator"])
def test_checkpoint_keeps_drawn_seed_after_crash(path, seed):
    function = CountingSphere(OSError("the simulator crashed"))
    with pytest.raises(OSError, match="simulator"):
        detutor.minimize(function, BOUNDS, budget=BUDGET, seed=seed, checkpoint=path)
    detutor.minimize(function, BOUNDS, budget=BUDGET, seed=seed, checkpoint=path)
    assert len(function.points) == BUDGET


@pytest.mark.parametrize(
    ("damage", "lost_count"),
    [
        (lambda content: content[:-1], 1),
        (lambda content: content[:-30], 1),
        (lambda content: content + b"\0" * 4096, 1),
        (lambda content: b"\xef\xbb\xbf" + content.replace(b"\n", b"\r\n") + b"\r\n", 0),
    ],
    ids=["last byte", "half a record", "zeros", "saved by an editor"],
)
def test_damaged_record_alone_is_evaluated_again(path, damage, lost_count):
    minimize = partial(detutor.minimize, bounds=BOUNDS, budget=BUDGET, checkpoint=path)
    expected = summarize_result(minimize(CountingSphere()))
    path.write_bytes(damage(path.read_bytes()))
    for expected_count in (lost_count, 0):
        assert summarize_result(minimize(function := CountingSphere())) == expected
        assert len(function.points) == expected_count


def create_shifted_sphere(center):
    return lambda x, scale=1: scale * ((x - center) ** 2).sum()


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"bounds": [(-5, 5), (-5, 6)]}, "bounds was"),
        ({"seed": 1}, "seed was 0, and is now 1"),
        ({"method": "shade"}, "method was"),
        ({"integrality": [True, False]}, "integrality was"),
        ({"constraints": NonlinearConstraint(np.sum, 0, 1)}, "constraints was"),
        ({"constraints": NonlinearConstraint(np.prod, 0, np.inf)}, "the constraints at x"),
        ({"fun": lambda x: abs(x).sum()}, "the objective function has changed in its code"),
        ({"fun": create_shifted_sphere(np.array([1, 1.001]))}, ".* changed in center\\."),
        ({"args": (2,)}, "the objective function has changed"),
    ],
)
def test_checkpoint_of_another_problem_is_refused_and_kept(path, change, message):
    arguments = {
        "fun": create_shifted_sphere(np.ones(2)),
        "bounds": BOUNDS,
        "constraints": NonlinearConstraint(np.sum, 0, np.inf),
    }
    detutor.minimize(**arguments, budget=30, checkpoint=path)
    content = path.read_bytes()
    with pytest.raises(detutor.InputError, match=f"belongs to another problem: {message}"):
        detutor.minimize(**arguments | change, budget=30, checkpoint=path)
    assert path.read_bytes() == content


def test_change_at_one_logged_point_is_refused(path):
    minimize = partial(detutor.minimize, bounds=BOUNDS, budget=60, checkpoint=path)

    def create_penalized_sphere(limit):
        return lambda x: x @ x + 100 * (x[0] > limit)

    minimize(create_penalized_sphere(5.0))
    with pytest.raises(detutor.InputError, match=r"changed in limit\..*60 logged values"):
        minimize(create_penalized_sphere(max(read_points(path))[0] - 1e-9))


def test_resume_token_confirms_one_edit_only(path):
    minimize, calls = partial(detutor.minimize, bounds=BOUNDS, budget=60, checkpoint=path), []

    def evaluate_fixed(x):
        calls.append(x)
        return math.sqrt(max(x @ x - 1, 0))

    with pytest.raises(ValueError, match=r"math domain error|nonnegative"):
        minimize(lambda x: math.sqrt(x @ x - 1))
    logged_count = len(read_points(path))
    with pytest.raises(detutor.InputError, match="changed in its code") as raised:
        minimize(evaluate_fixed)
    token = re.search(r"resume_token='(\w+)'", str(raised.value))[1]
    results = [minimize(evaluate_fixed, resume_token=each) for each in (token, token, None)]
    assert len(calls) == 60 - logged_count
    expected = summarize_result(minimize(evaluate_fixed, checkpoint=None))
    assert list(map(summarize_result, results)) == [expected] * 3
    with pytest.raises(detutor.InputError, match="another problem"):
        minimize(lambda x: x @ x, resume_token=token)


def test_noisy_function_resumes_with_new_generator_and_logging_wrapper(path, capsys):
    def create_noisy_sphere(rng):
        return lambda x: x @ x + rng.normal()

    def evaluate_verbosely(x):
        value = function(x)
        print(f"{x.round(2)}: {value:.3f}")
        return value

    minimize = partial(detutor.minimize, bounds=BOUNDS, budget=60, checkpoint=path)
    expected = minimize(create_noisy_sphere(np.random.default_rng(1)))
    function = create_noisy_sphere(np.random.default_rng(2))
    assert summarize_result(minimize(evaluate_verbosely)) == summarize_result(expected)
    assert capsys.readouterr().out == ""


def test_state_that_was_never_logged_is_checked_by_one_evaluation(path):
    calls, buffer = [], np.array([0.0, 0.0, 1.0])

    def evaluate(x):
        calls.append(x)
        buffer[:2] = x
        return buffer @ buffer

    minimize = partial(detutor.minimize, evaluate, BOUNDS, budget=60, checkpoint=path)
    minimize(), minimize()
    assert len(calls) == 60
    buffer[0] = 7
    assert minimize().nfev == 60 and len(calls) == 61
    buffer[2] = 2
    with pytest.raises(detutor.InputError, match="changed in buffer"):
        minimize()


def test_checkpoint_replays_nan_and_infinity(path):
    calls = []

    def evaluate(x):
        calls.append(x)
        return np.nan if x[0] < -1 else np.inf if x[1] < -1 else x @ x

    first, second = (detutor.minimize(evaluate, BOUNDS, budget=60, checkpoint=path) for _ in "ab")
    assert summarize_result(first) == summarize_result(second) and len(calls) == 60


@pytest.mark.parametrize(
    "content", [b"x,y\n1,2\n", b"\x80\x04pickle", b'{"format": "other"}', b"\n"]
)
def test_other_file_is_refused_and_kept(path, content):
    path.write_bytes(content)
    with pytest.raises(detutor.InputError, match="no valid checkpoint header"):
        detutor.minimize(np.sum, BOUNDS, checkpoint=path)
    assert path.read_bytes() == content


def test_unusable_path_is_refused_before_any_evaluation(tmp_path):
    with pytest.raises(detutor.InputError, match="cannot be used"):
        detutor.minimize(pytest.fail, BOUNDS, checkpoint=tmp_path)


SCRIPT = """
import json, os, time
import detutor

def evaluate(x):
    with open("calls.log", "a") as log:
        log.write(json.dumps(x.tolist()) + "\\n")
    while os.path.getsize("calls.log") > int(os.environ["BLOCK_AFTER_BYTES"]):
        open(f"blocked-{os.getpid()}", "w").close()
        time.sleep(0.05)
    return float(((x - 1) ** 2).sum())

bounds = [(-5, 5)] * 2
result = detutor.minimize(evaluate, bounds, budget=200, workers=2, checkpoint="run.checkpoint")
print(json.dumps([result.x.tolist(), result.fun, result.nfev, result.message]))
"""


def wait_until(condition, timeout=120):
    deadline = time.monotonic() + timeout
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.02)


def has_exited(process):
    try:
        return process.status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


@pytest.mark.slow
@pytest.mark.skipif(sys.platform == "win32", reason="it signals a process group")
def test_script_with_workers_resumes_after_kill_and_ctrl_c(tmp_path, path):
    expected = summarize_result(detutor.minimize(CountingSphere(), BOUNDS, budget=BUDGET))
    (tmp_path / "script.py").write_text(SCRIPT)  # without a guard for __main__
    calls_path = tmp_path / "calls.log"

    def run_script(block_after_bytes, interrupt=None):
        calls_path.write_text("")
        logged_points = read_points(path) if path.exists() else []
        process = subprocess.Popen(
            [sys.executable, "script.py"],
            cwd=tmp_path,
            env=os.environ | {"BLOCK_AFTER_BYTES": str(block_after_bytes)},
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            text=True,
            start_new_session=True,
        )
        if interrupt:
            wait_until(lambda: list(tmp_path.glob("blocked-*")))
            children = psutil.Process(process.pid).children()
            interrupt(process.pid)
            wait_until(lambda: all(map(has_exited, children)))
            for marker in tmp_path.glob("blocked-*"):
                marker.unlink()
        output, errors = process.communicate(timeout=120)
        called_points = map(json.loads, calls_path.read_text().splitlines())
        assert not any(point in logged_points for point in called_points)
        return output, errors

    run_script(1000, lambda process_id: os.kill(process_id, signal.SIGKILL))
    assert len(read_points(path)) > 15
    output, errors = run_script(1000, lambda process_id: os.killpg(process_id, signal.SIGINT))
    assert json.loads(output)[3].startswith("Interrupted") and errors == ""
    assert tuple(json.loads(run_script(10**9)[0])) == expected
    assert len(read_points(path)) == BUDGET
