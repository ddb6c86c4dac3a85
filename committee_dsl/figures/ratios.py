"""The table of metrics: each is a ratio of two sums over the confusion matrix, or the mean of one for each class.

The fit's limits, the confidence limits and the intervals all read it. `Metrics.exactly` is the separate recount.
"""

from typing import NamedTuple

import numpy as np

from committee_dsl.common.arrays import Bools


class Ratio(NamedTuple):
    """The cells that each sum takes, actual by predicted. `part` lies within `whole`."""

    part: Bools
    whole: Bools


def metric_table(classes: int, positive: int | None) -> dict[str, list[Ratio]]:
    """Without a `positive` class, the metrics of one class against the rest have nothing to divide by."""
    actual, predicted = np.indices((classes, classes))
    right, every = actual == predicted, np.full((classes, classes), True)
    tp, fp, fn, tn = (
        (positive is not None) & is_actual & is_predicted
        for is_predicted in (predicted == positive, predicted != positive)
        for is_actual in (actual == positive, actual != positive)
    )
    recalls = [Ratio(right & (actual == k), actual == k) for k in range(classes)]
    return {
        "accuracy": [Ratio(right, every)],
        "auc": recalls,
        "balanced_accuracy": recalls,
        "precision": [Ratio(tp, tp | fp)],
        "recall": [Ratio(tp, tp | fn)],
        "specificity": [Ratio(tn, tn | fp)],
        "npv": [Ratio(tn, tn | fn)],
        "positive_rate": [Ratio(tp | fp, tp | fp | fn | tn)],
        "errors": [Ratio(~right, every)],  # a count, so it is this ratio times the number of rows
    }


RATES = tuple(name for name in metric_table(2, 1) if name != "errors")
