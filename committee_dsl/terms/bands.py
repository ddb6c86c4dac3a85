"""The bands into which some terms divide a column or a derived feature. Cards, reasons and flips all use these."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import filterfalse, pairwise
from math import inf, nextafter

import numpy as np

from committee_dsl.common.arrays import Floats
from committee_dsl.common.words import exact, listed, literal
from committee_dsl.tables.categories import MISSING, UNSEEN
from committee_dsl.tables.names import value_key
from committee_dsl.terms.column import Column
from committee_dsl.terms.evaluation import Rows
from committee_dsl.terms.formulas import (
    Cell,
    Edge,
    Formula,
    IsCategory,
    IsCode,
    IsMissing,
    Operation,
    comparison,
    denied,
    edges_of,
    is_condition,
    joined,
    leaves,
    other_than,
)
from committee_dsl.terms.term import Quantity, Term

_LONGEST_LIST = 50
_BITS = (("true", 1), ("false", 0))
WORDS = {
    "<": "under {}",
    "<=": "{} or less",
    ">": "above {}",
    ">=": "{} or more",
    "==": "{}",
    "!=": "other than {}",
}


@dataclass(frozen=True)
class Band:
    words: str
    test: Formula | None  # on `Cell(source.name)`, as a written term states it; None for "any value"
    cell: float  # one that is in the band, as `Rows` holds it
    code: str | None = None


def any_of(values: Sequence[str]) -> str:
    more = [f"{len(values) - _LONGEST_LIST:,} more that the model file lists"] * (len(values) > _LONGEST_LIST)
    return listed([*map(literal, values[:_LONGEST_LIST]), *more], "or")


def between(quantity: Formula, edges: Sequence[Edge]) -> list[Band]:
    """From the lowest up. Each band's `cell` is its least value, but for the first."""
    if not edges:
        return [Band("any value", None, 0.0)]
    starts = [comparison(quantity, ">" if is_open else ">=", edge) for edge, is_open in edges]
    ends = [comparison(quantity, "<=" if is_closed else "<", edge) for edge, is_closed in edges]
    cells = [nextafter(edge, inf) if is_open else edge for edge, is_open in edges]
    bands = [Band(WORDS[ends[0].operator].format(exact(edges[0][0])), ends[0], nextafter(cells[0], -inf))]
    for at, ((low, is_open), (high, is_closed)) in enumerate(pairwise(edges)):
        test = joined("and", [starts[at], ends[at + 1]])
        if low == high:
            words, test = exact(low), comparison(quantity, "==", low)
        elif is_open:
            words = f"above {exact(low)} and {'up to' if is_closed else 'under'} {exact(high)}"
        else:
            words = f"{exact(low)} to {'' if is_closed else 'under '}{exact(high)}"
        bands.append(Band(words, test, cells[at]))
    return [*bands, Band(WORDS[starts[-1].operator].format(exact(edges[-1][0])), starts[-1], cells[-1])]


class Bands:
    """Of the one source of these terms. `column` is None for a derived feature, whose cells are filled first."""

    def __init__(self, source: Quantity, column: Column | None, terms: Sequence[Term]) -> None:
        self._source, self._terms, cell = source, terms, Cell(source.name)
        self._column = column or Column(source.name, "number")
        self.edges: list[Edge] | None = None  # for a number
        if column and column.kind == "text":
            self.filled = self._of_categories(column)
        elif column and column.boolean:
            self.filled = [Band(word, comparison(cell, "==", bit), bit) for word, bit in _BITS]
        elif is_condition(source.formula):
            self.filled = [Band(word, cell if bit else denied(cell), bit) for word, bit in _BITS]
        else:
            self.edges = edges_of(source.formula, (term.formula for term in terms))[0]
            self.filled = between(cell, self.edges)
        self.missing = self._of_missing(column) if column and column.policy == "median" else []

    def values(self, bands: Sequence[Band]) -> Floats:
        """Bands by terms."""
        name, column = self._source.name, self._column
        codes = {IsCode(name, code): np.array([band.code == code for band in bands]) for code in column.codes}
        rows = Rows({name: column}, {name: np.array([band.cell for band in bands], dtype=float)}, codes)
        return np.array([rows.where_defined(self._on_source(term.formula)) for term in self._terms]).T

    def _on_source(self, formula: Formula) -> Formula:
        if formula == self._source.formula:
            return Cell(self._source.name)
        if isinstance(formula, Operation):
            return Operation(formula.operator, tuple(map(self._on_source, formula.operands)))
        return formula

    def _of_categories(self, column: Column) -> list[Band]:
        """Values that every term treats alike share a band."""
        sets = [leaf for term in self._terms for leaf in leaves(term.formula) if isinstance(leaf, IsCategory)]
        memberships: dict[str, list[int]] = {}
        for at, own in enumerate(sets):
            for value in filterfalse(column.means_missing, own.values):
                memberships.setdefault(value, []).append(at)
        for value in filter(
            lambda own: value_key(own) in column.not_missing, column.categories if column.not_missing else ()
        ):
            memberships.setdefault(value, [-1])  # a reader would take it for a missing cell
        alike: dict[tuple[int, ...], list[str]] = {}
        for value, own_sets in memberships.items():
            alike.setdefault(tuple(own_sets), []).append(value)
        bands = [
            Band(
                any_of(values),
                IsCategory(column.name, values),
                column.positions[values[0]],
            )
            for values in map(tuple, alike.values())
        ]
        if not bands:
            return [Band("any value", None, UNSEEN)]
        return [
            *bands,
            Band("any other value", other_than(IsCategory(column.name, tuple(memberships))), UNSEEN),
        ]

    def _of_missing(self, column: Column) -> list[Band]:
        """Each code that some term tests, and then the other missing cells."""
        cell = MISSING if column.kind == "text" else np.nan
        tested = {leaf for term in self._terms for leaf in leaves(term.formula)}
        codes = [test for code in column.codes if (test := IsCode(column.name, code)) in tested]
        rest = joined("and", [IsMissing(column.name), *map(denied, codes)])
        return [
            *(Band(f"code {test.code}", test, cell, test.code) for test in codes),
            Band("missing", rest, cell),
        ]
