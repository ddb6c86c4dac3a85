"""A solver-neutral sparse mixed-integer program."""

from dataclasses import dataclass
from math import prod
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import NDArray

from committee_dsl.arrays import Bools, Floats, Ints
from committee_dsl.files import StrPath

if TYPE_CHECKING:
    from committee_dsl.mip.cvxpy import CvxpyModel


@dataclass(frozen=True)
class Block:
    """A named run of variables or of rows, with the shape that it has in the formulation."""

    name: str
    start: int
    shape: tuple[int, ...]

    @property
    def size(self) -> int:
        return prod(self.shape)

    @property
    def indices(self) -> Ints:
        return np.arange(self.start, self.start + self.size).reshape(self.shape)


@dataclass(frozen=True, eq=False)
class Program:
    """Minimise `cost @ x + offset` with `row_lower <= A @ x <= row_upper` and `lower <= x <= upper`.

    `A` is held by rows: row `i` has `coefficients[k]` in `columns[k]` for `starts[i] <= k < starts[i + 1]`.
    """

    cost: Floats
    offset: float
    lower: Floats
    upper: Floats
    integer: Bools
    row_lower: Floats
    row_upper: Floats
    starts: Ints
    columns: NDArray[np.int32]
    coefficients: Floats
    variable_blocks: dict[str, Block]
    row_blocks: dict[str, Block]

    def write(self, path: StrPath) -> None:
        """Write an `.lp` or `.mps` file."""
        from committee_dsl.mip.export import write_program

        write_program(self, path)

    def to_cvxpy(self) -> "CvxpyModel":
        from committee_dsl.mip.cvxpy import to_cvxpy

        return to_cvxpy(self)
