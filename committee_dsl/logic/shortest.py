"""The simplest logic that agrees with a learned truth table, put together from small ones that have a name.

A set of vote patterns is an `int` with bit `p` set for each pattern `p` of `vote_patterns` that it holds.
`yes` and `no` are the sets that must be decided each way.
"""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cache, partial
from itertools import combinations, product
from typing import NamedTuple

import numpy as np

from committee_dsl.logic.circuit import CircuitBuilder, Logic, vote_patterns
from committee_dsl.logic.named import COUNTING, NAMED, Voters

Combine = Callable[[CircuitBuilder, Voters], int]

_BY_PREFERENCE = ("unanimity", "any", "majority", "xor", "parity", "at_least", "exactly", "at_most")

MAX_MEMBERS = 5
_HEAVIEST = 5  # no weighted vote of five members needs a larger weight
_LONGEST = 12  # a formula that names members more often than this is no easier to read than the table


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
def _named_forms(flippable: tuple[bool, ...]) -> dict[int, Form]:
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


def shortest_logic(
    table: Sequence[bool | None], members: int, flippable: Sequence[bool]
) -> tuple[Logic, tuple[bool, ...]]:
    """A resolved logic, and the members whose votes must be negated for it to agree with the table.

    `table[p]` is the decision on pattern `p` of `vote_patterns`, or None where either will do. A named logic
    comes first, then a weighted vote, then a decision list or an and/or formula, and last a table.
    """
    if not 1 <= members <= MAX_MEMBERS or len(table) != 2**members or len(flippable) != members:
        raise ValueError(
            f"expected 1 to {MAX_MEMBERS} members, a flag for each, and a decision for each pattern"
        )
    yes = sum(1 << p for p, decision in enumerate(table) if decision)
    no = sum(1 << p for p, decision in enumerate(table) if decision is not None and not decision)
    named = _named_forms(tuple(map(bool, flippable)))
    form = _named(yes, no, named) or _weighted_vote(yes, no, members) or _formula(yes, no, members, named)
    flipped = (False,) * members
    if form:
        sides = form.sides()
        flipped = tuple(
            bool(flippable[k]) and sides.count(Side(k, False)) > sides.count(Side(k, True))
            for k in range(members)
        )
    circuit = CircuitBuilder()
    output = (form or _table(yes, no, members)).build(circuit, flipped)
    return circuit.finish(output, members), flipped


def _named(yes: int, no: int, named: Mapping[int, Form]) -> Form | None:
    known = yes | no
    return next((form for true, form in named.items() if true & known == yes), None)


def _weighted_vote(yes: int, no: int, members: int) -> Form | None:
    """The one with the fewest members, and then the lightest weights."""
    weights = np.indices((2 * _HEAVIEST + 1,) * members, dtype=np.int8).reshape(members, -1) - _HEAVIEST
    lowest_yes, highest_no = np.full(weights.shape[1], 127, np.int8), np.full(weights.shape[1], -128, np.int8)
    for pattern, votes in enumerate(vote_patterns(members).T):
        tally = weights[votes].sum(axis=0, dtype=np.int8)
        if yes >> pattern & 1:
            np.minimum(lowest_yes, tally, out=lowest_yes)
        elif no >> pattern & 1:
            np.maximum(highest_no, tally, out=highest_no)
    fitting = np.flatnonzero(lowest_yes > highest_no)
    if not len(fitting):
        return None
    sizes = np.abs(weights[:, fitting])
    best = fitting[np.lexsort((sizes.sum(axis=0), np.count_nonzero(sizes, axis=0)))[0]]
    terms = [(k, int(w)) for k, w in enumerate(weights[:, best]) if w]
    terms.sort(key=lambda term: -abs(term[1]))
    # A negative weight on a yes is a positive one on a no, with the threshold raised to match.
    threshold = int(lowest_yes[best]) - sum(weight for _, weight in terms if weight < 0)
    points = [abs(weight) for _, weight in terms]
    return Form(
        lambda circuit, inputs: circuit.band(zip(inputs, points, strict=True), low=threshold),
        tuple(Side(member, weight > 0) for member, weight in terms),
    )


def _formula(yes: int, no: int, members: int, named: Mapping[int, Form]) -> Form | None:
    everything = 2**2**members - 1
    options = []
    if terms := _cover(yes, {true: form for true, form in named.items() if not true & no}):
        options.append(Form(CircuitBuilder.any_of, terms))
    if terms := _cover(no, {everything ^ true: form for true, form in named.items() if true & yes == yes}):
        options.append(Form(CircuitBuilder.all_of, terms))
    if listed := _decision_list(yes, no, members, named):
        options.append(listed)
    return min((form for form in options if _length(form) <= _LONGEST), key=_length, default=None)


def _length(form: Form) -> int:
    return len(form.sides())


def _cover(wanted: int, forms: Mapping[int, Form]) -> tuple[Form, ...] | None:
    """The shortest choice of forms whose sets together hold `wanted`. The forms come shortest first."""
    useful: list[tuple[int, int, Form]] = []
    for patterns, form in forms.items():
        if (held := patterns & wanted) and all(held & ~earlier for earlier, _, _ in useful):
            useful.append((held, _length(form), form))

    @cache
    def within(left: int, budget: int) -> tuple[Form, ...] | None:
        if not left:
            return ()
        lowest = left & -left
        for held, length, form in useful:
            if length > budget:
                break
            if held & lowest and (rest := within(left & ~held, budget - length)) is not None:
                return form, *rest
        return None

    found = next(filter(None, (within(wanted, budget) for budget in range(_LONGEST + 1))), None)
    return found and tuple(sorted(found, key=lambda form: [side.member for side in form.sides()]))


def _decision_list(yes: int, no: int, members: int, named: Mapping[int, Form]) -> Form | None:
    """The shortest chain of `if`s in which each asks one member and then applies a named logic."""
    sides = {side: side.patterns(members) for k in range(members) for side in (Side(k, True), Side(k, False))}

    @cache
    def leaf(among: int) -> Form | None:
        return _named(yes & among, no & among, named)

    @cache
    def shortest(among: int) -> Form | None:
        if form := leaf(among):
            return form
        options = [
            _branch(side, then, otherwise)
            for side, taken in sides.items()
            if among & taken and among & ~taken
            if (then := leaf(among & taken)) and (otherwise := shortest(among & ~taken))
        ]
        return min(options, key=_length, default=None)

    return shortest(yes | no)


def _branch(side: Side, then: Form, otherwise: Form) -> Form:
    if then is TRUE:
        return Form(CircuitBuilder.any_of, (side, otherwise))
    if then is FALSE:
        return Form(CircuitBuilder.all_of, (Side(side.member, not side.vote), otherwise))
    return Form(lambda circuit, inputs: circuit.select(*inputs), (side, then, otherwise))


def _table(yes: int, no: int, members: int) -> Form:
    """Lists the patterns of the rarer decision."""
    negated = no.bit_count() < yes.bit_count()
    listed = no if negated else yes
    patterns = sorted(v for p, v in enumerate(vote_patterns(members).T.tolist()) if listed >> p & 1)
    rows = (Form(CircuitBuilder.all_of, tuple(map(Side, range(members), votes))) for votes in patterns)
    return Form(CircuitBuilder.any_of, tuple(rows), negated)
