"""What `LOWER(TRIM(cell))` may give for a value, in a database or a spreadsheet."""

import string
from collections.abc import Callable, Iterable, Sequence

from committee_dsl.common.words import exact
from committee_dsl.tables.categories import ValueIndex, as_number
from committee_dsl.tables.names import value_key
from committee_dsl.terms.column import Column

_ASCII_LOWER = str.maketrans(string.ascii_uppercase, string.ascii_lowercase)


def category_spellings(column: Column, categories: Sequence[str]) -> list[str]:
    index, missing = ValueIndex(column.categories), column.missing_keys
    wanted = set(map(index.find, categories))
    return _spellings(categories, lambda s: index.find(s) in wanted and value_key(s) not in missing)


def missing_spellings(column: Column) -> list[str]:
    keys = column.missing_keys
    return _spellings(column.spellings, lambda spelling: value_key(spelling) in keys)


def code_spellings(code: str) -> list[str]:
    return _spellings([code], lambda spelling: value_key(spelling) == value_key(code))


def _spellings(values: Iterable[str], counts: Callable[[str], bool]) -> list[str]:
    """In SQLite, `LOWER` changes only ASCII letters."""
    forms: list[str] = []
    for value in map(str.strip, values):
        forms += [value, value.lower(), value.upper(), value.capitalize()]
        if (number := as_number(value)) is not None:  # as a column of numbers would hold it
            forms += [exact(float(number)), repr(float(number))]
    return list(filter(counts, dict.fromkeys(form.translate(_ASCII_LOWER) for form in forms)))
