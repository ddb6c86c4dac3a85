"""Lays out text and tables with Rich, and keeps users' text from acting as markup or escape codes."""

import io
from collections.abc import Iterable, Sequence

from rich.console import Console, Group, RenderableType
from rich.padding import Padding
from rich.table import Table
from rich.text import Text

from committee_dsl.common.words import sentence, visible

_UNWRAPPED = 100_000  # columns; a file or a memo wraps its own lines


def line(text: str, style: str = "") -> Text:
    return Text(visible(text), style, overflow="fold")


def table(header: Sequence[str], rows: Iterable[Sequence[str]], left: int = 1) -> Table:
    """The first `left` columns are text, and the others numbers."""
    grid = Table(box=None, pad_edge=False, header_style="dim")
    for index, title in enumerate(header):
        grid.add_column(line(title), justify="left" if index < left else "right", overflow="fold")
    for row in rows:
        grid.add_row(*map(line, row))
    return grid


def section(title: str, *parts: str | Table, style: str = "") -> list[RenderableType]:
    """A heading over indented lines and tables, or nothing if there are none."""
    body = Group(*(line(part, style) if isinstance(part, str) else part for part in parts))
    return [Group(line(title, "bold"), Padding(body, (0, 0, 0, 2), expand=False))] if parts else []


def remarks(notes: Iterable[str], warnings: Iterable[str]) -> list[RenderableType]:
    return section("Notes", *map(sentence, notes)) + section(
        "Warnings", *map(sentence, warnings), style="yellow"
    )


def laid_out(sections: Iterable[RenderableType], terminal: Console | None = None) -> str:
    """Plain text with whole lines, or text wrapped and styled for a terminal."""
    console = terminal or Console(
        file=io.StringIO(), width=_UNWRAPPED, color_system=None, force_jupyter=False
    )
    blocks = []
    for part in sections:
        with console.capture() as capture:
            console.print(part)
        blocks.append("\n".join(row.rstrip() for row in capture.get().splitlines()))
    return "\n\n".join(blocks)
