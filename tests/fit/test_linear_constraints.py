"""Linear constraints on a member's weights."""

from itertools import product

import numpy as np
import pytest
from scipy.optimize import minimize

import committee_dsl as cmt
from tests.problems import DATA

PIMA = DATA / "pima.csv"


@pytest.mark.parametrize("method", ["search", "mip"])
@pytest.mark.parametrize("seed", range(8))
def test_whole_weights_agree_with_enumeration(seed, method):
    random = np.random.default_rng(seed)
    x, y = random.integers(6, size=(25, 3)), random.integers(2, size=25)
    weights = np.array(
        [w for w in product(range(-3, 4), repeat=3) if w[0] >= 2 * w[1] + 1 and w[1] + w[2] == -1]
    )
    best = min(((scores > cut) != y).sum() for scores in weights @ x.T for cut in [*scores, -99])
    spec = "target y = 1; maximize accuracy; member m; weights integer -3..3"
    spec += "; require m.a >= 2 * m.b + 1; require m.b + m.c == -1"
    limit = {"effort": 1} if method == "search" else {}
    result = cmt.solve(spec, dict(zip("abc", x.T, strict=True)) | {"y": y}, method=method, **limit)
    assert result.errors == best
    assert all(check.holds for check in result.requirements)


@pytest.mark.parametrize(
    "more",
    [
        "",
        "regularize 1",
        "predict risk",
        "weights integer -9..9; predict risk",
        "require recall >= 0.8",
        "require terms <= 3",
        "cutoffs optional; require terms <= 5; predict risk",
        "maximize accuracy then minimize features",
        "member other; logic m or other",
        "condition other; logic m and other; predict risk",
    ],
)
def test_they_hold_beside_other_statements(more):
    spec = f'target diabetes = "yes"; member m; require m.age >= 2 * m.glucose; require m.bmi == m.glucose; {more}'
    result = cmt.solve(spec, PIMA, effort=1)
    weights = {"age": 0, "glucose": 0, "bmi": 0} | result.committee.members[0].weights
    assert weights["age"] >= 2 * weights["glucose"] - 1e-12
    assert weights["bmi"] == pytest.approx(weights["glucose"])
    assert result.errors < 250  # a constant rule makes 268


def test_under_predict_risk_a_constant_is_in_log_odds():
    random = np.random.default_rng(0)
    a, b = random.normal(size=(2, 400)).round(2)
    y = a + b + random.logistic(size=400) > 0
    spec = "target y = 1; member m; predict risk; regularize 0; require m.a >= 2"
    rule = cmt.solve(spec, {"a": a, "b": b, "y": y * 1}, effort=4).committee
    odds = [np.log(risk / (1 - risk)) for risk in rule.predict_risk({"a": [0, 1, 0], "b": [0, 0, 1]})]
    best = minimize(lambda w: np.logaddexp(0, -(2 * y - 1) * (2 * a + w[0] * b + w[1])).sum(), [0, 0]).x
    assert [odds[1] - odds[0], odds[2] - odds[0], odds[0]] == pytest.approx([2, *best], abs=0.01)


@pytest.mark.parametrize(
    "scale", ["weights integer -3..3", "predict risk; require m.age <= 1; require m.bmi <= 1"]
)
def test_constraints_that_no_weights_meet(scale):
    result = cmt.solve(f"member m; {scale}; require m.age + m.bmi >= 7", PIMA, effort=0.5)
    assert (result.status, result.committee) == ("infeasible", None)


@pytest.mark.parametrize(
    ("spec", "message"),
    [
        ("cutoffs learned; require m.age >= m.amount", "has no slope"),
        ("require m.job >= m.age", "name one"),
        ("feature k = 0 * age; require m.k >= m.age", "is constant"),
    ],
)
def test_each_name_is_one_slope(spec, message):
    with pytest.raises(cmt.SpecError, match=message):
        cmt.solve(f'target status = "bad"; member m; {spec}', DATA / "loans.csv")
