"""The rule as a workbook: a sheet whose formulas score the rows typed into it, and the rule's table."""

import io
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import datetime
from itertools import accumulate
from typing import Any

import xlsxwriter
from xlsxwriter.utility import xl_range_abs

from committee_dsl.common import __version__
from committee_dsl.common.words import exact, literal, visible
from committee_dsl.errors import InputError
from committee_dsl.logic.circuit import Vote
from committee_dsl.output.export.calculation import Calculation, refusals
from committee_dsl.output.export.sheet_formulas import ROW, SheetCode, address
from committee_dsl.output.export.steps import Step, Sum, step
from committee_dsl.output.printed import words as rule
from committee_dsl.output.printed.forms import PrintedRule, printed_rule
from committee_dsl.output.printed.risk import own_score
from committee_dsl.rule.model import Model
from committee_dsl.rule.scoring import Logistic
from committee_dsl.terms.column import Column
from committee_dsl.terms.formulas import Formula
from committee_dsl.terms.notation import Words

ROWS = 100  # that come with formulas
_FIRST_ROW = 3  # counted from 0, under a line of advice, a line of groups and the names
_LONGEST_FORMULA, _DEEPEST_FORMULA, _MOST_COLUMNS = 8_192, 64, 16_384  # Excel's limits
_ADVICE = "Type or paste rows into the yellow cells. For more rows, copy a whole row down."
_HEADING = {"bold": True, "bg_color": "#DDE3EA", "bottom": 1, "text_wrap": True, "valign": "bottom"}
_LINES = {"border": 1, "border_color": "#D0D0D0"}


@dataclass(frozen=True)
class _Column:
    title: str
    formula: str
    group: str = ""  # a working column has none, and is hidden
    number_format: str = "General"


def to_workbook(committee: Model) -> bytes:
    printed, content = printed_rule(committee), io.BytesIO()
    columns = _columns(committee)
    with xlsxwriter.Workbook(content, {"in_memory": True}) as book:
        # With a fixed date, the same rule always gives the same bytes.
        book.set_properties(
            {"comments": f"Exported by committee_dsl {__version__}", "created": datetime(2000, 1, 1)}
        )
        _score_sheet(book, committee, columns)
        _rule_sheet(book, committee, printed)
        _drop_down_lists(book, committee.inputs.columns)
    return content.getvalue()


def _columns(committee: Model) -> list[_Column]:
    """Those to the right of the typed cells: the results, a note, the points, and the working."""
    inputs = committee.inputs.columns
    calculation, code = Calculation(committee), SheetCode(inputs)
    results = {"prediction": calculation.prediction()} | calculation.estimates() | calculation.points
    shown = [("Result", title, formula) for title, formula in results.items()]
    shown += _points(calculation)
    steps = code.store(formula for _, _, formula in shown)
    note = address(len(inputs) + len(results))
    is_scored = address(first := len(inputs) + len(shown) + 1)
    code.read = {column.name: address(at) for at, column in enumerate(inputs, start=first + 1)}
    code.addresses = {own: address(at) for at, own in enumerate(steps, start=first + 1 + len(inputs))}

    def guarded(formula: str) -> str:
        return f'IF({is_scored}, {formula}, "")'

    is_typed = f"COUNTA({address(0)}:{address(len(inputs) - 1)}) > 0" if inputs else "TRUE"
    faults = [
        (f'{code.read[c.name]} = "?"', f"{c.name} is not a number") for c in inputs if c.kind == "number"
    ]
    faults += [(code.write(test).text, why) for test, why in refusals(committee.inputs)]
    # A cell for each, since there may be more than a formula can nest. Each passes on the first fault so far.
    checks, fault = [], '""'
    for at, (test, why) in enumerate(faults, start=first + 1 + len(inputs) + len(steps)):
        check = code.cases([(f'{fault} <> ""', fault), (test, code.label(visible(why)))], '""')
        checks.append(_Column("check", f'IF({is_typed}, {check}, "")'))
        fault = address(at)
    columns = [
        _Column(
            title, guarded(code.write(value).text), group, "0.0%" if title in calculation.risks else "General"
        )
        for group, title, value in shown
    ]
    columns.insert(len(results), _Column("note", fault, "Result"))
    columns.append(_Column("scored", f'AND({is_typed}, {note} = "")'))
    columns += [_Column(f"{c.name} as read", code.reading(c)) for c in inputs]
    columns += [_Column(code.names[own], guarded(code.value(own).text)) for own in steps]
    columns += checks
    if len(inputs) + len(columns) > _MOST_COLUMNS or not all(_fits(column.formula) for column in columns):
        raise InputError(
            "this rule is too large for a spreadsheet's formulas; export it with --as sql or python"
        )
    return columns


def _points(calculation: Calculation) -> Iterator[tuple[str, str, Formula]]:
    """Group, title and value, for each sum as the rule's sheet states it."""
    model = calculation.model
    for card, total, vote in zip(model.cards, calculation.totals, calculation.votes, strict=False):
        score, group = card.score, f"Points of {card.name}" if model.sums[1:] else "Points"
        if score.is_card:
            points: list[Step] = []
            for part in card.characteristics:
                terms = [(weight, term.formula) for term, weight in part.terms.items()]
                points.append(step(Sum(terms, -float(part.shift)), "points"))
                yield group, part.source.name, points[-1]
            yield group, "total", step(Sum([(1, own) for own in points], score.base))
        elif score.votes_only:
            yield "Votes yes", score.name, vote
        else:
            yield from ((group, term.name, step(Sum([(w, term.formula)]))) for term, w in score.terms.items())
            if score.written:
                yield (
                    group,
                    "total",
                    step(Sum([(w, term.formula) for term, w in score.terms.items()], score.base)),
                )
            else:
                yield group, f"total, with {exact(score.biases[0])}" if score.biases[0] else "total", total


def _fits(formula: str) -> bool:
    brackets = re.sub(r'"[^"]*"|[^()]', "", formula)
    depth = max(accumulate(1 if bracket == "(" else -1 for bracket in brackets), default=0)
    return len(formula.replace(ROW, "0000000")) < _LONGEST_FORMULA and depth <= _DEEPEST_FORMULA


def _score_sheet(book: Any, committee: Model, columns: Sequence[_Column]) -> None:
    sheet, inputs = book.add_worksheet("Score"), committee.inputs.columns
    heading, bold = book.add_format(_HEADING | {"align": "center"}), book.add_format({"bold": True})
    sheet.write_string(0, 0, _ADVICE)
    sheet.freeze_panes(_FIRST_ROW, 0)
    sheet.set_landscape()
    sheet.fit_to_pages(1, 0)
    rows = range(_FIRST_ROW, _FIRST_ROW + ROWS)
    typed = [_Column(f"{c.name} ({c.unit})" if c.unit else c.name, "", "Your rows") for c in inputs]
    for at, (column, before) in enumerate(zip(every := [*typed, *columns], [None, *every], strict=False)):
        if not before or before.group != column.group:
            sheet.write_string(1, at, column.group, bold)
        sheet.write_string(2, at, column.title, heading)
        width = 26 if column.title == "note" else min(max(len(column.title) + 3, 11), 24)
        sheet.set_column(at, at, width, None, {} if column.group else {"hidden": True, "level": 1})
    for at, source in enumerate(inputs):
        # As text, 01 stays 01 and =x is no formula.
        look: dict[str, object] = {
            "bg_color": "#FFF9DB",
            "align": "center",
            "num_format": "@" if source.kind == "text" else "General",
        }
        sheet.write_column(_FIRST_ROW, at, [None] * ROWS, book.add_format(_LINES | look))
        if about := committee.descriptions.get(source.name):
            sheet.write_comment(2, at, about)
    for at, column in enumerate(columns, start=len(inputs)):
        look = {"num_format": column.number_format, "bold": column.title == "prediction", "align": "center"}
        style = book.add_format(_LINES | look)
        for row in rows:  # an empty row's results are empty, so they are right before any recalculation
            sheet.write_formula(row, at, "=" + column.formula.replace(ROW, str(row + 1)), style, "")


def _drop_down_lists(book: Any, inputs: Sequence[Column]) -> None:
    """From a hidden sheet. Another value may still be typed."""
    sheet = book.add_worksheet("Values")
    sheet.hide()
    for at, column in enumerate(inputs):
        if values := column.categories or (("TRUE", "FALSE") if column.boolean else ()):
            for row, value in enumerate(values):
                sheet.write_string(row, at, value)
            source = f"=Values!{xl_range_abs(0, at, len(values) - 1, at)}"
            choices = {"validate": "list", "source": source, "show_error": False}
            book.get_worksheet_by_name("Score").data_validation(
                _FIRST_ROW, at, _FIRST_ROW + ROWS - 1, at, choices
            )


def _rule_sheet(book: Any, committee: Model, printed: PrintedRule) -> None:
    sheet, heading = book.add_worksheet("Rule"), book.add_format(_HEADING)
    sheet.hide_gridlines(2)
    sheet.set_column(0, 1, 32)
    sheet.set_column(2, 2, 12)
    sheet.fit_to_pages(1, 0)
    lines = book.add_format(_LINES)
    rows: list[tuple[Sequence[str | float], Any]] = [
        (["    " * line.depth + "• " * line.bullet + line.text], None) for line in printed.decision
    ]
    for table in printed.tables:
        rows += [([""], None), *([([table.heading], None)] if table.heading else [])]
        rows.append((["column", "band", "points"], heading))
        rows += [([column, band, float(points)], lines) for column, band, points in table.rows]
    prose = [line for own in rule.member_lines(printed.sums) for line in own]
    prose += [*map(rule.definition, printed.definitions), *printed.notes]
    if isinstance(risk := committee.risk, Logistic) and committee.scoring:
        if printed.tables and committee.logic.gates == (Vote(0),) and committee.scoring.scales == (1,):
            prose.append(
                f"The score is {own_score(committee.cards[0], 1, Words()).replace('its total', 'the total')}."
            )
        [intercept] = risk.intercepts
        prose.append(
            f"The risk is the probability of {literal(committee.labels.names[1])}. Its log-odds is "
            f"{exact(risk.slope)} × score {'-' if intercept < 0 else '+'} {exact(abs(intercept))}."
        )
    rows += [([line], None) for line in ["", *prose]]
    for row, (cells, style) in enumerate(rows):
        for at, cell in enumerate(cells):
            (sheet.write_string if isinstance(cell, str) else sheet.write_number)(row, at, cell, style)
