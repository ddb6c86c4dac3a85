"""The confusion matrix, and the table of metrics against the recount, which is written apart from it."""

from fractions import Fraction
from typing import get_args

import numpy as np
import pytest

from committee_dsl.figures.metrics import Metrics
from committee_dsl.figures.ratios import metric_table
from committee_dsl.spec.requirements import Metric


def test_every_metric_of_the_language_is_in_the_table():
    assert set(get_args(Metric)) <= set(metric_table(2, 1))


@pytest.mark.parametrize(("classes", "positive"), [(2, 1), (2, 0), (3, None), (3, 1), (4, None), (4, 3)])
def test_the_table_agrees_with_the_recount(classes, positive):
    random = np.random.default_rng(0)
    for rows in [*range(1, 9), 50] * 10:  # few rows, so that many sums are 0
        actual, predicted = random.integers(classes, size=(2, rows)).astype(bool if classes == 2 else int)
        metrics = Metrics.count(actual, predicted, None, classes)
        matrix, of_class = (
            np.array(metrics.matrix),
            metrics if positive is None else metrics.of_class(positive),
        )
        for name, ratios in metric_table(classes, positive).items():
            sums = [(int(matrix[part].sum()), int(matrix[whole].sum())) for part, whole in ratios]
            known = [Fraction(part, whole) for part, whole in sums if whole]
            is_defined = len(known) == len(ratios) if classes == 2 else bool(known)
            expected = sum(known) / len(known) * (rows if name == "errors" else 1) if is_defined else None
            is_of_all_classes = name in ("accuracy", "auc", "balanced_accuracy", "errors")
            assert (metrics if is_of_all_classes else of_class).exactly(name) == expected
            assert not any((part & ~whole).any() for part, whole in ratios)


def test_two_classes_have_the_four_counts():
    metrics = Metrics(((4, 2), (3, 1)))
    assert (metrics.tp, metrics.fp, metrics.fn, metrics.tn, metrics.errors) == (1, 2, 3, 4, 5)
    assert metrics == Metrics.of_counts(1, 2, 3, 4) == metrics.of_class(1)
    assert metrics.of_larger_class() == Metrics.of_counts(0, 0, 4, 6)
    assert "confusion" not in metrics.to_json()


def test_several_classes_have_the_four_counts_only_against_the_rest():
    metrics = Metrics(((5, 1, 0), (2, 3, 1), (1, 0, 7)))
    assert (metrics.errors, metrics.distance, metrics.accuracy, metrics.recall) == (5, 6, 0.75, None)
    assert metrics.of_class(1) == Metrics.of_counts(tp=3, fp=1, fn=3, tn=13)
    assert metrics.to_json()["tp"] is None
    with pytest.raises(AttributeError, match="of_class"):
        _ = metrics.tp


@pytest.mark.parametrize("matrix", [(), ((1,),), ((1, 2), (3,)), ((1, 2, 3), (4, 5, 6))])
def test_a_matrix_must_be_square(matrix):
    with pytest.raises(ValueError, match="a row and a column for each class"):
        Metrics(matrix)
