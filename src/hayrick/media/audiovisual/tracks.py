"""A film's frames and its sound, as the video and audio media read them.

A row of the haystack is one second: a frame with its sound. Every piece is a span of whole rows, and a statement
is laid over the film rather than put into it, so no cut, join or loop can part the two.
"""

from dataclasses import replace
from typing import Any

from hayrick.case import CaseRecord, Haystack, Needle, Piece, Row
from hayrick.media.audio import SAMPLE_RATE
from hayrick.store.reader import StoredSet

_HEADER_BYTES = 4


def pack_second(jpeg: bytes, flac: bytes) -> bytes:
    return len(jpeg).to_bytes(_HEADER_BYTES, "little") + jpeg + flac


def _unpack_second(data: bytes) -> tuple[bytes, bytes]:
    end = _HEADER_BYTES + int.from_bytes(data[:_HEADER_BYTES], "little")
    return data[_HEADER_BYTES:end], data[end:]


class Soundtrack:
    def __init__(self, film: Haystack) -> None:
        self._film, self.size = film, film.size

    def row_at(self, offset: int) -> Row:
        row = self._film.row_at(offset)
        return row._replace(data=_unpack_second(row.data)[1])


class _StoredTrack(StoredSet):
    """Shares the whole set's open state, so that no file is checked or read twice."""

    def __init__(self, whole: StoredSet) -> None:
        vars(self).update(vars(whole))
        self._whole = whole

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self._whole,)

    # Pictures and clips are cached by set, and each renderer makes tracks of its own.
    def __eq__(self, other: object) -> bool:
        return isinstance(other, type(self)) and other._whole is self._whole

    def __hash__(self) -> int:
        return hash(self._whole)


class StoredSound(_StoredTrack):
    def row_at(self, offset: int) -> Row:
        return Soundtrack(self._whole).row_at(offset)


class StoredFrames(_StoredTrack):
    def __init__(self, whole: StoredSet) -> None:
        super().__init__(whole)
        self.size = whole.size // SAMPLE_RATE

    def row_at(self, offset: int) -> Row:
        return Row(offset, 1, _unpack_second(self._whole.row_at(offset * SAMPLE_RATE).data)[0])


def is_shown(piece: Piece) -> bool:
    return piece.kind == "needle" and piece.top is not None


def as_video(case: CaseRecord) -> CaseRecord:
    """With the pieces that are seen, measured in frames. Its needles stay in samples: see `in_frames`."""
    return replace(case, pieces=tuple(_seen(piece) for piece in case.pieces if piece.kind != "tone"))


def as_audio(case: CaseRecord) -> CaseRecord:
    """With the pieces that are heard."""
    return replace(case, pieces=tuple(map(_heard, case.pieces)))


def in_frames(needle: Needle) -> Needle:
    return replace(needle, position=needle.position // SAMPLE_RATE, size=needle.size // SAMPLE_RATE)


def _seen(piece: Piece) -> Piece:
    if piece.kind in ("text", "ledger"):  # these are the same in every medium
        return piece
    start, size = (each // SAMPLE_RATE for each in piece.span)
    if not is_shown(piece):
        return Piece("haystack", start, size)
    return Piece("needle", start, size, piece.text, (piece.needle or "").partition(" ")[0], piece.top)


def _heard(piece: Piece) -> Piece:
    if piece.kind != "needle":
        return piece
    if piece.gain is None:  # it is only shown
        return Piece("haystack", *piece.span)
    return replace(piece, needle=(piece.needle or "").partition(" ")[2]) if is_shown(piece) else piece
