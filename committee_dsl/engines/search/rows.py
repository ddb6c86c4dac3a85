"""The problem laid out for the search's kernels: single precision, in blocks that fit the processor's cache."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from committee_dsl.common.arrays import Floats, Singles
from committee_dsl.engines.whitening import SAMPLE, covariance_of_directions, whitener
from committee_dsl.problem.multipliers import lagrangian
from committee_dsl.problem.problem import Problem

BLOCK = 128
RIDGE = 1e-4
CHUNK = 512 * BLOCK


class RowBlocks(NamedTuple):
    """Gains are in typical rows, and 0 in the padding.

    Of two classes, a total has one line of them: what calling each row positive takes off it. Of more, it has a
    line for each class: how far that decision falls short of the row's best.
    """

    x: Singles  # block, coordinate, row; each row has about the same length once whitened
    gains: Singles  # total, line, row
    caps: Floats  # by total, less its least value; the loss's is unused
    nodes: NDArray[np.int32]  # the logic's decision diagram
    terminals: int  # the number of its first node

    def priced(self, multipliers: Floats, blocks: int | None = None) -> "RowBlocks":
        """Under one total, the Lagrangian, and no limit. The first blocks are a fair sample."""
        x = self.x[:blocks]
        gains = lagrangian(self.gains[:, :, : len(x) * BLOCK], multipliers)
        return self._replace(x=x, gains=np.ascontiguousarray(gains[None]), caps=self.caps[:1])


def lay_out(problem: Problem) -> tuple[RowBlocks, Floats]:
    """The rows, and their covariance."""
    count, width = problem.z.shape
    transform = whitener(covariance_of_directions(problem.z, 2 if width < 200 else 1, RIDGE) / width, RIDGE)
    x = np.zeros((-(-count // BLOCK), width, BLOCK), dtype=np.float32)
    for start in range(0, count, CHUNK):
        blocks = in_blocks(_of_equal_length(problem.z[start : start + CHUNK], transform))
        x[start // BLOCK :][: len(blocks)] = blocks
    sample = _of_equal_length(problem.z[:SAMPLE], transform)
    diagram = problem.diagram
    nodes = np.array(diagram.nodes() or [(0, diagram.root, diagram.root)], dtype=np.int32)
    units, _, caps = scaled_totals(problem)
    lines = [costs.gain[None] if len(costs.table) == 2 else -costs.regrets for costs in problem.totals]
    gains = np.array([own / unit for own, unit in zip(lines, units, strict=True)], np.float32)
    gains = np.pad(gains, ((0, 0), (0, 0), (0, -count % BLOCK)))
    return RowBlocks(x, gains, caps, nodes, diagram.terminals), sample.T @ sample / len(sample)


def in_blocks(rows: NDArray[Any]) -> NDArray[Any]:
    """By block, coordinate and row, padded with zeros."""
    return (
        np.pad(rows, ((0, -len(rows) % BLOCK), (0, 0))).reshape(-1, BLOCK, rows.shape[1]).transpose(0, 2, 1)
    )


def scaled_totals(problem: Problem) -> tuple[Floats, Floats, Floats]:
    """The units in which kernels count the totals, the least values that they count from, and the caps."""
    units = np.array([problem.costs.typical, *[problem.row_weight] * len(problem.limits)])
    least = np.array([costs.least for costs in problem.totals])
    return units, least, (np.array([0, *(limit.cap for limit in problem.limits)]) - least) / units


def _of_equal_length(rows: Floats, transform: Floats) -> Floats:
    scaled: Floats = rows / np.abs(rows).max(axis=1, keepdims=True)
    scaled /= np.linalg.norm(scaled @ transform, axis=1, keepdims=True)
    return scaled
