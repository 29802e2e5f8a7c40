"""Checking frames and sound against one clock."""

from functools import partial

import numpy as np

from hayrick.case import CaseRecord
from hayrick.errors import HayrickError
from hayrick.media.audio import SAMPLE_RATE
from hayrick.media.audio.check import AudioChecker
from hayrick.media.audio.ledger_check import check_speech
from hayrick.media.audio.render import samples, span_samples
from hayrick.media.audiovisual import USUALLY_GIVEN
from hayrick.media.audiovisual.tracks import (
    StoredFrames,
    StoredSound,
    as_audio,
    as_video,
    is_shown,
    is_spoken,
)
from hayrick.media.layout import expect
from hayrick.media.ledger import LedgerChecker
from hayrick.media.video.check import VideoChecker
from hayrick.media.video.ledger_check import check_pictures
from hayrick.media.video.ledger_frames import statement_cards
from hayrick.store.reader import StoredSet


class FilmChecker:
    """Frames and sound are each compared with the source's, from the same second."""

    def __init__(self, stored: StoredSet) -> None:
        self._sound = StoredSound(stored)
        self._video, self._audio = VideoChecker(StoredFrames(stored)), AudioChecker(self._sound)
        self._given = stored.manifest["recipe"].get("given", USUALLY_GIVEN)
        self._in_step: object = None
        """The pieces that were last compared: a context's other cases have the same."""

    def __call__(self, case: CaseRecord) -> None:
        pieces, statements = [piece for piece in case.pieces if piece.kind != "text"], case.all_needles()
        spans = [*(piece.span for piece in pieces), *((each.position, each.size) for each in statements)]
        if any(number % SAMPLE_RATE for span in spans for number in span):
            raise HayrickError("it is cut within a second, which would part a frame from its sound")
        for channel, is_given in ("shown", is_shown), ("spoken", is_spoken):
            wanted = len(statements) if self._given in (channel, "both") else 0
            expect(f"the number of statements {channel}", sum(map(is_given, pieces)), wanted)
        if case.in_scene:
            self._video.check_start(pieces[0].span[0] // SAMPLE_RATE, case.length)
        self._video(as_video(case))
        self._audio(heard := as_audio(case))
        if pieces != self._in_step:
            self._check_in_step(heard, pieces[0].span[0])
            self._in_step = pieces

    def _check_in_step(self, heard: CaseRecord, start: int) -> None:
        tones, position = (piece for piece in heard.pieces if piece.kind == "tone"), 0
        spoken = {statement.position for statement in heard.all_needles()}
        for chunk in samples(self._sound, heard):
            span = (start + position) % self._sound.size, len(chunk)
            if position in spoken:  # audio's checker has heard the tone beneath the speech
                in_step = (tone := next(tones, None)) is not None and tone.span == span
            else:
                in_step = np.array_equal(chunk, np.concatenate(list(span_samples(self._sound, *span))))
            if not in_step:
                raise HayrickError(f"second {position // SAMPLE_RATE:,} has another frame's sound")
            position += len(chunk)


def ledger_checker(stored: StoredSet) -> LedgerChecker:
    one_name_shown = partial(check_pictures, stored, names_shown=1, per_frame=SAMPLE_RATE)
    return LedgerChecker(one_name_shown, partial(_check_other_name_spoken, stored))


def _check_other_name_spoken(stored: StoredSet, case: CaseRecord) -> None:
    statements = case.all_needles()
    names = [
        statement.value if card.role == "payer" else statement.key or ""
        for statement, ((card,), _) in zip(statements, statement_cards(stored, case), strict=True)
    ]
    check_speech(stored, case, statements, names)
