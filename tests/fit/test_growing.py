"""`--method grow`."""

import numpy as np
import polars as pl
import pytest

import committee_dsl as cmt
from tests.brute_force import Case, optimum
from tests.problems import DATA


@pytest.mark.parametrize("backend", ["highs", "scip"])
@pytest.mark.parametrize("seed", range(5))
def test_each_member_takes_the_most_rows_of_one_class(seed, backend):
    random = np.random.default_rng(seed)
    case = Case(random.integers(4, size=(14, 2)), np.arange(14) % 2 > 0, "m[1]")
    result = cmt.solve("target y = 1; members 3; logic seniority", case.table, method="grow", backend=backend)
    x, y = case.x, case.y
    for member in result.committee.members[:2]:
        pure = (
            Case(x, own, "m[1]", "maximize recall", bounds=[("specificity", ">=", "1")]) for own in (y, ~y)
        )
        most = max(own.y.sum() - optimum(own) for own in pure)
        taken = x @ [member.weights.get(name, 0) for name in ("x1", "x2")] + member.bias > 0
        assert (taken.sum(), len(set(y[taken]))) == (most, min(most, 1))
        x, y = x[~taken], y[~taken]
    assert result.errors == min(optimum(Case(x, own, "m[1]")) for own in (y, ~y))
    assert (result.status, result.bound) == ("feasible", None)


@pytest.mark.parametrize(
    "spec",
    [
        "conditions 3",
        "members 3; require features <= 2",
        "members 3; require terms <= 4",
        "members 3; cutoffs learned; require terms(m) <= 2",
        'members 3; require recall("Gentoo") >= 0.95',
        "members 3; weights integer -3..3",
    ],
)
def test_it_keeps_the_requirements_of_several_classes(spec):
    table = pl.read_csv(DATA / "penguins.csv")
    result = cmt.solve(f"target species; {spec}; logic seniority", table, method="grow", effort=1)
    assert all(check.holds for check in result.requirements)
    assert result.errors < 80


@pytest.mark.parametrize("spec", ["members 3; logic majority", "members 2; logic seniority; predict risk"])
def test_what_it_cannot_build_is_refused(spec):
    with pytest.raises(cmt.InputError, match="method grow"):
        cmt.solve(spec, DATA / "wedges.csv", method="grow")
