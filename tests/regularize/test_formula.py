"""The formula, the program and the search must all mean the same loss."""

from dataclasses import replace
from itertools import product

import numpy as np
import polars as pl
import pytest

import committee_dsl as cmt
from committee_dsl.compiler.hinge import lower_hinge
from committee_dsl.encoding.dataset import prepare
from committee_dsl.fit.posing import pose_spec
from committee_dsl.mip.backend import Settings
from committee_dsl.mip.registry import find_backend
from committee_dsl.problem.losses import margins_of
from committee_dsl.problem.problem import Candidate, Problem

LOGICS = [
    "members 1",
    "members 2\nlogic unanimity",
    "members 2\nlogic xor",
    "members 3\nlogic majority",
    "members 3\nlogic not xor",
    "members 2\nlogic seniority",
    "members 2\nlogic learned",
    "members 3\nlogic if m[1] then m[2] else not m[3]",
    "members 4\nlogic parity",
]


def tiny(rows: int = 9, seed: int = 0) -> pl.DataFrame:
    """A wedge with one wrong label, and two equal rows of opposite classes."""
    x = np.random.default_rng(seed).normal(size=(rows, 2)).round(1)
    y = x[:, 0] > np.abs(x[:, 1]) - 0.8
    x[1], y[1], y[2] = x[0], not y[0], not y[2]
    return pl.DataFrame({"a": x[:, 0], "b": x[:, 1], "w": 1 + np.arange(rows) % 3, "y": y.astype(int)})


def problem_of(text: str, frame: pl.DataFrame) -> Problem:
    spec = cmt.parse(text)
    return pose_spec(spec, prepare(spec.schema, cmt.read_table(frame))).problem


@pytest.mark.parametrize("logic", LOGICS)
def test_a_margin_is_the_least_move_that_changes_the_decision(logic: str) -> None:
    problem, random = problem_of(f"{logic}\nregularize 1", tiny(30)), np.random.default_rng(1)
    patterns = np.array(list(product([False, True], repeat=problem.members))).T
    for _ in range(10):
        choices = tuple((random.random(problem.logic.choices) < 0.5).tolist())
        candidate = Candidate(random.normal(size=problem.free.shape), choices)
        decisions = problem.logic.decide(patterns, choices)
        for scores, margin in zip(
            problem.z @ candidate.planes.T, margins_of(problem, candidate), strict=True
        ):
            moves = (np.abs(scores)[:, None] * (patterns != (scores > 0)[:, None])).max(axis=0)
            to_no, to_yes = (moves[decisions == side].min(initial=np.inf) for side in (False, True))
            assert margin == pytest.approx(to_no - to_yes)


def test_the_loss_is_the_written_formula() -> None:
    frame = pl.DataFrame({"a": [-2, -1, 0, 1, 10], "y": [0, 1, 0, 1, 0]})
    problem = problem_of("target y = 1\nmembers 1\nminimize cost(fp = 1, fn = 6)\nregularize 0.5", frame)
    # The median is 0 and the median deviation 1, so the scores are -1, -0.5, 0, 0.5 and 5.
    rows = 1 * 0 + 6 * 1.5 + 1 * 1 + 6 * 0.5 + 1 * 3
    penalty = 0.5 * (3 * 1 + 2 * 6) / 5 * 0.5
    assert problem.loss.value(problem, Candidate(np.array([[0.5, 0.0]]))) == pytest.approx(rows + penalty)


@pytest.mark.parametrize(
    "text",
    [
        *(f"ignore w\n{logic}" for logic in LOGICS[:3]),
        "ignore w\nmembers 2\nlogic seniority",
        "weigh rows by w\nmembers 1\nmaximize auc",
        "ignore w\nmembers 2\nlogic any\nrequire features <= 1",
        "ignore w\nmembers 1\nrequire decreasing a",
        "ignore w\nmember p = b < 0\nmember q\nlogic p or q",
        "ignore w\nmembers 1\nrequire recall >= 1",
    ],
)
def test_the_program_and_the_search_reach_the_same_recounted_optimum(text: str) -> None:
    text, frame = f"{text}\nregularize 0.4", tiny()
    problem = problem_of(text, frame)
    lowered = lower_hinge(problem)
    outcome = find_backend("highs").solve(lowered.program, Settings(time_limit=60))
    assert outcome.stopped == "optimal"
    assert outcome.solution is not None
    optimum = lowered.program.objective(outcome.solution)
    assert problem.quality(lowered.decode(outcome.solution)) == (0, pytest.approx(optimum, abs=1e-3))

    found = cmt.solve(text, frame, effort=1, threads=1)
    assert optimum - 2e-3 <= found.loss <= 1.01 * optimum
    assert found.status == "feasible"


@pytest.mark.parametrize("logic", LOGICS)
def test_the_program_charges_any_fixed_committee_what_the_formula_does(logic: str) -> None:
    problem, random = problem_of(f"ignore w\n{logic}\nregularize 0.4", tiny()), np.random.default_rng(2)
    program = lower_hinge(problem).program
    planes = 2 * random.normal(size=problem.free.shape)
    planes[:, -1].sort()  # the order that the program asks of members that can trade places
    choices = random.random(problem.logic.choices) < 0.5
    lower, upper = program.lower.copy(), program.upper.copy()
    for name, values in (("a", planes[:, :-1]), ("b", planes[:, -1]), ("choice", choices))[
        : 2 + bool(len(choices))
    ]:
        place = program.variable_blocks[name].indices
        lower[place] = upper[place] = values
    outcome = find_backend("highs").solve(replace(program, lower=lower, upper=upper), Settings(time_limit=60))
    assert outcome.solution is not None
    expected = problem.loss.value(problem, Candidate(planes, tuple(choices.tolist())))
    assert program.objective(outcome.solution) == pytest.approx(expected, abs=1e-3)


def test_a_solver_s_bound_is_kept_only_where_it_holds_for_the_formula() -> None:
    plain = cmt.solve("ignore w\nmembers 1\nregularize 0.4", tiny(), method="mip")
    assert 0.99 * plain.loss <= plain.bound <= plain.loss
    corners = cmt.solve("members 2\nlogic xor\nregularize 0.1", "specs/data/corners.csv", method="mip")
    assert 0.399 < corners.bound <= corners.loss == pytest.approx(0.4)
    for extra in ("regularize 0.4\nrequire recall >= 1", "regularize 0.0001"):
        assert lower_hinge(problem_of(f"ignore w\nmembers 1\n{extra}", tiny())).margin is None
