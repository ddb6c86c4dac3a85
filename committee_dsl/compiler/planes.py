"""The variables of the committee itself, and the rows that restrict them: signs, budgets and symmetry."""

from collections.abc import Sequence
from functools import cached_property
from itertools import pairwise

import numpy as np

from committee_dsl.common.arrays import Bools, Floats, Ints
from committee_dsl.compiler.gates import Gates, Guard
from committee_dsl.compiler.lowered import StartBuilder, check_size
from committee_dsl.logic.circuit import vote_patterns
from committee_dsl.mip.builder import Linear
from committee_dsl.problem.problem import Candidate, Problem
from committee_dsl.problem.restrictions import Budget


class Planes:
    """Each weight lies within `reach` of zero and each bias within `bias_reach`; whole numbers keep their range."""

    def __init__(self, builder: StartBuilder, problem: Problem, reach: float, bias_reach: float) -> None:
        self._builder, self._problem = builder, problem
        restrictions, members = problem.restrictions, problem.members
        (low, high), whole = restrictions.ends(reach), restrictions.integral
        biases = np.full(members, float(bias_reach))
        # Past this, a bias outweighs all.
        biases[whole] = problem.largest_sums[whole] + 1 if whole.any() else ()
        up, down = restrictions.signs if problem.logic.choices else problem.signs(())
        self.lower = np.column_stack([np.where(down, low, 0.0), -biases])
        self.upper = np.column_stack([np.where(up, high, 0.0), biases])
        for member, plane in problem.fixed_planes.items():
            self.lower[member] = self.upper[member] = plane
        self.lower[self._reversible, -1] = 0
        shape = self.lower[:, :-1].shape
        weights = builder.variables(
            "a", shape, self.lower[:, :-1], self.upper[:, :-1], integer=whole[:, None]
        )
        bias = builder.variables("b", (members,), self.lower[:, -1], self.upper[:, -1], integer=whole)
        self.variables = builder.starts_at(
            np.column_stack([weights, bias]), lambda candidate: candidate.planes
        )
        self._choices = self._choice_variables()
        self._in_use: list[tuple[Ints, Ints, Linear]] = []  # members, features, and what lets each be nonzero
        for budget in restrictions.budgets:
            builder.rows(f"budget{len(self._in_use) + 1}", self.spent(budget), upper=budget.limit)
        if restrictions.monotone and problem.logic.choices:
            self._tie_signs_to_directions()
        elif not all(up[member, feature] for member, feature in restrictions.fixed.items()):
            builder.rows("fixed_member_breaks_a_sign_rule", Linear(), lower=1)

    def _choice_variables(self) -> Ints:
        """Choice by class: whether it is that class. The first class has no variable, and is what is left."""
        count, classes = self._problem.logic.choices, self._problem.logic.classes
        shape = (count,) if classes == 2 else (count, classes - 1)
        variables = self._builder.binaries("choice", shape).reshape(count, classes - 1)
        if count and classes > 2:
            self._builder.rows("one_class", Linear.dot(variables, 1.0), upper=1)
        return self._builder.starts_at(variables, lambda c: np.c_[list(c.choices)] == np.arange(1, classes))

    def choices(self, accepted: Sequence[bool] | Bools = (False, True)) -> list[Linear]:
        """For each choice, 1 if its class is among those accepted."""
        others = np.flatnonzero(np.asarray(accepted[1:]) != accepted[0])
        sums = [Linear.total(Linear.of(own[other]) for other in others) for own in self._choices]
        return [1 - each if accepted[0] else each for each in sums]

    def score(self, member: int, rows: Floats) -> Linear:
        """`rows` are over the member's own coordinates."""
        return Linear.dot(self.variables[member, self._problem.free[member]], rows)

    def spent(self, budget: Budget) -> Linear:
        """At least the number of terms that its members have, or of columns that they draw on."""
        restrictions, name = self._problem.restrictions, f"uses{len(self._in_use) + 1}"
        among = np.isin(range(self._problem.members), budget.members)[:, None]
        members, features = np.nonzero(restrictions.allowed & among & restrictions.are_terms)
        if budget.of_terms:
            gates = used = self._builder.switches(
                name, members.shape, lambda c: c.planes[members, features] != 0
            )
        else:
            used = self._builder.switches(
                name,
                restrictions.sources.shape[1:],
                lambda c: restrictions.columns_of((c.planes[:, :-1] != 0) & among),
            )
            weights, columns = np.nonzero(restrictions.sources[features])
            gates = used[columns]
        place = (members, features) if budget.of_terms else (members[weights], features[weights])
        self._in_use.append((*place, gates))
        self._gate_weights(name, place, gates, gates)
        return used.summed()

    def at_most_one(self, name: str, choices: list[Linear]) -> None:
        self._builder.rows(name, Linear.total(choices), upper=1)

    def break_symmetry(self) -> None:
        """Of members that can trade places, the earlier has the smaller bias."""
        pairs = np.array(
            [pair for interchangeable in self.interchangeable for pair in pairwise(interchangeable)],
            dtype=int,
        )
        if len(pairs):
            self._builder.rows("symmetry", Linear.dot(self.variables[pairs, -1], [1, -1]), upper=0)

    @cached_property
    def interchangeable(self) -> list[list[int]]:
        problem = self._problem
        groups: list[list[int]] = []
        for member in range(problem.members):
            for group in groups:
                alike = problem.restrictions.treat_alike(group[0], member)
                if alike and (problem.learns_logic or problem.diagram.can_swap(group[0], member)):
                    group.append(member)
                    break
            else:
                groups.append([member])
        return groups

    @cached_property
    def _reversible(self) -> Bools:
        """A learned table can take a member's vote either way, so that member's bias need not be negative."""
        return self._problem.restrictions.reversible & self._problem.learns_logic

    def in_order(self, candidate: Candidate) -> Candidate:
        """The same committee in the form that the symmetry rows ask for."""
        flips = self._reversible & (candidate.planes[:, -1] < 0)
        planes, order = np.where(flips[:, None], -candidate.planes, candidate.planes), np.arange(len(flips))
        for interchangeable in self.interchangeable:
            order[interchangeable] = order[interchangeable][np.argsort(planes[interchangeable, -1])]
        if not self._problem.learns_logic:
            return Candidate(planes[order], candidate.choices)
        old_votes = vote_patterns(len(flips))[np.argsort(order)] ^ flips[:, None]
        return Candidate(
            planes[order], tuple(self._problem.logic.decide(old_votes, candidate.choices).tolist())
        )

    def decode(self, solution: Floats) -> Candidate:
        """A weight that should be zero or whole is made exactly so."""
        problem, restrictions = self._problem, self._problem.restrictions
        choices = tuple(((solution[self._choices] > 0.5) @ np.arange(1, problem.logic.classes)).tolist())
        domains = zip(restrictions.domains, solution[self.variables], strict=True)
        planes = np.array([domain.nearest(plane) for domain, plane in domains])
        up, down = problem.signs(choices)
        planes[:, :-1] = planes[:, :-1].clip(np.where(down, -np.inf, 0), np.where(up, np.inf, 0))
        for members, features, used in self._in_use:
            unused = used.value(solution) < 0.5
            planes[members[unused], features[unused]] = 0
        return Candidate(problem.with_fixed(planes), choices)

    def _gate_weights(self, name: str, place: tuple[np.ndarray, ...], up: Linear, down: Linear) -> None:
        """The weights at `place` may be above zero only where `up` is positive, and below only where `down` is."""
        weights = Linear.of(self.variables[place])
        self._builder.rows(f"{name}_up", weights - up * self.upper[place].clip(min=0), upper=0)
        self._builder.rows(f"{name}_down", weights - down * self.lower[place].clip(max=0), lower=0)

    def _tie_signs_to_directions(self) -> None:
        """A member favours the positive class if, on every pattern of votes, its yes decides no lower than its no."""
        problem, builder = self._problem, self._builder
        assert problem.restrictions.monotone
        check_size(2**problem.members * 12 * len(problem.logic.gates))
        patterns = vote_patterns(problem.members)

        def force_vote(name: str, member: int, vote: bool, guard: Guard) -> None:
            builder.rows(name, guard.active, upper=patterns[member] == vote)

        if_no, rises = np.array([np.flatnonzero(~votes) for votes in patterns]), []
        for level in range(1, problem.logic.classes):
            high = np.arange(problem.logic.classes) >= level
            gates = Gates(
                builder,
                problem.logic,
                high,
                self.choices(high),
                "pattern" + str(level) * (level > 1),
                patterns.shape[1],
                lambda _: patterns,
                force_vote,
            )
            root = len(problem.logic.gates) - 1
            gates.literal(root, False)
            decisions = gates.literal(root, True) + np.zeros(patterns.shape[1])
            rises.append(decisions[if_no + 2 ** np.arange(problem.members)[:, None]] - decisions[if_no])

        def directions(candidate: Candidate) -> Bools:
            return np.array(
                [problem.diagram.directions(k, candidate.choices) for k in range(problem.members)]
            )

        favours = builder.switches(
            "favours", (problem.members, 1), lambda candidate: directions(candidate)[:, :1]
        )
        opposes = builder.switches(
            "opposes", (problem.members, 1), lambda candidate: directions(candidate)[:, 1:]
        )
        for level, rise in enumerate(rises, start=1):
            builder.rows("favours" + str(level) * (level > 1), rise - favours, lower=-1)
            builder.rows("opposes" + str(level) * (level > 1), rise + opposes, upper=1)
        up, down = (side.astype(np.float64) for side in problem.restrictions.monotone)
        everywhere = np.ix_(range(problem.members), range(len(up)))
        either = up * down
        self._gate_weights(
            "monotone",
            everywhere,
            favours * up + opposes * down + either,
            favours * down + opposes * up + either,
        )
