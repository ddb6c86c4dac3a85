"""Settles a box's goals in double precision, and lays out the open ones as a frame. All rounding is outward."""

import numpy as np
from numpy import float32 as single

from committee_dsl.common.arrays import Floats
from committee_dsl.engines.kernels import step
from committee_dsl.engines.proof.state import (
    CENTRE,
    HALF,
    LANES,
    YES,
    Frames,
    Goals,
    Memory,
    Path,
    costs_at,
    right_at,
    slopes_at,
)

SINGLE_NOISE = 2e-5  # covers `MAX_LEVELS` single-precision steps on numbers no larger than 2


@step
def exceeds(totals: Floats, caps: Floats) -> bool:
    over = False
    for total in range(len(caps)):
        over |= totals[total] > caps[total]
    return over


@step
def gather_open(goals: Goals, path: Path, frames: Frames, memory: Memory, depth: int) -> int:
    """List the goals that the frame above leaves open in this box, and put the cost of the rest in its base."""
    base, count = frames.base[depth], 0
    if depth == 0:
        for total in range(len(base)):
            base[total] = 0
        for goal in range(len(goals.right)):
            memory.open[goal] = goal
        return len(goals.right)
    frame = path.frame[depth]
    numbers, right = memory.words[frames.start[frame] :], memory.words[right_at(frames, frame) :]
    alive = memory.words[path.alive[depth] :]
    for i in range(frames.goals[frame]):
        memory.open[count] = numbers[i]
        count += (alive[i] & right[i] != 0) & (alive[i] & ~right[i] != 0)
    for total in range(len(base)):
        unmet = frames.base[frame, total]
        for i in range(frames.goals[frame]):
            unmet += goals.costs[numbers[i], total] * (alive[i] & right[i] == 0)
        base[total] = unmet
    return count


@step
def settle(goals: Goals, box: Floats, memory: Memory, count: int, base: Floats) -> int:
    """Keep the listed goals that are open, and return how many. `memory.totals` gets the cost of the centre."""
    members, width = box[CENTRE].shape
    kept = 0
    for total in range(len(base)):
        memory.totals[total] = 0
    for place in range(count):
        goal = memory.open[place]
        may_meet = may_occur = np.int64(goals.patterns)
        at_centre, clear = 0, True
        for k in range(members):
            score = radius = size = sample = 0.0
            for j in range(width):
                term = goals.rows[k, goal, j]
                score += term * box[CENTRE, k, j]
                sample += term * (np.floor(box[CENTRE, k, j]) if goals.spacing else box[CENTRE, k, j])
                radius += abs(term) * box[HALF, k, j]
                size += abs(term * box[CENTRE, k, j])
            radius += goals.noise * (size + radius)
            memory.scores[k, kept, 0], memory.scores[k, kept, 1] = score, radius
            yes = np.int64(YES[k])
            may_occur &= (yes if score + radius > 0 else 0) | (~yes if score - radius <= 0 else 0)
            may_meet &= (yes if score + radius > goals.margin else 0) | (
                ~yes if score - radius <= -goals.margin else 0
            )
            at_centre |= (sample > 0) << k
            clear &= abs(sample) > goals.noise * size
        right = np.int64(goals.right[goal])
        good, bad = may_meet & right, may_occur & ~right
        is_open = (good != 0) & (bad != 0)
        for total in range(len(base)):
            base[total] += goals.costs[goal, total] * (good == 0)
            memory.totals[total] += goals.costs[goal, total] * (
                is_open & ~(clear & ((right >> at_centre) & 1 == 1))
            )
        memory.open[kept], memory.alive[kept] = goal, good | bad
        kept += is_open
    for total in range(len(base)):
        memory.totals[total] += base[total]
    return kept


@step
def lay_out(goals: Goals, path: Path, frames: Frames, memory: Memory, depth: int, count: int) -> None:
    """Make the frame of the goals that `settle` kept. Each score is divided by its radius."""
    box, numbers, words = path.boxes[depth], memory.numbers, memory.words
    members, width = box[CENTRE].shape
    totals, size, start = goals.costs.shape[1], -(-count // LANES) * LANES, path.top[depth]
    frames.goals[depth], frames.size[depth], frames.start[depth] = count, size, start
    scores, right = slopes_at(frames, depth, members, 0), right_at(frames, depth)
    alive = scores + 2 * members * size  # after each member's scores and radii
    path.frame[depth], path.alive[depth], path.top[depth] = depth, alive, alive + size
    for column in range(start + size - LANES, alive + size if size else 0, max(size, 1)):
        for i in range(LANES):
            words[column + i] = 0
    for i in range(count):
        goal = memory.open[i]
        words[start + i], words[right + i], words[alive + i] = goal, goals.right[goal], memory.alive[i]
        for total in range(totals):
            numbers[costs_at(frames, depth, total) + i] = goals.costs[goal, total]
    for k in range(members):
        path.scores[depth, k] = own = scores + 2 * k * size
        for i in range(count):
            score, radius = memory.scores[k, i, 0], memory.scores[k, i, 1]
            is_open = abs(score) <= radius
            shrink = 1 / (radius + 1e-300) if is_open else 0.0
            numbers[own + i] = score * shrink if is_open else 2 * np.sign(score)
            numbers[own + size + i] = 1 + SINGLE_NOISE
            row = goals.rows[k, memory.open[i]]
            for j in range(width):
                numbers[slopes_at(frames, depth, k, j) + i] = row[j] * box[HALF, k, j] * shrink
        for j in range(width):
            share, along = single(0), numbers[slopes_at(frames, depth, k, j) :]
            for i in range(size):
                share += abs(along[i])
            frames.branch_score[depth, k, j] = share / box[HALF, k, j] if box[HALF, k, j] > 1e-14 else 0
