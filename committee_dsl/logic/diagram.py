"""A logic as a reduced ordered decision diagram.

The diagram is canonical, so it answers exactly what a table of 2^K patterns would (is the logic constant,
does a member matter, can two members swap) at a size near K^2 for counting logics. The search walks it too.
"""

from collections.abc import Callable, Collection, Mapping, Sequence
from functools import cache
from itertools import accumulate

from committee_dsl.logic.circuit import (
    Band,
    Choice,
    Constant,
    Leaf,
    Logic,
    Not,
    Parity,
    Select,
    Vote,
    inputs_of,
)

Node = tuple[int, int, int]

FALSE, TRUE = 0, 1
MAX_STEPS = 200_000
MAX_CHOICES = 128  # each variable is one level of recursion


class TooIntricateError(Exception):
    """The logic has more than `MAX_CHOICES` choices, or takes more than `MAX_STEPS` steps to analyse."""


class Diagram:
    """A node is (variable, node if false, node if true), and the first `terminals` numbers end a path.

    Of two classes, the terminals are false and true, and the variables are the members and then the choices.
    Of several, the terminals are the classes and then the choices.
    """

    def __init__(self, logic: Logic) -> None:
        if logic.choices > MAX_CHOICES:
            raise TooIntricateError
        self._logic = logic
        self._variables = _in_order_of_use(logic)
        last = len(self._variables)
        self.terminals = 2 if logic.classes == 2 else logic.classes + logic.choices
        self._nodes = [(last, end, end) for end in range(self.terminals)]  # by level, not by variable
        self._numbers: dict[tuple[int, int, int], int] = {}
        self._selected: dict[tuple[int, int, int], int] = {}
        self._steps_left: float = MAX_STEPS
        self.root = self._build()
        self._steps_left = float("inf")  # questions cost at most a product of sizes that were accepted

    @property
    def constant(self) -> bool | None:
        """The decision, if it is the same for all votes."""
        return self.root == TRUE if self.root < self.terminals else None

    def deciding_members(self) -> set[int]:
        """The members whose vote can change the decision."""
        return {variable for variable, _, _ in self.nodes() if variable < self._logic.members}

    def nodes(self) -> list[Node]:
        """The nodes under the root, children first and numbered from `terminals`; the last is the root."""
        reached = {self.root}
        for node in range(self.root, self.terminals - 1, -1):
            if node in reached:
                reached.update(self._nodes[node][1:])
        number = {old: new for new, old in enumerate(sorted(reached | {*range(self.terminals)}))}
        inner = (self._nodes[old] for old in number if old >= self.terminals)
        return [(self._variables[level], number[no], number[yes]) for level, no, yes in inner]

    def resolved(self, choices: Sequence[int] = ()) -> tuple[list[Node], int]:
        """The nodes once the choices are made, numbered from the count of classes, and the root."""
        members, classes = self._logic.members, self._logic.classes
        kept: list[Node] = []
        number = [*range(classes), *map(int, choices)][: self.terminals]
        for variable, no, yes in self.nodes():
            if variable >= members:
                number.append(number[yes if choices[variable - members] else no])
            elif number[no] == number[yes]:
                number.append(number[no])
            else:
                number.append(classes + len(kept))
                kept.append((variable, number[no], number[yes]))
        return kept, number[self.root if self.root < self.terminals else -1]

    def can_swap(self, first: int, second: int) -> bool:
        """Whether exchanging the votes of two members never changes the decision."""
        return self._given({first: True, second: False}) == self._given({first: False, second: True})

    def directions(self, member: int, choices: Sequence[int] = ()) -> tuple[bool, bool]:
        """Whether the member's yes never lowers the decision, and whether it never raises it."""
        made = dict(enumerate(map(bool, choices), start=self._logic.members))
        if_no, if_yes = (self._given(made | {member: vote}) for vote in (False, True))
        levels = [*range(self._logic.classes), *choices]
        return self._never_above(if_no, if_yes, levels), self._never_above(if_yes, if_no, levels)

    def bias_directions(self, movable: Collection[int]) -> list[int] | None:
        """By member: 1 if its yes favours the positive class, -1 if it opposes it, 0 if it is idle or may not move.

        None if some movable member's yes can count either way.
        """
        ways = [self.directions(k) if k in movable else (True, True) for k in range(self._logic.members)]
        return [favours - opposes for favours, opposes in ways] if all(map(any, ways)) else None

    def _never_above(self, first: int, second: int, levels: Sequence[int]) -> bool:
        """Whether one node never leads to a higher class than another. `levels` is by terminal."""

        @cache
        def holds(*pair: int) -> bool:
            if max(pair) < self.terminals:
                return levels[pair[0]] <= levels[pair[1]]
            return all(map(holds, *self._halves(pair)[1]))

        return holds(first, second)

    def _halves(self, nodes: Sequence[int]) -> tuple[int, list[tuple[int, ...]]]:
        """The first level that these nodes test, and where each of them goes on its no and on its yes."""
        level = min(self._nodes[node][0] for node in nodes)
        return level, [self._nodes[n][1:] if self._nodes[n][0] == level else (n, n) for n in nodes]

    def _given(self, values: Mapping[int, bool]) -> int:
        @cache
        def restricted(node: int) -> int:
            if node < self.terminals:
                return node
            level, no, yes = self._nodes[node]
            value = values.get(self._variables[level])
            if value is None:
                return self._node(level, restricted(no), restricted(yes))
            return restricted(yes if value else no)

        return restricted(self.root)

    def _build(self) -> int:
        built: list[int] = []
        for gate in self._logic.gates:
            inputs = [built[source] for source in inputs_of(gate)]
            match gate:
                case Constant():
                    node = int(gate.value)
                case Leaf():
                    node = gate.decision
                case Choice() if self._logic.classes > 2:
                    node = self._logic.classes + gate.index
                case Vote() | Choice():
                    node = self._node(self._variables.index(_variable(gate, self._logic)), FALSE, TRUE)
                case Not():
                    node = self._select(inputs[0], FALSE, TRUE)
                case Select():
                    node = self._select(*inputs)
                case Parity():
                    node = self._tally(inputs, lambda _, odd, vote: odd ^ vote, lambda odd: odd == 1)
                case Band():
                    node = self._band(gate, inputs)
            built.append(node)
        return built[-1]

    def _band(self, gate: Band, inputs: list[int]) -> int:
        total = gate.total
        to_come = [total - counted for counted in accumulate(gate.weights)]
        failed, passed = -1, -2

        def advance(index: int, tally: int, vote: bool) -> int:
            if tally < 0:
                return tally
            tally += gate.weights[index] * vote
            if tally > gate.high or tally + to_come[index] < gate.low:
                return failed
            return passed if gate.low <= tally and tally + to_come[index] <= gate.high else tally

        return self._tally(inputs, advance, lambda tally: tally == passed)

    def _tally(
        self, inputs: list[int], advance: Callable[[int, int, bool], int], accepts: Callable[[int], bool]
    ) -> int:
        """The node of an automaton that starts in state 0 and reads the inputs in turn."""
        layers = [{0}]
        for index in range(len(inputs)):
            self._spend(len(layers[-1]))
            layers.append({advance(index, state, vote) for state in layers[-1] for vote in (False, True)})
        nodes = {state: int(accepts(state)) for state in layers.pop()}
        for index, layer in reversed(list(enumerate(layers))):
            nodes = {
                s: self._select(
                    inputs[index], nodes[advance(index, s, True)], nodes[advance(index, s, False)]
                )
                for s in layer
            }
        return nodes[0]

    def _select(self, condition: int, then: int, otherwise: int) -> int:
        if condition == TRUE or then == otherwise:
            return then
        if condition == FALSE:
            return otherwise
        key = condition, then, otherwise
        if key not in self._selected:
            self._spend(1)
            level, halves = self._halves(key)
            no, yes = (self._select(*half) for half in zip(*halves, strict=True))
            self._selected[key] = self._node(level, no, yes)
        return self._selected[key]

    def _node(self, level: int, no: int, yes: int) -> int:
        if no == yes:
            return no
        node = level, no, yes
        if node not in self._numbers:
            self._numbers[node] = len(self._nodes)
            self._nodes.append(node)
        return self._numbers[node]

    def _spend(self, steps: int) -> None:
        self._steps_left -= steps
        if self._steps_left < 0:
            raise TooIntricateError


def _variable(gate: Vote | Choice, logic: Logic) -> int:
    return gate.member if isinstance(gate, Vote) else logic.members + gate.index


def _in_order_of_use(logic: Logic) -> list[int]:
    """Variables as a reader meets them. Those used together stay close, which keeps the diagram small."""
    variables, seen, pending = [], set(), [len(logic.gates) - 1]
    while pending:
        position = pending.pop()
        if position not in seen:
            seen.add(position)
            gate = logic.gates[position]
            if isinstance(gate, Vote | Choice):
                variables.append(_variable(gate, logic))
            pending.extend(reversed(inputs_of(gate)))
    return variables
