"""The smooth step: votes become sigmoids, the logic becomes a probability, and Adam descends.

With independent votes, the probability that the logic is true is one pass up its decision diagram, and
its gradient is one pass down. The sigmoids sharpen as the descent goes on, so the loss nears the true one.
Of several classes, the same passes give the probability that a row gets its own.
"""

from typing import NamedTuple

import numpy as np
from numpy import float32 as single
from numpy.typing import NDArray

from committee_dsl.common.arrays import Bools, Ints, Singles
from committee_dsl.engines.kernels import in_place_kernel, padded_zeros, step
from committee_dsl.engines.search.rows import BLOCK, RowBlocks


class Descent(NamedTuple):
    """Each pair goes geometrically from its first value to its last."""

    steps: int
    blocks: tuple[float, float]  # in one batch
    sharpness: tuple[float, float]
    rate: tuple[float, float]
    # A row weighs 1 / (tolerance + its probability of being right): log loss at 0, the error count at infinity.
    tolerance: tuple[float, float]


class Bases(NamedTuple):
    """Member `k` moves in whitened coordinates `u`, and its plane is `u @ matrices[of_member[k]]`."""

    matrices: Singles
    of_member: Ints
    one_way: Ints  # by member: this many of the first coordinates stay positive


@step
def between(ends: tuple[float, float], progress: float) -> float:
    return ends[0] * float(np.exp(progress * np.log(ends[1] / ends[0])))


@step
def score_block(x: Singles, plane: Singles, scores: Singles) -> None:
    for i in range(BLOCK):
        scores[i] = 0
    width = len(plane)
    for j in range(0, width - 3, 4):
        a, b, c, d = plane[j], plane[j + 1], plane[j + 2], plane[j + 3]
        for i in range(BLOCK):
            scores[i] += a * x[j, i] + b * x[j + 1, i] + c * x[j + 2, i] + d * x[j + 3, i]
    for j in range(width - width % 4, width):
        a = plane[j]
        for i in range(BLOCK):
            scores[i] += a * x[j, i]


@step
def _soften(scores: Singles, sharpness: single, chance: Singles) -> None:
    """Write each vote's probability, and replace its score by the sigmoid's slope."""
    for i in range(BLOCK):
        t = sharpness * scores[i]
        root = single(1) / np.sqrt(single(1) + t * t)
        chance[i] = single(0.5) + single(0.5) * t * root
        scores[i] = root * root * root


@step
def _pass_up(nodes: NDArray[np.int32], chance: Singles, truth: Singles) -> None:
    for node in range(len(nodes)):
        vote, no, yes = chance[nodes[node, 0]], truth[nodes[node, 1]], truth[nodes[node, 2]]
        out = truth[len(truth) - len(nodes) + node]
        for i in range(BLOCK):
            out[i] = no[i] + vote[i] * (yes[i] - no[i])


@step
def _pass_down(
    nodes: NDArray[np.int32], chance: Singles, truth: Singles, by_node: Singles, by_vote: Singles
) -> None:
    """From the derivative by the root's probability, in `by_node`, to that by each variable's, in `by_vote`."""
    terminals = len(truth) - len(nodes)
    for variable in range(len(by_vote)):
        for i in range(BLOCK):
            by_vote[variable, i] = 0
    for node in range(len(nodes) - 1, -1, -1):
        variable, no, yes = nodes[node, 0], nodes[node, 1], nodes[node, 2]
        here, vote, onto = by_node[terminals + node], chance[variable], by_vote[variable]
        if_no, if_yes = truth[no], truth[yes]
        for i in range(BLOCK):
            onto[i] += here[i] * (if_yes[i] - if_no[i])
        if no >= terminals:
            onto = by_node[no]
            for i in range(BLOCK):
                onto[i] += here[i] * (single(1) - vote[i])
        if yes >= terminals:
            onto = by_node[yes]
            for i in range(BLOCK):
                onto[i] += here[i] * vote[i]
        for i in range(BLOCK):
            here[i] = 0


@step
def _weigh(gain: Singles, truth: Singles, tolerance: single, by_node: Singles) -> None:
    for i in range(BLOCK):
        right = truth[i] if gain[i] > 0 else single(1) - truth[i]
        by_node[i] = gain[i] * (single(1) + tolerance) / (right + tolerance)


@step
def _value_classes(gains: Singles, start: int, choices: Ints, truth: Singles, stakes: Singles) -> None:
    """Of several classes, a terminal is worth 1 to a row if it is the row's best decision, and 0 if its worst."""
    best = truth[-1]
    for i in range(BLOCK):
        best[i] = stakes[i] = gains[0, start + i]
    for decision in range(len(gains)):
        line = gains[decision]
        for i in range(BLOCK):
            best[i], stakes[i] = max(best[i], line[start + i]), min(stakes[i], line[start + i])
    for i in range(BLOCK):
        stakes[i] = best[i] - stakes[i]
    for end in range(len(gains) + len(choices)):
        line, worth = gains[end if end < len(gains) else choices[end - len(gains)], start:], truth[end]
        for i in range(BLOCK):
            worth[i] = single(1) + (line[i] - best[i]) / (stakes[i] + single(1e-30))


@step
def accumulate(x: Singles, by_vote: Singles, slope: Singles, gradient: Singles) -> None:
    for i in range(BLOCK):
        by_vote[i] *= slope[i]
    width = len(gradient)
    for j in range(0, width - 3, 4):
        a = b = c = d = single(0)
        for i in range(BLOCK):
            a += by_vote[i] * x[j, i]
            b += by_vote[i] * x[j + 1, i]
            c += by_vote[i] * x[j + 2, i]
            d += by_vote[i] * x[j + 3, i]
        gradient[j] += a
        gradient[j + 1] += b
        gradient[j + 2] += c
        gradient[j + 3] += d
    for j in range(width - width % 4, width):
        a = single(0)
        for i in range(BLOCK):
            a += by_vote[i] * x[j, i]
        gradient[j] += a


@step
def _place(basis: Singles, one_way: int, position: Singles, plane: Singles) -> None:
    """Bring the position back to length 1, and write its plane."""
    for a in range(one_way):
        position[a] = max(position[a], single(1e-4))
    length = single(1e-30)
    for a in range(len(position)):
        length += position[a] * position[a]
        plane[a] = 0
    for a in range(len(position)):
        position[a] /= np.sqrt(length)
        along = position[a]
        for j in range(len(plane)):
            plane[j] += along * basis[a, j]


@step
def _move(
    basis: Singles, gradient: Singles, momentum: Singles, position: Singles, power: float, rate: float
) -> float:
    """One Adam step with a single second moment for the member, so that no axis is special. Returns that moment."""
    outward = square = single(0)
    for a in range(len(position)):
        along = single(0)
        for j in range(len(gradient)):
            along += basis[a, j] * gradient[j]
        momentum[a] = single(0.8) * momentum[a] + single(0.2) * along
        outward += along * position[a]
        square += along * along
    tangent = max(square - outward * outward, 1e-6 * square) + 1e-30
    power = float(0.9 * power + 0.1 * tangent if power > 0 else tangent)
    stride = single(rate / np.sqrt(power))
    outward = single(0)
    for a in range(len(position)):
        outward += momentum[a] * position[a]
    for a in range(len(position)):
        position[a] += stride * (momentum[a] - outward * position[a])
    for j in range(len(gradient)):
        gradient[j] = 0
    return power


def descend(
    rows: RowBlocks,
    bases: Bases,
    starts: Singles,
    choices: Ints,
    plan: Descent,
    first_block: int,
    stop: Bools,
) -> Singles:
    """Descend from `starts`, the members in whitened coordinates, and return their planes."""
    members, width = starts.shape
    planes, gradient, momentum, positions = padded_zeros(4, members, width)
    positions[:] = starts
    slope = np.zeros((members, BLOCK), dtype=single)
    chance, by_vote = np.zeros((2, members + len(choices), BLOCK), dtype=single)
    truth, by_node = np.zeros((2, len(rows.nodes) + rows.terminals, BLOCK), dtype=single)
    truth[1], chance[members:] = 1, choices[:, None]
    stakes, power = np.zeros(BLOCK, dtype=single), np.zeros(members, dtype=single)
    scratch = (gradient, momentum, slope, chance, by_vote, truth, by_node), (stakes, power)
    run_descent(rows, bases, positions, planes, choices, plan, first_block, scratch, stop)
    return np.asarray(planes)


@in_place_kernel
def run_descent(
    rows: RowBlocks,
    bases: Bases,
    positions: Singles,
    planes: Singles,
    choices: Ints,
    plan: Descent,
    first_block: int,
    scratch: tuple[tuple[Singles, ...], tuple[Singles, Singles]],
    stop: Bools,
) -> None:
    members = len(positions)
    (gradient, momentum, slope, chance, by_vote, truth, by_node), (stakes, power) = scratch
    for k in range(members):
        _place(bases.matrices[bases.of_member[k]], bases.one_way[k], positions[k], planes[k])

    block = first_block
    for number in range(plan.steps):
        if stop[0]:
            break
        progress = number / plan.steps
        sharpness = single(between(plan.sharpness, progress))
        tolerance = single(between(plan.tolerance, progress))
        for _ in range(min(int(between(plan.blocks, progress) + 0.5), len(rows.x))):
            block = (block + 1) % len(rows.x)
            for k in range(members):
                score_block(rows.x[block], planes[k], slope[k])
                _soften(slope[k], sharpness, chance[k])
            if rows.terminals > 2:
                _value_classes(rows.gains[0], block * BLOCK, choices, truth, stakes)
            _pass_up(rows.nodes, chance, truth)
            gain = stakes if rows.terminals > 2 else rows.gains[0, 0, block * BLOCK :]
            _weigh(gain, truth[-1], tolerance, by_node[-1])
            _pass_down(rows.nodes, chance, truth, by_node, by_vote)
            for k in range(members):
                accumulate(rows.x[block], by_vote[k], slope[k], gradient[k])
        for k in range(members):
            basis = bases.matrices[bases.of_member[k]]
            power[k] = _move(
                basis, gradient[k], momentum[k], positions[k], power[k], between(plan.rate, progress)
            )
            _place(basis, bases.one_way[k], positions[k], planes[k])
