"""Walks formulas, and computes them on whole columns."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from typing import Any

import numpy as np

from committee_dsl.common.arrays import Bools, Floats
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

Leaf = Column | IsMissing | IsCode | IsCategory

_FUNCTIONS: dict[Operator, Callable[..., Any]] = {
    "+": np.add, "-": np.subtract, "*": np.multiply, "/": np.divide,
    "negate": np.negative, "log": np.log, "abs": np.abs, "min": np.minimum, "max": np.maximum,
    "<": np.less, "<=": np.less_equal, ">": np.greater, ">=": np.greater_equal,
    "==": np.equal, "!=": np.not_equal,
    "and": np.logical_and, "or": np.logical_or, "not": np.logical_not,
}  # fmt: skip


class Undefined(ArithmeticError):
    """A step of a formula has no finite value on some rows."""

    def __init__(self, rows: Bools, reason: str, formula: Formula) -> None:
        super().__init__(reason)
        self.rows, self.reason, self.formula = rows, reason, formula

    @property
    def fault(self) -> str:
        """The reason, in words that are true of all the rows."""
        is_log = isinstance(self.formula, Operation) and self.formula.operator == "log"
        return "takes the log of a number that is not positive" if is_log else self.reason


def leaves(formula: Formula) -> Iterator[Leaf]:
    if isinstance(formula, Operation):
        for operand in formula.operands:
            yield from leaves(operand)
    elif not isinstance(formula, Number):
        yield formula


def column_of(leaf: Leaf) -> str:
    return leaf.name if isinstance(leaf, Column) else leaf.column


def columns_of(formula: Formula) -> tuple[str, ...]:
    return tuple(dict.fromkeys(map(column_of, leaves(formula))))


def with_leaves(formula: Formula, change: Callable[[Leaf], Formula]) -> Formula:
    if isinstance(formula, Operation):
        return replace(formula, operands=tuple(with_leaves(operand, change) for operand in formula.operands))
    return formula if isinstance(formula, Number) else change(formula)


def renamed(formula: Formula, rename: Callable[[str], str]) -> Formula:
    def change(leaf: Leaf) -> Leaf:
        return (
            Column(rename(leaf.name))
            if isinstance(leaf, Column)
            else replace(leaf, column=rename(leaf.column))
        )

    return with_leaves(formula, change)


def any_of(conditions: list[Formula]) -> Formula:
    """Their `or`, as a balanced tree so that a long list stays shallow."""
    if len(conditions) == 1:
        return conditions[0]
    half = len(conditions) // 2
    return Operation("or", (any_of(conditions[:half]), any_of(conditions[half:])))


def pooled(formula: Formula) -> list[IsCategory]:
    """The categories of an `or` over one column; none for any other formula."""
    if isinstance(formula, Operation) and formula.operator == "or":
        left, right = map(pooled, formula.operands)
        return left + right if left and right and left[0].column == right[0].column else []
    return [formula] if isinstance(formula, IsCategory) else []


def compared(values: Floats, relation: Operator, threshold: float) -> Bools:
    return np.asarray(_FUNCTIONS[relation](values, threshold), dtype=bool)


def evaluate(formula: Formula, value_of: Callable[[Leaf], Floats], rows: int) -> Floats:
    if isinstance(formula, Number):
        return np.full(rows, formula.value, dtype=np.float64)
    if not isinstance(formula, Operation):
        return value_of(formula)
    operands = [evaluate(operand, value_of, rows) for operand in formula.operands]
    with np.errstate(all="ignore"):
        result = np.asarray(_FUNCTIONS[formula.operator](*operands), dtype=np.float64)
    if (undefined := ~np.isfinite(result)).any():
        last = operands[-1][undefined.argmax()]
        reason = "overflows"
        if formula.operator == "log":
            reason = f"takes the log of {last:g}, which is not positive"
        elif formula.operator == "/":
            undefined &= (operands[-1] == 0) == (last == 0)
            reason = "divides by zero" if last == 0 else reason
        raise Undefined(undefined, reason, formula)
    return result


def evaluate_or_nan(formula: Formula, value_of: Callable[[Leaf], Floats]) -> Floats:
    """`evaluate` for leaves of any shapes that broadcast, with NaN where that would raise."""
    if isinstance(formula, Number):
        return np.array(formula.value, dtype=np.float64)
    if not isinstance(formula, Operation):
        return value_of(formula)
    operands = [evaluate_or_nan(operand, value_of) for operand in formula.operands]
    with np.errstate(all="ignore"):
        result = _FUNCTIONS[formula.operator](*operands)
    return np.where(np.isinf(result) | np.isnan(operands[0]) | np.isnan(operands[-1]), np.nan, result)
