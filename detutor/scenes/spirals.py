"""The Spirals page's scenes: decision surface, hidden activations and learning curves."""

import math
from collections.abc import Callable
from functools import cached_property, lru_cache
from typing import cast

import numpy as np

from detutor.experiments.history import History
from detutor.experiments.sweeps import Sweep
from detutor.problems.neural.architecture import Network
from detutor.problems.neural.evaluator import NetworkEvaluator, bind_data
from detutor.problems.neural.network import TrainingProblem
from detutor.problems.problem import Array
from detutor.scenes import colours
from detutor.scenes.labels import create_frame_labels, describe_run
from detutor.scenes.loss_slice import find_distinct_networks, plot_loss_slice
from detutor.scenes.primitives import (
    Axis,
    Grid,
    Mark,
    MarkerShape,
    Panel,
    PerFrame,
    Plot,
    PointsStyle,
    Scene,
    Span,
    create_headline,
    create_image,
    create_labels,
    create_line,
    create_points,
    create_rule,
    create_tickless_axis,
    fit_axis,
    stack_columns,
)
from detutor.scenes.sweeps import create_cell_outlines, plot_sweep_heatmap

AXIS_LIMIT = 7.2
SURFACE_RESOLUTION = 88  # pixels
SATURATION_LOGIT = 8  # the output, before the sigmoid, at which the colour saturates
SURFACE_PALETTE = colours.create_palette("#f7be74", "#fbd9ab", "#ffffff", "#b5d8f0", "#86bde4")
CLASS_MARKERS: tuple[tuple[str, MarkerShape], ...] = (
    ("#d97400", "circle"),
    (colours.BLUE, "square"),
)
ACTIVATION_RANGES = {"sigmoid": (0, 1), "step": (0, 1), "tanh": (-1, 1), "sine": (-1, 1)}
PUBLISHED_ACCURACY = 0.848684  # published by Miranda (2017), for a different, easier spiral


class NetworkSnapshots:
    """A recorded run's best network at each snapshot."""

    def __init__(self, history: History) -> None:
        self.history, self.problem = history, cast(TrainingProblem, history.setup.problem)
        self._networks, self._network_indices = find_distinct_networks(history)

    def map_networks(self, function: Callable[[Array], Array]) -> Array:
        """Return `function` of each snapshot's weights, from one call on all distinct networks."""
        return function(self._networks)[self._network_indices]

    @cached_property
    def splits(self) -> tuple[TrainingProblem, TrainingProblem]:
        return self.problem, cast(TrainingProblem, self.problem.test_problem)

    @cached_property
    def misclassified(self) -> list[Array]:
        """Masks of shape (snapshot_count, point_count), for the training and the test split."""
        return [
            self.map_networks(split.predict_classes) != split.data.labels for split in self.splits
        ]


def plot_decision_surface(run: NetworkSnapshots, title: str) -> Plot:
    network = run.problem.network
    grid = _bind_to_pixels(network, SURFACE_RESOLUTION)
    is_logit = network.loss == "cross-entropy"  # otherwise the classes' targets are 0 and 1
    low, high = (-SATURATION_LOGIT, SATURATION_LOGIT) if is_logit else (0, 1)
    levels = run.map_networks(
        lambda x: colours.quantize_values(grid.compute_linear_outputs(x), low, high)
    )
    frame_levels = PerFrame(levels.reshape(-1, SURFACE_RESOLUTION, SURFACE_RESOLUTION))
    marks: list[Mark] = [
        create_image(
            frame_levels,
            SURFACE_PALETTE,
            (-AXIS_LIMIT, -AXIS_LIMIT, AXIS_LIMIT, AXIS_LIMIT),
            smooth=True,
        )
    ]
    train, test = (split.data for split in run.splits)
    for label, (colour, shape) in enumerate(CLASS_MARKERS):
        marks.append(
            create_points(
                test.inputs[test.labels == label], colour, 2.2, shape, hollow=True, width=1
            )
        )
        marks.append(create_points(train.inputs[train.labels == label], colour, 3.8, shape))
    marks += [create_points([], colours.GREY, 4, label="train")]
    marks += [create_points([], colours.GREY, 3, hollow=True, label="test")]
    is_wrong, inputs = np.hstack(run.misclassified), np.vstack([train.inputs, test.inputs])
    counts = is_wrong.sum(axis=1)
    errors_first = inputs[np.argsort(~is_wrong, axis=1, kind="stable")[:, : max(counts.max(), 1)]]
    error_style: PointsStyle = {
        "hollow": True,
        "width": 1.3,
        "count": PerFrame(counts),
        "label": "mistake",
    }
    marks.append(create_points(PerFrame(errors_first), colours.INK, 6.5, **error_style))
    titles = [
        f"{title}{train.row_count - train_errors} of {train.row_count} right · "
        f"test {1 - test_errors / test.row_count:.1%}"
        for train_errors, test_errors in zip(
            *(mask.sum(axis=1) for mask in run.misclassified), strict=True
        )
    ]
    x, y = Axis("x₁", -AXIS_LIMIT, AXIS_LIMIT), Axis("x₂", -AXIS_LIMIT, AXIS_LIMIT)
    return Plot(PerFrame(titles), x, y, marks, square=True)


def plot_hidden_activations(run: NetworkSnapshots) -> Plot:
    """Plot each hidden node's activation over the plane. Each layer starts a new row."""
    network = run.problem.network
    sizes, node_count = network.hidden_sizes, sum(network.hidden_sizes)
    column_count = _choose_column_count(sizes)
    first_rows = np.cumsum([0, *(math.ceil(size / column_count) for size in sizes)])
    cells = [
        row * column_count + np.arange(size) for row, size in zip(first_rows, sizes, strict=False)
    ]
    row, column = np.divmod(np.concatenate(cells), column_count)
    row_count = int(first_rows[-1])
    resolution = 28 if node_count <= 16 else 20 if node_count <= 32 else 14
    # NumPy's sine is ten times faster in float32.
    pixels = _compute_pixel_centres(resolution).astype(np.float32)

    def compute_levels(networks: Array) -> Array:
        layers, values = [], pixels.T  # pixels are the last axis, along which NumPy is fastest
        for weights, biases in network.split_weights(networks.astype(np.float32))[:-1]:
            values = network.apply_activation(weights @ values + biases[..., None])
            layers.append(values)
        activations = np.concatenate(layers, axis=1)
        if network.activation_name in ACTIVATION_RANGES:
            return colours.quantize_values(activations, *ACTIVATION_RANGES[network.activation_name])
        extent = np.abs(activations).max(axis=2, keepdims=True).clip(1e-30, 1e30)  # of each node
        return colours.quantize_values(activations, -extent, extent)

    levels = run.map_networks(compute_levels)
    has_weights = row_count <= 4  # below smaller thumbnails they would overlap
    marks: list[Mark] = [
        create_image(
            PerFrame(levels[:, node].reshape(-1, resolution, resolution)),
            colours.DIVERGING_PALETTE,
            (
                c + 0.08,
                row_count - r - (0.76 if has_weights else 0.9),
                c + 0.92,
                row_count - r - 0.02,
            ),
            smooth=True,
        )
        for node, (r, c) in enumerate(zip(row.tolist(), column.tolist(), strict=True))
    ]
    title = "The hidden nodes"
    if has_weights:
        weights = network.split_weights(run.history.best_x)[-1].weights[:, 0].tolist()
        texts = [[f"× {weight:z.1f}".replace("-", "−") for weight in frame] for frame in weights]
        positions = stack_columns(column + 0.5, row_count - row - 0.875)[-sizes[-1] :]
        marks.append(create_labels(positions, PerFrame(texts), colours.INK))
        title += ", and their weights in the output"
    ticks = [(row_count - r - 0.4, f"layer {k}") for k, r in enumerate(first_rows[:-1].tolist(), 1)]
    y = Axis("", 0, row_count, ticks=ticks if len(sizes) > 1 else ())
    return Plot(title, create_tickless_axis(0, column_count), y, marks)


def _choose_column_count(sizes: tuple[int, ...]) -> int:
    """Return the count that fills a panel twice as wide as high with the largest thumbnails."""

    def compute_width(count: int) -> int:
        return max(count, 2 * sum(math.ceil(size / count) for size in sizes))

    if len(sizes) == 1:
        return math.ceil(math.sqrt(2 * sizes[0]))
    return min(range(max(*sizes, 2 * len(sizes)), 2 * len(sizes) - 1, -1), key=compute_width)


def plot_learning_curves(runs: dict[str, NetworkSnapshots]) -> dict[str, Plot]:
    """Plot loss and accuracy: of one run on both splits, or of two on the training split."""
    first_run = next(iter(runs.values()))
    history, is_single_run = first_run.history, len(runs) == 1
    losses = {name: run.history.best_fitness for name, run in runs.items()}
    accuracies = {name: 1 - run.misclassified[0].mean(axis=1) for name, run in runs.items()}
    if is_single_run:
        losses["test"] = first_run.map_networks(first_run.splits[1].fitness)
        accuracies["test"] = 1 - first_run.misclassified[1].mean(axis=1)

    def create_plot(title: str, series: dict[str, Array], y: Axis, extra_marks: list[Mark]) -> Plot:
        marks: list[Mark] = [
            create_line(
                stack_columns(history.generation[: len(values)], values),
                colour,
                dash=dash,
                label=name,
            )
            for (name, values), (colour, dash) in zip(
                series.items(), colours.LINE_STYLES, strict=False
            )
        ]
        marks += [*extra_marks, create_rule(colours.INK, x=PerFrame(history.generation), alpha=0.6)]
        return Plot(
            title, Axis("generations", 0, history.setup.generation_count), y, marks, grid=True
        )

    published_marks: list[Mark] = []
    if first_run.problem.name == "spirals":
        texts = ["the post's 84.87%:", "published, other data"]
        xy = [(history.setup.generation_count, PUBLISHED_ACCURACY)]
        published_marks = [create_rule(colours.GREY, 1, y=PUBLISHED_ACCURACY, dash=(3, 3))]
        published_marks += [
            create_labels(
                xy, [text], colours.GREY, align="right", offset=(-3, dy), scale=0.88, halo=True
            )
            for text, dy in zip(texts, (10, 24), strict=True)
        ]
    percent_axis = Axis("", 0.42, 1.03, ticks=[(0.5, "50%"), (0.75, "75%"), (1, "100%")])
    return {
        "loss": create_plot(
            "Loss", losses, fit_axis("", np.concatenate(list(losses.values()))), []
        ),
        "accuracy": create_plot("Accuracy", accuracies, percent_axis, published_marks),
    }


def build_training_scene(history: History, has_slice: bool = False) -> Scene:
    run = NetworkSnapshots(history)
    panels: dict[str, Panel] = {
        "surface": plot_decision_surface(run, ""),
        "waves": plot_hidden_activations(run),
        **plot_learning_curves({"train": run}),
    }
    lower_names = "loss accuracy"
    if has_slice:
        del panels["loss"], panels["accuracy"]
        panels["slice"], lower_names = plot_loss_slice(history), "slice slice"
    return Scene(
        panels,
        Grid(["surface waves waves", f"surface {lower_names}"], "2.45fr 1fr 1.15fr", "1.15fr 1fr"),
        create_frame_labels(history),
        description=describe_run(history.setup, history.seed),
    )


def build_activation_scene(left: History, right: History) -> Scene:
    runs = {
        (run := NetworkSnapshots(history)).problem.network.activation_name: run
        for history in (left, right)
    }
    left_plot, right_plot = (
        plot_decision_surface(run, f"{name.title() if name.isalpha() else name}: ")
        for name, run in runs.items()
    )
    return Scene(
        {"surface": left_plot, "rival": right_plot, **plot_learning_curves(runs)},
        Grid(["surface rival", "loss accuracy"], rows="2.3fr 1fr"),
        create_frame_labels(left),
        description=[left.setup.problem.summary, *describe_run(right.setup, right.seed)],
    )


def build_backprop_scene(history: History, backprop_history: History) -> Scene:
    """Show two runs of one network with equal budgets, and whether its hidden weights move."""
    title = "DE" if history.setup.method.has_trials else history.setup.method.title
    runs = {title: NetworkSnapshots(history), "Backprop": NetworkSnapshots(backprop_history)}
    problem = runs[title].problem
    hidden_count, row_count = problem.network.hidden_weight_count, problem.data.row_count
    results = []
    for name, run in runs.items():
        first, last = run.history.best_x[[0, -1], :hidden_count]
        results.append(
            f"{name} gets {row_count - run.misclassified[0][-1].sum()} of {row_count} right, and "
            f"changed {np.count_nonzero(first != last)} of the {hidden_count} hidden weights."
        )
    surface, backprop = (plot_decision_surface(run, f"{name}: ") for name, run in runs.items())
    return Scene(
        {
            "verdict": create_headline(
                Span(" ".join(["At the end,", *results]), bold=True), f" {problem.gradient_note}"
            ),
            "surface": surface,
            "backprop": backprop,
            "slice": plot_loss_slice(backprop_history, "Backprop's loss as one weight changes"),
            "loss": plot_learning_curves(runs)["loss"],
        },
        Grid(
            ["verdict verdict verdict", "surface backprop slice", "surface backprop loss"],
            "1.15fr 1.15fr 1fr",
            "auto 1.2fr 1fr",
        ),
        create_frame_labels(history),
        description=[
            *describe_run(history.setup, history.seed),
            describe_run(backprop_history.setup, history.seed)[1],
        ],
    )


def build_sweep_scene(sweep: Sweep, view: str, history: History, surface_plot: Plot) -> Scene:
    selected = [[history.setup.parameters[axis.name] for axis in (sweep.x, sweep.y)]]
    outline = create_cell_outlines(sweep, np.array(selected), colours.RED, 3.5)
    outline["label"] = "the run loaded"
    return Scene(
        {
            "map": plot_sweep_heatmap(sweep, "error_rate", view, [outline], show_values=True),
            "surface": surface_plot,
        },
        Grid(["map surface"], "1.1fr 1fr"),
        create_frame_labels(history),
        description=describe_run(history.setup, history.seed),
    )


@lru_cache(maxsize=4)
def _bind_to_pixels(network: Network, resolution: int) -> NetworkEvaluator:
    return bind_data(network, _compute_pixel_centres(resolution))


def _compute_pixel_centres(resolution: int) -> Array:
    """Return the (x, y) of each pixel of a square image, top row first."""
    centres = (np.arange(resolution) + 0.5) * 2 * AXIS_LIMIT / resolution - AXIS_LIMIT
    return stack_columns(centres[None], centres[::-1, None]).reshape(-1, 2)
