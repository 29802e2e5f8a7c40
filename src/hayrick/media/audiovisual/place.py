"""Laying a context over a film with its sound, or a ledger out as pictures with speech."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from hayrick._util.workers import Workers
from hayrick.case import Haystack, Piece
from hayrick.media.audio import SAMPLE_RATE
from hayrick.media.audio.clips import Clip
from hayrick.media.audio.ledger_place import SpeechPlacer
from hayrick.media.audio.level_index import Levels, frame_levels, speaking_level
from hayrick.media.audio.place import AudioLayoutEngine, Speaker, gain_under_speech, spoken_size, stored_clips
from hayrick.media.audio.render import span_samples
from hayrick.media.audiovisual import USUALLY_GIVEN
from hayrick.media.audiovisual.tracks import Soundtrack
from hayrick.media.haystack import Prepared
from hayrick.media.layout import Layout, LayoutEngine, Placer
from hayrick.media.ledger import ABSENT, ROLES, columns_of, ledger_layout, word_list_sentence
from hayrick.media.video.ledger_place import HOW_A_NAME_IS_SHOWN, PicturePlacer
from hayrick.media.video.place import Overlays, VideoLayoutEngine, VideoPlacer
from hayrick.media.vocabulary import Vocabulary
from hayrick.recipe import LEDGER, SCENE, Recipe
from hayrick.spec import LayoutRequest

_NEEDLE_PROMPT = (
    "Watch the video and listen to its sound carefully, and answer the question.{context}{question}"
)
_HEARD_AROUND = 3 * SAMPLE_RATE
_MARGIN = 3 * SAMPLE_RATE // 20
"""The least silence between a spoken name and a change of picture."""


def _ledger_prompt() -> str:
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


class AudiovisualLayoutEngine(LayoutEngine):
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
        self.shared_prompts = {SCENE: _scene_prompt(given), LEDGER: _ledger_prompt()}
        self.preparation = self._video.preparation | self._audio.preparation
        self.inputs = [self._video.inputs, self._audio.inputs]

    def vocabulary(self, needle: str) -> Vocabulary:
        return self._words.vocabulary(needle)

    def smallest_length(self, request: LayoutRequest) -> int:
        _, seconds = _clips_and_seconds(request, self._speaker, self._video.hold)
        to_show = self._video.smallest_length(request) if self._is_shown else 1
        return max(to_show, sum(seconds) + len(seconds))

    def placer(self, haystack: Prepared, cache: Path, workers: Workers) -> Placer:
        if not haystack.size:
            return SplitLedgerPlacer(self._video.ledger_placer(cache), SpeechPlacer(self._audio.clips))
        frames = self._video.footage_placer(haystack.size // SAMPLE_RATE, cache)
        return FilmPlacer(haystack, frames, self._speaker, is_shown=self._is_shown)


def _clips_and_seconds(
    request: LayoutRequest, speaker: Speaker | None, hold: int
) -> tuple[list[list[Clip]], list[int]]:
    """What says each statement, and how long it stays."""
    if speaker is None:
        return [[] for _ in request.statements], [hold] * len(request.statements)
    spoken = speaker.in_one_voice(request) if request.cutting.is_shared else speaker.in_any_voices(request)
    return spoken, [max(hold, -(-spoken_size(clips) // SAMPLE_RATE)) for clips in spoken]


class FilmPlacer(Placer):
    """A statement takes whole seconds, and the film runs on beneath it."""

    def __init__(
        self, film: Haystack, frames: VideoPlacer, speaker: Speaker | None, *, is_shown: bool
    ) -> None:
        super().__init__(frames.source_length)
        self._sound, self._frames, self._speaker = Soundtrack(film), frames, speaker
        self._is_shown = is_shown

    def place(self, request: LayoutRequest) -> Layout:
        spoken, seconds = _clips_and_seconds(request, self._speaker, self._frames.hold)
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
        return Layout(
            tuple(self._with_sound(seen.pieces, iter(spoken))),
            statements,
            [ending._replace(haystack=ending.haystack * SAMPLE_RATE) for ending in seen.endings],
            [*seen.stored, *stored_clips(spoken)],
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


class SplitLedgerPlacer(Placer):
    """One name of each statement is pictured while the other is spoken."""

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
        return ledger_layout(request, positions, sizes, int(sizes.sum()), int(seconds.sum()), banks, columns)
