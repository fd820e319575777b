"""The Compare page: any algorithms on any problem, with significance tests."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import ClassVar, cast

from detutor.core.parameters import Choice, Number, TextSetting, Values
from detutor.experiments import suites
from detutor.experiments.races import iterate_race, iterate_repeats
from detutor.experiments.runs import RUNS, SEED
from detutor.experiments.setups import Setup
from detutor.optimizers.presets import PAPER_VARIANTS
from detutor.pages.controls import NEW_SEED, ControlItem, ControlKind, PageView
from detutor.pages.examples import Example
from detutor.pages.model import PageModel
from detutor.pages.settings.algorithms import build_algorithm_setups, describe_tuning
from detutor.pages.settings.networks import NETWORK_SETTINGS
from detutor.pages.settings.problems import (
    PROBLEM_SETTINGS,
    build_problem,
    list_network_controls,
    list_problem_controls,
    resolve_budget,
)
from detutor.pages.sharing import scripts
from detutor.pages.updates import Update, create_race_update
from detutor.problems.constraints import CONSTRAINTS, INTEGERS
from detutor.problems.landscapes import BENCHMARK_FUNCTIONS, SHIFT
from detutor.problems.multiobjective.benchmarks import BENCHMARKS as MULTIOBJECTIVE_BENCHMARKS
from detutor.problems.problem import Problem
from detutor.scenes.compare import build_compare_scene, build_repeats_scene
from detutor.scenes.suites import build_suite_scene

JOKER_ENTRIES = "joker; joker-dither; joker-jitter; joker-jde"
SUITE = "suite"  # the value of the setting `problem` for all benchmark functions
PROBLEM = cast(Choice, PROBLEM_SETTINGS[0])
TARGET = Number("target", "Target", -1e300, 1e300, 0, "")
INTROS = {
    "curves": "Which method is better, and could that be luck? Drag Seeds, and watch the leader.",
    "target": "How soon does each get to a given fitness? To set it, click or tap the dots.",
    SUITE: "Which method is better in general? Each function is shifted, and counts once.",
    "repeats": "If you made this comparison again on new seeds, would it come out the same?",
}


class CompareModel(PageModel):
    name = "compare"
    settings = (
        Choice(
            "view",
            "",
            {"curves": "Curves", "target": "Fixed target", "repeats": "Repeat"},
            "curves",
        ),
        replace(PROBLEM, options={**PROBLEM.options, SUITE: "All 8 functions"}),
        *PROBLEM_SETTINGS[1:],
        SHIFT,
        CONSTRAINTS,
        INTEGERS,
        *NETWORK_SETTINGS,
        TextSetting("contenders", "Algorithms", f"{JOKER_ENTRIES}; rand1", max_length=2500),
        TextSetting("target", "Target", "", "A fitness to reach; empty for the median result", 30),
        replace(RUNS, default=20),
        Number("repeats", "Repeats", 1, 400, 200, "Of the whole comparison", is_integer=True),
        SEED,
    )
    control_kinds: ClassVar[Mapping[str, ControlKind]] = {"contenders": "algorithm_list"}
    examples = (
        Example(
            "One seed proves nothing",
            "Press New seed a few times. Then raise Seeds.",
            {"contenders": JOKER_ENTRIES, "runs": 1},
            free_settings=["seed"],
        ),
        Example(
            "Table 4",
            "The paper's claim: once tuned, plain DE matches the adaptive kinds. Does it?",
            {"contenders": "; ".join(PAPER_VARIANTS), "runs": 50},
            free_settings=["seed"],
        ),
        Example(
            "Against itself",
            "One method twice, on different seeds. How often does the test call that a difference?",
            {"contenders": "joker; joker", "runs": 5, "view": "repeats"},
            free_settings=["seed", "runs", "repeats", "problem"],
        ),
        Example(
            "A later adaptive DE",
            "SHADE (2013) with its usual NP 100, and with a small one. Then try Rastrigin.",
            {"contenders": "joker; rand1; shade; shade np=10"},
            free_settings=["seed", "runs", "problem", "dimensions", "budget"],
        ),
        Example(
            "Many problems",
            "One problem proves little, so here are eight. Then rotate them, under More.",
            {
                "problem": SUITE,
                "contenders": "rand1; jade np=30; lshade np=50; pso; random",
                "runs": 7,
            },
            free_settings=["seed", "runs", "dimensions", "budget", "rotation"],
        ),
        Example(
            "NP at equal cost",
            "A large population makes better generations, but gets far fewer of them.",
            {
                "problem": "sphere",
                "contenders": "; ".join(f"rand1 np={n}" for n in (5, 20, 50, 200)),
            },
        ),
        Example(
            "Strategies",
            "Only the mutation strategy differs. Does the order hold on Rastrigin?",
            {
                "problem": "sphere",
                "contenders": "rand1; best2; rand-to-best1; current-to-best2; current-to-rand1",
            },
            free_settings=["seed", "runs", "problem", "dimensions", "budget"],
        ),
        Example(
            "Two objectives",
            "Each run is scored by how far its hypervolume is below that of the Pareto front.",
            {"problem": "zdt1", "contenders": "gde3; moead; nsga2", "runs": 7},
            free_settings=["seed", "runs", "dimensions", "budget"],
        ),
    )

    @classmethod
    def validate_values(cls, values: Values) -> None:
        build_setups(values)

    def get_intro(self, values: Values) -> str:
        return INTROS[SUITE if values["problem"] == SUITE else values["view"]]

    def list_main_controls(self, values: Values) -> Sequence[ControlItem]:
        if values["problem"] == SUITE:
            return ["problem", "dimensions", "contenders", "runs", NEW_SEED]
        view_controls = [] if values["view"] == "curves" else [values["view"]]
        common_controls = [*list_problem_controls(values), "contenders", "runs"]
        return ["view", *view_controls, *common_controls, NEW_SEED]

    def list_advanced_controls(self, values: Values) -> Sequence[ControlItem]:
        conditions = ["constraints", "integers"]
        problem_options = ["rotation"] if values["problem"] == SUITE else []
        if values["problem"] in ("formula", "formulas", *MULTIOBJECTIVE_BENCHMARKS):
            problem_options = conditions
        if values["problem"] in BENCHMARK_FUNCTIONS:
            problem_options = ["rotation", "shift", *conditions]
        return ["budget", *problem_options, *list_network_controls(values), "seed"]

    def handle_click(self, page: PageView, panel: str, x: float, y: float, frame: int) -> None:
        page.set(target=f"{x:.3g}")

    def compute_updates(self, values: Values) -> Iterator[Update]:
        setups, run_count, seed = build_setups(values), values["runs"], values["seed"]
        if values["problem"] == SUITE:
            suite_setups = suites.build_suite_setups(_build_suite_problems(values), setups, None)
            for suite in suites.iterate_suite(suite_setups, run_count, seed):
                build_scene = (
                    partial(build_suite_scene, suite) if suite.finished_seed_count else None
                )
                yield Update(
                    suite.progress, build_scene, [suite], {"runs": suite.finished_seed_count}
                )
            return
        if values["view"] == "repeats":
            reports = iterate_repeats(setups, run_count, values["repeats"], seed)
            for repeat_count, repeats in enumerate(reports, 1):
                build_scene = partial(build_repeats_scene, repeats)
                yield Update(
                    repeat_count / values["repeats"],
                    build_scene,
                    [repeats, repeats.first_race],
                    {"repeats": repeat_count},
                )
            return
        target = TARGET.validate(values["target"]) if values["target"] else None
        note = describe_tuning(values["contenders"], setups)
        for race in iterate_race(setups, run_count, seed):
            yield create_race_update(
                race, partial(build_compare_scene, race, values["view"], target, note)
            )

    def build_script(self, values: Values) -> str:
        run_count, seed = values["runs"], values["seed"]
        if values["problem"] == SUITE:
            return scripts.join_script(
                values,
                "from detutor.experiments.suites import landscapes",
                f"problems = landscapes({values['dimensions']}, rotation={values['rotation']})",
                "problem = problems[0]  # an algorithm has the same parameters on them all",
                scripts.format_algorithms_code(build_setups(values)),
                f"suite = detutor.suite(algorithms, problems, runs={run_count}, seed={seed})",
                "print(suite.mean_ranks(), suite.p, suite.tallies())",
            )
        parts = [
            scripts.format_problem_code(values),
            scripts.format_race_code(build_setups(values), run_count, seed),
        ]
        if values["view"] == "repeats":
            parts.append(
                f"seeds = range({seed}, {seed + values['repeats']})\n"
                f"races = (detutor.race(algorithms, runs={run_count}, seed=seed)"
                " for seed in seeds)\n"
                'print("clear", sum(any(pair.clear for pair in each.duels()) for each in races))'
            )
        return scripts.join_script(values, *parts)


def _build_suite_problems(values: Values) -> Sequence[Problem]:
    return suites.landscapes(values["dimensions"], values["rotation"])


def build_setups(values: Values) -> dict[str, Setup]:
    problem = (
        _build_suite_problems(values)[0] if values["problem"] == SUITE else build_problem(values)
    )
    return build_algorithm_setups(
        values["contenders"], problem, resolve_budget(problem, values["budget"])
    )
