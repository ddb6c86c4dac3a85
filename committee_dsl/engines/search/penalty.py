"""The limits in annealing: each has a price on its excess, which rises while it is broken.

A multiplier weighs a limit's whole total, so it can be too high as well as too low. A price is paid only on the
excess, so any price above the multiplier holds the limit. Prices, like totals and caps, have the loss's first.
"""

import numpy as np

from committee_dsl.common.arrays import Floats
from committee_dsl.engines.kernels import step

STRICT = 1e7  # a price at which any committee within the limits beats every one outside them
PRICES = 0.05, 1e4


def first_prices(multipliers: Floats) -> Floats:
    return np.full(1 + len(multipliers), 1.5 * multipliers.max(initial=0) + 0.3)


def multipliers_of(prices: Floats) -> Floats:
    """The reverse, for prices that have settled. That of a limit which always holds is 0."""
    return np.asarray((prices[1:] - 0.3).clip(min=0) / 1.5)


@step
def excess(totals: Floats, caps: Floats) -> float:
    over = 0.0
    for total in range(1, len(caps)):
        over += max(totals[total] - caps[total], 0.0)
    return over


@step
def priced_energy(totals: Floats, caps: Floats, prices: Floats) -> float:
    """What annealing minimises."""
    value: float = totals[0]
    for total in range(1, len(caps)):
        value += prices[total] * max(totals[total] - caps[total], 0.0)
    return value


@step
def strict_energy(totals: Floats, caps: Floats) -> float:
    """What picks the best committee that annealing met."""
    return totals[0] + STRICT * excess(totals, caps)  # type: ignore[no-any-return]


@step
def reprice(totals: Floats, caps: Floats, prices: Floats, factor: float) -> None:
    """A price settles where its limit holds about half of the time."""
    for total in range(1, len(caps)):
        price = prices[total] * (factor if totals[total] > caps[total] else 1 / factor)
        prices[total] = min(max(price, PRICES[0]), PRICES[1])
