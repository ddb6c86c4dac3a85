"""Writes formulas and weighted sums. Text and every export supply only their spellings."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Mapping, Sequence
from copy import copy
from enum import IntEnum
from typing import ClassVar, NamedTuple, Self

from committee_dsl.common.words import column_name, exact, literal, visible
from committee_dsl.terms.formulas import (
    Cell,
    Formula,
    IsCategory,
    IsCode,
    IsMissing,
    Number,
    Operation,
    Operator,
    comparison,
)
from committee_dsl.terms.term import Term


class Binding(IntEnum):
    """How tightly an expression holds together. Those up to `COMPARISON` are conditions."""

    IF = -1
    OR = 0
    AND = 1
    NOT = 2
    COMPARISON = 3
    SUM = 4
    PRODUCT = 5
    SIGN = 6
    ATOM = 7


class Written(NamedTuple):
    text: str
    binding: Binding = Binding.ATOM

    def at(self, binding: int) -> str:
        return self.text if self.binding >= binding else f"({self.text})"


_BINDINGS: dict[Operator, Binding] = {
    "or": Binding.OR,
    "and": Binding.AND,
    "not": Binding.NOT,
    "+": Binding.SUM,
    "-": Binding.SUM,
    "*": Binding.PRODUCT,
    "/": Binding.PRODUCT,
    "negate": Binding.SIGN,
    "log": Binding.ATOM,
    "abs": Binding.ATOM,
    "min": Binding.ATOM,
    "max": Binding.ATOM,
}
_PREFIXED = {
    "not": "not {}",
    "negate": "-{}",
    "log": "log({})",
    "abs": "abs({})",
    "min": "min({}, {})",
    "max": "max({}, {})",
}


class Notation(ABC):
    # Templates for the operators that this notation spells in its own way.
    templates: ClassVar[Mapping[Operator, str]] = {}
    times: ClassVar[str] = " * "
    about: ClassVar[str] = " (about {})"  # after a cut-off that only a ratio states exactly

    @abstractmethod
    def column(self, name: str) -> Written: ...

    @abstractmethod
    def is_missing(self, column: str) -> Written: ...

    @abstractmethod
    def is_among(self, column: str, categories: Sequence[str]) -> Written: ...

    @abstractmethod
    def one_or_zero(self, condition: str) -> str:
        """A condition as a number, which needs no brackets around it."""

    def is_code(self, column: str, code: str) -> Written:
        """For a reader. A notation that is run must look at the cell before it is filled."""
        return self.write(comparison(Cell(column), "==", float(code)))

    def literal(self, value: float) -> str:
        return exact(value)

    def number(self, formula: Formula) -> Written:
        written = self.write(formula)
        return Written(self.one_or_zero(written.text)) if written.binding <= Binding.COMPARISON else written

    def condition(self, formula: Formula) -> Written:
        written = self.write(formula)
        is_condition = written.binding <= Binding.COMPARISON
        return written if is_condition else self.write(comparison(formula, "!=", 0))

    def write(self, formula: Formula) -> Written:
        """Brackets keep the order of every operation, so that rounding is the same as in `predict`."""
        match formula:
            case Number(value):
                return Written(self.literal(value), Binding.SIGN if value < 0 else Binding.ATOM)
            case Cell(name):
                return self.column(name)
            case IsMissing(column):
                return self.is_missing(column)
            case IsCode(column, code):
                return self.is_code(column, code)
            case IsCategory(column, categories):
                return self.is_among(column, categories)
        operator = formula.operator
        binding = _BINDINGS.get(operator, Binding.COMPARISON)
        *left, right = map(self.condition if binding <= Binding.NOT else self.number, formula.operands)
        template = self.templates.get(operator) or _PREFIXED.get(operator) or f"{{}} {operator} {{}}"
        if binding == Binding.ATOM:  # a function, which has brackets of its own
            return Written(template.format(*(part.text for part in (*left, right))))
        tightest = Binding.ATOM if operator == "not" else binding + 1
        return Written(template.format(*(part.at(binding) for part in left), right.at(tightest)), binding)

    def product(self, size: float, formula: Formula) -> str:
        return ("" if size == 1 else self.literal(size) + self.times) + self.number(formula).at(Binding.ATOM)

    def signed(self, sizes: Sequence[tuple[float, str]], constant: float) -> list[str]:
        """Terms, each a weight and the text of its size, with their signs and then the constant."""
        if constant or not sizes:
            sizes = [*sizes, (constant, self.literal(abs(constant)))]
        (first, opening), *others = sizes
        signed = [f"{'-' if value < 0 else '+'} {term}" for value, term in others]
        return [f"-{opening}" if first < 0 else opening, *signed]


class ReaderNotation(Notation):
    """One for people, in which formulas stand among words."""

    flags: frozenset[str] = frozenset()  # the columns of 0 and 1

    def with_flags(self, columns: Iterable[str]) -> Self:
        notation = copy(self)
        notation.flags = frozenset(columns)
        return notation

    @abstractmethod
    def is_present(self, column: str) -> Written: ...

    @abstractmethod
    def is_other_than(self, column: str, category: str) -> Written: ...

    def prose(self, text: str) -> str:
        return visible(text)

    def inline(self, formula: str) -> str:
        return formula

    def terms(self, weights: Mapping[Term, float], constant: float) -> list[str]:
        """A weighted sum as signed terms, in the order in which they are added."""
        return self.signed([(w, self.product(abs(w), term.shown)) for term, w in weights.items()], constant)

    def write(self, formula: Formula) -> Written:
        match formula:
            case Operation("not", (IsMissing(column),)):
                return self.is_present(column)
            case Operation("not", (IsCategory(column, (value,)),)):
                return self.is_other_than(column, value)
            case Operation(">=" | ">" | "<" | "<=" as sign, (Cell(name) as cell, Number(at))) if (
                name in self.flags
            ):
                if 0 < at < 1 or at == int(sign in (">=", "<")):  # it tells the two apart
                    formula = comparison(cell, "==", float(sign.startswith(">")))
        return super().write(formula)

    def test(self, condition: Formula) -> Written:
        """The whole of what a member asks."""
        written = self.condition(condition)
        match condition:
            case Operation(_, (_, Operation("/", (Number(above), Number(below))))):
                about = self.about.format(self.literal(float(f"{above / below:.6g}")))
                return written._replace(text=written.text + about)
        return written

    def points(self, value: float) -> str:
        return self.inline(self.literal(value))


class Words(ReaderNotation):
    templates: ClassVar[Mapping[Operator, str]] = {"==": "{} = {}"}
    times = "*"

    def column(self, name: str) -> Written:
        return Written(column_name(name))

    def is_missing(self, column: str) -> Written:
        return Written(f"{column_name(column)} is missing", Binding.COMPARISON)

    def is_present(self, column: str) -> Written:
        return Written(f"{column_name(column)} is not missing", Binding.COMPARISON)

    def is_other_than(self, column: str, category: str) -> Written:
        return Written(f"{column_name(column)} != {literal(category)}", Binding.COMPARISON)

    def is_among(self, column: str, categories: Sequence[str]) -> Written:
        values = ", ".join(map(literal, categories))
        test = f"in ({values})" if len(categories) > 1 else f"= {values}"
        return Written(f"{column_name(column)} {test}", Binding.COMPARISON)

    def one_or_zero(self, condition: str) -> str:
        return f"[{condition}]"
