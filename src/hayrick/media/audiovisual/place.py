"""Laying a ledger out in frames and sound: one name of a statement is pictured while the other is spoken."""

from collections.abc import Mapping
from pathlib import Path

import numpy as np

from hayrick._util.workers import Workers
from hayrick.media.audio import SAMPLE_RATE
from hayrick.media.audio.ledger_place import SpeechPlacer
from hayrick.media.audio.place import AudioLayoutEngine
from hayrick.media.haystack import Prepared
from hayrick.media.layout import Layout, Placer
from hayrick.media.ledger import ABSENT, ROLES, columns_of, ledger_layout, word_list_sentence
from hayrick.media.video.ledger_place import HOW_A_NAME_IS_SHOWN, PicturePlacer
from hayrick.media.video.place import VideoLayoutEngine
from hayrick.media.vocabulary import Vocabulary
from hayrick.recipe import LEDGER, Recipe
from hayrick.spec import LayoutRequest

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


class AudiovisualLayoutEngine:
    tokenizer_record = None

    def __init__(self, recipe: Recipe) -> None:
        self._video, self._audio = VideoLayoutEngine(recipe), AudioLayoutEngine(recipe)
        self.wording, self.paper_wording = self._video.wording, self._video.paper_wording
        self.keyed_needle = self._video.keyed_needle
        self.shared_prompts: Mapping[str, str] = {LEDGER: ledger_prompt()}
        self.preparation = self._video.preparation | self._audio.preparation
        self.inputs = [self._video.inputs, self._audio.inputs]
        self.attachments = self._video.attachments | self._audio.attachments

    def vocabulary(self, needle: str) -> Vocabulary:
        """What can be spoken can also be written on a frame."""
        return self._audio.vocabulary(needle)

    def smallest_length(self, request: LayoutRequest) -> int:
        return max(self._video.smallest_length(request), self._audio.smallest_length(request))

    def placer(self, haystack: Prepared, cache: Path, workers: Workers) -> Placer:
        return SplitLedgerPlacer(self._video.ledger_placer(cache), self._audio.ledger_placer())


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
