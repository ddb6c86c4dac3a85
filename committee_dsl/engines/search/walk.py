"""One member's random walk among the rows nearest its plane.

The proposals are preconditioned as in a Dikin walk: their axes are orthonormal under `sum of z z' / (score^2 + c)`,
so a step changes least the scores that are nearest zero. Each row's slope along each axis is worked out once,
so a trial move costs one vectorised pass over the rows, whatever the number of features.
"""

from typing import NamedTuple

import numpy as np
from numpy import float32 as single

from committee_dsl.common.arrays import Floats, Ints, Singles
from committee_dsl.engines.kernels import step
from committee_dsl.engines.search.penalty import STRICT, priced_energy, strict_energy
from committee_dsl.engines.vectors import add_scaled, dot

MAX_AXES = 64  # a wider member walks in a random subspace on each visit
CAPACITY = 2048
LANES = 32
HOPELESS = 12  # temperatures uphill; such a move is refused without a draw
ROOM = CAPACITY + MAX_AXES + 16  # rows, sign rules, and 16 to keep axes in different cache sets


class WorkingSet(NamedTuple):
    """Only the first rows and axes of each array are in use."""

    rows: Ints
    scores: Singles
    stakes: Singles  # total, row: what a yes vote saves
    coordinates: Ints
    slopes: Singles  # axis, row
    axes: Singles  # axis, coordinate
    weighted: Singles
    travelled: Singles  # by axis
    best: Singles  # `travelled` at the lowest loss
    if_no: Floats  # the totals if every row of the set got a no


def empty_working_set(width: int, totals: int) -> WorkingSet:
    return WorkingSet(
        rows=np.zeros(CAPACITY + 1, dtype=np.int64),
        scores=np.zeros(ROOM, dtype=single),
        stakes=np.zeros((totals, ROOM), dtype=single),
        coordinates=np.zeros(width, dtype=np.int64),
        slopes=np.zeros((MAX_AXES, ROOM), dtype=single),
        axes=np.zeros((MAX_AXES, MAX_AXES), dtype=single),
        weighted=np.zeros((2, ROOM), dtype=single),
        travelled=np.zeros(MAX_AXES, dtype=single),
        best=np.zeros(MAX_AXES, dtype=single),
        if_no=np.zeros(totals),
    )


@step
def uniform(state: np.ndarray) -> float:
    """A number in [0, 1), by Vigna's xorshift64*."""
    x = state[0]
    x ^= x >> np.uint64(12)
    x ^= x << np.uint64(25)
    x ^= x >> np.uint64(27)
    state[0] = x
    return np.int64((x * np.uint64(0x2545F4914F6CDD1D)) >> np.uint64(11)) * 2.0**-53


@step
def whiten(working_set: WorkingSet, count: int, dimensions: int, softness: float, ridge: Singles) -> None:
    """Gram-Schmidt on the slopes, which start as the rows' coordinates. `ridge` bounds axes that no row limits."""
    metric, weighted = working_set.weighted[0], working_set.weighted[1]
    for i in range(count):
        metric[i] = single(1) / (working_set.scores[i] * working_set.scores[i] + single(softness * softness))
    for a in range(dimensions):
        for b in range(dimensions):
            working_set.axes[a, b] = a == b
    for a in range(dimensions):
        slopes, axis = working_set.slopes[a], working_set.axes[a]
        for i in range(count):
            weighted[i] = metric[i] * slopes[i]
        square = dot(weighted, slopes, count)
        for b in range(a + 1):
            square += ridge[working_set.coordinates[b]] * axis[b] * axis[b]
        for b in range(a + 1, dimensions):
            overlap = -dot(weighted, working_set.slopes[b], count) / square
            add_scaled(working_set.slopes[b], overlap, slopes, count)
            add_scaled(working_set.axes[b], overlap, axis, a + 1)
        shrink = single(1) / np.sqrt(square)
        for i in range(count):
            slopes[i] *= shrink
        for b in range(a + 1):
            axis[b] *= shrink


@step
def _saving(scores: Singles, stakes: Singles, slopes: Singles, distance: single, count: int) -> float:
    total = single(0)
    for i in range(count):
        total += stakes[i] if scores[i] + distance * slopes[i] > 0 else single(0)
    return float(total)


class Walk(NamedTuple):
    rows: int
    dimensions: int
    moves: int
    temperature: float
    stride: float
    prices: Floats


@step
def walk(
    working_set: WorkingSet, plan: Walk, totals: Floats, caps: Floats, random: np.ndarray
) -> tuple[float, float]:
    """Metropolis moves along the axes. Returns the energy at the end, and the least strict energy on the way."""
    scores, stakes, count = working_set.scores, working_set.stakes, plan.rows
    if_no = working_set.if_no
    current, best = priced_energy(totals, caps, plan.prices), strict_energy(totals, caps)
    for total in range(len(caps)):
        if_no[total] = totals[total] + _saving(scores, stakes[total], scores, single(0), count)
    for axis in range(plan.dimensions):
        working_set.travelled[axis] = working_set.best[axis] = 0
    for _ in range(plan.moves):
        draw = uniform(random) * plan.dimensions
        axis = int(draw)
        signed, slopes = 2 * (draw - axis) - 1, working_set.slopes[axis]
        distance = single(plan.stride * signed / (1.1 - abs(signed)))  # mostly short, now and then a leap
        loss = if_no[0] - _saving(scores, stakes[0], slopes, distance, count)
        trial, strict = loss, loss
        for total in range(1, len(caps)):
            if trial - current > HOPELESS * plan.temperature:
                break
            over = max(
                if_no[total] - _saving(scores, stakes[total], slopes, distance, count) - caps[total], 0.0
            )
            trial, strict = trial + plan.prices[total] * over, strict + STRICT * over
        harm = (trial - current) / plan.temperature
        if harm <= 0 or (harm < HOPELESS and uniform(random) < np.exp(-harm)):
            current = trial
            add_scaled(scores, distance, slopes, count)
            working_set.travelled[axis] += distance
            if strict < best:
                best = strict
                for a in range(plan.dimensions):
                    working_set.best[a] = working_set.travelled[a]
    return current, best
