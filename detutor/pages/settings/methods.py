"""Settings for a method, its parameters and the run length."""

from collections.abc import Iterable
from dataclasses import replace

from detutor.core.parameters import (
    Choice,
    Number,
    Setting,
    Values,
    get_default_values,
    parse_assignment,
    restrict_to_slider_range,
    validate_values,
)
from detutor.experiments.setups import Setup
from detutor.optimizers import METHODS, Method, get_method
from detutor.optimizers.de_components.schemes import FIXED
from detutor.optimizers.de_variants.classic import list_classic_variants
from detutor.optimizers.multiobjective.methods import SCALAR_OPTIONS
from detutor.optimizers.names import parse_method_name
from detutor.pages.controls import Annotation
from detutor.pages.settings.problems import has_several_objectives

BUILTIN_METHOD_NAMES = [name for name, method in METHODS.items() if not method.is_user_defined]
BUILTIN_VARIANT_NAMES = [name for name in list_classic_variants() if name in BUILTIN_METHOD_NAMES]
# A user's operator replaces the built-in one that reads the parameter.
OPERATORS_BY_PARAMETER = {"f": "mutate", "cr": "cross"}
GENERATIONS = Number(
    "generations", "Generations", 1, 1000, 100, "How long the run is", is_integer=True
)
EXACT_BUDGET = Number(
    "budget",
    "Evaluations",
    0,
    5_000_000,
    0,
    "The run's exact length; 0 brings the slider back",
    True,
)


def build_method_settings(
    names: Iterable[str], default: str, **default_values: object
) -> list[Setting]:
    """Return the method menu, then every parameter and option of the methods in `names`."""
    methods = [get_method(name) for name in names]
    settings_by_name: dict[str, Setting] = {}
    for method in (get_method(default), *methods):
        for setting in method.parameters + method.options:
            settings_by_name.setdefault(setting.name, setting)
    choice = Choice("method", "Method", {method.name: method.title for method in methods}, default)
    return [choice, *override_defaults(settings_by_name.values(), default_values)]


def override_defaults(settings: Iterable[Setting], values: Values) -> list[Setting]:
    """Return copies of `settings` with their defaults taken from `values`."""
    return [
        replace(setting, default=values.get(setting.name, setting.default)) for setting in settings
    ]


def list_parameter_names(values: Values) -> list[str]:
    """Return the names of the selected method's parameters that affect its runs."""
    method = get_method(values["method"])
    functions = method.user_functions
    unused_names = {
        name
        for name, operator in OPERATORS_BY_PARAMETER.items()
        if operator in functions and not any(name in each.names for each in functions.values())
    }
    return [
        name
        for name in get_default_values(method.parameters)
        if name in values and name not in unused_names
    ]


def get_method_parameters(values: Values) -> dict[str, object]:
    """Return the values of the selected method's parameters and options."""
    method = get_method(values["method"])
    excluded_names = SCALAR_OPTIONS if has_several_objectives(values) else ()
    return {
        setting.name: values.get(setting.name, setting.default)
        for setting in method.parameters + method.options
        if setting.name not in excluded_names
    }


def list_run_length_controls(values: Values, slider_name: str) -> tuple[list[str], list[str]]:
    """Return the (main, advanced) run-length controls. An exact budget replaces the slider."""
    return (["budget"], []) if values["budget"] else ([], [slider_name])


def apply_run_length(setup: Setup, values: Values) -> Setup:
    if values["budget"]:
        return replace(setup, budget=values["budget"])
    return setup.for_generations(values["generations"])


def build_parameter_annotations(
    values: Values, marks: Values, mark_name: str
) -> dict[str, Annotation]:
    """Return a mark for each value in `marks`, and a band for the range of a random F or CR."""
    annotations = {name: Annotation(mark=(value, mark_name)) for name, value in marks.items()}
    method = get_method(values["method"])
    if method.scheme is None:
        return annotations
    f, cr = method.scheme.create_controls(get_default_values(method.parameters) | dict(values))
    for name, symbol, control in (
        ("f_mid", "F", f),
        ("f_l", "A new F", f),
        ("cr_l", "A new CR", cr),
    ):
        if control.mode != FIXED and method.has_setting(name):
            band = control.low, control.high
            help_text = "{} is drawn from {:.2f} to {:.2f}".format(symbol, *band).replace("-", "−")
            annotations[name] = replace(
                annotations.get(name, Annotation()), band=band, help=help_text
            )
    return annotations


def list_user_methods(values: Values) -> list[Method]:
    """Return the user-defined methods that `values` name."""
    entries = ";".join(values.get(name, "") for name in ("method", "pinned", "contenders"))
    names = dict.fromkeys(
        word for entry in entries.split(";") for word in entry.lower().split()[:1]
    )
    return [METHODS[name] for name in names if name in METHODS and METHODS[name].is_user_defined]


def filter_supported_options(values: Values, *names: str) -> list[str]:
    """Return the `names` that are settings of the selected method."""
    return [name for name in names if get_method(values["method"]).has_setting(name)]


def format_method_entry(values: Values) -> str:
    """Return the selected method and its parameters as text: "rand1 np=30 cr=0.9 f=0.5"."""
    default_options = get_default_values(get_method(values["method"]).options)
    parameters = {
        name: value
        for name, value in get_method_parameters(values).items()
        if name not in default_options or value != default_options[name]
    }
    return " ".join([values["method"], *(f"{name}={value}" for name, value in parameters.items())])


def parse_method_entry(text: str, allowed_names: Iterable[str]) -> tuple[str, Values]:
    """Invert `format_method_entry`. Parameters are limited to their slider ranges."""
    name, *assignments = text.split()
    name, implied_options = parse_method_name(name)
    method = get_method(name)
    Choice("method", "Method", dict.fromkeys(allowed_names, ""), "").validate(name)
    settings = map(restrict_to_slider_range, method.parameters + method.options)
    return method.name, validate_values(
        settings, implied_options | dict(map(parse_assignment, assignments)), method.name
    )
