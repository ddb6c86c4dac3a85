from dataclasses import replace

import numpy as np
import pytest

from committee_dsl import parse, read_table
from committee_dsl.logic.circuit import vote_patterns
from committee_dsl.model.settling import settling_members
from committee_dsl.model.typical import typical_values
from tests.model.committees import LOANS, LOGICS, build, loan_committee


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
        "reasons": "earns: high income, region=south; owes: low debt ratio",
    }
    assert (columns["settled_by"][6], columns["reasons"][6]) == ("owes", "owes: high debt ratio")


def test_a_feature_counts_by_its_distance_from_the_typical_value_and_not_from_zero():
    data = {"year": [2019, 2020, 2021], "nodes": [0, 1, 9], "y": [0, 0, 1]}
    committee = build("members 1", data, [({"year": 1, "nodes": 1}, -2025)])
    assert committee.explain({"year": [2021], "nodes": [9]})["reasons"][0] == "m[1]: high nodes, high year"
    assert committee.explain({"year": [2020], "nodes": [1]})["reasons"][0] == "m[1]: as for a typical row"


def test_saved_typical_values_make_a_reason_independent_of_the_other_rows():
    committee = loan_committee("missing drop")
    x = committee.encoding.apply(read_table(LOANS)).x
    committee = replace(committee, typical=typical_values(committee.encoding, x))
    assert (committee.typical["income"], committee.typical["region=south"]) == (55, 0.428571)
    alone = committee.explain({name: cells[:1] for name, cells in LOANS.items()})
    assert alone["reasons"][0] == committee.explain(LOANS)["reasons"][0] == "earns: low income, region=north"


def test_fixed_members_and_dropped_rows():
    spec = "member poor = income < 35\nmembers 1\nlogic any\nmissing drop"
    reasons = build(spec, LOANS, [({"poor": 1}, -0.5), ({}, -1)]).explain(LOANS)["reasons"]
    assert reasons[:4].tolist() == [
        "poor: fixed by policy",
        *["poor: fixed by policy; m[1]: a fixed vote"] * 2,
        None,
    ]


def test_a_table_whose_rows_are_all_dropped_has_no_reasons():
    columns = loan_committee("missing drop").explain(LOANS | {"income": [None] * 8})
    assert columns["reasons"].tolist() == columns["prediction"].tolist() == [None] * 8
