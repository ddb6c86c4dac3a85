from dataclasses import replace
from itertools import pairwise

import numpy as np
import pytest

import committee_dsl as cmt
from committee_dsl.figures.training import Check
from tests.rule.scored import DATA, KINDS, LEVELS, levelled, patients, scored

NEW = patients(600, 1)
MOVABLE = [kind for kind in KINDS if kind != "xor"]


@pytest.mark.parametrize("kind", MOVABLE)
@pytest.mark.parametrize("has_score", [True, False])
def test_a_stricter_cut_never_flags_a_row_that_a_looser_one_passed(kind, has_score):
    committee = scored(kind) if has_score else replace(scored(kind), scoring=None, risk=None)
    moved = [
        committee.move_cut(["maximize recall", f"require positive_rate <= {share}"], DATA)
        for share in (0.3, 0.55, 0.8)
    ]
    flagged = [own.predict(NEW) == "yes" for own in moved]
    assert flagged[0].sum() < flagged[-1].sum()
    assert all((loose >= strict).all() for strict, loose in pairwise(flagged))
    for own in moved:
        assert own.training.metrics == own.evaluate(DATA)
        assert [m.weights for m in own.members] == [m.weights for m in committee.members]
        assert kind != "card" or own.members[0].bias % 1 == 0
        assert not has_score or own.predict_risk(NEW) == pytest.approx(committee.predict_risk(NEW))


@pytest.mark.parametrize("kind", KINDS)
def test_each_point_is_what_its_cut_does(kind):
    committee = scored(kind, "minimize cost(fp = 20, fn = age)")
    points, score, ill = committee.tradeoff(DATA).points, committee.predict_score(DATA), DATA["ill"] == "yes"
    [now] = [point for point in points if point.current]
    assert now.recall == committee.evaluate(DATA).recall
    for point in points:
        flagged = committee.predict(DATA) == "yes" if point.current else score > point.cut
        assert (point.flagged, point.recall) == pytest.approx((flagged.mean(), flagged[ill].mean()))
        assert point.cost == 20 * (flagged & ~ill).sum() + DATA["age"][ill & ~flagged].sum()
        assert point.rate_in_rest == (None if flagged.all() else pytest.approx(ill[~flagged].mean()))


def test_the_record_is_made_true_again():
    committee = scored("slopes", "require recall >= 0.7\nrequire features <= 2")
    checks = Check("recall >= 0.7", True, 0.8), Check("features <= 2", True, 2)
    claimed = replace(committee.training, status="optimal", bound=1, requirements=checks)
    moved = replace(committee, training=claimed).move_cut("require specificity >= 0.95", NEW)
    training = moved.training
    assert (training.status, training.bound, training.rows) == ("feasible", None, 600)
    assert [check.requirement for check in training.requirements] == ["features <= 2", "specificity >= 0.95"]
    assert "`recall >= 0.7` is no longer required, and the new cut does not meet it." in training.warnings
    assert [check.requirement for check in moved.assess(NEW).overall.requirements] == ["specificity >= 0.95"]
    assert training.risk.objective_value == training.errors
    assert cmt.parse(moved.spec_text).members == cmt.parse(committee.spec_text).members


def test_an_objective_alone_keeps_the_requirements_and_may_name_a_derived_feature():
    committee = scored("slopes", "feature loss = age / 10\nrequire specificity >= 0.6 for each ward")
    [check] = committee.move_cut("minimize cost(fp = 1, fn = loss)", NEW).training.requirements
    assert check.holds
    assert check.reached < 0.7
    assert len(check.groups) == 2


@pytest.mark.parametrize(("metric", "objective"), [("recall", "specificity"), ("precision", "recall")])
def test_a_promise_holds_on_new_rows(metric, objective):
    committee, world = scored("slopes"), cmt.read_table(patients(10_000, 99))
    statements = [f"require {metric} >= 0.75 with confidence 90%", f"maximize {objective}"]
    moved = [committee.move_cut(statements, patients(500, seed)) for seed in range(1, 21)]
    reached = np.array([own.evaluate(world).rate(metric) for own in moved])
    assert (reached >= 0.75).mean() >= 0.8
    assert reached.mean() < 0.88
    assert "never saw" in " ".join(moved[0].training.notes)


@pytest.mark.parametrize(
    ("statements", "data", "error", "message"),
    [
        ("require recall >= 0.9 with confidence 95%", DATA, cmt.InputError, "never saw"),
        ("require recall >= 0.999 with confidence 95%", NEW, cmt.NoModelError, "2,995 rows"),
        (["require recall >= 0.99", "require specificity >= 0.99"], NEW, cmt.NoModelError, "no cut meets"),
        ("require terms <= 1", NEW, cmt.InputError, "refit"),
        ("recall >= 0.9", NEW, cmt.InputError, "an objective or a requirement"),
        ("require recal >= 0.9", NEW, cmt.SpecError, "--with:1"),
        ("maximize auc", NEW | {"ill": ["no"] * 600}, cmt.DataError, "only one class"),
    ],
)
def test_what_cannot_be_done_is_refused(statements, data, error, message):
    with pytest.raises(error, match=message):
        scored("slopes").move_cut(statements, data)


def test_several_classes_have_no_one_cut():
    with pytest.raises(cmt.InputError, match="two classes"):
        levelled({"age": 0.1}).tradeoff(LEVELS)
