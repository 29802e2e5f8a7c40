"""The fit `a * x^b + c` to a running mean of NLL, and where the curve leaves it. See docs/nll.md."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]

FIRST_POSITION = 10
"""Before this, the mean is of so few tokens that their noise would decide the fit."""
_FEWEST_POINTS = 6
_FEWEST_BEFORE_LEAVING = 15
LOWEST_B, HIGHEST_B = -3.0, 1.0
B_STEP = 0.005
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
    centred = y - y.mean()
    # A grid finds the best of several minima, and finer ones close in on it. SciPy would add 140 MB to an install.
    low, high = LOWEST_B, HIGHEST_B
    for _ in range(_GRIDS):
        grid = np.linspace(low, high, _GRID_POINTS)
        grid = np.copysign(np.maximum(np.abs(grid), _NEAREST_TO_ZERO), grid)
        best = int(np.abs(_shapes(x, grid)[0] @ centred).argmax())
        low, high = grid[max(best - 1, 0)], grid[min(best + 1, len(grid) - 1)]
    b = float(grid[best])
    powers = x**b - (x**b).mean()
    a = float(powers @ centred / (powers @ powers))
    residual = float(np.sqrt(np.mean((centred - a * powers) ** 2)))
    return Fit(a, b, float((y - a * x**b).mean()), residual, int(x[-1]))


def fit_many(x: Floats, curves: Floats) -> Floats:
    """A row of a, b and c for each row of `curves`. It tries each b on a grid, which is quick for thousands."""
    exponents = np.arange(LOWEST_B + B_STEP / 2, HIGHEST_B, B_STEP)  # this steps over 0
    shapes, sizes, means = _shapes(x, exponents)
    matches = curves @ shapes.T
    best = np.abs(matches).argmax(axis=1)
    a = matches[np.arange(len(curves)), best] / sizes[best]
    return np.stack([a, exponents[best], curves.mean(axis=1) - a * means[best]], axis=1)


def _shapes(x: Floats, exponents: Floats) -> tuple[Floats, Floats, Floats]:
    """Each x^b, centred and of size 1, with the size and mean that it had. The best b matches a curve most."""
    powers = x ** exponents[:, None]
    means = powers.mean(axis=1)
    sizes = np.linalg.norm(powers - means[:, None], axis=1)
    return (powers - means[:, None]) / sizes[:, None], sizes, means
