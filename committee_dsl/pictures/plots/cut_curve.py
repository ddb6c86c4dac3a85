"""The picture of a trade-off: the rates and the cost, against the share of rows that is flagged."""

import numpy as np
from matplotlib.figure import Figure
from matplotlib.ticker import PercentFormatter

from committee_dsl.assess.tradeoff import Curve
from committee_dsl.common.files import StrPath
from committee_dsl.common.words import counted, literal
from committee_dsl.pictures.plots.images import save
from committee_dsl.pictures.plots.style import COLOURS, FAINT, INK, as_text, shortened

_LINES = {  # the dashes tell them apart in grey too
    "recall": ("recall", COLOURS[1], "-"),
    "specificity": ("specificity", COLOURS[0], "--"),
    "precision": ("precision", "#009e73", "-."),
    "rate_in_rest": ("rate in the rest", FAINT, ":"),
}
_MOST_MARKED = 40


def tradeoff_figure(curve: Curve, path: StrPath | None = None) -> Figure:
    def values(name: str) -> np.ndarray:
        return np.array([getattr(point, name) for point in curve.points], dtype=float)

    figure = Figure(figsize=(7, 6), layout="constrained")
    rates, cost = figure.subplots(2, sharex=True, height_ratios=(2, 1))
    flagged, marker = values("flagged"), "." if len(curve.points) <= _MOST_MARKED else ""
    for name, (label, colour, dashes) in _LINES.items():
        rates.plot(flagged, values(name), color=colour, linestyle=dashes, marker=marker, label=label)
    cost.plot(flagged, values("cost"), color=INK, marker=marker)
    for ax in (rates, cost):
        ax.axvline(flagged[values("current").argmax()], color=INK, linewidth=0.8, label="the cut now")
        ax.spines[["top", "right"]].set_visible(False)
        ax.grid(alpha=0.25)
    rates.yaxis.set_major_formatter(PercentFormatter(1))
    figure.legend(
        *rates.get_legend_handles_labels(), loc="outside upper center", ncols=5, frameon=False, fontsize=8.5
    )
    cost.xaxis.set_major_formatter(PercentFormatter(1))
    cost.set_ylim(bottom=0)
    cost.set_ylabel(curve.cost_unit, **as_text(10))
    positive = literal(shortened(curve.model.labels.names[1], 30))
    cost.set_xlabel(f"share of the {counted(curve.rows, 'row')} that is predicted {positive}", **as_text(10))
    if path is not None:
        save(figure, path)
    return figure
