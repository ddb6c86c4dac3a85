"""Annealing for conditions by Gibbs sampling: each step redraws one member, or one choice, given all the others.

A histogram of the rows on which the member's vote decides gives the totals at every threshold. Coarse histograms pick
a feature, and one over all of its ranks picks the threshold. The draw is the least energy less Gumbel noise.
"""

import numpy as np

from committee_dsl.common.arrays import Bools, Floats, Ints
from committee_dsl.engines.conditions.budgets import Budgets, affordable
from committee_dsl.engines.conditions.ranks import FEATURE, THRESHOLD, UP
from committee_dsl.engines.kernels import in_place_kernel, step
from committee_dsl.engines.search.gibbs_rows import BLOCK, NOISE, Chain, GibbsRows, Scratch
from committee_dsl.engines.search.penalty import excess, priced_energy, reprice
from committee_dsl.engines.search.walk import uniform

NEVER = 1e300
PRICE_STEP = 1.15  # in a sweep


@step
def _outcomes(rows: GibbsRows, chain: Chain, scratch: Scratch, variable: int) -> int:
    """The decisions if a member or a choice is 0, and if it is 1. Returns the count of rows where they differ."""
    members, count = chain.votes.shape
    classes, values = rows.costs.shape[2], scratch.values
    for value in range(2):
        for end in range(rows.terminals):
            decision = end if end < classes else chain.choices[end - classes]
            decision = value if end >= classes and end - classes == variable - members else decision
            for i in range(min(BLOCK, count)):
                values[end, i] = decision
        for start in range(0, count, BLOCK):
            size = min(BLOCK, count - start)
            for node in range(len(rows.nodes)):
                asked, here = rows.nodes[node, 0], values[rows.terminals + node]
                if_no, if_yes = values[rows.nodes[node, 1]], values[rows.nodes[node, 2]]
                if asked == variable or asked >= members:
                    taken = (
                        if_yes if (value if asked == variable else chain.choices[asked - members]) else if_no
                    )
                    for i in range(size):
                        here[i] = taken[i]
                else:
                    votes = chain.votes[asked, start:]
                    for i in range(size):
                        no, yes = if_no[i], if_yes[i]
                        here[i] = yes if votes[i] else no
            outcomes, decided = scratch.outcomes[value, start:], values[rows.root]
            for i in range(size):
                outcomes[i] = decided[i]
    deciding, if_no, if_yes = np.uint64(0), scratch.outcomes[0], scratch.outcomes[1]
    for row in range(count):
        scratch.deciding[deciding] = row
        deciding += np.uint64(if_no[row] != if_yes[row])
    return np.int64(deciding)  # type: ignore[return-value]


@step
def _draw_threshold(
    rows: GibbsRows,
    chain: Chain,
    scratch: Scratch,
    histogram: Floats,
    first: int,
    size: int,
    allowed: Bools,
    temperature: float,
) -> tuple[float, int, int]:
    """The noisy energy, the threshold and the direction of a draw from `size` bins."""
    downs, ups = scratch.energies[0], scratch.energies[1]
    for total in range(len(histogram)):
        bins, below = histogram[total, first:], 0.0
        if_no = scratch.if_no[total] - rows.caps[total]
        if_yes, price = if_no - scratch.all_yes[total], chain.prices[total]
        if total:
            for j in range(size - 1):
                below += bins[j]
                downs[j] += price * max(if_no - below, 0.0)
                ups[j] += price * max(if_yes + below, 0.0)
        else:
            for j in range(size - 1):
                below += bins[j]
                downs[j], ups[j] = if_no - below, if_yes + below
    least, threshold, direction = NEVER, 0, 0
    for up in range(2):
        if allowed[up]:
            energies, noise = scratch.energies[up], rows.noise[int(uniform(chain.seed) * NOISE) :]
            for j in range(size - 1):
                energy = energies[j] - temperature * noise[j]
                if energy < least:
                    least, threshold, direction = energy, j + 1, up
    return least + rows.per_condition, threshold, direction


@step
def _draw_feature(
    rows: GibbsRows, chain: Chain, scratch: Scratch, count: int, allowed: Bools, temperature: float
) -> int:
    features = rows.bins.shape[1]
    width = scratch.coarse.shape[1] // max(features, 1)
    for total in range(len(scratch.coarse)):
        histogram, savings = scratch.coarse[total], scratch.savings[total]
        for j in range(len(histogram)):
            histogram[j] = 0
        for i in range(count):
            saving, bins = savings[i], rows.bins[scratch.deciding[i]]
            if saving:
                for feature in range(features):
                    histogram[np.uint64(feature * width + bins[feature])] += saving
    least, chosen = NEVER / 2, -1
    for feature in range(features):
        offset, size, own = feature * width, rows.bin_counts[feature], allowed[2 * feature :]
        energy = _draw_threshold(rows, chain, scratch, scratch.coarse, offset, size, own, temperature)[0]
        if energy < least:
            least, chosen = energy, feature
    return chosen


@step
def _cast_votes(rows: GibbsRows, chain: Chain, member: int) -> None:
    condition, votes = chain.conditions[member], chain.votes[member]
    ranks = rows.ranks[condition[FEATURE]]
    threshold = np.uint32(condition[THRESHOLD])
    down = not condition[UP]
    for row in range(len(votes)):
        votes[row] = (ranks[row] >= threshold) != down


@step
def _redraw_member(
    rows: GibbsRows,
    chain: Chain,
    scratch: Scratch,
    member: int,
    count: int,
    allowed: Bools,
    temperature: float,
) -> int:
    """At temperature 0 it takes only an improvement. Returns the work."""
    condition, votes, totals = chain.conditions[member], chain.votes[member], scratch.totals
    constant, deciding = len(rows.levels) - 1, scratch.deciding
    least = NEVER
    if not temperature:
        least = priced_energy(totals, rows.caps, chain.prices) + rows.per_condition * (
            condition[FEATURE] != constant
        )
        least -= rows.per_condition / 2
    for total in range(len(totals)):
        costs, savings, saved, all_yes = rows.costs[total], scratch.savings[total], 0.0, 0.0
        for i in range(count):
            row = deciding[i]
            savings[i] = costs[row, scratch.outcomes[0, row]] - costs[row, scratch.outcomes[1, row]]
            saved += savings[i] * votes[row]
            all_yes += savings[i]
        scratch.if_no[total], scratch.all_yes[total] = totals[total] + saved, all_yes
    current, drawn, work = condition[FEATURE], -1, 4 * count
    tries_all = rows.is_small and not temperature
    if not tries_all:
        drawn = _draw_feature(rows, chain, scratch, count, allowed, temperature)
        work += count * constant + 4 * scratch.coarse.shape[1]
    for vote in range(2):
        for total in range(len(totals)):
            totals[total] = scratch.if_no[total] - vote * scratch.all_yes[total]
        energy = (
            priced_energy(totals, rows.caps, chain.prices)
            - temperature * rows.noise[int(uniform(chain.seed) * NOISE)]
        )
        if energy < least:
            least, condition[FEATURE], condition[THRESHOLD], condition[UP] = energy, constant, 1 - vote, 1
    for feature in range(constant):
        own, ranks, size = allowed[2 * feature :], rows.ranks[feature], rows.levels[feature]
        if (own[0] or own[1]) and (feature == drawn or feature == current or tries_all):  # noqa: SIM109
            for total in range(len(totals)):
                histogram, savings = scratch.fine[total], scratch.savings[total]
                for j in range(size):
                    histogram[j] = 0
                for i in range(count):
                    histogram[ranks[deciding[i]]] += savings[i]
            energy, threshold, up = _draw_threshold(
                rows, chain, scratch, scratch.fine, 0 * size, size, own, temperature
            )
            work += 2 * count + 4 * size
            if energy < least:
                least = energy
                condition[FEATURE], condition[THRESHOLD], condition[UP] = feature, threshold, up
    _cast_votes(rows, chain, member)
    for total in range(len(totals)):
        saved = 0.0
        for i in range(count):
            saved += scratch.savings[total, i] * votes[deciding[i]]
        totals[total] = scratch.if_no[total] - saved
    return work * len(totals)


@step
def _redraw_choice(
    rows: GibbsRows, chain: Chain, scratch: Scratch, choice: int, count: int, temperature: float
) -> int:
    classes, totals, trial = rows.costs.shape[2], scratch.totals, scratch.if_no
    current = chosen = chain.choices[choice]
    least = NEVER if temperature else priced_energy(totals, rows.caps, chain.prices) - rows.per_condition / 2
    for turn in range(classes + 1):  # the last turn recounts the one that was drawn
        value = turn if turn < classes else chosen
        for total in range(len(totals)):
            costs, change = rows.costs[total], 0.0
            for i in range(count if value != current else 0):
                row = scratch.deciding[i]
                if classes == 2:
                    change += (
                        costs[row, scratch.outcomes[value, row]] - costs[row, scratch.outcomes[current, row]]
                    )
                else:
                    change += costs[row, value] - costs[row, current]
            trial[total] = totals[total] + change
        energy = (
            priced_energy(trial, rows.caps, chain.prices)
            - temperature * rows.noise[int(uniform(chain.seed) * NOISE)]
        )
        if turn < classes and energy < least:
            least, chosen = energy, value
    chain.choices[choice] = chosen
    for total in range(len(totals)):
        totals[total] = trial[total]
    return count * classes * len(totals)  # type: ignore[no-any-return]


@in_place_kernel
def sample(
    rows: GibbsRows,
    budgets: Budgets,
    allowed: Bools,
    variables: Ints,
    temperatures: Floats,
    chain: Chain,
    scratch: Scratch,
    affordable_options: Bools,
    best: Ints,
    best_choices: Ints,
    stop: Bools,
) -> tuple[float, float]:
    """One sweep over the variables at each temperature; at 0, until one gains nothing.

    Keeps the best committee, where any that meets the limits comes first. Returns its energy, and the work done.
    """
    members, count = chain.votes.shape
    totals, constant, least, work = scratch.totals, len(rows.levels) - 1, NEVER, 0.0
    for variable in variables:
        if variable < members:
            _cast_votes(rows, chain, variable)
    _outcomes(rows, chain, scratch, members + len(chain.choices))
    for total in range(len(totals)):
        totals[total] = 0
        for row in range(count):
            totals[total] += rows.costs[total, row, scratch.outcomes[0, row]]
    steps, gained_at, price_step = len(temperatures) * len(variables), 0, PRICE_STEP ** (1 / len(variables))
    for done in range(steps + 1):
        energy, over = totals[0], excess(totals, rows.caps)
        for member in range(members):
            scratch.features[member] = chain.conditions[member, FEATURE]
            energy += rows.per_condition * (scratch.features[member] != constant)
        energy += rows.ceiling * (1 + over) * (over > 0)
        if energy < least - rows.per_condition / 2:
            least, gained_at = energy, done
            for member in range(members):
                for part in range(3):
                    best[member, part] = chain.conditions[member, part]
            for choice in range(len(best_choices)):
                best_choices[choice] = chain.choices[choice]
        if done == steps or stop[0]:
            break
        variable, temperature = variables[done % len(variables)], temperatures[done // len(variables)]
        if not temperature and done - gained_at >= len(variables):
            break
        if temperature:
            reprice(totals, rows.caps, chain.prices, price_step)
        deciding = _outcomes(rows, chain, scratch, variable)
        work += count * (1 + len(rows.nodes) / 16) + 200
        if variable >= members:
            work += _redraw_choice(rows, chain, scratch, variable - members, deciding, temperature)
            continue
        for option in range(len(affordable_options)):
            scratch.features[variable] = option // 2
            affordable_options[option] = allowed[variable, option] and affordable(budgets, scratch.features)
        work += _redraw_member(rows, chain, scratch, variable, deciding, affordable_options, temperature)
    return least, work
