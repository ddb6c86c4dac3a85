"""The rows of a table by their pattern of votes."""

from dataclasses import dataclass

import numpy as np

from committee_dsl.logic.circuit import vote_patterns
from committee_dsl.pictures.plots.rows import ScoredRows

_MOST_MEMBERS_FOR_ALL = 4
_MOST_LISTED = 32


@dataclass(frozen=True)
class Pattern:
    """The last may sum `rarer` patterns, and then has no votes."""

    votes: tuple[bool, ...]
    prediction: int
    counts: list[int]  # of each class
    wrong: int
    rarer: int = 0


def patterns_of(rows: ScoredRows) -> list[Pattern]:
    """Commonest first. A small committee's patterns are all there, those that no row has too."""
    if rows.committee.has_levels:  # the levels say all that the votes do
        return []
    logic = rows.committee.logic
    bits = 1 << np.arange(logic.members, dtype=np.int64)
    keys = bits @ (rows.decisions.scores > 0)
    known = bits @ vote_patterns(logic.members) if logic.members <= _MOST_MEMBERS_FOR_ALL else np.unique(keys)
    cells = np.searchsorted(known, keys) * logic.classes + rows.classes
    counts = np.bincount(cells, minlength=len(known) * logic.classes).reshape(len(known), -1)
    votes = known & bits[:, None] != 0
    predicted = logic.decide(votes).astype(np.intp)
    wrong = counts.sum(axis=1) - counts[np.arange(len(known)), predicted]
    listed, rest = np.split(np.argsort(-counts.sum(axis=1), kind="stable"), [_MOST_LISTED])
    patterns = [
        Pattern(tuple(votes[:, at].tolist()), int(predicted[at]), counts[at].tolist(), int(wrong[at]))
        for at in listed
    ]
    if len(rest):
        patterns.append(Pattern((), 0, counts[rest].sum(axis=0).tolist(), int(wrong[rest].sum()), len(rest)))
    return patterns
