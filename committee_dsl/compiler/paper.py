"""The Chernavins' published model, row for row. Blocks are named after its equations.

`z = 1` puts a row on the negative side of a plane. J1 is the class on which all members must agree.
"""

from dataclasses import replace

import numpy as np

from committee_dsl.common.arrays import Bools, Floats, Ints
from committee_dsl.compiler.gates import Gates, Guard
from committee_dsl.compiler.lowered import Lowered, StartBuilder
from committee_dsl.compiler.planes import Planes
from committee_dsl.errors import InputError
from committee_dsl.logic.circuit import Band, Logic, Not, Vote
from committee_dsl.mip.builder import Linear
from committee_dsl.problem.domains import Domain
from committee_dsl.problem.problem import Candidate, Problem

DEFAULT_BIG_M = 100.0
DEFAULT_EPSILON = 0.1


def lower_paper(problem: Problem, big_m: float, epsilon: float) -> Lowered:
    restrictions = problem.restrictions
    is_real = all(domain == Domain() for domain in restrictions.domains)
    if (
        restrictions.budgets
        or problem.cutoffs
        or restrictions.monotone
        or problem.logic.classes > 2
        or restrictions.longest_step
        or not (is_real and problem.loss.counts_rows)
    ):
        raise InputError(
            "the paper's formulation leaves the weights unbounded, so it cannot state feature budgets, monotone "
            "rules, whole-number weights, conditions, cut-offs, fixed members, regularize or several classes; "
            "use the default formulation"
        )
    # Equal rows of one class are one row that weighs more.
    classes, rows = np.nonzero(problem.class_weights)
    positive, weight = classes == 1, problem.class_weights[classes, rows]
    mean = np.average(problem.x[rows], axis=0, weights=weight)
    spread = np.sqrt(np.average((problem.x[rows] - mean) ** 2, axis=0, weights=weight))
    standard = replace(problem, centre=mean, scale=np.where(spread > 0, spread, 1))

    builder, shape = StartBuilder(), (len(rows), problem.members)
    planes = Planes(builder, standard, np.inf, np.inf)
    v, w = (builder.variables(name, shape, 0, np.inf) for name in "vw")
    z = builder.binaries("z", shape)
    builder.rows(
        "eq1", Linear.dot(planes.variables, standard.z[rows, None]) + Linear.of(v) - Linear.of(w), 0, 0
    )
    builder.rows("eq2", Linear.of(v) - big_m * Linear.of(z), upper=0)
    builder.rows("eq3", Linear.of(w) + big_m * Linear.of(z), upper=big_m)
    agreeing = _class_that_agrees(problem.logic)
    if agreeing is None:
        slack = _any_logic(builder, problem.logic, planes, z, positive)
    else:
        slack = _xor(builder, z, positive == agreeing)
    spaced = slice(None) if agreeing is None else positive == agreeing
    builder.rows("eq10", Linear.of(v[spaced]) + Linear.of(w[spaced]), lower=epsilon)
    loss, *used = ((slack * costs.table[1 - classes, rows]).summed() for costs in problem.totals)
    for number, (limit, total) in enumerate(zip(problem.limits, used, strict=True), start=1):
        builder.rows(f"require{number}", total, upper=limit.most)
    program = builder.minimise(loss)

    def decode(solution: Floats) -> Candidate:
        candidate = planes.decode(solution)
        return Candidate(problem.standardised(standard.in_data_units(candidate.planes)), candidate.choices)

    def claimed_votes(solution: Floats) -> Bools:
        votes = np.zeros((problem.members, len(problem.x)), dtype=bool)
        votes[:, rows] = solution[z].T < 0.5
        return votes

    why = (
        "That proves nothing here: the paper's E and L shut out every committee that has a row near a plane."
    )
    return Lowered(
        program, None, decode, claimed_votes=claimed_votes, why_no_bound=why, scaling=(mean, standard.scale)
    )


def _class_that_agrees(logic: Logic) -> bool | None:
    """Whether J1 is the positive class, if the logic is the paper's XOR of all members."""
    *gates, last = logic.gates
    band = gates.pop() if isinstance(last, Not) else last
    members = logic.members
    is_xor = isinstance(band, Band) and (band.weights, band.low, band.high) == (
        (1,) * members,
        1,
        members - 1,
    )
    return isinstance(last, Not) if is_xor and all(isinstance(gate, Vote) for gate in gates) else None


def _xor(builder: StartBuilder, z: Ints, first: Bools) -> Linear:
    members = z.shape[1]
    d, g = (Linear.of(builder.variables(name, first.shape, 0, np.inf)) for name in "dg")
    y = Linear.of(builder.binaries("y", (int(first.sum()),)))
    j1, j2, count = np.flatnonzero(first), np.flatnonzero(~first), Linear.dot(z, 1.0)
    builder.rows("eq4", count[j1] - members * y + d[j1] - g[j1], 0, 0)
    builder.rows("eq5", d[j1], upper=members)
    builder.rows("eq6", g[j1], upper=members)
    builder.rows("eq7_low", count[j2] + d[j2], lower=1)
    builder.rows("eq7_high", count[j2] - g[j2], upper=members - 1)
    builder.rows("eq8", d[j2], upper=1)
    builder.rows("eq9", g[j2], upper=1)
    return d + g


def _any_logic(builder: StartBuilder, logic: Logic, planes: Planes, z: Ints, positive: Bools) -> Linear:
    slack = np.zeros(len(z), dtype=int)
    for wanted, name in ((True, "d"), (False, "g")):
        own = z[positive == wanted]
        slack[positive == wanted] = variables = builder.binaries(name, own.shape[:1])

        def force_vote(name: str, member: int, vote: bool, guard: Guard, own: Ints = own) -> None:
            negative_side = Linear.of(own[:, member])
            builder.rows(name, (1 - negative_side if vote else negative_side) - guard.active, lower=0)

        gates = Gates(
            builder,
            logic,
            (False, True),
            planes.choices(),
            "pos" if wanted else "neg",
            len(own),
            _no_start,
            force_vote,
        )
        gates.force(len(logic.gates) - 1, wanted, Guard(1 - Linear.of(variables), _no_start))
    return Linear.of(slack)


def _no_start(_: Candidate) -> Bools:
    raise NotImplementedError("the paper's formulation is only ever solved cold")
