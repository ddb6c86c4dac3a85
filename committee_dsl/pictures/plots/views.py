"""The panels of a rule: the plane of its one or two columns, or else two members' scores at a time."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from itertools import combinations, product

import numpy as np

from committee_dsl.common.arrays import Floats
from committee_dsl.common.words import literal, suggestion
from committee_dsl.errors import InputError
from committee_dsl.logic.circuit import Band, Vote
from committee_dsl.logic.diagram import Diagram, TooIntricateError
from committee_dsl.output.printed.conditions import condition_of
from committee_dsl.output.printed.forms import printed_rule
from committee_dsl.pictures.plots.panel import (
    BandPanel,
    ColumnPanel,
    Scale,
    ScorePanel,
    class_strips,
    column_scale,
    count_scale,
    score_scale,
    strip_scale,
)
from committee_dsl.pictures.plots.rows import ScoredRows
from committee_dsl.rule.model import Model
from committee_dsl.terms.evaluation import Rows
from committee_dsl.terms.formulas import Formula, IsCategory, IsCode, IsMissing, Operation, parts
from committee_dsl.terms.notation import Words
from committee_dsl.terms.term import Quantity, Slope

_GRID = 400
_MOST_FOR_ALL_PAIRS = 4


def column_panel(rows: ScoredRows) -> ColumnPanel | None:
    """None unless the prediction is a function of a point's place in the picture."""
    committee = rows.committee
    features = committee.inputs.terms
    used = {name for feature in features for name in feature.columns}
    if len(used) > 2 or not all(_has_regions(feature.formula) for feature in features):
        return None
    scales = _scales(rows, used)
    if not scales:
        return None
    x, y = scales if len(scales) == 2 else (scales[0], class_strips(rows))
    steps = np.linspace(0, 1, _GRID)
    grids = np.meshgrid(x.at(steps), y.at(steps))
    scores = _scores(committee, {s.label: grid.ravel() for s, grid in zip(scales, grids, strict=False)})
    scores = scores.reshape(-1, _GRID, _GRID)
    by_member = {member.name: field for member, field in zip(committee.members, scores, strict=True)}
    predicted = committee.logic.decide(scores.reshape(len(scores), -1) > 0).reshape(_GRID, _GRID)
    return ColumnPanel(x, y, by_member, predicted, _nearness(scores))


def _has_regions(formula: Formula) -> bool:
    """A test of equality holds only on a line, and a missing cell is drawn where its fill is."""
    return not any(
        isinstance(part, IsCategory | IsCode | IsMissing)
        or (isinstance(part, Operation) and part.operator in ("==", "!="))
        for part in parts(formula)
    )


def _scales(rows: ScoredRows, names: set[str]) -> list[Scale]:
    inputs = rows.committee.inputs
    terms = tuple(Slope(Quantity.of(column.name)) for column in inputs.columns if column.name in names)
    x = replace(inputs, terms=terms).apply(rows.table).x
    return [column_scale(term.name, values) for term, values in zip(terms, x.T, strict=True)]


def _scores(committee: Model, cells: Mapping[str, Floats]) -> Floats:
    """The grid reaches past the data, where a logarithm or a ratio may have no value."""
    grid = Rows({column.name: column for column in committee.inputs.columns}, cells, {})
    x = np.array([grid.where_defined(term.formula) for term in committee.inputs.terms])
    scores = committee.totals(x.reshape(-1, _GRID**2).T)
    return np.where(np.isfinite(scores), scores, np.nan)


def _nearness(scores: Floats) -> Floats:
    """The least score in size. Signed by the prediction, its zero follows the lines between grid points."""
    nearness = np.ones((_GRID, _GRID))
    for field in scores:
        if (largest := np.abs(np.nan_to_num(field)).max()) > 0:
            nearness = np.minimum(nearness, np.abs(field) / largest)
    nearness[np.isnan(scores).any(axis=0)] = np.nan
    return np.maximum(nearness, 1e-12)


def constant_votes(committee: Model) -> dict[int, bool]:
    """The members that vote alike on every possible row."""
    forms = map(condition_of, committee.sums)
    return {k: form for k, form in enumerate(forms) if isinstance(form, bool)}


def score_panels(rows: ScoredRows, names: Sequence[str] = ()) -> list[ScorePanel | BandPanel]:
    """Every pair of a few members. More are paired off in order, so that 32 take 16 panels and not 496."""
    committee = rows.committee
    constant = constant_votes(committee)
    varying = [k for k in range(len(committee.members)) if k not in constant]
    shown = _positions(committee, names) or varying or [0]
    scales = {k: _scale(rows, k) for k in shown}
    outcomes = _Outcomes(committee)

    def panel(across: int, up: int | None) -> ScorePanel:
        quadrants = {
            (right, top): outcomes.given(constant | {across: right} | ({} if up is None else {up: top}))
            for right, top in product((False, True), repeat=2)
        }
        y = class_strips(rows) if up is None else scales[up]
        return ScorePanel(scales[across], y, quadrants, paired=up is not None)

    if len(shown) == 1:
        return [panel(shown[0], None)]
    if len(shown) <= _MOST_FOR_ALL_PAIRS:
        pairs, first = list(combinations(shown, 2)), None
    else:
        pairs, first = list(zip(shown[::2], [*shown[1::2], shown[0]], strict=False)), _tally(rows)
    overview = _by_prediction(rows) if committee.labels.several and len(shown) > 2 else first
    return [*([overview] if overview and not names else []), *(panel(*pair) for pair in pairs)]


def _by_prediction(rows: ScoredRows) -> BandPanel | None:
    """No two of many members show which of several classes is predicted."""
    if rows.actual is None:
        return None
    y = class_strips(rows)
    x = strip_scale("predicted", rows.decisions.predicted, y.strips, seed=1)
    return BandPanel(x, y, [x.low + k for k in range(1, len(y.strips))])


def _tally(rows: ScoredRows) -> ScorePanel | None:
    """Where many votes are counted, no two of them show the prediction, but the count does."""
    gates = rows.committee.logic.gates
    band = gates[-1]
    if not isinstance(band, Band) or (band.low > 0 and band.high < band.total):
        return None
    voters = [gate.member for source in band.inputs if isinstance(gate := gates[source], Vote)]
    if len(voters) < len(band.inputs):
        return None
    counts = np.array(band.weights) @ (rows.decisions.scores[voters] > 0)
    is_plain = band.total == len(voters) == len(rows.committee.members)
    x = count_scale("yes votes" if is_plain else "points of the yes votes", counts, band.total)
    needs_many = band.low > 0
    quadrants = {(right, top): right == needs_many for right, top in product((False, True), repeat=2)}
    cut = band.low - 0.5 if needs_many else band.high + 0.5
    return ScorePanel(x, class_strips(rows), quadrants, paired=False, cut=cut)


def _positions(committee: Model, names: Sequence[str]) -> list[int]:
    known = [member.name for member in committee.members]
    for name in names:
        if name not in known:
            raise InputError(
                f"there is no member {literal(str(name))}; {suggestion(str(name), known, 'members')}"
            )
    return [known.index(name) for name in dict.fromkeys(names)]


def _scale(rows: ScoredRows, k: int) -> Scale:
    member, scores = rows.committee.members[k], rows.decisions.scores[k]
    if rows.committee.sums[0 if rows.committee.has_levels else k].votes_only:
        outline = printed_rule(rows.committee).outline
        condition = outline.conditions.get(k) if outline else None
        label = f"vote of {member.name}" if condition is None else Words().write(condition).text
        return strip_scale(label, scores > 0, ("no", "yes"), seed=k + 1)
    return score_scale(f"score of {member.name}", scores, seed=k + 1)


class _Outcomes:
    def __init__(self, committee: Model) -> None:
        try:
            self._diagram: Diagram | None = Diagram(committee.logic)
        except TooIntricateError:
            self._diagram = None

    def given(self, votes: Mapping[int, bool]) -> int | None:
        """The prediction that these votes force, whatever the other members vote."""
        if self._diagram is None:
            return None
        if self._diagram.root < self._diagram.terminals:
            return self._diagram.root
        forced: list[int | None] = [*range(self._diagram.terminals)]
        for member, if_no, if_yes in self._diagram.nodes():
            if member in votes:
                forced.append(forced[if_yes if votes[member] else if_no])
            else:
                forced.append(forced[if_no] if forced[if_no] == forced[if_yes] else None)
        return forced[-1]
