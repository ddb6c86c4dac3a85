"""The objective and the requirements on metrics, as a model file has them."""

from fractions import Fraction
from typing import Annotated, Any, Literal

from msgspec import Meta, Struct

from committee_dsl.spec import Criteria, Objective, ObjectiveKind
from committee_dsl.spec.requirements import Metric, MetricBound
from committee_dsl.terms.formulas import Formula
from committee_dsl.terms.stored import formula_from_json, formula_to_json

Exact = Annotated[str, Meta(pattern=r"^\d{1,80}(/[1-9]\d{0,80})?$")]  # as in "9/10"
Cost = Annotated[float, Meta(ge=0, le=1e12)]


class StoredBound(Struct, omit_defaults=True):
    text: str
    metric: Metric
    relation: Literal["<", "<=", ">", ">="]
    value: Exact
    groups: str | None = None
    is_gap: bool = False
    where: Any = None
    confidence: Exact | None = None
    of_class: str | None = None


class StoredCriteria(Struct, omit_defaults=True):
    objective: ObjectiveKind
    costs: tuple[Cost, Cost]  # of a false positive and of a false negative
    requirements: list[StoredBound]
    costs_by_row: tuple[Any, Any] = (None, None)
    row_weights: str | None = None
    missing_values: tuple[tuple[str | None, str], ...] = ()
    mistakes: tuple[tuple[str, str, Cost], ...] = ()


def stored_criteria(criteria: Criteria) -> StoredCriteria:
    objective, (fp, fn) = criteria.objective, map(_written, criteria.objective.by_row)
    bounds = [
        StoredBound(
            b.text, b.metric, b.relation, str(b.value), b.groups, b.is_gap, _written(b.where),
            str(b.confidence) if b.confidence else None, b.of_class,
        )
        for b in criteria.bounds
    ]  # fmt: skip
    costs, by_row = (objective.false_positive, objective.false_negative), (fp, fn)
    return StoredCriteria(
        objective.kind,
        costs,
        bounds,
        by_row,
        criteria.row_weights,
        criteria.missing_values,
        objective.mistakes,
    )


def restored_criteria(stored: StoredCriteria) -> Criteria:
    fp, fn = map(_read, stored.costs_by_row)
    bounds = tuple(
        MetricBound(
            b.text, b.metric, b.relation, Fraction(b.value), b.groups, b.is_gap, _read(b.where),
            Fraction(b.confidence) if b.confidence else None, b.of_class,
        )
        for b in stored.requirements
    )  # fmt: skip
    objective = Objective(stored.objective, *stored.costs, by_row=(fp, fn), mistakes=stored.mistakes)
    return Criteria(objective, bounds, stored.row_weights, stored.missing_values)


def _written(formula: Formula | None) -> Any:
    return None if formula is None else formula_to_json(formula)


def _read(value: Any) -> Formula | None:
    return None if value is None else formula_from_json(value)
