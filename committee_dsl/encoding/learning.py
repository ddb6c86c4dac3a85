"""Learns the encoding from a training table."""

from dataclasses import dataclass, field
from typing import Literal

import numpy as np
from msgspec import structs

from committee_dsl.common.arrays import Bools, Floats
from committee_dsl.common.words import column_name, counted, quoted, some_of
from committee_dsl.encoding.features import Binder, indicators
from committee_dsl.encoding.kinds import infer_cells, suspect_numbers, suspect_text
from committee_dsl.encoding.leaks import leak_warnings
from committee_dsl.encoding.missing import informative_missing, missing_kinds, missing_note, missing_terms
from committee_dsl.encoding.roles import Roles, indicated_column
from committee_dsl.errors import DataError
from committee_dsl.spec.diagnostics import SpecError
from committee_dsl.spec.schema import Schema, WrittenSum
from committee_dsl.tables.categories import Categories, as_number, lookalike_warnings, read_categories
from committee_dsl.tables.measures import BITS, holds_booleans, holds_durations, read_booleans, read_seconds
from committee_dsl.tables.names import value_key
from committee_dsl.tables.notation import MISSING_TEXT
from committee_dsl.tables.table import Table
from committee_dsl.terms.column import Cells, Column, kept_rows, missing_in
from committee_dsl.terms.encoding import Encoded, Encoding
from committee_dsl.terms.formulas import Cell, IsCategory, IsMissing, Leaf, columns_of, leaves
from committee_dsl.terms.term import Missing, Quantity, Slope, Term

MAX_FEATURES = 2_000
_MOST_PROBLEMS = 10


@dataclass
class Learner:
    schema: Schema
    table: Table
    roles: Roles
    y: Bools
    warnings: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    ranges: dict[str, tuple[float, float]] = field(default_factory=dict)
    conditions_only: set[Term] = field(default_factory=set)
    written: tuple[WrittenSum, ...] = ()
    private: frozenset[Term] = frozenset()
    informative_missing: tuple[str, ...] = ()
    _booleans: set[str] = field(default_factory=set)
    _durations: set[str] = field(default_factory=set)

    def learn(self) -> tuple[Encoding, Encoded]:
        """The encoding, and the training rows under it."""
        cells = self._read_columns()
        kept = kept_rows(self.table, {name: self.roles.policy(name) for name in cells}, cells)
        if not kept.any():
            raise DataError(
                f"{self.table.source}: every row has a missing cell, so `missing drop` leaves none"
            )
        columns = {name: self._record(name, read, kept) for name, read in cells.items()}
        features = [
            feature
            for name in self.roles.features
            if name in cells
            for feature in self._with_missing(columns[name], cells[name], kept)
        ]
        binder = Binder(columns, self.warnings)
        features += [term for derived in self.roles.derived for term in binder.derived(derived)]
        self.written = tuple(map(binder.written, self.roles.written))
        written = dict.fromkeys(term for own in self.written for term, _ in own.terms)
        self.private = frozenset(written).difference(features)
        features += [term for term in written if term in self.private]
        self._check_names(features)
        self._note_missing(features, columns, cells, kept)
        self._check_count(features, cells, kept)
        sources = {name for feature in features for name in feature.columns}
        self.warnings += leak_warnings({name: cells[name] for name in cells if name in sources}, kept, self.y)
        encoded = Encoding(tuple(features), tuple(columns.values())).encode(self.table, cells)
        cells.clear()  # frees as much memory as the copy below may need
        varies = [_varies(values) for values in encoded.x.T]
        marked = {f.source for f, own in zip(features, varies, strict=True) if own and not f.direction}
        stays = [own or feature in written for feature, own in zip(features, varies, strict=True)]
        for feature, stay in zip(features, stays, strict=True):
            if not stay and feature.source not in marked:
                kind = "column" if feature.formula == Cell(feature.name) else "feature"
                self.warnings.append(f"{kind} {quoted(feature.name)} is constant, so it is left out")
        features = [feature for feature, stay in zip(features, stays, strict=True) if stay]
        # Members that `uses` holds to constants still make a rule.
        if not (features or self.roles.idle or self.written):
            reasons = "".join(f"\n{warning}" for warning in self.warnings[:_MOST_PROBLEMS])
            raise DataError(
                f"{self.table.source} has no usable feature beside the target "
                f"{quoted(self.roles.target)}{reasons}"
            )
        needed = {name for feature in features for name in feature.columns}
        # A column that drops rows stays, so that the encoding keeps the same rows when it is replayed.
        records = tuple(c for c in columns.values() if c.name in needed or c.policy == "drop")
        x = encoded.x if all(stays) else encoded.x.compress(stays, axis=1)
        filled = {name: count for name, count in encoded.filled.items() if name in needed}
        return Encoding(tuple(features), records), Encoded(x, kept, filled, [])

    def _read_columns(self) -> dict[str, Cells]:
        uses: dict[str, list[Leaf]] = {}
        formulas = [term.formula for own in self.roles.written for term, _ in own.terms]
        for formula in (*formulas, *(derived.formula for derived in self.roles.derived)):
            for leaf in leaves(formula):
                uses.setdefault(leaf.column, []).append(leaf)
        features, index = set(self.roles.features), self.table.index
        # A spec that names an indicator, such as "flag=true", needs its column as categories.
        indicated = {
            column
            for mention in self.schema.used
            if not index.matches(mention.text) and (column := indicated_column(mention.text, index))
            if not self._names_missing(column, mention.text.rpartition("=")[2])
        }
        cells, problems, varying = {}, [], 0
        for name in (name for name in self.table.names if name in features or name in uses):
            try:
                if (read := self._read_column(name, uses.get(name, []), name in indicated)) is not None:
                    cells[name] = read
                    varying += name in features and _varies(read)
            except DataError as error:
                problems.append(str(error))
            if varying > MAX_FEATURES:  # the other columns need not be read to know it
                raise self._too_many(f"has {len(features):,} columns to make features of")
        if len(problems) > _MOST_PROBLEMS:
            problems[_MOST_PROBLEMS:] = [f"and {counted(len(problems) - _MOST_PROBLEMS, 'more column')}"]
        if problems:
            raise DataError("\n".join(problems))
        return cells

    def _read_column(self, name: str, uses: list[Leaf], is_indicated: bool) -> Cells | None:
        table, spellings, named = self.table, self.roles.spellings(name), name in self.roles.named
        ignore = f"`ignore {column_name(name)}`"
        if name in table.unnamed and not named:
            self.warnings.append(
                f"column {quoted(name)} has no header, so it is left out; name it, or {ignore}"
            )
            return None
        column, computes = table.column(name), Cell(name) in uses
        compared = {value_key(own) for leaf in uses if isinstance(leaf, IsCategory) for own in leaf.values}
        compared -= {value_key(spelling) for spelling in spellings if as_number(spelling) is not None}
        if name in self.roles.categorical or (name in table.categorical and not computes):
            cells: Cells = read_categories(column, (*MISSING_TEXT, *spellings))
        elif (is_boolean := holds_booleans(column, spellings)) or holds_durations(column, spellings):
            if not computes and (is_indicated or compared.difference(BITS if is_boolean else ())):
                cells = read_categories(column, (*MISSING_TEXT, *spellings))
            elif is_boolean:
                cells = read_booleans(table, name, spellings)
                if compared <= BITS.keys():
                    self._booleans.add(name)
            else:
                cells = read_seconds(table, name, spellings)
                self._durations.add(name)
                self.notes.append(f"the durations in {quoted(name)} are read in seconds")
        else:
            if not uses and (
                suspect := "dates or times" if name in table.periods else suspect_text(name, column)
            ):
                outcome = "each value is a category" if named else "it is left out"
                self.warnings.append(
                    f"column {quoted(name)} looks like {suspect}, and {outcome}; write {ignore}"
                )
                if not named:
                    return None
            cells = infer_cells(table, name, spellings, computes)
        if missing_in(cells).all() and self.roles.policy(name) != "error":
            if uses and not self._needs_median(name):
                self.warnings.append(f"column {quoted(name)} is empty")
                is_text = compared and not computes
                return read_categories(column, (*MISSING_TEXT, *spellings)) if is_text else cells
            if uses:
                raise DataError(f"{table.source}: column {quoted(name)} is empty, but a formula needs it")
            self.warnings.append(f"column {quoted(name)} is empty, so it is left out")
            return None
        return cells

    def _needs_median(self, name: str) -> bool:
        """A condition in braces is false for a missing cell, whatever fills it."""
        terms = [term for own in self.roles.written for term, _ in own.terms if term.reads_fill(name)]
        is_derived = any(name in columns_of(own.formula) for own in self.roles.derived)
        return is_derived or (bool(terms) and self.roles.fill(name) is None)

    def _record(self, name: str, cells: Cells, kept: Bools) -> Column:
        policy, spellings = self.roles.policy(name), self.roles.spellings(name)
        if isinstance(cells, Categories):
            if name in self.roles.fills:
                raise DataError(
                    f"{quoted(name)} holds categories, so `missing fill` has no number to give it; remove it there"
                )
            return Column(name, "text", policy, None, spellings, cells.values)
        self.ranges[name] = float(np.fmin.reduce(cells)), float(np.fmax.reduce(cells))
        present, is_boolean = ~np.isnan(cells), name in self._booleans
        fill = self.roles.fill(name) if policy == "median" else None
        if policy == "median" and fill is None and not present.any():
            fill = 0.0
        elif policy == "median" and fill is None:
            fill = _median(cells[present & kept] if (present & kept).any() else cells[present])
            if is_boolean:  # where missing cells have an indicator, the column itself is 1 only for true
                fill = float(fill == 1 and present[kept].all())
        unit: Literal["seconds"] | None = "seconds" if name in self._durations else None
        return Column(name, "number", policy, fill, spellings, boolean=is_boolean, unit=unit)

    def _offers_missing(self, name: str) -> bool:
        is_asked = name in self.roles.indicated or name in self.roles.cut or self.schema.has_conditions
        return is_asked and self.roles.policy(name) == "median"

    def _names_missing(self, name: str, value: str) -> bool:
        is_code = value in self.roles.spellings(name) and as_number(value) is not None
        return self._offers_missing(name) and (is_code or value == "(missing)")

    def _with_missing(self, column: Column, cells: Cells, kept: Bools) -> list[Term]:
        """The column's features, and those that say which of its cells are missing."""
        name, features = column.name, self._column_features(column.name, cells, kept)
        # A text or Boolean column has an indicator of missing cells in any case.
        if not (name in self.roles.indicated if column.codes_are_text else self._offers_missing(name)):
            return features
        marks = missing_terms(name, missing_kinds(self.table, column, cells, kept))
        if name not in self.roles.indicated and name not in self.roles.cut:
            self.conditions_only.update(marks)
        if column.kind == "text":  # they take the place of its one, so its indicators still sum to 1
            whole = next((f for f in features if isinstance(f, Missing)), None)
            marks = [
                structs.replace(
                    mark, label=whole.label if whole and not mark.code else mark.label, as_category=True
                )
                for mark in marks
                if whole or len(marks) > 1
            ]
        return [*(feature for feature in features if not isinstance(feature, Missing)), *marks]

    def _note_missing(
        self, features: list[Term], columns: dict[str, Column], cells: dict[str, Cells], kept: Bools
    ) -> None:
        tested = {
            leaf.column
            for feature in features
            for leaf in leaves(feature.formula)
            if isinstance(leaf, IsMissing)
        }
        kinds = {
            name: list(missing_kinds(self.table, columns[name], cells[name], kept).values())
            for name in self.roles.features
            if name in cells
            and not (name in tested or columns[name].codes_are_text or self._offers_missing(name))
        }
        self.informative_missing = informative_missing(kinds, self.y[kept])
        if self.informative_missing:
            self.notes.append(missing_note(self.informative_missing))

    def _column_features(self, name: str, cells: Cells, kept: Bools) -> list[Term]:
        if not isinstance(cells, Categories):
            if name in self._booleans and np.isnan(cells[kept]).any():
                missing = Missing(name, "(missing)", as_category=True)
                return [Slope(Quantity.of(name)), missing] if (cells[kept] == 1).any() else [missing]
            is_plain = name not in self.roles.named and name not in self._durations
            if is_plain and (suspect := suspect_numbers(name, cells)):
                self.warnings.append(
                    f"column {quoted(name)} looks like {suspect}, but is used as a number; "
                    f"write `ignore {column_name(name)}` to leave it out"
                )
            return [Slope(Quantity.of(name))]
        asked_for = [mention.text.partition("=")[2] for mention in self.schema.used]
        features, pooled = indicators(name, cells, kept, asked_for)
        if len(features) == 1:
            self.warnings.append(
                f"column {quoted(name)} has only rare values, so it is left out; "
                f"write `ignore {column_name(name)}`"
                if pooled
                else f"column {quoted(name)} is constant, so it is left out"
            )
            return []
        if pooled:
            self.notes.append(
                f"{pooled:,} rare values of {quoted(name)} are pooled as {quoted(name + '=(other)')}"
            )
        self.warnings += lookalike_warnings(name, cells.values)
        if cells.merged:
            rare, usual = cells.merged[0]
            also = (
                f", and {counted(len(cells.merged) - 1, 'more spelling')} alike" if cells.merged[1:] else ""
            )
            self.warnings.append(f"column {quoted(name)}: {quoted(rare)} is read as {quoted(usual)}{also}")
        return features

    def _check_count(self, features: list[Term], cells: dict[str, Cells], kept: Bools) -> None:
        if len(features) <= MAX_FEATURES:
            return
        numbers = [np.asarray(cells[f.name])[kept] for f in features if f.formula == Cell(f.name)]
        # Constants are left out, and the bias can stand for one indicator of each text column.
        texts = {f.source.name for f in features if f.is_category} - self._booleans
        count = len(features) - len(texts) - sum(not _varies(values) for values in numbers)
        if count > MAX_FEATURES:
            raise self._too_many(f"gives {count:,} features")

    def _too_many(self, finding: str) -> DataError:
        return DataError(
            f"{self.table.source} {finding}, and the limit is {MAX_FEATURES:,} features; "
            "name the ones to use with `features`, or leave some out with `ignore`"
        )

    def _check_names(self, features: list[Term]) -> None:
        first: dict[str, Term] = {}
        for feature in features:
            if first.setdefault(feature.name, feature) is feature:
                continue
            for name in [own.name for own in self.roles.derived] + [own.name for own in self.roles.written]:
                if name.text == feature.source.name:
                    message = f"{quoted(feature.name)} is also the name of a column; choose another name here"
                    raise SpecError.at(name.span, message)
            raise DataError(
                f"{self.table.source}: the columns {some_of([first[feature.name].source.name, feature.source.name])} "
                f"both give a feature {quoted(feature.name)}; rename or `ignore` one"
            )


def _varies(cells: Cells) -> bool:
    if isinstance(cells, Categories):
        return len(cells.values) > 1
    return any(np.fmin.reduce(part) < np.fmax.reduce(part) for part in (cells[:100], cells))


def _median(values: Floats) -> float:
    """Reorders `values`."""
    half = len(values) // 2
    values.partition(half)
    high = float(values[half])
    low = high if len(values) % 2 else float(values[:half].max())
    # Midway between 0.1 and 0.2 is 0.15, not 0.15000000000000002.
    return (low if low == high else min(max(float(f"{low / 2 + high / 2:.15g}"), low), high)) + 0.0
