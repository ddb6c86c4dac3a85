"""Descent on the regularised loss, with its corners rounded off at first and sharp at the end.

Every corner of that loss is a number held between two others, which is a difference of two absolute values.
Each becomes `sqrt(d^2 + softness^2)`. Adam follows the gradient, and the penalty then shrinks each weight,
so that an idle one is exactly zero.
"""

from typing import NamedTuple

import numpy as np
from numpy import float32 as single
from numpy.typing import NDArray

from committee_dsl.common.arrays import Bools, Singles
from committee_dsl.engines.kernels import kernel, step
from committee_dsl.engines.search.rows import BLOCK
from committee_dsl.engines.search.smooth import accumulate, between, score_block

FAR = single(64)  # stands for an infinite margin
HALF = single(0.5)
# One array for a node's results lets the compiler see that they do not overlap, and vectorise.
BY_SCORE, BY_NO, BY_YES = BLOCK, 2 * BLOCK, 3 * BLOCK


class HingeDescent(NamedTuple):
    """Each pair goes geometrically from its first value to its last."""

    steps: int
    blocks: tuple[float, float]  # in one batch
    softness: tuple[float, float]
    rate: tuple[float, float]
    cap: tuple[float, float]  # a high one is nearly convex
    penalty: tuple[float, float]


class HingeRows(NamedTuple):
    x: Singles  # block, coordinate, row
    stakes: Singles  # of the negatives and of the positives, by row
    accepted: Bools  # class, row: the decisions that count as positive. Of two classes it has no rows
    nodes: NDArray[np.int32]  # the decision diagram, free of choices
    root: int
    lower: Singles  # member, coordinate
    upper: Singles


@step
def set_terminals(accepted: Bools, start: int, margins: Singles) -> None:
    for decision in range(len(accepted)):
        for i in range(BLOCK):
            is_accepted = accepted[decision, start + i] if accepted.shape[1] else decision == 1
            margins[decision, i] = FAR if is_accepted else -FAR


@step
def soft_margins(nodes: NDArray[np.int32], scores: Singles, blur: single, margins: Singles) -> None:
    """Each node's margins, and after them their slopes by the score and by either child's margins."""
    for node in range(len(nodes)):
        scored, if_no, if_yes = scores[nodes[node, 0]], margins[nodes[node, 1]], margins[nodes[node, 2]]
        out = margins[len(margins) - len(nodes) + node]
        for i in range(BLOCK):
            score, no, yes = min(max(scored[i], -FAR), FAR), if_no[i], if_yes[i]
            sign = single(1) if yes >= no else single(-1)
            a, b = sign * score - no, sign * score - yes
            size_a, size_b = np.sqrt(a * a + blur), np.sqrt(b * b + blur)
            inverse = HALF * sign / (size_a * size_b)
            slope_a, slope_b = a * size_b * inverse, b * size_a * inverse
            out[i] = HALF * (no + yes + sign * (size_a - size_b))
            out[BY_SCORE + i] = sign * (slope_a - slope_b)
            out[BY_NO + i], out[BY_YES + i] = HALF - slope_a, HALF + slope_b


@step
def _add_product(onto: Singles, first: Singles, second: Singles) -> None:
    for i in range(BLOCK):
        onto[i] += first[i] * second[i]


@step
def margin_slopes(nodes: NDArray[np.int32], margins: Singles, by_node: Singles, by_vote: Singles) -> None:
    """From the derivative by the root's margin, in `by_node`, to that by each member's score, in `by_vote`."""
    terminals = len(margins) - len(nodes)
    for member in range(len(by_vote)):
        for i in range(BLOCK):
            by_vote[member, i] = 0
    for node in range(len(nodes) - 1, -1, -1):
        member, no, yes = nodes[node, 0], nodes[node, 1], nodes[node, 2]
        here, slopes = by_node[terminals + node], margins[terminals + node]
        _add_product(by_vote[member], here, slopes[BY_SCORE:])
        if no >= terminals:
            _add_product(by_node[no], here, slopes[BY_NO:])
        if yes >= terminals:
            _add_product(by_node[yes], here, slopes[BY_YES:])
        for i in range(BLOCK):
            here[i] = 0


@step
def _saving(margin: single, floor: single, blur: single) -> single:
    """What a little more margin takes off a row's hinge."""
    a, b = margin - floor, margin - single(1)
    return HALF * (a / np.sqrt(a * a + blur) - b / np.sqrt(b * b + blur))  # type: ignore[no-any-return]


@step
def _weigh(
    no: Singles, yes: Singles, margins: Singles, floor: single, blur: single, by_node: Singles
) -> None:
    for i in range(BLOCK):
        by_node[i] = yes[i] * _saving(margins[i], floor, blur) - no[i] * _saving(-margins[i], floor, blur)


@kernel
def descend_hinge(rows: HingeRows, state: Singles, plan: HingeDescent, first_block: int, stop: Bools) -> None:
    """Improve the planes in `state[0]`. Its other three parts start as zeros."""
    planes, gradient, momentum, power = state[0], state[1], state[2], state[3]
    members, width = planes.shape
    scores = np.zeros((members, BLOCK), dtype=single)
    by_vote = np.zeros((members, BLOCK), dtype=single)
    ones = np.ones(BLOCK, dtype=single)
    margins = np.zeros((len(rows.accepted) + len(rows.nodes), 4 * BLOCK), dtype=single)
    by_node = np.zeros((len(margins), BLOCK), dtype=single)
    set_terminals(rows.accepted, 0, margins)

    block = first_block
    for number in range(plan.steps):
        if stop[0]:
            break
        progress = number / plan.steps
        blur, floor = single(between(plan.softness, progress) ** 2), single(1 - between(plan.cap, progress))
        batch = min(int(between(plan.blocks, progress) + 0.5), len(rows.x))
        for _ in range(batch):
            block = (block + 1) % len(rows.x)
            for k in range(members):
                score_block(rows.x[block], planes[k], scores[k])
            if rows.accepted.shape[1]:
                set_terminals(rows.accepted, block * BLOCK, margins)
            soft_margins(rows.nodes, scores, blur, margins)
            no, yes = rows.stakes[0, block * BLOCK :], rows.stakes[1, block * BLOCK :]
            _weigh(no, yes, margins[rows.root], floor, min(blur, single(1)), by_node[rows.root])
            margin_slopes(rows.nodes, margins, by_node, by_vote)
            for k in range(members):
                accumulate(rows.x[block], by_vote[k], ones, gradient[k])

        rate, penalty = single(between(plan.rate, progress)), single(between(plan.penalty, progress))
        to_all_rows, memory = single(len(rows.x) / batch), single(min(0.97, number / (number + 1)))
        for k in range(members):
            for j in range(width):
                slope, price = gradient[k, j] * to_all_rows, penalty if j < width - 1 else single(0)
                gradient[k, j] = 0
                momentum[k, j] = single(0.9) * momentum[k, j] + single(0.1) * slope
                power[k, j] = memory * power[k, j] + (single(1) - memory) * slope * slope
                stride = rate / np.sqrt(power[k, j] + price * price + single(1e-6))
                moved = planes[k, j] + stride * momentum[k, j]
                shrunk = moved - min(max(moved, -stride * price), stride * price)
                planes[k, j] = min(max(shrunk, rows.lower[k, j]), rows.upper[k, j])
