"""The least cost of rows that touch every conflict, which is a bound on the loss, by branch and cut.

Every conflict says that its rows' slacks sum to 1 or more. There is no big M, so the relaxation is strong.
"""

import heapq
from collections import Counter
from collections.abc import Callable
from itertools import count
from math import ceil, inf
from typing import NamedTuple

import numpy as np

from committee_dsl.common.arrays import Floats, Ints
from committee_dsl.compiler.conflicts import SignedRows, Walks
from committee_dsl.problem.problem import Problem

ROOT_ROUNDS, NODE_ROUNDS, WHOLE_ROUNDS = 30, 2, 12  # of cuts; the last where no slack is a fraction
_GIVEN_UP = 1000  # as a node's rounds
POOL = 4000
MOST_CONFLICTS = 1500  # of a program, beside those of its root


class Node(NamedTuple):
    """The least bound comes first, and of equal bounds the latest."""

    bound: float
    order: int
    right: tuple[int, ...] = ()
    wrong: tuple[int, ...] = ()
    rounds: int = 0


class Covering:
    def __init__(self, problem: Problem, signed: SignedRows) -> None:
        from highspy import Highs

        self._problem, self.signed, self.walks = problem, signed, Walks(signed)
        costs = problem.goal_costs
        self._least, *used = [own.least for own in problem.totals] + costs[:, signed.lost].sum(axis=1)
        costs = costs[:, signed.slacks] / problem.row_weight
        self._costs, self._limits = costs[0], -costs[1:]
        self._floors = (np.array(used) - [own.cap for own in problem.limits]) / problem.row_weight
        self._all = np.arange(len(self._costs), dtype=np.int32)
        self._cuts = self._pool = np.zeros((0, signed.rows.shape[1] + 1), dtype=int)
        self.binding = self._cuts  # the conflicts that the last bound rests on
        # The best of the walks' planes that keeps the limits, and its loss.
        self.plane, self.least_seen = np.zeros(signed.rows.shape[1]), inf
        self._highs = highs = Highs()
        highs.silent()
        for option, value in {"presolve": "off", "solver": "simplex"}.items():
            highs.setOptionValue(option, value)
        highs.addVars(len(self._all), np.zeros(len(self._all)), np.ones(len(self._all)))
        highs.changeColsCost(len(self._all), self._all, self._costs)
        for floor, row in zip(self._floors, self._limits, strict=True):
            highs.addRow(floor, inf, len(row), self._all, row)
        self._node, self._open = Node(self._least, 0), list[Node]()
        self._order, self._own_work = count(-1, -1), 0.0

    @property
    def bound(self) -> float:
        return min(node.bound for node in (self._node, *self._open[:1]))

    @property
    def work(self) -> float:
        return self._own_work + self.walks.work

    @property
    def is_at_root(self) -> bool:
        return not (self._node.right or self._node.wrong)

    @property
    def is_stuck(self) -> bool:
        """Whether the node of least bound is done with, as where its slacks touch every conflict."""
        return self._node.rounds >= _GIVEN_UP

    def step(self, loss: float = inf) -> None:
        """Solve a node's relaxation, and then add cuts or branch. `loss` is that of a known committee.

        It dives while a better one may lie below, and then takes the node of least bound.
        """
        bound, slack = self._relax(self._node)
        node = self._node = self._node._replace(
            bound=max(bound, self._node.bound), rounds=self._node.rounds + 1
        )
        if slack is None or node.bound >= min(loss, self.least_seen):
            self._node = heapq.heappushpop(self._open, node._replace(rounds=_GIVEN_UP))
            return
        fractions = np.minimum(slack, 1 - slack)
        if fractions.max() < 1e-6:
            if self._add_cuts(slack, 3):  # only fruitless rounds count towards giving up
                self._node = node._replace(rounds=min(node.rounds, NODE_ROUNDS))
            elif node.rounds > WHOLE_ROUNDS:
                self._node = heapq.heappushpop(self._open, node._replace(rounds=_GIVEN_UP))
            return
        rounds, length = (ROOT_ROUNDS, 3) if self.is_at_root else (NODE_ROUNDS, 1)
        if node.rounds > rounds or not self._add_cuts(slack, length):
            row = int((fractions * (self._costs + 1e-3)).argmax())
            heapq.heappush(self._open, Node(node.bound, next(self._order), (*node.right, row), node.wrong))
            self._node = Node(node.bound, next(self._order), node.right, (*node.wrong, row))

    def _relax(self, node: Node) -> tuple[float, Floats | None]:
        """The bound is recomputed from the solver's multipliers, so that it holds whatever their errors."""
        from highspy import HighsModelStatus as Status

        highs, problem = self._highs, self._problem
        low, high = np.zeros(len(self._all)), np.ones(len(self._all))
        low[list(node.wrong)], high[list(node.right)] = 1, 0
        highs.changeColsBounds(len(low), self._all, low, high)
        highs.run()
        self._own_work += 4e-4 + highs.getInfo().simplex_iteration_count * (1e-5 + len(self._cuts) * 6e-8)

        def least(costs: Floats | float, multipliers: Floats) -> float:
            of_limits, of_cuts = np.split(multipliers.clip(min=0), [len(self._floors)])
            touches = np.bincount(self._cuts.ravel() + 1, of_cuts.repeat(self._cuts.shape[1]), len(low) + 1)
            reduced = costs - of_limits @ self._limits - touches[1:]
            return float(
                of_limits @ self._floors + of_cuts.sum() + np.minimum(reduced * low, reduced * high).sum()
            )

        if highs.getModelStatus() != Status.kOptimal:
            ray = np.array(highs.getDualRay()[2])
            return inf if least(0.0, ray) > 1e-9 * np.abs(ray).sum() else -inf, None
        solution = highs.getSolution()
        multipliers = np.array(solution.row_dual)
        self.binding = self._cuts[multipliers[len(self._floors) :] > 0]
        bound = self._least + least(self._costs, multipliers) * problem.row_weight
        if grid := problem.loss_grid:
            bound = ceil(bound / grid - 1e-3) * grid
        return bound, np.array(solution.col_value).clip(0, 1)

    def _count_planes(self) -> None:
        signed, planes = self.signed, self.walks.planes
        planes = planes.clip(np.where(signed.ways[1], -inf, 0), np.where(signed.ways[0], inf, 0))
        wrong = signed.rows @ planes.T <= 1e-9 * np.abs(planes).max(axis=1)
        losses = np.where(
            (self._limits @ wrong >= self._floors[:, None]).all(axis=0), self._costs @ wrong, inf
        )
        if (loss := self._least + losses.min() * self._problem.row_weight * (1 - 1e-12)) < self.least_seen:
            self.least_seen, self.plane = loss, planes[losses.argmin()]

    def _add_cuts(self, slack: Floats, length: int) -> bool:
        self._pool = np.vstack([self._pool[-POOL:], self.walks.violated(slack, length)])
        self._count_planes()
        slack = np.append(slack, 0)  # for the padding
        sums = slack[self._pool].sum(axis=1)
        cuts = self._pool[np.argsort(sums, kind="stable")[: np.count_nonzero(sums < 0.99)]]
        # For each row, the cut through it that is most violated.
        rows, first = np.unique(cuts, return_index=True)
        cuts = cuts[np.unique(first[rows >= 0] // cuts.shape[1])]
        if len(self._cuts) > 2 * np.count_nonzero(slack) + 50:
            idle = np.flatnonzero(slack[self._cuts].sum(axis=1) > 1.1)
            self._highs.deleteRows(len(idle), (idle + len(self._floors)).astype(np.int32))
            self._cuts = np.delete(self._cuts, idle, axis=0)
        sizes, columns = (cuts >= 0).sum(axis=1), cuts[cuts >= 0].astype(np.int32)
        starts, ones = (sizes.cumsum() - sizes).astype(np.int32), np.ones(len(cuts))
        self._highs.addRows(len(cuts), ones, ones * inf, len(columns), starts, columns, np.ones(len(columns)))
        self._cuts = np.vstack([self._cuts, cuts])
        return bool(len(cuts))


def conflicts_of(problem: Problem, work: float, goes_on: Callable[[], bool]) -> list[Ints] | None:
    """Those that the first nodes' bounds rest on, which a solver will need too, as positions among the goals' rows.

    None if the problem is of no kind that has any.
    """
    if (signed := SignedRows.of(problem)) is None:
        return None
    covering, uses = Covering(problem, signed), Counter[tuple[int, ...]]()
    at_root: list[tuple[int, ...]] = []
    while (
        covering.work < work and covering.bound < covering.least_seen and not covering.is_stuck and goes_on()
    ):
        is_at_root = covering.is_at_root
        covering.step()
        uses.update(binding := [*map(tuple, covering.binding.tolist())])
        at_root = binding if is_at_root else at_root
    cuts = sorted({*at_root, *dict(uses.most_common(MOST_CONFLICTS))})
    return [signed.slacks[[row for row in cut if row >= 0]] for cut in cuts]
