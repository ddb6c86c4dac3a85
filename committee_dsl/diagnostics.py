"""Findings about a spec, each tied to its place in the text."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Literal

from committee_dsl.errors import InputError


@dataclass(frozen=True)
class Span:
    """A stretch of one line of a spec. Lines and columns count from 1."""

    file: str
    line: int
    column: int
    length: int
    source_line: str


@dataclass(frozen=True)
class Diagnostic:
    message: str
    span: Span
    severity: Literal["error", "warning"] = "error"

    def __str__(self) -> str:
        span = self.span
        caret = " " * (span.column - 1) + "^" * max(span.length, 1)
        place = f"{span.file}:{span.line}:{span.column}"
        return f"{place}: {self.severity}: {self.message}\n  {span.source_line}\n  {caret}"


class SpecError(InputError):
    """Every finding about a bad spec."""

    def __init__(self, diagnostics: Iterable[Diagnostic]) -> None:
        self.diagnostics = tuple(diagnostics)
        super().__init__(self.diagnostics)

    def __str__(self) -> str:
        return "\n".join(map(str, self.diagnostics))
