"""The depth-first walk through one box. All of its state is in arrays, so it can stop and go on at any point."""

import numpy as np
from numpy import float32 as single
from numpy import int32

from committee_dsl.common.arrays import Floats, Singles
from committee_dsl.engines.kernels import in_place_kernel, step
from committee_dsl.engines.proof.boundary import find_boundaries, is_off_boundary
from committee_dsl.engines.proof.frames import exceeds, gather_open, lay_out, settle
from committee_dsl.engines.proof.relaxation import MOST_GAINED, relaxation_exceeds
from committee_dsl.engines.proof.state import (
    CENTRE,
    HALF,
    LANES,
    MAX_LEVELS,
    MAX_TIED,
    YES,
    Frames,
    Goals,
    LpScratch,
    Memory,
    Path,
    Words,
    costs_at,
    right_at,
    slopes_at,
)
from committee_dsl.engines.proof.ties import rule_out

PAUSED, FINISHED, FOUND, NO_ROOM = range(4)
FEW = 12  # open goals for which the exact finish is always worth trying
UNFRAMED = 2  # in `waiting`: the box has yet to get its frame


@step
def _unmet(
    scores: Singles,
    radii: Singles,
    slopes: Singles,
    alive: Words,
    right: Words,
    costs: Singles,
    shift: single,
    yes: int32,
) -> tuple[single, single]:
    """The cost of the goals that are surely unmet in each half."""
    lower = upper = single(0)
    for i in range(len(costs)):
        good, move = int32(alive[i] & right[i]), shift * slopes[i]
        radius = radii[i] - abs(move)
        least = single(9) if int32(good & yes) == 0 else -radius  # below this score, yes cannot meet the goal
        most = single(-9) if int32(good & ~yes) == 0 else radius
        lower += costs[i] if (scores[i] - move < least) & (scores[i] - move > most) else single(0)
        upper += costs[i] if (scores[i] + move < least) & (scores[i] + move > most) else single(0)
    return lower, upper


@step
def _narrow(
    old: Singles,
    slopes: Singles,
    alive: Words,
    right: Words,
    new: Singles,
    left: Words,
    shift: single,
    yes: int32,
) -> int:
    """Write a half's scores, radii and patterns. Returns how many goals are open."""
    size, count = len(left), int32(0)
    radii, new_radii = old[size:], new[size:]
    for i in range(size):
        move = shift * slopes[i]
        new[i], new_radii[i] = old[i] + move, radii[i] - abs(move)
    for i in range(size):
        ruled_out = int32(~yes if new[i] > new_radii[i] else 0) | int32(yes if new[i] < -new_radii[i] else 0)
        patterns = int32(alive[i] & ~ruled_out)
        left[i] = patterns
        count = int32(count + ((int32(patterns & right[i]) != 0) & (int32(patterns & ~right[i]) != 0)))
    return count  # type: ignore[return-value]


@step
def _offset(goals: Goals, half: float) -> float:
    """How far the centre moves. The halves of an odd number of whole values share the middle one."""
    return np.floor(half / goals.spacing + 0.5) * goals.spacing / 2 if goals.spacing else half / 2


@step
def _expand(goals: Goals, path: Path, frames: Frames, memory: Memory, depth: int, caps: Floats) -> bool:
    """Choose the axis to halve and bound both halves. False if no axis is left."""
    frame, half = path.frame[depth], path.boxes[depth, HALF]
    members, width = half.shape
    member, axis, most = 0, 0, 0.0
    for k in range(members):
        for j in range(width):
            if frames.branch_score[frame, k, j] * half[k, j] > most:
                member, axis, most = k, j, frames.branch_score[frame, k, j] * half[k, j]
    if most == 0 or depth + 2 >= len(path.frame):
        return False
    size = frames.size[frame]
    shift = single(_offset(goals, half[member, axis]) / path.boxes[frame, HALF, member, axis])
    scores = memory.numbers[path.scores[depth, member] :]
    slopes = memory.numbers[slopes_at(frames, frame, member, axis) :]
    alive, right = memory.words[path.alive[depth] :], memory.words[right_at(frames, frame) :]
    sure = 1 - 1e-7 * (size + 8)  # no single-precision sum of this many costs is further off
    for total in range(len(caps)):
        costs = memory.numbers[costs_at(frames, frame, total) :][:size]
        lower, upper = _unmet(scores, scores[size:], slopes, alive, right, costs, shift, YES[member])
        path.wrong[depth, 0, total] = frames.base[frame, total] + sure * lower
        path.wrong[depth, 1, total] = frames.base[frame, total] + sure * upper
    path.split[depth, 0], path.split[depth, 1] = member, axis
    first = -1 if path.wrong[depth, 0, 0] <= path.wrong[depth, 1, 0] else 1
    path.waiting[depth, 0], path.waiting[depth, 1] = first, -first
    return True


@step
def _enter(goals: Goals, path: Path, frames: Frames, memory: Memory, depth: int, side: int) -> int:
    """Make a half of the box at `depth` the box below it. Returns how many goals are open there."""
    frame, member, axis = path.frame[depth], path.split[depth, 0], path.split[depth, 1]
    box, below = path.boxes[depth], path.boxes[depth + 1]
    members, width = box[HALF].shape
    for k in range(members):
        path.scores[depth + 1, k] = path.scores[depth, k]
        path.boundary_of[depth + 1, k] = path.boundary_of[depth, k]
        for j in range(width):
            below[CENTRE, k, j], below[HALF, k, j] = box[CENTRE, k, j], box[HALF, k, j]
    offset = _offset(goals, box[HALF, member, axis])
    below[CENTRE, member, axis] += side * offset
    below[HALF, member, axis] -= offset
    size, top = frames.size[frame], path.top[depth]
    alive = top + 2 * size  # after the scores and the radii
    path.frame[depth + 1], path.scores[depth + 1, member] = frame, top
    path.alive[depth + 1], path.top[depth + 1] = alive, alive + size
    path.waiting[depth + 1, 0] = path.waiting[depth + 1, 1] = 0
    return _narrow(
        memory.numbers[path.scores[depth, member] :],
        memory.numbers[slopes_at(frames, frame, member, axis) :],
        memory.words[path.alive[depth] :],
        memory.words[right_at(frames, frame) :],
        memory.numbers[top:],
        memory.words[alive : alive + size],
        single(side * offset / path.boxes[frame, HALF, member, axis]),
        YES[member],
    )


@step
def _wants_frame(path: Path, frames: Frames, depth: int, open_: int, slack: float, levels: int) -> bool:
    """A new frame costs many halvings, so it pays only if it is much smaller and the walk is far from over."""
    frame = path.frame[depth]
    if open_ == 0 or depth - frame >= levels:
        return True
    return open_ + LANES < 0.6 * frames.size[frame] and slack > 0.15 * open_


@in_place_kernel
def explore(
    goals: Goals, path: Path, frames: Frames, memory: Memory, scratch: LpScratch, caps: Floats, budget: float
) -> tuple[int, float]:
    """Walk until the box is ruled out, about `budget` work is done, or the caller must act. Returns why, and the work.

    FOUND: the centre of the box at `path.depth` keeps the caps, or that box can be neither halved nor ruled out;
    `memory.totals` has its cost. NO_ROOM: the box at `path.depth + 1` is handed back unexplored.
    """
    members, width = path.boxes[0, HALF].shape
    levels = min(2 * goals.axes.sum() + 2, MAX_LEVELS)
    depth, work = path.depth[0], 0.0
    while depth >= 0 and work < budget:
        side = path.waiting[depth, 0]
        path.waiting[depth, 0], path.waiting[depth, 1] = path.waiting[depth, 1], 0
        if side == 0:
            depth -= 1
        elif side != UNFRAMED:
            if exceeds(path.wrong[depth, (side + 1) // 2], caps):
                continue
            slack = caps[0] - path.wrong[depth, (side + 1) // 2, 0]
            open_ = _enter(goals, path, frames, memory, depth, side)
            depth += 1
            work += 100 + frames.size[path.frame[depth]] * (1 + len(caps)) / 2
            if is_off_boundary(path, depth):
                continue
            if members == 1 and slack < MOST_GAINED * open_:
                ruled_out, steps = relaxation_exceeds(path, frames, memory, depth, slack)
                work += (1 + steps * width / 4) * (10 + frames.size[path.frame[depth]] / 4)
                if ruled_out:
                    continue
            if _wants_frame(path, frames, depth, open_, slack, levels) or not _expand(
                goals, path, frames, memory, depth, caps
            ):
                path.waiting[depth, 0] = UNFRAMED
        else:
            base, before = frames.base[depth], frames.goals[path.frame[depth]] if depth else 0
            count = gather_open(goals, path, frames, memory, depth)
            work += 200 + 2 * before + count * members * (10 + 3 * width)
            count = settle(goals, path.boxes[depth], memory, count, base)
            if exceeds(base, caps):
                continue
            found = not exceeds(memory.totals, caps)
            stalled = 0.9 * before <= count <= MAX_TIED
            if goals.margin > 0 and not found and (stalled or count <= FEW):
                ruled_out, branches = rule_out(goals, path.boxes[depth], memory, scratch, count, base, caps)
                work += branches * 20 * width * (count + 10)
                if ruled_out:
                    continue
            if path.top[depth] + memory.per_goal * (count + LANES) > len(memory.numbers):
                path.depth[0] = depth - 1
                return NO_ROOM, work
            if goals.margin > 0:
                find_boundaries(goals, path, memory, scratch, depth, count)
            lay_out(goals, path, frames, memory, depth, count)
            if not _expand(goals, path, frames, memory, depth, caps) and not found:
                found = True
                for total in range(len(caps)):
                    memory.totals[total] = base[total]
            if found:
                path.depth[0] = depth
                return FOUND, work
    path.depth[0] = depth
    return PAUSED if depth >= 0 else FINISHED, work
