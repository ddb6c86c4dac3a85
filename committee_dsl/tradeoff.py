"""What `Committee.tradeoff` returns: a curve that prints and draws itself."""

from dataclasses import asdict, dataclass
from typing import TYPE_CHECKING, Any

from committee_dsl.assess.tradeoff import Curve
from committee_dsl.common.files import StrPath
from committee_dsl.common.plain import plain
from committee_dsl.output.text.console import laid_out
from committee_dsl.output.text.cuts import tradeoff_report

if TYPE_CHECKING:
    from matplotlib.figure import Figure


@dataclass(frozen=True)
class Tradeoff(Curve):
    def to_json(self) -> dict[str, Any]:
        """The report that `cmtc tradeoff --json` prints."""
        report = {name: getattr(self, name) for name in ("rows", "weighted", "cost_unit", "can_move")}
        return report | {"score": self.scoring.kind, "cuts": plain([asdict(p) for p in self.points])}

    def plot(self, path: StrPath | None = None) -> "Figure":
        """Draw the rates and the cost against the share of rows that is flagged, and save it to `path`."""
        from committee_dsl.pictures.plots.curves import tradeoff_figure

        return tradeoff_figure(self, path)

    def __str__(self) -> str:
        return laid_out(tradeoff_report(self))
