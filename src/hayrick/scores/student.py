"""Student's test on a sum of means, each over scenes of its own."""

import math
from collections.abc import Iterable, Sequence
from statistics import NormalDist
from typing import NamedTuple


class StandardError(NamedTuple):
    """Both methods use Wallace's approximation to Student's t, so an interval and its p-value always agree."""

    size: float
    freedom: float

    def margin(self, level: float) -> float:
        """Half of the interval that misses the truth in that share of runs."""
        z = NormalDist().inv_cdf(1 - level / 2) / self._shrinkage
        return self.size * math.sqrt(self.freedom * math.expm1(z * z / self.freedom))

    def p_value(self, difference: float) -> float:
        """Two-sided."""
        z = math.sqrt(self.freedom * math.log1p((difference / self.size) ** 2 / self.freedom))
        return math.erfc(self._shrinkage * z / math.sqrt(2))

    @property
    def _shrinkage(self) -> float:
        return (8 * self.freedom + 1) / (8 * self.freedom + 3)


def standard_error(strata: Iterable[Sequence[float]], least: float) -> StandardError:
    """Of the sum of the strata's means, with Satterthwaite's degrees of freedom.

    Scenes may agree by luck, so an error of `least` is added. One scene shows no spread, so all of it is in doubt.
    """
    variances = [(_variance_of_mean(scenes), max(1, len(scenes) - 1)) for scenes in strata]
    seen = math.fsum(variance for variance, _ in variances)
    doubt = math.fsum(variance**2 / freedom for variance, freedom in variances)
    freedom = seen**2 / doubt if doubt else min(freedom for _, freedom in variances)
    return StandardError(math.sqrt(seen + least**2), freedom)


def _variance_of_mean(scenes: Sequence[float]) -> float:
    if len(scenes) == 1:
        return scenes[0] ** 2
    mean = math.fsum(scenes) / len(scenes)
    return math.fsum((each - mean) ** 2 for each in scenes) / (len(scenes) - 1) / len(scenes)
