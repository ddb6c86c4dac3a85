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
FEW_ERRORS, MOST_ERRORS = 50, 200  # in typical rows
NEAR = 5  # errors between the bound and the loss
SHARE = 0.6


class ConflictStage(ProvingStage):
    _offered = np.inf

    @property
    def exhausted(self) -> bool:
        return not self.problem.loss.counts_rows

    def wants_turn(self, stages: list[Stage]) -> bool:
        others = [own for own in stages if own is not self]
        spent = sum(own.spent for own in others)
        self._share = 0 if LOADING.compiling or spent < HEAD_START else self._deserved_share()
        share = self._share / 4 if any(own.promising for own in others) else self._share
        return self.spent < share * (self.spent + spent)

    def _deserved_share(self) -> float:
        costs = self.problem.costs
        errors = min(self.ledger.loss, costs.least + costs.stakes.sum()) / costs.typical
        if errors > MOST_ERRORS or not self._can_go_on:
            return 0
        assert self._covering
        is_untried = self._covering.is_at_root and errors <= FEW_ERRORS and self.spent < HEAD_START
        return SHARE if is_untried or errors - self._covering.bound / costs.typical <= NEAR else OUT_OF_REACH

    def run(self, turn_ends: float, work_ends: float, goes_on: Callable[[], bool]) -> None:
        covering, problem = self._covering, self.problem
        assert covering
        while goes_on() and self.clock.now < turn_ends and self._can_go_on:
            before = covering.work
            covering.step(self.ledger.loss - problem.loss_step / 2)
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
