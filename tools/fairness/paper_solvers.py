"""Solving a case of the paper's from what a model would be given, and nothing else."""

import difflib
import re
from collections.abc import Iterable, Iterator
from itertools import islice, pairwise
from pathlib import Path
from typing import NamedTuple

import numpy as np

import hayrick
from fairness.memo import remembered
from fairness.ocr import read_pictures
from fairness.whisper import WINDOW_SECONDS, Decoder, Samples
from hayrick.media.audio import SAMPLE_RATE
from hayrick.media.vocabulary import word_list

MODEL = "HuggingFaceTB/SmolLM2-135M-Instruct"
NEW_TOKENS = 48
_BATCH = 7
DECLINE = "not found"

_VALUE = (
    r"special magic (?P<key>[^\n]+?) number is: (?P<value>\d+)",
    r"secret (?:key)?word (?:for (?P<key>\w+) )?is (?!the same)(?P<value>\w+)",
)
_LINK = (
    r"special magic (?P<key>[^\n]+?) number is the same as the special magic (?P<value>[^\n]+?) number",
    r"secret (?:key)?word for (?P<key>\w+) is the same as for (?P<value>\w+)",
)
_ASKED = re.compile(r'What is the (?:special magic (.+?) number|secret \w+ for "(\w+)")\?')
ASKED_EACH = re.compile(r"for each of these: (.+?)\?")
_KEY_OR_VALUE = re.compile(r"\b(for|is) (?!the )(\w+)")
_SPOKEN_LINK = "the same as for"
_SILENCE = SAMPLE_RATE // 4


class Shown(NamedTuple):
    """All that the solver gets: no task name, needle, position or answer."""

    haystack: str | list[bytes] | Samples
    question: str

    def last_tenth(self) -> "Shown":
        return self._replace(haystack=self.haystack[len(self.haystack) * 9 // 10 :])


def shown(case: hayrick.Case) -> Shown:
    if case.modality == "text":
        context, _, question = case.prompt().rpartition("</context>")
        return Shown(context, question)
    if case.modality == "video":
        return Shown([jpeg for _, jpeg in case.frames()], case.after)
    return Shown(np.concatenate(list(case.samples())), case.after)


def solve(view: Shown, cache: Path) -> str:
    if isinstance(view.haystack, str):
        sentences = [view.haystack]
    elif isinstance(view.haystack, list):
        sentences = read_frames(view.haystack, cache)
    else:
        sentences = hear(view.haystack, cache)
    return answer(view.question, sentences)


class Fact(NamedTuple):
    key: str | None
    value: str


def answer(question: str, sentences: Iterable[str]) -> str:
    """The task is told from the question's words alone."""
    text = re.sub(r"[\"“”]", "", "\n".join(sentences))
    facts, links = _stated(_VALUE, text), dict(_stated(_LINK, text))
    values = dict(facts)
    if "How many times" in question:
        return str(len(facts))
    if "in the order" in question:
        return ", ".join(fact.value for fact in facts)
    if each := ASKED_EACH.search(question):
        return "\n".join(f"{key}: {values[key]}" for key in each[1].split(", ") if key in values)
    key = (asked[1] or asked[2]) if (asked := _ASKED.search(question)) else None
    while key in links:
        key = links.pop(key)  # a misheard link could make a loop
    return values.get(key, DECLINE)


def _stated(patterns: tuple[str, ...], text: str) -> list[Fact]:
    return [Fact(*found.groups()) for pattern in patterns for found in re.finditer(pattern, text)]


def read_frames(frames: list[bytes], cache: Path) -> list[str]:
    """One line of lower-case words for each frame."""
    pages = read_pictures(frames, cache)
    lines = (" ".join(re.findall(r"[a-z]+", page.lower())) for page in pages)
    return [_KEY_OR_VALUE.sub(_respelled, line) for line in lines]


def _respelled(found: re.Match[str]) -> str:
    """By the public word list, which gives no case's answer away."""
    (word,) = difflib.get_close_matches(found[2], word_list("words"), n=1, cutoff=0)
    return f"{found[1]} {word}"


def hear(sound: Samples, cache: Path) -> list[str]:
    stretches = [stretch.tobytes() for stretch in utterances(sound)]
    return remembered(cache / "whisper", stretches, lambda new: list(map(_needle_sentence, new)))


def utterances(sound: Samples) -> Iterator[Samples]:
    """Each short stretch between two digital silences. The rest is never transcribed, to save time."""
    edges = np.flatnonzero(np.diff(sound == 0, prepend=False, append=False)).reshape(-1, 2)
    for (_, start), (end, _) in pairwise(edges[edges[:, 1] - edges[:, 0] >= _SILENCE]):
        if end - start + 2 * _SILENCE <= WINDOW_SECONDS * SAMPLE_RATE:
            yield sound[start - _SILENCE : end + _SILENCE]


def _needle_sentence(sound: bytes) -> str:
    """The likeliest needle sentence in 16-bit sound, or nothing if the sound does not open as one.

    Left free, Whisper writes "characters" for cactus and "have a lunch" for avalanche, which no spelling rule mends.
    """
    import torch

    with torch.inference_mode():
        decoder, words = Decoder(sound, " The"), word_list("words")
        if decoder.free_word() != "secret":
            return ""
        decoder.write(" secret keyword")
        said = ["the secret keyword", decoder.choose(("for", "is"))]
        if said[-1] == "for":
            said += [decoder.choose(words), decoder.choose(("is",))]
        said.append(decoder.choose((*words, _SPOKEN_LINK)))
        if said[-1] == _SPOKEN_LINK:
            said.append(decoder.choose(words))
    return " ".join(said)


def model_replies(prompts: list[str]) -> list[str]:
    """A small real model's, made greedily through its chat template."""
    import torch
    from transformers import AutoModelForCausalLM, AutoTokenizer

    tokenizer = AutoTokenizer.from_pretrained(MODEL, padding_side="left")
    model = AutoModelForCausalLM.from_pretrained(MODEL, dtype=torch.float32)
    chats, said = ([{"role": "user", "content": prompt}] for prompt in prompts), []
    while batch := list(islice(chats, _BATCH)):
        inputs = tokenizer.apply_chat_template(
            batch, add_generation_prompt=True, padding=True, return_tensors="pt", return_dict=True
        )
        tokens = model.generate(**inputs, max_new_tokens=NEW_TOKENS, do_sample=False)
        said += tokenizer.batch_decode(tokens[:, inputs["input_ids"].shape[1] :], skip_special_tokens=True)
    return said
