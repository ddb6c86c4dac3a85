"""Scores a table whose bad rows are set aside, each with its reason."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from committee_dsl.common.arrays import Ints
from committee_dsl.errors import RowsError
from committee_dsl.rule.decisions import Decisions
from committee_dsl.rule.model import Model
from committee_dsl.tables.table import Table


@dataclass(frozen=True, eq=False)
class BadRows:
    rows: Ints  # positions in the table
    column: str | None  # or the derived feature; None where a member's total overflows
    reason: str


def decide_skipping(committee: Model, table: Table, stacklevel: int = 3) -> tuple[Decisions, list[BadRows]]:
    """Bad rows count as dropped. An error names all the rows with its fault, so a pass is per fault, not per row."""
    good, part, faults = np.ones(len(table), dtype=bool), table, []
    while True:
        try:
            decisions = committee.decide(part, stacklevel)
        except RowsError as error:
            faults.append(BadRows(np.flatnonzero(good)[error.rows], error.column, error.reason))
            good[faults[-1].rows] = False
            part = table.take(good)
        else:
            return replace(decisions, encoded=decisions.encoded.among(good)), faults


def problems(decisions: Decisions, faults: list[BadRows]) -> NDArray[Any]:
    """For each of the table's rows, why it has no prediction."""
    reasons = np.full(len(decisions.encoded.kept), "", dtype=object)
    reasons[~decisions.encoded.kept] = "a cell is missing, and the spec says `missing drop`"
    for fault in faults:
        reasons[fault.rows] = fault.reason
    return reasons
