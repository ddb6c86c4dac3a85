import numpy as np
import pytest

import committee_dsl as cmt
from committee_dsl.logic.circuit import vote_patterns
from committee_dsl.logic.diagram import Diagram
from committee_dsl.logic.distance import signed_margins


@pytest.mark.parametrize(
    "text",
    [
        "majority",
        "xor",
        "parity",
        "exactly(2)",
        "if m[1] then m[2] else m[3] or m[4]",
        "2*m[1] - m[2] + m[3] >= 1",
    ],
)
def test_the_margin_is_the_distance_to_the_nearest_pattern_that_decides_otherwise(text):
    logic = cmt.parse(f"members 4\nlogic {text}").logic
    scores = np.random.default_rng(0).integers(-4, 5, (4, 300)).astype(float)
    margins, decisions = signed_margins(Diagram(logic), scores), logic.decide(scores > 0)
    patterns = vote_patterns(4)
    for row, margin, decision in zip(scores.T, margins, decisions, strict=True):
        others = patterns.T[logic.decide(patterns) != decision]
        assert abs(margin) == pytest.approx((np.abs(row) * (others != (row > 0))).max(axis=1).min())
        assert (margin > 0) == decision
