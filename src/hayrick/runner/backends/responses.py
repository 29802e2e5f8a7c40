"""Asking OpenAI's Responses API, which is the only one that some models have."""

from hayrick.errors import HayrickError, MediumRefusedError
from hayrick.export.request_json import GAP
from hayrick.export.services import Json, extra_body, given
from hayrick.media import medium_of
from hayrick.media.rendering import TEXT, Renderer
from hayrick.runner.backends import Endpoint, streams
from hayrick.runner.backends.compatible import CompatibleBackend


class ResponsesBackend(CompatibleBackend):
    route = "/responses"
    reply_name = "a response"
    assemble = staticmethod(streams.response)
    must_ask_for_usage = False

    def __init__(self, renderer: Renderer, endpoint: Endpoint) -> None:
        generation = endpoint.generation
        if medium_of(renderer.stored.manifest).has_sound:
            raise MediumRefusedError("--api responses takes no audio")
        if "input" in generation.extra_body:
            raise HayrickError("--extra-body may not set 'input', which Hayrick writes: take it out")
        if generation.extra_body.get("truncation") == "auto":
            raise HayrickError("truncation in --extra-body would let the service cut prompts: take it out")
        settings = given(
            model=generation.model,
            max_output_tokens=generation.max_output_tokens,
            temperature=generation.temperature,
            store=False,  # by default the service keeps each prompt
        )
        system = [{"role": "system", "content": generation.system}] if generation.system else []
        messages = [*system, {"role": "user", "content": [GAP]}]
        super().__init__(renderer, endpoint, {**settings, **extra_body(generation), "input": messages})

    def _block(self, media_type: str, string: str) -> Json:
        if media_type == TEXT:
            return {"type": "input_text", "text": string}
        return {"type": "input_image", "detail": "auto", "image_url": f"data:{media_type};base64,{string}"}
