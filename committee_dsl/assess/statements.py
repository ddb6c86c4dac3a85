"""Statements that are written for the user. A name or a label in them is only ever text."""

from collections.abc import Iterable
from dataclasses import replace
from typing import Any

import numpy as np

from committee_dsl.common.arrays import Floats
from committee_dsl.common.words import quoted
from committee_dsl.encoding.dataset import Dataset
from committee_dsl.encoding.roles import indicated_column
from committee_dsl.errors import InputError
from committee_dsl.language import parse
from committee_dsl.language.grammar import RESERVED_WORDS
from committee_dsl.spec import Spec
from committee_dsl.spec.schema import Schema
from committee_dsl.tables.table import Table, unused_name
from committee_dsl.terms.formulas import Column

SKEWED = 1.5
FEWEST_VALUES = 10  # fewer are likely to be codes
MOST_LOGARITHMS = 100
SAMPLE = 20_000


def target_statement(column: str | None, positive: object) -> str:
    if column is None:
        if positive is not None:
            raise InputError("the positive class is a value of the target column; name that column too")
        return ""
    return f"target {_name(column)}" + ("" if positive is None else f" = {_in_quotes(str(positive))}")


def lines(*parts: str) -> str:
    return "".join(part if part.endswith("\n") else f"{part}\n" for part in parts if part)


def with_schema(spec: Spec, added: str = "", **changes: Any) -> Spec:
    """`added` is the text that says the same as the changes."""
    return replace(
        spec,
        text=lines(spec.text, added) if added else spec.text,
        schema=replace(spec.schema, **changes),
        smaller=tuple(with_schema(each, added, **changes) for each in spec.smaller),
    )


def ignore_statement(schema: Schema, table: Table, columns: Iterable[str | None]) -> str:
    """A column that splits the rows is no feature, unless the spec names it."""
    mentions = [
        *schema.features, *schema.ignored, *schema.categorical, *schema.used,
        *(column for derived in schema.derived for column in derived.columns),
        *(column for rule in schema.missing_rules if rule.indicator for column in rule.columns),
        *filter(None, [schema.row_weights]),
    ]  # fmt: skip
    named = {table.index.find(m.text) or indicated_column(m.text, table.index) for m in mentions}
    own = dict.fromkeys(table.require([column])[0] for column in columns if column is not None)
    if schema.target and table.index.find(schema.target.text) in own:
        raise InputError(
            f"{quoted(schema.target.text)} is the target, so it cannot split the rows; name another column"
        )
    unnamed = [_name(column) for column in own if column not in named]
    return f"ignore {', '.join(unnamed)}" if unnamed else ""


def ignoring(spec: Spec, table: Table, columns: Iterable[str | None]) -> Spec:
    if not (statement := ignore_statement(spec.schema, table, columns)):
        return spec
    ignored = parse(lines(statement, "members 1")).schema.ignored
    return with_schema(spec, statement, ignored=(*spec.schema.ignored, *ignored))


def indicator_statement(schema: Schema, dataset: Dataset) -> str:
    """For the columns whose missing cells predict the label, unless the user has said what those get."""
    if any(not rule.columns for rule in schema.missing_rules):
        return ""
    ruled = {column.text.casefold() for rule in schema.missing_rules for column in rule.columns}
    columns = [_name(name) for name in dataset.informative_missing if name.casefold() not in ruled]
    return f"missing indicator in {', '.join(columns)}" if columns else ""


def logarithm_statements(schema: Schema, dataset: Dataset) -> str:
    """Replace each column that has a long tail by its logarithm. The labels have no say in it.

    Columns that the user has chosen, or made rules about, stay as they are.
    """
    if schema.features:
        return ""
    spoken_for = {mention.text.casefold() for mention in schema.used}
    # An ignored column gets no indicator of its missing cells.
    spoken_for |= {m.text.casefold() for rule in schema.missing_rules if rule.indicator for m in rule.columns}
    spoken_for |= {feature.group.casefold() for feature in dataset.encoding.features if feature.marks_missing}
    taken = {name.casefold() for name in dataset.known}
    replaced, made = [], []
    for feature, values in zip(dataset.encoding.features, dataset.x.T, strict=True):
        column = feature.name
        if (
            feature.formula == Column(column)
            and column.casefold() not in spoken_for
            and _has_long_tail(values)
        ):
            name = _name(unused_name(f"log_{column}", taken))
            replaced.append(_name(column))
            made.append(f"feature {name} = log({_name(column)} + {_offset(values)})")
    if not 0 < len(made) <= MOST_LOGARITHMS:
        return ""
    return "\n".join([*made, f"ignore {', '.join(replaced)}"])


def _has_long_tail(values: Floats) -> bool:
    sample = values[:: 1 + len(values) // SAMPLE]
    if values.min() < 0 or len(np.unique(sample)) < FEWEST_VALUES:
        return False
    scaled = sample / sample.max()
    return bool(np.mean((scaled - scaled.mean()) ** 3) > SKEWED * scaled.std() ** 3)


def _offset(values: Floats) -> str:
    """It puts zeros just below the small values, and is next to nothing where there are none."""
    offset = values.min() / 10 or np.quantile(values[values > 0], 0.25)
    return np.format_float_positional(offset, precision=1, fractional=False, trim="-")


def _name(text: str) -> str:
    is_plain = text.isascii() and text.isidentifier() and text.lower() not in RESERVED_WORDS
    return text if is_plain else _in_quotes(text)


def _in_quotes(text: str) -> str:
    plain = text.replace("\\", "\\\\").replace('"', '\\"')
    return '"' + "".join(c if c.isprintable() or ord(c) > 0xFFFF else f"\\u{ord(c):04x}" for c in plain) + '"'
