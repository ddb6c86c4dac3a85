"""Whether a proof's margin is fine enough for a table."""

import numpy as np

from committee_dsl.arrays import Floats
from committee_dsl.problem import Problem

MAX_NEIGHBOURS = 200


def has_close_opposites(problem: Problem, margin: float) -> bool:
    """Whether two rows that want opposite decisions differ, for some member, by too little for a plane to pass."""
    if problem.restrictions.whole:
        return False  # no plane of whole numbers is placed that finely
    distinct = {problem.free[k].tobytes(): k for k in range(problem.members) if k not in problem.fixed_planes}
    return any(_has_close_pair(problem, problem.unit_rows(k), 2 * margin) for k in distinct.values())


def _has_close_pair(problem: Problem, rows: Floats, distance: float) -> bool:
    # Rows that are close are close along any line, so only neighbours along one need comparing.
    along = np.einsum("ij,j->i", rows, np.random.default_rng(0).uniform(-1, 1, rows.shape[1]))
    order = np.argsort(along)
    along, wants_no, wants_yes = along[order], problem.wanted[False][order], problem.wanted[True][order]
    first = np.arange(len(rows))
    for offset in range(1, min(MAX_NEIGHBOURS, len(rows))):
        first = first[first + offset < len(rows)]
        first = first[along[first + offset] - along[first] < distance]
        if not len(first):
            break
        pairs = first[
            wants_no[first] & wants_yes[first + offset] | wants_yes[first] & wants_no[first + offset]
        ]
        apart = np.abs(rows[order[pairs]] - rows[order[pairs + offset]]).sum(axis=1)
        if ((apart > 0) & (apart < distance)).any():
            return True
    return False
