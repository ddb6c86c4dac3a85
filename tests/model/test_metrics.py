"""The table of metrics against the recount, which is written apart from it."""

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
