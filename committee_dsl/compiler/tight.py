"""The default formulation: big-M rows whose constants come from bounds, and a margin for both classes.

A row that should be positive has the slack `d`, and one that should be negative has `g`. With its slack at 0,
a row must get its decision from votes that keep the margin. With its slack at 1 it costs its weight, once.
Of several classes, a row has one such slack for each distinct cost of a mistake.
"""

from collections.abc import Callable
from functools import lru_cache

import numpy as np

from committee_dsl.common.arrays import Bools, Floats
from committee_dsl.compiler.gates import Gates, Guard
from committee_dsl.compiler.lowered import Lowered, StartBuilder
from committee_dsl.compiler.planes import Planes
from committee_dsl.mip.builder import Linear
from committee_dsl.problem.costs import Goal
from committee_dsl.problem.problem import Candidate, Problem

MARGIN = 1e-4  # a hundred times the solvers' tolerance

# Given the planes and the loss, what to minimise.
Objective = Callable[[Planes, Linear], Linear]


def lower_tight(problem: Problem, objective: Objective = lambda _, loss: loss) -> Lowered:
    builder = StartBuilder()
    planes = Planes(builder, problem, 1, 1)
    planes.break_symmetry()
    program = builder.minimise(objective(planes, lower_totals(builder, problem, planes)))

    def encode(candidate: Candidate) -> Floats:
        size = np.abs(candidate.planes).max(axis=1, keepdims=True).clip(min=1e-300)
        scalable = np.array([[domain.continuous] for domain in problem.restrictions.domains])
        scaled = np.where(
            scalable, candidate.planes / size, candidate.planes.clip(planes.lower, planes.upper)
        )
        return builder.start(planes.in_order(Candidate(scaled, candidate.choices)))

    return Lowered(program, margin_of(problem), planes.decode, encode)


def lower_totals(builder: StartBuilder, problem: Problem, planes: Planes) -> Linear:
    """Write the rows of every goal, and one for each limit. Returns the total of the loss's table."""
    slacks = [(_lower_goal(builder, problem, planes, goal), goal.costs) for goal in problem.goals]
    loss, *used = (
        Linear.total((slack * costs[total]).summed() for slack, costs in slacks) + table.least
        for total, table in enumerate(problem.totals)
    )
    per_row = 10.0 ** -np.floor(np.log10(problem.row_weight))  # a solver would overlook tiny row weights
    for number, (limit, total) in enumerate(zip(problem.limits, used, strict=True), start=1):
        builder.rows(f"require{number}", total * per_row, upper=limit.most * per_row)
    return loss


def as_asked(accepted: Bools) -> tuple[Bools, bool, str]:
    """A goal as a value that a logic must take: the classes that count as true, that value, and a name for its rows."""
    if len(accepted) == 2:  # its gates keep their own meaning
        return np.array([False, True]), bool(accepted[1]), "pos" if accepted[1] else "neg"
    return accepted, True, "class" + "_".join(map(str, np.flatnonzero(accepted) + 1))


def margin_of(problem: Problem) -> float:
    """A row this near a plane counts as wrong."""
    return float(_thresholds(problem)[2].max())


def _thresholds(problem: Problem) -> Floats:
    """By member: the least score of a yes, the greatest of a no, and the margin that this leaves out."""
    # Whole-number scores lie on the data's own grid, so the least yes is one step of it and needs no margin.
    whole = (problem.score_grid, 0, 0) if problem.score_grid >= MARGIN else (MARGIN, 0, MARGIN)
    real = MARGIN, -MARGIN, MARGIN
    domains = problem.restrictions.domains
    return np.array([whole if d.integral else real if d.fitted else (0, 0, 0) for d in domains], float).T


def _lower_goal(builder: StartBuilder, problem: Problem, planes: Planes, goal: Goal) -> Linear:
    """Returns the slack, which is 1 on the rows that miss the goal."""
    rows, (accepted, wanted, name) = goal.rows, as_asked(goal.accepted)
    yes, no, margin = _thresholds(problem)

    @lru_cache(1)
    def scaled(member: int) -> Floats:
        return problem.margin_rows(member, rows)

    @lru_cache(1)
    def scores(candidate: Candidate) -> Floats:
        return np.array([scaled(k) @ plane[problem.free[k]] for k, plane in enumerate(candidate.planes)])

    def votes(candidate: Candidate) -> Bools:
        return np.asarray(scores(candidate) > (yes + no)[:, None] / 2)

    def is_right(candidate: Candidate) -> Bools:
        clear = (scores(candidate) >= yes[:, None] - 1e-9) | (scores(candidate) <= no[:, None] + 1e-9)
        decisions = problem.logic.decide(votes(candidate), candidate.choices)
        return np.asarray(clear.all(axis=0) & goal.accepted[decisions.astype(np.intp)])

    slack = builder.switches(
        {"pos": "d", "neg": "g"}.get(name, f"d_{name}"), rows.shape, lambda candidate: ~is_right(candidate)
    )

    def force_vote(name: str, member: int, vote: bool, guard: Guard) -> None:
        if member in problem.fixed_planes:
            builder.rows(
                name, guard.active, upper=(problem.z[rows] @ problem.fixed_planes[member] > 0) == vote
            )
            return
        sign, own = (1 if vote else -1), problem.free[member]
        need = yes[member] if vote else -no[member]
        middle, half = (
            (planes.upper[member, own] + side * planes.lower[member, own]) / 2 for side in (1, -1)
        )
        least = sign * scaled(member) @ middle - np.abs(scaled(member)) @ half
        row = sign * planes.score(member, scaled(member)) + (need - least) * (1 - guard.active)
        if margin[member] and not guard.outright:  # a wrong row may lie inside the margin
            row += (yes[member] - no[member]) / 2 * slack
        builder.rows(name, row, lower=need)

    gates = Gates(
        builder, problem.logic, accepted, planes.choices(accepted), name, len(rows), votes, force_vote
    )
    gates.force(len(problem.logic.gates) - 1, wanted, Guard(1 - slack, is_right, outright=True))
    return slack
