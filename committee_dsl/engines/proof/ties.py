"""The exact finish for boxes with few open rows, as where rows share a plane.

Three rows on a line, labelled yes, no, yes, stay open in every box that holds a plane through that line, however
small. Halving never ends there, but a small linear program shows that they cannot all be right. So branch
on which of them is wrong. This also saves much halving where rows only nearly share a plane.
"""

import numpy as np

from committee_dsl.common.arrays import Floats
from committee_dsl.engines.kernels import step
from committee_dsl.engines.proof.frames import exceeds
from committee_dsl.engines.proof.state import CENTRE, HALF, MAX_BRANCHES, YES, Goals, LpScratch, Memory

PIVOT = 1e-9


@step
def _pivot(scratch: LpScratch, rows: int, columns: int, leaving: int, entering: int) -> None:
    tableau, inverse = scratch.tableau, 1 / scratch.tableau[leaving, entering]
    scratch.basis[leaving] = entering
    for column in range(columns + 1):
        tableau[leaving, column] *= inverse
    for row in range(rows + 1):
        factor = tableau[row, entering] if row != leaving else 0.0
        for column in range(columns + 1):
            tableau[row, column] -= factor * tableau[leaving, column]


@step
def _weigh(scratch: LpScratch, axes: int, forced: int) -> None:
    """By the simplex method, the mix of the forced scores whose largest value on the box is least.

    The tableau comes with a column for each score: its slopes, a 1, and its value at the centre. Two more
    columns for each axis take up the mixed slope on either side, and the last column is the right side.
    """
    tableau, rows, columns = scratch.tableau, axes + 1, forced + 2 * axes
    for row in range(rows + 1):
        for extra in range(2 * axes):
            tableau[row, forced + extra] = 1.0 if row == rows else (row == extra // 2) * (1 - 2 * (extra % 2))
        tableau[row, columns] = row == axes
    _pivot(scratch, rows, columns, axes, 0)
    for axis in range(axes):
        _pivot(scratch, rows, columns, axis, forced + 2 * axis + (tableau[axis, columns] < 0))
    for _ in range(6 * rows):
        entering, leaving, ratio = 0, -1, 1e300
        for column in range(columns):
            if tableau[rows, column] < tableau[rows, entering]:
                entering = column
        for row in range(rows):
            entry = tableau[row, entering]
            if entry > PIVOT and (tableau[row, columns] + 1e-13) / entry < ratio:
                leaving, ratio = row, (tableau[row, columns] + 1e-13) / entry
        if tableau[rows, entering] > -1e-12 or leaving < 0:
            break
        _pivot(scratch, rows, columns, leaving, entering)
    for place in range(forced):
        scratch.weights[place] = 0
    for row in range(rows):
        if scratch.basis[row] < forced and tableau[row, columns] > 1e-13:
            scratch.weights[scratch.basis[row]] = tableau[row, columns]


@step
def _find_conflict(
    goals: Goals, box: Floats, memory: Memory, scratch: LpScratch, count: int, member: int
) -> int:
    """A mask of goals whose forced votes this member cannot all cast within the box, or 0."""
    axes, yes, forced = goals.axes[member], YES[member], 0
    centre, half = box[CENTRE, member], box[HALF, member]
    for i in range(count):
        good, score, radius = scratch.current[i], memory.scores[member, i, 0], memory.scores[member, i, 1]
        if good != 0 and (good & yes == 0 or good & ~yes == 0) and abs(score) < radius + goals.margin:
            scratch.forced[forced] = i
            scratch.factors[forced] = (1 if good & yes else -1) / (radius + goals.margin)
            for j in range(axes):
                scratch.tableau[j, forced] = (
                    goals.rows[member, memory.open[i], j] * half[j] * scratch.factors[forced]
                )
            scratch.tableau[axes, forced] = 1
            scratch.tableau[axes + 1, forced] = score * scratch.factors[forced]
            forced += 1
    if forced < 2:
        return 0
    _weigh(scratch, axes, forced)

    # The simplex method only proposes. This is the proof: the mix cannot reach the margin anywhere in the box.
    conflict, weight, largest = 0, 0.0, 0.0
    for place in range(forced):
        weight += scratch.weights[place] * abs(scratch.factors[place])
        conflict |= np.int64(scratch.weights[place] > 0) << scratch.forced[place]
    for j in range(axes):
        slope = size = 0.0
        for place in range(forced):
            row = goals.rows[member, memory.open[scratch.forced[place]]]
            term = scratch.weights[place] * scratch.factors[place] * row[j]
            slope += term
            size += abs(term)
        largest += slope * centre[j] + abs(slope) * half[j] + 3 * goals.noise * size
    return conflict if largest < goals.margin * weight else 0


@step
def _push(scratch: LpScratch, slot: int, count: int, goal: int, good: int, kept: int) -> None:
    """Store the current branch with one goal changed."""
    for i in range(count):
        scratch.good[slot, i] = good if i == goal else scratch.current[i]
    for total in range(scratch.totals.shape[1]):
        scratch.totals[slot, total] = scratch.totals[-1, total]
    scratch.kept[slot] = kept


@step
def _undecided(scratch: LpScratch, count: int, members: int) -> tuple[int, int]:
    for i in range(count):
        for member in range(members):
            if scratch.current[i] & YES[member] != 0 and scratch.current[i] & ~YES[member] != 0:
                return i, member
    return -1, -1


@step
def rule_out(
    goals: Goals, box: Floats, memory: Memory, scratch: LpScratch, count: int, base: Floats, caps: Floats
) -> tuple[bool, int]:
    """Whether the open goals cost too much everywhere in the box, and how many branches that took."""
    members = len(goals.axes)
    for i in range(count):
        scratch.current[i] = memory.alive[i] & goals.right[memory.open[i]]
    for total in range(len(base)):
        scratch.totals[-1, total] = base[total]
    _push(scratch, 0, count, -1, 0, 0)
    stack, visited = 1, 0
    while stack:
        stack, visited = stack - 1, visited + 1
        if visited > 2 * MAX_BRANCHES or stack + len(scratch.basis) + 2 > MAX_BRANCHES:
            return False, visited
        for i in range(count):
            scratch.current[i] = scratch.good[stack, i]
        for total in range(len(base)):
            scratch.totals[-1, total] = scratch.totals[stack, total]
        kept, conflict = scratch.kept[stack], 0
        for member in range(members):
            if conflict == 0:
                conflict = _find_conflict(goals, box, memory, scratch, count, member)
        if conflict == 0:
            goal, member = _undecided(scratch, count, members)
            if goal < 0:
                return False, visited
            for vote in range(2):
                patterns = YES[member] if vote else ~YES[member]
                _push(scratch, stack, count, goal, scratch.current[goal] & patterns, kept)
                stack += 1
        for goal in range(count):
            if (conflict & ~kept) >> goal & 1:
                _push(scratch, stack, count, goal, 0, kept)
                for total in range(len(base)):
                    scratch.totals[stack, total] += goals.costs[memory.open[goal], total]
                stack += not exceeds(scratch.totals[stack], caps)
                kept |= np.int64(1) << goal  # the later branches are those in which this one is met
    return True, visited
