"""A checked spec: what committee is wanted, with no data and no solver settings."""

from dataclasses import dataclass, field
from typing import Literal

from committee_dsl.diagnostics import Diagnostic
from committee_dsl.logic.circuit import Logic
from committee_dsl.schema import Mention, Schema


@dataclass(frozen=True)
class MemberSpec:
    name: str
    uses: tuple[Mention, ...] = ()  # none means every feature


@dataclass(frozen=True)
class Objective:
    kind: Literal["accuracy", "auc", "cost"] = "accuracy"
    false_positive: float = 1
    false_negative: float = 1

    def costs(self, positives: int, negatives: int) -> tuple[float, float]:
        """The cost of one false positive and of one false negative, on classes of these sizes."""
        if self.kind == "auc":
            return positives, negatives
        return self.false_positive, self.false_negative


@dataclass(frozen=True)
class Spec:
    """Made by `parse` or `load`."""

    text: str
    schema: Schema = field(repr=False)
    members: tuple[MemberSpec, ...] = field(repr=False)
    logic: Logic = field(repr=False)
    objective: Objective = field(repr=False)
    warnings: tuple[Diagnostic, ...] = field(default=(), repr=False, compare=False)
