"""Tells the header from a title above it and from the rows below."""

from dataclasses import dataclass
from itertools import pairwise

import numpy as np
import polars as pl

from committee_dsl.arrays import Bools
from committee_dsl.data.notation import are_missing, are_numbers

SAMPLE_ROWS = 200
_DEEPEST_HEADER = 30


@dataclass(frozen=True)
class Sample:
    """The first rows that are not empty, each array rows by columns."""

    text: list[list[str]]
    filled: Bools
    numbers: Bools
    words: Bools

    @classmethod
    def of(cls, cells: pl.DataFrame) -> "Sample":
        flat = pl.Series([cell for row in cells.rows() for cell in row], dtype=pl.String)
        flat = flat.fill_null("").str.strip_chars()
        numbers = are_numbers(flat).to_numpy().reshape(cells.shape)
        missing = are_missing(flat).to_numpy().reshape(cells.shape)
        filled = (flat != "").to_numpy().reshape(cells.shape)
        return cls(flat.to_numpy().reshape(cells.shape).tolist(), filled, numbers, ~numbers & ~missing)

    def numeric_below(self, row: int) -> Bools:
        below = slice(row + 1, None)
        return np.asarray(self.numbers[below].sum(axis=0) > self.words[below].sum(axis=0))


def find_header(sample: Sample, after_gap: Bools) -> int:
    """The header's position. `after_gap` marks the rows that have an empty one above."""
    rows = len(sample.text)
    counts = sample.filled.sum(axis=1)
    width = int(np.sort(counts)[-2 if rows > 3 else -1])  # one overlong row does not set the width
    header = 0
    while header < min(rows - 1, _DEEPEST_HEADER) and _is_title(sample, header, width):
        header += 1
    # Lines such as `Source,survey` are as wide as a narrow table, so only the gap below sets them apart.
    for row in range(header + 1, min(rows - 1, _DEEPEST_HEADER)):
        if after_gap[row] and counts[:row].max() <= 2 and sample.words[row].sum() >= width:
            numeric = sample.numeric_below(row)
            if numeric.any() and sample.numbers[:row, numeric].sum() < (row - 1) * numeric.sum() + (row == 1):
                return row
    if header and is_data(sample, header) and counts[header - 1] > 1:
        return header - 1  # a header that names too few columns
    return header


def _is_title(sample: Sample, row: int, width: int) -> bool:
    filled = sample.filled[row]
    count = int(filled.sum())
    if (
        sample.text[row][0].startswith("#")
        and not is_data(sample, row + 1)
        and sample.numeric_below(row).any()
    ):
        return True
    if count == width - 1 and not filled[sample.filled.any(axis=0).argmax()]:
        return False  # pandas and R leave the column of row names without a header
    return count < width and (count <= 2 or 2 * count <= width)


def is_data(sample: Sample, row: int) -> bool:
    """Whether this row looks like those below it, and so is no header."""
    if (sample.words[row] & sample.numeric_below(row)).any():
        return False
    cells, below = sample.text[row], sample.text[row + 1 :]
    recurring = sum(
        any(other[at] == cells[at] for other in below if other != cells)
        for at in np.flatnonzero(sample.words[row])
    )
    numbers = [cells[at] for at in np.flatnonzero(sample.numbers[row])]
    if not numbers:
        return bool(2 * recurring > sample.words[row].sum())
    return bool(recurring) or not _count_columns(numbers)


def _count_columns(numbers: list[str]) -> bool:
    """Years, or the 0, 1, 2 of a frame that was saved without names."""
    if len(numbers) < 2 or not all(cell.isdecimal() and len(cell) <= 4 for cell in numbers):
        return False
    whole = list(map(int, numbers))
    if all(1900 <= number <= 2100 for number in whole):
        return all(a < b for a, b in pairwise(whole))
    return len(whole) > 2 and whole == list(range(len(whole)))
