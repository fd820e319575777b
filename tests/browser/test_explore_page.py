import pytest

import detutor

pytestmark = pytest.mark.on_the_site_too


def test_transport_steps_through_trial_phases_in_both_directions(app, tab):
    tab.open(app.build_url())
    tab.click_button("One trial")
    setup = detutor.setup("himmelblau", "rand1", {"np": 10, "f": 0.7, "cr": 0.5})
    trials = detutor.replay(setup, 276, 1).trials
    phases = ["target", "parents", "difference", "mutant", "crossover", "clamp", "selection"]
    text_by_phase = {}
    for phase in phases:
        tab.page.get_by_text(f"trial 1 of 10 · {phase}").wait_for()
        text_by_phase[phase] = (
            tab.get_panel_text("numbers"),
            tab.find(".dt-code .dt-highlighted").inner_text(),
        )
        tab.page.keyboard.press("ArrowRight")
    tab.page.get_by_text("trial 2 of 10 · target").wait_for()
    assert (
        "({:.2f}, {:.2f})".format(*trials.mutant[0]).replace("-", "−") in text_by_phase["mutant"][0]
    )
    assert f"{trials.fitness[0]:.5g} <" in text_by_phase["selection"][0]
    assert len({highlighted_line for _, highlighted_line in text_by_phase.values()}) == 7
    for phase in reversed(phases):
        tab.page.keyboard.press("ArrowLeft")
        tab.page.get_by_text(f"trial 1 of 10 · {phase}").wait_for()
        assert tab.get_panel_text("numbers") == text_by_phase[phase][0]

    tab.find_button("generation").click()
    tab.page.keyboard.press("Space")
    tab.find_button("Pause").wait_for()
    tab.page.keyboard.press("Space")
    tab.find_button("Play").wait_for()


def test_clicked_individual_is_followed_across_generations(app, tab):
    tab.open(app.build_url())
    with tab.expect_redraw():
        tab.find("[data-panel=landscape] canvas.dt-clickable").click()
    tab.find_button("trial").click()
    tab.page.get_by_text("Generation 4 · trial").wait_for()
    trial = tab.position_label.split("·")[1]
    tab.find_button("Step forward").click()
    tab.page.get_by_text(f"Generation 5 ·{trial}").wait_for()


def test_blind_search_is_revealed_after_last_guess(app, tab):
    tab.open(app.build_url())
    tab.click_button("Blind search")
    tab.type_value("allowed", 5)
    for k in range(5):
        assert tab.get_panel_text("verdict").startswith(f"{5 - k} evaluation")
        with tab.expect_redraw():
            tab.find("canvas.dt-clickable").click(position={"x": 150 + 50 * k, "y": 200})
    assert "Random search" in tab.get_panel_text("verdict")


def test_explore_page_has_no_layout_errors(app, tab):
    def check_layouts():
        for size in (1920, 1080), (390, 844), (1366, 768):
            assert tab.resize(*size).find_layout_errors() == [], size

    tab.open(app.build_url())
    check_layouts()
    tab.click_button("Rotation and CR")
    check_layouts()
    tab.click_button("One trial")
    tab.find_button("trial").click()
    tab.page.get_by_text("· selection").wait_for()
    check_layouts()


def test_niching_example_counts_minima(app, tab):
    tab.open(app.build_url())
    tab.click_button("Niching")
    tab.page.get_by_text("holds 4 of the 4 global minima").wait_for()
    assert "ends on 1 of the 4 global minima" in tab.get_panel_text("pinned_verdict")
