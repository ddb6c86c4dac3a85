"""Branch and bound for conditions under any logic, limits and budgets.

Each member first gets an option, and then its interval of thresholds is halved. An interval makes a vote yes, no or
open on each row. The goals that no open vote can meet bound every total from below.
"""

from typing import NamedTuple

import numpy as np

from committee_dsl.common.arrays import Floats, Ints
from committee_dsl.engines.conditions.bitsets import BitRows
from committee_dsl.engines.conditions.budgets import Budgets, Words, affordable, popcount
from committee_dsl.engines.conditions.variants import Variant
from committee_dsl.engines.kernels import in_place_kernel, inline_step

# SURE and MAYBE index the sets of rows on which the member does and may vote yes.
OPTION, FIRST, LAST, SURE, MAYBE = range(5)
NONE, ALL = np.uint64(0), ~np.uint64(0)
BIT = np.uint64(1)


class Path(NamedTuple):
    """The boxes from the root down. Most are by depth."""

    depth: Ints  # one number, which is -1 at the end
    boxes: Ints  # member, part
    branch: Ints  # the next child to visit
    split: Ints  # the member whose interval is halved, and the first threshold of its upper half
    totals: Floats  # of the missed goals that are in no run
    missed: Words
    votes: Words  # two sets for each depth, and then none, all, and one for each member that may be fixed
    can_meet: Words  # by node of the diagram
    features: Ints  # by member
    bound: Floats  # by total


def new_path(rows: BitRows, nodes: int) -> Path:
    (members, words), totals = rows.fixed.shape, rows.costs.shape[1]
    # A cut halves an interval's rows or its thresholds, in turn at worst.
    depths = members * (3 + rows.order.shape[1].bit_length() + int(rows.levels.max()).bit_length()) + 2
    votes = np.zeros((2 * depths + 2 + members, words), dtype=np.uint64)
    votes[2 * depths + 1], votes[2 * depths + 2 :] = ALL, rows.fixed
    boxes = np.zeros((depths, members, 5), dtype=np.int64)
    boxes[0, :, OPTION] = 2 * len(rows.levels) - 1
    for part in (SURE, MAYBE):
        boxes[0, :, part] = 2 * depths + np.where(rows.is_fixed, 2 + np.arange(members), part - SURE)
    can_meet = np.zeros((len(rows.accepts) + nodes, words), dtype=np.uint64)
    can_meet[: len(rows.accepts)] = rows.accepts
    return Path(
        np.full(1, -1),
        boxes,
        np.zeros(depths, dtype=np.int64),
        np.zeros((depths, 2), dtype=np.int64),
        np.zeros((depths, totals)),
        np.zeros((depths, words), dtype=np.uint64),
        votes,
        can_meet,
        np.zeros(members, dtype=np.int64),
        np.zeros(totals),
    )


@inline_step
def _move_end(rows: BitRows, path: Path, depth: int, member: int, end: int, threshold: int) -> None:
    """Set the first threshold of a member's interval if `end` is 0, or else the last."""
    box = path.boxes[depth, member]
    feature, up = box[OPTION] >> 1, box[OPTION] & 1
    box[FIRST + end], box[SURE if end == up else MAYBE] = threshold, 2 * depth + end
    place = np.int64(rows.places[feature, threshold])
    votes, above = path.votes[2 * depth + end], rows.above[feature, place // rows.stride]
    flip = NONE if up else ALL
    for word in range(len(votes)):
        votes[word] = above[word] ^ flip
    for passed in range(place - place % rows.stride, place):
        bit = np.uint64(rows.order[feature, passed])
        votes[bit >> np.uint64(6)] ^= BIT << (bit & np.uint64(63))


@inline_step
def _within_caps(rows: BitRows, variant: Variant, path: Path, depth: int, caps: Floats) -> bool:
    box, votes, can_meet, decisions = path.boxes[depth], path.votes, path.can_meet, len(rows.accepts)
    for node in range(len(variant.nodes)):
        member, here = variant.nodes[node, 0], can_meet[decisions + node]
        if_no, if_yes = can_meet[variant.nodes[node, 1]], can_meet[variant.nodes[node, 2]]
        sure, maybe = votes[box[member, SURE]], votes[box[member, MAYBE]]
        for word in range(len(here)):
            here[word] = maybe[word] & if_yes[word] | ~sure[word] & if_no[word]
    met, bound, totals = can_meet[variant.root], path.bound, path.totals[depth]
    for total in range(len(caps)):
        totals[total] = path.totals[depth - 1, total]
    for word in range(rows.runs[-1], len(met)):  # the parent has priced those that it missed
        path.missed[depth, word] = ~met[word]
        fresh = ~met[word] & ~path.missed[depth - 1, word]
        while fresh:
            bit = 64 * word + popcount(~fresh & (fresh - BIT))
            fresh &= fresh - BIT
            for total in range(len(caps)):
                totals[total] += rows.costs[bit, total]
    for total in range(len(caps)):
        bound[total] = totals[total]
    for run in range(len(rows.runs) - 1):
        count, words = 0, met[rows.runs[run] : rows.runs[run + 1]]
        for word in range(len(words)):
            count += popcount(~words[word])
        for total in range(len(caps)):
            bound[total] += count * rows.costs[64 * rows.runs[run], total]
    within = True
    for total in range(len(caps)):
        within &= bound[total] <= caps[total]
    return within


@inline_step
def _choose_split(rows: BitRows, variant: Variant, path: Path, depth: int) -> bool:
    """Halve the interval that leaves the most rows open. False if no vote is open."""
    box, most, chosen = path.boxes[depth], np.int64(0), -1
    for member in variant.members:
        places = rows.places[box[member, OPTION] >> 1]
        width = np.int64(places[box[member, LAST]] - places[box[member, FIRST]])
        if width > most:
            most, chosen = width, member
    if chosen >= 0:
        feature, first, last = box[chosen, OPTION] >> 1, box[chosen, FIRST], box[chosen, LAST]
        middle = np.int64(rows.ranks[feature, rows.places[feature, first] + most // 2])
        path.split[depth, 0], path.split[depth, 1] = chosen, min(max(middle + 1, first + 1), last)
    return chosen >= 0


@inline_step
def _next_option(variant: Variant, budgets: Budgets, path: Path, depth: int, prefix: Ints) -> int:
    """The next that the member of this depth may take, or -1."""
    member, box = variant.members[depth], path.boxes[depth]
    first, end = path.branch[depth], variant.allowed.shape[1]
    if depth < len(prefix):
        first, end = max(first, prefix[depth]), prefix[depth] + 1
    if variant.twin[member] >= 0:
        first = max(first, box[variant.twin[member], OPTION])
    for other in range(len(box)):
        path.features[other] = box[other, OPTION] >> 1
    for option in range(first, end):
        path.features[member] = option >> 1
        if variant.allowed[member, option] and affordable(budgets, path.features):
            return option
    return -1


@in_place_kernel
def explore_intervals(
    rows: BitRows, variant: Variant, budgets: Budgets, prefix: Ints, path: Path, caps: Floats, budget: int
) -> tuple[int, int]:
    """Visit up to `budget` boxes, in which the first members have the options of `prefix`.

    Returns the depth of a box whose every committee is within the caps, or -1, and the number of boxes visited.
    """
    depth, visited, found, assigning = path.depth[0], 0, -1, len(variant.members)
    while depth >= 0 and visited < budget and found < 0:
        if depth < assigning:
            member, branch = variant.members[depth], _next_option(variant, budgets, path, depth, prefix)
        else:
            # A variant that asks no condition still has one box, below the root.
            member, branch = path.split[depth, 0], path.branch[depth]
            branch = branch if branch < (2 if assigning else 1) else -1
        if branch < 0:
            depth -= 1
            continue
        path.branch[depth] = branch + 1
        visited += 1
        box, parent = path.boxes[depth + 1], path.boxes[depth]
        for other in range(len(box)):
            for part in range(5):
                box[other, part] = parent[other, part]
        if depth < assigning:
            box[member, OPTION], levels = branch, rows.levels[branch >> 1]
            for end in range(2):
                _move_end(
                    rows, path, depth + 1, member, end, (levels - 1 if end else 1) if levels > 1 else end
                )
        elif assigning:
            _move_end(rows, path, depth + 1, member, 1 - branch, path.split[depth, 1] - 1 + branch)
        in_order = True  # twins with one option keep their thresholds in order
        for other in variant.members[: depth + 1]:
            twin = variant.twin[other]
            if twin >= 0 and box[twin, OPTION] == box[other, OPTION] and box[twin, FIRST] > box[other, LAST]:
                in_order = False
        if in_order and _within_caps(rows, variant, path, depth + 1, caps):
            if depth + 1 < assigning or _choose_split(rows, variant, path, depth + 1):
                depth += 1
                path.branch[depth] = 0
            else:
                found = depth + 1
    path.depth[0] = depth
    return found, visited
