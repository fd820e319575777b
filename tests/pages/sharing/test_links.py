import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from detutor.core.parameters import (
    Choice,
    Number,
    ObjectSetting,
    Switch,
    TextSetting,
    get_default_values,
)
from detutor.pages.registry import PAGE_SETTINGS
from detutor.pages.sharing import links

FIELD_NAMES = st.sampled_from(
    ["page", "np", "f", "at", "hide", "v", "own", "tune.runs", "x.y", "formula"]
)


def create_value_strategy(setting):
    match setting:
        case Number(is_integer=True):
            return st.integers(setting.low, setting.high)
        case Number():
            return st.floats(setting.low, setting.high)
        case Choice():
            return st.sampled_from(list(setting.options))
        case Switch():
            return st.booleans()
        case TextSetting():
            return st.text(max_size=12).map(str.strip)


def test_parse_query_drops_truncated_value_with_warning():
    query = "page=compare&v=3&runs=3&x=".ljust(links.MAX_QUERY_LENGTH - 8, "x") + "&seed=12345"
    link = links.parse_query(query, PAGE_SETTINGS)
    assert link.states["compare"].values == {"runs": 3} and "too long" in link.warning


@pytest.mark.slow
@given(st.sampled_from(list(PAGE_SETTINGS)), st.sampled_from(list(PAGE_SETTINGS)), st.data())
def test_link_and_settings_file_round_trip_any_values(page, other, data):
    def draw_values(name):
        settings = [
            setting for setting in PAGE_SETTINGS[name] if not isinstance(setting, ObjectSetting)
        ]
        return data.draw(
            st.fixed_dictionaries(
                {setting.name: create_value_strategy(setting) for setting in settings}
            )
        )

    cursor = {"frame": 3, "unit": "phase", "step": 9}
    states = {name: links.PageState(draw_values(name), cursor, ("seed",)) for name in (other, page)}
    parsed = links.parse_query(
        links.format_query(links.Link(page, states), PAGE_SETTINGS), PAGE_SETTINGS
    )
    assert (parsed.page, parsed.ignored) == (page, [])
    for name, state in states.items():
        default_values = get_default_values(PAGE_SETTINGS[name])
        assert default_values | parsed.states[name].values == default_values | state.values
        assert (parsed.states[name].cursor, parsed.states[name].hidden_names) == (cursor, ("seed",))
    content = links.format_settings_file(page, states[page].values, cursor, PAGE_SETTINGS[page])
    assert (
        links.parse_settings_file(content.encode(), PAGE_SETTINGS).states[page].values
        == states[page].values
    )


@given(
    st.lists(st.tuples(FIELD_NAMES, st.text(max_size=8) | st.sampled_from(["nan", "1e999", "-1"])))
)
def test_parse_query_returns_valid_values_for_any_input(pairs):
    link = links.parse_query("&".join(f"{name}={value}" for name, value in pairs), PAGE_SETTINGS)
    for page, state in link.states.items():
        settings = {setting.name: setting for setting in PAGE_SETTINGS[page]}
        assert all(settings[name].validate(value) == value for name, value in state.values.items())


def test_parse_query_keeps_valid_fields_and_reports_invalid_ones():
    link = links.parse_query("page=network&np=5000&f=0.4&colour=red&token=secret", PAGE_SETTINGS)
    assert link.states["network"].values == {"f": 0.4}
    assert "5000" in link.warning and "colour" in link.warning and "secret" not in link.warning


@pytest.mark.parametrize(
    "stored", [[], {"target": 1}, {"kinds": ["a"]}, {"header": "yes"}, {"decimal": []}, {"x": 1}]
)
def test_parse_query_reports_invalid_corrections(stored):
    link = links.parse_query(f"page=network&v=3&upload={json.dumps(stored)}", PAGE_SETTINGS)
    assert link.states["network"].corrections is None and "upload must be" in link.warning
