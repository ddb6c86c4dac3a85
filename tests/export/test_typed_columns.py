"""The exports agree with `predict` on columns that have the database's or Python's own types."""

import datetime
import sqlite3
from contextlib import closing
from decimal import Decimal

import duckdb
import numpy as np
import pandas as pd
import pytest

from committee_dsl.output.export.python import to_python
from committee_dsl.output.export.sql import to_sql
from tests.rule.committees import build

WAITS = [
    datetime.timedelta(seconds=s) for s in (0, 59.9, 5400, 5400.000001, 86_400, 2_000_000, -5400, -90_000)
]


def by_sql(connect, committee, kind, cells):
    with closing(connect(":memory:")) as database:
        database.execute(f"CREATE TABLE data (x {kind})")
        database.executemany("INSERT INTO data VALUES (?)", [[cell] for cell in cells])
        return [row[-1] for row in database.execute(to_sql(committee)).fetchall()]


def by_python(committee, cells):
    exec(to_python(committee), module := {})
    return [module["predict"]({"x": cell}) for cell in cells]


def rule(cells, weights, bias, spec=""):
    return build(
        f"members 1\n{spec}", {"x": cells, "y": [at % 2 for at in range(len(cells))]}, [(weights, bias)]
    )


@pytest.mark.parametrize(
    ("kind", "cells"),
    [
        ("BOOLEAN", [True, False, None]),
        ("INTEGER", [1, 0, None]),
        ("DOUBLE", [1.0, 0.0, None]),
        ("VARCHAR", ["t", "F", ""]),
        ("VARCHAR", ["True", "false", "NA"]),
    ],
)
@pytest.mark.parametrize(("feature", "expected"), [("x", [1, 0, 0]), ("x=(missing)", [0, 0, 1])])
def test_booleans(kind, cells, feature, expected):
    committee = rule([True, False, None], {feature: 1}, -0.5)
    assert committee.predict({"x": cells}).tolist() == by_python(committee, cells) == expected
    for connect in (sqlite3.connect, duckdb.connect):
        assert by_sql(connect, committee, kind, cells) == expected


def test_what_is_no_boolean_gets_no_answer():
    committee = rule([True, False], {"x": 1}, -0.5)
    assert by_sql(sqlite3.connect, committee, "VARCHAR", ["2", "yes"]) == [None, None]
    with pytest.raises(ValueError, match="neither true nor false"):
        by_python(committee, [2])


@pytest.mark.parametrize("scale", [1, 2, 6])
@pytest.mark.parametrize("feature", ["x=0", "x=10", "x=2.5", "x=(missing)"])
def test_decimal_codes(scale, feature):
    committee = rule([0, 1, 10, 100, 2.5, -1], {feature: 1}, -0.5, "categorical x\nmissing values -1")
    cells = [Decimal(f"{code:.{scale}f}") for code in (0, 1, 10, 100, 2.5, -1)]
    expected = committee.predict({"x": cells}).tolist()
    assert sum(expected) == 1
    assert by_sql(duckdb.connect, committee, f"DECIMAL(12,{scale})", cells) == expected
    assert by_python(committee, cells) == expected


@pytest.mark.parametrize("cut", [-86_400, 59.9, 5400, 86_399])
def test_durations(cut):
    committee = rule(WAITS, {"x": 1}, -cut)
    expected = [int(wait.total_seconds() > cut) for wait in WAITS]
    assert by_sql(duckdb.connect, committee, "INTERVAL", WAITS) == expected
    seconds = [wait.total_seconds() for wait in WAITS]
    texts = list(map(str, WAITS)), list(map(str, pd.Series(WAITS)))
    for cells in (WAITS, list(pd.Series(WAITS)), list(np.array(WAITS, "m8[ns]")), seconds, *texts):
        assert committee.predict({"x": cells}).tolist() == by_python(committee, cells) == expected
    for connect in (sqlite3.connect, duckdb.connect):
        for kind, cells in (("DOUBLE", seconds), *(("VARCHAR", text) for text in texts)):
            assert by_sql(connect, committee, kind, cells) == expected
        assert by_sql(connect, committee, "VARCHAR", ["1 month", "12:30"]) == [None, None]


def test_a_float32_in_the_python_export():
    committee = rule([0.1, 0.7], {"high": 1}, -0.5, "feature high = x >= 0.7")
    assert by_python(committee, np.array([0.1, 0.7], np.float32)) == [0, 1]
