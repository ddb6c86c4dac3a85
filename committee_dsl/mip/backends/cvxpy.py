"""A back end for any solver that CVXPY knows.

`Problem.solve` takes no callback, drops starts and bounds, and counts neither its own time nor the loading
against a limit. So CVXPY compiles the problem and loads HiGHS or SCIP with a limit of zero, and the loaded
model is then run here. The problem has one vector variable, so the solver's columns keep the program's order.
Other solvers run through CVXPY's own interface to them.
"""

import math
import re
import time
import warnings
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, nullcontext
from importlib import import_module
from operator import attrgetter
from typing import Any, NamedTuple

import cvxpy as cp
import numpy as np
from cvxpy.reductions.solvers.defines import INSTALLED_MI_SOLVERS

from committee_dsl.errors import InputError, SolverError
from committee_dsl.mip.backend import Outcome, Settings
from committee_dsl.mip.backends.builtin import BuiltinBackend, Monitor, NoFiniteOptimum, stdout_to_stderr
from committee_dsl.mip.backends.options import bad_value, guess_type, typed_like, unknown_option
from committee_dsl.mip.builder import Linear, ProgramBuilder
from committee_dsl.mip.cvxpy_model import to_cvxpy
from committee_dsl.mip.program import Program
from committee_dsl.mip.sparse import SCALED_TOLERANCE

# The solver's clock leaves out the loading, and a solver that is killed for overrunning loses its answer.
_SHARE_OF_TIME = 0.9
# The warnings with which SciPy and GLPK go on without an option.
_DROPPED_OPTION = r"Unrecognized option|Invalid option|Option .* Using default|replacing glpk\.options"
_CVXPY_KEYWORDS = ("save_file", "reoptimize")  # options of its interfaces, which no solver sees
# What CVXOPT passes to GLPK's integer solver, each with a value of its type. It ignores the rest.
_GLPK_OPTIONS = {
    **dict.fromkeys(["msg_lev", "br_tech", "bt_tech", "pp_tech", "fp_heur", "presolve", "binarize"], ""),
    **dict.fromkeys(["gmi_cuts", "mir_cuts", "cov_cuts", "clq_cuts"], ""),
    **dict.fromkeys(["tol_int", "tol_obj", "mip_gap"], 0.0),
    **dict.fromkeys(["tm_lim", "out_frq", "out_dly"], 0),
}

Options = dict[str, Any]


class Dialect(NamedTuple):
    """What CVXPY does not translate. An `answer` is whatever its interface to the solver returns."""

    time_limit: str
    gap: str
    group: str | None = None  # the keyword under which CVXPY wants the options
    from_seconds: Callable[[float], float] = float
    bound: Callable[[Any], float | None] | None = None  # from an answer, without the objective's constant
    raise_cause: Callable[[Any], None] | None = None  # of what CVXPY would only call "solver_error"
    checked: Callable[[Options], Options] | None = None  # refuses the options that would be dropped
    read_back: Callable[[Any, str], object] | None = None  # from an answer, the value that an option has


def _raise_cplex_refusal(answer: Any) -> None:
    """CVXPY swallows the error of a solver that refuses to start, as past a licence's size. So ask again."""
    if answer["model"].solution.get_status() == 0:  # never solved
        answer["model"].solve()


def _raise_gurobi_refusal(answer: Any) -> None:
    if answer["model"].Status == 1:  # only loaded
        answer["model"].optimize()


def _raise_scipy_ambiguity(answer: Any) -> None:
    if "unbounded or infeasible" in answer.message:
        raise NoFiniteOptimum


def _cbc_options(options: Options) -> Options:
    if "presolve" in options:
        raise InputError("CBC option 'presolve' cannot be set: CVXPY drops it for an integer program")
    return options


def _glpk_options(options: Options) -> Options:
    """Ranges are checked here too, since GLPK aborts the process for a number outside its range."""
    typed: Options = {}
    for name, value in options.items():
        if name not in _GLPK_OPTIONS:
            raise unknown_option("GLPK", name, _GLPK_OPTIONS)
        typed[name] = typed_like(_GLPK_OPTIONS[name], "GLPK", name, value)
        if name.startswith("tol_") and not 0 < typed[name] < 1:
            raise bad_value("GLPK", name, value, "a number between 0 and 1")
        if _GLPK_OPTIONS[name] != "" and not 0 <= typed[name] < 2**31:
            raise bad_value("GLPK", name, value, f"a number from 0 to {2**31 - 1}")
    return typed


def _xpress_options(options: Options) -> Options:
    """Xpress's manual writes its controls in capitals, and CVXPY passes on only those in lower case."""
    known = [*vars(import_module("xpress").controls), "write_mps", "save_iis"]  # the last two are CVXPY's
    for name in options:
        if name.lower() not in known:
            raise unknown_option("Xpress", name, known)
    # By default Xpress skips solutions that are under 0.01% better, whatever the gap.
    return {"miprelcutoff": 0.0} | {name.lower(): value for name, value in options.items()}


DIALECTS = {
    cp.CBC: Dialect("maximumSeconds", "allowableFractionGap", checked=_cbc_options),
    cp.COPT: Dialect("TimeLimit", "RelGap", read_back=lambda answer, name: answer["model"].getParam(name)),
    cp.CPLEX: Dialect(
        "timelimit",
        "mip.tolerances.mipgap",
        "cplex_params",
        bound=lambda answer: answer["model"].solution.MIP.get_best_objective(),
        raise_cause=_raise_cplex_refusal,
        read_back=lambda answer, name: attrgetter(name)(answer["model"].parameters).get(),
    ),
    cp.GLPK_MI: Dialect(
        "tm_lim",
        "mip_gap",
        from_seconds=lambda seconds: min(math.ceil(1000 * seconds), 2**31 - 1),
        checked=_glpk_options,
    ),
    cp.GUROBI: Dialect(
        "TimeLimit",
        "MIPGap",
        bound=lambda answer: getattr(answer["model"], "ObjBound", None),
        raise_cause=_raise_gurobi_refusal,
        read_back=lambda answer, name: answer["model"].getParamInfo(name)[2],
    ),
    cp.MOSEK: Dialect("MSK_DPAR_OPTIMIZER_MAX_TIME", "MSK_DPAR_MIO_TOL_REL_GAP", "mosek_params"),
    cp.SCIPY: Dialect(
        "time_limit",
        "mip_rel_gap",
        "scipy_options",
        bound=lambda answer: answer.get("mip_dual_bound"),
        raise_cause=_raise_scipy_ambiguity,
    ),
    cp.XPRESS: Dialect("timelimit", "miprelstop", checked=_xpress_options),
}


class CvxpyBackend(BuiltinBackend):
    def __init__(self, solver: str | None = None) -> None:
        self.solver = "HIGHS" if solver is None else solver.upper()
        self.name = "cvxpy" if solver is None else f"cvxpy:{self.solver}"
        if self.solver not in INSTALLED_MI_SOLVERS:
            raise InputError(
                f"CVXPY has no mixed-integer solver '{solver}' here; "
                f"those installed are {', '.join(sorted(INSTALLED_MI_SOLVERS))}"
            )

    def check_options(self, options: Mapping[str, object]) -> None:
        """CVXPY cannot list a solver's options, so try them on the smallest of programs."""
        builder = ProgramBuilder()
        choice = Linear.of(builder.binaries("x", (2,))).summed()
        builder.rows("one", choice, lower=1)
        try:
            self.solve(builder.minimise(choice), Settings(options=options))
        except SolverError as error:
            raise InputError(f"{self.name} cannot run with {', '.join(options)}: {error}") from error

    def run(self, program: Program, settings: Settings, monitor: Monitor) -> Outcome:
        model = to_cvxpy(program)
        problem = cp.Problem(model.objective, model.constraints)
        if self.solver == cp.HIGHS:
            return _highs(problem, program, settings, monitor)
        if self.solver == cp.SCIP:
            return _scip(problem, program, settings, monitor)
        return _other(self.solver, problem, program, settings, monitor)


def _load(problem: cp.Problem, solver: str, no_time: dict[str, object]) -> tuple[Any, dict[str, Any]]:
    """What CVXPY's interface to the solver returns, and what it keeps for a next solve."""
    data, chain, _ = problem.get_problem_data(solver)
    kept: dict[str, Any] = {}
    return chain.solver.solve_via_data(data, False, False, no_time, kept), kept


def _highs(problem: cp.Problem, program: Program, settings: Settings, monitor: Monitor) -> Outcome:
    from committee_dsl.mip.backends.highs import run_highs

    _, kept = _load(problem, cp.HIGHS, {"time_limit": 0.0, "presolve": "off", "threads": 1})
    highs = kept[cp.HIGHS][0]
    highs.clearSolver()
    highs.setOptionValue("presolve", "choose")
    highs.changeObjectiveOffset(program.offset)
    return run_highs(highs, program, settings, monitor)


def _scip(problem: cp.Problem, program: Program, settings: Settings, monitor: Monitor) -> Outcome:
    from committee_dsl.mip.backends.scip import run_scip

    loaded, _ = _load(problem, cp.SCIP, {"limits/time": 0, "misc/catchctrlc": False})
    model = loaded["model"]
    try:
        model.freeTransform()
        model.resetParams()
        model.addObjoffset(program.offset)
        variables = sorted(model.getVars(), key=lambda variable: variable.getIndex())
        # CVXPY has SCIP print through Python, which crashes without the GIL.
        hold_gil = settings.verbose or not monitor.has_callbacks
        return run_scip(model, variables, settings, monitor, hold_gil=hold_gil)
    finally:
        model.free()


def _other(
    solver: str, problem: cp.Problem, program: Program, settings: Settings, monitor: Monitor
) -> Outcome:
    dialect, is_linear = DIALECTS.get(solver), not program.integer.any()
    data, chain, inverse = problem.get_problem_data(solver)
    seconds = _SHARE_OF_TIME * monitor.seconds_left
    if not seconds:  # to some solvers a limit of zero means none
        return Outcome("limit")
    given = {name: guess_type(value) for name, value in settings.options.items()}
    options = _with_limits(given, dialect, seconds, is_linear) if dialect else given
    began = time.monotonic()
    with stdout_to_stderr, _refusing_dropped_options(solver) if given else nullcontext():
        answer = chain.solve_via_data(problem, data, False, settings.verbose, options)
        if dialect and dialect.raise_cause:
            dialect.raise_cause(answer)
    if dialect:
        _check_taken(solver, given, dialect, answer)
    is_out_of_time = time.monotonic() - began >= 0.95 * seconds  # GLPK stops just short of its limit
    result = chain.invert(answer, inverse)

    if not is_out_of_time:  # at a limit, interfaces give all kinds of status
        if result.status == cp.INFEASIBLE:
            return Outcome("infeasible")
        if result.status in (cp.UNBOUNDED, cp.settings.INFEASIBLE_OR_UNBOUNDED):
            raise NoFiniteOptimum
    bound = dialect.bound(answer) if dialect and dialect.bound and not is_linear else None
    bound = None if bound is None else bound + program.offset
    if result.status in cp.settings.SOLUTION_PRESENT:
        values = np.asarray(result.primal_vars[problem.variables()[0].id], dtype=float).ravel()
        if program.admits(values, SCALED_TOLERANCE):
            # With no bound to check, "optimal" counts only if nothing can have stopped the solver early.
            is_exact = is_linear or (dialect is not None and not settings.options and not is_out_of_time)
            is_optimal = result.status == cp.OPTIMAL and (is_exact or bound is not None)
            return Outcome("optimal" if is_optimal else "limit", values, bound)
    # A limit among the user's options looks like any other failure.
    if is_out_of_time or settings.options or result.status in cp.settings.INACCURATE:
        return Outcome("limit", None, bound)
    raise SolverError(f"{solver} gave CVXPY no solution, with status {result.status}")


def _with_limits(given: Options, dialect: Dialect, seconds: float, is_linear: bool) -> Options:
    options = {_spelling(name, dialect): value for name, value in given.items()}
    options = dialect.checked(options) if dialect.checked else options
    if not is_linear:
        options.setdefault(dialect.gap, 0.0)
    if math.isfinite(seconds):
        limit = dialect.from_seconds(seconds)
        options[dialect.time_limit] = min(limit, options.get(dialect.time_limit, limit))
    return {dialect.group: options} if dialect.group else options


def _spelling(name: str, dialect: Dialect) -> str:
    """To Gurobi, `time_limit` is `TimeLimit`. Under two spellings, our value could override the user's."""
    ours = {known.lower().replace("_", ""): known for known in (dialect.time_limit, dialect.gap)}
    return ours.get(name.lower().replace("_", ""), name)


@contextmanager
def _refusing_dropped_options(solver: str) -> Iterator[None]:
    """The warnings are recorded, not raised: CVXOPT goes on with an exception set, and then crashes."""
    with warnings.catch_warnings(record=True) as caught:
        warnings.filterwarnings("always", _DROPPED_OPTION)
        yield
    for warning in caught:
        if re.match(_DROPPED_OPTION, str(warning.message)):
            raise SolverError(f"{solver} would go on without an option: {warning.message}")
        warnings.warn_explicit(warning.message, warning.category, warning.filename, warning.lineno)


def _check_taken(solver: str, given: Options, dialect: Dialect, answer: Any) -> None:
    """Solvers cut 1.5 to 1, or move a number into their range, without a word."""
    for name, value in given.items():
        if dialect.read_back and isinstance(value, int | float) and name not in _CVXPY_KEYWORDS:
            taken = dialect.read_back(answer, _spelling(name, dialect))
            if _spelling(name, dialect) != dialect.time_limit and str(taken) != str(value) and taken != value:
                raise bad_value(solver, name, value, f"{taken} in its place")
