"""The figures of docs/networks.md: speed of typed activations, and training without a gradient.

python benchmarks/networks.py
"""

import time

import numpy as np

import detutor

ACTIVATIONS = (
    "sigmoid",
    "relu",
    "x/(1+abs(x))",
    "exp(-x^2)",
    "1/(1+exp(-x))",
    "log(1+exp(x))",
    "x*tanh(log(1+exp(x)))",
    "0.5*x*(1+erf(x/sqrt(2)))",
)
SEED = 2027  # no preset was chosen on it


def measure_activations(name, repeat_count=25):
    """Return the median CPU time of each activation, relative to the sigmoid's just before it."""
    problems = [detutor.problem(name, activation=activation) for activation in ACTIVATIONS]
    shape = 500_000 // problems[0].data.row_count, problems[0].dimensions
    points, seconds = np.random.default_rng(0).normal(size=shape), []
    for problem in problems * repeat_count:
        start_time = time.process_time()
        problem.fitness(points)
        seconds.append(time.process_time() - start_time)
    table = np.reshape(seconds, (repeat_count, -1))
    return dict(zip(ACTIVATIONS, np.median(table / table[:, :1], 0).round(2).tolist(), strict=True))


def measure_gradient_step(problem, budget=2000):
    """Return the CPU time of a run with a gradient step, relative to one without."""
    setups = [detutor.setup(problem, "rand1", {"nudge": step}, budget=budget) for step in (0, 0.1)]
    seconds = []
    for setup in setups * 4:
        start_time = time.process_time()
        detutor.run(setup)
        seconds.append(time.process_time() - start_time)
    return round(min(seconds[1::2]) / min(seconds[::2]), 2)


def print_step_results():
    for name in ("circles", "spirals"):
        problem = detutor.problem(name, activation="step")
        for method in ("rand1", "backprop"):
            runs = detutor.repeat(detutor.setup(problem, method), 30, SEED)
            errors = [round(run.scores["error_rate"] * 194) for run in runs]
            print(f"{name}, {method}: {errors.count(0)} of 30 solved, median {np.median(errors)}")


def print_loss_results():
    for loss in ("mse", "error-rate"):
        setup = detutor.setup(detutor.problem("cancer", loss=loss, holdout=0.3), "joker")
        runs = detutor.repeat(setup, 100, SEED)
        for score in ("error_rate", "test_error_rate"):
            print(f"{loss}: median {score} {np.median([run.scores[score] for run in runs]):.3f}")
    for cost in (1, 5, 25):
        problem = detutor.problem("cancer", loss=[[0, 1], [cost, 0]])
        runs = detutor.repeat(detutor.setup(problem, "joker", budget=3000), 100, SEED)
        counts = np.mean([problem.compute_confusion_matrix(run.x) for run in runs], axis=0)
        print(f"cost {cost}: {counts[1, 0]:.1f} missed, {counts[0, 1]:.1f} false alarms")


if __name__ == "__main__":
    for problem_name in ("cancer", "thyroid", "spirals"):
        print(problem_name, measure_activations(problem_name))
    for problem_name in ("cancer", "gene", "soybean", "thyroid", "spirals"):
        print(problem_name, "gradient step", measure_gradient_step(problem_name))
    for hidden in (40, (50, 30, 20), 400):
        problem = detutor.problem("cancer", hidden=hidden)
        print(hidden, "gradient step", measure_gradient_step(problem, 200))
    print_step_results()
    print_loss_results()
