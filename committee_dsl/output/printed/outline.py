"""A logic as a checklist, a rule set, a rule list or a tree, with conditions in place of their members' names."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

from committee_dsl.common.words import counted, literal
from committee_dsl.logic.circuit import Band, Constant, Gate, Leaf, Logic, Not, Parity, Select, Vote
from committee_dsl.output.printed.logic import shape_of
from committee_dsl.output.printed.logic_words import amount
from committee_dsl.terms.formulas import Formula, opposite
from committee_dsl.terms.notation import Binding, ReaderNotation, Written


@dataclass(frozen=True)
class Line:
    text: str
    depth: int = 0
    bullet: bool = False


def is_tree(logic: Logic) -> bool:
    """Whether it only ever asks one member at a time, and goes on asking after some yes."""
    gates = logic.gates
    return not any(isinstance(gate, Band | Parity) for gate in gates) and any(
        isinstance(gate, Select) and not isinstance(gates[gate.then], Constant | Leaf) for gate in gates
    )


def leaf_count(logic: Logic) -> int:
    counts: list[int] = []
    for gate in logic.gates:
        counts.append(counts[gate.then] + counts[gate.otherwise] if isinstance(gate, Select) else 1)
    return counts[-1]


@dataclass(frozen=True)
class Outline:
    logic: Logic
    names: Sequence[str]
    conditions: Mapping[int, Formula]  # by member; the others go by name
    classes: Sequence[str]
    notation: ReaderNotation
    remarks: Sequence[str] = ()  # one to follow each class, such as its risk

    def lines(self, as_tree: bool) -> list[Line]:
        gates, last = self.logic.gates, len(self.logic.gates) - 1
        if label := self._leaf(last):
            return [Line(f"Always predict {label}.")]
        if not isinstance(root := gates[last], Select):
            return self._checklist(last)
        if (yes := self._leaf(root.then)) and (no := self._leaf(root.otherwise)):
            return self._checklist(root.condition, (no, yes))
        return list(self._tree(last, 0) if as_tree or is_tree(self.logic) else self._rule_list(last))

    def phrase(self, position: int, holds: bool = True) -> Written:
        """When a gate is true, or when it is false, on one line."""
        match gate := self.logic.gates[position]:
            case Vote(member) if member in self.conditions:
                condition = self.conditions[member]
                written = self.notation.test(condition if holds else opposite(condition))
                return written._replace(text=self.notation.inline(written.text))
            case Vote(member):
                return Written(f"{self.notation.prose(self.names[member])} votes {'yes' if holds else 'no'}")
            case Not(source):
                return self.phrase(source, not holds)
            case Constant(value):
                return Written("always" if value == holds else "never")
            case Band(inputs) if shape_of(gate) in ("any", "unanimity"):
                is_or = (shape_of(gate) == "any") == holds
                word, binding = (" or ", Binding.OR) if is_or else (" and ", Binding.AND)
                return Written(word.join(self.phrase(s, holds).at(Binding.NOT) for s in inputs), binding)
            case Select(condition, then, otherwise):
                test, yes, no = (
                    self.phrase(condition),
                    self.phrase(then, holds),
                    self.phrase(otherwise, holds),
                )
                return Written(
                    f"if {test.at(Binding.OR)} then {yes.at(Binding.OR)} else {no.text}", Binding.IF
                )
        heading, items = self._counted(gate)
        text = f"{heading}: {'; '.join(item.at(Binding.OR) for item in items)}"
        return Written(text, Binding.IF) if holds else Written(f"not ({text})", Binding.NOT)

    def _label(self, decision: int) -> str:
        return self.notation.prose(
            literal(self.classes[decision]) + (self.remarks[decision] if self.remarks else "")
        )

    def _leaf(self, position: int) -> str | None:
        match self.logic.gates[position]:
            case Constant(decision) | Leaf(decision):
                return self._label(decision)
        return None

    def _counted(self, gate: Gate) -> tuple[str, list[Written]]:
        """What a count asks of its items, and the items."""
        assert isinstance(gate, Band | Parity)
        items = [self.phrase(source) for source in gate.inputs]
        if isinstance(gate, Parity):
            return "an odd number of these hold", items
        if words := {"any": "any of these holds", "unanimity": "all of these hold"}.get(shape_of(gate)):
            return words, items
        if gate.high == 0:
            return "none of these holds", items
        count = amount(gate.low or None, gate.high if gate.high < gate.total else None)
        if gate.total == len(items):
            return f"{count} of these {'holds' if gate.high == 1 else 'hold'}", items
        return f"the points of those that hold add up to {count}", [
            Written(f"{item.at(Binding.OR)} ({counted(weight, 'point')})")
            for item, weight in zip(items, gate.weights, strict=True)
        ]

    def _checklist(self, position: int, labels: tuple[str, str] | None = None) -> list[Line]:
        no, yes = labels or (self._label(0), self._label(1))
        gate = self.logic.gates[position]
        if isinstance(gate, Not) and isinstance(self.logic.gates[gate.input], Band | Parity):
            return self._checklist(gate.input, (yes, no))
        if not isinstance(gate, Band | Parity):
            return [Line(f"Predict {yes} when {self.phrase(position).at(Binding.OR)}; otherwise {no}.")]
        heading, items = self._counted(gate)
        return [
            Line(f"Predict {yes} when {heading}:"),
            *(Line(item.text, 1, bullet=True) for item in items),
            Line(f"Otherwise predict {no}."),
        ]

    def _fork(self, position: int) -> tuple[int, int | str, int | str]:
        """The gate that is asked, and for yes and for no the next gate or the label."""
        if isinstance(gate := self.logic.gates[position], Select):
            then, otherwise = (self._leaf(branch) or branch for branch in (gate.then, gate.otherwise))
            return gate.condition, then, otherwise
        return position, self._label(1), self._label(0)

    def _rule_list(self, position: int | str) -> Iterator[Line]:
        opening = "If"
        while isinstance(position, int):
            asked, then, position = self._fork(position)
            question = f"{opening} {self.phrase(asked).at(Binding.OR)}"
            if isinstance(then, str):
                yield Line(f"{question}, predict {then}.")
            else:
                yield Line(f"{question}:")
                yield from self._tree(then, 1)
            opening = "Otherwise, if"
        yield Line(f"Otherwise predict {position}.")

    def _tree(self, position: int, depth: int) -> Iterator[Line]:
        asked, then, otherwise = self._fork(position)
        for holds, branch in ((True, then), (False, otherwise)):
            question = f"If {self.phrase(asked, holds).at(Binding.OR)}"
            if isinstance(branch, str):
                yield Line(f"{question}, predict {branch}.", depth)
            else:
                yield Line(f"{question}:", depth)
                yield from self._tree(branch, depth + 1)
