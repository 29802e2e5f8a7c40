"""A needle in video: white words on a black band across the frame."""

import textwrap
import unicodedata
from dataclasses import dataclass

from PIL import Image, ImageDraw

from hayrick._util.hashing import HashedFile, hash_data
from hayrick.case import StoredNeedle
from hayrick.errors import HayrickError
from hayrick.media.video.fonts import as_png, require_letters, typeface

_SMALLEST_TYPE = 20


@dataclass(frozen=True)
class Banner:
    """Its size follows from the letter count, not from font metrics, so no library version can move it."""

    text: str
    frame_size: tuple[int, int]
    font: HashedFile | None = None

    @property
    def type_size(self) -> int:
        width, height = self.frame_size
        return max(_SMALLEST_TYPE, min(width // 18, height // 8))

    @property
    def lines(self) -> list[str]:
        wide = any(unicodedata.east_asian_width(letter) in "WF" for letter in self.text)
        letter_percent = 53 if self.text.isascii() else 100 if wide else 62
        return textwrap.wrap(self.text, self.frame_size[0] * 100 // (self.type_size * letter_percent))

    @property
    def height(self) -> int:
        """With wide margins where there is room: OCR takes words close to the footage for part of it."""
        return min(self._text_height + self.type_size * 22 // 10, self.frame_size[1])

    @property
    def _text_height(self) -> int:
        return self.type_size * 13 * len(self.lines) // 10

    def drawn(self) -> StoredNeedle:
        width, height = self.frame_size
        if self._text_height + self.type_size // 2 > height:
            raise HayrickError(f"{self.text!r} cannot be read on a {width}x{height} frame: raise frame_size")
        font = typeface(self.font, self.text, self.type_size)
        require_letters(font, "".join(self.lines), "banner")
        widest = max(font.getlength(line) for line in self.lines)
        if widest > width - self.type_size:
            font = typeface(self.font, self.text, self.type_size * (width - self.type_size) // widest)
        picture = Image.new("L", (width, self.height))
        for number, line in enumerate(self.lines):
            middle = (self.height + self.type_size * 13 * (2 * number + 1 - len(self.lines)) // 10) // 2
            ImageDraw.Draw(picture).text((width // 2, middle), line, fill=255, font=font, anchor="mm")
        look = hash_data(self.lines, picture.size, self.type_size, *([self.font.sha256] if self.font else []))
        return StoredNeedle(look[:16], self.text, as_png(picture))
