"""The Network page's comparison of losses: the user's DE trains one network on each."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial

import numpy as np

from detutor.core.parameters import Switch, Values, format_setting_value
from detutor.errors import InputError
from detutor.experiments.races import iterate_race
from detutor.experiments.setups import Setup
from detutor.pages.settings.problems import build_problem, get_problem_source
from detutor.pages.sharing import scripts
from detutor.pages.updates import Update, create_race_update
from detutor.problems.neural.losses import Loss, get_loss_label, parse_cost_matrix
from detutor.problems.problem import Problem
from detutor.scenes.loss_comparison import build_loss_comparison_scene

COMPARE_LOSSES = Switch(
    "compare_losses", "Compare losses", False, "This loss against MSE, or costs against equal ones"
)


def list_losses(loss: Loss) -> dict[str, Loss]:
    """Return the losses to compare, by label. A cost matrix is approached from equal costs."""
    losses: list[Loss] = ["mse", "error-rate" if loss == "mse" else loss]
    if isinstance(loss, tuple):
        steps = [np.sqrt(loss).round(1)] if np.min(loss) >= 0 else []
        matrices = dict.fromkeys(map(parse_cost_matrix, [1 - np.eye(len(loss)), *steps, loss]))
        losses = [*matrices] if len(matrices) > 1 else losses
    return {_format_loss(each, index): each for index, each in enumerate(losses, 1)}


def _format_loss(loss: Loss, number: int) -> str:
    if not isinstance(loss, tuple):
        return get_loss_label(loss)
    text = format_setting_value(loss)
    if len(text) >= 22:
        return f"matrix {number}, up to {np.max(loss):g}"
    return f"costs {text.replace(',', ', ')}"  # "0,1" would read as a decimal number


def build_setups(main_setup: Setup, values: Values) -> dict[str, Setup]:
    if isinstance(get_problem_source(values), Problem):
        raise InputError("compare_losses needs a data set or a table, not a problem with its loss")
    return {
        name: replace(main_setup, problem=build_problem({**values, "loss": loss}))
        for name, loss in list_losses(values["loss"]).items()
    }


def compute_updates(main_setup: Setup, values: Values) -> Iterator[Update]:
    for race in iterate_race(build_setups(main_setup, values), values["runs"], values["seed"]):
        if race.finished_seed_count:
            yield create_race_update(race, partial(build_loss_comparison_scene, race))
        else:
            yield Update(race.progress)


def build_script(main_setup: Setup, values: Values) -> str:
    parts = []
    for name, loss in list_losses(values["loss"]).items():
        parts += [
            scripts.format_problem_code({**values, "loss": loss}),
            f"setups[{name!r}] = {scripts.format_setup_code(main_setup)}",
        ]
    report = (
        f"race = detutor.race(setups, runs={values['runs']}, seed={values['seed']})\n"
        "for name, runs in race.runs.items():\n"
        "    for score in problem.score_labels:\n"
        '        print(name, score, "median", np.median(race.results(name, score)))\n'
        "    scored = setups[name].problem.test_problem or setups[name].problem\n"
        "    print(np.mean([scored.compute_confusion_matrix(run.x) for run in runs], axis=0))"
    )
    return scripts.join_script(values, "setups = {}", *parts, report)
