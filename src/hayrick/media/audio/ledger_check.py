"""Checking a ledger's sound: without its silence, each statement must be its words' clips, sample for sample."""

from collections.abc import Iterator, Sequence

import numpy as np

from hayrick.case import CaseRecord, Needle
from hayrick.errors import HayrickError
from hayrick.media.audio import SAMPLE_RATE
from hayrick.media.audio.check import excerpts, of_length
from hayrick.media.audio.ledger_sound import VERB, VOICE
from hayrick.media.audio.render import Samples, ledger_clips, raw_clips, samples
from hayrick.media.layout import expect
from hayrick.media.ledger import bank_id, named_bank
from hayrick.store.reader import StoredSet


def check_statements_spoken(stored: StoredSet, case: CaseRecord) -> None:
    statements = case.all_needles()
    check_speech(stored, case, statements, [f"{each.key} {VERB} {each.value}" for each in statements])


def check_speech(
    stored: StoredSet, case: CaseRecord, statements: Sequence[Needle], phrases: Sequence[str]
) -> None:
    """Each phrase must lie within its statement, and nothing else may be heard."""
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
        for chunk in of_length(samples(stored, case), case.length * SAMPLE_RATE):
            in_all += int(np.count_nonzero(chunk))
            yield chunk

    for heard, statement, phrase in zip(excerpts(counted(), statements), statements, phrases, strict=True):
        meant = np.concatenate([audible[word] for word in phrase.split()])
        if len(heard) != statement.size or not np.array_equal(heard[heard != 0], meant):
            raise HayrickError(f"{phrase!r} is not spoken at sample {statement.position:,}")
        in_statements += len(meant)
    expect("the sound outside its statements", in_all - in_statements, 0)
