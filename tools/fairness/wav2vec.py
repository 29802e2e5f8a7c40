"""Finding and reading statements in a whole recording.

wav2vec 2.0 gives the odds of each letter in every fiftieth of a second, from start to end, and statements are
spotted among those. It knows the sentence forms and the word list. It does not know the clips, the voice, the
places, or how many statements there are. Names of two words are not read.
"""

import re
from collections.abc import Iterator, Sequence
from functools import cache
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from hayrick.tasks.scene_task import Form

MODEL = "facebook/wav2vec2-base-960h"
HOP = 320

# In frames
WINDOW, OVERLAP = 400, 25
LONGEST_GAP = 35

# In nats, against the likeliest letters
LETTER_REWARD = 3.0
"""Without it, a short word that matches part of a long one would do as well."""
LEAST_SCORE_PER_LETTER = 2.0
"""In a language that the model does not know, it is so unsure that any sentence scores about half the reward."""


class Heard(NamedTuple):
    text: str
    start: int
    end: int
    """In samples."""
    score: float


class Spots(NamedTuple):
    """For each frame and each text: the best score of a match that ends there, and the frame where it starts."""

    scores: NDArray[np.float32]
    starts: NDArray[np.int32]


def letter_costs(sound: NDArray[np.int16]) -> NDArray[np.float32]:
    """For each frame and letter, how far its log-probability is under the best."""
    import torch

    model, frames, parts = _loaded()[1], len(sound) // HOP, []
    for first in range(0, frames, WINDOW):
        low, count = max(0, first - OVERLAP), min(WINDOW, frames - first)
        wave = np.pad(sound[low * HOP : (first + WINDOW + OVERLAP) * HOP] / 32768, (0, HOP))
        wave = (wave - wave.mean()) / (wave.std() + 1e-5)
        with torch.inference_mode():
            logits = model(torch.tensor(wave[None], dtype=model.dtype)).logits[0].float().numpy()
        parts.append(logits[first - low : first - low + count])
    logits = np.concatenate(parts)
    return logits.max(axis=1, keepdims=True) - logits


def statements(
    costs: NDArray[np.float32], letters: dict[str, int], forms: Sequence[Form], words: Sequence[str]
) -> list[Heard]:
    """In order. Of readings that overlap, the best stands."""
    phrases = [[part.strip().lower() for part in re.split(r"\{\w+\}", form.template)[:2]] for form in forms]
    texts = [*words, *dict.fromkeys(text for pair in phrases for text in pair)]
    spots, names = _spot(costs, texts, letters), list(range(len(words)))
    readings = []
    for form, (opening, verb) in zip(forms, phrases, strict=True):
        for end in _peaks(spots.scores[:, texts.index(verb)]):
            start, score = spots.starts[end, texts.index(verb)], spots.scores[end, texts.index(verb)]
            key, key_start, key_score = _before(spots, start, names)
            _, first, opening_score = _before(spots, key_start, [texts.index(opening)])
            value, last, value_score = _after(spots, end, names)
            text = form.write(key=words[key], value=words[value])
            total = score + key_score + opening_score + value_score
            if total >= LEAST_SCORE_PER_LETTER * sum(map(str.isalpha, text)):
                readings.append(Heard(text, int(first) * HOP, int(last + 1) * HOP, float(total)))
    kept: list[Heard] = []
    for reading in sorted(readings, key=lambda each: -each.score):
        if all(reading.end <= other.start or other.end <= reading.start for other in kept):
            kept.append(reading)
    return sorted(kept, key=lambda each: each.start)


def alphabet() -> dict[str, int]:
    return _loaded()[0].get_vocab()


def _spot(costs: NDArray[np.float32], texts: Sequence[str], letters: dict[str, int]) -> Spots:
    """Viterbi's search over all the texts at once, where a match may start at any frame."""
    spellings = [[letters[letter] for letter in text.upper().replace(" ", "")] for text in texts]
    blank = letters["<pad>"]
    # A word break may come between any two letters, since the model often splits a word that is rare.
    costs = costs.copy()
    costs[:, blank] = np.minimum(costs[:, blank], costs[:, letters["|"]])
    states = [[each for letter in spelling for each in (blank, letter)][1:] for spelling in spellings]
    labels = np.concatenate(states)
    lasts = np.cumsum([len(own) for own in states]) - 1
    firsts = np.append(0, lasts[:-1] + 1)
    no_skip = np.where((labels != blank) & (labels != np.roll(labels, 2)), 0, np.inf).astype(np.float32)
    rewards = np.array([LETTER_REWARD * len(spelling) for spelling in spellings], np.float32)
    spots = Spots(*(np.empty((len(costs), len(texts)), kind) for kind in (np.float32, np.int32)))
    # With two states of padding in front, so that a slice gives each state's predecessors.
    total, start = np.full(len(labels) + 2, np.inf, np.float32), np.zeros(len(labels) + 2, np.int32)
    for frame, row in enumerate(costs):
        best, began = total[2:], start[2:]
        for other, other_start in ((total[1:-1], start[1:-1]), (total[:-2] + no_skip, start[:-2])):
            best, began = np.minimum(best, other), np.where(other < best, other_start, began)
        best[firsts], began[firsts] = 0, frame
        total[2:], start[2:] = best + row[labels], began
        spots.scores[frame], spots.starts[frame] = rewards - total[2:][lasts], began[lasts]
    return spots


def _peaks(scores: NDArray[np.float32]) -> Iterator[int]:
    around = np.pad(scores, 1, constant_values=-np.inf)
    return iter(np.flatnonzero((scores > -10) & (scores >= around[:-2]) & (scores > around[2:])))


def _before(spots: Spots, frame: int, among: list[int]) -> tuple[int, int, float]:
    """The best of these texts that ends just before the frame, with its start and score."""
    low = max(0, frame - LONGEST_GAP)
    scores = spots.scores[low : max(1, frame), among]
    end, text = np.unravel_index(scores.argmax(), scores.shape)
    return among[text], spots.starts[low + end, among[text]], scores[end, text]


def _after(spots: Spots, frame: int, among: list[int]) -> tuple[int, int, float]:
    """The best of these texts that starts just after the frame, with its end and score."""
    ends = slice(frame, frame + 4 * LONGEST_GAP)
    gaps = spots.starts[ends, among] - frame
    scores = np.where((gaps > 0) & (gaps <= LONGEST_GAP), spots.scores[ends, among], -np.inf)
    end, text = np.unravel_index(scores.argmax(), scores.shape)
    return among[text], frame + end, scores[end, text]


@cache
def _loaded() -> tuple[Any, Any]:
    import torch
    from transformers import AutoTokenizer, Wav2Vec2ForCTC

    # Several times as fast where the processor has it, and far slower where it does not.
    has_bfloat16 = getattr(torch.cpu, "_is_avx512_bf16_supported", bool)()
    model = Wav2Vec2ForCTC.from_pretrained(MODEL, dtype=torch.bfloat16 if has_bfloat16 else torch.float32)
    return AutoTokenizer.from_pretrained(MODEL), model
