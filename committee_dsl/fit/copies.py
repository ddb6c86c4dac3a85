"""Finds the rows that are copies of one another, as against equal by chance. They must stay on one side of a split."""

import numpy as np

from committee_dsl.common.arrays import Classes, Floats, Ints
from committee_dsl.encoding.overlap import beyond_chance
from committee_dsl.problem.rows import distinct_rows

MOST_MIXED = 0.25  # of the sets of equal rows that would have several labels, were their labels drawn apart
LARGEST_SHARE, FEW_COPIES = 0.05, 10  # a larger set is a common kind of row, such as one of all zeros


def copies_among(x: Floats, y: Classes) -> Ints | None:
    """A number for each row, which its copies share. None if there are none.

    Chance repeats the rows that are made of common values, and draws each one's label anew. So equal rows are copies
    where more of the unlikely rows repeat than independent columns would explain, and their labels agree.
    """
    first, sets = distinct_rows(x)
    if len(first) == len(x):
        return None
    sizes, log_chance = np.bincount(sets), np.zeros(len(first))
    for column in x.T:
        _, places, counts = np.unique(column, return_inverse=True, return_counts=True)
        log_chance += np.log(counts[places[first]] / len(x))
    expected = (len(x) * np.exp(log_chance)).clip(1e-12, 100)
    is_mixed = np.bincount(sets, y != y[first][sets]) > 0
    repeats = (sizes > 1) & (sizes <= max(LARGEST_SHARE * len(x), FEW_COPIES))
    # From the least likely row on, as far as half of the repeats are beyond chance.
    order = np.argsort(expected, kind="stable")
    seen, by_chance = (
        repeats[order].cumsum(),
        (1 - expected / np.expm1(expected)).clip(min=1e-12)[order].cumsum(),
    )
    last = np.flatnonzero(repeats[order] & (seen > 2 * by_chance)).max(initial=-1)
    if last < 0 or not beyond_chance(int(seen[last]), float(by_chance[last])):
        return None
    suspects = repeats & (expected <= expected[order[last]]) & (sizes > 2 * expected)
    shares = np.bincount(y) / len(y)
    if is_mixed[suspects].sum() > MOST_MIXED * (1 - (shares[:, None] ** sizes[suspects]).sum(axis=0)).sum():
        return None
    are_copies = (suspects & ~is_mixed)[sets]
    return np.where(are_copies, first[sets], np.arange(len(x))) if are_copies.any() else None
