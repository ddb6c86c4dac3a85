"""Statements whose meaning together follows from the loss."""

import itertools

import numpy as np
import polars as pl
import pytest
from sklearn.linear_model import LogisticRegression

import committee_dsl as cmt
from tests.export.databases import ENGINES, run
from tests.problems import DATA

PIMA = pl.read_csv(DATA / "pima.csv")
CARD = 'target diabetes = "yes"; members 1; cutoffs learned; predict risk\n'
QUICK = {"effort": 0.1, "threads": 1}


def terms(result):
    return sum(len(member.weights) for member in result.committee.members)


def test_a_size_first_gives_the_smallest_card_at_which_some_cut_meets_the_requirements():
    asked = CARD + "require recall >= 0.8; require specificity >= 0.68\n"
    smallest = cmt.solve(asked + "minimize terms", PIMA, effort=0.5, threads=1)
    assert (smallest.loss, smallest.loss_unit) == (terms(smallest), "terms")
    assert all(check.holds for check in smallest.requirements)
    assert smallest.risk.roc_auc > 0.75
    smaller = cmt.solve(f"{CARD}require terms <= {terms(smallest) - 1}", PIMA, **QUICK).committee
    assert not any(cut.recall >= 0.8 and cut.specificity >= 0.68 for cut in smaller.tradeoff(PIMA).points)


def test_a_size_second_gives_the_smallest_card_that_is_as_good_by_the_objective():
    x = np.random.default_rng(0).integers(0, 2, (2000, 3))
    chance = np.where(x[:, 0], 0.8, 0.2) + 0.15 * (x[:, 1] - 0.5)  # the second column never turns a decision
    y = np.random.default_rng(1).random(2000) < chance
    spec = "members 1; cutoffs learned; predict risk; maximize accuracy"
    whole, smallest = (cmt.solve(text, x, y, **QUICK) for text in (spec, f"{spec} then minimize terms"))
    assert (terms(whole), terms(smallest), smallest.errors) == (2, 1, whole.errors)


def test_the_fewest_members_under_predict_risk():
    x = np.random.default_rng(0).normal(size=(300, 2))
    spec = "members 1..3; logic unanimity; predict risk; minimize members; require accuracy >= 0.95"
    assert cmt.solve(spec, x, (x > -0.5).all(axis=1), effort=0.3, threads=1).loss == 2


def test_regularize_0_is_no_penalty():
    x, y = PIMA.select("glucose", "bmi").head(60).to_numpy(), (PIMA["diabetes"] == "yes").head(60).to_numpy()
    plain, default = (
        cmt.solve(f"members 1; predict risk; {line}", x, y, **QUICK).committee.predict_risk(x)
        for line in ("regularize 0", "")
    )
    peer = LogisticRegression(C=1e9, max_iter=1000).fit(x, y).predict_proba(x)[:, 1]
    assert abs(plain - peer).max() < 0.02 < abs(default - peer).max()


def test_regularize_goes_with_whole_weights():
    random = np.random.default_rng(0)
    x = random.integers(0, 4, (40, 2))
    y = x @ [2, -1] + random.normal(size=40) > 1
    result = cmt.solve("members 1; weights integer -2..2; regularize 0.5", x, y, **QUICK)
    [member] = result.committee.members
    assert all(float(number).is_integer() for number in (*member.weights.values(), member.bias))
    assert (result.loss_unit, result.errors < 8) == ("regularised loss", True)


@pytest.mark.parametrize("method", ["auto", "mip"])
def test_a_cost_from_a_column_among_several_classes(method):
    random, names = np.random.default_rng(3), ("high", "low", "mid")
    x, y, amount = random.integers(0, 6, 30), random.integers(0, 3, 30), random.integers(1, 20, 30)
    data = {"x": x, "amount": amount, "y": np.array(names)[y]}

    def cost(called):
        return np.where(
            (y == 0) & (called == 1), 0.5 * amount, np.where((y == 2) & (called == 0), 3, y != called)
        ).sum()

    best = min(cost(np.where(x >= t, a, b)) for t, a, b in itertools.product(range(7), range(3), range(3)))
    spec = """target y; features x; conditions 1; logic tree
        minimize cost("high" as "low" = 0.5 * amount, "mid" as "high" = 3)"""
    result = cmt.solve(spec, data, method=method, time_limit=5)
    assert (result.status, result.loss) == ("optimal", best)
    assert cost(np.searchsorted(names, result.committee.predict(data))) == best


@pytest.mark.parametrize("engine", ENGINES)
def test_reasons_that_are_equally_strong_come_in_one_order_everywhere(engine):
    """On paper, 3 - 4.9125 is 1.0875 - 3."""
    data = {"a": [2] * 35 + [1] * 26 + [0] * 19, "b": [1] * 29 + [0] * 51, "y": [0, 1] * 40}
    spec = "member c { 3 if a >= 1; 6 if a >= 2; -3 if b >= 1 } > 1"
    committee, rows = cmt.solve(spec, data).committee, {"a": [1], "b": [1]}
    in_sql = run(engine, committee.export("sql", dialect=engine, reasons=True), rows)
    assert in_sql["reason 1"] == committee.explain(rows)["reason 1"].tolist() == ["a is 1 to under 2"]
