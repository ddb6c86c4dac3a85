import numpy as np
import pytest

from committee_dsl import parse
from committee_dsl.explain.settling import settling_members
from committee_dsl.logic.circuit import vote_patterns
from tests.rule.committees import LOANS, LOGICS, build, in_three_levels, loan_committee, with_thresholds


@pytest.mark.parametrize("text", [*LOGICS[:-1], "members 2\nlogic true"])
def test_the_settling_members_force_the_decision_and_none_can_be_spared(text):
    logic = parse(text).logic
    logic = logic.resolved([index % 2 == 0 for index in range(logic.choices)])
    patterns = vote_patterns(logic.members)
    decisions = logic.decide(patterns)

    def forces(votes, members):
        return len(set(decisions[(votes == patterns.T)[:, members].all(axis=1)])) == 1

    for votes, settling in zip(patterns.T, settling_members(logic, patterns).T, strict=True):
        members = np.flatnonzero(settling)
        assert forces(votes, members)
        assert not any(forces(votes, members[members != spared]) for spared in members)


def test_a_majority_of_32_is_settled_by_its_first_17_yes_or_16_no_votes():
    votes = np.random.default_rng(0).random((32, 2000)) < 0.5
    wins = votes.sum(axis=0) > 16
    winning = votes == wins
    expected = winning & (winning.cumsum(axis=0) <= 16 + wins)
    np.testing.assert_array_equal(
        settling_members(parse("members 32\nlogic majority").logic, votes), expected
    )


def test_a_row_is_explained_by_its_settling_members():
    columns = loan_committee().explain(LOANS)
    assert {name: values[1] for name, values in columns.items()} == {
        "prediction": "yes",
        "earns vote": "yes",
        "earns score": 45,
        "owes vote": "no",
        "owes score": pytest.approx(-0.45),
        "settled_by": "earns; owes",
        "reasons": "earns: income is high (above 55), region is south; owes: debt ratio is low (under 0.35)",
        "reason 1": "income is high (above 55)",
        "reason 2": "region is south",
        "reason 3": "debt ratio is low (under 0.35)",
        "reason 4": "",
        "filled": "",
    }
    assert (columns["settled_by"][6], columns["reasons"][6]) == (
        "owes",
        "owes: debt ratio is high (above 0.35)",
    )


def test_a_feature_counts_by_its_distance_from_the_typical_value_and_not_from_zero():
    data = {"year": [2019, 2020, 2021], "nodes": [0, 1, 9], "y": [0, 0, 1]}
    committee = build("members 1", data, [({"year": 1, "nodes": 1}, -2025)])
    assert (
        committee.explain({"year": [2021], "nodes": [9]})["reasons"][0]
        == "m[1]: nodes is high (above 1), year is high (above 2020)"
    )
    assert committee.explain({"year": [2020], "nodes": [1]})["reasons"][0] == "m[1]: as for a typical row"


def test_saved_typical_values_make_a_reason_independent_of_the_other_rows():
    committee = loan_committee("missing drop")
    typical = {term.name: value for term, value in committee.typical.items()}
    assert (typical["income"], typical["region=south"]) == (55, 0.428571)
    alone = committee.explain({name: cells[:1] for name, cells in LOANS.items()})
    assert (
        alone["reasons"][0]
        == committee.explain(LOANS)["reasons"][0]
        == "earns: income is low (under 55), region is north"
    )


def test_fixed_members_and_dropped_rows():
    spec = "member poor = income < 35\nmembers 1\nlogic any\nmissing drop"
    reasons = build(spec, LOANS, [({"poor": 1}, -0.5), ({}, -1)]).explain(LOANS)["reasons"]
    assert reasons[:4].tolist() == [
        "poor: income is under 35",
        *["poor: income is 35 or more; m[1]: a fixed vote"] * 2,
        None,
    ]


def test_a_table_whose_rows_are_all_dropped_has_no_reasons():
    columns = loan_committee("missing drop").explain(LOANS | {"income": [None] * 8})
    assert columns["reasons"].tolist() == columns["prediction"].tolist() == [None] * 8


DEBTS = {
    "dti": [10, 35, 45, None, -7, 20],
    "income": [90, 40, 20, 50, 60, 70],
    "job": ["none", "clerk", "none", "clerk", "nurse", "nurse"],
    "y": [0, 0, 1, 1, 1, 0],
}


def letters(committee, data=DEBTS):
    columns = committee.explain(data)
    return [list(filter(None, row)) for row in zip(*(columns[f"reason {n}"] for n in "1234"), strict=True)]


def test_a_card_gives_one_reason_for_a_column_with_its_bands_codes_and_derived_features():
    spec = """members 1
        missing values -7 in dti
        missing indicator
        feature heavy = dti > 44
        describe dti "Debt to income"
    """
    weights = {"dti>=30": 2, "dti>=40": 2, "heavy": 1, "dti=(missing)": 7, "dti=-7": 6, "job=none": 1}
    committee = with_thresholds(spec, DEBTS, [(weights, -4.5)])
    assert letters(committee) == [
        ["Debt to income is under 30"],
        ["Debt to income is 30 to under 40", "job is clerk"],
        ["Debt to income is above 44", "job is none"],
        ["Debt to income is missing"],
        ["Debt to income has the code -7"],
        ["Debt to income is under 30", "job is nurse"],
    ]
    assert committee.explain(DEBTS)["filled"].tolist() == ["", "", "", *["Debt to income"] * 2, ""]


def test_a_tree_names_a_column_once_though_it_tests_it_twice():
    spec = "members 3\nlogic if m[1] then m[2] else m[3]"
    planes = [({"income>=30": 1}, 0), ({"income<65": 1}, 0), ({"job=none": 1}, 0)]
    committee = with_thresholds(spec, DEBTS, planes)
    assert letters(committee)[1:3] == [["income is 30 to under 65"], ["income is under 30", "job is none"]]
    assert committee.explain(DEBTS)["reasons"][1].count("income") == 1


def test_a_condition_that_fails_is_stated_without_a_negative():
    spec = """member safe = not (dti >= 40 or income < 30)
        members 1
        logic any
        describe safe "The budget has room"
        describe income "Income"
    """
    committee = with_thresholds(spec, DEBTS, [({"safe": 1}, -0.5), ({}, -1)])
    assert letters(committee)[1:3] == [["The budget has room"], ["dti is 40 or more or Income is under 30"]]


def test_a_middle_level_is_explained_from_both_sides():
    planes = [({"income": 1, "dti": -1}, bias) for bias in (0, -60)]
    committee = in_three_levels(with_thresholds("members 2\nlogic any", DEBTS, planes))
    row = {"income": 80, "dti": 40}
    assert committee.explain(row)["settled_by"][0] == "m[1]; m[2]"
    assert letters(committee, row) == [["income is high (above 55)", "dti is high (above 20)"]]


def test_flags_and_described_features_and_members():
    data = {"smoker": [0, 1, 0], "debt": [5, 50, 20], "pay": [50, 60, 70], "y": [0, 1, 0]}
    spec = """member risk
        feature load = debt / pay
        describe load "Debt to income"
        describe risk "Affordability"
    """
    committee = with_thresholds(spec, data, [({"smoker>=1": 1, "load>=0.5": 2}, -1.5)])
    assert committee.explain(data)["reasons"][:2].tolist() == [
        "Affordability: Debt to income is under 0.5, smoker is 0",
        "Affordability: Debt to income is 0.5 or more, smoker is 1",
    ]
