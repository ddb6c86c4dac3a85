"""`group_by` and `time_by`: what each fit may see."""

import json

import numpy as np
import polars as pl
import pytest
from click.testing import CliRunner

import committee_dsl as cmt
from committee_dsl.assess import folds, held_out
from committee_dsl.assess.compare import race
from committee_dsl.assess.folds import SplitBy, Splitter
from committee_dsl.cli import main
from committee_dsl.encoding.labelled import LabelledRows
from committee_dsl.fit.set_apart import set_apart

ONE = "target y\nmembers 1\nregularize 0.1\n"
QUICK = {"effort": 0.02, "method": "search", "threads": 1}


def customers(count=40, each=4):
    """The label goes with the customer, whom the noise columns identify, so there is nothing to learn."""
    random, who = np.random.default_rng(0), np.arange(count).repeat(each)
    visits = random.normal(size=(count, 40))[who] + random.normal(size=(len(who), 40)) / 50
    table = pl.DataFrame(visits.round(2))
    return table.with_columns(customer=np.char.add("c", who.astype(str)), y=who % 2)


def drifting(rows=120):
    """The rule turns round in the last quarter. As text, the dates sort by their day."""
    random, month = np.random.default_rng(0), np.arange(rows) * 12 // rows + 1
    a = random.uniform(-1, 1, rows).round(2)
    days = [f"{28 - own}.{own:02}.2024" for own in month]
    return pl.DataFrame({"a": a, "y": (a > 0) ^ (month > 9), "day": days}).sample(rows, shuffle=True, seed=0)


def splitter(clusters=None, times=None, rows=200):
    y = np.random.default_rng(0).random(rows) < 0.3
    return Splitter(SplitBy(), y, np.ones(rows, dtype=bool), clusters, times)


@pytest.mark.parametrize("most_balanced", [0, 300])
def test_each_group_is_held_out_once_and_whole(monkeypatch, most_balanced):
    monkeypatch.setattr(folds, "MOST_BALANCED", most_balanced)
    clusters = np.random.default_rng(1).integers(30, size=200)
    own = splitter(clusters)
    sides = own.folds(5, seed=0)
    assert (sum(held for _, held in sides) == 1).all()
    for training, held in [*sides, own.holdout(0.3, seed=0)]:
        assert 0 < own.y[held].mean() < 1
        assert not set(clusters[training]) & set(clusters[held])
    assert any((a.held != b.held).any() for a, b in zip(sides, own.folds(5, seed=1), strict=True))


@pytest.mark.parametrize("grouped", [False, True])
def test_no_fit_sees_a_row_as_late_as_one_that_judges_it(grouped):
    random = np.random.default_rng(1)
    clusters = random.integers(50, size=200)
    times = np.maximum(clusters // 4 + random.integers(3, size=200), 5)  # the first date has many rows
    own = splitter(clusters if grouped else None, times)
    sides = own.folds(4, seed=0)
    assert sum(held for _, held in sides).max() == 1
    for training, held in [*sides, own.holdout(0.25, seed=0)]:
        assert times[training].max() < times[held].min()
        assert bool(set(clusters[training]) & set(clusters[held])) <= (not grouped)


def test_shuffled_folds_flatter_a_rule_that_knows_the_customer_and_grouped_ones_do_not():
    shuffled = cmt.solve(f"{ONE}ignore customer", customers(), cv=4, **QUICK)
    grouped = cmt.solve(ONE, customers(), cv=4, group_by="Customer", **QUICK)
    assert grouped.held_out.metrics.accuracy < 0.7 < 0.9 < shuffled.held_out.metrics.accuracy
    assert grouped.committee.spec_text == f"{ONE}ignore customer\n"


def test_both_sides_know_their_groups(monkeypatch):
    seen, judged = [], held_out.judged
    monkeypatch.setattr(held_out, "judged", lambda *given: seen.append(given[2]) or judged(*given))
    cmt.solve(ONE, customers(), holdout=0.25, group_by="customer", **QUICK)
    [unseen] = seen
    training, held = set(unseen.training.rows.clusters), set(unseen.rows.clusters)
    assert (len(training), len(held), len(training | held)) == (30, 10, 40)


def test_the_latest_rows_are_held_out_and_the_date_is_neither_feature_nor_target():
    result = cmt.solve("members 1", drifting(), holdout=0.25, time_by="day", **QUICK)
    assert (result.errors, result.rows, result.held_out.rows) == (0, 90, 30)
    assert result.held_out.metrics.accuracy < 0.1


def test_a_column_that_the_spec_names_stays_a_feature():
    table = pl.DataFrame({"week": np.arange(40), "y": np.arange(40) % 20 > 4})
    result = cmt.solve("target y\nmembers 1\nfeatures week", table, cv=2, time_by="week", **QUICK)
    assert list(result.committee.members[0].weights) == ["week"]
    assert [fold.rows for fold in result.held_out.folds] == [14, 13]


def test_a_promise_sets_whole_groups_apart_and_says_that_it_is_approximate():
    spec = cmt.parse(f"{ONE}require recall >= 0.5 with confidence 90%")
    clusters = np.arange(200) % 50
    rows = LabelledRows(np.arange(200) % 3 == 0, clusters=clusters)
    apart = set_apart(spec.bounds, rows, 0.1, np.random.default_rng(0))
    assert 0.3 < apart.mean() < 0.7
    assert not set(clusters[apart]) & set(clusters[~apart])
    result = cmt.solve(spec, customers(), holdout=0.2, group_by="customer", **QUICK)
    assert any("grouped rows" in note and "approximate" in note for note in result.notes)


def test_compare_keeps_groups_together(monkeypatch):
    monkeypatch.setattr(race, "PASSES", 1)
    monkeypatch.setattr("committee_dsl.engines.clock.WORK_PER_EFFORT", 0.01)
    monkeypatch.setattr("committee_dsl.assess.compare.rank.LONGEST_REFIT", 0.1)
    comparison = cmt.compare(customers(), specs=[ONE], group_by="customer", baselines=False, time_limit=1e4)
    assert comparison.recommended.accuracy.mean < 0.7
    assert "ignore customer" in comparison.spec.text


def test_an_early_period_with_one_class_costs_only_its_own_fold(monkeypatch):
    monkeypatch.setattr("committee_dsl.engines.clock.WORK_PER_EFFORT", 0.01)
    monkeypatch.setattr("committee_dsl.assess.compare.rank.LONGEST_REFIT", 0.1)
    week, a = np.arange(60) // 10, np.arange(60) % 10
    table = {"week": week, "a": a, "y": (a > 4) & (week > 0)}
    comparison = cmt.compare(table, specs=[ONE], time_by="week", baselines=False, time_limit=1e4)
    assert comparison.recommended.folds == 4
    [warning] = comparison.warnings
    assert "1 fold could not be used" in warning
    assert "only one class" in warning


def test_compare_by_time_and_on_a_test_table(tmp_path):
    train, test = str(tmp_path / "train.csv"), str(tmp_path / "test.csv")
    drifting().write_csv(train)
    drifting(36).drop("day").write_csv(test)
    words = ["compare", train, "--time-by", "day", "--test", test, "--no-baselines", "--time-limit", "0.3"]
    report = json.loads(CliRunner().invoke(main, [*words, "--json"], catch_exceptions=False).stdout)
    assert report["spec"].startswith("ignore day\n")
    assert "earlier" in report["notes"][0]
    assert (report["result"]["rows"], report["result"]["held_out"]["rows"]) == (120, 36)
    assert "On the 36 test rows" in CliRunner().invoke(main, words).stdout


@pytest.mark.parametrize(
    ("change", "options", "message"),
    [
        ({}, {"group_by": "day"}, "also give cv or holdout"),
        ({}, {"cv": 2, "group_by": "dey"}, 'no column "dey"'),
        ({}, {"cv": 2, "group_by": 3}, "name of a column"),
        ({}, {"cv": 2, "group_by": "y"}, "is the target"),
        ({}, {"cv": 13, "group_by": "day"}, '12 values of "day", too few for 13 folds'),
        ({}, {"cv": 12, "time_by": "day"}, "too few for 12 folds"),
        ({"day": "2024-01-02"}, {"holdout": 0.3, "time_by": "day"}, "too few to split"),
        ({"day": "01/02/2024"}, {"cv": 2, "time_by": "day"}, "whether the day or the month"),
        ({"day": None}, {"cv": 2, "group_by": "day"}, "row 1.*the group is missing"),
        ({"day": None}, {"cv": 2, "time_by": "day"}, "row 1.*the date is missing"),
    ],
)
def test_a_split_that_cannot_be_made_is_refused(change, options, message):
    table = drifting().with_columns(**{name: pl.lit(cell, pl.String) for name, cell in change.items()})
    with pytest.raises(cmt.InputError, match=message):
        cmt.solve(ONE, table, **options, **QUICK)
