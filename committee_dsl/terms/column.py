"""What a model remembers about each column that it reads."""

from dataclasses import dataclass, replace

from msgspec import UNSET

from committee_dsl.spec.schema import MissingPolicy
from committee_dsl.tables.categories import as_number
from committee_dsl.tables.notation import MISSING_NUMBER, MISSING_TEXT
from committee_dsl.terms.stored import Kind, StoredColumn, Unit


@dataclass(frozen=True)
class SourceColumn:
    """Text is compared without letter case or surrounding spaces, and a number by its value."""

    name: str
    kind: Kind
    policy: MissingPolicy = "median"  # in a text column, "median" leaves a missing cell a value of its own
    fill: float | None = None  # for a column of numbers under "median"
    missing_values: tuple[str, ...] = ()  # the spec's own spellings of a missing cell
    categories: tuple[str, ...] = ()  # the values seen in training, pooled ones too
    boolean: bool = False  # a column of numbers in which true is 1 and false is 0
    unit: Unit | None = None  # of a column of durations

    @property
    def spellings(self) -> tuple[str, ...]:
        """Every spelling of a missing cell: the usual ones, in lower case, then the spec's."""
        return (*(MISSING_NUMBER if self.kind == "number" else MISSING_TEXT), *self.missing_values)

    @property
    def codes(self) -> tuple[str, ...]:
        """The spec's spellings of a missing cell that are numbers, such as -7."""
        numbers = ((text, as_number(text)) for text in map(str.strip, self.missing_values))
        return tuple(text for text, number in numbers if number is not None and abs(number) < 1e308)

    @property
    def uncoded(self) -> "SourceColumn":
        """The column as it reads when its codes are taken for numbers."""
        codes = self.codes
        return replace(self, missing_values=tuple(s for s in self.missing_values if s.strip() not in codes))

    @property
    def codes_are_text(self) -> bool:
        """Whether a cell matches a code by its spelling, and not by its value."""
        return self.kind == "text" or self.boolean

    def stored(self) -> StoredColumn:
        fill, categories = (self.fill, UNSET) if self.kind == "number" else (UNSET, list(self.categories))
        spellings = list(self.missing_values)
        return StoredColumn(
            self.name, self.kind, self.policy, spellings, fill, categories, self.boolean, self.unit
        )

    @classmethod
    def restored(cls, stored: StoredColumn) -> "SourceColumn":
        name, policy, spellings = stored.name, stored.missing, tuple(stored.missing_values)
        if stored.kind == "text":
            if stored.categories is UNSET:
                raise ValueError(f"the key 'categories' is absent from column {name!r}")
            return cls(name, "text", policy, None, spellings, tuple(stored.categories))
        fill = stored.fill if policy == "median" and stored.fill is not UNSET else None
        if policy == "median" and fill is None:
            raise ValueError(f"the key 'fill' is absent from column {name!r}")
        return cls(name, "number", policy, fill, spellings, (), stored.boolean, stored.unit)
