"""Makes the features of a text column, and fits a spec's formulas to a training table's columns."""

from collections.abc import Iterable
from dataclasses import replace

import numpy as np

from committee_dsl.common.arrays import Bools
from committee_dsl.common.words import column_name, quoted, suggestion
from committee_dsl.spec.diagnostics import Diagnostic, SpecError
from committee_dsl.spec.schema import Derived
from committee_dsl.tables.categories import MISSING, Categories, ValueIndex, as_number
from committee_dsl.tables.measures import BITS
from committee_dsl.tables.names import value_key
from committee_dsl.tables.table import unused_name
from committee_dsl.terms.arithmetic import Leaf, any_of, column_of, with_leaves
from committee_dsl.terms.column import SourceColumn
from committee_dsl.terms.encoding import Feature
from committee_dsl.terms.formulas import Column, Formula, IsCategory, IsMissing, Number, Operation

_RARE_SHARE = 0.005  # which also keeps a column to 200 indicators
_FEW_VALUES = 10


def indicators(
    name: str, cells: Categories, kept: Bools, asked_for: Iterable[str]
) -> tuple[list[Feature], int]:
    """One feature for each value, and how many rare values share one. Those `asked_for` are never pooled."""
    codes = cells.codes[kept]
    counts = np.bincount(codes[codes >= 0], minlength=len(cells.values))
    seen = counts > 0
    rare = seen & ((counts < _RARE_SHARE * len(codes)) | ((counts == 1) & (seen.sum() > _FEW_VALUES)))
    if rare.any():
        index = ValueIndex(cells.values)
        rare[[at for value in asked_for if (at := index.find(value)) is not None]] = False
    if rare.sum() == 1:
        rare[:] = False
    formulas: dict[str, Formula] = {
        cells.values[at]: IsCategory(name, cells.values[at]) for at in np.flatnonzero(seen & ~rare)
    }
    taken = {value.casefold() for value in formulas}
    if rare.any():
        pool = any_of([IsCategory(name, cells.values[at]) for at in np.flatnonzero(rare)])
        formulas[unused_name("(other)", taken)] = pool
    if (codes == MISSING).any():
        formulas[unused_name("(missing)", taken)] = IsMissing(name)
    features = [
        Feature(f"{name}={value}", name, formula, indicator=True) for value, formula in formulas.items()
    ]
    return features, int(rare.sum())


def derived_features(
    derived: Derived, columns: dict[str, SourceColumn], warnings: list[str]
) -> list[Feature]:
    """A category that the formula names and the table lacks joins its record in `columns`."""

    def refusal(column: str, problem: str) -> SpecError:
        span = next(
            (mention.span for mention in derived.columns if mention.text == column), derived.name.span
        )
        return SpecError([Diagnostic(f"{quoted(column)} {problem}", span)])

    def fitted(leaf: Leaf) -> Formula:
        column = columns[column_of(leaf)]
        if isinstance(leaf, Column) and column.kind == "text":
            example = f"{column_name(column.name)} == {quoted(column.categories[0])}"
            raise refusal(column.name, f"is categorical; compare it with a value in quotes, as in {example}")
        if not isinstance(leaf, IsCategory):
            return leaf
        if column.boolean:
            bit = BITS[value_key(leaf.value)]
            equal = Operation("==", (Column(column.name), Number(bit)))
            # A missing cell is neither true nor false, whatever fills it.
            is_filled = Operation("not", (IsMissing(column.name),))
            return Operation("and", (equal, is_filled)) if bit == column.fill else equal
        if column.kind == "number":
            if (number := as_number(leaf.value)) is None:
                raise refusal(column.name, f"holds numbers, so it is never {quoted(leaf.value)}")
            return Operation("==", (Column(column.name), Number(float(number))))
        if (at := ValueIndex(column.categories).find(leaf.value)) is not None:
            return IsCategory(column.name, column.categories[at])
        # Not an error: a policy may be about a value that these rows happen to lack.
        advice = suggestion(leaf.value, column.categories, "values")
        warnings.append(f"column {quoted(column.name)} is never {quoted(leaf.value)}; {advice}")
        columns[column.name] = replace(column, categories=(*column.categories, leaf.value))
        return leaf

    name, formula = derived.name.text, with_leaves(derived.formula, fitted)
    if not derived.edges:
        return [Feature(name, name, formula, fixes_member=derived.fixes_member)]
    return [
        Feature(f"{name}>={float(edge)}".removesuffix(".0"), name, Operation(">=", (formula, Number(edge))))
        for edge in derived.edges
    ]
