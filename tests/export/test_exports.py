"""Each export is run, and must agree with `predict` on every row."""

import json
import re
import sqlite3
import subprocess
import sys
from contextlib import closing
from itertools import product

import duckdb
import pytest

from committee_dsl import DataError, InputError
from committee_dsl.output.export.latex import to_latex
from committee_dsl.output.export.python import to_python
from committee_dsl.output.export.sql import to_sql
from tests.rule.committees import LOANS, LOGICS, applicants, build, loan_committee

pytestmark = pytest.mark.filterwarnings("ignore:.*unseen category")

AWKWARD = [
    "it's",
    'a "b"',
    "<script>",
    "$x_1^{2}%",
    "[red]",
    "a;--b",
    "=1+1",
    "two\nlines",
    "c:\\n",
    '"""',
    "\x1b[2J",
]
DERIVED = """
members 3
member minor = age < 25 and not town == "Oslo"
logic majority(m) and not minor
categorical code
feature dti = debt / income
feature half = 1 / 2 * debt - (income - -3)
feature size = log(income + 1) * abs(-debt)
feature band = bins(income, 30, 60)
feature unknown = missing(age) or missing(town)
"""
_RUN = """
import json, sys
source, rows = json.load(sys.stdin)
module = {}
exec(source, module)

def answer(row):
    try:
        return module["predict"](row)
    except (ValueError, ZeroDivisionError):
        return "refused"

print(json.dumps([answer(row) for row in rows]))
"""


def in_database(connect, committee, data):
    types = {int: "INTEGER", float: "DOUBLE", str: "VARCHAR", bool: "BOOLEAN"}
    columns = ", ".join(
        '"{}" {}'.format(name.replace('"', '""'), types[type(next(c for c in cells if c is not None))])
        for name, cells in data.items()
    )
    rows = list(zip(*data.values(), strict=True))
    marks = ", ".join([f"({', '.join('?' * len(data))})"] * len(rows))
    with closing(connect(":memory:")) as database:
        database.execute(f'CREATE TABLE "my ""rows""" ({columns})')
        database.execute(f'INSERT INTO "my ""rows""" VALUES {marks}', [cell for row in rows for cell in row])
        cursor = database.execute(to_sql(committee, 'main.my "rows"'))
        assert [column[0] for column in cursor.description] == [
            *data,
            *["points"] * (len(committee.sums) == 1),
            "prediction",
        ]
        return [row[-1] for row in cursor.fetchall()]


def sqlite(committee, data):
    return in_database(sqlite3.connect, committee, data)


def duck(committee, data):
    return in_database(duckdb.connect, committee, data)


def python(committee, data):
    rows = [dict(zip(data, row, strict=True)) for row in zip(*data.values(), strict=True)]
    given = json.dumps([to_python(committee), rows])
    done = subprocess.run(
        [sys.executable, "-I", "-S", "-c", _RUN], input=given, capture_output=True, text=True
    )
    assert done.returncode == 0, done.stderr
    return json.loads(done.stdout)


@pytest.fixture(params=[sqlite, duck, python])
def run(request):
    return request.param


def assert_agrees(run, committee, data):
    predicted = committee.predict(data).tolist()
    assert len(set(predicted) - {None}) == 2
    assert run(committee, data) == predicted


@pytest.mark.parametrize("logic", LOGICS)
def test_every_logic(run, logic):
    assert_agrees(run, build(logic, applicants()), applicants())


@pytest.mark.parametrize("missing", ["", "missing drop in rate, town", "missing values 0, 7 in debt"])
def test_derived_features_and_missing_cells(run, missing):
    assert_agrees(run, build(DERIVED + missing, applicants()), applicants())


def test_whole_numbers_divide_as_decimals(run):
    data = {"a": [1, 1, 3, 2_000_000_000], "b": [2, 4, 2, 2_000_000_000], "y": [1, 0, 1, 1]}
    spec = "members 1\nfeature share = a * a / (a * b)"
    assert_agrees(run, build(spec, data, [({"share": 1}, -0.4)]), data)


def test_a_score_on_the_plane_rounds_as_in_predict(run):
    data = {"a": [1, 1, 0, 3, 2], "b": [1, 0, 1, 0, 2], "y": [1, 0, 0, 1, 1]}
    assert_agrees(run, build("members 1", data, [({"a": 0.1, "b": 0.2}, -0.3)]), data)


@pytest.mark.parametrize("policy", ["median", "drop"])
def test_cells_stored_as_text_in_other_spellings(run, policy):
    spec = f'members 1\ncategorical code\nmissing values "н/д", -999\nmissing {policy}'
    cells = {
        "age": [" 70 ", "2e1", "NA", "", " n/a", "н/д", "Н/Д", "-999.0", "-", None],
        "town": [
            " OSLO",
            "new  york",
            "МОСКВА",
            "москва",
            "são paulo",
            "hamlet 3",
            "Paris",
            "?",
            "н/д",
            None,
        ],
        "code": ["1", "2.0", "9"],
    }
    data = dict(zip(cells, map(list, zip(*product(*cells.values()), strict=True)), strict=True))
    training = {name: applicants()[name] for name in (*cells, "label")}
    for seed in range(2):
        assert_agrees(run, build(spec, training, seed=seed), data)


def test_codes_and_flags_stored_in_their_own_types(run):
    training = {"code": ["01", "02", "01"], "flag": [True, False, False], "y": [True, False, True]}
    committee = build("members 1\ncategorical code, flag", training, [({"code=01": 1, "flag=true": 1}, -1.5)])
    assert_agrees(run, committee, {"code": [1, 1, 2], "flag": [True, False, True]})


@pytest.mark.parametrize("row", [("0", "1"), ("1", "0"), ("1", ""), ("1", "many"), ("1", "inf")])
def test_a_row_that_predict_refuses_gets_no_answer(run, row):
    spec = "members 1\nfeature f = log(a) / b\nmissing error"
    committee = build(spec, {"a": [1, 9], "b": [1, 2], "y": [0, 1]}, [({"f": 1}, -1)])
    data = {"a": [row[0]], "b": [row[1]]}
    with pytest.raises(DataError):
        committee.predict(data)
    assert run(committee, data) == ["refused" if run is python else None]


def test_a_member_with_no_weights(run):
    committee = build("members 2\nlogic xor", LOANS, [({}, 1), ({"income": -1}, 50)])
    assert_agrees(run, committee, LOANS)


def test_a_member_with_more_terms_than_sqlite_nests():
    data = {f"c{at}": [at % 3, 5, -at] for at in range(1100)} | {"y": [0, 1, 1]}
    assert_agrees(sqlite, build("members 1", data), data)


def awkward_table():
    names = [text for text in AWKWARD if "\n" not in text]
    data = {name: [(row * (at + 3)) % 7 for row in range(22)] for at, name in enumerate(names)}
    return data | {"kind": AWKWARD * 2, "y": ["'; DROP TABLE t; --", '"""\\${x}<b>'] * 11}


def test_awkward_text_stays_text(run):
    assert_agrees(run, build("members 2\nlogic xor", awkward_table()), awkward_table())


def test_sqlite_does_not_take_an_absent_column_for_a_string():
    with pytest.raises(sqlite3.OperationalError, match="no such column"):
        sqlite(loan_committee(), {"income": [1], "debt ratio": [1]})


@pytest.mark.parametrize("database", [sqlite, duck])
def test_labels_that_are_partly_text_are_all_text_in_sql(database):
    data = {"a": [1, 2, 3], "y": [1, 2, 3]}
    committee = build("members 1; target y = 3", data, [({"a": 1}, -2.5)])
    assert database(committee, data) == ["not 3", "not 3", "3"]


def test_sql_refuses_what_it_cannot_state():
    with pytest.raises(InputError, match="not the name of a table"):
        to_sql(loan_committee(), "schema.")
    with pytest.raises(InputError, match="NUL"):
        to_sql(build("members 1", {"a\0b": [1, 2], "y": [0, 1]}))


def test_latex_sets_the_rule():
    planes = [({"income": 2e-7, "region=south": -1}, 3), ({"dti": -3}, 1)]
    latex = to_latex(build('members 2\nlogic xor\nfeature dti = "debt ratio" / income', LOANS, planes))
    assert r"&\; (2 \times 10^{-7}) \cdot \text{income} - [\text{region} = \text{south}] \\" in latex
    assert r"\text{m[2] votes yes when} &\; \text{dti} < 1 / 3 \approx 0.333333" in latex
    assert r"\text{dti} &= \text{debt ratio} / \text{income}" in latex


def test_awkward_text_brings_no_commands_into_latex():
    _, latex = to_latex(build("members 2\nlogic xor", awkward_table())).split("\n", 1)
    escapes = "textbackslash textasciicircum textless textgreater texttt char"
    layout = "allowdisplaybreaks begin end text cdot quad"
    assert set(re.findall(r"\\([a-zA-Z]+)", latex)) == {*escapes.split(), *layout.split()}
    bare = re.sub(r"\\.", "", latex.replace("}}%\n", "}}"))
    assert not set(bare) & set('$%#_^~<"\x1b')
    assert bare.count("{") == bare.count("}")


@pytest.mark.parametrize("feature", ["x=-7", "x=-8", "x=(missing)"])
@pytest.mark.parametrize(
    ("spec", "cells"),
    [
        ("", [1.5, 2.0, -7.0, -8.0, None, -9.0]),
        ("", ["1.5", "2", "-7.0", "-8", "NA", "-9"]),
        ("", ["true", "false", "-7", "-8", "", "-9"]),
        ("categorical x", [1, 2, -7, -8, None, -9]),
    ],
)
def test_codes_for_missing_cells(run, feature, spec, cells):
    spec += "\nmembers 1; missing indicator; missing values -7, -8, -9"
    committee = build(spec, {"x": cells[:5], "y": [0, 1, 0, 1, 0]}, [({feature: 1}, -0.5)])
    expected = [int(name == feature) for name in ("", "", "x=-7", "x=-8", "x=(missing)", "x=(missing)")]
    assert committee.predict({"x": cells}).tolist() == run(committee, {"x": cells}) == expected
    assert [committee.predict({"x": cell})[0] for cell in cells] == expected


@pytest.mark.parametrize(
    "formula",
    [
        "min(a, b - 1, 3)",
        "1 / max(-a, b > 2, 0.25)",
        "clip(a * b, 0, 6)",
        'job not in ("x", "z")',
        "a in (1, -3)",
    ],
)
def test_least_greatest_and_lists(run, formula):
    data = {"a": [1, 5, -3, None], "b": [1, 2, 4, 4], "job": ["x", "f", None, "z"]}
    committee = build(
        f"members 1; target y > 1; feature f = {formula}", data | {"y": [0, 1, 2, 3]}, [({"f": 1}, -0.5)]
    )
    assert_agrees(run, committee, data)
    rows = [dict(zip(data, row, strict=True)) for row in zip(*data.values(), strict=True)]
    assert [committee.scores(row)[0, 0] for row in rows] == committee.scores(data)[:, 0].tolist()


def test_least_and_greatest_in_print():
    data = {"a": [1, 5], "y": [0, 1]}
    committee = build("members 1; feature f = clip(a + 1, 0, 4)", data, [({"f": 1}, -3)])
    assert "f = min(max(a + 1, 0), 4)" in to_sql(committee)
    assert r"\min(\max(\text{a} + 1, 0), 4)" in to_latex(committee)
