"""The arrays that the prover's kernels work on.

A set of vote patterns is a 32-bit mask, with bit `p` for the pattern in which member `k` votes yes if bit `k` of
`p` is set. A *goal* is a row together with the decisions that the loss or a limit wants for it.

All frames lie in one block of memory. A frame is a run of columns, each with one entry for each of its goals;
the functions named `..._at` give the offsets of these columns.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from committee_dsl.common.arrays import Floats, Ints, Singles
from committee_dsl.engines.kernels import step

Words = NDArray[np.int32]

MAX_MEMBERS = 5
YES = np.array([0xAAAAAAAA, 0xCCCCCCCC, 0xF0F0F0F0, 0xFF00FF00, 0xFFFF0000], dtype=np.uint32).view(np.int32)
CENTRE, HALF = 0, 1
LANES = 16  # a frame is padded to a multiple of this
MAX_LEVELS = 20  # of halving within one frame
MAX_TIED = 64  # goals that the exact finish takes on
MAX_BRANCHES = 256


class Goals(NamedTuple):
    rows: Floats  # member, goal, axis: the score is this times the member's place in the box
    right: Words  # the patterns that meet the goal
    costs: Floats  # goal, total: what leaving it unmet adds to the loss, and to each limit
    patterns: int  # all of them
    margin: float  # a goal with a score this near zero is unmet
    noise: float  # bounds a score's rounding error, as a share of its terms' sizes
    spacing: float  # between the values that an axis can take; 0 if it is continuous
    axes: Ints  # by member: how many are in use


class Path(NamedTuple):
    """The boxes from the root down, by depth. Offsets point into `Memory`."""

    depth: Ints  # one number: the deepest box, or -1 when nothing is left
    boxes: Floats  # depth, centre or half-width, member, axis
    frame: Ints  # the depth of the box whose frame this one uses
    split: Ints  # depth, (member, axis)
    waiting: Ints  # depth, 2: the sides (-1, 1) still to visit, or 0
    wrong: Floats  # depth, side, total: the least that each half costs
    scores: Ints  # depth, member: offset of the scores, which the radii follow
    alive: Ints  # offset of the patterns that each goal may still get
    top: Ints  # the first free offset
    boundary_of: Ints  # depth, member: the box above whose boundary alone needs searching, or -1


class Frames(NamedTuple):
    """A frame holds the goals that are open in a box, rescaled so that single precision serves below it."""

    goals: Ints  # by depth, like the rest
    size: Ints  # with padding
    start: Ints  # the offset of its first column, which says which goal each entry is
    base: Floats  # depth, total: what the goals outside the frame cost
    # By depth, member and axis: how much halving this axis would settle, for each unit of its width.
    branch_score: Floats


class Memory(NamedTuple):
    """Two views of the same memory, and room for the work on one box."""

    numbers: Singles
    words: Words
    open: Words  # the goals that are still open
    alive: Words
    scores: Floats  # member, goal, (score, radius)
    totals: Floats
    terms: Singles  # six lines by goal or by axis, for the linear relaxation
    per_goal: int  # the most that a frame and the boxes below it take up


class LpScratch(NamedTuple):
    """Room for the exact finish."""

    good: Words  # branch, goal: the patterns by which it may be met; 0 once it is given up
    kept: Ints  # by branch: a mask of the goals that may not be given up
    totals: Floats
    current: Words
    forced: Ints
    factors: Floats  # sign and scale of each forced score
    tableau: Floats
    basis: Ints
    weights: Floats


@step
def right_at(frames: Frames, frame: int) -> int:
    """The vote patterns that meet each goal."""
    return frames.start[frame] + frames.size[frame]  # type: ignore[no-any-return]


@step
def costs_at(frames: Frames, frame: int, total: int) -> int:
    """What missing each goal adds to this total."""
    return frames.start[frame] + (2 + total) * frames.size[frame]  # type: ignore[no-any-return]


@step
def slopes_at(frames: Frames, frame: int, member: int, axis: int) -> int:
    """How each score changes along this axis. The first scores of the frame follow the last member's slopes."""
    totals, width = frames.base.shape[1], frames.branch_score.shape[2]
    return costs_at(frames, frame, totals + member * width + axis)


def new_state(members: int, width: int, goals: int, totals: int) -> tuple[Path, Frames, Memory, LpScratch]:
    depth = 48 * members * width
    path = Path(
        np.full(1, -1),
        np.zeros((depth, 2, members, width)),
        np.zeros(depth, dtype=np.int64),
        np.zeros((depth, 2), dtype=np.int64),
        np.zeros((depth, 2), dtype=np.int64),
        np.zeros((depth, 2, totals)),
        np.zeros((depth, members), dtype=np.int64),
        np.zeros(depth, dtype=np.int64),
        np.zeros(depth, dtype=np.int64),
        np.full((depth, members), -1),
    )
    count, size, start = np.zeros((3, depth), dtype=np.int64)
    frames = Frames(count, size, start, np.zeros((depth, totals)), np.zeros((depth, members, width)))
    numbers = np.empty(memory_size(members, width, goals, totals), dtype=np.float32)
    open_, alive = np.empty((2, goals + 1), dtype=np.int32)
    memory = Memory(
        numbers,
        numbers.view(np.int32),
        open_,
        alive,
        np.empty((members, goals + 1, 2)),
        np.zeros(totals),
        np.zeros((6, goals + LANES + width), dtype=np.float32),
        _per_goal(members, width, totals),
    )
    branches = LpScratch(
        np.zeros((MAX_BRANCHES, MAX_TIED), dtype=np.int32),
        np.zeros(MAX_BRANCHES, dtype=np.int64),
        np.zeros((MAX_BRANCHES + 1, totals)),
        np.zeros(MAX_TIED, dtype=np.int32),
        np.zeros(MAX_TIED, dtype=np.int64),
        np.zeros(MAX_TIED),
        np.zeros((width + 2, MAX_TIED + 2 * width + 1)),
        np.zeros(width + 1, dtype=np.int64),
        np.zeros(MAX_TIED),
    )
    return path, frames, memory, branches


def memory_size(members: int, width: int, goals: int, totals: int) -> int:
    """One whole frame always fits. A box whose frame does not fit on top of the others is begun afresh."""
    return _per_goal(members, width, totals) * (goals + LANES + min(3 * goals + 2048, 200_000))


def _per_goal(members: int, width: int, totals: int) -> int:
    return 3 + totals + members * (width + 2) + 3 * (MAX_LEVELS + 1)
