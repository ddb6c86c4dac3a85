"""HiGHS, through highspy."""

import sys
from collections.abc import Mapping
from typing import Any

import numpy as np
from highspy import Highs, HighsOptions, HighsSolution, HighsStatus, MatrixFormat, ObjSense, SolutionStatus
from highspy import HighsModelStatus as Status

from committee_dsl.errors import InputError, SolverError
from committee_dsl.mip.backend import Outcome, Settings
from committee_dsl.mip.backends.builtin import BuiltinBackend, Monitor, NoFiniteOptimum
from committee_dsl.mip.backends.options import bad_value, typed_like, unknown_option
from committee_dsl.mip.program import Program

_LIMITS = (
    Status.kTimeLimit,
    Status.kIterationLimit,
    Status.kSolutionLimit,
    Status.kMemoryLimit,
    Status.kObjectiveTarget,
    Status.kInterrupt,
)
_REFUSED_OPTIONS = {
    "objective_bound": "HiGHS would then call a program infeasible that is not",
    "solve_relaxation": "the answer would not be a solution",
    "log_to_console": "the verbose setting shows the log",
}
# Feasibility jump never looks at the clock, and on this many rows it runs for seconds.
_ROWS_FOR_FEASIBILITY_JUMP = 10_000


class HighsBackend(BuiltinBackend):
    name = "highs"

    def check_options(self, options: Mapping[str, object]) -> None:
        _set_options(_quiet_highs(), options)

    def run(self, program: Program, settings: Settings, monitor: Monitor) -> Outcome:
        return run_highs(_load(program), program, settings, monitor)


def run_highs(highs: Highs, program: Program, settings: Settings, monitor: Monitor) -> Outcome:
    """Solve the program that `highs` holds, with its variables in the program's order."""
    _configure(highs, program, settings, monitor)
    if monitor.has_callbacks:
        _attach(highs, monitor)
    if settings.start is not None and program.integer.any():
        start = HighsSolution()
        start.col_value = settings.start
        _require(highs.setSolution(start), "take the start")  # last, since any edit drops it
    # Each thread has a scheduler, and HiGHS fails if it finds one with another number of workers.
    Highs.resetThreadScheduler(True)
    try:
        highs.run()
    finally:
        Highs.resetThreadScheduler(True)
    return _outcome(highs, program)


def _configure(highs: Highs, program: Program, settings: Settings, monitor: Monitor) -> None:
    defaults = {
        "time_limit": float("inf"),
        "mip_rel_gap": 0.0,
        "random_seed": settings.seed % 2**31,
        "threads": settings.threads,
        "mip_heuristic_run_feasibility_jump": len(program.row_lower) < _ROWS_FOR_FEASIBILITY_JUMP,
    }
    _set_options(highs, {**defaults, **settings.options})
    _set_options(highs, {"time_limit": min(highs.getOptionValue("time_limit")[1], monitor.seconds_left)})
    if settings.verbose:
        highs.cbLogging.subscribe(lambda event: sys.stderr.write(event.message))


def _set_options(highs: Highs, options: Mapping[str, object]) -> None:
    for name, value in options.items():
        if name in _REFUSED_OPTIONS:
            raise InputError(f"HiGHS option '{name}' cannot be set: {_REFUSED_OPTIONS[name]}")
        status, default = highs.getOptionValue(name)
        if status == HighsStatus.kError:
            raise unknown_option("HiGHS", name, dir(HighsOptions))
        typed = typed_like(default, "HiGHS", name, value)
        if highs.setOptionValue(name, typed) == HighsStatus.kError:
            raise bad_value("HiGHS", name, value)


def _attach(highs: Highs, monitor: Monitor) -> None:
    def poll(event: Any) -> None:
        event.interrupt(monitor.should_stop)

    highs.cbMipImprovingSolution.subscribe(lambda event: monitor.found(event.data_out.mip_solution))
    highs.cbMipInterrupt.subscribe(lambda event: monitor.proved(event.data_out.mip_dual_bound))
    highs.cbMipInterrupt.subscribe(poll)


def _outcome(highs: Highs, program: Program) -> Outcome:
    status, info = highs.getModelStatus(), highs.getInfo()
    if status == Status.kInfeasible:
        return Outcome("infeasible", nodes=max(info.mip_node_count, 0))
    if status in (Status.kUnbounded, Status.kUnboundedOrInfeasible):
        raise NoFiniteOptimum
    if status != Status.kOptimal and status not in _LIMITS:
        raise SolverError(f"HiGHS failed: {highs.modelStatusToString(status).lower()}")
    has_solution = info.primal_solution_status == SolutionStatus.kSolutionStatusFeasible
    return Outcome(
        "optimal" if status == Status.kOptimal else "limit",
        np.array(highs.getSolution().col_value) if has_solution else None,
        info.mip_dual_bound if program.integer.any() else None,
        max(info.mip_node_count, 0),
    )


def _load(program: Program) -> Highs:
    highs = _quiet_highs()
    sizes = (len(program.cost), len(program.row_lower), len(program.columns))
    status = highs.passModel(
        *sizes,
        int(MatrixFormat.kRowwise),
        int(ObjSense.kMinimize),
        program.offset,
        program.cost,
        program.lower,
        program.upper,
        program.row_lower,
        program.row_upper,
        program.starts.astype(np.int32),
        program.columns,
        program.coefficients,
        program.integer.astype(np.int32),
    )
    _require(status, "take the program")
    return highs


def _require(status: HighsStatus, action: str) -> None:
    if status == HighsStatus.kError:
        raise SolverError(f"HiGHS could not {action}")


def _quiet_highs() -> Highs:
    highs = Highs()
    highs.setOptionValue("log_to_console", False)
    return highs
