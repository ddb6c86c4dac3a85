"""The log loss of one member as a program. It is convex, so its tangents lie below it, as in RiskSLIM."""

import numpy as np

from committee_dsl.compiler.lowered import Lowered, StartBuilder, check_size
from committee_dsl.compiler.planes import Planes
from committee_dsl.errors import InputError
from committee_dsl.mip.builder import Linear
from committee_dsl.problem.problem import Problem

# Risks whose angles are evenly spaced make the gap between tangents even: under 0.001 for each row.
_RISKS = np.sin(np.linspace(0, np.pi / 2, 41)) ** 2
REACH = 10.0  # log-odds for one standard deviation of a feature
WHOLE_REACH = 2.5  # the same, for the largest whole weight on a typical feature


def lower_tangents(problem: Problem) -> Lowered:
    """The requirements on metrics are left out: they place the cut once the weights are known."""
    if problem.members > 1 or problem.restrictions.conditions or problem.logic.choices:
        raise InputError(
            "the log loss can be stated as a program only for one member with weights, since for any other "
            "committee it is not convex; fit it with the default method, or leave out `predict risk`"
        )
    check_size(len(problem.x) * 2 * len(_RISKS))
    builder, spreads = StartBuilder(), problem.spreads[problem.restrictions.allowed[0]]
    reach = REACH / float(spreads.min(initial=1))
    planes = Planes(builder, problem, reach, reach * float(np.abs(problem.z).sum(axis=1).max()))
    score = planes.score(0, problem.z[:, problem.free[0]])
    (direction,) = problem.diagram.bias_directions([0]) or [0]
    caveat = (
        f"The bound is from tangents to the log loss, for log-odds of up to {REACH:g} per standard deviation."
    )
    if problem.restrictions.integral[0]:
        multiplier = float(
            f"{WHOLE_REACH / np.abs(problem.restrictions.domains[0].ends(0)).max() / np.median(spreads):.2g}"
        )
        score = (score + Linear.of(builder.variables("offset", (), 0, 1))) * multiplier
        caveat = f"The bound is from tangents to the log loss, and holds where one point is {multiplier:g} in log-odds."
    odds = Linear.of(builder.variables("log_odds", (len(problem.x),), -np.inf, np.inf))
    softplus = Linear.of(builder.variables("softplus", (len(problem.x),), 0, np.inf))
    builder.rows("score", odds - score * direction, 0, 0)
    entropies = -sum(
        np.where(side > 0, side * np.log(side.clip(min=1e-300)), 0) for side in (_RISKS, 1 - _RISKS)
    )
    builder.rows("tangent", softplus - odds * _RISKS[1:, None], lower=np.asarray(entropies)[1:, None])
    loss = (softplus * problem.class_weights.sum(axis=0) - odds * problem.class_weights[1]).summed()
    return Lowered(builder.minimise(loss), 0.0, planes.decode, caveat=caveat)
