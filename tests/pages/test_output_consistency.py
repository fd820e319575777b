"""The text, CSV, script and link of a page agree, in random and in cancelled states."""

import random
import re

import moocore
import numpy as np
import pytest
from page_inspection import (
    cancel_after_updates,
    collect_script_numbers,
    get_panel_text,
    get_table_cells,
    read_csv_downloads,
)

from detutor.scenes.cursor import create_cursor
from detutor.ui.app import PAGES, App

pytestmark = pytest.mark.slow

ALGORITHMS = [
    "joker",
    "joker",
    "rand1 np=10",
    "rand1 np=10 updating=generational",
    "shade",
    "random",
]


def sample_explore(choose):
    return {
        "problem": choose(["himmelblau", "rastrigin", "ellipsoid", "formula"]),
        "dimensions": choose([2, 2, 30]),
        "method": choose(["rand1", "joker-dither", "rand2-jde"]),
        "np": choose([6, 30]),
        "f": choose([0.1, 0.2534, 0.8]),
        "generations": choose([1, 20, 150]),
        "pinned": choose(["", "rand1 np=200 cr=0.1"]),
        "start": choose(["anywhere", "middle"]),
    }


def sample_explore_real(choose):
    return {
        "problem": choose(["himmelblau", "sphere", "formula"]),
        "dimensions": choose([2, 2, 5]),
        "method": choose(["rand1", "jade", "shade", "lshade", "random"]),
        "generations": choose([1, 30]),
        "shift": choose([0, 0.6]),
        "boundary": choose(["usual", "reflect"]),
        "pinned": choose(["", "lshade np=20", "random np=30"]),
        **choose([{"constraints": "x*y >= 1"}, {"integers": "x"}, {"noise": 2}]),
    }


def sample_apply(choose):
    return {
        "view": choose(["fit", "design"]),
        "problem": choose(["boxbod", "eckerle4", "mgh09"]),
        "model": choose(["", "", "a*exp(-b*x)+c"]),
        "design": choose(["vessel", "spring"]),
        "method": choose(["rand1", "rand1", "shade", "lshade", "lshade-restarts", "cmaes"]),
        "budget": choose([600, 3000]),
    }


def sample_compare_suite(choose):
    return {
        "problem": "suite",
        "dimensions": choose([2, 5]),
        "budget": 400,
        "contenders": "; ".join(choose([*ALGORITHMS, "lshade"]) for _ in range(choose([2, 3]))),
        "runs": choose([1, 5]),
    }


def sample_network(choose):
    return {
        "method": choose(["rand1", "joker-jitter"]),
        "np": choose([5, 30]),
        "holdout": choose([0, 0.3]),
        "hidden": choose([1, 4]),
        "runs": choose([1, 4, 7]),
    }


def sample_spirals(choose):
    return {
        "view": choose(["train", "versus", "map", "map", "race"]),
        "method": choose(["rand1", "shade", "pso"]),
        "problem": choose(["spirals", "moons"]),
        "generations": choose([10, 40]),
        "map_budget": 200,
        "repeats": choose([1, 2]),
        "runs": choose([1, 5]),
    }


def sample_compare(choose):
    return {
        "view": choose(["curves", "curves", "target", "repeats"]),
        "problem": choose(["cancer", "sphere", "rastrigin", "formula"]),
        "dimensions": 2,
        "budget": choose([200, 6000]),
        "contenders": "; ".join(choose(ALGORITHMS) for _ in range(choose([2, 3, 5]))),
        "runs": choose([1, 4, 9]),
        "repeats": 4,
    }


def sample_tune(choose):
    return {
        "view": choose(["watch", "beat", "beat"]),
        "challenged": choose([False, True]),
        "problem": choose(["cancer", "sphere"]),
        "also": choose(["none", "rastrigin"]),
        "other": choose(["xor", "xor", "ackley"]),
        "method": choose(["joker", "shade"]),
        "dimensions": 2,
        "np": choose([10, 44]),
        "budget": 100,
        "restarts": choose([1, 3]),
        "samples": 2,
        "runs": 2,
    }


def sample_pareto(choose):
    return {
        "view": choose(["run", "run", "sorting", "weights"]),
        "problem": choose(["bowls", "zdt2", "truss", "formulas"]),
        "method": choose(["gde3", "nsga2", "moead"]),
        "np": choose([6, 20]),
        "generations": choose([1, 12]),
        "generation": choose([1, 5]),
        "weight": choose([0.2, 0.7]),
    }


STATE_SAMPLERS = {
    "explore": sample_explore,
    "explore_real": sample_explore_real,
    "network": sample_network,
    "spirals": sample_spirals,
    "apply": sample_apply,
    "compare": sample_compare,
    "compare_suite": sample_compare_suite,
    "tune": sample_tune,
    "pareto": sample_pareto,
}


PARETO_CHECK_NAMES = {"non-dominated set": "front", "candidates": "sorting"}


def parse_numbers(text):
    matches = re.findall(r"-?\d[\d,]*(?:\.\d+)?(?:e[-+]?\d+)?", text.replace("−", "-"))
    return [float(number.replace(",", "")) for number in matches]


def contains_number(text, value):
    return any(number == pytest.approx(value, rel=0.006, abs=0) for number in parse_numbers(text))


def check_runs(page, runs, printed):
    by_name = runs.groupby("contender", sort=False)["fitness"]
    [seeds] = set(by_name.size())
    assert set(by_name.median()) <= set(printed)
    panel = "standings" if page.name == "network" else "table"
    header, *rows = get_table_cells(page, panel)
    column = next(
        index for index, title in enumerate(header) if title.startswith(("median", "MSE"))
    )
    for row in rows:
        median = by_name.median()[re.sub(r"^\d+\. ", "", row[0])]
        is_below_precision = row[column].startswith("<") and median < parse_numbers(row[column])[0]
        assert is_below_precision or contains_number(row[column], median)
    if page.values.get("view") == "repeats":
        return
    assert re.search(
        rf"\b{seeds} (of \d+ )?seed",
        get_panel_text(page, "standings" if panel != "table" else "verdict"),
    )
    if leader := re.match(r"(.*) leads after", get_panel_text(page)):
        assert by_name.median()[leader[1]] <= by_name.median().min() + 1e-8
        assert rows[0][0] == f"1. {leader[1]}" and rows[1][0].startswith("2.")
    if " tie after" in get_panel_text(page):
        assert np.diff(np.sort(by_name.median()))[0] <= 1e-8


def check_generations(page, table, printed):
    last = table.iloc[-1]
    assert page.player.scene.frames[-1].startswith(f"Generation {last['generation']:,.0f} of")
    assert f"{last['evaluations']:,.0f} evaluations" in page.player.scene.frames[-1]
    if page.name == "explore":
        assert last["best"] in printed
        assert get_panel_text(page).startswith("Solved") or contains_number(
            get_panel_text(page), last["best"]
        )
    elif page.name == "apply":
        assert last["best"] in printed
        assert contains_number(
            get_panel_text(page), last["best"]
        ) or "no feasible" in get_panel_text(page)
        problem = page.results[0].setup.problem
        minimum = problem.minimum or getattr(problem, "published_fitness", None)
        assert not minimum or ("reaches" in get_panel_text(page)) <= (
            last["best"] <= minimum * 1.0001
        )
    elif page.name == "pareto":
        assert last["hypervolume"] in printed
        if page.values["view"] == "run" and last["hypervolume"]:
            assert contains_number(get_panel_text(page), last["hypervolume"])
            assert parse_numbers(get_panel_text(page))[0] == last["non_dominated"]
    elif page.name == "network":
        assert contains_number(get_panel_text(page, "network"), last["best"])
    else:
        assert last["best"] in printed
        assert f"{round(194 * (1 - last['error_rate']))} of 194 right" in get_panel_text(
            page, "surface"
        )


def check_front(page, table, printed):
    objectives = table[["f1", "f2"]].to_numpy()
    assert moocore.is_nondominated(objectives).all()
    assert np.isclose(objectives.ravel()[:, None], printed, atol=1e-6).any(axis=1).all()


def check_sorting(page, table, printed):
    assert table["survives"].sum() == page.values["np"]
    [first_headline] = page.player.scene.panels["verdict"].rows.values[0]
    assert parse_numbers(first_headline.cells[0][0].text)[0] == len(table)


def check_local_method(page, table, printed):
    best = table["best"].iloc[-1]
    [row] = [row for row in get_table_cells(page) if row[0].startswith("Local")]
    assert best in printed and contains_number(row[1], best)
    assert "gets there" in get_panel_text(page) or contains_number(get_panel_text(page), best)


def check_suite(page, table, printed):
    [seeds] = set(table.groupby(["problem", "contender"]).size())
    assert re.search(rf"8 problems and {seeds} (of \d+ )?seed", get_panel_text(page))
    _, *rows = get_table_cells(page)
    ranks = [float(row[2]) for row in rows]
    assert ranks == sorted(ranks) and np.mean(ranks) == pytest.approx((len(rows) + 1) / 2, abs=0.01)
    assert rows[0][0] in get_panel_text(page).partition("best mean rank")[0]
    for name, _, rank, tally, targets, solved in rows:
        errors = table[table["contender"] == name]["fitness"].to_numpy()
        assert targets == f"{np.mean(errors[:, None] <= np.logspace(2, -8, 51)):.0%}"
        assert solved == f"{np.sum(errors <= 1e-8)} of {8 * seeds}"
        assert rank in {f"{number:.2f}" for number in printed}
        assert sum(parse_numbers(tally + " ")) in (0, 8)


def check_map(page, table, printed):
    runs = table.groupby(list(table.columns[:2])).size()
    [run_count] = set(runs)
    assert re.search(rf"of {run_count} runs?\b", get_panel_text(page, "map"))
    assert (f"Only {len(runs)} of 121" in get_panel_text(page, "map")) == (len(runs) < 121)


def check_candidates(page, table, printed):
    [winner] = table[table["winner"]].itertuples()
    assert winner.mean_fitness == table[table["accepted"]]["mean_fitness"].min()
    assert winner.mean_fitness == pytest.approx(
        min(printed, key=lambda number: abs(number - winner.mean_fitness))
    )
    if "LUS is ahead" in get_panel_text(page) or "Yours" in get_panel_text(page):
        return
    assert f"NP {winner.np}," in get_panel_text(page)
    assert f"restart {winner.restart}," in get_panel_text(page)
    assert contains_number(get_panel_text(page), winner.mean_fitness)
    assert len(page.player.scene.frames) == len(table)
    if np.isnan(winner.fresh_fitness):
        assert f"tried {len(table)} candidate" in get_panel_text(page)
    else:
        assert contains_number(get_panel_text(page), winner.fresh_fitness)
        assert winner.fresh_fitness in printed


def check_scores(page, table, printed):
    fresh = table.set_index("entry")["fresh"]
    assert set(fresh) <= set(printed)
    assert get_panel_text(page).startswith(fresh[["Yours", "LUS"]].idxmin() + " is ahead")
    assert contains_number(get_panel_text(page), fresh["Yours"])
    assert contains_number(get_panel_text(page), fresh["LUS"])
    assert all(contains_number(row[3], fresh[row[0]]) for row in get_table_cells(page)[1:])


def check_tries(page, table, printed):
    for score in table.iloc[-1][["tuning", "fresh"]]:
        assert score in printed and contains_number(get_panel_text(page), score)


def check_repeats(page, table, printed):
    assert get_panel_text(page).startswith(f"{table['clear'].sum()} of {len(table)} comparison")
    assert printed[-1] == table["clear"].sum()


@pytest.mark.parametrize("stopped", [False, True], ids=["finished", "stopped"])
@pytest.mark.parametrize("draw", range(6))
@pytest.mark.parametrize("state", STATE_SAMPLERS)
def test_page_outputs_agree_in_random_state(state, draw, stopped, monkeypatch):
    monkeypatch.setattr("detutor.experiments.history.REPORT_INTERVAL_SECONDS", 0 if stopped else 9)
    rng = random.Random(f"{state} {draw} {stopped}")
    values = STATE_SAMPLERS[state](rng.choice) | {"seed": rng.randrange(1000)}
    page = PAGES[state.partition("_")[0]](**values).wait()
    if stopped:
        cancel_after_updates(rng.choice([3, 8, 20, 45, 150, 300]), page, seed=values["seed"] + 1)
    assert page.status.error == ""
    if page.name == "pareto":  # its downloads are those of the frame on show
        page.player.cursor = create_cursor()
    tables = read_csv_downloads(page)
    if not tables:  # cancelled before the first result
        return
    printed = collect_script_numbers(page)
    for name, table in tables.items():
        check_name = PARETO_CHECK_NAMES.get(name, name) if page.name == "pareto" else name
        if check := globals().get(f"check_{check_name.replace(' ', '_')}"):
            check(page, table, printed)
    text = " ".join(get_panel_text(page, panel) for panel in page.player.scene.panels)
    assert not re.search(r"\b1 (run|seed|evaluation|candidate)s|e\+0[0-6]|\bnan\b|\binf\b", text)

    app = App(page.share.build_query())
    reloaded = read_csv_downloads(app.pages[app.current_page_name])
    for name, table in tables.items():
        if name.startswith("generations"):  # a shorter run has its snapshots at other times
            assert table.iloc[-1].equals(reloaded[name].iloc[-1])
        elif name == "map" and (len(table) < 121 or page.name == "tune"):  # the link completes it
            assert len(table.merge(reloaded[name])) == len(table)
        else:
            nonempty_columns = table.dropna(axis=1, how="all")
            assert nonempty_columns.equals(reloaded[name][nonempty_columns.columns])
