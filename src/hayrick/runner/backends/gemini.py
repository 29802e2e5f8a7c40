"""Asking the Gemini API, through Google's own client. The service caches a repeated start by itself."""

import json
import logging
import os
import time
from contextlib import ExitStack, suppress
from fractions import Fraction
from pathlib import Path
from typing import Any

import httpx2
from google import genai
from google.genai import errors, types

from hayrick.case import CaseRecord
from hayrick.errors import HayrickError
from hayrick.export.files import temporary_file
from hayrick.export.services import GEMINI, Json
from hayrick.media.rendering import Renderer
from hayrick.runner.backends import Endpoint
from hayrick.runner.backends.context_media import ContextMedia
from hayrick.runner.backends.keys import api_key, reason
from hayrick.runner.backends.service import ServiceBackend
from hayrick.runner.backends.streams import ReplyText, ended_early
from hayrick.runner.backends.transport import (
    ClientErrors,
    RequestError,
    Response,
    http_client,
    server_address,
)

log = logging.getLogger(__name__)

MOST_INLINE_BYTES = 4_000_000  # the service takes more, but they would be sent again with each question
POLL_SECONDS = 2.0
_DELETE_SECONDS = 30
_URL = "https://generativelanguage.googleapis.com"
_LEAST_TOKENS_FOR_A_FRAME = {"MEDIA_RESOLUTION_HIGH": 256}
_MEDIA_TYPES = {".mp4": "video/mp4", ".flac": "audio/flac"}


class GeminiBackend(ServiceBackend):
    """Media go as one file at every length, since separate frames would cost other tokens and be read otherwise."""

    key_variable = "GEMINI_API_KEY"
    reply_name = "a reply from Gemini"

    def __init__(self, renderer: Renderer, endpoint: Endpoint) -> None:
        self._settings = GEMINI.line("", endpoint.generation, [])["request"]
        del self._settings["model"], self._settings["contents"]
        self._video = endpoint.media_settings(renderer.stored.manifest["modality"])
        if self._video:
            config = self._settings.setdefault("generation_config", {})
            config["media_resolution"] = self._video["media_resolution"]
        address = server_address(endpoint.base_url or os.environ.get("GOOGLE_GEMINI_BASE_URL") or _URL)
        if address.query:
            raise HayrickError(
                "Gemini's client takes no query in an address: leave out the ? and what follows"
            )
        url = address.url
        super().__init__(renderer, endpoint, address.host)
        self._errors, self._timeout = ClientErrors(self._host, endpoint.timeout), endpoint.timeout
        key = api_key(self.key_variable, "GOOGLE_API_KEY")
        self._http = http_client(endpoint.timeout)
        options = types.HttpOptions(
            base_url=url.removesuffix("/v1beta").removesuffix("/v1"),
            api_version="v1beta" if url.endswith("/v1beta") else None,
            timeout=round(1000 * (self._http.timeout.read or 0)),
            httpx_client=self._http,
        )
        self._client = genai.Client(vertexai=False, api_key=key, http_options=options)
        self._media = ContextMedia(self._media_part)

    def release(self, key: str) -> None:
        self._media.release(key)

    def close(self) -> None:
        self._media.close()
        self._client.close()
        self._http.close()

    def _too_long(self, case: CaseRecord) -> str | None:
        return self._refusal_under(case, GEMINI.limits) if self._medium.has_plain_prompt else None

    def _least_tokens(self, case: CaseRecord) -> int:
        rate = _LEAST_TOKENS_FOR_A_FRAME.get(str(self._video.get("media_resolution")))
        return case.length * rate if rate else super()._least_tokens(case)

    def _post(self, case: CaseRecord) -> Response:
        try:
            body = self._whole_reply(types.Content(role="user", parts=self._parts(case)))
        except errors.APIError as error:
            self._errors.reached = True
            headers = {**_retry_delay(error.details), **getattr(error.response, "headers", {})}
            return Response(error.code or 500, headers, json.dumps(error.details))
        except httpx2.RequestError as error:
            raise self._errors.explained(error) from None
        except errors.UnknownApiResponseError as error:  # as when a stream ends inside an event
            raise RequestError(reason(str(error)), retryable=True) from None
        except (ValueError, TypeError) as error:  # the client found fault with the request, or with a reply
            raise RequestError(reason(f"{type(error).__name__}: {error}"), retryable=False) from None
        self._errors.reached = True
        return Response(200, {}, json.dumps(body))

    def _whole_reply(self, contents: types.Content) -> Json:
        """Follows continuations. The client could, but it would count the prompt once for each request."""
        text, deadline = ReplyText(), time.monotonic() + self._timeout
        body, token = self._stream(contents, None, text)
        while token:
            if time.monotonic() > deadline:
                raise self._errors.timed_out()
            later, token = self._stream(contents, token, text)
            usage = body["usage_metadata"]
            for name in ("candidates_token_count", "thoughts_token_count"):
                if name in later["usage_metadata"]:
                    usage[name] = usage.get(name, 0) + later["usage_metadata"][name]
            body = later | {"usage_metadata": usage}
        return body

    def _stream(
        self, contents: types.Content, token: bytes | None, text: ReplyText
    ) -> tuple[Json, bytes | None]:
        """Makes one request. Gives the reply so far, and the token to go on with if it is unfinished."""
        config = types.GenerateContentConfig(
            http_options=types.HttpOptions(extra_body=self._settings),
            automatic_function_calling=types.AutomaticFunctionCallingConfig(disable=True),
            automatic_continuation=False,
            continuation_token=token,
        )
        body: Json = {"usage_metadata": {}}
        stop = following = None
        for chunk in self._client.models.generate_content_stream(
            model=self._generation.model, contents=contents, config=config
        ):
            body |= chunk.model_dump(
                mode="json", include={"usage_metadata", "prompt_feedback"}, exclude_none=True
            )
            for candidate in (chunk.candidates or [])[:1]:
                stop, following = candidate.finish_reason or stop, candidate.continuation_token or following
                for part in (candidate.content and candidate.content.parts) or ():
                    text.add(part.text, is_reasoning=bool(part.thought))
        if not body.get("prompt_feedback", {}).get("block_reason"):
            if stop is None:
                raise ended_early()
            parts: list[Json] = [{"text": text.spoken}]
            if text.has_reasoning:
                parts.append({"thought": True, "text": text.reasoning})
            body["candidates"] = [{"finish_reason": stop, "content": {"parts": parts}}]
        return body, following if stop == types.FinishReason.CONTINUATION and following != token else None

    def _parts(self, case: CaseRecord) -> list[types.Part]:
        if self._medium.has_plain_prompt:
            return [types.Part(text=part.as_string()) for part in self._renderer.parts(case)]
        before, after = ([types.Part(text=text)] if text else [] for text in (case.before, case.after))
        return [*before, self._media.of(case), *after]

    def _media_part(self, case: CaseRecord, stack: ExitStack) -> types.Part:
        with temporary_file(self._renderer, case) as path:
            media_type = _MEDIA_TYPES[path.suffix]
            if path.stat().st_size <= MOST_INLINE_BYTES:
                part = types.Part.from_bytes(data=path.read_bytes(), mime_type=media_type)
            else:
                uri = self._upload(path, media_type, stack)
                part = types.Part.from_uri(file_uri=uri, mime_type=media_type)
        # Left to itself the service takes one frame a second, and might skip the needle's.
        if self._video:
            fps = Fraction(self._manifest["recipe"]["fps"])
            part.video_metadata = types.VideoMetadata(fps=float(fps))
            part.media_processing = types.MediaProcessing(self._video["media_processing"])
        return part

    def _upload(self, path: Path, media_type: str, stack: ExitStack) -> str:
        """Gives the file's address, once the service has made it ready."""
        try:
            file = self._client.files.upload(file=path, config=types.UploadFileConfig(mime_type=media_type))
        except (KeyError, ValueError) as error:  # how the client says that an upload broke off
            raise RequestError(reason(f"the upload failed: {error}"), retryable=True) from None
        name = file.name or ""
        stack.callback(self._delete_upload, name)
        deadline = time.monotonic() + self._timeout
        while file.state == types.FileState.PROCESSING and time.monotonic() < deadline:
            time.sleep(POLL_SECONDS)
            file = self._client.files.get(name=name)
        if file.state in (types.FileState.PROCESSING, types.FileState.FAILED) or not file.uri:
            why = file.error.message if file.error else "not within --timeout"
            raise RequestError(reason(f"the service did not process the upload: {why}"), retryable=False)
        return str(file.uri)

    def _delete_upload(self, name: str) -> None:
        config = types.DeleteFileConfig(http_options=types.HttpOptions(timeout=1000 * _DELETE_SECONDS))
        try:
            self._client.files.delete(name=name, config=config)
        except (errors.APIError, httpx2.RequestError, ValueError) as error:
            log.warning("warning: %s", reason(f"the upload {name} was not deleted: {error}"))


def _retry_delay(body: Any) -> dict[str, str]:
    """Google states in an error's body what others put in the Retry-After header."""
    with suppress(LookupError, TypeError, AttributeError):
        delays = [detail["retryDelay"] for detail in body["error"]["details"] if "retryDelay" in detail]
        return {"retry-after": delays[0].removesuffix("s")}
    return {}
