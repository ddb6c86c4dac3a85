"""Reads the numbers of a spec, which may be written with any number of digits."""

from fractions import Fraction

from committee_dsl.language.limits import MAX_DIGITS
from committee_dsl.language.syntax import Number


def whole_number(number: Number, ceiling: int) -> int | None:
    """The number, if it is written as a whole one. Any that is past `ceiling` comes back as one past it."""
    if not number.text.lstrip("+-").isdigit():
        return None
    return int(max(-ceiling - 1, min(float(number.text), ceiling + 1)))  # `int` refuses thousands of digits


def exact_number(number: Number) -> Fraction | None:
    """The number without rounding, or None if it has too many digits to hold."""
    digits, _, exponent = number.text.lower().partition("e")
    if len(digits) > MAX_DIGITS or len(exponent) > MAX_DIGITS or abs(int(exponent or 0)) > MAX_DIGITS:
        return None
    return Fraction(number.text)
