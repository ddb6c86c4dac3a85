"""What `cmtc tradeoff` prints, as text and as JSON."""

from collections.abc import Callable
from dataclasses import asdict, dataclass
from math import floor
from typing import TYPE_CHECKING, Any

import numpy as np

from committee_dsl.assess.tradeoff import Curve
from committee_dsl.common.files import StrPath
from committee_dsl.common.plain import plain
from committee_dsl.common.words import counted, exact, literal, percent, rounded
from committee_dsl.logic.circuit import Vote
from committee_dsl.output.printed.cards import card_of
from committee_dsl.output.text.console import laid_out, section, table
from committee_dsl.output.text.document import Section

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_MOST_ROWS = 30
_SHARES = (0, 0.01, 0.02, *(step / 20 for step in range(1, 21)))


@dataclass(frozen=True)
class Tradeoff(Curve):
    def to_json(self) -> dict[str, Any]:
        """The report that `cmtc tradeoff --json` prints."""
        report = {name: getattr(self, name) for name in ("rows", "weighted", "cost_unit", "can_move")}
        return report | {"score": self.rule.scoring.kind, "cuts": plain([asdict(p) for p in self.points])}

    def plot(self, path: StrPath | None = None) -> "Figure":
        """Draw the rates and the cost against the share of rows that is flagged, and save it to `path`."""
        from committee_dsl.pictures.plots.cut_curve import tradeoff_figure

        return tradeoff_figure(self, path)

    def __str__(self) -> str:
        return laid_out(tradeoff_report(self))


def tradeoff_report(curve: Curve) -> list[Section]:
    points = list(curve.points)
    if len(points) > _MOST_ROWS:
        kept = {min(points, key=lambda point: abs(point.flagged - share)) for share in _SHARES}
        kept.add(min(points, key=lambda point: point.cost or 0))
        points = [point for point in points if point in kept or point.current]
    heading, written = _cut_column(curve)
    # "At least" names the first whole total that is flagged, so the risk beside it is that total's.
    risk, is_whole = curve.rule.risk, heading.endswith("at least") and curve.rule.scoring.scales in ((), (1,))
    scores = np.array([floor(point.cut) + 1 if is_whole else point.cut for point in points])
    rows = [
        [
            "now" * point.current,
            written(point.cut),
            *([percent(float(risk.of(score)))] if risk else []),
            *map(
                percent, (point.flagged, point.recall, point.specificity, point.precision, point.rate_in_rest)
            ),
            "n/a" if point.cost is None else rounded(point.cost),
        ]
        for point, score in zip(points, scores, strict=True)
    ]
    rates = ["flagged", "recall", "specificity", "precision", "rate in the rest", "cost"]
    positive = literal(curve.model.labels.names[1])
    lines = [
        f"A flagged row is predicted {positive}. The rate in the rest is the share of {positive} among the others.",
        *([] if curve.cost_unit == "cost" else [f"The cost is the objective's: {curve.cost_unit}."]),
        *(["The rows are weighted."] if curve.weighted else []),
    ]
    if not curve.can_move:
        lines.append("No other cut of this rule can be saved, since a member's yes can count either way.")
    grid = table(["", heading, *(["risk"] if curve.rule.risk else []), *rates], rows)
    return section(f"Cuts on {counted(curve.rows, 'row')}", grid, "", *lines)


def _cut_column(curve: Curve) -> tuple[str, Callable[[float], str]]:
    """A cut in the terms of the printed rule, where that has a total or a tally."""
    rule = curve.rule
    if rule.scoring.kind == "tally":
        return "tally at least", lambda cut: str(floor(cut) + 1)
    card = card_of(rule.members[0], curve.model.inputs) if rule.logic.gates == (Vote(0),) else None
    if card is None or rule.scoring.kind != "margin":
        return "score above", exact
    origin, scale = float(card.cut), rule.scoring.scales[0]
    if card.is_whole:
        return "total at least", lambda cut: str(floor(origin + scale * cut) + 1)
    return "total above", lambda cut: f"{origin + scale * cut:.10g}"
