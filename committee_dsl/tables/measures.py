"""Reads the columns that are numbers though they are not written as such: Booleans and durations."""

import numpy as np
import polars as pl

from committee_dsl.common.arrays import Floats
from committee_dsl.tables.categories import read_categories
from committee_dsl.tables.names import value_key
from committee_dsl.tables.notation import MISSING_NUMBER
from committee_dsl.tables.numbers import Numbers, only_numbers, parse_numbers, spelled_missing
from committee_dsl.tables.table import Table

BITS = {"true": 1.0, "t": 1.0, "1": 1.0, "false": 0.0, "f": 0.0, "0": 0.0}  # by `value_key`
# As Python, pandas, PostgreSQL and a spreadsheet write one: days, then a sign, hours, minutes and seconds.
DURATION = r"^(?:(-?[0-9]+) days?,? ?)?(?:([+-]?)([0-9]+):([0-5][0-9]):([0-5][0-9](?:\.[0-9]+)?))?$"
_NO_TIME_OF_DAY = r"day|^-|^(?:2[5-9]|[3-9][0-9]|[1-9][0-9]{2,}):"
_SAMPLE = 20


def holds_booleans(column: pl.Series, spellings: tuple[str, ...]) -> bool:
    if column.dtype != pl.String:
        return column.dtype == pl.Boolean
    missing = set(map(value_key, (*MISSING_NUMBER, *spellings)))
    if _first_filled(column, missing) not in ("true", "false", "t", "f"):
        return False
    keys = set(map(value_key, column.unique().drop_nulls())) - missing
    return keys <= {"true", "false", "t", "f"} and keys != {"f"}  # a lone F is more often a sex or a grade


def read_booleans(table: Table, name: str, spellings: tuple[str, ...]) -> Floats:
    cells = read_categories(table.column(name), (*MISSING_NUMBER, *spellings))
    bits = np.array([*(BITS.get(value_key(value), np.inf) for value in cells.values), np.nan])[cells.codes]
    if len(others := np.flatnonzero(np.isinf(bits))):
        raise table.bad_cells(others, name, "is neither true nor false", "write true or false, or 1 or 0")
    return bits


def holds_durations(column: pl.Series, spellings: tuple[str, ...]) -> bool:
    """`12:30:00` may be a time of day, so some cell of a text column must be beyond doubt."""
    if column.dtype != pl.String:
        return column.dtype == pl.Duration
    first = _first_filled(column, set(map(value_key, (*MISSING_NUMBER, *spellings))))
    if ":" not in first and "day" not in first:
        return False
    text = column.filter(~spelled_missing(column, spellings)).str.strip_chars().str.to_lowercase()
    durations = text.filter(text.str.contains(DURATION))
    # As among numbers, a stray word is an error, and does not make the column one of categories.
    is_most = len(durations) == len(text) or (2 * len(durations) > len(text) and durations.n_unique() > 10)
    return is_most and durations.str.contains(_NO_TIME_OF_DAY).any()


def read_seconds(table: Table, name: str, spellings: tuple[str, ...]) -> Floats:
    """Durations. A plain number is a count of seconds."""
    column = table.column(name)
    if column.dtype == pl.Duration:
        return np.asarray(column.to_physical().cast(pl.Float64).to_numpy() / 1e6)
    numbers = parse_numbers(table, name, spellings)
    if len(numbers.words):
        text = column.gather(numbers.words).str.strip_chars().str.to_lowercase()
        parts = text.str.extract_groups(DURATION).struct.unnest()
        days, sign, hours, minutes, seconds = parts
        d, h, m, s = (
            part.cast(pl.Float64).fill_null(0).to_numpy() for part in (days, hours, minutes, seconds)
        )
        clock = np.where((sign == "-").fill_null(False), -1, 1) * ((h * 60 + m) * 6e7 + np.round(s * 1e6))
        numbers.values[numbers.words] = (d * 864e8 + clock) / 1e6
        numbers = Numbers(numbers.values, numbers.words[~text.str.contains(DURATION).to_numpy()])
    return only_numbers(table, name, numbers, "write a duration as in 2 days 01:30:00, or in seconds")


def _first_filled(column: pl.Series, missing: set[str]) -> str:
    """Spares most columns any closer look."""
    for cell in column.head(_SAMPLE).to_list():
        if cell is not None and (key := value_key(cell)) not in missing:
            return key
    keys = map(value_key, column.drop_nulls().unique(maintain_order=True))
    return next((key for key in keys if key not in missing), "")
