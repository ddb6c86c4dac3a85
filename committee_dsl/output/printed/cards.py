"""A member whose terms are conditions, as a table of points that can be added up by hand."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace
from fractions import Fraction
from itertools import pairwise
from math import floor

from committee_dsl.common.words import exact, literal
from committee_dsl.output.printed.conditions import is_threshold, source_of, step_of
from committee_dsl.rule.model import Member
from committee_dsl.rule.typical import is_condition
from committee_dsl.tables.read import read_table
from committee_dsl.terms.arithmetic import pooled
from committee_dsl.terms.encoding import Encoding, Feature, SourceColumn
from committee_dsl.terms.formulas import Column, IsMissing
from committee_dsl.terms.notation import ReaderNotation

Terms = Sequence[tuple[Feature, Fraction]]


@dataclass(frozen=True)
class Row:
    band: str
    points: Fraction


@dataclass(frozen=True)
class Characteristic:
    """One column's part of a card. A cell gets the points of one row, and a number its slope's too."""

    source: Feature
    edges: tuple[float, ...] | None  # between the bands; None for categories or a condition
    bands: tuple[Row, ...]
    missing: tuple[Row, ...] = ()
    slope: Fraction = Fraction(0)
    features: tuple[str, ...] = ()  # the points are the sum of their terms, less `shift`
    shift: Fraction = Fraction(0)

    def title(self, notation: ReaderNotation) -> str:
        if self.edges is None and is_condition(self.source.formula):
            return notation.inline(notation.write(self.source.formula).text)
        return notation.prose(self.source.name)

    def rows(self) -> list[Row]:
        bands = [] if self.slope and not self.edges else self.bands
        slope = [Row("plus, for each unit" if bands else "for each unit", self.slope)] if self.slope else []
        # With a slope, these are products, whose last digits nobody would add up.
        short = [replace(row, points=as_written(float(f"{float(row.points):.8g}"))) for row in self.missing]
        return [*bands, *slope, *(short if self.slope else self.missing)]


@dataclass(frozen=True)
class Card:
    name: str
    characteristics: tuple[Characteristic, ...]
    cut: Fraction  # the member votes yes on a total above it

    @property
    def is_whole(self) -> bool:
        return not any(
            c.slope or any(r.points.denominator > 1 for r in c.rows()) for c in self.characteristics
        )

    @property
    def passing(self) -> str:
        """The totals on which the member votes yes."""
        return f"at least {floor(self.cut) + 1}" if self.is_whole else f"above {exact(float(self.cut))}"

    def table(self, notation: ReaderNotation) -> list[tuple[str, str, str]]:
        """Column, band and points. A column is named on its first row."""
        return [
            ("" if at else part.title(notation), notation.prose(row.band), notation.points(float(row.points)))
            for part in self.characteristics
            for at, row in enumerate(part.rows())
        ]


def card_of(member: Member, encoding: Encoding) -> Card | None:
    """None unless the member has several terms, among them a threshold or nothing but conditions."""
    terms = [(f, as_written(member.weights[f.name])) for f in encoding.features if member.weights.get(f.name)]
    has_steps = any(is_threshold(feature) for feature, _ in terms)
    if len(terms) < 2 or not (has_steps or all(is_condition(feature.formula) for feature, _ in terms)):
        return None
    columns = {column.name: column for column in encoding.columns}
    by_source: dict[Feature, list[tuple[Feature, Fraction]]] = defaultdict(list)
    for feature, weight in terms:
        by_source[_source(feature)].append((feature, weight))
    parts, cut = [], -as_written(member.bias)
    for source, own in by_source.items():
        column = columns[source.name] if source.formula == Column(source.name) else None
        part = _characteristic(source, column, own)
        # With a slope, a missing cell's points hold a product, which is no natural zero.
        least = min(row.points for row in (*part.bands, *(() if part.slope else part.missing)))
        bands, missing = (
            tuple(Row(row.band, row.points - least) for row in rows) for rows in (part.bands, part.missing)
        )
        names = tuple(feature.name for feature, _ in own)
        parts.append(replace(part, bands=bands, missing=missing, features=names, shift=least))
        cut -= least
    return Card(member.name, tuple(parts), cut)


def as_written(number: float) -> Fraction:
    """As it is written, so that 0.1 and 0.2 make 0.3 on the card."""
    return Fraction(exact(number))


def _source(feature: Feature) -> Feature:
    """What a term is listed under: its column, its derived feature, or the condition that it is."""
    step = step_of(feature)
    formula = step[0] if step else feature.formula
    is_value = feature.name.startswith(f"{feature.group}=") and feature.columns == (feature.group,)
    if is_value or isinstance(formula, Column | IsMissing):
        [name] = feature.columns
        return Feature(name, name, Column(name))
    source = source_of(feature)
    return Feature(source.name, source.name, source.formula)


def _characteristic(source: Feature, column: SourceColumn | None, terms: Terms) -> Characteristic:
    zero, missing = Fraction(0), _missing_rows(column, terms) if column else ()
    if column and column.kind == "text":
        values = [Row(_value(f), weight) for f, weight in terms if pooled(f.formula)]
        rest = Row("any other value" if values else "any value", zero)
        return Characteristic(source, None, (*values, rest), missing)
    own = sum((weight for feature, weight in terms if feature.formula == source.formula), zero)
    steps = [(*step[1:], weight) for f, weight in terms if (step := step_of(f)) and step[0] == source.formula]

    def points(value: float) -> Fraction:
        return sum((weight for edge, rises, weight in steps if (value >= edge) == rises), zero)

    if is_condition(source.formula) or (column and column.boolean):
        return Characteristic(source, None, (Row("true", own + points(1)), Row("false", points(0))), missing)
    edges = sorted({edge for edge, _, _ in steps})
    bands = zip(_bands([exact(edge) for edge in edges]), map(points, [float("-inf"), *edges]), strict=True)
    return Characteristic(source, tuple(edges), tuple(Row(*band) for band in bands), missing, own)


def _bands(edges: Sequence[str]) -> list[str]:
    if not edges:
        return ["any value"]
    between = (f"{low} to under {high}" for low, high in pairwise(edges))
    return [f"under {edges[0]}", *between, f"{edges[-1]} or more"]


def _value(indicator: Feature) -> str:
    return literal(indicator.name.removeprefix(f"{indicator.group}="))


def _missing_rows(column: SourceColumn, terms: Terms) -> tuple[Row, ...]:
    """All the points of a missing cell, and of each code that differs, from the encoding that `predict` uses."""
    if column.policy in ("drop", "error"):
        return ()
    encoding = Encoding(tuple(feature for feature, _ in terms), (column,))
    x = encoding.apply(read_table({column.name: ["", *column.missing_values]})).x
    empty, *coded = (
        sum((weight * as_written(value) for (_, weight), value in zip(terms, row, strict=True)), Fraction(0))
        for row in x
    )
    codes = zip(column.missing_values, coded, strict=True)
    return *(Row(f"code {code}", points) for code, points in codes if points != empty), Row("missing", empty)
