"""The compiler's entry: picks the formulation for a problem and its loss."""

from collections.abc import Callable
from dataclasses import dataclass, replace

from committee_dsl.common.arrays import Ints
from committee_dsl.compiler.covering import conflicts_of
from committee_dsl.compiler.hinge import lower_hinge
from committee_dsl.compiler.lowered import Lowered, check_size, estimated_coefficients
from committee_dsl.compiler.paper import DEFAULT_BIG_M, DEFAULT_EPSILON, lower_paper
from committee_dsl.compiler.tangents import lower_tangents
from committee_dsl.compiler.tight import lower_tight
from committee_dsl.logic.named import smallest_like
from committee_dsl.problem.losses import Hinge
from committee_dsl.problem.problem import Problem


@dataclass(frozen=True)
class Formulation:
    name: str = "tight"
    big_m: float | None = None
    epsilon: float | None = None
    conflicts: bool = True
    work: float = 0.5  # to find them, in rough seconds

    def conflicts_of(self, problem: Problem, goes_on: Callable[[], bool] = lambda: True) -> list[Ints] | None:
        return conflicts_of(problem, self.work, goes_on) if self.conflicts else None


def lower(problem: Problem, formulation: Formulation, goes_on: Callable[[], bool] = lambda: True) -> Lowered:
    """The search for conflicts ends early once `goes_on()` is false."""
    if (logic := smallest_like(problem.logic)) is not problem.logic:
        problem = replace(problem, logic=logic)
    check_size(estimated_coefficients(problem))
    if formulation.name == "paper":
        return lower_paper(
            problem, formulation.big_m or DEFAULT_BIG_M, formulation.epsilon or DEFAULT_EPSILON
        )
    if problem.loss.counts_rows:
        return lower_tight(problem, None, formulation.conflicts_of(problem, goes_on))
    return lower_hinge(problem) if isinstance(problem.loss, Hinge) else lower_tangents(problem)
