"""`workers` in `minimize`: the same result from every kind and count."""

import math
import os
import threading
from concurrent.futures import ThreadPoolExecutor
from concurrent.futures.process import BrokenProcessPool
from multiprocessing.pool import ThreadPool

import numpy as np
import pytest
from scipy.optimize import NonlinearConstraint, rosen

import detutor

BOUNDS = [(-5, 5)] * 5


def summarize_result(result):
    return result.x.tolist(), result.fun, result.nfev, result.nit, result.message


@pytest.mark.parametrize("method", ["lshade-restarts", "best1bin", "pso"])
def test_result_is_equal_for_every_kind_of_workers(method):
    with ThreadPoolExecutor(3) as executor, ThreadPool(2) as pool:
        expected, *results = (
            summarize_result(detutor.minimize(rosen, BOUNDS, method, budget=300, workers=workers))
            for workers in (1, map, executor, pool, pool.map)
        )
    assert results == [expected] * 4


def test_default_method_fills_two_workers_and_keeps_its_result():
    batch_sizes = []

    def map_and_count(function, points):
        batch_sizes.append(len(points))
        return map(function, points)

    result = detutor.minimize(lambda x: x @ x, BOUNDS, workers=map_and_count)
    assert summarize_result(result) == summarize_result(detutor.minimize(lambda x: x @ x, BOUNDS))
    assert sum(batch_sizes) == result.nfev
    assert result.nfev / sum(math.ceil(size / 2) for size in batch_sizes) > 1.85


def test_workers_ignore_domain_error_only_at_infeasible_point():
    def minimize_root(lower_limit, **arguments):
        constraint = NonlinearConstraint(lambda x: x[0], lower_limit, np.inf)
        return detutor.minimize(
            lambda x: math.sqrt(x[0]), BOUNDS[:1], budget=100, constraints=constraint, **arguments
        )

    assert summarize_result(minimize_root(1, workers=map)) == summarize_result(minimize_root(1))
    with pytest.raises(ValueError, match=r"math domain error|nonnegative"):
        minimize_root(-5, workers=map)


@pytest.mark.parametrize("workers", [0, -2, 2.5, True, "2", 10**6])
def test_minimize_rejects_invalid_workers(workers):
    with pytest.raises(detutor.InputError, match=r"workers is .*; expected a count"):
        detutor.minimize(rosen, BOUNDS, workers=workers)


def test_minimize_rejects_map_of_wrong_length():
    with pytest.raises(detutor.InputError, match=r"returned 0 values for \d+ points"):
        detutor.minimize(rosen, BOUNDS, workers=lambda function, points: [])


def test_minimize_reports_unpicklable_function():
    lock = threading.Lock()
    with pytest.raises(detutor.InputError, match=r"needs to pickle.*lock"):
        detutor.minimize(lambda x: lock.locked(), BOUNDS, workers=2)


@pytest.mark.slow
def test_processes_take_closure_with_large_data_and_return_its_errors():
    data, parent_id = np.linspace(0, 1, 50_000), os.getpid()

    def evaluate(x, is_remote):
        assert (os.getpid() != parent_id) == is_remote
        return (x - data[-1]) @ (x - data[-1])

    parallel = detutor.minimize(evaluate, BOUNDS, budget=300, args=(True,), workers=2)
    serial = detutor.minimize(evaluate, BOUNDS, budget=300, args=(False,))
    assert summarize_result(parallel) == summarize_result(serial)
    with pytest.raises(KeyError, match="missing") as raised:
        detutor.minimize(lambda x: {}["missing"], BOUNDS, workers=2)
    assert "In a worker process" in raised.value.__notes__[0]


@pytest.mark.slow
def test_processes_serve_nested_call_and_report_their_exit():
    def minimize_in_callback(intermediate_result):
        nested_results.append(detutor.minimize(lambda x: x @ x, BOUNDS, budget=40, workers=2))
        return True

    nested_results = []
    detutor.minimize(lambda x: x @ x, BOUNDS, workers=2, callback=minimize_in_callback)
    assert [result.nfev for result in nested_results] == [40]
    with pytest.raises(BrokenProcessPool):
        detutor.minimize(lambda x: os._exit(1), BOUNDS, workers=2)


@pytest.mark.slow
def test_dask_client_gives_serial_result():
    distributed = pytest.importorskip("distributed")
    options = {"n_workers": 1, "dashboard_address": None, "host": "127.0.0.1", "protocol": "tcp"}
    with distributed.Client(processes=False, **options) as client:
        parallel = detutor.minimize(lambda x: x @ x, BOUNDS, budget=40, workers=client)
    serial = detutor.minimize(lambda x: x @ x, BOUNDS, budget=40)
    assert summarize_result(parallel) == summarize_result(serial)
