"""A score is a sum of terms with its cuts. Each cut makes a member, which votes."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, replace
from decimal import Decimal
from functools import cached_property
from math import inf, nextafter
from typing import Any

from committee_dsl.terms.formulas import Relation
from committee_dsl.terms.term import Term

_ROUNDING_DIGITS = 11  # a total that agrees with the cut to so many digits is on it


@dataclass(frozen=True, repr=False, eq=False)
class Member:
    """Votes yes when `weights · x + bias > 0`."""

    name: str
    terms: Mapping[Term, float]
    bias: float

    @property
    def weights(self) -> dict[str, float]:
        """By each term's name. A term that is not listed has no weight."""
        return {term.name: weight for term, weight in self.terms.items()}

    def total(self, value_of: Callable[[Term], Any]) -> Any:
        """Terms are added as the rule writes them, bias last, so that exports give the same bits."""
        total = 0.0
        for term, weight in self.terms.items():
            total = total + weight * value_of(term)
        return total + self.bias

    def __eq__(self, other: object) -> bool:
        """By what users see of it, which is all that an older pickle holds."""
        return isinstance(other, Member) and (self.name, self.weights, self.bias) == (
            other.name,
            other.weights,
            other.bias,
        )

    def __repr__(self) -> str:
        return f"Member(name={self.name!r}, weights={self.weights!r}, bias={self.bias!r})"


@dataclass(frozen=True)
class Score:
    """Its points are `base` plus its terms. Ordered levels have a cut between each two, and any other score one."""

    name: str
    terms: Mapping[Term, float]
    cuts: tuple[float, ...]
    relation: Relation = ">"  # of the points to a cut, for a yes
    base: float = 0.0
    written: bool = False  # in a spec, so that its numbers are always shown as they are
    biases: tuple[float, ...] = ()  # of its members; worked out from the cuts, unless a model file has others
    from_cut: bool = False  # its total is 0 at the cut, even where "at least 4" could be "above 3"

    def __post_init__(self) -> None:
        if not self.biases:
            object.__setattr__(self, "biases", tuple(map(self._bias, self.cuts)))

    @property
    def sign(self) -> int:
        """Whether more points lead toward a yes."""
        return 1 if self.relation.startswith(">") else -1

    @property
    def size(self) -> int:
        return sum(map(bool, self.terms.values()))

    @cached_property
    def has_slopes(self) -> bool:
        return not all(term.is_condition for term in self.terms)

    @cached_property
    def is_card(self) -> bool:
        """Whether it is printed as a table of points."""
        is_table = not self.has_slopes or any(term.makes_card for term in self.terms)
        return is_table and len(self.terms) + bool(self.base) > 1

    @property
    def is_whole(self) -> bool:
        return all(float(number).is_integer() for number in (*self.terms.values(), self.base, *self.cuts))

    @property
    def decimals(self) -> int:
        """Of its points."""
        return -self._counts_in().adjusted()

    @property
    def decimals_with_cuts(self) -> int:
        return -self._counts_in(*self.cuts).adjusted()

    @property
    def votes_only(self) -> bool:
        """Whether its total says no more than its vote does."""
        return len(self.terms) < 2 and not self.has_slopes

    @cached_property
    def members(self) -> tuple[Member, ...]:
        terms = {term: self.sign * points for term, points in self.terms.items() if points}
        if len(self.biases) == 1:
            return (Member(self.name, terms, self.biases[0]),)
        stem = self.name.removesuffix("[1]")
        return tuple(Member(f"{stem}[{k}]", terms, bias) for k, bias in enumerate(self.biases, start=1))

    @cached_property
    def origins(self) -> tuple[Decimal, ...]:
        """For each member, the points at which its total is 0."""
        return tuple(map(self._origin, self.cuts))

    def with_cuts(self, totals: Iterable[float], from_first: bool = False) -> "Score":
        """Each member now votes yes where its total, or that of the first member, used to be above this."""
        rises, origins = list(totals), self.origins[:1] * len(self.cuts) if from_first else self.origins
        if not (from_first or any(rises)):
            return self
        cuts = (
            float(f"{at + self.sign * on_paper(rise):.15g}") for at, rise in zip(origins, rises, strict=True)
        )
        moved = replace(
            self, cuts=tuple(cuts), relation=">" if self.sign > 0 else "<", biases=(), from_cut=False
        )
        return moved.for_whole_cells() if self.is_whole and float(self.biases[0]).is_integer() else moved

    def measured_from_cut(self) -> "Score":
        own = replace(self, from_cut=True, biases=())
        return self if own.origins == self.origins else own

    def for_whole_cells(self) -> "Score":
        """Whole numbers add up exactly, so on such cells its biases need not lean."""
        return (
            replace(self, biases=tuple(float(round(bias)) for bias in self.biases)) if self.is_whole else self
        )

    def _origin(self, cut: float) -> Decimal:
        """Of whole totals, "at least 4" is "above 3"."""
        is_lowered = "=" in self.relation and self._counts_in(cut) == 1 and not self.has_slopes
        return on_paper(cut) - self.sign * (is_lowered and not self.from_cut)

    def _counts_in(self, *more: float) -> Decimal:
        """The last decimal place of its points and of these numbers."""
        numbers = (on_paper(number).normalize() for number in (*self.terms.values(), self.base, *more))
        return Decimal(1).scaleb(min(0, *(int(number.as_tuple().exponent) for number in numbers)))

    def _bias(self, cut: float) -> float:
        """A total that equals the cut on paper, as 0.1 + 0.7 does 0.8, may not in floating point.

        So the bias leans a little to the side that such a total belongs to. A plain hyperplane is left as it is.
        """
        bias, is_strict = self.sign * (on_paper(self.base) - self._origin(cut)), "=" not in self.relation
        if is_strict and not self.is_card:
            return float(bias) + 0.0
        step = self._counts_in(cut)
        is_clear = step == 1 or step < self._counts_in()  # exact, or never on the cut
        if is_clear and not (self.has_slopes or self.from_cut):
            return float(bias) + 0.0
        largest = on_paper(max(map(abs, (*self.terms.values(), self.base, cut))))
        room = min(Decimal(1).scaleb(largest.adjusted() - _ROUNDING_DIGITS), step / 1000)
        return float(bias - room) if is_strict else max(float(bias + room), nextafter(float(bias), inf))


def on_paper(number: float) -> Decimal:
    """As it is written, so that 0.1 and 0.2 make 0.3."""
    return Decimal(repr(float(number) + 0.0))
