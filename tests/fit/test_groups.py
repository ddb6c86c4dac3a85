"""Requirements on groups and costs from columns, against an enumeration of every split of a small grid."""

from itertools import product

import numpy as np
import pytest

import committee_dsl as cmt
from tests.fit.test_several_classes import GRID, METHODS, rate, scores, votes


def table(seed, rows=30):
    """Equal rows fall in different groups, with different amounts."""
    random = np.random.default_rng(seed)
    cell, g = random.integers(len(GRID), size=rows), np.arange(rows) % 3
    y = (GRID[cell].sum(axis=1) + g + random.normal(0, 1.5, rows) > 3) & (np.arange(rows) > 5) | (
        np.arange(rows) < 3
    )
    return {
        "a": GRID[cell, 0],
        "b": GRID[cell, 1],
        "g": g,
        "amount": random.integers(1, 9, rows),
        "y": y * 1,
    }, cell


def by_group(hits, among, t):
    return np.array([rate(hits & among & (t["g"] == g), among & (t["g"] == g)) for g in range(3)])


LOSSES = {
    "": lambda said, t: said != t["y"],
    "minimize cost(fp = 3, fn = amount)": lambda said, t: (said != t["y"]) * np.where(t["y"], t["amount"], 3),
    "minimize cost(fp = amount / 2, fn = 1 + a)": lambda said, t: (
        (said != t["y"]) * np.where(t["y"], 1 + t["a"], t["amount"] / 2)
    ),
}
BOUNDS = {
    "recall >= 0.7 for each g": lambda said, t: by_group(said, t["y"] == 1, t).min(axis=0) >= 0.7,
    "gap(positive_rate) <= 0.15 between g": lambda said, t: np.ptp(by_group(said, True, t), axis=0) <= 0.15,
    "gap(specificity) < 0.21 between g": lambda said, t: (
        np.ptp(by_group(~said, t["y"] == 0, t), axis=0) < 0.21
    ),
    "recall >= 1 where amount >= 5": lambda said, t: said[:, (t["y"] == 1) & (t["amount"] >= 5)].all(axis=1),
}
ONE, CONDITION = votes(scores(4)), votes(scores(1, terms=1))
FORMS = {
    "members 1": ONE,
    "members 2; logic xor": (ONE[:, None] ^ ONE).reshape(-1, len(GRID)),
    "conditions 2; logic any": (CONDITION[:, None] | CONDITION).reshape(-1, len(GRID)),
    "members 1; weights integer -1..1": votes(scores(1)),
}


@pytest.mark.parametrize(("seed", "case"), list(enumerate(product(FORMS, BOUNDS))))
def test_every_method_reaches_the_optimum(seed, case):
    (form, bound), loss, (t, cell) = case, list(LOSSES)[seed % 3], table(seed)
    said = FORMS[form][:, cell]
    best = LOSSES[loss](said, t).sum(axis=1)[BOUNDS[bound](said, t)].min()
    for options in METHODS[0], METHODS[1 + (seed + seed // 4) % 4]:
        result = cmt.solve(f"target y = 1; features a, b; {form}; {loss}; require {bound}", t, **options)
        called = result.committee.predict(t)[None] == 1
        assert BOUNDS[bound](called, t).all()
        assert result.loss == LOSSES[loss](called, t).sum() == best
        assert result.status == "optimal" or options.get("method") == "search"


@pytest.mark.parametrize("form", ["regularize 1", "predict risk", "cutoffs learned; require terms <= 5"])
def test_a_gap_steers_a_smooth_fit_without_making_it_constant(form):
    random = np.random.default_rng(0)
    g = random.random(3000) < 0.4
    x = random.normal(size=3000) + g
    t = {"x": x, "g": np.where(g, "p", "q"), "y": (3 * x + random.logistic(size=3000) > 1) * 1}
    fair = np.where(g, x > 1, x > 0)
    spec = f"target y = 1; features x, g; members 1; {form}; require gap(positive_rate) <= 0.03 between g"
    said = cmt.solve(spec, t, effort=0.5).committee.predict(t)
    assert abs(said[g].mean() - said[~g].mean()) <= 0.03
    assert (said != t["y"]).sum() <= 1.1 * (fair != t["y"]).sum()


@pytest.mark.parametrize(
    ("change", "statement", "message"),
    [
        ({"g": [0] * 29 + [None]}, "require recall >= 0.5 for each g", "row 30.*group is missing"),
        ({"g": [0] * 4 + [1] + [0] * 25}, "require recall >= 0.5 for each g", 'group "1".*no positive row'),
        ({"amount": [1] * 29 + [-1]}, "minimize cost(fp = 1, fn = amount)", "row 30.*negative"),
        ({"amount": [1] * 29 + [None]}, "minimize cost(fp = 1, fn = amount)", "row 30.*missing"),
        ({}, "require recall >= 0.5 where amount > 99", "no .*row"),
    ],
)
def test_a_group_or_a_cost_that_cannot_be_judged_is_named(change, statement, message):
    with pytest.raises(cmt.DataError, match=message):
        cmt.solve(f"target y = 1; features a, b; members 1; {statement}", table(0)[0] | change)


def test_too_many_groups_are_refused():
    t = {"x": range(120), "g": [row // 2 for row in range(120)], "y": [0, 1] * 60}
    with pytest.raises(cmt.DataError, match=r"60 values.*50 groups"):
        cmt.solve("target y = 1; members 1; require recall >= 0.5 for each g", t)


def test_the_group_that_stands_in_the_way_is_named():
    t = {"x": [1, 2, 3, 4, 1, 4], "g": list("ppppqq"), "y": [0, 0, 1, 1, 1, 0]}
    result = cmt.solve("target y = 1; features x; members 1; require accuracy >= 0.9 for each g", t)
    assert result.status == "infeasible"
    assert '"q"' in result.shortfall or '"p"' in result.shortfall


@pytest.mark.parametrize("seed", range(3))
def test_a_short_search_meets_ten_floors_about_as_cheaply_as_a_scan_of_the_true_weights(seed):
    """Positives grow rare from group to group, so the floors differ widely in what they cost."""
    random = np.random.default_rng(seed)
    x, g = random.standard_normal((4000, 12)), np.arange(4000) % 10
    x[:, -1], signal = g / 9 + random.normal(0, 0.02, 4000), x[:, :4].sum(axis=1)
    y = signal - 6 * x[:, -1] + random.normal(0, 1, 4000) > -1
    scanned = (
        signal - slope * x[:, -1] > cut
        for slope, cut in product(np.arange(0, 7, 0.25), np.arange(-3, 1, 0.1))
    )
    least = min(
        (said != y).sum() for said in scanned if (np.bincount(g, said & y) >= 0.75 * np.bincount(g, y)).all()
    )
    columns = {f"x{j}": x[:, j] for j in range(12)} | {"g": g, "y": y * 1}
    spec = "ignore g\nmembers 1\nrequire recall >= 0.75 for each g"
    assert cmt.solve(spec, columns, effort=0.1, method="search").errors <= 1.1 * least
