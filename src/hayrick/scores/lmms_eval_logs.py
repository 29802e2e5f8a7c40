"""The samples that lmms-eval logs for the task `hayrick_video`."""

from hayrick.scores.refusals import limit_of
from hayrick.scores.replies import Record, Reply, Usage, only

LOGGED_CASE = "hayrick_cases"
"""The harness logs a sample's metrics but not its document, so this metric says which case it was."""

_FAILURE_MARK = "[LMMS_EVAL_"


def sample_reply(logged: Record, text: str | None) -> Reply:
    """The harness gives a failed request as a reply: a mark with the error, or no text at all."""
    if "lost" in logged:
        return Reply("too_long", reason=logged["lost"])
    if not text:
        return Reply("error", reason="the reply is empty, which is how lmms-eval logs many failures")
    if text.startswith(_FAILURE_MARK):
        limit = limit_of(400, text)
        return Reply("too_long" if limit and limit.is_length else "error", reason=text)
    return Reply("ok", text)


def lmms_eval_result(row: Record) -> tuple[str, Reply]:
    """`resps` is left out where a filter changed nothing."""
    texts = row.get("resps", row["filtered_resps"])
    logged = row[LOGGED_CASE]
    replies = (sample_reply(logged, text) for text in (texts if isinstance(texts, list) else [texts]))
    counts = (row.get("token_counts") or [None])[0] or {}
    usage = Usage(
        prompt_tokens=counts.get("input_tokens") or None, output_tokens=counts.get("output_tokens") or None
    )
    return logged["id"], only(replies, "repeats")._replace(usage=usage)
