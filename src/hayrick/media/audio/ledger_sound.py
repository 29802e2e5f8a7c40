"""Speaking a ledger: clips laid into silence, where its columns say."""

from collections.abc import Iterator, Mapping

import numpy as np
from numpy.typing import NDArray

from hayrick.case import CaseRecord
from hayrick.media.audio import SAMPLE_RATE
from hayrick.media.ledger import ABSENT, damaged_ledger, ledger_of

VOICE = "voice"
VERB = "pays"
COLUMNS = ("payer_starts", "verb_starts", "payee_starts")
"""Each is in samples from its statement's position."""
WORD_GAP = SAMPLE_RATE // 10
"""Between the words of one name."""

_CHUNK = 30 * SAMPLE_RATE

WordClips = Mapping[str, NDArray[np.int16]]


def ledger_samples(case: CaseRecord, clips: WordClips) -> Iterator[NDArray[np.int16]]:
    """The whole sound, in chunks of 30 seconds."""
    total, spoken = case.length * SAMPLE_RATE, _placed_clips(case, clips)
    upcoming = next(spoken, None)
    for start in range(0, total, _CHUNK):
        chunk = np.zeros(min(_CHUNK, total - start), np.int16)
        end = start + len(chunk)
        while upcoming and upcoming[0] < end:
            at, clip = upcoming
            if at < start:
                raise damaged_ledger(case)
            fits, rest = clip[: end - at], clip[end - at :]
            chunk[at - start : at - start + len(fits)] = fits
            upcoming = (end, rest) if len(rest) else next(spoken, None)
        yield chunk
    if upcoming:
        raise damaged_ledger(case)


def _placed_clips(case: CaseRecord, clips: WordClips) -> Iterator[tuple[int, NDArray[np.int16]]]:
    ledger = ledger_of(case, COLUMNS, clips)
    if VERB not in clips:
        raise damaged_ledger(case)
    columns = ledger.positions, ledger.payers, ledger.payees, *(ledger.columns[name] for name in COLUMNS)
    for position, payer, payee, *starts in zip(*(column.tolist() for column in columns), strict=True):
        for phrase, start in zip((ledger.names[payer], VERB, ledger.names[payee]), starts, strict=True):
            if start != ABSENT:
                at = position + start
                for word in phrase.split():
                    yield at, clips[word]
                    at += len(clips[word]) + WORD_GAP
