"""Turns a model file of format 1 or 2 into one of format 3. No other code knows of those formats."""

import re
from collections.abc import Sequence
from itertools import pairwise
from typing import Any

import msgspec
import numpy as np
import polars as pl

from committee_dsl.language import parse
from committee_dsl.rule.gates import logic_from_json
from committee_dsl.rule.rule import like_outputs
from committee_dsl.spec import Aim, Objective
from committee_dsl.spec.diagnostics import SpecError
from committee_dsl.tables.series import as_text
from committee_dsl.terms.formulas import (
    Cell,
    Formula,
    IsCategory,
    IsCode,
    IsMissing,
    Number,
    Operation,
    columns_of,
    leaves,
)
from committee_dsl.terms.term import Missing, OneOf, Quantity, Step, Term, term_of

Document = dict[str, Any]


def upgraded(old: Document) -> Document:
    """Raises a `ValueError` for one that is damaged. The caller checks the result as it does any file."""
    try:
        names = [old["labels"]["column"], *(own["name"] for own in old["encoding"]["columns"])]
        numbers = (old.get("summary") or {}).get("numbers", {})
        changed = {
            "terms": {own["name"]: msgspec.to_builtins(_term(own)) for own in old["encoding"]["features"]},
            "columns": [_column(own, numbers.get(own["name"], {})) for own in old["encoding"]["columns"]],
            "cuts_of": _score_of_levels(old),
            "risk": _risk(old.get("risk"), old.get("class_risk")),
            "aim": _aim(old["spec"], old.get("criteria")),
            "taken": like_outputs(names),
            "training": with_matrices(old["training"]),
        }
    except KeyError as key:
        raise ValueError(f"the key {key} is absent") from None
    except (TypeError, AttributeError, IndexError):
        raise ValueError("one of its parts has the wrong form") from None
    return {"typical": {}} | old | changed


def with_matrices(record: Any) -> Any:
    """Wherever it has the four counts of a confusion matrix, it gets the matrix."""
    if not isinstance(record, dict):
        return record
    if record.keys() >= {"tp", "fp", "fn", "tn"} and not isinstance(record["tp"], dict):
        counts = (record["tn"], record["fp"]), (record["fn"], record["tp"])
        return {"matrix": record.get("confusion") or counts}
    return {key: value if key == "filled" else with_matrices(value) for key, value in record.items()}


def _formula(value: Any) -> Formula:
    match value:
        case int() | float():
            return Number(float(value))
        case ["column" | "missing" as kind, str(column)]:
            return Cell(column) if kind == "column" else IsMissing(column)
        case ["code" | "is" as kind, str(column), str(text)]:
            return IsCode(column, text) if kind == "code" else IsCategory(column, _spellings([text]))
        case [str(operator), *others]:
            match operator, operands := tuple(map(_formula, others)):
                case "or", (IsCategory(column, some), IsCategory(other, more)) if column == other:
                    return IsCategory(column, some + more)
            return Operation(operator, operands)  # type: ignore[arg-type]
    raise ValueError("a feature's formula is damaged")


def _term(feature: Document) -> Term:
    """Those formats told a term's kind by its name."""
    name, group, formula = feature["name"], feature["group"], _formula(feature["formula"])
    if name.startswith(f"{group}=") and columns_of(formula) == (group,):
        label, is_category = name.removeprefix(f"{group}="), bool(feature.get("indicator"))
        if isinstance(formula, IsCategory):
            return OneOf(group, label, formula.values)
        if isinstance(formula, IsCode):
            return Missing(group, label, formula.code, (), is_category)
        codes = tuple(leaf.code for leaf in leaves(formula) if isinstance(leaf, IsCode))
        return Missing(group, label, None, codes, is_category)
    match formula:
        case Operation(">=" | "<" as relation, (source, Number(threshold))) if name != group:
            return Step(Quantity(group, source), threshold, relation == ">=")
    return term_of(Quantity(name, formula))


def _column(old: Document, summary: Document) -> Document:
    fill = old.get("fill") if old["missing"] == "median" else None
    flag = [*map(summary.get, ("low", "high", "decimals"))] == [0, 1, 0] and not old.get("boolean")
    return old | {
        "policy": old["missing"],
        "fill": fill,
        "flag": flag,
        "categories": _spellings(old.get("categories", ())),
    }


def _spellings(categories: Sequence[str]) -> tuple[str, ...]:
    """Version 0.1 took NumPy's text of a duration for a category, and all the digits of a float32."""
    spellings = list(categories)
    for value in categories:
        if duration := re.fullmatch(r"(-?\d{1,18}) n\w*", value):
            spellings.extend(as_text(pl.Series([int(duration[1])], dtype=pl.Duration("ns"))))
        elif re.fullmatch(r"-?\d{1,30}\.\d{8,}", value) and float(np.float32(value)) == float(value):
            spellings.extend(as_text(pl.Series([float(str(np.float32(value)))])))
    return tuple(dict.fromkeys(spellings))


def _score_of_levels(old: Document) -> str | None:
    """Its name, if the members are one score with rising cuts and the class is the number of cuts passed."""
    members, passed = old["members"], np.arange(len(old["labels"]["values"]))
    if not 1 < len(members) == len(passed) - 1 or not old["labels"].get("ordered"):
        return None
    logic = logic_from_json(old["logic"], len(members), len(passed))
    are_cuts = all(a["weights"] == b["weights"] and a["bias"] >= b["bias"] for a, b in pairwise(members))
    return (
        members[0]["name"]
        if are_cuts and (logic.decide(passed[:-1, None] < passed) == passed).all()
        else None
    )


def _risk(of_two: Document | None, of_several: Document | None) -> Document | None:
    if of_several:
        return of_several | {"kind": "shares" if of_several.get("leaves") else "logistic"}
    return of_two and {"kind": "logistic", "slope": of_two["slope"], "intercepts": [of_two["intercept"]]}


def _aim(spec_text: str, criteria: Document | None) -> Any:
    """Format 1 has only the spec. Format 2 also has the objective and the bounds, which a moved cut changes."""
    try:
        aim = parse(spec_text, "the model's spec").aim
    except SpecError:  # the text was only for the record, so it may have been edited
        aim = Aim(Objective())
    saved = msgspec.to_builtins(aim, enc_hook=str)
    saved["penalty"] = saved["penalty"] or None  # 0 stood for the default
    if not criteria:
        return saved

    def formula(value: Any) -> Any:
        return None if value is None else msgspec.to_builtins(_formula(value))

    saved["objective"] |= {
        "kind": criteria["objective"],
        "false_positive": criteria["costs"][0],
        "false_negative": criteria["costs"][1],
        "by_row": [*map(formula, criteria.get("costs_by_row", (None, None)))],
        "mistakes": [{"actual": a, "called": b, "cost": cost} for a, b, cost in criteria.get("mistakes", ())],
    }
    return saved | {
        "bounds": [own | {"where": formula(own.get("where"))} for own in criteria["requirements"]],
        "row_weights": criteria.get("row_weights"),
        "missing_values": criteria.get("missing_values", ()),
    }
