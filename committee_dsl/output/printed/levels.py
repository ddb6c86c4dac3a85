"""An ordered target's one score, which is saved as a member for each cut, printed as one score again."""

from dataclasses import replace
from itertools import pairwise
from math import floor

import numpy as np

from committee_dsl.common.words import literal
from committee_dsl.output.printed.cards import Card, as_written
from committee_dsl.output.printed.words import weighted_sum
from committee_dsl.rule.model import Model
from committee_dsl.terms.notation import ReaderNotation


def score_of_levels(committee: Model) -> bool:
    """Whether the members are one score with rising cuts, and the class is the number of cuts that it passes."""
    members, classes = committee.members, committee.logic.classes
    if classes < 3 or len(members) != classes - 1:
        return False
    passed = np.arange(classes)
    return all(a.weights == b.weights and a.bias >= b.bias for a, b in pairwise(members)) and bool(
        (committee.logic.decide(passed[:-1, None] < passed) == passed).all()
    )


def level_sentences(committee: Model, card: Card | None, notation: ReaderNotation) -> list[str]:
    """`card` is the first member's, if it is one."""
    first, is_whole = committee.members[0], bool(card and card.is_whole)
    origin = card.cut + as_written(first.bias) if card else 0
    cuts = [origin - as_written(member.bias) for member in committee.members]
    edges = [floor(cut) if is_whole else float(cut) for cut in cuts]
    lines = [notation.prose("Add up the points.")]
    if card is None:
        lines = [f"The score is {weighted_sum(committee, replace(first, bias=0), notation)}."]
    for name, (low, high) in zip(committee.labels.names, pairwise([None, *edges, None]), strict=True):
        label, ends = notation.prose(literal(name)), []
        if low is not None:
            ends.append(
                f"at least {notation.points(low + 1)}" if is_whole else f"above {notation.points(low)}"
            )
        if high is not None:
            ends.append(f"at most {notation.points(high)}")
        if is_whole and low is not None and high == low + 1:
            ends = [notation.points(low + 1)]
        when = f"when the {'total' if card else 'score'} is {' and '.join(ends)}"
        lines.append(f"Never predict {label}." if low == high else f"Predict {label} {when}.")
    return lines
