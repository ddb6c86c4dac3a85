"""Reads a column as dates, however people write them. Which number is the day is never guessed."""

import re
from collections.abc import Iterable
from contextlib import suppress
from datetime import datetime, timedelta
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from committee_dsl.common.words import quoted
from committee_dsl.errors import DataError
from committee_dsl.tables.categories import MISSING, read_categories
from committee_dsl.tables.notation import MISSING_TEXT
from committee_dsl.tables.table import Table

_ADVICE = "write dates year first, as in 2024-03-31"
_MONTHS = (
    "jan(?:uary)?|янв\\w*", "feb(?:ruary)?|фев\\w*", "mar(?:ch)?|мар\\w*", "apr(?:il)?|апр\\w*", "may|ма[йя]",
    "june?|июн\\w*", "july?|июл\\w*", "aug(?:ust)?|авг\\w*", "sep(?:t|tember)?|сен\\w*", "oct(?:ober)?|окт\\w*",
    "nov(?:ember)?|ноя\\w*", "dec(?:ember)?|дек\\w*",
)  # fmt: skip
_TIME = re.compile(
    r"(?:t|,? |:)(\d\d?)(?::(\d\d)(?::(\d\d(?:[.,]\d+)?))?)(?: ?([ap])m)?"
    r"(?: ?(?:z|utc|gmt|([+-])(\d\d):?(\d\d)?))?$"
)
_WEEKDAY = re.compile(r"^(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*\.?,? ")
_YEAR, _NAME, _GAP = r"(?P<y>\d{4}|\d\d)", r"(?P<name>[^\W\d]{3,})\.?", r"[-/. ]"
_DAY = r"(?P<d>\d\d?)(?:st|nd|rd|th)?"
_FORMS = tuple(
    re.compile(form)
    for form in (
        rf"(?P<y>\d{{4}}){_GAP}(?P<m>\d\d?)(?:{_GAP}(?P<d>\d\d?))?",
        rf"(?P<first>\d\d?){_GAP}(?P<second>\d\d?){_GAP}{_YEAR}",
        r"(?P<m>\d\d?)[-/.](?P<y>\d{4})",
        r"(?P<y>(?:1[89]|2[01])\d\d)(?:(?P<m>\d\d)(?P<d>\d\d)?)?",
        rf"{_DAY}{_GAP}?{_NAME},?{_GAP}?{_YEAR}(?: ?г\.?)?",
        rf"{_NAME}(?:{_GAP}{_DAY},?)?{_GAP}{_YEAR}",
        rf"(?P<y>\d{{4}}){_GAP}{_NAME}(?:{_GAP}{_DAY})?",
        rf"(?P<y>\d{{4}}){_GAP}?q(?P<q>[1-4])",
        rf"q(?P<q>[1-4]){_GAP}?(?P<y>\d{{4}})",
    )
)
# Dates as plain numbers: their range, their origin and their unit. A spreadsheet counts days, and Unix seconds.
_COUNTS = (
    (20_000, 80_000, datetime(1899, 12, 30), timedelta(days=1)),
    (1e8, 5e9, datetime(1970, 1, 1), timedelta(seconds=1)),
    (1e11, 5e12, datetime(1970, 1, 1), timedelta(milliseconds=1)),
)


class _Reading(NamedTuple):
    """What a cell means if days come before months, and if they come after. None where that makes no date."""

    day_first: datetime | None
    month_first: datetime | None
    offset: timedelta | None = None  # of its time zone


def read_dates(
    table: Table, column: str, spellings: Iterable[str] = (), *, may_lack: bool = False
) -> NDArray[np.datetime64]:
    """A moment for each row; a month, quarter or year is its first day. A missing cell is NaT if `may_lack`.

    Times in several zones are all given in the easternmost, which keeps their order and a midnight's date.
    """
    [name] = table.require([column])
    cells = read_categories(table.column(name), (*MISSING_TEXT, *spellings))
    if not may_lack and (missing := cells.codes == MISSING).any():
        place = table.place(int(missing.argmax()), name)
        raise DataError(f"{place}: the date is missing; fill it in, or remove the row")
    readings = [_read(value.casefold()) for value in cells.values]

    def first_row(wanted: Iterable[bool]) -> int | None:
        rows = np.array([*wanted, False])[cells.codes]
        return int(rows.argmax()) if rows.any() else None

    if (row := first_row(not (own.day_first or own.month_first) for own in readings)) is not None:
        raise DataError(f"{table.cell(row, name)} is not a date; {_ADVICE}")
    day_first = first_row(own.month_first is None for own in readings)
    month_first = first_row(own.day_first is None for own in readings)
    if day_first is not None and month_first is not None:
        other = f"{quoted(table.written(month_first, name))} in row {table.row_numbers[month_first]}"
        raise DataError(
            f"{table.cell(day_first, name)} has the day first, but {other} has the month first; {_ADVICE}"
        )
    row = first_row(own.day_first != own.month_first for own in readings)
    if day_first is None and month_first is None and row is not None:
        one, another, _ = readings[cells.codes[row]]
        raise DataError(
            f"{table.cell(row, name)} may be {one:%Y-%m-%d} or {another:%Y-%m-%d}, and no other row shows "
            f"whether the day or the month comes first; {_ADVICE}"
        )
    moments = np.array([*(own[month_first is not None] for own in readings), None], dtype="datetime64[us]")
    zone = max((own.offset for own in readings if own.offset is not None), default=timedelta())
    shifts = [timedelta() if own.offset is None else zone - own.offset for own in readings]
    moments[:-1] += np.array(shifts, dtype="timedelta64[us]")
    return moments[cells.codes]


def _read(text: str) -> _Reading:
    text, time, offset = _WEEKDAY.sub("", text), timedelta(), None
    if clock := _TIME.search(text):
        hours, minutes, seconds, half, sign, zone_hours, zone_minutes = clock.groups("")
        hour, second = int(hours), float(seconds.replace(",", ".") or 0)
        if hour > (12 if half else 23) or int(minutes) > 59 or second >= 61:
            return _Reading(None, None)
        hour = hour % 12 + 12 * (half == "p") if half else hour
        text, time = text[: clock.start()], timedelta(hours=hour, minutes=int(minutes), seconds=second)
        if sign or clock[0].endswith(("z", "utc", "gmt")):
            offset = timedelta(hours=int(sign + zone_hours or 0), minutes=int(sign + (zone_minutes or "0")))
    for form in _FORMS:
        if found := form.fullmatch(text):
            parts = {key: value for key, value in found.groupdict().items() if value}
            orders = (("first", "second"), ("second", "first")) if "first" in parts else (("d", "m"),) * 2
            day_first, month_first = (_moment(parts, *order, time) for order in orders)
            return _Reading(day_first, month_first, offset)
    if re.fullmatch(r"\d+(?:\.\d+)?", text):
        for low, high, origin, unit in _COUNTS:
            if low <= float(text) < high:
                return _Reading(origin + float(text) * unit, origin + float(text) * unit)
    return _Reading(None, None)


def _moment(parts: dict[str, str], day: str, month: str, time: timedelta) -> datetime | None:
    year, number = int(parts["y"]), int(parts.get(month, 3 * int(parts.get("q", 1)) - 2))
    if len(parts["y"]) == 2:
        year += 2000 if year < 69 else 1900  # as POSIX reads it
    if "name" in parts:
        number = next((at for at, name in enumerate(_MONTHS, 1) if re.fullmatch(name, parts["name"])), 0)
    with suppress(ValueError):
        return datetime(year, number, int(parts.get(day, 1))) + time
    return None
