"""Members that are one condition each, and the logic that is left when what decides nothing is taken out."""

from collections.abc import Mapping
from dataclasses import replace
from functools import cache

from committee_dsl.logic.circuit import Band, CircuitBuilder, Constant, Leaf, Logic, Not, Parity, Select, Vote
from committee_dsl.output.printed.logic import shape_of
from committee_dsl.output.printed.words import Condition, Cutoff, negated, shown, simplest
from committee_dsl.rule.model import Member
from committee_dsl.terms.encoding import Feature
from committee_dsl.terms.formulas import Column, Formula, IsCategory, Number, Operation


def step_of(feature: Feature) -> tuple[Formula, float, bool] | None:
    """For `x >= t` or `x < t`: x, t, and whether it holds from t up."""
    match feature.formula:
        case Operation(">=" | "<" as relation, (source, Number(threshold))):
            return source, threshold, relation == ">="
    return None


def is_threshold(feature: Feature) -> bool:
    """Whether it is a cut-off of the fit's or an edge of `bins`, which have no name of the user's."""
    return feature.name != feature.group and step_of(feature) is not None


def source_of(feature: Feature) -> Feature:
    """The column or derived feature that a threshold is on. Any other feature is its own source."""
    if is_threshold(feature) and (step := step_of(feature)):
        name = step[0].name if isinstance(step[0], Column) else feature.group
        return Feature(name, name, step[0])
    return feature


def condition_of(member: Member, features: Mapping[str, Feature]) -> Formula | bool | None:
    """When the member votes yes, or its fixed vote. None if it weighs several features."""
    match simplest(member, {name: features[name].formula for name in member.weights if name in features}):
        case bool(vote):
            return vote
        case Condition(name, holds):
            feature = features[name]
            formula = shown(feature) if feature.indicator else feature.formula
            if is_threshold(feature) and isinstance(formula, Operation):
                formula = Operation(formula.operator, (shown(source_of(feature)), formula.operands[1]))
            return formula if holds else opposite(formula)
        case Cutoff(name, relation, value, ratio):
            cut = Operation("/", tuple(map(Number, ratio))) if ratio else Number(value)
            return Operation(relation, (shown(features[name]), cut))
    return None


def opposite(condition: Formula) -> Formula:
    if isinstance(condition, Operation) and condition.operator == "not":
        return condition.operands[0]
    return negated(condition)


def implies(first: Formula, second: Formula) -> bool:
    """Whether the second holds wherever the first does, as far as one column shows it."""
    match first, second:
        case IsCategory(column, value), Operation("not", (IsCategory(other, excluded),)):
            return column == other and value != excluded
        case Operation(one, (x, Number(a))), Operation(two, (y, Number(b))) if x == y and a != b:
            return {one, two} <= ({">", ">="} if a > b else {"<", "<="})
    return first == second


def pruned(logic: Logic, conditions: Mapping[int, Formula], constants: Mapping[int, bool]) -> Logic:
    """The same decisions without constant members, repeated conditions or branches that no row can take."""
    circuit, gates = CircuitBuilder(), logic.gates

    def tested(position: int) -> Formula | None:
        match gates[position]:
            case Vote(member):
                return conditions.get(member)
            case Not(source) if (inner := tested(source)) is not None:
                return opposite(inner)
        return None

    def vote(member: int, known: frozenset[Formula]) -> int:
        if member not in conditions:
            return circuit.constant(constants[member]) if member in constants else circuit.vote(member)
        holds, fails = conditions[member], opposite(conditions[member])
        for value, outcome in ((True, holds), (False, fails)):
            if any(implies(fact, outcome) for fact in known):
                return circuit.constant(value)
        first = min(k for k, condition in conditions.items() if condition in (holds, fails))
        return circuit.vote(first) if conditions[first] == holds else circuit.negation(circuit.vote(first))

    def needed(band: Band) -> list[int]:
        """Of `age >= 50` and `age >= 60`, an `or` needs only the first and an `and` only the second."""
        tests = {source: test for source in band.inputs if (test := tested(source)) is not None}
        if shape_of(band) == "unanimity":
            tests = {source: opposite(test) for source, test in tests.items()}
        covered = {s for s, a in tests.items() if any(a != b and implies(a, b) for b in tests.values())}
        return [source for source in band.inputs if source not in covered]

    @cache
    def rebuilt(position: int, known: frozenset[Formula]) -> int:
        match gate := gates[position]:
            case Constant(value):
                return circuit.constant(value)
            case Leaf(decision):
                return circuit.leaf(decision)
            case Vote(member):
                return vote(member, known)
            case Not(source):
                return circuit.negation(rebuilt(source, known))
            case Band() if shape_of(gate) in ("any", "unanimity"):
                join = circuit.any_of if shape_of(gate) == "any" else circuit.all_of
                return join(list(dict.fromkeys(rebuilt(source, known) for source in needed(gate))))
            case Band(inputs, weights, low, high):
                return circuit.band(zip((rebuilt(s, known) for s in inputs), weights, strict=True), low, high)
            case Parity(inputs):
                sources = [rebuilt(source, known) for source in inputs]
                no, yes = circuit.constant(False), circuit.constant(True)
                odd = circuit.parity([source for source in sources if source not in (no, yes)])
                return circuit.negation(odd) if sources.count(yes) % 2 else odd
            case Select(condition, then, otherwise):
                test = tested(condition)
                if_yes, if_no = (known, known) if test is None else (known | {test}, known | {opposite(test)})
                return circuit.select(
                    rebuilt(condition, known), rebuilt(then, if_yes), rebuilt(otherwise, if_no)
                )
        raise ValueError("only a resolved logic can be written out; call Logic.resolved first")

    return replace(logic, gates=circuit.finish(rebuilt(len(gates) - 1, frozenset()), logic.members).gates)
