"""How a reader gets from a printed rule to a row's risk: by its total, its tally, its leaf or a formula."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from math import ceil, floor, log10
from typing import NamedTuple

import numpy as np

from committee_dsl.common.arrays import Floats
from committee_dsl.common.words import literal, percent
from committee_dsl.logic.circuit import Band, Constant, Gate, Leaf, Logic, Not, Select, Vote
from committee_dsl.logic.scores import leaves_of, tallies, tally_of
from committee_dsl.output.printed.cards import Card
from committee_dsl.output.printed.conditions import pruned
from committee_dsl.output.printed.outline import leaf_count
from committee_dsl.output.printed.words import weighted_sum
from committee_dsl.rule.model import Member, Model
from committee_dsl.terms.notation import ReaderNotation

_MOST_WHOLE_TOTALS, _MOST_STEPS = 40, 20
_WIDEST_LOG_ODDS = 5.3  # a risk of 0.5%, past which a table of totals says little


@dataclass(frozen=True)
class PrintedRisk:
    """In the notation that was asked for. A formula alone has no rows."""

    sentences: Sequence[str]
    header: Sequence[str] = ()
    rows: Sequence[Sequence[str]] = ()


class LeafRisks(NamedTuple):
    logic: Logic  # its decision is the number of the row's leaf
    classes: list[str]
    risks: list[str]


def by_leaf(committee: Model, most: int) -> LeafRisks | None:
    """None unless a row's risk is that of its leaf, and there are few enough to print."""
    logic, scoring, names = committee.logic, committee.scoring, committee.labels.names
    if committee.risk and scoring and scoring.kind == "leaf":
        risks = [f" (risk {percent(risk)})" for risk in committee.risk.of(np.array(scoring.leaves))]
    elif committee.class_risk:
        risks = [
            f" ({', '.join(f'{literal(name)} {percent(risk)}' for name, risk in zip(names, leaf, strict=True))})"
            for leaf in committee.class_risk.leaves
        ]
    else:
        return None
    if not risks or leaf_count(logic) > most:
        return None
    gates, numbers = list(logic.gates), iter(range(len(risks)))

    def added(gate: Gate) -> int:
        gates.append(gate)
        return len(gates) - 1

    def numbered(position: int) -> int:
        match gate := logic.gates[position]:
            case Constant() | Leaf():
                return added(Leaf(next(numbers)))
            case Select():
                return added(Select(gate.condition, numbered(gate.then), numbered(gate.otherwise)))
        return added(Select(position, added(Leaf(next(numbers))), added(Leaf(next(numbers)))))

    numbered(len(gates) - 1)
    classes = [names[g.decision if isinstance(g, Leaf) else g == Constant(True)] for _, g in leaves_of(logic)]
    return LeafRisks(replace(logic, gates=tuple(gates), classes=len(risks)), classes, risks)


def counted_logic(logic: Logic, constants: Mapping[int, bool]) -> Logic:
    """A count without its constant members, if it is then still a count of all the others."""
    shorter = pruned(logic, {}, constants)
    voters = [{gate.member for gate in own.gates if isinstance(gate, Vote)} for own in (logic, shorter)]
    before, after = tally_of(logic), tally_of(shorter)
    is_flat = before and all(isinstance(logic.gates[source], Vote | Not) for source in before[0].inputs)
    return shorter if after and is_flat and voters[1] == voters[0] - constants.keys() else logic


def risk_by_tally(
    committee: Model, printed: Logic, constants: Mapping[int, bool], notation: ReaderNotation
) -> PrintedRisk:
    """By the count of the items that `printed` lists. The model's own tally also has those that never change."""
    own, shown = tally_of(committee.logic), tally_of(printed)
    assert own is not None
    assert shown is not None
    assert committee.risk is not None
    band, votes = shown[0], np.array([[constants.get(k, False)] for k in range(printed.members)])
    values = printed.values(votes)
    count = sum(weight * values[source][0] for source, weight in zip(band.inputs, band.weights, strict=True))
    possible = {0}
    for weight in band.weights:
        possible |= {total + weight for total in possible}
    counts = np.array(sorted(possible))
    risks = committee.risk.of(
        tallies(committee.logic, votes)[0] + (1.0 if own[1] else -1.0) * (counts - count)
    )
    header = "how many hold" if band.total == len(band.inputs) else "points"
    rows = [(str(total), notation.prose(percent(risk))) for total, risk in zip(counts, risks, strict=True)]
    return PrintedRisk((), (header, "risk"), rows)


def risk_by_score(
    committee: Model, cards: Mapping[int, Card], is_one: bool, notation: ReaderNotation
) -> PrintedRisk:
    """`is_one` says that the decision is stated by one card's total, or by one score with ordered levels."""
    if ordered := committee.class_risk:
        card = cards.get(0)
        origin, name = (float(card.cut), "total") if card else (-committee.members[0].bias, "score")
        slope, intercepts = ordered.slope, [own - ordered.slope * origin for own in ordered.intercepts]
        labels = [notation.prose(literal(label)) for label in committee.labels.names]
        sentences = [
            f"The risk of {label}{' or above' * (label != labels[-1])} is {_logistic(slope, name, own, notation)}."
            for label, own in zip(labels[1:], intercepts, strict=True)
        ]
        if card is None:
            return PrintedRisk(sentences)
        totals = _totals(card, slope, intercepts)
        risks = ordered.of(committee.logic, totals[None] - origin)
        return PrintedRisk(sentences, ("total", *labels), _rows(totals, risks, notation))
    risk, scoring = committee.risk, committee.scoring
    assert risk is not None
    assert scoring is not None
    if (
        is_one
        and scoring.scales[k := min(cards)]
        and sum(map(bool, scoring.scales)) == 1
        and not scoring.forced
    ):
        slope = risk.slope / scoring.scales[k] * (-1 if isinstance(committee.logic.gates[-1], Not) else 1)
        intercept = risk.intercept - slope * float(cards[k].cut)
        totals = _totals(cards[k], slope, [intercept])
        risks = replace(risk, slope=slope, intercept=intercept).of(totals[None])
        formula = f"The risk is {_logistic(slope, 'total', intercept, notation)}:"
        return PrintedRisk([formula], ("total", "risk"), _rows(totals, risks, notation))
    sized = {k: scale for k, scale in enumerate(scoring.scales) if scale}
    is_alone = committee.logic.gates == (Vote(0),)
    sentences = [
        f"The score{'' if is_alone else f' of {notation.prose(committee.members[k].name)}'} is "
        f"{_own_score(committee, committee.members[k], cards.get(k), scale, notation)}."
        for k, scale in sized.items()
    ]
    if not is_alone:
        sentences.append(f"The committee's score is {_combined(committee.logic, len(sized))}.")
    if len(sized) < len(scoring.scales):
        low, high = map(notation.points, scoring.forced or (-1.0, 1.0))
        sentences.append(f"Where the other members decide alone, it is {high} for a yes and {low} for a no.")
    return PrintedRisk(
        [*sentences, f"The risk is {_logistic(risk.slope, 'score', risk.intercept, notation)}."]
    )


def _own_score(
    committee: Model, member: Member, card: Card | None, scale: float, notation: ReaderNotation
) -> str:
    if card:
        text = f"its total {'plus' if card.cut < 0 else 'less'} {notation.points(abs(float(card.cut)))}"
    elif sum(map(bool, member.weights.values())) > 1:
        text = "the sum that it compares with 0"
    else:  # printed as a cut-off, which hides its weight
        text = weighted_sum(committee, member, notation)
    return text if scale == 1 else f"{text}, divided by {notation.points(scale)}"


def _combined(logic: Logic, sized: int) -> str:
    root = logic.gates[-1]
    if (
        isinstance(root, Band)
        and root.high == root.total == len(root.inputs) == sized == logic.members
        and all(isinstance(logic.gates[source], Vote) for source in root.inputs)
    ):
        words = {(sized + 1) / 2: "the middle one", sized: "the least", 1: "the greatest"}
        return f"{words.get(root.low, f'number {root.low}, from the greatest down,')} of these"
    return "how far all of these must be free to move before the decision changes, with a minus for a no"


def _logistic(slope: float, name: str, intercept: float, notation: ReaderNotation) -> str:
    factor, constant = (notation.points(float(f"{number:.6g}")) for number in (slope, abs(intercept)))
    return f"1 / (1 + exp(-({factor} * {name} {'-' if intercept < 0 else '+'} {constant})))"


def _totals(card: Card, slope: float, intercepts: Sequence[float]) -> Floats:
    """Every total of a short card of whole points; otherwise round ones, over the range where the risk moves."""
    points = [[float(row.points) for row in (*part.bands, *part.missing)] for part in card.characteristics]
    low, high = sum(map(min, points)), sum(map(max, points))
    if card.is_whole and high - low <= _MOST_WHOLE_TOTALS:
        return np.arange(low, high + 1)
    if slope:
        ends = [(side * _WIDEST_LOG_ODDS - own) / slope for own in intercepts for side in (-1, 1)]
        if any(part.slope for part in card.characteristics):
            low, high = min(ends), max(ends)
        elif min(ends) < high and max(ends) > low:
            low, high = max(low, min(ends)), min(high, max(ends))
    least = max((high - low) / _MOST_STEPS, 1 if card.is_whole else 1e-9)
    step = next(size for digit in (1, 2, 5, 10) if (size := digit * 10.0 ** floor(log10(least))) >= least)
    return np.array([float(f"{k * step:.12g}") for k in range(floor(low / step), ceil(high / step) + 1)])


def _rows(totals: Floats, risks: Floats, notation: ReaderNotation) -> list[tuple[str, ...]]:
    return [
        (notation.points(total), *(notation.prose(percent(risk)) for risk in own))
        for total, own in zip(totals, risks.T, strict=True)
    ]
