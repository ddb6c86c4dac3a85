"""Small programs whose answers are known without a solver."""

from dataclasses import replace
from itertools import product

import numpy as np

from committee_dsl.mip.builder import Linear, ProgramBuilder

NEVER = 120  # seconds that only a broken test waits out


def knapsack(offset=0.0, items=12, seed=0):
    """A program with two capacities, and its optimum by enumeration."""
    rng = np.random.default_rng(seed)
    values, weights = rng.integers(10, 60, items), rng.integers(5, 40, (2, items))
    capacities = weights.sum(axis=1) // 2
    builder = ProgramBuilder()
    take = builder.binaries("take", (items,))
    builder.rows("capacity", Linear.dot(take, weights), upper=capacities)
    choices = np.array(list(product((0, 1), repeat=items)))
    best = (choices @ values)[(choices @ weights.T <= capacities).all(axis=1)].max()
    return builder.minimise(Linear.dot(take, -values) + offset), offset - best


def every_kind_of_row():
    """Ranged, equal, free and empty rows; free, fixed and whole variables. Optimal at (3, -1.5, 1, -2)."""
    builder = ProgramBuilder()
    whole = Linear.of(builder.variables("whole", (), -np.inf, np.inf, integer=True))
    free = Linear.of(builder.variables("free", (), -np.inf, np.inf))
    fixed = Linear.of(builder.variables("e1", (), 1, 1, integer=True))
    debt = Linear.of(builder.variables("inf", (), -np.inf, -2))
    builder.rows("ranged", whole * 2 + fixed, lower=-5, upper=8.5)
    builder.rows("eq1", whole + free * 2, lower=0, upper=0)
    builder.rows("floor", debt - free, lower=-10, upper=20)
    builder.rows("loose", whole + debt)
    builder.rows("empty", whole * 0, lower=-1, upper=1)
    return builder.minimise(whole * -3 + free + fixed * 4 - debt + 100.25), 95.75


def diet():
    """A linear program with its optimum, 11.8, at (1.6, 1.2)."""
    builder = ProgramBuilder()
    amounts = builder.variables("amount", (2,), 0, np.inf)
    builder.rows("need", Linear.dot(amounts, [[1, 2], [3, 1]]), lower=[4, 6])
    return builder.minimise(Linear.dot(amounts, [2, 3]) + 5)


def odd_sum_of_evens():
    """Infeasible, though its relaxation is not."""
    builder = ProgramBuilder()
    x = builder.variables("x", (3,), 0, 5, integer=True)
    builder.rows("odd", Linear.dot(x, [2, 4, 6]), lower=7, upper=7)
    return builder.minimise(Linear.of(x))


def infeasible():
    rows, _ = every_kind_of_row()
    return {
        "parity": odd_sum_of_evens(),
        "linear": replace(diet(), upper=np.ones(2)),
        "crossed bounds": replace(diet(), upper=-np.ones(2)),
        "empty row": replace(rows, row_lower=np.r_[rows.row_lower[:-1], 0.5]),
    }


def noisy_plane(rows=900, offset=0.0):
    """The fewest errors of a plane on random labels: solutions are easy, and a proof is out of reach."""
    rng = np.random.default_rng(0)
    points = np.c_[rng.normal(size=(rows, 6)), np.ones(rows)] * rng.choice([-1, 1], (rows, 1))
    builder = ProgramBuilder()
    weights = builder.variables("w", (7,), -1, 1)
    wrong = Linear.of(builder.binaries("wrong", (rows,)))
    scores = Linear.dot(weights, points / np.abs(points).sum(axis=1, keepdims=True))
    builder.rows("side", scores + wrong * 1.001, lower=0.001)
    return builder.minimise(wrong.summed() + offset)


def market_split(offset=0.0):
    """A program whose one planted solution no solver finds in hours, and that solution."""
    rng = np.random.default_rng(0)
    shares, planted = rng.integers(0, 1000, (7, 60)), rng.integers(0, 2, 60).astype(float)
    builder = ProgramBuilder()
    x = builder.binaries("x", (60,))
    builder.rows("split", Linear.dot(x, shares), lower=shares @ planted, upper=shares @ planted)
    return builder.minimise(Linear.of(x).summed() + offset), planted
