"""Where the cuts of one ordered score go."""

from collections.abc import Sequence

import numpy as np

from committee_dsl.common.arrays import Floats, Ints
from committee_dsl.common.words import roundest
from committee_dsl.encoding.labelled import LabelledRows
from committee_dsl.problem.limits import Pricing
from committee_dsl.problem.multipliers import DualAscent, lagrangian
from committee_dsl.rule.scoring import Logistic
from committee_dsl.spec import Objective
from committee_dsl.spec.requirements import MetricBound

ASCENT_STEPS = 25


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
    return _below(values, min(tried)[2], whole=whole)


def even_cuts(scores: Floats, risk: Logistic, prices: Floats, *, whole: bool) -> list[float]:
    """Each score gets the level that costs least under its risks. `prices` is class by decision."""
    values = np.unique(scores.round(9))
    return _below(values, _cheapest(prices.T @ risk.of(values)).tolist(), whole=whole)


def _below(values: Floats, firsts: list[int], *, whole: bool) -> list[float]:
    """A short number just below each of the values at these places."""
    edges = np.concatenate([[values[0] - 2], values, [values[-1] + 2]])
    gaps = ((edges[first], edges[first + 1]) for first in firsts)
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
