"""What the built-in back ends share: all that comes before and after the solver's own work."""

import ctypes
import os
import sys
import threading
import time
from abc import ABC, abstractmethod
from collections.abc import Mapping
from contextlib import ExitStack, redirect_stdout, suppress
from dataclasses import replace

import numpy as np
from numpy.typing import ArrayLike

from committee_dsl.errors import CommitteeError, SolverError
from committee_dsl.mip.backend import INFINITY, Outcome, Settings, best_of, checked
from committee_dsl.mip.program import Program

_SECONDS_BETWEEN_BOUNDS = 0.2


class NoFiniteOptimum(Exception):
    """The solver said "unbounded", or "infeasible or unbounded"."""


class Monitor:
    """The clock of one solve, and the link between the solver's callbacks and the caller."""

    def __init__(self, program: Program, settings: Settings) -> None:
        self.has_callbacks = bool(settings.on_progress or settings.should_stop)
        self._program = program
        self._settings = settings
        self._best = Outcome("limit")
        self._reported = time.monotonic()
        self._deadline = self._reported + settings.time_limit

    @property
    def seconds_left(self) -> float:
        return max(0.0, self._deadline - time.monotonic())

    @property
    def should_stop(self) -> bool:
        return self._settings.should_stop is not None and self._settings.should_stop()

    def found(self, solution: ArrayLike) -> None:
        self._report(replace(self._best, solution=np.asarray(solution)))

    def proved(self, bound: float) -> None:
        is_better = abs(bound) < INFINITY and (self._best.bound is None or bound > self._best.bound)
        if is_better and time.monotonic() - self._reported >= _SECONDS_BETWEEN_BOUNDS:
            self._reported = time.monotonic()
            self._report(replace(self._best, bound=bound))

    def _report(self, outcome: Outcome) -> None:
        self._best = best_of(self._program, self._best, checked(self._program, outcome))
        if self._settings.on_progress:
            self._settings.on_progress(self._best)


class BuiltinBackend(ABC):
    name: str

    @abstractmethod
    def check_options(self, options: Mapping[str, object]) -> None:
        """Raise `InputError` for an option that the solver would refuse."""

    @abstractmethod
    def run(self, program: Program, settings: Settings, monitor: Monitor) -> Outcome:
        """The solver's own answer. The program has variables, and the start, if any, is feasible."""

    def solve(self, program: Program, settings: Settings) -> Outcome:
        monitor = Monitor(program, settings)
        program.check_numbers()
        if program.is_plainly_infeasible():
            return Outcome("infeasible")
        if not len(program.cost):
            return Outcome("optimal", np.empty(0), program.offset)
        start = None if settings.start is None else np.array(settings.start, dtype=float)
        settings = replace(settings, start=start if start is not None and program.admits(start) else None)
        try:
            outcome = checked(program, self.run(program, settings, monitor))
        except NoFiniteOptimum:
            return self._infeasible_or_unbounded(program, replace(settings, time_limit=monitor.seconds_left))
        except CommitteeError:
            raise
        except Exception as error:  # PySCIPOpt raises plain Exception
            raise SolverError(f"{self.name} failed: {error}") from error
        if outcome.stopped == "infeasible" and settings.start is not None:
            raise SolverError(f"{self.name} called the program infeasible, though the start is a solution")
        return best_of(program, Outcome("limit", settings.start), outcome)

    def _infeasible_or_unbounded(self, program: Program, settings: Settings) -> Outcome:
        cheapest = np.where(program.cost > 0, program.lower, program.upper)
        if np.isfinite(cheapest[program.cost != 0]).all():
            return Outcome("infeasible")
        feasibility = replace(program, cost=np.zeros_like(program.cost))
        outcome = self.solve(feasibility, replace(settings, on_progress=None))
        if outcome.solution is not None:
            raise SolverError(f"{self.name} found the program unbounded")
        return Outcome(outcome.stopped)


class _StdoutToStderr:
    """Moves what a solver prints, from Python or from C, off standard output.

    That stream belongs to the whole process, so the first solve to enter moves it and the last restores it.
    """

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._solves = 0
        self._restore = ExitStack()

    def __enter__(self) -> None:
        with self._lock:
            if not self._solves:
                _flush_stdout()
                with suppress(OSError):  # a stream may be closed
                    stdout = os.dup(1)
                    self._restore.callback(os.close, stdout)
                    self._restore.callback(os.dup2, stdout, 1)
                    os.dup2(2, 1)
                self._restore.callback(_flush_stdout)
                self._restore.enter_context(redirect_stdout(sys.stderr))
            self._solves += 1

    def __exit__(self, *_: object) -> None:
        with self._lock:
            self._solves -= 1
            if not self._solves:
                self._restore.close()


def _flush_stdout() -> None:
    """C's buffer too, which would otherwise come out when the process ends."""
    if sys.stdout:
        sys.stdout.flush()
    ctypes.CDLL("ucrtbase" if os.name == "nt" else None).fflush(None)


stdout_to_stderr = _StdoutToStderr()
