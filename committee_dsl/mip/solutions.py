"""Reads the solution that another solver wrote, by the names of the variables in an LP or MPS file."""

import re
from collections.abc import Mapping
from os import PathLike
from pathlib import Path

import numpy as np
from numpy.typing import ArrayLike

from committee_dsl.common.arrays import Floats
from committee_dsl.common.files import StrPath
from committee_dsl.common.words import quoted
from committee_dsl.errors import InputError
from committee_dsl.mip.program import Program

Solution = StrPath | Mapping[str, float] | ArrayLike

# Above what solvers allow themselves, and below the margin, or all zeros would pass.
TOLERANCE = 2e-5

_ADVICE = "give the spec, table and formulation that were compiled"
# CBC and GLPK number their lines, and CPLEX writes XML.
_ENTRY = re.compile(
    r'^[ \t*]*(?:\d+ +|<variable name=")?([A-Za-z_]\w*_\d+)(?:"[^>]*? value="|[ \t,;=*]+)([^\s",;]+)',
    re.MULTILINE,
)


def values_of(solution: Solution, program: Program) -> Floats:
    """A value for each variable, checked against the program. By name, one that is not given is 0."""
    by_name = isinstance(solution, str | PathLike | Mapping)
    given = _read(solution) if isinstance(solution, str | PathLike) else solution
    try:
        values = _by_name(given, program) if isinstance(given, Mapping) else np.asarray(given, dtype=float)
    except (TypeError, ValueError) as error:
        raise (
            error if isinstance(error, InputError) else InputError(f"a solution holds numbers: {error}")
        ) from None
    if values.shape == (len(program.cost) + 1,):  # an exported file may end with the constant `one`
        values = values[:-1]
    if values.shape != program.cost.shape or not np.isfinite(values).all():
        raise InputError(f"a solution is a number for each of the program's {len(program.cost)} variables")
    if (breach := program.breach(values, TOLERANCE)) is not None:
        advice = _ADVICE if by_name else "give them in the order of the program's variables"
        raise InputError(f"these values are no solution, since they break {breach}; {advice}")
    return values


def _read(path: StrPath) -> dict[str, str]:
    try:
        text = Path(path).read_text(encoding="utf-8-sig", errors="replace")
    except OSError as error:
        raise InputError(f"cannot read {path}: {error.strerror}") from None
    # HiGHS goes on with the rows, and with dual values under the variables' names.
    entries = dict(_ENTRY.findall(re.split(r"(?m)^# (?:Rows|Dual)", text)[0]))
    if not entries:
        raise InputError(
            f"{path} holds no solution; it should have lines of a name and a value, as in `a_1_1 0.5`"
        )
    return entries


def _by_name(given: Mapping[str, float] | Mapping[str, str], program: Program) -> Floats:
    places = {name: at for at, name in enumerate(program.variable_names)}
    values = np.zeros(len(places))
    for name, value in given.items():
        stem = re.sub(r"(_\d+)+$", "", str(name))
        if name in places:
            values[places[name]] = float(value)
        elif stem in program.variable_blocks or not (stem != name or name == "one"):  # any other is a row's
            raise InputError(f"the program has no variable {quoted(str(name))}; {_ADVICE}")
    return values
