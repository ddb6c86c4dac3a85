"""The conditions `column >= threshold` that a card may use. They are features, but are never stored as a matrix."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from committee_dsl.common.arrays import Floats, Ints
from committee_dsl.common.words import roundest

SAMPLE = 30_000  # rows that place the candidate thresholds; the first are a fair sample
EVERY_VALUE = 32  # a column with no more distinct values is offered every threshold
_TAIL = np.array([0.002, 0.005, 0.01, 0.02])
_QUANTILES = np.concatenate([_TAIL, np.arange(1, EVERY_VALUE) / EVERY_VALUE, 1 - _TAIL[::-1]])


@dataclass(frozen=True, eq=False)
class Run:
    """The rising thresholds on one column of the problem's `x`, which all take its missing cells to the same sides."""

    column: int
    thresholds: Floats
    # The columns of `x` that mark the missing cells which fail every threshold, and those which pass every one.
    below: tuple[int, ...] = ()
    above: tuple[int, ...] = ()

    def values(self, x: Floats) -> Floats:
        values = x[:, self.column]
        for marks, end in ((self.below, -np.inf), (self.above, np.inf)):
            for mark in marks:
                values = np.where(x[:, mark] > 0, end, values)
        return values


@dataclass(frozen=True, eq=False)
class Cutoffs:
    runs: tuple[Run, ...] = ()

    @cached_property
    def each(self) -> list[tuple[Run, float]]:
        return [(run, threshold) for run in self.runs for threshold in run.thresholds.tolist()]

    @property
    def columns_read(self) -> list[int]:
        return [column for run in self.runs for column in (run.column, *run.below, *run.above)]

    def among(self, columns: Ints) -> "Cutoffs":
        """For an `x` of these rising columns alone."""

        def moved(*own: int) -> tuple[int, ...]:
            return tuple(columns.searchsorted(own).tolist())

        return Cutoffs(
            tuple(
                Run(moved(run.column)[0], run.thresholds, moved(*run.below), moved(*run.above))
                for run in self.runs
            )
        )

    def __len__(self) -> int:
        return len(self.each)


NO_CUTOFFS = Cutoffs()


def runs_of(x: Floats, column: int, marks: Sequence[int], class_weights: Floats) -> list[Run]:
    """One for each way to divide the kinds of missing cell, which `marks` has, in the order of their outcomes."""
    x, class_weights = x[:SAMPLE], class_weights[:, :SAMPLE]
    weights, filled = class_weights.sum(axis=0), ~x[:, marks].any(axis=1)
    thresholds = candidate_thresholds(x[filled, column], weights[filled])
    levels = np.arange(len(class_weights)) @ class_weights
    marks = sorted(marks, key=lambda mark: levels @ x[:, mark] / (weights @ x[:, mark] or 1))
    splits = [(tuple(marks[:at]), tuple(marks[at:])) for at in range(len(marks) + 1)]
    sides = dict.fromkeys([*splits, *(split[::-1] for split in splits)])
    return [Run(column, thresholds, *own) for own in sides if len(thresholds)]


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
