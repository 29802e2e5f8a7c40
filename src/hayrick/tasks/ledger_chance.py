"""What the best guess that we know earns on each task.

The constants are fitted to the measurements in docs/capacity-fairness.md.
"""

import math
from statistics import fmean

from hayrick.tasks.ledger_payments import Shape

HIGHEST = 0.25
"""In the smallest ledgers, a shortcut that earns more has read most of what the task needs. A model that fails does
not guess that well, so a higher rate would put it far below chance, and reward giving up."""


def find(shape: Shape) -> float:
    """Give a light name that is paid often, or whose words are common. In the smallest ledger, give any light payee."""
    return min(4 / shape.load, 1 / 8)


def rank(shape: Shape) -> float:
    """Take the payer's statement that lies nearest to the depth where that rank is expected."""
    return fmean(2.7 / total for total in shape.totals)


def total(shape: Shape) -> float:
    """Count in half of the ledger, and give the likeliest total. Knowing their range helps where it is narrow."""
    totals = shape.totals if shape.heavy_names > 1 else range(1, shape.totals.stop)
    return fmean(0.4 / math.sqrt(total) for total in totals) + 1 / len(totals)


def mutual(shape: Shape) -> float:
    """Give the heaviest name and one of its partners."""
    return 4 / (shape.load - 3)


def balance(shape: Shape) -> float:
    """Give a light name that is paid more than once."""
    return 8 / shape.load
