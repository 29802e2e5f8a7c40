"""A model on a vLLM server."""

import json
import logging
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

from hayrick.errors import HayrickError
from hayrick.runner.backends import Tokenized
from hayrick.runner.backends.retries import SharedBackoff
from hayrick.runner.backends.server import openai_server
from hayrick.runner.backends.transport import (
    MOST_REPLY_BYTES,
    OTHER_SHAPE,
    RefusedError,
    RequestError,
    server_address,
)
from hayrick.scores.prompt_logprobs import prompt_losses

log = logging.getLogger(__name__)

_REPLY_BYTES_PER_TOKEN = 1000  # an entry of prompt_logprobs takes about 200


class ServedModel:
    """The server tokenises, and is sent back token ids: so the cut and each entry's own token are known."""

    def __init__(self, name: str, base_url: str, window: int | None, timeout: float) -> None:
        self._server, self._backoff = openai_server(server_address(base_url), timeout), SharedBackoff()
        self._name, self._tokenize = name, f"{self._server.root}/tokenize"
        with _explained("/tokenize"):
            # The server will not read a prompt without writing a token, which needs room too.
            most = int(self._post(self._tokenize, prompt="hay")["max_model_len"]) - 1
        if window and window > most + 1:
            raise HayrickError(f"--window {window:,} is past the server's window of {most + 1:,} tokens")
        self.window = min(window or most, most)
        log.warning("a server does not say whether its model has a sliding window: see the model's card")

    def tokenize(self, text: str, *, special: bool) -> Tokenized:
        with _explained("/tokenize"):
            reply = self._post(
                self._tokenize, prompt=text, add_special_tokens=special, return_token_strs=True
            )
            return Tokenized(list(reply["tokens"]), reply.get("token_strs") or [])

    def losses(self, ids: list[int], advance: Callable[[int], None]) -> list[float | None]:
        with _explained("/completions"):
            reply = self._post("/completions", prompt=ids, max_tokens=1, temperature=1, prompt_logprobs=1)
            losses = prompt_losses(reply["choices"][0]["prompt_logprobs"], ids)
        advance(len(ids))
        return losses

    def _post(self, url: str, **body: Any) -> Any:
        data = json.dumps({"model": self._name, **body}).encode()
        most_bytes = MOST_REPLY_BYTES + _REPLY_BYTES_PER_TOKEN * len(body["prompt"])
        return self._backoff.call(lambda: self._server.post(url, [data], most_bytes=most_bytes).json())


@contextmanager
def _explained(route: str) -> Iterator[None]:
    try:
        yield
    except RequestError as error:
        status = error.status if isinstance(error, RefusedError) else None
        if status in (401, 403):
            raise HayrickError("the server refused the key: set OPENAI_API_KEY") from None
        hint = ": is it vLLM, and is --model its name there?" if status == 404 else ""
        raise HayrickError(f"{route} failed ({error}){hint}") from None
    except OTHER_SHAPE:
        raise HayrickError(f"the reply from {route} is not vLLM's: --base-url needs vLLM") from None
