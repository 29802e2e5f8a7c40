"""Judging one case, with all that the scores and the report need to know of it and of its reply."""

import json
import math
import re
import sys
from collections.abc import Mapping, Sequence
from statistics import mean
from typing import Any, NamedTuple, NotRequired, TypedDict, cast

from hayrick.store.answers import AnswerLine
from hayrick_scoring.answer import read_reply
from hayrick_scoring.intervals import haystack_of
from hayrick_scoring.nll import ONLY_NLL_CASES
from hayrick_scoring.predictions import STATUS_RANK, reply_limit, supersedes
from hayrick_scoring.records import SCORED, Judgement, Prediction, Record, ScoringError
from hayrick_scoring.rules import RULES
from hayrick_scoring.totals import averaged
from hayrick_scoring.values import needles_of

TOKEN_COUNT = re.compile(r"([0-9]{1,15})(?:\.0)?")
MAX_SETTINGS_DEPTH = 20
RAN_OUT = "the reply ran out of tokens before any answer: raise --max-output-tokens"
MIXED_SAMPLES = "the samples of one case were made by different models, or with different settings"
EMPTY_REPLY = "the reply is empty, or holds only reasoning or the prompt, though it was not cut short"


class Details(TypedDict, total=False):
    warnings: list[str]  # only if there are any, whether or not the case was scored
    prompt_tokens: int  # as the server counted them
    cached_tokens: int
    made_by: str  # the model and its settings, as JSON with sorted keys
    provider: str  # who served it, behind a gateway
    find_length: bool  # it was chosen by a search for the effective length
    logprob: float  # of the answer's first token, in nats


def details_of(prediction: Prediction) -> Details:
    fields = prediction.fields
    details: Details = {}
    written = fields["warnings"] if isinstance(fields.get("warnings"), list) else []
    if warnings := [text for text in written if isinstance(text, str) and text.strip()]:
        details["warnings"] = warnings
    if fields.get("find_length") is True:
        details["find_length"] = True
    if prediction.status in ("error", "missing"):
        return details  # a failure says nothing of a model, and a wrong setting may have caused it
    if tokens := token_count(fields.get("prompt_tokens")):  # some servers write 0 when they do not count
        details["prompt_tokens"] = tokens
        if (cached := token_count(fields.get("cached_tokens"))) is not None:
            details["cached_tokens"] = cached
    if settings := settings_of(fields):
        details["made_by"] = sys.intern(json.dumps(settings, sort_keys=True))
    if isinstance(fields.get("provider"), str) and fields["provider"].strip():
        details["provider"] = fields["provider"]
    if prediction.status in SCORED and fields.get("logprob") not in (None, ""):
        details["logprob"] = _logprob_of(prediction)
    return details


def with_logprob(prediction: Prediction, row: Record) -> Prediction:
    """Elsewhere a NaN is an empty cell. Here it may be a broken engine's, and must be refused."""
    if "logprob" not in row:
        return prediction
    return prediction._replace(fields={**prediction.fields, "logprob": row["logprob"]})


def _logprob_of(prediction: Prediction) -> float:
    """A table may hold it as text."""
    try:
        logprob = float(str(prediction.fields["logprob"]))
    except ValueError:
        logprob = math.nan
    if not -math.inf < logprob <= 0:
        raise ScoringError(
            f'{prediction.where}: "logprob" must be a finite number of nats, at most 0: correct it, or write null'
        )
    return logprob


def reason_of(prediction: Prediction) -> str:
    """Why the case was not scored, if the line says."""
    reason = prediction.fields.get("reason")
    return reason if isinstance(reason, str) else ""


def reasoning_of(prediction: Prediction) -> str:
    reasoning = prediction.fields.get("reasoning")
    return reasoning if isinstance(reasoning, str) else ""


def with_details_of_equal_lines(prediction: Prediction, lines: Sequence[Prediction]) -> Prediction:
    """So that the order of equal lines cannot hide a warning, or change a result."""
    equal = [line for line in lines if not supersedes(prediction, line)]
    if len(equal) == 1:
        return prediction
    repeats = list(map(details_of, equal))
    fields = {
        **prediction.fields,
        "warnings": sorted({text for each in repeats for text in each.get("warnings", [])}),
    }
    for key in ("prompt_tokens", "cached_tokens", "logprob"):
        fields[key] = min((each[key] for each in repeats if key in each), default=None)
    fields["settings"] = json.loads(
        min((each["made_by"] for each in repeats if "made_by" in each), default="{}")
    )
    return prediction._replace(fields=fields)


def token_count(written: Any) -> int | None:
    count = TOKEN_COUNT.fullmatch(str(written).strip())
    return int(count[1]) if count else None


def settings_of(fields: Mapping[str, Any]) -> Record:
    """The row's `settings` that are set, with the name of the model from there or from the row."""
    written = fields["settings"] if isinstance(fields.get("settings"), dict) else {}
    settings = {name: value for name, value in written.items() if value not in (None, {}) and is_plain(value)}
    for name in (settings.pop("model", None), fields.get("model")):
        if isinstance(name, str) and name.strip():
            return {**settings, "model": name}
    return settings


def is_plain(value: Any, depth: int = 0) -> bool:
    """Whether it can be written out as standard JSON."""
    if isinstance(value, (dict, list)):
        inner = value.values() if isinstance(value, dict) else value
        return depth < MAX_SETTINGS_DEPTH and all(is_plain(each, depth + 1) for each in inner)
    return not isinstance(value, float) or math.isfinite(value)


def flat_settings(settings: Record, prefix: str = "") -> Record:
    """Those that are set, by dotted names such as extra_body.reasoning.effort."""
    flat = {}
    for name, value in settings.items():
        if isinstance(value, dict):
            flat.update(flat_settings(value, f"{prefix}{name}."))
        elif value is not None:
            flat[prefix + name] = value
    return flat


class ContextLosses(TypedDict):
    """The mean loss on a document's last `tokens`, after each length of context. The last is all of it."""

    tokens: int
    contexts: list[int]
    losses: list[float]


class Hit(NamedTuple):
    """How one target needle fared, and where it lay."""

    depth: float
    position: int
    score: float
    strict: float


class Verdict(Details):
    """A judged case. If scored, it has `score`, `strict` and `hits`, or for an NLL case `nll` and `bytes`."""

    id: str
    task: str
    length: int
    depth: float | None
    haystack: str  # the same for cases that share a scene, or a stretch of the source
    status: str
    score: NotRequired[float]
    strict: NotRequired[float]
    hits: NotRequired[list[Hit]]
    readable: NotRequired[float]  # under the rules "exact" and "ledger": the share of replies with an answer
    samples: NotRequired[int]  # if it is the mean of several. Its counts of tokens are then their sums
    chance: NotRequired[float]
    scene: NotRequired[int]
    load: NotRequired[int]  # this and the next four are for the rule "ledger"
    loads: NotRequired[list[int]]
    cases_per_load: NotRequired[dict[str, int]]
    reply_limit: NotRequired[int]  # 0 for the server's own
    output_tokens: NotRequired[int | None]
    nll: NotRequired[list[float]]
    bytes: NotRequired[int]
    context_worth: NotRequired[ContextLosses]


def judge(case: AnswerLine, prediction: Prediction | None) -> Verdict:
    """A case's verdict. One that was not scored has a status and no score."""
    if case["rule"] not in RULES:
        raise ScoringError(f"{case['id']}: unknown rule {case['rule']!r}: upgrade Hayrick")
    prediction = prediction or Prediction(case["id"], "missing")
    if prediction.repeats:
        return mean_verdict([judge(case, each) for each in samples_of(prediction)])
    verdict: Verdict = {
        "id": case["id"],
        "task": case["task"],
        "length": case["length"],
        "depth": case["depth"],
        "haystack": haystack_of(case),
        "status": prediction.status,
    }
    verdict.update(cast(Verdict, details_of(prediction)))
    if "chance" in case:
        verdict["chance"] = case["chance"]
    if "scene" in case:
        verdict["scene"] = case["scene"]
        verdict["reply_limit"] = reply_limit(prediction)
        verdict["output_tokens"] = prediction.fields.get("output_tokens")
    if "load" in case:
        verdict["load"], verdict["loads"] = case["load"], case["loads"]
        verdict["cases_per_load"] = case["cases_per_load"]
    if prediction.status not in SCORED:
        return verdict
    judgement = RULES[case["rule"]](case, prediction)
    if judgement is None:
        _add_losses(verdict, case, prediction)
        return verdict
    if prediction.fields.get("losses"):
        raise ScoringError(f"{prediction.where}: {ONLY_NLL_CASES}")
    verdict["score"], verdict["strict"] = judgement.score, judgement.strict
    verdict["hits"] = _hits(case, judgement)
    if case["rule"] in ("exact", "ledger"):
        verdict["readable"] = judgement.readable
    if not judgement.answer and prediction.status == "truncated":
        verdict["warnings"] = [*verdict.get("warnings", []), RAN_OUT]
    elif not judgement.answer and not read_reply(case, prediction).text:
        verdict["warnings"] = [*verdict.get("warnings", []), EMPTY_REPLY]
    return verdict


def samples_of(prediction: Prediction) -> list[Prediction]:
    """It and its repeats, each by itself."""
    return [prediction._replace(repeats=()), *prediction.repeats]


def mean_verdict(samples: Sequence[Verdict]) -> Verdict:
    """Of one case's samples. Those that were not scored count only if none was."""
    scored = [each for each in samples if "score" in each]
    if len(scored) < 2:
        return scored[0] if scored else min(samples, key=lambda each: STATUS_RANK[each["status"]])
    verdict = cast(Verdict, averaged(scored))
    verdict["hits"] = [
        Hit(*map(mean, zip(*hits, strict=True)))
        for hits in zip(*(each["hits"] for each in scored), strict=True)
    ]
    if logprobs := [each["logprob"] for each in scored if "logprob" in each]:
        verdict["logprob"] = mean(logprobs)
    for key in ("prompt_tokens", "cached_tokens"):
        if counts := [each[key] for each in scored if key in each]:
            verdict[key] = sum(counts)
    warnings = {text for each in scored for text in each.get("warnings", [])}
    makers = [json.loads(each["made_by"]) | {"max_output_tokens": 0} for each in scored if "made_by" in each]
    if any(maker != makers[0] for maker in makers):
        warnings.add(MIXED_SAMPLES)
    if warnings:
        verdict["warnings"] = sorted(warnings)
    return verdict


def _hits(case: AnswerLine, judgement: Judgement) -> list[Hit]:
    """A result for each target, so that scores can be shown by where the needles lay."""
    targets = needles_of(case, "target")
    marks = judgement.by_target or [(bool(judgement.score), bool(judgement.strict))] * len(targets)
    return [
        Hit(target["depth"], target["position"], float(score), float(strict))
        for target, (score, strict) in zip(targets, marks, strict=True)
    ]


def _add_losses(verdict: Verdict, case: AnswerLine, prediction: Prediction) -> None:
    """`bytes` is the size of the text that the losses cover, or 0 if it cannot be known."""
    fields = prediction.fields
    verdict["nll"] = fields["losses"]
    tokens = len(fields["losses"]) + 1  # the first token has no loss
    covers_document = prediction.status == "ok" and tokens == case["length"]
    verdict["bytes"] = fields.get("bytes") or (case.get("bytes", 0) if covers_document else 0)
    if "context_worth" in fields:
        verdict["context_worth"] = context_losses_of(prediction.where, fields["context_worth"])


def context_losses_of(where: str, written: Any) -> ContextLosses:
    try:
        tokens, contexts, losses = written["tokens"], written["contexts"], written["losses"]
        are_counts = all(type(count) is int and count > 0 for count in [tokens, *contexts])
        in_step = contexts == sorted(set(contexts)) and len(contexts) == len(losses) > 1
        valid = are_counts and in_step and min(losses) >= 0 and math.isfinite(math.fsum(losses))
    except (TypeError, ValueError, KeyError, OverflowError):
        valid = False
    if not valid:
        raise ScoringError(
            f'{where}: "context_worth" needs "tokens", two or more rising "contexts", and as many "losses"'
        )
    return {"tokens": tokens, "contexts": contexts, "losses": losses}
