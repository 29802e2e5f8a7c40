"""Ways to answer in video from where the captions are and how wide, simulated on many scenes.

The captions are taken to be found without a miss, at the frames and widths that a build gives them.
"""

import io
import random
from collections import Counter, defaultdict
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache, cached_property
from statistics import fmean
from typing import NamedTuple

import core_shortcuts
from core_sets import CORE
from core_tuning import Choices, Reply, Trial, crossed_score, trial
from core_view import Reading, View
from PIL import Image

from hayrick.builder.recipe_file import load_recipe
from hayrick.media.video.caption import CaptionStyle
from hayrick.media.video.place import caption_positions
from hayrick.spec import Statement
from hayrick.tasks import lookup, nth, scene, swap, tally, walk
from hayrick.tasks.scene_task import descriptions

RECIPE = load_recipe(CORE / "video.toml")
_STYLE = CaptionStyle.fitting([], RECIPE.options["frame_size"], None)
_FORM_OF_TASK = {
    "lookup": lookup.ENTRY,
    "indirect": lookup.ENTRY,
    "nth": nth.SAYING,
    "swap": swap.HOLDING,
    "walk": walk.EDGE,
}


class Caption(NamedTuple):
    statement: Statement
    frame: int
    width: int


@dataclass
class Glance:
    """A question, with captions of which a shortcut may have one read to it."""

    view: View
    captions: list[Caption]

    @cached_property
    def subject(self) -> str:
        """A described key is taken to be known."""
        named = (word for word, text in descriptions().items() if text == self.view.subject)
        return next(named, self.view.subject)

    def replies(self, captions: list[Caption]) -> list[Reply]:
        """What each caption would suggest. In `walk`, its paths are even followed to their ends."""
        if self.view.task == "walk":
            return [self._ends.get(caption.statement.key, frozenset()) for caption in captions]
        return [caption.statement.value for caption in captions]

    @cached_property
    def _ends(self) -> dict[str, frozenset[str]]:
        edges, asked = self.view.lines(walk.EDGE), self.view.question
        texts, starts = (
            [edge.text for edge in edges],
            {edge.key for edge in edges} - {edge.value for edge in edges},
        )
        questions = {start: asked.replace(f" {self.subject},", f" {start},") for start in starts}
        return {start: frozenset(walk.solve(texts, question)) for start, question in questions.items()}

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


def by_order(glance: Glance) -> Choices:
    return Choices(glance.replies(glance.captions))


def by_isolation(glance: Glance) -> Choices:
    """Ranked by the frames since the last caption."""
    frames = [-1, *(caption.frame for caption in glance.captions)]
    gaps = {caption: caption.frame - frames[number] for number, caption in enumerate(glance.captions)}
    return Choices(glance.replies(sorted(glance.captions, key=gaps.get)))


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
    "a fixed caption in the order": by_order,
    "the gap before a caption": by_isolation,
    "a caption's rank by width": by_width,
    "the width that the question suggests": by_expected_width,
}
SHORTCUTS: dict[str, dict[str, Callable[[Glance], Choices]]] = {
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


def shortcut_scores(length: int, scenes: int) -> dict[str, dict[str, float]]:
    """By task and shortcut, on that many scenes of each of two seeds. Each is tuned on the other seed."""
    one, other = (_trials(seed, length, scenes) for seed in (1, 2))
    return {
        task: {way: crossed_score(one[task, way], other[task, way]) for way in ways}
        for task, ways in SHORTCUTS.items()
    }


def chance_rates() -> dict[str, float]:
    return scene.chance_rates(RECIPE.grids[0].settings)


def _trials(seed: int, length: int, scenes: int) -> dict[tuple[str, str], list[Trial]]:
    trials, dice = defaultdict(list), random.Random(seed)
    for number in range(scenes):
        written = scene.write_scene(seed, RECIPE.grids[0].settings, number)
        frames = caption_positions(written.statements, length)
        captions = [
            Caption(statement, frame, width_of(statement.text))
            for statement, frame in zip(written.statements, frames, strict=True)
        ]
        transcript = "".join(f"{statement.text}\n" for statement in written.statements)
        prompts = [transcript + question.text for question in written.questions]
        reading = _reading_at(prompts, [frame / length for frame in frames])
        for question, prompt in zip(written.questions, prompts, strict=True):
            glance = Glance(View(prompt, reading, dice), captions)
            for way, shortcut in SHORTCUTS[question.task].items():
                trials[question.task, way].append(trial(shortcut(glance), question.answers))
    return trials


def _reading_at(prompts: list[str], places: list[float]) -> Reading:
    """The statements of a transcript, each moved to its place in the video."""
    reading = Reading(prompts)
    moved = {line: line._replace(place=place) for line, place in zip(reading.in_order, places, strict=True)}
    reading.in_order = list(moved.values())
    reading.lines = {form: [moved[line] for line in lines] for form, lines in reading.lines.items()}
    return reading
