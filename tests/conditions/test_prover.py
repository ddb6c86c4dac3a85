"""The prover for conditions on its own, with no search to hand it the answer."""

from concurrent.futures import ThreadPoolExecutor
from math import inf
from operator import call

import pytest

import committee_dsl as cmt
from committee_dsl.engines.conditions import bitsets
from committee_dsl.engines.conditions import prover as module
from committee_dsl.engines.conditions.methods import IntervalMethod, TreeMethod
from committee_dsl.engines.conditions.prover import ConditionsProver
from committee_dsl.engines.conditions.ranks import RankedColumns
from committee_dsl.engines.options import Options
from committee_dsl.engines.schedule import stages_for
from tests.brute_force import optimum, random_conditions
from tests.conditions.enumeration import best_tree, built, enumerated, logic_of, varied
from tests.problems import DATA, problem_of


def assert_proves(problem, best, loss=inf, prover=None, workers=1, turn=1.0, in_reach=True):
    """`loss` is the incumbent's. Returns the bound after each turn."""
    prover, bounds = prover or ConditionsProver.of(problem, workers), []
    with ThreadPoolExecutor(workers) as pool:

        def run_all(tasks):
            return list((pool.map if workers > 1 else map)(call, tasks))

        while not prover.exhausted:
            found, _ = prover.run(loss, run_all, workers, turn, by_work=True, in_reach=in_reach)
            if found:
                excess, lower = problem.quality(found)
                assert not excess
                assert lower < loss
                loss = lower
            bounds.append(prover.bound)
    assert bounds == sorted(bounds)
    assert [loss, prover.bound] == pytest.approx([best, best])
    return bounds


@pytest.mark.parametrize("seed", range(100, 160))
def test_agrees_with_brute_force(seed):
    case = random_conditions(seed, requirements=seed % 3)
    case.fewest_features, case.conditions = False, 3
    problem, best = problem_of(case.spec, case.table), optimum(case)
    assert module.ConditionsProverStage in stages_for(Options(), problem)
    assert_proves(problem, inf if best is None else best)
    if best is not None:
        assert_proves(problem, best, loss=best + problem.loss_step)


@pytest.mark.parametrize("seed", range(112))
def test_agrees_with_enumeration_for_any_number_of_decisions(seed):
    problem = varied(seed, rows=(30, 90)[seed % 3 == 0])
    best = enumerated(problem)
    assert_proves(problem, best, loss=(inf, best + 1, best + 9)[seed // 16 % 3])


@pytest.mark.parametrize("classes", [2, 3, 4])
@pytest.mark.parametrize(("members", "levels"), [(3, (60, 40, 9, 2)), (7, (12, 9, 2)), (15, (3, 2, 2, 2))])
@pytest.mark.parametrize("plain", [True, False])
def test_trees_agree_with_plain_recursion(members, levels, classes, plain):
    problem = built(logic_of("tree", members, classes), classes, 200, levels, signs=not plain, real=not plain)
    best = best_tree(problem)
    assert_proves(problem, best)
    assert_proves(problem, best, loss=best + 1, workers=3)


@pytest.mark.parametrize("seed", range(6))
def test_the_two_methods_agree_on_many_thresholds(seed, monkeypatch):
    monkeypatch.setattr(bitsets, "TABLE_BYTES", 1e4)  # so that most sets are made from a neighbour
    logic = logic_of(
        ("c[1] and (c[2] or not c[3])", "if c[1] then c[2] else c[3]", "seniority")[seed % 3], 3, 2
    )
    problem = built(logic, seed, 400, (300, 100, 30), real=seed > 2)
    by_tree, columns = ConditionsProver.of(problem, 1), RankedColumns(problem)
    found, _ = by_tree.run(inf, lambda tasks: list(map(call, tasks)), 1, 1.0, by_work=True)
    assert isinstance(by_tree.method, TreeMethod)
    assert by_tree.exhausted
    assert_proves(
        problem, problem.quality(found).loss, prover=ConditionsProver(columns, IntervalMethod(columns))
    )


@pytest.mark.parametrize("workers", [1, 3])
@pytest.mark.parametrize("name", ["tree", "majority"])
def test_the_bound_climbs_and_holds_when_stopped_all_the_time(name, workers, monkeypatch):
    monkeypatch.setattr(module, "SLICE", 1e-6)
    monkeypatch.setattr(module, "HEAD_START", 0)
    problem = built(logic_of(name, 3, 2), 1, 150, (9, 7, 4))
    best = enumerated(problem)
    bounds = assert_proves(problem, best, best + 2, workers=workers, turn=1e-4, in_reach=False)
    assert any(problem.costs.least < bound < best for bound in bounds)


@pytest.mark.parametrize(
    ("text", "method"),
    [
        ("logic if c[2] then c[1] else not c[3]", TreeMethod),
        ("logic seniority", TreeMethod),
        ("logic majority", IntervalMethod),
        ("logic learned", IntervalMethod),
        ("logic tree\nrequire recall >= 0.9", IntervalMethod),
        ("logic tree\nrequire features <= 2", IntervalMethod),
    ],
)
def test_subtrees_are_solved_apart_only_where_nothing_ties_them(text, method):
    problem = problem_of(f'target outcome = "died"\nconditions 3\n{text}', DATA / "haberman.csv")
    assert isinstance(ConditionsProver.of(problem, 1).method, method)


def test_a_fit_proves_the_optimum_that_contree_finds_on_pima():
    result = cmt.solve("conditions 3\nlogic tree", DATA / "pima.csv", effort=4)
    assert (result.status, result.loss, result.margin) == ("optimal", 171, 0)
