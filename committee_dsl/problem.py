"""The fitting problem as every stage sees it: distinct rows, what an error costs, and who may use what."""

from dataclasses import dataclass
from fractions import Fraction
from functools import cached_property
from math import gcd, lcm

import numpy as np

from committee_dsl.arrays import Bools, Floats, Ints
from committee_dsl.logic.circuit import Logic
from committee_dsl.logic.diagram import Diagram

SCALING_SAMPLE = 50_000


@dataclass(frozen=True, eq=False)
class Candidate:
    """A committee on standardised columns. Each member is a row of `planes`: its weights, then its bias."""

    planes: Floats
    choices: tuple[bool, ...] = ()


@dataclass(frozen=True, eq=False)
class Problem:
    logic: Logic
    x: Floats  # the distinct rows, in the data's units
    positives: Floats  # how many rows of each class equal each distinct row
    negatives: Floats
    false_positive_cost: float
    false_negative_cost: float
    allowed: Bools  # members by features
    centre: Floats
    scale: Floats

    @property
    def members(self) -> int:
        return self.logic.members

    @cached_property
    def diagram(self) -> Diagram:
        return Diagram(self.logic)

    @cached_property
    def z(self) -> Floats:
        """The standardised rows, each with a last coordinate of 1 for the bias."""
        z = np.ones((len(self.x), len(self.centre) + 1))
        np.subtract(self.x, self.centre, out=z[:, :-1])
        z[:, :-1] /= self.scale
        return z

    @cached_property
    def free(self) -> Bools:
        """The coordinates of each plane that may differ from zero."""
        return np.column_stack([self.allowed, np.ones(self.members, dtype=bool)])

    @cached_property
    def gain(self) -> Floats:
        """How much less each row costs when it is called positive."""
        return self.positives * self.false_negative_cost - self.negatives * self.false_positive_cost

    @cached_property
    def unavoidable_loss(self) -> float:
        """What equal rows with opposite labels cost any rule at all."""
        return self.loss_of(self.gain > 0)

    @cached_property
    def loss_step(self) -> float:
        """Every possible loss is a whole multiple of this."""
        costs = [Fraction(str(cost)) for cost in (self.false_positive_cost, self.false_negative_cost)]
        unit = lcm(*(cost.denominator for cost in costs))
        return gcd(*(int(cost * unit) for cost in costs)) / unit

    def unit_rows(self, member: int, rows: Ints | Bools | slice = slice(None)) -> Floats:
        """Rows over the member's own coordinates, each with an L1 norm of 1. Margins are measured on these."""
        own = self.z[rows].compress(self.free[member], axis=1)
        own /= np.abs(own).sum(axis=1, keepdims=True)
        return own

    def votes(self, candidate: Candidate) -> Bools:
        return candidate.planes @ self.z.T > 0

    def loss_of(self, decisions: Bools) -> float:
        false_positives, false_negatives = self.negatives @ decisions, self.positives @ ~decisions
        return float(false_positives * self.false_positive_cost + false_negatives * self.false_negative_cost)

    def loss(self, candidate: Candidate) -> float:
        return self.loss_of(self.logic.decide(self.votes(candidate), candidate.choices))

    def stakes(self, votes: Bools, choices: tuple[bool, ...], member: int) -> Floats:
        """How much less each row costs when this member votes yes, the other votes staying as they are."""
        trial = votes.copy()
        trial[member] = True
        if_yes = self.logic.decide(trial, choices).astype(float)
        trial[member] = False
        return self.gain * (if_yes - self.logic.decide(trial, choices))

    def in_data_units(self, planes: Floats) -> Floats:
        weights = planes[..., :-1] / self.scale
        return np.concatenate([weights, (planes[..., -1] - weights @ self.centre)[..., None]], axis=-1)

    def standardised(self, planes: Floats) -> Floats:
        weights = planes[..., :-1]
        bias = planes[..., -1] + weights @ self.centre
        return np.concatenate([weights * self.scale, bias[..., None]], axis=-1)


def pose(logic: Logic, x: Floats, y: Bools, costs: tuple[float, float], allowed: Bools) -> Problem:
    """Merge equal rows and scale the columns. The result does not depend on the order of the rows."""
    first, group = _distinct_rows(x)
    distinct = x[first]
    positives = np.bincount(group, y)
    centre, scale = _robust_scaling(distinct)
    return Problem(logic, distinct, positives, np.bincount(group) - positives, *costs, allowed, centre, scale)


def _distinct_rows(x: Floats) -> tuple[Ints, Ints]:
    """One index for each distinct row, and the distinct row of each row.

    Sorting by a hash brings equal rows together, and shuffles the rest so that any stretch is a fair sample.
    """
    key = np.zeros(len(x), dtype=np.uint64)
    for column in x.T:
        key ^= (column + 0.0).view(np.uint64)  # the sum turns -0.0 into 0.0
        for _ in range(2):
            key ^= key >> np.uint64(32)
            key *= np.uint64(0x9E3779B97F4A7C15)
    order = np.argsort(key)
    key = key[order]
    fresh = np.concatenate([[True], key[1:] != key[:-1]])
    repeats = np.flatnonzero(~fresh)
    fresh[repeats] = (x[order[repeats]] != x[order[repeats - 1]]).any(axis=1)
    group = np.empty(len(x), dtype=np.int64)
    group[order] = np.cumsum(fresh) - 1
    return order[fresh], group


def _robust_scaling(x: Floats) -> tuple[Floats, Floats]:
    """The median, and the median of the nonzero deviations from it: an outlier moves neither."""
    centre, scale = np.zeros(x.shape[1]), np.ones(x.shape[1])
    for index, column in enumerate(x.T):
        sample = column[:SCALING_SAMPLE]
        centre[index] = np.quantile(sample, 0.5, method="lower")
        deviations = np.abs((sample if (sample != centre[index]).any() else column) - centre[index])
        if deviations.any():
            scale[index] = np.quantile(deviations[deviations > 0], 0.5, method="lower")
    return centre, scale
