"""What `LOWER(TRIM(cell))` may give for a value, in a database or a spreadsheet, after a few replacements."""

import string
from collections.abc import Callable, Iterable, Sequence

from committee_dsl.common.words import exact
from committee_dsl.tables.categories import as_number
from committee_dsl.tables.names import value_key
from committee_dsl.terms.column import Column

NO_BREAK_SPACE = "\u00a0"
_ASCII_LOWER = str.maketrans(string.ascii_uppercase, string.ascii_lowercase)


def replacements(column: Column) -> list[tuple[str, str]]:
    """For what the model reads alike, and `LOWER` and `TRIM` do not. Up to four spaces become one."""
    if column.kind == "number":
        return []
    text = "".join((*column.categories, *column.missing_values))
    spaces = [("  ", " "), ("  ", " ")] * (" " in text)
    # Databases differ on the small form of the Turkish capital with a dot.
    blanks = [(blank, " ") for blank in (NO_BREAK_SPACE, "\t", "\r", "\n")]
    return [*blanks, *spaces, *[("İ", "İ".lower())] * ("İ" in text)]


def category_spellings(column: Column, categories: Sequence[str]) -> list[str]:
    find, missing = column.index.find, column.missing_keys
    wanted = set(map(find, categories))
    values = [*categories, *(alias for alias, _ in column.synonyms if find(alias) in wanted)]
    return _spellings(column, values, lambda own: find(own) in wanted and value_key(own) not in missing)


def missing_spellings(column: Column) -> list[str]:
    keys = column.missing_keys
    return _spellings(column, column.spellings, lambda spelling: value_key(spelling) in keys)


def code_spellings(column: Column, code: str) -> list[str]:
    return _spellings(column, [code], lambda spelling: value_key(spelling) == value_key(code))


def _spellings(column: Column, values: Iterable[str], counts: Callable[[str], bool]) -> list[str]:
    """In SQLite, `LOWER` changes only ASCII letters. Most others change each letter by itself, a last sigma too."""
    forms: list[str] = []
    for value in values:
        for own in (value, value.upper(), value.capitalize(), value.title()):
            forms += [own, own.lower(), "".join(map(str.lower, own))]
        if (number := as_number(value.strip())) is not None:  # as a column of numbers would hold it
            forms += [exact(float(number)), repr(float(number))]
    forms = list(filter(counts, dict.fromkeys(forms)))
    for old, new in replacements(column):
        forms = [form.replace(old, new) for form in forms]
    return list(dict.fromkeys(form.strip(" ").translate(_ASCII_LOWER) for form in forms))
