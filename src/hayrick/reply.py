"""What a user's function may return in place of plain text."""

from dataclasses import KW_ONLY, dataclass
from numbers import Integral

from hayrick.errors import HayrickError


@dataclass(frozen=True)
class Reply:
    """A model's reply, with what is known of it.

    `prompt_tokens` includes `cached_tokens`, and `output_tokens` includes any reasoning. `stop_reason` is the word
    that the model's API gave, such as "stop", "end_turn", "length" or "max_tokens".
    """

    text: str
    _: KW_ONLY
    prompt_tokens: int | None = None
    cached_tokens: int | None = None
    output_tokens: int | None = None
    stop_reason: str | None = None
    reasoning: str | None = None
    """It is kept beside the reply, and not scored."""

    def __post_init__(self) -> None:
        for text in (self.text, self.reasoning or ""):
            if not isinstance(text, str):
                raise HayrickError(f"a Reply's text and reasoning must be strings, not {type(text).__name__}")
        for name in ("prompt_tokens", "cached_tokens", "output_tokens"):
            if (count := getattr(self, name)) is None:
                continue
            if not isinstance(count, Integral) or int(count) < 0:
                raise HayrickError(f"a Reply's {name} takes a whole number from 0, not {count!r:.40}")
            object.__setattr__(self, name, int(count))  # NumPy's integers cannot be written as JSON
