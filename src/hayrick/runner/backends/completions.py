"""Asking a base model to continue the plain prompt, through an OpenAI-compatible server's completions API."""

from hayrick.errors import HayrickError, MediumRefusedError
from hayrick.export.request_json import GAP
from hayrick.export.services import extra_body, given
from hayrick.media import medium_of
from hayrick.media.rendering import Renderer
from hayrick.runner.backends import Endpoint
from hayrick.runner.backends.compatible import CompatibleBackend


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
        limit = endpoint.max_output_tokens
        settings = given(model=generation.model, max_tokens=limit, temperature=generation.temperature)
        super().__init__(renderer, endpoint, {**settings, **extra_body(generation), "prompt": GAP})

    def _block(self, media_type: str, string: str) -> str:
        return f"{self._generation.system}\n\n{string}" if self._generation.system else string
