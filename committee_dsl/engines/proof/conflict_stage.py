"""The prover for many columns and few errors: branch and cut on conflicts."""

from collections.abc import Callable
from functools import cached_property

import numpy as np

from committee_dsl.compiler.conflicts import MARGIN, SignedRows
from committee_dsl.compiler.covering import Covering
from committee_dsl.engines.clock import LOADING
from committee_dsl.engines.ledger import Claim
from committee_dsl.engines.stage import OUT_OF_REACH, ProvingStage, Stage
from committee_dsl.problem.margin_check import what_the_margin_misses
from committee_dsl.problem.problem import Candidate

HEAD_START = 0.15  # for the other stages, which settle most small problems
NEAR, MOST_ERRORS = 5, 200  # in typical rows: between the bound and the loss, and in all
SHARE = 0.6


class ConflictStage(ProvingStage):
    _offered = np.inf

    @property
    def exhausted(self) -> bool:
        return not self.problem.loss.counts_rows

    def wants_turn(self, stages: list[Stage]) -> bool:
        problem, others, self._share = self.problem, [own for own in stages if own is not self], 0
        spent, errors = (
            sum(own.spent for own in others),
            min(self.ledger.loss, problem.costs.stakes.sum()) / problem.costs.typical,
        )
        if LOADING.compiling or spent < HEAD_START or errors > MOST_ERRORS or not self._can_go_on:
            return False
        assert self._covering
        gap = errors - self._covering.bound / problem.costs.typical
        is_near = gap <= NEAR or (
            self._covering.is_at_root and errors <= 10 * NEAR and self.spent < HEAD_START
        )
        self._share = SHARE if is_near else OUT_OF_REACH
        return self.spent < (self._share / 4 if any(own.promising for own in others) else self._share) * (
            self.spent + spent
        )

    def run(self, turn_ends: float, work_ends: float, goes_on: Callable[[], bool]) -> None:
        covering, problem = self._covering, self.problem
        assert covering
        while goes_on() and self.clock.now < turn_ends and self._can_go_on:
            before = covering.work
            covering.step()
            self.clock.charge(covering.work - before)
            if covering.least_seen < min(self.ledger.loss, self._offered):
                self._offered, planes = covering.least_seen, np.zeros(problem.free.shape)
                ways = np.where(covering.signed.votes, 1, -1)[:, None]
                planes[np.ix_(problem.fitted, problem.free[problem.fitted[0]])] = ways * covering.plane
                self.ledger.offer(Candidate(problem.with_fixed(planes)), self.name)
            self.ledger.record(Claim(covering.bound, self._margin, self.name))

    @property
    def _can_go_on(self) -> bool:
        covering = self._covering
        return bool(
            covering
            and not covering.is_stuck
            and covering.bound < min(self.ledger.loss, covering.least_seen + self.problem.loss_step)
        )

    @property
    def _margin(self) -> float:
        return 0.0 if self.problem.restrictions.integral.any() else MARGIN

    @cached_property
    def _covering(self) -> Covering | None:
        signed = SignedRows.of(self.problem)
        if signed is None or (self._margin and what_the_margin_misses(self.problem, MARGIN)):
            return None
        with LOADING:
            return Covering(self.problem, signed)
