"""A model's predictions, read from any tool, and all their statistics beyond those of `score.py`."""

DEFAULT_THRESHOLD = 0.85
"""Of the effective length."""
DEFAULT_TOLERANCE = 0.1
"""The loss of log-probability, in nats, that `compare` lets pass even if it is significant."""
