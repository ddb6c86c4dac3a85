"""An indexed model in GNU MathProg, a subset of AMPL, with its data."""

import sys
from collections.abc import Iterable, Iterator, Mapping
from textwrap import wrap
from typing import ClassVar

import numpy as np

from committee_dsl.common.words import exact
from committee_dsl.mip.algebra import PADDING, Parameter, Set, Symbol, Variable
from committee_dsl.mip.indexed import IndexedModel
from committee_dsl.mip.notation import Notation


class _MathProg(Notation):
    senses: ClassVar[Mapping[str, str]] = {"<=": "<=", ">=": ">=", "=": "="}
    times, minus, member, summation = " * ", "-", "{} in {}", "sum {{{}}} {}"

    def number(self, value: float) -> str:
        """GLPK takes the greatest double for no bound."""
        return exact(min(max(value, -sys.float_info.max), sys.float_info.max))

    def braced(self, sets: Iterable[Set]) -> str:
        return f" {{{domain}}}" if (domain := self.domain(sets)) else ""


_NOTATION = _MathProg()


def mathprog_lines(model: IndexedModel) -> Iterator[str]:
    for kind in (Set, Parameter, Variable):
        for own in model.declared:
            yield from _commented(_declaration(own), own.meaning) if isinstance(own, kind) else ()
        yield ""
    yield from _commented(
        f"minimize objective: {_NOTATION.expression(model.objective)};", model.objective_meaning
    )
    for name, over, relation, meaning in model.families:
        yield from _commented(
            f"s.t. {name}{_NOTATION.braced(over)}: {_NOTATION.relation(relation)};", meaning
        )
    yield from ("", "data;")
    for own in model.declared:
        yield from _data(own)
    yield "end;"


def _commented(statement: str, meaning: str) -> Iterator[str]:
    comment = " ".join(meaning.encode("ascii", "backslashreplace").decode().split())
    yield f"{statement}  # {''.join(filter(str.isprintable, comment))}" if comment else statement


def _declaration(own: Set | Symbol) -> str:
    if isinstance(own, Set):
        within = f" within {own.within.name}" if own.within else ""
        return f"set {own.name}{_NOTATION.braced([own.over] if own.over else [])}{within};"
    if not isinstance(own, Variable):
        return f"param {own.name}{_NOTATION.braced(own.over)} default 0;"
    parts = ["integer"] * (own.whole is True) + [
        f"{sense} {_NOTATION.expression(end()) if isinstance(end, Parameter) else _NOTATION.number(end)}"
        for sense, end in ((">=", own.lower), ("<=", own.upper))
        if isinstance(end, Parameter) or np.isfinite(end)
    ]
    text = (
        f"var {own.name}{_NOTATION.braced(own.over)} {'binary' if own.is_binary else ', '.join(parts)}".rstrip()
        + ";"
    )
    if isinstance(own.whole, Set):  # a variable is whole at all its indices or at none
        over, entry = _NOTATION.braced([own.whole, *own.over[1:]]), _NOTATION.expression(own())
        text += (
            f" var whole_{own.name}{over} integer; s.t. is_whole_{own.name}{over}: whole_{entry} = {entry};"
        )
    return text


def _data(own: Set | Symbol) -> Iterator[str]:
    def listed(start: str, items: Iterable[object]) -> list[str]:
        return wrap(
            " ".join(map(str, (start, ":=", *items))) + ";",
            110,
            subsequent_indent="  ",
            break_on_hyphens=False,
        )

    if isinstance(own, Set) and own.over:
        for which, elements in zip(own.over.elements, own.elements, strict=True):
            yield from listed(f"set {own.name}[{which + 1}]", elements[elements != PADDING] + 1)
    elif isinstance(own, Set):
        yield from listed(f"set {own.name}", own.elements + 1)
    elif isinstance(own, Parameter) and (values := own.values + (own.values.dtype.kind == "i")).any():
        yield f"param {own.name} :="
        places = np.argwhere(values)
        indices = np.array(
            [each.elements[at] + 1 for each, at in zip(own.over, places.T, strict=True)], dtype=int
        )
        for index, value in zip(indices.T.tolist() or [[]], values[values != 0].tolist(), strict=True):
            yield " ".join([" ", *map(str, index), _NOTATION.number(value)])
        yield ";"
