"""Which moves fit the weights of given terms."""

from committee_dsl.engines.search.count_moves import CountMoves
from committee_dsl.engines.search.moves import Moves
from committee_dsl.problem.problem import Problem


def weight_moves_for(problem: Problem) -> type[Moves]:
    """A walk among whole numbers takes either loss."""
    if problem.loss.counts_rows or problem.restrictions.integral.any():
        return CountMoves
    from committee_dsl.engines.search.hinge_moves import HingeMoves

    return HingeMoves
