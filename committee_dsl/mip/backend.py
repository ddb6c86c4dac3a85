"""The protocol that every back end follows, a user's own too, and the checks on what it hands back."""

import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Literal, Protocol, runtime_checkable

import numpy as np

from committee_dsl.common.arrays import Floats
from committee_dsl.errors import CommitteeError, SolverError
from committee_dsl.mip.program import Program
from committee_dsl.mip.sparse import TOLERANCE

INFINITY = 1e20  # solvers write "no bound" as this or more


@dataclass(frozen=True)
class Outcome:
    """Why the solver stopped, and what it holds: two separate facts."""

    stopped: Literal["optimal", "infeasible", "limit"]
    solution: Floats | None = None
    bound: float | None = None  # on the objective, with its offset
    nodes: int | None = field(default=None, compare=False)  # of branch and bound


@dataclass(frozen=True)
class Settings:
    time_limit: float = float("inf")
    start: Floats | None = None  # a value for every variable; ignored unless it is feasible
    seed: int = 0
    threads: int = 1
    verbose: bool = False  # the solver's own log, on standard error
    options: Mapping[str, object] = field(default_factory=dict)
    # Called with each better solution, and now and then with a better bound, by the solvers that can tell.
    on_progress: Callable[[Outcome], None] | None = None
    # Polled by the solvers that can: once it is true, they return what they hold.
    should_stop: Callable[[], bool] | None = None


@runtime_checkable
class Backend(Protocol):
    @property
    def name(self) -> str: ...

    def solve(self, program: Program, settings: Settings) -> Outcome: ...


def solve_checked(backend: Backend, program: Program, settings: Settings) -> Outcome | CommitteeError:
    """Solve on this thread with a back end that may be anyone's: a sound outcome, or a `CommitteeError`."""
    try:
        return checked(program, backend.solve(program, settings))
    except CommitteeError as error:
        return error
    except (Exception, SystemExit) as error:  # `sys.exit` would end the thread with nobody told
        failure = SolverError(f"back end {backend.name} failed: {type(error).__name__}: {error}")
        failure.__cause__ = error
        return failure


def checked(program: Program, outcome: object) -> Outcome:
    """The outcome with a finite bound or none, and "optimal" only where that bound meets the solution."""
    if not isinstance(outcome, Outcome):
        raise SolverError(f"the back end returned {type(outcome).__name__}, not an Outcome")
    if outcome.stopped not in ("optimal", "infeasible", "limit"):
        raise SolverError(f"the back end stopped as {outcome.stopped!r}, not optimal, infeasible or limit")
    nodes = outcome.nodes if isinstance(outcome.nodes, int) else None
    if outcome.stopped == "infeasible":
        return Outcome("infeasible", nodes=nodes)
    if outcome.bound is not None and math.isnan(outcome.bound):
        raise SolverError("the back end returned a bound of NaN")
    bound = float(outcome.bound) if outcome.bound is not None and abs(outcome.bound) < INFINITY else None
    if outcome.solution is None:
        if outcome.stopped == "optimal":
            raise SolverError("the back end claimed an optimum and returned no solution")
        return Outcome("limit", None, bound, nodes)

    solution = np.array(outcome.solution, dtype=float)
    if solution.shape != program.cost.shape:
        raise SolverError(
            f"the back end returned a solution of shape {solution.shape} for {len(program.cost)} variables"
        )
    if not np.isfinite(solution).all():
        raise SolverError("the back end returned a solution with values that are not finite")
    if outcome.stopped == "limit":
        return Outcome("limit", solution, bound, nodes)
    value = program.objective(solution)
    bound = value if outcome.bound is None else bound
    # Solvers also say "optimal" on reaching a gap that the user allowed.
    closed = bound is not None and value - bound <= 2 * TOLERANCE * max(1, abs(value - program.offset))
    return Outcome("optimal" if closed else "limit", solution, bound, nodes)


def best_of(program: Program, earlier: Outcome, later: Outcome) -> Outcome:
    """The later outcome, with the earlier one's solution or bound wherever that was better."""
    if later.stopped != "limit":
        return later
    solutions = [found for found in (later.solution, earlier.solution) if found is not None]
    bounds = [bound for bound in (later.bound, earlier.bound) if bound is not None]
    return Outcome(
        "limit", min(solutions, key=program.objective, default=None), max(bounds, default=None), later.nodes
    )
