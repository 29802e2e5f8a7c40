"""A scene's statement in video: one line of white words on a black box, where a subtitle goes.

A set has tens of thousands of statements but few words. So it stores the empty box and a picture of each word,
and a caption is put together from those, with no font.
"""

import io
import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache
from typing import Self

from PIL import Image, ImageDraw

from hayrick._util.hashing import HashedFile, hash_data
from hayrick.case import StoredNeedle
from hayrick.errors import HayrickError
from hayrick.media.video.fonts import as_png, require_letters, typeface
from hayrick.store.reader import StoredSet

_SMALLEST_TYPE = 16
_LETTER_PERCENT = 53
"""A letter's width as a share of the type size, with some to spare."""
_USUAL_LETTERS = 42
"""No statement with one-word names has more, so all such scenes have one type size."""


@dataclass(frozen=True)
class CaptionStyle:
    """Its sizes follow from the frame and a letter count, not from font metrics, so no library can move them."""

    frame_size: tuple[int, int]
    type_size: int
    font: HashedFile | None

    @classmethod
    def fitting(cls, statements: Sequence[str], frame_size: tuple[int, int], font: HashedFile | None) -> Self:
        letters = max([_USUAL_LETTERS, *map(len, statements)])
        width, height = _box_size(frame_size)
        type_size = min(height * 3 // 4, width * 100 // (letters * _LETTER_PERCENT))
        if type_size < _SMALLEST_TYPE:
            raise HayrickError(
                f"a caption of {letters} letters cannot be read on a tenth of a {frame_size[0]}x{frame_size[1]} "
                "frame: raise frame_size, to 640x360 for example"
            )
        return cls(frame_size, type_size, font)

    @cached_property
    def id(self) -> str:
        """That of its box, in the needles table."""
        font = self.font and self.font.sha256
        return hash_data("caption", _box_size(self.frame_size), self.type_size, font)[:16]

    @property
    def top(self) -> int:
        height = self.frame_size[1]
        return height - height // 30 - _box_size(self.frame_size)[1]

    def drawn(self, statements: Iterable[str]) -> list[StoredNeedle]:
        """The box, and each word of these statements."""
        words = dict.fromkeys(word for statement in statements for word in statement.split())
        return [_drawn_box(self), *(_drawn_word(self, word) for word in words)]


def caption(stored: StoredSet, box_id: str, text: str) -> Image.Image:
    """The box with the text's words side by side in its middle."""
    box = _stored_picture(stored, box_id).copy()
    words = [_stored_picture(stored, _word_id(box_id, word)) for word in text.split()]
    line, left = Image.new("L", (sum(word.width for word in words), box.height)), 0
    for word in words:
        line.paste(word, (left, 0))
        left += word.width
    if line.width > box.width:  # in a wide font of the recipe's own
        line = line.resize(box.size, Image.Resampling.LANCZOS)
    box.paste(line, ((box.width - line.width) // 2, 0))
    return box


def _box_size(frame_size: tuple[int, int]) -> tuple[int, int]:
    """The same for every statement, so that it tells nothing of the words."""
    return frame_size[0] * 9 // 10, frame_size[1] // 9


def _word_id(box_id: str, word: str) -> str:
    return f"{box_id}-{word}"


@lru_cache(maxsize=16)
def _drawn_box(style: CaptionStyle) -> StoredNeedle:
    return StoredNeedle(style.id, "", as_png(Image.new("L", _box_size(style.frame_size))))


@lru_cache(maxsize=4096)
def _drawn_word(style: CaptionStyle, word: str) -> StoredNeedle:
    """With half a space on each side."""
    face = typeface(style.font, word, style.type_size)
    require_letters(face, word, "caption")
    width = math.ceil(face.getlength(word)) + style.type_size // 3
    picture = Image.new("L", (width, _box_size(style.frame_size)[1]))
    ImageDraw.Draw(picture).text((width // 2, picture.height // 2), word, fill=255, font=face, anchor="mm")
    return StoredNeedle(_word_id(style.id, word), word, as_png(picture))


@lru_cache(maxsize=512)
def _stored_picture(stored: StoredSet, needle: str) -> Image.Image:
    return Image.open(io.BytesIO(stored.needle_data(needle)), formats=["PNG"]).convert("L")
