"""Score a model's outputs on any Hayrick set, from a checkout and with nothing installed.

python scoring/score.py answers.jsonl predictions.jsonl [--json]
"""

from hayrick_scoring.command import main
from hayrick_scoring.nll import prediction_or_losses
from hayrick_scoring.rules import FIGURES, RULES
from hayrick_scoring.totals import score_haystack

__all__ = ["score_haystack"]

if __name__ == "__main__":
    main(RULES, prediction_or_losses, FIGURES)
