"""Each limit has its own multiplier, and in annealing its own price."""

import numpy as np
import pytest

from committee_dsl.engines.search import penalty
from committee_dsl.problem.losses import mean_cost, priced_costs
from committee_dsl.problem.multipliers import DualAscent, first_multipliers
from tests.problems import problem_of

TABLE = {"x": list(range(200)), "late": ["a", "b"] * 100, "y": [int(row % 3 == 0) for row in range(200)]}
SPEC = """
members 1
require recall >= 0.6
require specificity >= 0.01
require gap(positive_rate) <= 0.9 between late
"""


def test_dual_ascent_finds_the_multiplier_of_the_limit_that_binds():
    problem = problem_of(SPEC, TABLE)
    ascent = DualAscent(problem.limits, first_multipliers(problem.limits, 2.0), 0.5)
    assert ascent.multipliers.tolist() == [2, 2, 0, 0]
    # A stand-in for a fit: the higher the multiplier of recall, the more rows are called positive.
    risks = np.linspace(0, 1, len(problem.x))
    for _ in range(60):
        cut = 1 / (1 + ascent.multipliers[0])
        ascent.update(risks > cut)
    assert ascent.multipliers[1:].tolist() == [0, 0, 0]
    recall = problem.limits[0]
    totals = [recall.costs.total(risks > cut + nudge) for nudge in (-1e-3, 1e-3)]
    assert totals[0] <= recall.cap < totals[1]


def test_priced_costs_add_up_to_the_lagrangian():
    problem, random = problem_of(SPEC, TABLE), np.random.default_rng(0)
    multipliers, decisions = random.random(4), random.integers(2, size=len(problem.x))
    loss, *used = (costs.total(decisions) for costs in problem.totals)
    total = priced_costs(problem, multipliers)[decisions, range(len(decisions))].sum()
    assert total == pytest.approx(loss / mean_cost(problem) + multipliers @ used)


def test_only_a_broken_limit_is_paid_for_and_gets_dearer():
    totals, caps, prices = np.array([10.0, 7, 3]), np.array([0.0, 5, 4]), np.array([1.0, 3, 8])
    assert penalty.priced_energy.py_func(totals, caps, prices) == 10 + 3 * 2
    penalty.reprice.py_func(totals, caps, prices, 2.0)
    assert prices.tolist() == [1, 6, 4]
