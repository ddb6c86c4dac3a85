"""Tables and solvers that spoil a careless fit."""

import pickle
import threading

import numpy as np
import pandas as pd
import pytest

import committee_dsl as cmt
from committee_dsl.mip import Outcome
from tests.problems import DATA

ONE = "members 1"


@pytest.fixture
def haberman():
    return pd.read_csv(DATA / "haberman.csv")


def test_text_labels_come_back_as_text(haberman):
    predictions = cmt.solve(ONE, haberman).committee.predict(haberman)
    assert set(predictions) == {"died", "survived"}
    assert (predictions != haberman["outcome"]).sum() == 66


def test_reordered_columns_give_the_same_predictions(haberman):
    committee = cmt.solve(ONE, haberman).committee
    assert (committee.predict(haberman[["nodes", "age", "year"]]) == committee.predict(haberman)).all()


@pytest.mark.parametrize("method", ["auto", "mip"])
def test_a_constant_column_gets_no_weight(haberman, method):
    haberman.insert(0, "site", 7)
    result = cmt.solve(ONE, haberman.head(30), method=method)
    assert result.committee.members[0].weights
    assert "site" not in result.committee.members[0].weights


def test_a_member_with_only_a_constant_column_gives_the_larger_class():
    result = cmt.solve("member m uses a", {"a": [1, 1, 1], "b": [1, 2, 3], "y": ["no", "no", "yes"]})
    assert (result.status, result.errors) == ("optimal", 1)
    assert any("constant" in warning for warning in result.warnings)


def test_one_class_is_a_message(haberman):
    with pytest.raises(cmt.DataError, match="one class"):
        cmt.solve(ONE, haberman.assign(outcome="died"))


def test_an_empty_cell_is_filled_and_counted(haberman):
    haberman.loc[3, "age"] = None
    assert cmt.solve(ONE, haberman).filled == {"age": 1}


class Silent:
    name = "silent"

    def solve(self, program, settings):
        return Outcome("limit")


def test_a_limit_with_no_solution_is_no_fit(haberman):
    result = cmt.solve(ONE, haberman, method="mip", backend=Silent(), time_limit=0.3)
    assert (result.status, result.committee, result.errors, result.loss) == ("unknown", None, None, None)


def test_a_solver_that_ignores_its_limit_is_left_behind(haberman):
    release, returned = threading.Event(), threading.Event()

    class Stubborn(Silent):
        def solve(self, program, settings):
            release.wait(60)
            returned.set()
            return Outcome("limit")

    result = cmt.solve(ONE, haberman, method="mip", backend=Stubborn(), time_limit=0.2)
    assert not returned.is_set()
    release.set()
    assert (result.status, result.stopped) == ("unknown", "time_limit")


def test_a_result_and_its_committee_can_be_pickled(haberman):
    result = cmt.solve(ONE, haberman)
    again = pickle.loads(pickle.dumps(result))
    assert again.to_json() == result.to_json()
    assert (again.committee.predict(haberman) == result.committee.predict(haberman)).all()


@pytest.mark.parametrize(
    "changed",
    [lambda age: age * 1e-9, lambda age: age * 1e9, lambda age: age + 1_700_000_000, lambda age: -age / 7],
    ids=["tiny units", "huge units", "a timestamp", "reversed"],
)
def test_a_columns_units_leave_the_optimum_as_it_was(haberman, changed):
    table = haberman.assign(age=changed(haberman["age"]))
    result = cmt.solve(ONE, table, time_limit=60)
    assert (result.status, result.errors) == ("optimal", 66)
    assert (result.committee.predict(table) != table["outcome"]).sum() == 66


@pytest.mark.parametrize("method", ["auto", "search"])
def test_one_huge_outlier_costs_one_row_at_most(haberman, method):
    haberman["nodes"] = np.where(haberman.index == 0, 1e12, haberman["nodes"])
    assert cmt.solve(ONE, haberman, method=method, effort=1).errors in (66, 67)
