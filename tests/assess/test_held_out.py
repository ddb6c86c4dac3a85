import json
from dataclasses import replace

import numpy as np
import polars as pl
import pytest
from click.testing import CliRunner

import committee_dsl as cmt
from committee_dsl.assess import held_out
from committee_dsl.assess.folds import stratified_folds, stratified_holdout
from committee_dsl.assess.intervals import wilson
from committee_dsl.cli import main

QUICK = {"effort": 0.02, "threads": 1, "method": "search"}
ONE = "target y = 1\nmembers 1\n"


def noisy(rows=120, seed=0):
    x = np.random.default_rng(seed).normal(size=(3, rows))
    return pl.DataFrame({"a": x[0], "b": x[1], "y": (x.sum(axis=0) > 0.5).astype(int)})


def positive(table):
    return table["y"].to_numpy() == 1


@pytest.fixture
def fits(monkeypatch):
    """The options of each fit in turn. A function in `fits.after` may alter the result of that fit."""

    class Fits(list):
        def __init__(self):
            self.after = {}

    seen, fit = Fits(), held_out.fit

    def watched(spec, dataset, options, backend, start, listener):
        seen.append((options, start))
        result = fit(spec, dataset, options, backend, start, listener)
        return seen.after.get(len(seen), lambda same: same)(result)

    monkeypatch.setattr(held_out, "fit", watched)
    return seen


def test_the_holdout_model_is_the_one_tested_and_learns_nothing_from_the_held_rows():
    table = noisy()
    held = stratified_holdout(positive(table), 0.25, seed=3)
    table = table.with_columns(a=np.where(held, table["a"] + 5, table["a"]))  # would move the median
    result = cmt.solve(ONE, table, holdout=0.25, seed=3, **QUICK)
    alone = cmt.solve(ONE, table.filter(~held), seed=3, **QUICK).committee
    assert (result.committee.members, result.committee.inputs) == (alone.members, alone.inputs)
    assert (result.rows, result.held_out.rows) == ((~held).sum(), held.sum())
    assert result.held_out.metrics == alone.evaluate(table.filter(held))


def test_cv_pools_the_folds_and_keeps_the_model_of_all_rows():
    table = noisy()
    result, folds = cmt.solve(ONE, table, cv=3, **QUICK), stratified_folds(positive(table), 3, seed=0)
    assert result.committee == cmt.solve(ONE, table, **QUICK).committee
    errors = [
        cmt.solve(ONE, table.filter(folds != k), **QUICK).committee.evaluate(table.filter(folds == k)).errors
        for k in range(3)
    ]
    assert [fold.errors for fold in result.held_out.folds] == errors
    assert (result.held_out.rows, result.held_out.metrics.errors) == (120, sum(errors))
    assert result.held_out.intervals["accuracy"] == wilson((120 - sum(errors)) / 120, 60)


def test_a_test_set_may_be_a_table_or_arrays():
    table, test = noisy(), noisy(50, seed=1)
    result = cmt.solve(ONE, table, test=test, **QUICK)
    assert result.held_out.metrics == result.committee.evaluate(test)
    arrays = [(part.drop("y").to_numpy(), positive(part)) for part in (table, test)]
    assert cmt.solve("members 1", *arrays[0], test=arrays[1], **QUICK).held_out == result.held_out


@pytest.mark.parametrize(
    ("test", "message"),
    [
        (noisy().drop("a"), 'no column "a"'),
        (noisy().drop("y"), 'no column "y"'),
        (noisy().with_columns(y=pl.lit("maybe")), "unknown label"),
        (noisy().with_columns(b=pl.lit("tall")), '"tall"'),
        ("absent.csv", "cannot read absent.csv"),
    ],
)
def test_a_bad_test_table_is_refused_before_the_fit(fits, test, message):
    with pytest.raises(cmt.DataError, match=message):
        cmt.solve(ONE, noisy(), test=test, **QUICK)
    assert not fits


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"holdout": 25}, "between 0 and 1"),
        ({"holdout": float("nan")}, "between 0 and 1"),
        ({"cv": 1}, "2 or more"),
        ({"cv": 2.5}, "2 or more"),
        ({"cv": 121}, "too few for 121 folds"),
        ({"cv": 3, "holdout": 0.2}, "only one of them"),
    ],
)
def test_bad_options(options, message):
    with pytest.raises(cmt.InputError, match=message):
        cmt.solve(ONE, noisy(), **options)


@pytest.mark.parametrize("option", [{"cv": 3}, {"holdout": 0.2}])
def test_a_class_needs_two_rows_that_count(option):
    table = noisy(30).with_columns(y=np.arange(30) < 3, w=np.arange(30) > 0)
    spec = "target y = 1\nmembers 1\nweigh rows by w"
    table = table.cast({"y": int, "w": int})
    assert cmt.solve(spec, table, **option, **QUICK).held_out.weighted_intervals["recall"]
    with pytest.raises(cmt.DataError, match='only one row of "1"'):
        cmt.solve(spec, table[2:], **option, **QUICK)


def test_dropped_rows_are_counted_and_not_judged():
    table = noisy().with_columns(a=pl.when(pl.int_range(120) >= 10).then("a"))
    held = cmt.solve(f"{ONE}missing drop", table, cv=3, **QUICK).held_out
    assert (held.rows, held.dropped, sum(fold.rows for fold in held.folds)) == (110, 10, 110)


def separable(rows, misses=0):
    """Half the rows are positive, and the sign of `a` finds all but `misses` of them."""
    a = np.where(np.arange(rows) < rows // 2 - misses, 1, -1)
    return pl.DataFrame({"a": a, "y": (np.arange(rows) < rows // 2).astype(int)})


@pytest.mark.parametrize(
    ("rows", "misses", "met", "verdict", "words"),
    [
        (400, 2, True, "holds", "holds"),
        (20, 1, True, "in doubt", "too few to be sure of it"),
        (20, 2, False, "in doubt", "missed on the held-out rows"),
        (400, 60, False, "fails", "fails on new rows"),
    ],
)
def test_a_floor_gets_a_verdict(rows, misses, met, verdict, words):
    result = cmt.solve(f"{ONE}require recall >= 0.9", separable(40), test=separable(rows, misses), **QUICK)
    [check] = result.held_out.requirements
    assert (check.met, check.verdict, check.reached.value) == (met, verdict, 1 - 2 * misses / rows)
    assert words in str(result)


def test_a_ceiling_on_errors_is_scaled_to_the_training_table():
    result = cmt.solve(f"{ONE}require errors <= 4", separable(40), test=separable(400, 10), **QUICK)
    [check] = result.held_out.requirements
    assert (check.reached.value, check.met, check.verdict) == (1, True, "holds")


def test_requirements_go_by_the_row_weights():
    training = separable(40).with_columns(w=1)
    test = separable(400, 2).with_columns(w=np.where(np.isin(np.arange(400), (198, 199)), 99, 1))
    spec = f"{ONE}weigh rows by w\nrequire recall >= 0.9"
    assert cmt.solve(spec, training, test=test, **QUICK).held_out.requirements[0].reached.value == 0.5
    unweighted = cmt.solve(spec, training, test=test.drop("w"), **QUICK).held_out
    assert unweighted.requirements[0].reached.value == 0.99
    assert "no column of row weights" in unweighted.warnings[0]


def test_without_a_model_no_fold_is_fitted(fits):
    result = cmt.solve(f"{ONE}require accuracy >= 1", noisy(), cv=3, **QUICK)
    assert (result.committee, result.held_out, len(fits)) == (None, None, 1)


@pytest.mark.parametrize(
    ("failing", "rows", "words"), [([3], 80, "Fold 2: too hard."), ([2, 3, 4], 0, "No fold")]
)
def test_folds_without_a_model_are_left_out_and_named(fits, failing, rows, words):
    fits.after = dict.fromkeys(failing, lambda result: replace(result, committee=None, shortfall="too hard"))
    result = cmt.solve(ONE, noisy(), cv=3, **QUICK)
    assert result.held_out.rows == result.to_json()["held_out"]["rows"] == rows
    assert words in str(result)


def test_a_fold_whose_rows_cannot_be_encoded_is_one_without_a_model():
    table = pl.DataFrame({"a": [1] + [0] * 11, "y": [1, 0] * 6})
    [failure] = [fold.failure for fold in cmt.solve(ONE, table, cv=3, **QUICK).held_out.folds if fold.failure]
    assert "no usable feature" in failure


def press_ctrl_c(_):
    raise KeyboardInterrupt


@pytest.mark.parametrize("interrupt", [press_ctrl_c, lambda result: replace(result, stopped="interrupted")])
def test_ctrl_c_in_a_fold_keeps_the_model_and_the_finished_folds(fits, interrupt):
    fits.after[3] = interrupt
    result = cmt.solve(ONE, noisy(), cv=3, **QUICK)
    assert (result.stopped, result.committee is not None, len(fits)) == ("interrupted", True, 3)
    assert [fold.failure for fold in result.held_out.folds] == [None, "interrupted", "interrupted"]


def test_leaving_one_out_meets_both_classes_early(fits):
    fits.after[22] = press_ctrl_c
    held = cmt.solve(ONE, noisy(), cv=120, **QUICK).held_out
    assert held.rows == 20
    assert held.intervals["auc"] is not None


def test_the_fits_share_the_time_limit(fits, monkeypatch):
    now = [0.0]

    def taking(seconds):
        def finish(result):
            now[0] += seconds
            return replace(result, seconds=seconds)

        return finish

    monkeypatch.setattr(held_out, "fit_time", lambda: now[0])
    fits.after = {1: taking(100), 2: taking(300), 3: taking(600)}
    result = cmt.solve(ONE, noisy(), cv=3, time_limit=1000, **QUICK)
    assert [options.time_limit for options, _ in fits] == [250, 300, 300]
    assert (result.seconds, result.held_out.folds[2].failure) == (1000, "the time limit was reached")


def test_a_starting_model_is_kept_from_the_folds(fits):
    start = cmt.solve(ONE, noisy(), **QUICK).committee
    cmt.solve(ONE, noisy(), cv=2, start=start, **QUICK)
    assert [given for _, given in fits[1:]] == [start, None, None]


@pytest.mark.parametrize(
    ("option", "rows"), [("--holdout 0.25", 30), ("--test new.csv", 50), ("--cv 3", 120)]
)
def test_from_the_command_line(tmp_path, monkeypatch, option, rows):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "one.cmt").write_text(ONE)
    noisy().write_csv("old.csv")
    noisy(50, seed=1).write_csv("new.csv")
    done = CliRunner().invoke(main, f"solve one.cmt old.csv {option} --effort 0.02 --method search --json")
    held = json.loads(done.stdout)["held_out"]
    assert held["rows"] == rows
    assert held["intervals"]["auc"]["low"] < held["metrics"]["auc"] < held["intervals"]["auc"]["high"]


def test_too_many_weights_are_warned_of():
    def warned(spec, table):
        return any("flatter" in warning for warning in cmt.solve(spec, table, **QUICK).warnings)

    corners = {"a": [0, 0, 1, 1], "b": [0, 1, 0, 1], "y": [0, 1, 1, 0]}
    assert warned(ONE, noisy(40))
    assert not warned(ONE, noisy(120))
    assert not warned("members 2\nlogic xor", corners)
    assert warned("members 2\nlogic xor", corners | {"a": [0, 0.1, 1, 0.9]})
