"""Laying a ledger out as speech: "otter lemon pays heron drum", with a longer pause after each statement."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from hayrick.bundled import ledger_bank
from hayrick.media.audio import SAMPLE_RATE
from hayrick.media.audio.clips import Clips
from hayrick.media.audio.ledger_sound import COLUMNS, VERB, VOICE, WORD_GAP, WordClips
from hayrick.media.audio.render import encode_flac, raw_clips
from hayrick.media.layout import Layout, Placer
from hayrick.media.ledger import Bank, Integers, columns_of, ledger_layout, word_list_sentence
from hayrick.spec import LayoutRequest

_VERB_GAP = SAMPLE_RATE // 5
_STATEMENT_GAP = 4 * SAMPLE_RATE // 5


def ledger_prompt() -> str:
    return (
        "The recording below lists payments, in the order in which they were made, with a pause after each. "
        f'A payment is spoken as the name that pays, the word "{VERB}", and the name that is paid. '
        f"A name has more than one word, and their order matters. {word_list_sentence()}\n\n"
        "{context}\n\nQuestion: {question}"
    )


class Voice(NamedTuple):
    bank: Bank
    clips: WordClips

    @classmethod
    def of(cls, clips: WordClips) -> "Voice":
        files = {word: encode_flac(clip) for word, clip in clips.items()}
        return cls(Bank.of(VOICE, files, raw_clips(clips)), clips)

    def durations(self, names: Sequence[str]) -> Integers:
        """In samples."""
        with_gap = {word: len(clip) + WORD_GAP for word, clip in self.clips.items()}
        return np.array([sum(with_gap[word] for word in name.split()) - WORD_GAP for name in names], np.int64)


class SpeechPlacer(Placer):
    def __init__(self, clips: Clips) -> None:
        super().__init__(source_length=0)
        self._voices = list(map(Voice.of, clips.in_each_voice([*ledger_bank(), VERB])))

    def voice(self, request: LayoutRequest) -> Voice:
        """They take turns, so that every load has the same mix."""
        return self._voices[request.trial % len(self._voices)]

    def place(self, request: LayoutRequest) -> Layout:
        voice, ledger = self.voice(request), columns_of(request)
        durations = voice.durations(ledger.names)
        verb_starts = durations[ledger.payers] + _VERB_GAP
        payee_starts = verb_starts + len(voice.clips[VERB]) + _VERB_GAP
        sizes = payee_starts + durations[ledger.payees]
        ends = np.cumsum(sizes + _STATEMENT_GAP)
        positions = ends - sizes - _STATEMENT_GAP // 2
        columns = dict(zip(COLUMNS, (np.zeros_like(sizes), verb_starts, payee_starts), strict=True))
        seconds = -(-int(ends[-1]) // SAMPLE_RATE)
        return ledger_layout(request, positions, sizes, seconds * SAMPLE_RATE, seconds, [voice.bank], columns)
