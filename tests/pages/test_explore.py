import numpy as np
import pytest

import detutor
from detutor.optimizers.de_variants.classic import list_classic_variants
from detutor.pages.explore import build_setups
from detutor.scenes import colours
from detutor.scenes.encoding import EncodedScene, encode_scene
from detutor.scenes.trials.trace import PHASES
from detutor.ui.pages.explore import ExplorePage


@pytest.mark.slow
@pytest.mark.parametrize("dimensions", [2, 5])
@pytest.mark.parametrize("method", list_classic_variants())
def test_explore_draws_every_phase_of_every_variant(method, dimensions):
    page = ExplorePage(method=method, dimensions=dimensions, np=8, generations=3).wait()
    for phase in range(len(PHASES)):
        scene = page.player.scene.steps.explain(1, 4, phase)
        assert [row.style for row in scene.panels["code"].rows].index("highlighted") == phase
        assert encode_scene(scene, EncodedScene()).json["frames"] == [
            f"Generation 2 · trial 5 of 8 · {PHASES[phase]}"
        ]


@pytest.mark.parametrize("updating", ["immediate", "generational"])
def test_explore_arrow_ends_at_mutant_vector(updating):
    page = ExplorePage(method="rand2-jitter", np=8, updating=updating).wait()
    trials = detutor.replay(build_setups(page.values)[0], 0, 3).trials
    for target in range(8):
        marks = page.player.scene.steps.explain(2, target, 3).panels["landscape"].marks
        arrows = [mark for mark in marks if mark["mark"] == "segments"][-1]["xy"]
        assert arrows[-1][2:] == pytest.approx(trials.mutant[target])


def test_pinned_run_keeps_parameters_and_shares_initial_population():
    page = ExplorePage(f=0.3).wait()
    page.get_action_button("Pin this run").click()
    panels = page.set(f=0.9, seed=4).wait().player.scene.panels
    pinned, current = (panels[name].plots[0] for name in ("pinned", "landscape"))
    assert "F 0.3" in pinned.title and "F 0.9" in current.title
    pinned_points, current_points = (
        next(mark for mark in plot.marks if mark.get("label") == "individual")["xy"].values
        for plot in (pinned, current)
    )
    assert np.array_equal(pinned_points[0], current_points[0]) and not np.array_equal(
        pinned_points[1], current_points[1]
    )


def test_get_annotations_marks_critical_f_only_where_formula_applies():
    page = ExplorePage()
    assert "f" not in page.get_annotations(page.values)
    mark = page.get_annotations({**page.values, "updating": "generational", "cr": 1})["f"].mark
    assert mark == (pytest.approx(0.129, abs=0.001), "critical")


@pytest.mark.slow
@pytest.mark.parametrize("formula", ["sqrt(x)*y", "sqrt(-1-x^2)", "1/floor(x)"])
def test_explore_draws_undefined_regions(formula):
    page = ExplorePage(problem="formula", formula=formula, zoom=True, differences=True).wait()
    assert page.status.error == ""
    levels = page.player.scene.panels["landscape"].plots[0].marks[0]["levels"]
    assert (levels == colours.UNDEFINED_LEVEL).mean() > 0.1


@pytest.mark.parametrize(
    ("operators", "expected_sliders"),
    [
        ({"mutate": lambda population: population[0]}, {"np", "cr"}),
        ({"mutate": lambda rows, index, scale: scale * rows[index]}, {"np", "cr", "f"}),
        ({"mutate": lambda population: population[0], "cross": lambda mutant: mutant}, {"np"}),
        ({"mutate": lambda lower: lower, "cross": lambda mutant, f: f * mutant}, {"np", "f"}),
    ],
)
def test_user_variant_has_sliders_only_for_parameters_that_it_reads(operators, expected_sliders):
    page = ExplorePage(method=detutor.variant("mine", **operators), generations=1).wait()
    assert {"np", "cr", "f"}.intersection(page.control_names) == expected_sliders


def test_first_screen_has_no_more_controls_than_release_6c012cc(monkeypatch):
    monkeypatch.setattr(ExplorePage.model_class, "list_supported_user_methods", lambda _: [])
    page = ExplorePage().wait()
    released_controls = ["problem", "np", "cr", "f", "rotation", "Pin this run", "New seed"]
    assert len(page.model.list_main_controls(page.values)) <= len(released_controls)
    assert len(page.example_bar.buttons) <= 8
