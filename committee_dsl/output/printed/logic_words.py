"""A logic in plain sentences."""

import json
from collections.abc import Sequence

from committee_dsl.logic.circuit import Band, Constant, Gate, Leaf, Logic, Not, Parity, Select, Vote
from committee_dsl.output.printed.logic import gate_formulas, shape_of, signed_terms


def sentences(logic: Logic, names: Sequence[str], classes: Sequence[str]) -> list[str]:
    """A resolved logic as lines of plain text. A chain of `if`s, such as seniority, is a decision list."""
    gates, formulas = logic.gates, gate_formulas(logic, names, classes)
    label = [json.dumps(name, ensure_ascii=False) for name in classes]

    def condition(position: int) -> str:
        return _words(position, gates, names) or f"the votes satisfy {formulas[position].text}"

    def outcome(position: int) -> str:
        gate, when = gates[position], True
        if isinstance(gate, Constant):
            return label[gate.value]
        if isinstance(gate, Leaf):
            return label[gate.decision]
        if isinstance(gate, Not) and not _words(position, gates, names) and _words(gate.input, gates, names):
            position, when = gate.input, False
        return f"{label[when]} when {condition(position)}; otherwise {label[not when]}"

    def branch(position: int) -> str:
        if isinstance(gate := gates[position], Constant | Leaf):
            return outcome(position)
        if isinstance(gate, Select) and logic.classes > 2:
            yes, no = (
                f"({branch(side)})" if isinstance(gates[side], Select) else branch(side)
                for side in (gate.then, gate.otherwise)
            )
            return f"{yes} when {condition(gate.condition)}, and {no} when not"
        return f"{label[True]} when {condition(position)}, and {label[False]} when not"

    lines: list[str] = []
    last = len(gates) - 1
    while isinstance(gate := gates[last], Select):
        opening = "Otherwise, if" if lines else "If"
        lines.append(f"{opening} {condition(gate.condition)}, predict {branch(gate.then)}.")
        last = gate.otherwise
    if lines:
        return [*lines, f"Otherwise predict {branch(last)}."]
    return [f"{'Always predict' if isinstance(gate, Constant | Leaf) else 'Predict'} {outcome(last)}."]


def _words(position: int, gates: Sequence[Gate], names: Sequence[str]) -> str | None:
    """When a gate is true, in words. None where words would need brackets."""
    gate = gates[position]
    if clause := _clause(gate, gates, names):
        return clause
    if isinstance(gate, Band) and (word := {"unanimity": "and", "any": "or"}.get(shape_of(gate))):
        clauses = [_clause(gates[source], gates, names) or "" for source in gate.inputs]
        if all(clauses):
            has_parts = any(", " in clause or " and " in clause for clause in clauses)
            return (f", {word} " if has_parts else f" {word} ").join(clauses)
    return None


def _clause(gate: Gate, gates: Sequence[Gate], names: Sequence[str]) -> str | None:
    """Words for a gate that looks at the members' votes alone."""

    def members(inputs: Sequence[int]) -> list[str]:
        found = [names[vote.member] for source in inputs if isinstance(vote := gates[source], Vote)]
        return found if len(found) == len(inputs) else []

    match gate:
        case Vote(member):
            return f"{names[member]} votes yes"
        case Not(source) if voters := members([source]):
            return f"{voters[0]} votes no"
        case Not(source) if isinstance(band := gates[source], Band) and (voters := members(band.inputs)):
            listing = ", ".join(voters)
            same = f"{' and '.join(voters)} agree" if len(voters) == 2 else f"{listing} all vote the same way"
            opposites = {"any": f"none of {listing} votes yes", "xor": same}
            return (opposites | {"unanimity": f"at least one of {listing} votes no"}).get(shape_of(band))
        case Parity(inputs) if voters := members(inputs):
            return f"an odd number of {', '.join(voters)} vote yes"
        case Band(inputs) if shape_of(gate) != "weighted" and (voters := members(inputs)):
            return _count_clause(gate, voters)
        case Band() if shape_of(gate) == "weighted":
            terms, low, high = signed_terms(gate, gates)
            if voters := members([source for source, _ in terms]):
                points = (f"{weight} for {voter}" for (_, weight), voter in zip(terms, voters, strict=True))
                return f"the points of the yes votes ({', '.join(points)}) add up to {amount(low, high)}"
    return None


def amount(low: int | None, high: int | None) -> str:
    if low is None or high is None:
        return f"at most {high}" if low is None else f"at least {low}"
    return f"exactly {low}" if low == high else f"between {low} and {high}"


def _count_clause(band: Band, voters: list[str]) -> str:
    listing, pair = ", ".join(voters), " and ".join(voters) if len(voters) == 2 else None
    match shape_of(band):
        case "unanimity":
            return f"both {pair} vote yes" if pair else f"all of {listing} vote yes"
        case "xor":
            return f"{pair} disagree" if pair else f"{listing} do not all vote the same way"
        case "any":
            return f"at least one of {listing} votes yes"
    if band.high == 0:
        return f"none of {listing} votes yes"
    count = amount(band.low or None, band.high if band.high < band.total else None)
    return f"{count} of {listing} {'votes' if band.high == 1 else 'vote'} yes"
