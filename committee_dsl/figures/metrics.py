"""The confusion matrix of a rule, and the rates that follow from it."""

from collections.abc import Sequence
from dataclasses import dataclass
from fractions import Fraction
from itertools import product
from math import fsum
from typing import Any

import numpy as np

from committee_dsl.common.arrays import Classes, Floats
from committee_dsl.figures.ratios import RATES


@dataclass(frozen=True)
class Interval:
    value: float
    low: float
    high: float


@dataclass(frozen=True)
class Metrics:
    """Counts of rows, or sums of their weights. A rate with nothing to divide by is None.

    Of several classes, `confusion` is the matrix, actual by predicted, and `tp` and `fn` are all the right and all
    the wrong rows. `auc` is then the mean of the classes' recalls, and `of_class` gives the other rates.
    """

    tp: float
    fp: float
    fn: float
    tn: float
    confusion: tuple[tuple[float, ...], ...] | None = None

    @classmethod
    def count(
        cls, actual: Classes, predicted: Classes, weights: Floats | None = None, classes: int = 2
    ) -> "Metrics":
        if classes > 2:
            keys = actual * classes + predicted
            sums = np.bincount(keys, minlength=classes**2).tolist()
            if weights is not None:
                sums = [fsum(weights[keys == key]) if rows else 0.0 for key, rows in enumerate(sums)]
            return cls.of_matrix([sums[start : start + classes] for start in range(0, classes**2, classes)])
        cells = (actual & predicted, ~actual & predicted, actual & ~predicted, ~actual & ~predicted)
        tp, fp, fn, tn = (int(cell.sum()) if weights is None else fsum(weights[cell]) for cell in cells)
        return cls(tp, fp, fn, tn)

    @classmethod
    def of_matrix(cls, matrix: Sequence[Sequence[float]]) -> "Metrics":
        right = sum(line[k] for k, line in enumerate(matrix))
        wrong = sum(cell for k, line in enumerate(matrix) for at, cell in enumerate(line) if at != k)
        return cls(right, 0, wrong, 0, tuple(map(tuple, matrix)))

    @property
    def matrix(self) -> tuple[tuple[float, ...], ...]:
        """Actual by predicted; of two classes, the negative first."""
        return self.confusion or ((self.tn, self.fp), (self.fn, self.tp))

    def of_class(self, positive: int) -> "Metrics":
        """One class against all the rest."""
        sums: dict[tuple[bool, bool], float] = dict.fromkeys(product((True, False), repeat=2), 0)  # type: ignore[arg-type]
        for actual, line in enumerate(self.matrix):
            for predicted, cell in enumerate(line):
                sums[predicted == positive, actual == positive] += cell
        tp, fp, fn, tn = sums.values()
        return Metrics(tp, fp, fn, tn)

    @property
    def distance(self) -> float:
        """For ordered classes, the sum of the levels between prediction and truth."""
        return sum(abs(a - b) * cell for a, line in enumerate(self.matrix) for b, cell in enumerate(line))

    def exactly(self, name: str) -> Fraction | None:
        """A rate or `errors`, free of rounding, so that 9 of 10 meets a floor of 0.9."""
        if self.confusion and name not in ("errors", "accuracy"):
            recalls = [
                Fraction(line[k]) / sum(map(Fraction, line))
                for k, line in enumerate(self.confusion)
                if any(line)
            ]
            return (
                sum(recalls, Fraction(0)) / len(recalls)
                if recalls and name in ("auc", "balanced_accuracy")
                else None
            )
        tp, fp, fn, tn = map(Fraction, (self.tp, self.fp, self.fn, self.tn))
        balanced = tp * (tn + fp) + tn * (tp + fn), 2 * (tp + fn) * (tn + fp)
        part, whole = {
            "errors": (fp + fn, Fraction(1)),
            "accuracy": (tp + tn, tp + fp + fn + tn),
            "auc": balanced,
            "balanced_accuracy": balanced,
            "precision": (tp, tp + fp),
            "recall": (tp, tp + fn),
            "specificity": (tn, tn + fp),
            "npv": (tn, tn + fn),
            "positive_rate": (tp + fp, tp + fp + fn + tn),
        }[name]
        return part / whole if whole else None

    def rate(self, name: str) -> float | None:
        exact = self.exactly(name)
        return None if exact is None else float(exact)

    @property
    def errors(self) -> float:
        return self.fp + self.fn

    @property
    def accuracy(self) -> float | None:
        return self.rate("accuracy")

    @property
    def auc(self) -> float | None:
        """For a yes/no rule this equals balanced accuracy."""
        return self.rate("auc")

    @property
    def precision(self) -> float | None:
        return self.rate("precision")

    @property
    def recall(self) -> float | None:
        return self.rate("recall")

    @property
    def specificity(self) -> float | None:
        return self.rate("specificity")

    def of_larger_class(self) -> "Metrics":
        """What always answering the larger class would score on the same rows."""
        if self.confusion:
            sizes = [sum(line) for line in self.confusion]
            return Metrics.of_matrix(
                [[size * (k == sizes.index(max(sizes))) for k in range(len(sizes))] for size in sizes]
            )
        positives, negatives = self.tp + self.fn, self.fp + self.tn
        return (
            Metrics(positives, negatives, 0, 0)
            if positives > negatives
            else Metrics(0, 0, positives, negatives)
        )

    def to_json(self) -> dict[str, Any]:
        rates = {name: self.rate(name) for name in RATES}
        counts = {name: None if self.confusion else getattr(self, name) for name in ("tp", "fp", "fn", "tn")}
        if self.confusion is None:
            return rates | counts
        each = [self.of_class(k) for k in range(len(self.confusion))]
        by_class = {name: [own.rate(name) for own in each] for name in ("recall", "precision")}
        return {**rates, **counts, "confusion": list(map(list, self.confusion)), "by_class": by_class}
