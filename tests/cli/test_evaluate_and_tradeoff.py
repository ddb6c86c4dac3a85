import json
from pathlib import Path

import numpy as np
import polars as pl
import pytest

from committee_dsl import Committee
from tests.rule.scored import DATA, LEVELS, levelled, scored

DAYS = np.datetime64("2023-11-20") + np.arange(400)


@pytest.fixture(autouse=True)
def files(folder):
    seen = [None, *(f"{day:%d/%m/%Y}" for day in DAYS[1:].tolist())]
    pl.DataFrame(DATA | {"seen": seen, "person": np.arange(400) // 4}).write_csv("rows.csv")
    scored("card", "require recall >= 0.6 for each ward").save("card.json")


def test_evaluate_recounts_requirements_by_group(cmtc):
    report = json.loads(cmtc("evaluate card.json rows.csv --by ward --json").stdout)
    [check] = report["requirements"]
    assert [own["reached"] for own in check["groups"]] == [
        own["intervals"]["recall"] for own in report["groups"]
    ]
    assert sum(own["errors"] for own in report["groups"]) == report["errors"]
    text = cmtc("evaluate card.json rows.csv --by ward --group-by person").stdout
    assert all(words in text for words in ("ROC AUC", "By ward", "east (", "100 groups"))


@pytest.mark.parametrize(
    ("period", "first", "rows", "count"),
    [("month", "2023-11", 10, 15), ("quarter", "2023-Q4", 41, 6), ("year", "2023", 41, 3)],
)
def test_evaluate_by_period(cmtc, period, first, rows, count):
    groups = json.loads(cmtc(f"evaluate card.json rows.csv --by seen:{period} --json").stdout)["groups"]
    assert (groups[0]["group"], groups[0]["rows"], len(groups)) == (first, rows, count)
    assert (groups[-1]["group"], groups[-1]["rows"]) == ("(missing)", 1)


@pytest.mark.parametrize(
    ("option", "message"),
    [
        ("--by seen:week", "month, quarter and year"),
        ("--by sen:month", '"seen"?'),
        ("--by ward:year", "not a date"),
    ],
)
def test_evaluate_by_what_is_not_there(cmtc, option, message):
    assert message in cmtc(f"evaluate card.json rows.csv {option}", 2).stderr


def test_evaluate_several_classes(cmtc):
    levelled({"age": 0.1, "dose": 1}).save("levels.json")
    pl.DataFrame(LEVELS).write_csv("levels.csv")
    text = cmtc("evaluate levels.json levels.csv --by ward").stdout
    assert all(
        words in text for words in ('predicted "mid"', "distance", 'recall of "high"', '"low" against')
    )
    assert json.loads(cmtc("evaluate levels.json levels.csv --json").stdout)["classes"] == [
        "low",
        "mid",
        "high",
    ]
    assert 'actual "high"' in cmtc("show levels.json").stdout


def test_tradeoff_shows_draws_and_saves(cmtc):
    assert "total at least" in cmtc("tradeoff card.json rows.csv").stdout
    line = 'tradeoff card.json rows.csv --with "require recall >= 0.95" -o new.json --plot curve.svg --json'
    report = json.loads(cmtc(line).stdout)
    [now] = [point for point in report["cuts"] if point["current"]]
    assert (
        now["recall"]
        == report["moved"]["metrics"]["recall"]
        == Committee.load("new.json").evaluate(DATA).recall
    )
    assert now["recall"] >= 0.95
    assert "<svg" in Path("curve.svg").read_text()
    assert "nothing is proven" in cmtc("show new.json").stdout


def test_xor_shows_its_curve_and_saves_nothing(cmtc):
    scored("xor").save("xor.json")
    assert "No other cut" in cmtc("tradeoff xor.json rows.csv").stdout
    assert "no cut to move" in cmtc('tradeoff xor.json rows.csv --with "maximize auc" -o new.json', 2).stderr
    cmtc('tradeoff card.json rows.csv --with "require accuracy >= 0.99" -o new.json', 3)
    cmtc("tradeoff card.json rows.csv -o new.json", 2)
    assert not Path("new.json").exists()
