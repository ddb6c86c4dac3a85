"""The typical row, against which a feature's part in a score is measured."""

from collections import Counter
from collections.abc import Mapping
from contextlib import suppress

import numpy as np

from committee_dsl.common.arrays import Floats
from committee_dsl.terms.arithmetic import Leaf, Undefined, evaluate
from committee_dsl.terms.encoding import Encoding, Feature
from committee_dsl.terms.formulas import Column, Formula, IsCategory, IsCode, IsMissing, Operation

_CONDITIONS = ("<", "<=", ">", ">=", "==", "!=", "and", "or", "not")


def is_condition(formula: Formula) -> bool:
    """Whether it is always 1 or 0."""
    if isinstance(formula, Operation):
        return formula.operator in _CONDITIONS
    return isinstance(formula, IsMissing | IsCode | IsCategory)


def typical_values(encoding: Encoding, x: Floats) -> dict[str, float]:
    """For `Model.typical`, from the training rows: a feature's median, or how often a condition holds."""
    return {
        feature.name: float(
            f"{values.mean():.6g}" if is_condition(feature.formula) else f"{np.median(values):.15g}"
        )
        for feature, values in zip(encoding.features, x.T, strict=True)
    }


def typical_row(encoding: Encoding, saved: Mapping[str, float], x: Floats | None) -> dict[str, float]:
    """A value that was not saved comes from the columns' fills, or failing that from the rows `x`."""
    fills = {column.name: np.nan if column.fill is None else column.fill for column in encoding.columns}
    siblings = Counter(feature.group for feature in encoding.features if feature.indicator)

    def filled(leaf: Leaf) -> Floats:
        return np.array([fills[leaf.name] if isinstance(leaf, Column) else 0.0])

    def guess(feature: Feature, values: Floats) -> float:
        if is_condition(feature.formula):
            return 1 / max(siblings[feature.group], 2)
        with suppress(Undefined):
            if np.isfinite(value := evaluate(feature.formula, filled, 1)[0]):
                return float(value)
        return float(np.median(values)) if len(values) else 0.0

    features = zip(
        encoding.features, np.empty((len(encoding.features), 0)) if x is None else x.T, strict=True
    )
    return {f.name: saved[f.name] if f.name in saved else guess(f, values) for f, values in features}
