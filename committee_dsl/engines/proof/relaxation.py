"""A stronger bound for one member, from the linear relaxation of a box.

If an open goal's score can be at most `M` on its wrong side, it costs at least its cost times `wrong score / M`. A
weighted sum of such terms is linear in the plane, so its least value in the box is a bound. Any weights from 0 to 1
are valid; a few gradient steps on the plane choose them.
"""

from numpy import float32 as single
from numpy import int32

from committee_dsl.engines.kernels import step
from committee_dsl.engines.proof.frames import SINGLE_NOISE
from committee_dsl.engines.proof.state import HALF, YES, Frames, Memory, Path, costs_at, right_at, slopes_at
from committee_dsl.engines.vectors import dot

ROUNDS = 4
RATE = 2.7  # of a gradient step, for each axis
SHARPNESS = 6.0  # of the ramp that stands for the hinge's corner
WORTH = 0.85  # the share of the relaxation's value that the bound may hope to reach
MOST_GAINED = 0.3  # for each open goal, in typical costs; with more slack than that it is not tried
NARROWEST = 0.01  # of a goal's `M`, in the frame's units; dividing by less would magnify the rounding error
ALLOWANCE = 1e-4  # for single precision, as a share of the terms' sizes


@step
def relaxation_exceeds(
    path: Path, frames: Frames, memory: Memory, depth: int, slack: float
) -> tuple[bool, int]:
    """Whether the open goals must cost more than `slack`, and the number of gradient steps taken."""
    frame = path.frame[depth]
    size, width = frames.size[frame], path.boxes.shape[3]
    scores, alive = memory.numbers[path.scores[depth, 0] :], memory.words[path.alive[depth] :]
    radii, right = scores[size:], memory.words[right_at(frames, frame) :]
    costs = memory.numbers[costs_at(frames, frame, 0) :]
    factors, centres, values = memory.terms[0, :size], memory.terms[1, :size], memory.terms[2, :size]
    weights, place, moves = memory.terms[3, :size], memory.terms[4], memory.terms[5]
    hinge = stake = sizes = single(0)
    for i in range(size):
        good, bad = int32(alive[i] & right[i]), int32(alive[i] & ~right[i])
        sign = single(-1) if int32(good & YES[0]) != 0 else single(1)
        most = sign * scores[i] + radii[i]
        counts = (good != 0) & (bad != 0) & (most > single(NARROWEST))
        factor = sign / most if counts else single(0)
        centre = factor * scores[i] - abs(factor) * single(SINGLE_NOISE)
        factors[i], centres[i], values[i] = factor, centre, centre
        hinge += costs[i] * max(centre, single(0))
        stake += costs[i] if counts else single(0)
        sizes += costs[i] * abs(factor)
    for j in range(width):
        place[j] = 0
    for done in range(ROUNDS):
        if hinge * WORTH <= slack:  # the relaxation's value at any plane caps its bound
            return False, done
        bound = single(0)
        for i in range(size):
            weight = costs[i] * min(max(single(0.5) + single(SHARPNESS) * values[i], single(0)), single(1))
            weights[i] = weight * factors[i]
            bound += weight * centres[i]
        for j in range(width):
            moves[j] = 0
            if path.boxes[depth, HALF, 0, j]:
                share = single(path.boxes[depth, HALF, 0, j] / path.boxes[frame, HALF, 0, j])
                slope = share * dot(weights, memory.numbers[slopes_at(frames, frame, 0, j) :], size)
                bound -= abs(slope)
                moved = min(max(place[j] - single(RATE * width) * slope / stake, single(-1)), single(1))
                moves[j], place[j] = share * (moved - place[j]), moved
        if bound - (ALLOWANCE + 1e-7 * size) * sizes > slack:
            return True, done + 1
        if done + 1 < ROUNDS:
            hinge = single(0)
            for j in range(width):
                move, slopes = moves[j], memory.numbers[slopes_at(frames, frame, 0, j) :]
                if move:
                    for i in range(size):
                        values[i] += move * factors[i] * slopes[i]
            for i in range(size):
                hinge += costs[i] * max(values[i], single(0))
    return False, ROUNDS
