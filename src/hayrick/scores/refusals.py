"""What kind of limit refused a request, going by its status and by what its message is about.

Servers word a refusal in many ways, but each names a thing, and says that there was too much of it.
"""

import json
import re
from enum import Enum
from typing import NamedTuple


class Limit(Enum):
    """Each value words the limit for the user."""

    WINDOW = "over the model's window"
    REQUEST = "over the server's limit on a request's bytes or media"
    REPLY = "the reply limit is to blame, not the prompt: lower --max-output-tokens"
    ACCOUNT = (
        "one request is over the account's limit on tokens a minute or a day: raise it, or give --max-length"
    )
    SHARED_CACHE = (
        "the cache that the server's requests share was full: enlarge its context, or send fewer at once"
    )

    @property
    def is_length(self) -> bool:
        """Whether it makes a case `too_long`."""
        return self in (Limit.WINDOW, Limit.REQUEST)


class Sizes(NamedTuple):
    """The tokens of a request's prompt, and those allowed for its reply."""

    prompt: int | None = None
    reply: int | None = None
    least_prompt: int = 0
    """`prompt` is a high estimate for media, and this is a low one."""


def _any_of(*patterns: str) -> re.Pattern[str]:
    return re.compile("|".join(patterns))


# All patterns read lower case, with spaces for underscores.
_EXCESS = _any_of(
    r"exceed|overflow|surpass|too (long|large|big|many|much)|context.{0,20}too small|\b(above|beyond|over) (the|max)",
    r"(?<!must be )(?<!should be )(longer|larger|greater|bigger|more) than|(less|fewer) than",
    r"(at most|up to|only( \w+)?) \d|(not|n't) fit|reduce|shorten",
    r"must be <|\d\)? ?>=? ?[\d n]|range (of|is)",
    r"\b(limit|max|maximum)\b[\w ]{0,30}\b(is|of|reached)\b|is only|limited to",
)
_WINDOW = _any_of(
    r"context.?(length|window|size|limit)|context (the )?overflow|(the|model's|available|max\w*) context\b",
    r"\b(n|num) ctx|model len|seq(uence)? len|token (count|limit)|(many|of|total|\d) tokens",
    r"\b(prompt|inputs?|messages?|conversation)\W+(\w+\W+){0,2}(tokens?|length|too l|exceed|longer)",
    r"length of the (messages|prompt|input)",
)
_MEDIA = _any_of(r"\b(images?|frames|audio|videos?|media|multi.?modal|attachments)\b|encoder cache")
_BYTES = _any_of(
    r"\b(payload|entity|body|file ?size|bytes|characters|string|array|content.length)\b",
    r"\brequest (is )?(size|too l|exceeds the max)",
)
_REPLY = _any_of(r"max ?(new|completion|output|gen)? ?tokens|\bcompletion\b|output tokens|in the output")
_PROMPT = _any_of(r"\b(prompt|messages|inputs?)\b(?! (validation|should))")
_TOTAL = _any_of(r"requested (a total of |about )?\d+ tokens")
_NO_ROOM_LEFT = _any_of(r"max tokens must be at least 1, got -\d")  # vLLM took the prompt from the window

# These speak of tokens and limits too, but say nothing of what the model can read.
_QUOTA = _any_of(
    r"rate.?limit|(tokens?|requests?) per.(sec|min|hour|day|month)|\b[tr]p[md]\b|quota|resource.exhausted",
    r"enqueued token|throttl|too many (concurrent )?requests|please wait|credits|billing",
    r"daily|monthly|this month|queue|overloaded",
)
_BUSY = _any_of(
    r"\bbusy\b|in.?flight|at (full |max\w* )?capacity|temporar|(high|heavy) (demand|load|traffic)|overloaded",
    r"(try again|retry) (later|shortly|soon|after|in (a|\d))|(concurrent|pending|queued|outstanding) (\w+ )?tokens",
)
_MODELS_OWN_WINDOW = _any_of(r"context.?(length|window|size)|model len|prompt is too long")
_TOKEN_QUOTA = _any_of(  # Gemini's, in its message or its details
    r"input token count, limit: (\d+)", r"input token count[^\[\]]{0,300}?quotavalue\W+(\d+)"
)
_NOT_A_SIZE = _any_of(
    r"(deadline|timeout|time limit|retries|depth) exceeded|exceeded (the )?(deadline|timeout|time limit)",
    r"(took|taking|waited) too long|out of memory",
    r"""(invalid|param\W+) ?["'`](user|stop|temperature|top [a-z]+|seed|tools|metadata|model)\b""",
)
_SHARED_CACHE = _any_of(
    r"context size has been exceeded|kv.cache (is )?full|(space|slot) in (the )?kv.cache|find a (memory|kv.cache) slot"
)

_FILTER = _any_of(
    r"content.?(filter|policy|management|risk)|moderation|guardrail|safety|prohibited|recitation|inappropriate",
    r"data inspection|flagged|block.?(list|reason)|usage polic|stopped with '(refusal|sensitive|spii)",
)

_MEDIUM = r"\b(images?|audio|videos?|vision|multi.?modal|input audio)\b"
_NO_SUCH_MEDIUM = _any_of(
    rf"{_MEDIUM}( url| inputs?| content| data| modality){{0,2}}\W* (is |are )?(not|un|only) ?(supported|enabled)",
    rf"(not|n't) (support|accept|take)s? \W?{_MEDIUM}(?! ?(/|format|type|size|file|longer|larger|with|of|over))",
    r"(not|n't) an? (multi.?modal|vision|vlm)|text.only (model|server)",
    rf"(unsupported|unknown|invalid) (message |content |part )*(type|variant|value)\W+{_MEDIUM}(?!/)",
    rf"at most 0 {_MEDIUM}|no endpoints found that support (input )?{_MEDIUM}",
    r"missing data required for image input|expected to be either text or image url",
)

_PROMPT_TOKENS = _any_of(
    r"(\d+) (?:tokens )?(?:in|from|of) (?:the |your )?(?:text |image |audio )?(?:input|messages|prompt)",
    r"(\d+) `?(?:inputs?|prompt)`? tokens",
    r"(\d+) \+ \d",
    r"(?:prompt|input)(?: tokens| length)?(?: has| is| of)?[ (:=]+(\d+)",
)
_REPLY_TOKENS = _any_of(
    r"(\d+) (?:tokens )?(?:in|for|of) (?:the )?(?:completion|output)",
    r"(\d+) `?(?:output|completion|max new|max) tokens",
    r"\d \+ (\d+)",
    r"max (?:new |completion |output )?tokens\W{0,2}(?: is too large| is| of)?[ (:=]+(\d+)",
)

_SETTINGS = {
    r"audio.{0,40}duration": "VLLM_MAX_AUDIO_DECODE_DURATION_S",
    r"audio (clip )?filesize": "VLLM_MAX_AUDIO_CLIP_FILESIZE_MB",
    r"audio decode (bytes|exceeded)|mib of pcm": "VLLM_MAX_AUDIO_DECODE_BYTES",
    r"media request decode bytes|decoded media": "VLLM_MAX_MEDIA_REQUEST_DECODE_BYTES",
    r"encoder cache": "--max-num-batched-tokens or --limit-mm-per-prompt",
    r"may be provided in one": "--limit-mm-per-prompt",
}

# An error may quote the request, and a haystack can hold any words.
_ECHO = re.compile(
    r"^.{0,80}?request:(\n|\\n).*(\n|\\n)\}"  # as Inspect logs it
    r"|<context>.*?(</context>|$)"
    r"""|["'](input|content|text|prompt|data|url)["']: ?("(\\.|[^"\\])*+"?|'(\\.|[^'\\])*+'?)""",
    re.DOTALL,
)
_KEYS_AND_TAGS = re.compile(r"""["'][\w ]{1,40}["']:|</?[a-z][^<>]{0,200}>""")
_KEYS_WITH_TABLES = re.compile(r'"[\w ]{1,40}": ?[\[{]')  # any reply may carry a filter's ratings
_END_CHARACTERS = 4000
_NEAR_CHARACTERS = 80


def limit_of(status: int | None, error: object, sent: Sizes | None = None) -> Limit | None:
    """The limit that refused a request, or None for any other failure.

    `status` is the HTTP status, if known, and `error` the body or its text. `sent` stands in for figures that the
    message leaves out.
    """
    text = _plain(error)
    if status == 429 or _QUOTA.search(text):
        return Limit.ACCOUNT if _can_never_pass(text, sent or Sizes()) else None
    if is_busy(status, error):
        return None
    if status == 413:
        return Limit.WINDOW if _is_over(_WINDOW, text) else Limit.REQUEST
    if status in (401, 402, 408) or _NOT_A_SIZE.search(text):
        return None
    if is_filtered(error) and not re.search(r"context.?(length|window)", text):
        return None  # a filter has thresholds too
    if _SHARED_CACHE.search(text):
        return Limit.SHARED_CACHE
    text = _KEYS_AND_TAGS.sub(" ", text)
    if _NO_ROOM_LEFT.search(text):
        return Limit.WINDOW
    if _reply_is_to_blame(text, sent or Sizes()):
        return Limit.REPLY
    if _is_over(_MEDIA, text) and "context" not in text and "model len" not in text:
        return Limit.REQUEST
    if _is_over(_WINDOW, text):
        return Limit.WINDOW
    return Limit.REQUEST if _is_over(_BYTES, text) or _is_over(_MEDIA, text) else None


def is_busy(status: int | None, error: object) -> bool:
    """Whether the server's load is to blame, even if it speaks of too many tokens."""
    text = _plain(error)
    if _SHARED_CACHE.search(text) or _MODELS_OWN_WINDOW.search(text):  # a gateway may pass these on as a 503
        return False
    return status in (503, 504, 524, 529) or bool(_BUSY.search(text))


def refuses_medium(status: int | None, error: object) -> bool:
    """Whether the server says that the model takes no images, or no audio, however few."""
    return status not in (401, 402, 408, 413, 429) and bool(_NO_SUCH_MEDIUM.search(_plain(error)))


def is_filtered(error: object) -> bool:
    """Whether a service objects to what the prompt or the reply says."""
    return bool(_FILTER.search(_KEYS_WITH_TABLES.sub(" ", _plain(error))))


def advice(limit: Limit, error: object) -> str | None:
    """What the user can change, in words that are the same for each such refusal."""
    if not limit.is_length:
        return limit.value
    text = _plain(error)
    for subject, setting in _SETTINGS.items():
        if re.search(subject, text):
            return f"the server refused the media for its size: on vLLM, raise {setting}"
    if _figures(_REPLY_TOKENS, text):
        return (
            "the server counts the reply limit against the window: a lower --max-output-tokens may fit more"
        )
    return None


def error_text(error: object) -> str:
    if isinstance(error, bytes):
        return error.decode(errors="replace")
    return error if isinstance(error, str) else json.dumps(error, default=str)


def _plain(error: object) -> str:
    text = _ECHO.sub(" ", error_text(error).lower())
    if len(text) > 2 * _END_CHARACTERS:
        text = f"{text[:_END_CHARACTERS]} {text[-_END_CHARACTERS:]}"
    text = text.replace("_", " ").replace("\\u003c", "<").replace("\\u003e", ">").replace("\\u0027", "'")
    text = re.sub(r"(?<=\d),(?=\d{3}\b)", "", text)
    return re.sub(r"\d{16,}", " ", text)  # no count is so long


def _is_over(subject: re.Pattern[str], text: str) -> bool:
    """Whether the text names the subject, and says near it that there was too much."""
    for named in subject.finditer(text):
        start = max(0, named.start() - _NEAR_CHARACTERS)
        if _EXCESS.search(text, start, named.end() + _NEAR_CHARACTERS):
            return True
    return False


def _can_never_pass(text: str, sent: Sizes) -> bool:
    """Whether one request is more than the whole allowance, so that waiting cannot help."""
    if quotas := _figures(_TOKEN_QUOTA, text):
        return sent.least_prompt > min(quotas)
    limit = re.search(r"\blimit(?: is| of)?[ :=]+(\d+)", text)
    requested = re.search(r"\brequested[ :=]+(\d+)", text)
    if limit and requested:
        return int(requested[1]) > int(limit[1])
    return "request too large" in text


def _reply_is_to_blame(text: str, sent: Sizes) -> bool:
    """Whether the reply's allowance is over a cap of its own, or took more of the window than the prompt did."""
    prompt = sum(set(_figures(_PROMPT_TOKENS, text)))  # text and images may be given apart
    names_reply = _is_over(_REPLY, text)
    gives_only_total = not prompt and _is_over(_TOTAL, text)
    replies = _figures(_REPLY_TOKENS, text)
    if not (names_reply or gives_only_total or (prompt and replies)):
        return False
    prompt = prompt or sent.prompt or 0
    names_only_reply = names_reply and not _PROMPT.search(text) and not _TOTAL.search(text)
    if names_only_reply and not (prompt and "context" in text):
        return True
    return 0 < prompt < max(replies, default=sent.reply or 0)


def _figures(pattern: re.Pattern[str], text: str) -> list[int]:
    return [int(match[match.lastindex or 0]) for match in pattern.finditer(text)]
