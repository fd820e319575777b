"""Numbers in accounting formats."""

import numpy as np
import pytest

from detutor.datasets.number_parsing import parse_number
from detutor.datasets.tables import parse_table

# (positive, negative) templates, as spreadsheets write them
FORMATS = [
    ("{:.1f}", "({:.1f})"),
    ("{:,.2f} ", "({:,.2f})"),
    ("${:,.2f}", "(${:,.2f})"),
    (" $ {:,.2f} ", " $ ({:,.2f})"),
    ("£{:.2f}", "-£{:.2f}"),
    ("{:.0f}", "({:.0f})"),
    ("{:.0f}%", "({:.0f}%)"),
]


def read_rows(rows):
    text = "".join(",".join(f'"{cell}"' for cell in row) + "\n" for row in rows)
    return parse_table(text.encode(), "t.csv")


@pytest.mark.parametrize("has_header", [True, False])
@pytest.mark.parametrize("templates", FORMATS)
def test_parentheses_are_read_as_negative_numbers(templates, has_header):
    rng = np.random.default_rng(0)
    values = (rng.normal(size=(12, 3)) * [3000, 40, 500]).round()
    values[[0, -1]], values[:, 2] = -abs(values[[0, -1]]), -abs(values[:, 2])
    rows = [[templates[int(value < 0)].format(abs(value)) for value in row] for row in values]
    table = read_rows([["profit", "change", "cost"]] * has_header + rows)
    assert [column.numbers.tolist() for column in table.columns.values()] == values.T.tolist()
    assert table.notes == []


@pytest.mark.parametrize(
    ("cell", "decimal", "expected"),
    [("(1.234,5 €)", ",", -1234.5), (" $ -   ", ".", 0), ("- €", ",", 0), ("$-5", ".", -5)]
    + [(cell, ".", np.nan) for cell in ("(-5)", "(5", "(a)", "()", "-", "(1) (2)")],
)
def test_parse_number_reads_only_complete_accounting_numbers(cell, decimal, expected):
    assert parse_number(cell, decimal) == pytest.approx(expected, nan_ok=True)


@pytest.mark.parametrize("titles", [[], [["x", "y"]]])
def test_row_of_column_numbers_is_not_data(titles):
    table = read_rows([*titles, ["(1)", "(2)"], *([k / 4, k * k / 8] for k in range(8))])
    assert list(table.columns) == (titles[0] if titles else ["(1)", "(2)"])
    assert [len(column.numbers) for column in table.columns.values()] == [8, 8]


def test_column_of_item_numbers_keeps_its_labels():
    table = read_rows([["x", "answer"], *([k / 4, f"({k % 3 + 1})"] for k in range(12))])
    assert table.columns["answer"].labels == ["(1)", "(2)", "(3)"]
