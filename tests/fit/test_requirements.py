"""Requirements on tables too large to enumerate, checked on the saved rule's own predictions."""

import numpy as np
import pandas as pd
import pytest

import committee_dsl as cmt
from committee_dsl.mip import Settings
from committee_dsl.mip.registry import find_backend
from tests.problems import DATA

PIMA = pd.read_csv(DATA / "pima.csv")
SICK = 'target diabetes = "yes"\n'
LINE = {"x": range(9), "y": [0, 0, 1, 1, 0, 0, 1, 1, 1]}


def planted(rule, members, rows=3000, seed=0):
    random = np.random.default_rng(seed)
    x = random.normal(size=(rows, 4))
    y = rule(*(np.linalg.qr(random.normal(size=(4, 4)))[0][:members] @ x.T > -0.4))
    return x, y ^ (random.random(rows) < 0.03)


def test_a_recall_floor_holds_and_beats_a_tuned_logistic_regression():
    from sklearn.linear_model import LogisticRegression

    x, sick = PIMA.iloc[:, :-1], PIMA["diabetes"] == "yes"
    risk = LogisticRegression(solver="newton-cholesky").fit(x, sick).decision_function(x)
    result = cmt.solve(f"{SICK}members 1\nrequire recall >= 0.9\nmaximize specificity", PIMA, effort=1)
    flagged = result.committee.predict(PIMA) == "yes"
    assert flagged[sick].mean() >= 0.9
    assert result.loss == flagged[~sick].sum() < (risk[~sick] >= np.quantile(risk[sick], 0.1)).sum()
    assert result.requirements[0].reached == flagged[sick].mean()


def test_a_text_column_counts_once_and_a_derived_feature_by_its_columns():
    spec = "feature monthly = amount / months\nmembers 1\nrequire features <= 2\nmaximize auc"
    result = cmt.solve(spec, DATA / "credit.csv", effort=1)
    assert len(result.committee.members[0].weights) > 2
    assert len(result.committee.inputs.columns) == result.requirements[0].reached == 2


@pytest.mark.parametrize("logic", ["majority", "seniority", "learned", "m[1] and not m[2] or m[3]", "xor"])
def test_raising_a_monotone_column_never_turns_a_yes_to_no(logic):
    spec = f"{SICK}feature load = glucose / age\nmembers 3\nlogic {logic}\nrequire increasing age, pressure"
    committee = cmt.solve(spec, PIMA, effort=0.5).committee
    before = committee.predict(PIMA) == "yes"
    assert 50 < before.sum() < 500
    for column in ("age", "pressure"):
        for rise in (1, 10, 1000):
            assert (committee.predict(PIMA.assign(**{column: PIMA[column] + rise})) == "yes")[before].all()


def test_the_report_says_where_a_monotone_column_was_kept_out():
    result = cmt.solve(f"{SICK}members 2\nlogic xor\nrequire increasing glucose", PIMA, effort=0.1)
    assert "kept from m[1], m[2]" in result.requirements[0].remark


def test_a_score_of_exactly_zero_is_a_valid_no():
    result = cmt.solve("members 1\nweights integer -5..5", DATA / "haberman.csv", time_limit=60)
    assert (result.status, result.errors, result.margin) == ("optimal", 67, 0)


@pytest.mark.parametrize("method", ["auto", "mip"])
@pytest.mark.parametrize("extra", ["", "weights integer -2..2"])
def test_a_fixed_member_votes_by_policy(method, extra):
    spec = f"member early = x < 4\nmember a\nlogic if early then a else not a\n{extra}"
    assert cmt.solve(spec, LINE, method=method).errors == 2
    assert (
        cmt.solve(spec.replace("x < 4", "x < 6"), {"x": range(9), "y": [0, 0, 1, 1, 1, 1, 0, 0, 0]}).errors
        == 0
    )


def test_a_fixed_member_that_breaks_a_monotone_rule_is_impossible():
    spec = "member early = x < 4\nmember a\nlogic early or a\nrequire increasing x"
    assert cmt.solve(spec, LINE).status == "infeasible"


def test_row_weights_count_like_repeated_rows():
    table = pd.read_csv(DATA / "haberman.csv")
    times = np.random.default_rng(0).integers(4, size=len(table))
    weighted = cmt.solve("target outcome\nmembers 1\nweigh rows by times", table.assign(times=times / 10))
    repeated = cmt.solve("members 1", table.loc[table.index.repeat(times)])
    assert (weighted.status, weighted.loss) == ("optimal", repeated.loss / 10)


def test_a_conflict_is_named_with_how_near_the_fit_came():
    spec = f"{SICK}members 1\nrequire increasing bmi\nrequire recall >= 0.9\nrequire precision >= 0.9"
    result = cmt.solve(spec, PIMA, method="search", effort=3)
    conflict, nearest = result.shortfall.split("; the best precision found with the rest met was ")
    assert (result.status, conflict) == (
        "unknown",
        "recall >= 0.9 and precision >= 0.9 were not met together",
    )
    assert 0.5 < float(nearest) < 0.7


def test_what_is_proven_impossible_says_so():
    result = cmt.solve("members 1\nrequire errors <= 65", DATA / "haberman.csv", time_limit=60)
    assert (result.status, result.shortfall) == (
        "infeasible",
        "errors <= 65 cannot be met; the fewest errors found was 66",
    )


@pytest.mark.parametrize(
    ("aims", "loss", "members"),
    [
        ("require errors <= 2\nminimize members", 1, 1),
        ("require errors <= 1\nminimize members", 3, 3),
        ("maximize accuracy then minimize members", 0, 3),
    ],
)
def test_the_smallest_committee(aims, loss, members):
    spec = f"members 1..4\nlogic parity\n{aims}"
    compiled = cmt.compile(spec, LINE)
    exported = compiled.decode(find_backend("highs").solve(compiled.program, Settings()).solution)
    result = cmt.solve(spec, LINE, time_limit=60)
    assert (result.status, result.loss, len(result.committee.members)) == ("optimal", loss, members)
    assert (exported.training.loss, len(exported.members)) == (loss, members)


def test_fewer_features_break_a_tie():
    x = np.random.default_rng(0).normal(size=(200, 6))
    result = cmt.solve(
        "members 1\nmaximize accuracy then minimize features", x, x[:, 1] > x[:, 4], time_limit=60
    )
    assert (result.status, result.loss, set(result.committee.members[0].weights)) == (
        "optimal",
        0,
        {"x2", "x5"},
    )
    assert "No rule with fewer features can reach this loss." in result.notes


@pytest.mark.parametrize(
    ("rule", "members", "name"),
    [(np.logical_xor, 2, "xor"), (lambda a, b, c: a & b & c, 3, "unanimity")],
)
def test_a_learned_logic_is_called_by_its_name(rule, members, name):
    x, y = planted(rule, members)
    committee = cmt.solve(f"members {members}\nlogic learned", x, y, effort=1).committee
    assert committee.formula.startswith(name)
    assert (committee.predict(x) != y).mean() < 0.04
