"""Columns with their missing cells dealt with, and the features computed from them."""

import re
from collections.abc import Mapping, Sequence

import numpy as np
import polars as pl

from committee_dsl.common.arrays import Bools, Floats
from committee_dsl.common.words import counted, quoted, some_of
from committee_dsl.errors import RowsError
from committee_dsl.spec.schema import MissingPolicy
from committee_dsl.tables.categories import MISSING, UNSEEN, Categories, read_categories
from committee_dsl.tables.measures import read_booleans, read_seconds
from committee_dsl.tables.names import value_key
from committee_dsl.tables.numbers import parse_numbers, read_numbers
from committee_dsl.tables.table import Table
from committee_dsl.terms.arithmetic import Leaf, Undefined, columns_of, evaluate, pooled
from committee_dsl.terms.column import SourceColumn
from committee_dsl.terms.formulas import Column, Formula, IsCategory, IsCode, IsMissing, Operation

Cells = Floats | Categories  # a column over all of a table's rows; a missing number is NaN

# A row-major matrix is filled by tiles that fit the cache; one column at a time is several times slower.
_TILE_ROWS, _TILE_FEATURES = 2048, 32


def read_cells(table: Table, name: str, column: SourceColumn) -> Cells:
    if column.kind == "text":
        return read_categories(_as_released(table.column(name), column), column.spellings)
    read = read_booleans if column.boolean else read_seconds if column.unit else read_numbers
    return read(table, name, column.missing_values)


def _as_released(cells: pl.Series, column: SourceColumn) -> pl.Series:
    """Version 0.1 took NumPy's text of a duration for a category, and all the digits of a float32."""
    if cells.dtype == pl.Duration and any(re.fullmatch(r"-?\d+ n\w*", value) for value in column.categories):
        return pl.Series(cells.to_numpy().astype("m8[ns]").astype(str))
    if cells.dtype == pl.Float64:
        long = [float(value) for value in column.categories if re.fullmatch(r"-?\d+\.\d{8,}", value)]
        with np.errstate(over="ignore"):
            shown = {
                float(str(np.float32(value))): value for value in long if float(np.float32(value)) == value
            }
        known = set(column.categories)
        if shown := {short: value for short, value in shown.items() if repr(short) not in known}:
            return cells.replace(shown)
    return cells


def missing_in(cells: Cells) -> Bools:
    return np.asarray(cells.codes == MISSING if isinstance(cells, Categories) else np.isnan(cells))


def coded_rows(table: Table, column: SourceColumn) -> dict[str, Bools]:
    """The rows that hold each of the column's codes."""
    if not column.codes:
        return {}
    name = table.index.find(column.name) or column.name
    if column.codes_are_text:
        cells = read_categories(table.column(name), ())
        keys = np.array([*map(value_key, cells.values), ""], dtype=object)
        return {code: (keys == value_key(code))[cells.codes] for code in column.codes}
    values = parse_numbers(table, name, column.uncoded.missing_values).values
    return {code: values == float(code) for code in column.codes}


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


class FilledColumns:
    def __init__(
        self, table: Table, columns: Sequence[SourceColumn], cells: Mapping[str, Cells], kept: Bools
    ) -> None:
        self._table, self._cells, self._kept = table, cells, kept
        self._columns = {column.name: column for column in columns}
        self._rows = np.flatnonzero(kept)
        self._coded: dict[str, dict[str, Bools]] = {}
        self._codes = {
            column.name: read.recoded(column.categories)[kept]
            for column in columns
            if isinstance(read := cells[column.name], Categories)
        }
        self._positions = {
            column.name: {value: at for at, value in enumerate(column.categories)} for column in columns
        }

    def matrix(self, formulas: Sequence[tuple[str, Formula]]) -> Floats:
        x = np.empty((len(self._rows), len(formulas)))
        for left in range(0, len(formulas), _TILE_FEATURES):
            block = [self.compute(*named) for named in formulas[left : left + _TILE_FEATURES]]
            for top in range(0, len(x), _TILE_ROWS):
                tile = np.array([values[top : top + _TILE_ROWS] for values in block])
                x[top : top + _TILE_ROWS, left : left + _TILE_FEATURES] = tile.T
        return x

    def counts(self) -> dict[str, int]:
        counts = {name: int((missing_in(self._cells[name]) & self._kept).sum()) for name in self._columns}
        return {name: count for name, count in counts.items() if count}

    def unseen_warnings(self) -> list[str]:
        warnings = []
        for name, codes in self._codes.items():
            cells = self._cells[name]
            if isinstance(cells, Categories) and len(rows := self._rows[codes == UNSEEN]):
                values = some_of([cells.values[at] for at in np.unique(cells.codes[rows])], 5)
                warnings.append(
                    f"{self._table.place(rows[0], name)}: unseen category {values} in "
                    f"{counted(len(rows), 'row')}, counted as none of the known ones"
                )
        return warnings

    def compute(self, name: str, formula: Formula) -> Floats:
        try:
            return self._compute(formula)
        except Undefined as error:
            reason = f"{name} {error.fault}"
            raise RowsError(self._explain(name, error), self._rows[error.rows], name, reason) from None

    def _compute(self, formula: Formula) -> Floats:
        # A pool may hold thousands of values, too many for one pass over the rows each.
        if isinstance(formula, Operation) and (pool := pooled(formula)):
            name = pool[0].column
            wanted = [self._positions[name][leaf.value] for leaf in pool]
            return np.isin(self._codes[name], wanted).astype(np.float64)
        return evaluate(formula, self._value, len(self._rows))

    def _value(self, leaf: Leaf) -> Floats:
        match leaf:
            case IsMissing(name):
                return missing_in(self._cells[name])[self._kept].astype(np.float64)
            case IsCode(name, code):
                if name not in self._coded:
                    self._coded[name] = coded_rows(self._table, self._columns[name])
                return self._coded[name][code][self._kept].astype(np.float64)
            case IsCategory(name, value):
                return np.asarray(self._codes[name] == self._positions[name][value], dtype=np.float64)
            case Column(name):
                values = np.asarray(self._cells[name])
                values = values if len(self._rows) == len(values) else values[self._kept]
                gaps = np.isnan(values)
                return np.where(gaps, self._columns[name].fill or 0.0, values) if gaps.any() else values

    def _explain(self, feature: str, error: Undefined) -> str:
        rows = self._rows[error.rows]
        cells = []
        for name in columns_of(error.formula):
            written = self._table.written(rows[0], self._table.index.find(name) or name)
            cells.append(f"{name} is {'missing' if missing_in(self._cells[name])[rows[0]] else written}")
        where = f" ({', '.join(cells)})" if cells else ""
        also = f", and fails in {counted(len(rows) - 1, 'more row')}" if len(rows) > 1 else ""
        return (
            f"{self._table.place(rows[0])}: the feature {quoted(feature)} {error.reason}{where}{also}; "
            "correct the row or change the formula"
        )
