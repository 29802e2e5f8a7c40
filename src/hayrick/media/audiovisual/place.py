"""The words of an audiovisual set, and its ledgers: one name is pictured while the other is spoken."""

from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path

import numpy as np

from hayrick._util.workers import Workers
from hayrick.media.audio import SAMPLE_RATE
from hayrick.media.audio.ledger_place import SpeechPlacer
from hayrick.media.audio.place import AudioLayoutEngine
from hayrick.media.audiovisual import USUALLY_GIVEN
from hayrick.media.audiovisual.film_place import FilmPlacer, clips_and_seconds
from hayrick.media.haystack import Prepared
from hayrick.media.layout import Layout, Placer
from hayrick.media.ledger import ABSENT, ROLES, columns_of, ledger_layout, word_list_sentence
from hayrick.media.video.ledger_place import HOW_A_NAME_IS_SHOWN, PicturePlacer
from hayrick.media.video.place import VideoLayoutEngine
from hayrick.media.vocabulary import Vocabulary
from hayrick.recipe import LEDGER, SCENE, Recipe
from hayrick.spec import LayoutRequest

_NEEDLE_PROMPT = (
    "Watch the video and listen to its sound carefully, and answer the question.{context}{question}"
)
_MARGIN = 3 * SAMPLE_RATE // 20
"""The least silence between a spoken name and a change of picture."""


def ledger_prompt() -> str:
    return (
        "The video below and its sound record payments, in the order in which they were made. For each payment, "
        "one name stays on the screen for a few seconds, and the other name is spoken during that time. "
        "If the name on the screen is in the left half, it pays the spoken name. If it is in the right half, "
        f"the spoken name pays it. {HOW_A_NAME_IS_SHOWN} {word_list_sentence()}\n\n"
        "{context}\n\nQuestion: {question}"
    )


def _scene_prompt(given: str) -> str:
    how = {
        "shown": "Each is a caption",
        "spoken": "Each is spoken over the video's own sound, all by one voice",
        "both": "Each is a caption, which one voice also speaks",
    }[given]
    return (
        f"The video below has sound, and short statements scattered through it. {how}. "
        "A statement counts once, however many frames it lasts. "
        "The question at the end is about those statements, not about the rest of the video.\n\n"
        "{context}\n\nQuestion: {question}"
    )


class AudiovisualLayoutEngine:
    tokenizer_record = None

    def __init__(self, recipe: Recipe) -> None:
        given = recipe.options["given"] or USUALLY_GIVEN
        self._is_shown = given != "spoken"
        self._video = VideoLayoutEngine(recipe, shows_statements=self._is_shown)
        self._audio = AudioLayoutEngine(recipe)
        self._speaker = None if given == "shown" else self._audio.speaker
        # What can be spoken can also be written on a frame.
        self._words = self._audio if self._speaker else self._video
        self.wording = self.paper_wording = replace(self._words.wording, prompt=_NEEDLE_PROMPT)
        self.keyed_needle = self._words.keyed_needle
        self.shared_prompts: Mapping[str, str] = {SCENE: _scene_prompt(given), LEDGER: ledger_prompt()}
        self.preparation = self._video.preparation | self._audio.preparation
        self.inputs = [self._video.inputs, self._audio.inputs]
        self.attachments = self._video.attachments | self._audio.attachments

    def vocabulary(self, needle: str) -> Vocabulary:
        return self._words.vocabulary(needle)

    def smallest_length(self, request: LayoutRequest) -> int:
        _, seconds = clips_and_seconds(request, self._speaker, self._video.hold)
        to_show = self._video.smallest_length(request) if self._is_shown else 1
        return max(to_show, sum(seconds) + len(seconds))

    def placer(self, haystack: Prepared, cache: Path, workers: Workers) -> Placer:
        if not haystack.size:
            return SplitLedgerPlacer(self._video.ledger_placer(cache), self._audio.ledger_placer())
        frames = self._video.footage_placer(haystack.size // SAMPLE_RATE, cache)
        return FilmPlacer(haystack, frames, self._speaker, self._video.hold, is_shown=self._is_shown)


class SplitLedgerPlacer(Placer):
    def __init__(self, pictures: PicturePlacer, speech: SpeechPlacer) -> None:
        super().__init__(source_length=0)
        self._pictures, self._speech = pictures, speech

    def place(self, request: LayoutRequest) -> Layout:
        voice, ledger = self._speech.voice(request), columns_of(request)
        payer_is_spoken = np.array(request.rng.fractions(len(ledger.payers), "spoken role")) < 0.5
        durations = voice.durations(ledger.names)[np.where(payer_is_spoken, ledger.payers, ledger.payees)]
        seconds = -(-(durations + 2 * _MARGIN) // SAMPLE_RATE)
        sizes = seconds * SAMPLE_RATE
        columns = self._pictures.columns(request, seconds) | {"verb_starts": np.full_like(sizes, ABSENT)}
        for role, is_spoken in zip(ROLES, (payer_is_spoken, ~payer_is_spoken), strict=True):
            columns[f"{role}_starts"] = np.where(is_spoken, (sizes - durations) // 2, ABSENT)
            columns[f"{role}_lefts"][is_spoken] = columns[f"{role}_tops"][is_spoken] = ABSENT
        banks, positions = [self._pictures.bank, voice.bank], np.cumsum(sizes) - sizes
        return ledger_layout(request, banks, positions, sizes, columns, int(seconds.sum()), SAMPLE_RATE)
