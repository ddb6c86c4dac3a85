"""How firmly a logic decides: the distance that the members' scores must move before the decision flips."""

import numpy as np

from committee_dsl.arrays import Floats
from committee_dsl.logic.diagram import Diagram

_CELLS_AT_ONCE = 2**22


def signed_margins(diagram: Diagram, scores: Floats) -> Floats:
    """For each row, the least distance that flips the decision if every score may move that far.

    `scores` is members by rows, and the diagram's logic has no choices left. A margin is above 0 exactly where
    the decision is positive, and infinite where no finite move flips it.
    """
    if diagram.constant is not None:
        return np.full(scores.shape[1], np.inf if diagram.constant else -np.inf)
    nodes = diagram.nodes()
    batches = np.array_split(scores, 1 + scores.shape[1] * len(nodes) // _CELLS_AT_ONCE, axis=1)
    return np.concatenate([_margins(nodes, batch) for batch in batches])


def _margins(nodes: list[tuple[int, int, int]], scores: Floats) -> Floats:
    # A score of exactly 0 is a no, so it still has the least distance to go before it is a yes.
    to_yes = np.where(scores > 0, 0, np.maximum(-scores, np.finfo(float).tiny))
    to_no = np.maximum(scores, 0)
    # For each node, the distances to the negative decision and to the positive one.
    distances = [np.array([[0], [np.inf]]), np.array([[np.inf], [0]])]
    for member, if_no, if_yes in nodes:
        by_no, by_yes = (
            np.maximum(to_no[member], distances[if_no]),
            np.maximum(to_yes[member], distances[if_yes]),
        )
        distances.append(np.minimum(by_no, by_yes))
    margins: Floats = distances[-1][0] - distances[-1][1]
    return margins
