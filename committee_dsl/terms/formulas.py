"""Arithmetic on a table's columns, as derived features and fixed members state it. A condition is 1 or 0."""

from dataclasses import dataclass
from typing import Literal

Operator = Literal[
    "+",
    "-",
    "*",
    "/",
    "negate",
    "log",
    "abs",
    "min",
    "max",
    "<",
    "<=",
    ">",
    ">=",
    "==",
    "!=",
    "and",
    "or",
    "not",
]


@dataclass(frozen=True)
class Number:
    value: float


@dataclass(frozen=True)
class Column:
    """A column of numbers, after its missing cells are filled."""

    name: str


@dataclass(frozen=True)
class IsMissing:
    column: str


@dataclass(frozen=True)
class IsCode:
    """The cell is missing because it holds this number, which is one of the spec's `missing values`."""

    column: str
    code: str


@dataclass(frozen=True)
class IsCategory:
    column: str
    value: str


@dataclass(frozen=True)
class Operation:
    """`negate`, `log`, `abs` and `not` take one operand, and the others two."""

    operator: Operator
    operands: tuple["Formula", ...]


Formula = Number | Column | IsMissing | IsCode | IsCategory | Operation
