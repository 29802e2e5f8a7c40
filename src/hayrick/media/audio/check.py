"""Checking an audio case by counting its samples and finding each clip among them."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import pairwise

import numpy as np

from hayrick.case import CaseRecord, Needle, Piece
from hayrick.errors import HayrickError
from hayrick.media.audio import SAMPLE_RATE, UNIT_GAIN
from hayrick.media.audio.ledger_sound import VERB, VOICE
from hayrick.media.audio.render import (
    RAMP_SAMPLES,
    Samples,
    excerpts,
    ledger_clips,
    needle_clips,
    raw_clips,
    samples,
    span_samples,
)
from hayrick.media.checking import TimedChecker, expect
from hayrick.media.ledger import bank_id, named_bank
from hayrick.store.reader import StoredSet

_ROUNDING = 1


class AudioChecker(TimedChecker):
    positions_per_unit = SAMPLE_RATE
    reach = SAMPLE_RATE + 1

    def measure_ledger(self, case: CaseRecord) -> None:
        statements = case.all_needles()
        check_speech(
            self._stored, case, statements, [f"{each.key} {VERB} {each.value}" for each in statements]
        )

    def measure(self, case: CaseRecord, needles: Sequence[Needle]) -> None:
        pieces = [pair for pair in pairwise((None, *case.pieces)) if pair[1] and pair[1].kind == "needle"]
        expect("the number of needles", len(pieces), len(needles))
        chunks = _of_length(samples(self._stored, case), case.length * SAMPLE_RATE)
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


def check_speech(
    stored: StoredSet, case: CaseRecord, statements: Sequence[Needle], phrases: Sequence[str]
) -> None:
    """For a ledger: without its silence, each statement must be its phrase's clips, and nothing else is heard."""
    clips = ledger_clips(stored, case)
    if bank_id(VOICE, raw_clips(clips)) != named_bank(case, VOICE):
        raise HayrickError("the set's clips are not those that its ledger was built with")
    # Rendering fills up to the case's length, so a last second of silence would not be missed.
    recorded = sum(piece.size or 0 for piece in case.pieces if piece.kind == "ledger")
    expect("the number of samples", case.length * SAMPLE_RATE, recorded)
    audible = {word: clip[clip != 0] for word, clip in clips.items()}
    in_all = in_statements = 0

    def counted() -> Iterator[Samples]:
        nonlocal in_all
        for chunk in _of_length(samples(stored, case), case.length * SAMPLE_RATE):
            in_all += int(np.count_nonzero(chunk))
            yield chunk

    for heard, statement, phrase in zip(excerpts(counted(), statements), statements, phrases, strict=True):
        meant = np.concatenate([audible[word] for word in phrase.split()])
        if len(heard) != statement.size or not np.array_equal(heard[heard != 0], meant):
            raise HayrickError(f"{phrase!r} is not spoken at sample {statement.position:,}")
        in_statements += len(meant)
    expect("the sound outside its statements", in_all - in_statements, 0)


def _of_length(chunks: Iterable[Samples], count: int) -> Iterator[Samples]:
    total = 0
    for chunk in chunks:
        total += len(chunk)
        yield chunk
    expect("the number of samples", total, count)
