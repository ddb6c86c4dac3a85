"""What a spec says about its table, in terms that the language and the data reader share."""

from dataclasses import dataclass, field
from typing import Literal

from committee_dsl.diagnostics import Span

MissingPolicy = Literal["median", "drop", "error"]


@dataclass(frozen=True)
class Mention:
    """A column name or a cell value as the spec writes it, without quotes."""

    text: str
    span: Span = field(compare=False)


@dataclass(frozen=True)
class MissingValues:
    """More spellings of a missing cell. No columns means every column."""

    spellings: tuple[Mention, ...]
    columns: tuple[Mention, ...] = ()


@dataclass(frozen=True)
class MissingRule:
    """What a missing cell gets. A rule that names a column wins over one that names none."""

    policy: MissingPolicy
    columns: tuple[Mention, ...] = ()


@dataclass(frozen=True)
class Schema:
    target: Mention | None = None
    positive: tuple[Mention, ...] = ()
    # The statement that treats the classes unequally, so that the positive one may not be guessed.
    needs_named_positive: Span | None = field(default=None, compare=False)
    features: tuple[Mention, ...] = ()
    ignored: tuple[Mention, ...] = ()
    categorical: tuple[Mention, ...] = ()
    missing_values: tuple[MissingValues, ...] = ()
    missing_rules: tuple[MissingRule, ...] = ()
    # Columns named in `uses`: each must be among the features.
    used: tuple[Mention, ...] = ()
