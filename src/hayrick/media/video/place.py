"""Laying a context into video: each statement is a banner or a caption on a frame of its own."""

from collections.abc import Mapping, Sequence
from functools import lru_cache
from pathlib import Path

from hayrick._util.hashing import HashedFile
from hayrick._util.workers import Workers
from hayrick.bundled import ledger_bank
from hayrick.case import Piece, StoredNeedle
from hayrick.errors import HayrickError
from hayrick.media.haystack import Prepared
from hayrick.media.layout import Layout, Placer, placed, plain_endings
from hayrick.media.lengths import duration
from hayrick.media.video import frame_window
from hayrick.media.video.banner import Banner
from hayrick.media.video.caption import CaptionStyle
from hayrick.media.video.ledger_place import PicturePlacer, ledger_prompt
from hayrick.media.video.prepare import preparation
from hayrick.media.vocabulary import Vocabulary, word_list
from hayrick.recipe import LEDGER, SCENE, Options, Recipe
from hayrick.spec import LayoutRequest, Statement, Wording

SCENE_PROMPT = (
    "The video below has short statements scattered through it, each a caption on a frame of its own. "
    "The question at the end is about those statements, not about the rest of the video.\n\n"
    "{context}\n\nQuestion: {question}"
)
WORDING = Wording(
    needle='The secret word is "{value}"',
    link='The secret word for "{key}" is the same as for "{value}"',
    noun="secret word",
    subject='secret word for "{key}"',
    prompt="Look through each frame in the video carefully and answer the question.{context}{question}",
)

_drawn = lru_cache(maxsize=1024)(Banner.drawn)


class VideoLayoutEngine:
    wording = paper_wording = WORDING
    keyed_needle = 'The secret word for "{key}" is "{value}"'
    tokenizer_record = None

    def __init__(self, recipe: Recipe) -> None:
        self.preparation = preparation(recipe)
        self.attachments: dict[str, Path] = {}
        file = recipe.locate(recipe.options["font"]) if recipe.options.get("font") else None
        font = HashedFile.of(file) if file else None
        self.shared_prompts: Mapping[str, str] = {SCENE: SCENE_PROMPT, LEDGER: ledger_prompt()}
        self.inputs = [
            self.preparation,
            ledger_bank() if recipe.loads else word_list("words"),
            font and font.sha256,
        ]
        self._options, self._font = recipe.options, font
        # A bad frame size or font is said before hours of film are prepared.
        if recipe.has_scenes and not recipe.loads:
            CaptionStyle.fitting([], recipe.options["frame_size"], font).drawn(["The"])

    def vocabulary(self, needle: str) -> Vocabulary:
        return Vocabulary(word_list("words"), word_list("words"))

    def smallest_length(self, request: LayoutRequest) -> int:
        for needle in request.statements:
            _drawn(Banner(needle.text, self._options["frame_size"], self._font))
        return max(1, 2 * len(request.statements))

    def placer(self, haystack: Prepared, cache: Path, workers: Workers) -> Placer:
        return (
            VideoPlacer(haystack.size, self._options, self._font)
            if haystack.size
            else self.ledger_placer(cache)
        )

    def ledger_placer(self, cache: Path) -> PicturePlacer:
        return PicturePlacer(self._options["frame_size"], cache)


def caption_positions(statements: Sequence[Statement], length: int) -> list[int]:
    """Depth is counted in the frames that have no caption, so no two statements meet and their order holds."""
    plain_frames = length - len(statements)
    if plain_frames < 1:
        raise HayrickError(
            f"length {length:,} is too small for the {len(statements):,} statements of a scene, which take a "
            "frame each: give a longer one, or smaller settings"
        )
    return [round(each.depth * plain_frames / 100) + earlier for earlier, each in enumerate(statements)]


class VideoPlacer(Placer):
    def __init__(self, frames: int, options: Options, font: HashedFile | None) -> None:
        super().__init__(frames)
        self._frames, self._options, self._font = frames, options, font

    def place(self, request: LayoutRequest) -> Layout:
        positions = caption_positions(request.statements, request.length)
        statements = tuple(
            placed(statement, position, 1, position - earlier)
            for earlier, (statement, position) in enumerate(zip(request.statements, positions, strict=True))
        )
        texts = [statement.text for statement in statements]
        if request.cutting.is_shared:
            start, (overlays, stored) = self._own_start(request), self._captions(texts)
        else:
            start, (overlays, stored) = request.start, self._banners(texts, request)
        pieces, done = [Piece("text", text=request.before)], 0

        def fill_to(end: int) -> None:
            if end > done:
                pieces.append(Piece("haystack", (start + done) % self._frames, end - done))

        for text, position, (overlay, top) in zip(texts, positions, overlays, strict=True):
            fill_to(position)
            pieces.append(Piece("needle", (start + position) % self._frames, 1, text, overlay, top=top))
            done = position + 1
        fill_to(request.length)
        return Layout(tuple(pieces), statements, plain_endings(request, request.length - len(texts)), stored)

    def _captions(self, texts: list[str]) -> tuple[list[tuple[str, int]], Sequence[StoredNeedle]]:
        """For each text, what to draw and its top; and what a set must store to draw them."""
        style = CaptionStyle.fitting(texts, self._options["frame_size"], self._font)
        return [(style.id, style.top)] * len(texts), style.drawn(texts)

    def _banners(
        self, texts: list[str], request: LayoutRequest
    ) -> tuple[list[tuple[str, int]], Sequence[StoredNeedle]]:
        overlays, stored = [], []
        for number, text in enumerate(texts):
            banner = Banner(text, self._options["frame_size"], self._font)
            stored.append(_drawn(banner))
            # At an edge: with footage on both sides, OCR can take the whole frame for one photograph.
            top = request.rng.choice((0, banner.frame_size[1] - banner.height), "banner", number)
            overlays.append((stored[-1].id, top))
        return overlays, stored

    def _own_start(self, request: LayoutRequest) -> int:
        """Drawn from the window, not from the source, so that a build with less of the source has the same."""
        window = frame_window(request.length, self._options)
        if self._frames < window and not self._options["loop"]:
            raise HayrickError(
                f"the source has {self._in_words(self._frames)}, and contexts of {request.length:,} that "
                f"never loop are drawn from the first {self._in_words(window)}: use more film, or set "
                "`loop = true` for a demonstration"
            )
        usable = window - request.length + 1
        if (start := self.take_start(request.rng.below(usable, "start"), usable)) is None:
            raise HayrickError(
                f"too many contexts for each to start at its own place in the source's first "
                f"{self._in_words(window)}: use fewer scenes or lengths"
            )
        return start

    def _in_words(self, frames: int) -> str:
        return f"{frames:,} frames ({duration(frames / self._options['fps'])})"
