"""Decides whether a training column holds numbers or categories, and spots those that hold neither."""

import re

import numpy as np
import polars as pl

from committee_dsl.common.arrays import Floats
from committee_dsl.common.words import column_name, quoted
from committee_dsl.errors import DataError
from committee_dsl.tables.categories import read_categories
from committee_dsl.tables.notation import MISSING_TEXT, are_missing, are_numbers
from committee_dsl.tables.numbers import only_numbers, parse_numbers
from committee_dsl.tables.table import Table
from committee_dsl.terms.column import Cells

_FEW_VALUES = 10
_SAMPLE = 200
_UNLIKELY = 7  # so many pairs of equal values are expected that none at all is a chance of 1 in 1,000
# Recent dates as a spreadsheet's day numbers, as YYYYMMDD, and as Unix seconds and milliseconds.
_DATE_RANGES = ((40_000, 48_000), (19_000_101, 20_991_231), (1.2e9, 2e9), (1.2e12, 2e12))
_MONTH = (
    "(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec"
    r"|янв|фев|мар|апр|ма[йя]|июн|июл|авг|сен|окт|ноя|дек)\pL*\.?"
)
_TIME = r"\d{1,2}:\d\d(?::\d\d(?:[.,]\d+)?)?(?: ?[ap]m)?(?: ?(?:z|utc|[+-]\d\d:?(?:\d\d)?))?"
_DAY = (
    r"\d{4}[-/.]\d\d?[-/.]\d\d?|\d\d?[-/.]\d\d?[-/.](?:\d{4}|\d\d)|(?:19|20)\d\d-[01]\d"
    rf"|\d\d?[ -]{_MONTH}[ -]\d{{2,4}}|{_MONTH} \d\d?,? \d{{4}}"
)
_DATE = rf"(?i)^(?:(?:{_DAY})(?:[t ]{_TIME})?|{_TIME})$"
_QUANTITY = r"^[+-]?\d[\d.,' ]*?\s*([^\d\s.,+-][^\d]{0,11})$"
_ID_NAME = re.compile(
    r"(?i:(?:^|[\W_])(?:id|uuid|key|номер)$|^id[\W_]"
    r"|^(?:index|no\.?|№|#|unnamed: 0|row[\W_]?(?:names?|no|num(?:ber)?))$)|[a-z]I[dD]$"
)
_DATE_NAME = re.compile(r"(?:^|[\W_])(?:date|datetime|timestamp|дата)(?:$|[\W_])", re.IGNORECASE)


def infer_cells(table: Table, name: str, spellings: tuple[str, ...], must_be_numbers: bool) -> Cells:
    """Numbers if most cells are; a word among them is then an error, and never makes them categories."""
    column = table.column(name)
    if must_be_numbers or _mostly_numbers(column) or column.str.contains(r"\d").any():
        numbers = parse_numbers(table, name, spellings)
        words, present = column.gather(numbers.words), ~np.isnan(numbers.values)
        word = quoted(table.written(numbers.words[0], name)) if len(words) else ""
        advice = f"correct the cell, or write `missing values {word}` if that is what it means"
        if must_be_numbers:
            return only_numbers(table, name, numbers, f"a formula computes with this column, so {advice}")
        if present.sum() >= len(words) or (
            words.n_unique() <= 2 and len(np.unique(numbers.values[present])) > _FEW_VALUES
        ):
            advice += f", `categorical {column_name(name)}` if the numbers are codes, or `ignore {column_name(name)}`"
            return only_numbers(table, name, numbers, advice)
        if _have_units(words.str.strip_chars().unique()):
            raise DataError(
                f"{table.place(numbers.words[0], name)}: {word} is a number with a unit; move the unit to "
                f"the header, or write `categorical {column_name(name)}` if these are categories"
            )
    return read_categories(column, (*MISSING_TEXT, *spellings))


def _mostly_numbers(column: pl.Series) -> bool:
    """By a sample; only ever a short cut past checks that such a column would not meet."""
    if column.dtype != pl.String:
        return True
    sample = column.gather_every(len(column) // _SAMPLE + 1)
    most = 0.9 * len(sample)
    return sample.cast(pl.Float64, strict=False).count() > most or bool(are_numbers(sample).sum() > most)


def _have_units(distinct: pl.Series) -> bool:
    units = distinct.str.extract(_QUANTITY)
    return len(units) > 5 and units.null_count() <= len(units) // 10 and units.drop_nulls().n_unique() <= 2


def suspect_text(name: str, column: pl.Series) -> str | None:
    """What a text column holds, if that is nothing to learn from."""
    if _mostly_numbers(column):
        return None
    distinct = column.unique()
    distinct = distinct.filter(~are_missing(distinct)).str.strip_chars()
    if len(distinct) and distinct.str.contains(_DATE).sum() >= 0.9 * len(distinct):
        return "dates or times"
    fewest = 2 if _ID_NAME.search(name) else _FEW_VALUES
    unique = len(distinct) > max(fewest, 0.9 * len(column))
    if unique and 2 * are_numbers(distinct).sum() < len(distinct) and not _have_units(distinct):
        return "ids"
    return None


def suspect_numbers(name: str, values: Floats) -> str | None:
    for part in (values[:_SAMPLE], values):
        if (np.floor(part) < part).any():
            return None
    values = values[~np.isnan(values)]
    low, high, rows = float(values.min()), float(values.max()), len(values)
    if _DATE_NAME.search(name) and low > 10_000:
        return "dates"
    if rows >= _FEW_VALUES and any(first <= low < high <= last for first, last in _DATE_RANGES):
        return "dates"
    named_so = bool(_ID_NAME.search(name))
    if low > 2**53 and rows >= 20 and high < 10 * low:  # a double no longer tells such numbers apart
        return "ids"
    if high - low < rows - 1 and not named_so:  # some value repeats
        return None
    # Counts and amounts that lie so close together would repeat. Nor do they all have the same many digits.
    are_row_numbers = rows**2 / (2 * (high - low + 1)) > _UNLIKELY
    are_serial = low > 0 and (high < 1.1 * low if low < 1e8 else int(np.log10(low)) == int(np.log10(high)))
    if named_so or (rows >= 20 and (are_row_numbers or (are_serial and low >= 1e5) or low >= 1e14)):
        distinct = len(np.unique(values))
        if distinct == rows or (named_so and distinct > max(_FEW_VALUES, rows / 2)):
            return "ids"
    return None
