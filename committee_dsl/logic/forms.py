"""Small logics from which a short one is put together, and the list of all that have a name.

A set of vote patterns is an `int` with bit `p` set for each pattern `p` of `vote_patterns` that it holds.
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import cache, partial
from itertools import combinations, product
from typing import NamedTuple

import numpy as np

from committee_dsl.logic.circuit import CircuitBuilder
from committee_dsl.logic.named import COUNTING, NAMED, Voters

Combine = Callable[[CircuitBuilder, Voters], int]

_BY_PREFERENCE = ("unanimity", "any", "majority", "xor", "parity", "at_least", "exactly", "at_most")


class Side(NamedTuple):
    """True when the member votes this way."""

    member: int
    vote: bool

    def patterns(self, members: int) -> int:
        return sum(1 << pattern for pattern in range(2**members) if pattern >> self.member & 1 == self.vote)


@dataclass(frozen=True)
class Form:
    """A logic that is not yet built, because which members to flip is not yet known."""

    combine: Combine
    parts: tuple["Form | Side", ...] = ()
    negated: bool = False

    def sides(self) -> list[Side]:
        """One for each time that the written logic names a member."""
        return [side for part in self.parts for side in (part.sides() if isinstance(part, Form) else [part])]

    def build(self, circuit: CircuitBuilder, flipped: Sequence[bool]) -> int:
        inputs = []
        for part in self.parts:
            if isinstance(part, Form):
                inputs.append(part.build(circuit, flipped))
            else:
                vote = circuit.vote(part.member)
                inputs.append(vote if part.vote != flipped[part.member] else circuit.negation(vote))
        gate = self.combine(circuit, inputs)
        return circuit.negation(gate) if self.negated else gate


TRUE, FALSE = Form(CircuitBuilder.all_of), Form(CircuitBuilder.any_of)


@cache
def named_forms(flippable: tuple[bool, ...]) -> dict[int, Form]:
    """Each built-in logic on any of the members, by the patterns where it is true, simplest first.

    The simplest has the fewest members, then the fewest `not`s, the plainest name and the fewest flips.
    """
    members = len(flippable)
    everything = 2**2**members - 1
    forms = {0: FALSE, everything: TRUE}
    for size in range(1, members + 1):
        shapes, found = list(_shapes(size)), []
        for chosen, votes in product(combinations(range(members), size), product((True, False), repeat=size)):
            sides = tuple(map(Side, chosen, votes))
            flips = sum(not side.vote and flippable[side.member] for side in sides)
            nots = votes.count(False) - flips
            by_count = _patterns_by_count(sides, members)
            for rank, combine, counts in shapes:
                true = sum(by_count[count] for count in counts)
                found.append(((nots, rank, flips), true, Form(combine, sides)))
                found.append(((nots + 1, rank, flips), everything ^ true, Form(combine, sides, negated=True)))
        for _, true, form in sorted(found, key=lambda entry: entry[0]):
            forms.setdefault(true, form)
    return forms


def _shapes(size: int) -> Iterator[tuple[int, Combine, list[int]]]:
    """Each named logic of `size` voters: its rank, how to build it, and the counts of yes that satisfy it."""
    first_few_yes = np.arange(size)[:, None] < np.arange(size + 1)
    for rank, name in enumerate(_BY_PREFERENCE):
        variants = [NAMED[name]] if name in NAMED else [partial(_counting, name, k) for k in range(1, size)]
        for combine in variants:
            circuit = CircuitBuilder()
            logic = circuit.finish(combine(circuit, [circuit.vote(k) for k in range(size)]), size)
            yield rank, combine, np.flatnonzero(logic.decide(first_few_yes)).tolist()


def _counting(name: str, count: int, circuit: CircuitBuilder, voters: Voters) -> int:
    return COUNTING[name](circuit, count, voters)


def _patterns_by_count(sides: Sequence[Side], members: int) -> list[int]:
    """The patterns where none of the sides is true, those where one is, and so on."""
    by_count = [0] * (len(sides) + 1)
    for pattern in range(2**members):
        by_count[sum(pattern >> side.member & 1 == side.vote for side in sides)] |= 1 << pattern
    return by_count
