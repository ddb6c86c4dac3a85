"""What the weights may be: their signs, how many columns they draw on, and each member's domain."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from committee_dsl.common.arrays import Bools, Floats, Ints
from committee_dsl.problem.domains import Domain, Fixed, OneCondition


class Signs(NamedTuple):
    """Whether each weight may be above zero, and below it. Neither means that it is zero."""

    up: Bools
    down: Bools

    def within(self, support: Bools) -> "Signs":
        return Signs(self.up & support, self.down & support)


@dataclass(frozen=True)
class Budget:
    """These members together draw on at most `limit` columns, or have at most that many nonzero weights."""

    members: tuple[int, ...]
    limit: int
    of_terms: bool = False


@dataclass(frozen=True, eq=False)
class LinearLimit:
    """`factors @ weights`, in the data's units, is at least `least`, or equals it."""

    member: int
    factors: Floats
    least: float
    is_equality: bool

    def holds(self, weights: Floats) -> bool:
        room = self.factors @ weights - self.least
        return bool(
            (-abs(room) if self.is_equality else room) >= -1e-9 * np.abs(self.factors) @ np.abs(weights)
        )

    def mended(self, weights: Floats) -> Floats:
        """Where rounding has broken it, the first of its weights that is not 0 takes up the difference."""
        weights, pivot = weights.copy(), np.flatnonzero(self.factors * weights)[:1]
        if not self.holds(weights):
            weights[pivot] += (self.least - self.factors @ weights) / self.factors[pivot]
        return weights


@dataclass(frozen=True, eq=False)
class Restrictions:
    signs: Signs  # members by features
    sources: Bools  # features by the columns that they are made from
    domains: tuple[Domain, ...]  # by member
    budgets: tuple[Budget, ...] = ()
    # By feature: the signs open to a member whose yes favours the positive class. One that opposes it has the reverse.
    monotone: Signs | None = None
    # By feature: a learned condition, which may be written the other way round to bring its weight into range.
    negatable: Bools | None = None
    # A feature with no source is the step from one cut of an ordered score to the next. Budgets pass it over,
    # and its weight may go this far down, whatever the range of whole weights.
    longest_step: float = 0.0
    linear: tuple[LinearLimit, ...] = ()

    @cached_property
    def are_terms(self) -> Bools:
        """By feature: whether it is no such step."""
        return np.asarray(self.sources.any(axis=1) | (not self.longest_step))

    @cached_property
    def fixed(self) -> dict[int, int]:
        """The members that policy fixes, each with its feature."""
        return {k: domain.feature for k, domain in enumerate(self.domains) if isinstance(domain, Fixed)}

    @cached_property
    def integral(self) -> Bools:
        """By member: whether its weights are whole numbers."""
        return np.array([domain.integral for domain in self.domains])

    @cached_property
    def conditions(self) -> list[int]:
        """The members that are one condition each."""
        return [k for k, domain in enumerate(self.domains) if isinstance(domain, OneCondition)]

    def ends(self, reach: float) -> tuple[Floats, Floats]:
        """The least and the greatest value of each weight, signs apart. `reach` is for planes that can be scaled."""
        low, high = np.array([domain.ends(reach) for domain in self.domains], dtype=float).T[:, :, None]
        either = np.zeros(len(self.sources), dtype=bool) if self.negatable is None else self.negatable
        low, high = (
            np.where(either, np.minimum(low, -high), low),
            np.where(either, np.maximum(high, -low), high),
        )
        return np.where(self.are_terms | ~self.integral[:, None], low, -self.longest_step), high

    @cached_property
    def reversible(self) -> Bools:
        """The members whose plane may be negated."""
        unsigned: Bools = (self.signs.up == self.signs.down).all(axis=1)
        unsigned[[own.member for own in self.linear]] = False
        return unsigned & [domain.continuous for domain in self.domains]

    @property
    def allowed(self) -> Bools:
        return self.signs.up | self.signs.down

    def signs_given(self, favours: Bools, opposes: Bools) -> Signs:
        """The signs, given by member whether its yes can only favour the positive class, or only oppose it."""
        if self.monotone is None:
            return self.signs
        up, down = self.monotone
        favours, opposes = favours[:, None], opposes[:, None]
        return Signs(
            self.signs.up & (up & down | up & favours | down & opposes),
            self.signs.down & (up & down | down & favours | up & opposes),
        )

    def columns_of(self, support: Bools) -> Bools:
        """The columns that these features draw on. `support` is by feature, or members by features."""
        return np.asarray(self.sources[np.atleast_2d(support).any(axis=0)].any(axis=0))

    def spent(self, budget: Budget, support: Bools) -> int:
        own = support[list(budget.members)]
        return int((own & self.are_terms if budget.of_terms else self.columns_of(own)).sum())

    def overspent(self, support: Bools) -> list[Budget]:
        return [budget for budget in self.budgets if self.spent(budget, support) > budget.limit]

    def admit(self, weights: Floats, signs: Signs) -> bool:
        if ((weights > 0) & ~signs.up | (weights < 0) & ~signs.down).any() or self.overspent(weights != 0):
            return False
        return bool((weights == weights.round().clip(*self.ends(np.inf)))[self.integral].all())

    def on_features(self, features: Ints) -> "Restrictions":
        """For these features alone, among which are the fixed members' own."""
        sources = self.sources[features]
        return replace(
            self,
            signs=Signs(*(side.take(features, axis=1) for side in self.signs)),
            sources=sources[:, sources.any(axis=0)],
            domains=tuple(
                Fixed(list(features).index(domain.feature)) if isinstance(domain, Fixed) else domain
                for domain in self.domains
            ),
            monotone=self.monotone and Signs(*(side[features] for side in self.monotone)),
            negatable=None if self.negatable is None else self.negatable[features],
            linear=tuple(replace(own, factors=own.factors[features]) for own in self.linear),
        )

    def treat_alike(self, first: int, second: int) -> bool:
        """Whether two members may trade places as far as their weights go."""
        swap = {first: second, second: first}
        swapped = {(frozenset(swap.get(k, k) for k in b.members), b.limit, b.of_terms) for b in self.budgets}
        limits = [
            {(own.factors.tobytes(), own.least, own.is_equality) for own in self.linear if own.member == k}
            for k in (first, second)
        ]
        return (
            self.domains[first] == self.domains[second]
            and self.domains[first].fitted
            and limits[0] == limits[1]
            and all((side[first] == side[second]).all() for side in self.signs)
            and swapped == {(frozenset(b.members), b.limit, b.of_terms) for b in self.budgets}
        )
