"""Writes a program as an LP or MPS file."""

from collections.abc import Iterable
from itertools import product
from pathlib import Path

from committee_dsl.errors import InputError
from committee_dsl.files import StrPath, replacing
from committee_dsl.mip.highs import load, require
from committee_dsl.mip.program import Block, Program


def write_program(program: Program, path: StrPath) -> None:
    suffix = Path(path).suffix.lower()
    if suffix not in (".lp", ".mps"):
        raise InputError(f"cannot write {path}: the name must end in .lp or .mps")
    program.check_numbers()
    highs = load(program)
    for index, name in enumerate(_names(program.variable_blocks.values())):
        highs.passColName(index, name)
    for index, name in enumerate(_names(program.row_blocks.values())):
        highs.passRowName(index, name)
    with replacing(path) as draft:
        written = draft.with_name(f"program{suffix}")  # HiGHS takes the format from the name
        require(highs.writeModel(str(written)), f"write {path}")
        written.replace(draft)


def _names(blocks: Iterable[Block]) -> list[str]:
    return [
        "_".join((block.name, *place))
        for block in blocks
        for place in product(*([str(i + 1) for i in range(length)] for length in block.shape or (1,)))
    ]
