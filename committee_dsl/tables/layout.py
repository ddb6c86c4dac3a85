"""Finds the table in a sheet of text cells: its header, and the rows and columns that hold something."""

import re
from collections.abc import Sequence
from dataclasses import replace
from itertools import dropwhile, takewhile

import numpy as np
import polars as pl

from committee_dsl.common.arrays import Bools, Ints
from committee_dsl.common.words import counted, quoted
from committee_dsl.errors import DataError
from committee_dsl.tables.header import Grid, Sample, column_names, found_header, given_header
from committee_dsl.tables.notation import NumberFormat, are_numbers, bare, to_floats
from committee_dsl.tables.table import Table

_TOTAL = re.compile(r"(grand )?totals?|sum|summe|gesamt|итого?|всего|合计|合計", re.IGNORECASE)
_COUNT = re.compile(
    r"(?i)\W*(?:[\d,. ]*\d (?:rows?|row\(s\)|records?|zeilen|строк\w*)(?: \w+)?"
    r"|(?:total |number of )?(?:rows|records|(?:row |record )?count|trailer)[:= ]+[\d,. ]+|eof)\W*$"
)
_NOTE = re.compile(r"(?i)[*#©] |((?:sources?|notes?|quelle|источник|примечание)\s*:)")
_MOST_NOTES = 50


def table_from_grid(
    grid: Grid,
    source: str,
    notation: NumberFormat,
    names: Sequence[str] | None,
    separator: str | None = None,
    starts_quoted: bool = False,
) -> Table:
    """`names` are for a table with no header."""
    occupied = _occupied_rows(grid.cells)
    if not occupied.any():
        raise DataError(f"{source} is empty")
    sample = Sample(grid, occupied)
    header = (
        given_header(sample, names, source)
        if names
        else found_header(sample, source, separator, starts_quoted)
    )
    occupied[: header.end] = False
    notes, doubtful = _notes(grid, occupied, sample, header.end)
    occupied[notes[: len(notes) - doubtful]] = False
    if grid.cells.width == 1:
        # With no other cell to show the row, an empty line between two values is a missing value.
        if len(filled := np.flatnonzero(occupied)):
            occupied[filled[0] : filled[-1]] = True
        occupied[header.end :] |= (grid.cells.to_series() == "").fill_null(False).to_numpy()[header.end :]
    body = grid.rows(occupied)
    if not len(body.cells):
        raise DataError(f"{source} has a header but no rows")
    titles, warnings = header.titles, [header.warning] if header.warning else []
    _check_lengths(body, titles, header.width, source, separator)

    def with_warning(skipped: list[int]) -> tuple[str, ...]:
        also = f", as are {counted(len(skipped) - 1, 'more row')}" if skipped[1:] else ""
        places = (f"{source}, row {grid.row_numbers[row]}" for row in skipped[:1])
        return *warnings, *(f"{place} is a note, and is skipped{also}" for place in places)

    columns = body.cells.get_columns()
    kept = [at for at, title in enumerate(titles) if title or _filled(columns[at]).any()]
    names, unnamed = column_names([titles[at] for at in kept], [at + 1 for at in kept], header.place)
    cells = pl.DataFrame([columns[at].alias(name) for at, name in zip(kept, names, strict=True)])
    _check_no_second_header(cells, body.row_numbers, source)
    whole = Table(
        source, cells, body.row_numbers, notation, with_warning(notes[: len(notes) - doubtful]), unnamed
    )
    end, said = len(cells) - doubtful, with_warning(notes)
    if (title := _title_of_totals(cells.head(end))) is not None:
        end, said = (
            end - 1,
            (*said, f"{source}, row {body.row_numbers[end - 1]} holds totals, and is skipped"),
        )
    if end == len(cells):
        return whole
    rest = replace(whole, cells=cells.head(end), row_numbers=body.row_numbers[:end], warnings=said)
    # A firm may be called Total, but not in a column of numbers.
    could_be_data = title is None or not are_numbers(title.head(-1).head(_MOST_NOTES)).any()
    return replace(rest, with_footer=whole) if could_be_data else rest


def _notes(grid: Grid, occupied: Bools, sample: Sample, first: int) -> tuple[list[int], int]:
    """The rows that are remarks, and how many of the last could also be data.

    They lie below the table, or are short lines that an empty one sets apart within it.
    """
    rows, width = np.flatnonzero(occupied), int(np.median(sample.filled.sum(axis=1)))
    is_short = grid.lengths[rows] < width
    follow_gap = rows[is_short & ~occupied[rows - 1]]
    is_numeric = sample.numeric_below(0)[sample.filled.any(axis=0).argmax()]

    def filled(row: int) -> list[str]:
        return [cell.strip() for cell in grid.cells.row(row) if cell and cell.strip()] or [""]

    def is_stated(row: int) -> bool:
        text, *others = filled(row)
        is_count = len(others) < max(width - 1, 1) and _COUNT.match(" ".join([text, *others]))
        heading = width > 1 and _NOTE.match(text)
        return bool(is_count and (not others or grid.lengths[row] < width)) or bool(heading and heading[1])

    def is_note(row: int, is_apart: bool) -> bool:
        (text, *others), is_full = filled(row), grid.lengths[row] >= width
        if is_stated(row) or (len(others) < width - 1 and _COUNT.match(" ".join([text, *others]))):
            return True
        if width == 1 or (len(others) > (width > 3) and is_full):
            return False
        words = len(re.findall(r"[^\W\d]{2,}|: |= ", text))
        is_prose = words >= (
            1 if is_apart and not (is_full or others) else 2 if is_numeric or not is_full else 3
        )
        return bool(_NOTE.match(text)) or (is_prose and (is_apart or (is_numeric and not others)))

    last = [*takewhile(lambda row: is_note(row, is_apart=True), rows[: -_MOST_NOTES - 1 : -1].tolist())][::-1]
    below = dropwhile(lambda row: not is_note(row, not occupied[row - 1]), last)
    within = (row for row in follow_gap[:_MOST_NOTES].tolist() if is_note(row, is_apart=True))
    notes = sorted({*below, *within} - {first})
    ending = takewhile(
        lambda row: row in notes and grid.lengths[row] >= width and not (is_numeric or is_stated(row)),
        rows[::-1],
    )
    return (notes, len([*ending])) if len(notes) < len(rows) else ([], 0)


def _filled(column: pl.Series) -> Bools:
    return column.str.contains(r"[^\s\x1a]").fill_null(False).to_numpy()


def _occupied_rows(cells: pl.DataFrame) -> Bools:
    occupied = np.zeros(len(cells), dtype=bool)
    for at in range(cells.width):
        if not len(empty := np.flatnonzero(~occupied)):
            break
        column = cells.to_series(at)
        occupied[empty] = _filled(column if len(empty) == len(cells) else column.gather(empty))
    return occupied


def _check_lengths(body: Grid, titles: list[str], width: int, source: str, separator: str | None) -> None:
    named = max(at for at, title in enumerate(titles) if title) + 1 if any(titles) else width
    ragged = np.maximum(body.lengths, 1) < named
    beyond = np.zeros(len(ragged), dtype=bool)
    for at in range(named, body.cells.width):
        beyond |= _filled(body.cells.to_series(at))
    if separator:
        # Where every line ends in a separator, an extra cell hides under the header's empty one.
        ragged |= beyond & (body.lengths > width)
        if (body.lengths == width).sum() > len(ragged) / 2 and width == named:
            ragged |= (body.lengths > width) & ~_filled(body.cells.to_series(named - 1))
    if not ragged.any():
        return
    first, others = int(ragged.argmax()), int(ragged.sum()) - 1
    length = int(body.lengths[first])
    advice = (
        "add the empty cells, or remove the row if it is a note"
        if length < named
        else f"a cell that holds {quoted(separator or '')} needs quotation marks, and each column a header"
    )
    also = f" (and {counted(others, 'more ragged row')})" if others else ""
    raise DataError(
        f"{source}, row {body.row_numbers[first]} has {counted(length, 'cell')}, but the header has "
        f"{named if length < named else width}{also}; {advice}. "
        f"If the separator is not {quoted(separator or '')}, pass --separator"
    )


def _title_of_totals(cells: pl.DataFrame) -> pl.Series | None:
    """The column in which the last row calls itself a total, if that row adds up a column above it."""
    titles = [own for own in cells if _TOTAL.fullmatch((own[-1] or "").strip(" :"))]
    for column in cells if titles and len(cells) > 2 else ():
        for mark in ".," * bool(are_numbers(column.tail(1))[0]):
            values = np.nan_to_num(to_floats(bare(column), mark).to_numpy(), posinf=0, neginf=0)
            if np.count_nonzero(values) > 2 and np.isclose(values[:-1].sum(), values[-1], rtol=1e-4):
                return titles[0]
    return None


def _check_no_second_header(cells: pl.DataFrame, row_numbers: Ints, source: str) -> None:
    if cells.width < 2:
        return
    first, last = (cells.to_series(at).alias("cell") for at in (0, -1))
    again = first.str.contains(cells.columns[0], literal=True).arg_true()
    for column, name in ((first, cells.columns[0]), (last, cells.columns[-1])):
        again = again.filter(column.gather(again).str.strip_chars() == name)
    if len(again):
        raise DataError(f"{source}, row {row_numbers[again[0]]} repeats the header; remove it")
