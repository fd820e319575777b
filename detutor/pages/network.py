"""The Network page: the user's DE against the paper's, on the paper's data sets."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import cast

from detutor import datasets
from detutor.core.parameters import Choice, Number, Values
from detutor.experiments.history import History
from detutor.experiments.races import Race, iterate_race
from detutor.experiments.runs import RUNS, SEED
from detutor.experiments.setups import Setup, setup
from detutor.optimizers import METHODS
from detutor.optimizers.presets import PAPER_VARIANTS, get_paper_parameters
from detutor.pages import loss_comparison
from detutor.pages.controls import NEW_SEED, Action, Annotation, ControlItem, PageView
from detutor.pages.examples import Example
from detutor.pages.model import PageModel
from detutor.pages.settings.methods import (
    EXACT_BUDGET,
    build_method_settings,
    build_parameter_annotations,
    get_method_parameters,
    list_parameter_names,
    list_run_length_controls,
)
from detutor.pages.settings.networks import SLICE
from detutor.pages.settings.problems import (
    PROBLEM_TITLES,
    UPLOAD,
    USER_PROBLEM,
    USER_PROBLEM_SETTING,
    USER_PROBLEM_TITLES,
    build_problem,
)
from detutor.pages.settings.stop_point import STOP_AT, record_until
from detutor.pages.sharing import scripts
from detutor.pages.updates import Update, create_race_update
from detutor.problems import registry
from detutor.scenes.network import build_network_scene, create_run_panels
from detutor.scenes.primitives import Scene

DATA = Choice(
    "problem",
    "Data",
    {name: PROBLEM_TITLES[name] for name in datasets.PAPER_DATASETS}
    | {USER_PROBLEM: USER_PROBLEM_TITLES[USER_PROBLEM]},
    "cancer",
)
EFFORT = Number("effort", "Budget", 2, 400, 20, "Evaluations for each weight", is_integer=True)
SNAPSHOT_COUNT = 251
SLICE_SNAPSHOT_COUNT = 41  # each slice takes hundreds of evaluations
_TUNED_VALUES = get_paper_parameters(METHODS["joker"])
GRADIENT_FREE_EXAMPLES = (
    Example(
        "Plateaus",
        "DE can minimise the error rate itself, although its graph consists of plateaus.",
        {"loss": "error-rate", "slice": True, "f": 0.5},
        free_settings=["seed", "runs", "problem", "np", "cr", "f"],
    ),
    Example(
        "Error rate",
        "We care about mistakes, so why train on MSE? Judge both on rows that neither has seen.",
        {**_TUNED_VALUES, "loss": "error-rate", "compare_losses": True, "holdout": 0.3, "runs": 30},
        free_settings=["seed", "runs", "problem", "effort", "np", "cr", "f"],
    ),
    Example(
        "Costs",
        "A missed malignant tumour costs 1, 5 and then 25 times as much as a false alarm.",
        {**_TUNED_VALUES, "loss": ((0, 1), (25, 0)), "compare_losses": True, "effort": 60},
        free_settings=["seed", "runs", "holdout", "effort", "np", "cr", "f"],
    ),
    Example(
        "Integers",
        "Every weight is −1, 0 or 1, which suits small hardware. DE rounds before it evaluates.",
        {"integer_weights": 1, "f": 0.5},
        free_settings=["seed", "runs", "problem", "effort", "np", "cr", "f"],
    ),
    Example(
        "Your activation",
        "The hidden nodes compute x/(1+abs(x)). Type any other formula in x, under More.",
        {"activation": "x/(1+abs(x))", "f": 0.5},
        free_settings=["seed", "runs", "problem", "effort", "np", "cr", "f"],
    ),
)


class NetworkModel(PageModel):
    name = "network"
    settings = (
        DATA,
        USER_PROBLEM_SETTING,
        *build_method_settings(PAPER_VARIANTS, "joker", np=30, cr=0.9, f=0.3),
        *registry.DATA_OPTIONS,
        SLICE,
        loss_comparison.COMPARE_LOSSES,
        EFFORT,
        EXACT_BUDGET,
        RUNS,
        SEED,
        STOP_AT,
    )
    examples = (
        Example("F too small", "Diversity is lost at once, and the search stops.", {"f": 0.1}),
        Example(
            "NP too large",
            "With NP 200 the same budget buys only four generations of trials.",
            {"method": "rand1", "np": 200, "f": 0.5},
            free_settings=["seed", "runs", "cr", "f"],
        ),
        Example(
            "Dither",
            "Each trial draws its own F from the band, and it may even be negative.",
            {"method": "joker-dither", **get_paper_parameters(METHODS["joker-dither"])},
            free_settings=["seed", "runs", "problem", "np", "cr"],
        ),
        Example(
            "Updating",
            "The tuned parameters, but successful trials wait a generation: another algorithm.",
            {**get_paper_parameters(METHODS["joker"]), "updating": "generational"},
        ),
        Example(
            "A misleading score",
            "On Thyroid a CLS of 0.074 looks good, until you see that one class gets every guess.",
            {"problem": "thyroid", "runs": 5},
        ),
        *GRADIENT_FREE_EXAMPLES,
    )

    @classmethod
    def validate_values(cls, values: Values) -> None:
        setups = build_setups(values)
        if values["compare_losses"]:
            loss_comparison.build_setups(setups["Your DE"], values)

    def get_intro(self, values: Values) -> str:
        if values["compare_losses"]:
            return "Your DE trains the same network on each loss, from the same seeds."
        return (
            "DE is choosing all the weights of a small network, with no gradient. "
            "Move its parameters: can you catch the paper's tuned DE?"
        )

    def list_main_controls(self, values: Values) -> Sequence[ControlItem]:
        return [
            "problem",
            UPLOAD,
            "method",
            *list_parameter_names(values),
            *list_run_length_controls(values, "effort")[0],
            Action("Use tuned", _use_tuned_parameters, "primary"),
            NEW_SEED,
        ]

    def list_advanced_controls(self, values: Values) -> Sequence[ControlItem]:
        effort = list_run_length_controls(values, "effort")[1]
        network = ["activation", "loss", "integer_weights"]
        views = ["compare_losses"] if values["compare_losses"] else ["compare_losses", "slice"]
        return ["hidden", *effort, "runs", "holdout", *network, *views, "updating", "seed"]

    def get_annotations(self, values: Values) -> Mapping[str, Annotation]:
        paper_marks = {
            "hidden": Annotation(mark=(4, "paper")),
            "effort": Annotation(mark=(20, "paper")),
        }
        return paper_marks | build_parameter_annotations(
            values, get_paper_parameters(METHODS[_get_reference_variant(values)]), "tuned"
        )

    def compute_updates(self, values: Values) -> Iterator[Update]:
        setups, run_count, stop_at = build_setups(values), values["runs"], values["stop_at"]
        if values["compare_losses"]:
            yield from loss_comparison.compute_updates(setups["Your DE"], values)
            return
        has_slice = values["slice"]
        snapshot_count = SLICE_SNAPSHOT_COUNT if has_slice else SNAPSHOT_COUNT
        for history in record_until(setups["Your DE"], values["seed"], snapshot_count, stop_at):
            partial_values = {"stop_at": int(history.evaluations[-1])}
            if history.progress < 1 or stop_at:
                build_scene = partial(_build_partial_scene, history, setups, run_count, has_slice)
                yield Update(
                    history.progress / (4 * run_count), build_scene, [history], partial_values
                )
        if stop_at:
            return
        panels = create_run_panels(history, has_slice)
        for race in iterate_race(setups, run_count, values["seed"], twins=True):
            update = create_race_update(
                race, partial(build_network_scene, history, panels, race), history
            )
            yield (
                update
                if race.finished_seed_count
                else replace(update, partial_values=partial_values)
            )

    def build_script(self, values: Values) -> str:
        setups, seed = build_setups(values), values["seed"]
        if values["compare_losses"]:
            return loss_comparison.build_script(setups["Your DE"], values)
        if values["stop_at"]:  # before the race had finished its first seed
            budget = min(values["stop_at"], setups["Your DE"].budget)
            code = scripts.format_run_code(replace(setups["Your DE"], budget=budget), seed)
        else:
            code = scripts.format_race_code(setups, values["runs"], seed, twins=True)
        return scripts.join_script(values, scripts.format_problem_code(values), code)


def _use_tuned_parameters(page: PageView) -> None:
    page.set(
        **get_paper_parameters(METHODS[_get_reference_variant(page.values)]), updating="immediate"
    )


def _get_reference_variant(values: Values) -> str:
    """Return the paper's variant that is the baseline for the selected method."""
    return values["method"] if values["method"] in PAPER_VARIANTS else "rand1"


def _build_partial_scene(
    history: History, setups: dict[str, Setup], run_count: int, has_slice: bool
) -> Scene:
    """Return the scene of the first run, before the race has started."""
    empty_race = Race(setups, dict.fromkeys(setups, ()), run_count, cast(int, history.seed))
    return build_network_scene(history, create_run_panels(history, has_slice), empty_race)


def build_setups(values: Values) -> dict[str, Setup]:
    problem = build_problem(values)
    problem.require_gradient("this page")
    create_setup = partial(
        setup, problem, budget=values["budget"] or values["effort"] * problem.dimensions
    )
    method = values["method"]
    return {
        "Your DE": create_setup(method, get_method_parameters(values)),
        "Tuned DE": create_setup(_get_reference_variant(values), preset="tuned"),
        "Textbook DE": create_setup(_get_reference_variant(values), preset="textbook"),
        "Backprop": create_setup("backprop"),
    }
