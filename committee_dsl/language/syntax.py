"""A spec as it is written. Nothing here has been checked, and numbers are still text."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from fractions import Fraction
from typing import TypeVar

from committee_dsl.language.limits import MAX_DIGITS
from committee_dsl.spec.diagnostics import Span
from committee_dsl.spec.schema import Mention


@dataclass(frozen=True)
class Name(Mention):
    pass


@dataclass(frozen=True)
class String(Mention):
    """Its text has the quotes removed and the escapes replaced."""


@dataclass(frozen=True)
class Number(Mention):
    pass


@dataclass(frozen=True)
class Operation:
    """An operator in lower case, with the span of its first token.

    `and`, `or`, `+` and `*` take a whole chain of operands. `-` takes one, so `a - b` is `a + (-b)`,
    and so does `/`, so `a / b` is `a * (/b)`.
    `if` takes three, `[]` a group and a position, and `true` and `false` none.
    `in` and `not in` take what is tested, and then the list.
    A chain such as `3 <= x < 12` takes three, and has both signs with a space between them.
    `{}` takes each class and then its share.
    """

    operator: str
    operands: tuple["Expression", ...]
    span: Span


@dataclass(frozen=True)
class Call:
    name: Name
    operands: tuple["Expression", ...]
    patterns: tuple[Number, ...] = ()

    @property
    def span(self) -> Span:
        return self.name.span


Expression = Name | String | Number | Operation | Call


def walk(expression: Expression) -> Iterator[Expression]:
    """Every node in reading order. It does not recurse, so it is safe before the depth is checked."""
    pending = [expression]
    while pending:
        node = pending.pop()
        yield node
        if isinstance(node, Operation | Call):
            pending.extend(reversed(node.operands))


@dataclass(frozen=True)
class Statement:
    span: Span  # of its keyword


@dataclass(frozen=True)
class Target(Statement):
    column: Mention
    positive: tuple[Mention, ...]
    comparison: tuple[Mention, Number] | None = None  # the `<=` and the 2 of `target level <= 2`
    levels: tuple[Mention, ...] = ()  # after `ordered`


@dataclass(frozen=True)
class Describe(Statement):
    subject: Mention
    position: Number | None  # of a member in its group
    text: String


@dataclass(frozen=True)
class Columns(Statement):
    role: str  # features, ignore, categorical or immutable
    columns: tuple[Mention, ...]


@dataclass(frozen=True)
class MissingSpellings(Statement):
    spellings: tuple[Mention, ...]
    columns: tuple[Mention, ...]


@dataclass(frozen=True)
class MissingTreatment(Statement):
    policy: Name
    columns: tuple[Mention, ...]
    fill: Number | None = None


@dataclass(frozen=True)
class Feature(Statement):
    name: Mention
    body: Expression


@dataclass(frozen=True)
class RowWeights(Statement):
    column: Mention


@dataclass(frozen=True)
class Sum:
    """The braces of a written member, and the comparison after them."""

    terms: tuple[tuple[Expression, Expression | None], ...]  # the points, and what follows any `if`
    relation: Mention
    cuts: tuple[Number, ...]


@dataclass(frozen=True)
class Members(Statement):
    name: Name | None  # `members 3` has none
    count: Number | None = None  # `member risk` has none
    uses: tuple[Mention, ...] = ()
    fewest: Number | None = None  # the 1 of `members 1..5`
    written: Expression | Sum | None = None  # of a fixed member
    are_conditions: bool = False  # declared with `condition` or `conditions`
    position: Number | None = None  # of a fixed member that is one of a group

    @property
    def full_name(self) -> Name:
        assert self.name
        return Name(f"{self.name.text}[{self.position.text}]", self.name.span) if self.position else self.name


@dataclass(frozen=True)
class Cutoffs(Statement):
    mode: Name
    columns: tuple[Mention, ...]


@dataclass(frozen=True)
class Decision(Statement):
    """The `logic` statement."""

    expression: Expression


@dataclass(frozen=True)
class Define(Statement):
    name: Name
    parameters: tuple[Name, ...]
    body: Expression


@dataclass(frozen=True)
class Setting:
    name: Name
    value: Expression


@dataclass(frozen=True)
class Mistake:
    """`"high" as "low" = 10`."""

    actual: String
    called: String
    cost: Expression


@dataclass(frozen=True)
class Goal:
    span: Span
    direction: str  # maximize or minimize
    measure: Name
    settings: tuple[Setting, ...]
    mistakes: tuple[Mistake, ...] = ()


@dataclass(frozen=True)
class Goals(Statement):
    """`maximize ... then minimize ...`, most important first."""

    goals: tuple[Goal, ...]


@dataclass(frozen=True)
class Regularize(Statement):
    strength: Number


@dataclass(frozen=True)
class Voter:
    """`risk`, `analyst` or `analyst[2]`, as a requirement names it."""

    name: Name
    position: Number | None


@dataclass(frozen=True)
class Threshold:
    """The `>= 90%` of a requirement."""

    relation: Mention
    value: Number
    is_percent: bool


@dataclass(frozen=True)
class Predict(Statement):
    what: Name
    maps: tuple[Expression, ...] = ()  # after `=`
    settings: tuple[Setting | Mistake, ...] = ()  # after `with`


@dataclass(frozen=True)
class Qualifier:
    """The `for each region`, `between sex`, `where age >= 65` or `with confidence 95%` of a requirement."""

    word: Mention  # in lower case
    value: Expression
    text: str  # of the value, as reports quote it
    is_percent: bool = False


@dataclass(frozen=True)
class Bound(Statement):
    """`require recall >= 0.9` or `require features(risk) <= 2`."""

    measure: Name
    voter: Voter | None
    limit: Threshold
    qualifiers: tuple[Qualifier, ...] = ()
    of_class: String | None = None  # the "high" of `recall("high")`


@dataclass(frozen=True)
class WeightSign(Statement):
    voter: Voter
    feature: Mention
    limit: Threshold


@dataclass(frozen=True)
class Trend(Statement):
    direction: str  # increasing or decreasing
    columns: tuple[Mention, ...]


@dataclass(frozen=True)
class WeightRange(Statement):
    low: Number
    high: Number


S = TypeVar("S", bound=Statement)


@dataclass(frozen=True)
class Document:
    statements: tuple[Statement, ...]
    # Whether every statement parsed, and the names that those which did not may have been declaring.
    # The checker keeps quiet about what a broken statement could explain.
    complete: bool
    unparsed_names: frozenset[str]

    def all(self, kind: type[S]) -> list[S]:
        return [statement for statement in self.statements if isinstance(statement, kind)]


def mentions(written: Iterable[Mention]) -> tuple[Mention, ...]:
    """Each text once, and no longer marked as a name, a string or a number."""
    return tuple(dict.fromkeys(Mention(item.text, item.span) for item in written))


def whole_number(number: Number, ceiling: int) -> int | None:
    """The number, if it is written as a whole one. Any that is past `ceiling` comes back as one past it."""
    if not number.text.lstrip("+-").isdigit():
        return None
    return int(max(-ceiling - 1, min(float(number.text), ceiling + 1)))  # `int` refuses thousands of digits


def exact_number(number: Number) -> Fraction | None:
    """The number without rounding, or None if it has too many digits to hold."""
    digits, _, exponent = number.text.lower().partition("e")
    if len(digits) > MAX_DIGITS or len(exponent) > MAX_DIGITS or abs(int(exponent or 0)) > MAX_DIGITS:
        return None
    return Fraction(number.text)
