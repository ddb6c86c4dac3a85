"""The problem laid out for the search's kernels: single precision, in blocks that fit the processor's cache."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from committee_dsl.arrays import Floats, Singles
from committee_dsl.problem import Problem
from committee_dsl.whitening import SAMPLE, isotropic_transform

BLOCK = 128
RIDGE = 1e-4
CHUNK = 512 * BLOCK


class Rows(NamedTuple):
    x: Singles  # block, coordinate, row; each row has about the same length once whitened
    gain: Singles  # by row, in units of a typical row's; 0 in the padding of the last block
    nodes: NDArray[np.int32]  # the logic's decision diagram


def lay_out(problem: Problem) -> tuple[Rows, Floats]:
    """The rows, and their covariance."""
    count, width = problem.z.shape
    transform = isotropic_transform(problem.z, rounds=2 if width < 200 else 1, ridge=RIDGE)
    blocks = -(-count // BLOCK)
    x = np.zeros((blocks, width, BLOCK), dtype=np.float32)
    for start in range(0, count, CHUNK):
        scaled = _of_equal_length(problem.z[start : start + CHUNK], transform)
        padded = np.pad(scaled, ((0, -len(scaled) % BLOCK), (0, 0))).reshape(-1, BLOCK, width)
        x[start // BLOCK :][: len(padded)] = padded.transpose(0, 2, 1)
    gain = np.zeros(blocks * BLOCK, dtype=np.float32)
    gain[:count] = problem.gain / typical_gain(problem)
    sample = _of_equal_length(problem.z[:SAMPLE], transform)
    nodes = np.array(problem.diagram.nodes(), dtype=np.int32).reshape(-1, 3)
    return Rows(x, gain, nodes), sample.T @ sample / len(sample)


def typical_gain(problem: Problem) -> float:
    return float(np.abs(problem.gain[problem.gain != 0]).mean())


def _of_equal_length(rows: Floats, transform: Floats) -> Floats:
    rows = rows / np.abs(rows).max(axis=1, keepdims=True)
    rows /= np.linalg.norm(rows @ transform, axis=1, keepdims=True)
    return rows
