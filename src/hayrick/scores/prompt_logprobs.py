"""vLLM's `prompt_logprobs`: null, and then for each token of the prompt a table from token id to `logprob`."""

from collections.abc import Sequence
from typing import Any

from hayrick.errors import HayrickError
from hayrick.scores.replies import Record

_MINUS_INFINITY = -9999.0  # as vLLM writes it, since JSON has none


def prompt_losses(entries: Sequence[Any], tokens: Sequence[int] | None) -> list[float | None]:
    """The loss on each of the prompt's own tokens, which are needed only where an entry offers several."""
    if len(entries) < 2 or entries[0] is not None:
        raise HayrickError("prompt_logprobs must start with null, and go on: is it cut, or missing?")
    if tokens is not None and len(tokens) != len(entries):
        raise HayrickError(f"prompt_logprobs has {len(entries):,} entries for {len(tokens):,} tokens")
    return [None, *(_loss(n, entries[n], tokens[n] if tokens else None) for n in range(1, len(entries)))]


def _loss(position: int, entry: Any, token: int | None) -> float:
    where = f"entry {position:,} of prompt_logprobs"
    if not entry or not isinstance(entry, dict):
        raise HayrickError(f"{where} holds no token")
    if token is None and len(entry) > 1:
        raise HayrickError(
            f"{where} holds several tokens, and nothing says which is the prompt's: "
            'keep "prompt_token_ids" beside it (ask with "return_token_ids": true), or ask with "prompt_logprobs": 0'
        )
    own = next(iter(entry.values())) if token is None else entry.get(str(token))
    if own is None:
        raise HayrickError(f"{where} lacks the prompt's own token, {token}")
    logprob: Any = own.get("logprob") if isinstance(own, dict) else own
    if type(logprob) not in (int, float) or not _MINUS_INFINITY < logprob <= 0:
        raise HayrickError(f"{where} is {logprob!r}, not a finite log-probability (vLLM's -9999 is -inf)")
    return abs(float(logprob))


def saved_losses(row: Record) -> Record | None:
    """The prediction in a row that holds `prompt_logprobs`, bare or in a completion. Otherwise None."""
    body = row
    for wrapper in ("response", "body"):
        if isinstance(body.get(wrapper), dict):
            body = body[wrapper]
    if body.get("object") == "chat.completion":
        if body is row and row.get("prompt_logprobs"):
            raise HayrickError("a chat's prompt_logprobs score its template too: use /v1/completions")
        return None
    choices = body.get("choices")
    # Every choice of one prompt repeats its figures; those of several prompts differ.
    holders = [body, *(choices if isinstance(choices, list) else ())]
    found = [
        prompt_losses(holder["prompt_logprobs"], holder.get("prompt_token_ids"))
        for holder in holders
        if isinstance(holder, dict) and holder.get("prompt_logprobs") is not None
    ]
    if not found:
        return None
    if any(other != found[0] for other in found):
        raise HayrickError("this response holds several prompts: send one document in each request")
    case_id = row.get("custom_id") or row.get("case_id") or row.get("id")
    return {"id": case_id, "nll": found[0]} | {key: row[key] for key in ("status", "bytes") if key in row}
