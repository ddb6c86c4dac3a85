"""Which way a formula moves as one column rises, from the ranges that its columns have in training."""

import math
from collections.abc import Mapping
from typing import NamedTuple

from committee_dsl.terms.formulas import Cell, Formula, IsCategory, IsCode, IsMissing, Number, Operation

Direction = int | None  # 1 never falls, -1 never rises, 0 does not depend on the column, None unknown


class _Trend(NamedTuple):
    low: float
    high: float
    direction: Direction

    @property
    def sign(self) -> Direction:
        return 1 if self.low >= 0 else -1 if self.high <= 0 else None


def direction(formula: Formula, rising: Formula, ranges: Mapping[str, tuple[float, float]]) -> Direction:
    """Only the signs of the ranges are used, so the answer also holds for larger values than were seen."""

    def trend(part: Formula) -> _Trend:
        match part:
            case Number(value):
                return _Trend(value, value, 0)
            case Cell(name):
                low, high = ranges[name]
                found = _Trend(0 if low >= 0 else -math.inf, 0 if high <= 0 and low < 0 else math.inf, 0)
            case IsMissing() | IsCode() | IsCategory():
                found = _Trend(0, 1, 0)
            case Operation(operator, operands):
                found = _apply(operator, *map(trend, operands))
        return found._replace(direction=1) if part == rising else found

    return trend(formula).direction


def _apply(operator: str, a: _Trend, b: _Trend | None = None) -> _Trend:
    if b is None:
        return _apply_unary(operator, a)
    match operator:
        case "+":
            return _Trend(a.low + b.low, a.high + b.high, _sum(a.direction, b.direction))
        case "-":
            return _apply("+", a, _apply("negate", b))
        case "*":
            corners = [x * y if x and y else 0 for x in (a.low, a.high) for y in (b.low, b.high)]
            moves = _sum(_times(a.direction, b.sign), _times(b.direction, a.sign))
            return _Trend(min(corners), max(corners), moves)
        case "/":
            return _apply("*", a, _reciprocal(b))
        case "min" | "max":
            pick = min if operator == "min" else max
            return _Trend(pick(a.low, b.low), pick(a.high, b.high), _sum(a.direction, b.direction))
        case ">" | ">=":
            return _Trend(0, 1, _apply("-", a, b).direction)
        case "<" | "<=":
            return _Trend(0, 1, _apply("-", b, a).direction)
        case "and" | "or":
            return _Trend(0, 1, _sum(_times(a.direction, a.sign), _times(b.direction, b.sign)))
    return _Trend(0, 1, 0 if a.direction == b.direction == 0 else None)


def _apply_unary(operator: str, a: _Trend) -> _Trend:
    match operator:
        case "negate":
            return _Trend(-a.high, -a.low, _times(a.direction, -1))
        case "log":
            low, high = (math.log(end) if end > 0 else -math.inf for end in (a.low, a.high))
            return _Trend(low, high, a.direction)
        case "abs":
            return _Trend(max(a.low, -a.high, 0), max(-a.low, a.high), _times(a.direction, a.sign))
    return _Trend(0, 1, _times(_times(a.direction, a.sign), -1))


def _reciprocal(a: _Trend) -> _Trend:
    if a.sign is None:
        return _Trend(-math.inf, math.inf, _times(a.direction, None))
    low, high = (1 / end if end else a.sign * math.inf for end in (a.high, a.low))
    return _Trend(low, high, _times(a.direction, -1))


def _times(moves: Direction, sign: Direction) -> Direction:
    if moves == 0:
        return 0
    return None if moves is None or sign is None else moves * sign


def _sum(a: Direction, b: Direction) -> Direction:
    return b if a == 0 else a if b in (0, a) else None
