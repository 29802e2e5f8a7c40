"""What banners and captions share: their typeface, and the form in which a set stores them."""

import io
from importlib.util import find_spec
from pathlib import Path

from PIL import Image, ImageFont

from hayrick._util.hashing import HashedFile
from hayrick.errors import HayrickError

Typeface = ImageFont.FreeTypeFont | ImageFont.ImageFont

_NO_SUCH_LETTER = "\uffff"


def typeface(font: HashedFile | None, text: str, size: float) -> Typeface:
    """The recipe's font, or else one that suits the text."""
    if font is None and text.isascii():
        return ImageFont.load_default(size)
    # Pillow's own font is ASCII only. Matplotlib's adds accents, Greek and Cyrillic.
    matplotlib = Path(getattr(find_spec("matplotlib"), "origin", "")).parent
    file = font.path if font else matplotlib / "mpl-data" / "fonts" / "ttf" / "DejaVuSans.ttf"
    try:
        return ImageFont.truetype(io.BytesIO(font.read_bytes()) if font else file, size)
    except OSError:
        raise HayrickError(f"{file} is not a font: give a .ttf or .otf file") from None


def require_letters(face: Typeface, text: str, drawing: str) -> None:
    blank = bytes(face.getmask(_NO_SUCH_LETTER))
    if lacking := [letter for letter in text if bytes(face.getmask(letter)) == blank]:
        raise HayrickError(
            f"the {drawing}'s font cannot draw {lacking[0]!r}: set `font` to a font file that can"
        )


def as_png(picture: Image.Image) -> bytes:
    png = io.BytesIO()
    picture.save(png, "PNG")
    return png.getvalue()
