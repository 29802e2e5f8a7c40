"""The cases and replies that the page's dialog shows, shortened and packed to fit the page's size."""

import base64
import json
import zlib
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

from hayrick._util.strings import encodable
from hayrick.report.cells import DepthAxis
from hayrick.report.runs import Report, Run, SuiteReport, metric_name
from hayrick.report.wording import STATUS_NAMES, percent, shortened
from hayrick.scores.causes import Diagnosis
from hayrick.scores.verdicts import Verdict, reason_of, reasoning_of
from hayrick.store.answers import AnswerLine
from hayrick_scoring.intervals import level_of
from hayrick_scoring.records import Prediction
from hayrick_scoring.rules import RULES
from hayrick_scoring.values import mentions, needles_of, plain_value

Span = tuple[int, int]
Excerpt = list[str | int]
"""Stretches of a text, with the number of characters cut between them."""

_MOST_SPANS = 8
_ANSWER_MARKS = ("Answer:", "answer:", "\\boxed")
_MOST_SHOWN, _LEAST_SHOWN = 100_000, 40
_MOST_UNPACKED = 200_000_000  # characters: a browser reads a set's details as one string
_NEAR_ENOUGH = 0.9  # of the room, or of a limit that is known to be too high
_PLAIN_REPLY = 80  # characters: the reader can see what decided a shorter one
_MOST_TARGETS, _MOST_DECOYS = 100, 10
_CHARACTERS_PER_BYTE = 2  # of packed English, for a first try


@dataclass(frozen=True)
class _Reply:
    facts: dict[str, Any]
    texts: dict[str, tuple[str, list[Span]]] = field(default_factory=dict)
    """What may have to be shortened, each with the spans to keep."""

    def shown(self, limit: int) -> dict[str, Any]:
        return self.facts | {name: excerpt(text, keep, limit) for name, (text, keep) in self.texts.items()}


def packed_details(suite: SuiteReport, most_bytes: int) -> list[str]:
    """For each set, JSON that is deflated and in base64. Texts are shortened until all fit, if they can."""
    sets = [_details(report) for report in suite.sets.values()]
    sizes = [
        len(text)
        for _, runs in sets
        for own in runs.values()
        for reply in own
        for text, _ in reply.texts.values()
    ]
    highest = max(_LEAST_SHOWN, min(_MOST_SHOWN, max(sizes, default=0)))
    while sum(min(size, highest) for size in sizes) > _MOST_UNPACKED:
        highest //= 2
    fitting: list[str] = []
    lowest, limit = _LEAST_SHOWN, _CHARACTERS_PER_BYTE * most_bytes // max(len(sizes), 1)
    while True:  # how well texts compress is only known by trying
        limit = min(highest, max(lowest, limit))
        packed = [_packed(cases, runs, limit) for cases, runs in sets]
        size = sum(map(len, packed))
        if size <= most_bytes:
            if limit == highest or size >= _NEAR_ENOUGH * most_bytes:
                return packed
            fitting, lowest = packed, int(limit / _NEAR_ENOUGH)
        elif limit <= lowest:
            return fitting or packed
        else:
            highest = max(lowest, int(limit * _NEAR_ENOUGH))
        limit = int(0.97 * limit * most_bytes / size)


def _packed(cases: list[dict[str, Any]], runs: dict[str, list[_Reply]], limit: int) -> str:
    shown = [{"name": name, "replies": [each.shown(limit) for each in own]} for name, own in runs.items()]
    text = json.dumps({"cases": cases, "runs": shown}, ensure_ascii=False, separators=(",", ":"))
    return base64.b64encode(zlib.compress(text.encode("utf-8", "backslashreplace"))).decode()


def _details(report: Report) -> tuple[list[dict[str, Any]], dict[str, list[_Reply]]]:
    axes = {task: DepthAxis(report, task) for task in report.tasks}
    cases = [_case(report, case, axes[case["task"]]) for case in report.cases(None)]
    return cases, {
        run.name: [
            _reply(run, case, verdict, axes[case["task"]], diagnoses.get(case["id"]))
            for case, verdict in run.judged(None)
        ]
        for run, diagnoses in zip(report.runs, report.misses.by_run, strict=True)
    }


def _case(report: Report, case: AnswerLine, axis: DepthAxis) -> dict[str, Any]:
    needles = needles_of(case, "target")[:_MOST_TARGETS] + needles_of(case, "decoy")[:_MOST_DECOYS]
    needles.sort(key=lambda needle: needle["position"])
    load = f"{report.scale.in_words(case['load'])}, " if "load" in case else ""
    return {
        "id": case["id"],
        "task": case["task"],
        "length": level_of(case),
        "size": f"{load}{report.runs[0].scored.scale.in_words(case['length'])}",
        "isLedger": bool(load),
        "rows": sorted(set(axis.rows_of(case))),
        "question": case["question"],
        "answers": case["answers"],
        "aliases": case.get("aliases", []),
        "needles": [[needle["text"], round(needle["depth"]), needle["role"]] for needle in needles],
        "moreNeedles": len(case["needles"]) - len(needles),
    }


def _reply(
    run: Run, case: AnswerLine, verdict: Verdict, axis: DepthAxis, diagnosis: Diagnosis | None
) -> _Reply:
    prediction = run.scored.predictions.get(case["id"])
    facts: dict[str, Any] = {"verdict": _in_words(verdict)}
    texts: dict[str, tuple[str, list[Span]]] = {}
    if verdict.get("warnings"):
        facts["warnings"] = [shortened(warning, 300) for warning in verdict["warnings"][:3]]
    if prediction and (reason := reason_of(prediction)):
        texts["reason"] = reason, []
    if prediction and "score" in verdict:
        facts["missedRows"] = [row for row, mark in axis.scores_by_row(case, verdict).items() if mark < 1]
        output = prediction.output
        texts["output"] = output, spans_in_output(case, output)
        if len(output) > _PLAIN_REPLY:
            judged = text_judged(case, prediction)
            texts["judged"] = judged, spans_in_judged(case, judged) if len(judged) > _LEAST_SHOWN else []
        if reasoning := reasoning_of(prediction):
            texts["reasoning"] = reasoning, []
    if diagnosis:
        facts["causes"] = [
            [
                cause.kind.value,
                shortened(cause.sentence, 300),
                [[each.text, round(each.depth)] for each in cause.statements],
                cause.more_statements,
            ]
            for cause in diagnosis.causes
        ]
    return _Reply(facts, texts)


def _in_words(verdict: Verdict) -> str:
    if "score" not in verdict:
        return f"{STATUS_NAMES[verdict['status']]}, so not scored"

    def word(share: float) -> str:
        return {0.0: "miss", 1.0: "right"}.get(share) or f"{metric_name(verdict['task'])} {percent(share)}"

    strictly = f" (strict: {word(verdict['strict'])})" if verdict["strict"] != verdict["score"] else ""
    unreadable = "" if verdict.get("readable", True) else ", with no answer to read"
    stopped = ", stopped at the output limit" if verdict["status"] == "truncated" else ""
    repeated = f", over {verdict['samples']:,} samples (the worst is shown)" if "samples" in verdict else ""
    return f"{word(verdict['score'])}{strictly}{unreadable}{stopped}{repeated}"


def text_judged(case: AnswerLine, prediction: Prediction) -> str:
    """What strict scoring read, folded as the scorer folds it."""
    judgement = RULES[case["rule"]](case, prediction)
    return judgement.answer if judgement else ""


def spans_in_output(case: AnswerLine, output: str) -> list[Span]:
    """The last mark of an answer, and each answer's first mention, which the published rules go by."""
    mark = max(map(output.rfind, _ANSWER_MARKS))
    spans = [(mark, mark + len(_ANSWER_MARKS[0]))] if mark >= 0 else []
    if case["rule"] in ("exact", "ledger"):
        return spans
    found = [(at, at + len(answer)) for answer in case["answers"] if (at := output.find(answer)) >= 0]
    return spans + found[:_MOST_SPANS]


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
