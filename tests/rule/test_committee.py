import pickle

import numpy as np
import pandas as pd
import polars as pl
import pytest

from committee_dsl import Committee, DataError
from committee_dsl.figures.metrics import Metrics
from tests.rule.committees import LOANS, build, loan_committee

PREDICTED = ["no", "yes", "yes", "yes", "no", "yes", "no", "yes"]
ABOVE_TWO = [({"x": 1}, -2.5)]


@pytest.mark.parametrize("frame", [dict, pd.DataFrame, pl.DataFrame])
def test_text_labels_come_back_as_text(frame):
    assert loan_committee().predict(frame(LOANS)).tolist() == PREDICTED


@pytest.mark.parametrize("labels", [(0, 1), (-1.0, 1.0), (False, True), ("01", "1.10")])
def test_labels_keep_their_type_through_the_model_file(labels, tmp_path):
    negative, positive = labels
    data = {"x": [0, 1, 2, 3], "y": [negative, negative, negative, positive]}
    build("members 1", data, ABOVE_TWO).save(tmp_path / "model.json")
    predicted = Committee.load(tmp_path / "model.json").predict(data).tolist()
    assert predicted == data["y"]
    assert {type(label) for label in predicted} == {type(positive)}


def test_columns_are_matched_by_name():
    assert loan_committee().predict(dict(reversed(LOANS.items()))).tolist() == PREDICTED


def test_only_columns_with_a_weight_are_needed():
    committee = build("members 1", LOANS, [({"income": 1, "debt ratio": 0}, -50)])
    assert committee.scores({"income": [40, 60]}).tolist() == [[-10], [10]]
    with pytest.raises(DataError, match='no column "income"'):
        committee.predict({"debt ratio": [1]})


def test_a_committee_with_no_weights_predicts_every_row():
    committee = build('target approved = "yes"\nmembers 1', LOANS, [({}, 1)])
    assert committee.predict({"other": [1, 2]}).tolist() == ["yes", "yes"]


def test_a_score_of_zero_is_a_no():
    committee = build("members 1", {"x": [1, 2, 3], "y": [0, 0, 1]}, [({"x": 1}, -2)])
    assert committee.predict({"x": [2]}).tolist() == [0]


@pytest.mark.parametrize("labels", [["no", "yes"], [0, 1], [0.0, 1.0]])
def test_a_dropped_row_has_no_prediction_and_no_score(labels):
    committee = build("members 1\nmissing drop", {"x": [1, 4], "y": labels}, ABOVE_TWO)
    assert committee.predict({"x": [None, 3]}).tolist() == [None, labels[1]]
    np.testing.assert_array_equal(committee.scores({"x": [None, 3]}), [[np.nan], [0.5]])


def test_an_unseen_category_warns_at_the_caller():
    with pytest.warns(UserWarning, match='unseen category "west"') as caught:
        predicted = loan_committee().predict({"income": [40], "debt ratio": [0], "region": ["west"]})
    assert predicted.tolist() == ["no"]
    assert caught[0].filename == __file__


def test_a_score_that_overflows_names_its_row():
    committee = build("members 1", LOANS, [({"income": 10, "debt ratio": -10}, 0)])
    with pytest.raises(DataError, match="row 2: a number is too large"):
        committee.predict({"income": [1, 1e308], "debt ratio": [1, 1e308]})


def test_evaluate_takes_labels_from_the_table_or_beside_it():
    committee = loan_committee()
    assert committee.evaluate(LOANS) == Metrics.of_counts(tp=4, fp=1, fn=0, tn=3)
    assert committee.evaluate(LOANS, PREDICTED).errors == 0


def test_evaluate_leaves_out_dropped_rows():
    committee = loan_committee("missing drop")
    assert committee.evaluate(LOANS) == Metrics.of_counts(tp=3, fp=1, fn=0, tn=3)
    with pytest.raises(DataError, match="leaves none"):
        committee.evaluate(LOANS | {"income": [None] * 8})


def test_a_used_committee_pickles():
    committee = loan_committee()
    committee.predict(LOANS)
    copy = pickle.loads(pickle.dumps(committee))
    assert copy == committee
    assert copy.predict(LOANS).tolist() == PREDICTED
