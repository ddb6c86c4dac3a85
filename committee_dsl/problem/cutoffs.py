"""The conditions `column >= threshold` that a card may use. They are features, but are never stored as a matrix."""

from dataclasses import dataclass

import numpy as np

from committee_dsl.common.arrays import Floats, Ints
from committee_dsl.common.words import roundest

EVERY_VALUE = 32  # a column with no more distinct values is offered every threshold
_TAIL = np.array([0.002, 0.005, 0.01, 0.02])
_QUANTILES = np.concatenate([_TAIL, np.arange(1, EVERY_VALUE) / EVERY_VALUE, 1 - _TAIL[::-1]])


@dataclass(frozen=True, eq=False)
class Cutoffs:
    """In order of column, and then of threshold."""

    columns: Ints  # of the problem's `x`
    thresholds: Floats

    def __len__(self) -> int:
        return len(self.columns)


NO_CUTOFFS = Cutoffs(np.zeros(0, dtype=np.int64), np.zeros(0))


def candidate_thresholds(column: Floats, weights: Floats) -> Floats:
    """Values of the column: each is the first at or above a round number near a quantile."""
    values, place = np.unique(column, return_inverse=True)
    if len(values) <= EVERY_VALUE:
        return values[1:]
    shares = np.cumsum(np.bincount(place, weights)) / weights.sum()
    leeway = np.gradient(_QUANTILES) / 3
    low, high = (np.searchsorted(shares, _QUANTILES + side * leeway) for side in (-1, 1))
    # Where one value fills the whole stretch, the thresholds on both sides of it are offered.
    chosen = {*low[low == high], *(high[low == high] + 1)}
    chosen |= {
        np.searchsorted(values, roundest(values[a], values[b]))
        for a, b in zip(low, high, strict=True)
        if a < b
    }
    return values[sorted(chosen - {0, len(values)})]
