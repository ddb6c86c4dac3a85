"""The compiler's entry: picks the formulation for a problem and its loss."""

from collections.abc import Callable
from dataclasses import dataclass

from committee_dsl.compiler.hinge import lower_hinge
from committee_dsl.compiler.lowered import Lowered, check_size, estimated_coefficients
from committee_dsl.compiler.paper import DEFAULT_BIG_M, DEFAULT_EPSILON, lower_paper
from committee_dsl.compiler.tangents import lower_tangents
from committee_dsl.compiler.tight import lower_tight
from committee_dsl.problem.losses import Count, Hinge, LogLoss
from committee_dsl.problem.problem import Loss, Problem

BY_LOSS: dict[type[Loss], Callable[[Problem], Lowered]] = {
    Count: lower_tight,
    Hinge: lower_hinge,
    LogLoss: lower_tangents,
}


@dataclass(frozen=True)
class Formulation:
    name: str = "tight"
    big_m: float | None = None
    epsilon: float | None = None


def lower(problem: Problem, formulation: Formulation) -> Lowered:
    check_size(estimated_coefficients(problem))
    if formulation.name == "paper":
        return lower_paper(
            problem, formulation.big_m or DEFAULT_BIG_M, formulation.epsilon or DEFAULT_EPSILON
        )
    return BY_LOSS[type(problem.loss)](problem)
