"""What a view shows, apart from how it is drawn. A panel scatters the rows, and a chart follows a printed rule."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from committee_dsl.common.arrays import Bools, Classes, Floats, Ints
from committee_dsl.common.words import literal
from committee_dsl.pictures.plots.rows import ScoredRows
from committee_dsl.rule.card import Characteristic

_TAIL = 0.05
_FENCE = 3  # spans of the middle rows; anything farther out would squeeze them into a corner
_FEWEST_TO_TRIM = 6
_FEW_LEVELS = 30
_ROWS_PER_TIED_SCORE = 4
_JITTER = 0.05  # of the axis
_PADDING = 0.06
_LARGEST = 1e300  # leaves room for the arithmetic of ticks


@dataclass(frozen=True, eq=False)
class Scale:
    label: str
    values: Floats
    low: float
    high: float
    strips: tuple[str, ...] = ()  # the names of equal lanes, where a row's place within one means nothing
    whole: bool = False
    jittered: bool = False  # equal scores are moved apart

    @property
    def beyond(self) -> Bools:
        return (self.values < self.low) | (self.values > self.high)

    def at(self, fractions: Floats) -> Floats:
        return self.low + fractions * (self.high - self.low)

    def fractions(self, values: Floats) -> Floats:
        return (np.clip(values, self.low, self.high) - self.low) / (self.high - self.low)


def column_scale(label: str, values: Floats) -> Scale:
    return _padded(label, values, *_extent(values))


def score_scale(label: str, scores: Floats, seed: int) -> Scale:
    """Both sides of zero get room, so that all four quadrants show."""
    low, high = _extent(scores)
    least = max(abs(low), abs(high)) / 5
    scale = _padded(label, scores, min(low, -least), max(high, least))
    levels = len(np.unique(scores))
    if levels > _FEW_LEVELS or len(scores) < _ROWS_PER_TIED_SCORE * levels:
        return scale
    # A score card or a rule on categories piles its rows on a few scores. No row may change sides.
    reach = min(_JITTER, 0.25 / levels) * (scale.high - scale.low)
    jitter = reach * np.random.default_rng(seed).uniform(-1, 1, len(scores))
    keeps_side = (scores + jitter > 0) == (scores > 0)
    return replace(scale, values=scores + np.where(keeps_side, jitter, -jitter), jittered=True)


def strip_scale(label: str, lanes: Classes, strips: tuple[str, ...], seed: int = 0) -> Scale:
    """Rows scattered over strips of width 1, so that they do not hide each other. Zero is in the middle."""
    scatter, half = np.random.default_rng(seed).uniform(-0.32, 0.32, len(lanes)), len(strips) / 2
    return Scale(label, lanes + (0.5 - half) + scatter, -half, half, strips)


def class_strips(rows: ScoredRows) -> Scale:
    """The second direction of a panel that has only one of its own."""
    names = tuple(map(literal, rows.committee.labels.names))
    return strip_scale(rows.kind, rows.classes, names)


def count_scale(label: str, counts: Ints, most: int) -> Scale:
    """Whole numbers from 0 to `most`, each scattered a little."""
    scatter = np.random.default_rng(most).uniform(-0.3, 0.3, len(counts))
    padding = max(0.7, _PADDING * most / 2)
    return Scale(label, counts + scatter, -padding, most + padding, whole=True)


def _padded(label: str, values: Floats, low: float, high: float) -> Scale:
    padding = max(_PADDING * (high - low), 1e-11 * abs(high)) if high > low else abs(high) / 10
    padding = padding if padding > 1 / _LARGEST else 1.0
    return Scale(label, values, low - padding, high + padding)


def _extent(values: Floats) -> tuple[float, float]:
    """The least and the greatest value, far outliers aside."""
    values = np.clip(values, -_LARGEST, _LARGEST)
    for candidates in (np.sort(values), np.unique(values)):  # the second is for a column of mostly zeros
        tail = int(np.ceil(_TAIL * len(candidates)))
        if len(candidates) >= _FEWEST_TO_TRIM and (low := candidates[tail]) < (high := candidates[-1 - tail]):
            reach = _FENCE * (high - low)
            values = values[(values >= low - reach) & (values <= high + reach)]
            break
    return float(values.min()), float(values.max())


@dataclass(frozen=True, eq=False)
class _Scatter:
    x: Scale
    y: Scale

    @property
    def description(self) -> str:
        return f"The rows by {self.x.label} (across) and {self.y.label} (up)"

    def fractions(self, x: Floats, y: Floats) -> Floats:
        """A row for each point: its place, in fractions of the sides."""
        return np.column_stack([self.x.fractions(x), self.y.fractions(y)])


@dataclass(frozen=True, eq=False)
class ColumnPanel(_Scatter):
    """The rows in the data's own columns. The arrays are over an even grid, NaN where undefined."""

    scores: Mapping[str, Floats] = field(repr=False)  # by member
    predicted: Classes = field(repr=False)
    nearness: Floats = field(repr=False)  # from 0 on a member's line up to 1
    arrows: bool = True  # the cuts of one ordered score need none

    @property
    def grid(self) -> tuple[Floats, Floats]:
        steps = np.linspace(0, 1, len(self.nearness))
        return self.x.at(steps), self.y.at(steps)

    @property
    def crossing(self) -> list[str]:
        """The members whose line is in the picture."""
        return [name for name, own in self.scores.items() if (own > 0).any() and (own <= 0).any()]


@dataclass(frozen=True, eq=False)
class ScorePanel(_Scatter):
    """The rows by two members' scores, or by their class and one score or the tally of votes."""

    # The prediction, by (right, top); None where other members have a say.
    quadrants: Mapping[tuple[bool, bool], int | None]
    paired: bool
    cut: float = 0  # where the sides meet along x


@dataclass(frozen=True, eq=False)
class BandPanel(_Scatter):
    """The rows by their class and one value, whose bands from left to right predict each class in turn."""

    cuts: Sequence[float]


@dataclass(frozen=True, eq=False)
class StepChart:
    part: Characteristic
    column: str
    unit: str
    x: Scale | None  # None for categories
    corners: tuple[Sequence[float], Sequence[float]]  # the places and points along its line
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


Panel = ColumnPanel | ScorePanel | BandPanel
Chart = StepChart | GroupChart
View = Panel | Chart
