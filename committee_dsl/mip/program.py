"""The program that users and back ends get, and its LP and MPS files, which avoid what readers differ on.

HiGHS's writer will not do: it reports success on a full disk, and CBC takes its LP headings for variables.
"""

import re
from collections.abc import Iterable, Iterator, Sequence
from itertools import groupby, product
from math import inf
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from committee_dsl.common.arrays import Floats, Ints
from committee_dsl.common.files import StrPath, replacing
from committee_dsl.common.words import exact
from committee_dsl.errors import InputError
from committee_dsl.mip.sparse import Block, SparseProgram

if TYPE_CHECKING:
    from committee_dsl.mip.cvxpy_model import CvxpyModel

# LP readers take these beginnings for a number: a digit, an exponent, infinity or NaN.
_LOOKS_NUMERIC = re.compile(r"\d|e[\de]|inf|nan", re.IGNORECASE)
_TERMS_PER_LINE = 4  # some LP readers take 255 characters
_MPS_SENSES = {"=": "E", ">=": "G", "<=": "L"}


class Program(SparseProgram):
    """A sparse program that can be written to a file, or handed to CVXPY."""

    @property
    def variable_names(self) -> list[str]:
        """As in its files."""
        return _names(self.variable_blocks.values())

    def write(self, path: StrPath) -> None:
        """Write an `.lp` or `.mps` file."""
        writer = {".lp": _lp_lines, ".mps": _mps_lines}.get(Path(path).suffix.lower())
        if writer is None:
            raise InputError(f"cannot write {path}: the name must end in .lp or .mps")
        self.check_numbers()
        with replacing(path) as draft, draft.open("w", encoding="ascii", newline="\n") as file:
            file.writelines(f"{line}\n" for line in writer(_variables(self), list(_rows(self))))

    def to_cvxpy(self) -> "CvxpyModel":
        from committee_dsl.mip.cvxpy_model import to_cvxpy

        return to_cvxpy(self)


class _Variable(NamedTuple):
    name: str
    cost: float
    lower: float
    upper: float
    integer: bool

    @property
    def is_binary(self) -> bool:
        return self.integer and (self.lower, self.upper) == (0, 1)


class _Row(NamedTuple):
    name: str
    columns: Ints
    coefficients: Floats
    sense: str
    side: float


def _variables(program: SparseProgram) -> list[_Variable]:
    """Readers differ on a constant in the objective and on an empty row, but not on a variable fixed at 1."""
    fields = (program.cost, program.lower, program.upper, program.integer)
    variables = list(map(_Variable, _names(program.variable_blocks.values()), *(f.tolist() for f in fields)))
    if program.offset or not variables or (np.diff(program.starts) == 0).any():
        variables.append(_Variable("one", program.offset, 1, 1, False))
    return variables


def _rows(program: SparseProgram) -> Iterator[_Row]:
    """A row with two ends becomes two rows, and one with no end is left out."""
    for index, name in enumerate(_names(program.row_blocks.values())):
        entries = slice(program.starts[index], program.starts[index + 1])
        columns, coefficients = program.columns[entries].astype(np.int64), program.coefficients[entries]
        lower, upper = program.row_lower[index], program.row_upper[index]
        if not len(columns):
            columns, coefficients = np.array([len(program.cost)]), np.ones(1)  # the variable `one`
            lower, upper = lower + 1, upper + 1
        if lower == upper:
            yield _Row(name, columns, coefficients, "=", lower)
            continue
        if lower > -inf:
            yield _Row(f"{name}_lo" if upper < inf else name, columns, coefficients, ">=", lower)
        if upper < inf:
            yield _Row(f"{name}_up" if lower > -inf else name, columns, coefficients, "<=", upper)


def _names(blocks: Iterable[Block]) -> list[str]:
    """Names such as `z_12_1`, counted from 1. Each has an index, so none is a keyword of the format."""
    names: list[str] = []
    stems: set[str] = set()
    for block in blocks:
        stem = re.sub(r"\W", "_", block.name, flags=re.ASCII)
        stem = f"_{stem}" if _LOOKS_NUMERIC.match(stem) else stem
        while stem in stems or re.search(r"_\d+$", stem):  # block `z_1` must not meet the first row of `z`
            stem += "_"
        stems.add(stem)
        indices = ([str(index + 1) for index in range(length)] for length in block.shape or (1,))
        names += ("_".join((stem, *place)) for place in product(*indices))
    return names


def _lp_lines(variables: Sequence[_Variable], rows: Sequence[_Row]) -> Iterator[str]:
    names = [variable.name for variable in variables]

    def total(columns: Ints, coefficients: Floats) -> str:
        pairs = zip(columns.tolist(), coefficients.tolist(), strict=True)
        terms = [f"{coefficient:+} {names[column]}" for column, coefficient in pairs]
        starts = range(0, len(terms), _TERMS_PER_LINE)
        return "\n   ".join(" ".join(terms[start : start + _TERMS_PER_LINE]) for start in starts)

    # Only a sum declares a variable, so one that is in no row stands in the objective, which may not be empty.
    costs = np.array([variable.cost for variable in variables])
    in_objective = np.ones(len(variables), dtype=bool)
    for row in rows:
        in_objective[row.columns] = costs[row.columns] != 0
    in_objective[0] |= not in_objective.any()
    yield "Minimize"
    yield f" obj: {total(np.flatnonzero(in_objective), costs[in_objective])}"
    yield "Subject To"
    for row in rows:
        yield f" {row.name}: {total(row.columns, row.coefficients)} {row.sense} {exact(row.side)}"
    yield "Bounds"
    for variable in variables:
        if not variable.is_binary:
            upper = "+inf" if variable.upper == inf else exact(variable.upper)
            yield f" {exact(variable.lower)} <= {variable.name} <= {upper}"
    for heading, binary in (("Binary", True), ("General", False)):
        if listed := [f" {v.name}" for v in variables if v.integer and v.is_binary == binary]:
            yield from (heading, *listed)
    yield "End"


def _mps_lines(variables: Sequence[_Variable], rows: Sequence[_Row]) -> Iterator[str]:
    entries = [[f"obj {exact(variable.cost)}"] for variable in variables]
    for row in rows:
        for column, coefficient in zip(row.columns.tolist(), row.coefficients.tolist(), strict=True):
            entries[column].append(f"{row.name} {exact(coefficient)}")
    yield from ("NAME program FREE", "ROWS", " N obj")  # without FREE, CBC may read fields by position
    yield from (f" {_MPS_SENSES[row.sense]} {row.name}" for row in rows)
    yield "COLUMNS"
    for integer, run in groupby(zip(variables, entries, strict=True), lambda pair: pair[0].integer):
        if integer:
            yield " MARKER 'MARKER' 'INTORG'"
        yield from (f" {variable.name} {entry}" for variable, column in run for entry in column)
        if integer:
            yield " MARKER 'MARKER' 'INTEND'"
    yield "RHS"
    yield from (f" rhs {row.name} {exact(row.side)}" for row in rows if row.side)
    yield "BOUNDS"
    for name, _, lower, upper, _ in variables:  # always both, since readers differ on an integer's default
        if (lower, upper) == (-inf, inf):
            yield f" FR bound {name}"
        else:
            yield f" MI bound {name}" if lower == -inf else f" LO bound {name} {exact(lower)}"
            yield f" PL bound {name}" if upper == inf else f" UP bound {name} {exact(upper)}"
    yield "ENDATA"
