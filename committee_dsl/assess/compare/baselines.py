"""scikit-learn's classifiers, at usual settings, for the committees to stand beside."""

import time
from collections.abc import Callable, Mapping
from math import ceil
from typing import Any, NamedTuple

import numpy as np
from sklearn.base import BaseEstimator, clone, is_classifier
from sklearn.ensemble import HistGradientBoostingClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.naive_bayes import GaussianNB
from sklearn.neighbors import KNeighborsClassifier
from sklearn.neural_network import MLPClassifier
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC
from sklearn.tree import DecisionTreeClassifier
from sklearn.utils.validation import has_fit_parameter
from threadpoolctl import ThreadpoolController

from committee_dsl.assess.compare.ranking import NO_TIME
from committee_dsl.assess.folds import stratified_holdout
from committee_dsl.common.arrays import Classes, Floats
from committee_dsl.common.words import quoted
from committee_dsl.encoding.labelled import LabelledRows
from committee_dsl.errors import InputError, NoModelError

SVM_ROWS = 5_000  # its time grows with their square, and it cannot be stopped
PROBED_CELLS = 300_000
LEAF_COUNTING_ROWS = 2_000

_THREAD_POOLS = ThreadpoolController()


class Baseline(NamedTuple):
    model: Any
    size: Callable[[Any, Floats], int]  # the numbers that the model holds, once fitted to these rows
    most_rows: float = np.inf
    gives_risk: bool = True  # five neighbours' votes, or a distance from a plane, are no probability


def _network(neurons: int) -> Baseline:
    model = MLPClassifier((neurons,), activation="tanh", solver="lbfgs", alpha=1.0, max_iter=150)
    return Baseline(model, lambda fitted, _: sum(part.size for part in fitted.coefs_ + fitted.intercepts_))


def _boosted_nodes(fitted: HistGradientBoostingClassifier, x: Floats) -> int:
    """Its trees are private, so each one's leaves are counted as the distinct amounts that it adds to the scores."""
    stages = fitted.staged_decision_function(x[:: ceil(len(x) / LEAF_COUNTING_ROWS)])
    nodes, before = 0, 0
    for scores in stages:
        for steps in (scores - before).reshape(len(scores), -1).T:  # of several classes, a tree for each
            splits = np.count_nonzero(np.diff(np.sort(steps)) > 1e-12)
            nodes += 2 * int(splits) + 1
        before = scores
    return nodes


# The quickest first. A tree counts one number for each node: a cut-off or an answer.
BASELINES = {
    "logistic regression": Baseline(
        LogisticRegression(max_iter=300), lambda fitted, _: fitted.coef_.size + fitted.intercept_.size
    ),
    "naive Bayes": Baseline(GaussianNB(), lambda fitted, _: 2 * fitted.theta_.size + len(fitted.theta_) - 1),
    "tree of depth 4": Baseline(
        DecisionTreeClassifier(max_depth=4), lambda fitted, _: fitted.tree_.node_count
    ),
    "nearest neighbours": Baseline(KNeighborsClassifier(), lambda _, x: x.size, gives_risk=False),
    "gradient boosting": Baseline(HistGradientBoostingClassifier(), _boosted_nodes),
    "network of 2 neurons": _network(2),
    "network of 8 neurons": _network(8),
    "SVM": Baseline(
        SVC(), lambda fitted, _: fitted.support_vectors_.size + fitted.dual_coef_.size, SVM_ROWS, False
    ),
}


def own_baselines(given: object) -> dict[str, object]:
    if not isinstance(given, Mapping):
        raise InputError(
            f"baselines is True, False or a mapping from names to estimators, not {type(given).__name__}"
        )
    for name, model in given.items():
        if not (isinstance(model, BaseEstimator) and is_classifier(model)):
            raise InputError(
                f"the baseline {quoted(str(name))} must be a scikit-learn classifier, such as SVC()"
            )
    return {str(name): model for name, model in given.items()}


def warm_up() -> None:
    """The first search for neighbours loads more code, which should not count as its time."""
    x = np.eye(20)
    KNeighborsClassifier().fit(x, np.arange(len(x)) % 2).predict(x)


def try_baseline(
    baseline: Baseline,
    x: Floats,
    training: LabelledRows,
    costs: Floats,
    unseen: Floats,
    seed: int,
    seconds: float = np.inf,
    by_risk: bool = False,
) -> tuple[Classes, int, Floats | None]:
    """Its predictions, its size and, if asked, its risk: of several classes, classes by rows.

    It is told each row's cost, so that it aims where the committees do. Probabilities are fitted without the
    costs, which then place the cut.
    """
    y, weights, classes = training.y, training.class_weights.sum(axis=0), len(training.classes)
    if len(y) > baseline.most_rows:
        rows = stratified_holdout(y, baseline.most_rows / len(y), seed)
        x, y, costs, weights = x[rows], y[rows], costs[rows], weights[rows]
    model = clone(baseline.model)
    if model.get_params().get("random_state", seed) is None:
        model.set_params(random_state=seed)
    try:
        with _THREAD_POOLS.limit(limits=1, user_api="openmp"), np.errstate(all="ignore"):
            scaler = StandardScaler().fit(x)
            x = scaler.transform(x)
            is_large = x.size * (classes - 1) > PROBED_CELLS
            if is_large and seconds < np.inf and _expected_seconds(model, x, y) > seconds:
                raise NoModelError(NO_TIME)
            predicted, risk = _fit_and_predict(model, x, y, costs, weights, scaler.transform(unseen), by_risk)
            size = int(baseline.size(model, x))
    except Exception as error:  # such as fewer rows than neighbours, or anything in a user's own
        raise NoModelError((str(error) or type(error).__name__).splitlines()[0]) from None
    if risk is not None:  # a class that the fold never saw has none
        seen, risk = risk, np.zeros((classes, len(unseen)))
        risk[model.classes_.astype(np.intp)] = seen
        risk = risk if classes > 2 else risk[1]
    return predicted, size, risk


def _expected_seconds(model: Any, x: Floats, y: Classes) -> float:
    """A fit cannot be stopped, so the long kinds are first timed for a few iterations."""
    if not isinstance(model, HistGradientBoostingClassifier | MLPClassifier):
        return 0.0
    times = []
    for iterations in (1, 5):
        began = time.perf_counter()
        clone(model).set_params(max_iter=iterations).fit(x, y)
        times.append(time.perf_counter() - began)
    return float(times[0] + (times[1] - times[0]) / 4 * model.max_iter)


def _fit_and_predict(
    model: Any, x: Floats, y: Classes, costs: Floats, weights: Floats, unseen: Floats, by_risk: bool
) -> tuple[Classes, Floats | None]:
    wanted, takes_weights = weights if by_risk else costs, has_fit_parameter(model, "sample_weight")
    is_even = bool((wanted == wanted[0]).all())
    model.fit(x, y, **({"sample_weight": wanted / wanted.mean()} if takes_weights and not is_even else {}))
    if not by_risk and (is_even or takes_weights or not hasattr(model, "predict_proba")):
        return np.asarray(model.predict(unseen), dtype=y.dtype), None
    risk, fitted_with = model.predict_proba(unseen), wanted if takes_weights else np.ones(len(y))
    stakes = [costs[y == label].sum() / fitted_with[y == label].sum() for label in model.classes_]
    return model.classes_[(risk * stakes).argmax(axis=1)], risk.T if by_risk else None
