import re
import subprocess
import sys

import pytest

from detutor.core.parameters import get_default_values
from detutor.pages.registry import PAGE_MODELS
from detutor.ui.app import PAGES

EXAMPLES = [
    (page_class, example)
    for page_class in PAGES.values()
    for example in page_class.model_class.examples
]


@pytest.mark.parametrize(
    ("page_class", "example"), EXAMPLES, ids=lambda value: getattr(value, "title", value)
)
@pytest.mark.slow
def test_every_example_builds_complete_scene(page_class, example):
    page = page_class(**example.values).wait(120)
    assert page.status.error == ""
    scene = page.player.scene
    assert set(" ".join(scene.grid.areas).split()) - {"."} == set(scene.panels)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("setting", "pattern"),
    [
        ("method", "crowding-de"),
        ("design", "cartpole"),
        ("hidden", r"\(\d+, \d+\)"),
        ("activation", "step"),
        ("activation", r".*\bx\b.*"),
        ("integer_weights", "[1-7]"),
        ("loss", "error-rate"),
        ("loss", r"\(\(.*"),  # a cost matrix
        ("view", "sorting"),
        ("view", "weights"),
        ("problem", "dtlz2"),
        ("problem", "formulas"),
        ("contenders", ".*moead.*nsga2.*"),
        ("contenders", ".*rand-to-best1.*"),
    ],
)
def test_feature_has_preset_in_toolbar(setting, pattern):
    values = (str(example.values.get(setting)) for _, example in EXAMPLES)
    assert any(re.fullmatch(pattern, value) for value in values)


def test_pages_package_imports_no_widgets():
    code = (
        "import importlib, pkgutil, sys, detutor.pages as pages\n"
        "for module in pkgutil.walk_packages(pages.__path__, 'detutor.pages.'):\n"
        "    importlib.import_module(module.name)\n"
        "print({'ipywidgets', 'anywidget', 'detutor.ui'} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "set()"


@pytest.mark.parametrize("model_class", PAGE_MODELS.values())
def test_validate_values_accepts_every_example(model_class):
    for example in model_class.examples:
        model_class.validate_values(get_default_values(model_class.settings) | example.values)
