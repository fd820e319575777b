"""detutor against its peers: time per evaluation on one core, and fitness reached.

    pip install -e ".[benchmark]" && python benchmarks/peers.py [PROBLEM...] [rastrigin] [python]

To compare the networks with some peers only, add any of scipy, pygmo and evosax.

Compilation is left out. On the networks, all run best/1/bin with the same NP, CR, F, start and
budget. Each peer gets a float32 objective, and is timed with the fastest of its layouts.
"""

import itertools
import os
import sys
import time
from importlib.util import find_spec
from statistics import geometric_mean

if hasattr(os, "sched_setaffinity"):
    os.sched_setaffinity(0, {min(os.sched_getaffinity(0))})
for variable in ("OPENBLAS_CORETYPE", "OPENBLAS_L2_SIZE"):  # let BLAS choose its best kernels
    os.environ.pop(variable, None)
os.environ["OPENBLAS_NUM_THREADS"] = "1"
os.environ["XLA_FLAGS"] = "--xla_cpu_multi_thread_eigen=false"

import numpy as np
from scipy.optimize import differential_evolution

import detutor
from detutor import datasets
from detutor.experiments.runs import compute_final_fitness

REPEATS = 7


def build_loss(problem, xp, by_columns):
    """The loss in NumPy or JAX, with the rows either along the last axis or the first."""
    net = problem.network
    inputs, targets = (
        xp.asarray(np.ascontiguousarray(table.T if by_columns else table, np.float32))
        for table in (problem.data.inputs, problem.data.targets)
    )
    a = net.hidden * net.inputs
    b, c = a + net.hidden, a + net.hidden * (1 + net.outputs)

    def loss(x):
        x = x.astype(np.float32)
        w1, b1, w2, b2 = (
            x[:a].reshape(net.hidden, -1),
            x[a:b],
            x[b:c].reshape(net.outputs, -1),
            x[c:],
        )
        z = w1 @ inputs + b1[:, None] if by_columns else inputs @ w1.T + b1
        h = xp.sin(z) if net.activation == "sine" else 0.5 + 0.5 * xp.tanh(0.5 * z)
        out = w2 @ h + b2[:, None] if by_columns else h @ w2.T + b2
        if net.loss == "mse":
            errors = (out - targets).ravel()
            return errors @ errors / errors.size
        return xp.mean(xp.logaddexp(out, np.float32(0)) - targets * out)

    return loss


def create_population(setup, seed):
    half_width = setup.problem.start_range
    shape = (setup.population_size, setup.problem.dimensions)
    return np.random.default_rng(seed).uniform(-half_width, half_width, shape)


def wrap_detutor(setup):
    return [lambda seed: compute_final_fitness(setup, seed)]


def wrap_scipy(setup):
    def build_run(loss):
        return lambda seed: (
            differential_evolution(
                loss,
                [(-7, 7)] * setup.problem.dimensions,
                strategy="best1bin",
                init=create_population(setup, seed),
                mutation=setup.parameters["f"],
                recombination=setup.parameters["cr"],
                maxiter=setup.generation_count,
                tol=0,
                atol=-1,
                polish=False,
                rng=seed,
            ).fun
        )

    return [build_run(build_loss(setup.problem, np, by_columns=True))]


def wrap_pygmo(setup):
    import pygmo

    loss, bound = build_loss(setup.problem, np, by_columns=True), setup.problem.upper

    class Problem:
        def fitness(self, x):
            return (float(loss(x)),)

        def get_bounds(self):
            return -bound, bound

    def run(seed):
        population = pygmo.population(Problem())
        for x in create_population(setup, seed):
            population.push_back(x)
        p = setup.parameters
        best1bin = pygmo.de(
            setup.generation_count, p["f"], p["cr"], variant=6, ftol=0, xtol=0, seed=seed
        )
        return pygmo.algorithm(best1bin).evolve(population).champion_f[0]

    return [run]


def wrap_evosax(setup):
    import jax
    import jax.numpy as jnp
    from evosax.algorithms import DifferentialEvolution

    de = DifferentialEvolution(setup.population_size, jnp.zeros(setup.problem.dimensions))
    p = setup.parameters
    params = de.default_params.replace(
        elitism=True, crossover_rate=p["cr"], differential_weight=p["f"]
    )

    def build_run(losses):
        def generation(state, key):
            ask_key, tell_key = jax.random.split(key)
            trials, state = de.ask(ask_key, state, params)
            trials = trials.clip(-7, 7)
            return de.tell(tell_key, trials, losses(trials), state, params)[0], None

        @jax.jit
        def run_all_generations(key, population):
            state = de.init(key, population, losses(population), params)
            keys = jax.random.split(key, setup.generation_count)
            return jax.lax.scan(generation, state, keys)[0].fitness.min()

        return lambda seed: float(
            run_all_generations(jax.random.key(seed), create_population(setup, seed))
        )

    layouts = [build_loss(setup.problem, jnp, by_columns) for by_columns in (True, False)]
    sequential = [lambda trials: jax.lax.map(layouts[0], trials)]
    return [build_run(losses) for losses in (*map(jax.vmap, layouts), *sequential)]


def measure_runs(runs, repeats):
    """Each run's median seconds and fitness, after one call that may compile.

    The runs are interleaved, so that drift in the machine's speed affects all equally.
    """
    for run in runs:
        run(0)
    results = [[] for _ in runs]
    for seed in range(repeats):
        for run, measurements in zip(runs, results, strict=True):
            start_time = time.perf_counter()
            fitness = run(seed)
            measurements.append((time.perf_counter() - start_time, fitness))
    return [tuple(np.median(measurements, axis=0)) for measurements in results]


def compare_rastrigin():
    """pygmo's problem and its DE are both C++. All runs are rand/1/bin with NP 50 and F 0.6."""
    import pygmo

    for n, cr in itertools.product((10, 100), (0.05, 0.9)):
        problem = detutor.problem("rastrigin", dimensions=n)
        setup = detutor.setup(problem, "rand1", {"np": 50, "f": 0.6, "cr": cr}).for_generations(399)

        def run_peer(seed, n=n, cr=cr):
            de = pygmo.algorithm(pygmo.de(399, 0.6, cr, variant=7, ftol=0, xtol=0, seed=seed))
            return de.evolve(pygmo.population(pygmo.rastrigin(n), 50, seed=seed)).champion_f[0]

        compare_pair(
            f"Rastrigin in {n}-D, CR {cr}", 20_000, wrap_detutor(setup)[0], "pygmo", run_peer
        )


def compare_pair(label, budget, run_detutor, peer, run_peer):
    (seconds, best), (peer_seconds, peer_best) = measure_runs([run_detutor, run_peer], 3 * REPEATS)
    print(
        f"| {label} | {seconds / budget * 1e6:.2f}, {best:.3g} | {peer} | "
        f"{peer_seconds / budget * 1e6:.2f} ({peer_seconds / seconds:.1f}×), {peer_best:.3g} |",
        flush=True,
    )


def compare_python_functions():
    """In 10-D. minionpy passes a list of lists, and is timed with the conversion that suits it."""
    import minionpy

    bounds, budget = [(-5, 5)] * 10, 20_010

    def wrap_minionpy(evaluate_all):
        settings = {"algo": "LSHADE", "maxevals": budget, "options": {"x_tol": -1.0}}
        return lambda seed: (
            minionpy.Minimizer(evaluate_all, bounds, seed=seed + 1, **settings).optimize().fun
        )

    def wrap_minimize(fun, **options):
        return lambda seed: detutor.minimize(fun, bounds, budget=budget, seed=seed, **options).fun

    def sphere(x):
        return x @ x

    def spheres(x):
        return np.einsum("ij,ij->j", x, x)

    def scipy(seed):
        options = {"popsize": 3, "maxiter": 666, "tol": 0, "polish": False, "mutation": 0.5}
        options |= {"strategy": "rand1bin", "recombination": 0.9, "atol": -1}
        return differential_evolution(sphere, bounds, rng=seed, **options).fun

    sequential = wrap_minionpy(lambda points: [sphere(x) for x in np.array(points)])
    vectorized = wrap_minionpy(lambda points: spheres(np.array(points).T).tolist())
    compare_pair(
        "`x @ x`, by rand/1", budget, wrap_minimize(sphere, method="rand1"), "SciPy", scipy
    )
    for method in ("lshade", "lshade-restarts"):
        run_detutor = wrap_minimize(sphere, method=method)
        compare_pair(f"`x @ x`, by {method}", budget, run_detutor, "minionpy", sequential)
        run_detutor = wrap_minimize(spheres, method=method, vectorized=True)
        compare_pair("the same, vectorised", budget, run_detutor, "minionpy", vectorized)


PEERS = {"scipy": wrap_scipy, "pygmo": wrap_pygmo, "evosax": wrap_evosax}


def compare_networks(names, packages):
    peers = {"detutor": wrap_detutor}
    for package in packages:
        if find_spec(package):
            peers[package] = PEERS[package]
        else:
            print(f"{package} is not installed, and is left out.")
    print("µs per evaluation (times detutor's), and median fitness\n")
    print("| |", " | ".join(peers), "|\n" + "|---" * (len(peers) + 1) + "|")
    ratios = {peer: [] for peer in peers}
    for name in names:
        try:
            setup = detutor.setup(name, "joker", budget=20_000 if name == "spirals" else None)
        except ValueError as error:
            print(f"| {name} | {error} |")
            continue
        setup = setup.for_generations(setup.generation_count)  # the peers work in whole generations
        owners, runs = zip(*((p, run) for p in peers for run in peers[p](setup)), strict=True)
        results = measure_runs(runs, REPEATS if name != "cancer" else 5 * REPEATS)
        cells, baseline = [], results[0][0]
        for peer in peers:
            seconds, fitness = min(r for r, o in zip(results, owners, strict=True) if o == peer)
            ratios[peer] += [seconds / baseline] * (name != "spirals")
            each = seconds / setup.budget * 1e6
            cells.append(f"{each:.3g} ({seconds / baseline:.1f}×), {fitness:.3f}")
        print(f"| {name} |", " | ".join(cells), "|", flush=True)
    means = [f"{geometric_mean(r):.1f}×" if r else "" for r in ratios.values()]
    print("| geometric mean of the data sets |", " | ".join(means), "|")


if __name__ == "__main__":
    selected_peers = [name for name in sys.argv[1:] if name in PEERS]
    sections = [name for name in sys.argv[1:] if name not in PEERS] or [
        *datasets.PAPER_DATASETS,
        *([] if selected_peers else ["spirals", "rastrigin", "python"]),
    ]
    if names := [name for name in sections if name not in ("rastrigin", "python")]:
        compare_networks(names, selected_peers or PEERS)
    if "rastrigin" in sections:
        compare_rastrigin()
    if "python" in sections:
        compare_python_functions()
