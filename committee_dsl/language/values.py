"""The types of an expression. A yes-or-no value is a plain `int`: the position of its gate."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass


@dataclass(frozen=True)
class Group:
    name: str
    gates: tuple[int, ...]


@dataclass(frozen=True)
class Tally:
    """`constant`, plus the weight of each gate that is true. Without gates it is a number."""

    terms: tuple[tuple[int, int], ...] = ()  # (gate, weight)
    constant: int = 0

    @property
    def magnitude(self) -> int:
        return max(sum(abs(weight) for _, weight in self.terms), abs(self.constant))

    def times(self, factor: int) -> "Tally":
        return Tally(tuple((gate, weight * factor) for gate, weight in self.terms), self.constant * factor)


# None is the value of an expression whose mistake has been reported; what holds it reports nothing more.
Value = int | Group | Tally | None


def as_tally(value: int | Group | Tally) -> Tally:
    """A vote counts 1 when it is yes, and a group counts its yes votes."""
    if isinstance(value, Tally):
        return value
    return Tally(tuple((gate, 1) for gate in (value.gates if isinstance(value, Group) else [value])))


def total(tallies: Iterable[Tally]) -> Tally:
    weights: Counter[int] = Counter()
    constant = 0
    for tally in tallies:
        constant += tally.constant
        for gate, weight in tally.terms:
            weights[gate] += weight
    return Tally(tuple(weights.items()), constant)
