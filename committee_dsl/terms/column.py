"""What a rule remembers about each column that it reads, and how it reads one."""

from collections.abc import Mapping
from functools import cached_property
from typing import Literal

import numpy as np
from msgspec import Struct, structs

from committee_dsl.common.arrays import Bools, Floats
from committee_dsl.common.words import counted
from committee_dsl.errors import RowsError
from committee_dsl.tables.categories import MISSING, Categories, as_number, read_categories
from committee_dsl.tables.measures import read_booleans, read_seconds
from committee_dsl.tables.names import value_key
from committee_dsl.tables.notation import MISSING_NUMBER, MISSING_TEXT
from committee_dsl.tables.numbers import parse_numbers, read_numbers
from committee_dsl.tables.table import Table
from committee_dsl.terms.term import MissingPolicy

Cells = Floats | Categories  # a column over all of a table's rows; a missing number is NaN


class Column(Struct, frozen=True, dict=True, omit_defaults=True):
    """Text is compared without letter case or surrounding spaces, and a number by its value."""

    name: str
    kind: Literal["number", "text"]
    policy: MissingPolicy = "median"  # in a text column, "median" leaves a missing cell a value of its own
    fill: float | None = None  # for a column of numbers under "median"
    missing_values: tuple[str, ...] = ()  # the spec's own spellings of a missing cell
    categories: tuple[str, ...] = ()  # the values seen in training, pooled ones too
    boolean: bool = False  # a column of numbers in which true is 1 and false is 0
    unit: Literal["seconds"] | None = None  # of a column of durations

    @property
    def spellings(self) -> tuple[str, ...]:
        """Every spelling of a missing cell: the usual ones, in lower case, then the spec's."""
        return (*(MISSING_NUMBER if self.kind == "number" else MISSING_TEXT), *self.missing_values)

    @cached_property
    def codes(self) -> tuple[str, ...]:
        """The spec's spellings of a missing cell that are numbers, such as -7."""
        numbers = ((text, as_number(text)) for text in map(str.strip, self.missing_values))
        return tuple(text for text, number in numbers if number is not None and abs(number) < 1e308)

    @property
    def uncoded(self) -> "Column":
        """The column as it reads when its codes are taken for numbers."""
        words = tuple(spelling for spelling in self.missing_values if spelling.strip() not in self.codes)
        return structs.replace(self, missing_values=words)

    @property
    def codes_are_text(self) -> bool:
        """Whether a cell matches a code by its spelling, and not by its value."""
        return self.kind == "text" or self.boolean

    @cached_property
    def missing_keys(self) -> frozenset[str]:
        return frozenset(map(value_key, self.spellings))

    def means_missing(self, value: str) -> bool:
        return value_key(value) in self.missing_keys

    @cached_property
    def positions(self) -> dict[str, int]:
        return {value: at for at, value in enumerate(self.categories)}

    def read(self, table: Table) -> Cells:
        [name] = table.require([self.name])
        if self.kind == "number":
            read = read_booleans if self.boolean else read_seconds if self.unit else read_numbers
            return read(table, name, self.missing_values)
        return read_categories(table.column(name), self.spellings)

    def coded_rows(self, table: Table) -> dict[str, Bools]:
        """The rows that hold each of its codes."""
        if not self.codes:
            return {}
        [name] = table.require([self.name])
        if self.codes_are_text:
            cells = read_categories(table.column(name), ())
            keys = np.array([*map(value_key, cells.values), ""], dtype=object)
            return {code: (keys == value_key(code))[cells.codes] for code in self.codes}
        values = parse_numbers(table, name, self.uncoded.missing_values).values
        return {code: values == float(code) for code in self.codes}


def missing_in(cells: Cells) -> Bools:
    return np.asarray(cells.codes == MISSING if isinstance(cells, Categories) else np.isnan(cells))


def kept_rows(table: Table, policies: Mapping[str, MissingPolicy], cells: Mapping[str, Cells]) -> Bools:
    kept = np.ones(len(table), dtype=bool)
    for name, policy in policies.items():
        if policy == "drop":
            kept &= ~missing_in(cells[name])
    for name, policy in policies.items():
        if policy == "error" and len(rows := np.flatnonzero(missing_in(cells[name]) & kept)):
            also = f", as in {counted(len(rows) - 1, 'more row')}" if len(rows) > 1 else ""
            raise RowsError(
                f"{table.place(rows[0], name)}: the cell is missing{also}, "
                "and the spec says `missing error`; fill it in or remove the row",
                rows,
                name,
                f"{name} is missing, and the spec says `missing error`",
            )
    return kept
