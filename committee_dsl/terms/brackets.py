"""Text that knows when it needs brackets."""

from enum import IntEnum
from typing import NamedTuple


class Binding(IntEnum):
    """How tightly an expression holds together. Those up to `COMPARISON` are conditions."""

    IF = -1
    OR = 0
    AND = 1
    NOT = 2
    COMPARISON = 3
    SUM = 4
    PRODUCT = 5
    SIGN = 6
    ATOM = 7


class Written(NamedTuple):
    text: str
    binding: Binding = Binding.ATOM

    def at(self, binding: int) -> str:
        return self.text if self.binding >= binding else f"({self.text})"
