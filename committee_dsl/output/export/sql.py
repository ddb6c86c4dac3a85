"""The rule in standard SQL, for columns of any type.

Without a risk it is one SELECT with no subqueries, so it adds `prediction` and no working columns.
"""

from collections.abc import Mapping

import numpy as np

from committee_dsl.common import __version__
from committee_dsl.errors import InputError
from committee_dsl.logic.circuit import vote_patterns
from committee_dsl.output.export.calculation import Calculation
from committee_dsl.output.export.sql_cells import Sql
from committee_dsl.output.export.sql_query import enclosed, table_parts
from committee_dsl.output.export.steps import Among, Cases, Step, Sum, step, text
from committee_dsl.output.printed import words as rule
from committee_dsl.rule.model import Model
from committee_dsl.terms.formulas import Formula

_MOST_TABULATED = 10  # members
_MOST_MENTIONS = 20_000  # of members, in a query without working columns


def to_sql(
    committee: Model,
    table: str = "data",
    dialect: str | None = None,
    columns: Mapping[str, str] | None = None,
    reasons: bool = False,
) -> str:
    """`table` may have a schema before a dot. A row that `predict` leaves out or refuses gets NULL."""
    if dialect is not None:
        from committee_dsl.output.export.sql_dialects import to_dialect

        return to_dialect(committee, dialect, table, columns or {}, reasons)
    if columns or reasons:
        raise InputError("reasons and other column names need a dialect; add one, as in --dialect postgres")
    source = ".".join(enclosed(part, '"') for part in table_parts(table))
    sql, calculation = Sql(committee.inputs.columns), Calculation(committee, by_totals=True)
    outputs = {"prediction": calculation.prediction()} | calculation.estimates()
    stored = []
    mentions = _mentions(sql, calculation, outputs["prediction"])
    if len(outputs) == 1 and mentions > committee.logic.members <= _MOST_TABULATED:
        outputs["prediction"] = _tabulated(calculation)
    elif len(outputs) > 1 or mentions > _MOST_MENTIONS:
        stored = sql.store(outputs.values())
    outputs = calculation.points | outputs
    summary = [
        f"A committee classifier, exported by committee_dsl {__version__}.",
        *calculation.sentences(),
        *(line for lines in rule.member_lines(committee.sums) for line in lines),
        *rule.definition_lines(committee),
    ]
    return "".join(f"-- {line}\n" for line in summary) + sql.select(outputs, committee.inputs, source, stored)


def _mentions(sql: Sql, calculation: Calculation, prediction: Formula) -> int:
    """How many totals it takes to write the prediction with no working columns."""
    counts: dict[Step, int] = {}
    for own in sql.in_order(sql.steps_in(prediction)):
        counts[own] = (own in calculation.totals) + sum(counts[used] for used in sql.steps_in(own.value))
    return sum(counts[own] for own in sql.steps_in(prediction))


def _tabulated(calculation: Calculation) -> Formula:
    """Each vote is one bit of a pattern's number, so that a member is written once for each class but the first."""
    logic = calculation.model.logic
    first, *labels = map(text, calculation.model.labels.values)
    pattern = step(Sum([(2**member, vote) for member, vote in enumerate(calculation.votes)]))
    decisions = logic.decide(vote_patterns(logic.members))
    branches = [
        (step(Among(pattern, numbers)), label)
        for decision, label in enumerate(labels, start=1)
        if (numbers := np.flatnonzero(decisions == decision).tolist())
    ]
    return step(Cases(branches, first))
