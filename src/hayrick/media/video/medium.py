"""Laying out a video case: each needle is a banner over one frame."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import lru_cache, partial
from pathlib import Path

from hayrick.media.medium import Layout, Order, placed
from hayrick.media.prepared import Prepared
from hayrick.media.video.banner import Banner, Font
from hayrick.media.video.prepare import preparation
from hayrick.media.vocabulary import Vocabulary, word_list
from hayrick.model.case import Piece, measured_depth
from hayrick.model.hashing import hash_file
from hayrick.model.recipe import Recipe
from hayrick.model.script import Wording
from hayrick.model.work import Workers

WORDING = Wording(
    needle='The secret word is "{value}"',
    link='The secret word for "{key}" is the same as for "{value}"',
    noun="secret word",
    subject='secret word for "{key}"',
    prompt="Look through each frame in the video carefully and answer the question.{context}{question}",
)

_drawn = lru_cache(maxsize=1024)(Banner.drawn)


class VideoMedium:
    wording = paper_wording = WORDING
    keyed_needle = 'The secret word for "{key}" is "{value}"'
    tokenizer_record = None

    def __init__(self, recipe: Recipe) -> None:
        self.preparation = preparation(recipe)
        self.attachments: dict[str, Path] = {}
        file = recipe.beside(recipe.font) if recipe.font else None
        font = Font(file, hash_file(file)) if file else None
        self._banner = partial(Banner, frame_size=recipe.frame_size, font=font)
        self.inputs = [self.preparation, word_list("words"), font and font.sha256]

    def vocabulary(self, needle: str) -> Vocabulary:
        return Vocabulary(word_list("words"), word_list("words"))

    def smallest_length(self, order: Order) -> int:
        for plant in order.plants:
            _drawn(self._banner(plant.text))
        return max(1, 2 * len(order.plants))

    def placer(self, haystack: Prepared, cache: Path, workers: Workers) -> "VideoPlacer":
        return VideoPlacer(haystack.size, self._banner)


@dataclass(frozen=True)
class VideoPlacer:
    source_length: int
    banner: Callable[[str], Banner]

    def holds(self, value: str) -> bool:
        return False

    def place(self, order: Order, start: int) -> Layout:
        layout = Layout([], [], [])
        plain_frames = order.length - len(order.plants)
        done = 0

        def fill_to(end: int) -> None:
            if end > done:
                layout.pieces.append(Piece("haystack", (start + done) % self.source_length, end - done))

        for earlier, plant in enumerate(order.plants):
            before = round(plant.depth * plain_frames / 100)
            position = before + earlier
            fill_to(position)
            banner = self.banner(plant.text)
            stored = _drawn(banner)
            # At an edge: with footage on both sides, OCR can take the whole frame for one photograph.
            top = order.draw.choice((0, banner.frame_size[1] - banner.height), "banner", earlier)
            under = (start + position) % self.source_length
            layout.pieces.append(Piece("needle", under, 1, plant.text, stored.id, top=top))
            layout.needles.append(placed(plant, position, 1, measured_depth(before, plain_frames - before)))
            layout.stored.append(stored)
            done = position + 1
        fill_to(order.length)
        pieces = [Piece("text", text=order.before), *layout.pieces, Piece("text", text=order.after)]
        return layout._replace(pieces=pieces)


open_medium = VideoMedium
