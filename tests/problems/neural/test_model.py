"""A saved model parses new rows as it parsed its training rows."""

import csv
import datetime
import json
import random
from pathlib import Path

import numpy as np
import openpyxl
import pandas as pd
import pytest
from hypothesis import assume, given, settings
from hypothesis import strategies as st

import detutor
from detutor.datasets.inference import read_input_batches
from detutor.errors import InputError

INPUT_DIRECTORY = Path(__file__).parents[2] / "datasets" / "inputs"


def save_and_load(problem, directory, x=None):
    if x is None:
        x = detutor.run(detutor.setup(problem, "joker", budget=3000)).x
    detutor.model(problem, x).save(directory / "network.json")
    return detutor.load_model(directory / "network.json")


def write_csv(path, rows, separator=","):
    with path.open("w", newline="", encoding="utf-8") as file:
        csv.writer(file, delimiter=separator).writerows(rows)
    return path


def format_number(value, decimal_count, decimal_mark):
    text = f"{value:,.{decimal_count}f}"
    return text.translate(str.maketrans(",.", ".,")) if decimal_mark == "," else text


def generate_cell(column_type, rng, decimal_mark):
    """Return a cell as text, and as the value that pandas or a spreadsheet would hold."""
    if column_type == "thousands":
        value = rng.choice([rng.randrange(1000), rng.randrange(1000, 9999)])
        return format_number(value, 0, decimal_mark), value
    if column_type in ("fractions", "millimetres", "stray words", "grades"):
        decimal_count = rng.choice([1, 3, 3])
        value = round(rng.uniform(1, 90), decimal_count)
        if column_type == "grades":
            value = rng.choice([1.0, 1.5, 1.125])
            return format_number(value, 3 if value == 1.125 else decimal_count, decimal_mark), value
        if column_type == "stray words" and rng.random() < 0.15:
            return (rng.choice(["unknown", "<5", "5 or so"]),) * 2
        return format_number(value, decimal_count, decimal_mark) + (
            " mm" if column_type == "millimetres" else ""
        ), value
    if column_type == "codes":
        code = rng.choice(["01", "02", "03", "2A"])
        return code, int(code) if code.isdecimal() else code
    if column_type == "dates":
        day = datetime.datetime(2020, 5, rng.randint(1, 3))
        return f"{day:%Y-%m-%d}", day
    if column_type == "rare labels":
        return (rng.choice("aaaaaaaabbbbbbbcdef"),) * 2
    return (rng.choice(["red", "Red ", "dark; green", "a, b", "none", "-"]),) * 2


OVERRIDES_BY_COLUMN_TYPE = {
    "thousands": [None, "numeric", "categorical"],
    "fractions": [None, "left out"],
    "millimetres": [None, "categorical"],
    "stray words": ["numeric"],
    "grades": [None, "categorical"],
    "codes": [None, "numeric"],
    "dates": [None],
    "rare labels": [None],
    "labels": [None, "left out"],
}


@pytest.mark.slow
@pytest.mark.filterwarnings("error", "ignore:No training row had")
@settings(max_examples=150)
@given(
    column_types=st.lists(st.sampled_from(list(OVERRIDES_BY_COLUMN_TYPE)), min_size=1, max_size=4),
    separator=st.sampled_from(",;\t"),
    decimal_mark=st.sampled_from(".,"),
    header=st.booleans(),
    regression=st.booleans(),
    holdout=st.sampled_from([0, 0.3]),
    seed=st.integers(0, 10**6),
)
def test_predict_gives_any_subset_of_rows_the_predictions_of_the_full_table(
    tmp_path_factory, column_types, separator, decimal_mark, header, regression, holdout, seed
):
    rng, directory, row_count = random.Random(seed), tmp_path_factory.getbasetemp(), 24
    columns = [
        [
            ("", None) if rng.random() < 0.1 else generate_cell(column_type, rng, decimal_mark)
            for _ in range(row_count)
        ]
        for column_type in column_types
    ]
    kinds = [rng.choice(OVERRIDES_BY_COLUMN_TYPE[column_type]) for column_type in column_types]
    target_index = rng.randint(0, len(column_types))
    target_cells = [
        generate_cell("fractions", rng, decimal_mark) if regression else ("xyz"[k % 3],) * 2
        for k in range(row_count)
    ]
    columns.insert(target_index, target_cells)
    kinds.insert(target_index, None)
    titles = [f"t{k}" for k in range(len(columns))]
    texts, values = (
        [[pair[k] for pair in row] for row in zip(*columns, strict=True)] for k in (0, 1)
    )

    path = write_csv(directory / "full.csv", [titles, *texts] if header else texts, separator)
    overrides = {k: kind for k, kind in enumerate(kinds, 1) if kind}
    table = detutor.read_table(
        path, target_index + 1, header=header, decimal=decimal_mark, kinds=overrides
    )
    assume(table.inputs)
    problem = detutor.problem(table, holdout=holdout)
    x = np.random.default_rng(seed).normal(size=problem.dimensions)
    model = save_and_load(problem, directory, x)

    predictions, inputs = model.predict(path), np.empty((row_count, problem.network.inputs))
    assert len(predictions) == row_count == problem.get_metadata()["rows"]
    for part in filter(None, [problem, problem.test_problem]):
        rows, target = part.data.lines - 1 - header, part.data.preprocessing.target
        inputs[rows] = part.data.inputs
        if regression:
            expected = part.compute_outputs(x)[:, 0] * target.sd + target.mean
            assert predictions[rows] == pytest.approx(expected, abs=1e-3)
        else:
            assert predictions[rows].tolist() == [
                part.data.classes[k] for k in part.predict_classes(x)
            ]

    for size in (1, 2, 7):
        column_indices = [k for k in range(len(titles)) if k != target_index or rng.random() < 0.5]
        if header:
            rng.shuffle(column_indices)
        rows = rng.sample(range(row_count), size)
        # In a file, an empty row is skipped, and a word in an unused first column is an annotation.
        is_first_unused = table.get_kind(list(table.columns)[column_indices[0]]) == "left out"
        rows = [row for row in rows if any(texts[row][k] for k in column_indices[is_first_unused:])]
        names = [titles[k] for k in column_indices] if header else None
        text_rows, value_rows = (
            [[cells[row][k] for k in column_indices] for row in rows] for cells in (texts, values)
        )
        sources = [
            write_csv(
                directory / "subset.csv", [names, *text_rows] if header else text_rows, separator
            ),
            pd.DataFrame(text_rows, columns=names),
            pd.DataFrame(value_rows, columns=names),
        ]
        for source in sources if rows else ():
            encoded = np.vstack(list(read_input_batches(source, model.preprocessing, None)))
            assert np.array_equal(encoded, inputs[rows])
            assert np.array_equal(model.predict(source), predictions[rows])


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize(
    ("name", "overrides", "is_kept"),
    [
        ("thousands.csv", {"decimal": ","}, lambda k, line: True),
        ("codes.csv", {}, lambda k, line: "2A" not in line),
        ("stray-word.csv", {"kinds": {"crate": "numeric"}}, lambda k, line: True),
        ("units.csv", {}, lambda k, line: k < 3),
    ],
)
def test_predict_reproduces_the_training_labels(tmp_path, name, overrides, is_kept):
    model = save_and_load(detutor.problem(INPUT_DIRECTORY / name, **overrides), tmp_path)
    header, *lines = (INPUT_DIRECTORY / name).read_text().splitlines()
    lines = [line for k, line in enumerate(lines) if is_kept(k, line)]
    (tmp_path / name).write_text("\n".join([header, *lines]))
    labels = [line.replace(";", ",").split(",")[-1] for line in lines]
    assert model.predict(tmp_path / name).tolist() == labels


def test_predict_reads_dates_equally_from_csv_workbook_and_dataframe(tmp_path):
    rows = [[datetime.datetime(2020, 5, 1 + k % 2), "ab"[k % 2]] for k in range(12)]
    frame, book = pd.DataFrame(rows, columns=["seen", "kind"]), openpyxl.Workbook()
    frame.to_csv(tmp_path / "t.csv", index=False)
    for row in [["seen", "kind"], *rows]:
        book.active.append(row)
    book.save(tmp_path / "t.xlsx")
    sources = [frame, tmp_path / "t.csv", tmp_path / "t.xlsx"]
    for trained_on in sources:
        model = save_and_load(detutor.problem(trained_on), tmp_path)
        assert model.preprocessing.inputs[0].labels == ["2020-05-01", "2020-05-02"]
        assert all(model.predict(source).tolist() == list("ab" * 6) for source in sources)


@pytest.fixture(scope="module")
def depot_model(tmp_path_factory):
    return save_and_load(
        detutor.problem(INPUT_DIRECTORY / "codes.csv"), tmp_path_factory.mktemp("net")
    )


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("depot,load\n01,3\n7B,4\n", "line 3 .* '7B' in 'depot', and the network knows only 01, "),
        ("depot,load\n01,3 kg\n", "line 2 .* '3 kg' in 'load', which is not a number"),
        ("depot;load\n01;1,234\n", "fraction or thousands"),
        ("depot,weight\n01,3\n", "no column 'load'"),
        ("depot,load\n01,3\n01,3,4\n", "line 3 .* 3 cells"),
        ("depot,load\n", "no rows"),
    ],
)
def test_predict_rejects_rows_that_do_not_match_the_training_format(
    depot_model, tmp_path, content, message
):
    (tmp_path / "new.csv").write_text(content)
    with pytest.raises(InputError, match=message):
        depot_model.predict(tmp_path / "new.csv")


def test_predict_warns_of_annotations_and_accepts_a_row_with_one_label(depot_model, tmp_path):
    (tmp_path / "new.csv").write_text("Spring,,\nLoad,DEPOT,route\n,2a,\nOur own figures,,\n")
    with pytest.warns(UserWarning, match="Not part of the table: line 4"):
        assert depot_model.predict(tmp_path / "new.csv").tolist() == ["west"]


def test_predict_warns_of_a_label_seen_only_in_the_holdout(tmp_path):
    frame = pd.DataFrame({"a": list("ppppqqqq"), "kind": list("xxxxyyyy")})
    [line, _] = detutor.problem(frame, holdout=0.25).test.lines
    frame.loc[line - 1, "a"] = "rare"
    problem = detutor.problem(frame, holdout=0.25)
    assert problem.data.notes == [f"Held out with a label that no training row has: line {line}."]
    with pytest.warns(UserWarning, match=f"No training row had 'rare' in 'a': line {line}"):
        save_and_load(problem, tmp_path).predict(frame)


def test_read_input_batches_detects_or_accepts_another_decimal_mark(tmp_path):
    rows = [["a", "b", "kind"], *([k + 0.5, k + 0.125, "xy"[k % 2]] for k in range(8))]
    preprocessing = detutor.problem(write_csv(tmp_path / "t.csv", rows)).data.preprocessing
    expected = next(
        read_input_batches(pd.DataFrame({"a": [1.0], "b": [2.125]}), preprocessing, None)
    )
    for a, decimal in [("1,0", None), ("1", ",")]:
        path = write_csv(tmp_path / "new.csv", [["a", "b"], [a, "2,125"]], ";")
        assert np.array_equal(next(read_input_batches(path, preprocessing, decimal)), expected)


def downgrade_to_version_1(path):
    document = json.loads(path.read_text())
    preprocessing = document["preprocessing"]
    preprocessing["has_header"] = preprocessing.pop("layout")["has_header"]
    for encoder in [*preprocessing["inputs"], preprocessing["target"]]:
        for key in ("decimal", "unit", "missing_words", "untrained"):
            encoder.pop(key, None)
    path.write_text(json.dumps(document | {"version": 1}))


@pytest.mark.parametrize("version", [1, 2])
def test_predict_accepts_headerless_rows_with_or_without_the_target(tmp_path, version):
    rows = [[k % 2, 10 * (k % 2) + k / 10, "pq"[k // 6]] for k in range(12)]
    problem = detutor.problem(write_csv(tmp_path / "t.csv", rows), target=1)
    save_and_load(problem, tmp_path)
    if version == 1:
        downgrade_to_version_1(tmp_path / "network.json")
    model, inputs = detutor.load_model(tmp_path / "network.json"), [row[1:] for row in rows]
    for source in (
        tmp_path / "t.csv",
        write_csv(tmp_path / "new.csv", inputs),
        pd.DataFrame(inputs),
    ):
        assert model.predict(source).tolist() == list("01" * 6)
    with pytest.raises(InputError, match=r"has 1 column\. .* the same 3"):
        model.predict(pd.DataFrame([[1.5]]))


@pytest.mark.parametrize(
    ("key_path", "value"),
    [
        (("weights", 3), None),
        (("weights", 3), "heavy"),
        (("weights",), [1.0]),
        (("classes",), ["north"]),
        (("classes", 0), None),
        (("network", "hidden"), 4.0),
        (("network", "loss"), "hinge"),
        (("preprocessing", "inputs", 0, "labels"), ["01"]),
        (("preprocessing", "inputs", 0, "commonest"), 9),
        (("preprocessing", "inputs", 1, "mean"), None),
        (("preprocessing", "inputs", 1, "sd"), 0),
        (("preprocessing", "inputs", 1, "decimal"), ";"),
        (("preprocessing", "layout"), None),
    ],
)
def test_load_model_rejects_a_corrupt_file(depot_model, tmp_path, key_path, value):
    document = part = json.loads(depot_model.to_json())
    for key in key_path[:-1]:
        part = part[key]
    part[key_path[-1]] = value
    (tmp_path / "network.json").write_text(json.dumps(document))
    with pytest.raises(InputError, match="is damaged"):
        detutor.load_model(tmp_path / "network.json")


def test_predict_rejects_non_finite_inputs(tmp_path):
    problem = detutor.problem("xor")
    model = save_and_load(problem, tmp_path, problem.upper)
    assert (
        problem.title == "XOR" and len(model.predict(problem.data.inputs)) == problem.data.row_count
    )
    with pytest.raises(InputError, match="not a finite number"):
        model.predict([[1, np.nan]])
