"""A column keeps its type, in training and at prediction."""

import datetime
import json
from decimal import Decimal
from pathlib import Path

import numpy as np
import openpyxl
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import committee_dsl as cmt
from committee_dsl.encoding.dataset import prepare
from committee_dsl.errors import DataError
from committee_dsl.fit.attempts import start_from
from committee_dsl.fit.posing import pose_spec
from committee_dsl.output.export.spec import to_spec
from committee_dsl.rule.file import from_document
from committee_dsl.tables.read import read_table
from tests.data.tables import features, prepared, saved, table_of, with_classes
from tests.rule.committees import build

WAITS = [datetime.timedelta(days=2, seconds=5.5), datetime.timedelta(hours=1), datetime.timedelta(hours=-1)]
SECONDS = [172_805.5, 3600, -3600]


def replayed(encoding, **columns):
    return saved(encoding).apply(table_of(columns)).x.tolist()


@pytest.mark.parametrize(
    "cells",
    [
        [True, False, None, True],
        pd.array([True, False, None, True], dtype="boolean"),
        ["TRUE", "False", "NA", " true"],
        ["t", "f", "", "T"],
    ],
)
def test_a_boolean_is_one_or_zero_and_keeps_its_indicator(cells):
    dataset = prepared(with_classes(x=cells), 'feature on = x == "true"\nfeature off = x == "false"')
    assert features(dataset) == {
        "x": [1, 0, 0, 1],
        "x=(missing)": [0, 0, 1, 0],
        "on": [1, 0, 0, 1],
        "off": [0, 1, 0, 0],
    }
    for pair in ([1, 0], [1.0, 0.0], ["t", "FALSE"], [True, False]):
        assert replayed(dataset.encoding, x=pair) == [[1, 0, 1, 0], [0, 0, 0, 1]]
    with pytest.raises(DataError, match='"-1" is neither true nor false'):
        replayed(dataset.encoding, x=[-1])


def test_a_missing_boolean_is_filled_but_is_not_true():
    encoding = prepared(with_classes(x=[True, True, False]), 'feature on = x == "true"').encoding
    assert replayed(encoding, x=[None]) == [[1, 0]]


@pytest.mark.parametrize("spec", ["categorical x", 'member m uses "x=true"', 'feature f = x == "maybe"'])
def test_a_spec_can_ask_for_a_booleans_indicators(spec):
    assert features(prepared(with_classes(x=[True, False]), spec)) == {"x=false": [0, 1], "x=true": [1, 0]}


def test_a_start_with_a_booleans_indicators_scores_the_same():
    data = with_classes(x=[True, False, None])
    start = build("members 1; categorical x", data, [({"x=true": 3, "x=false": 5, "x=(missing)": 7}, 1)])
    spec = cmt.parse("members 1")
    posed = pose_spec(spec, prepare(spec.schema, cmt.read_table(data)))
    plane = posed.problem.in_data_units(start_from(start, posed).planes)[0]
    assert (posed.dataset.matrix(posed.terms) @ plane[:-1] + plane[-1]).tolist() == [4, 6, 8]


@pytest.mark.parametrize(
    "cells",
    [
        WAITS,
        pd.Series(WAITS),
        pd.Series(WAITS, dtype="duration[ms][pyarrow]"),
        pl.Series(WAITS),
        np.array(WAITS, dtype="m8[ms]"),
        list(np.array(WAITS, dtype="m8[ns]")),
        list(map(str, WAITS)),
        list(map(str, pd.Series(WAITS))),
        ["48:00:05.5", "1:00:00", "-1:00:00"],
    ],
)
def test_durations_are_seconds(cells):
    dataset = prepared(with_classes(x=cells))
    assert (features(dataset), dataset.warnings) == ({"x": SECONDS}, [])
    assert 'the durations in "x" are read in seconds' in dataset.notes
    assert replayed(dataset.encoding, x=["3 days", "0:01:00", "90", None]) == [[259_200], [60], [90], [3600]]


def test_what_is_no_duration():
    assert "dates or times" in prepared(with_classes(t=["09:00:00", "17:30:00"], x=[1, 2])).warnings[0]
    with pytest.raises(DataError, match="is not a number"):
        replayed(prepared(with_classes(x=[1, 2])).encoding, x=WAITS)
    with pytest.raises(DataError, match="write a duration"):
        replayed(prepared(with_classes(x=WAITS)).encoding, x=["soon"])


@pytest.mark.parametrize(
    ("categories", "cells"),
    [
        (["false", "true"], [False, True]),
        (["0.10000000149011612", "0.699999988079071"], np.array([0.1, 0.7], np.float32)),
        (["432000000000000 nanos", "25920000000000000 nan"], pd.to_timedelta([5, 300], "D")),
        (["1:00:00", "2 days, 0:00:05.500000"], pl.Series(WAITS[1::-1])),
    ],
)
def test_saved_models_replay_the_categories_that_they_were_fitted_with(categories, cells):
    column = {
        "name": "x",
        "kind": "text",
        "missing": "median",
        "missing_values": [],
        "categories": categories,
    }
    feature = {"name": "x=second", "group": "x", "formula": ["is", "x", categories[1]], "indicator": True}
    old = json.loads((Path(__file__).parents[1] / "saved/format-1/seniority.json").read_bytes())
    old["encoding"] = {"columns": [column], "features": [feature]}
    old["members"] = [member | {"weights": {"x=second": 1}} for member in old["members"]]
    model = from_document(old, "old.json")
    encoded = model.inputs.apply(table_of({"x": cells}))
    assert (encoded.x.tolist(), encoded.warnings) == ([[0], [1]], [])
    rows = {"x": cells, model.labels.column: [*model.labels.values]}
    written = cmt.solve(to_spec(model), rows).committee
    assert written.scores(rows).tolist() == cmt.Committee.of(model).scores(rows).tolist()


@pytest.mark.parametrize(
    "cells",
    [
        pd.Categorical([10, 20, None]),
        pl.Series(["10", "20", None], dtype=pl.Enum(["10", "20"])),
        pa.array([10, 20, None]).dictionary_encode(),
    ],
)
def test_a_declared_category_is_a_category(cells):
    assert list(features(prepared(with_classes(x=cells)))) == ["x=10", "x=20", "x=(missing)"]
    assert features(prepared(with_classes(x=cells), "feature f = x + 1"))["f"] == [11, 21, 16]


@pytest.mark.parametrize(
    "cells",
    [
        np.array([0.1, 0.7], np.float32),
        np.array([0.1, 0.7], np.float16),
        [np.float32(0.1), np.float32(0.7)],
        pd.array([0.1, 0.7], dtype="Float32"),
        pd.Series([0.1, 0.7], dtype="Float32"),
        pd.Series([0.1, 0.7], dtype="float32").astype("category"),
        pl.Series([0.1, 0.7], dtype=pl.Float32),
        pl.Series([Decimal("0.10"), Decimal("0.70")]),
        pa.array([0.1, 0.7], pa.float32()),
    ],
)
def test_a_number_is_the_decimal_that_it_shows(cells):
    assert table_of({"x": cells}).column("x").to_list() == [0.1, 0.7]


@pytest.mark.parametrize("through_parquet", [False, True])
def test_pandas_types(through_parquet, tmp_path):
    data = pd.DataFrame(
        {
            "month": pd.period_range("2020-01", periods=4, freq="M"),
            "quarter": pd.period_range("2020-01", periods=4, freq="Q"),
            "week": pd.period_range("2020-01", periods=4, freq="W"),
            "when": pd.date_range("2020-01-01", periods=4, tz="+05:30"),
            "band": pd.cut([1, 1, 9, 9], 2).astype(str),
            "branch": pd.Categorical([10, 20, 20, 10]),
            "wait": pd.to_timedelta([1, 2, 3, None], "s"),
            "y": [0, 1, 0, 1],
        },
        index=pd.Index(["f", "f", "m", "m"], name="sex"),
    )
    if through_parquet:
        data.to_parquet(tmp_path / "t.parquet")
    table = read_table(tmp_path / "t.parquet" if through_parquet else data)
    dataset = prepared(table, "ignore band")
    assert dataset.labels.column == "y"
    assert list(features(dataset))[-3:] == ["branch=10", "branch=20", "wait"]
    assert sum("each of 4 columns looks like dates" in warning for warning in dataset.warnings) == 1
    assert (table.written(1, "month"), table.written(1, "quarter")) == ("2020-02", "2020Q2")


@pytest.mark.parametrize(
    "cells",
    [
        pa.array(['{"a": 1}', "[]"], pa.json_()),
        pa.array([b"a" * 16, b"\xff" * 16], pa.uuid()),
        pa.array([[1], [2, 3]]),
        pa.array([{"a": 1}, {"a": 2}]),
        pa.array([[("a", 1)], []], pa.map_(pa.string(), pa.int8())),
        pa.array([datetime.time(1), datetime.time(2)]),
        pa.array([0, 1], pa.timestamp("s", "-03:00")),
        pa.array([None, None]),
        pa.array(np.array([1, 2], np.float16)),
        pa.array(pd.interval_range(0, 2)),
    ],
    ids=lambda cells: str(cells.type)[:20],
)
def test_no_type_stops_a_fit(cells, tmp_path):
    data = pa.table({"odd": cells, "x": [1, 2], "y": [0, 1]})
    pq.write_table(data, tmp_path / "t.parquet")
    for source in (
        data,
        data.to_pandas(),
        data.to_pandas(types_mapper=pd.ArrowDtype),
        tmp_path / "t.parquet",
    ):
        assert features(prepared(source))["x"] == [1, 2]


@pytest.mark.parametrize(
    ("cells", "are_ids"),
    [
        ([n for n in range(1, 45) if n % 9], True),
        (np.random.default_rng(0).choice(1000, 300, replace=False), True),
        ([7_300_000_000 + 104_729 * n * n for n in range(30)], True),
        ([str(10**19 + n) for n in range(30)], True),
        ([1000 + 37 * n * n for n in range(30)], False),
        ([n % 40 for n in range(60)], False),
    ],
)
def test_row_numbers_and_serial_numbers(cells, are_ids):
    warnings = prepared(with_classes(x=cells, z=np.arange(len(cells)) % 3)).warnings
    assert any("looks like ids" in warning for warning in warnings) == are_ids


def test_a_workbooks_durations_merged_cells_and_errors(tmp_path):
    book = openpyxl.Workbook()
    sheet = book.active
    sheet.append(["Waiting times"])
    sheet.append(["region", "wait", "x", "ok", "y"])
    for row in zip(
        ["north", None, "south"], WAITS, [1, "#SPILL!", 3], [True, False, True], [0, 1, 0], strict=True
    ):
        sheet.append(row)
    sheet["C4"].data_type = "e"
    sheet.merge_cells("A1:E1")
    sheet.merge_cells("A3:A4")
    book.save(tmp_path / "t.xlsx")
    assert features(prepared(tmp_path / "t.xlsx")) == {
        "region=north": [1, 1, 0],
        "region=south": [0, 0, 1],
        "wait": SECONDS,
        "x": [1, 2, 3],
        "ok": [1, 0, 1],
    }
