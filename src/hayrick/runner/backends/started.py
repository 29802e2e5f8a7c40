"""A reply that Hayrick starts: which token is scored, and how much more the model says. Every engine does alike."""

import math
import re
from collections.abc import Callable
from typing import NamedTuple

WAYS_OF_ASKING = {
    "logprob": "each reply is started, and the log-probability of its answer is recorded",
    "started": "each reply is started, but this server gives no log-probability for its answer",
    None: "replies cannot be started here, so cases are asked plainly, with no log-probabilities",
}
NO_NUMBER = "the model gave no number as the answer's log-probability"
NO_THINKING = {"enable_thinking": False}
"""For the chat template, unless the user has options of their own."""

LEAST_LOGPROB = -100.0  # about where a float32 probability becomes 0, which each engine reports differently
SPARE_TOKENS = 3  # for a quotation mark before the answer, and to see that its last word ends

_OPEN_THINKING = re.compile(r"(<[\w:]*(?:think|thinking|reasoning)>|\[THINK\])\s*\Z")


class Target(NamedTuple):
    prompt: list[int]
    """Up to the answer's first token."""
    token: int
    reply_tokens: int


def messages(system: str | None, question: str) -> list[dict[str, str]]:
    turns = {"system": system, "user": question}
    return [{"role": role, "content": content} for role, content in turns.items() if content]


def target_of(started: list[int], answered: list[int], decode: Callable[[int], str]) -> Target:
    """From the tokens of a start, without the answer and with it. Alone, a word may be split otherwise."""
    first = shared_count(started, answered)
    # Some tokenizers give the space a token of its own, which says nothing of the answer.
    while not decode(answered[first]).strip():
        first += 1
    return Target(answered[:first], answered[first], len(answered) - first + SPARE_TOKENS)


def shared_count(one: list[int], other: list[int]) -> int:
    differences = (place for place, (a, b) in enumerate(zip(one, other, strict=False)) if a != b)
    return next(differences, min(len(one), len(other)))


def stops(answers: tuple[str, ...]) -> list[str]:
    """The marks at which the answer has been given."""
    return [mark for mark in ".,\n" if not any(mark in answer for answer in answers)]


def recorded(logprob: float) -> float | None:
    return None if math.isnan(logprob) else round(min(0.0, max(LEAST_LOGPROB, logprob)), 6)


def open_thinking(prompt: str) -> str:
    """The tag with which a chat template has opened a thinking block at the prompt's end, if it has."""
    found = _OPEN_THINKING.search(prompt[-100:])
    return found[1] if found else ""


def thinking_closer(prompt: str) -> str:
    """What must follow a prompt for the next words to be the reply itself."""
    if prompt.endswith("<|start|>assistant"):  # gpt-oss names a channel first
        return "<|channel|>final<|message|>"
    tag = open_thinking(prompt)
    return f"\n{tag[0]}/{tag[1:]}\n\n" if tag else ""
