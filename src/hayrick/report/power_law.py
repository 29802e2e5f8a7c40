"""The fit `a * x^b + c` to a running mean of NLL, and whether the documents bear it out. See docs/nll.md."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from hayrick.scores.nll_scores import FEWEST_DOCUMENTS, ContextWorth, longest_documents
from hayrick.scores.verdicts import Verdict
from hayrick_scoring.nll import log_spaced_positions

Floats = NDArray[np.float64]

FIRST_POSITION = 10
"""Before this, the mean is of so few tokens that their noise would decide the fit."""
_FEWEST_POINTS = 6
_FEWEST_BEFORE_LEAVING = 15
_LOWEST_B, _HIGHEST_B = -3.0, 1.0
_B_STEP = 0.005
_EXPONENTS = np.arange(_LOWEST_B + _B_STEP / 2, _HIGHEST_B, _B_STEP)  # this steps over 0
_GRIDS, _GRID_POINTS = 5, 60  # the last has steps of about 1e-7
_NEAREST_TO_ZERO = 1e-4  # at b = 0, a and c cannot be told apart


@dataclass(frozen=True)
class Fit:
    a: float
    b: float
    c: float
    residual: float
    """The root mean square, in nats."""
    last: int
    """The last position fitted."""
    leaves_at: int | None = None
    side: str = ""
    """Whether it leaves "above" or "below" the fit."""

    def __call__(self, positions: Floats) -> Floats:
        return self.a * positions**self.b + self.c


def fit_curve(positions: Sequence[int], means: Sequence[float]) -> Fit | str:
    """The fit, or else why there is none."""
    x, y = np.array(positions, float), np.array(means, float)
    x, y = x[x >= FIRST_POSITION], y[x >= FIRST_POSITION]
    if len(x) < _FEWEST_POINTS:
        return f"too few points ({len(x)} from position {FIRST_POSITION} on; a fit needs {_FEWEST_POINTS})"
    if np.ptp(y) <= 1e-6 * y.max():
        return f"the curve is flat, at {y.mean():.4g} nats"
    whole, splits = least_squares(x, y), []
    for count in range(_FEWEST_BEFORE_LEAVING, len(x) - 1):
        early = least_squares(x[:count], y[:count])
        if whole.residual <= 2 * early.residual:
            continue  # one law does about as well for the whole curve
        gaps = y - early(x)
        away = gaps * np.sign(gaps[-1]) > np.maximum(3 * early.residual, 0.02 * np.abs(early(x)))
        away[:count] = False
        first = int(np.flatnonzero(~away)[-1]) + 1
        # A running mean turns slowly, so it has three points, a doubling, to get clear.
        if first <= min(count + 3, len(x) - 2):
            splits.append(replace(early, leaves_at=int(x[first]), side="above" if gaps[-1] > 0 else "below"))
    return min(splits, key=lambda fit: fit.residual, default=whole)


def least_squares(x: Floats, y: Floats) -> Fit:
    """Given b, the fit is linear in a and c. So search b alone, which needs no first guess."""
    # A grid finds the best of several minima, and finer ones close in on it. SciPy would add 140 MB to an install.
    low, high = _LOWEST_B, _HIGHEST_B
    for _ in range(_GRIDS):
        grid, step = np.linspace(low, high, _GRID_POINTS, retstep=True)
        grid = np.copysign(np.maximum(np.abs(grid), _NEAREST_TO_ZERO), grid)
        a, b, c = fit_many(x, y[None], grid)[0].tolist()
        low, high = max(low, b - step), min(high, b + step)
    return Fit(a, b, c, float(np.sqrt(np.mean((a * x**b + c - y) ** 2))), int(x[-1]))


def fit_many(x: Floats, curves: Floats, exponents: Floats = _EXPONENTS) -> Floats:
    """A row of a, b and c for each row of `curves`, with the best b of `exponents`. It is quick for thousands."""
    powers = x ** exponents[:, None]
    means = powers.mean(axis=1)
    shapes = powers - means[:, None]
    sizes = np.linalg.norm(shapes, axis=1)
    levels = curves.mean(axis=1)
    matches = (curves - levels[:, None]) @ (shapes.T / sizes)  # the largest leaves the least residual
    best = np.abs(matches).argmax(axis=1)
    a = matches[np.arange(len(curves)), best] / sizes[best]
    return np.array([a, exponents[best], levels - a * means[best]]).T


_RESAMPLES = 1000
_CLEAR = 4
"""Standard errors. Chance gives this less than once in a thousand runs."""
_TAIL = 0.0125
"""Left out at each end. With 0.025, a bootstrap over 20 or 30 documents is too narrow."""

Interval = tuple[float, float]


@dataclass(frozen=True)
class Law:
    fit: Fit
    documents: int
    a: Interval
    b: Interval
    c: Interval

    @property
    def determined(self) -> bool:
        """Not if b may be within a step of an end of its range, or of 0, where a and c trade off freely."""
        low, high = self.b
        return (
            low > _LOWEST_B + _B_STEP and high < _HIGHEST_B - _B_STEP and (low > _B_STEP or high < -_B_STEP)
        )


def law_of(verdicts: Sequence[Verdict], worth: ContextWorth | None) -> Law | str:
    """The law, or else why none is claimed. It goes as far as every document does."""
    documents = [verdict["nll"] for verdict in longest_documents(verdicts, "nll")]
    positions = np.array(log_spaced_positions(min(map(len, documents), default=0)), int)
    curves = np.array([np.cumsum(losses)[positions - 1] / positions for losses in documents])
    law = find_law(positions.astype(float), curves)
    # Text that gets easier bends the curve too. Only the same tokens under more context tell the two apart.
    gain = worth["points"][0]["gain_beyond_interval"] if worth else None
    if isinstance(law, Law) and gain and gain[0] <= 0:
        return "the curve falls, but the same tokens do not clearly gain from more context"
    return law


def find_law(positions: Floats, curves: Floats) -> Law | str:
    """`curves` has a row for each document: its running mean at each position."""
    if len(curves) < FEWEST_DOCUMENTS:
        return f"too few documents ({len(curves)}; a law needs {FEWEST_DOCUMENTS})"
    x, curves = positions[positions >= FIRST_POSITION], curves[:, positions >= FIRST_POSITION]
    fit = fit_curve(x.astype(int).tolist(), curves.mean(axis=0).tolist())
    if isinstance(fit, str):
        return fit
    resampled = _resampled(curves)
    if fit.leaves_at and not _clearly_leaves(x, resampled, fit.last):
        fit = least_squares(x, curves.mean(axis=0))
    fitted = x <= fit.last
    if not _clearly_falls(x[fitted], curves[:, fitted]):
        return f"past position {FIRST_POSITION}, the tokens' own losses do not clearly fall"
    lows, highs = np.quantile(fit_many(x[fitted], resampled[:, fitted]), [_TAIL, 1 - _TAIL], axis=0)
    a, b, c = (
        (min(float(low), value), max(float(high), value))  # the grid of b may just miss the fit itself
        for low, value, high in zip(lows, (fit.a, fit.b, fit.c), highs, strict=True)
    )
    return Law(fit, len(curves), a, b, c)


def _resampled(curves: Floats) -> Floats:
    """Mean curves of documents drawn with replacement. The seed is fixed, so a report never changes."""
    draws = np.random.default_rng(0).integers(len(curves), size=(_RESAMPLES, len(curves)))
    return np.asarray(curves[draws].mean(axis=1))


def _clearly_leaves(x: Floats, resampled: Floats, last: int) -> bool:
    """Whether the curve ends on one side of the early fit, whichever documents are drawn."""
    a, b, c = fit_many(x[x <= last], resampled[:, x <= last]).T
    gaps = resampled[:, -1] - (a * x[-1] ** b + c)
    return bool(gaps.min() > 0 or gaps.max() < 0)


def _clearly_falls(x: Floats, curves: Floats) -> bool:
    """By the tokens' own losses. A running mean would fall for ever after a few hard tokens at the start."""
    sums, middle = curves * x, len(x) // 2
    early = (sums[:, middle] - sums[:, 0]) / (x[middle] - x[0])
    late = (sums[:, -1] - sums[:, middle]) / (x[-1] - x[middle])
    falls = early - late
    rounding = 1e-9 * early.mean()
    return bool(falls.mean() > max(rounding, _CLEAR * falls.std(ddof=1) / math.sqrt(len(falls))))
