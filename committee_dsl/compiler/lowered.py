"""What a formulation returns, and the builder that it is written with."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from committee_dsl.common.arrays import Bools, Floats, Ints
from committee_dsl.errors import InputError
from committee_dsl.mip.builder import Linear, ProgramBuilder
from committee_dsl.mip.program import Program
from committee_dsl.problem.problem import Candidate, Problem

MAX_COEFFICIENTS = 30_000_000


@dataclass(frozen=True)
class Lowered:
    program: Program
    margin: float | None  # the resolution of the program's bounds; None if they say nothing about the loss
    decode: Callable[[Floats], Candidate]
    encode: Callable[[Candidate], Floats] | None = None  # a committee as a start
    # Where the program lets a row on a plane vote as it likes.
    claimed_votes: Callable[[Floats], Bools] | None = None
    why_no_bound: str = ""
    caveat: str = ""  # for a program that lies below the loss: what its bound assumes
    scaling: tuple[Floats, Floats] | None = None  # the columns' centres and scales, if not the problem's


class StartBuilder(ProgramBuilder):
    """A builder that remembers how to give each variable its value for a committee."""

    def __init__(self) -> None:
        super().__init__()
        self._starts: list[tuple[Ints, Callable[[Candidate], ArrayLike]]] = []

    def starts_at(self, variables: Ints, value: Callable[[Candidate], ArrayLike]) -> Ints:
        self._starts.append((variables, value))
        return variables

    def switches(self, name: str, shape: tuple[int, ...], value: Callable[[Candidate], ArrayLike]) -> Linear:
        return Linear.of(self.starts_at(self.binaries(name, shape), value))

    def start(self, candidate: Candidate) -> Floats:
        values = np.zeros(sum(variables.size for variables, _ in self._starts))
        for variables, value in self._starts:
            values[variables] = value(candidate)
        return values


def check_size(coefficients: float) -> None:
    if coefficients > MAX_COEFFICIENTS:
        raise InputError(
            f"the program would have about {coefficients:,.0f} coefficients, and the limit is {MAX_COEFFICIENTS:,}; "
            "use the default method, which needs no program, or fewer rows, columns or members"
        )


def estimated_coefficients(problem: Problem) -> int:
    """Two big-M rows for each vote, and a few coefficients for each gate."""
    per_row = (
        len(problem.cutoffs)
        + 2 * (int(problem.free.sum()) + 2 * problem.members)
        + 6 * len(problem.logic.gates)
    )
    return len(problem.x) * per_row
