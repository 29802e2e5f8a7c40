"""Whether a model's documents bear out a power law, and its intervals over them. See docs/nll.md."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from hayrick.report.power_law import (
    B_STEP,
    FIRST_POSITION,
    HIGHEST_B,
    LOWEST_B,
    Fit,
    Floats,
    fit_curve,
    fit_many,
    least_squares,
)
from hayrick.results.nll_scores import FEWEST_DOCUMENTS, ContextWorth, longest_documents
from hayrick.results.verdicts import Verdict
from hayrick_scoring.nll import log_spaced_positions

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
        return low > LOWEST_B + B_STEP and high < HIGHEST_B - B_STEP and (low > B_STEP or high < -B_STEP)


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
