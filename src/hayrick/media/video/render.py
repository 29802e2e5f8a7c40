"""Rendering a video case."""

import io
import zipfile
from collections.abc import Iterator
from dataclasses import replace
from fractions import Fraction
from functools import lru_cache
from itertools import islice, repeat
from pathlib import Path
from typing import Any

import pyarrow as pa
from PIL import Image

from hayrick.case import CaseRecord, Needle, Piece, slices
from hayrick.media.rendering import BLOCK_BYTES, TEXT, Part, Renderer, RequestLimits
from hayrick.media.video.caption import caption
from hayrick.media.video.cards import footage_card, ledger_frames, named_picture_bank
from hayrick.store.reader import StoredSet

JPEG_QUALITY = 85
_TIMESTAMP_BYTES = 12
_KEPT_FRAMES = 1024
"""For a context's other cases. A run has several contexts under way, with about 100 captions in each."""


def encode_frame(picture: Image.Image) -> bytes:
    jpeg = io.BytesIO()
    picture.save(jpeg, "JPEG", quality=JPEG_QUALITY)
    return jpeg.getvalue()


def frames(stored: StoredSet, case: CaseRecord) -> Iterator[bytes]:
    """The case's JPEG frames. Of the haystack, only a needle's frame is decoded and encoded again."""
    for piece in case.pieces:
        if piece.kind == "haystack":
            for row, _, _ in slices(stored, *piece.span):
                yield row.data
        elif piece.kind == "needle":
            draw = _statement_frame if case.in_scene else _banner_frame
            start, size = piece.span
            for frame in range(start, start + size):
                yield draw(stored, replace(piece, start=frame % stored.size, size=1))
        elif piece.kind == "ledger":
            for picture, count in ledger_frames(stored, case):
                yield from repeat(encode_frame(picture), count)


def _banner_frame(stored: StoredSet, piece: Piece) -> bytes:
    return _overlaid(stored, piece, Image.open(io.BytesIO(stored.needle_data(piece.needle)), formats=["PNG"]))


def _overlaid(stored: StoredSet, piece: Piece, overlay: Image.Image) -> bytes:
    picture = Image.open(io.BytesIO(stored.row_at(piece.span[0]).data), formats=["JPEG"]).convert("RGB")
    picture.paste(overlay, ((picture.width - overlay.width) // 2, piece.top or 0))
    return encode_frame(picture)


@lru_cache(maxsize=_KEPT_FRAMES)
def _statement_frame(stored: StoredSet, piece: Piece) -> bytes:
    if bank := named_picture_bank(piece):
        return _overlaid(stored, piece, footage_card(stored, bank, piece.needle or ""))
    return _overlaid(stored, piece, caption(stored, piece.needle or "", piece.text or ""))


def timestamp(frame: int, fps: Fraction) -> str:
    """The paper's MM:SS, with minutes running past 59, and milliseconds if frames fall between seconds."""
    seconds, milliseconds = divmod(frame * 1000 * fps.denominator // fps.numerator, 1000)
    clock = f"{seconds // 60:02}:{seconds % 60:02}"
    return clock if fps.numerator == 1 else f"{clock}.{milliseconds:03}"


def zip_entry(name: str) -> zipfile.ZipInfo:
    entry = zipfile.ZipInfo(name)  # dated 1980, not now
    entry.create_system, entry.external_attr = 3, 0o644 << 16  # Unix, wherever it is written
    return entry


class VideoRenderer(Renderer):
    file_name = "video.mp4"
    column = pa.field("frames", pa.list_(pa.binary()))

    @property
    def fps(self) -> Fraction:
        return Fraction(self.stored.manifest["recipe"]["fps"])

    def timestamps(self, case: CaseRecord) -> list[str]:
        fps = self.fps
        return [timestamp(frame, fps) for frame in range(case.length)]

    def timed_frames(self, case: CaseRecord) -> Iterator[tuple[str, bytes]]:
        return zip(self.timestamps(case), frames(self.stored, case), strict=True)

    def content(self, case: CaseRecord, audio_format: str, spool: Path | None) -> Iterator[Part]:
        for time, jpeg in self.timed_frames(case):
            yield Part(TEXT, [time.encode()])
            yield Part("image/jpeg", [jpeg])

    def refusal(self, case: CaseRecord, limits: RequestLimits) -> str | None:
        if case.length > limits.images:
            return f"over the {limits.images:,} images that {limits.service} takes in a request"
        return super().refusal(case, limits)

    def fields(self, case: CaseRecord) -> dict[str, Any]:
        return super().fields(case) | {"timestamps": self.timestamps(case)}

    def write_file(self, case: CaseRecord, path: Path, soundtrack: Path | None = None) -> None:
        from hayrick.media.video.movie import write_movie

        write_movie(case, frames(self.stored, case), self.fps, path, soundtrack)

    def write_files(self, case: CaseRecord, folder: Path) -> None:
        (folder / "frames").mkdir()
        for name, jpeg in self._named_frames(case):
            (folder / "frames" / name).write_bytes(jpeg)

    def write_member(self, case: CaseRecord, path: Path) -> str:
        with zipfile.ZipFile(path, "w") as archive:
            for name, jpeg in self._named_frames(case):
                archive.writestr(zip_entry(name), jpeg)
        return "zip"

    def cell(self, case: CaseRecord) -> list[bytes]:
        return list(frames(self.stored, case))

    def ledger_bytes_per_length(self, case: CaseRecord) -> float:
        """A JPEG of flat colours grows with the length of its edges. Beside sound, it shows only one name."""
        per_pixel_of_width = 16 if case.length > (case.load or 0) else 23
        return float(per_pixel_of_width * self.stored.manifest["recipe"]["frame_size"][0])

    def request_bytes(self, case: CaseRecord, audio_format: str | None) -> int:
        return round(1.4 * self.estimated_bytes(case)) + 2 * case.length * BLOCK_BYTES

    def export_bytes(self, case: CaseRecord) -> int:
        return super().export_bytes(case) + _TIMESTAMP_BYTES * case.length

    def file_count(self, case: CaseRecord) -> int:
        return 1 + case.length

    def spool_bytes(self, case: CaseRecord) -> int:
        """ffmpeg reads the frames from a file."""
        return self.estimated_bytes(case)

    def sample(self, case: CaseRecord, needle: Needle) -> Part:
        return Part("image/jpeg", [next(islice(frames(self.stored, case), needle.position, None))])

    def describe_position(self, position: int) -> str:
        return f"frame {position:,} at {timestamp(position, self.fps)}"

    def _named_frames(self, case: CaseRecord) -> Iterator[tuple[str, bytes]]:
        return ((f"{number:06}.jpg", jpeg) for number, jpeg in enumerate(frames(self.stored, case)))
