"""Draws one panel on an Axes."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.patches import Rectangle
from matplotlib.ticker import MaxNLocator

from committee_dsl.pictures.boundaries import draw_lines, draw_regions
from committee_dsl.pictures.panel import ColumnPanel, Panel, ScorePanel
from committee_dsl.pictures.scales import Scale
from committee_dsl.pictures.scene import Scene
from committee_dsl.pictures.style import COLOURS, FAINT, INK, MARKERS, TINTS, as_text, shortened


def draw_panel(ax: Axes, scene: Scene, panel: Panel) -> None:
    small = len(scene.panels) > 1
    if isinstance(panel, ColumnPanel):
        draw_regions(ax, panel)
        draw_lines(ax, panel, scene.drawn)
    else:
        _draw_quadrants(ax, panel)
    _draw_rows(ax, scene, panel, small)
    ax.set(xlim=(panel.x.low, panel.x.high), ylim=(panel.y.low, panel.y.high))
    _label(ax.xaxis, panel.x, small)
    _label(ax.yaxis, panel.y, small)
    ax.tick_params(labelsize=8.5, colors=FAINT, length=3)
    for spine in ax.spines.values():
        spine.set(color=FAINT, linewidth=0.6, zorder=1)


def _draw_quadrants(ax: Axes, panel: ScorePanel) -> None:
    for (right, top), prediction in panel.quadrants.items():
        if prediction is not None:
            width, height = panel.x.high if right else panel.x.low, panel.y.high if top else panel.y.low
            ax.add_patch(Rectangle((0, 0), width, height, facecolor=TINTS[prediction], linewidth=0, zorder=0))
    ax.axvline(0, color=INK, linewidth=1, zorder=4)
    if panel.paired:
        ax.axhline(0, color=INK, linewidth=1, zorder=4)


def _draw_rows(ax: Axes, scene: Scene, panel: Panel, small: bool) -> None:
    positive, wrong = scene.rows.positive[scene.drawn], scene.rows.wrong[scene.drawn]
    x, y = (np.clip(scale.values[scene.drawn], scale.low, scale.high) for scale in (panel.x, panel.y))
    width = float(np.clip(17 / len(x) ** 0.22, 3, 8)) * (0.7 if small else 1)  # points
    # The rarer class goes on top.
    for side in sorted((False, True), key=lambda side: -int((positive == side).sum())):
        chosen = positive == side
        ax.plot(
            x[chosen],
            y[chosen],
            linestyle="none",
            marker=MARKERS[side],
            markersize=width * (1.1 if side else 0.92),
            color=COLOURS[side],
            markeredgewidth=0,
            alpha=0.85,
            clip_on=False,
            zorder=2,
            gid="positive" if side else "negative",
        )
    ax.plot(
        x[wrong],
        y[wrong],
        linestyle="none",
        marker="o",
        markersize=width * (2.1 if wrong.sum() < 50 else 1.7),
        markerfacecolor="none",
        markeredgecolor=INK,
        markeredgewidth=width / (5 if wrong.sum() < 50 else 8),
        clip_on=False,
        zorder=3,
        gid="wrong",
    )


def _label(axis: Axis, scale: Scale, small: bool) -> None:
    axis.set_label_text(shortened(scale.label, 30 if small else 50), **as_text(9.5 if small else 10.5))
    if scale.lanes:
        upright = {"rotation": 90, "va": "center"} if axis.axis_name == "y" else {}  # type: ignore[attr-defined]
        names = [shortened(name, 16) for name in scale.lanes]
        axis.set_ticks([-0.5, 0.5], names, **as_text(8.5, FAINT), **upright)
    else:
        axis.set_major_locator(MaxNLocator(4 if small else 7, steps=[1, 2, 5, 10]))
