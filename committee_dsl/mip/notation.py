"""Writes the expressions of an indexed model. Text, LaTeX and MathProg supply only their spellings."""

from collections.abc import Iterable, Mapping
from typing import ClassVar

from committee_dsl.common.words import exact
from committee_dsl.mip.algebra import Entry, Expression, Factor, Index, Product, Relation, Set, Sum


class Notation:
    """As plain text."""

    senses: ClassVar[Mapping[str, str]] = {"<=": "≤", ">=": "≥", "=": "="}
    times, minus, member, brackets, summation = " ", "−", "{} ∈ {}", "({})", "Σ({}) {}"

    def number(self, value: float) -> str:
        return exact(value).replace("inf", "∞").replace("-", self.minus, value < 0)

    def indexed(self, name: str, indices: Mapping[str, str]) -> str:
        """`indices` are by the letters of their sets."""
        return f"{name}[{','.join(indices.values())}]" if indices else name

    def index(self, index: Index) -> str:
        if isinstance(index, Entry):
            return self.factor(index)
        return index if isinstance(index, str) else str(index + 1)

    def set(self, of: Set, which: Index = "") -> str:
        return self.indexed(
            of.name, {"": self.index(of.over.letter if which == "" else which)} if of.over else {}
        )

    def domain(self, sets: Iterable[Set]) -> str:
        return ", ".join(self.member.format(own.letter, self.set(own)) for own in sets)

    def factor(self, factor: Factor) -> str:
        match factor:
            case Entry(symbol, indices):
                letters = (own.letter for own in symbol.over)
                return self.indexed(symbol.name, dict(zip(letters, map(self.index, indices), strict=True)))
            case Sum(over, of, which):
                is_plain = len(of.terms) == 1 and of.terms[0].number > 0
                summand = self.expression(of) if is_plain else self.factor(of)
                return self.summation.format(self.member.format(over.letter, self.set(over, which)), summand)
        return self.brackets.format(self.expression(factor))

    def _product(self, term: Product) -> str:
        """Without its sign. A sum comes last, since it takes in all that follows."""
        factors = sorted(term.factors, key=lambda own: isinstance(own, Sum))
        number = [self.number(abs(term.number))] * (abs(term.number) != 1 or not factors)
        return self.times.join([*number, *map(self.factor, factors)])

    def expression(self, expression: Expression) -> str:
        terms = list(expression.terms)
        if terms and terms[0].number < 0:  # 1 - d, and not -d + 1
            terms.insert(
                0,
                terms.pop(
                    next((at for at, own in enumerate(terms) if not own.factors and own.number > 0), 0)
                ),
            )
        text = "".join(f" {'+' if term.number > 0 else self.minus} {self._product(term)}" for term in terms)
        return (self.minus if terms[0].number < 0 else "") + text[3:] if terms else "0"

    def relation(self, relation: Relation) -> str:
        return f"{self.expression(relation.left)} {self.senses[relation.sense]} {self.expression(relation.right)}"
