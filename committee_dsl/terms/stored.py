"""The encoding and the labels as a model file has them. msgspec checks the types; a new key needs a default."""

import sys
from typing import Annotated, Any, Literal, get_args

from msgspec import UNSET, Meta, Struct, UnsetType, convert, to_builtins

from committee_dsl.spec.schema import MAX_CLASSES, MissingPolicy, Relation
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

Kind = Literal["number", "text"]
Unit = Literal["seconds"]
Label = str | int | float | bool
Finite = Annotated[float, Meta(ge=-sys.float_info.max, le=sys.float_info.max)]

_UNARY = ("negate", "log", "abs", "not")
_DEEPEST = 300


class _Record(Struct, omit_defaults=True):
    def to_json(self) -> dict[str, Any]:
        record: dict[str, Any] = to_builtins(self)
        return record


class StoredColumn(_Record):
    name: str
    kind: Kind
    missing: MissingPolicy
    missing_values: list[str]
    fill: Finite | UnsetType | None = UNSET
    categories: list[str] | UnsetType = UNSET
    boolean: bool = False
    unit: Unit | None = None


class StoredFeature(_Record):
    name: str
    group: str
    formula: Any
    indicator: bool = False
    fixes_member: bool = False
    marks_missing: bool = False


class StoredEncoding(_Record):
    columns: list[StoredColumn]
    features: list[StoredFeature]


class StoredLabels(_Record):
    column: str
    values: Annotated[list[Label], Meta(min_length=2, max_length=MAX_CLASSES)]
    negatives: list[str]
    positives: list[str]
    missing_values: list[str]
    drops_missing: bool = False
    comparison: tuple[Relation, Finite] | None = None
    several: tuple[str, ...] = ()
    ordered: bool = False


def formula_to_json(formula: Formula) -> Any:
    match formula:
        case Number(value):
            return value
        case Column(name):
            return ["column", name]
        case IsMissing(column):
            return ["missing", column]
        case IsCode(column, code):
            return ["code", column, code]
        case IsCategory(column, category):
            return ["is", column, category]
        case Operation(operator, operands):
            return [operator, *map(formula_to_json, operands)]


def formula_from_json(value: Any, depth: int = 0) -> Formula:
    if depth > _DEEPEST:
        raise ValueError("a formula is nested too deeply")
    match value:
        case int() | float():
            return Number(convert(value, Finite))
        case ["column", str(name)]:
            return Column(name)
        case ["missing", str(column)]:
            return IsMissing(column)
        case ["code", str(column), str(code)]:
            return IsCode(column, code)
        case ["is", str(column), str(category)]:
            return IsCategory(column, category)
        case [operator, *operands] if operator in get_args(Operator):
            if len(operands) == (1 if operator in _UNARY else 2):
                return Operation(operator, tuple(formula_from_json(item, depth + 1) for item in operands))
    raise ValueError("a feature's formula is damaged")
