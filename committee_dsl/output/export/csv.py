"""A table with added columns, as `cmtc predict` writes it."""

from collections.abc import Mapping, Sequence
from typing import Any

import polars as pl
from numpy.typing import NDArray

from committee_dsl.tables.names import FORMULA_START
from committee_dsl.tables.series import as_text, series_from
from committee_dsl.tables.table import Table, unused_name

_HARMLESS = r"^\s*(?:[+-]?[$€£]?[\d.,'\s]*\d[.,]?(?:[eE][+-]?\d+)?\s*[%$€£₽]?|[+-]+|[+-]inf)\s*$"


def to_csv(table: Table, added: Mapping[str, Sequence[Any] | NDArray[Any]]) -> str:
    """The cells as they were written, then `added`. An input column gives way as `NAME_input`."""
    taken = {name.casefold() for name in (*table.names, *added)}
    clashing = {name.casefold() for name in added}
    header = []
    for name in table.names:
        if name.casefold() in clashing:
            name = unused_name(f"{name}_input", taken)
        header.append("" if name in table.unnamed else name)
    columns = [*map(table.column, table.names), *(series_from("cell", values) for values in added.values())]
    return csv_text([*header, *added], columns)


def csv_text(header: Sequence[str], columns: Sequence[pl.Series]) -> str:
    titles = _inert(pl.Series(header, dtype=pl.String)).to_frame().transpose()
    body = pl.DataFrame({str(at): _inert(column) for at, column in enumerate(columns)})
    return titles.write_csv(include_header=False) + body.write_csv(include_header=False)


def _inert(column: pl.Series) -> pl.Series:
    """Cells that a spreadsheet shows and does not run."""
    if column.dtype.is_numeric():
        return column.fill_nan(None) if column.dtype.is_float() else column
    cell = pl.first()
    runs = cell.str.contains(rf"^{FORMULA_START}|^[\t\r]") & ~cell.str.contains(_HARMLESS)
    safe = pl.when(runs).then("'" + cell).when(cell != "").then(cell)
    return as_text(column).to_frame().select(safe).to_series()
