"""Reading frames with Tesseract."""

import io
import os
import subprocess
import tempfile
from collections.abc import Iterable, Iterator
from itertools import islice
from pathlib import Path

from PIL import Image, ImageOps

from fairness.memo import remembered

SUBTITLE_AREA = (0.06, 0.86, 0.94, 0.96)
"""Left, top, right and bottom, as shares of the frame."""
_BATCH = 512


def read_pictures(pictures: Iterable[bytes], cache: Path) -> Iterator[str]:
    """The text in each."""
    left = iter(pictures)
    while batch := list(islice(left, _BATCH)):
        yield from remembered(cache / "tesseract", batch, _tesseract)


def subtitle_area(jpeg: bytes) -> bytes:
    """Inverted, since Tesseract reads dark type on a light ground best."""
    picture = Image.open(io.BytesIO(jpeg)).convert("L")
    area = [round(share * side) for share, side in zip(SUBTITLE_AREA, 2 * picture.size, strict=True)]
    png = io.BytesIO()
    ImageOps.expand(ImageOps.invert(picture.crop(area)), 10, fill=255).save(png, "PNG", compress_level=1)
    return png.getvalue()


def _tesseract(frames: list[bytes]) -> list[str]:
    """In one process, since starting Tesseract costs more than reading a frame."""
    with tempfile.TemporaryDirectory() as folder:
        files = [Path(folder) / f"{number}.jpg" for number in range(len(frames))]
        for file, frame in zip(files, frames, strict=True):
            file.write_bytes(frame)
        listing = Path(folder) / "frames.txt"
        listing.write_text("\n".join(map(str, files)), encoding="utf-8")
        command = ["tesseract", listing, "stdout", "--psm", "6"]
        one_thread = os.environ | {"OMP_THREAD_LIMIT": "1"}
        done = subprocess.run(command, check=True, capture_output=True, env=one_thread)
    return done.stdout.decode().split("\f")[: len(frames)]
