"""A logic as a model file has it: a list of gates, checked so that a damaged one can do no harm."""

from dataclasses import asdict
from typing import Any

import msgspec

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
    inputs_of,
)

_KINDS: dict[str, type[Gate]] = {
    kind.__name__.lower(): kind for kind in (Constant, Leaf, Vote, Not, Band, Parity, Select)
}
# Far above what a spec can produce; they keep a damaged file from exhausting memory or overflowing a tally.
_MAX_WRITTEN_GATES = 2_000_000
_MAX_TALLY = 2**31


def logic_to_json(logic: Logic) -> list[dict[str, Any]]:
    return [{"gate": type(gate).__name__.lower(), **asdict(gate)} for gate in logic.gates]


def logic_from_json(entries: list[dict[str, Any]], members: int, classes: int) -> Logic:
    """Raises a `ValueError` that names the first gate at fault."""
    if not entries:
        raise ValueError("the logic has no gates")
    gates: list[Gate] = []
    written: list[int] = []  # the size of each gate's formula, in which shared gates repeat
    for position, entry in enumerate(entries):
        try:
            gates.append(_gate(entry, position, members))
        except ValueError as fault:
            raise ValueError(f"gate {position} of the logic: {fault}") from None
        written.append(1 + sum(written[source] for source in inputs_of(gates[-1])))
        if written[-1] > _MAX_WRITTEN_GATES:
            raise ValueError("the logic is larger than any spec can state")
    if idle := set(range(len(gates) - 1)).difference(*map(inputs_of, gates)):
        raise ValueError(f"gate {min(idle)} of the logic leads nowhere")
    logic = Logic(members, 0, tuple(gates), classes)
    _check_classes(logic)
    return logic


def _gate(entry: dict[str, Any], position: int, members: int) -> Gate:
    kind = entry.get("gate")
    if not isinstance(kind, str) or kind not in _KINDS:
        raise ValueError(f"its kind must be one of {', '.join(_KINDS)}")
    gate = msgspec.convert(entry, _KINDS[kind])
    if not all(0 <= source < position for source in inputs_of(gate)):
        raise ValueError("its inputs must be earlier gates")
    match gate:
        case Vote(member) if not 0 <= member < members:
            raise ValueError(f"there is no member {member}")
        case Band(()) | Parity(()):
            raise ValueError("it has no inputs")
        case Band(inputs, weights) if len(weights) != len(inputs) or min(weights) <= 0:
            raise ValueError("it needs one positive weight for each input")
        case Band(_, _, low, high) if not 0 <= low <= high <= gate.total <= _MAX_TALLY:
            raise ValueError("its weights or its ends are out of range")
        case Band(_, _, 0, high) if high == gate.total:
            raise ValueError("its ends rule out no tally")
    return gate


def _check_classes(logic: Logic) -> None:
    is_class: list[bool] = []
    for gate in logic.gates:
        inputs = [is_class[source] for source in inputs_of(gate)]
        is_sound = inputs[1] == inputs[2] and not inputs[0] if isinstance(gate, Select) else not any(inputs)
        if not is_sound or (isinstance(gate, Leaf) and not 0 <= gate.decision < logic.classes):
            raise ValueError(f"gate {len(is_class)} of the logic does not fit the classes")
        is_class.append(isinstance(gate, Leaf) or any(inputs))
    if is_class[-1] != (logic.classes > 2):
        raise ValueError("its logic does not end in its classes")
