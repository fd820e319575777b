"""Laboratory and instrument exports give exactly their data, or an error that names a line."""

import io
import itertools
import re
import zipfile

import numpy as np
import openpyxl
import pytest
from hypothesis import given
from hypothesis import strategies as st

import detutor
from detutor.datasets.tables import parse_table
from detutor.errors import InputError

# In these, | stands for the file's separator.
PREAMBLES = [
    [],
    ["Cooling curve, group 4"],
    ["# Logger 3.1", "# rate: 10 Hz, gain: 2", "# 2024-05-01 12:00:03"],
    ["Instrument|UV-1800", "Operator|Kim", "Scans|16", "Slit|1.5", ""],
    ["Date:|2024-05-01", "Points:|12", "Gain:|2"],
    [*(f"Setting {k}|{k}.5" for k in range(40)), "[Data]"],
    [*(f"Option {k}: set to its default value" for k in range(250)), ">>>>>Begin Data<<<<<"],
    ["% exported by the bench meter", "Range|0|10|V", "----------"],
]
SUBHEADERS = [
    [],
    ["s|mV|°C"],
    ["-|-|-"],
    ["(min)|(mol/L)|(K)"],
    ["[s]|[1/cm]|[-]"],
    ["float|float|int"],
    ["continuous|continuous|continuous"],
    ["s|V|K", "double|double|double"],
    ["-----|-----|-----"],
]
FOOTERS = [
    [],
    ["End of data"],
    ["Source: our own measurements|"],
    ["Mean|3.25|7.5", "SD|0.5|1.25"],
    ["", "Points|12", "Operator|Kim", "Finished|12:31:07"],
    ["# stopped by the user at 12.5 s"],
    ["12 rows exported"],
    ["Measured on 1 May, in room 3, by group 4"],
    [">>>>>End Data<<<<<", *(f"Setting {k}|{k}" for k in range(30))],
    ["Temperature|25.0"],
]
FORMATS = [(",", "."), (";", ","), ("\t", "."), ("\t", ","), (" ", "."), (" ", ",")]
NAMES = ["time", "signal", "temperature"]


def generate_export(rng):
    """Return a file's bytes, its data, and its column names if it has a header."""

    def choose(options):
        return options[rng.integers(len(options))]

    width, (separator, decimal) = choose([2, 2, 3]), choose(FORMATS)
    data = rng.uniform(-20, 90, (choose([6, 12, 300]), width)).round(2)
    data[:, 0] = np.arange(len(data)) * choose([0.25, 5])
    body = ["|".join(f"{value:g}".replace(".", decimal) for value in row) for row in data]
    if rng.random() < 0.3:
        body.insert(3, choose(["# lamp changed", "// paused, then resumed", "#4|5"]))
    names = NAMES[:width] if rng.random() < 0.8 else None
    header = ["|".join(line.split("|")[:width]) for line in ["|".join(NAMES), *choose(SUBHEADERS)]]
    footer = ["|".join(line.split("|")[:width]) for line in choose(FOOTERS)]
    lines = [*choose(PREAMBLES), *(header if names else []), *body, *footer, ""]
    text = choose(["\n", "\r\n"]).join(lines).replace("|", separator)
    return text.encode() + choose([b"", b"", b"\0" * 512, b"\x1a\0\0"]), data, names


def check_export(content, data, names):
    table = parse_table(content, "export.txt")
    assert np.array_equal(np.column_stack([c.numbers for c in table.columns.values()]), data)
    assert names is None or list(table.columns) == names
    assert table.reread(table.has_header, None).lines.tolist() == table.lines.tolist()
    return table


@pytest.mark.slow
def test_generated_exports_give_their_data_to_curves_and_networks():
    rng = np.random.default_rng(0)
    for _ in range(60):
        content, data, names = generate_export(rng)
        table = check_export(content, data, names)
        if data.shape[1] == 2:
            assert np.array_equal(detutor.curve(table, "a*x + b").data, data)
        assert table.split(0)[0].inputs.shape == (len(data), data.shape[1] - 1)


def build_csv(*lines, header="dose,response"):
    return "\n".join([header, *lines, ""]).encode()


ROWS = [f"{k / 2},{k * k / 4 + 0.1}" for k in range(10)]
SAMPLES = [f"sample {k},{k * 1.5},{k * k}.5" for k in range(10)]


def test_removed_lines_are_reported():
    table = parse_table(b"# run 4\n" + build_csv("mg,mV", *ROWS, "Mean,7.2"), "t.csv")
    assert table.notes == ["Not part of the table: lines 1, 3, 14."]
    assert table.lines.tolist() == list(range(4, 14))


@pytest.mark.parametrize(
    "invalid_row", ["1O,3.5", "about 5,3.5", "2.5,3.S", "2.5,overflow", "2.5", "1,2,3", "2.5;3"]
)
@pytest.mark.parametrize("index", [0, 5, 10])
def test_invalid_row_is_rejected_with_its_line(invalid_row, index):
    content = build_csv(*ROWS[:index], invalid_row, *ROWS[index:])
    with pytest.raises(InputError, match=f"line {index + 2} "):
        parse_table(content, "t.csv").apply_overrides("response").split(0)


@pytest.mark.parametrize(
    ("header", "lines", "row_count"),
    [
        ("name,mass,volume", [*SAMPLES, "Average,6.75,29"], 10),
        ("name,mass,volume", [",g,mL", *SAMPLES], 10),
        ("name,mass,volume", [*SAMPLES, "control,6.75,29"], 11),
        ("name,mass,volume", [f"#{line}" for line in SAMPLES], 10),
        ("statistic,value", [f"{label},{k}" for k in range(5) for label in ("sum", "mean")], 10),
        ("company,x,y", ["3M,1,2", "7up,2,3", "4imprint,4,5", *SAMPLES], 13),
        ("card,value", [f"{card},{k}" for k, card in enumerate([*range(2, 11), *"JQKA"])], 13),
        ("dose,response", [",0.5", "NA,NA", *ROWS, "#N/A,3", "5,"], 14),
        ("dose,response", [*ROWS[:5], "Second series", "dose,response", *ROWS[5:]], 10),
        ("# t (s) U (V)", [line.replace(",", " ") for line in ROWS], 10),
        ("Anode,Cu\n2Theta,Counts", ROWS, 10),
        ("t,V", [f"2024-05-01 12:00:0{k},{k}.5" for k in range(10)] + ["Logging stopped"], 10),
    ],
)
def test_only_annotations_are_removed(header, lines, row_count):
    table = parse_table(build_csv(*lines, header=header), "t.csv")
    assert len(table.lines) == row_count and table.has_header


@pytest.mark.parametrize(
    ("header", "types"),
    [
        ("size,colour,kind", "float,string,string"),
        ("size,colour,kind", "continuous,discrete,discrete\n,,class"),
        ("size,colour,kind", "cm,,"),
        ("colour,kind", "nominal,nominal"),
    ],
)
def test_row_of_types_is_not_a_class(header, types):
    rows = [[f"{k}.5", ["red", "blue"][k % 2], "abc"[k % 3]] for k in range(12)]
    lines = [",".join(row[-len(header.split(",")) :]) for row in rows]
    data = parse_table(build_csv(types, *lines, header=header), "t.csv").split(0)[0]
    assert data.classes == ("a", "b", "c") and data.row_count == 12


def test_prediction_skips_the_same_annotations(tmp_path):
    (tmp_path / "export.csv").write_bytes(b"# run 4\n" + build_csv("mg,mV", *ROWS, "Mean,7.2"))
    (tmp_path / "plain.csv").write_bytes(build_csv(*ROWS))
    problem = detutor.problem(tmp_path / "export.csv")
    model = detutor.model(problem, np.linspace(-1, 1, problem.dimensions))
    with pytest.warns(UserWarning, match="lines 3, 14"):
        predictions = model.predict(tmp_path / "export.csv")
    assert predictions.tolist() == model.predict(tmp_path / "plain.csv").tolist()


def test_parse_table_strips_nul_padding():
    records = [line.encode().ljust(32, b"\0") + b"\r\n" for line in ["dose,response", *ROWS]]
    assert len(parse_table(b"".join(records), "t.dat").lines) == 10
    with pytest.raises(InputError, match="empty"):
        parse_table(b"\0" * 100, "t.dat")


ARFF_HEADER = "@relation t\n@attribute a numeric\n@attribute b {x,y}\n@data\n1,x\n2,y\n"


def test_parse_table_rejects_huge_count_and_sheetless_workbook():
    with pytest.raises(InputError, match="no count 'bool_in='"):
        parse_table(b"bool_in=" + b"9" * 5000, "t.dt")
    content, original = io.BytesIO(), io.BytesIO()
    openpyxl.Workbook().save(original)
    with zipfile.ZipFile(original) as source, zipfile.ZipFile(content, "w") as archive:
        for name in source.namelist():
            archive.writestr(name, re.sub(rb"<sheet [^>]*>", b"", source.read(name)))
    with pytest.raises(InputError, match="not a readable workbook"):
        parse_table(content.getvalue(), "t.xlsx")


FRAGMENTS = [
    *"0123,,;\t \n\n\n\"'{}#%?x\0",
    "1.5",
    "1,5",
    "1e999",
    "Mean",
    "s",
    "float",
    "---",
    "²",
]


@given(
    st.sampled_from(["", ARFF_HEADER, build_csv(*ROWS).decode()]),
    st.lists(st.sampled_from(FRAGMENTS), max_size=30),
)
def test_parse_table_returns_or_raises_input_error(start, fragments):
    for parts in itertools.permutations([start, "".join(fragments)]):
        try:
            data = parse_table("".join(parts).encode(), "t.txt").split(0)[0]
        except InputError:
            continue
        assert np.isfinite(data.inputs).all()
