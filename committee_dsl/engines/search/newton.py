"""The kernels of the likelihood: the Gauss-Newton system of the chosen terms, and histograms for all the others.

The log-odds of a row is its margin, with the corners of the logic rounded off as in `hinge_descent`.
"""

from typing import NamedTuple

import numpy as np
from numpy import float32 as single
from numpy.typing import NDArray

from committee_dsl.common.arrays import Bools, Floats, Ints, Singles
from committee_dsl.engines.kernels import kernel, step
from committee_dsl.engines.search.hinge_descent import margin_slopes, set_terminals, soft_margins
from committee_dsl.engines.search.rows import BLOCK
from committee_dsl.engines.vectors import add_scaled, dot

IDLE = 2e-3  # a member with a smaller share in a row's margin is left out of that row's histograms


class Likelihood(NamedTuple):
    classes: Singles  # the weight of the negatives and of the positives, by row
    accepted: Bools  # class, row: the decisions that count as positive. Of two classes it has no rows
    held: Singles  # member, row: the scores of members that are not fitted; no rows if all are
    nodes: NDArray[np.int32]  # the decision diagram, free of choices
    root: int
    offset: float  # the log-odds at a margin of 0


class Design(NamedTuple):
    values: Singles  # slot, row
    slots: Ints  # by term
    members: Ints


class Derivatives(NamedTuple):
    gradient: Floats  # by term
    hessian: Floats
    shares: Singles  # member, row: the slope of the margin by that member's score
    residuals: Singles  # by row: the first derivative of the loss by the margin, and the second


class Cells(NamedTuple):
    """The nonzero cells of each row, as compressed sparse rows. A cell is a feature, or a bin between cut-offs."""

    starts: Ints
    cells: NDArray[np.int32]
    values: Singles


@step
def _product(out: Singles, first: Singles, second: Singles) -> None:
    for i in range(BLOCK):
        out[i] = first[i] * second[i]


@step
def _log_loss(
    margins: Singles, offset: float, no: Singles, yes: Singles, slope: Singles, curvature: Singles
) -> float:
    loss = 0.0
    for i in range(BLOCK):
        odds = margins[i] + single(offset)
        small = np.exp(-abs(odds))
        likely, weight = single(1) / (single(1) + small), no[i] + yes[i]
        loss += max(odds, single(0)) * no[i] + max(-odds, single(0)) * yes[i] - weight * np.log(likely)
        slope[i] = weight * (likely if odds > 0 else small * likely) - yes[i]
        curvature[i] = weight * (small * likely * likely + single(1e-5))
    return loss


@kernel
def differentiate(
    model: Likelihood, design: Design, weights: Floats, softness: float, out: Derivatives
) -> float:
    """Returns the log loss."""
    members, terms = len(out.shares), len(weights)
    scores = np.zeros((2 * members + 1, BLOCK), dtype=single)
    shares, weighted = scores[members:-1], scores[-1]
    margins = np.zeros((len(model.accepted) + len(model.nodes), 4 * BLOCK), dtype=single)
    by_node = np.zeros((len(margins), BLOCK), dtype=single)
    jacobian = np.zeros((terms, BLOCK), dtype=single)
    set_terminals(model.accepted, 0, margins)
    for a in range(terms):
        out.gradient[a] = 0
        for b in range(terms):
            out.hessian[a, b] = 0
    loss = 0.0
    for start in range(0, model.classes.shape[1], BLOCK):
        for k in range(members):
            for i in range(BLOCK):
                scores[k, i] = model.held[k, start + i] if model.held.shape[1] else 0
        for a in range(terms):
            values = design.values[design.slots[a], start:]
            add_scaled(scores[design.members[a]], single(weights[a]), values, BLOCK)
        if model.accepted.shape[1]:
            set_terminals(model.accepted, start, margins)
        soft_margins(model.nodes, scores, single(softness * softness), margins)
        for i in range(BLOCK):
            by_node[model.root, i] = 1
        margin_slopes(model.nodes, margins, by_node, shares)
        slope, curvature = out.residuals[0, start:], out.residuals[1, start:]
        no, yes = model.classes[0, start:], model.classes[1, start:]
        loss += _log_loss(margins[model.root], model.offset, no, yes, slope, curvature)
        for k in range(members):
            for i in range(BLOCK):
                out.shares[k, start + i] = shares[k, i]
        for a in range(terms):
            _product(jacobian[a], shares[design.members[a]], design.values[design.slots[a], start:])
            _product(weighted, jacobian[a], curvature)
            out.gradient[a] += dot(jacobian[a], slope, BLOCK)
            for b in range(a + 1):
                out.hessian[a, b] += dot(weighted, jacobian[b], BLOCK)
    for a in range(terms):
        for b in range(a):
            out.hessian[b, a] = out.hessian[a, b]
    return loss


@kernel
def histograms(rows: Cells, design: Design, at: Derivatives, cross: Singles, own: Floats) -> None:
    """Sums for a new term of each member on each cell.

    `cross[member, cell, term]` is its entry of the Hessian with a chosen term, and `own[member, cell]` holds its
    gradient and its diagonal entry.
    """
    members, terms = len(at.shares), len(design.slots)
    weighted = np.zeros((BLOCK, cross.shape[2]), dtype=single)
    for start in range(0, len(rows.starts) - 1, BLOCK):
        for a in range(terms):
            values, shares = design.values[design.slots[a], start:], at.shares[design.members[a], start:]
            for i in range(BLOCK):
                weighted[i, a] = values[i] * shares[i] * at.residuals[1, start + i]
        for k in range(members):
            for row in range(start, min(start + BLOCK, len(rows.starts) - 1)):
                share, line = at.shares[k, row], weighted[row - start]
                if abs(share) < IDLE:
                    continue
                for place in range(rows.starts[row], rows.starts[row + 1]):
                    cell, factor = rows.cells[place], share * rows.values[place]
                    own[k, cell, 0] += factor * at.residuals[0, row]
                    own[k, cell, 1] += factor * factor * at.residuals[1, row]
                    onto = cross[k, cell]
                    for a in range(len(line)):
                        onto[a] += factor * line[a]
