"""Released files stay readable. A huge integer, deep nesting or a wrong type gives InputError."""

import json
from contextlib import suppress
from pathlib import Path
from urllib.parse import quote

import pandas as pd
import pytest

import detutor
from detutor.core.parameters import (
    ObjectSetting,
    declare_user_parameter,
    get_default_values,
)
from detutor.pages import course_presets
from detutor.pages.registry import PAGE_SETTINGS
from detutor.pages.settings.algorithms import build_algorithm_setups
from detutor.pages.sharing import links

STORED_DIRECTORY = Path(__file__).with_name("stored")
JSON_VALUES = {
    "400 digits": "9" * 400,
    "5000 digits": "-" + "9" * 5000,
    "depth 900": "[" * 900 + "]" * 900,
    "depth 9": "[" * 9 + "]" * 9,
    "lone surrogate": r'"\ud800"',
    "null": "null",
    "NaN": "NaN",
    "object": '{"a": 1}',
}
with_json_values = pytest.mark.parametrize("text", JSON_VALUES.values(), ids=JSON_VALUES)


def replace_each_value(value):
    """Yield copies of a JSON value, each with one part replaced by "@"."""
    yield "@"
    if isinstance(value, dict):
        for key, item in value.items():
            yield from (value | {key: changed} for changed in replace_each_value(item))
    elif isinstance(value, list) and value:
        yield from ([changed, *value[1:]] for changed in replace_each_value(value[0]))


def list_damaged_files(name, text):
    variants = replace_each_value(json.loads((STORED_DIRECTORY / name).read_bytes()))
    return [json.dumps(variant).replace('"@"', text).encode() for variant in variants]


def create_nested_list(depth):
    value = []
    for _ in range(depth):
        value = [value]
    return value


@with_json_values
def test_load_model_rejects_damaged_file_or_still_predicts(text, tmp_path):
    rows, refusal_count = pd.DataFrame({"size": [1, 9], "colour": ["red", "blue"]}), 0
    files = list_damaged_files("network-1.json", text)
    for content in files:
        (tmp_path / "network.json").write_bytes(content)
        try:
            assert len(detutor.load_model(tmp_path / "network.json").predict(rows)) == 2
        except detutor.InputError:
            refusal_count += 1
    assert refusal_count > 0.8 * len(files)


@pytest.mark.slow
@with_json_values
def test_parse_settings_file_rejects_or_reports_damage(text):
    for content in list_damaged_files("explore-settings-2.json", text):
        with suppress(detutor.InputError):
            link = links.parse_settings_file(content, PAGE_SETTINGS)
            assert link.warning.encode() or b'"at": null' in content


@pytest.mark.slow
@with_json_values
def test_parse_query_returns_valid_link_for_damaged_value(text):
    for page, settings in PAGE_SETTINGS.items():
        names = [setting.name for setting in settings] + ["at", "hide", "upload", "v"]
        for name in names:
            link = links.parse_query(f"page={page}&{name}={quote(text)}", PAGE_SETTINGS)
            assert len(link.warning.encode()) < 500
            assert not links.parse_query(
                links.format_query(link, PAGE_SETTINGS), PAGE_SETTINGS
            ).ignored


@pytest.mark.parametrize(
    "value", [10**400, -(10**5000), create_nested_list(5000)], ids=["400", "5000", "nested"]
)
def test_validate_abbreviates_oversized_value(value):
    settings = {
        setting.name: setting
        for page_settings in PAGE_SETTINGS.values()
        for setting in page_settings
        if not isinstance(setting, ObjectSetting)
    }
    calls = [setting.validate for setting in settings.values()]
    calls.append(lambda value: detutor.setup("sphere", "rand1", {"np": value}))
    calls.append(lambda value: declare_user_parameter("p", (0, 1, value)))
    calls.append(lambda value: detutor.run(detutor.setup("sphere", budget=50), [value]))
    for call in calls:
        with pytest.raises(detutor.InputError) as error:
            call(value)
        assert len(str(error.value).rpartition(", not ")[2]) < 100


@with_json_values
def test_build_algorithm_setups_rejects_invalid_parameter(text):
    with pytest.raises(detutor.InputError):
        build_algorithm_setups(f"rand1 np={text}", detutor.problem("sphere"), 100)


@pytest.mark.parametrize("name", ["5000 digits", "depth 900"])
def test_validate_course_presets_rejects_oversized_value(name, tmp_path, monkeypatch):
    monkeypatch.setattr("detutor.core.course_directory.get_course_directory", lambda: tmp_path)
    (tmp_path / "presets.toml").write_text(f"preset = {JSON_VALUES[name]}")
    with pytest.raises(detutor.InputError, match=r"presets\.toml"):
        course_presets.validate_course_presets(PAGE_SETTINGS)


@pytest.mark.parametrize("page", PAGE_SETTINGS)
def test_stored_settings_parse_and_match_current_defaults(page):
    first_stored = min(STORED_DIRECTORY.glob(f"{page}-settings-*.json"))
    link = links.parse_settings_file(first_stored.read_bytes(), PAGE_SETTINGS)
    assert link.ignored == []
    assert link.states[page].values.items() <= get_default_values(PAGE_SETTINGS[page]).items()


def test_load_model_predicts_with_stored_network():
    model = detutor.load_model(STORED_DIRECTORY / "network-1.json")
    rows = pd.DataFrame({"size": [1, 9, 9], "colour": ["red", "red", "blue"]})
    assert model.predict(rows).tolist() == ["small", "large", "large"]
