"""The rule in the data's own column names and units, as plain sentences for any report."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from fractions import Fraction
from typing import ClassVar, Literal

from committee_dsl.common.words import column_name, exact, listed, literal, visible
from committee_dsl.encoding.labels import Labels
from committee_dsl.output.printed import logic_words
from committee_dsl.rule.model import Member, Model
from committee_dsl.rule.typical import is_condition
from committee_dsl.terms.arithmetic import pooled
from committee_dsl.terms.brackets import Binding, Written
from committee_dsl.terms.encoding import Feature
from committee_dsl.terms.formulas import Column, Formula, IsCategory, Number, Operation, Operator
from committee_dsl.terms.notation import Notation, ReaderNotation, parts

_ONE_LINE = 78  # a longer sum gets a line for each term
_LONGEST_POOL = 20
_OPPOSITES: dict[Operator, Operator] = {"<": ">=", "<=": ">", ">": "<=", ">=": "<", "==": "!=", "!=": "=="}


@dataclass(frozen=True)
class Cutoff:
    feature: str
    relation: Literal["<", "<=", ">", ">="]
    value: float
    ratio: tuple[float, float] | None = None  # the cut-off exactly, where no decimal is


@dataclass(frozen=True)
class Condition:
    """The member votes yes where the feature is 1, or where it is 0 if `holds` is false."""

    feature: str
    holds: bool


def simplest(member: Member, formulas: dict[str, Formula]) -> bool | Condition | Cutoff | None:
    """None for a member that weighs several features."""
    weights = [(name, weight) for name, weight in member.weights.items() if weight]
    if len(weights) != 1:
        return None if weights else member.bias > 0
    ((name, weight),) = weights
    if is_condition(formulas[name]):
        at_zero, at_one = member.bias > 0, weight + member.bias > 0
        return at_one if at_zero == at_one else Condition(name, at_one)
    cut = -Fraction(exact(member.bias)) / Fraction(exact(weight))
    if abs(cut) > 1e300:
        return None
    value = float(cut)
    if Fraction(exact(value)) != cut:
        ratio = -member.bias if weight > 0 else member.bias, abs(weight)
        return Cutoff(name, ">" if weight > 0 else "<", value, ratio)
    if (
        weight * value + member.bias > 0
    ):  # rounding can put the cut-off itself on the yes side: 100 * 0.07 > 7
        return Cutoff(name, ">=" if weight > 0 else "<=", value)
    return Cutoff(name, ">" if weight > 0 else "<", value)


class Words(ReaderNotation):
    templates: ClassVar[Mapping[Operator, str]] = {"==": "{} = {}"}
    times = "*"

    def column(self, name: str) -> Written:
        return Written(column_name(name))

    def is_missing(self, column: str) -> Written:
        return Written(f"{column_name(column)} is missing", Binding.COMPARISON)

    def is_present(self, column: str) -> Written:
        return Written(f"{column_name(column)} is not missing", Binding.COMPARISON)

    def is_other_than(self, column: str, category: str) -> Written:
        return Written(f"{column_name(column)} != {literal(category)}", Binding.COMPARISON)

    def is_among(self, column: str, categories: Sequence[str]) -> Written:
        values = ", ".join(map(literal, categories))
        test = f"in ({values})" if len(categories) > 1 else f"= {values}"
        return Written(f"{column_name(column)} {test}", Binding.COMPARISON)

    def one_or_zero(self, condition: str) -> str:
        return f"[{condition}]"


def class_names(labels: Labels) -> tuple[str, str]:
    """The positive label and the negative one, in quotes."""
    negative, positive = labels.names
    return literal(positive), literal(negative)


def decision_sentences(committee: Model) -> list[str]:
    """The logic in words."""
    names = [member.name for member in committee.members]
    return [visible(line) for line in logic_words.sentences(committee.logic, names, committee.labels.names)]


def vote_terms(committee: Model, member: Member, notation: Notation) -> bool | list[str]:
    """The member's fixed vote, or when it votes yes: one piece, or a piece for each term and then "> 0"."""
    features = {feature.name: feature for feature in committee.inputs.features}
    match simplest(member, {name: feature.formula for name, feature in features.items()}):
        case bool(vote):
            return vote
        case Condition(name, holds):
            feature = features[name]
            formula = shown(feature) if feature.indicator else feature.formula
            return [notation.write(formula if holds else negated(formula)).text]
        case Cutoff(name, relation, value, None):
            return [notation.write(Operation(relation, (shown(features[name]), Number(value)))).text]
        case Cutoff(name, relation, value, (above, below)):
            ratio = Operation("/", (Number(above), Number(below)))
            test = notation.write(Operation(relation, (shown(features[name]), ratio))).text
            return [test + notation.about.format(notation.literal(float(f"{value:.6g}")))]
    return [
        *notation.terms(member, {name: notation.number(shown(f)) for name, f in features.items()}),
        "> 0",
    ]


def weighted_sum(committee: Model, member: Member, notation: ReaderNotation) -> str:
    """The member's total as a formula, to stand among words."""
    numbers = {feature.name: notation.number(shown(feature)) for feature in committee.inputs.features}
    return notation.inline(" ".join(notation.terms(member, numbers)))


def member_lines(committee: Model, members: Sequence[Member] | None = None) -> list[list[str]]:
    """For each member, when it votes yes: one line, or an opening and a line for each term."""
    members = committee.members if members is None else members
    return [_member_lines(visible(m.name), vote_terms(committee, m, Words())) for m in members]


def _member_lines(name: str, terms: bool | list[str]) -> list[str]:
    if isinstance(terms, bool):
        return [f"{name} always votes {'yes' if terms else 'no'}"]
    if len(whole := f"{name} votes yes when {' '.join(terms)}") <= _ONE_LINE or len(terms) == 1:
        return [whole]
    first, *others = terms
    first = f"- {first[1:]}" if first.startswith("-") else f"  {first}"
    return [f"{name} votes yes when", *(f"  {term}" for term in (first, *others))]


def named(numbers: Sequence[Feature]) -> list[Feature]:
    """The derived features that the rule mentions by name."""
    return list({f.name: f for f in numbers if shown(f) == Column(f.name) != f.formula}.values())


def definition(feature: Feature) -> str:
    return f"{column_name(feature.name)} = {Words().number(feature.formula).text}"


def definition_lines(committee: Model) -> list[str]:
    return [definition(feature) for feature in named(in_arithmetic(committee, committee.members))]


def reading_sentences(committee: Model, numbers: Sequence[Feature], filled: Collection[str]) -> list[str]:
    """How to read the rule's conditions, pooled categories and missing cells.

    It uses the features `numbers` in arithmetic, and the fills of the columns `filled`.
    """
    lines = []
    if any(is_condition(part) for f in numbers for part in parts(f.formula)):
        lines.append("A condition in [ ] counts as 1 when it holds and 0 when not.")
    for feature in committee.inputs.features:
        is_weighed = any(member.weights.get(feature.name) for member in committee.members)
        if is_weighed and feature.indicator and len(pool := pooled(feature.formula)) > 1:
            values = [literal(leaf.value) for leaf in pool]
            if len(values) > _LONGEST_POOL:
                values[_LONGEST_POOL:] = [f"{len(values) - _LONGEST_POOL:,} more that the model file lists"]
            lines.append(f"{Words().write(shown(feature)).text} stands for {listed(values, 'or')}.")
    return lines + _missing_sentences(committee, filled)


def _missing_sentences(committee: Model, filled: Collection[str]) -> list[str]:
    columns = committee.inputs.columns
    lines = []
    for column in columns:
        if column.missing_values:
            spellings = listed(map(literal, column.missing_values), "or")
            lines.append(f"A cell of {spellings} in {column_name(column.name)} is missing.")
    if fills := [
        f"{exact(c.fill)} for {column_name(c.name)}"
        for c in columns
        if c.fill is not None and c.name in filled
    ]:
        lines.append(f"A missing cell counts as {listed(fills)}.")
    for policy, outcome in {"drop": "gets no prediction", "error": "is an error"}.items():
        if names := [column_name(column.name) for column in columns if column.policy == policy]:
            lines.append(f"A row with {listed(names, 'or')} missing {outcome}.")
    return lines


def in_arithmetic(committee: Model, members: Sequence[Member]) -> list[Feature]:
    """The features that these members use as numbers, which leaves out a member that is just a condition."""
    formulas = {feature.name: feature.formula for feature in committee.inputs.features}
    members = [m for m in members if not isinstance(simplest(m, formulas), bool | Condition)]
    return [f for f in committee.inputs.features if any(member.weights.get(f.name) for member in members)]


def shown(feature: Feature) -> Formula:
    """A derived feature or a pool of categories goes by its name, and anything else by its formula."""
    if feature.indicator and len(pooled(feature.formula)) > 1:
        return IsCategory(feature.group, feature.name.removeprefix(f"{feature.group}="))
    return Column(feature.name) if feature.name == feature.group else feature.formula


def negated(condition: Formula) -> Formula:
    if isinstance(condition, Operation) and condition.operator in _OPPOSITES:
        return Operation(_OPPOSITES[condition.operator], condition.operands)
    return Operation("not", (condition,))
