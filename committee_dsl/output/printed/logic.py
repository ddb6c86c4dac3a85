"""A logic for people to read: as a formula and as a truth table."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from committee_dsl.common.words import literal
from committee_dsl.logic.circuit import (
    Band,
    Constant,
    Gate,
    Leaf,
    Logic,
    Not,
    Parity,
    Select,
    Vote,
    vote_patterns,
)
from committee_dsl.logic.diagram import Diagram
from committee_dsl.terms.notation import Binding, Written


def formula(logic: Logic, names: Sequence[str], classes: Sequence[str] = ()) -> str:
    """A resolved logic as a `.cmt` expression with the same truth table."""
    return gate_formulas(logic, names, classes)[-1].text


def truth_table(logic: Logic) -> list[tuple[tuple[bool, ...], int | None]]:
    """All 2^K patterns of votes, counting up from all no, each with its decision.

    The decision is None where it rests on what the fit chooses.
    """
    votes = vote_patterns(logic.members)[::-1]
    if logic.classes > 2 or any(isinstance(gate, Leaf) for gate in logic.gates):
        classes = replace(logic, classes=max(logic.classes, 3)).decide(votes, [-1] * logic.choices).tolist()
        return [(tuple(row), None if k < 0 else k) for row, k in zip(votes.T.tolist(), classes, strict=True)]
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


def shape_of(band: Band) -> str:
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


def gate_formulas(
    logic: Logic, names: Sequence[str], classes: Sequence[str] = (), *, keeps_weights: bool = False
) -> list[Written]:
    """Without `classes`, one of several goes by its number. If it `keeps_weights`, a count has the same tally."""
    done: list[Written] = []
    for gate in logic.gates:
        match gate:
            case Constant(value):
                done.append(Written(str(value).lower()))
            case Leaf(decision):
                done.append(Written(literal(classes[decision] if classes else str(decision))))
            case Vote(member):
                done.append(Written(names[member]))
            case Not(source):
                done.append(Written(f"not {done[source].at(Binding.ATOM)}", Binding.NOT))
            case Parity(inputs):
                done.append(Written(f"parity({', '.join(done[source].text for source in inputs)})"))
            case Select(condition, then, otherwise):
                head = f"if {done[condition].at(Binding.OR)} then {done[then].at(Binding.OR)}"
                done.append(Written(f"{head} else {done[otherwise].text}", Binding.IF))
            case Band() if keeps_weights and gate.total > len(gate.inputs):
                done.append(_weighted_formula(gate, logic.gates, done))
            case Band():
                done.append(
                    _table_formula(gate, logic.gates, names) or _band_formula(gate, logic.gates, done)
                )
            case _:
                raise ValueError("only a resolved logic can be written out; call Logic.resolved first")
    return done


def _table_formula(band: Band, gates: Sequence[Gate], names: Sequence[str]) -> Written | None:
    """An `or` of three or more whole patterns of votes, which is what `table` builds."""
    if len(band.inputs) < 3 or shape_of(band) != "any":
        return None
    rows = [_pattern(gates[source], gates) for source in band.inputs]
    if not rows[0] or any(row.keys() != rows[0].keys() for row in rows):
        return None
    patterns = ", ".join("".join(row[member] for member in rows[0]) for row in rows)
    return Written(f"table({', '.join(names[member] for member in rows[0])}) {{ {patterns} }}")


def _pattern(gate: Gate, gates: Sequence[Gate]) -> dict[int, str]:
    """The digit for each member, if the gate asks one vote of each of its members; otherwise nothing."""
    if not isinstance(gate, Band) or shape_of(gate) != "unanimity":
        return {}
    digits = {}
    for source, weight in signed_terms(gate, gates)[0]:
        if not isinstance(vote := gates[source], Vote):
            return {}
        digits[vote.member] = "1" if weight > 0 else "0"
    return digits


def _band_formula(band: Band, gates: Sequence[Gate], done: list[Written]) -> Written:
    shape, inputs = shape_of(band), [done[source] for source in band.inputs]
    if shape in ("weighted", "between"):
        return _weighted_formula(band, gates, done)
    if shape in ("unanimity", "any") and not all(isinstance(gates[source], Vote) for source in band.inputs):
        word, binding = (" and ", Binding.AND) if shape == "unanimity" else (" or ", Binding.OR)
        return Written(word.join(part.at(Binding.NOT) for part in inputs), binding)
    count = {"at_least": f"{band.low}, ", "at_most": f"{band.high}, ", "exactly": f"{band.low}, "}
    return Written(f"{shape}({count.get(shape, '')}{', '.join(part.text for part in inputs)})")


def signed_terms(band: Band, gates: Sequence[Gate]) -> tuple[list[tuple[int, int]], int | None, int | None]:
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


def _weighted_formula(band: Band, gates: Sequence[Gate], done: list[Written]) -> Written:
    terms, low, high = signed_terms(band, gates)
    tally = ""
    for source, weight in terms:
        sign = (" + " if weight > 0 else " - ") if tally else ("" if weight > 0 else "-")
        tally += sign + (f"{abs(weight)}*" if abs(weight) > 1 else "") + done[source].at(Binding.ATOM)
    if low == high:
        return Written(f"{tally} == {low}", Binding.COMPARISON)
    tests = [f"{tally} {sign} {end}" for sign, end in ((">=", low), ("<=", high)) if end is not None]
    return Written(" and ".join(tests), Binding.AND if len(tests) > 1 else Binding.COMPARISON)
