"""Moves among the classes that a logic leaves to the fit."""

from dataclasses import replace

import numpy as np

from committee_dsl.engines.search.context import Individual, SearchContext
from committee_dsl.logic.circuit import vote_patterns
from committee_dsl.problem.multipliers import lagrangian
from committee_dsl.problem.problem import Problem

TABLE_SAMPLE = 20_000


def random_choices(problem: Problem, random: np.random.Generator) -> tuple[int, ...]:
    """Mostly alternating, since equal neighbours tend to leave a member idle. A table mostly counts votes."""
    # Each class once if there is room, and the other choices drawn in favour of the common classes.
    if (classes := problem.logic.classes) > 2:
        sizes, count = problem.class_weights.sum(axis=1), problem.logic.choices
        shares = (sizes + 1e-9 * sizes.max()) ** random.uniform(0, 1)
        once = random.choice(classes, min(classes, count), replace=False, p=shares / shares.sum())
        drawn = np.append(once, random.choice(classes, count - len(once), p=shares / shares.sum()))
        return tuple(random.permutation(drawn).tolist())
    if problem.learns_logic and random.random() < 0.7:
        by_count = np.cumsum(random.random(problem.members + 1) < random.uniform(0.2, 0.9)) % 2 == 1
        return tuple(by_count[vote_patterns(problem.members).sum(axis=0)].tolist())
    changes = random.random(problem.logic.choices) < (0.5 if problem.learns_logic else random.uniform(0.2, 1))
    changes[-1:] = True
    return tuple(((np.cumsum(changes) + random.integers(2)) % 2 == 1).tolist())


def with_flipped_choice(
    context: SearchContext, individual: Individual, random: np.random.Generator
) -> Individual:
    """Flip a choice, and perhaps move a member to another position, which matters in an ordered logic."""
    flipped = random.integers(len(individual.choices))
    classes = context.problem.logic.classes
    step = int(random.integers(1, classes))
    choices = tuple(
        (own + step * (index == int(flipped))) % classes for index, own in enumerate(individual.choices)
    )
    first, second = random.choice(context.problem.fitted, 2)
    order = np.arange(len(individual.planes))
    if random.random() < 0.5 and context.problem.restrictions.treat_alike(first, second):
        order[[first, second]] = second, first
    return replace(
        individual, choices=choices, planes=individual.planes[order], support=individual.support[order]
    )


def reordered(
    context: SearchContext, individual: Individual, member: int, random: np.random.Generator
) -> tuple[Individual, int]:
    """In a decision list, move a member up or down with a new class. The others keep their classes and order."""
    members, position = len(individual.planes), int(random.choice(context.problem.fitted))
    passed = range(min(member, position), max(member, position) + 1)
    if len(individual.choices) != members + 1 or not all(
        context.problem.restrictions.treat_alike(member, k) for k in passed
    ):
        return individual, member
    order = [k for k in range(members) if k != member]
    order.insert(position, member)
    choices = [individual.choices[k] for k in (*order, -1)]
    choices[position] = int(random.integers(context.problem.logic.classes))
    return replace(
        individual, choices=tuple(choices), planes=individual.planes[order], support=individual.support[order]
    ), position


def best_table(context: SearchContext, individual: Individual) -> tuple[int, ...]:
    """The class that suits the rows of each choice, for a learned logic and for any of several classes."""
    problem, count = context.problem, len(individual.choices)
    classes = problem.logic.classes
    if not count or not (problem.learns_logic or classes > 2):
        return individual.choices
    votes = np.einsum("ij,kj->ki", problem.z[:TABLE_SAMPLE], individual.planes) > 0
    if problem.learns_logic:
        ends = classes + (1 << np.arange(len(votes))) @ votes
    else:
        ends = problem.logic.decide(votes, range(classes, classes + count))
    lines = lagrangian(context.rows.gains[:, :, : len(ends)], individual.multipliers)
    gains = np.zeros((classes, count))
    gains[-len(lines) :] = [np.bincount(ends, line, classes + count)[classes:] for line in lines]
    now = np.array(individual.choices, dtype=int)
    return tuple(np.where(gains[now, range(count)] == gains.max(axis=0), now, gains.argmax(axis=0)).tolist())
