"""Chooses how a rule is printed, from its structure, and describes that once for text, LaTeX and HTML."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from committee_dsl.common.words import literal
from committee_dsl.logic.circuit import Logic, Not, Vote
from committee_dsl.output.printed import logic_words
from committee_dsl.output.printed import words as rule
from committee_dsl.output.printed.cards import Card, card_of
from committee_dsl.output.printed.conditions import condition_of, is_threshold, pruned, source_of
from committee_dsl.output.printed.levels import level_sentences, score_of_levels
from committee_dsl.output.printed.outline import Line, Outline, is_tree, leaf_count
from committee_dsl.output.printed.risk import (
    PrintedRisk,
    by_leaf,
    counted_logic,
    risk_by_score,
    risk_by_tally,
)
from committee_dsl.rule.model import Member, Model
from committee_dsl.rule.typical import is_condition
from committee_dsl.terms.encoding import Feature
from committee_dsl.terms.formulas import Column, Formula
from committee_dsl.terms.notation import ReaderNotation

_MOST_LEAVES = 64  # a logic with more is a table of votes, and no tree to walk
_WORDS = rule.Words()


@dataclass(frozen=True)
class PointsTable:
    card: Card
    heading: str  # empty where the decision itself states the cut
    rows: Sequence[tuple[str, str, str]]


@dataclass(frozen=True)
class PrintedRule:
    """Text is in the notation that was asked for, but for the `notes`, which are plain."""

    decision: Sequence[Line]
    outline: Outline | None  # if the decision is laid out as a list or a tree
    sums: Sequence[Member]  # the members that are stated as formulas
    tables: Sequence[PointsTable]
    definitions: Sequence[Feature]
    notes: Sequence[str]
    risk: PrintedRisk | None = None  # it follows the tables; a tree has its risks in `decision`

    @property
    def is_plain(self) -> bool:
        """Whether every member that matters is stated by name, as a formula."""
        return bool(self.sums) and not (self.outline or self.tables)


def printed_rule(committee: Model, notation: ReaderNotation = _WORDS) -> PrintedRule:
    members, features = committee.members, {f.name: f for f in committee.inputs.features}
    names, classes = [member.name for member in members], committee.labels.names
    forms = dict(enumerate(condition_of(member, features) for member in members))
    constants = {k: form for k, form in forms.items() if isinstance(form, bool)}
    conditions = {k: form for k, form in forms.items() if isinstance(form, Formula)}
    cards = {k: card for k, member in enumerate(members) if (card := card_of(member, committee.inputs))}

    def weighed(k: int) -> list[Feature]:
        return [features[name] for name, weight in members[k].weights.items() if weight]

    as_tree = is_tree(committee.logic)
    # Beside ordinary members, one that happens to weigh a single column keeps its name.
    in_place = None not in forms.values() or any(is_threshold(weighed(k)[0]) for k in conditions)
    is_outline = (as_tree or (in_place and bool(conditions))) and leaf_count(committee.logic) <= _MOST_LEAVES
    is_outline |= committee.logic.classes > 2
    logic, used = committee.logic, list(forms)
    kind = committee.scoring.kind if committee.scoring and committee.risk else None
    levels, leaves = score_of_levels(committee), by_leaf(committee, _MOST_LEAVES)
    # A condition or a leaf that never changes the decision may still change the risk, and then stays.
    if kind == "tally":
        logic = counted_logic(logic, constants)
    elif is_outline or cards:
        logic = pruned(logic, conditions, constants)
    graded = pruned(leaves.logic, conditions, constants) if leaves else logic
    if levels:
        is_outline, used = False, [0]
    elif is_outline or cards or leaves:
        used = sorted({gate.member for gate in graded.gates if isinstance(gate, Vote)})
    outline = Outline(logic, names, conditions, classes, notation) if is_outline or leaves else None
    inlined = [k for k in used if outline and k in conditions]
    sums = [members[k] for k in used if k not in cards and k not in inlined]
    cards = {k: cards[k] for k in used if k in cards}

    sole = "" if leaves else _sole_card(logic, list(cards.values()), classes, notation)
    if levels:
        decision = [Line(text) for text in level_sentences(committee, cards.get(0), notation)]
    elif leaves:
        decision = Outline(graded, names, conditions, leaves.classes, notation, leaves.risks).lines(as_tree)
    elif sole:
        decision = [Line(sole)]
    elif outline:
        decision = outline.lines(as_tree)
    else:
        decision = [Line(notation.prose(s)) for s in logic_words.sentences(logic, names, classes)]
    tables = [
        PointsTable(
            card,
            ""
            if sole or levels
            else notation.prose(f"{card.name} votes yes when its total is {card.passing}:"),
            card.table(notation),
        )
        for card in cards.values()
    ]

    parts = [part for card in cards.values() for part in card.characteristics]
    sources = [source_of(feature) for k in inlined for feature in weighed(k)]
    numbers = [
        *rule.in_arithmetic(committee, sums),
        *(f for f in weighed(0) if levels and sums),
        *(f for f in sources if not is_condition(f.formula) or f.name not in features),
        *(part.source for part in parts if part.edges is not None),
    ]
    # A card states a missing cell's points, so its fill matters only where something else reads the column.
    readers = [f for k in used if k not in cards for f in weighed(k)]
    readers += [part.source for part in parts if part.source.formula != Column(part.source.name)]
    remaining = replace(committee, members=tuple(members[k] for k in used))
    notes = rule.reading_sentences(remaining, numbers, {name for f in readers for name in f.columns})
    if any(part.slope and part.missing for part in parts):
        notes.append("A missing cell gets the points of its own row, and none for each unit.")
    risk = None
    if kind == "tally":
        risk = risk_by_tally(committee, logic, constants, notation)
    elif kind == "margin" or (committee.class_risk and not committee.class_risk.leaves):
        risk = risk_by_score(committee, cards, bool(sole or levels), notation)
    elif (kind or committee.class_risk) and not leaves:
        notes.append("A row's risk is that of its leaf of the logic, and the model file lists them.")
    return PrintedRule(decision, outline, [] if levels else sums, tables, rule.named(numbers), notes, risk)


def _sole_card(logic: Logic, cards: Sequence[Card], classes: Sequence[str], notation: ReaderNotation) -> str:
    """The decision, if it is one card's vote or its opposite."""
    if not cards or not all(isinstance(gate, Vote | Not) for gate in logic.gates):
        return ""
    no, yes = map(literal, classes[::-1] if isinstance(logic.gates[-1], Not) else classes)
    return notation.prose(
        f"Add up the points. Predict {yes} when the total is {cards[0].passing}; otherwise {no}."
    )
