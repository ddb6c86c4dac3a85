"""Draws one view on an Axes: decision regions with lines and rows, the steps of a card's column, or bars of rows."""

import textwrap
from itertools import pairwise
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.axis import Axis, YAxis
from matplotlib.patches import Rectangle
from matplotlib.ticker import MaxNLocator

from committee_dsl.common.arrays import Bools, Floats
from committee_dsl.common.words import literal
from committee_dsl.output.printed.cards import card_rows, missing_rows
from committee_dsl.pictures.plots.panel import (
    BandPanel,
    ColumnPanel,
    GroupChart,
    Panel,
    Scale,
    ScorePanel,
    StepChart,
    View,
)
from committee_dsl.pictures.plots.scene import Scene
from committee_dsl.pictures.plots.style import FAINT, INK, RING, as_text, shortened

_MANY_WRONG = 50  # from here on, bold rings would hide the rows
_ARROW = 17  # points
_MOST_WITH_LARGE_NAMES = 6
_MOST_TICKED_EDGES = 4
_MOST_LEVEL_NAMES = 3  # more are slanted
_LETTERS_ACROSS = 40  # one small chart
_PATH_WIDTH = 48  # letters
# The rest are fractions of the panel's sides.
_INSET = 0.1
_LABEL_REACH = 0.06
_CLEARANCE = 0.15
_PLACES = 25  # along each side, at which a region's name is tried


def draw(ax: Axes, scene: Scene, view: View) -> None:
    ax.tick_params(labelsize=8.5, colors=FAINT, length=3)
    ax.spines[:].set(color=FAINT, linewidth=0.6)
    if isinstance(view, GroupChart):
        _draw_groups(ax, scene, view)
    elif isinstance(view, StepChart):
        _draw_points(ax, scene, view)
    else:
        _draw_panel(ax, scene, view)


def _round_ticks(axis: Axis, most: int, whole: bool = False) -> None:
    axis.set_major_locator(MaxNLocator(most, steps=[1, 2, 5, 10], integer=whole))


def _draw_panel(ax: Axes, scene: Scene, panel: Panel) -> None:
    if isinstance(panel, ColumnPanel):
        points = panel.fractions(panel.x.values[scene.drawn], panel.y.values[scene.drawn])
        _draw_regions(ax, scene, panel, points, _draw_lines(ax, panel, points))
    elif isinstance(panel, BandPanel):
        _draw_bands(ax, scene, panel)
    else:
        _draw_quadrants(ax, scene, panel)
    _draw_rows(ax, scene, panel)
    ax.set(xlim=(panel.x.low, panel.x.high), ylim=(panel.y.low, panel.y.high))
    _label(ax.xaxis, panel.x, scene.is_grid)
    _label(ax.yaxis, panel.y, scene.is_grid)
    ax.spines[:].set_zorder(1)  # under the rows that are drawn on the frame


def _name_region(ax: Axes, scene: Scene, k: int, x: float, y: float, **alignment: Any) -> None:
    """Tints alone would not tell several classes apart in grey. The place is in fractions of the sides."""
    if scene.several:
        name, style = shortened(scene.several[k], 18), as_text(7.5 if scene.is_grid else 9)
        backing = {"boxstyle": "square,pad=0.15", "fc": scene.styles[k].tint, "linewidth": 0, "alpha": 0.8}
        text = ax.text(x, y, name, transform=ax.transAxes, bbox=backing, style="italic", **alignment, **style)
        text.set(zorder=5, in_layout=alignment["va"] == "bottom" and y > 1, gid="region")


def _draw_bands(ax: Axes, scene: Scene, panel: BandPanel) -> None:
    edges = np.array([panel.x.low, *panel.cuts, panel.x.high])
    shown = np.flatnonzero(np.diff(edges) > 0)
    for k in shown:
        ax.axvspan(edges[k], edges[k + 1], facecolor=scene.styles[k].tint, linewidth=0, zorder=0)
    for cut in panel.cuts:
        ax.axvline(cut, color=INK, linewidth=0.3 if panel.x.strips else 1, zorder=4)
    if panel.x.strips:
        return
    ends, letter = panel.x.fractions(edges), 0.025 if scene.is_grid else 0.013
    middles = (ends[shown] + ends[shown + 1]) / 2
    is_narrow = any(ends[k + 1] - ends[k] < letter * len(scene.several[k]) for k in shown)
    # Each name is pushed clear of those on its left, and of those on its right; the mean of the two is clear of both.
    steps = 2.2 * letter * np.arange(len(shown))
    rightward = np.maximum.accumulate(middles - steps)
    leftward = np.minimum.accumulate((middles - steps)[::-1])[::-1]
    for k, middle, place in zip(shown, middles, steps + (rightward + leftward) / 2, strict=True):
        ax.plot([middle, place], [1, 1.03], color=FAINT, linewidth=0.5, transform=ax.transAxes, clip_on=False)
        _name_region(ax, scene, int(k), place, 1.035, ha="center", va="bottom", rotation=90 * is_narrow)


def _draw_quadrants(ax: Axes, scene: Scene, panel: ScorePanel) -> None:
    for (right, top), prediction in panel.quadrants.items():
        if prediction is not None:
            width = (panel.x.high if right else panel.x.low) - panel.cut
            height = panel.y.high if top else panel.y.low
            tint = scene.styles[prediction].tint
            ax.add_patch(Rectangle((panel.cut, 0), width, height, facecolor=tint, linewidth=0, zorder=0))
            if top or panel.paired:
                corner = {"ha": "right" if right else "left", "va": "top" if top else "bottom"}
                _name_region(ax, scene, prediction, 0.015 + 0.97 * right, 0.015 + 0.97 * top, **corner)
    ax.axvline(panel.cut, color=INK, linewidth=1, zorder=4)
    if panel.paired:
        ax.axhline(0, color=INK, linewidth=1, zorder=4)


def _draw_rows(ax: Axes, scene: Scene, panel: Panel) -> None:
    classes, wrong = scene.rows.classes[scene.drawn], scene.rows.wrong[scene.drawn]
    x, y = (np.clip(scale.values[scene.drawn], scale.low, scale.high) for scale in (panel.x, panel.y))
    width = float(np.clip(17 / len(x) ** 0.22, 3, 8)) * (0.7 if scene.is_grid else 1)  # points

    def mark(among: Bools, **style: Any) -> None:
        ax.plot(x[among], y[among], clip_on=False, in_layout=False, **style)

    # The rarer class goes on top.
    for k in np.argsort(-np.bincount(classes, minlength=len(scene.styles)), kind="stable"):
        gid = f"class-{k}" if scene.several else ("negative", "positive")[k]
        mark(classes == k, **scene.styles[k].marks(width), alpha=0.85, zorder=2, gid=gid)
    size, thinness, alpha = (2.1, 5, 1) if wrong.sum() < _MANY_WRONG else (1.7, 8, 0.6)
    mark(wrong, **RING, ms=width * size, markeredgewidth=width / thinness, alpha=alpha, zorder=3, gid="wrong")


def _label(axis: Axis, scale: Scale, small: bool) -> None:
    axis.set_label_text(shortened(scale.label, 28 if small else 40), **as_text(9.5 if small else 10.5))
    if scale.strips:
        count, is_up = len(scale.strips), isinstance(axis, YAxis)
        style = as_text(min(8.5, (120 if small else 240) / count), FAINT)
        names = [shortened(name, 16) for name in scale.strips]
        axis.set_ticks(scale.low + 0.5 + np.arange(count), names, **style)
        for name in axis.get_ticklabels():
            if is_up and count == 2:
                name.set(rotation=90, verticalalignment="center")
            elif not is_up and count > 2:
                name.set(rotation=45 if count < 10 else 90, ha="right", va="center", rotation_mode="anchor")
    else:
        _round_ticks(axis, 4 if small else 7, scale.whole)


def _draw_regions(ax: Axes, scene: Scene, panel: ColumnPanel, points: Floats, taken: Floats) -> None:
    for k in np.unique(panel.predicted[~np.isnan(panel.nearness)]).astype(int):
        inside = panel.predicted == k
        surface = np.ma.masked_invalid(np.where(inside, panel.nearness, -panel.nearness))
        ax.contourf(*panel.grid, surface, levels=[0, 2], colors=[scene.styles[k].tint], zorder=0)
        if scene.several and (place := _roomiest(inside, taken, points)) is not None:
            _name_region(ax, scene, k, *place, ha="center", va="center")
            taken = np.vstack([taken, place])


def _roomiest(inside: Bools, taken: Floats, points: Floats) -> Floats | None:
    """The place in a region that is farthest from its edge, from other names and, less so, from the rows."""
    steps = np.linspace(0.07, 0.93, _PLACES)
    places = np.array(np.meshgrid(steps, steps)).reshape(2, -1).T
    across, up = np.rint(places * (len(inside) - 1)).astype(int).T
    own, others = places[inside[up, across]], places[~inside[up, across]]
    if not len(own):
        return None
    room = _crowding(own, others) + 2 * _crowding(own, taken) + 0.7 * _crowding(own, points)
    return np.asarray(own[np.argmin(room + 0.2 * np.linalg.norm(own - own.mean(axis=0), axis=1))])


def _draw_lines(ax: Axes, panel: ColumnPanel, points: Floats) -> Floats:
    """Returns the places of their names, which keep clear of the rows at `points`."""
    few = len(panel.scores) <= _MOST_WITH_LARGE_NAMES
    lines = {}
    for name in panel.crossing:
        field, width = np.ma.masked_invalid(panel.scores[name]), 1.3 if few else 0.7
        contour = ax.contour(*panel.grid, field, levels=[0], colors=INK, linewidths=width, zorder=4)
        if len(piece := max(contour.allsegs[0], key=len, default=np.empty((0, 2)))) > 2:
            lines[name] = panel.fractions(*piece.T)
    labels = np.empty((0, 2))
    for name, line in lines.items() if panel.arrows else ():
        feet, normals = _yes_normals(line, panel.scores[name])
        others = np.vstack([np.empty((0, 2)), *(other[::4] for key, other in lines.items() if key != name)])
        places = feet + _LABEL_REACH * normals
        best = _clearest(feet, places, others, labels, points)
        labels = np.vstack([labels, places[best]])
        foot = float(panel.x.at(feet[best, 0])), float(panel.y.at(feet[best, 1]))
        _draw_arrow(ax, name, foot, normals[best], size=10 if few else 7.5)
    return labels


def _yes_normals(line: Floats, field: Floats) -> tuple[Floats, Floats]:
    """Points along the line, and at each the direction across it in which the vote turns to yes."""
    along = (line[2:] - line[:-2])[::4]
    feet = line[1:-1][::4]
    normals = along[:, ::-1] * [1, -1] / np.maximum(np.hypot(*along.T), 1e-12)[:, None]
    last = len(field) - 1

    def score_at(side: int) -> Floats:
        across, up = np.clip(np.rint(feet * last + 2 * side * normals), 0, last).astype(int).T
        return np.asarray(field[up, across])

    return feet, np.where((score_at(1) > score_at(-1))[:, None], normals, -normals)


def _clearest(feet: Floats, places: Floats, lines: Floats, labels: Floats, points: Floats) -> int:
    """The place for a name that is inside the frame, clear of other lines and names, and hides the fewest rows."""
    outside = np.maximum(np.abs(places - 0.5) - (0.5 - _INSET), 0).sum(axis=1) / _INSET
    hidden = (_distances(places, points) < _LABEL_REACH).sum(axis=1)
    cost = 6 * outside + 4 * _crowding(places, labels) + _crowding(feet, lines) + _crowding(places, lines)
    return int(np.argmin(cost + hidden / (1 + hidden.max())))


def _distances(start: Floats, to: Floats) -> Floats:
    return np.asarray(np.linalg.norm(start[:, None] - to[None], axis=2))


def _crowding(start: Floats, to: Floats) -> Floats:
    return np.asarray(1 - _distances(start, to).min(axis=1, initial=_CLEARANCE) / _CLEARANCE)


def _draw_arrow(ax: Axes, name: str, foot: tuple[float, float], normal: Floats, size: float) -> None:
    # A right angle in fractions of the sides is not one on the page.
    direction = normal / [ax.bbox.width, ax.bbox.height]
    dx, dy = direction / (np.hypot(*direction) or 1)
    length = _ARROW * size / 10
    arrow = {"arrowstyle": "<|-", "color": INK, "linewidth": 1.2, "shrinkA": 0, "shrinkB": 0}
    tip = length * dx, length * dy
    ax.annotate("", foot, tip, textcoords="offset points", arrowprops=arrow, fontsize=size, zorder=5)
    ax.annotate(
        shortened(name, 16),
        foot,
        ((length + 3) * dx, (length + 3) * dy),
        textcoords="offset points",
        ha="left" if dx > 0.5 else "right" if dx < -0.5 else "center",
        va="bottom" if dy > 0.5 else "top" if dy < -0.5 else "center",
        bbox={"boxstyle": "round,pad=0.2", "facecolor": "white", "edgecolor": "none", "alpha": 0.85},
        zorder=6,
        in_layout=False,
        **as_text(size),
    )


def _draw_points(ax: Axes, scene: Scene, chart: StepChart) -> None:
    if chart.x:
        _draw_steps(ax, scene, chart, chart.x)
    else:
        _draw_levels(ax, chart)
    low, high = chart.span
    room = (high - low or 1) / 10
    ax.set_ylim(low - 1.6 * room, high + room)
    _round_ticks(ax.yaxis, 5, whole=high - low >= 2)
    ax.set_xlabel(shortened(chart.column, 28), **as_text(9.5))
    ax.set_ylabel(shortened(chart.unit, 28), **as_text(9.5))


def _draw_steps(ax: Axes, scene: Scene, chart: StepChart, x: Scale) -> None:
    part, (ends, points) = chart.part, chart.corners
    ax.plot(ends, points, color=INK, linewidth=1.8, gid="steps")
    # A dot marks the side that an edge belongs to.
    firsts = dict(reversed(part.edges or ()))  # a band of one value has two edges there
    dots = [ends.index(edge) + (not is_below) for edge, is_below in firsts.items()]
    ax.plot([ends[at] for at in dots], [points[at] for at in dots], "o", color=INK, markersize=4)
    ax.set_xlim(x.low, x.high)
    edges = np.unique([edge for edge, _ in part.edges or ()])
    if 1 < len(edges) <= _MOST_TICKED_EDGES and (np.diff(x.fractions(edges)) > 0.15).all():
        ax.set_xticks(edges)
    else:
        _round_ticks(ax.xaxis, 4)
    step = 0.08 / len(scene.styles)
    for k, style in enumerate(scene.styles):
        values = np.clip(x.values[scene.drawn][scene.rows.classes[scene.drawn] == k], x.low, x.high)
        height, place = np.full(len(values), 0.005 + step * (k + 0.5)), ax.get_xaxis_transform()
        ax.plot(values, height, "|", color=style.colour, alpha=0.4, ms=125 * step, transform=place)
    if part.missing:
        missing = ", ".join(f"{words}: {own:g}" for words, own in missing_rows(part))
        ax.set_title(shortened(missing, 44), loc="right", pad=3, **as_text(8.5, FAINT))


def _draw_levels(ax: Axes, chart: StepChart) -> None:
    rows = card_rows(chart.part)
    places, points = np.arange(len(rows)), [own for _, own in rows]
    ax.hlines(points, places - 0.35, places + 0.35, color=INK, linewidth=1.8, gid="levels")
    ax.bar(places, points, 0.7, color=FAINT, alpha=0.15)
    ax.set_xticks(places, [shortened(words, 15) for words, _ in rows], **as_text(8, FAINT))
    _slant_if_many(ax)


def _slant_if_many(ax: Axes) -> None:
    names = ax.get_xticklabels()
    widest = max((len(a.get_text() + b.get_text()) / 2 for a, b in pairwise(names)), default=0)
    if len(names) > _MOST_LEVEL_NAMES or widest * len(names) > _LETTERS_ACROSS:
        for name in names:
            name.set(rotation=35, horizontalalignment="right", rotation_mode="anchor")


def _draw_groups(ax: Axes, scene: Scene, chart: GroupChart) -> None:
    (_draw_cells if scene.several else _draw_bars)(ax, scene, chart)
    names = [textwrap.fill(shortened(group.name, 3 * _PATH_WIDTH), _PATH_WIDTH) for group in chart.groups]
    ax.set_yticks(range(len(names)), names, **as_text(8.5))
    ax.set_ylim(len(names) - 0.5, -0.5)
    ax.set_ylabel(chart.by, **as_text(10.5))


def _draw_bars(ax: Axes, scene: Scene, chart: GroupChart) -> None:
    groups, places = chart.groups, np.arange(len(chart.groups))
    for place, group in enumerate(groups):
        ax.axhspan(place - 0.5, place + 0.5, facecolor=scene.styles[group.prediction].tint, edgecolor="white")
    for k, shift in ((1, -0.19), (0, 0.19)):
        counts = [group.counts[k] for group in groups]
        bars = ax.barh(places + shift, counts, 0.36, color=scene.styles[k].colour, zorder=2)
        ax.bar_label(bars, [f"{count:,}" for count in counts], padding=3, **as_text(8))
    ax.set_xlim(0, 1.12 * max(max(group.counts) for group in groups))
    _round_ticks(ax.xaxis, 5, whole=True)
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
    ax.set_xlabel(scene.rows.kind, **as_text(10.5))
