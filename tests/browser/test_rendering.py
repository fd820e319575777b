"""Canvas pixels for each mark type, at coordinates that the library computes."""

from xml.etree import ElementTree

import numpy as np
import pytest

import detutor
from detutor.scenes import colours

pytestmark = pytest.mark.on_the_site_too

# Only the scales come from the page. The expected content comes from the library.
READ_PIXELS_SCRIPT = """([name, points, radius]) => {
  const player = [...document.querySelectorAll(".dt-player")].find((e) => e.offsetParent).player;
  const { canvas, area } = player.grid.panels.get(`${name} plot`);
  const side = 2 * radius + 1;
  return points.map(([x, y]) => [...canvas.getContext("2d").getImageData(
    Math.floor(area.x(x)) - radius, Math.floor(area.y(y)) - radius, side, side).data]);
}"""
EXPLORE_SETUP = detutor.setup(
    "himmelblau", "rand1", {"np": 10, "cr": 0.5, "f": 0.7}
).for_generations(100)
EXPLORE_QUERY = "np=10&cr=0.5&f=0.7&seed=276"


def read_pixels(tab, panel, points, radius=0):
    channels = tab.page.evaluate(
        READ_PIXELS_SCRIPT, [panel, np.asarray(points, float).tolist(), radius]
    )
    return np.reshape(channels, (len(points), -1, 4))[..., :3]


def has_colour(tab, panel, points, colour, radius=1, tolerance=45):
    expected_rgb = list(bytes.fromhex(colour[1:]))
    differences = np.abs(read_pixels(tab, panel, points, radius) - expected_rgb)
    return (differences.max(axis=2) < tolerance).any(axis=1)


def test_population_surface_and_curve_match_recorded_run(app, tab):
    history = detutor.record(EXPLORE_SETUP, 276)
    tab.open(app.build_url(f"{EXPLORE_QUERY}&trails=false&at=0,generation,0"))
    initial_population, later_population = history.agents[0], history.agents[20]
    assert has_colour(tab, "landscape", initial_population, colours.INK).all()
    assert not has_colour(tab, "landscape", later_population, colours.INK).all()
    low_and_high_pixels = read_pixels(tab, "landscape", [(-3.4, -3.0), (5.8, 5.8)])
    low_brightness, high_brightness = low_and_high_pixels[:, 0].sum(axis=1)
    assert low_brightness > high_brightness + 150 and high_brightness < 600
    curve = np.column_stack([history.generation, history.best_fitness])[5:95:10]
    assert has_colour(tab, "fitness", curve, colours.RED).all()
    assert not has_colour(tab, "fitness", curve * (1, 1e-3), colours.RED).any()

    cursor = [(20, history.best_fitness[70])]
    assert read_pixels(tab, "fitness", cursor, 1).min() > 200
    for _ in range(20):
        tab.page.keyboard.press("ArrowRight")
    tab.page.get_by_text("Generation 20 of").wait_for()
    tab.wait_until_idle()
    assert read_pixels(tab, "fitness", cursor, 1).min() < 170
    assert has_colour(tab, "landscape", later_population, colours.INK, radius=3).mean() > 0.7


def test_overlays_draw_trails_and_rejected_trials(app, tab):
    history = detutor.record(EXPLORE_SETUP, 276, trials=True)
    moved = np.abs(history.agents[1] - history.agents[0]).max(axis=1) > 1
    halfway = history.agents[:2, moved].mean(axis=0)
    rejected = history.trials.vectors[1][~history.trials.accepted[1]]

    def measure_brightness(overlays):
        tab.open(app.build_url(f"{EXPLORE_QUERY}&{overlays}&at=1,generation,0"))
        return [
            read_pixels(tab, "landscape", points, 2).sum(axis=(1, 2))
            for points in (halfway, rejected)
        ]

    plain, overlaid = measure_brightness("trails=false"), measure_brightness("tried=true")
    assert len(halfway) and len(rejected)
    assert all((dark < light - 200).all() for dark, light in zip(overlaid, plain, strict=True))


def test_arrow_runs_from_base_to_mutant_and_click_is_ignored(app, tab):
    generation = detutor.replay(EXPLORE_SETUP, 276, 1)
    base, mutant = (
        generation.population[generation.trials.indices[0, 2]],
        generation.trials.mutant[0],
    )
    arrow_points = base + np.linspace(0.3, 0.7, 4)[:, None] * (mutant - base)
    tab.open(app.build_url(f"{EXPLORE_QUERY}&at=0,phase,1"))
    assert not has_colour(tab, "landscape", arrow_points, colours.MUTANT).any()
    for phase in ("difference", "mutant"):
        tab.find_button("Step forward").click()
        tab.page.get_by_text(f"trial 1 of 10 · {phase}").wait_for()
    tab.wait_until_idle()
    assert has_colour(tab, "landscape", [*arrow_points, mutant], colours.MUTANT).all()
    previous_text = tab.get_panel_text("numbers")
    tab.find("[data-panel=landscape] .dt-panel-body > canvas").click()
    assert tab.wait_until_idle().get_panel_text("numbers") == previous_text


def test_candidate_bars_are_coloured_by_acceptance(app, tab):
    tab.open(app.build_url("page=tune&restarts=1&samples=4&runs=2&budget=300"))
    tuning = detutor.tune(
        detutor.setup("cancer", "joker", budget=300), 0, detutor.Protocol(1, 4, 2)
    )
    bar_points = [(k + 1, 0.05) for k in range(12)]
    accepted = [candidate.sample.accepted for candidate in tuning.candidates]
    assert has_colour(tab, "stacks", bar_points, colours.GREEN).tolist() == accepted


def test_double_click_uses_one_guess_and_labels_its_fitness(app, tab):
    tab.open(app.build_url("blind=true"))
    with tab.expect_redraw():
        tab.find("canvas.dt-clickable").dblclick(position={"x": 250, "y": 200}, delay=60)
    assert "14 evaluations left" in tab.get_panel_text("verdict")
    tab.open(app.build_url("blind=true&guesses=1,1"))
    assert has_colour(tab, "landscape", [(1, 1.5)], colours.INK, radius=9).all()


@pytest.mark.parametrize(
    ("query", "panel_title", "expected_texts"),
    [
        ("page=compare&runs=3", "Cancer: median", ["Joker Dither", "NP 47", "3 runs", "699 rows"]),
        ("page=network", "Cancer: median", ["Textbook DE", "Backprop", "Generation 33 of 33"]),
        (
            "pinned=joker&at=7,generation,0",
            "Diversity",
            ["Himmelblau", "pinned", "Generation 7 of"],
        ),
        (
            "page=compare&runs=2&contenders=current-to-best1-jitter+np=10+crossover=exp;"
            "current-to-best1-jitter+updating=generational;pso",
            "Every run",
            ["current-to-best/1", "generational"],
        ),
    ],
)
def test_svg_export_contains_title_legend_and_settings(
    app, tab, tmp_path, query, panel_title, expected_texts
):
    tab.open(app.build_url(query)).find_button("Share").click()
    select = tab.page.get_by_label("Which picture")
    select.select_option(label=select.get_by_text(panel_title).first.inner_text())
    svg = ElementTree.parse(tab.download("SVG", tmp_path))
    text = " ".join(node.text or "" for node in svg.iter())
    assert all(expected in text for expected in expected_texts) and "…" not in text


def test_link_value_keeps_full_precision(app, tab):
    tab.open(app.build_url("f=0.2534&cr=0.5712"))
    tab.type_value("np", 12)
    assert "cr=0.5712&f=0.2534" in tab.page.url
    assert "Exactly 0.2534" in tab.find(".dt-set-f").inner_text()
