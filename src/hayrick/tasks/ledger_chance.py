"""What the best guess that we know earns on each task. docs/capacity-fairness.md has the measurements."""

import math

from hayrick.tasks.ledger_payments import Shape


def find(shape: Shape) -> float:
    """Give the name that is paid most often."""
    largest = shape.totals.start + (len(shape.totals) - 1) * shape.heavy_names / (shape.heavy_names + 1)
    return largest / shape.load


def rank(shape: Shape) -> float:
    """Take the payer's statement that lies nearest to the depth where that rank is expected."""
    return math.fsum(2.5 / (total + 1) for total in shape.totals) / len(shape.totals)


def total(shape: Shape) -> float:
    """Count in a sample, and scale up."""
    return math.fsum(0.45 / math.sqrt(total) for total in shape.totals) / len(shape.totals)


def mutual(shape: Shape) -> float:
    """Give the heaviest name and one of its partners."""
    return 3 / shape.load


def balance(shape: Shape) -> float:
    """Give a light name that is paid more than once."""
    return 4 / shape.load
