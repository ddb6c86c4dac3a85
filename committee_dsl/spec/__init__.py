"""A checked spec: what committee is wanted, with no data and no solver settings."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Literal

from committee_dsl.logic.circuit import Logic
from committee_dsl.spec.diagnostics import Diagnostic
from committee_dsl.spec.requirements import MetricBound, Requirement
from committee_dsl.spec.schema import Mention, Schema
from committee_dsl.terms.formulas import Formula

ObjectiveKind = Literal["accuracy", "auc", "cost", "recall", "specificity", "distance"]


@dataclass(frozen=True)
class MemberSpec:
    name: str
    uses: tuple[Mention, ...] = ()  # none means every feature
    fixed: bool = False  # by policy: it votes yes where the derived feature of its name is 1
    is_condition: bool = False  # it tests one column, which the fit chooses


@dataclass(frozen=True)
class Objective:
    """A loss on the rows, and perhaps a size to keep small before it or after it."""

    kind: ObjectiveKind = "accuracy"
    false_positive: float = 1
    false_negative: float = 1
    size: Literal["members", "features", "terms"] | None = None
    size_first: bool = False
    # What multiplies those two costs on each row.
    by_row: tuple[Formula | None, Formula | None] = (None, None)
    # The cost of calling one class another, where it is not 1.
    mistakes: tuple[tuple[str, str, float], ...] = ()

    def costs(self, positives: float, negatives: float) -> tuple[float, float]:
        """The cost of one false positive and of one false negative, on classes of these sizes."""
        if self.kind == "auc":
            return positives, negatives
        one_class = {"recall": (0, 1), "specificity": (1, 0)}
        return one_class.get(self.kind, (self.false_positive, self.false_negative))


@dataclass(frozen=True)
class Criteria:
    """What a rule is judged by on any labelled table. The model file keeps it."""

    objective: Objective
    bounds: tuple[MetricBound, ...] = ()
    row_weights: str | None = None
    missing_values: tuple[tuple[str | None, str], ...] = ()  # a column, or None for all, and a spelling


@dataclass(frozen=True)
class Spec:
    """Made by `parse` or `load`."""

    text: str
    schema: Schema = field(repr=False)
    members: tuple[MemberSpec, ...] = field(repr=False)
    logic: Logic = field(repr=False)
    objective: Objective = field(repr=False)
    requirements: tuple[Requirement, ...] = field(default=(), repr=False)
    # Choice `p` is then the decision on vote pattern `p`.
    learns_logic: bool = field(default=False, repr=False)
    regularize: float = field(default=0.0, repr=False)
    # Under `members 1..5`, this spec is the one of 5, and these are the ones of 1 to 4.
    smaller: tuple["Spec", ...] = field(default=(), repr=False)
    warnings: tuple[Diagnostic, ...] = field(default=(), repr=False, compare=False)
    predicts_risk: bool = field(default=False, repr=False)

    @property
    def bounds(self) -> tuple[MetricBound, ...]:
        return tuple(each for each in self.requirements if isinstance(each, MetricBound))

    @property
    def criteria(self) -> Criteria:
        weights, objective = self.schema.row_weights, replace(self.objective, size=None, size_first=False)
        return Criteria(objective, self.bounds, weights.text if weights else None, self.schema.spellings)

    def __setstate__(self, state: dict[str, Any]) -> None:
        """A schema that version 0.1 pickled has no `usable`."""
        vars(self).update(state, schema=with_usable(state["schema"], state["members"]))


def with_usable(schema: Schema, members: Sequence[MemberSpec]) -> Schema:
    if not all(member.uses or member.fixed for member in members):
        return schema
    return replace(schema, usable=tuple(dict.fromkeys(name for member in members for name in member.uses)))
