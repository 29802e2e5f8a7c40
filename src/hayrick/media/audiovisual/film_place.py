"""Laying a context over a film with its sound. A statement takes whole seconds, and the film runs on beneath it."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from hayrick.case import Haystack, Piece
from hayrick.media.audio import SAMPLE_RATE
from hayrick.media.audio.clips import Clip
from hayrick.media.audio.level_index import Levels, frame_levels, speaking_level
from hayrick.media.audio.place import Speaker, gain_under_speech, spoken_size
from hayrick.media.audio.render import span_samples
from hayrick.media.audiovisual.tracks import Soundtrack
from hayrick.media.layout import Layout, Placer
from hayrick.media.video.place import Overlays, VideoPlacer
from hayrick.spec import LayoutRequest

_HEARD_AROUND = 3 * SAMPLE_RATE


def clips_and_seconds(
    request: LayoutRequest, speaker: Speaker | None, hold: int
) -> tuple[list[list[Clip]], list[int]]:
    """What says each statement, and how long it stays."""
    if speaker is None:
        return [[] for _ in request.statements], [hold] * len(request.statements)
    spoken = speaker.in_one_voice(request) if request.cutting.is_shared else speaker.in_any_voices(request)
    return spoken, [max(hold, -(-spoken_size(clips) // SAMPLE_RATE)) for clips in spoken]


class FilmPlacer(Placer):
    def __init__(
        self, film: Haystack, frames: VideoPlacer, speaker: Speaker | None, hold: int, *, is_shown: bool
    ) -> None:
        super().__init__(frames.source_length)
        self._sound, self._frames, self._speaker = Soundtrack(film), frames, speaker
        self._hold, self._is_shown = hold, is_shown

    def place(self, request: LayoutRequest) -> Layout:
        spoken, seconds = clips_and_seconds(request, self._speaker, self._hold)
        unseen: Overlays = [(None, None)] * len(seconds), ()
        overlays = self._frames.overlays(request) if self._is_shown else unseen
        seen = self._frames.lay_out(replace(request, start=request.start // SAMPLE_RATE), seconds, overlays)
        statements = tuple(
            each._replace(
                position=each.position * SAMPLE_RATE,
                size=each.size * SAMPLE_RATE,
                haystack_before=each.haystack_before * SAMPLE_RATE,
            )
            for each in seen.statements
        )
        clips = {clip.stored.id: clip.stored for each in spoken for clip in each}
        return Layout(
            tuple(self._with_sound(seen.pieces, iter(spoken))),
            statements,
            [ending._replace(haystack=ending.haystack * SAMPLE_RATE) for ending in seen.endings],
            [*seen.stored, *clips.values()],
        )

    def _with_sound(self, seen: Sequence[Piece], spoken: Iterator[list[Clip]]) -> Iterator[Piece]:
        for in_frames in seen:
            if in_frames.kind == "text":
                yield in_frames
                continue
            start, size = (each * SAMPLE_RATE for each in in_frames.span)
            piece = replace(in_frames, start=start, size=size)
            if piece.kind == "needle" and self._speaker:
                clips = next(spoken)
                # Nothing after the statement counts, so taking more of a large source cannot change it.
                before = min(start, _HEARD_AROUND)
                level, gain = self._speaker.level_and_gain(clips, self._levels(start - before, before + size))
                quiet = gain_under_speech(speaking_level(self._levels(start, size)), level)
                yield Piece("tone", start, size, gain=quiet)
                names = [piece.needle, *(clip.stored.id for clip in clips)]
                piece = replace(piece, needle=" ".join(filter(None, names)), gain=gain)
            yield piece

    def _levels(self, start: int, size: int) -> Levels:
        return frame_levels(np.concatenate(list(span_samples(self._sound, start, size))))
