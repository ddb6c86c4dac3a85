"""The built-in logics. A new one is one entry in this file."""

from collections.abc import Callable, Sequence

from committee_dsl.logic.circuit import CircuitBuilder, Logic

Voters = Sequence[int]


def _seniority(circuit: CircuitBuilder, voters: Voters) -> int:
    classes = [circuit.choice() for _ in voters]
    decision = circuit.choice()
    for voter, stands_for in reversed(list(zip(voters, classes, strict=True))):
        decision = circuit.select(voter, stands_for, decision)
    return decision


def learned(members: int) -> Logic:
    """Any logic at all: choice `p` is the decision on pattern `p` of `vote_patterns`."""
    circuit = CircuitBuilder()
    votes = [circuit.vote(member) for member in range(members)]
    level = [circuit.choice() for _ in range(2**members)]
    for vote in votes:
        level = [circuit.select(vote, yes, no) for no, yes in zip(level[::2], level[1::2], strict=True)]
    return circuit.finish(level[0], members)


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
