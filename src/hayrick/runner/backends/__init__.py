"""The ways to reach a model. A model API is one file with a `Backend`, and one line in `APIS`."""

import math
from abc import abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import asdict, dataclass
from typing import NamedTuple, Protocol

from hayrick._util.extras import EXTRAS
from hayrick._util.registry import Registry
from hayrick.case import CaseRecord
from hayrick.errors import HayrickError, suggest
from hayrick.export.services import (
    ANTHROPIC_MAX_TOKENS,
    GEMINI,
    Generation,
    extra_body,
    gemini_video_settings,
)
from hayrick.media import MEDIA
from hayrick.media.rendering import Renderer

DEFAULT_DTYPE = "float32"
DEFAULT_REPLY_LIMITS = {
    "anthropic": ANTHROPIC_MAX_TOKENS,
    "completions": 256,  # servers allow 16, or no end, and a base model seldom stops by itself
    "transformers": 512,  # greedy decoding can loop for ever
}


class Capacity(NamedTuple):
    """What a server can hold at once."""

    contexts: int
    tokens: float = math.inf


@dataclass(frozen=True)
class Outcome:
    """What came of putting one case to a model."""

    status: str
    output: str | None = None
    reason: str | None = None
    """Why there is no output."""
    prompt_tokens: int | None = None
    """As the server counted them."""
    outage: bool = False
    """The server was to blame, and not this case."""
    warnings: tuple[str, ...] = ()
    """Each is the same text for the same trouble, so that the scorer can count them."""
    cached_tokens: int | None = None
    reasoning_tokens: int | None = None
    output_tokens: int | None = None
    logprob: float | None = None
    """Of the answer's first token after a started reply, in nats."""
    latency_seconds: float | None = None
    provider: str | None = None
    """Who answered, where a router such as OpenRouter chooses among several."""
    reasoning: str | None = None
    """What the API gave apart from the output. It is never scored."""
    capacity: Capacity | None = None
    """If the server has made it known."""

    def row(self, case_id: str) -> dict[str, object]:
        fields = asdict(self) | {"outage": None, "capacity": None, "warnings": list(self.warnings) or None}
        return {"id": case_id} | {key: value for key, value in fields.items() if value is not None}


@dataclass(frozen=True)
class Endpoint:
    """Where a model is served, and how it is asked to reply."""

    generation: Generation
    base_url: str | None = None
    timeout: float = 3600
    api: str = "chat"
    device: str | None = None
    dtype: str | None = None
    """This and `device` are for a model in this process."""
    video_as: str | None = None
    """Either "frames" or "file". The default depends on the API and the medium."""

    def __post_init__(self) -> None:
        if self.api not in list(APIS):  # to look one up would import its client, which a dry run does without
            raise HayrickError(f"there is no API {self.api!r}: {suggest(self.api, APIS)}")
        if extra_body(self.generation).get("n") not in (None, 1):
            raise HayrickError("--extra-body may not set 'n': a case takes one reply")
        if not self.is_local and (self.device or self.dtype):
            raise HayrickError("--device and --dtype are for --api transformers: a server chooses its own")
        if self.is_local and self.base_url:
            raise HayrickError("--api transformers loads the model here: leave out --base-url")
        if self.video_as == "file" and self.api not in ("chat", "gemini"):
            raise HayrickError(f"--api {self.api} takes no MP4: leave out --video-as")
        if self.video_as == "frames" and self.api == "gemini":
            raise HayrickError("--api gemini sends video as one file: leave out --video-as")

    @property
    def is_local(self) -> bool:
        return self.api == "transformers"

    @property
    def max_output_tokens(self) -> int | None:
        """The option's value, or the default for an API that needs one."""
        return self.generation.max_output_tokens or DEFAULT_REPLY_LIMITS.get(self.api)

    @property
    def reply_limit(self) -> int | None:
        """The limit that the server is sent, which --extra-body may set too."""
        fields = self.generation.extra_body
        if self.api == "gemini":
            fields = GEMINI.line("", self.generation, [])["request"].get("generation_config", {})
        limits = map(fields.get, ("max_completion_tokens", "max_output_tokens", "max_tokens"))
        return next((each for each in limits if isinstance(each, int) and each > 0), self.max_output_tokens)

    def media_settings(self, modality: str) -> dict[str, str]:
        """What a run sets for this medium besides the user's settings. It is recorded with them."""
        if not MEDIA[modality].has_frames:
            return {}
        if self.api == "gemini":
            return gemini_video_settings(self.generation)
        # Only a file keeps each frame with its second of sound.
        if MEDIA[modality].has_sound and self.api == "chat":
            return {"video_as": self.video_as or "file"}
        return {"video_as": "file"} if self.video_as == "file" else {}

    @property
    def extra(self) -> str:
        """The one that installs its client."""
        return self.api if self.api in EXTRAS else "run"


def context_key(case: CaseRecord) -> str:
    """A case that shares no context is one by itself."""
    return case.context_id or case.id


class Backend:
    """Threads may share one."""

    batch_size = 1

    @abstractmethod
    def ask(self, case: CaseRecord) -> Outcome:
        """It raises only for what should stop the whole run."""

    def ask_batch(self, cases: Sequence[CaseRecord]) -> list[Outcome]:
        return [self.ask(case) for case in cases]

    def choose_asking(self) -> str | None:
        """If the model lets a reply begin with a case's `reply_start`, do so from here on.

        Gives the best way that it allows: "logprob" or "started".
        """
        return None

    def release(self, key: str) -> None:
        """The cases with this `context_key` have all been asked, so what is kept for them can go."""

    def close(self) -> None:
        """The run is over."""


APIS = Registry[Callable[[Renderer, Endpoint], Backend]](
    {
        "chat": "hayrick.runner.backends.chat:ChatBackend",
        "completions": "hayrick.runner.backends.completions:CompletionsBackend",
        "responses": "hayrick.runner.backends.responses:ResponsesBackend",
        "anthropic": "hayrick.runner.backends.anthropic:AnthropicBackend",
        "gemini": "hayrick.runner.backends.gemini:GeminiBackend",
        "transformers": "hayrick.runner.backends.local:LocalBackend",
    }
)


def open_backend(renderer: Renderer, endpoint: Endpoint) -> Backend:
    if endpoint.media_settings(renderer.stored.manifest["modality"]).get("video_as") == "file":
        from hayrick.runner.backends.video_file import VideoFileBackend

        return VideoFileBackend(renderer, endpoint)
    return APIS[endpoint.api](renderer, endpoint)


class Tokenized(NamedTuple):
    ids: list[int]
    pieces: list[str]
    """Each as the vocabulary spells it. Empty if that is not known."""


class LossModel(Protocol):
    """What measuring NLL needs of a model, whether it is in this process or on a server."""

    window: int
    """The most tokens to give it, with any start token."""

    def tokenize(self, text: str, *, special: bool) -> Tokenized: ...

    def losses(self, ids: list[int], advance: Callable[[int], None]) -> list[float | None]:
        """None, and then the loss on each later token. `advance` is told how many tokens are done."""
