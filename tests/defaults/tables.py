"""Seeded tables whose right answers are known."""

import numpy as np
import polars as pl

import committee_dsl as cmt

LINE = "target y = 1; members 1\n"
RISK = LINE + "predict risk\n"
CARD = RISK + "cutoffs learned\n"


def fit(spec, data, **options):
    return cmt.solve(spec, data, **{"effort": 0.1, "threads": 1} | options)


def terms(result):
    return {name for member in result.committee.members for name in member.weights}


def patients(rows, seed=0, base=0.0):
    """The risk rises with age, and in the north."""
    random = np.random.default_rng(seed)
    age, region = random.integers(20, 90, rows), random.choice(["north", "south", "west"], rows)
    odds = base + (age - 55) / 12 + (region == "north")
    return pl.DataFrame({"age": age, "region": region, "y": (odds + random.logistic(size=rows) > 0) * 1})


def noise(rows, columns, seed=0):
    random = np.random.default_rng(seed)
    return pl.DataFrame(random.normal(size=(rows, columns)).round(3)).with_columns(
        y=random.integers(0, 2, rows)
    )
