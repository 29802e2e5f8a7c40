"""Inspect's logs, in both of their formats."""

from collections.abc import Iterator
from pathlib import Path

from hayrick._util.extras import require_extras
from hayrick.errors import HayrickError, located
from hayrick.scores.refusals import limit_of
from hayrick.scores.replies import (
    DROPPED,
    Record,
    Reply,
    failure,
    finished,
    has_reasoning,
    inspect_usage,
    only,
    text_of,
)

# These change how requests travel, and not the replies. Headers may hold a key.
_TRANSPORT = {"max_connections", "adaptive_connections", "max_retries", "timeout", "attempt_timeout"}
_TRANSPORT |= {"stream_idle_timeout", "extra_headers", "batch", "cache"}


def read_eval(path: Path) -> Record:
    """An `.eval` file in the shape of a JSON log. Its compression is one that `zipfile` lacks."""
    require_extras("inspect")
    from inspect_ai.log import read_eval_log

    try:  # the transcript repeats every haystack
        log = read_eval_log(str(path), exclude_fields={"messages", "events", "store"})
    except Exception as error:  # Inspect passes on the errors of its zip, zstd and JSON readers
        raise HayrickError(f"{path}: Inspect cannot read this log ({error})") from None
    wanted = {"id", "epoch", "output", "error", "limit", "invalidation", "attachments"}
    samples = [sample.model_dump(include=wanted) for sample in log.samples or ()]
    task = log.eval.model_dump(mode="json", include={"model", "model_generate_config"})
    plan = log.plan.model_dump(mode="json", include={"config"})
    return {"version": log.version, "eval": task, "plan": plan, "samples": samples}


def inspect_settings(log: Record) -> Record:
    """The model and its generation settings. The plan's override the model's own."""
    task, plan = log["eval"], log.get("plan") or {}
    layers = (task.get("model_generate_config"), plan.get("config"), {"model": task.get("model")})
    return {
        name: value
        for layer in layers
        for name, value in (layer or {}).items()
        if value is not None and name not in _TRANSPORT
    }


def inspect_results(log: Record) -> Iterator[Record]:
    """As lines of predictions. An epoch is what those call a sample."""
    if not log.get("samples"):
        raise HayrickError("this Inspect log holds no samples: was it run with --no-log-samples?")
    for sample in log["samples"]:
        with located(f"sample {sample['id']}"):
            row = sample_reply(sample).row(sample["id"])
        epoch = sample.get("epoch", 1)
        yield row | ({"sample": epoch - 1} if epoch > 1 else {})


def sample_reply(sample: Record) -> Reply:
    if sample.get("invalidation"):
        return Reply("error")
    if sample.get("error"):
        return failure(None, sample["error"]["message"])
    output, limit = sample.get("output") or {}, sample.get("limit")
    choices = output.get("choices") or ()
    if limit and limit["type"] == "context":
        return Reply("too_long")
    if limit and any(choice["stop_reason"] == "tool_calls" for choice in choices):
        return Reply("error")  # stopped on its way to an answer
    if not choices:
        completion = output.get("completion")  # a solver may set it itself
        return Reply("ok", completion) if completion else failure(None, output.get("error"))
    reply = only((_choice(choice, output, sample.get("attachments") or {}) for choice in choices), "choices")
    return reply._replace(usage=inspect_usage(output.get("usage")))


def _choice(choice: Record, output: Record, attachments: dict[str, str]) -> Reply:
    def resolved(text: str) -> str:
        key = text.removeprefix("attachment://")
        return text if key == text else attachments[key]

    content, reason = choice["message"]["content"], choice["stop_reason"]
    parts = [content] if isinstance(content, str) else [text_of([part]) for part in content]
    text = "\n".join(resolved(part) for part in parts if part)
    # Inspect puts an API's rejection where the reply would be. No tokens were generated for it.
    generated = (output.get("usage") or {}).get("output_tokens") and not output.get("error")
    if reason == "model_length":
        if limit_of(None, text):
            return failure(None, text)
        return Reply("truncated", text) if generated else Reply("too_long")
    if output.get("error"):
        return failure(None, output["error"])
    if reason == "unknown" and not text.strip():
        return Reply("error", reason=DROPPED)
    status = {"max_tokens": "truncated", "content_filter": None}.get(reason, "ok")
    return finished(status, reason, text, reasoned=has_reasoning(content))
