"""The problems that one fit has opened: one, or one for each size."""

from dataclasses import dataclass

import numpy as np

from committee_dsl.engines.context import FitContext
from committee_dsl.engines.ledger import Ledger
from committee_dsl.engines.schedule import Scheduler
from committee_dsl.errors import InputError
from committee_dsl.fit.classes import as_one_score
from committee_dsl.fit.posing import Posed
from committee_dsl.fit.thresholds import read_back
from committee_dsl.logic.circuit import Choice, Constant, Leaf, vote_patterns
from committee_dsl.problem.problem import Candidate
from committee_dsl.rule.model import Model, restated
from committee_dsl.spec import Spec


@dataclass(frozen=True, eq=False)
class Attempt:
    posed: Posed
    scheduler: Scheduler

    @property
    def ledger(self) -> Ledger:
        return self.scheduler.ledger


class Attempts:
    def __init__(self, spec: Spec, context: FitContext, start: Model | None) -> None:
        if start is not None and not isinstance(start, Model):
            raise InputError(
                "a start is a Committee, such as `result.committee` or what `Committee.load` returns"
            )
        if start and start.labels.ordered and len(spec.members) == 1:
            start = as_one_score(start)
        if start and len(start.members) not in (len(each.members) for each in (*spec.smaller, spec)):
            raise InputError(
                f"the start has {len(start.members)} member(s), and the spec has {len(spec.members)}"
            )
        self.context, self._start = context, start
        self.opened: list[Attempt] = []

    def open(self, posed: Posed, candidate: Candidate | None = None, *, resumes: bool = True) -> Attempt:
        """It starts from `candidate`, or else from the fit's starting model if it `resumes`."""
        if not candidate and resumes and self._start and len(self._start.members) == posed.problem.members:
            candidate = start_from(self._start, posed)
        self.opened.append(Attempt(posed, Scheduler(posed.problem, self.context, candidate)))
        return self.opened[-1]


def start_from(committee: Model, posed: Posed) -> Candidate:
    problem, features = posed.problem, {feature.name: feature for feature in posed.dataset.encoding.features}
    planes = np.zeros(problem.free.shape)
    members = [restated(member, posed.dataset.encoding) for member in committee.members]
    for position, (plane, member) in enumerate(zip(planes, members, strict=True)):
        weights, plane[-1] = dict(member.weights), member.bias
        # A left-out indicator is the one that its column's others are measured against.
        for name in [name for name in weights if name in features and name not in posed.names]:
            if features[name].indicator and position not in problem.restrictions.conditions:
                plane[-1] += (weight := weights[name])
                for other in (
                    f for f in features.values() if f.indicator and f.group == features[name].group
                ):
                    weights[other.name] = weights.get(other.name, 0) - weight
        for name, weight in weights.items():
            if found := read_back(posed, position, name, weight, plane[-1]):
                plane[found[0]] += found[1]
                plane[-1] = found[2]
            elif name in posed.names:  # the search mends a weight that the spec forbids
                plane[posed.names.index(name)] = weight
            elif name not in features:
                raise InputError(f'the start weighs "{name}", which is not a feature of this spec and table')
    standard = problem.standardised(planes)
    return Candidate(problem.with_fixed(standard), _choices(committee, posed))


def _choices(committee: Model, posed: Posed) -> tuple[int, ...]:
    logic, saved = posed.problem.logic, committee.logic
    if logic.choices and saved.classes != logic.classes:
        raise InputError(f"the start tells {saved.classes} classes apart, and the table has {logic.classes}")
    if posed.problem.learns_logic:
        return tuple(saved.decide(vote_patterns(logic.members)).tolist())
    made = {
        new.index: old.value if isinstance(old, Constant) else old.decision
        for new, old in zip(logic.gates, saved.gates, strict=False)
        if isinstance(new, Choice) and isinstance(old, Constant | Leaf)
    }
    return tuple(made.get(index, (index + 1) % logic.classes) for index in range(logic.choices))
