"""CVXPY's other solvers. What needs a solver that is not installed is skipped."""

import os
import subprocess
import sys

import pytest
from cvxpy.reductions.solvers.defines import INSTALLED_MI_SOLVERS

from committee_dsl.errors import InputError
from committee_dsl.mip import Settings
from committee_dsl.mip.backends.cvxpy import DIALECTS, _with_limits
from committee_dsl.mip.registry import check_options, find_backend
from tests.mip import programs


def installed(solver):
    if solver not in INSTALLED_MI_SOLVERS:
        pytest.skip(f"{solver} is not installed")
    return find_backend(f"cvxpy:{solver}")


@pytest.mark.parametrize(
    ("solver", "option", "value"),
    [
        ("GLPK_MI", "no_such", 1),
        ("GLPK_MI", "it_lim", 3),
        ("GLPK_MI", "tm_lim", 1.5),
        ("GLPK_MI", "mip_gap", -1),
        ("GLPK_MI", "tol_int", 0),
        ("CBC", "presolve", "off"),
    ],
)
def test_option_that_would_be_dropped_is_refused_before_the_solver_sees_it(solver, option, value):
    with pytest.raises(InputError, match=option):
        _with_limits({option: value}, DIALECTS[solver], 10, is_linear=False)


def test_another_spelling_of_a_limit_is_not_overridden():
    options = _with_limits({"time_limit": 2, "mipgap": 0.1}, DIALECTS["GUROBI"], 10, is_linear=False)
    assert options == {"TimeLimit": 2, "MIPGap": 0.1}


@pytest.mark.parametrize(
    ("solver", "option", "value"),
    [
        ("XPRESS", "no_such", "1"),
        ("COPT", "RelGap", "-1"),
        ("GUROBI", "Threads", "1.5"),
        ("CPLEX", "mip.limits.nodes", "1.5"),
        ("GLPK_MI", "br_tech", "x"),
    ],
)
def test_option_that_a_solver_would_ignore_or_change_is_refused(solver, option, value):
    with pytest.raises(InputError, match=option):
        check_options(installed(solver), {option: value})


def test_xpress_takes_a_control_in_capitals():
    with pytest.raises(InputError, match="integer control"):
        check_options(installed("XPRESS"), {"MAXNODE": "abc"})


@pytest.mark.parametrize(
    ("solver", "options"),
    [
        ("SCIPY", {"disp": True}),
        ("COPT", {}),
        ("CBC", {"logLevel": 1}),
        ("GUROBI", {"OutputFlag": 1}),
        ("GLPK_MI", {"msg_lev": "GLP_MSG_ALL"}),
    ],
)
def test_no_banner_reaches_standard_output(solver, options, capfd):
    program, optimum = programs.knapsack()
    outcome = installed(solver).solve(program, Settings(options=options))
    assert program.objective(outcome.solution) == pytest.approx(optimum)
    assert capfd.readouterr().out == ""


@pytest.mark.skipif(os.name != "posix", reason="loads the C library")
def test_text_in_the_c_buffer_does_not_come_out_at_exit():
    script = """
import ctypes
from committee_dsl.mip.backends.builtin import stdout_to_stderr
print("before")
with stdout_to_stderr:
    with stdout_to_stderr:
        pass
    ctypes.CDLL(None).printf(b"banner")
print("after")
"""
    environment = os.environ | {"PYTHONUNBUFFERED": ""}
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, env=environment)
    assert (done.stdout, done.stderr) == (b"before\nafter\n", b"banner")
