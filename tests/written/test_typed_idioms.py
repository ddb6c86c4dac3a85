"""Ways in which people type their rules: each gives what it says, or is refused with the reason."""

import numpy as np
import pytest
from scipy.special import expit

import committee_dsl as cmt
from tests.export.databases import ENGINES, run
from tests.export.risk_models import assert_same, expected
from tests.written.test_round_trip import assert_same_rule

ROWS = {
    "x": [0, 1, 0, 1, None],
    "z": [0, 0, 1, 1, 1],
    "d": [-7, 0, 2, 5, -7],
    "k": ["A", "B", "U", "A", "U"],
    "y": ["good", "good", "bad", "bad", "good"],
}
CARD = "member c { 1 if x == 1; 1 if z == 1 } >= 2\n"
POINTS = np.array([0, 1, 1, 2, 1])


def solved(text):
    return cmt.solve(f'target y = "bad"\n{text}', ROWS)


def points(terms, statements=""):
    return solved(f"{statements}\nmember c {{ {terms} }} >= 1").committee.predictions(ROWS)["points"].tolist()


@pytest.mark.parametrize(
    "statement",
    [
        "logic any; predict risk = if c >= 2 then 0.3 else if c >= 1 then 0.1 else 0.01",
        "logic any; predict risk = if c == 0 then 0.01 else 0.3",
        "logic c >= 1 or b",
        "logic c + b >= 4",
        "logic c > b",
    ],
)
def test_a_members_vote_is_never_taken_for_its_points(statement):
    members = CARD + "member b { 3 if d > 0 } > 0\n"
    with pytest.raises(cmt.SpecError, match="as its vote, 1 or 0, and not as its points"):
        solved(members + statement)
    assert solved(members + "logic 2*c + b >= 2").committee.predict(ROWS).tolist().count("bad") == 1


@pytest.mark.parametrize("idle", ["", "; 0.5 if d > 100"])
def test_a_stated_margin_is_measured_from_the_cut(idle, tmp_path):
    members = (
        f"member c {{ 1 if x == 1; 1 if z == 1{idle} }} >= 2; member b {{ 3 if d > 0; 2 if z == 0 }} <= 0"
    )
    committee = solved(f"{members}; logic any; predict risk = logistic(margin(c, b / 2))").committee
    margins = np.maximum(POINTS - 2, -np.array([2, 2, 3, 3, 0]) / 2)
    assert committee.predict_risk(ROWS) == pytest.approx(expit(margins))
    assert (committee.predict(ROWS) == "bad").tolist() == (margins >= 0).tolist()
    committee.save(tmp_path / "model.json")
    assert cmt.Committee.load(tmp_path / "model.json") == committee
    assert_same_rule(committee, ROWS, ROWS)
    assert_same_rule(solved(f"{members}; logic any; predict risk").committee, ROWS, ROWS)
    assert [own.flagged for own in committee.tradeoff(ROWS).points if own.current] == [0.4]


@pytest.mark.parametrize("line", ["(c - 2) / 2", "0.5 * (c - 2)", "-(1 - 0.5 * c)", "c / 2 - 3 + 2"])
def test_any_straight_line_gives_the_risk(line):
    risks = solved(f"{CARD}predict risk = logistic({line})").committee.predict_risk(ROWS)
    assert risks == pytest.approx(expit(POINTS / 2 - 1))


@pytest.mark.parametrize("line", ["c * c", "1 / c", "c + c / 0", "1e300 * 1e300 * c"])
def test_any_other_curve_is_refused(line):
    with pytest.raises(cmt.SpecError, match=r"a line in one score|divides by zero|too large"):
        solved(f"{CARD}predict risk = logistic({line})")


def test_risks_by_leaf_print_only_the_branches_that_can_be_taken():
    rule = "member a = x == 1; member b = z == 1; logic a or b; predict risk = if a then 0.4 else if b then 0.1 else 0"
    assert str(solved(rule).committee).count("(risk ") == 3


def test_a_code_is_tested_from_either_side():
    assert points("5 if -7 == d", "missing values -7") == [5, 0, 0, 0, 5]


@pytest.mark.parametrize("member", ["{ 5 if d <= -7 } > 0", "{ 5 if -9 <= d <= -7 } > 0", "= d == -7"])
def test_a_comparison_that_names_a_code_and_cannot_see_it_is_warned_of(member):
    assert any("`d == -7`" in warning for warning in solved(f"missing values -7; member c {member}").warnings)


def test_a_word_for_a_missing_cell_is_no_category():
    with pytest.raises(cmt.SpecError, match=r"write `missing\(k\)`"):
        points('5 if k == "U"', 'missing values "U" in k')


def test_true_is_one_in_a_column_of_numbers():
    assert points('5 if z == "True"') == [0, 0, 5, 5, 5]


def test_the_positive_class_is_never_guessed_from_its_size():
    with pytest.raises(cmt.SpecError, match='say which of "bad" and "good" is positive'):
        cmt.solve(f"target y\n{CARD}", ROWS)


@pytest.mark.parametrize(
    ("terms", "wanted"),
    [
        ("d / z if z > 0", [0, 0, 2, 5, -7]),
        ("1 if z > 0 and d / z > 1", [0, 0, 1, 1, 0]),
        ("1 if z == 0 or d / z > 3", [1, 1, 0, 1, 0]),
        ("1 if d > 0 and z > 0 and log(d) > 1 and 1 / z > 0", [0, 0, 0, 1, 0]),
        ("2 * log(d / 2) if d > 0", [0, 0, 0, 2 * np.log(2.5), 0]),
        ("1 / x if on", [0, 1, 0, 1, 0]),
    ],
)
def test_a_condition_guards_a_division_or_a_log(terms, wanted):
    committee = solved(f"missing fill 0 in x; feature on = x > 0; member c {{ {terms} }} >= 1").committee
    assert committee.predictions(ROWS)["points"] == pytest.approx(wanted)
    for engine in ENGINES:
        assert_same(run(engine, committee.export("sql", dialect=engine), ROWS), expected(committee, ROWS))
    assert_same_rule(committee, ROWS, ROWS)


def test_a_division_with_no_guard_still_names_its_row():
    with pytest.raises(cmt.DataError, match=r"row 1.*divides by zero"):
        points("1 if d / z > 1")


def test_a_start_leaves_out_the_terms_that_the_spec_does_not_offer():
    start = solved("member c { 1 if x == 1 or d > 3; 2 * clip(d, 0, 3); 3 if z >= 1 } >= 5").committee
    result = cmt.solve('target y = "bad"; members 1; cutoffs optional', ROWS, effort=0.01, start=start)
    assert result.errors == 0


def test_a_flip_names_the_code_that_the_rule_scores():
    committee = solved("missing values -7; member c { 5 if d == -7; 5 if d > 3 } >= 5").committee
    assert committee.predictions(ROWS, flip=True)["flip"][0].startswith("d from the code -7 to ")


@pytest.mark.parametrize("last", ["d == 2", "d / z == 2"])
def test_a_long_list_of_alternatives(last):
    never = " or ".join(f"d > {edge}" for edge in range(10, 70))
    assert points(f"1 if {never} or z == 0 or {last}") == [1, 1, 1, 0, 0]
