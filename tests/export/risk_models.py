"""A model with each kind of score, built without fitting, and a comparison with `predict`."""

from dataclasses import replace
from functools import cache

import numpy as np

from committee_dsl.logic.circuit import Leaf, Logic, Select, Vote
from committee_dsl.logic.scores import leaves_of
from committee_dsl.rule.scoring import Logistic, Scoring, Shares
from tests.rule.committees import applicants, as_levels, build

ROWS = applicants(40)
_FEATURES = """
categorical code
missing indicator
feature a = bins(age, 25, 40, 60)
feature d = bins(debt, 10, 30)
feature r = bins(rate, -0.35, 0.8)
feature dti = debt / income
describe debt "the applicant's debt"
"""
_CARD = {"a>=25": -2, "a>=40": -3, "a>=60": 4, "d>=10": 2, "d>=30": 5, "r>=-0.35": 1, "r>=0.8": 3}
_CARD |= {"town=Oslo": -2, "town=Москва": 3, "code=2": 2, "age=(missing)": 4, "town=(missing)": 1}
_TESTS = [({name: 1}, -0.5) for name in ("a>=40", "town=Oslo", "d>=30", "code=2")]
_PLANES = [
    ({"age": 0.1, "dti": -0.7}, -4),
    ({"rate": 1.3, "town=Oslo": 0.3, "debt": 0.01}, -0.4),
    ({"income": -0.05, "code=1": 1.1, "age": 0.01}, 1.5),
    ({"debt": 1}, -25.5),
]
_MARGINS = {
    "any": "members 3\nlogic any",
    "against": "members 3\nlogic m[1] and not m[2] or not m[3]",
    "parity": "members 3\nlogic parity",
}
KINDS = ["card", *_MARGINS, "fixed", "tally", "tally of noes", "leaf", "ordered", "classes", "plain classes"]


def _scored(spec, planes, scoring):
    return replace(build(_FEATURES + spec, ROWS, planes), scoring=scoring, risk=Logistic(0.45, (-0.8,)))


def _several(committee, gates, risk):
    names = ("low", "it's mid", "high")
    labels = replace(committee.labels, values=names, several=names, negatives=(), positives=())
    logic = Logic(len(committee.members), 0, gates, classes=3)
    return replace(committee, labels=labels, logic=logic, risk=risk, scoring=None)


@cache
def model(kind):
    if kind == "card":
        return _scored("members 1", [(_CARD, -4)], Scoring("margin", scales=(1.0,)))
    if kind in _MARGINS:
        count = int(_MARGINS[kind][8])
        return _scored(
            _MARGINS[kind], _PLANES[:count], Scoring("margin", scales=(1.7, 1.0, 0.9, 12.0)[:count])
        )
    if kind == "fixed":
        scoring = Scoring("margin", scales=(0.0, 1.7, 1.0, 0.0), forced=(-6.5, 4.25))
        planes = [_TESTS[1], *_PLANES[:2], _TESTS[2]]
        return _scored("members 4\nlogic not m[1] and (m[2] and m[3] or m[4])", planes, scoring)
    if kind.startswith("tally"):
        logic = "2*m[1] + m[2] - m[3] + m[4] >= 2" if kind == "tally" else "at_most(1)"
        return _scored(f"members 4\nlogic {logic}", _TESTS, Scoring("tally", 2.5))
    if kind == "leaf":
        committee = _scored(
            "members 4\nlogic if m[1] then (if m[2] then m[3] else false) else m[4]", _TESTS, None
        )
        leaves = np.linspace(-1.234, 2.5, len(leaves_of(committee.logic))).round(3).tolist()
        return replace(committee, scoring=Scoring("leaf", leaves=tuple(leaves)))
    gates = (Vote(0), Vote(1), Leaf(0), Leaf(1), Leaf(2), Select(1, 4, 3), Select(0, 5, 2))
    if kind == "ordered":
        one = as_levels(_scored("members 1", [(_CARD, 0)], None), (-2, -6), ("low", "it's mid", "high"))
        return replace(one, risk=Logistic(0.6, (-0.3, -2.7)))
    leaves = Shares(((0.1, 0.2, 0.7), (0.25, 0.5, 0.25), (0.9, 0.06, 0.04))) if kind == "classes" else None
    return _several(_scored("members 2\nlogic any", _PLANES[:2], None), gates, leaves)


def expected(committee, data, reasons=False):
    """The columns that an export must give."""
    wanted = ("prediction", "score", "risk", "points", *["reason"] * reasons)
    columns = {
        name: cells.tolist() for name, cells in committee.explain(data).items() if name.split()[0] in wanted
    }
    return {name: [None if cell != cell else cell for cell in cells] for name, cells in columns.items()}


def assert_same(found, wanted):
    for name, cells in wanted.items():
        if name.split()[0] in ("score", "risk", "points"):
            numbers = np.array(found[name], float), np.array(cells, float)
            np.testing.assert_allclose(*numbers, rtol=1e-12, atol=1e-14, err_msg=name)
        else:
            assert list(found[name]) == cells, name
