"""Finds a column that alone gives the label away, which is usually one that was filled in after the outcome."""

from collections.abc import Mapping

import numpy as np

from committee_dsl.common.arrays import Bools
from committee_dsl.common.words import column_name, quoted
from committee_dsl.tables.categories import Categories
from committee_dsl.terms.column import Cells

_FEWEST_ROWS, _FEWEST_OF_A_CLASS = 50, 10  # fewer are often separable by chance, or by design
_ROWS_FOR_A_VALUE = 10  # each of many rare values has one class by chance
_SAMPLE = 1000


def leak_warnings(columns: Mapping[str, Cells], kept: Bools, y: Bools) -> list[str]:
    """`y` is over all of the table's rows."""
    rows = np.flatnonzero(kept)
    positives = int(y[rows].sum())
    if len(rows) < _FEWEST_ROWS or min(positives, len(rows) - positives) < _FEWEST_OF_A_CLASS:
        return []
    sample = rows[:: len(rows) // _SAMPLE + 1]
    leaks = []
    for name, cells in columns.items():
        if isinstance(cells, Categories):
            is_leak = len(rows) >= _ROWS_FOR_A_VALUE * len(cells.values) and all(
                not np.isin(cells.codes[part[y[part]]], cells.codes[part[~y[part]]]).any()
                for part in (sample, rows)
            )
        else:
            is_leak = all(_separates(cells[part[y[part]]], cells[part[~y[part]]]) for part in (sample, rows))
        if is_leak:
            leaks.append(name)
    # Where most columns separate the classes, the classes are simply far apart.
    if len(leaks) == len(columns) or 1 < len(leaks) >= len(columns) / 2:
        return []
    return [
        f"column {quoted(name)} alone gives the label away; if it is not known before the outcome, "
        f"write `ignore {column_name(name)}`"
        for name in leaks
    ]


def _separates(a: Cells, b: Cells) -> bool:
    """By a threshold, by being missing, or by one value, such as 0, that is all of one class."""
    a, b = np.asarray(a), np.asarray(b)
    if np.isnan(a).any() and np.isnan(b).any():
        return False
    a, b = a[~np.isnan(a)], b[~np.isnan(b)]
    if not len(a) or not len(b) or a.max() < b.min() or b.max() < a.min():
        return True
    return any(one.min() == one.max() and one[0] not in other for one, other in ((a, b), (b, a)))
