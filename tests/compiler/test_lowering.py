"""The programs themselves, apart from any fit."""

from dataclasses import replace
from random import Random

import numpy as np
import pyscipopt
import pytest

import committee_dsl as cmt
from committee_dsl.compiler import lowered
from committee_dsl.compiler.tight import lower_tight
from committee_dsl.logic.circuit import vote_patterns
from committee_dsl.mip import Settings
from committee_dsl.mip.registry import find_backend
from committee_dsl.problem.problem import Candidate
from tests.brute_force import optimum, random_case
from tests.logic.random_logics import random_expression
from tests.problems import DATA, problem_of


@pytest.mark.parametrize("seed", range(60))
def test_the_rows_charge_exactly_what_the_logic_says(seed):
    """One row for each pattern of votes, planes that cast them, and each label in turn."""
    expression, meaning = random_expression(Random(seed), 4)
    votes, labels = vote_patterns(4).T, np.random.default_rng(seed).permutation(16) < 8
    for y in (labels, ~labels):
        table = {f"x{k}": 2.0 * votes[:, k] - 1 for k in range(4)} | {"y": y * 1}
        members = "\n".join(f"member {name} uses x{k}" for k, name in enumerate("abcd"))
        problem = problem_of(f"{members}\nlogic {renamed(expression)}", table)
        planes, program = problem.standardised(np.eye(4, 5)) / 4, lower_tight(problem).program
        lower, upper = program.lower.copy(), program.upper.copy()
        for name, values in (("a", planes[:, :-1]), ("b", planes[:, -1])):
            lower[program.variable_blocks[name].indices] = upper[program.variable_blocks[name].indices] = (
                values
            )
        outcome = find_backend("highs").solve(replace(program, lower=lower, upper=upper), Settings())
        assert program.objective(outcome.solution) == pytest.approx(
            (np.array([*map(meaning, votes.tolist())]) != y).sum()
        )


def renamed(expression):
    for number, name in enumerate("abcd", start=1):
        expression = expression.replace(f"m[{number}]", name)
    return expression


@pytest.mark.parametrize("seed", range(80))
def test_any_committee_within_the_restrictions_is_a_feasible_start(seed):
    case, random = random_case(seed, requirements=seed % 2), np.random.default_rng(seed)
    case.bounds, case.fewest_features = [], False
    problem = problem_of(case.spec, case.table)
    choices = tuple(random.random(problem.logic.choices) < 0.5)
    planes = (
        random.integers(-1, 2, problem.free.shape)
        if problem.restrictions.integral.any()
        else random.normal(size=problem.free.shape)
    )
    up, down = problem.signs(choices)
    planes[:, :-1] *= np.where(planes[:, :-1] > 0, up, down)
    planes[:, 0] *= not problem.restrictions.budgets
    candidate, tight = Candidate(planes * 1.0, choices), lower_tight(problem)
    start = tight.encode(candidate)
    assert tight.program.admits(start)
    assert tight.program.objective(start) == pytest.approx(problem.quality(candidate).loss)
    assert problem.quality(tight.decode(start)) == problem.quality(candidate)


def test_a_monotone_logic_takes_one_big_m_row_for_each_vote():
    program = cmt.compile("members 15\nlogic majority", DATA / "wedges.csv").program
    assert len(program.row_lower) == 200 * (15 + 1) + 14  # votes and a count for each row, and the symmetry


def test_the_papers_program_has_its_equations_row_for_row():
    program = cmt.compile("members 3\nlogic xor", DATA / "corners.csv", formulation="paper").program
    assert {name: block.shape for name, block in program.row_blocks.items()} == {
        **dict.fromkeys(["eq1", "eq2", "eq3"], (4, 3)),
        **dict.fromkeys(["eq4", "eq5", "eq6", "eq7_low", "eq7_high", "eq8", "eq9"], (2,)),
        "eq10": (2, 3),
    }
    assert set(program.row_upper[program.row_blocks["eq3"].indices].flat) == {100}
    assert set(program.row_lower[program.row_blocks["eq10"].indices].flat) == {0.1}


@pytest.mark.parametrize("suffix", ["lp", "mps"])
@pytest.mark.parametrize(("seed", "requirements"), [(1, False), (2, False), (3, True), (7, True)])
def test_scip_reads_an_exported_file_to_the_same_optimum(seed, requirements, suffix, tmp_path):
    case = random_case(seed, requirements)
    case.fewest_features = False
    cmt.compile(case.spec, case.table).program.write(tmp_path / f"program.{suffix}")
    model = pyscipopt.Model()
    model.hideOutput()
    model.readProblem(str(tmp_path / f"program.{suffix}"))
    model.optimize()
    assert (model.getObjVal() if model.getNSols() else None) == pytest.approx(optimum(case))


@pytest.mark.parametrize("call", [cmt.compile, lambda *inputs: cmt.solve(*inputs, method="mip")])
def test_a_program_past_the_limit_is_refused_with_its_size_and_the_way_out(call, monkeypatch):
    monkeypatch.setattr(lowered, "MAX_COEFFICIENTS", 1000)
    with pytest.raises(cmt.InputError, match=r"about [\d,]+ coefficients.*use the default method"):
        call("members 2\nlogic xor", DATA / "wedges.csv")
