"""Decides whether a training column holds numbers or categories, and spots those that hold neither."""

import re

import numpy as np
import polars as pl

from committee_dsl.arrays import Floats
from committee_dsl.data.categories import read_categories
from committee_dsl.data.filled import Cells
from committee_dsl.data.names import in_spec, quoted
from committee_dsl.data.notation import MISSING_TEXT, are_missing
from committee_dsl.data.numbers import only_numbers, parse_numbers
from committee_dsl.data.table import Table
from committee_dsl.errors import DataError

_FEW_VALUES = 10
_MONTH = r"(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec|янв|фев|мар|апр|ма[йя]|июн|июл|авг|сен|окт|ноя|дек)\pL*\.?"
_TIME = r"\d{1,2}:\d\d(?::\d\d(?:[.,]\d+)?)?(?: ?[ap]m)?(?: ?(?:z|utc|[+-]\d\d:?(?:\d\d)?))?"
_DAY = (
    r"\d{4}[-/.]\d\d?[-/.]\d\d?|\d\d?[-/.]\d\d?[-/.](?:\d{4}|\d\d)|(?:19|20)\d\d-[01]\d"
    rf"|\d\d?[ -]{_MONTH}[ -]\d{{2,4}}|{_MONTH} \d\d?,? \d{{4}}"
)
_DATE = rf"(?i)^(?:(?:{_DAY})(?:[t ]{_TIME})?|{_TIME})$"
_QUANTITY = r"^[+-]?\d[\d.,' ]*?\s*([^\d\s.,+-][^\d]{0,11})$"
_ID_NAME = re.compile(
    r"(?i:(?:^|[\W_])(?:id|uuid|key|номер)$|^id[\W_]|^(?:index|no\.?|№|#|unnamed: 0)$)|[a-z]I[dD]$"
)
_DATE_NAME = re.compile(r"(?:^|[\W_])(?:date|datetime|timestamp|дата)(?:$|[\W_])", re.IGNORECASE)


def infer_cells(table: Table, name: str, spellings: tuple[str, ...], must_be_numbers: bool) -> Cells:
    """Numbers if most cells are; a word among them is then an error, and never makes them categories."""
    column = table.cells[name]
    if column.dtype == pl.Boolean and not must_be_numbers:
        return read_categories(column, spellings)
    if must_be_numbers or column.dtype != pl.String or column.str.contains(r"\d").any():
        numbers = parse_numbers(table, name, spellings)
        words, present = column.gather(numbers.words), ~np.isnan(numbers.values)
        word = quoted(table.written(numbers.words[0], name)) if len(words) else ""
        advice = f"correct the cell, or write `missing values {word}` if that is what it means"
        if must_be_numbers:
            return only_numbers(table, name, numbers, f"a formula computes with this column, so {advice}")
        if present.sum() >= len(words) or (
            words.n_unique() <= 2 and len(np.unique(numbers.values[present])) > _FEW_VALUES
        ):
            advice += f", `categorical {in_spec(name)}` if the numbers are codes, or `ignore {in_spec(name)}`"
            return only_numbers(table, name, numbers, advice)
        _refuse_units(table, name, words, int(numbers.words[0]))
    return read_categories(column, (*MISSING_TEXT, *spellings))


def _refuse_units(table: Table, name: str, words: pl.Series, first: int) -> None:
    distinct = words.str.strip_chars().unique()
    units = distinct.str.extract(_QUANTITY)
    if len(distinct) > 5 and units.null_count() <= len(units) // 10 and units.drop_nulls().n_unique() <= 2:
        raise DataError(
            f"{table.place(first, name)}: {quoted(table.written(first, name))} is a number with a unit; "
            f"move the unit to the header, or write `categorical {in_spec(name)}` if these are categories"
        )


def suspect_text(column: pl.Series) -> str | None:
    """What a text column holds, if that is nothing to learn from."""
    if column.dtype != pl.String:
        return None
    distinct = column.unique()
    distinct = distinct.filter(~are_missing(distinct)).str.strip_chars()
    if len(distinct) and distinct.str.contains(_DATE).sum() >= 0.9 * len(distinct):
        return "dates or times"
    if (
        len(distinct) > max(_FEW_VALUES, 0.9 * len(column))
        and column.cast(pl.Float64, strict=False).count() == 0
    ):
        return (
            "ids, as nearly every row has a value of its own" if distinct.str.contains(r"\pL").all() else None
        )
    return None


def suspect_numbers(name: str, values: Floats) -> str | None:
    if not (values == np.floor(values)).all():
        return None
    low, high, rows = float(values.min()), float(values.max()), len(values)
    if _DATE_NAME.search(name) and low > 10_000:
        return "dates"
    named_so = bool(_ID_NAME.search(name))
    if named_so or (rows >= 20 and high - low == rows - 1):
        distinct = len(np.unique(values))
        if distinct == rows or (named_so and distinct > max(_FEW_VALUES, rows / 2)):
            return "ids"
    return None
