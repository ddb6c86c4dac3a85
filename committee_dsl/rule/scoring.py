"""A committee's one score, the risk that follows from it, and the same rule with another cut."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import lru_cache
from typing import Literal

import numpy as np

from committee_dsl.common.arrays import Floats
from committee_dsl.logic.circuit import Logic
from committee_dsl.logic.diagram import Diagram
from committee_dsl.logic.scores import (
    leaf_numbers,
    signed_margins,
    tallies,
    with_least_tally,
    with_leaves,
)

JUST_ABOVE = 1e-3  # keeps a score that is set by hand on the positive side of the cut

diagram_of = lru_cache(16)(Diagram)


@dataclass(frozen=True)
class Risk:
    """The log-odds of the positive class is `slope * score + intercept`."""

    slope: float
    intercept: float

    def of(self, scores: Floats) -> Floats:
        with np.errstate(over="ignore"):
            return np.asarray(1 / (1 + np.exp(-(self.slope * scores + self.intercept))))


@dataclass(frozen=True)
class Scoring:
    """A row is called positive where its score is above `cut`."""

    kind: Literal["margin", "tally", "leaf"]
    cut: float = 0.0  # always 0 for a margin, whose cut is in the members' biases
    # For a margin: what each member's total is divided by. A member with 0 has a vote but no size, as a fixed one.
    scales: tuple[float, ...] = ()
    # The scores of the rows that such members decide alone: no, yes.
    forced: tuple[float, float] | None = None
    whole: bool = False  # the biases must stay whole numbers
    leaves: tuple[float, ...] = ()  # the score of each leaf, in the order of `leaves_of`

    def unforced(self, logic: Logic, totals: Floats) -> Floats:
        """From the members' totals, members by rows. A row that no cut can move has an infinite score."""
        if self.kind == "tally":
            return tallies(logic, totals > 0).astype(float)
        if self.kind == "leaf":
            return np.array(self.leaves)[leaf_numbers(logic, totals > 0)]
        scaled = [
            total / scale if scale else np.where(total > 0, np.inf, -np.inf)
            for total, scale in zip(totals, self.scales, strict=True)
        ]
        return signed_margins(*diagram_of(logic).resolved(), scaled) + 0.0

    def scores(self, logic: Logic, totals: Floats) -> Floats:
        low, high = self.forced or (-1.0, 1.0)
        return np.nan_to_num(self.unforced(logic, totals), neginf=low, posinf=high)

    def bias_steps(self, logic: Logic) -> Sequence[float] | None:
        """What each bias loses when the cut rises by 1. None if some member's yes can count either way."""
        directions = diagram_of(logic).bias_directions([k for k, scale in enumerate(self.scales) if scale])
        return directions and [way * scale for way, scale in zip(directions, self.scales, strict=True)]

    def can_move(self, logic: Logic) -> bool:
        return self.kind != "margin" or any(self.bias_steps(logic) or ())

    def moved(
        self, logic: Logic, biases: Sequence[float], cut: float
    ) -> tuple["Scoring", Logic, list[float]]:
        """The scoring, the logic and the biases of the rule that is positive where today's score is above `cut`."""
        if self.kind == "tally":
            return replace(self, cut=cut), with_least_tally(logic, int(cut) + 1), list(biases)
        if self.kind == "leaf":
            return (
                replace(self, cut=cut),
                with_leaves(logic, [leaf > cut for leaf in self.leaves]),
                list(biases),
            )
        steps = self.bias_steps(logic) or [0.0] * len(biases)
        forced = self.forced and (min(self.forced[0] - cut, 0.0), max(self.forced[1] - cut, JUST_ABOVE))
        moved = [
            float(f"{b - cut * step:.15g}") + 0.0 if cut * step else b
            for b, step in zip(biases, steps, strict=True)
        ]
        return replace(self, forced=forced), logic, moved


@dataclass(frozen=True)
class ClassRisk:
    """A probability for each of several classes: by the row's leaf, or else from one score with ordered levels."""

    # In the order of `leaves_of`, the probabilities of the classes.
    leaves: tuple[tuple[float, ...], ...] = ()
    # The log-odds of each level but the lowest, or a higher one, is `slope * the first member's total + intercept`.
    slope: float = 0.0
    intercepts: tuple[float, ...] = ()

    def of(self, logic: Logic, totals: Floats) -> Floats:
        """Classes by rows."""
        if self.leaves:
            return np.array(self.leaves)[leaf_numbers(logic, totals > 0)].T
        at_least = [Risk(self.slope, intercept).of(totals[0]) for intercept in self.intercepts]
        return -np.diff([np.ones_like(totals[0]), *at_least, np.zeros_like(totals[0])], axis=0) + 0.0
