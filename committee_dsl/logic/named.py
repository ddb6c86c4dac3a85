"""The built-in logics. A new one is one entry in this file."""

from collections.abc import Callable, Sequence

from committee_dsl.logic.circuit import CircuitBuilder

Voters = Sequence[int]


def _seniority(circuit: CircuitBuilder, voters: Voters) -> int:
    classes = [circuit.choice() for _ in voters]
    decision = circuit.choice()
    for voter, stands_for in reversed(list(zip(voters, classes, strict=True))):
        decision = circuit.select(voter, stands_for, decision)
    return decision


NAMED: dict[str, Callable[[CircuitBuilder, Voters], int]] = {
    "unanimity": CircuitBuilder.all_of,
    "any": CircuitBuilder.any_of,
    "majority": lambda circuit, voters: circuit.count(voters, low=len(voters) // 2 + 1),
    "xor": lambda circuit, voters: circuit.count(voters, 1, len(voters) - 1),
    "parity": CircuitBuilder.parity,
    "seniority": _seniority,
}

# These take a whole number before their voters.
COUNTING: dict[str, Callable[[CircuitBuilder, int, Voters], int]] = {
    "at_least": lambda circuit, count, voters: circuit.count(voters, low=count),
    "at_most": lambda circuit, count, voters: circuit.count(voters, high=count),
    "exactly": lambda circuit, count, voters: circuit.count(voters, count, count),
}
