import pickle
import subprocess
import sys
from dataclasses import replace

import numpy as np
import pandas as pd
import polars as pl
import pytest
from sklearn.base import clone
from sklearn.exceptions import NotFittedError
from sklearn.model_selection import GridSearchCV
from sklearn.multiclass import OneVsRestClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import check_dataframe_column_names_consistency, check_estimator

import committee_dsl as cmt
from committee_dsl import estimator
from committee_dsl.logic.circuit import vote_patterns

X = np.random.default_rng(0).normal(size=(120, 2))
XOR = (X[:, 0] > 0) ^ (X[:, 1] > 0)


def quick(spec="members 1", **parameters):
    return cmt.CommitteeClassifier(spec, effort=0.05, threads=1, **parameters)


@pytest.fixture
def penguins(request):
    table = pd.read_csv(request.config.rootpath / "specs/data/penguins.csv")
    return table.drop(columns="species"), table["species"]


@pytest.mark.parametrize(
    "spec",
    [
        "members 3\nlogic majority",
        "members 2\nlogic seniority",
        "members 1\npredict risk",
        "members 1\ncutoffs learned\npredict risk",
        "conditions 3\nlogic tree\npredict risk",
    ],
)
def test_every_estimator_check_passes(spec, monkeypatch):
    monkeypatch.setenv("SCIPY_ARRAY_API", "1")  # without it one check is skipped
    model = cmt.CommitteeClassifier(spec, effort=0.05, threads=1)
    results = check_estimator(model, on_fail=None)
    assert len(results) > 50
    assert {r["check_name"]: r["exception"] for r in results if r["status"] != "passed"} == {}
    check_dataframe_column_names_consistency("CommitteeClassifier", model)


def test_a_grid_search_over_a_pipeline_finds_xor():
    specs = ["members 1", cmt.parse("members 2\nlogic xor")]
    search = GridSearchCV(
        make_pipeline(StandardScaler(), quick()),
        {"committeeclassifier__spec": specs},
        cv=3,
        scoring="roc_auc",
    )
    assert search.fit(X, XOR).best_index_ == 1
    assert search.best_score_ > 0.95
    assert (pickle.loads(pickle.dumps(search)).decision_function(X) == search.decision_function(X)).all()


def test_one_against_the_rest_on_text_columns_and_missing_cells(penguins):
    frame, species = penguins
    assert frame.isna().any(axis=None)
    model = OneVsRestClassifier(quick()).fit(frame, species)
    assert model.score(frame, species) > 0.97
    assert list(model.estimators_[0].feature_names_in_) == list(frame.columns)


def test_pandas_polars_and_rows_give_one_rule(penguins):
    frame, y = penguins[0], penguins[1] == "Adelie"
    rows = frame.astype(object).where(frame.notna(), None).to_numpy().tolist()
    sources = frame, pl.DataFrame(rows, list(frame.columns), orient="row"), rows
    first, *others = (quick().fit(source, y).predict(source).tolist() for source in sources)
    assert others == [first, first]


@pytest.mark.parametrize(
    "classes", [("no", "yes"), ("A", "a"), ("NA", "None"), (-1, 7), (1.0, 2.0), (False, True)]
)
def test_the_second_class_is_positive(classes):
    y = np.array(classes)[XOR.astype(int)]
    model = quick("members 1\nrequire recall >= 1\nmaximize specificity").fit(X, y)
    assert (model.predict(X)[XOR] == classes[1]).all()
    assert model.committee_.predict(X).tolist() == model.predict(X).tolist()


def test_the_committee_can_be_saved_with_its_own_labels(tmp_path):
    y = np.where(XOR, "odd", "even")
    model = quick("members 2\nlogic xor").fit(X, y)
    model.committee_.save(tmp_path / "model.json")
    assert cmt.Committee.load(tmp_path / "model.json").evaluate(X, y) == model.result_.metrics


def test_sample_weight_is_weigh_rows_by():
    weights = np.where(XOR, 5, 1) * (np.arange(120) % 3 + 1)
    frame = pd.DataFrame(X, columns=["a", "b"])
    given = quick().fit(frame, XOR, sample_weight=weights)
    named = quick("members 1\nweigh rows by w").fit(frame.assign(w=weights), XOR)
    assert given.committee_.members == named.committee_.members != quick().fit(frame, XOR).committee_.members


@pytest.mark.parametrize(
    "spec",
    [
        "members 3\nlogic seniority",
        "members 3\nlogic xor",
        "members 3\nlogic learned",
        "members 1..3\nlogic any\nmaximize accuracy then minimize members",
        "member high = x1 > 0\nmembers 2\nlogic if high then m[1] else not m[2]",
        "members 2\nlogic parity\nweights integer -2..2",
    ],
)
def test_the_sign_of_the_decision_function_is_the_prediction(spec):
    model = quick(spec).fit(X, XOR)
    grid = np.mgrid[-3:4, -3:4].reshape(2, -1).T  # whole numbers, so that some scores are exactly 0
    margins = model.decision_function(grid)
    assert ((margins > 0) == model.predict(grid)).all()
    assert np.isfinite(margins).all()


@pytest.mark.parametrize("logic", ["majority", "xor", "seniority"])
def test_the_margin_is_the_distance_to_the_nearest_votes_that_decide_otherwise(logic):
    model = quick(f"members 3\nlogic {logic}").fit(X, XOR ^ (X[:, 0] > 1))
    scores, patterns = model.committee_.scores(X), vote_patterns(3)
    moves = np.abs(scores / scores.std(axis=0))[:, :, None] * (patterns != (scores > 0)[:, :, None])
    flips = model.committee_.logic.decide(patterns) != model.predict(X)[:, None]
    nearest = np.where(flips, moves.max(axis=1), np.inf).min(axis=1)
    assert np.abs(model.decision_function(X)) == pytest.approx(nearest)


@pytest.mark.parametrize("answer", [False, True])
def test_a_constant_rule_has_a_finite_margin(answer):
    model = quick().fit([[0], [1]] * 3, [answer] * 4 + [not answer] * 2)
    assert model.decision_function([[0], [1]]).tolist() == [1 if answer else -1] * 2


def test_one_member_gives_its_score_in_standard_deviations():
    model = quick().fit(X, X[:, 0] > 0.3)
    scores = model.committee_.scores(X)[:, 0]
    assert model.decision_function(X) == pytest.approx(scores / scores.std())


def test_an_array_may_follow_a_frame():
    frame = pd.DataFrame(X, columns=["b", "a"])
    model = quick().fit(frame, X[:, 0] > 0)
    with pytest.warns(UserWarning, match="feature names"):
        assert (model.predict(X) == (X[:, 0] > 0)).all()


def test_no_model_is_an_error_that_leaves_the_estimator_unfitted():
    model = quick().fit(X, XOR).set_params(spec="members 1\nrequire accuracy >= 1")
    with pytest.raises(cmt.NoModelError, match="accuracy >= 1"):
        model.fit(X, XOR)
    with pytest.raises(NotFittedError):
        model.predict(X)


def test_an_interrupted_fit_raises(monkeypatch):
    def interrupted(*arguments, **options):
        return replace(cmt.solve(*arguments, **options), stopped="interrupted")

    monkeypatch.setattr(estimator, "solve", interrupted)
    with pytest.raises(KeyboardInterrupt):
        quick().fit(X, XOR)


@pytest.mark.parametrize(
    ("spec", "weights", "message"),
    [
        ('target y = "bad"\nmembers 1', None, "classes_"),
        ("target x2\nmembers 1", None, "only as y"),
        ("weigh rows by x2\nmembers 1", np.ones(120), "leave out sample_weight"),
        ("members 1", -np.ones(120), "0 or more"),
        ("members 1", XOR, "only one class"),
        ("members", None, "error"),
    ],
)
def test_a_call_at_odds_with_the_spec_is_refused(spec, weights, message):
    with pytest.raises(cmt.InputError, match=message) as refusal:
        clone(quick(spec)).fit(X, np.where(XOR, "good", "bad"), sample_weight=weights)
    assert str(pickle.loads(pickle.dumps(refusal.value))) == str(refusal.value)  # as from a worker process


def test_a_row_that_missing_drop_leaves_out_cannot_be_predicted():
    holed = np.vstack([X, [np.nan, 0]])
    model = quick("members 1\nmissing drop").fit(holed, holed[:, 0] > 0)
    with pytest.raises(cmt.DataError, match="row 121"):
        model.predict(holed)


def test_solve_does_not_import_scikit_learn():
    code = (
        "import sys, committee_dsl.cli; from committee_dsl import solve; sys.exit('sklearn' in sys.modules)"
    )
    assert subprocess.run([sys.executable, "-c", code], check=False).returncode == 0


def test_predict_proba_comes_with_predict_risk():
    assert not hasattr(quick(), "predict_proba")
    y = np.where(X[:, 0] + XOR > 0.5, "b", "a")
    model = quick("members 1\npredict risk").fit(X, y)
    chances, margins = model.predict_proba(X), model.decision_function(X)
    assert chances.sum(axis=1) == pytest.approx(1)
    assert chances[:, 1].tolist() == model.committee_.predict_risk(X).tolist()
    assert (np.diff(chances[margins.argsort(), 1]) >= 0).all()
    assert ((margins > 0) == (model.predict(X) == "b")).all()


@pytest.mark.parametrize(
    "spec",
    [
        "members 2\nlogic seniority\npredict risk",
        'members 2\nlogic if m[1] then "low" else if m[2] then "mid" else "high"',
        'target y ordered "low", "mid", "high"\nmembers 1\npredict risk',
    ],
)
def test_several_classes(spec):
    y = np.array(["low", "mid", "high"])[np.digitize(X[:, 0], [-0.5, 0.5])]
    model = quick(spec).fit(X, y)
    assert model.score(X, y) > 0.95
    assert model.committee_.predict(X).tolist() == model.predict(X).tolist()
    assert (model.classes_[model.decision_function(X).argmax(axis=1)] == model.predict(X)).all()
    assert "risk" not in spec or (model.classes_[model.predict_proba(X).argmax(axis=1)] == y).mean() > 0.9
