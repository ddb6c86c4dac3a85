"""The built-in logics. A new one is one entry in this file."""

from collections.abc import Callable, Iterator, Sequence

from committee_dsl.logic.circuit import CircuitBuilder, Logic, inputs_of
from committee_dsl.logic.diagram import Diagram

Voters = Sequence[int]

TREE_SIZES = (1, 3, 7, 15, 31)


def _seniority(circuit: CircuitBuilder, voters: Voters) -> int:
    classes = [circuit.choice() for _ in voters]
    decision = circuit.choice()
    for voter, stands_for in reversed(list(zip(voters, classes, strict=True))):
        decision = circuit.select(voter, stands_for, decision)
    return decision


def _tree(circuit: CircuitBuilder, voters: Voters, node: int = 1) -> int:
    """Voter k's yes leads to voter 2k and its no to 2k + 1. The leaves are choices, those of yes first."""
    if node > len(voters):
        return circuit.choice()
    return circuit.select(voters[node - 1], *(_tree(circuit, voters, 2 * node + no) for no in (0, 1)))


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
    "tree": _tree,
}

# These take a whole number before their voters.
COUNTING: dict[str, Callable[[CircuitBuilder, int, Voters], int]] = {
    "at_least": lambda circuit, count, voters: circuit.count(voters, low=count),
    "at_most": lambda circuit, count, voters: circuit.count(voters, high=count),
    "exactly": lambda circuit, count, voters: circuit.count(voters, count, count),
}


def over_all(name: str, members: int, count: int = 0, *, negated: bool = False) -> Logic:
    """A named logic of all the members."""
    circuit = CircuitBuilder()
    voters = [circuit.vote(member) for member in range(members)]
    output = NAMED[name](circuit, voters) if name in NAMED else COUNTING[name](circuit, count, voters)
    return circuit.finish(circuit.negation(output) if negated else output, members)


def named_like(logic: Logic) -> tuple[str, Logic] | None:
    """The named logic that decides as this one does, if it is another circuit, with its spelling."""
    members = logic.members
    if members < 2 or logic.choices or logic.classes > 2 or (diagram := Diagram(logic)).constant is not None:
        return None
    if not all(diagram.can_swap(member, member + 1) for member in range(members - 1)):
        return None
    wanted = _by_count(diagram, members)
    for text, named in _counting_logics(members, wanted):
        if _by_count(Diagram(named), members) == wanted:
            return None if named == logic else (text, named)
    return None


def smallest_like(logic: Logic) -> Logic:
    def size(own: Logic) -> int:
        return sum(len(inputs_of(gate)) for gate in own.gates)

    return min(logic, (named_like(logic) or ("", logic))[1], key=size)


def _counting_logics(members: int, wanted: list[bool]) -> Iterator[tuple[str, Logic]]:
    for negated in (False, True):
        for name in ("unanimity", "any", *["majority"] * (members % 2), "xor", "parity"):
            yield "not " * negated + name, over_all(name, members, negated=negated)
    first, last = wanted.index(True), members - wanted[::-1].index(True)
    for name, count in (("at_least", first), ("at_most", last), ("exactly", first)):
        yield f"{name}({count})", over_all(name, members, count)


def _by_count(diagram: Diagram, members: int) -> list[bool]:
    """The decision when the first 0, 1, 2, ... members vote yes."""
    (nodes, root), decisions = diagram.resolved(), []
    for count in range(members + 1):
        node = root
        while node > 1:
            member, no, yes = nodes[node - 2]
            node = yes if member < count else no
        decisions.append(bool(node))
    return decisions
