"""Each requirement, recounted from the saved rule alone and not from anything that the stages worked with."""

from collections.abc import Sequence

from committee_dsl.common.arrays import Classes
from committee_dsl.encoding.dataset import Dataset
from committee_dsl.figures.judging import check_bound
from committee_dsl.figures.training import Check
from committee_dsl.logic.circuit import Logic
from committee_dsl.logic.diagram import Diagram
from committee_dsl.rule.model import Member
from committee_dsl.spec import Spec
from committee_dsl.spec.requirements import FeatureBudget, MetricBound, Monotone, SignRule, WholeWeights


def check_requirements(
    spec: Spec, dataset: Dataset, members: Sequence[Member], logic: Logic, decisions: Classes
) -> tuple[Check, ...]:
    checks = []
    for requirement in spec.requirements:
        match requirement:
            case MetricBound():
                check = check_bound(requirement, dataset.rows, decisions)
            case FeatureBudget():
                spenders = [[members[k]] for k in requirement.members] or [list(members)]
                most = max(size_in(requirement.unit, dataset, among) for among in spenders)
                check = Check(requirement.text, most <= requirement.limit, most)
            case SignRule():
                own = [dataset.encoding.features[f] for f in dataset.ordered_features_of(requirement.feature)]
                # Points for "age < 52" are points against age.
                turns = {f.name: -1 if f.name.startswith(f"{f.group}<") else 1 for f in own}
                weights = [
                    members[k].weights.get(name, 0) * turns[name]
                    for k in requirement.members
                    for name in turns
                ]
                worst = min(weights, key=lambda weight: weight * requirement.sign, default=0)
                check = Check(requirement.text, worst * requirement.sign >= 0, worst)
            case Monotone():
                check = _check_monotone(requirement, dataset, members, logic)
            case WholeWeights():
                fitted = [
                    member
                    for member, asked in zip(members, spec.members, strict=True)
                    if not (asked.fixed or asked.is_condition)
                ]
                check = _check_whole(requirement, fitted)
        checks.append(check)
    return tuple(checks)


def size_in(unit: str, dataset: Dataset, members: Sequence[Member]) -> int:
    """The number of "members", of "terms", or of the columns that the "features" come from."""
    if unit != "features":
        return len(members) if unit == "members" else sum(len(member.weights) for member in members)
    used = {name for member in members for name in member.weights}
    return len(
        {
            column
            for feature in dataset.encoding.features
            if feature.name in used
            for column in feature.columns
        }
    )


def _check_monotone(rule: Monotone, dataset: Dataset, members: Sequence[Member], logic: Logic) -> Check:
    features, diagram = dataset.encoding.features, Diagram(logic)
    moves = {f.name: d for f, d in zip(features, dataset.directions(rule.column), strict=True) if d != 0}
    holds, two_way = True, []
    for k, member in enumerate(members):
        favours, opposes = diagram.directions(k)
        if not (favours or opposes):
            two_way.append(member.name)
        for name in moves.keys() & member.weights.keys():
            push = (moves[name] or 0) * member.weights[name] * rule.sign
            holds &= (favours and opposes) or (favours and push > 0) or (opposes and push < 0)
    remarks = (
        [f"kept from {', '.join(two_way)}, whose vote can count either way"] if two_way and moves else []
    )
    if unknown := [name for name, direction in moves.items() if direction is None]:
        remarks.append(f"{', '.join(unknown)} can move either way with it, and is left out")
    return Check(rule.text, holds, None, "; ".join(remarks))


def _check_whole(rule: WholeWeights, members: Sequence[Member]) -> Check:
    weights = [weight for member in members for weight in member.weights.values()]
    whole = all(number == round(number) for number in (*weights, *(member.bias for member in members)))
    within = all(rule.low <= weight <= rule.high for weight in weights)
    return Check(rule.text, whole and within, max(weights, key=abs, default=0))
