"""The matplotlib renderer, on the scenes of all pages."""

import pytest

from detutor.export.matplotlib_renderer import MARK_RENDERERS, render_png, render_scene
from detutor.scenes.primitives import MARK_FIELDS
from detutor.ui.app import PAGES


@pytest.mark.slow
@pytest.mark.parametrize(
    ("page", "values"),
    [
        ("explore", {"tried": True, "follow": 2}),
        ("network", {"runs": 2}),
        ("spirals", {"generations": 20}),
        ("explore", {"method": "lshade", "constraints": "x > 1", "generations": 5}),
        ("apply", {"budget": 400}),
        ("apply", {"budget": 400, "view": "design", "design": "spring"}),
        ("pareto", {"generations": 3, "selected": "decision 0 0"}),
        ("pareto", {"generations": 3, "problem": "truss"}),
        ("pareto", {"view": "sorting"}),
        ("compare", {"runs": 2}),
        ("compare", {"runs": 1, "problem": "suite", "budget": 200}),
        ("tune", {"restarts": 1, "samples": 2, "runs": 2, "budget": 100}),
    ],
)
def test_render_scene_draws_every_panel(page, values):
    scene = PAGES[page](**values).wait().player.scene
    figure = render_scene(scene, frame=1)
    assert MARK_RENDERERS.keys() == MARK_FIELDS.keys() and render_png(figure)
    assert [bool(axes.has_data() or axes.texts or axes.tables) for axes in figure.axes] == [
        True
    ] * len(scene.panels)
