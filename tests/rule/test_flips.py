from dataclasses import replace
from itertools import product

import numpy as np
import polars as pl
import pytest

from committee_dsl import Committee, InputError
from tests.rule.committees import (
    LOANS,
    LOGICS,
    applicants,
    build,
    in_three_levels,
    loan_committee,
    summarised,
    with_thresholds,
)

GRID = pl.DataFrame(
    [(*cells, at % 2) for at, cells in enumerate(product(range(1, 8), range(1, 7), range(4), "pqr"))],
    schema=["a", "b", "c", "kind", "y"],
    orient="row",
)


def after_flips(committee, data):
    """The columns, and the table with every suggestion typed into it."""
    columns, frame = committee.predictions(data, flip=True), pl.DataFrame(data).cast(pl.String)
    for name in frame.columns:
        if f"flip: {name}" in columns:
            cells = pl.Series([cell or None for cell in columns[f"flip: {name}"]], dtype=pl.String)
            frame = frame.with_columns(cells.fill_null(frame[name]).alias(name))
    found = columns["flip"] != "no change found"
    after = committee.predict(frame)
    assert ((after != columns["prediction"]) == found).all()
    assert (after[found] == columns["flip prediction"][found]).all()
    return columns, frame


@pytest.mark.parametrize("logic", LOGICS[:-1:2])
def test_against_every_possible_change(logic):
    committee = summarised(build(f"{logic}\nfeature ratio = a / b", GRID), GRID)
    old = GRID.drop("y").with_columns(pl.col("kind").rank("dense")).to_numpy().astype(float)
    _, frame = after_flips(committee, GRID)
    new = frame.select(
        pl.col("a", "b", "c").cast(float), pl.col("kind").replace_strict(list("pqr"), [1, 2, 3])
    )

    def size(one, other):
        return (one != other).sum(axis=-1) * 10 + np.minimum(abs(one - other) / [6, 5, 3, 1], 1).sum(axis=-1)

    decided = committee.predict(GRID)
    least = np.where(decided[:, None] != decided, size(old[:, None], old), np.inf).min(axis=1)
    ours = size(old, new.to_numpy())
    assert ours[least < 20] == pytest.approx(least[least < 20])
    assert (ours > 0).all()
    assert (ours // 10 == least // 10).mean() > 0.97


def test_suggestions_stay_in_range_and_leave_immutable_columns():
    data = applicants()
    spec = "members 3\nlogic majority\nfeature load = log(debt + 1) / income\nmissing indicator"
    committee = replace(summarised(build(spec, data), data), immutable=("age", "town"))
    columns, frame = after_flips(committee, data)
    assert not {"flip: age", "flip: town"} & set(columns)
    assert (columns["flip"] != "no change found").mean() > 0.9
    for name in ("debt", "income", "rate"):
        before, after = pl.Series(data[name]), frame[name].cast(float)
        assert before.min() <= after.min() <= after.max() <= before.max()


def test_a_card_moves_to_the_edge_of_a_band_and_names_the_change():
    spec = 'members 1\ndescribe income "Income"\nimmutable "debt ratio"'
    weights = {"income>=58": 2, "region=east": 1, "debt ratio>=0.65": -9}
    flips = after_flips(with_thresholds(spec, LOANS, [(weights, -2.5)]), LOANS)[0]["flip"]
    assert flips[[0, 1, 3, 4, 5]].tolist() == [
        "Income from 30 to 58; region from north to east",
        "region from south to east",
        "Income from missing to 58",
        "no change found",
        "Income from 95 to 57",
    ]


def test_a_condition_on_two_columns_needs_both_to_move():
    committee = with_thresholds("members 1\nfeature both = a >= 6 and b <= 2", GRID, [({"both": 1}, -0.5)])
    row = {"a": 2, "b": 5}
    assert committee.predictions(row, flip=True)["flip"][0] == "a from 2 to 6; b from 5 to 2"


def test_several_classes_turn_to_the_nearest_other():
    planes = [({"income": 1}, -35), ({"income": 1}, -70)]
    committee = in_three_levels(with_thresholds("members 2\nlogic any", LOANS, planes))
    columns, _ = after_flips(committee, {"income": [30, 40, 60, 500]})
    assert columns["flip: income"].tolist() == ["36", "35", "71", "70"]
    assert columns["flip prediction"].tolist() == ["mid", "low", "high", "mid"]


def test_dropped_rows_and_a_model_of_format_1():
    committee = summarised(loan_committee("missing drop"), LOANS)
    assert committee.predictions(LOANS, flip=True)["flip"][3] is None
    assert committee.predictions(LOANS | {"income": [None] * 8}, flip=True)["flip"].tolist() == [None] * 8
    with pytest.raises(InputError, match=r"no summary.*refit it"):
        Committee.load("tests/saved/format-1/policy.json").predictions(
            "tests/saved/format-1/policy.csv", flip=True
        )
