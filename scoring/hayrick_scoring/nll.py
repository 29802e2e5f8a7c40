"""NLL cases: a prediction lists the loss on each token of a document."""

from __future__ import annotations

import math
from collections.abc import Collection, Iterator, Sequence

from hayrick_scoring.files import column_name, is_output
from hayrick_scoring.predictions import is_given, prediction_of
from hayrick_scoring.records import SCORED, UNSCORED, Case, Prediction, Record, ScoringError, Verdict

NLL_POINTS_PER_DECADE = 10
NLL_DECADES = 10
ONLY_NLL_CASES = 'NLL cases, and no others, take a list "nll" or "logprobs"'


def losses_of(where: str, fields: Record) -> list[float]:
    """Entry 0 is dropped: nothing predicts the first token."""
    try:
        nll = fields["nll"][1:] if "nll" in fields else [-entry for entry in fields["logprobs"][1:]]
        valid = min(nll) >= 0 and math.isfinite(math.fsum(nll)) and fields.get("bytes", 0) >= 0
    except (TypeError, ValueError, KeyError, OverflowError):  # not a list of numbers, or an empty one
        valid = False
    if not valid:
        raise ScoringError(
            f'{where}: past entry 0, "nll" needs numbers from 0 up, or "logprobs" from 0 down: no NaN or null'
        )
    return list(nll)


def prediction_or_losses(where: str, row: Record, blank: str | None) -> Prediction:
    """A document's losses are in the field "losses"."""
    names = {column_name(key) for key, value in row.items() if is_given(value)}
    # Beside an output, "logprobs" describes the reply and not a document.
    if not ("nll" in names or ("logprobs" in names and not any(map(is_output, names)))):
        prediction = prediction_of(where, row, blank)
        return prediction._replace(fields={**prediction.fields, "losses": None})
    prediction = prediction_of(where, {**row, "output": ""}, blank)
    if prediction.status in UNSCORED:
        return prediction
    fields = dict(prediction.fields)
    fields.update(losses=losses_of(where, fields), sample=0)  # losses are measured, and have no repeats
    measured = (fields["losses"], fields.get("bytes", 0), fields.get("context_worth"))
    return prediction._replace(fields=fields, measured=measured)


def judge_nll(case: Case, prediction: Prediction) -> None:
    """A document has no score. Its losses are added up by `cumulative_nll`."""
    if not prediction.fields.get("losses"):
        raise ScoringError(f"{prediction.where}: {ONLY_NLL_CASES}")


def log_spaced_positions(last: int) -> list[int]:
    if last == 0:
        return []
    steps = range(NLL_DECADES * NLL_POINTS_PER_DECADE + 1)
    positions = [round(10 ** (step / NLL_POINTS_PER_DECADE)) for step in steps]
    return sorted({min(position, last) for position in positions})


def running_sums(documents: Sequence[Sequence[float]]) -> Iterator[tuple[int, dict[int, float]]]:
    """At log-spaced positions, the sum so far of each document that gets that far, by its index."""
    sums, previous = [0.0 for _ in documents], 0
    for position in log_spaced_positions(max(map(len, documents), default=0)):
        for index, losses in enumerate(documents):
            sums[index] += math.fsum(losses[previous:position])
        reaching = {index: sums[index] for index, losses in enumerate(documents) if len(losses) >= position}
        yield position, reaching
        previous = position


def nll_point(position: int, sums: Collection[float]) -> Record:
    mean_sum = sum(sums) / len(sums)
    return {"position": position, "mean": mean_sum / position, "sum": mean_sum, "documents": len(sums)}


def add_cumulative_nll(scores: Record, verdicts: Sequence[Verdict]) -> list[str]:
    documents = [
        each["fields"]["losses"] for each in verdicts if each["status"] in SCORED and each["rule"] == "nll"
    ]
    scores["cumulative_nll"] = [
        nll_point(position, sums.values()) for position, sums in running_sums(documents)
    ]
    header = f"{'position':>12}{'mean':>10}{'sum':>16}{'documents':>11}"
    row = "{position:12,}{mean:10.4f}{sum:16,.2f}{documents:11}"
    return ["cumulative_nll, in nats", header, *map(row.format_map, scores["cumulative_nll"])]
