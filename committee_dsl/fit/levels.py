"""For several classes: the probability of each, and where the cuts of one ordered score go."""

from collections.abc import Sequence

import numpy as np

from committee_dsl.common.arrays import Floats, Ints
from committee_dsl.encoding.labelled import LabelledRows
from committee_dsl.fit.cuts import LEAF_PRIOR
from committee_dsl.logic.circuit import Logic
from committee_dsl.logic.scores import leaf_numbers, leaves_of
from committee_dsl.problem.cutoffs import roundest
from committee_dsl.problem.limits import Pricing
from committee_dsl.problem.multipliers import DualAscent, lagrangian
from committee_dsl.rule.scoring import ClassRisk
from committee_dsl.spec import Objective
from committee_dsl.spec.requirements import MetricBound

ASCENT_STEPS = 25


def risk_by_leaf(logic: Logic, totals: Floats, rows: LabelledRows) -> ClassRisk:
    numbers, weights = leaf_numbers(logic, totals > 0), rows.class_weights
    sizes = np.array([np.bincount(numbers, own, len(leaves_of(logic))) for own in weights]).T
    sizes += LEAF_PRIOR * weights.sum(axis=1) / len(rows)
    return ClassRisk(tuple(map(tuple, (sizes / sizes.sum(axis=1, keepdims=True)).tolist())))


def risk_by_score(scores: Floats, slope: float, rows: LabelledRows) -> ClassRisk:
    """With the intercepts at which the expected number of rows above each cut is the true one."""
    weights = rows.class_weights
    of_row, slope = weights.sum(axis=0), float(f"{slope:.6g}")
    half = of_row.mean() / 2  # of a row for each class, so that none is impossible
    sizes, odds = weights.sum(axis=1) + half, slope * scores
    intercepts = []
    for share in sizes[::-1].cumsum()[-2::-1] / sizes.sum():
        low, high = -odds.max() - 40, -odds.min() + 40
        while high - low > 1e-9 * max(1, abs(low)):
            middle = (low + high) / 2
            is_under = np.average(np.tanh((odds + middle) / 2), weights=of_row) < 2 * share - 1
            low, high = (middle, high) if is_under else (low, middle)
        intercepts.append(float(f"{low:.8g}"))
    return ClassRisk(slope=slope, intercepts=tuple(intercepts))


def best_cuts(
    scores: Floats, objective: Objective, bounds: Sequence[MetricBound], rows: LabelledRows, *, whole: bool
) -> list[float]:
    """A row is above a cut if its score is. Bounds are priced into the costs, so some that could be met are not."""
    values, place = np.unique(scores.round(9), return_inverse=True)
    pricing = Pricing(rows, lambda own: np.bincount(place, own).astype(float))
    costs, limits = pricing.costs(objective), pricing.limits(bounds)
    tables = np.array([costs.table, *(limit.costs.table for limit in limits)])
    caps, tried = np.array([limit.cap for limit in limits]), []
    ascent = DualAscent(limits, np.zeros(len(limits)), stride=0.5)
    unit = costs.table.mean() / pricing.class_weights.mean() or 1
    # A total is what the lowest level costs all rows, plus for each cut what passing it costs the rows above.
    passing = np.pad(np.diff(tables, axis=1)[:, :, ::-1].cumsum(axis=2)[:, :, ::-1], ((0, 0), (0, 0), (0, 1)))
    lowest = tables[:, 0].sum(axis=1)
    for _ in range(ASCENT_STEPS if limits else 1):
        firsts = _cheapest(lagrangian(tables, ascent.multipliers, unit))
        tried.append(_one_at_a_time(firsts, lowest, passing, caps))
        ascent.update(firsts.searchsorted(np.arange(len(values)), side="right"))
    edges = np.concatenate([[values[0] - 2], values, [values[-1] + 2]])
    gaps = ((edges[first], edges[first + 1]) for first in min(tried)[2])
    return [
        float(np.ceil(low))
        if whole and np.ceil(low) < high
        else float(np.floor(low))
        if whole
        else roundest(0.8 * low + 0.2 * high, 0.2 * low + 0.8 * high)
        for low, high in gaps
    ]


def _one_at_a_time(
    firsts: Ints, lowest: Floats, passing: Floats, caps: Floats
) -> tuple[float, float, list[int]]:
    """Multipliers leap past the cuts at which a limit is just met, so each cut then moves to its own best place."""
    places, cuts = [0, *firsts.tolist(), passing.shape[2] - 1], range(len(firsts))
    for cut in [*cuts] * 2:
        held = lowest + sum(passing[:, other, places[other + 1]] for other in cuts if other != cut)
        totals = held[:, None] + passing[:, cut, places[cut] : places[cut + 2] + 1]
        excess = (totals[1:] - caps[:, None]).clip(min=0).sum(axis=0)
        best = int(np.where(excess == excess.min(), totals[0], np.inf).argmin())
        places[cut + 1] = places[cut] + best
    return float(excess[best]), float(totals[0, best]), places[1:-1]


def _cheapest(table: Floats) -> Ints:
    """For each level but the lowest, the first column that has it or a higher one. Levels never fall."""
    sums = np.pad(table.cumsum(axis=1), ((0, 0), (1, 0)))
    least, before = sums[0], []  # by column: the cost of those before it, at the levels so far
    for own in sums[1:]:
        before.append(least - own)
        least = np.minimum.accumulate(before[-1]) + own
    firsts = [table.shape[1]]
    for own in reversed(before):
        firsts.append(int(own[: firsts[-1] + 1].argmin()))
    return np.array(firsts[:0:-1])
