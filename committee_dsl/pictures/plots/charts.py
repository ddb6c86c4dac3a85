"""What the charts of printed forms show: a card's steps over each column, and the rows by leaf or by count."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import pairwise
from math import floor

import numpy as np

from committee_dsl.common.arrays import Bools, Classes
from committee_dsl.logic.circuit import Band, Constant, Leaf, Not, Parity, Select
from committee_dsl.output.printed.cards import card_title
from committee_dsl.output.printed.outline import Outline
from committee_dsl.pictures.plots.panel import (
    BandPanel,
    Scale,
    ScorePanel,
    class_strips,
    column_scale,
    score_scale,
)
from committee_dsl.pictures.plots.rows import ScoredRows
from committee_dsl.rule.card import Card, Characteristic
from committee_dsl.terms.evaluation import value_given
from committee_dsl.terms.notation import Binding, Words
from committee_dsl.terms.term import Slope


@dataclass(frozen=True, eq=False)
class StepChart:
    part: Characteristic
    column: str
    unit: str
    x: Scale | None  # None for categories
    span: tuple[float, float]  # of points; the same for all of a card's columns, so that they can be compared

    @property
    def description(self) -> str:
        return f"The {self.unit} for {self.column}"


@dataclass(frozen=True)
class Group:
    name: str
    prediction: int
    counts: tuple[int, ...]  # the rows of each class


@dataclass(frozen=True)
class GroupChart:
    by: str
    groups: Sequence[Group]

    @property
    def description(self) -> str:
        return f"The rows by {self.by}"


Chart = StepChart | GroupChart


def step_charts(rows: ScoredRows, cards: Sequence[Card]) -> list[StepChart]:
    charts = []
    for card in cards:
        scales = [_axis(rows, part) for part in card.characteristics]
        points = [0.0]
        for part, x in zip(card.characteristics, scales, strict=True):
            points += [float(row.points + part.slopes_if_missing) for row in part.missing]
            points += corners(part, x)[1] if x else [float(row.points) for row in part.bands]
        unit = "points" if len(cards) == 1 else f"points of {card.name}"
        charts += [
            StepChart(part, card_title(part, Words()), unit, x, (min(points), max(points)))
            for part, x in zip(card.characteristics, scales, strict=True)
        ]
    return charts


def corners(part: Characteristic, x: Scale) -> tuple[list[float], list[float]]:
    """Both ends of each band, and the points there."""
    kinks = [end for term in part.slopes if isinstance(term, Slope) for end in term.ends or ()]
    edges = [x.low, *(edge for edge, _ in part.edges or ()), x.high]
    places, points = [], []
    for row, (low, high) in zip(part.bands, pairwise(edges), strict=True):
        for start, end in pairwise([low, *sorted(kink for kink in kinks if low < kink < high), high]):
            places += [start, end]
            points += [float(row.points)] * 2
    slopes = sum(weight * value_given(term, np.array(places)) for term, weight in part.slopes.items())
    return places, (np.array(points) + slopes).tolist()


def _axis(rows: ScoredRows, part: Characteristic) -> Scale | None:
    if part.edges is None or not (part.edges or part.slopes):
        return None
    values = replace(rows.committee.inputs, terms=(Slope(part.source),)).apply(rows.table).x[:, 0]
    return _reaching(column_scale(part.source.name, values), [edge for edge, _ in part.edges])


def _reaching(scale: Scale, edges: Sequence[float]) -> Scale:
    """Widened to every edge, even where these rows do not reach it."""
    room = (max([scale.high, *edges]) - min([scale.low, *edges])) / 20
    low, high = min([scale.low, *(e - room for e in edges)]), max([scale.high, *(e + room for e in edges)])
    return replace(scale, low=low, high=high)


def total_panel(rows: ScoredRows, card: Card) -> ScorePanel:
    """The rows by the total of a card that decides alone."""
    member = [m.name for m in rows.committee.members].index(card.name)
    sign, origin = card.score.sign, card.origins[0]
    cut = sign * (floor(sign * origin) + 0.5) if card.is_whole else origin
    scale = score_scale("total points", sign * rows.decisions.scores[member] + (origin - cut), seed=1)
    x = replace(
        scale, values=scale.values + cut, low=scale.low + cut, high=scale.high + cut, whole=card.is_whole
    )
    votes = rows.decisions.scores[:, :1] > 0
    quadrants: dict[tuple[bool, bool], bool] = {}
    for right in (False, True):
        votes[member] = right == (sign > 0)
        quadrants |= dict.fromkeys(
            [(right, False), (right, True)], bool(rows.committee.logic.decide(votes)[0])
        )
    return ScorePanel(x, class_strips(rows), quadrants, paired=False, cut=cut)


def level_panel(rows: ScoredRows, card: Card | None) -> BandPanel:
    """The rows by an ordered model's one score, or by its total if it is a card."""
    score = rows.committee.sums[0]
    cuts = np.array(card.origins if card else score.origins, dtype=float)
    values = score.sign * rows.decisions.scores[0] + cuts[0]
    if is_whole := bool(card and card.is_whole):
        cuts = score.sign * (np.floor(score.sign * cuts) + 0.5)
        values = values + np.random.default_rng(1).uniform(-0.3, 0.3, len(values))
    x = _reaching(column_scale("total points" if card else "score", values), cuts.tolist())
    return BandPanel(replace(x, whole=is_whole, jittered=is_whole), class_strips(rows), cuts.tolist())


def group_chart(rows: ScoredRows, outline: Outline) -> GroupChart:
    """A checklist's rows by how many of its items hold, and a tree's or a rule list's by leaf."""
    logic, votes = outline.logic, rows.decisions.scores > 0

    def value(position: int) -> Classes:
        return replace(logic, gates=logic.gates[: position + 1]).decide(votes)

    def group(name: str, prediction: int, among: Bools) -> Group:
        return Group(name, int(prediction), rows.counts(among))

    def leaves(position: int, path: tuple[str, ...], among: Bools) -> Iterator[Group]:
        gate = logic.gates[position]
        if isinstance(gate, Constant | Leaf):
            yield group(" and ".join(path) or "every row", value(position)[0], among)
            return
        asked = gate.condition if isinstance(gate, Select) else position
        for holds in (True, False):
            further = (*path, outline.phrase(asked, holds).at(Binding.AND))
            reached = among & (value(asked) == holds)
            if isinstance(gate, Select):
                yield from leaves(gate.then if holds else gate.otherwise, further, reached)
            else:
                yield group(" and ".join(further), holds, reached)

    root = logic.gates[-1]
    count = logic.gates[root.input] if isinstance(root, Not) else root
    if not isinstance(count, Band | Parity):
        return GroupChart("path", list(leaves(len(logic.gates) - 1, (), np.ones(len(rows), dtype=bool))))
    weights = count.weights if isinstance(count, Band) else (1,) * len(count.inputs)
    tally = np.array(weights) @ np.array([value(source) for source in count.inputs])
    is_plain = sum(weights) == len(weights)
    groups = []
    for n in range(len(weights) + 1) if is_plain else np.unique(tally).tolist():
        passes = count.low <= n <= count.high if isinstance(count, Band) else n % 2 == 1
        groups.append(group(str(n), passes != isinstance(root, Not), tally == n))
    return GroupChart("how many hold" if is_plain else "points", groups)
