"""Laying a context into video: each statement is a banner, a caption or a card, on frames of its own."""

from collections.abc import Sequence
from functools import lru_cache
from itertools import accumulate
from pathlib import Path

from hayrick._util.hashing import HashedFile
from hayrick._util.strings import fill
from hayrick._util.workers import Workers
from hayrick.bundled import SIGNS, ledger_bank
from hayrick.case import Piece, StoredNeedle
from hayrick.errors import HayrickError
from hayrick.media.haystack import Prepared
from hayrick.media.layout import Layout, LayoutEngine, Placer, placed, plain_endings
from hayrick.media.ledger import Bank, word_list_sentence
from hayrick.media.lengths import duration
from hayrick.media.video import frame_window
from hayrick.media.video.banner import Banner
from hayrick.media.video.caption import CaptionStyle
from hayrick.media.video.cards import card_size, picture_ids, picture_side
from hayrick.media.video.ledger_place import PicturePlacer, ledger_prompt, picture_bank
from hayrick.media.video.prepare import preparation
from hayrick.media.vocabulary import Vocabulary, word_list
from hayrick.recipe import LEDGER, SCENE, Options, Recipe
from hayrick.spec import LayoutRequest, Statement, Wording

WORDING = Wording(
    needle='The secret word is "{value}"',
    link='The secret word for "{key}" is the same as for "{value}"',
    noun="secret word",
    subject='secret word for "{key}"',
    prompt="Look through each frame in the video carefully and answer the question.{context}{question}",
)

_drawn = lru_cache(maxsize=1024)(Banner.drawn)


Overlays = tuple[Sequence[tuple[str | None, int | None]], Sequence[StoredNeedle]]
"""For each statement, what to draw and its top; and what a set must store to draw them."""


def _how_cards_are_read() -> str:
    meanings = " ".join(
        f'With {sign.description}, it means "{fill(sentence, key="X", value="Y")}"'
        for sentence, sign in SIGNS.items()
    )
    return (
        "From left to right, a card has a name X, a sign in the middle, and a name Y. "
        f"A name has one word for each of its pictures. {meanings} {word_list_sentence()}"
    )


def _scene_prompt(recipe: Recipe) -> str:
    form = "a card of pictures" if recipe.is_pictured else "a caption"
    hold = recipe.options["hold_frames"] or 1
    stay = "on a frame of its own" if hold == 1 else f"that stays for {hold} frames and counts once"
    how = f"{_how_cards_are_read()} " if recipe.is_pictured else ""
    return (
        f"The video below has short statements scattered through it, each {form} {stay}. {how}"
        "The question at the end is about those statements, not about the rest of the video.\n\n"
        "{context}\n\nQuestion: {question}"
    )


class VideoLayoutEngine(LayoutEngine):
    wording = paper_wording = WORDING
    keyed_needle = 'The secret word for "{key}" is "{value}"'

    def __init__(self, recipe: Recipe, *, shows_statements: bool = True) -> None:
        self.preparation = preparation(recipe)
        file = recipe.locate(recipe.options["font"]) if recipe.options.get("font") else None
        font = HashedFile.of(file) if file else None
        self.shared_prompts = {SCENE: _scene_prompt(recipe), LEDGER: ledger_prompt()}
        self.inputs = [
            self.preparation,
            ledger_bank() if recipe.loads or recipe.is_pictured else word_list("words"),
            font and font.sha256,
        ]
        self._options, self._font, self._is_pictured = recipe.options, font, recipe.is_pictured
        self.hold: int = recipe.options["hold_frames"] or 1
        # A bad frame size or font is said before hours of film are prepared.
        if recipe.is_pictured:
            picture_side(recipe.options["frame_size"])
        elif shows_statements and recipe.has_scenes and not recipe.loads:
            CaptionStyle.fitting([], recipe.options["frame_size"], font).drawn(["The"])

    def vocabulary(self, needle: str) -> Vocabulary:
        return Vocabulary(word_list("words"), word_list("words"))

    def smallest_length(self, request: LayoutRequest) -> int:
        for needle in request.statements:
            _drawn(Banner(needle.text, self._options["frame_size"], self._font))
        return max(1, (self.hold + 1) * len(request.statements))

    def placer(self, haystack: Prepared, cache: Path, workers: Workers) -> Placer:
        return self.footage_placer(haystack.size, cache) if haystack.size else self.ledger_placer(cache)

    def footage_placer(self, frames: int, cache: Path) -> "VideoPlacer":
        signs = {sign.word: sign.code_point for sign in SIGNS.values()}
        bank = picture_bank({**ledger_bank(), **signs}, cache) if self._is_pictured else None
        return VideoPlacer(frames, self._options, self._font, bank)

    def ledger_placer(self, cache: Path) -> PicturePlacer:
        return PicturePlacer(self._options["frame_size"], cache)


def caption_positions(statements: Sequence[Statement], sizes: Sequence[int], length: int) -> list[int]:
    """Depth is counted in the frames that have no statement, so no two meet and their order holds."""
    plain_frames = length - sum(sizes)
    if plain_frames < 1:
        taken = "a frame each" if sum(sizes) == len(sizes) else f"{sum(sizes):,} frames in all"
        raise HayrickError(
            f"length {length:,} is too small for the {len(statements):,} statements of a scene, which take "
            f"{taken}: give a longer one, or smaller settings"
        )
    return [
        round(each.depth * plain_frames / 100) + earlier
        for each, earlier in zip(statements, accumulate(sizes, initial=0), strict=False)
    ]


class VideoPlacer(Placer):
    def __init__(self, frames: int, options: Options, font: HashedFile | None, pictures: Bank | None) -> None:
        super().__init__(frames)
        self._frames, self._options, self._font = frames, options, font
        self.hold: int = options["hold_frames"] or 1
        self._pictures = pictures

    def place(self, request: LayoutRequest) -> Layout:
        return self.lay_out(request, [self.hold] * len(request.statements), self.overlays(request))

    def lay_out(self, request: LayoutRequest, sizes: Sequence[int], overlays: Overlays) -> Layout:
        """Each statement takes so many frames, and the footage runs on beneath it."""
        positions = caption_positions(request.statements, sizes, request.length)
        start = self._own_start(request) if request.cutting.is_shared else request.start
        pieces, statements = [Piece("text", text=request.before)], []
        (drawn, stored), done, taken = overlays, 0, 0

        def fill_to(end: int) -> None:
            if end > done:
                pieces.append(Piece("haystack", (start + done) % self._frames, end - done))

        for statement, position, size, (overlay, top) in zip(
            request.statements, positions, sizes, drawn, strict=True
        ):
            fill_to(position)
            pieces.append(
                Piece("needle", (start + position) % self._frames, size, statement.text, overlay, top=top)
            )
            statements.append(placed(statement, position, size, position - taken))
            done, taken = position + size, taken + size
        fill_to(request.length)
        return Layout(
            tuple(pieces), tuple(statements), plain_endings(request, request.length - taken), stored
        )

    def overlays(self, request: LayoutRequest) -> Overlays:
        if self._pictures:
            return self._cards(request, self._pictures)
        texts = [statement.text for statement in request.statements]
        return self._captions(texts) if request.cutting.is_shared else self._banners(texts, request)

    def _cards(self, request: LayoutRequest, bank: Bank) -> Overlays:
        frame_size = self._options["frame_size"]
        tops = frame_size[1] - card_size(picture_side(frame_size), 1)[1] + 1
        return [
            (picture_ids(bank.id, statement), request.rng.below(tops, "card", number))
            for number, statement in enumerate(request.statements)
        ], bank.stored

    def _captions(self, texts: list[str]) -> Overlays:
        style = CaptionStyle.fitting(texts, self._options["frame_size"], self._font)
        return [(style.id, style.top)] * len(texts), style.drawn(texts)

    def _banners(self, texts: list[str], request: LayoutRequest) -> Overlays:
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
