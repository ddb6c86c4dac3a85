"""Reads a column as numbers, and refuses to guess where a cell has two readings."""

from dataclasses import dataclass

import numpy as np
import polars as pl

from committee_dsl.common.arrays import Bools, Floats, Ints
from committee_dsl.common.words import column_name, counted, quoted
from committee_dsl.errors import DataError, RowsError
from committee_dsl.tables.names import value_key
from committee_dsl.tables.notation import AMBIGUOUS, CURRENCY, are_missing, bare, pattern, to_floats
from committee_dsl.tables.series import as_text
from committee_dsl.tables.table import Table

_LONG = 1000
_DECIMAL_COMMA = "^-?[0-9]+,(?:[0-9]{1,2}|[0-9]{4,})$"  # three digits could be thousands
_PARALLEL = 200_000  # cells, from which a query on all cores is worth setting up


@dataclass(frozen=True)
class Numbers:
    values: Floats  # NaN for a missing cell and for a word
    words: Ints  # the positions of cells that are neither numbers nor missing


def read_numbers(table: Table, name: str, spellings: tuple[str, ...] = (), advice: str = "") -> Floats:
    """A column that must hold numbers, with NaN where one is missing."""
    return only_numbers(table, name, parse_numbers(table, name, spellings), advice)


def only_numbers(table: Table, name: str, numbers: Numbers, advice: str = "") -> Floats:
    if len(numbers.words):
        first, others = numbers.words[0], len(numbers.words) - 1
        also = f" (and {counted(others, 'more such cell')})" if others else ""
        # Among many words the decimal mark was not looked for, so a cell such as 1,5 may yet be a number.
        words = bare(as_text(table.column(name).gather(numbers.words)))
        doubtful = words.str.contains(pattern(",")).to_numpy()
        raise RowsError(
            f"{table.cell(first, name)} is not a number{also}; {advice or 'correct the cell, or empty it'}",
            numbers.words if doubtful.all() else numbers.words[~doubtful],
            name,
            f"{name} is not a number",
        )
    if len(infinite := np.flatnonzero(np.isinf(numbers.values))):
        cell = quoted(table.written(infinite[0], name))
        advice = f"correct the cell, or write `missing values {cell} in {column_name(name)}` in the spec"
        raise table.bad_cells(infinite, name, "is infinite", advice)
    return numbers.values


def parse_numbers(table: Table, name: str, spellings: tuple[str, ...] = ()) -> Numbers:
    column = table.column(name)
    if column.dtype == pl.Duration:  # nothing says which unit a column of numbers has
        return Numbers(np.full(len(column), np.nan), np.flatnonzero(column.is_not_null().to_numpy()))
    if column.dtype == pl.String:
        numbers = _parse_text(table, name, spellings)
    else:
        numbers = Numbers(column.cast(pl.Float64).to_numpy(writable=True), np.empty(0, np.int64))
    if spellings:
        codes = pl.Series(spellings).str.strip_chars().cast(pl.Float64, strict=False).drop_nulls()
        numbers.values[np.isin(numbers.values, codes.to_numpy())] = np.nan
    return numbers


def _parse_text(table: Table, name: str, spellings: tuple[str, ...]) -> Numbers:
    column = table.column(name)
    if table.notation.decimal != "." and _has_plain_decimal_commas(column):
        plain = column.str.replace(",", ".", literal=True).cast(pl.Float64, strict=False)
        others = column.filter(plain.is_null())
        # A spelling such as "0,0" is matched as text, which the slower path below does.
        if not any("," in spelling for spelling in spellings) and spelled_missing(others, spellings).all():
            return Numbers(plain.to_numpy(writable=True), np.empty(0, np.int64))
    plain = _as_floats(column)
    if plain.null_count() > column.null_count():
        column = column.str.strip_chars()
        plain = _as_floats(column)
    values = plain.to_numpy(writable=True)
    rest = np.empty(0, np.int64)
    if plain.null_count() > column.null_count():
        rest = np.flatnonzero((plain.is_null() & column.is_not_null()).to_numpy())
        rest = rest[~spelled_missing(column.gather(rest), spellings)]
    if len(rest) and np.isnan(values).all():
        truths = column.gather(rest)
        if truths.str.contains("(?i)^(?:true|false)$").all():  # as a frame's Boolean column reads
            values[rest] = (truths.str.to_lowercase() == "true").to_numpy()
            return Numbers(values, rest[:0])
    if not len(rest) and _points_are_decimal(table, column):
        return Numbers(values, rest)

    # Some cell is more than plain digits, so the column is read as a whole, under one decimal mark.
    present = np.isfinite(values)
    present[rest] = True
    rows = np.flatnonzero(present)
    written = column.gather(rows)
    text = bare(written)
    fits = {mark: text.str.contains(pattern(mark)).to_numpy() for mark in ".,"}
    numeric = fits["."] | fits[","]
    # Among words, a doubt about the numbers is not worth a message.
    mark = _decimal_mark(table, name, rows, text, fits) if 2 * numeric.sum() > len(rows) else "."
    values[rows] = np.where(fits[mark], to_floats(text, mark).to_numpy(), np.nan)
    if numeric.all():
        _apply_signs(table, name, rows, written, values)
    return Numbers(values, rows[~fits[mark]])


def _as_floats(column: pl.Series) -> pl.Series:
    if len(column) < _PARALLEL:
        return column.cast(pl.Float64, strict=False)
    query = column.to_frame().lazy().cast(pl.Float64, strict=False)
    return query.collect(engine="streaming").to_series()


def _has_plain_decimal_commas(column: pl.Series) -> bool:
    """Whether the first cells leave no doubt, so that a long column can skip the general rules."""
    if len(column) < _LONG or not column.head(_LONG).str.contains(_DECIMAL_COMMA).any():
        return False
    return not column.str.contains(".", literal=True).any()


def spelled_missing(text: pl.Series, spellings: tuple[str, ...]) -> Bools:
    missing = are_missing(text)
    if spellings:
        keys = set(map(value_key, spellings))
        missing |= text.is_in([cell for cell in text.unique() if value_key(cell) in keys])
    return missing.to_numpy()


def _points_are_decimal(table: Table, column: pl.Series) -> bool:
    """Whether plain cells can be taken at face value, with no look at the rest of the table."""
    notation = table.notation
    if notation.point == "stored" or notation.decimal == ".":
        return True
    if notation.decimal is None and notation.point == "sure":
        return True
    pointed = column.filter(column.str.contains(".", literal=True))
    if pointed.is_empty():
        return True
    return notation.decimal is None and not pointed.str.contains(pattern(",")).all()


def _decimal_mark(table: Table, name: str, rows: Ints, text: pl.Series, fits: dict[str, Bools]) -> str:
    needs = {".": fits["."] & ~fits[","], ",": fits[","] & ~fits["."]}

    def refusal(among: Bools, problem: str) -> RowsError:
        message = f"{table.cell(rows[among][0], name)} {problem}"
        return RowsError(message, rows[among], name, f"{name} has the wrong decimal mark")

    if given := table.notation.decimal:
        if (wrong := needs["," if given == "." else "."]).any():
            raise refusal(wrong, f'is not a number under --decimal "{given}"; correct the cell or the option')
        return given
    shown = [mark for mark in needs if needs[mark].any()]
    if len(shown) == 2:
        rare, usual = sorted(needs, key=lambda mark: int(needs[mark].sum()))
        example = rows[needs[usual].argmax()]
        raise refusal(
            needs[rare],
            f'has "{rare}" as its decimal mark, but {quoted(table.written(example, name))} in row '
            f'{table.row_numbers[example]} has "{usual}"; write the whole column one way',
        )
    ambiguous = text.str.contains(AMBIGUOUS).to_numpy()
    has_comma = text.str.contains(",", literal=True).to_numpy()
    commas = ambiguous & has_comma
    point = table.notation.point
    # A workbook stores its numbers with a point in every country, so they say nothing about typed text.
    typed_by_hand = point == "stored" and commas.any() and not (has_comma & ~ambiguous).any()
    if not typed_by_hand:
        if shown:
            return shown[0]
        if not ambiguous.any() or (not commas.any() and point in ("stored", "sure")):
            return "."
        if len(table.decimal_marks) == 1:
            return next(iter(table.decimal_marks))
        if not commas.any() and point == "likely" and not table.decimal_marks:
            return "."
    doubtful = commas if commas.any() else ambiguous
    cell = text[int(doubtful.argmax())]
    mark, other = (",", ".") if commas.any() else (".", ",")
    raise DataError(
        f'{table.cell(rows[doubtful][0], name)} is ambiguous: pass --decimal "{mark}" if it means '
        f'{cell.replace(",", ".")}, or --decimal "{other}" if it means {cell.replace(mark, "")}'
    )


def _apply_signs(table: Table, name: str, rows: Ints, written: pl.Series, values: Floats) -> None:
    """12% is 0.12, as a spreadsheet stores it. A column has one currency, and percents throughout or not."""
    signs = written.str.extract(f"({CURRENCY}|[%％])").replace("％", "%")
    if signs.null_count() == len(signs):
        return
    first = signs.is_not_null().arg_max() or 0
    in_percent = signs[first] == "%"
    differs = (signs != signs[first]).fill_null(in_percent).to_numpy() & (values[rows] != 0)
    if differs.any():
        alike = (signs == signs[first]).fill_null(False).to_numpy()
        raise RowsError(
            f"{table.cell(rows[differs][0], name)} is not in the unit of {quoted(written[first])} "
            f"in row {table.row_numbers[rows[first]]}; write the whole column one way",
            rows[alike if alike.sum() < differs.sum() else differs],
            name,
            f"{name} is not in the unit of the other rows",
        )
    if in_percent:
        values[rows] = np.round(values[rows] / 100, 14)  # so that 1.1% is the very number 0.011
