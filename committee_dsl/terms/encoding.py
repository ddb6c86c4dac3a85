"""The features of a model, and how they are computed from any table."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import msgspec

from committee_dsl.common.arrays import Bools, Floats
from committee_dsl.tables.table import Table
from committee_dsl.terms.arithmetic import column_of, columns_of, leaves
from committee_dsl.terms.cells import Cells, FilledColumns, kept_rows, read_cells
from committee_dsl.terms.column import SourceColumn
from committee_dsl.terms.formulas import Column, Formula, IsCategory, IsCode
from committee_dsl.terms.stored import StoredEncoding, StoredFeature, formula_from_json, formula_to_json

__all__ = ["MAX_FEATURES", "Encoded", "Encoding", "Feature", "SourceColumn"]

MAX_FEATURES = 2_000


@dataclass(frozen=True)
class Feature:
    name: str
    group: str  # the column or derived feature that `uses` names
    formula: Formula
    indicator: bool = False  # one of a text column's indicators
    fixes_member: bool = False  # the condition of the member that it is named after
    # It says that a number was filled in, so it has no part in the column's order.
    marks_missing: bool = False

    @cached_property
    def columns(self) -> tuple[str, ...]:
        """The table's columns that it is made from."""
        return columns_of(self.formula)

    def stored(self) -> StoredFeature:
        return StoredFeature(
            self.name,
            self.group,
            formula_to_json(self.formula),
            self.indicator,
            self.fixes_member,
            self.marks_missing,
        )

    @classmethod
    def restored(cls, stored: StoredFeature) -> "Feature":
        formula = formula_from_json(stored.formula)
        return cls(
            stored.name, stored.group, formula, stored.indicator, stored.fixes_member, stored.marks_missing
        )


@dataclass(frozen=True, eq=False)
class Encoded:
    x: Floats  # the kept rows by the features
    kept: Bools  # over the table's rows; False where `missing drop` applies
    filled: dict[str, int]  # missing cells of the kept rows, for each column that has any
    warnings: list[str]

    def among(self, rows: Bools) -> "Encoded":
        """These rows of a larger table, whose others count as dropped."""
        kept = rows.copy()
        kept[rows] = self.kept
        return replace(self, kept=kept)


@dataclass(frozen=True)
class Encoding:
    features: tuple[Feature, ...]
    columns: tuple[SourceColumn, ...]

    def apply(self, table: Table, rows: Bools | None = None) -> Encoded:
        """Rows outside `rows` are dropped unread."""
        if rows is not None and not rows.all():
            return self.apply(table.take(rows)).among(rows)
        return self.encode(table, self.cells(table))

    def cells(self, table: Table) -> dict[str, Cells]:
        """Its columns as they are read, before any is filled."""
        names = table.require([column.name for column in self.columns])
        return {
            column.name: read_cells(table, name, column)
            for column, name in zip(self.columns, names, strict=True)
        }

    def encode(self, table: Table, cells: Mapping[str, Cells]) -> Encoded:
        """`apply`, for columns that are already read."""
        kept = kept_rows(table, {column.name: column.policy for column in self.columns}, cells)
        filled = FilledColumns(table, self.columns, cells, kept)
        x = filled.matrix([(feature.name, feature.formula) for feature in self.features])
        return Encoded(x, kept, filled.counts(), filled.unseen_warnings())

    def restricted(self, feature_names: Iterable[str]) -> "Encoding":
        """Only these features, in this encoding's order, and the columns that they need."""
        wanted = set(feature_names)
        if unknown := wanted - {feature.name for feature in self.features}:
            raise KeyError(min(unknown))
        features = tuple(feature for feature in self.features if feature.name in wanted)
        needed = {name for feature in features for name in feature.columns}
        return Encoding(features, tuple(column for column in self.columns if column.name in needed))

    def to_json(self) -> dict[str, Any]:
        return StoredEncoding(
            [c.stored() for c in self.columns], [f.stored() for f in self.features]
        ).to_json()

    @classmethod
    def from_json(cls, value: Any) -> "Encoding":
        """Raises a `ValueError` that says what is wrong."""
        stored = msgspec.convert(value, StoredEncoding)
        columns = tuple(map(SourceColumn.restored, stored.columns))
        features = tuple(map(Feature.restored, stored.features))
        kinds = {column.name: column.kind for column in columns}
        if len(kinds) < len(columns) or len({feature.name for feature in features}) < len(features):
            raise ValueError("a column or a feature is listed twice")
        known = {(column.name, value) for column in columns for value in column.categories}
        codes = {(column.name, code) for column in columns for code in column.codes}
        for feature in features:
            for leaf in leaves(feature.formula):
                kind = kinds.get(column_of(leaf))
                if (
                    kind is None
                    or (isinstance(leaf, Column) and kind != "number")
                    or (isinstance(leaf, IsCategory) and (leaf.column, leaf.value) not in known)
                    or (isinstance(leaf, IsCode) and (leaf.column, leaf.code) not in codes)
                ):
                    raise ValueError(f"feature {feature.name!r} does not fit column {column_of(leaf)!r}")
        return cls(features, columns)
