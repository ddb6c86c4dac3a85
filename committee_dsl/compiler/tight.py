"""The default formulation: big-M rows whose constants come from bounds, and a margin for both classes.

A row that should be positive has the slack `d`, and one that should be negative has `g`. With its slack at 0,
a row must get its decision from votes that keep the margin. With its slack at 1 it costs its weight, once.
Of several classes, a row has one such slack for each distinct cost of a mistake.
"""

from collections.abc import Callable, Sequence

import numpy as np

from committee_dsl.common.arrays import Bools, Floats, Ints
from committee_dsl.compiler.big_m import GoalVotes, Scores, margin_of
from committee_dsl.compiler.gates import Gates, Guard
from committee_dsl.compiler.lowered import CommitteeModel, Lowered
from committee_dsl.compiler.planes import Planes
from committee_dsl.mip.algebra import ZERO, Expression, Variable, total
from committee_dsl.problem.problem import Candidate, Problem

# Given the model, its planes and the loss: what to minimise, and that in words.
Objective = Callable[[CommitteeModel, Planes, Expression], tuple[Expression, str]]


def lower_tight(
    problem: Problem, objective: Objective | None = None, conflicts: Sequence[Ints] | None = None
) -> Lowered:
    """`conflicts` are sets of positions among the rows of all goals."""
    rows = problem.goal_rows
    model = CommitteeModel(problem, len(rows))
    planes = Planes(model, problem, 1, 1)
    totals = Totals(model, problem, planes, planes.score(values := problem.z[rows]), values)
    if conflicts is not None:
        totals.add_conflicts(conflicts)
    planes.break_symmetry()
    model.minimise(
        *(objective(model, planes, totals.loss) if objective else (totals.loss, "the cost of the wrong rows"))
    )

    def encode(candidate: Candidate) -> Floats:
        size = np.abs(candidate.planes).max(axis=1, keepdims=True).clip(min=1e-300)
        scalable = np.array([[domain.continuous] for domain in problem.restrictions.domains])
        scaled = np.where(
            scalable, candidate.planes / size, candidate.planes.clip(planes.lower, planes.upper)
        )
        return model.start(planes.in_order(Candidate(scaled, candidate.choices)))

    slacks = {own.name: (rows[own.over[0].elements], None) for own in totals.slacks}
    return Lowered(model, margin_of(problem), planes.decode, encode, slacks=slacks)


def as_asked(accepted: Bools) -> tuple[Bools, bool, str, str]:
    """A goal as a value that a logic must take: the classes that count as true, that value, a name, and words."""
    if len(accepted) == 2:  # its gates keep their own meaning
        word = "positive" if accepted[1] else "negative"
        return np.array([False, True]), bool(accepted[1]), word[:3], f"the rows that should be {word}"
    classes = [*map(str, np.flatnonzero(accepted) + 1)]
    return (
        accepted,
        True,
        "class" + "or".join(classes),
        f"the rows that should get class {' or '.join(classes)}",
    )


class Totals:
    """Writes the rows of every goal, and of the limits. The model's first rows are those of the goals, in order."""

    def __init__(
        self, model: CommitteeModel, problem: Problem, planes: Planes, score: Expression, rows: Floats
    ) -> None:
        self._model, self.slacks, first = model, list[Variable](), 0
        scores = Scores(model, problem, planes, score, rows)
        for number, goal in enumerate(problem.goals, start=1):
            accepted, wanted, name, meaning = as_asked(goal.accepted)
            cases = model.part(model.J, first + np.arange(len(goal.rows)), meaning)
            letter = {"pos": "d", "neg": "g"}.get(name, f"d{number}")
            self.slacks.append(
                slack := model.variable(letter, [cases], "whether the row is allowed to be wrong")
            )
            votes = GoalVotes(model, cases, name, scores)

            def is_right(
                candidate: Candidate, votes: GoalVotes = votes, right: Bools = goal.accepted
            ) -> Bools:
                decisions = problem.logic.decide(votes.cast(candidate), candidate.choices)
                return np.asarray(votes.are_clear(candidate) & right[decisions.astype(np.intp)])

            model.starts[slack] = lambda candidate, is_right=is_right: ~is_right(candidate)  # type: ignore[misc]
            Gates(problem.logic, accepted, votes).decide(wanted, Guard(1 - slack(), is_right, outright=True))
            votes.add_big_m_rows(slack())
            first += len(goal.rows)
        costs = np.zeros((len(problem.totals), len(model.J.elements)))
        costs[:, :first] = problem.goal_costs
        self.loss = self._total(
            model.parameter("c", [model.J], costs[0], "what it costs to get row j wrong")()
        )
        self.loss += model.parameter(
            "c0", [], problem.costs.least, "the cost that equal rows with different labels force"
        )()
        least = np.array([limit.costs.least for limit in problem.limits])
        model.add_limits(self._total, costs[1:], least)

    def _total(self, cost: Expression) -> Expression:
        return sum((total(slack.over[0], cost * slack()) for slack in self.slacks), ZERO)

    def add_conflicts(self, conflicts: Sequence[Ints]) -> None:
        model, touched = self._model, ZERO
        each = model.set(
            "Q", "q", len(conflicts), "the conflicts: sets of rows that no committee gets all right"
        )
        for number, slack in enumerate(self.slacks, start=1):
            [cases] = slack.over
            first, last = cases.elements[[0, -1]]
            own = [rows[(first <= rows) & (rows <= last)] for rows in conflicts]
            touched += total(
                model.sets(f"Q{number}", cases, each, own, f"the rows of conflict q in {cases.name}"), slack()
            )
        model.require("conflict", [each], touched >= 1, "one of these rows is wrong")
