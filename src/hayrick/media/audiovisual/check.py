"""Checking frames and sound against one clock."""

from collections.abc import Sequence

import numpy as np

from hayrick.case import CaseRecord, Needle
from hayrick.errors import HayrickError
from hayrick.media.audio import SAMPLE_RATE
from hayrick.media.audio.check import AudioChecker, check_speech
from hayrick.media.audio.render import samples, span_samples
from hayrick.media.audiovisual import USUALLY_GIVEN
from hayrick.media.audiovisual.tracks import StoredFrames, StoredSound, as_audio, as_video, in_frames
from hayrick.media.checking import TimedChecker
from hayrick.media.rendering import content_pieces
from hayrick.media.video.cards import ledger_cards
from hayrick.media.video.check import VideoChecker, check_pictures


class AudiovisualChecker(TimedChecker):
    positions_per_unit = SAMPLE_RATE
    reach = VideoChecker.reach * SAMPLE_RATE

    def measure_ledger(self, case: CaseRecord) -> None:
        """One name of each statement is shown, and the other is spoken."""
        check_pictures(self._stored, case, names_shown=1, per_frame=SAMPLE_RATE)
        statements = case.all_needles()
        spoken = [
            statement.value if card.role == "payer" else statement.key or ""
            for statement, ((card,), _) in zip(statements, ledger_cards(self._stored, case), strict=True)
        ]
        check_speech(self._stored, case, statements, spoken)

    def measure(self, case: CaseRecord, needles: Sequence[Needle]) -> None:
        """Frames and sound are each compared with the source's, from the same second."""
        pieces = content_pieces(case)
        spans = [*(piece.span for piece in pieces), *((each.position, each.size) for each in needles)]
        if any(number % SAMPLE_RATE for span in spans for number in span):
            raise HayrickError("it is cut within a second, which would part a frame from its sound")
        given = self._stored.manifest["recipe"].get("given", USUALLY_GIVEN)
        shown = [] if given == "spoken" else list(map(in_frames, needles))
        spoken = [] if given == "shown" else needles
        VideoChecker(StoredFrames(self._stored)).measure(as_video(case), shown)
        AudioChecker(StoredSound(self._stored)).measure(as_audio(case), spoken)
        self._check_in_step(as_audio(case), {needle.position for needle in spoken})

    def _check_in_step(self, heard: CaseRecord, spoken_at: set[int]) -> None:
        sound, start = StoredSound(self._stored), content_pieces(heard)[0].span[0]
        tones, position = (piece for piece in heard.pieces if piece.kind == "tone"), 0
        for chunk in samples(sound, heard):
            span = (start + position) % sound.size, len(chunk)
            if position in spoken_at:  # audio's checker has heard the tone beneath the speech
                in_step = (tone := next(tones, None)) is not None and tone.span == span
            else:
                in_step = np.array_equal(chunk, np.concatenate(list(span_samples(sound, *span))))
            if not in_step:
                raise HayrickError(f"second {position // SAMPLE_RATE:,} has another frame's sound")
            position += len(chunk)
