"""Collects what is wrong with a spec, so that it is all reported at once."""

import math
from collections.abc import Iterable, Sequence
from typing import NoReturn

from committee_dsl.language import limits
from committee_dsl.language.syntax import Number, S
from committee_dsl.spec.diagnostics import Diagnostic, Span, SpecError

MAX_ERRORS = 50


class Findings:
    def __init__(self) -> None:
        # Dicts as ordered sets: a mistake in a define is met once for each use.
        self._errors: dict[Diagnostic, None] = {}
        self._warnings: dict[Diagnostic, None] = {}

    @property
    def has_errors(self) -> bool:
        return bool(self._errors)

    @property
    def warnings(self) -> tuple[Diagnostic, ...]:
        return _in_reading_order(self._warnings)

    def warn(self, span: Span, message: str) -> None:
        self._warnings[Diagnostic(message, span, "warning")] = None

    def error(self, span: Span, message: str) -> None:
        if len(self._errors) == MAX_ERRORS:
            last = Diagnostic(f"stopped after {MAX_ERRORS} mistakes; mend those above and try again", span)
            raise SpecError((*_in_reading_order(self._errors), last))
        self._errors[Diagnostic(message, span)] = None

    def refuse(self, span: Span, message: str) -> NoReturn:
        """Report an error past which checking cannot go on."""
        self.error(span, message)
        self.fail()

    def fail(self) -> NoReturn:
        raise SpecError(_in_reading_order([*self._errors, *self._warnings])) from None


def _in_reading_order(diagnostics: Iterable[Diagnostic]) -> tuple[Diagnostic, ...]:
    return tuple(sorted(diagnostics, key=lambda found: (found.span.line, found.span.column)))


def only(statements: Sequence[S], what: str, findings: Findings) -> S | None:
    """The first of some statements of which a spec may have one."""
    for extra in statements[1:]:
        findings.error(
            extra.span, f"line {statements[0].span.line} already gives {what}; keep one of the two"
        )
    return statements[0] if statements else None


def finite(number: Number, findings: Findings) -> float:
    if not math.isfinite(value := float(number.text)):
        findings.error(number.span, limits.NUMBER_TOO_LARGE)
    return value + 0.0
