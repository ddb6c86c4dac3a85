"""What a fit does where the spec is silent."""

import numpy as np
import polars as pl
import pytest

import committee_dsl as cmt
from tests.defaults.tables import CARD, LINE, RISK, fit, patients, terms

RARE = patients(1500, base=-3.2)


@pytest.mark.parametrize("spec", [LINE, RISK, CARD, "target y = 1; conditions 3; logic at_least(2)"])
def test_a_rare_class_counts_as_much_as_the_other(spec, tmp_path):
    result = fit(spec, RARE)
    assert result.committee.evaluate(patients(3000, 1, base=-3.2)).recall > 0.55
    assert result.committee.members == fit(f"{spec}\nmaximize balanced_accuracy", RARE).committee.members
    assert str(result).startswith("Objective\n  A class is rare")
    result.committee.save(tmp_path / "m.json")
    assert cmt.Committee.load(tmp_path / "m.json").aim.objective.kind == "auc"


@pytest.mark.parametrize(
    ("line", "positives", "kind"),
    [
        ("", 19, "auc"),
        ("", 20, "accuracy"),
        ("maximize accuracy", 5, "accuracy"),
        ("require recall >= 0.1", 5, "accuracy"),
    ],
)
@pytest.mark.parametrize("options", [{}, {"holdout": 0.5}])
def test_rare_is_under_a_fifth_of_all_the_rows_given(line, positives, kind, options):
    table = {"x": np.arange(100) % 7, "y": (np.arange(100) < positives) * 1}
    assert fit(LINE + line, table, **options).committee.aim.objective.kind == kind


def test_compile_compare_and_the_estimator_share_that_default():
    small = RARE.head(150)
    balanced = cmt.compile(LINE + "maximize auc", small).program
    assert np.array_equal(cmt.compile(LINE, small).program.cost, balanced.cost)
    assert cmt.compare(small, specs=[LINE], baselines=False, time_limit=0.5).objective == "auc"
    fitted = cmt.CommitteeClassifier("members 1", effort=0.05).fit(small.drop("y"), small["y"])
    assert fitted.committee_.aim.objective.kind == "auc"


@pytest.mark.parametrize(
    ("costs", "risk"), [("maximize accuracy", 0.5), ("minimize cost(fp = 1, fn = 4)", 0.2)]
)
@pytest.mark.parametrize(
    "spec",
    [
        RISK,
        CARD,
        CARD + "weights integer -5..5; require terms <= 6",
        "target y = 1; members 2; logic any; predict risk",
        "target y = 1; conditions 3; logic tree; predict risk",
        "target y = 1; conditions 4; logic at_least(2); predict risk",
    ],
)
def test_the_cut_is_where_both_decisions_cost_the_same(spec, costs, risk):
    committee, new = fit(f"{spec}\n{costs}", patients(400)).committee, patients(2000, 1)
    risks = committee.predict_risk(new)
    is_clear = abs(risks - risk) > 1e-3
    assert ((risks > risk) == committee.predict(new))[is_clear].all()


def test_each_ordered_level_is_the_cheapest_under_its_risks():
    table = patients(300).with_columns(y=(pl.col("y") + (pl.col("age") > 70)).cast(str))
    committee = fit("target y ordered 0, 1, 2; members 1; predict risk; minimize distance", table).committee
    expected = committee.predict_risk(table) @ abs(np.arange(3)[:, None] - np.arange(3))
    assert committee.predict(table).astype(int).tolist() == expected.argmin(axis=1).tolist()


def test_a_checklist_has_the_same_items_wherever_its_cut_is():
    lines = ("at_least(2)", "at_least(3); maximize accuracy", "at_least(3); minimize cost(fp = 1, fn = 30)")
    results = [fit(f"target y = 1; conditions 4; predict risk; logic {line}", RARE) for line in lines]
    assert len({frozenset(terms(result)) for result in results}) == 1
    assert "and not at the 3 of the logic" in str(results[2])


@pytest.mark.parametrize(
    ("line", "is_used"), [("", False), ("features age, region", True), ("require m.region >= 0", True)]
)
def test_the_column_of_a_gap_is_a_feature_only_if_named(line, is_used):
    spec = f"{RISK}require gap(positive_rate) <= 0.03 between region\n{line}"
    assert any(name.startswith("region") for name in cmt.compile(spec, patients(200)).features) == is_used


ROWS = np.arange(200)


@pytest.mark.parametrize(
    ("name", "cells", "is_left_out"),
    [
        ("n", ROWS + 1, True),
        ("n", 5000 - 3 * ROWS, True),
        ("Account No", ROWS * 7919 % 100_003, True),
        ("customer_id", ROWS // 2, True),
        ("closed", 20230101 + 100 * (ROWS % 12) + ROWS % 28, True),
        ("closed", 202301 + ROWS % 12, True),
        ("close_date", 45000 + ROWS % 90, True),
        ("income", 20_000 + ROWS**2 * 3, False),  # a table that is sorted by a real column
        ("price", 19_000_000 + ROWS % 50 * 20_000, False),
        ("rank", ROWS * 7 % 200, False),
    ],
)
def test_serial_numbers_and_dates_are_left_out_unless_named_or_alone(name, cells, is_left_out):
    table = patients(200).with_columns(pl.Series(name, cells))
    assert (name not in cmt.compile(LINE, table).features) == is_left_out
    assert name in cmt.compile(f'{LINE}features age, "{name}"', table).features
    assert name in cmt.compile(LINE, table.select(name, "y")).features


@pytest.mark.parametrize("budget", ["terms <= 60", "features <= 2"])
@pytest.mark.parametrize(
    "spec", [LINE, RISK, CARD, LINE + "cutoffs learned", "target y = 1; conditions 2; logic any"]
)
def test_a_budget_that_does_not_bind_changes_nothing(spec, budget):
    free, slack = (fit(f"{spec}\n{line}", patients(500)) for line in ("", f"require {budget}"))
    assert slack.committee.members == free.committee.members


@pytest.mark.parametrize("spec", [LINE, RISK, CARD, "target y = 1; conditions 3; logic tree; predict risk"])
def test_whole_row_weights_are_repeated_rows(spec):
    table = patients(5000, base=-2).with_columns(age=pl.when(pl.col("age") != 30).then(pl.col("age") // 10))
    table = table.with_columns(
        region=pl.when(pl.int_range(5000) < 2).then(pl.lit("isle")).otherwise("region")
    )
    counted = table.group_by(table.columns, maintain_order=True).len("n")
    whole, short = fit(spec, table).committee, fit(f"{spec}\nweigh rows by n", counted).committee
    assert (short.members, short.risk, short.inputs) == (whole.members, whole.risk, whole.inputs)
    assert (short.summary, short.typical) == (whole.summary, whole.typical)


def test_other_row_weights_are_relative():
    table = patients(300).with_columns(w=np.random.default_rng(0).uniform(1, 2, 300))
    small, large = (fit(RISK + "weigh rows by w", table.with_columns(pl.col("w") * k)) for k in (1e-3, 1e3))
    np.testing.assert_allclose(
        small.committee.predict_risk(table), large.committee.predict_risk(table), atol=1e-3
    )


def test_na_is_a_category_beside_empty_cells_or_where_the_spec_names_it():
    table = {"region": ["NA", None, "EU"] * 20, "y": [1, 0, 0] * 20}
    committee = fit(LINE, table).committee
    again = fit(committee.export("spec"), {"region": ["NA", "EU"], "y": [1, 0]}).committee
    assert committee.predict(table).tolist() == again.predict(table).tolist() == table["y"]
    assert fit(LINE, {"region": ["NA", "US", "EU"] * 20, "y": [1, 0, 0] * 20}).filled == {"region": 20}
    assert fit(LINE + "missing drop", table).rows == 40


@pytest.mark.parametrize(
    "line",
    [
        "require recall >= 0.1 for each k",
        "require recall >= 0.1 where k > 0",
        "minimize cost(fp = 1, fn = k)",
        "weigh rows by k",
    ],
)
def test_missing_drop_covers_the_columns_that_judge_a_rule(line):
    table = patients(200).with_columns(k=pl.Series([None] * 10 + [1, 2] * 95))
    result = fit(f"{LINE}features age; missing drop in k; {line}", table, cv=2)
    assert (result.rows, result.held_out.rows, result.committee.assess(table).overall.rows) == (190, 190, 190)
    assert None not in result.committee.predict(table).tolist()


def test_whole_amounts_as_weights_are_no_counts():
    random = np.random.default_rng(0)
    table = patients(300).with_columns(
        noise=random.normal(size=300), amount=random.integers(2500, 20_000, 300)
    )
    spec = CARD + "weigh rows by amount"
    relative = table.with_columns(pl.col("amount") / pl.col("amount").mean())
    assert terms(fit(spec, table)) == terms(fit(spec, relative))


@pytest.mark.parametrize(
    ("name", "values", "is_used"),
    [
        ("transaction_num", np.arange(200) * 7 % 120, True),
        ("postcode", 201_301 + np.arange(200) % 5 * 2, True),
        ("revenue_per_day", 41_000 + np.arange(200) * 37 % 90 * 60, True),
        ("code", np.array(["CAD1", "CAD2", "CAD3", "AUD1"])[np.arange(200) % 4], True),
        ("acct_no", np.arange(200) * 77 % 200, False),
        ("EmployeeNumber", np.arange(200) * 77 % 200, False),
        ("created_date", 1_700_000_000 + np.arange(200) * 77 % 200 * 999, False),
        ("CloseDate", 45_000 + np.arange(200) % 70, False),
        ("ended", (20_240_101 + np.arange(200) % 28) * (np.arange(200) % 3 > 0), False),
        ("stamp", 202_401_011_200 + np.arange(200) % 28 * 10_000, False),
        ("visit", np.array([f"{day % 28 + 1}May2023" for day in range(200)]), False),
    ],
)
def test_ids_and_dates_are_told_from_counts_and_codes(name, values, is_used):
    y = np.unique(values, return_inverse=True)[1]
    y = y == 2 if name == "code" else y > np.median(y)
    result = fit(LINE, {name: values, "other": np.arange(200) // 2 % 13, "y": y * 1})
    assert (result.errors == 0) == is_used == any(term.startswith(name) for term in terms(result))
