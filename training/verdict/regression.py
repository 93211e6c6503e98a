"""Multinomial logistic regression over the candidates of a query."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
from scipy.optimize import minimize

from bestfirst_proto.arrays import Floats, Ints, Mask

Bounds = Sequence[tuple[float | None, float | None]]

RIDGE = 0.02
HOPELESS = 0.003
"""Added to each likelihood, so that a query that no coefficients could get right pulls on none."""


@dataclass(frozen=True)
class Contest:
    """Entrants to one query. Each scores its own predictors, plus the softplus of each row's."""

    row_predictors: Floats
    owners: Ints
    """Each row's entrant."""
    predictors: Floats
    right: Mask


def fit_contests(contests: Sequence[Contest], start: Floats, bounds: Bounds) -> Floats:
    """Coefficients, for the rows and then for the entrants, that make a right entrant likeliest."""
    sizes = [len(contest.right) for contest in contests]
    firsts, contest_of = np.cumsum([0, *sizes[:-1]]), np.repeat(np.arange(len(sizes)), sizes)
    owners = np.concatenate([c.owners + first for c, first in zip(contests, firsts, strict=True)])
    rows = np.concatenate([contest.row_predictors for contest in contests], dtype=np.float32)
    predictors = np.concatenate([contest.predictors for contest in contests])
    right = np.concatenate([contest.right for contest in contests])

    def loss(coefficients: Floats) -> tuple[float, Floats]:
        of_rows, of_entrants = np.split(coefficients, [rows.shape[1]])
        odds = np.exp(np.minimum(rows @ of_rows.astype(np.float32), 30))
        scores = np.bincount(owners, np.log1p(odds), len(right)) + predictors @ of_entrants
        shares = np.exp(scores - np.maximum.reduceat(scores, firsts)[contest_of])
        shares /= np.add.reduceat(shares, firsts)[contest_of]
        likelihoods = np.add.reduceat(shares * right, firsts)
        pulls = shares * (likelihoods[contest_of] - right) / (likelihoods[contest_of] + HOPELESS)
        row_pulls = pulls.astype(np.float32)[owners] * odds / (1 + odds)
        gradient = np.concatenate([row_pulls @ rows, pulls @ predictors])
        return -np.log(likelihoods + HOPELESS).sum(), gradient

    spreads = np.concatenate([rows[::7].std(axis=0), predictors.std(axis=0)])
    return _minimise(loss, start, bounds, spreads, steps=120)


def _minimise(
    loss: Callable[[Floats], tuple[float, Floats]],
    start: Floats,
    bounds: Bounds,
    spreads: Floats,
    steps: int,
) -> Floats:
    """Searches in units of each predictor's spread, where L-BFGS needs far fewer steps."""
    scales = 1 / np.where(spreads > 1e-3, spreads, 1.0)

    def scaled(units: Floats) -> tuple[float, Floats]:
        coefficients = units * scales
        value, gradient = loss(coefficients)
        penalty = RIDGE * float(coefficients @ coefficients)
        return value + penalty, (gradient + 2 * RIDGE * coefficients) * scales

    options = {"maxiter": steps, "maxcor": 30, "ftol": 1e-10}
    found = minimize(
        scaled, start / scales, jac=True, method="L-BFGS-B", bounds=bounds, options=options
    )
    return np.round(found.x * scales, 3)
