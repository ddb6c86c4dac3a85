"""A conflict never cuts off a committee, and its bound is never above the optimum."""

from dataclasses import replace
from math import inf

import numpy as np
import pytest

import committee_dsl as cmt
from benchmarks.tables import planted
from committee_dsl.compiler.conflicts import SignedRows
from committee_dsl.compiler.covering import Covering, conflicts_of
from committee_dsl.mip import Settings
from committee_dsl.mip.registry import find_backend
from tests.brute_force import optimum, random_case
from tests.problems import DATA, problem_of

CONVEX = ["m[1]", "m[1]", "unanimity", "not unanimity", "m[1] and not m[2]"]


def convex_case(seed):
    """With ties, and often whole weights, sign rules, budgets and bounds on metrics."""
    case = random_case(seed, requirements=seed % 4 > 0)
    case.logic, case.fewest_features = CONVEX[seed % 5], False
    return case


def solved(program):
    outcome = find_backend("highs").solve(program, Settings())
    return None if outcome.solution is None else program.objective(outcome.solution)


@pytest.mark.parametrize("seed", range(100))
def test_the_program_and_the_bound_agree_with_enumeration(seed):
    case = convex_case(seed)
    best, problem = optimum(case), problem_of(case.spec, case.table)
    assert solved(cmt.compile(case.spec, case.table).program) == pytest.approx(best, abs=1e-4)
    if signed := SignedRows.of(problem):
        covering = Covering(problem, signed)
        while covering.bound < covering.least_seen and not covering.is_stuck:
            covering.step()
        assert covering.bound <= (inf if best is None else best + 1e-9)
        if case.logic == "m[1]" and not (case.whole or case.budget or case.first_budget):
            assert covering.bound == pytest.approx(inf if best is None else best)


@pytest.mark.parametrize("seed", range(15))
def test_no_committee_gets_a_conflicts_rows_right(seed):
    case = convex_case(seed)
    conflicts = conflicts_of(problem_of(case.spec, case.table), 0.02, lambda: True) or []
    program = cmt.compile(case.spec, case.table, conflicts=False).program
    slacks = np.concatenate([own.indices for name, own in program.variable_blocks.items() if name in "dg"])
    for rows in conflicts[:8]:
        upper = program.upper.copy()
        upper[slacks[rows]] = 0
        assert solved(replace(program, upper=upper)) is None


def test_they_raise_the_relaxation_and_repeat():
    plain, cut, again = (
        cmt.compile("members 1", DATA / "haberman.csv", conflicts=own).program for own in (False, True, True)
    )
    bounds = [solved(replace(own, integer=own.integer & False)) for own in (plain, cut)]
    assert bounds[0] < 7 < 55 < bounds[1] <= 66
    assert np.array_equal(cut.columns, again.columns)


@pytest.mark.parametrize("more", ["members 1", "member a = x1 > 1; member b; logic a or b"])
def test_the_default_method_proves_a_wide_table(more):
    table = planted("members 1", 300, 20, 8, seed=1)
    result = cmt.solve(f'target label = "yes"; {more}', table, effort=60, threads=1)
    assert (result.status, result.proved_by, result.margin) == ("optimal", "prover", 1e-10)
    assert result.errors > 0


def test_far_rows_at_both_ends_of_a_column_are_no_conflict():
    table = {"x": [*range(20), 18, 19], "far": [*np.arange(20) % 7, 1e10, -1e10], "y": [0] * 10 + [1] * 12}
    assert conflicts_of(problem_of("target y = 1; members 1", table), 0.1, lambda: True) == []
