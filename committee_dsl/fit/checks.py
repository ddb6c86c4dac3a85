"""Each requirement, recounted from the saved rule alone and not from anything that the stages worked with."""

from collections.abc import Sequence
from math import fsum

from committee_dsl.common.arrays import Classes
from committee_dsl.encoding.dataset import Dataset
from committee_dsl.figures.judging import check_bound
from committee_dsl.figures.training import Check
from committee_dsl.fit.features import factors_of, trends_of
from committee_dsl.logic.circuit import Logic
from committee_dsl.logic.diagram import Diagram
from committee_dsl.rule.rule import Rule
from committee_dsl.rule.score import Score
from committee_dsl.spec import Spec
from committee_dsl.spec.requirements import (
    FeatureBudget,
    MetricBound,
    Monotone,
    SignRule,
    WeightLimit,
    WholeWeights,
)


def check_requirements(spec: Spec, dataset: Dataset, rule: Rule, decisions: Classes) -> tuple[Check, ...]:
    checks, sums = [], rule.sums
    for requirement in spec.requirements:
        match requirement:
            case MetricBound():
                check = check_bound(requirement, dataset.rows, decisions)
            case FeatureBudget():
                spenders = [[sums[k]] for k in requirement.members] or [list(sums)]
                most = max(size_in(requirement.unit, among) for among in spenders)
                check = Check(requirement.text, most <= requirement.limit, most)
            case SignRule():
                own = {dataset.encoding.terms[at] for at in dataset.ordered_features_of(requirement.feature)}
                weights = [
                    weight * term.direction
                    for k in requirement.members
                    for term, weight in (dict.fromkeys(own, 0.0) | dict(sums[k].terms)).items()
                    if dataset.feature_of(term) in own
                ]
                worst = min(weights, key=lambda weight: weight * requirement.sign, default=0)
                check = Check(requirement.text, worst * requirement.sign >= 0, worst)
            case WeightLimit():
                factors = dict(zip(dataset.encoding.terms, factors_of(requirement, dataset), strict=True))
                parts = [
                    [factors.get(term, 0) * weight for term, weight in sums[k].terms.items()]
                    for k in requirement.members
                ]
                rooms = [(fsum(own) - requirement.least, 1e-9 * fsum(map(abs, own))) for own in parts]
                holds = all(
                    room >= -noise and (room <= noise or not requirement.is_equality) for room, noise in rooms
                )
                check = Check(requirement.text, holds, None)
            case Monotone():
                check = _check_monotone(
                    requirement, dataset, sums, spec.logic if rule.has_levels else rule.logic
                )
            case WholeWeights():
                pairs = zip(sums, spec.members, strict=True)
                check = _check_whole(
                    requirement, [own for own, asked in pairs if not (asked.fixed or asked.is_condition)]
                )
        checks.append(check)
    return tuple(checks)


def size_in(unit: str, sums: Sequence[Score]) -> int:
    """The number of "members", of "terms", or of the columns that the "features" come from."""
    if unit != "features":
        return len(sums) if unit == "members" else sum(score.size for score in sums)
    return len({column for score in sums for term in score.terms for column in term.columns})


def _check_monotone(rule: Monotone, dataset: Dataset, sums: Sequence[Score], logic: Logic) -> Check:
    holds, two_way, diagram = True, [], Diagram(logic)
    for k, score in enumerate(sums):
        favours, opposes = diagram.directions(k)
        if not (favours or opposes):
            two_way.append(score.name)
        for trend in trends_of(score, dataset, rule.column).values():
            push = (trend or 0) * rule.sign
            holds &= (favours and opposes) or (favours and push > 0) or (opposes and push < 0)
    offered = [term for term in dataset.encoding.terms if term not in dataset.private]
    moves = {
        term.name: way
        for term, way in zip(offered, dataset.directions(rule.column, offered), strict=True)
        if way != 0
    }
    remarks = (
        [f"kept from {', '.join(two_way)}, whose vote can count either way"] if two_way and moves else []
    )
    if unknown := [name for name, direction in moves.items() if direction is None]:
        remarks.append(f"{', '.join(unknown)} can move either way with it, and is left out")
    return Check(rule.text, holds, None, "; ".join(remarks))


def _check_whole(rule: WholeWeights, sums: Sequence[Score]) -> Check:
    weights = [weight for score in sums for weight in score.terms.values()]
    within = all(rule.low <= weight <= rule.high for weight in weights)
    return Check(
        rule.text, within and all(score.is_whole for score in sums), max(weights, key=abs, default=0)
    )
