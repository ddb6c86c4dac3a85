"""The program as a CVXPY model, to which a user can add constraints."""

from dataclasses import dataclass
from operator import eq, ge, le

import cvxpy as cp
import numpy as np
from scipy.sparse import csr_array

from committee_dsl.common.arrays import Floats
from committee_dsl.errors import SolverError
from committee_dsl.mip.sparse import SCALED_TOLERANCE, SparseProgram


@dataclass(frozen=True, eq=False)
class CvxpyModel:
    """Solve `cp.Problem(model.objective, model.constraints + your_own)`, then take `model.solution()`."""

    objective: cp.Minimize
    constraints: list[cp.Constraint]
    variables: dict[str, cp.Expression]  # each block, in its shape
    vector: cp.Variable  # every variable, in the program's order
    program: SparseProgram

    def solution(self) -> Floats:
        """The value of every variable after a solve."""
        values = None if self.vector.value is None else np.array(self.vector.value, dtype=float)
        # At a limit with no solution, CVXPY passes on the zeros that HiGHS started from.
        if values is None or not self.program.admits(values, SCALED_TOLERANCE):
            raise SolverError("the CVXPY model holds no solution: it is unsolved, or its solver found none")
        return values


def to_cvxpy(program: SparseProgram) -> CvxpyModel:
    program.check_numbers()
    # Integer, not Boolean: on the way to SCIP, Boolean variables lose their bounds.
    integer = np.nonzero(program.integer) if program.integer.any() else False
    bounds = [np.minimum(program.lower, program.upper), program.upper]
    vector = cp.Variable(len(program.cost), "x", integer=integer, bounds=bounds)
    variables = {
        name: cp.reshape(vector[block.start : block.start + block.size], block.shape, order="C")
        for name, block in program.variable_blocks.items()
        if block.size
    }
    objective = cp.Minimize(program.cost @ vector + program.offset)
    return CvxpyModel(objective, _constraints(program, vector), variables, vector, program)


def _constraints(program: SparseProgram, vector: cp.Variable) -> list[cp.Constraint]:
    lower, upper = program.row_lower, program.row_upper
    matrix = csr_array((program.coefficients, program.columns, program.starts), (len(lower), vector.size))
    equal = lower == upper
    floored, capped = ~equal & np.isfinite(lower), ~equal & np.isfinite(upper)
    kinds = ((equal, eq, lower), (floored, ge, lower), (capped, le, upper))
    constraints = [
        relation(matrix[rows] @ vector, side[rows]) for rows, relation, side in kinds if rows.any()
    ]
    if program.is_plainly_infeasible():  # CVXPY refuses crossed bounds, and drops empty rows for SCIP
        constraints += [vector[0] >= 1, vector[0] <= 0]
    return constraints
