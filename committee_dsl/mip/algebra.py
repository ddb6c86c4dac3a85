"""Linear expressions over indexed sets, as one writes them on paper. They are evaluated and printed elsewhere."""

from dataclasses import dataclass
from functools import cached_property
from typing import Literal, NamedTuple, TypeAlias

import numpy as np

from committee_dsl.common.arrays import Floats, Ints

PADDING = -1


@dataclass(frozen=True, eq=False)
class Set:
    """Whole numbers from 0, which the index `letter` runs over. They are printed from 1.

    A family has one set for each element of `over`, as the rows of `elements`, filled up with `PADDING`.
    """

    name: str
    letter: str
    elements: Ints
    meaning: str
    within: "Set | None" = None
    over: "Set | None" = None
    is_listed: bool = False  # its elements are few, and do not depend on the data

    @cached_property
    def positions(self) -> Ints:
        """Of each element. The padding gets the first."""
        positions = np.zeros(self.elements.max(initial=0) + 2, dtype=int)
        positions[self.elements] = np.arange(len(self.elements))
        return positions


# What an index stands for: a letter, one element, or an element that a parameter gives.
Index: TypeAlias = "str | int | Entry"


@dataclass(eq=False)
class Symbol:
    """Called, it is its entry at the sets' own letters, or at those given: `z()`, `z(h=2)`."""

    name: str
    over: tuple[Set, ...]
    meaning: str

    def __call__(self, **indices: Index) -> "Expression":
        return Expression((Product(1.0, (self.entry(**indices),)),))

    def entry(self, **indices: Index) -> "Entry":
        return Entry(self, tuple(indices.get(own.letter, own.letter) for own in self.over))


@dataclass(eq=False)
class Parameter(Symbol):
    values: Floats | Ints  # whole numbers are elements of a set
    is_constant: bool = False  # it does not depend on the data


@dataclass(eq=False)
class Variable(Symbol):
    lower: Parameter | float = 0.0
    upper: Parameter | float = 1.0
    whole: Set | bool = True  # a set names the elements of its first index for which it is

    @property
    def is_binary(self) -> bool:
        return self.whole is True and (self.lower, self.upper) == (0, 1)


@dataclass(frozen=True)
class Entry:
    symbol: Symbol
    indices: tuple[Index, ...]

    def at(self, **indices: Index) -> "Entry":
        return Entry(self.symbol, tuple(_moved(own, indices) for own in self.indices))


def _moved(index: Index, indices: dict[str, Index]) -> Index:
    if isinstance(index, Entry):
        return index.at(**indices)
    return indices.get(index, index) if isinstance(index, str) else index


@dataclass(frozen=True)
class Sum:
    over: Set
    of: "Expression"
    which: Index = ""  # of a family of sets

    def at(self, **indices: Index) -> "Sum":
        inner = {letter: own for letter, own in indices.items() if letter != self.over.letter}
        return Sum(self.over, self.of.at(**inner), _moved(self.which, indices))


Factor: TypeAlias = "Entry | Sum | Expression"


class Product(NamedTuple):
    number: float
    factors: tuple[Factor, ...]  # at most one of them holds variables


@dataclass(frozen=True)
class Expression:
    """A sum of products. It keeps the form that it was written in, but for numbers, which are added up."""

    terms: tuple[Product, ...] = ()

    @classmethod
    def of(cls, value: "Expression | float") -> "Expression":
        return value if isinstance(value, Expression) else cls((Product(float(value), ()),) if value else ())

    def at(self, **indices: Index) -> "Expression":
        return Expression(
            tuple(
                Product(number, tuple(own.at(**indices) for own in factors)) for number, factors in self.terms
            )
        )

    def __add__(self, other: "Expression | float") -> "Expression":
        numbers: dict[tuple[Factor, ...], float] = {}
        for number, factors in (*self.terms, *Expression.of(other).terms):
            numbers[factors] = numbers.get(factors, 0.0) + number
        return Expression(tuple(Product(number, factors) for factors, number in numbers.items() if number))

    def __radd__(self, other: float) -> "Expression":
        return Expression.of(other) + self

    def __neg__(self) -> "Expression":
        return Expression(tuple(Product(-number, factors) for number, factors in self.terms))

    def __sub__(self, other: "Expression | float") -> "Expression":
        return self + -other

    def __rsub__(self, other: float) -> "Expression":
        return other + -self

    def __mul__(self, other: "Expression | float") -> "Expression":
        sides = self, Expression.of(other)
        if Expression.of(1) in sides or not all(side.terms for side in sides):
            return sides[sides[0] == Expression.of(1) or not sides[1].terms]
        first, second = (side.terms[0] if len(side.terms) == 1 else Product(1.0, (side,)) for side in sides)
        return Expression((Product(first.number * second.number, first.factors + second.factors),))

    __rmul__ = __mul__

    def __le__(self, other: "Expression | float") -> "Relation":
        return Relation(self, "<=", Expression.of(other))

    def __ge__(self, other: "Expression | float") -> "Relation":
        return Relation(self, ">=", Expression.of(other))

    def equals(self, other: "Expression | float") -> "Relation":
        return Relation(self, "=", Expression.of(other))


class Relation(NamedTuple):
    left: Expression
    sense: Literal["<=", ">=", "="]
    right: Expression


class Family(NamedTuple):
    """One row of the program for each combination of the sets' elements."""

    name: str
    over: tuple[Set, ...]
    relation: Relation
    meaning: str


ZERO = Expression()


def only_element(of: Set) -> dict[str, Index]:
    """A set that lists one of several is written as that element."""
    is_one = of.is_listed and of.within is not None and of.elements.shape == (1,)
    return {of.letter: int(of.elements[0])} if is_one else {}


def total(over: Set, of: Expression) -> Expression:
    if only := only_element(over):
        return of.at(**only)
    is_empty = over.is_listed and not over.elements.size
    return (
        ZERO
        if is_empty or not of.terms
        else Expression((Product(1.0, (Sum(over, of, over.over.letter if over.over else ""),)),))
    )
