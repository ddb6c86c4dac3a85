"""Writes formulas and weighted sums. Text and every export supply only their spellings."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from typing import ClassVar

from committee_dsl.common.words import exact, visible
from committee_dsl.rule.model import Member
from committee_dsl.terms.arithmetic import pooled
from committee_dsl.terms.brackets import Binding, Written
from committee_dsl.terms.formulas import (
    Column,
    Formula,
    IsCategory,
    IsCode,
    IsMissing,
    Number,
    Operation,
    Operator,
)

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
        return self.write(Operation("==", (Column(column), Number(float(code)))))

    def literal(self, value: float) -> str:
        return exact(value)

    def number(self, formula: Formula) -> Written:
        written = self.write(formula)
        return Written(self.one_or_zero(written.text)) if written.binding <= Binding.COMPARISON else written

    def condition(self, formula: Formula) -> Written:
        written = self.write(formula)
        is_condition = written.binding <= Binding.COMPARISON
        return written if is_condition else self.write(Operation("!=", (formula, Number(0))))

    def write(self, formula: Formula) -> Written:
        """Brackets keep the order of every operation, so that rounding is the same as in `predict`."""
        match formula:
            case Number(value):
                return Written(self.literal(value), Binding.SIGN if value < 0 else Binding.ATOM)
            case Column(name):
                return self.column(name)
            case IsMissing(column):
                return self.is_missing(column)
            case IsCode(column, code):
                return self.is_code(column, code)
            case IsCategory(column, category):
                return self.is_among(column, [category])
        if pool := pooled(formula):
            return self.is_among(pool[0].column, [leaf.value for leaf in pool])
        operator = formula.operator
        binding = _BINDINGS.get(operator, Binding.COMPARISON)
        *left, right = map(self.condition if binding <= Binding.NOT else self.number, formula.operands)
        template = self.templates.get(operator) or _PREFIXED.get(operator) or f"{{}} {operator} {{}}"
        if binding == Binding.ATOM:  # a function, which has brackets of its own
            return Written(template.format(*(part.text for part in (*left, right))))
        tightest = Binding.ATOM if operator == "not" else binding + 1
        return Written(template.format(*(part.at(binding) for part in left), right.at(tightest)), binding)

    def terms(self, member: Member, features: Mapping[str, Written]) -> list[str]:
        """A member's score as signed terms, in the order in which `score` adds them."""
        sizes: list[tuple[float, str]] = []
        for name, weight in member.weights.items():
            if weight:
                factor = "" if abs(weight) == 1 else self.literal(abs(weight)) + self.times
                sizes.append((weight, factor + features[name].at(Binding.ATOM)))
        return self.signed(sizes, member.bias)

    def signed(self, sizes: Sequence[tuple[float, str]], constant: float) -> list[str]:
        """Terms, each a weight and the text of its size, with their signs and then the constant."""
        if constant or not sizes:
            sizes = [*sizes, (constant, self.literal(abs(constant)))]
        (first, opening), *others = sizes
        signed = [f"{'-' if value < 0 else '+'} {term}" for value, term in others]
        return [f"-{opening}" if first < 0 else opening, *signed]


class ReaderNotation(Notation):
    """One for people, in which formulas stand among words."""

    @abstractmethod
    def is_present(self, column: str) -> Written: ...

    @abstractmethod
    def is_other_than(self, column: str, category: str) -> Written: ...

    def prose(self, text: str) -> str:
        return visible(text)

    def inline(self, formula: str) -> str:
        return formula

    def points(self, value: float) -> str:
        return self.inline(self.literal(value))


def parts(formula: Formula) -> list[Formula]:
    """A formula and all that is within it, innermost first."""
    operands: Sequence[Formula] = formula.operands if isinstance(formula, Operation) else ()
    return [*(part for operand in operands for part in parts(operand)), formula]
