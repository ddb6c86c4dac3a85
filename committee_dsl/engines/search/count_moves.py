"""The search's moves for weights under a loss that counts rows: descent, and then annealing."""

from collections.abc import Iterable
from dataclasses import replace

import numpy as np

from committee_dsl.engines.search.anneal import Cooling
from committee_dsl.engines.search.choices import best_table, reordered, with_flipped_choice
from committee_dsl.engines.search.context import Individual
from committee_dsl.engines.search.lattice import on_lattice
from committee_dsl.engines.search.moves import Moves
from committee_dsl.engines.search.smooth import Descent
from committee_dsl.engines.search.supports import widened, within_budgets
from committee_dsl.engines.search.walk import CAPACITY, MAX_AXES

JUDGING_BLOCKS = 128  # starts are compared on this many blocks of rows
ASCENT_STEPS = 16
MEASURE = Cooling(0, (1.0, 1.0), 1, 0, 1.0, 1.0)  # with no sweeps, annealing only works out the energy


class CountMoves(Moves):
    def random_start(self) -> Individual:
        """The best of several random starts."""
        return self._finished(
            self._best_of([self._random_descent() for _ in range(int(2 + 2 * self.depth))]), 0.5
        )

    def mutate(self, parent: Individual) -> Individual:
        """The best of several changes to a part of the parent: a member, a choice or the columns."""
        return self._finished(self._best_of([self._changed(parent) for _ in range(int(2 + self.depth))]), 0.7)

    def reheat(self, parent: Individual) -> Individual:
        return self._finished(parent, self.between(0.5, 4))

    def resume(self, individual: Individual) -> Individual:
        up, down = self.context.signs(individual)
        planes = individual.planes
        spread = np.sqrt(np.einsum("ki,ij,kj->k", planes, self.context.covariance, planes))
        planes = (planes / np.maximum(spread, 1e-30)[:, None]).astype(np.float32)
        planes[:, :-1] = planes[:, :-1].clip(np.where(down, -np.inf, 0), np.where(up, np.inf, 0))
        individual = self._randomised(replace(individual, planes=planes), list(self.problem.fixed_planes))
        individual = self._within_budgets(individual)
        if self.problem.excess(individual.candidate):
            individual = self._with_multipliers(individual)
        return self._finished(individual, 1)

    def _descent(self, sharpness: float, rate: float) -> Descent:
        steps = int(self.between(100, 300) * min(self.depth, 2) ** 0.5)
        blocks = self.between(1, 3)
        return Descent(
            steps,
            (blocks, 4 * blocks),
            (float(sharpness), self.between(15, 60)),
            (rate, 0.02),
            (self.between(0.02, 0.5), 1.0),
        )

    def _random_descent(self) -> Individual:
        individual = self._randomised(self.blank(), range(self.problem.members))
        return self._descended(individual, self._descent(self.between(1.5, 10), 0.3))

    def _descended(self, individual: Individual, plan: Descent) -> Individual:
        individual = self.context.descended(individual, plan, self.random)
        if (table := best_table(self.context, individual)) != individual.choices:
            individual = self.context.descended(
                replace(individual, choices=table), self._descent(6, 0.1), self.random
            )
        return self._within_budgets(individual)

    def _randomised(self, individual: Individual, members: Iterable[int]) -> Individual:
        planes, signs = individual.planes.astype(np.float32), self.context.signs(individual)
        for member in members:
            forward, _, one_way = self.context.axes(signs, member)
            position = self.random.standard_normal(self.context.width, dtype=np.float32)
            position[:one_way] = np.abs(position[:one_way])
            planes[member] = position @ forward
        return replace(individual, planes=planes)

    def _changed(self, parent: Individual) -> Individual:
        individual = replace(parent, planes=parent.planes.astype(np.float32))
        rearranges = bool(self.problem.restrictions.budgets) and self.random.random() < 0.7
        if rearranges:
            individual = widened(self.context, individual, self.random)
        if individual.choices and self.random.random() < 0.3:
            individual = with_flipped_choice(self.context, individual, self.random)
        if not rearranges or self.random.random() < 0.3:
            for member in self.random.choice(self.problem.fitted, 1 + (self.random.random() < 0.25)).tolist():
                individual, position = reordered(self.context, individual, member, self.random)
                individual = self._randomised(individual, [position])
        return self._descended(individual, self._descent(self.between(2, 12), self.between(0.08, 0.3)))

    def _within_budgets(self, individual: Individual) -> Individual:
        cut = within_budgets(self.context, individual, self.random)
        return cut if cut is individual else self.context.descended(cut, self._descent(4, 0.1), self.random)

    def _best_of(self, individuals: list[Individual]) -> Individual:
        multipliers = np.median([each.multipliers for each in individuals], axis=0)
        sample = self.context.rows.priced(multipliers, JUDGING_BLOCKS)
        measured = (self.context.annealed(each, MEASURE, self.random, sample) for each in individuals)
        best = min(measured, key=lambda each: each.energy)
        if self.problem.limits:
            return self._with_multipliers(best)
        blocks = len(self.context.rows.x)
        if blocks <= 16:
            return best
        # A start has seen small batches only. Larger ones place the planes as finely as the rows allow.
        batch = min(blocks / 4, 40.0 * self.depth)
        sharpness = self.between(10, 30), self.between(30, 120)
        plan = Descent(
            150, (batch / 4, batch), sharpness, (0.02, 0.002 / max(1, batch / 30) ** 0.5), (1.0, 3.0)
        )
        return self.context.descended(best, plan, self.random)

    def _with_multipliers(self, individual: Individual) -> Individual:
        """Find each limit's multiplier by dual ascent, between short descents."""
        context, problem = self.context, self.problem
        ascent = self.ascent(individual.multipliers)
        blocks, first_sharpness = max(8.0, len(context.rows.x) ** 0.5), self.between(2, 8)
        for progress in np.arange(ASCENT_STEPS) / ASCENT_STEPS:
            if context.stop[0]:
                return individual
            # Soft at first, or a group's rows that lie far on the wrong side would have no gradient.
            sharpness, tolerance = first_sharpness * 5**progress, 0.1 * 10**progress
            rate = 0.1 * 0.2**progress
            plan = Descent(
                20, (blocks, 2 * blocks), (sharpness, sharpness), (rate, rate / 4), (tolerance, tolerance)
            )
            individual = replace(individual, multipliers=ascent.update(problem.decide(individual.candidate)))
            individual = context.descended(individual, plan, self.random)
            context.add_work(1e-4 + 4e-9 * context.rows.gains.size + 5e-10 * problem.z.size * problem.members)
        return min(
            self.shifted(individual), key=lambda each: problem.quality(each.candidate), default=individual
        )

    def _finished(self, individual: Individual, length: float) -> Individual:
        if self.problem.restrictions.integral.any():
            moves = 300 * length * self.depth * min(1, 3000 / len(self.problem.x)) ** 0.5
            return on_lattice(self.context, individual, int(moves) + 6, self.random)
        count, dimensions = len(self.problem.x), min(int(individual.support.sum(axis=1).max()) + 1, MAX_AXES)
        working_set = max(self.between(100, 400), 8 * dimensions, self.between(2, 6) * count**0.5)
        heat = self.between(0.2, 1) * max(1, count / 1000) ** 0.25
        plan = Cooling(
            sweeps=int(max(2, 12 * length * self.depth * min(1, 50_000 / count) ** 0.5)),
            temperature=(heat, 0.1 * heat),
            working_set=int(min(working_set, 0.75 * CAPACITY)),
            moves=60 * dimensions,
            softness=self.between(0.05, 0.2),
            stride=self.between(0.6, 2),
        )
        return self.context.annealed(individual, plan, self.random)
