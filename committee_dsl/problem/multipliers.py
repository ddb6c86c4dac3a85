"""Lagrange multipliers, one for each limit: what a unit of its total weighs beside the loss."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from committee_dsl.common.arrays import Floats
from committee_dsl.problem.costs import Decisions, Limit

GROWTH, SHRINKAGE = 1.4, 0.5
LARGEST = 1e3


def lagrangian(tables: NDArray[Any], multipliers: Floats, unit: float = 1.0) -> NDArray[Any]:
    """One table in place of the loss's, which comes first and is counted in `unit`, and those of the limits."""
    if len(tables) == 1 and unit == 1:
        return np.asarray(tables[0])
    return np.asarray(np.einsum("t,t...->...", np.array([1 / unit, *multipliers], tables.dtype), tables))


def first_multipliers(limits: Sequence[Limit], size: float) -> Floats:
    """Those of a gap come in opposite pairs, which would cancel, so they start at 0."""
    is_idle = [limit.guards_ratio or getattr(limit.requirement, "is_gap", False) for limit in limits]
    return np.where(is_idle, 0.0, size)


class DualAscent:
    """Raises the multiplier of each broken limit and lowers the others, by steps that halve at each turn."""

    def __init__(self, limits: Sequence[Limit], multipliers: Floats, stride: float) -> None:
        self._limits, self.multipliers = limits, multipliers
        self._steps, self._signs = stride * (multipliers + 0.3), np.zeros(len(multipliers))

    def update(self, decisions: Decisions) -> Floats:
        is_broken = [
            not each.guards_ratio and each.costs.total(decisions) > each.cap for each in self._limits
        ]
        signs = np.where(is_broken, 1.0, -np.sign(self.multipliers))
        turns = signs * self._signs
        self._steps = self._steps * np.where(turns > 0, GROWTH, np.where(turns < 0, SHRINKAGE, 1))
        self._signs, self.multipliers = signs, (self.multipliers + signs * self._steps).clip(0, LARGEST)
        return self.multipliers
