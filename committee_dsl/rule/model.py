"""A fitted committee: all that is needed to predict, with no solver and no training data."""

import math
import warnings
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np

from committee_dsl.common.arrays import Bools, Floats
from committee_dsl.encoding.labels import Labels
from committee_dsl.errors import InputError, RowsError
from committee_dsl.figures.training import Training
from committee_dsl.logic.circuit import Logic
from committee_dsl.rule.decisions import Decisions
from committee_dsl.rule.scoring import ClassRisk, Risk, Scoring
from committee_dsl.rule.summary import Summary
from committee_dsl.spec import Criteria
from committee_dsl.tables.measures import BITS
from committee_dsl.tables.names import value_key
from committee_dsl.tables.read import read_table
from committee_dsl.terms.encoding import Encoded, Encoding
from committee_dsl.terms.one_row import RowEncoder, only_row

CACHED_ROWS = 4096


@dataclass(frozen=True)
class Member:
    """Votes yes when `weights · x + bias > 0`. A feature that is not listed has no weight."""

    name: str
    weights: Mapping[str, float]
    bias: float


def rule_size(members: Iterable[Member]) -> int:
    """The weights and biases. A member with no weights is a fixed vote, and counts for nothing."""
    return sum(len(member.weights) + 1 for member in members if member.weights)


def restated(member: Member, encoding: Encoding) -> Member:
    """With weights on `flag=true` and `flag=false`, as version 0.1 had them, moved to the Boolean `flag`."""
    known = {feature.name for feature in encoding.features}
    booleans = {column.name for column in encoding.columns if column.boolean} & known
    weights, bias = dict(member.weights), member.bias
    for name in [name for name in weights if name not in known]:
        column, _, value = name.rpartition("=")
        if column in booleans and (bit := BITS.get(value_key(value))) is not None:
            weight = weights.pop(name)
            bias += 0 if bit else weight
            for feature in [column] if bit else known & {column, f"{column}=(missing)"}:
                weights[feature] = weights.get(feature, 0) + (weight if bit else -weight)
    return Member(member.name, weights, bias)


def score(members: Sequence[Member], names: Sequence[str], x: Floats) -> Floats:
    """Members by rows. Terms are added as the rule writes them, bias last, so exports give the same bits."""
    place = {name: index for index, name in enumerate(names)}
    scores = np.zeros((len(members), len(x)))
    for start in range(0, len(x), CACHED_ROWS):
        rows = slice(start, start + CACHED_ROWS)
        for total, member in zip(scores[:, rows], members, strict=True):
            for name, weight in member.weights.items():
                total += weight * x[rows, place[name]]
            total += member.bias
    return scores


@dataclass(frozen=True)
class Model:
    """What the model file holds. The public `Committee` adds the ways to print, plot and save it."""

    members: tuple[Member, ...]
    logic: Logic = field(repr=False)  # resolved: it has no choices left
    labels: Labels = field(repr=False)
    encoding: Encoding = field(repr=False)
    spec_text: str = field(repr=False)
    training: Training = field(repr=False)
    typical: Mapping[str, float] = field(default_factory=dict, repr=False)  # by feature, for `explain`
    # The spec's words for columns, derived features and members; and the columns never to suggest changing.
    descriptions: Mapping[str, str] = field(default_factory=dict, repr=False)
    immutable: tuple[str, ...] = field(default=(), repr=False)
    # A model of format 1 has none of the rest.
    criteria: Criteria | None = field(default=None, repr=False)
    scoring: Scoring | None = field(default=None, repr=False)
    risk: Risk | None = field(default=None, repr=False)  # under `predict risk`
    class_risk: ClassRisk | None = field(default=None, repr=False)  # in its place, for several classes
    summary: Summary | None = field(default=None, repr=False)  # of the training rows

    def summary_for(self, purpose: str) -> Summary:
        if self.summary is None:
            raise InputError(
                f"cannot {purpose} with this model: like every file of format 1, it has no summary of its "
                "training rows; refit it with `cmtc solve SPEC DATA --start OLD.json -o NEW.json`"
            )
        return self.summary

    @cached_property
    def judged_by(self) -> Criteria:
        from committee_dsl.language import parse

        return self.criteria or parse(self.spec_text, "the model's spec").criteria

    @cached_property
    def inputs(self) -> Encoding:
        """The part of the encoding that a prediction rests on. A table may lack the other columns."""
        weighed = {name for member in self.members for name, weight in member.weights.items() if weight}
        groups = {f.group for f in self.encoding.features if f.indicator and f.name in weighed}
        features = tuple(
            f for f in self.encoding.features if f.name in weighed or (f.indicator and f.group in groups)
        )
        needed = {name for feature in features for name in feature.columns}
        return Encoding(
            features, tuple(c for c in self.encoding.columns if c.name in needed or c.policy == "drop")
        )

    @property
    def weighed_columns(self) -> tuple[str, ...]:
        """Those of `inputs`, less any that is read only to drop rows."""
        used = {name for feature in self.inputs.features for name in feature.columns}
        return tuple(column.name for column in self.inputs.columns if column.name in used)

    def decide(self, data: object, stacklevel: int = 2, rows: Bools | None = None) -> Decisions:
        """Scores, decisions and the count of cells filled, at once. `stacklevel` places its warnings.

        Rows outside `rows` are left out, as those that `missing drop` drops.
        """
        if rows is None and (cells := only_row(data)) is not None:
            if decisions := self._decide_row(cells):
                return decisions
            data = [cells]
        table = read_table(data)
        encoded = self.inputs.apply(table, rows)
        scores = input_scores(self, encoded.x)
        if (overflows := ~np.isfinite(scores).all(axis=0)).any():
            bad, reason = np.flatnonzero(encoded.kept)[overflows], "a number is too large to score"
            raise RowsError(f"{table.place(bad[0])}: {reason}; correct the row", bad, None, reason)
        for message in (*table.warnings, *encoded.warnings):
            warnings.warn(message, stacklevel=stacklevel)
        return self.decisions_of(encoded, scores)

    def decisions_of(self, encoded: Encoded, totals: Floats) -> Decisions:
        """`totals` is members by rows."""
        score = risk = None
        if self.risk and self.scoring:
            score = self.scoring.scores(self.logic, totals)
            risk = self.risk.of(score)
        elif self.class_risk:
            score, risk = (
                None if self.class_risk.leaves else totals[0],
                self.class_risk.of(self.logic, totals),
            )
        return Decisions(encoded, totals, self.logic.decide(totals > 0), self.logic.classes, score, risk)

    @cached_property
    def _row_scorer(self) -> tuple[RowEncoder, list[list[tuple[float, int]]]]:
        place = {feature.name: at for at, feature in enumerate(self.inputs.features)}
        terms = [[(w, place[name]) for name, w in member.weights.items() if w] for member in self.members]
        return RowEncoder(self.inputs), terms

    def _decide_row(self, row: Mapping[str, object]) -> Decisions | None:
        encoder, terms = self._row_scorer
        if (encoded := encoder.encode(row)) is None:
            return None
        x, filled = encoded
        totals = []
        for member, own in zip(self.members, terms, strict=True):
            total = 0.0
            for weight, at in own:  # in the order of `score`; `sum` rounds otherwise from Python 3.12
                total += weight * x[at]
            totals.append([total + member.bias])
            if not math.isfinite(totals[-1][0]):
                return None
        return self.decisions_of(Encoded(np.array([x]), np.array([True]), filled, []), np.array(totals))

    def __setstate__(self, state: dict[str, object]) -> None:
        """An older pickle has no `descriptions`."""
        vars(self).update({"descriptions": {}} | state)

    def __getstate__(self) -> dict[str, object]:
        return {
            name: value for name, value in vars(self).items() if name != "_row_scorer"
        }  # it holds closures


def input_scores(committee: Model, x: Floats) -> Floats:
    """Members by rows, for `x` under `committee.inputs`. A score that overflows is left to the caller."""
    members = [replace(m, weights={n: w for n, w in m.weights.items() if w}) for m in committee.members]
    with np.errstate(over="ignore", invalid="ignore"):
        return score(members, [feature.name for feature in committee.inputs.features], x)
