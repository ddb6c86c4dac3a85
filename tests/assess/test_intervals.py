from dataclasses import astuple

import numpy as np
import pytest
from scipy.stats import binomtest

from committee_dsl.assess.intervals import rate_intervals, wilson
from committee_dsl.encoding.labelled import LabelledRows
from committee_dsl.figures.metrics import Metrics


@pytest.mark.parametrize(("hits", "rows"), [(0, 10), (10, 10), (1, 1), (81, 263), (1, 29)])
def test_wilson_agrees_with_scipy(hits, rows):
    expected = binomtest(hits, rows).proportion_ci(method="wilson")
    assert astuple(wilson(hits / rows, rows)) == pytest.approx((hits / rows, *expected))


def draw(random, rows, recall=0.85, specificity=0.7):
    actual = np.arange(rows) % 4 == 0
    return actual, random.random(rows) < np.where(actual, recall, 1 - specificity)


def intervals_of(actual, predicted, weights=None):
    return rate_intervals(LabelledRows(actual, weights), predicted)


def test_each_interval_is_around_its_metric():
    random = np.random.default_rng(0)
    rows, weights = draw(random, 90), random.exponential(size=90)
    for name, interval in intervals_of(*rows, weights).items():
        assert interval.value == pytest.approx(Metrics.count(*rows, weights).rate(name))
        assert 0 < interval.low < interval.value < interval.high < 1


@pytest.mark.parametrize("weighted", [False, True])
def test_about_95_of_100_intervals_hold_the_true_rate(weighted):
    random, covered = np.random.default_rng(0), []
    for _ in range(2000):
        found = intervals_of(*draw(random, 120), random.exponential(size=120) if weighted else None)
        truths = {"recall": 0.85, "specificity": 0.7, "auc": 0.775}
        covered.append([found[name].low <= truth <= found[name].high for name, truth in truths.items()])
    assert np.mean(covered, axis=0) == pytest.approx([0.95] * 3, abs=0.025)


def test_equal_weights_change_nothing_and_unequal_ones_widen():
    rows = draw(np.random.default_rng(0), 80)
    plain = intervals_of(*rows)
    assert intervals_of(*rows, np.full(80, 1e200)) == plain
    uneven = intervals_of(*rows, np.tile([1.0, 1, 1, 1, 9, 9, 9, 9], 10))["accuracy"]
    assert uneven.high - uneven.low > plain["accuracy"].high - plain["accuracy"].low


def test_a_rate_with_nothing_to_divide_by_has_no_interval():
    found = intervals_of(np.zeros(5, dtype=bool), np.zeros(5, dtype=bool))
    assert {name for name in found if not found[name]} == {"precision", "recall", "auc", "balanced_accuracy"}
