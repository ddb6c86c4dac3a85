"""Orders declarations that use one another."""

from collections.abc import Iterable, Mapping
from graphlib import CycleError, TopologicalSorter

from committee_dsl.language.findings import MAX_ERRORS


def in_order_of_need(uses: Mapping[str, Iterable[str]]) -> tuple[list[str], list[list[str]]]:
    """The names in no cycle, each after those that it uses, and the cycles, each as a closed path."""
    left = dict(uses)
    cycles: list[list[str]] = []
    while len(cycles) <= MAX_ERRORS:  # no more would be reported
        try:
            return [name for name in TopologicalSorter(left).static_order() if name in left], cycles
        except CycleError as error:
            cycles.append(list(reversed(error.args[1])))
            for name in cycles[-1][1:]:
                del left[name]
    return [], cycles
