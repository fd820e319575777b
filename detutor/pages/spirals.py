"""The Spirals page: DE finds the 65 weights of a sine network that separates two spirals."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from functools import partial

from detutor.core.parameters import Choice, Number, Values
from detutor.errors import InputError
from detutor.experiments.history import History, iterate_history, record
from detutor.experiments.races import iterate_race
from detutor.experiments.runs import RUNS, SEED
from detutor.experiments.setups import Setup, setup
from detutor.experiments.sweeps import find_nearest_cell, iterate_sweep
from detutor.optimizers import METHODS
from detutor.optimizers.presets import SPIRAL_PRESETS, get_paper_parameters
from detutor.pages.controls import NEW_SEED, Annotation, ControlItem, PageView
from detutor.pages.examples import Example
from detutor.pages.model import PageModel
from detutor.pages.settings.methods import (
    BUILTIN_VARIANT_NAMES,
    EXACT_BUDGET,
    GENERATIONS,
    apply_run_length,
    build_method_settings,
    build_parameter_annotations,
    filter_supported_options,
    get_method_parameters,
    list_parameter_names,
    list_run_length_controls,
)
from detutor.pages.settings.networks import SLICE
from detutor.pages.settings.problems import PROBLEM_TITLES, build_problem
from detutor.pages.settings.stop_point import STOP_AT, record_until
from detutor.pages.sharing import scripts
from detutor.pages.updates import Update, create_race_update
from detutor.problems.neural.patterns import PATTERN_OPTIONS, PATTERNS, START_RANGE
from detutor.problems.neural.settings import ACTIVATION
from detutor.scenes import spirals, sweeps
from detutor.scenes.compare import build_compare_scene

SNAPSHOT_COUNT = 61
MAP_BUDGET = Number(
    "map_budget", "Evaluations", 200, 5_000_000, 20_020, "For each run of the map", is_integer=True
)
MIN_START_RANGE = 0.01  # a start range of 0 would mean the problem's default
VIEW = Choice(
    "view", "", {"train": "Train", "versus": "Versus", "map": "Map", "race": "Race"}, "train"
)
BACKPROP = "backprop"  # as the value of `rival`: the same network, trained by backprop
BASELINE_LABELS = {
    "methods": "PSO and backprop",
    "presets": "the presets",
    "nudge": "a gradient step",
}
RACE_NOTES = {
    "methods": "For backprop, one evaluation is a step along one point's gradient, then the loss.",
    "presets": "The post published 84.87% right (CLS 0.15), on its own easier spiral.",
    "nudge": "Each gradient, from a third of the points, is charged as one evaluation.",
}
INTROS = {
    "train": "A network must tell orange from blue. Press Play to watch its weights being found.",
    "versus": "The same first weights and the same method, with two kinds of hidden node.",
    "map": "Each cell is the share of points that its runs got wrong. Choose one to load a run.",
    "race": "Every algorithm gets the same number of evaluations.",
}
SOLVED_PARAMETERS = SPIRAL_PRESETS["solved"].parameters


def _create_preset_example(title: str, note: str, preset: str) -> Example:
    return Example(title, note, SPIRAL_PRESETS[preset].parameters)


class SpiralsModel(PageModel):
    name = "spirals"
    settings = (
        VIEW,
        Choice("problem", "Data", {name: PROBLEM_TITLES[name] for name in PATTERNS}, "spirals"),
        *build_method_settings(
            [*BUILTIN_VARIANT_NAMES, "shade", "pso"],
            "rand1",
            **SOLVED_PARAMETERS,
            epsilon=START_RANGE,
        ),
        replace(GENERATIONS, low=10, high=10_000, default=5000, step=10),
        EXACT_BUDGET,
        MAP_BUDGET,
        *PATTERN_OPTIONS,
        Choice("rival", "Against", {**ACTIVATION.options, BACKPROP: "backprop"}, "sigmoid"),
        SLICE,
        Choice("shown", "Show", sweeps.VIEWS, "mean"),
        Number("repeats", "Repeats", 1, 9, 3, "Runs for each cell of the map", is_integer=True),
        Choice("rivals", "Against", BASELINE_LABELS, "methods"),
        replace(RUNS, default=8),
        SEED,
        STOP_AT,
    )
    examples = (
        Example("Solved", "CR 0 changes one weight at a time, which suits this network."),
        _create_preset_example(
            "The post",
            "Miranda's exact settings. From so narrow a start, the waves are too slow to fit.",
            "post",
        ),
        _create_preset_example(
            "Wider start", "The post's settings again. Only the start range differs.", "post-wide"
        ),
        Example(
            "Tuned on Cancer",
            "The paper's parameters, with their high CR. Compare the test score with Solved's.",
            {**get_paper_parameters(METHODS["rand1"]), "generations": 10_000},
        ),
        Example("Sine or sigmoid", INTROS["versus"], {"view": "versus"}, free_settings=["seed"]),
        Example(
            "Step nodes",
            "Each hidden node outputs 0 or 1. DE needs no gradient, but backprop does.",
            {"view": "versus", "rival": BACKPROP, "problem": "circles", "activation": "step"},
            free_settings=["seed", "problem", "hidden", "generations"],
        ),
        Example(
            "Layers",
            "The first layer's nodes each draw one line. The second layer combines them.",
            {"problem": "moons", "hidden": (5, 3), "activation": "tanh"},
            free_settings=["seed", "problem", "generations"],
        ),
        Example(
            "F × CR map",
            INTROS["map"],
            {"view": "map"},
        ),
        Example(
            "Race",
            "Three methods from the same start range, at equal cost.",
            {"view": "race"},
            free_settings=["seed", "runs"],
        ),
        Example(
            "Gradient step",
            "The post's closing idea: a gradient step for each mutant. Is it worth its cost?",
            {"view": "race", "rivals": "nudge", "generations": 1000},
        ),
    )

    @classmethod
    def validate_values(cls, values: Values) -> None:
        _validate_activations(values)
        if values["view"] == "race":
            build_race_setups(values)
        else:
            build_setup(values)

    def get_intro(self, values: Values) -> str:
        if _is_against_backprop(values):
            return "One network and one budget, trained without a gradient and with it."
        return INTROS[values["view"]]

    def list_main_controls(self, values: Values) -> Sequence[ControlItem]:
        controls_by_view = {
            "versus": ["rival"],
            "map": ["shown", "repeats"],
            "race": ["rivals", "runs"],
        }
        view_controls = controls_by_view.get(values["view"], [])
        method = ["method", *list_parameter_names(values), "epsilon"]
        budget = (
            [] if values["view"] == "map" else list_run_length_controls(values, "generations")[0]
        )
        return ["view", *view_controls, "problem", *method, *budget, NEW_SEED]

    def list_advanced_controls(self, values: Values) -> Sequence[ControlItem]:
        length_controls = list_run_length_controls(values, "generations")[1]
        length_controls = ["map_budget"] if values["view"] == "map" else length_controls
        turns = ["turns"] if values["problem"] == "spirals" else []
        de_options = filter_supported_options(values, "updating", "crossover", "nudge")
        return [
            *length_controls,
            "hidden",
            "activation",
            "loss",
            "integer_weights",
            *(["slice"] if values["view"] == "train" else []),
            *turns,
            "noise",
            "scatter",
            *de_options,
            "seed",
        ]

    def get_annotations(self, values: Values) -> Mapping[str, Annotation]:
        post_parameters = {
            name: SPIRAL_PRESETS["post"].parameters[name] for name in ("np", "cr", "f", "epsilon")
        }
        annotations = build_parameter_annotations(values, post_parameters, "post")
        is_sine = values["activation"] == "sine"
        help_text = (
            "It sets the waves' frequencies" if is_sine else "How large the first weights are"
        )
        return annotations | {"epsilon": replace(annotations["epsilon"], help=help_text)}

    def expand_changes(self, page: PageView, changes: Values) -> Values:
        return {**changes, "epsilon": MIN_START_RANGE} if changes.get("epsilon") == 0 else changes

    def handle_click(self, page: PageView, panel: str, x: float, y: float, frame: int) -> None:
        if panel == "map":
            page.set(**find_nearest_cell(build_setup(page.values), x, y))

    def compute_updates(self, values: Values) -> Iterator[Update]:
        main_setup, seed, stop_at = build_setup(values), values["seed"], values["stop_at"]
        match values["view"]:
            case "train":
                for history in record_until(main_setup, seed, SNAPSHOT_COUNT, stop_at):
                    build_scene = partial(spirals.build_training_scene, history, values["slice"])
                    yield Update(
                        history.progress, build_scene, [history], _get_partial_values(history)
                    )
            case "versus" if _is_against_backprop(values):
                yield from _iterate_against_backprop(main_setup, values)
            case "versus":
                _validate_activations(values)
                left = record(main_setup, seed, SNAPSHOT_COUNT)
                other_setup = build_setup({**values, "activation": values["rival"]})
                for right in record_until(other_setup, seed, SNAPSHOT_COUNT, stop_at):
                    histories = [left.truncate(len(right)), right]
                    build_scene = partial(spirals.build_activation_scene, *histories)
                    yield Update(
                        (1 + right.progress) / 2, build_scene, histories, _get_partial_values(right)
                    )
            case "map":
                history = record(main_setup, seed, SNAPSHOT_COUNT)
                surface_plot = spirals.plot_decision_surface(spirals.NetworkSnapshots(history), "")
                partial_sweeps = iterate_sweep(
                    main_setup, repeats=values["repeats"], seed=seed, max_runs=stop_at or None
                )
                for run_count, sweep in enumerate(partial_sweeps, 1):
                    build_scene = partial(
                        spirals.build_sweep_scene, sweep, values["shown"], history, surface_plot
                    )
                    partial_values = {"stop_at": run_count} if sweep.progress < 1 else {}
                    yield Update(sweep.progress, build_scene, [sweep, history], partial_values)
            case "race":
                note = RACE_NOTES[values["rivals"]]
                for race in iterate_race(build_race_setups(values), values["runs"], seed):
                    yield create_race_update(race, partial(build_compare_scene, race, note=note))

    def build_script(self, values: Values) -> str:
        seed, stop_at = values["seed"], values["stop_at"]
        if stop_at and values["view"] in ("train", "versus") and not _is_against_backprop(values):
            values = {**values, "budget": min(stop_at, build_setup(values).budget)}
        parts = [
            scripts.format_problem_code(values),
            scripts.format_run_code(build_setup(values), seed),
        ]
        if _is_against_backprop(values):
            parts.append(scripts.format_run_code(_build_backprop_setup(values), seed))
        elif values["view"] == "versus":
            other_values = {**values, "activation": values["rival"]}
            parts += [
                scripts.format_problem_code(other_values),
                scripts.format_run_code(build_setup(other_values), seed),
            ]
        elif values["view"] == "map":
            options = f"repeats={values['repeats']}, seed={seed}"
            options += f", max_runs={stop_at}" if stop_at else ""
            parts.append(
                f"found = detutor.sweep(setup, {options})\n"
                'print(found.scores["error_rate"].mean(axis=2)[::-1])'
            )
        elif values["view"] == "race":
            parts[1] = scripts.format_race_code(build_race_setups(values), values["runs"], seed)
        return scripts.join_script(values, *parts)


def _is_against_backprop(values: Values) -> bool:
    return values["view"] == "versus" and values["rival"] == BACKPROP


def _iterate_against_backprop(main_setup: Setup, values: Values) -> Iterator[Update]:
    """The two runs' snapshots are at different evaluation counts, so none is shown early."""
    for history in iterate_history(main_setup, values["seed"], SNAPSHOT_COUNT):
        yield Update(history.progress / 2)
    for other in iterate_history(_build_backprop_setup(values), values["seed"], len(history)):
        yield Update(0.5 + 0.49 * other.progress)
    yield Update(1, partial(spirals.build_backprop_scene, history, other), [history, other])


def _build_backprop_setup(values: Values) -> Setup:
    main_setup = build_setup(values)
    start_options = {name: values[name] for name in ("epsilon", "scatter")}
    return setup(main_setup.problem, BACKPROP, start_options, budget=main_setup.budget)


def _validate_activations(values: Values) -> None:
    if values["view"] == "versus" and values["rival"] == values["activation"]:
        raise InputError(f"both sides are {values['rival']}: choose another activation function")


def _get_partial_values(history: History) -> Values:
    return {"stop_at": int(history.evaluations[-1])} if history.progress < 1 else {}


def build_setup(values: Values) -> Setup:
    main_setup = setup(build_problem(values), values["method"], get_method_parameters(values))
    if values["view"] == "map":  # a map has hundreds of runs, so each is shorter
        return replace(main_setup, budget=values["map_budget"])
    return apply_run_length(main_setup, values)


def build_race_setups(values: Values) -> dict[str, Setup]:
    main_setup = build_setup(values)
    create_setup = partial(setup, main_setup.problem, budget=main_setup.budget)
    if values["rivals"] == "presets":
        return {name: create_setup(preset=name) for name in (*SPIRAL_PRESETS, "tuned")}
    if values["rivals"] == "nudge":
        if not main_setup.method.has_setting("nudge"):
            raise InputError("only detutor's own DE can take a gradient step: choose one")
        step_sizes = sorted({0, 0.1, values["nudge"] or 0.5})
        return {
            f"Step {size}" if size else "Plain DE": main_setup.using({"nudge": size})
            for size in step_sizes
        }
    start_options = {name: values[name] for name in ("epsilon", "scatter")}
    return {
        f"Your {main_setup.method.title}": main_setup,
        "PSO": create_setup("pso", start_options),
        "Backprop": _build_backprop_setup(values),
    }
