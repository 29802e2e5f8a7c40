"""Laying a context into speech: each statement is inserted at a pause, so that nothing is talked over."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cached_property
from pathlib import Path

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

from hayrick._util.strings import fill
from hayrick._util.workers import Workers
from hayrick.case import Piece, StoredNeedle
from hayrick.errors import HayrickError
from hayrick.media.audio import SAMPLE_RATE, SECONDS, UNIT_GAIN
from hayrick.media.audio.clips import BUNDLED, Clip, Clips, Utterance
from hayrick.media.audio.ledger_place import SpeechPlacer, ledger_prompt
from hayrick.media.audio.level_index import (
    FRAME,
    FULL_SCALE,
    SILENT,
    Levels,
    frame_levels,
    level_index,
    mean_level,
    speaking_level,
)
from hayrick.media.audio.levels import PAUSE_SAMPLES, matching_gain, quietest_spot
from hayrick.media.audio.prepare import PREPARATION
from hayrick.media.audio.render import Samples, span_samples
from hayrick.media.haystack import Prepared
from hayrick.media.layout import Layout, LayoutEngine, Placer, placed, plain_endings
from hayrick.media.lengths import source_window
from hayrick.media.vocabulary import Vocabulary
from hayrick.recipe import LEDGER, SCENE, Recipe
from hayrick.spec import LayoutRequest, Wording

WORDING = Wording(
    needle="The secret keyword is {value}",
    link="The secret keyword for {key} is the same as for {value}",
    noun="secret keyword",
    subject='secret keyword for "{key}"',
    prompt="Listen to the audio carefully and answer the question that comes after the audio input."
    "{context}{question}",
)
PAPER_WORDING = replace(
    WORDING,
    question="In the audio above, someone says 'The secret keyword is X'. What is the secret keyword?",
)
SCENE_PROMPT = (
    "The recording below has short statements scattered through it, all spoken by one voice. "
    "The question at the end is about those statements, not about the rest of the recording.\n\n"
    "{context}\n\nQuestion: {question}"
)

# In samples
_REACH = SAMPLE_RATE
_HEARD_AROUND = 5 * SAMPLE_RATE
_MARGIN = SAMPLE_RATE // 5

_LEAST_HAYSTACK_SECONDS = 10

# In frames
_SECOND = SAMPLE_RATE // FRAME
_HALF_PAUSE = 3
_TONE = 10
_SURROUNDINGS = 5 * _SECOND

# In decibels
_TONE_UNDER_SPEECH = 25
_FAINTEST_SPEECH = FULL_SCALE - 55
_LEVEL_IN_SILENCE = FULL_SCALE - 30


class AudioLayoutEngine(LayoutEngine):
    wording = WORDING
    paper_wording = PAPER_WORDING
    keyed_needle = "The secret keyword for {key} is {value}"
    preparation = PREPARATION

    def __init__(self, recipe: Recipe) -> None:
        self.shared_prompts = {SCENE: SCENE_PROMPT, LEDGER: ledger_prompt()}
        self._recipe = recipe
        folder = recipe.locate(recipe.options["clips"]) if recipe.options["clips"] else BUNDLED
        self.clips = Clips(folder, for_scenes=recipe.has_scenes, for_ledgers=bool(recipe.loads))
        self.inputs = self.clips.fingerprint
        self.speaker = Speaker(self.clips)

    def vocabulary(self, needle: str) -> Vocabulary:
        if not (words := self.clips.values(needle)):
            raise self.clips.cannot_say(fill(needle, key="…", value="…"))
        return Vocabulary(words, words)

    def smallest_length(self, request: LayoutRequest) -> int:
        spoken = sum(len(utterance.sound) for utterance in self.speaker.utterances(request))
        return -(-spoken // SAMPLE_RATE) + max(1, len(request.statements))

    def placer(self, haystack: Prepared, cache: Path, workers: Workers) -> Placer:
        if not haystack.size:
            return SpeechPlacer(self.clips)
        return AudioPlacer(haystack, self.speaker, self._recipe, cache, workers)


class Speaker:
    """Chooses the clips that say a statement, and their loudness."""

    def __init__(self, clips: Clips) -> None:
        self._clips = clips
        self._clip_measures: dict[str, tuple[Levels, int]] = {}

    def in_one_voice(self, request: LayoutRequest) -> list[list[Clip]]:
        """The clips of each statement, all in one voice."""
        voices = self._clips.voices(request.statements[0].text)
        for statement in request.statements:
            if not (voices := [voice for voice in self._clips.voices(statement.text) if voice in voices]):
                raise self._clips.cannot_say(statement.text)
        voice = request.rng.choice(voices, "voice")
        return [self._clips.parts(statement.text, voice) for statement in request.statements]

    def in_any_voices(self, request: LayoutRequest) -> list[list[Clip]]:
        """The clips of each statement, in a voice drawn for it."""
        return [self._clips.parts(text, voice) for text, voice in self._drawn_voices(request)]

    def utterances(self, request: LayoutRequest) -> list[Utterance]:
        """Each statement as a single clip, in a voice drawn for it."""
        return [self._clips.speak(text, voice) for text, voice in self._drawn_voices(request)]

    def _drawn_voices(self, request: LayoutRequest) -> Iterator[tuple[str, Path]]:
        for number, statement in enumerate(request.statements):
            if not (voices := self._clips.voices(statement.text)):
                raise self._clips.cannot_say(statement.text)
            yield statement.text, request.rng.choice(voices, "voice", number)

    def level_and_gain(self, clips: Sequence[Clip], surroundings: Levels) -> tuple[int, int]:
        """As loud as the speech around, short of clipping."""
        for clip in clips:
            if clip.stored.id not in self._clip_measures:
                peak = int(np.abs(clip.sound.astype(np.int32)).max())
                self._clip_measures[clip.stored.id] = frame_levels(clip.sound), peak
        levels, peaks = zip(*(self._clip_measures[clip.stored.id] for clip in clips), strict=True)
        own, wanted = speaking_level(np.concatenate(levels)), speaking_level(surroundings)
        rise = (wanted if wanted >= _FAINTEST_SPEECH else _LEVEL_IN_SILENCE) - own
        while _gain(rise) * max(peaks) > 32767 * UNIT_GAIN:
            rise -= 1
        return own + rise, _gain(rise)


class AudioPlacer(Placer):
    def __init__(
        self, haystack: Prepared, speaker: Speaker, recipe: Recipe, cache: Path, workers: Workers
    ) -> None:
        super().__init__(haystack.size / SAMPLE_RATE)
        self._haystack, self._size, self._speaker = haystack, haystack.size, speaker
        self._recipe, self._cache, self._workers = recipe, cache, workers

    def place(self, request: LayoutRequest) -> Layout:
        return self._place_shared(request) if request.cutting.is_shared else self._place_alone(request)

    @cached_property
    def _levels(self) -> Levels:
        """Of all the sound that shared contexts may lie in."""
        longest = self._recipe.longest
        if self._size < (window := _window(longest)) and not self._recipe.options["loop"]:
            raise HayrickError(
                f"the source has {SECONDS.in_words(self._size // SAMPLE_RATE)} of sound, and contexts of "
                f"{SECONDS.in_words(longest)} need {SECONDS.in_words(-(-window // SAMPLE_RATE))}, so that each "
                "starts at its own place and never loops: add recordings, or for a demonstration set `loop = true`"
            )
        return level_index(self._haystack, window, self._cache, self._workers)

    def _place_alone(self, request: LayoutRequest) -> Layout:
        start, pieces, statements = request.start, [Piece("text", text=request.before)], []
        utterances = self._speaker.utterances(request)
        room = request.length * SAMPLE_RATE - sum(len(spoken.sound) for spoken in utterances)
        done = inserted = 0

        def fill_to(end: int) -> None:
            if end > done:
                pieces.append(Piece("haystack", (start + done) % self._haystack.size, end - done))

        def heard(around: int, reach: int) -> tuple[int, Samples]:
            low, high = max(0, around - reach), min(room, around + reach)
            return low, np.concatenate(list(span_samples(self._haystack, start + low, high - low)))

        for needle, (stored, sound, level) in zip(request.statements, utterances, strict=True):
            cut = round(needle.depth * room / 100)
            if 0 < needle.depth < 100:
                low, nearby = heard(cut, _REACH + PAUSE_SAMPLES // 2)
                cut = low + quietest_spot(
                    nearby, cut - low, max(done, cut - _REACH) - low, cut + _REACH - low
                )
            fill_to(cut)
            gain = matching_gain(sound, level, heard(cut, _HEARD_AROUND)[1])
            pieces.append(Piece("needle", size=len(sound), text=needle.text, needle=stored.id, gain=gain))
            statements.append(placed(needle, cut + inserted, len(sound), cut))
            done, inserted = cut, inserted + len(sound)
        fill_to(room)
        clips = [each.stored for each in utterances]
        return Layout(tuple(pieces), tuple(statements), plain_endings(request, room), clips)

    def _place_shared(self, request: LayoutRequest) -> Layout:
        """One voice says every statement, over room tone from nearby."""
        window_levels = self._levels
        spoken = self._speaker.in_one_voice(request)
        sizes = [spoken_size(clips) for clips in spoken]
        room = request.length * SAMPLE_RATE - sum(sizes)
        if room < _LEAST_HAYSTACK_SECONDS * SAMPLE_RATE:
            raise HayrickError(
                f"length {SECONDS.in_words(request.length)} is too small for the {len(sizes):,} statements of a "
                f"scene, which take {SECONDS.in_words(sum(sizes) // SAMPLE_RATE)} to say and need "
                f"{_LEAST_HAYSTACK_SECONDS}s of haystack: give a longer one, or smaller settings"
            )
        first = self._start(request)
        levels = window_levels[first : first + room // FRAME]

        def span(frame: int, size: int) -> tuple[int, int]:
            return (first + frame) * FRAME % self._size, size

        pieces, statements = [Piece("text", text=request.before)], []
        done = inserted = 0
        for statement, clips, size in zip(request.statements, spoken, sizes, strict=True):
            cut = _pause(levels, round(statement.depth * len(levels) / 100), done)
            if cut > done:
                pieces.append(Piece("haystack", *span(done, (cut - done) * FRAME)))
            level, gain = self._speaker.level_and_gain(
                clips, levels[max(0, cut - _SURROUNDINGS) : cut + _SURROUNDINGS]
            )
            if (tone := _room_tone(levels, cut)) is None:
                at = SECONDS.in_words(first * FRAME % self._size // SAMPLE_RATE)
                raise HayrickError(f"the source is silent for a whole context from {at}: remove that silence")
            # Where nobody pauses, the quietest stretch is speech, which must not drown the statement.
            quiet = gain_under_speech(mean_level(levels[tone : tone + _TONE]), level)
            pieces.append(Piece("tone", *span(tone, _TONE * FRAME), gain=quiet))
            names = " ".join(clip.stored.id for clip in clips)
            pieces.append(Piece("needle", size=size, text=statement.text, needle=names, gain=gain))
            statements.append(placed(statement, cut * FRAME + inserted, size, cut * FRAME))
            done, inserted = cut, inserted + size
        pieces.append(Piece("haystack", *span(done, room - done * FRAME)))
        return Layout(tuple(pieces), tuple(statements), plain_endings(request, room), stored_clips(spoken))

    def _start(self, request: LayoutRequest) -> int:
        """A frame that has the whole length after it in the window, and at which no other context starts."""
        usable = (_window(request.length) - request.length * SAMPLE_RATE) // FRAME
        drawn = request.rng.below(usable, "start")
        if (first := self.take_start(drawn, usable, lambda frame: frame * FRAME % self._size)) is not None:
            return first
        raise HayrickError(
            "the source is too short for each context to start at its own place: add recordings, or ask for "
            "fewer scenes"
        )


def _room_tone(levels: Levels, cut: int) -> int | None:
    """The start of the quietest stretch nearby that has no digital silence, or else of one further off."""
    reach = _SURROUNDINGS
    while reach < 2 * len(levels):
        low = max(0, cut - reach)
        stretches = sliding_window_view(levels[low : cut + reach], _TONE)
        if len(usable := np.flatnonzero(stretches.min(axis=1) > SILENT)):
            return _least(stretches.max(axis=1)[usable], low + usable, cut)
        reach *= 2
    return None


def _pause(levels: Levels, wanted: int, earliest: int) -> int:
    """The middle of the quietest stretch within a second of `wanted`. Statements may share one."""
    low = max(earliest, wanted - _SECOND, _HALF_PAUSE)
    high = min(wanted + _SECOND, len(levels) - _HALF_PAUSE)
    stretches = sliding_window_view(levels[low - _HALF_PAUSE : high + _HALF_PAUSE], 2 * _HALF_PAUSE)
    return _least(stretches.max(axis=1), np.arange(low, high + 1), wanted)


def _least(levels: Levels, places: NDArray[np.intp], wanted: int) -> int:
    """The place with the lowest level; of equals, the nearest to `wanted`."""
    quietest = places[levels == levels.min()]
    return int(quietest[np.abs(quietest - wanted).argmin()])


def gain_under_speech(level: int, speech: int) -> int:
    """For other sound that is heard while a statement is spoken."""
    return _gain(-max(0, level - (speech - _TONE_UNDER_SPEECH)))


def _gain(decibels: int) -> int:
    return max(1, round(UNIT_GAIN * float(10 ** (decibels / 20))))


def _window(length: int) -> int:
    return source_window(length * SAMPLE_RATE, 3600 * SAMPLE_RATE)


def spoken_size(clips: Sequence[Clip]) -> int:
    return sum(len(clip.sound) for clip in clips) + 2 * _MARGIN


def stored_clips(spoken: Sequence[Sequence[Clip]]) -> list[StoredNeedle]:
    """Each once, however many statements use it."""
    return list({clip.stored.id: clip.stored for clips in spoken for clip in clips}.values())
