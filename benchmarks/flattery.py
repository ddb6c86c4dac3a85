"""How far training accuracy lies above held-out accuracy, by a rule's rows per weight.

This sets the threshold of the warning about too many weights: python -m benchmarks.flattery
"""

from bisect import bisect
from itertools import pairwise, product

import numpy as np

import committee_dsl as cmt
from benchmarks.markdown import print_table
from benchmarks.tables import frame

TABLES = (
    "australian",
    "banana",
    "bupa",
    "heart",
    "ionosphere",
    "magic",
    "phoneme",
    "pima",
    "spambase",
    "wdbc",
)
SPECS = ("members 1", "members 2\nlogic unanimity", "members 3\nlogic majority")
TRAINING_ROWS = (50, 100, 200, 400, 800, 1600)
FEWEST_HELD_OUT = 100
EDGES = (0, 5, 10, 15, 20, 30, 50, 100, float("inf"))
FLATTERED = 5  # points of accuracy


def measure(name: str) -> list[tuple[float, float]]:
    """For each fit on this table, its rows per weight and the gap in points."""
    table, found = frame(name), []
    for seed, (spec, rows) in enumerate(product(SPECS, TRAINING_ROWS)):
        if rows + FEWEST_HELD_OUT <= len(table):
            result = cmt.solve(spec, table, holdout=1 - rows / len(table), effort=0.3, seed=seed, threads=1)
            weights = sum(len(member.weights) + 1 for member in result.committee.members)
            gap = result.metrics.accuracy - result.held_out.metrics.accuracy
            found.append((result.rows / weights, 100 * gap))
    return found


def main() -> None:
    fits = [fit for name in TABLES for fit in measure(name)]
    rows: list[list[object]] = []
    for band, (low, high) in enumerate(pairwise(EDGES), 1):
        gaps = np.array([gap for ratio, gap in fits if bisect(EDGES, ratio) == band])
        title = f"{low} to {high}" if np.isfinite(high) else f"{low} or more"
        rows.append([title, len(gaps), f"{np.median(gaps):.1f}", f"{np.mean(gaps >= FLATTERED):.0%}"])
    print_table(
        ["rows per weight", "fits", "median gap, points", f"fits with a gap of {FLATTERED} or more"], rows
    )


if __name__ == "__main__":
    main()
