import cvxpy as cp
import numpy as np
import pytest

from committee_dsl.errors import SolverError
from committee_dsl.mip.builder import Linear, ProgramBuilder
from tests.mip import programs

each_solver = pytest.mark.parametrize("solver", [cp.HIGHS, cp.SCIP])


@each_solver
def test_model_has_the_programs_optimum(solver):
    program, optimum = programs.every_kind_of_row()
    model = program.to_cvxpy()
    assert cp.Problem(model.objective, model.constraints).solve(solver) == pytest.approx(optimum)
    assert model.solution() == pytest.approx([3, -1.5, 1, -2])


@each_solver
def test_own_constraints_on_a_shaped_block_and_bounds_on_binaries_hold(solver):
    builder = ProgramBuilder()
    builder.variables("before", (1,), 7, 7)
    z = builder.variables("z", (2, 3), 0, [[1, 1, 0], [1, 1, 1]], integer=True)
    model = builder.minimise(Linear.of(z) * -1).to_cvxpy()
    cp.Problem(model.objective, [*model.constraints, model.variables["z"][1, 0] == 0]).solve(solver)
    assert model.solution()[z] == pytest.approx(np.array([[1, 1, 0], [0, 1, 1]]))


@each_solver
@pytest.mark.parametrize("case", programs.infeasible())
def test_infeasible_program_stays_infeasible(solver, case):
    model = programs.infeasible()[case].to_cvxpy()
    problem = cp.Problem(model.objective, model.constraints)
    problem.solve(solver)
    assert problem.status == cp.INFEASIBLE


@pytest.mark.filterwarnings("ignore:Solution may be inaccurate")
def test_no_solution_before_a_solve_or_from_the_zeros_of_a_limit():
    model = programs.market_split()[0].to_cvxpy()
    with pytest.raises(SolverError, match="holds no solution"):
        model.solution()
    cp.Problem(model.objective, model.constraints).solve(cp.HIGHS, time_limit=0.01)
    with pytest.raises(SolverError, match="holds no solution"):
        model.solution()
