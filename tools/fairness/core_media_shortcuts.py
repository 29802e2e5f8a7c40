"""Ways to answer in video and audio from the statements' places, sizes and sound, on many scenes.

Every statement is taken to be found, to the frame or the sample, which no search could better. A shortcut then picks
one statement, and has it read out. Nothing is rendered.
"""

import io
import random
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import cache, cached_property
from itertools import groupby
from pathlib import Path
from statistics import fmean
from typing import NamedTuple

import numpy as np
from PIL import Image

from fairness import core_shortcuts
from fairness.core_view import Reading, View
from fairness.measuring import Choices, Reply, Scores, Trials
from fairness.sets import BUILDERS, scene_variant
from hayrick import HaystackSet
from hayrick.builder.recipe_file import load_recipe
from hayrick.case import CaseRecord
from hayrick.media.audio.clips import BUNDLED, Clips
from hayrick.media.audio.render import decode_flac
from hayrick.media.video.caption import CaptionStyle
from hayrick.media.video.place import caption_positions
from hayrick.store.reader import StoredSet
from hayrick.tasks import lookup, nth, scene, swap, tally, walk
from hayrick.tasks.scene_task import descriptions

VIDEO = load_recipe(BUILDERS / "core" / "video.toml")
AUDIO = load_recipe(BUILDERS / "core" / "audio.toml")
SEEDS = (1, 2)

_STYLE = CaptionStyle.fitting([], VIDEO.options["frame_size"], None)
_FORM_OF_TASK = {
    "lookup": lookup.ENTRY,
    "indirect": lookup.ENTRY,
    "nth": nth.SAYING,
    "swap": swap.HOLDING,
    "walk": walk.EDGE,
    "tally": tally.VISIT,
}
_WORD_OF = {description: word for word, description in descriptions().items()}
_SPECTRUM_SIZE = 64


class Caption(NamedTuple):
    key: str
    value: str
    gap: int
    """The frames since the last caption."""
    width: int


class Clip(NamedTuple):
    key: str
    value: str
    gap: int
    """The haystack since the last statement."""
    samples: int
    """Of its words, without the margins."""
    gain: int
    oddness: float
    """How far its spectrum is from the mean of the scene's statements."""


@dataclass
class Noticed:
    """A question, with the view of a transcript of its scene."""

    view: View

    @cached_property
    def subject(self) -> str:
        """A described key is taken to be known."""
        return _WORD_OF.get(self.view.subject.strip("[]"), self.view.subject)

    def replies(self, statements: Sequence[Caption | Clip]) -> list[Reply]:
        """What each statement would suggest. In `walk`, its paths are even followed to their ends."""
        if self.view.task == "walk":
            return [self._ends.get(statement.key, frozenset()) for statement in statements]
        return [statement.value for statement in statements]

    @cached_property
    def _ends(self) -> dict[str, frozenset[str]]:
        return core_shortcuts.ends_by_start(self.view)


def _views(
    texts: list[str], questions: list[str], dice: random.Random, places: Sequence[float] = ()
) -> list[View]:
    transcript = "".join(f"{text}\n" for text in texts)
    prompts = [transcript + question for question in questions]
    reading = Reading(prompts, places)
    return [View(prompt, reading, dice) for prompt in prompts]


# ---- Video ----


@dataclass
class Glance(Noticed):
    captions: list[Caption]

    @cached_property
    def fitting_widths(self) -> list[int]:
        """Of the captions that are exactly as wide as some statement about the subject would be."""
        if self.view.task == "tally":
            texts = (tally.VISIT.write(key=word, value=self.subject) for word in descriptions())
        else:
            form = _FORM_OF_TASK[self.view.task]
            texts = (form.write(key=self.subject, value=word) for word in descriptions())
        possible = set(map(width_of, texts))
        return [caption.width for caption in self.captions if caption.width in possible]


@cache
def width_of(text: str) -> int:
    """In pixels."""
    if " " in text:
        return sum(map(width_of, text.split()))
    return Image.open(io.BytesIO(_STYLE.drawn([text])[-1].data)).width


def by_caption_order(glance: Glance) -> Choices:
    return Choices(glance.replies(glance.captions))


def by_isolation(glance: Glance) -> Choices:
    return Choices(glance.replies(sorted(glance.captions, key=lambda caption: caption.gap)))


def by_width(glance: Glance) -> Choices:
    """Ranked by width, tuned for how wide the subject's name is."""
    ranked = sorted(glance.captions, key=lambda caption: caption.width)
    return Choices(glance.replies(ranked), width_of(glance.subject) // 16)


def by_expected_width(glance: Glance) -> Choices:
    """Nearest first to the mean width of a statement about the subject, of those that could be one."""
    fitting = set(glance.fitting_widths)
    mean = fmean(fitting or [0])
    ranked = sorted(glance.captions, key=lambda each: (each.width not in fitting, abs(each.width - mean)))
    return Choices(glance.replies(ranked))


def none_by_widths(glance: Glance) -> Choices:
    return Choices(["none", *by_expected_width(glance).replies], len(glance.fitting_widths) // 4)


def by_repeated_widths(glance: Glance) -> Choices:
    """A visit that is made twice has the same width twice."""
    repeats = sum(count - 1 for count in Counter(glance.fitting_widths).values())
    return Choices(core_shortcuts.plausible(glance.view), repeats // 3)


def _on_transcript(shortcut: core_shortcuts.Shortcut) -> Callable[[Glance], Choices]:
    """One of text's shortcuts by place, which reads some statements. Frames move the places a little."""
    return lambda glance: shortcut(glance.view)


_ONE_CAPTION = {
    "a fixed caption in the order": by_caption_order,
    "the gap before a caption": by_isolation,
    "a caption's rank by width": by_width,
    "the width that the question suggests": by_expected_width,
}
VIDEO_SHORTCUTS: dict[str, dict[str, Callable[[Glance], Choices]]] = {
    "lookup": _ONE_CAPTION | {"*none* by the widths that fit": none_by_widths},
    "indirect": _ONE_CAPTION,
    "nth": _ONE_CAPTION
    | {
        "by depth": _on_transcript(core_shortcuts.by_depth),
        "by depth between first and last mention": _on_transcript(core_shortcuts.between_mentions),
    },
    "swap": _ONE_CAPTION | {"the item nearest a mention": _on_transcript(core_shortcuts.item_near_mention)},
    "walk": _ONE_CAPTION | {"the ends nearest the start": _on_transcript(core_shortcuts.ends_near_mention)},
    "tally": {
        "the widths that repeat": by_repeated_widths,
        "the first visit's place": _on_transcript(core_shortcuts.by_first_place),
        "the visits' spread": _on_transcript(core_shortcuts.by_spread),
    },
}


def video_scores(length: int, scenes: int) -> Scores:
    """On that many scenes of each seed, with the frames and widths that a build gives their captions."""
    one, other = (_video_trials(seed, length, scenes) for seed in SEEDS)
    return one.crossed_with(other)


def _video_trials(seed: int, length: int, scenes: int) -> Trials:
    trials, dice = Trials(), random.Random(seed)
    for number in range(scenes):
        written = scene.write_scene(seed, VIDEO.grids[0].settings, number)
        frames = caption_positions(written.statements, [1] * len(written.statements), length)
        captions = [
            Caption(statement.key, statement.value, int(gap), width_of(statement.text))
            for statement, gap in zip(written.statements, np.diff([-1, *frames]), strict=True)
        ]
        texts, asked = [each.text for each in written.statements], [each.text for each in written.questions]
        views = _views(texts, asked, dice, [frame / length for frame in frames])
        for question, view in zip(written.questions, views, strict=True):
            glance = Glance(view, captions)
            ways = {way: shortcut(glance) for way, shortcut in VIDEO_SHORTCUTS[view.task].items()}
            trials.add(view.task, ways, question.answers)
    return trials


# ---- Audio ----


@dataclass
class Overheard(Noticed):
    clips: list[Clip]
    voice: Path

    @cached_property
    def words_by_samples(self) -> dict[int, list[str]]:
        return _words_by_samples(self.view.task, self.subject, self.voice)

    @cached_property
    def fitting(self) -> list[Clip]:
        """Those that last exactly as long as some statement about the subject would."""
        return [clip for clip in self.clips if clip.samples in self.words_by_samples]

    def replies(self, statements: Sequence[Caption | Clip]) -> list[Reply]:
        if self.view.task == "tally":
            return [str(total) for total in range(10)]
        return ["none"] * (self.view.task == "lookup") + super().replies(statements)


@cache
def _bank() -> Clips:
    return Clips(BUNDLED, for_scenes=True)


def _samples(text: str, voice: Path) -> int:
    return sum(len(part.sound) for part in _bank().parts(text, voice))


@cache
def _words_by_samples(task: str, subject: str, voice: Path) -> dict[int, list[str]]:
    """The bank is public, so the length of each statement that could be made about the subject is known."""
    rest = _samples(_FORM_OF_TASK[task].write(key=subject, value=subject), voice) - _samples(subject, voice)
    words = defaultdict(list)
    for word, samples in _word_samples(voice).items():
        words[rest + samples].append(word)
    return dict(words)


@cache
def _word_samples(voice: Path) -> dict[str, int]:
    return {word: _samples(word, voice) for word in descriptions()}


def ranked_by(field: str) -> Callable[[Overheard], Choices]:
    """For `tally`, which no one statement answers, the clue is the place of the first in that rank."""

    def shortcut(heard: Overheard) -> Choices:
        ranked = sorted(heard.clips, key=lambda clip: getattr(clip, field))
        clue = heard.clips.index(ranked[0]) // 20 if heard.view.task == "tally" else None
        return Choices(heard.replies(ranked), clue)

    return shortcut


def by_clip_order(heard: Overheard) -> Choices:
    """For `nth`, tuned for each rank."""
    rank = nth.QUESTION.read(heard.view.question)["ordinal"] if heard.view.task == "nth" else None
    return Choices(heard.replies(heard.clips), rank)


def by_expected_duration(heard: Overheard) -> Choices:
    """Of the statements that could be about the subject, nearest first to the mean duration of one that is."""
    mean = fmean(heard.words_by_samples)
    ranked = sorted(heard.fitting or heard.clips, key=lambda clip: abs(clip.samples - mean))
    return Choices(heard.replies(ranked), len(heard.fitting) // 4)


def by_exact_duration(heard: Overheard) -> Choices:
    """Of the statements that could be about the subject, first those whose duration the fewest others share."""
    # Most clips are trimmed to 10 ms, but not all.
    counts = Counter(clip.samples % 160 for clip in heard.clips)
    ranked = sorted(heard.fitting or heard.clips, key=lambda clip: counts[clip.samples % 160])
    return Choices(heard.replies(ranked), min(len(heard.fitting), 12))


def by_repeated_durations(heard: Overheard) -> Choices:
    """A visit that is made twice lasts as long twice."""
    repeats = len(heard.fitting) - len({clip.samples for clip in heard.fitting})
    return Choices(heard.replies(heard.clips), (len(heard.fitting) // 8, repeats // 2))


AUDIO_SHORTCUTS: dict[str, Callable[[Overheard], Choices]] = {
    "a fixed place in the order": by_clip_order,
    "the gap before a clip": ranked_by("gap"),
    "a clip's rank by duration": ranked_by("samples"),
    "a clip's rank by gain": ranked_by("gain"),
    "the odd spectrum": ranked_by("oddness"),
    "the duration that the question suggests": by_expected_duration,
    "the rarest duration that fits": by_exact_duration,
    "durations that repeat": by_repeated_durations,
}


def audio_scores(work: Path, speech: Path, scenes: int) -> Scores:
    """On that many scenes of each seed, in the bundled voices."""
    one, other = (_audio_trials(StoredSet(audio_set(work, speech, seed, scenes).path)) for seed in SEEDS)
    return one.crossed_with(other)


def audio_set(work: Path, speech: Path, seed: int, scenes: int) -> HaystackSet:
    """The shortest length of core-audio, with other scenes, on these recordings. It may loop."""
    length = AUDIO.grids[0].lengths[0]
    return scene_variant(
        "core/audio", work, speech, seed, length, scenes, loop=True, languages=None, split=None
    )


def _audio_trials(stored: StoredSet) -> Trials:
    @cache
    def spectrum(name: str) -> np.ndarray:
        sound = decode_flac(stored.needle_data(name))
        frames = sound[: len(sound) // _SPECTRUM_SIZE * _SPECTRUM_SIZE].reshape(-1, _SPECTRUM_SIZE)
        return (np.abs(np.fft.rfft(frames * np.hanning(_SPECTRUM_SIZE))) ** 2).sum(axis=0)

    trials, dice = Trials(), random.Random(0)
    for _, group in groupby(stored.cases(), key=lambda case: case.context_id):
        cases = list(group)
        voice = _voice(cases[0])
        clips = list(_clips(cases[0], voice, spectrum))
        texts = [statement.text for statement in cases[0].in_scene.context.statements]
        for case, view in zip(cases, _views(texts, [case.question for case in cases], dice), strict=True):
            heard = Overheard(view, clips, voice)
            trials.add(case.task, {way: ask(heard) for way, ask in AUDIO_SHORTCUTS.items()}, case.answers)
    return trials


def _voice(case: CaseRecord) -> Path:
    piece = next(piece for piece in case.pieces if piece.kind == "needle")
    voices = _bank().voices(piece.text)
    return next(voice for voice in voices if _bank().parts(piece.text, voice)[0].stored.id in piece.needle)


def _clips(case: CaseRecord, voice: Path, spectrum: Callable[[str], np.ndarray]) -> Iterator[Clip]:
    pieces = [piece for piece in case.pieces if piece.kind == "needle"]
    spectra = np.log([sum(map(spectrum, piece.needle.split())) for piece in pieces])
    spectra -= spectra.mean(axis=1, keepdims=True)
    oddness = np.linalg.norm(spectra - spectra.mean(axis=0), axis=1)
    done = 0
    for statement, piece, odd in zip(case.in_scene.context.statements, pieces, oddness, strict=True):
        gap, done = statement.haystack_before - done, statement.haystack_before
        yield Clip(
            statement.key, statement.value, gap, _samples(statement.text, voice), piece.gain, float(odd)
        )
