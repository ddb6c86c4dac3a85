"""What every dialect of SQL shares: the spellings, and a query with a `WITH` clause for each round of steps."""

from abc import abstractmethod
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import ClassVar

from committee_dsl.common.words import literal, visible
from committee_dsl.encoding.labels import Label
from committee_dsl.errors import InputError
from committee_dsl.output.export.calculation import Calculation, refusals
from committee_dsl.output.export.steps import Cases, Code, Function, Step, Sum, Value, is_test
from committee_dsl.terms.column import Column
from committee_dsl.terms.encoding import Encoding
from committee_dsl.terms.formulas import Formula, Number, Operator
from committee_dsl.terms.notation import Binding, Written

_BREAK = "\0"  # a line break of the layout, as against one within a string, which must not be indented
_LONGEST_RUN = 200  # databases refuse an expression that is 1,000 operators deep
_MOST_COPIES = 300  # of steps, that a planner may make by writing each one into its uses


def enclosed(text: str, quote: str = "'") -> str:
    """A string, or with a double quote a name, as standard SQL writes it."""
    if "\0" in text:
        raise InputError(f"{literal(text)} holds a NUL character, which SQL cannot state")
    return quote + text.replace(quote, quote * 2) + quote


def _block(lines: Iterable[str]) -> str:
    return "".join(_BREAK + line for line in lines).replace(_BREAK, _BREAK + "  ") + _BREAK


def stacked(terms: Sequence[str], joint: str, comment: str = "") -> str:
    """In brackets, with a line for each term. All but the first begin with their operator."""
    if len(terms) > _LONGEST_RUN:
        runs = (terms[at : at + _LONGEST_RUN] for at in range(0, len(terms), _LONGEST_RUN))
        first, *others = (stacked([run[0].removeprefix(f"{joint} "), *run[1:]], joint) for run in runs)
        terms = [first, *(f"{joint} {other}" for other in others)]
    return f"({_block([f'-- {visible(comment)}', *terms] if comment else terms)})"


def as_double(value: str) -> str:
    return f"CAST({value} AS DOUBLE PRECISION)"


class SqlCode(Code):
    templates: ClassVar[Mapping[Operator, str]] = {
        "and": "{} AND {}",
        "or": "{} OR {}",
        "not": "NOT {}",
        "==": "{} = {}",
        "!=": "{} <> {}",
        "log": "LN({})",
        "abs": "ABS({})",
        "min": "LEAST({}, {})",
        "max": "GREATEST({}, {})",
    }
    functions: ClassVar[Mapping[Function, str]] = {
        # PostgreSQL raises an error where EXP overflows or underflows.
        "logistic": "1 / (1 + EXP(-GREATEST(LEAST({}, 700), -700)))",
        "parity": "{} % 2",
    }
    alias = " AS t"
    prefix = "cmt_"  # keeps a working column apart from the table's own
    # Before and within a clause, to keep a planner from merging it with the next.
    fence = ("MATERIALIZED ", "")

    @abstractmethod
    def cell_number(self, column: Column) -> str:
        """NULL if the cell is missing."""

    def name(self, name: str) -> str:
        return enclosed(name, '"')

    def column(self, name: str) -> Written:
        column = self.columns[name]
        value = self.cell_number(column)
        return Written(value if column.fill is None else f"COALESCE({value}, {self.literal(column.fill)})")

    def without_codes(self, value: str, column: Column) -> str:
        for code in column.codes:
            value = f"NULLIF({value}, {self.literal(float(code))})"
        return value

    def label(self, value: Label) -> str:
        return enclosed(value) if isinstance(value, str) else repr(value).upper()

    def reference(self, step: Step) -> Written:
        name = f"t.{self.prefix}{self.names[step]}"
        return Written(f"{name} = 1", Binding.COMPARISON) if is_test(step) else Written(name)

    def cases(self, branches: Sequence[tuple[str, str]], otherwise: str) -> str:
        return f"CASE {''.join(f'WHEN {test} THEN {value} ' for test, value in branches)}ELSE {otherwise} END"

    def one_or_zero(self, condition: str) -> str:
        return self.cases([(condition, self.literal(1))], self.literal(0))

    def product(self, size: float, formula: Formula) -> str:
        if not is_test(formula):
            return super().product(size, formula)
        return self.cases([(self.write(formula).text, self.literal(size))], self.literal(0))

    def refusals(self, inputs: Encoding) -> list[str]:
        return [self.write(test).text for test, _ in refusals(inputs)]

    def finished(self, expression: str) -> str:
        """A whole expression as the database spells it."""
        return expression

    def readings(self) -> list[str]:
        """Working columns that hold the cells as they are read, once all that uses them is written."""
        return []

    def total_lines(self, total: Sum) -> list[str]:
        return self.sum_terms(total)

    def planned(self, calculation: Calculation, outputs: dict[str, Formula]) -> list[Step]:
        """The steps that get working columns. A dialect may restate an output so that it needs none."""
        return self.store(outputs.values())

    def query(self, calculation: Calculation, outputs: dict[str, Formula], table: str) -> str:
        """The rows of `table` with any working columns and the outputs, which are NULL on a refused row."""
        if not all(parts := table.split(".")):
            raise InputError(f'"{table}" is not the name of a table')
        source = ".".join(self.finished(self.name(part)) for part in parts)
        stored = self.planned(calculation, outputs)
        refused = [self.finished(test) for test in dict.fromkeys(self.refusals(calculation.model.inputs))]
        rounds: dict[int, list[str]] = {}
        if refused and stored:
            flag = _cases([(test, "1") for test in refused], "0")
            rounds[0], refused = [f"{flag} AS {self.prefix}refused"], [f"t.{self.prefix}refused = 1"]
        depth: dict[Step, int] = {}
        copies: dict[Step, int] = {}
        for step in stored:
            used = list(self._stored_in(step.value))
            depth[step] = 1 + max((depth[other] for other in used), default=0)
            copies[step] = 1 + sum(copies[other] for other in used)
            value = self._laid_out(step, refused if self._reads_cells(step.value) else [])
            rounds.setdefault(depth[step], []).append(f"{value} AS {self.prefix}{self.names[step]}")
        before, within = self.fence if max(copies.values(), default=0) > _MOST_COPIES else ("", "")
        results = [
            f"{self._laid_out(Step(name, value), refused)} AS "
            + (name if name.isalpha() else self.finished(enclosed(name, '"')))
            for name, value in outputs.items()
        ]
        if readings := self.readings():
            rounds[-1] = readings
        clauses = []
        for number, (_, columns) in enumerate(sorted(rounds.items()), start=1):
            clause = _block([self._select(columns, source) + within])
            source = f"{self.prefix}step_{number}"
            clauses.append(f"{source} AS {before}({clause})")
        opening = f"WITH {f',{_BREAK}'.join(clauses)}{_BREAK}" if clauses else ""
        return f"{opening}{self._select(results, source)};\n".replace(_BREAK, "\n")

    def _select(self, columns: Sequence[str], source: str) -> str:
        *others, last = columns
        return f"SELECT t.*,{_block([*(f'{column},' for column in others), last])}FROM {source}{self.alias}"

    def _laid_out(self, step: Step, refused: Sequence[str]) -> str:
        """With a line for each term or case."""
        while isinstance(step.value, Step) and step.value not in self.names:
            step = step.value
        branches = [(test, "NULL") for test in refused]
        match value := step.value:
            case Sum():
                otherwise = stacked(self.total_lines(value), "+", value.member)
            case Cases():
                branches += [
                    (self.finished(self.condition(test).text), self.finished(self.number(then).text))
                    for test, then in value.branches
                ]
                otherwise = self.finished(self.number(value.otherwise).text)
            case _:
                written = self.value(step).text
                otherwise = self.finished(self.one_or_zero(written) if is_test(step) else written)
        return _cases(branches, otherwise) if branches else otherwise

    def _stored_in(self, value: Value) -> Iterator[Step]:
        for step in self.steps_in(value):
            yield from [step] if step in self.names else self._stored_in(step.value)

    def _reads_cells(self, value: Value) -> bool:
        """Only such a step can fail on a refused row."""
        if isinstance(value, Step):
            return value not in self.names and self._reads_cells(value.value)
        if operands := self.operands(value):
            return any(map(self._reads_cells, operands))
        return isinstance(value, Formula) and not isinstance(value, Number)


def _cases(branches: Sequence[tuple[str, str]], otherwise: str) -> str:
    lines = [f"WHEN {test} THEN {value}" for test, value in branches]
    return f"CASE{_block([*lines, f'ELSE {otherwise}'])}END"
