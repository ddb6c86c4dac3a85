"""Which members' votes settle a decision, whatever the others vote."""

import numpy as np

from committee_dsl.common.arrays import Bools
from committee_dsl.errors import InputError
from committee_dsl.logic.circuit import Logic, for_class
from committee_dsl.logic.diagram import Node, TooIntricateError
from committee_dsl.rule.scoring import diagram_of

_NO, _YES = 1, 2  # flags for the decisions that can still be reached
_BYTES_AT_ONCE = 2**25


def diagram_nodes(logic: Logic) -> tuple[list[Node], int]:
    """The nodes and the root."""
    try:
        return diagram_of(logic).resolved()
    except TooIntricateError:
        raise InputError("this logic is too intricate to explain") from None


def settling_members(logic: Logic, votes: Bools) -> Bools:
    """Members by rows: a set of votes that forces the decision, and from which none can be spared.

    Where several such sets exist, the members declared first are kept.
    """
    if logic.classes > 2:
        decided, settling = logic.decide(votes), np.zeros_like(votes)
        for decision in np.unique(decided):
            rows = decided == decision
            settling[:, rows] = settling_members(for_class(logic, decision), votes[:, rows])
        return settling
    nodes, _ = diagram_nodes(logic)
    if not nodes or not votes.size:
        return np.zeros_like(votes)
    keys = (1 << np.arange(logic.members, dtype=np.int64)) @ votes
    _, first_rows, pattern_of_row = np.unique(keys, return_index=True, return_inverse=True)
    patterns = votes[:, first_rows]
    batches = np.array_split(patterns, 1 + len(first_rows) * len(nodes) // _BYTES_AT_ONCE, axis=1)
    return np.hstack([_needed(nodes, batch) for batch in batches])[:, pattern_of_row]


def _needed(nodes: list[tuple[int, int, int]], votes: Bools) -> Bools:
    """Frees each member's vote in turn, and takes it back where both decisions become reachable."""
    may_be_yes, may_be_no = (np.ascontiguousarray(side * np.uint8(_NO | _YES)) for side in (votes, ~votes))
    needed = np.zeros_like(votes)
    for member in reversed(range(len(votes))):
        may_be_yes[member] = may_be_no[member] = _NO | _YES
        reachable = [np.full(votes.shape[1], flag, dtype=np.uint8) for flag in (_NO, _YES)]
        for voter, if_no, if_yes in nodes:
            reachable.append(reachable[if_yes] & may_be_yes[voter] | reachable[if_no] & may_be_no[voter])
        needed[member] = reachable[-1] == _NO | _YES
        may_be_yes[member, needed[member] & ~votes[member]] = 0
        may_be_no[member, needed[member] & votes[member]] = 0
    return needed
