"""Annealing on the true loss, one member at a time.

A member's vote matters only on the rows where it is pivotal, and a short move changes it only near the plane.
So a visit gathers those rows, walks among them, and then checks the walk's result on all rows.
"""

from typing import NamedTuple

import numpy as np
from numpy import float32 as single
from numpy.typing import NDArray

from committee_dsl.arrays import Bools, Singles
from committee_dsl.kernels import kernel, step
from committee_dsl.search.rows import BLOCK, Rows
from committee_dsl.search.smooth import score_block
from committee_dsl.search.walk import CAPACITY, LANES, MAX_AXES, Nearby, uniform, walk, whiten

Bytes = NDArray[np.uint8]


class Cooling(NamedTuple):
    sweeps: int  # visits to each member
    temperature: tuple[float, float]  # first and last, in typical rows
    nearby: int  # rows wanted in a working set
    moves: int  # on one visit
    softness: float  # the metric's `c`, as a share of the working set's width
    stride: float


class State(NamedTuple):
    """A committee with its scores on all rows, and room to try a move."""

    planes: Singles
    scores: Singles  # member, row
    votes: Bytes  # variable of the diagram, row
    truth: Bytes  # node of the diagram, row of a stretch
    stakes: Singles
    trial: Singles  # a plane
    trial_scores: Singles
    reach: Singles  # by member: the working set is the pivotal rows whose score is within it


STRETCH = 8 * BLOCK
NOBODY = -1


def new_state(rows: Rows, planes: Singles, choices: Bools) -> State:
    members, count = len(planes), len(rows.gain)
    votes = np.empty((members + len(choices), count), dtype=np.uint8)
    votes[members:] = choices[:, None]
    truth = np.zeros((len(rows.nodes) + 2, STRETCH), dtype=np.uint8)
    truth[1] = 1
    scores = np.empty((members + 2, count), dtype=single)
    reach = np.full(members, 0.3, dtype=single)
    return State(planes, scores[:members], votes, truth, scores[-2], planes[0].copy(), scores[-1], reach)


@step
def _decide(rows: Rows, state: State, start: int, count: int, member: int, vote: int) -> None:
    """Leave in the last row of `truth` the decisions on a stretch of rows, if `member` votes `vote`."""
    nodes, truth = rows.nodes, state.truth
    for node in range(len(nodes)):
        variable = nodes[node, 0]
        votes = truth[vote] if variable == member else state.votes[variable, start:]
        no, yes, out = truth[nodes[node, 1]], truth[nodes[node, 2]], truth[node + 2]
        for i in range(count):
            out[i] = no[i] ^ (votes[i] & (no[i] ^ yes[i]))


@step
def _loss(rows: Rows, state: State) -> float:
    total, decisions = 0.0, state.truth[-1]
    for start in range(0, len(rows.gain), STRETCH):
        count, gain = min(STRETCH, len(rows.gain) - start), rows.gain[start:]
        _decide(rows, state, start, count, NOBODY, 0)
        for i in range(count):
            total += max(gain[i], single(0)) - gain[i] * single(decisions[i])
    return total


@step
def _find_stakes(rows: Rows, state: State, member: int) -> None:
    decisions = state.truth[-1]
    for start in range(0, len(rows.gain), STRETCH):
        count, gain, stakes = min(STRETCH, len(rows.gain) - start), rows.gain[start:], state.stakes[start:]
        for vote in range(2):
            _decide(rows, state, start, count, member, vote)
            for i in range(count):
                stakes[i] = gain[i] * single(decisions[i]) - (stakes[i] if vote else single(0))


@step
def _score(rows: Rows, state: State) -> None:
    for block in range(len(rows.x)):
        score_block(rows.x[block], state.trial, state.trial_scores[block * BLOCK :])


@step
def _adopt(state: State, member: int) -> None:
    scores, votes = state.scores[member], state.votes[member]
    for i in range(len(scores)):
        scores[i] = state.trial_scores[i]
        votes[i] = state.trial_scores[i] > 0
    for j in range(len(state.trial)):
        state.planes[member, j] = state.trial[j]


@step
def _pivotal_within(stakes: Singles, scores: Singles, reach: single) -> int:
    count = np.int32(0)
    for i in range(len(stakes)):
        count = np.int32(count + ((stakes[i] != 0) & (abs(scores[i]) < reach)))
    return count  # type: ignore[return-value]


@step
def _gather(rows: Rows, state: State, member: int, nearby: Nearby, wanted: int, dimensions: int) -> int:
    """Fill the working set and return its size, padded to whole vectors."""
    scores, stakes, reach = state.scores[member], state.stakes, state.reach[member]
    for _ in range(4):
        found = _pivotal_within(stakes, scores, reach)
        if 0.7 * wanted <= found <= 1.3 * wanted or (found < wanted and reach >= 2):
            break
        reach = single(min(max(reach * min(wanted / (found + 1), 4.0), 1e-5), 2.0))
    state.reach[member] = reach
    count = 0
    for i in range(len(stakes)):
        nearby.rows[count] = i
        count += (stakes[i] != 0) & (abs(scores[i]) < reach) & (count < CAPACITY)
    for place in range(count):
        row = nearby.rows[place]
        nearby.scores[place], nearby.stakes[place] = scores[row], stakes[row]
        block = rows.x[row // BLOCK]
        for axis in range(dimensions):
            nearby.slopes[axis, place] = block[nearby.coordinates[axis], row % BLOCK]
    padded = -(-count // LANES) * LANES
    for place in range(count, padded):
        nearby.scores[place] = nearby.stakes[place] = 0
        for axis in range(dimensions):
            nearby.slopes[axis, place] = 0
    return padded


@step
def _shuffle_coordinates(free: Bools, nearby: Nearby, random: np.ndarray) -> int:
    """A new order gives Gram-Schmidt new axes on each visit."""
    count = 0
    for j in range(len(free)):
        if free[j]:
            place = int(uniform(random) * (count + 1))
            nearby.coordinates[count] = nearby.coordinates[place]
            nearby.coordinates[place] = j
            count += 1
    return min(count, MAX_AXES)


@step
def _try(rows: Rows, state: State, member: int, nearby: Nearby, travelled: Singles, dimensions: int) -> float:
    """Put the plane that the walk reached in `trial`, and return what it saves on all rows."""
    trial = state.trial
    for j in range(len(trial)):
        trial[j] = state.planes[member, j]
    for axis in range(dimensions):
        for b in range(axis + 1):
            trial[nearby.coordinates[b]] += travelled[axis] * nearby.axes[axis, b]
    _score(rows, state)
    scores, trial_scores, stakes = state.scores[member], state.trial_scores, state.stakes
    saving = single(0)
    for i in range(len(stakes)):
        saving += (stakes[i] if trial_scores[i] > 0 else single(0)) - (
            stakes[i] if scores[i] > 0 else single(0)
        )
    return float(saving)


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


@kernel
def anneal(
    rows: Rows,
    state: State,
    nearby: Nearby,
    free: Bools,
    ridge: Singles,
    plan: Cooling,
    best: Singles,
    random: np.ndarray,
    stop: Bools,
) -> float:
    """Write the best planes met into `best`, and return their loss in units of `rows.gain`."""
    members = len(state.planes)
    for member in range(members):
        for j in range(len(state.trial)):
            best[member, j] = state.trial[j] = state.planes[member, j]
        _score(rows, state)
        _adopt(state, member)
    loss = least = _loss(rows, state)
    first, last = plan.temperature
    for visit in range(plan.sweeps * members):
        if stop[0] or least < 1e-6:
            break
        member = visit % members
        temperature = first + (last - first) * visit / (plan.sweeps * members)
        _find_stakes(rows, state, member)
        dimensions = _shuffle_coordinates(free[member], nearby, random)
        count = _gather(rows, state, member, nearby, plan.nearby, dimensions)
        whiten(nearby, count, dimensions, plan.softness * state.reach[member], ridge)
        at_end, at_best = walk(nearby, count, dimensions, plan.moves, temperature, plan.stride, random)
        if loss - at_best < least - 1e-4:
            saving = _try(rows, state, member, nearby, nearby.best, dimensions)
            if loss - saving < least:
                least = loss - saving
                _keep(state, best, member)
        saving = _try(rows, state, member, nearby, nearby.travelled, dimensions)
        # The walk has paid for the nearby rows already; only what the others add is judged here.
        if uniform(random) < np.exp(min((saving - at_end) / temperature, 0.0)):
            loss -= saving
            if loss < least:
                least = loss
                _keep(state, best, member)
            _adopt(state, member)
            _rescale(state, member)
    return least
