"""The hinge loss of `regularize` as a program.

Each row has a hinge `h` and may give up, which costs the cap. Otherwise its margin is at least `1 - h`: some
votes are secured by that much, and they settle the decision whatever the others do. A negative margin secures
a vote both ways.
"""

from functools import lru_cache

import numpy as np

from committee_dsl.common.arrays import Bools, Floats
from committee_dsl.compiler.lowered import Lowered, StartBuilder, check_size
from committee_dsl.compiler.planes import Planes
from committee_dsl.compiler.tight import as_asked, lower_totals, margin_of
from committee_dsl.mip.builder import Linear
from committee_dsl.problem.losses import CAP, Hinge
from committee_dsl.problem.problem import Problem

LARGEST_SAFE_M = 1e4  # past this, a solver's tolerance on a binary is worth a hundredth of a margin


def lower_hinge(problem: Problem) -> Lowered:
    check_size(len(problem.x) * 8 * len(problem.diagram.nodes()))
    assert isinstance(problem.loss, Hinge)
    builder, prices = StartBuilder(), problem.loss.prices(problem)
    if problem.logic.classes == 2:
        goals = [(np.arange(2) == side, problem.costs.table[1 - side]) for side in (1, 0)]
    else:
        goals = [
            (goal.accepted, np.bincount(goal.rows, goal.costs[0], len(problem.x))) for goal in problem.goals
        ]
    is_whole = problem.restrictions.integral.any()
    if is_whole:  # the weights have their range, and a bias gains nothing once every score is past 1
        planes = Planes(builder, problem, 0, 0)
        largest = np.maximum(-planes.lower, planes.upper)[problem.fitted]
        reach, big_m = largest[:, :-1], (np.abs(problem.z) @ largest.T).max(axis=1, initial=0) + 1
    else:
        # Planes that shrink to nothing keep their votes and cost each row 1, so no better committee spends more.
        reach = sum(stake.sum() for _, stake in goals) / prices.min(initial=np.inf)
        spans = reach * np.abs(problem.z[:, :-1]).max(axis=1, initial=0)
        bias_reach = float(spans.max()) + CAP
        planes, big_m = Planes(builder, problem, reach, bias_reach), spans + bias_reach + 1
    planes.break_symmetry()

    weights = Linear.of(planes.variables[problem.fitted, :-1])
    sizes = Linear.of(builder.variables("size", weights.shape, 0, reach))
    builder.rows("size_up", sizes - weights, lower=0)
    builder.rows("size_down", sizes + weights, lower=0)
    loss = (
        Linear.total(_hinges(builder, problem, planes, *goal, big_m) for goal in goals)
        + (sizes * prices).summed()
    )
    loss += problem.loss.offset(problem)
    if problem.limits:
        lower_totals(builder, problem, planes)  # the limits count rows, as they do without `regularize`

    why = ""
    if problem.limits and margin_of(problem):
        why = "That proves nothing here: its requirements shut out every committee with a row near a plane."
    elif big_m.max() > LARGEST_SAFE_M:
        cause = "whole weights on such large values need" if is_whole else "so weak a penalty needs"
        why = f"That proves nothing here: {cause} a big-M beyond the solver's precision."
    return Lowered(builder.minimise(loss), None if why else 0.0, planes.decode, why_no_bound=why)


def _hinges(
    builder: StartBuilder, problem: Problem, planes: Planes, accepted: Bools, stake: Floats, big_m: Floats
) -> Linear:
    """The total that the rows of one goal cost."""
    rows, name = np.flatnonzero(stake), f"{as_asked(accepted)[2]}_margin"
    hinge = Linear.of(builder.variables(f"{name}_hinge", rows.shape, 0, CAP))
    gives_up = Linear.of(builder.binaries(f"{name}_capped", rows.shape))
    builder.rows(f"{name}_cap", hinge - CAP * gives_up, lower=0)

    @lru_cache(None)
    def secured(variable: int, vote: bool) -> Linear:
        if variable >= problem.members:
            choice = planes.choices()[variable - problem.members]
            return choice if vote else 1 - choice
        if variable in problem.fixed_planes:
            return Linear((), 1.0 * ((problem.z[rows] @ problem.fixed_planes[variable] > 0) == vote))
        block = f"{name}_{'yes' if vote else 'no'}{variable + 1}"
        switch = Linear.of(builder.binaries(block, rows.shape))
        score = planes.score(variable, problem.z[rows].compress(problem.free[variable], axis=1))
        builder.rows(block, score * (1 if vote else -1) + hinge + big_m[rows] * (1 - switch), lower=1)
        return switch

    # A node is settled if both children are, or one is and the vote that leads there is secured.
    settled = [Linear((), float(end)) for end in accepted] + (
        planes.choices(accepted) if len(accepted) > 2 else []
    )
    ends = dict(enumerate(accepted.tolist()))
    for number, (variable, no, yes) in enumerate(problem.diagram.nodes(), start=1):
        block = f"{name}_node{number}"
        node = Linear.of(builder.variables(block, rows.shape, 0, 1))
        builder.rows(block, settled[no] + settled[yes] - node, lower=0)
        for vote, child, other in ((True, yes, no), (False, no, yes)):
            if ends.get(child, True) and not ends.get(other, False):  # either way the row would add nothing
                rule = settled[other] + secured(variable, vote) - node
                builder.rows(f"{block}_{'yes' if vote else 'no'}", rule, lower=0)
        settled.append(node)
    root = -1 if problem.diagram.constant is None else problem.diagram.root
    builder.rows(f"{name}_settled", settled[root] + gives_up, lower=1)
    return (hinge * stake[rows]).summed()
