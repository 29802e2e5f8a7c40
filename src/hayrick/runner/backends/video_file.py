"""Asking llama.cpp, vLLM or SGLang about one MP4, and seeing that its loader lost no statement."""

import json
import tempfile
import threading
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping
from contextlib import ExitStack
from dataclasses import replace
from fractions import Fraction
from functools import partial
from pathlib import Path

from hayrick.case import CaseRecord
from hayrick.errors import MediumRefusedError
from hayrick.export.cache_breakpoints import Breakpoint
from hayrick.export.files import temporary_file
from hayrick.export.request_json import GAP
from hayrick.export.services import Json, chat_body
from hayrick.media import medium_of
from hayrick.media.rendering import TEXT, Part, Renderer, openai_block
from hayrick.runner.backends import Endpoint, Outcome
from hayrick.runner.backends.chat import ChatBackend
from hayrick.runner.backends.engines import RefusedError
from hayrick.runner.backends.sampling import TRIAL_FRAMES, FrameCost, misses_a_statement, write_trial_film
from hayrick.runner.backends.server import RequestBody
from hayrick.runner.backends.transport import Response
from hayrick.scores.replies import openai_usage
from hayrick_scoring.records import SCORED

_BLOCK_BYTES = 1 << 18
_OTHER_WAY = "--video-as frames sends each frame after its time, and then any sound"


class VideoFileBackend(ChatBackend):
    takes_breakpoints = False

    def __init__(self, renderer: Renderer, endpoint: Endpoint) -> None:
        super().__init__(renderer, endpoint)
        manifest = renderer.stored.manifest
        self._fps, self._has_sound = Fraction(manifest["recipe"]["fps"]), medium_of(manifest).has_sound
        self._named_frame_order = True  # a file has no times to be parted from its frames
        if not (starter := self._find_starter()):
            self._server.close()
            raise MediumRefusedError(
                f"{self._host} is not llama.cpp, vLLM or SGLang, so it cannot be asked to read a whole MP4: "
                f"{_OTHER_WAY}"
            )
        self._engine = starter.engine
        self._costs: dict[str, FrameCost] = {}
        self._measuring = threading.Lock()
        # These two are by context, or by case where there is none.
        self._films: dict[str, tuple[Path, ExitStack]] = {}
        self._encoding: dict[str, threading.Lock] = defaultdict(threading.Lock)

    def ask(self, case: CaseRecord) -> Outcome:
        try:
            return super().ask(case)
        finally:
            if not case.context_id:
                self.release(case.id)

    def release(self, context_id: str) -> None:
        if film := self._films.pop(context_id, None):
            film[1].close()

    def close(self) -> None:
        for context_id in list(self._films):
            self.release(context_id)
        super().close()

    def _too_long(self, case: CaseRecord) -> str | None:
        kept = self._engine.kept_frames(case.length, self._fps)
        if not misses_a_statement(case, kept, has_sound=self._has_sound):
            return None
        return (
            f"the server keeps {kept:,} of {case.length:,} frames, and would lose a statement: {_OTHER_WAY}"
        )

    def _exchange(self, case: CaseRecord, alone: bool) -> tuple[Outcome, Mapping[str, str]]:
        try:
            cost = self._frame_cost(case)
        except RefusedError as error:
            status, headers, text, _ = error.response
            return self._failure(case, status, text, alone), headers
        outcome, headers = super()._exchange(case, alone)
        if outcome.status not in SCORED:
            return outcome, headers
        if not outcome.prompt_tokens:
            why = "the reply has no token count, to show that every frame was read"
            return replace(outcome, status="error", output=None, reason=why), headers
        least = cost.least_tokens(self._engine.kept_frames(case.length, self._fps), case.after)
        if outcome.prompt_tokens < least:
            why = (
                f"the server dropped or shrank part of the film: it read {outcome.prompt_tokens:,} tokens, "
                f"and {case.length:,} frames take at least {least:,}"
            )
            return replace(outcome, status="too_long", output=None, reason=why), headers
        return outcome, headers

    def _send_body(
        self,
        case: CaseRecord,
        request: Json,
        block: Callable[[str, str], object],
        breakpoint: Breakpoint | None,
    ) -> Response:
        body = self._body(request, case.before, self._film(case), case.after, with_sound=self._has_sound)
        return self._server.post(self.route, body, self.assemble)

    def _body(self, request: Json, before: str, film: Path, after: str, *, with_sound: bool) -> RequestBody:
        def block(media_type: str, string: str) -> Json:
            return openai_block(TEXT, string) if media_type == TEXT else self._engine.video_block(string)

        fields = self._engine.video_fields(self._fps, with_sound=with_sound)
        return RequestBody(_with_defaults(request, fields), block, partial(_parts, before, film, after))

    def _film(self, case: CaseRecord) -> Path:
        owner = case.context_id or case.id
        with self._encoding[owner]:
            if owner not in self._films:
                stack = ExitStack()
                self._films[owner] = stack.enter_context(temporary_file(self._renderer, case)), stack
            return self._films[owner][0]

    def _frame_cost(self, case: CaseRecord) -> FrameCost:
        with self._measuring:
            if case.before not in self._costs:
                self._costs[case.before] = self._measure(case)
            return self._costs[case.before]

    def _measure(self, case: CaseRecord) -> FrameCost:
        """From films that are too short for a loader to sample."""
        short, long = (self._count(case, frames, with_sound=self._has_sound) for frames in TRIAL_FRAMES)
        if long <= short:
            raise MediumRefusedError(
                f"the server's token counts do not grow with a film, so it may not read it all: {_OTHER_WAY}"
            )
        if self._has_sound and self._count(case, TRIAL_FRAMES[0], with_sound=False) >= short:
            raise MediumRefusedError(f"the server does not read the sound of an MP4: {_OTHER_WAY}")
        kept_short, kept_long = (self._engine.kept_frames(frames, self._fps) for frames in TRIAL_FRAMES)
        return FrameCost(kept_long, long, (long - short) / max(1, kept_long - kept_short))

    def _count(self, case: CaseRecord, frames: int, *, with_sound: bool) -> int:
        request = chat_body(self._generation, [GAP]) | {"stream": False}
        request |= {"max_tokens": 1, "max_completion_tokens": 1}
        with tempfile.TemporaryDirectory(prefix="hayrick-") as folder:
            film = Path(folder) / "video.mp4"
            write_trial_film(self._film(case), film, frames, self._fps, with_sound=with_sound)
            body = self._body(request, case.before, film, "", with_sound=with_sound)
            response = self._server.post(self.route, body)
        if response.status >= 300:
            raise RefusedError(response)
        try:
            return openai_usage(json.loads(response.text)).prompt_tokens or 0
        except (ValueError, TypeError, AttributeError):
            raise RefusedError(response) from None


def _parts(before: str, film: Path, after: str) -> Iterator[Part]:
    if before:
        yield Part(TEXT, [before.encode()])
    with film.open("rb") as file:
        yield Part("video/mp4", iter(partial(file.read, _BLOCK_BYTES), b""))
    if after:
        yield Part(TEXT, [after.encode()])


def _with_defaults(given: Json, defaults: Json) -> Json:
    """At every depth, so that a user who sets one of a loader's options keeps the others."""
    shared = (key for key in defaults if isinstance(defaults[key], dict) and isinstance(given.get(key), dict))
    return defaults | given | {key: _with_defaults(given[key], defaults[key]) for key in shared}
