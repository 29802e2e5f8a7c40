"""Checking an audio case by counting its samples and finding each clip among them."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import pairwise

import numpy as np

from hayrick.case import CaseRecord, Needle, Piece
from hayrick.errors import HayrickError
from hayrick.media.audio import SAMPLE_RATE, UNIT_GAIN
from hayrick.media.audio.render import RAMP_SAMPLES, Samples, needle_clips, samples, span_samples
from hayrick.media.layout import expect, expect_places
from hayrick.store.reader import StoredSet

_ROUNDING = 1


class AudioChecker:
    def __init__(self, stored: StoredSet) -> None:
        self._stored = stored
        self._last_heard: object = None

    def __call__(self, case: CaseRecord) -> None:
        needles = case.all_needles()
        # The cases of a context have one sound, which is rendered for the first of them.
        pieces = [piece for piece in case.pieces if piece.kind != "text"]
        claims = case.length, pieces, [(needle.text, needle.position, needle.size) for needle in needles]
        if claims != self._last_heard:
            self._listen(case, needles)
            self._last_heard = claims
        before, spoken = [], 0
        for needle in needles:
            before.append(needle.position - spoken)
            spoken += needle.size
        expect_places(case, before, case.length * SAMPLE_RATE - spoken, reach=SAMPLE_RATE + 1)

    def _listen(self, case: CaseRecord, needles: Sequence[Needle]) -> None:
        pieces = [pair for pair in pairwise((None, *case.pieces)) if pair[1] and pair[1].kind == "needle"]
        expect("the number of needles", len(pieces), len(needles))
        chunks = of_length(samples(self._stored, case), case.length * SAMPLE_RATE)
        misplaced = []
        for heard, needle, (earlier, piece) in zip(excerpts(chunks, needles), needles, pieces, strict=True):
            assert piece
            tone = earlier if earlier and earlier.kind == "tone" else None
            if piece.text != needle.text or not self._is_needle(heard, piece, tone):
                misplaced.append(needle)
        if misplaced:  # only now, since a wrong length is the likelier cause
            raise HayrickError(
                f"the clip of {misplaced[0].value!r} is not at sample {misplaced[0].position:,}"
            )

    def _is_needle(self, sound: Samples, piece: Piece, tone: Piece | None) -> bool:
        """Sample for sample: a deep voice that is one sample late still correlates almost perfectly."""
        meant = needle_clips(self._stored, piece) * ((piece.gain or 0) / UNIT_GAIN)
        if len(sound) != len(meant) or np.abs(meant).max() < 1:
            return False
        if tone:
            once = np.concatenate(list(span_samples(self._stored, *tone.span))) * (
                (tone.gain or 0) / UNIT_GAIN
            )
            meant += np.pad(once, (0, max(0, len(meant) - len(once))), "symmetric")[: len(meant)]
        errors = np.abs(sound - meant.clip(-32768, 32767))[RAMP_SAMPLES:-RAMP_SAMPLES]
        return bool(errors.max() <= _ROUNDING * (2 if tone else 1))


def of_length(chunks: Iterable[Samples], count: int) -> Iterator[Samples]:
    total = 0
    for chunk in chunks:
        total += len(chunk)
        yield chunk
    expect("the number of samples", total, count)


def excerpts(chunks: Iterator[Samples], needles: Sequence[Needle]) -> Iterator[Samples]:
    """The sound at each needle's place, in order. It reads the chunks to their end."""
    held, start = np.zeros(0, np.int16), 0
    for needle in needles:
        end = needle.position + needle.size
        while start + len(held) < end and (chunk := next(chunks, None)) is not None:
            passed = min(len(held), max(0, needle.position - start))
            held, start = np.concatenate([held[passed:], chunk]), start + passed
        yield held[max(0, needle.position - start) : max(0, end - start)]
    for _ in chunks:
        pass
