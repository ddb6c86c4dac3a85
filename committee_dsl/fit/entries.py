"""The problems that one fit has opened: one, or one for each size."""

from dataclasses import dataclass

from committee_dsl.errors import InputError
from committee_dsl.fit.attempt import Attempt
from committee_dsl.fit.posing import Posed
from committee_dsl.fit.resuming import start_from
from committee_dsl.fit.workshop import Workshop
from committee_dsl.model.committee import Committee
from committee_dsl.spec import Spec


@dataclass(frozen=True, eq=False)
class Entry:
    posed: Posed
    attempt: Attempt


class Entries:
    def __init__(self, spec: Spec, workshop: Workshop, start: Committee | None) -> None:
        if start is not None and not isinstance(start, Committee):
            raise InputError(
                "a start is a Committee, such as `result.committee` or what `Committee.load` returns"
            )
        if start and len(start.members) not in (len(each.members) for each in (*spec.smaller, spec)):
            raise InputError(
                f"the start has {len(start.members)} member(s), and the spec has {len(spec.members)}"
            )
        self.workshop, self._start = workshop, start
        self.opened: list[Entry] = []

    def open(self, posed: Posed) -> Entry:
        start = self._start
        candidate = (
            start_from(start, posed) if start and len(start.members) == posed.problem.members else None
        )
        self.opened.append(Entry(posed, Attempt(posed.problem, self.workshop, candidate)))
        return self.opened[-1]
