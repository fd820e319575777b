import json
import subprocess
import sys
import time

import psutil
import pytest

import detutor

distributed = pytest.importorskip("distributed", reason="the dask extra is not installed")


@pytest.fixture(scope="module")
def cluster():
    options = {"host": "127.0.0.1", "dashboard_address": None, "silence_logs": 60}
    with distributed.LocalCluster(n_workers=2, threads_per_worker=1, **options) as local_cluster:
        yield local_cluster


@pytest.mark.parametrize(
    "command", ["run spirals --runs 4 --budget 2000", "tune cancer --budget 100"]
)
def test_cluster_results_equal_local_results(cli_json, cluster, command):
    local_report = cli_json(*command.split())
    cluster_report = cli_json(*command.split(), "--scheduler", cluster.scheduler_address)
    assert local_report | {"seconds": 0} == cluster_report | {"seconds": 0}


def test_reproduce_on_cluster_writes_same_runs(cli, cluster, tmp_path):
    cli("reproduce", "cancer", "--runs", 2, "--out", tmp_path / "local")
    cli(
        "reproduce",
        "cancer",
        "--runs",
        2,
        "--out",
        tmp_path / "remote",
        "--scheduler",
        cluster.scheduler_address,
    )
    assert (tmp_path / "local/runs.csv").read_text() == (tmp_path / "remote/runs.csv").read_text()


def test_cluster_run_survives_worker_failure(cli_json, cluster):
    arguments = ["run", "gene", "--runs", "16", "--budget", "2500"]
    command = [
        sys.executable,
        "-m",
        "detutor",
        *arguments,
        "--json",
        "--scheduler",
        cluster.scheduler_address,
    ]
    with subprocess.Popen(command, stdout=subprocess.PIPE) as process:
        worker = next(iter(cluster.scheduler.workers.values()))
        while not (worker.processing and len(worker.has_what) > 1):
            assert process.poll() is None
            time.sleep(0.005)
        psutil.Process(worker.pid).kill()
        output = process.communicate(timeout=200)[0]
    assert json.loads(output)["runs"] == cli_json(*arguments)["runs"]


def test_cluster_runs_user_operator(cluster):
    # The scheduler runs in this process, and must not substitute its own method of that name.
    detutor.variant("shadowed", mutate=lambda population, target: population[target])
    try:
        run_user_operator(cluster)
    finally:
        del detutor.METHODS["shadowed"]


def run_user_operator(cluster):
    script = f"""
import detutor
def mutate(population, target, f, rng, pull):
    return pull * population[target] + f * rng.normal(size=2)
setup = detutor.setup("ackley", detutor.variant("shadowed", mutate=mutate, parameters={{"pull": (0, 0.5, 1)}}), budget=99)
with detutor.on_cluster({cluster.scheduler_address!r}):
    results = [run.fitness for run in detutor.repeat(setup, 3)]
assert results == [run.fitness for run in detutor.repeat(setup, 3)]
"""  # noqa: E501
    subprocess.run([sys.executable, "-c", script], check=True)
