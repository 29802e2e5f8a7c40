"""What a model's chat template adds to a prompt, rendered as transformers' `apply_chat_template` does."""

import json
from datetime import datetime
from typing import Any

from hayrick.errors import HayrickError
from hayrick.media.text.tokenizer import Tokenizer

TEMPLATE_FILES = ("tokenizer_config.json", "chat_template.jinja")
SPECIAL_TOKENS_FILE = "special_tokens_map.json"
# Some templates print today's date, which must not change a set.
_FIXED_DATE = datetime(2025, 1, 15)


class ChatTemplate:
    def __init__(self, tokenizer: Tokenizer) -> None:
        self._tokenizer = tokenizer
        config = _read_json(tokenizer, "tokenizer_config.json")
        template_file = tokenizer.companion("chat_template.jinja")
        text = template_file.read_text(encoding="utf-8") if template_file else config.get("chat_template")
        if isinstance(text, list):
            text = next((entry["template"] for entry in text if entry["name"] == "default"), None)
        if not text:
            raise HayrickError(
                f"tokenizer {tokenizer.name!r} has no chat template (looked in {' and '.join(TEMPLATE_FILES)})"
                ": use a chat model's tokenizer, or leave room with `reserve` instead"
            )
        self._text: str = text
        if "added_tokens_decoder" not in config:  # an older layout, in which this file has the last word
            config |= _read_json(tokenizer, SPECIAL_TOKENS_FILE)
        if isinstance(config.get("extra_special_tokens"), dict):
            config |= config["extra_special_tokens"]
        self._special_tokens = {
            key: value["content"] if isinstance(value, dict) else value
            for key, value in config.items()
            if key.endswith("_token") and value
        }

    def added_tokens(self, prompt: str) -> int:
        """For one user message and the start of the reply."""
        messages = [{"role": "user", "content": prompt}]
        try:
            template = _environment().from_string(self._text)
            templated = template.render(
                messages=messages,
                tools=None,
                documents=None,
                add_generation_prompt=True,
                **self._special_tokens,
            )
        except Exception as error:  # a template can fail in any way
            raise HayrickError(f"the chat template of {self._tokenizer.name!r} failed: {error}") from None
        if prompt.strip() not in templated:
            raise HayrickError(f"the chat template of {self._tokenizer.name!r} drops a plain user message")
        return self._tokenizer.count_with_specials(templated) - self._tokenizer.count_with_specials(prompt)


def _read_json(tokenizer: Tokenizer, name: str) -> dict[str, Any]:
    file = tokenizer.companion(name)
    try:
        return dict(json.loads(file.read_bytes())) if file else {}
    except (ValueError, TypeError) as error:
        raise HayrickError(f"{file} is not a JSON object: {error}") from None


def _environment() -> Any:
    from jinja2 import TemplateError, nodes
    from jinja2.ext import Extension
    from jinja2.parser import Parser
    from jinja2.sandbox import ImmutableSandboxedEnvironment

    class GenerationBlock(Extension):
        """It only marks the assistant's words for training, so its body is rendered as it is."""

        tags = {"generation"}  # noqa: RUF012 (Jinja's own attribute)

        def parse(self, parser: Parser) -> nodes.Node:
            next(parser.stream)
            return nodes.Scope(parser.parse_statements(("name:endgeneration",), drop_needle=True))

    def raise_exception(message: str) -> None:
        raise TemplateError(message)

    def tojson(value: object, ensure_ascii: bool = False, **options: Any) -> str:
        """Jinja's own escapes HTML and sorts keys."""
        return json.dumps(value, ensure_ascii=ensure_ascii, **options)

    environment = ImmutableSandboxedEnvironment(
        trim_blocks=True, lstrip_blocks=True, extensions=[GenerationBlock, "jinja2.ext.loopcontrols"]
    )
    environment.filters["tojson"] = tojson
    environment.globals.update(raise_exception=raise_exception, strftime_now=_FIXED_DATE.strftime)
    return environment
