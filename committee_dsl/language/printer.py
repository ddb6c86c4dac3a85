"""Names, values and formulas as spec text. A name or a label in it is only ever text."""

import re
import unicodedata
from collections.abc import Iterable, Sequence

from committee_dsl.common.words import exact
from committee_dsl.language.grammar import RESERVED_WORDS
from committee_dsl.spec import Objective
from committee_dsl.terms.formulas import (
    MIRRORED,
    Cell,
    Formula,
    IsCategory,
    IsMissing,
    Number,
    Operation,
    other_than,
)
from committee_dsl.terms.notation import Binding, Notation, Written

_ROUND_NUMBER = re.compile(r"0|-?[1-9][0-9]{0,14}")  # reads back as the same text


def name_text(text: str) -> str:
    is_plain = text.isidentifier() and text.isprintable() and unicodedata.is_normalized("NFC", text)
    return text if is_plain and text.lower() not in (*RESERVED_WORDS, "in") else quoted_text(text)


def quoted_text(text: str) -> str:
    plain = text.replace("\\", "\\\\").replace('"', '\\"')
    return '"' + "".join(c if c.isprintable() or ord(c) > 0xFFFF else f"\\u{ord(c):04x}" for c in plain) + '"'


def names_text(names: Iterable[str]) -> str:
    return ", ".join(map(name_text, names))


def lines(*parts: str) -> str:
    return "".join(part if part.endswith("\n") else f"{part}\n" for part in parts if part)


class SpecNotation(Notation):
    """For the formulas of features and fixed members or, `in_braces`, those of terms."""

    def __init__(self, *, in_braces: bool) -> None:
        self._in_braces = in_braces

    def column(self, name: str) -> Written:
        return Written(name_text(name))

    def is_missing(self, column: str) -> Written:
        return Written(f"missing({name_text(column)})", Binding.COMPARISON)

    def is_among(self, column: str, categories: Sequence[str], holds: bool = True) -> Written:
        # Outside braces, `==` with a number would make the column one of numbers.
        values = [c if self._in_braces and _ROUND_NUMBER.fullmatch(c) else quoted_text(c) for c in categories]
        one, many = ("==", "in") if holds else ("!=", "not in")
        test = f"{many} ({', '.join(values)})" if values[1:] else f"{one} {values[0]}"
        return Written(f"{name_text(column)} {test}", Binding.COMPARISON)

    def is_code(self, column: str, code: str) -> Written:
        return self.is_among(column, [code])

    def one_or_zero(self, condition: str) -> str:
        return f"({condition})"

    def condition(self, formula: Formula) -> Written:
        """A cell among conditions is a derived feature that is one."""
        return self.write(formula)

    def write(self, formula: Formula) -> Written:
        match formula:
            case Operation("and", (Operation("not", (IsCategory() as among,)), _)) if (
                self._in_braces and formula == other_than(among)
            ):
                return self.is_among(among.column, among.values, holds=False)
            case Operation("not", (IsCategory(column, values),)) if not self._in_braces:
                return self.is_among(column, values, holds=False)
            case Operation("not", (IsMissing(column),)):
                return Written(f"not {self.is_missing(column).text}", Binding.NOT)
            case Operation("min", (Operation("max", (value, Number(low))), Number(high))) if low <= high:
                return Written(f"clip({self.number(value).text}, {exact(low)}, {exact(high)})")
            case Operation("==" | "!=" as sign, (left, Cell(name))) if name_text(name) != name:
                # There, quoted text would be a value.
                return Written(f"{self.number(left).text} {sign} 1 * {name_text(name)}", Binding.COMPARISON)
            case Operation(
                "and", (Operation(first, ends), Operation("<" | "<=" as sign, (middle, Number(high))))
            ):
                match ends:
                    case (own, Number(low)) if own == middle and first in (">", ">="):
                        return self._chain(low, MIRRORED[first], middle, sign, high)
                    case (Number(low), own) if own == middle and first in ("<", "<="):
                        return self._chain(low, first, middle, sign, high)
        return super().write(formula)

    def _chain(self, low: float, first: str, middle: Formula, second: str, high: float) -> Written:
        text = f"{exact(low)} {first} {self.number(middle).text} {second} {exact(high)}"
        return Written(text, Binding.COMPARISON)


IN_BRACES, OUTSIDE = SpecNotation(in_braces=True), SpecNotation(in_braces=False)


def objective_text(objective: Objective) -> str:
    def cost(number: float, by_row: Formula | None) -> str:
        return exact(number) if by_row is None else OUTSIDE.number(by_row).text

    fp, fn = map(cost, (objective.false_positive, objective.false_negative), objective.by_row)
    costs = ", ".join(
        f"{quoted_text(own.actual)} as {quoted_text(own.called)} = {cost(own.cost, own.by_row)}"
        for own in objective.mistakes
    )
    stated = {
        "cost": f"minimize cost({costs or f'fp = {fp}, fn = {fn}'})",
        "distance": "minimize distance",
        "auc": "maximize balanced_accuracy",
    }
    goals = [stated.get(objective.kind, f"maximize {objective.kind}")]
    if objective.size:
        goals.insert(0 if objective.size_first else 1, f"minimize {objective.size}")
    return " then ".join(goals)
