"""The Apply page: curve fitting on real data, engineering design problems and a controller."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from functools import lru_cache, partial
from typing import ClassVar

import numpy as np

from detutor.core.parameters import Choice, Number, Values
from detutor.datasets import Table
from detutor.errors import InputError
from detutor.experiments.history import History, iterate_history
from detutor.experiments.local_fits import LocalFit, finish_fit, local_fit
from detutor.experiments.runs import SEED
from detutor.experiments.setups import Setup, setup
from detutor.optimizers.presets import APPLIED_DEFAULTS
from detutor.pages import cart_pole
from detutor.pages.controls import NEW_SEED, Annotation, ControlItem, ControlKind
from detutor.pages.examples import Example
from detutor.pages.model import PageModel
from detutor.pages.settings.methods import (
    BUILTIN_VARIANT_NAMES,
    build_method_settings,
    build_parameter_annotations,
    filter_supported_options,
    get_method_parameters,
    list_parameter_names,
)
from detutor.pages.settings.problems import (
    UPLOAD,
    USER_PROBLEM,
    USER_PROBLEM_SETTING,
    build_problem,
    get_problem_source,
)
from detutor.pages.sharing import scripts
from detutor.pages.updates import Update
from detutor.problems.control.cart_pole import CART_POLE
from detutor.problems.designs import DESIGNS
from detutor.problems.fitting import (
    MODEL,
    RANGES,
    FitProblem,
    curve,
    extract_points,
    load_nist_datasets,
)
from detutor.problems.fitting.model import DEFAULT_MODEL, parse_model
from detutor.problems.problem import Array, Problem
from detutor.scenes.applications.cart_pole import build_cart_pole_scene
from detutor.scenes.applications.curve_fit import build_fit_scene
from detutor.scenes.applications.engineering_design import build_design_scene
from detutor.scenes.cursor import create_cursor

VIEW = Choice("view", "", {"fit": "Fit a curve", "design": "Design something"}, "fit")
FEATURED_DATASET_TITLES = {
    "enso": "El Niño",
    "eckerle4": "A spectral peak",
    "rat43": "Onion growth",
    "boxbod": "Oxygen demand",
    "hahn1": "Copper's expansion",
    "thurber": "Electron mobility",
    "gauss3": "Two blended peaks",
}
DATASET_TITLES = {
    name: f"{title} ({load_nist_datasets()[name]['title']})"
    for name, title in FEATURED_DATASET_TITLES.items()
}
DATASET_TITLES |= {
    name: dataset["title"]
    for name, dataset in load_nist_datasets().items()
    if name not in DATASET_TITLES
}
METHOD_NAMES = [
    *BUILTIN_VARIANT_NAMES,
    "jade",
    "shade",
    "lshade",
    "lshade-restarts",
    "pso",
    "cmaes",
]
BUDGET = Number(
    "budget", "Evaluations", 200, 100_000, 20_000, "How long the run is", True, step=200
)
MAIN_PARAMETER_NAMES = ("np", "cr", "f")
LOCAL_START_COUNT = 10
INTROS = {
    "fit": "Each individual is a curve. Press Play to watch the curves approach the points.",
    "design": "Each individual is a design, which must satisfy every constraint. Press Play.",
}


class ApplyModel(PageModel):
    name = "apply"
    settings = (
        VIEW,
        Choice("problem", "Data", DATASET_TITLES | {USER_PROBLEM: "Your own"}, "eckerle4"),
        USER_PROBLEM_SETTING,
        MODEL,
        replace(RANGES, name="ranges"),
        Choice(
            "design",
            "Design",
            {name: create_design().title for name, create_design in DESIGNS.items()}
            | {CART_POLE: "Cart-pole controller"},
            "vessel",
        ),
        *cart_pole.SETTINGS,
        *build_method_settings(METHOD_NAMES, "rand1", **APPLIED_DEFAULTS),
        BUDGET,
        SEED,
    )
    control_kinds: ClassVar[Mapping[str, ControlKind]] = {"model": "long_text"}
    display_settings = ("playback",)
    fits_curve = True
    initial_cursor = create_cursor(6)
    examples = (
        Example("A peak", INTROS["fit"], free_settings=["seed"]),
        Example(
            "El Niño",
            "Three waves, two of unknown length. Nearly every length is a valley to get stuck in.",
            {"problem": "enso", "method": "lshade", "np": 60},
            free_settings=["seed"],
        ),
        Example(
            "An easy fit",
            "With one valley, the local method is far quicker. DE is for when it is not enough.",
            {"problem": "rat43", "budget": 10_000},
            free_settings=["seed"],
        ),
        Example(
            "The wrong model",
            "No search can mend a model. Residuals with a pattern are the sign. Type a better one.",
            {"problem": "rat43", "model": "a*exp(-b*x) + c"},
            free_settings=["seed"],
        ),
        Example(
            "Pressure vessel",
            "The cheapest tank that holds 750 cubic feet. Its steel comes in steps of 1/16 inch.",
            {"view": "design"},
            free_settings=["seed"],
        ),
        Example(
            "Spring",
            "The lightest spring that bears its load. Fewer than 1 random design in 100 does.",
            {"view": "design", "design": "spring"},
            free_settings=["seed"],
        ),
        cart_pole.EXAMPLE,
    )

    @classmethod
    def validate_values(cls, values: Values) -> None:
        build_setup(values)

    def get_intro(self, values: Values) -> str:
        return cart_pole.EXAMPLE.note if cart_pole.is_selected(values) else INTROS[values["view"]]

    def list_main_controls(self, values: Values) -> Sequence[ControlItem]:
        problem = ["problem", UPLOAD, "model"] if values["view"] == "fit" else ["design"]
        problem += ["playback"] if cart_pole.is_selected(values) else []
        main_parameters = [
            name for name in list_parameter_names(values) if name in MAIN_PARAMETER_NAMES
        ]
        return ["view", *problem, "method", *main_parameters, "budget", NEW_SEED]

    def list_advanced_controls(self, values: Values) -> Sequence[ControlItem]:
        view_controls = (
            ["ranges"] if values["view"] == "fit" else filter_supported_options(values, "penalty")
        )
        if cart_pole.is_selected(values):
            view_controls = list(cart_pole.OPTION_NAMES)
        other_parameters = [
            name for name in list_parameter_names(values) if name not in MAIN_PARAMETER_NAMES
        ]
        return [
            *view_controls,
            *other_parameters,
            *filter_supported_options(values, "boundary"),
            "seed",
        ]

    def get_annotations(self, values: Values) -> Mapping[str, Annotation]:
        model_annotation = Annotation(help=_get_default_model(values))
        return build_parameter_annotations(values, {}, "") | {"model": model_annotation}

    def prepare_input(self, values: Values, changes: Values) -> Values:
        """Reset the model when the data changes, and the bounds when the data or the model does."""
        if changes.get("problem", USER_PROBLEM) != USER_PROBLEM:
            changes = {"model": "", **changes}
        if "problem" in changes or (
            "model" in changes and _changes_parameter_names(values, changes["model"])
        ):
            changes = {"ranges": "", **changes}
        if cart_pole.is_selected(values) != (
            is_selected := cart_pole.is_selected({**values, **changes})
        ):
            defaults = {"np": APPLIED_DEFAULTS["np"], "budget": BUDGET.default}
            changes = {**(cart_pole.RUN_DEFAULTS if is_selected else defaults), **changes}
        return changes

    def compute_updates(self, values: Values) -> Iterator[Update]:
        run_setup, local_fits = build_setup(values), list[LocalFit]()
        for history in iterate_history(run_setup, values["seed"]):
            if isinstance(fit := run_setup.problem, FitProblem) and not local_fits:
                for start in select_local_starts(history):
                    local_fits.append(_fit_locally_cached(fit, tuple(start.tolist())))
                    yield Update(history.progress)
            evaluation_count = int(history.evaluations[-1])
            # If the method depends on the budget, a smaller one would not reproduce this prefix.
            if history.progress < 1 and (
                run_setup.method.depends_on_budget or evaluation_count < BUDGET.low
            ):
                yield Update(history.progress)
            elif local_fits:
                refined_run = finish_fit(history, local_fits)
                build_scene = partial(build_fit_scene, history, local_fits, refined_run.fit)
                results = [history, local_fits[0], refined_run]
                yield Update(history.progress, build_scene, results, {"budget": evaluation_count})
            else:
                build_scene = (
                    partial(build_cart_pole_scene, history, values["playback"] == "episodes")
                    if cart_pole.is_selected(values)
                    else partial(build_design_scene, history)
                )
                yield Update(history.progress, build_scene, [history], {"budget": evaluation_count})

    def build_script(self, values: Values) -> str:
        run_code = scripts.format_run_code(build_setup(values), values["seed"])
        if values["view"] == "design":
            problem = scripts.format_problem_code(values, values["design"])
            return scripts.join_script(values, problem, run_code, "print(run.x)")
        source = get_problem_source(values)
        data = (
            scripts.format_table_code(source)
            if isinstance(source, Table)
            else repr(values["problem"])
        )
        model = values["model"] or _get_default_model(values)
        problem = f"problem = detutor.curve({data}, {model!r}, {values['ranges']!r})"
        local_fit_code = (
            "print(run.fit)\n"
            "print(run.curve[-1])  # the search alone, before the least-squares finish\n"
            "\nfrom detutor.experiments.local_fits import local_fit\n"
            f"best_first_agent = detutor.record(setup, seed={values['seed']}).leaders[0]\n"
            "print(local_fit(problem, best_first_agent).fitness)"
        )
        return scripts.join_script(values, problem, run_code, local_fit_code)


def _get_default_model(values: Values) -> str:
    return load_nist_datasets().get(values["problem"], {}).get("model", DEFAULT_MODEL)


def _changes_parameter_names(values: Values, new_model: str) -> bool:
    """Return False for an invalid model, so that correcting a typo keeps the bounds."""
    data, default_model = get_problem_source(values), _get_default_model(values)
    try:
        old_names, new_names = (
            parse_model(text, extract_points(data, text)[1][0]).names
            for text in (values["model"] or default_model, new_model or default_model)
        )
    except InputError:
        return False
    return old_names != new_names


def select_local_starts(history: History) -> Array:
    """Return the best individuals of the initial population, best first. NaN sorts last."""
    count = min(LOCAL_START_COUNT, int(history.is_active[0].sum()))
    return history.agents[0][np.argsort(history.fitness[0], kind="stable")[:count]]


def build_setup(values: Values) -> Setup:
    parameters = get_method_parameters(values)
    return setup(_build_problem(values), values["method"], parameters, budget=values["budget"])


def _build_problem(values: Values) -> Problem:
    if values["view"] == "design":
        return build_problem(values, values["design"])
    data = get_problem_source(values)
    if data is None:
        raise InputError("Upload two columns, x and y. An upload is never part of a link.")
    return _build_curve_cached(data, values["model"], values["ranges"])


_build_curve_cached = lru_cache(maxsize=2)(curve)
# The initial population, and so the local fits, do not depend on F, CR or the budget.
_fit_locally_cached = lru_cache(maxsize=LOCAL_START_COUNT)(local_fit)
