"""The log loss of one member as a program. It is convex, so its tangents lie below it, as in RiskSLIM."""

import numpy as np

from committee_dsl.compiler.lowered import CommitteeModel, Lowered, check_size
from committee_dsl.compiler.planes import Planes
from committee_dsl.errors import InputError
from committee_dsl.mip.algebra import total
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
    model, spreads = CommitteeModel(problem, len(problem.x)), problem.spreads[problem.restrictions.allowed[0]]
    reach = REACH / float(spreads.min(initial=1))
    planes = Planes(model, problem, reach, reach * float(np.abs(problem.z).sum(axis=1).max()))
    score = planes.score(problem.z).at(h=0)
    (direction,) = problem.diagram.bias_directions([0]) or [0]
    caveat = (
        f"The bound is from tangents to the log loss, for log-odds of up to {REACH:g} per standard deviation."
    )
    if problem.restrictions.integral[0]:
        multiplier = float(
            f"{WHOLE_REACH / np.abs(problem.restrictions.domains[0].ends(0)).max() / np.median(spreads):.2g}"
        )
        score = model.parameter("m", [], multiplier, "the log-odds of one point")() * (
            score + model.variable("offset", [], "the fraction of a point that the bias lacks", whole=False)()
        )
        caveat = f"The bound is from tangents to the log loss, and holds where one point is {multiplier:g} in log-odds."
    odds = model.variable("x", [model.J], "the log-odds of row j", -np.inf, np.inf, False)()
    softplus = model.variable(
        "f", [model.J], "at least log(1 + exp(x)), but for the gaps between tangents", 0, np.inf, False
    )()
    tangents, risks = model.set("Tangents", "n", len(_RISKS) - 1, "where the tangents touch"), _RISKS[1:]
    slope = model.parameter("risk", [tangents], risks, "the risk there, which is the tangent's slope")()
    entropies = -sum(side * np.log(side.clip(min=1e-300)) for side in (risks, 1 - risks))
    entropy = model.parameter(
        "entropy", [tangents], entropies, "that risk's entropy, which is its intercept"
    )()
    model.require("score", [model.J], odds.equals(direction * score), "the log-odds are the score")
    model.require(
        "tangent", [tangents, model.J], softplus >= slope * odds + entropy, "f lies above each tangent"
    )
    rows = model.parameter("w", [model.J], problem.class_weights.sum(axis=0), "the weight of row j")()
    positives = model.parameter(
        "w1", [model.J], problem.class_weights[1], "the part of that which is positive"
    )()
    later = "; the requirements on metrics then place the cut" * bool(problem.limits)
    model.minimise(total(model.J, rows * softplus - positives * odds), "the log loss" + later)
    return Lowered(model, 0.0, planes.decode, caveat=caveat)
