"""Asking an OpenAI-compatible server, through the official client."""

import json
import os
import re
from collections.abc import Mapping
from dataclasses import asdict
from typing import Any
from urllib.parse import urlsplit

from hayrick.errors import HayrickError
from hayrick.export.services import SERVICES
from hayrick.model.bundled import scorer
from hayrick.model.case import CaseRecord
from hayrick.model.generation import Generation
from hayrick.results.refusals import length_refusal
from hayrick.results.replies import reply_of
from hayrick.run.backoff import ATTEMPTS, Backoff
from hayrick.run.outcome import Outcome
from hayrick.run.redact import reason, redact
from hayrick.store.messages import MAX_WAV_SECONDS, openai_part, parts
from hayrick.store.reader import StoredSet

_LIMITS = {
    "window": "over the model's window",
    "request": "over the server's limit on a request's bytes or images",
}
_WRONG_KEY = re.compile(r"invalid.api.key|api.key.not.valid|valid api key|incorrect api key", re.IGNORECASE)
_WRONG_MODEL = re.compile(
    r"model_not_found|(unknown|invalid|no such) model|not a valid model|server is pinned to"
    r"|\bmodel\b\W+\S*\W*(was |is )?(not found|does not exist)",
    re.IGNORECASE,
)
_REAL_KEY_CHARACTERS = 16  # a stand-in such as "none" must not be struck from a reply


def server_url(given: str | None) -> str:
    """Never the client's default: that would send a set to a paid service unasked."""
    url = (given or os.environ.get("OPENAI_BASE_URL", "")).strip()
    advice = "give --base-url, such as http://localhost:8000/v1, or set OPENAI_BASE_URL"
    if not url:
        raise HayrickError(f"no server was named: {advice}")
    try:
        split = urlsplit(url)
        usable = (
            split.scheme in ("http", "https") and split.hostname and split.port != 0 and url.isprintable()
        )
    except ValueError:
        usable = False
    if not usable:
        raise HayrickError(f"the server's address is not an http or https URL: {advice}")
    return url.rstrip("/").removesuffix("/chat/completions")


def settings_of(generation: Generation) -> dict[str, Any]:
    """What is recorded with each prediction. The address is not: a model may move."""
    _body(generation, "", [])
    if generation.extra_body.get("stream") or generation.extra_body.get("n") not in (None, 1):
        raise HayrickError("--extra-body may not set 'stream' or 'n': a case takes one whole reply")
    return dict(json.loads(redact(json.dumps(asdict(generation)), _REAL_KEY_CHARACTERS)))


class Server:
    """An `Asker`. Threads may share one."""

    def __init__(self, stored: StoredSet, url: str, generation: Generation, timeout: float) -> None:
        try:
            import openai
        except ImportError:
            raise HayrickError(
                'this needs the openai package: run `pip install ".[run]"` in your clone of Hayrick'
            ) from None
        key = os.environ.get("OPENAI_API_KEY", "").strip() or "no-key"
        if not (key.isascii() and key.isprintable()):
            raise HayrickError("OPENAI_API_KEY has a line break or a character outside ASCII: set it again")
        limits = openai.Timeout(timeout, connect=min(timeout, 30))
        self._client = openai.OpenAI(base_url=url, api_key=key, timeout=limits, max_retries=0)
        self._stored, self._generation, self._backoff = stored, generation, Backoff()
        self._host = urlsplit(url).netloc.rpartition("@")[2]
        self._reached = self._admitted = False

    def close(self) -> None:
        self._client.close()

    def __call__(self, case: CaseRecord) -> Outcome:
        if self._stored.modality == "audio" and case.length > MAX_WAV_SECONDS:
            return Outcome("too_long", reason="over the 37 hours that a request's WAV holds")
        body = _body(self._generation, case.id, [openai_part(part) for part in parts(self._stored, case)])
        for attempt in range(ATTEMPTS):
            self._backoff.wait()
            outcome, headers = self._post(body)
            if headers is None or attempt == ATTEMPTS - 1:
                break
            self._backoff.delay(attempt, headers, outcome.reason or "")
        return outcome

    def _post(self, body: dict[str, Any]) -> tuple[Outcome, Mapping[str, str] | None]:
        """The outcome and, if it is worth asking again, the response's headers."""
        import openai

        try:
            # Not `chat.completions.create`, which walks every frame's part and hides an odd reply.
            data = self._client.post("/chat/completions", cast_to=bytes, body=body)
        except openai.APIStatusError as error:
            self._reached = True
            outcome = self._failure(error.status_code, error.response.text)
            return outcome, error.response.headers if outcome.outage else None
        except openai.APIConnectionError as error:
            cause = type(error.__cause__ or error).__name__
            why = reason(f"{cause}: {error.__cause__ or error}")
            if cause.startswith("Connect") and not self._reached:
                raise HayrickError(f"cannot reach {self._host} ({why}): is the server running?") from None
            if cause == "ReadTimeout":  # not asked again, since the server may be charging for it still
                return Outcome("error", reason="no reply within --timeout", outage=True), None
            self._reached = True
            return Outcome("error", reason=why, outage=True), {}
        self._reached = self._admitted = True
        return self._reply(data.decode(errors="replace")), None

    def _reply(self, text: str) -> Outcome:
        try:
            body = json.loads(text)
            reply = None if body.get("error") else reply_of(body)
        except (HayrickError, ValueError, LookupError, TypeError, AttributeError):
            return Outcome("error", reason=reason(f"not a chat completion: {text}"))
        if reply is None:
            return self._failure(200, text)
        counted = body["usage"].get("prompt_tokens") if isinstance(body.get("usage"), dict) else None
        counted = counted if isinstance(counted, int) and counted > 0 else None
        if reply.status not in scorer().SCORED:
            return Outcome("error", reason=reason(f"the reply did not finish: {text}"), prompt_tokens=counted)
        return Outcome(reply.status, redact(reply.output, _REAL_KEY_CHARACTERS), prompt_tokens=counted)

    def _failure(self, status: int, text: str) -> Outcome:
        why = reason(f"HTTP {status}: {text}")
        if limit := length_refusal(status, text):
            return Outcome("too_long", reason=f"{_LIMITS[limit]} ({why})")
        # Once the key has worked, a 403 is about one case, such as a filter on its content.
        if status == 401 or (status == 403 and not self._admitted) or _WRONG_KEY.search(text):
            raise HayrickError(f"{self._host} refused the key: check OPENAI_API_KEY ({why})")
        if status in (404, 405) or _WRONG_MODEL.search(text):
            raise HayrickError(
                f"{self._host} does not serve {self._generation.model!r} there: check --model, "
                f"and --base-url, which usually ends in /v1 ({why})"
            )
        if status == 402 or "insufficient_quota" in text:
            raise HayrickError(f"the account is out of credit: add some, and run again to go on ({why})")
        return Outcome("error", reason=why, outage=status in (408, 409, 429) or status >= 500)


def _body(generation: Generation, case_id: str, blocks: list[Any]) -> dict[str, Any]:
    return dict(SERVICES["openai-batch"].line(case_id, generation, blocks)["body"])
