"""Loops over the first `count` numbers of vectors, for kernels, which may not allocate."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from committee_dsl.common.arrays import Singles
from committee_dsl.engines.kernels import step


@step
def dot(first: NDArray[Any], second: NDArray[Any], count: int) -> Any:
    """In the precision of the vectors."""
    total = np.float32(0)
    for i in range(count):
        total += first[i] * second[i]
    return total


@step
def add_scaled(onto: Singles, factor: np.float32, other: Singles, count: int) -> None:
    for i in range(count):
        onto[i] += factor * other[i]
