"""Lays panels out as a figure, with a title, a legend and notes."""

import textwrap
from collections.abc import Sequence
from itertools import zip_longest
from typing import Any

from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.legend import Legend
from matplotlib.lines import Line2D
from matplotlib.patches import Patch
from matplotlib.text import Text

from committee_dsl.common.files import StrPath
from committee_dsl.common.words import visible
from committee_dsl.errors import InputError
from committee_dsl.pictures.plots.drawing import draw
from committee_dsl.pictures.plots.images import format_of, png, save
from committee_dsl.pictures.plots.panel import BandPanel, ColumnPanel, GroupChart, ScorePanel, StepChart, View
from committee_dsl.pictures.plots.rows import decided
from committee_dsl.pictures.plots.scene import Entry, Scene, legend_of, scene_of
from committee_dsl.pictures.plots.style import FAINT, RING, as_text
from committee_dsl.rule.model import Model

# In inches.
_WIDTH = 7.0
_CELL = 3.0
_LINE = 0.18
_LEGEND_LINE = 0.2


class Picture(Figure):
    """A figure that a notebook can show although pyplot knows nothing of it."""

    def _repr_png_(self) -> bytes:
        return png(self, dpi=100)


def plot(
    committee: Model,
    data: object,
    y: object = None,
    *,
    ax: Axes | None = None,
    members: Sequence[str] = (),
    path: StrPath | None = None,
    legend: bool = True,
    notes: bool = True,
) -> Figure:
    members = [members] if isinstance(members, str) else list(members)
    if path is not None:
        format_of(path)
    if ax is not None and not isinstance(ax, Axes):
        raise InputError(f"ax must be one Matplotlib Axes, not {type(ax).__name__}")
    if ax is not None and len(members) > 2:
        raise InputError("an Axes holds one panel; name at most two members, or leave out ax")
    scene = scene_of(decided(committee, data, y), members, one_panel=ax is not None)
    figure = _full_figure(scene, legend, notes) if ax is None else _on_axes(scene, ax, legend, notes)
    if path is not None:
        save(figure, path)
    return figure


def panel_figure(scene: Scene, panel: View) -> Figure:
    """One panel alone, for a page that lays the panels out and words the legend itself."""
    size = (_CELL, _CELL) if scene.is_grid else (0.8 * _width(scene), 0.8 * _height(panel))
    figure = Picture(size, layout="constrained", facecolor="white")
    _draw_grid(figure, scene, [panel], 1, 1)
    return figure


def _width(scene: Scene) -> float:
    """Of a single view. The cells of several classes stand beside long paths."""
    return _WIDTH if scene.panels else max(_WIDTH, 3.5 + 0.45 * len(scene.several))


def _height(panel: View) -> float:
    if isinstance(panel, GroupChart):
        return max(3.2, 0.8 + 0.5 * len(panel.groups))
    if isinstance(panel, StepChart):
        return _CELL
    if panel.y.strips and not (isinstance(panel, ScorePanel) and panel.paired):
        return min(2.4 + 0.4 * len(panel.y.strips), 6.4)
    return 5.2


def _full_figure(scene: Scene, legend: bool, notes: bool) -> Figure:
    count = len(scene.views)
    across = 2 if count == 4 else min(count, 3 if count <= 9 else 4 if count <= 16 else 5)
    down = -(-count // across)
    width, height = (_width(scene), _height(scene.views[0])) if count == 1 else (across * _CELL, down * _CELL)
    width = max(width, _WIDTH)
    title = textwrap.wrap(scene.title, int(10.5 * width), max_lines=3, placeholder=" …")
    lines = _note_lines(scene, width) if notes else []
    below_key = _LINE * len(lines) + 0.1
    columns = _legend_columns(scene, width) if legend else []
    up_to_axes = below_key + 0.05 + _LEGEND_LINE * max(map(len, columns), default=0)
    height += _LINE * len(title) + up_to_axes
    foot = up_to_axes / height
    figure = Picture((width, height), facecolor="white")
    figure.set_layout_engine("constrained", rect=(0, foot, 1, 1 - foot), w_pad=0.1, h_pad=0.08)
    heading = figure.suptitle("\n".join(title), **as_text(11))
    _shrink_to_fit(figure, heading, [heading])
    _draw_grid(figure, scene, scene.views, down, across)
    if columns:
        key = _add_legend(figure, columns, (0.5, below_key / height), size=9)
        _shrink_to_fit(figure, key, key.get_texts())
    figure.text(0.5, 0.08 / height, "\n".join(lines), ha="center", va="bottom", **as_text(8.5, FAINT))
    return figure


def _draw_grid(figure: Figure, scene: Scene, panels: Sequence[View], down: int, across: int) -> None:
    axes = [figure.add_subplot(down, across, place + 1) for place in range(len(panels))]
    if isinstance(panels[0], ColumnPanel):
        figure.draw_without_rendering()  # an arrow needs the panel's final shape to stand square to its line
    for ax, panel in zip(axes, panels, strict=True):
        draw(ax, scene, panel)


def _on_axes(scene: Scene, ax: Axes, legend: bool, notes: bool) -> Figure:
    draw(ax, scene, scene.views[0])
    inches = ax.bbox.width / ax.figure.dpi
    if legend and (columns := _legend_columns(scene, inches)):
        _add_legend(ax, columns, (0.5, 1.08 if isinstance(scene.views[0], BandPanel) else 1), size=7.5)
    text = "\n".join(_note_lines(scene, inches) if notes else ())
    below = {"xycoords": ("axes fraction", ax.xaxis.label), "textcoords": "offset points"}
    ax.annotate(text, (0.5, 0), (0, -4), ha="center", va="top", **below, **as_text(7.5, FAINT))  # type: ignore[arg-type]
    figure = ax.figure.figure  # the whole figure, if the Axes is in a part of one
    assert isinstance(figure, Figure)
    return figure


def _note_lines(scene: Scene, inches: float) -> list[str]:
    return textwrap.wrap(visible(" ".join(scene.notes())), max(int(14.5 * inches), 50))


def _legend_columns(scene: Scene, inches: float) -> list[Sequence[Entry | None]]:
    """Of two classes, marks over regions. Several fill as many lines as they need."""
    marks, regions = legend_of(scene)
    if not scene.several:
        return list(zip_longest(marks, regions))
    entries = [*marks, *regions]
    across = max(int(inches / (0.5 + 0.07 * max((len(entry.meaning) for entry in entries), default=0))), 1)
    return list(zip_longest(*(entries[at : at + across] for at in range(0, len(entries), across))))


def _add_legend(
    parent: Figure | Axes, columns: Sequence[Sequence[Entry | None]], above: tuple[float, float], size: float
) -> Legend:
    entries = [entry for column in columns for entry in column]
    # Matplotlib draws a tuple's artists over each other, though its stubs know of no tuples.
    handles: list[Any] = [_handle(entry) if entry else Patch(visible=False) for entry in entries]
    legend = parent.legend(
        handles,
        [entry.meaning if entry else "" for entry in entries],
        loc="lower center",
        bbox_to_anchor=above,
        ncols=len(columns),
        frameon=False,
        fontsize=size,
        columnspacing=1.2,
        handlelength=1.5,
        handletextpad=0.5,
        borderaxespad=0.1,
    )
    for text in legend.get_texts():
        text.set(**as_text(size))
    return legend


def _shrink_to_fit(figure: Figure, block: Artist, texts: Sequence[Text]) -> None:
    """Lines are wrapped by their count of letters, and capitals or Cyrillic run wider than that allows for."""
    if (excess := block.get_window_extent().width / figure.bbox.width) > 0.97:
        for text in texts:
            text.set_fontsize(float(text.get_fontsize()) * 0.9 / excess)


def _handle(entry: Entry) -> Artist | tuple[Artist, Artist]:
    if entry.sign == "wrong":
        return Line2D([], [], **RING, markersize=9)
    region = Patch(facecolor=entry.style.tint if entry.style else "white", edgecolor=FAINT, linewidth=0.5)
    if entry.style is None or entry.sign == "region":
        return region
    mark = Line2D([], [], **entry.style.marks(6))
    return mark if entry.sign == "mark" else (region, mark)
