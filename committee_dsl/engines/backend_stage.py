"""The back end's stage: it gets the program, and what it returns is checked before it is believed."""

from collections.abc import Callable
from dataclasses import replace
from functools import cached_property
from math import inf

import numpy as np

from committee_dsl.common.arrays import Floats
from committee_dsl.compiler.big_m import MARGIN
from committee_dsl.compiler.lower import lower
from committee_dsl.compiler.lowered import Lowered, check_size, estimated_coefficients
from committee_dsl.engines.centring import centre
from committee_dsl.engines.clock import LOADING
from committee_dsl.engines.context import FitContext
from committee_dsl.engines.ledger import Claim, Ledger, SolverFigures
from committee_dsl.engines.stage import Stage
from committee_dsl.engines.whitening import whitened
from committee_dsl.errors import CommitteeError
from committee_dsl.mip.backend import Outcome, Settings
from committee_dsl.problem.losses import Hinge
from committee_dsl.problem.margin_check import has_thin_direction
from committee_dsl.problem.problem import Problem

SOLVER_TOLERANCE = 1e-5  # on the objective, in typical rows
SHARE = 0.5  # of the time that is left, beside other stages
CONFLICTS_SHARE = 0.25
# Rows times members.
TINY_VOTES = 100  # a solver ends this sooner than the kernels compile
SMALL_VOTES = 300
NEARLY_EXACT_VOTES, NEARLY_EXACT_ROWS = 3000, 3


class BackendStage(Stage):
    """Alone, it waits for the solver. Beside other stages, the solver runs in the background."""

    def __init__(self, ledger: Ledger, context: FitContext) -> None:
        super().__init__(ledger, context)
        self.name, self._alone = context.backend.name, context.options.only_solver
        self._running = self._started = self._ended = False
        # It may run while the kernels compile. It then gives no bound, so no proof depends on their cache.
        self._stands_in = False
        self._due = inf  # when its time limit will have run out

    @property
    def exhausted(self) -> bool:
        return self._ended or not (self._alone or self.problem.loss.counts_rows)

    def wants_turn(self, stages: list[Stage]) -> bool:
        """The solver's bound stays near zero unless the rows are few or the loss nearly is zero."""
        if self._alone or self._running:
            return self._alone or self.context.runner.wait(0)
        if self._started or self.clock.repeatable:
            return False  # a solver's progress does not repeat
        votes = len(self.problem.x) * self.problem.members
        if LOADING.compiling:
            return votes <= TINY_VOTES and not self._stands_in
        if sum(stage.spent for stage in stages) < (1.5 if any(stage.promising for stage in stages) else 0.1):
            return False
        gap = (self.ledger.loss - self.problem.costs.least) / self.problem.costs.typical
        return votes <= (NEARLY_EXACT_VOTES if gap <= NEARLY_EXACT_ROWS else SMALL_VOTES)

    def run(self, turn_ends: float, work_ends: float, goes_on: Callable[[], bool]) -> None:
        if not self._running:
            self._stands_in = LOADING.compiling and not self._alone
            self._started = not self._stands_in
            self._start(work_ends)
            if not self._alone:
                return
        runner = self.context.runner
        while self._running and not runner.wait(0.1) and not self.context.interrupted:
            solution, bound = runner.latest.solution, runner.latest.bound
            loss = None if solution is None else self._lowered.program.objective(solution)
            self.context.tell(self.name, loss, None if bound is None else bound * self._unit)
        self._collect()

    def pause(self) -> None:
        self._collect()
        self._started = False

    @cached_property
    def _lowered(self) -> Lowered:
        until = self.clock.after_share(CONFLICTS_SHARE)
        problem, back = self._whitened or (self.problem, None)
        lowered = lower(problem, self.context.options.formulation, lambda: self.context.before(until))
        if back is None:
            return lowered
        forth, encode = np.linalg.pinv(back, rcond=1e-18), lowered.encode
        return replace(
            lowered,
            decode=lambda solution: replace(own := lowered.decode(solution), planes=own.planes @ back),
            encode=encode and (lambda candidate: encode(replace(candidate, planes=candidate.planes @ forth))),
        )

    @cached_property
    def _whitened(self) -> tuple[Problem, Floats] | None:
        """In a thin direction of the data, the margin would hide every rule."""
        problem = self.problem
        check_size(estimated_coefficients(problem))
        is_thin = self.context.options.formulation.name == "tight" and has_thin_direction(problem, 0, MARGIN)
        return whitened(problem) if is_thin else None

    @cached_property
    def _unit(self) -> float:
        """Tolerances are absolute, so the solver sees costs near 1."""
        return float(abs(self._lowered.program.cost).max(initial=0)) or 1.0

    def _start(self, until: float) -> None:
        options, best, encode = self.context.options, self.ledger.best, self._lowered.encode
        program = self._lowered.program
        if self._alone:
            with LOADING:
                self.context.runner.wait_ready()
        settings = Settings(
            time_limit=max(min(until - self.clock.now, self.clock.left * (self._alone or SHARE)), 0.01),
            start=encode(best) if encode and best and self.ledger.feasible else None,
            seed=options.seed % 2**31,
            threads=options.cores if self._alone else 1,
            verbose=options.verbose,
            options=options.solver_options,
        )
        try:
            scaled = replace(program, cost=program.cost / self._unit, offset=program.offset / self._unit)
            self.context.runner.start(scaled, settings)
            self._running, self._due = True, self.clock.elapsed + 0.9 * settings.time_limit - 0.05
        except CommitteeError as error:
            self._give_up(error)

    def _collect(self) -> None:
        if not self._running:
            return
        self._running = False
        ended_early = self.context.runner.wait(0) and self.clock.elapsed < self._due
        try:
            outcome = self.context.runner.finish()
        except CommitteeError as error:
            self._give_up(error)
            return
        if failure := self.context.runner.failure:
            self.ledger.warnings.append(f"the back end broke off: {failure}")
        elif ended_early and outcome.stopped == "limit" and not self.context.interrupted:
            self.ledger.notes.append(f"{self.name} stopped at a limit of its own, before the time was up.")
        has_ended = ended_early or outcome.stopped != "limit"
        self._ended = (has_ended and not self._stands_in) or failure is not None
        self._take(outcome)

    def _give_up(self, error: CommitteeError) -> None:
        if self._alone:
            raise error
        self.ledger.warnings.append(f"the fit went on without the back end: {error}")
        self._ended = True

    def _take(self, outcome: Outcome) -> None:
        problem, lowered, tolerance = self.problem, self._lowered, SOLVER_TOLERANCE * self._unit
        program = lowered.program
        self.ledger.solver = SolverFigures(
            len(program.cost),
            len(program.row_lower),
            len(program.columns),
            nodes=outcome.nodes,
            objective=None if outcome.solution is None else program.objective(outcome.solution),
            bound=None if outcome.bound is None else outcome.bound * self._unit,
        )
        bound = inf if outcome.stopped == "infeasible" else outcome.bound
        bound = None if bound is None or bound == -inf else bound * self._unit - tolerance
        if outcome.solution is not None:
            claimed, candidate = lowered.program.objective(outcome.solution), lowered.decode(outcome.solution)
            recount = self.ledger.offer(candidate, self.name)
            if lowered.claimed_votes and recount > (0, claimed + tolerance):
                mended, _ = centre(problem, candidate, self.context, lowered.claimed_votes(outcome.solution))
                recount = min(recount, self.ledger.offer(mended, self.name))
            if recount.excess or (recount.loss > claimed + tolerance and not lowered.caveat):
                self.ledger.solver_claim = claimed
                self.ledger.withdraw(self.name)
                return
            closed = bound is not None and 0 <= recount.loss - bound <= 2 * tolerance
            # On a grid the ledger rounds the bound up. A hinge loss of real weights has no least step.
            is_discrete = problem.loss.counts_rows or (
                isinstance(problem.loss, Hinge) and problem.restrictions.integral.any()
            )
            has_least_step = is_discrete and 100 * tolerance < problem.costs.smallest
            if closed and has_least_step and not problem.loss_grid:
                bound = recount.loss
        if lowered.margin is None:
            if outcome.stopped != "limit":
                self.ledger.notes.append(
                    f"{self.name} calls the program {outcome.stopped}. {lowered.why_no_bound}"
                )
        elif bound is not None and not self._stands_in:
            self.ledger.notes += [lowered.caveat] if lowered.caveat else []
            self.ledger.record(Claim(bound, lowered.margin, self.name), self._whitened and self._whitened[0])
