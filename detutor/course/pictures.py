"""Scenes for lessons. Each function runs an experiment and returns selected panels of the app.

Saved notebooks use these function and parameter names. `panels` is a space-separated list of
panel names. A returned Scene is displayed by `sliders`.
"""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import cast

import numpy as np

from detutor.core.formatting import format_count, format_significant
from detutor.course.algorithm_family import build_family_scene
from detutor.course.tours import build_tour_scene
from detutor.diagnosis import variance
from detutor.experiments import history, races, suites, sweeps, tuning
from detutor.experiments.local_fits import finish_fit, local_fit
from detutor.experiments.setups import Setup
from detutor.experiments.setups import setup as create_setup
from detutor.experiments.weight_scans import scan_weights
from detutor.optimizers import METHODS
from detutor.pages.apply import select_local_starts
from detutor.problems.fitting import FitProblem
from detutor.problems.problem import Array, Problem
from detutor.rng.seeds import derive_run_seed
from detutor.scenes import colours, compare, explore, network, spirals
from detutor.scenes.applications.curve_fit import build_fit_scene
from detutor.scenes.applications.engineering_design import build_design_scene
from detutor.scenes.contours import Viewport, plot_contour_map
from detutor.scenes.labels import create_frame_labels
from detutor.scenes.pareto.linked_plots import parse_click
from detutor.scenes.pareto.run import build_pareto_scene, choose_frame_count
from detutor.scenes.pareto.sorting import build_sorting_scene
from detutor.scenes.pareto.weighted_sum import build_weighted_sum_scene
from detutor.scenes.population_2d import Overlays
from detutor.scenes.primitives import (
    Axis,
    Grid,
    Mark,
    PerFrame,
    Plot,
    Row,
    Scene,
    Text,
    create_labels,
    create_line,
    create_point_cloud,
    create_points,
    create_rule,
    create_tickless_axis,
    fit_axis,
    stack_columns,
)
from detutor.scenes.races import create_standings_table, plot_median_curves
from detutor.scenes.suites import build_suite_scene
from detutor.scenes.sweeps import plot_sweep_heatmap
from detutor.scenes.tuning import build_tuning_scene

WIDE_PANELS = (
    "landscape",
    "pinned",
    "surface",
    "rival",
    "backprop",
    "curves",
    "map",
    "stacks",
    "fit",
    "design",
    "objectives",
)
FULL_WIDTH_PANELS = ("verdict", "table")


def select_panels(scene: Scene, panels: str) -> Scene:
    """Return `scene` with only `panels`, in one row. A verdict goes above and a table below."""
    names = panels.split()
    row = [name for name in names if name not in FULL_WIDTH_PANELS]
    areas, heights = [" ".join(row)], ["1fr"]
    if "verdict" in names:
        areas, heights = [" ".join("verdict" for _ in row), *areas], ["auto", *heights]
    if "table" in names:
        areas, heights = [*areas, " ".join("table" for _ in row)], [*heights, "auto"]
    columns = " ".join("1.45fr" if name in WIDE_PANELS else "1fr" for name in row)
    grid = Grid(areas, columns, " ".join(heights))
    return replace(scene, panels={name: scene.panels[name] for name in names}, grid=grid)


def run(
    setup: Setup,
    seed: int = 0,
    panels: str = "landscape fitness",
    beside: Setup | None = None,
    by: str = "generations",
    names: tuple[str, str] = ("now", "pinned"),
    advice: bool = False,
    **overlays: bool,
) -> Scene:
    """Record one run, and draw it generation by generation or trial by trial.

    Parameters
    ----------
    setup : Setup
    seed : int
    panels : str
        Any of landscape, fitness, spread, wins, adaptation, verdict and pinned.
    beside : Setup, optional
        A second setup, run with the same seed. The panel "pinned" shows its population.
    by : str
        The unit in which the two runs are aligned: "generations" or "evaluations".
    names : (str, str)
        The labels of `setup` and `beside`.
    advice : bool
        Whether the verdict suggests changes to F, CR and NP, which should then have controls.
    **overlays : bool
        The fields of `Overlays`.

    Returns
    -------
    Scene

    Examples
    --------
    >>> list(run(detutor.setup("sphere", "rand1", budget=200)).panels)
    ['landscape', 'fitness']
    """
    snapshot_count = history.choose_snapshot_count([setup, beside or setup])
    main_history = history.record(setup, seed, snapshot_count, trials=True)
    other_history = history.record(beside, seed, snapshot_count, trials=True) if beside else None
    growth = None
    if not setup.values.get("selection", True):
        growth = variance.measure_growth(setup, seed, explore.VARIANCE_RUN_COUNT)
    scene = explore.build_explore_scene(
        main_history, other_history, Overlays(**overlays), by, growth, names
    )
    if beside and "pinned" not in panels.split():  # "Now" would have no counterpart
        title = f"{setup.problem.title}: {names[0]}"
        if isinstance(plot := scene.panels["landscape"], Plot):
            scene.panels["landscape"] = replace(plot, title=title)
    if not advice and isinstance(verdict := scene.panels["verdict"], Text):
        scene.panels["verdict"] = replace(verdict, rows=cast(list[Row], verdict.rows)[:1])
    return select_panels(scene, panels)


def race(
    contenders: Mapping[str, Setup],
    runs: int = 20,
    seed: int = 0,
    panels: str = "verdict curves dots",
    target: float | None = None,
) -> Scene:
    """Compare algorithms over repeated runs on one problem.

    Parameters
    ----------
    contenders : mapping of str to Setup
        By label. A method's name is replaced by its title.
    runs : int
        The number of runs of each setup.
    seed : int
    panels : str
        Any of verdict, curves, dots, lead and table.
    target : float, optional
        If given, the curves show the fraction of runs that have reached this fitness.

    Returns
    -------
    Scene

    Examples
    --------
    >>> setups = {name: detutor.setup("sphere", name, budget=200) for name in ("rand1", "random")}
    >>> list(race(setups, runs=5).panels)
    ['verdict', 'curves', 'dots']
    """
    view = "curves" if target is None else "target"
    result = races.race(_label_by_title(contenders), runs, seed)
    # The table, which is otherwise the legend, may not be among the panels.
    return select_panels(compare.build_compare_scene(result, view, target, legend=True), panels)


def standings(contenders: Mapping[str, Setup], runs: int = 10) -> Scene:
    """Compare algorithms by their convergence curves and the median of each score.

    Parameters
    ----------
    contenders : mapping of str to Setup
    runs : int
        The number of runs of each setup.

    Returns
    -------
    Scene

    Examples
    --------
    >>> list(standings({"DE": detutor.setup("sphere", "rand1", budget=200)}, runs=3).panels)
    ['curves', 'medians']
    """
    result = races.race(contenders, runs)
    return Scene(
        {"curves": plot_median_curves(result), "medians": create_standings_table(result)},
        Grid(["curves medians"]),
    )


def variance_factors(setups: Mapping[str, Setup], runs: int = 300) -> Scene:
    """Plot each run's ratio of final to initial population variance, and the mean ratio.

    Parameters
    ----------
    setups : mapping of str to Setup
    runs : int
        The number of runs of each setup.

    Returns
    -------
    Scene

    Examples
    --------
    >>> list(variance_factors({"DE": detutor.setup("sphere", "rand1", budget=200)}, runs=3).panels)
    ['factors']
    """
    marks: list[Mark] = [create_rule(colours.INK, x=1, dash=(4, 4))]
    all_factors = [1.0]
    for row, (name, setup) in enumerate(setups.items()):
        variances = [history.record(setup, derive_run_seed(0, k), 2).variance for k in range(runs)]
        factors = [last / first for first, last in variances]
        heights, mean = np.linspace(-0.25, 0.25, runs) - row, float(np.mean(factors))
        marks += [
            create_points(
                stack_columns(factors, heights), colours.LINE_STYLES[row][0], 2.5, alpha=0.5
            ),
            create_line(stack_columns(mean, [-0.3 - row, 0.3 - row]), colours.INK),
            create_labels([(mean, 0.4 - row)], [f"{name}: × {mean:.2f}"], colours.INK, halo=True),
        ]
        all_factors += factors
    x = fit_axis("variance after, over variance before", all_factors, log=False)
    title = f"{format_count(runs, 'run')} each, and their mean"
    plot = Plot(title, x, create_tickless_axis(0.5 - len(setups), 0.6), marks, grid=True)
    return Scene({"factors": plot}, Grid(["factors"]))


def training(setup: Setup, seed: int = 0) -> Scene:
    """Record a network's training, and draw the best network, the population and the errors.

    Parameters
    ----------
    setup : Setup
        With a network problem.
    seed : int

    Returns
    -------
    Scene

    Examples
    --------
    >>> scene = training(detutor.setup("cancer", "rand1", budget=200))
    """
    recorded = history.record(setup, seed, 251)
    panels = network.create_run_panels(recorded)
    return Scene(panels, Grid([" ".join(panels)]), create_frame_labels(recorded))


def surface(setup: Setup, seed: int = 0, panels: str = "surface waves") -> Scene:
    """Record a network's training on the two spirals, and draw its decision surface.

    Parameters
    ----------
    setup : Setup
        With a spirals problem.
    seed : int
    panels : str
        Any of surface, waves, loss and accuracy.

    Returns
    -------
    Scene

    Examples
    --------
    >>> list(surface(detutor.setup("spirals", "rand1", budget=200)).panels)
    ['surface', 'waves']
    """
    return select_panels(spirals.build_training_scene(history.record(setup, seed, 61)), panels)


def gradient_surfaces(setup: Setup, seed: int = 0) -> Scene:
    """Train a network by `setup` and by backprop, and draw both beside a slice of the loss.

    Parameters
    ----------
    setup : Setup
        With a pattern problem, such as the circles. Backprop gets the same budget.
    seed : int

    Returns
    -------
    Scene

    Examples
    --------
    >>> list(gradient_surfaces(detutor.setup("circles", budget=100)).panels)
    ['verdict', 'surface', 'backprop', 'slice']
    """
    recorded = history.record(setup, seed, 41)
    backprop = create_setup(setup.problem, "backprop", budget=setup.budget)
    scene = spirals.build_backprop_scene(recorded, history.record(backprop, seed, len(recorded)))
    return select_panels(scene, "verdict surface backprop slice")


def parameter_map(setup: Setup, view: str = "mean", size: int = 9, seed: int = 0) -> Scene:
    """Sweep F and CR, and draw the results as a heat map.

    Parameters
    ----------
    setup : Setup
    view : {"mean", "noise", "repeats"}
    size : int
        The number of grid points along each axis.
    seed : int

    Returns
    -------
    Scene

    Examples
    --------
    >>> list(parameter_map(detutor.setup("sphere", "rand1", budget=200), size=3).panels)
    ['map']
    """
    result = sweeps.sweep(setup, size=size, seed=seed)
    return Scene(
        {
            "map": plot_sweep_heatmap(
                result, view=view, title=f"{result.x.symbol} and {result.y.symbol}", clickable=False
            )
        },
        Grid(["map"]),
    )


def lus(setup: Setup, found: tuning.Tuning, panels: str = "map aside") -> Scene:
    """Draw the path of a tuning by Local Unimodal Sampling.

    Parameters
    ----------
    setup : Setup
        The setup that was tuned. Its sweep of F and CR is the map's background.
    found : Tuning
        The result of `detutor.tune`.
    panels : str
        Any of verdict, map, aside, stacks and progress.

    Returns
    -------
    Scene

    Examples
    --------
    >>> setup = detutor.setup("sphere", "rand1", budget=200)
    >>> result = detutor.tune(setup, protocol=detutor.Protocol(restarts=1, samples=4, runs=2))
    >>> list(lus(setup, result).panels)
    ['map', 'aside']
    """
    background = sweeps.sweep(setup) if sweeps.get_default_axes(setup.method) else None
    return select_panels(build_tuning_scene(found, background), panels)


def evaluations(setup: Setup, seed: int = 0, at_a_time: int = 20) -> Scene:
    """Draw the points that an optimizer evaluates, in order.

    Parameters
    ----------
    setup : Setup
        With a two-dimensional problem.
    seed : int
    at_a_time : int
        The number of evaluations in each frame.

    Returns
    -------
    Scene

    Examples
    --------
    >>> list(evaluations(detutor.setup("sphere", "random", budget=100)).panels)
    ['landscape']
    """
    evaluated_points = history.points_tried(setup, seed)
    problem = setup.problem
    frame_ends = np.arange(at_a_time, len(evaluated_points) + at_a_time, at_a_time)
    frame_ends = frame_ends.clip(max=len(evaluated_points))
    fitness = np.nan_to_num(problem.fitness(evaluated_points), nan=np.inf)
    latest_indices = (frame_ends[:, None] - np.arange(1, at_a_time + 1)).clip(min=0)
    latest_points = evaluated_points[latest_indices]
    best_indices = np.array([fitness[:end].argmin() for end in frame_ends])
    marks: list[Mark] = [
        create_point_cloud(
            evaluated_points,
            colours.GREY,
            1.4,
            count=PerFrame(frame_ends),
            alpha=0.7,
            label="earlier",
        ),
        create_points(PerFrame(latest_points), colours.INK, 5, label="latest"),
        create_points(
            PerFrame(evaluated_points[best_indices][:, None]),
            colours.RED,
            9,
            hollow=True,
            width=2.5,
            label="best",
        ),
    ]
    titles = PerFrame(
        [
            f"{setup.method.title}: best {format_significant(value)}"
            for value in fitness[best_indices]
        ]
    )
    plot = plot_contour_map(problem, Viewport.from_bounds(problem), marks, title=titles)
    return Scene(
        {"landscape": plot},
        Grid(["landscape"]),
        [format_count(end, "evaluation") for end in frame_ends.tolist()],
    )


def fit(setup: Setup, seed: int = 0, panels: str = "verdict fit residuals") -> Scene:
    """Record a curve fit, and draw it beside Levenberg–Marquardt fits from several starts.

    Parameters
    ----------
    setup : Setup
        With a curve-fitting problem.
    seed : int
    panels : str
        Any of verdict, fit, residuals, progress and table.

    Returns
    -------
    Scene

    Examples
    --------
    >>> list(fit(detutor.setup("misra1a", "rand1", budget=200), panels="fit").panels)
    ['fit']
    """
    recorded = history.record(setup, seed)
    local_fits = [
        local_fit(cast(FitProblem, setup.problem), x) for x in select_local_starts(recorded)
    ]
    return select_panels(
        build_fit_scene(recorded, local_fits, finish_fit(recorded, local_fits).fit), panels
    )


def design(setup: Setup, seed: int = 0, panels: str = "verdict design slack") -> Scene:
    """Record a run on a design problem, and draw the best design and its constraints' slack.

    Parameters
    ----------
    setup : Setup
        With a design problem.
    seed : int
    panels : str
        Any of verdict, design, slack, progress and table.

    Returns
    -------
    Scene

    Examples
    --------
    >>> list(design(detutor.setup("vessel", "rand1", budget=200)).panels)
    ['verdict', 'design', 'slack']
    """
    return select_panels(build_design_scene(history.record(setup, seed)), panels)


def suite(
    contenders: Mapping[str, Setup], problems: Sequence[Problem], runs: int = 5, seed: int = 0
) -> Scene:
    """Compare algorithms on several problems.

    Parameters
    ----------
    contenders : mapping of str to Setup
        Each keeps its parameters and its budget on every problem.
    problems : sequence of Problem
    runs : int
        The number of runs of each setup on each problem.
    seed : int

    Returns
    -------
    Scene

    Examples
    --------
    >>> setups = {name: detutor.setup("sphere", name, budget=200) for name in ("rand1", "random")}
    >>> scene = suite(setups, [detutor.problem("sphere"), detutor.problem("ackley")], runs=3)
    """
    result = suites.suite(_label_by_title(contenders), problems, runs, seed=seed)
    return build_suite_scene(result)


def cut(problem: Problem, through: Sequence[float], along: int, label: str) -> Scene:
    """Plot the fitness along one coordinate, with the other coordinates fixed.

    Parameters
    ----------
    problem : Problem
    through : array_like of shape (dimension_count,)
        The values of the fixed coordinates.
    along : int
        The index of the coordinate that varies between its bounds.
    label : str
        The label of the horizontal axis.

    Returns
    -------
    Scene

    Examples
    --------
    >>> list(cut(detutor.problem("rastrigin"), [0, 0], along=0, label="x").panels)
    ['cut']
    """
    coordinates = np.linspace(problem.lower[along], problem.upper[along], 1501)
    sample_points = np.tile(np.array(through, dtype=float), (len(coordinates), 1))
    sample_points[:, along] = coordinates
    values = problem.fitness(sample_points)
    plot = Plot(
        problem.score_labels["fitness"].capitalize(),
        Axis(label, coordinates[0], coordinates[-1]),
        fit_axis("", values, log=False),
        [create_line(stack_columns(coordinates, values), colours.RED)],
        grid=True,
    )
    return Scene({"cut": plot}, Grid(["cut"]))


def next_points(problem: Problem, seed: int = 0) -> Scene:
    """Draw how a genetic algorithm, an evolution strategy, PSO and DE make their next points.

    Parameters
    ----------
    problem : Problem
        In two dimensions.
    seed : int

    Returns
    -------
    Scene

    Examples
    --------
    >>> list(next_points(detutor.problem("himmelblau")).panels)
    ['ga', 'es', 'pso', 'de']
    """
    return build_family_scene(problem, seed)


def tours(cities: Array, setups: Mapping[str, Setup], seed: int = 0) -> Scene:
    """Draw each algorithm's best tour so far. For a single algorithm, also draw that tour's keys.

    Parameters
    ----------
    cities : ndarray of shape (city_count, 2)
    setups : mapping of str to Setup
        By label. A point of their problem has one random key for each city.
    seed : int

    Returns
    -------
    Scene

    Examples
    --------
    >>> cities = np.random.default_rng(0).random((5, 2))
    >>> def measure_tour(keys):
    ...     tour = cities[keys.argsort()]
    ...     return np.linalg.norm(tour - np.roll(tour, 1, axis=0), axis=1).sum()
    >>> problem = detutor.function(measure_tour, [(0, 1)] * 5)
    >>> list(tours(cities, {"DE": detutor.setup(problem, "rand1", budget=200)}).panels)
    ['tour0', 'keys']
    """
    return build_tour_scene(cities, setups, seed)


def pareto(
    setup: Setup, seed: int = 0, selected: str = "", panels: str = "verdict decision objectives"
) -> Scene:
    """Record a run with several objectives, and draw it in decision space and objective space.

    Parameters
    ----------
    setup : Setup
        With the method "weighted-sum", the results of other weights are drawn too.
    seed : int
    selected : str
        The click that selects an individual, as `sliders(..., selected="")` passes it.
    panels : str
        Any of verdict, decision, objectives, progress, and selected or, for the truss, design.

    Returns
    -------
    Scene

    Examples
    --------
    >>> list(pareto(detutor.setup("bowls", "gde3", budget=200)).panels)
    ['verdict', 'decision', 'objectives']
    """
    recorded, click = history.record(setup, seed, choose_frame_count(setup)), parse_click(selected)
    if setup.method.name == "weighted-sum":
        scene = build_weighted_sum_scene(recorded, scan_weights(setup, seed), click)
    else:
        scene = build_pareto_scene(recorded, click)
    return select_panels(scene, panels)


def sorting(setup: Setup, generation: int, seed: int = 0) -> Scene:
    """Draw GDE3's sorting into fronts and its pruning, one step per frame.

    Parameters
    ----------
    setup : Setup
        With the method "gde3".
    generation : int
        From 1.
    seed : int

    Returns
    -------
    Scene

    Examples
    --------
    >>> list(sorting(detutor.setup("bowls", "gde3", {"np": 10}), generation=2).panels)
    ['verdict', 'objectives', 'numbers']
    """
    return build_sorting_scene(setup, seed, history.replay(setup, seed, generation), generation)


def _label_by_title(setups: Mapping[str, Setup]) -> dict[str, Setup]:
    return {
        METHODS[name].title if name in METHODS else name: setup for name, setup in setups.items()
    }
