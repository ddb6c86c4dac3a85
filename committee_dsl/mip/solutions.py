"""Reads the solution that another solver wrote, by the names of the variables in the program's files."""

import re
from collections.abc import Mapping
from itertools import product
from os import PathLike
from pathlib import Path

import numpy as np
from numpy.typing import ArrayLike

from committee_dsl.common.arrays import Floats
from committee_dsl.common.decoding import decode
from committee_dsl.common.files import StrPath
from committee_dsl.common.words import quoted
from committee_dsl.errors import InputError
from committee_dsl.mip.indexed import IndexedModel

Solution = StrPath | Mapping[str, float] | ArrayLike

# Above what solvers allow themselves, and below the margin, or all zeros would pass.
TOLERANCE = 2e-5

_ADVICE = "give the spec, table and formulation that were compiled"
# CBC and GLPK number their lines, GLPK marks a variable's status, and CPLEX writes XML.
_ENTRY = re.compile(
    r'^[ \t*"]*(?:\d+ +|<variable name=")?([A-Za-z_]\w*(?:_\d+|\[[\d,]+\])|offset)'
    r'(?:"[^>]*? value="|[\s,;=*"]+(?:(?:B|N[LUFS]) +)?)([^\s",;]+)',
    re.MULTILINE,
)


def values_of(solution: Solution, model: IndexedModel) -> Floats:
    """A value for each variable, checked against the program. By name, one that is not given is 0."""
    program, by_name = model.program, isinstance(solution, str | PathLike | Mapping)
    given = _read(solution) if isinstance(solution, str | PathLike) else solution
    try:
        values = _by_name(given, model) if isinstance(given, Mapping) else np.asarray(given, dtype=float)
    except (TypeError, ValueError) as error:
        raise (
            error if isinstance(error, InputError) else InputError(f"a solution holds numbers: {error}")
        ) from None
    if values.shape == (len(program.cost) + 1,):  # an exported file may end with the constant `one`
        values = values[:-1]
    if values.shape != program.cost.shape or not np.isfinite(values).all():
        raise InputError(f"a solution is a number for each of the program's {len(program.cost)} variables")
    if (breach := program.breach(values, TOLERANCE)) is not None:
        advice = (
            f"{_ADVICE}, and values with all their digits"
            if by_name
            else "give them in the order of the program's variables"
        )
        raise InputError(f"these values are no solution, since they break {breach}; {advice}")
    return values


def _read(path: StrPath) -> dict[str, str]:
    try:
        text = "\n".join(decode(Path(path).read_bytes(), None).splitlines())
    except OSError as error:
        raise InputError(f"cannot read {path}: {error.strerror}") from None
    except UnicodeDecodeError:
        text = ""
    # HiGHS goes on with the rows, and with dual values under the variables' names.
    entries = dict(_ENTRY.findall(re.split(r"(?m)^# (?:Rows|Dual)", text)[0]))
    if not entries:
        raise InputError(
            f"{path} holds no solution; it should have lines of a name and a value, as in `a_1_1 0.5`"
        )
    return entries


def _by_name(given: Mapping[str, float] | Mapping[str, str], model: IndexedModel) -> Floats:
    """An LP or MPS file numbers a block's variables in turn, and MathProg by the elements of their sets."""
    program = model.program
    indices = (
        (own.name, at) for own in model.variables for at in product(*(each.elements + 1 for each in own.over))
    )
    in_mathprog = (f"{name}[{','.join(map(str, at))}]" if at else name for name, at in indices)
    places = {name: at for names in (program.variable_names, in_mathprog) for at, name in enumerate(names)}
    values = np.zeros(len(program.cost))
    for name, value in given.items():
        stem = re.sub(r"(_\d+)+$|\[.*", "", str(name))
        if name in places:
            values[places[name]] = float(value)
        elif stem in program.variable_blocks or stem == name != "one":  # any other is a row's
            raise InputError(f"the program has no variable {quoted(str(name))}; {_ADVICE}")
    return values
