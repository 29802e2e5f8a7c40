"""The checks of scenes in video and audio: they can be solved by reading or listening, and not without."""

import json
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path

import numpy as np

from fairness import wav2vec
from fairness.core_media_shortcuts import AUDIO, VIDEO, audio_scores, video_scores
from fairness.core_view import FORMS
from fairness.measuring import Scores, over_chance
from fairness.memo import remembered
from fairness.ocr import read_pictures, subtitle_area
from fairness.sets import Replies, by_context, reply_with, write_predictions
from hayrick import Case, HayrickError, HaystackSet
from hayrick.cli.main import main as run_command
from hayrick.media.audio import SAMPLE_RATE
from hayrick.media.vocabulary import word_list
from hayrick.recipe import Recipe
from hayrick.tasks import scene

LEAST_RECOVERED = {"video": 0.98, "audio": 0.9}

_STATEMENT = re.compile(r"the( [a-z]+)+")
_SILENCE = SAMPLE_RATE // 50

Reader = Callable[[Case], Iterable[tuple[str, float]]]
"""Gives each statement that it finds in a context, with its frame or its middle sample."""


@dataclass
class Readings:
    replies: Replies = field(default_factory=dict)
    length: int = 0
    """In frames or seconds."""
    statements: int = 0
    recovered: int = 0
    """Word for word, and at the right place."""
    false: int = 0
    with_silence: int = 0
    """The spoken statements that have 20 ms of digital zeros in them."""


def check(
    built: HaystackSet, predictions: Path, cache: Path, max_length: str | None, whole_frames: bool
) -> list[str]:
    """Prints the medium's ceiling, and gives the targets that were missed."""
    if built.modality not in LEAST_RECOVERED or "scenes" not in built.manifest:
        raise HayrickError(f"{built.path} is not a video or audio set of scenes")
    predictions.touch()  # a bad path should fail before the slow part
    cases = built.cases(max_length=max_length)
    if built.modality == "video":
        readings = read_cases(cases, partial(_seen, cache=cache, whole_frames=whole_frames))
        reader, errors = f"OCR on {readings.length:,} frames", f"read {readings.false:,} that are not there"
    else:
        readings = read_cases(cases, partial(_heard, cache=cache))
        reader = f"{wav2vec.MODEL} on {readings.length / 60:,.0f} minutes"
        errors = (
            f"heard {readings.false:,} that are not there. {readings.with_silence:,} hold digital silence"
        )
    write_predictions(predictions, readings.replies)
    print(
        f"{reader} recovered {readings.recovered:,} of {readings.statements:,} statements, and {errors}. "
        "The ceiling, from the statements that it found:\n",
        flush=True,
    )
    selection = ["--max-length", max_length] if max_length else []
    if run_command(["score", str(built.path), str(predictions), *selection]):
        raise HayrickError(f"{predictions} could not be scored")
    return reading_misses(built.modality, readings)


def check_video_shortcuts(scenes: int) -> list[str]:
    lengths, found = VIDEO.grids[0].lengths, []
    for length in (lengths[0], lengths[-1]):
        scores = video_scores(length, scenes)
        _print_best(f"{2 * scenes:,} scenes of {VIDEO.name} at {length:,} frames", VIDEO, scores)
        found += [f"{length:,} frames: {miss}" for miss in shortcut_misses(VIDEO, scores)]
    return found


def check_audio_shortcuts(work: Path, speech: Path, scenes: int) -> list[str]:
    scores = audio_scores(work, speech, scenes)
    _print_best(f"{2 * scenes:,} scenes of {AUDIO.name}'s shortest length", AUDIO, scores)
    return shortcut_misses(AUDIO, scores)


def read_cases(cases: Iterable[Case], reader: Reader) -> Readings:
    """The replies follow from what the reader finds and the question alone. The record serves only to count."""
    readings = Readings()
    for group in by_context(cases):
        first = group[0]
        found = list(reader(first))
        for case in group:
            readings.replies[case.id] = reply_with(scene.solve([text for text, _ in found], case.question))
        recovered = sum(
            any(text == needle.text and 0 <= place - needle.position < needle.size for text, place in found)
            for needle in first.needles
        )
        readings.length += first.length
        readings.statements += len(first.needles)
        readings.recovered += recovered
        readings.false += len(found) - recovered
        if first.modality == "audio":
            readings.with_silence += _with_silence(first)
    return readings


def reading_misses(medium: str, readings: Readings) -> list[str]:
    found, least = [], LEAST_RECOVERED[medium]
    if (share := readings.recovered / readings.statements) < least:
        found.append(f"{share:.2%} of the statements in {medium} were recovered, under {least:.0%}")
    if readings.with_silence:
        found.append(f"{readings.with_silence:,} statements have digital silence in them")
    return found


def shortcut_misses(recipe: Recipe, scores: Scores, slack: float = 0) -> list[str]:
    rates = scene.chance_rates(recipe.grids[0].settings)
    return [miss for task, chance in rates.items() for miss in over_chance(task, scores[task], chance, slack)]


def _print_best(sample: str, recipe: Recipe, scores: Scores) -> None:
    print(f"\nThe best shortcut on {sample}:")
    for task, chance in scene.chance_rates(recipe.grids[0].settings).items():
        way = max(scores[task], key=scores[task].get)
        print(f"  {task:9}{scores[task][way]:6.1%}, chance {chance:5.1%}  {way}")


def _seen(case: Case, cache: Path, whole_frames: bool) -> Iterator[tuple[str, float]]:
    pictures = (jpeg if whole_frames else subtitle_area(jpeg) for _, jpeg in case.frames())
    for number, page in enumerate(read_pictures(pictures, cache)):
        if statement := _statement_in(page.splitlines()):
            yield statement, number


def _statement_in(lines: Sequence[str]) -> str | None:
    """Capitals and punctuation are put right. Spelling is not."""
    for line in reversed(lines):
        if found := _STATEMENT.search(line.lower()):
            sentence = f"{found[0].capitalize()}."
            if any(form.read(sentence) for form in FORMS):
                return sentence
    return None


def _heard(case: Case, cache: Path) -> list[tuple[str, float]]:
    sound = np.concatenate(list(case.samples())).tobytes()
    (found,) = remembered(cache, [sound], lambda new: list(map(_listen, new)))
    return [(text, (start + end) / 2) for text, start, end, _ in json.loads(found)]


def _listen(sound: bytes) -> str:
    costs = wav2vec.letter_costs(np.frombuffer(sound, np.int16))
    return json.dumps(wav2vec.statements(costs, wav2vec.alphabet(), FORMS, word_list("words")))


def _with_silence(case: Case) -> int:
    sound, count = np.concatenate(list(case.samples())), 0
    for needle in case.needles:
        spoken = sound[needle.position : needle.position + needle.size]
        count += bool(np.diff(np.flatnonzero(np.pad(spoken, 1, constant_values=1))).max() > _SILENCE)
    return count
