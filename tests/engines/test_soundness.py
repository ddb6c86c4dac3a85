"""The prover on its own, with no search to hand it the answer."""

from concurrent.futures import ThreadPoolExecutor
from math import inf
from operator import call

import numpy as np
import pytest

import committee_dsl as cmt
from committee_dsl.compiler.tight import lower_tight
from committee_dsl.engines.proof import state, workers
from committee_dsl.engines.proof.prover import Prover
from committee_dsl.mip import Settings
from committee_dsl.mip.registry import find_backend
from tests.brute_force import optimum, random_case
from tests.problems import DATA, problem_of


def prove(problem, lanes=1, turn=1.0):
    """Start from no committee at all. Returns the best loss found, and the bound after each turn."""
    prover, loss, bounds = Prover.of(problem), inf, []
    with ThreadPoolExecutor(lanes) as pool:
        while not prover.exhausted:
            found, _ = prover.run(loss, lambda tasks: list(pool.map(call, tasks)), lanes, turn, by_work=True)
            loss = min([loss, *(s.loss for s in map(problem.quality, found) if not s.excess)])
            bounds.append(prover.bound)
            assert prover.work < 2
    return loss, bounds


def assert_proves(problem, best, **how):
    loss, bounds = prove(problem, **how)
    assert loss == pytest.approx(inf if best is None else best)
    assert bounds == sorted(bounds)
    assert bounds[-1] == pytest.approx(loss)


@pytest.mark.parametrize("requirements", [False, True])
@pytest.mark.parametrize("seed", range(200, 290))
def test_agrees_with_brute_force(seed, requirements):
    case = random_case(seed, requirements)
    case.fewest_features = False
    assert_proves(problem_of(case.spec, case.table), optimum(case))


@pytest.mark.parametrize("seed", range(300, 330))
def test_ties_that_rounding_has_blurred(seed):
    case = random_case(seed)
    best = optimum(case)
    case.x = (
        case.x * np.array([0.1, 1e-7 / 3, 7e8])[: case.x.shape[1]]
        + np.array([0.3, 0, -1e9])[: case.x.shape[1]]
    )
    assert_proves(problem_of(case.spec, case.table), best)


@pytest.mark.parametrize("seed", range(8))
def test_agrees_with_the_solvers_where_many_rows_share_a_plane(seed):
    random = np.random.default_rng(seed)
    x = random.integers(5, size=(30, 3)) * (random.random((30, 3)) < [1, 1, 0.4])
    table = {
        "a": x[:, 0],
        "b": x[:, 1],
        "c": x[:, 2],
        "y": (x @ [1, -1, 2] + random.normal(0, 2, 30) > 1) * 1,
    }
    problem = problem_of("members 1", table)
    outcome = find_backend(("highs", "scip")[seed % 2]).solve(lower_tight(problem).program, Settings())
    assert_proves(problem, round(outcome.bound))


@pytest.mark.parametrize("lanes", [1, 3])
def test_reaches_habermans_published_optimum_when_stopped_all_the_time(lanes, monkeypatch):
    monkeypatch.setattr(workers, "SLICE", 1e-5)
    assert_proves(problem_of("members 1", DATA / "haberman.csv"), 66, lanes=lanes, turn=2e-4)


def test_a_full_pool_hands_boxes_back_and_loses_none(monkeypatch):
    def one_frame(members, width, needs, totals):
        return state._per_goal(members, width, totals) * (needs + state.LANES)

    handed_back, give = [], workers.WorkQueue.give
    monkeypatch.setattr(state, "memory_size", one_frame)
    monkeypatch.setattr(
        workers.WorkQueue, "give", lambda pile, job, **k: (handed_back.append(job), give(pile, job, **k))
    )
    assert_proves(problem_of("members 1", DATA / "haberman.csv"), 66)
    assert any(handed_back)


@pytest.mark.parametrize("seed", range(6))
def test_the_linear_relaxation_hides_no_plane(seed):
    random = np.random.default_rng(seed)
    x, weights = random.normal(size=(120, 2)), random.integers(1, 4, 120)
    y = x @ [1, -0.5] + random.normal(0, 1.5, 120) > 0
    # Some best plane is nearly parallel to the line through two rows.
    first, second = np.triu_indices(120, 1)
    angles = np.arctan2(*(x[first] - x[second]).T)[:, None] + [-1e-9, 1e-9]
    order = np.argsort(np.column_stack([np.cos(angles.flat), -np.sin(angles.flat)]) @ x.T, axis=1)
    below = np.cumsum(np.where(y, weights, -weights)[order], axis=1)
    best = int(min(weights[~y].sum() + below.min(), weights[y].sum() - below.max()))
    problem = problem_of("members 1\nweigh rows by w", {"a": x[:, 0], "b": x[:, 1], "w": weights, "y": y * 1})
    assert_proves(problem, best)


def test_the_linear_relaxation_spares_work():
    table = cmt.read_table(DATA / "pima.csv")
    one, two = (
        Prover.of(problem_of(text, table))
        # A second member that the logic ignores leaves the same boxes, without the relaxation.
        for text in ("members 1", "members 2\nlogic m[1] or (m[1] and m[2])")
    )
    for prover in (one, two):
        while not prover.exhausted:
            prover.run(55, lambda tasks: list(map(call, tasks)), 1, 1.0, by_work=True)
    assert one.bound == two.bound == 55
    assert one.work < two.work / 1.5


def test_declines_what_it_cannot_finish():
    assert Prover.of(problem_of("members 3\nlogic majority", DATA / "pima.csv")) is None
    assert Prover.of(problem_of("members 6\nlogic parity", DATA / "wedges.csv")) is None
