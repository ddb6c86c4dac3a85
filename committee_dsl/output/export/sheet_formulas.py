"""A spreadsheet's formulas, in functions that Excel 2007 has. `ROW` stands where a row's number goes."""

from collections.abc import Iterable, Mapping, Sequence
from typing import ClassVar

from xlsxwriter.utility import xl_col_to_name

from committee_dsl.common.words import exact
from committee_dsl.encoding.labels import Label
from committee_dsl.errors import InputError
from committee_dsl.output.export.spellings import category_spellings, code_spellings, missing_spellings
from committee_dsl.output.export.steps import Code, Function, Step, is_test
from committee_dsl.tables.measures import BITS
from committee_dsl.terms.column import Column
from committee_dsl.terms.formulas import Formula, Operator
from committee_dsl.terms.notation import Binding, Written

ROW = "\0"
_LONGEST_STRING = 120  # Excel takes 255 UTF-16 units in a formula's string


def address(column: int) -> str:
    return f"{xl_col_to_name(column)}{ROW}"


class SheetCode(Code):
    templates: ClassVar[Mapping[Operator, str]] = {
        "and": "AND({}, {})",
        "or": "OR({}, {})",
        "not": "NOT({})",
        "==": "{} = {}",
        "!=": "{} <> {}",
        "log": "LN({})",
        "abs": "ABS({})",
        "min": "MIN({}, {})",
        "max": "MAX({}, {})",
    }
    functions: ClassVar[Mapping[Function, str]] = {
        "logistic": "1 / (1 + EXP(MIN(-{}, 700)))",
        "parity": "MOD({}, 2)",
    }

    def __init__(self, columns: Sequence[Column]) -> None:
        super().__init__(columns)
        self.typed = {column.name: address(at) for at, column in enumerate(columns)}
        self.read: dict[str, str] = {}  # the cells that hold each column's `reading`
        self.addresses: dict[Step, str] = {}

    def reading(self, column: Column) -> str:
        """Empty if the cell is missing. Otherwise a number or a category's key; and `?` for a word among numbers."""
        cell, key = self.typed[column.name], self._key(column.name)
        if column.kind == "text":
            return self.cases([(self._among(key, missing_spellings(column)), '""')], key)
        branches = [(self._among(key, missing_spellings(column)), '""')]
        branches.append((f"ISLOGICAL({cell})", f"IF({cell}, 1, 0)"))
        if column.boolean:
            branches += [(self._among(key, (k for k in BITS if BITS[k] == bit)), str(bit)) for bit in (0, 1)]
        else:
            branches.append((f"ISNUMBER({cell})", cell))
        return self.cases(branches, '"?"')

    def label(self, value: Label) -> str:
        if not isinstance(value, str):
            return repr(value).upper()
        if any(character < " " and character not in "\t\n" for character in value):
            raise InputError(f"{value!r} holds a control character, which a formula cannot state")
        pieces = (value[at : at + _LONGEST_STRING] for at in range(0, len(value) or 1, _LONGEST_STRING))
        return " & ".join('"' + piece.replace('"', '""') + '"' for piece in pieces)

    def digits(self, value: float) -> str:
        return exact(value).upper()

    def reference(self, step: Step) -> Written:
        return Written(self.addresses[step], Binding.COMPARISON if is_test(step) else Binding.ATOM)

    def cases(self, branches: Sequence[tuple[str, str]], otherwise: str) -> str:
        return "".join(f"IF({test}, {value}, " for test, value in branches) + otherwise + ")" * len(branches)

    def joined(self, word: Operator, conditions: Sequence[Formula]) -> Written:
        tests = ", ".join(self.condition(part).text for part in conditions)
        return Written(f"{word.upper()}({tests})", Binding.COMPARISON)

    def one_or_zero(self, condition: str) -> str:
        return f"IF({condition}, 1, 0)"

    def column(self, name: str) -> Written:
        cell, fill = self.read[name], self.columns[name].fill
        return Written(cell if fill is None else f"IF(ISNUMBER({cell}), {cell}, {self.literal(fill)})")

    def is_missing(self, column: str) -> Written:
        return Written(f'{self.read[column]} = ""', Binding.COMPARISON)

    def is_code(self, column: str, code: str) -> Written:
        return Written(self._among(self._key(column), code_spellings(code)), Binding.COMPARISON)

    def is_among(self, column: str, categories: Sequence[str]) -> Written:
        spellings = category_spellings(self.columns[column], categories)
        # Only SQLite leaves other scripts' capitals.
        return Written(self._among(self.read[column], map(str.lower, spellings)), Binding.COMPARISON)

    def _key(self, column: str) -> str:
        return f'LOWER(TRIM(SUBSTITUTE({self.typed[column]} & "", CHAR(10), " ")))'

    def _among(self, key: str, texts: Iterable[str]) -> str:
        """EXACT, since `=` goes by the locale's collation and MATCH takes wildcards."""
        texts = list(dict.fromkeys(texts))
        if len(texts) > 1 and all(len(text) <= _LONGEST_STRING for text in texts):
            return f"SUMPRODUCT(1 * EXACT({key}, {{{','.join(map(self.label, texts))}}})) > 0"
        tests = [f"EXACT({key}, {self.label(text)})" for text in texts] or ["FALSE"]
        return f"OR({', '.join(tests)})" if tests[1:] else tests[0]
