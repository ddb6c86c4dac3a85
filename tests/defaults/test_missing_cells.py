"""On a card, a missing cell gets its points from the outcomes of such rows."""

from itertools import product

import numpy as np
import polars as pl
import pytest

import committee_dsl as cmt
from tests.defaults.tables import CARD, LINE, fit, patients, terms
from tests.export.databases import run

CODES = "missing values -7, -8; require terms <= 1\n"
KINDS = [-7, -8, None]


def coded(sides, kinds=KINDS, rows=1500):
    """The risk is 0.85 from 30 up, and 0.1 below. The median is far above 30."""
    random = np.random.default_rng(0)
    x, kind = random.integers(0, 100, rows), random.integers(-5, len(kinds), rows)
    is_high = np.where(kind < 0, x >= 30, np.array(sides)[kind.clip(min=0)])
    cells = [int(own) if at < 0 else kinds[at] for own, at in zip(x, kind, strict=True)]
    return pl.DataFrame({"x": cells, "y": (random.random(rows) < np.where(is_high, 0.85, 0.1)) * 1})


@pytest.mark.parametrize("sides", list(product((0, 1), repeat=3)))
def test_one_cut_off_takes_each_kind_to_its_own_side(sides):
    table, probe = coded(sides), {"x": [*KINDS, 10, 60]}
    committee = fit(CARD + CODES, table).committee
    risks = committee.predict_risk(probe)
    assert risks.tolist() == np.where([*sides, 0, 1], risks[-1], risks[-2]).tolist()
    assert risks[-2] < 0.2 < 0.8 < risks[-1]
    np.testing.assert_allclose(fit(committee.export("spec"), table).committee.predict_risk(probe), risks)
    np.testing.assert_allclose(run("sqlite", committee.export("sql", dialect="sqlite"), probe)["risk"], risks)
    [key] = committee.members[0].weights
    typed = fit(f"target y = 1; missing values -7, -8; member m {{ 1 if {key} }} >= 1", table).committee
    assert typed.predict(probe).tolist() == [*sides, 0, 1]


@pytest.mark.parametrize("options", [{}, {"method": "mip"}, {"method": "mip", "backend": "scip"}])
@pytest.mark.parametrize("weights", ["", "weights integer 0..1"])
def test_the_prover_and_the_solvers_have_the_same_choice(options, weights):
    table = {"x": [1, 2, 3, 4, 5, 6, -7, None] * 2, "y": [1, 1, 0, 0, 0, 0, 1, 0] * 2}
    result = fit(f"{LINE}cutoffs learned; {CODES}{weights}", table, effort=None, **options)
    assert (result.errors, result.status) == (0, "optimal")


@pytest.mark.parametrize(("line", "fill"), [("missing median", 3), ("missing fill 1 in x", 1)])
def test_a_stated_value_keeps_its_meaning(line, fill):
    table = {"x": [1, 2, 3, 3, 3, 4, 5, -7, None] * 9, "y": [0, 0, 1, 1, 1, 1, 1, 0, 1] * 9}
    committee = fit(f"{CARD}{CODES}{line}", table).committee
    assert [*committee.members[0].weights] == ["x>=3"]
    assert len({*committee.predict_risk({"x": [*KINDS, fill]})}) == 1


def test_a_start_keeps_its_sides():
    table, spec = coded([0, 1, 0]), f"{LINE}cutoffs learned; {CODES}"
    first = fit(spec, table)
    again = fit(spec, table, start=first.committee, effort=1e-6)
    assert (again.errors, again.found_by) == (first.errors, "start")


def test_a_kind_that_training_never_saw_gets_the_commonest_band():
    committee = fit(CARD + CODES, coded([0], [-7])).committee
    low, blank, new_code, high = committee.predict_risk({"x": [-7, None, -8, 60]})
    assert low < blank == new_code == high


def test_where_no_cell_was_missing_the_card_says_so_once():
    random = np.random.default_rng(0)
    x = np.concatenate([np.zeros(900), random.integers(1, 11, 500), random.integers(11, 100, 600)])
    town = random.choice(["big", "small", "tiny"], 2000, p=[0.6, 0.3, 0.1])
    odds = 2 * (x > 0) - 3 * (x > 10) + 2 * (town == "big") - 1
    table = pl.DataFrame({"x": x, "town": town, "y": (odds + random.logistic(size=2000) > 0) * 1})
    probe = pl.DataFrame({"x": [None, 0, 5], "town": [None, "big", "big"], "y": [0, 1, 1]})
    result = fit(CARD + "require terms <= 3", table, test=probe)
    missing, commonest, of_median = result.committee.predict_risk(probe)
    assert missing == commonest != of_median
    assert result.held_out.risk.mean_risk == pytest.approx((2 * commonest + of_median) / 3)
    assert str(result.committee).count("missing") == 1
    assert 'the commonest band: x under 1; town "big".' in " ".join(str(result.committee).split())
    np.testing.assert_allclose(
        fit(result.committee.export("spec"), table).committee.predict_risk(probe)[0], missing
    )


def test_a_formula_keeps_the_median_while_the_bands_take_the_commonest():
    x = np.repeat([0, 1, 2], [450, 150, 400])
    z = np.arange(1000) % 2
    table = {"x": x, "z": z, "y": ((x == 1) | (z == 1) & (x == 2)) * 1}
    committee = fit(CARD + "feature both = x * z; ignore z", table).committee
    missing, commonest, of_median = committee.predict_risk({"x": [None, 0, 1], "z": [0, 0, 0]})
    assert committee.inputs.columns[0].fill == 1
    assert missing == commonest != of_median


def test_a_column_of_only_a_code_and_blanks_is_used():
    table = patients(600).with_columns(flag=pl.when(pl.col("y") == pl.int_range(600) % 7 // 6 ^ 1).then(9999))
    assert any(name.startswith("flag=") for name in terms(fit(CARD + "missing values 9999", table)))
    with pytest.raises(cmt.DataError, match='"flag" is empty'):
        fit(LINE + "missing values 9999", table.select("flag", "y"))
