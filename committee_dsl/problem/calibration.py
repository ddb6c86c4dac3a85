"""From a score to a risk, by logistic regression on the score alone."""

from typing import NamedTuple

import numpy as np

from committee_dsl.common.arrays import Floats


class Calibration(NamedTuple):
    """The log-odds is `slope * score + intercept`."""

    slope: float
    intercept: float
    forced: tuple[float, float]  # the log-odds of the rows whose score is infinite, below and above

    def log_odds(self, scores: Floats) -> Floats:
        finite = self.slope * np.where(np.isinf(scores), 0, scores) + self.intercept
        return np.where(np.isinf(scores), np.where(scores > 0, self.forced[1], self.forced[0]), finite)


def log_loss(log_odds: Floats, class_weights: Floats) -> float:
    shared = np.log1p(np.exp(-np.abs(log_odds)))
    negatives, positives = class_weights
    return float(
        (negatives * (shared + log_odds.clip(min=0)) + positives * (shared - log_odds.clip(max=0))).sum()
    )


def smoothed_log_odds(sizes: Floats, prior: float, strength: float) -> float:
    """As if `strength` more rows had been seen, with the share `prior` of positives."""
    return float(np.log((sizes[1] + strength * prior) / (sizes[0] + strength * (1 - prior))))


def calibrate(
    scores: Floats, class_weights: Floats, ridge: float, row_weight: float = 1.0, keeps_scale: bool = False
) -> Calibration:
    """Minimises the log loss plus `ridge * slope^2 / 2`, with a slope of 0 or more, or of 1 if it `keeps_scale`."""
    prior, finite = float(class_weights[1].sum() / class_weights.sum()), np.isfinite(scores)
    low, high, level = (
        smoothed_log_odds(class_weights.sum(axis=1, where=rows), prior, row_weight)
        for rows in (scores == -np.inf, scores == np.inf, finite)
    )
    if not finite.all():
        scores, class_weights = scores[finite], class_weights[:, finite]
    weights = class_weights.sum(axis=0)
    if not len(scores) or not np.ptp(scores) or not class_weights.sum(axis=1).all():
        return Calibration(0.0, level, (low, high))
    centre = float(np.median(scores[:10_000]))
    scale = float(np.abs(scores - centre).mean())
    x, ridge = (scores - centre) / scale, max(ridge / scale**2, 1e-6 * row_weight)

    def loss(slope: float, intercept: float) -> float:
        return log_loss(slope * x + intercept, class_weights) + ridge * slope**2 / 2

    # The scores of a fit by likelihood are nearly log-odds already.
    least, at = min((loss(*start), start) for start in ((scale * keeps_scale, level), (scale, centre)))
    for _ in range(50):
        risk = 0.5 + 0.5 * np.tanh((at[0] * x + at[1]) / 2)
        residual, curvature = weights * risk - class_weights[1], weights * (risk * (1 - risk) + 1e-12)
        gradient, mixed = (
            np.array([(residual * x).sum() + ridge * at[0], residual.sum()]),
            (curvature * x).sum(),
        )
        step = -np.linalg.solve(
            [[(curvature * x * x).sum() + ridge, mixed], [mixed, curvature.sum()]], gradient
        )
        step = np.array([0, -gradient[1] / curvature.sum()]) if keeps_scale else step
        if -step @ gradient < 1e-9 * row_weight:
            break
        while (trial := loss(*(at + step))) > least and np.abs(step).max() > 1e-12:
            step /= 2
        least, at = trial, (float(at[0] + step[0]), float(at[1] + step[1]))
    if at[0] <= 0:
        return Calibration(0.0, level, (low, high))
    return Calibration(at[0] / scale, at[1] - at[0] * centre / scale, (low, high))
