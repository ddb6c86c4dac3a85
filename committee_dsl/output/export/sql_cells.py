"""Reads cells in SQL as the model reads them, whether a column is stored as numbers or as text."""

from collections.abc import Mapping, Sequence
from decimal import Decimal
from typing import ClassVar

from committee_dsl.common.words import exact
from committee_dsl.output.export.spellings import category_spellings, code_spellings, missing_spellings
from committee_dsl.output.export.sql_query import SqlCode, block, comment, enclosed, listing, shallow
from committee_dsl.output.export.steps import Function, Sum
from committee_dsl.tables.categories import ValueIndex, as_number
from committee_dsl.tables.measures import BITS
from committee_dsl.tables.names import value_key
from committee_dsl.terms.column import Column
from committee_dsl.terms.encoding import Encoding
from committee_dsl.terms.formulas import Formula, Operator
from committee_dsl.terms.notation import Binding, Written

# A Boolean as SQLite stores it, as other databases cast it to text, and as PostgreSQL exports it.
_BOOLEANS = {0: ("0", "false", "f"), 1: ("1", "true", "t")}
_DIGITS = "0123456789"
_MOST_DIGITS = 40  # of a DECIMAL


class Sql(SqlCode):
    templates: ClassVar[Mapping[Operator, str]] = {
        **SqlCode.templates,
        # SQLite has no LEAST or GREATEST.
        "min": "CASE WHEN {0} < {1} THEN {0} ELSE {1} END",
        "max": "CASE WHEN {0} > {1} THEN {0} ELSE {1} END",
    }
    functions: ClassVar[Mapping[Function, str]] = {
        **SqlCode.functions,
        "logistic": "CASE WHEN {0} < -700 THEN 0e0 WHEN {0} > 700 THEN 1e0 ELSE 1e0 / (1e0 + EXP(-{0})) END",
    }

    def digits(self, value: float) -> str:
        """With an exponent it is a double, so there is neither whole-number nor decimal arithmetic."""
        digits = exact(value)
        return digits if "e" in digits else f"{digits}e0"

    def refusals(self, inputs: Encoding) -> list[str]:
        words = [self.is_word(column) for column in inputs.columns if column.kind == "number"]
        return [*words, *super().refusals(inputs)]

    def sum(self, total: Sum) -> Written:
        return Written(f"({block([*comment(total), *shallow(self.sum_terms(total), '+')])})")

    def joined(self, word: Operator, conditions: Sequence[Formula]) -> Written:
        first, *others = (self.condition(part).at(Binding.NOT) for part in conditions)
        joint = word.upper()
        terms = shallow([first, *(f"{joint} {other}" for other in others)], joint)
        return Written(f"({block(terms)})", Binding.COMPARISON)

    def column(self, name: str) -> Written:
        column = self.columns[name]
        value = self._number(column)
        return Written(value if column.fill is None else f"COALESCE({value}, {self.literal(column.fill)})")

    def is_missing(self, column: str) -> Written:
        source = self.columns[column]
        if source.kind == "number":
            return Written(f"{self._number(source)} IS NULL", Binding.COMPARISON)
        codes = [
            number
            for spelling in source.missing_values
            if (number := as_number(spelling.strip())) is not None
        ]
        return _among(source, listing(missing_spellings(source)), codes)

    def is_code(self, column: str, code: str) -> Written:
        source = self.columns[column]
        if source.codes_are_text:
            return _among(source, listing(code_spellings(code)), [Decimal(code)])
        # Never NULL, which NOT would leave NULL.
        equal = f"{self._number(source.uncoded)} = {self.literal(float(code))}"
        return Written(f"CASE WHEN {equal} THEN 1 ELSE 0 END = 1", Binding.COMPARISON)

    def is_among(self, column: str, categories: Sequence[str]) -> Written:
        source = self.columns[column]
        index = ValueIndex(source.categories)
        wanted = set(map(index.find, categories))
        spellings = listing(category_spellings(source, categories))
        if not spellings:
            return Written("1 = 0", Binding.COMPARISON)
        keys = set(map(value_key, source.categories))
        if keys <= {"true", "false"} or keys == {"t", "f"}:
            bits = (int(BITS[value_key(category)]) for category in categories)
            spellings = ", ".join(enclosed(form) for bit in bits for form in _BOOLEANS[bit])
        numbers = (number for category in categories if (number := as_number(category)) is not None)
        # Of "1.1" and "1.10", neither is the number.
        codes = [n for n in numbers if abs(n.adjusted()) < _MOST_DIGITS and index.find(f"{n:.60f}") in wanted]
        return _among(source, spellings, codes)

    def is_word(self, column: Column) -> str:
        """A cell that is neither a number nor missing. SQLite would take it for 0."""
        text, known = _text(column), listing(missing_spellings(column))
        if column.boolean:
            return f"{self._number(column)} IS NULL AND {text} NOT IN ({known})"
        if column.unit:
            rest = f"TRIM(REPLACE(REPLACE({text}, 'days', ''), 'day', ''), '{_DIGITS}+-.e:, ')"
            is_short = f"{text} LIKE '%:%' AND {text} NOT LIKE '%:__:__%'"
            return f"({rest} <> '' OR {is_short}) AND {text} NOT IN ({known})"
        known += ", 'true', 'false'" if _may_be_boolean(column) else ""
        return f"TRIM({text}, '{_DIGITS}+-.e') <> '' AND {text} NOT IN ({known})"

    def _number(self, column: Column) -> str:
        text = _text(column)
        cases = f"WHEN {text} IN ({listing(missing_spellings(column))}) THEN NULL"
        if column.boolean:
            for bit, forms in _BOOLEANS.items():
                cases += f" WHEN {text} IN ({', '.join(map(enclosed, (*forms, f'{bit}.0', f'{bit}.00')))}) THEN {bit}e0"
            return f"CASE {cases} END"
        if column.unit:
            cases += f" WHEN {text} LIKE '%day%' OR {text} LIKE '%:%' THEN {_seconds(text)}"
        elif _may_be_boolean(column):
            cases += f" WHEN {text} = 'true' THEN 1e0 WHEN {text} = 'false' THEN 0e0"
        # By way of text, since a database may refuse a query that casts an interval to a number.
        cell = text if column.unit else _cell(column)
        value = f"CASE {cases} ELSE CAST({cell} AS DOUBLE PRECISION) END"
        for spelling in column.missing_values:
            if (code := as_number(spelling.strip())) is not None and abs(code) < 1e308:
                value = f"NULLIF({value}, {self.literal(float(code))})"
        return value


def _among(column: Column, spellings: str, codes: Sequence[Decimal]) -> Written:
    """A DECIMAL column pads each of the `codes` with zeros, as in 2.00."""
    text = _text(column)
    digits = [f"{code:f}" for code in codes if abs(code.adjusted()) < _MOST_DIGITS]
    if not digits:
        return Written(f"{text} IN ({spellings})", Binding.COMPARISON)
    trimmed = ", ".join(enclosed((form if "." in form else f"{form}.").rstrip("0")) for form in digits)
    is_padded = f"{text} LIKE '%.%0' AND RTRIM({text}, '0') IN ({trimmed})"
    return Written(f"({text} IN ({spellings}) OR {is_padded})", Binding.COMPARISON)


def _seconds(text: str) -> str:
    """Of a duration such as `2 days 01:30:00`. No function for intervals is common to the databases."""

    def number(digits: str) -> str:
        return f"CAST({digits} AS DOUBLE PRECISION)"

    days = number(f"RTRIM(RTRIM({text}, '{_DIGITS}:.+-, '), 'days ')")
    to_seconds = f"RTRIM({text}, '{_DIGITS}.')"
    to_minutes = f"SUBSTR({text}, 1, LENGTH({to_seconds}) - 4)"
    to_hours = f"RTRIM({to_minutes}, '{_DIGITS}')"
    hours = number(f"SUBSTR({to_minutes}, LENGTH({to_hours}) + 1)")
    minutes = number(f"SUBSTR({text}, LENGTH({to_seconds}) - 2, 2)")
    seconds = number(f"SUBSTR({text}, LENGTH({to_seconds}) + 1)")
    sign = f"CASE WHEN {to_hours} LIKE '%-' THEN -1 ELSE 1 END"
    clock = f"{sign} * (({hours} * 60 + {minutes}) * 6e7 + ROUND({seconds} * 1e6))"
    return (
        f"(CASE WHEN {text} LIKE '%day%' THEN {days} * 864e8 ELSE 0e0 END"
        f" + CASE WHEN {text} LIKE '%:%' THEN {clock} ELSE 0e0 END) / 1e6"
    )


def _may_be_boolean(column: Column) -> bool:
    return column.fill in (None, 0, 0.5, 1)


def _cell(column: Column) -> str:
    """Qualified, because SQLite takes an unknown bare name in quotes for a string."""
    return "t." + enclosed(column.name, '"')


def _text(column: Column) -> str:
    text = f"CAST({_cell(column)} AS VARCHAR)"
    if any(" " in category for category in column.categories):  # the model takes a line break for a space
        text = f"REPLACE(REPLACE({text}, '\n', ' '), '  ', ' ')"
    return f"COALESCE(LOWER(TRIM({text})), '')"
