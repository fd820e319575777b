"""The Explore scene of a run."""

import numpy as np
import pytest
from page_inspection import (
    get_panel,
    get_panel_text,
)

from detutor.pages.apply import ApplyModel
from detutor.pages.explore_examples import REAL_PROBLEMS
from detutor.ui.pages.explore import ExplorePage

EXAMPLES = {example.title: example.values for example in (*REAL_PROBLEMS, *ApplyModel.examples)}


def test_pinned_run_shares_frames_with_current_run():
    page = ExplorePage(problem="sphere", dimensions=30, pinned="rand1 np=200", generations=300)
    current, pinned = page.wait().results
    assert len(current) < 301 and current.generation.tolist() == pinned.generation.tolist()
    assert len(get_panel(page, "pinned").marks[2]["levels"].values) == len(page.player.scene.frames)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("title", "changes", "verdict"),
    [
        ("Constraints", {}, "Solved. It reached 2 "),
        ("Penalty", {}, "Ends outside. The leading individual breaks the constraints by 1,"),
        ("Penalty", {"penalty": 4}, "Solved. It reached 2 "),
        ("Integers", {}, "Solved. It reached 0 "),
        ("Noise", {}, "Misled by noise."),
        ("Constraints", {"constraints": "x > 9"}, "Infeasible."),
        ("Constraints", {"method": "random"}, "Guessing."),
    ],
)
def test_verdict_matches_example(title, changes, verdict):
    page = ExplorePage(**EXAMPLES[title] | changes)
    assert sum(get_panel_text(page.set(seed=seed)).startswith(verdict) for seed in range(5)) >= 4


def test_clamping_puts_more_trials_on_bounds_than_reflection():
    page = ExplorePage(**EXAMPLES["Bounds"]).wait()
    reflected, clamped = (np.mean(abs(run.trials.vectors[1:4]) == 500) for run in page.results)
    assert clamped > 0.2 > 0.04 > reflected and "repaired" in page.player.scene.panels


def test_contour_map_shades_infeasible_region():
    image = get_panel(ExplorePage(problem="sphere", constraints="y >= x + 2"), "landscape").marks[0]
    x, y = np.meshgrid(np.linspace(-5, 5, 181), np.linspace(5, -5, 181))
    is_off_boundary = abs(y - x - 2) > 1e-9
    assert ((image["levels"] >= 128) == (y < x + 2))[is_off_boundary].all()
