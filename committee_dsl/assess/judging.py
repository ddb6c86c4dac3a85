"""Rows that a fit never saw: encoded as its training rows were, predicted, and pooled for their figures."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from committee_dsl.assess.figures import figures_of
from committee_dsl.assess.figures import meets as meets
from committee_dsl.common.arrays import Classes, Floats
from committee_dsl.encoding.dataset import Dataset
from committee_dsl.encoding.labelled import LabelledRows, pooled_rows, read_labelled_rows
from committee_dsl.errors import DataError
from committee_dsl.figures.held_out import HeldOut, Scheme
from committee_dsl.fit.thresholds import with_features_of
from committee_dsl.rule.decisions import Decisions
from committee_dsl.rule.model import Model, score
from committee_dsl.spec import Spec
from committee_dsl.tables.table import Table
from committee_dsl.terms.encoding import Encoded


@dataclass(frozen=True, eq=False)
class Unseen:
    """Labelled rows under the encoding of a training set that they are no part of."""

    encoded: Encoded
    training: Dataset
    rows: LabelledRows  # the kept ones

    @property
    def actual(self) -> Classes:
        return self.rows.y

    def totals(self, committee: Model) -> Floats:
        """Members by rows."""
        own = with_features_of(committee.encoding, replace(self.training, x=self.encoded.x))
        return score(committee.members, [feature.name for feature in own.encoding.features], own.x)

    def decided_by(self, committee: Model) -> Classes:
        return committee.logic.decide(self.totals(committee) > 0)

    def decisions_of(self, committee: Model) -> Decisions:
        return committee.decisions_of(self.encoded, self.totals(committee))


def encode_unseen(spec: Spec, training: Dataset, table: Table) -> Unseen:
    """It needs no model, so whatever is wrong with the rows is found before the fit."""
    actual, labelled = training.labels.read_labelled(table)
    encoded = training.encoding.apply(table, labelled)
    if not encoded.kept.any():
        raise DataError(
            f"{table.source}: every row has a missing cell, so `missing drop` leaves none to test"
        )
    rows, warnings = read_labelled_rows(spec.criteria, training.labels, table, actual, encoded.kept)
    return Unseen(replace(encoded, warnings=[*encoded.warnings, *warnings]), training, rows)


def judge(
    spec: Spec, training: Dataset, scheme: Scheme, parts: Sequence[tuple[Unseen, Decisions]]
) -> HeldOut:
    """Pools the parts, each with its predictions. `training` is what the reported model was fitted on."""
    if not parts:
        return HeldOut(scheme=scheme, rows=0)
    rows = pooled_rows([unseen.rows for unseen, _ in parts])
    predicted = np.concatenate([decisions.predicted for _, decisions in parts])
    risks = [decisions.risk for _, decisions in parts if decisions.risk is not None]
    risk = np.concatenate(risks, axis=-1) if len(risks) == len(parts) else None
    size = len(training.y) if training.weights is None else float(training.weights.sum())
    return replace(
        figures_of(rows, predicted, risk, spec.bounds, size, scheme),
        dropped=sum(int((~unseen.encoded.kept).sum()) for unseen, _ in parts),
        warnings=tuple(dict.fromkeys(warning for unseen, _ in parts for warning in unseen.encoded.warnings)),
    )
