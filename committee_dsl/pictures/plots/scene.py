"""Chooses the view, and words its legend and notes."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Literal

import numpy as np

from committee_dsl.common.arrays import Ints
from committee_dsl.common.words import column_name, counted, listed, literal, missing_sentences
from committee_dsl.logic.circuit import Vote
from committee_dsl.output.printed.forms import PrintedRule, printed_rule
from committee_dsl.output.printed.outline import Outline
from committee_dsl.pictures.plots.panel import Chart, ColumnPanel, Panel, ScorePanel, StepChart, View
from committee_dsl.pictures.plots.rows import ScoredRows
from committee_dsl.pictures.plots.style import ClassStyle, class_styles, shortened
from committee_dsl.pictures.plots.views import (
    column_panel,
    constant_votes,
    group_chart,
    level_panel,
    score_panels,
    step_charts,
    total_panel,
)

# More marks than these merge into a blot.
_MOST_IN_ONE_PANEL = 2500
_MOST_IN_A_GRID = 1000
_MOST_CHARTS = 24
_MOST_TITLE_LINES = 5
Sign = Literal["mark", "region", "both", "wrong"]


@dataclass(frozen=True, eq=False)
class Scene:
    rows: ScoredRows
    panels: Sequence[Panel]
    drawn: Ints  # the same rows in every panel
    printed: PrintedRule
    charts: Sequence[Chart] = ()
    undrawn: int = 0  # columns of cards for which there is no room

    @property
    def views(self) -> list[View]:
        return [*self.panels, *self.charts]

    @property
    def is_grid(self) -> bool:
        return len(self.views) > 1

    @property
    def several(self) -> tuple[str, ...]:
        return self.rows.committee.labels.several

    @cached_property
    def styles(self) -> list[ClassStyle]:
        return class_styles(self.rows.committee.labels)

    @property
    def title(self) -> str:
        """The decision on one line. A tree of conditions has none, and its chart spells out each path."""
        lines, committee = self.printed.decision, self.rows.committee
        if items := [line.text for line in lines if line.bullet]:
            return f"{lines[0].text} {'; '.join(items)}. {lines[-1].text}"
        if len(lines) > _MOST_TITLE_LINES and self.several:
            return f"A rule for the {len(self.several)} classes of {column_name(committee.labels.column)}"
        if not any(line.depth for line in lines):
            return " ".join(line.text for line in lines)
        return f"A decision tree for {column_name(committee.labels.column)}"

    def notes(self) -> list[str]:
        return [*self._how_to_read(), *self._constants(), *self._omissions()]

    def _how_to_read(self) -> Iterator[str]:
        rows, panel = self.rows, self.panels[-1] if self.panels else None
        if self.several and panel:
            yield f"A mark is a row's {rows.kind} class, and the background is the class that the rule says."
        elif self.several:
            yield "The framed cell of each path is the class that it predicts."
        match panel:
            case None if rows.actual is not None:
                yield f"Wrong: {counted(int(rows.wrong.sum()), 'row')}."
            case ScorePanel() if not (self.printed.tables and panel.cut):
                yield "A member votes yes where its score is above 0."
                if self.printed.tables:
                    yield "A card's score is its total less its cut."
            case ColumnPanel(crossing=crossing, arrows=arrows):
                constant = [rows.committee.members[k].name for k in constant_votes(rows.committee)]
                if arrows and crossing:
                    yield "Each arrow points to the side where its member votes yes."
                if arrows and (outside := [name for name in panel.scores if name not in crossing + constant]):
                    yield f"No line crosses the picture for {listed(outside)}."
                if np.isnan(panel.nearness).any():
                    yield "A feature has no value in the white area."
        if self._has_steps():
            yield "The strokes under a column's steps are its rows."
        if self.undrawn:
            yield f"Not drawn: the steps of {counted(self.undrawn, 'more column')}."

    def _has_steps(self) -> bool:
        return any(isinstance(chart, StepChart) and chart.x for chart in self.charts)

    def _constants(self) -> Iterator[str]:
        members, votes = self.rows.committee.members, constant_votes(self.rows.committee)
        for vote, word in ((True, "yes"), (False, "no")) if self.printed.is_plain else ():
            if names := [members[k].name for k in votes if votes[k] == vote]:
                yield f"{listed(names)} always vote{'s' if len(names) == 1 else ''} {word}."

    def _omissions(self) -> Iterator[str]:
        scales = [scale for panel in self.panels for scale in (panel.x, panel.y)]
        if self.panels and len(self.drawn) < len(self.rows):
            yield (
                f"Drawn: a random {len(self.drawn):,} of {len(self.rows):,} rows, "
                "in which a rare class or kind of error gets more than its share."
            )
        if beyond := int(np.any([scale.beyond[self.drawn] for scale in scales], axis=0).sum()):
            yield f"Drawn on the frame: {counted(beyond, 'row')} far beyond the axes."
        if any(scale.jittered for scale in scales):
            yield "Rows with equal scores are moved apart a little."
        shows_columns = self._has_steps() or any(isinstance(panel, ColumnPanel) for panel in self.panels)
        if shows_columns and self.rows.decisions.encoded.filled:
            yield "A missing cell is drawn at the value that fills it."
        yield from missing_sentences({}, self.rows.decisions.dropped)


def scene_of(rows: ScoredRows, members: Sequence[str] = (), *, one_panel: bool = False) -> Scene:
    """Naming `members` asks for their scores, even where the columns themselves could be drawn."""
    printed = printed_rule(rows.committee)
    outline, cards = printed.outline, [table.card for table in printed.tables]
    plane = None if members else column_panel(rows)
    panels: Sequence[Panel]
    charts: Sequence[Chart] = [] if members or one_panel else step_charts(rows, cards)
    if not members and rows.committee.has_levels:
        panels = [replace(plane, arrows=False) if plane else level_panel(rows, cards[0] if cards else None)]
    elif plane:
        panels = [_by_condition(plane, outline) if outline else plane]
    elif not members and outline and not (cards or printed.sums):
        panels, charts = [], [group_chart(rows, outline)]
    elif not members and cards and not printed.tables[0].heading:
        panels = [total_panel(rows, cards[0])]
    else:
        panels = score_panels(rows, members)
    panels = panels[:1] if one_panel else panels
    drawn = rows.sample(_MOST_IN_ONE_PANEL if len(panels) + len(charts) == 1 else _MOST_IN_A_GRID)
    return Scene(rows, panels, drawn, printed, charts[:_MOST_CHARTS], len(charts[_MOST_CHARTS:]))


def _by_condition(plane: ColumnPanel, outline: Outline) -> ColumnPanel:
    """Lines for the members that the printed rule has, named as it names them."""
    scores = {}
    for position, gate in enumerate(outline.logic.gates):
        if isinstance(gate, Vote):
            name = outline.names[gate.member]
            label = outline.phrase(position).text if gate.member in outline.conditions else name
            scores[label] = plane.scores[name]
    return replace(plane, scores=scores)


@dataclass(frozen=True)
class Entry:
    sign: Sign
    meaning: str
    style: ClassStyle | None = None  # a region without one is white


def legend_of(scene: Scene) -> tuple[list[Entry], list[Entry]]:
    """The marks, and the regions. One of several classes has a single entry. Counts are of all rows, drawn or not."""
    rows, styles, counts = scene.rows, scene.styles, scene.rows.counts()
    names = [shortened(literal(name), 22) for name in rows.committee.labels.names]
    if scene.several:
        marks = [Entry("both", f"{name} ({counts[k]:,})", styles[k]) for k, name in enumerate(names)]
        regions = []
    else:
        marks = [Entry("mark", f"{rows.kind} {names[k]} ({counts[k]:,})", styles[k]) for k in (1, 0)]
        regions = [Entry("region", f"rule says {names[k]}", styles[k]) for k in (1, 0)]
    if rows.actual is not None and scene.panels:
        marks.append(Entry("wrong", f"wrong ({rows.wrong.sum():,})"))
    if any(isinstance(panel, ScorePanel) and None in panel.quadrants.values() for panel in scene.panels):
        regions.append(Entry("region", "other members decide"))
    return (marks, regions) if scene.panels or not scene.several else ([], [])
