"""A logic for people to read: as a formula, as sentences and as a truth table."""

import json
from collections.abc import Sequence
from enum import IntEnum
from typing import NamedTuple

import numpy as np

from committee_dsl.logic.circuit import Band, Constant, Gate, Logic, Not, Parity, Select, Vote, vote_patterns
from committee_dsl.logic.diagram import Diagram


def formula(logic: Logic, names: Sequence[str]) -> str:
    """A resolved logic as a `.cmt` expression with the same truth table."""
    return _formulas(logic, names)[-1].text


def sentences(logic: Logic, names: Sequence[str], positive: str, negative: str) -> list[str]:
    """A resolved logic as lines of plain text. A chain of `if`s, such as seniority, is a decision list."""
    gates, formulas = logic.gates, _formulas(logic, names)
    label = {True: json.dumps(positive, ensure_ascii=False), False: json.dumps(negative, ensure_ascii=False)}

    def condition(position: int) -> str:
        return _words(position, gates, names) or f"the votes satisfy {formulas[position].text}"

    def outcome(position: int) -> str:
        gate, when = gates[position], True
        if isinstance(gate, Constant):
            return label[gate.value]
        if isinstance(gate, Not) and not _words(position, gates, names) and _words(gate.input, gates, names):
            position, when = gate.input, False
        return f"{label[when]} when {condition(position)}; otherwise {label[not when]}"

    def branch(position: int) -> str:
        if isinstance(gates[position], Constant):
            return outcome(position)
        return f"{label[True]} when {condition(position)}, and {label[False]} when not"

    lines: list[str] = []
    last = len(gates) - 1
    while isinstance(gate := gates[last], Select):
        opening = "Otherwise, if" if lines else "If"
        lines.append(f"{opening} {condition(gate.condition)}, predict {branch(gate.then)}.")
        last = gate.otherwise
    if lines:
        return [*lines, f"Otherwise predict {branch(last)}."]
    return [f"{'Always predict' if isinstance(gate, Constant) else 'Predict'} {outcome(last)}."]


def truth_table(logic: Logic) -> list[tuple[tuple[bool, ...], bool | None]]:
    """All 2^K patterns of votes, counting up from all no, each with its decision.

    The decision is None where it rests on what the fit chooses.
    """
    votes = vote_patterns(logic.members)[::-1]
    diagram = Diagram(logic)
    no, yes = 1, 2  # flags for the decisions that can be reached from a node
    reachable = [np.full(votes.shape[1], flag, dtype=np.uint8) for flag in (no, yes)]
    for variable, if_no, if_yes in diagram.nodes():
        if variable < logic.members:
            reachable.append(np.where(votes[variable], reachable[if_yes], reachable[if_no]))
        else:
            reachable.append(reachable[if_yes] | reachable[if_no])
    at_root = reachable[-1 if diagram.constant is None else diagram.constant]
    decisions = map({no: False, yes: True}.get, at_root.tolist())
    return list(zip(map(tuple, votes.T.tolist()), decisions, strict=True))


class _Binding(IntEnum):
    IF = 0
    OR = 1
    AND = 2
    NOT = 3
    COMPARISON = 4
    ATOM = 5


class _Formula(NamedTuple):
    text: str
    binding: _Binding = _Binding.ATOM

    def at(self, binding: _Binding) -> str:
        return self.text if self.binding >= binding else f"({self.text})"


def _shape(band: Band) -> str:
    """The built-in logic that a band is, or else `between` or `weighted`."""
    low, high, total, lightest = band.low, band.high, band.total, min(band.weights)
    some, not_all = 0 < low <= lightest, total - lightest <= high < total
    if high == total and low > total - lightest:
        return "unanimity"
    if some and (high == total or not_all):
        return "xor" if not_all else "any"
    if total > len(band.inputs):
        return "weighted"
    if high == total:
        return "majority" if 2 * low == total + 1 else "at_least"
    return "exactly" if low == high else "at_most" if low == 0 else "between"


def _formulas(logic: Logic, names: Sequence[str]) -> list[_Formula]:
    done: list[_Formula] = []
    for gate in logic.gates:
        match gate:
            case Constant(value):
                done.append(_Formula(str(value).lower()))
            case Vote(member):
                done.append(_Formula(names[member]))
            case Not(source):
                done.append(_Formula(f"not {done[source].at(_Binding.ATOM)}", _Binding.NOT))
            case Parity(inputs):
                done.append(_Formula(f"parity({', '.join(done[source].text for source in inputs)})"))
            case Select(condition, then, otherwise):
                head = f"if {done[condition].at(_Binding.OR)} then {done[then].at(_Binding.OR)}"
                done.append(_Formula(f"{head} else {done[otherwise].text}", _Binding.IF))
            case Band():
                done.append(
                    _table_formula(gate, logic.gates, names) or _band_formula(gate, logic.gates, done)
                )
            case _:
                raise ValueError("only a resolved logic can be written out; call Logic.resolved first")
    return done


def _table_formula(band: Band, gates: Sequence[Gate], names: Sequence[str]) -> _Formula | None:
    """An `or` of three or more whole patterns of votes, which is what `table` builds."""
    if len(band.inputs) < 3 or _shape(band) != "any":
        return None
    rows = [_pattern(gates[source], gates) for source in band.inputs]
    if not rows[0] or any(row.keys() != rows[0].keys() for row in rows):
        return None
    patterns = ", ".join("".join(row[member] for member in rows[0]) for row in rows)
    return _Formula(f"table({', '.join(names[member] for member in rows[0])}) {{ {patterns} }}")


def _pattern(gate: Gate, gates: Sequence[Gate]) -> dict[int, str]:
    """The digit for each member, if the gate asks one vote of each of its members; otherwise nothing."""
    if not isinstance(gate, Band) or _shape(gate) != "unanimity":
        return {}
    digits = {}
    for source, weight in _signed(gate, gates)[0]:
        if not isinstance(vote := gates[source], Vote):
            return {}
        digits[vote.member] = "1" if weight > 0 else "0"
    return digits


def _band_formula(band: Band, gates: Sequence[Gate], done: list[_Formula]) -> _Formula:
    shape, inputs = _shape(band), [done[source] for source in band.inputs]
    if shape in ("weighted", "between"):
        return _weighted_formula(band, gates, done)
    if shape in ("unanimity", "any") and not all(isinstance(gates[source], Vote) for source in band.inputs):
        word, binding = (" and ", _Binding.AND) if shape == "unanimity" else (" or ", _Binding.OR)
        return _Formula(word.join(part.at(_Binding.NOT) for part in inputs), binding)
    count = {"at_least": f"{band.low}, ", "at_most": f"{band.high}, ", "exactly": f"{band.low}, "}
    return _Formula(f"{shape}({count.get(shape, '')}{', '.join(part.text for part in inputs)})")


def _signed(band: Band, gates: Sequence[Gate]) -> tuple[list[tuple[int, int]], int | None, int | None]:
    """A band's (input, weight) terms and the ends that bind, with each `not` as a negative weight."""
    terms = [
        (gate.input, -weight) if isinstance(gate := gates[source], Not) else (source, weight)
        for source, weight in zip(band.inputs, band.weights, strict=True)
    ]
    shift = sum(weight for _, weight in terms if weight < 0)
    return (
        terms,
        band.low + shift if band.low else None,
        band.high + shift if band.high < band.total else None,
    )


def _weighted_formula(band: Band, gates: Sequence[Gate], done: list[_Formula]) -> _Formula:
    terms, low, high = _signed(band, gates)
    tally = ""
    for source, weight in terms:
        sign = (" + " if weight > 0 else " - ") if tally else ("" if weight > 0 else "-")
        tally += sign + (f"{abs(weight)}*" if abs(weight) > 1 else "") + done[source].at(_Binding.ATOM)
    if low == high:
        return _Formula(f"{tally} == {low}", _Binding.COMPARISON)
    tests = [f"{tally} {sign} {end}" for sign, end in ((">=", low), ("<=", high)) if end is not None]
    return _Formula(" and ".join(tests), _Binding.AND if len(tests) > 1 else _Binding.COMPARISON)


def _words(position: int, gates: Sequence[Gate], names: Sequence[str]) -> str | None:
    """When a gate is true, in words. None where words would need brackets."""
    gate = gates[position]
    if clause := _clause(gate, gates, names):
        return clause
    if isinstance(gate, Band) and (word := {"unanimity": "and", "any": "or"}.get(_shape(gate))):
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
            return (opposites | {"unanimity": f"at least one of {listing} votes no"}).get(_shape(band))
        case Parity(inputs) if voters := members(inputs):
            return f"an odd number of {', '.join(voters)} vote yes"
        case Band(inputs) if _shape(gate) != "weighted" and (voters := members(inputs)):
            return _count_clause(gate, voters)
        case Band() if _shape(gate) == "weighted":
            terms, low, high = _signed(gate, gates)
            if voters := members([source for source, _ in terms]):
                points = (f"{weight} for {voter}" for (_, weight), voter in zip(terms, voters, strict=True))
                return f"the points of the yes votes ({', '.join(points)}) add up to {_amount(low, high)}"
    return None


def _amount(low: int | None, high: int | None) -> str:
    if low is None or high is None:
        return f"at most {high}" if low is None else f"at least {low}"
    return f"exactly {low}" if low == high else f"between {low} and {high}"


def _count_clause(band: Band, voters: list[str]) -> str:
    listing, pair = ", ".join(voters), " and ".join(voters) if len(voters) == 2 else None
    match _shape(band):
        case "unanimity":
            return f"both {pair} vote yes" if pair else f"all of {listing} vote yes"
        case "xor":
            return f"{pair} disagree" if pair else f"{listing} do not all vote the same way"
        case "any":
            return f"at least one of {listing} votes yes"
    if band.high == 0:
        return f"none of {listing} votes yes"
    amount = _amount(band.low or None, band.high if band.high < band.total else None)
    return f"{amount} of {listing} {'votes' if band.high == 1 else 'vote'} yes"
