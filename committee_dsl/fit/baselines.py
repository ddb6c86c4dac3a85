"""Committees that need no fitting, so that the default method has an answer from its first moment."""

from collections.abc import Iterator

import numpy as np

from committee_dsl.logic.diagram import FALSE, TRUE
from committee_dsl.problem import Candidate, Problem


def constant_committees(problem: Problem) -> Iterator[Candidate]:
    """For each class, fitted members that always cast the votes that lead to it."""
    nodes = problem.diagram.nodes()
    for decision in (FALSE, TRUE):
        values = np.zeros(problem.members + problem.logic.choices, dtype=bool)
        node = len(nodes) + TRUE
        while node > TRUE:  # in a reduced diagram both decisions lie under every inner node
            variable, no, yes = nodes[node - 2]
            values[variable] = yes == decision or no == 1 - decision
            node = yes if values[variable] else no
        planes = np.zeros(problem.free.shape)
        planes[:, -1] = np.where(values[: problem.members], 1, -1)
        for member, plane in problem.fixed_planes.items():
            planes[member] = plane
        yield Candidate(planes, tuple(values[problem.members :].tolist()))
