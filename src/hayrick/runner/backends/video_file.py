"""Asking llama.cpp, vLLM or SGLang about one MP4, and seeing that its loader lost no statement."""

import tempfile
import threading
from collections.abc import Iterator
from dataclasses import replace
from fractions import Fraction
from functools import partial
from pathlib import Path

from hayrick.case import CaseRecord
from hayrick.errors import MediumRefusedError
from hayrick.export.cache_breakpoints import Breakpoint
from hayrick.export.files import temporary_file
from hayrick.export.services import Json
from hayrick.media.rendering import TEXT, Part, Renderer, openai_block
from hayrick.runner.backends import Endpoint, Outcome
from hayrick.runner.backends.chat import ChatBackend
from hayrick.runner.backends.context_media import ContextMedia
from hayrick.runner.backends.sampling import TRIAL_FRAMES, FrameCost, misses_a_statement, write_trial_film
from hayrick.runner.backends.server import Parts, RequestBody
from hayrick.runner.backends.starter import find_starter
from hayrick.runner.backends.transport import OTHER_SHAPE, RefusedError
from hayrick.scores.replies import openai_usage
from hayrick_scoring.records import SCORED

_BLOCK_BYTES = 1 << 18
_OTHER_WAY = "--video-as frames sends each frame after its time, and then any sound"


class VideoFileBackend(ChatBackend):
    takes_breakpoints = False

    def __init__(self, renderer: Renderer, endpoint: Endpoint) -> None:
        super().__init__(renderer, endpoint)
        self._fps, self._has_sound = Fraction(self._manifest["recipe"]["fps"]), self._medium.has_sound
        self._named_frame_order = True  # a file has no times to be parted from its frames
        if not (starter := find_starter(self._server, self._generation, self._backoff)):
            self._server.close()
            raise MediumRefusedError(
                f"{self._host} is not llama.cpp, vLLM or SGLang, so it cannot be asked to read a whole MP4: "
                f"{_OTHER_WAY}"
            )
        self._engine = starter.engine
        self._costs: dict[str, FrameCost] = {}
        self._measuring = threading.Lock()
        self._films = ContextMedia(lambda case, stack: stack.enter_context(temporary_file(renderer, case)))

    def release(self, key: str) -> None:
        self._films.release(key)

    def close(self) -> None:
        self._films.close()
        super().close()

    def _too_long(self, case: CaseRecord) -> str | None:
        kept = self._engine.kept_frames(case.length, self._fps)
        if not misses_a_statement(case, kept, has_sound=self._has_sound):
            return None
        return (
            f"the server keeps {kept:,} of {case.length:,} frames, and would lose a statement: {_OTHER_WAY}"
        )

    def _exchange(self, case: CaseRecord) -> Outcome:
        cost = self._frame_cost(case)
        outcome = super()._exchange(case)
        if outcome.status not in SCORED:
            return outcome
        if not outcome.prompt_tokens:
            why = "the reply has no token count, to show that every frame was read"
            return replace(outcome, status="error", output=None, reason=why)
        least = cost.least_tokens(self._engine.kept_frames(case.length, self._fps), case.after)
        if outcome.prompt_tokens < least:
            why = (
                f"the server dropped or shrank part of the film: it read {outcome.prompt_tokens:,} tokens, "
                f"and {case.length:,} frames take at least {least:,}"
            )
            return replace(outcome, status="too_long", output=None, reason=why)
        return outcome

    def _block(self, media_type: str, string: str) -> Json:
        return openai_block(TEXT, string) if media_type == TEXT else self._engine.video_block(string)

    def _body(self, case: CaseRecord, request: Json, breakpoint: Breakpoint | None) -> RequestBody:
        parts = partial(_parts, case.before, self._films.of(case), case.after)
        return self._film_body(request, parts, with_sound=self._has_sound)

    def _film_body(self, request: Json, parts: Parts, *, with_sound: bool) -> RequestBody:
        fields = self._engine.video_fields(self._fps, with_sound=with_sound)
        return RequestBody(_with_defaults(request, fields), self._block, parts)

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
        request = self._request | {"stream": False, "max_tokens": 1, "max_completion_tokens": 1}
        with tempfile.TemporaryDirectory(prefix="hayrick-") as folder:
            film = Path(folder) / "video.mp4"
            write_trial_film(self._films.of(case), film, frames, self._fps, with_sound=with_sound)
            body = self._film_body(request, partial(_parts, case.before, film, ""), with_sound=with_sound)
            response = self._server.post(self.route, body)
        try:
            return openai_usage(response.json()).prompt_tokens or 0
        except OTHER_SHAPE:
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
