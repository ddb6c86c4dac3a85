"""A logic with its choices made in every way, less those that only reorder or negate the members of another."""

from itertools import combinations, product
from typing import NamedTuple

import numpy as np

from committee_dsl.common.arrays import Bools, Ints
from committee_dsl.engines.conditions.ranks import RankedColumns
from committee_dsl.logic.circuit import vote_patterns
from committee_dsl.logic.diagram import Diagram
from committee_dsl.problem.problem import Problem

MAX_TABLE_MEMBERS = 10


class Variant(NamedTuple):
    nodes: Ints  # the decision diagram
    root: int
    members: Ints  # the conditions that it asks, in the order in which they get their options
    allowed: Bools  # member, option
    twin: Ints  # by member: an earlier one that it can trade places with, or -1


def distinct_choices(problem: Problem) -> list[tuple[int, ...]]:
    logic, restrictions = problem.logic, problem.restrictions
    every = list(product((False, True) if logic.classes == 2 else range(logic.classes), repeat=logic.choices))
    if restrictions.monotone:
        fixed = restrictions.fixed.items()
        every = [own for own in every if all(problem.signs(own).up[k, j] for k, j in fixed)]
    if len(every) < 2 or problem.members > MAX_TABLE_MEMBERS:
        return every
    votes, patterns = vote_patterns(problem.members), np.arange(2**problem.members)
    up, down = restrictions.signs
    images = [patterns ^ (1 << k) for k in restrictions.conditions if (up[k] == down[k]).all()]
    for j, k in combinations(restrictions.conditions, 2):
        if restrictions.treat_alike(j, k):
            images.append(np.where(votes[j] == votes[k], patterns, patterns ^ (1 << j | 1 << k)))
    unseen = {logic.decide(votes, own).astype(np.uint8).tobytes(): own for own in every}
    kept = []
    while unseen:
        table, choices = unseen.popitem()
        kept.append(choices)
        orbit = [table]
        while orbit:
            decisions = np.frombuffer(orbit.pop(), dtype=np.uint8)
            alike = (decisions[image].tobytes() for image in images)
            orbit += [other for other in alike if unseen.pop(other, None) is not None]
    return kept


def variant_of(columns: RankedColumns, choices: tuple[int, ...]) -> Variant:
    problem = columns.problem
    diagram = Diagram(problem.logic.resolved(choices)) if choices else problem.diagram
    nodes, root = diagram.resolved()
    members = sorted(diagram.deciding_members() & {*columns.members})
    twin = np.full(problem.members, -1)
    for at, member in enumerate(members):
        alike = (k for k in reversed(members[:at]) if problem.restrictions.treat_alike(k, member))
        twin[member] = next((k for k in alike if diagram.can_swap(k, member)), -1)
    allowed = columns.options(problem.signs(choices))
    return Variant(np.array(nodes, np.int64).reshape(-1, 3), root, np.array(members, np.int64), allowed, twin)
