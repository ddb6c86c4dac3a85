"""The hinge loss of `regularize` as a program.

Each row has a hinge `x` and may give up, which costs the cap. Otherwise its margin is at least `1 - x`: some
votes are secured by that much, and they settle the decision whatever the others do. A negative margin secures
a vote both ways.
"""

from functools import lru_cache

import numpy as np

from committee_dsl.common.arrays import Bools
from committee_dsl.compiler.big_m import margin_of
from committee_dsl.compiler.lowered import CommitteeModel, Lowered, check_size
from committee_dsl.compiler.planes import Planes
from committee_dsl.compiler.tight import Totals, as_asked
from committee_dsl.mip.algebra import ZERO, Expression, Set, total
from committee_dsl.problem.losses import CAP, Hinge
from committee_dsl.problem.problem import Problem

LARGEST_SAFE_M = 1e4  # past this, a solver's tolerance on a binary is worth a hundredth of a margin


def lower_hinge(problem: Problem) -> Lowered:
    check_size(len(problem.x) * 8 * len(problem.diagram.nodes()))
    assert isinstance(problem.loss, Hinge)
    prices = problem.loss.prices(problem)
    if problem.logic.classes == 2:
        goals = [(np.arange(2) == side, problem.costs.table[1 - side]) for side in (1, 0)]
    else:
        goals = [
            (goal.accepted, np.bincount(goal.rows, goal.costs[0], len(problem.x))) for goal in problem.goals
        ]
    # The limits count rows, as they do without `regularize`. Their rows come first.
    parts = [
        problem.goal_rows[: None if problem.limits else 0],
        *(np.flatnonzero(stake) for _, stake in goals),
    ]
    rows, ends = np.concatenate(parts), np.cumsum([*map(len, parts)])
    model, is_whole = CommitteeModel(problem, len(rows)), problem.restrictions.integral.any()
    if is_whole:  # the weights have their range, and a bias gains nothing once every score is past 1
        planes = Planes(model, problem, 0, 0)
        largest = np.maximum(-planes.lower, planes.upper)[problem.fitted]
        big_m = (np.abs(problem.z) @ largest.T).max(axis=1, initial=0) + 1
    else:
        # Planes that shrink to nothing keep their votes and cost each row 1, so no better committee spends more.
        reach = sum(stake.sum() for _, stake in goals) / prices.min(initial=np.inf)
        spans = reach * np.abs(problem.z[:, :-1]).max(axis=1, initial=0)
        bias_reach = float(spans.max()) + CAP
        planes, big_m = Planes(model, problem, reach, bias_reach), spans + bias_reach + 1

    values = problem.z[rows]
    score, weights = planes.score(values), [model.members(problem.fitted), model.I]
    if problem.limits:
        Totals(model, problem, planes, score, values[: ends[0]])
    large = model.parameter("M", [model.J], big_m[rows], "big M: the greatest size of a score, plus 1")()
    given = model.fixed_votes(values)
    stakes = np.concatenate([np.zeros(ends[0]), *(stake[stake != 0] for _, stake in goals)])
    stake, loss = model.parameter("w", [model.J], stakes, "what a hinge of 1 costs on row j")(), ZERO
    for (accepted, _), first, end in zip(goals, ends, ends[1:], strict=False):
        cases = model.part(model.J, np.arange(first, end), f"{as_asked(accepted)[3]}, by a margin")
        loss += total(cases, stake * _hinge(model, problem, cases, accepted, score, large, given))
    size = model.variable("size", [model.H, model.I], "the size of a weight", 0, np.inf, False)()
    model.require("size_up", weights, size >= planes.a(), "the size is at least the weight")
    model.require("size_down", weights, size >= -planes.a(), "and at least its opposite")
    planes.break_symmetry()
    by_member = np.zeros(problem.restrictions.allowed.shape)
    by_member[problem.fitted] = prices
    price = model.parameter("price", [model.H, model.I], by_member, "the penalty on a weight of 1", "h")()
    loss += total(weights[0], total(model.I, price * size))
    offset = model.parameter(
        "w0", [], problem.loss.offset(problem), "the part of the loss that no rule changes"
    )
    model.minimise(loss + offset(), "the capped hinges, and the penalty")

    why = ""
    if problem.limits and margin_of(problem):
        why = "That proves nothing here: its requirements shut out every committee with a row near a plane."
    elif big_m.max() > LARGEST_SAFE_M:
        cause = "whole weights on such large values need" if is_whole else "so weak a penalty needs"
        why = f"That proves nothing here: {cause} a big-M beyond the solver's precision."
    return Lowered(model, None if why else 0.0, planes.decode, why_no_bound=why)


def _hinge(
    model: CommitteeModel,
    problem: Problem,
    cases: Set,
    accepted: Bools,
    score: Expression,
    large: Expression,
    given: Expression,
) -> Expression:
    """Of each row of one goal. `given` has the fixed members' votes."""
    name = as_asked(accepted)[2]
    hinge = model.variable(
        "x", [cases], "the hinge: by how much the margin falls short of 1", 0, CAP, False
    )()
    gives_up = model.variable("capped", [cases], "whether the row pays the cap")()
    model.require(f"cap_{name}", [cases], hinge >= CAP * gives_up, "the cap")

    @lru_cache(None)
    def secured(variable: int, vote: bool) -> Expression:
        if variable >= problem.members:
            return model.chooses((not vote, vote)).at(l=variable - problem.members)
        if variable in problem.fixed_planes:
            return (given if vote else 1 - given).at(h=variable)
        word = "yes" if vote else "no"
        switch = model.variable(word, [cases], f"whether member {variable + 1}'s {word} is secured")()
        least, own = 1 - hinge - large * (1 - switch), score.at(h=variable)
        model.require(f"secure_{name}", [cases], (own if vote else -own) >= least, f"a {word} by the margin")
        return switch

    # A node is settled if both children are, or one is and the vote that leads there is secured.
    settled = [Expression.of(end) for end in accepted]
    settled += [
        model.chooses(accepted).at(l=choice) for choice in range(problem.logic.choices * (len(accepted) > 2))
    ]
    ends = dict(enumerate(accepted.tolist()))
    for variable, no, yes in problem.diagram.nodes():
        node = model.variable(
            "node", [cases], "whether a node of the logic's decision diagram is settled", whole=False
        )()
        if not (ends.get(no) or ends.get(yes)):
            model.require(
                f"child_{name}", [cases], node <= settled[no] + settled[yes], "some child is settled"
            )
        for vote, child, other in ((True, yes, no), (False, no, yes)):
            if ends.get(child, True) and not ends.get(other, False):  # either way the row would add nothing
                relation = node <= settled[other] + secured(variable, vote)
                model.require(
                    f"way_{name}",
                    [cases],
                    relation,
                    "one child is settled, or the vote for the other is secured",
                )
        settled.append(node)
    root = -1 if problem.diagram.constant is None else problem.diagram.root
    model.require(
        f"settled_{name}",
        [cases],
        settled[root] + gives_up >= 1,
        "the decision is settled, or the row pays the cap",
    )
    return hinge
