"""Shortening a model's output without losing what decided its verdict."""

from collections.abc import Sequence

from hayrick._util.strings import encodable
from hayrick.store.answers import AnswerLine
from hayrick_scoring.records import Prediction
from hayrick_scoring.rules import RULES
from hayrick_scoring.values import mentions, needles_of, plain_value

Span = tuple[int, int]
Excerpt = list[str | int]
"""Stretches of a text, with the number of characters cut between them."""

_MOST_SPANS = 8
_ANSWER_MARKS = ("Answer:", "answer:", "\\boxed")


def text_judged(case: AnswerLine, prediction: Prediction) -> str:
    """What strict scoring read, folded as the scorer folds it."""
    judgement = RULES[case["rule"]](case, prediction)
    return judgement.answer if judgement else ""


def spans_in_output(case: AnswerLine, output: str) -> list[Span]:
    """The last mark of an answer, and each answer's first mention, which the published rules go by."""
    mark = max(map(output.rfind, _ANSWER_MARKS))
    spans = [(mark, mark + len(_ANSWER_MARKS[0]))] if mark >= 0 else []
    return spans + ([] if case["rule"] == "exact" else _first_spans(output, case["answers"]))


def spans_in_judged(case: AnswerLine, judged: str) -> list[Span]:
    """The answers, and the wrong values that would spoil them."""
    decoys = [needle["value"] for needle in needles_of(case, "decoy")]
    values = [plain_value(value) for value in (*case["answers"], *case.get("candidates", []), *decoys)]
    found = ((mentions(judged, value), value) for value in values if value and value in judged)
    return [(places[0], places[0] + len(value)) for places, value in found if places][:_MOST_SPANS]


def excerpt(text: str, keep: Sequence[Span], limit: int) -> Excerpt:
    """About `limit` characters: the start, the end, and what lies round each span to keep."""
    if len(text) <= limit:
        return [encodable(text)] if text else []
    margin = limit // 4 // len(keep) if keep else 0
    ends = limit // 4 if keep else limit // 2
    spans = [(0, ends), (len(text) - ends, len(text))]
    spans += [(max(0, start - margin), min(len(text), end + margin)) for start, end in keep]
    unused = limit - sum(len(part) for part in _stretches(text, spans) if isinstance(part, str))
    return _stretches(text, [*spans, (0, ends + max(0, unused))])


def _stretches(text: str, spans: Sequence[Span]) -> Excerpt:
    parts: Excerpt = []
    shown_to = 0
    for start, end in sorted(spans):
        if start > shown_to:
            parts.append(start - shown_to)
        if end > shown_to:
            parts.append(encodable(text[max(start, shown_to) : end]))
            shown_to = end
    return parts


def shortened(text: str, limit: int) -> str:
    return encodable(text if len(text) <= limit else text[:limit] + "…")


def _first_spans(text: str, values: Sequence[str]) -> list[Span]:
    return [(at, at + len(value)) for value in values if (at := text.find(value)) >= 0][:_MOST_SPANS]
