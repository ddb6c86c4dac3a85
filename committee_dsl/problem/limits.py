"""Turns an objective, and bounds on metrics, into tables of costs. The limits are worked out in exact arithmetic."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from fractions import Fraction
from itertools import permutations
from math import ceil, floor
from typing import NamedTuple

import numpy as np

from committee_dsl.common.arrays import Bools, Floats
from committee_dsl.common.words import quoted
from committee_dsl.encoding.labelled import LabelledRows
from committee_dsl.errors import DataError
from committee_dsl.figures.ratios import metric_table
from committee_dsl.problem.costs import Costs, Limit, Prices, common_measure, grid_of
from committee_dsl.spec import Objective
from committee_dsl.spec.requirements import MetricBound

MOST_PAIRED_GROUPS = 8  # past this, a gap has too many pairs, and each group is held near the overall rate


class _Subset(NamedTuple):
    weights: Floats  # class, row
    sizes: list[Fraction]  # by class


class Pricing:
    """`merge` adds up the numbers of the rows that the problem takes for one."""

    def __init__(self, rows: LabelledRows, merge: Callable[[Floats], Floats] = lambda values: values) -> None:
        self._rows, self._merge, self._by_class = rows, merge, rows.class_weights
        self._grid = grid_of(np.ones(1) if rows.weights is None else rows.weights)
        self.class_weights = np.array([merge(own) for own in self._by_class], dtype=float)

    def costs(self, objective: Objective) -> Costs:
        prices = np.array(self._rows.prices(objective))
        weights, grid = [*self.class_weights], Fraction(1)
        for (actual, called), factors in self._rows.cost_factors(objective).items():
            # The rows of that class are counted once more, with these factors, for this mistake alone.
            prices = np.vstack([prices, prices[actual] * (np.arange(prices.shape[1]) == called)])
            prices[actual, called] = Fraction(0)
            weights.append(self._merge(self._by_class[actual] * factors))
            grid = min(grid, grid_of(factors))
        return Costs.priced(prices, np.array(weights), self._grid * grid)

    def limits(self, bounds: Sequence[MetricBound]) -> tuple[Limit, ...]:
        """The limits that together say what the bounds say."""
        limits = []
        for bound in bounds:
            masks = self._rows.subsets(bound)
            subsets = [self._subset(bound, name, rows) for name, rows in masks.items()]
            if not subsets:
                raise DataError(
                    f"no row meets the condition of `{bound.text}`; correct the condition, or remove it"
                )
            if bound.is_gap and len(subsets) < 2:
                raise DataError(
                    f"`{bound.text}` needs two groups, and every row is in {quoted(min(masks))}; remove it"
                )
            if not bound.is_gap:
                own = [limit for subset in subsets for limit in self._on_metric(bound, subset)]
            elif len(subsets) <= MOST_PAIRED_GROUPS:
                own = [self._on_difference(bound, a, b, bound.value) for a, b in permutations(subsets, 2)]
            else:
                every = self._subset(bound, "", np.any(list(masks.values()), axis=0))
                pairs = [pair for subset in subsets for pair in permutations((subset, every))]
                own = [
                    replace(self._on_difference(bound, a, b, bound.value / 2), is_stricter=True)
                    for a, b in pairs
                ]
            limits += [replace(limit, requirement=bound) for limit in own]
        return tuple(limits)

    def _subset(self, bound: MetricBound, group: str, rows: Bools) -> _Subset:
        weights = (
            self.class_weights if rows.all() else np.array([self._merge(w * rows) for w in self._by_class])
        )
        totals = weights.sum(axis=1).tolist()
        if (kind := self._lacking(bound, totals)) is not None:
            where = (
                f"the group {quoted(group)} of {quoted(bound.groups or '')} has"
                if group
                else "its condition holds for"
            )
            advice = (
                "merge that group with another, or leave it out with `where`"
                if group
                else "correct the condition"
            )
            raise DataError(f"`{bound.text}` cannot be judged: {where} no {kind}row that counts; {advice}")
        return _Subset(
            weights,
            [round(Fraction(t) / self._grid) * self._grid if self._grid else Fraction(t) for t in totals],
        )

    def _lacking(self, bound: MetricBound, totals: list[float]) -> str | None:
        """In words, the kind of row that the rate needs and has none of."""
        names, positive = self._rows.classes, self._rows.positive_class(bound) or 0
        is_pair, others = len(names) == 2, sum(totals) - totals[positive]
        if not totals[positive] and (bound.metric == "recall" or (is_pair and bound.metric == "auc")):
            return f"{quoted(names[positive])} " if bound.of_class else "positive "
        if not others and (bound.metric == "specificity" or (is_pair and bound.metric == "auc")):
            return "other " if bound.of_class else "negative "
        return None if any(totals) else ""

    def _ratio(self, bound: MetricBound, sizes: list[Fraction]) -> tuple[Prices, Prices]:
        """The metric as one ratio of two linear sums, each given by its factors: class by decision."""
        ratios = metric_table(len(sizes), self._rows.positive_class(bound))[bound.metric]
        factors = np.array(ratios, dtype=int).astype(object)
        one = np.ones(factors.shape[2:], dtype=object) / sum(sizes)  # sums to 1 under any decisions
        if len(ratios) == 1:
            return factors[0, 0], one if bound.metric == "errors" else factors[0, 1]
        # A mean over the classes that occur. It is linear, since each ratio divides by a class's size.
        shares = [part / size for part, whole in factors if (size := whole[:, 0] @ sizes)]
        return np.sum(shares, axis=0), len(shares) * one

    def _on_metric(self, bound: MetricBound, subset: _Subset) -> list[Limit]:
        part, whole = self._ratio(bound, subset.sizes)
        at_least = bound.relation.startswith(">")
        shortfall = (bound.value * whole - part) * (1 if at_least else -1)
        limits = [self._at_most(Fraction(0), [(shortfall, subset)], strict=len(bound.relation) == 1)]
        if (whole != whole[:, :1]).any():
            # A rate with nothing to divide by meets no bound. Under a positive floor, that is to say `part` > 0.
            needed = part if at_least and bound.value > 0 else whole
            limits.append(
                replace(self._at_most(Fraction(0), [(-needed, subset)], strict=True), guards_ratio=True)
            )
        return limits

    def _on_difference(self, bound: MetricBound, higher: _Subset, lower: _Subset, most: Fraction) -> Limit:
        terms = []
        for sign, subset in ((1, higher), (-1, lower)):
            part, whole = self._ratio(bound, subset.sizes)
            terms.append((sign * part / Fraction(whole[:, 0] @ subset.sizes), subset))
        return self._at_most(most, terms, strict=bound.relation == "<")

    def _at_most(self, most: Fraction, terms: list[tuple[Prices, _Subset]], *, strict: bool) -> Limit:
        """The sum over these subsets of their confusion matrices, each times its prices, is at most `most`."""
        # What the right decisions cost is moved to the other side, so that only mistakes cost anything.
        most -= sum(Fraction(prices.diagonal() @ subset.sizes) for prices, subset in terms)
        prices = np.vstack([own - own.diagonal()[:, None] for own, _ in terms])
        scale = Fraction(np.abs(prices).max() or 1)
        prices, most, total = prices / scale, most / scale, Fraction(sum(sum(own.sizes) for _, own in terms))
        step, tolerance = common_measure(prices.flat) * self._grid, total / 10**13
        if step > 4 * tolerance:
            most = (ceil(most / step) - 1 if strict else floor(most / step)) * step
            tolerance = step / 4
        elif strict:
            most -= total / 10**9
        weights = np.vstack([subset.weights for _, subset in terms])
        return Limit(Costs.priced(prices, weights, self._grid), float(most), float(tolerance))
