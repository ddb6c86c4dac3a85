"""What the exports compute beyond a spec's formulas, and the one writer of it. An export supplies its spellings."""

from abc import abstractmethod
from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from math import copysign, isinf
from typing import ClassVar, Literal

from committee_dsl.common.words import exact
from committee_dsl.encoding.labels import Label
from committee_dsl.terms.column import Column
from committee_dsl.terms.formulas import Cell, Formula, Number, Operation, Operator, is_condition
from committee_dsl.terms.notation import Binding, Notation, Written
from committee_dsl.terms.term import Term

Function = Literal["logistic", "parity"]

_INFINITY = 1e100  # stands for it in SQL and in a workbook, which have none
_DEEPEST = 6  # steps written within one another; parsers refuse deep nesting


@dataclass(frozen=True)
class Sum:
    """Added from the left, the constant last, so that it rounds as in `predict`."""

    terms: Sequence[tuple[float, Formula]]
    constant: float = 0.0
    member: str = ""  # whose total it is

    @classmethod
    def of(cls, weights: Mapping[Term, float], constant: float = 0.0, member: str = "") -> "Sum":
        return cls([(weight, term.formula) for term, weight in weights.items()], constant, member)


@dataclass(frozen=True)
class Join:
    word: Literal["and", "or"]
    conditions: Sequence[Formula]


@dataclass(frozen=True)
class Cases:
    branches: Sequence[tuple[Formula, Formula]]  # a condition and its value; the first that holds counts
    otherwise: Formula


@dataclass(frozen=True)
class Call:
    function: Function
    operand: Formula


@dataclass(frozen=True)
class Among:
    operand: Formula
    numbers: Sequence[int]


@dataclass(frozen=True)
class Text:
    value: Label


Value = Formula | Sum | Join | Cases | Call | Among | Text


class Step(Cell, frozen=True):
    """A working column. It is computed once and named if it is used twice, and otherwise written in place."""

    value: Value

    def __eq__(self, other: object) -> bool:
        return self is other

    def __hash__(self) -> int:
        return id(self)

    @property
    def name(self) -> str:
        return self.column


def step(value: Value, name: str = "step") -> Step:
    return Step(name, value)


def text(value: Label) -> Step:
    return step(Text(value))


def member_of(value: Value) -> str:
    """Whose total it is, if anyone's."""
    return value.member if isinstance(value, Sum) else ""


def is_test(value: Value) -> bool:
    if isinstance(value, Step):
        return is_test(value.value)
    return isinstance(value, Join | Among) or (isinstance(value, Formula) and is_condition(value))


class Code(Notation):
    functions: ClassVar[Mapping[Function, str]]  # templates

    def __init__(self, columns: Iterable[Column]) -> None:
        self.columns = {column.name: column for column in columns}
        self.names: dict[Step, str] = {}  # of the steps that are stored

    @abstractmethod
    def label(self, value: Label) -> str: ...

    @abstractmethod
    def reference(self, step: Step) -> Written: ...

    @abstractmethod
    def cases(self, branches: Sequence[tuple[str, str]], otherwise: str) -> str: ...

    def digits(self, value: float) -> str:
        return exact(value)

    def literal(self, value: float) -> str:
        return self.digits(copysign(_INFINITY, value) if isinf(value) else value)

    def store(self, outputs: Iterable[Formula], named: Collection[Formula] = ()) -> list[Step]:
        """Names the members' totals, the steps that are used twice and those `named`. Inputs come first."""
        uses = Counter(used for output in outputs for used in self.steps_in(output))
        depths: dict[Step, int] = {}
        stored: list[Step] = []
        order = self.in_order(list(uses))
        uses.update(used for own in order for used in self.steps_in(own.value))
        for own in order:
            depth = 1 + max((depths[used] for used in self.steps_in(own.value)), default=0)
            is_short = isinstance(own.value, Text | Number) or own.value in stored
            is_shared = uses[own] > 1 and not is_short
            if member_of(own.value) or is_shared or depth > _DEEPEST or own in named:
                stored.append(own)
                depth = 0
            depths[own] = depth
        alike, seen = Counter(own.name for own in stored), Counter[str]()
        for own in stored:
            seen[own.name] += 1
            self.names[own] = f"{own.name}_{seen[own.name]}" if alike[own.name] > 1 else own.name
        return stored

    def in_order(self, steps: Iterable[Step]) -> list[Step]:
        """These and all that they use, inputs first."""
        done: dict[Step, None] = {}

        def visit(own: Step) -> None:
            if own not in done:
                for used in self.steps_in(own.value):
                    visit(used)
                done[own] = None

        for own in steps:
            visit(own)
        return list(done)

    def steps_in(self, value: Value) -> Iterator[Step]:
        """Those that it mentions, each as often as this notation writes it."""
        if isinstance(value, Step):
            yield value
        for operand in self.operands(value):
            yield from self.steps_in(operand)

    def operands(self, value: Value) -> Sequence[Formula]:
        match value:
            case Operation(operator, operands):
                return operands * max(self.templates.get(operator, "").count("{0}"), 1)
            case Call(function, operand):
                return [operand] * max(self.functions[function].count("{0}"), 1)
            case Sum(terms):
                return [formula for _, formula in terms]
            case Cases(branches, otherwise):
                return [*(formula for branch in branches for formula in branch), otherwise]
            case Among(operand):
                return [operand]
            case Join(_, parts):
                return parts
        return ()

    def write(self, formula: Formula) -> Written:
        if isinstance(formula, Step):
            return self.reference(formula) if formula in self.names else self.value(formula)
        return super().write(formula)

    def value(self, own: Step) -> Written:
        match value := own.value:
            case Sum():
                return self.sum(value)
            case Join(word, conditions):
                return self.joined(word, conditions)
            case Cases(branches, otherwise):
                written = [(self.condition(test).text, self.number(then).text) for test, then in branches]
                return Written(self.cases(written, self.number(otherwise).text))
            case Call(function, operand):
                argument = self.number(operand).at(Binding.ATOM)
                return Written(self.functions[function].format(argument), Binding.PRODUCT)
            case Among(operand, numbers):
                listing = ", ".join(map(str, numbers))
                return Written(f"{self.number(operand).text} IN ({listing})", Binding.COMPARISON)
            case Text(label):
                return Written(self.label(label))
        return self.write(value)

    def joined(self, word: Operator, conditions: Sequence[Formula]) -> Written:
        joint = self.templates.get(word, f"{{}} {word} {{}}").format("", "")
        binding = Binding.AND if word == "and" else Binding.OR
        return Written(joint.join(self.condition(part).at(Binding.NOT) for part in conditions), binding)

    def sum(self, total: Sum) -> Written:
        return Written(" ".join(self.sum_terms(total)), Binding.SUM)

    def sum_terms(self, total: Sum) -> list[str]:
        sizes = [(weight, self.product(abs(weight), formula)) for weight, formula in total.terms]
        return self.signed(sizes, total.constant)
