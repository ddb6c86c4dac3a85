"""Draws one chart on an Axes: the steps of a card's column, or bars of rows."""

import textwrap

import numpy as np
from matplotlib.axes import Axes
from matplotlib.patches import Rectangle
from matplotlib.ticker import MaxNLocator

from committee_dsl.common.words import literal
from committee_dsl.output.printed.cards import card_rows
from committee_dsl.pictures.plots.charts import Chart, GroupChart, StepChart, corners
from committee_dsl.pictures.plots.panel import Scale
from committee_dsl.pictures.plots.scene import Scene
from committee_dsl.pictures.plots.style import FAINT, INK, as_text, shortened

_MOST_TICKED_EDGES = 4
_MOST_LEVEL_NAMES = 3  # more are slanted
_PATH_WIDTH = 48  # letters


def draw_chart(ax: Axes, scene: Scene, chart: Chart) -> None:
    ax.tick_params(labelsize=8.5, colors=FAINT, length=3)
    for spine in ax.spines.values():
        spine.set(color=FAINT, linewidth=0.6)
    if isinstance(chart, GroupChart):
        (_draw_cells if scene.several else _draw_bars)(ax, scene, chart)
        names = [textwrap.fill(shortened(group.name, 3 * _PATH_WIDTH), _PATH_WIDTH) for group in chart.groups]
        ax.set_yticks(range(len(names)), names, **as_text(8.5))
        ax.set_ylim(len(names) - 0.5, -0.5)
        ax.set_ylabel(chart.by, **as_text(10.5))
        return
    if chart.x:
        _draw_steps(ax, scene, chart, chart.x)
    else:
        _draw_levels(ax, chart)
    low, high = chart.span
    room = (high - low or 1) / 10
    ax.set_ylim(low - 1.6 * room, high + room)
    ax.yaxis.set_major_locator(MaxNLocator(5, steps=[1, 2, 5, 10], integer=high - low >= 2))
    ax.set_xlabel(shortened(chart.column, 28), **as_text(9.5))
    ax.set_ylabel(shortened(chart.unit, 28), **as_text(9.5))


def _draw_steps(ax: Axes, scene: Scene, chart: StepChart, x: Scale) -> None:
    part, (ends, points) = chart.part, corners(chart.part, x)
    ax.plot(ends, points, color=INK, linewidth=1.8, gid="steps")
    # A dot marks the side that an edge belongs to.
    dots = [
        ends.index(edge) if is_below else len(ends) - 1 - ends[::-1].index(edge)
        for edge, is_below in part.edges or ()
    ]
    ax.plot([ends[at] for at in dots], [points[at] for at in dots], "o", color=INK, markersize=4)
    ax.set_xlim(x.low, x.high)
    edges = np.unique([edge for edge, _ in part.edges or ()])
    if 1 < len(edges) <= _MOST_TICKED_EDGES and (np.diff(x.fractions(edges)) > 0.15).all():
        ax.set_xticks(edges)
    else:
        ax.xaxis.set_major_locator(MaxNLocator(4, steps=[1, 2, 5, 10]))
    step = 0.08 / len(scene.styles)
    for k, style in enumerate(scene.styles):
        values = np.clip(x.values[scene.drawn][scene.rows.classes[scene.drawn] == k], x.low, x.high)
        height, place = np.full(len(values), 0.005 + step * (k + 0.5)), ax.get_xaxis_transform()
        ax.plot(values, height, "|", color=style.colour, alpha=0.4, ms=125 * step, transform=place)
    if part.missing:
        missing = ", ".join(f"{words}: {own:g}" for words, own in card_rows(part)[-len(part.missing) :])
        ax.set_title(shortened(missing, 44), loc="right", pad=3, **as_text(8.5, FAINT))


def _draw_levels(ax: Axes, chart: StepChart) -> None:
    rows = card_rows(chart.part)
    places, points = np.arange(len(rows)), [own for _, own in rows]
    ax.hlines(points, places - 0.35, places + 0.35, color=INK, linewidth=1.8, gid="levels")
    ax.bar(places, points, 0.7, color=FAINT, alpha=0.15)
    ax.set_xticks(places, [shortened(words, 15) for words, _ in rows], **as_text(8, FAINT))
    _slant_if_many(ax)


def _slant_if_many(ax: Axes) -> None:
    if len(names := ax.get_xticklabels()) > _MOST_LEVEL_NAMES:
        for name in names:
            name.set(rotation=35, horizontalalignment="right", rotation_mode="anchor")


def _draw_bars(ax: Axes, scene: Scene, chart: GroupChart) -> None:
    groups, places = chart.groups, np.arange(len(chart.groups))
    for place, group in enumerate(groups):
        ax.axhspan(place - 0.5, place + 0.5, facecolor=scene.styles[group.prediction].tint, edgecolor="white")
    for k, shift in ((1, -0.19), (0, 0.19)):
        counts = [group.counts[k] for group in groups]
        bars = ax.barh(places + shift, counts, 0.36, color=scene.styles[k].colour, zorder=2)
        ax.bar_label(bars, [f"{count:,}" for count in counts], padding=3, **as_text(8))
    ax.set_xlim(0, 1.12 * max(max(group.counts) for group in groups))
    ax.xaxis.set_major_locator(MaxNLocator(5, steps=[1, 2, 5, 10], integer=True))
    ax.set_xlabel("rows", **as_text(10.5))


def _draw_cells(ax: Axes, scene: Scene, chart: GroupChart) -> None:
    """A column for each of several classes, so that a bar is told by its place and needs no colour."""
    most, styles = max(max(group.counts) for group in chart.groups), scene.styles
    for place, group in enumerate(chart.groups):
        ax.axhline(place + 0.5, color=FAINT, linewidth=0.3)
        corner, tint = (group.prediction - 0.5, place - 0.5), styles[group.prediction].tint
        ax.add_patch(Rectangle(corner, 1, 1, facecolor=tint, edgecolor=INK, linewidth=1, gid="predicted"))
        for k, count in enumerate(group.counts):
            if count:
                ax.barh(place + 0.2, 0.84 * count / most, 0.28, k - 0.42, color=styles[k].colour, zorder=2)
                ax.text(k - 0.42, place - 0.02, f"{count:,}", **as_text(8))
    names = [shortened(literal(name), 16) for name in scene.several]
    ax.set_xticks(range(len(names)), names, **as_text(8.5))
    _slant_if_many(ax)
    ax.set_xlim(-0.5, len(names) - 0.5)
    ax.set_xlabel("predicted" if scene.rows.actual is None else "actual", **as_text(10.5))
