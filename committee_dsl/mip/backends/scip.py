"""SCIP, through PySCIPOpt."""

import re
import tempfile
from collections.abc import Mapping
from contextlib import nullcontext
from functools import cache
from itertools import pairwise
from pathlib import Path

import numpy as np
from pyscipopt import SCIP_EVENTTYPE, Expr, ExprCons, Model, Variable
from pyscipopt.scip import Event

from committee_dsl.common.arrays import Floats
from committee_dsl.errors import SolverError
from committee_dsl.mip.backend import Outcome, Settings
from committee_dsl.mip.backends.builtin import BuiltinBackend, Monitor, NoFiniteOptimum, stdout_to_stderr
from committee_dsl.mip.backends.options import OptionValue, bad_value, typed_like, unknown_option
from committee_dsl.mip.program import Program


class ScipBackend(BuiltinBackend):
    name = "scip"

    def check_options(self, options: Mapping[str, object]) -> None:
        _set_options(Model(), options)

    def run(self, program: Program, settings: Settings, monitor: Monitor) -> Outcome:
        model = Model()
        try:
            return run_scip(model, _load(model, program), settings, monitor)
        finally:
            model.free()  # an event handler and its model keep each other alive


def run_scip(
    model: Model, variables: list[Variable], settings: Settings, monitor: Monitor, *, hold_gil: bool = False
) -> Outcome:
    """Solve the program that `model` holds; `variables` are in the program's order."""
    model.hideOutput(not settings.verbose)
    model.setParams({"misc/catchctrlc": False, "randomization/randomseedshift": settings.seed % 2**31})
    _set_options(model, settings.options)
    if settings.start is not None:
        start = model.createSol()
        for variable, value in zip(variables, settings.start.tolist(), strict=True):
            model.setSolVal(start, variable, value)
        model.addSol(start)
    if monitor.has_callbacks:
        _attach(model, variables, monitor)
    model.setParam("limits/time", min(model.getParam("limits/time"), monitor.seconds_left))
    with stdout_to_stderr if settings.verbose else nullcontext():
        (model.optimize if hold_gil else model.optimizeNogil)()
    return _outcome(model, variables)


def _load(model: Model, program: Program) -> list[Variable]:
    is_binary = program.integer & (program.lower >= 0) & (program.upper <= 1)
    kinds = np.select([is_binary, program.integer], ["B", "I"], "C")
    fields = (kinds, program.lower, program.upper, program.cost)
    variables = [
        model.addVar("", kind, lower, upper, cost)
        for kind, lower, upper, cost in zip(*(field.tolist() for field in fields), strict=True)
    ]
    model.addObjoffset(program.offset)
    columns, coefficients = program.columns.tolist(), program.coefficients.tolist()
    ends = np.clip([program.row_lower, program.row_upper], -model.infinity(), model.infinity())
    for (first, last), lower, upper in zip(pairwise(program.starts.tolist()), *ends, strict=True):
        row = model.addCons(ExprCons(Expr(), lower, upper))
        for entry in range(first, last):
            model.addCoefLinear(row, variables[columns[entry]], coefficients[entry])
    return variables


def _set_options(model: Model, options: Mapping[str, object]) -> None:
    for name, value in options.items():
        if name not in _ranges():
            raise unknown_option("SCIP", name, _ranges())
        typed = typed_like(model.getParam(name), "SCIP", name, value)
        if not _is_within(typed, _ranges()[name]):
            raise bad_value("SCIP", name, value, f"a value in {_ranges()[name]}")
        model.setParam(name, typed)


@cache
def _ranges() -> dict[str, str]:
    """Each option's range, such as `[0,1]` or `{abc}`. Given a value outside it, SCIP prints an error."""
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "options.set"
        Model().writeParams(str(path), onlychanged=False, verbose=False)
        entries = re.findall(
            r"^# \[type: .*?(?:range: (\S+), )?default: .*\n(\S+) = ", path.read_text(), re.M
        )
    return {name: allowed for allowed, name in entries}


def _is_within(value: OptionValue, allowed: str) -> bool:
    if isinstance(value, bool) or not allowed:
        return True
    if isinstance(value, str):
        return value in set(allowed.strip("{}"))
    lowest, highest = map(float, allowed.strip("[]").split(","))
    return lowest <= value <= highest


def _attach(model: Model, variables: list[Variable], monitor: Monitor) -> None:
    def on_event(model: Model, event: Event) -> None:
        if event.getType() == SCIP_EVENTTYPE.BESTSOLFOUND:
            monitor.found(_best_solution(model, variables))
        else:
            monitor.proved(model.getDualbound())
            if monitor.should_stop:
                model.interruptSolve()

    events = [SCIP_EVENTTYPE.BESTSOLFOUND, SCIP_EVENTTYPE.LPEVENT, SCIP_EVENTTYPE.NODESOLVED]
    model.attachEventHandlerCallback(on_event, events)


def _best_solution(model: Model, variables: list[Variable]) -> Floats:
    best = model.getBestSol()
    return np.array([best[variable] for variable in variables])


def _outcome(model: Model, variables: list[Variable]) -> Outcome:
    status = model.getStatus()
    if status == "infeasible":
        return Outcome("infeasible", nodes=model.getNTotalNodes())
    if status in ("unbounded", "inforunbd"):
        raise NoFiniteOptimum
    if status == "unknown":
        raise SolverError("SCIP stopped and gave no reason")
    solution = _best_solution(model, variables) if model.getNSols() else None
    return Outcome(
        "optimal" if status == "optimal" else "limit", solution, model.getDualbound(), model.getNTotalNodes()
    )
