"""A training table as numbers: features, classes and row weights."""

from dataclasses import dataclass

import numpy as np

from committee_dsl.arrays import Bools, Floats
from committee_dsl.data.categories import ValueIndex
from committee_dsl.data.encoding import Encoding
from committee_dsl.data.labels import Labels
from committee_dsl.data.learning import Learner
from committee_dsl.data.names import NameIndex, quoted, suggestion
from committee_dsl.data.numbers import read_numbers
from committee_dsl.data.roles import Roles, indicated_column, resolve_roles
from committee_dsl.data.signs import direction
from committee_dsl.data.table import Table
from committee_dsl.data.target import choose_labels
from committee_dsl.diagnostics import Diagnostic, SpecError
from committee_dsl.errors import DataError
from committee_dsl.schema import Mention, Schema


@dataclass(frozen=True, eq=False)
class Dataset:
    x: Floats  # `x`, `y` and `weights` have only the kept rows
    y: Bools
    weights: Floats | None
    kept: Bools  # over the table's rows
    encoding: Encoding
    labels: Labels
    filled: dict[str, int]
    warnings: list[str]
    notes: list[str]
    ranges: dict[str, tuple[float, float]]  # of each column of numbers
    known: tuple[str, ...]  # the columns and derived features, whether or not they gave a feature

    @property
    def dropped(self) -> int:
        return len(self.kept) - len(self.y)

    def features_of(self, mention: Mention) -> list[int]:
        """The features of a column or a derived feature, or the one of this name.

        A column that only feeds derived features stands for those, and a constant one for none.
        """
        features = [(at, f) for at, f in enumerate(self.encoding.features) if not f.fixes_member]
        index = NameIndex(self.known)
        if name := index.find(mention.text):
            own = [at for at, feature in features if feature.group == name]
            return own or [at for at, feature in features if name in feature.columns]
        group = indicated_column(mention.text, index)
        siblings = {f.name[len(f.group) :].partition("=")[2]: at for at, f in features if f.group == group}
        found = ValueIndex(list(siblings)).find(mention.text.partition("=")[2])
        exact = [at for at, feature in features if feature.name == mention.text]
        if exact or found is not None:
            return exact or [list(siblings.values())[found or 0]]
        names = [feature.name for _, feature in features if group in (None, feature.group)]
        advice = suggestion(mention.text, names or self.known, "features")
        raise SpecError([Diagnostic(f"unknown feature {quoted(mention.text)}; {advice}", mention.span)])

    def directions(self, mention: Mention) -> list[int | None]:
        """For each feature, as this column rises: 1 never falls, -1 never rises, 0 unmoved, None unknown."""
        features = self.encoding.features
        name = NameIndex(self.known).find(mention.text)
        kinds = {column.name: column.kind for column in self.encoding.columns}
        if name is not None and kinds.get(name) == "number":
            return [direction(feature.formula, name, self.ranges.__getitem__) for feature in features]
        own = self.features_of(mention)
        if name is not None and kinds.get(name) == "text":
            message = f"{quoted(name)} holds categories, which have no order; name a column of numbers"
            raise SpecError([Diagnostic(message, mention.span)])
        return [int(at in own) for at in range(len(features))]


def prepare(schema: Schema, table: Table, labels: Labels | None = None) -> Dataset:
    """`labels`, when given, fixes the classes: a fold's rarer value may not be the whole table's."""
    roles = resolve_roles(schema, table)
    notes: list[str] = []
    if labels is None:
        labels, notes = choose_labels(schema, table, roles)
    y = labels.read(table)
    learner = Learner(schema, table, roles)
    encoding, encoded = learner.learn()
    kept = encoded.kept
    weights = _weights(table, roles, kept)
    y, weights = y[kept], None if weights is None else weights[kept]
    for side, name in zip((~y, y), labels.names, strict=True):
        if not side.any():
            cause = "" if kept.all() else " after `missing drop`"
            raise DataError(f"{table.source}: only one class, since no row is {quoted(name)}{cause}")
        if weights is not None and not weights[side].any():
            raise DataError(f"{table.source}: only one class counts, since every {quoted(name)} row weighs 0")
    known = (*table.names, *(derived.name.text for derived in schema.derived if not derived.fixes_member))
    dataset = Dataset(
        encoded.x,
        y,
        weights,
        kept,
        encoding,
        labels,
        encoded.filled,
        [*table.warnings, *learner.warnings],
        [*notes, *learner.notes],
        learner.ranges,
        known,
    )
    _check_used(schema, dataset)
    return dataset


def read_labels(schema: Schema, table: Table) -> Labels:
    return choose_labels(schema, table, resolve_roles(schema, table))[0]


def read_weights(schema: Schema, table: Table) -> Floats | None:
    """A weight for each of the table's rows. The spec's other columns may be absent."""
    if schema.row_weights is None:
        return None
    [name] = table.require([schema.row_weights.text])
    return _checked_weights(table, name, (), np.ones(len(table), dtype=bool))


def _weights(table: Table, roles: Roles, kept: Bools) -> Floats | None:
    name = roles.weights
    return None if name is None else _checked_weights(table, name, roles.spellings(name), kept)


def _checked_weights(table: Table, name: str, spellings: tuple[str, ...], kept: Bools) -> Floats:
    weights = read_numbers(table, name, spellings, "a row's weight is a number, 0 or more")
    for wrong, problem in ((np.isnan(weights), "missing"), (weights < 0, "negative")):
        if (wrong & kept).any():
            place = table.place(int((wrong & kept).argmax()), name)
            raise DataError(f"{place}: the row's weight is {problem}; give it a number, 0 or more")
    if not weights[kept].any():
        raise DataError(f"{table.source}: every weight in {quoted(name)} is zero, so no row counts")
    return weights


def _check_used(schema: Schema, dataset: Dataset) -> None:
    findings: list[Diagnostic] = []
    for mention in schema.used:
        try:
            dataset.features_of(mention)
        except SpecError as error:
            findings += error.diagnostics
    if findings:
        raise SpecError(findings)
