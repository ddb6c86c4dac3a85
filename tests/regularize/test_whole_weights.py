"""The hinge loss over whole weights: the search and the back ends against enumeration."""

from dataclasses import replace
from functools import cache
from itertools import product

import numpy as np
import polars as pl
import pytest

import committee_dsl as cmt
from committee_dsl.compiler.hinge import lower_hinge
from committee_dsl.engines.ledger import Ledger
from committee_dsl.engines.search.context import Individual, SearchContext
from committee_dsl.engines.search.lattice import on_lattice
from committee_dsl.engines.search.population import Population
from committee_dsl.mip.backend import Settings
from committee_dsl.mip.registry import find_backend
from committee_dsl.problem.losses import CAP, Hinge
from committee_dsl.problem.problem import Candidate, Problem
from tests.problems import problem_of

TWO, THREE = "target y = 1\nignore level\n", "target level\nignore y\n"
ONE_OF_EACH = "member p uses a\nmember q uses b\nweights integer -1..1\n"
CASES = [
    TWO + "members 1\nweights integer -2..2",
    TWO + "members 1\nweights integer 0..2\nminimize cost(fp = 1, fn = 3)",
    TWO + "members 1\nweights integer -2..2\nrequire recall >= 1\nrequire specificity >= 0.3",
    TWO + "members 1\nweights integer -2..2\nrequire terms <= 1",
    TWO + "member p uses a\ncutoffs learned\nweights integer 0..2\nrequire terms <= 2",
    TWO + "member p = b < 0\nmember q\nlogic p or q\nweights integer -2..2",
    TWO + ONE_OF_EACH + "logic xor",
    TWO + ONE_OF_EACH + "logic unanimity\nrequire recall >= 0.8",
    "target level ordered 0, 1, 2\nignore y\nmember p uses a\nweights integer -2..2\nminimize distance",
    THREE + ONE_OF_EACH + "logic seniority",
]


def posed(text: str, strength: float, step: float = 1) -> Problem:
    random = np.random.default_rng(CASES.index(text))
    a, b = random.integers(-1, 3, (2, 16))
    noisy = 2 * a - b + random.normal(size=16)
    low, high = np.quantile(noisy, [0.35, 0.65])
    columns = {"a": a * step, "b": b * step, "y": 1 * (noisy > low), "level": np.digitize(noisy, [low, high])}
    return replace(problem_of(text, pl.DataFrame(columns)), loss=Hinge(strength))


@cache
def enumerated(text: str, strength: float, step: float) -> float:
    problem = posed(text, strength, step)
    low, high = (end * problem.restrictions.allowed for end in problem.restrictions.ends(0))
    options = [[plane] for plane in problem.with_fixed(np.zeros(problem.free.shape))]
    for k in problem.fitted:
        options[k] = [
            [*weights, bias]
            for weights in product(*map(np.arange, low[k], high[k] + 1))
            for reach in [np.ceil(np.abs(problem.z[:, :-1] @ weights).max()) + CAP - 1]
            for bias in np.arange(-reach, reach + 1)
        ]
    classes = range(problem.logic.classes)
    committees = product(product(*options), product(classes, repeat=problem.logic.choices))
    candidates = [Candidate(np.array(planes), choices) for planes, choices in committees]
    candidates.sort(key=lambda candidate: problem.loss.value(problem, candidate))
    return next(quality.loss for quality in map(problem.quality, candidates) if not quality.excess)


SETTINGS = [(text, 0.5, 1) for text in CASES] + [
    (CASES[0], 0.1, 0.7),
    (CASES[2], 30, 1),
    (CASES[6], 0.2, 1.5),
]


@pytest.mark.parametrize("settings", SETTINGS)
def test_the_search_reaches_the_optimum(settings) -> None:
    problem, optimum = posed(*settings), enumerated(*settings)
    population, ledger = Population(problem, 0), Ledger(problem)
    for _ in range(60):
        if ledger.loss > optimum + 1e-9 and (found := population.admit(population.next_task()())):
            ledger.offer(found, "search")
    assert ledger.loss == pytest.approx(optimum)
    assert (ledger.best.planes == ledger.best.planes.round()).all()


@pytest.mark.parametrize(
    ("settings", "backend"), [*product(SETTINGS[:-1], ["highs"]), *product(SETTINGS[1:6], ["scip"])]
)
def test_the_program_has_the_same_optimum(settings, backend: str) -> None:
    problem, optimum = posed(*settings), enumerated(*settings)
    lowered = lower_hinge(problem)
    outcome = find_backend(backend).solve(lowered.program, Settings(time_limit=60))
    assert (outcome.stopped, lowered.margin) == ("optimal", 0)
    assert lowered.program.objective(outcome.solution) == pytest.approx(optimum, abs=1e-4)
    assert problem.quality(lowered.decode(outcome.solution)) == (0, pytest.approx(optimum))


@pytest.mark.parametrize("step", [0.37, 1000])
@pytest.mark.parametrize("text", [CASES[0], CASES[5], CASES[6], CASES[8], CASES[9]])
def test_the_walk_keeps_the_true_loss(text: str, step: float) -> None:
    problem, random = posed(text, 0.5, step), np.random.default_rng(0)
    planes, choices = random.normal(size=problem.free.shape), tuple(range(problem.logic.choices))
    start = Individual(planes, choices, problem.restrictions.allowed, np.zeros(0))
    whole = on_lattice(SearchContext(problem), start, 30, random)
    loss = problem.costs.least + whole.energy * problem.costs.typical
    assert problem.quality(whole.candidate) == (0, pytest.approx(loss, abs=1e-3))


def test_large_values_leave_the_program_without_a_bound() -> None:
    lowered = lower_hinge(posed(CASES[0], 0.5, 1e5))
    assert lowered.margin is None
    assert "whole weights on such large values" in lowered.why_no_bound


def test_the_penalty_is_on_the_standardised_weights() -> None:
    table = pl.DataFrame({"x": [0, 10, 20, 30, 40], "y": [0, 0, 1, 1, 1]})
    result = cmt.solve("target y = 1; members 1; weights integer -2..2; regularize 0.05", table, effort=0.1)
    assert (result.errors, result.committee.members[0].weights) == (0, {"x": 1})
    assert result.loss == pytest.approx(0.05 * 10)  # the median distance from the median
