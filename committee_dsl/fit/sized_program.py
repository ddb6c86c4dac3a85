"""One program for a spec that minimises a size. A fit solves a problem for each size; an export cannot."""

from collections.abc import Callable
from dataclasses import replace

from committee_dsl.common.arrays import Floats
from committee_dsl.compiler.lowered import Lowered, check_size, estimated_coefficients
from committee_dsl.compiler.planes import Planes
from committee_dsl.compiler.tight import lower_tight
from committee_dsl.errors import InputError
from committee_dsl.fit.classes import logic_for
from committee_dsl.fit.posing import Posed, pose_spec
from committee_dsl.logic.circuit import Choice, Gate, Logic, Select, Vote, inputs_of, rewired
from committee_dsl.mip.builder import Linear
from committee_dsl.problem.problem import Candidate
from committee_dsl.problem.restrictions import Budget
from committee_dsl.spec import Spec

Decoder = Callable[[Floats], tuple[Posed, Candidate]]


def lower_with_size(posed: Posed) -> tuple[Lowered, Decoder]:
    spec, problem = posed.spec, posed.problem
    if not problem.loss.counts_rows:
        raise InputError(
            f"one program cannot both {'predict risk' if spec.loss == 'log' else 'regularize'} "
            f"and minimize {spec.objective.size}; leave one out"
        )
    if spec.smaller and problem.logic.classes > 2:
        raise InputError(
            "one program cannot minimize members for several classes; compile each size by itself"
        )
    specs = [*spec.smaller, spec]
    logics = [logic_for(each, posed.dataset.rows) for each in specs]
    problem = replace(problem, logic=_any_size(specs, logics), learns_logic=False)
    check_size(estimated_coefficients(problem))
    first_stop = problem.logic.choices - len(spec.smaller)

    def objective(planes: Planes, loss: Linear) -> Linear:
        if spec.objective.size != "members":
            budget = Budget(tuple(range(problem.members)), 0, spec.objective.size == "terms")
            size, largest = (
                planes.spent(budget),
                problem.restrictions.spent(budget, problem.restrictions.allowed),
            )
        else:
            stops = planes.choices()[first_stop:]
            planes.at_most_one("one_size", stops)
            largest = problem.members
            size = Linear.total(
                stop * (len(s.members) - largest) for stop, s in zip(stops, spec.smaller, strict=True)
            )
            size += largest
        # The second objective is scaled to matter less than one step of the first.
        if spec.objective.size_first:
            return size + loss * (0.5 / (float(problem.costs.stakes.sum()) + problem.costs.least))
        return loss + size * (problem.loss_step / (2 * largest + 2))

    lowered = lower_tight(problem, objective)

    def decode(solution: Floats) -> tuple[Posed, Candidate]:
        whole = lowered.decode(solution)
        index = (*whole.choices[first_stop:], True).index(True)
        chosen = pose_spec(specs[index], posed.dataset)
        first = sum(each.logic.choices for each in specs[:index])
        planes = whole.planes[_positions(specs[index], spec)]
        kept = [posed.names.index(name) for name in chosen.names]
        planes = chosen.problem.standardised(problem.in_data_units(planes)[:, [*kept, -1]])
        return chosen, Candidate(planes, whole.choices[first : first + specs[index].logic.choices])

    return lowered, decode


def _any_size(specs: list[Spec], logics: list[Logic]) -> Logic:
    """The logics of all sizes in one circuit. Its last choices say which size decides, if not the largest."""
    gates: list[Gate] = []
    roots, choices = [], 0
    for spec, logic in zip(specs, logics, strict=True):
        positions, offset = _positions(spec, specs[-1]), len(gates)
        for gate in logic.gates:
            match gate:
                case Vote():
                    gates.append(Vote(positions[gate.member]))
                case Choice():
                    gates.append(Choice(choices + gate.index))
                case _:
                    gates.append(rewired(gate, {old: old + offset for old in inputs_of(gate)}))
        roots.append(len(gates) - 1)
        choices += logic.choices
    for index, root in reversed(list(enumerate(roots[:-1]))):
        gates += [Choice(choices + index), Select(len(gates), root, len(gates) - 1)]
    return Logic(len(specs[-1].members), choices + len(specs) - 1, tuple(gates), logics[-1].classes)


def _positions(spec: Spec, largest: Spec) -> list[int]:
    names = [member.name for member in largest.members]
    return [names.index(member.name) for member in spec.members]
