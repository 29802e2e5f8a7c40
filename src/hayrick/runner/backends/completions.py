"""Asking a base model to continue the plain prompt, through an OpenAI-compatible server's completions API."""

from hayrick.case import CaseRecord
from hayrick.errors import HayrickError, MediumRefusedError
from hayrick.export.cache_breakpoints import Breakpoint
from hayrick.export.request_json import GAP
from hayrick.export.services import Json, extra_body, given
from hayrick.media import medium_of
from hayrick.media.rendering import Renderer
from hayrick.runner.backends import Endpoint
from hayrick.runner.backends.compatible import CompatibleBackend
from hayrick.runner.backends.transport import Response

DEFAULT_MAX_TOKENS = 256  # servers allow 16, or no end, and a base model seldom stops by itself


class CompletionsBackend(CompatibleBackend):
    route = "/completions"
    reply_name = "a completion"
    takes_breakpoints = False

    def __init__(self, renderer: Renderer, endpoint: Endpoint) -> None:
        manifest, generation = renderer.stored.manifest, endpoint.generation
        if not medium_of(manifest).has_plain_prompt:
            raise MediumRefusedError(f"--api completions takes no {manifest['modality']}")
        if "prompt" in generation.extra_body or generation.extra_body.get("echo"):
            raise HayrickError("--extra-body may not set 'prompt' or 'echo': take it out")
        limit = generation.max_output_tokens or DEFAULT_MAX_TOKENS
        settings = given(model=generation.model, max_tokens=limit, temperature=generation.temperature)
        self._request = {**settings, **extra_body(generation), "prompt": GAP}
        self._start = f"{generation.system}\n\n" if generation.system else ""
        stated = self._request["max_tokens"]
        super().__init__(renderer, endpoint, stated if isinstance(stated, int) and stated > 0 else None)

    def _send(self, case: CaseRecord, defaults: Json, breakpoint: Breakpoint | None) -> Response:
        return self._send_body(
            case, defaults | self._request, lambda media_type, text: self._start + text, None
        )
