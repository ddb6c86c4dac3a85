"""Annealing on the true loss, one member at a time.

A member's vote matters only on the rows where it is pivotal, and a short move changes it only near the plane.
So a visit gathers those rows, walks among them, and then checks the walk's result on all rows.
"""

from typing import NamedTuple

import numpy as np
from numpy import float32 as single
from numpy.typing import NDArray

from committee_dsl.common.arrays import Bools, Floats, Ints, Singles
from committee_dsl.engines.kernels import in_place_kernel, step
from committee_dsl.engines.search.penalty import priced_energy, reprice, strict_energy
from committee_dsl.engines.search.rows import BLOCK, RowBlocks
from committee_dsl.engines.search.smooth import score_block
from committee_dsl.engines.search.walk import (
    CAPACITY,
    LANES,
    MAX_AXES,
    Walk,
    WorkingSet,
    uniform,
    walk,
    whiten,
)

Bytes = NDArray[np.uint8]


class Cooling(NamedTuple):
    sweeps: int  # visits to each member
    temperature: tuple[float, float]  # first and last, in typical rows
    working_set: int  # rows wanted in a working set
    moves: int  # on one visit
    softness: float  # the metric's `c`, as a share of the working set's width
    stride: float


class FreeWeights(NamedTuple):
    free: Bools  # member, coordinate
    signs: Singles  # member, coordinate: 0 if either sign is allowed, else the sign times the spread
    ridge: Singles  # by coordinate


class State(NamedTuple):
    """A committee with its scores on all rows, and room to try a move."""

    planes: Singles
    scores: Singles  # member, row
    votes: Bytes  # variable of the diagram, row; a yes has every bit set
    truth: Bytes  # the decision at each node of the diagram, on each row of a stretch
    if_no: Bytes  # each row's decision if the visited member votes no
    influence: NDArray[np.int8]  # what its yes adds to that
    trial: Singles  # a plane
    trial_scores: Singles
    reach: Singles  # by member: the working set is the pivotal rows whose score is within it
    totals: Floats
    trial_totals: Floats


STRETCH = 8 * BLOCK
NOBODY, YES = -1, 255
PRICE_STEP = 1.06  # on a visit
BARRIER = 256  # what a weight of the wrong sign costs in a walk


def new_state(rows: RowBlocks, planes: Singles, choices: Ints) -> State:
    members, count = len(planes), rows.gains.shape[2]
    variables = [*choices] if rows.terminals == 2 else []
    votes = np.empty((members + len(variables) + 2, count), dtype=np.uint8)
    votes[members:] = YES * np.c_[[*variables, 0, 1]]  # the last two stand in for the visited member
    truth = np.zeros((rows.terminals + len(rows.nodes), STRETCH), dtype=np.uint8)
    truth[: rows.terminals] = np.c_[[*range(max(rows.gains.shape[1], 2)), *choices][: rows.terminals]]
    scores = np.empty((members + 1, count), dtype=single)
    reach = np.full(members, 0.3, dtype=single)
    if_no, influence = np.empty(count, dtype=np.uint8), np.empty(count, dtype=np.int8)
    totals = np.zeros((2, len(rows.caps)))
    return State(
        planes, scores[:members], votes, truth, if_no, influence, planes[0].copy(), scores[-1], reach, *totals
    )


@step
def _decide(rows: RowBlocks, state: State, start: int, count: int, member: int, vote: int) -> None:
    """Leave in the last row of `truth` the decisions on a stretch of rows, if `member` votes `vote`."""
    nodes, truth = rows.nodes, state.truth
    for node in range(len(nodes)):
        variable = nodes[node, 0]
        votes = state.votes[vote - 2] if variable == member else state.votes[variable, start:]
        no, yes, out = truth[nodes[node, 1]], truth[nodes[node, 2]], truth[rows.terminals + node]
        for i in range(count):
            out[i] = no[i] ^ (votes[i] & (no[i] ^ yes[i]))


@step
def _total(rows: RowBlocks, state: State, gains: Singles) -> float:
    total, decisions = 0.0, state.truth[-1]
    for start in range(0, gains.shape[1], STRETCH):
        count, gain = min(STRETCH, gains.shape[1] - start), gains[0, start:]
        _decide(rows, state, start, count, NOBODY, 0)
        if len(gains) == 1:
            for i in range(count):
                total += max(gain[i], single(0)) - gain[i] * single(decisions[i])
        else:
            for i in range(count):
                total -= gains[decisions[i], start + i]
    return total


@step
def _find_influence(rows: RowBlocks, state: State, member: int) -> None:
    decisions = state.truth[-1]
    for start in range(0, len(state.influence), STRETCH):
        count = min(STRETCH, len(state.influence) - start)
        if_no, influence = state.if_no[start:], state.influence[start:]
        _decide(rows, state, start, count, member, 0)
        for i in range(count):
            if_no[i] = decisions[i]
        _decide(rows, state, start, count, member, 1)
        for i in range(count):
            influence[i] = decisions[i] - if_no[i]
    if rows.terminals > 2:  # one wrong class for another often changes nothing
        for row in range(len(state.influence)):
            matters = False
            for total in range(len(rows.caps)):
                matters |= _stake(state, rows.gains[total], row) != 0
            state.influence[row] *= matters


@step
def _stake(state: State, gains: Singles, row: int) -> float:
    """What the visited member's yes on this row takes off a total."""
    if_no, influence = state.if_no[row], state.influence[row]
    if len(gains) == 1:
        return influence * gains[0, row]  # type: ignore[no-any-return]
    return gains[if_no + influence, row] - gains[if_no, row]  # type: ignore[no-any-return]


@step
def _score(rows: RowBlocks, state: State) -> None:
    for block in range(len(rows.x)):
        score_block(rows.x[block], state.trial, state.trial_scores[block * BLOCK :])


@step
def _adopt(state: State, member: int) -> None:
    scores, votes = state.scores[member], state.votes[member]
    for i in range(len(scores)):
        scores[i] = state.trial_scores[i]
        votes[i] = YES * (state.trial_scores[i] > 0)
    for j in range(len(state.trial)):
        state.planes[member, j] = state.trial[j]


@step
def _pivotal_within(influence: NDArray[np.int8], scores: Singles, reach: single) -> int:
    count = np.int32(0)
    for i in range(len(scores)):
        count = np.int32(count + ((influence[i] != 0) & (abs(scores[i]) < reach)))
    return count  # type: ignore[return-value]


@step
def _gather(
    rows: RowBlocks, state: State, member: int, working_set: WorkingSet, wanted: int, dimensions: int
) -> int:
    """Fill the working set and return its size."""
    scores, influence, reach = state.scores[member], state.influence, state.reach[member]
    for _ in range(4):
        found = _pivotal_within(influence, scores, reach)
        if 0.7 * wanted <= found <= 1.3 * wanted or (found < wanted and reach >= 2):
            break
        reach = single(min(max(reach * min(wanted / (found + 1), 4.0), 1e-5), 2.0))
    state.reach[member] = reach
    count = 0
    for i in range(len(scores)):
        working_set.rows[count] = i
        count += (influence[i] != 0) & (abs(scores[i]) < reach) & (count < CAPACITY)
    for place in range(count):
        row = working_set.rows[place]
        working_set.scores[place] = scores[row]
        for total in range(len(rows.caps)):
            working_set.stakes[total, place] = _stake(state, rows.gains[total], row)
        block = rows.x[row // BLOCK]
        for axis in range(dimensions):
            working_set.slopes[axis, place] = block[working_set.coordinates[axis], row % BLOCK]
    return count


@step
def _add_sign_rows(
    plane: Singles, signs: Singles, working_set: WorkingSet, count: int, dimensions: int
) -> int:
    """Add a costly row for each sign rule, and pad the working set to whole vectors. Returns its size."""
    for place in range(count, min(count + dimensions + LANES, len(working_set.scores))):
        working_set.scores[place] = 0
        for total in range(len(working_set.stakes)):
            working_set.stakes[total, place] = 0
        for axis in range(dimensions):
            working_set.slopes[axis, place] = 0
    for axis in range(dimensions):
        j = working_set.coordinates[axis]
        if signs[j] != 0:
            working_set.scores[count], working_set.stakes[0, count] = signs[j] * plane[j], BARRIER
            working_set.slopes[axis, count] = signs[j]
            count += 1
    return -(-count // LANES) * LANES


@step
def _shuffle_coordinates(free: Bools, working_set: WorkingSet, random: np.ndarray) -> int:
    """A new order gives Gram-Schmidt new axes on each visit."""
    count = 0
    for j in range(len(free)):
        if free[j]:
            place = int(uniform(random) * (count + 1))
            working_set.coordinates[count] = working_set.coordinates[place]
            working_set.coordinates[place] = j
            count += 1
    return min(count, MAX_AXES)


@step
def _set_trial(
    state: State, member: int, signs: Singles, working_set: WorkingSet, travelled: Singles, dimensions: int
) -> None:
    """Put the plane that the walk reached in `trial`."""
    trial = state.trial
    for j in range(len(trial)):
        trial[j] = state.planes[member, j]
    for axis in range(dimensions):
        for b in range(axis + 1):
            trial[working_set.coordinates[b]] += travelled[axis] * working_set.axes[axis, b]
    for j in range(len(trial)):
        if signs[j] != 0 and signs[j] * trial[j] <= 0:
            trial[j] = single(1e-6) / signs[j]


@step
def _saving(state: State, member: int, gains: Singles) -> float:
    """What `trial` takes off a total, on all rows."""
    scores, trial_scores, saving = state.scores[member], state.trial_scores, single(0)
    if len(gains) > 1:
        for i in range(len(scores)):
            if (trial_scores[i] > 0) != (scores[i] > 0):
                saving += single(_stake(state, gains, i)) * (single(1) if trial_scores[i] > 0 else single(-1))
        return float(saving)
    gain = gains[0]
    for i in range(len(gain)):
        stake = gain[i] * single(state.influence[i])
        saving += (stake if trial_scores[i] > 0 else single(0)) - (stake if scores[i] > 0 else single(0))
    return float(saving)


@step
def _try(rows: RowBlocks, state: State, member: int) -> None:
    _score(rows, state)
    for total in range(len(rows.caps)):
        state.trial_totals[total] = state.totals[total] - _saving(state, member, rows.gains[total])


@step
def _rescale(state: State, member: int) -> None:
    """Keep the scores near size 1. A power of two changes no vote."""
    scores, square = state.scores[member], single(0)
    sample = min(len(scores), STRETCH)
    for i in range(sample):
        square += scores[i] * scores[i]
    if not 0.3 * sample < square < 3 * sample:
        factor = single(0.5 if square > sample else 2)
        for i in range(len(scores)):
            scores[i] *= factor
        for j in range(len(state.trial)):
            state.planes[member, j] *= factor


@step
def _keep(state: State, best: Singles, member: int) -> None:
    """Copy the committee with `trial` in the place of `member`."""
    for k in range(len(best)):
        for j in range(len(state.trial)):
            best[k, j] = state.trial[j] if k == member else state.planes[k, j]


@in_place_kernel
def anneal(
    rows: RowBlocks,
    state: State,
    working_set: WorkingSet,
    weights: FreeWeights,
    plan: Cooling,
    prices: Floats,
    best: Singles,
    random: np.ndarray,
    stop: Bools,
) -> float:
    """Write the best planes met into `best`. Returns their strict energy."""
    members, caps = len(state.planes), rows.caps
    totals, trial_totals = state.totals, state.trial_totals
    for member in range(members):
        for j in range(len(state.trial)):
            best[member, j] = state.trial[j] = state.planes[member, j]
        _score(rows, state)
        _adopt(state, member)
    for total in range(len(caps)):
        totals[total] = _total(rows, state, rows.gains[total])
    least = strict_energy(totals, caps)
    first, last = plan.temperature
    for visit in range(plan.sweeps * members):
        if stop[0] or least < 1e-6:
            break
        member = visit % members
        signs = weights.signs[member]
        dimensions = _shuffle_coordinates(weights.free[member], working_set, random)
        if dimensions == 0:
            continue
        temperature = first + (last - first) * visit / (plan.sweeps * members)
        _find_influence(rows, state, member)
        count = _gather(rows, state, member, working_set, plan.working_set, dimensions)
        count = _add_sign_rows(state.planes[member], signs, working_set, count, dimensions)
        whiten(working_set, count, dimensions, plan.softness * state.reach[member], weights.ridge)
        settings = Walk(count, dimensions, plan.moves, temperature, plan.stride, prices)
        at_end, at_best = walk(working_set, settings, totals, caps, random)
        for ended in range(at_best >= least - 1e-4, 2):
            travelled = working_set.travelled if ended else working_set.best
            _set_trial(state, member, signs, working_set, travelled, dimensions)
            _try(rows, state, member)
            if strict_energy(trial_totals, caps) < least:
                least = strict_energy(trial_totals, caps)
                _keep(state, best, member)
        # The walk's own acceptance test covered the working set. This one covers the other rows.
        unforeseen = priced_energy(trial_totals, caps, prices) - at_end
        if uniform(random) < np.exp(min(-unforeseen / temperature, 0.0)):
            for total in range(len(caps)):
                totals[total] = trial_totals[total]
            _adopt(state, member)
            _rescale(state, member)
        reprice(totals, caps, prices, PRICE_STEP)
    return least
