"""Spares the inside of a box in which all of a member's open rows lie on one plane, as on whole-number columns.

Moving the member straight away from that plane scales those scores up and changes no vote. So whatever the box
holds, its boundary holds too. Without this, the same search would repeat at every scale down to the margin.
A member has one such rule at a time, since a second could lead back into what the first left out.
"""

from committee_dsl.common.arrays import Floats
from committee_dsl.engines.kernels import step
from committee_dsl.engines.proof.state import CENTRE, HALF, Goals, LpScratch, Memory, Path
from committee_dsl.engines.vectors import dot


@step
def _share_a_plane(
    goals: Goals, box: Floats, memory: Memory, lp_scratch: LpScratch, count: int, member: int
) -> bool:
    """Eliminates row by row, from the box's centre and along its axes, and then checks the plane that is left."""
    axes, directions, left, open_ = goals.axes[member], lp_scratch.tableau, 0, 0
    plane = lp_scratch.tableau[axes + 1]
    for j in range(axes):
        plane[j] = box[CENTRE, member, j]
        for other in range(axes):
            directions[left, other] = other == j
        left += box[HALF, member, j] > 0
    for checking in range(2):
        for i in range(count):
            if abs(memory.scores[member, i, 0]) > memory.scores[member, i, 1] + goals.margin:
                continue
            row, steepest, slope = goals.rows[member, memory.open[i]], -1, 0.0
            for direction in range(0 if checking else left):
                if abs(dot(row, directions[direction], axes)) > max(abs(slope), 1e-9):
                    steepest, slope = direction, dot(row, directions[direction], axes)
            score, size = dot(row, plane, axes), 0.0
            for j in range(axes):
                size += abs(row[j] * plane[j])
            open_ += checking
            if steepest < 0 and abs(score) + goals.noise * size >= goals.margin:
                return False
            if steepest >= 0:
                left -= 1
                for j in range(axes):
                    pivot = directions[steepest, j]
                    directions[steepest, j], directions[left, j] = directions[left, j], pivot
                    plane[j] -= score / slope * directions[left, j]
                for direction in range(left):
                    overlap = dot(row, directions[direction], axes) / slope
                    for j in range(axes):
                        directions[direction, j] -= overlap * directions[left, j]
    return bool(open_ > 2 * axes)  # a few rows always share a plane, and the one rule is better kept for more


@step
def find_boundaries(
    goals: Goals, path: Path, memory: Memory, lp_scratch: LpScratch, depth: int, count: int
) -> None:
    for member in range(len(goals.axes)):
        if path.boundary_of[depth, member] < 0 and _share_a_plane(
            goals, path.boxes[depth], memory, lp_scratch, count, member
        ):
            path.boundary_of[depth, member] = depth


@step
def is_off_boundary(path: Path, depth: int) -> bool:
    """Whether the member that was just halved has left the boundary that it is held to."""
    member = path.split[depth - 1, 0]
    if path.boundary_of[depth, member] < 0:
        return False
    box, outer = path.boxes[depth], path.boxes[path.boundary_of[depth, member]]
    for j in range(box.shape[2]):
        reach = abs(box[CENTRE, member, j] - outer[CENTRE, member, j]) + box[HALF, member, j]
        if reach >= outer[HALF, member, j] > 0:
            return False
    return True
