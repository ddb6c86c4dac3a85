"""What annealing minimises: the loss, plus a price on going over the limits.

The loss and every limit are linear in the false positives and false negatives, so two running totals give
them all. The totals are the loss itself and, only when there are limits, one of those two counts.
"""

from committee_dsl.arrays import Floats
from committee_dsl.kernels import step

STRICT = 1e7  # a price at which any committee within the limits beats every one outside them


@step
def excess(limits: Floats, loss: float, other: float) -> float:
    """Each row of `limits` is (a, b, c), for `a * loss + b * other <= c`."""
    total = 0.0
    for index in range(len(limits)):
        total += max(limits[index, 0] * loss + limits[index, 1] * other - limits[index, 2], 0.0)
    return total


@step
def energy(limits: Floats, price: float, loss: float, other: float) -> float:
    return loss + price * excess(limits, loss, other)
