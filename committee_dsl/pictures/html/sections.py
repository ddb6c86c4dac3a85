"""The sections of the text reports as plain values for a template, so that page and terminal cannot disagree."""

from collections.abc import Iterable
from dataclasses import dataclass

from rich.console import Group, RenderableType
from rich.padding import Padding
from rich.table import Table


@dataclass(frozen=True)
class Grid:
    header: list[str]
    rows: list[tuple[str, ...]]
    left: int  # the columns of text, before those of numbers
    caption: str = ""

    @property
    def is_confusion(self) -> bool:
        return all(name.startswith("predicted ") for name in self.header[1:])


@dataclass(frozen=True)
class Section:
    title: str
    parts: list[str | list[Grid]]  # tables that follow each other may stand side by side


def sections_of(report: Iterable[RenderableType]) -> list[Section]:
    """`report` is made of `console.section`s."""
    sections = []
    for section in report:
        assert isinstance(section, Group)
        title, body = section.renderables
        assert isinstance(body, Padding)
        assert isinstance(body.renderable, Group)
        parts: list[str | list[Grid]] = []
        for part in body.renderable.renderables:
            if isinstance(part, Table):
                has_caption = bool(parts) and isinstance(parts[-1], str) and parts[-1].endswith(":")
                grid = _grid(part, str(parts.pop()) if has_caption else "")
                if parts and isinstance(parts[-1], list):
                    parts[-1].append(grid)
                else:
                    parts.append([grid])
            elif text := str(part):
                parts.append(text)
        sections.append(Section(str(title), parts))
    return sections


def _grid(table: Table, caption: str) -> Grid:
    columns = table.columns
    rows = zip(*(map(str, column.cells) for column in columns), strict=True)
    return Grid(
        [str(c.header) for c in columns], list(rows), sum(c.justify == "left" for c in columns), caption
    )
