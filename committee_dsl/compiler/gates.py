"""Rows that make a logic's gates take the values that are asked of them.

Only implications are written: `guard = 1` forces a gate to a value. So a gate is lowered just in the directions
in which it is needed, and a monotone logic takes one big-M row for each vote.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from committee_dsl.common.arrays import Bools, Floats
from committee_dsl.compiler.lowered import StartBuilder
from committee_dsl.logic.circuit import Band, Choice, Constant, Logic, Not, Parity, Select, Vote, accepting
from committee_dsl.mip.builder import Linear
from committee_dsl.problem.problem import Candidate


@dataclass(frozen=True)
class Guard:
    """A 0/1 expression for each case. One that is `outright` is 1 only where the case counts as right."""

    active: Linear
    value: Callable[[Candidate], Bools]
    outright: bool = False


class Gates:
    """A logic over `count` cases, taken as true where its decision is `accepted`, as each of `choices` says of its own.

    `force_vote(name, member, vote, guard)` writes the rows of one vote.
    """

    def __init__(
        self,
        builder: StartBuilder,
        logic: Logic,
        accepted: Sequence[bool] | Bools,
        choices: Sequence[Linear],
        name: str,
        count: int,
        votes: Callable[[Candidate], Bools],
        force_vote: Callable[[str, int, bool, Guard], None],
    ) -> None:
        self._builder, self._name, self._count = builder, name, count
        self._logic, self._accepted, self._choices = accepting(logic, accepted), accepted, choices
        self._votes, self._force_vote = votes, force_vote
        self._switches: dict[int, Linear] = {}
        self._forced: set[tuple[int, bool]] = set()
        self._uses: dict[str, int] = {}

    def force(self, position: int, value: bool, guard: Guard) -> None:
        match gate := self._logic.gates[position]:
            case Vote():
                self._force_vote(
                    self._fresh(f"{'yes' if value else 'no'}{gate.member + 1}"), gate.member, value, guard
                )
            case Not():
                self.force(gate.input, not value, guard)
            case Constant() | Choice():
                self._rows("choice", self.literal(position, value) - guard.active)
            case Band() if value:
                self._at_least(gate, True, gate.low, guard)
                self._at_least(gate, False, gate.total - gate.high, guard)
            case Band():
                self._outside(gate, guard)
            case Select():
                for taken, branch in ((True, gate.then), (False, gate.otherwise)):
                    escapes = self.literal(gate.condition, not taken) + self.literal(branch, value)
                    self._rows("if", escapes - guard.active)
            case Parity():
                self._parity(gate, value, guard)

    def literal(self, position: int, value: bool) -> Linear:
        """A 0/1 expression that is 1 only where the gate has this value."""
        match gate := self._logic.gates[position]:
            case Constant():
                return Linear((), float(gate.value == value))
            case Choice():
                return self._choices[gate.index] if value else 1 - self._choices[gate.index]
            case Not():
                return self.literal(gate.input, not value)
        if position not in self._switches:
            name = f"z{gate.member + 1}" if isinstance(gate, Vote) else "gate"
            self._switches[position] = self._switch(name, lambda candidate: self._truth(position, candidate))
        literal = self._switches[position] if value else 1 - self._switches[position]
        if (position, value) not in self._forced:
            self._forced.add((position, value))
            self.force(
                position, value, Guard(literal, lambda candidate: self._truth(position, candidate) == value)
            )
        return literal

    def _at_least(self, gate: Band, value: bool, need: int, guard: Guard) -> None:
        """Inputs that weigh at least `need` have this value."""
        if need == gate.total:
            for source in gate.inputs:
                if self._is_vote(source):
                    self.force(source, value, guard)  # so the vote needs no variable of its own
                else:
                    self._rows("all", self.literal(source, value) - guard.active)
        elif need > 0:
            weighted = zip(gate.inputs, gate.weights, strict=True)
            count = Linear.total(
                min(weight, need) * self.literal(source, value) for source, weight in weighted
            )
            self._rows("count", count - need * guard.active)

    def _outside(self, gate: Band, guard: Guard) -> None:
        below, above = guard, guard
        if gate.low > 0 and gate.high < gate.total:

            def is_above(candidate: Candidate) -> Bools:
                return guard.value(candidate) & (
                    self._tally(gate.inputs, gate.weights, candidate) > gate.high
                )

            above = Guard(self._switch("y", is_above), is_above, guard.outright)
            below = Guard(
                guard.active - above.active, lambda c: guard.value(c) & ~is_above(c), guard.outright
            )
            self._rows("side", below.active)
        if gate.low > 0:
            self._at_least(gate, False, gate.total - gate.low + 1, below)
        if gate.high < gate.total:
            self._at_least(gate, True, gate.high + 1, above)

    def _parity(self, gate: Parity, value: bool, guard: Guard) -> None:
        for source in gate.inputs:
            self.literal(source, False)
        count = Linear.total(self.literal(source, True) for source in gate.inputs)
        pairs = self._builder.variables(
            self._fresh("pairs"), (self._count,), 0, len(gate.inputs) // 2, integer=True
        )
        self._builder.starts_at(pairs, lambda c: self._tally(gate.inputs, [1] * len(gate.inputs), c) // 2)
        odd = count - 2 * Linear.of(pairs)
        self._builder.rows(self._fresh("remainder"), odd, 0, 1)
        self._rows("parity", (odd if value else 1 - odd) - guard.active)

    def _is_vote(self, position: int) -> bool:
        gate = self._logic.gates[position]
        return isinstance(self._logic.gates[gate.input] if isinstance(gate, Not) else gate, Vote)

    def _truth(self, position: int, candidate: Candidate) -> Bools:
        upto = Logic(self._logic.members, self._logic.choices, self._logic.gates[: position + 1])
        return upto.decide(self._votes(candidate), [self._accepted[int(own)] for own in candidate.choices])

    def _tally(self, inputs: Sequence[int], weights: Sequence[int], candidate: Candidate) -> Floats:
        tally: Floats = np.array(weights) @ np.array([self._truth(source, candidate) for source in inputs])
        return tally

    def _switch(self, kind: str, value: Callable[[Candidate], Bools]) -> Linear:
        return self._builder.switches(self._fresh(kind), (self._count,), value)

    def _rows(self, kind: str, at_least_zero: Linear) -> None:
        self._builder.rows(self._fresh(kind), at_least_zero + np.zeros(self._count), lower=0)

    def _fresh(self, kind: str) -> str:
        self._uses[kind] = self._uses.get(kind, 0) + 1
        return f"{self._name}_{kind}" + (f"_v{self._uses[kind]}" if self._uses[kind] > 1 else "")
