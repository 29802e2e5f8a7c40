"""Signs that a media file was cut short, in the formats where ffmpeg says nothing."""

from pathlib import Path
from typing import BinaryIO

from hayrick.media.ffmpeg import damaged

ID3V1_BYTES = 128
_MOST_PADDING_BYTES = 1 << 20
_OGG_PAGE_BYTES = 65_307
_MPEG_TS_PACKETS = ((188, 0), (192, 4), (204, 0))
"""The size of a packet and the place of its sync byte: plain, in a camcorder's M2TS, and with error correction."""
_STREAMED_SIZE = 0x7FFF0000
"""Programs that write to a pipe state a size of zero, or about this or more."""


def refuse_if_cut_short(path: Path) -> None:
    size = path.stat().st_size
    if not size:
        raise damaged(path, "it is empty")
    with path.open("rb") as file:
        start, head = past_tags(file)
        if (size := size - start) <= 0:
            raise damaged(path, "it holds only a tag")
        if head.startswith(b"OggS"):
            file.seek(-min(size, 2 * _OGG_PAGE_BYTES), 2)
            if not _ogg_ends(file.read()):
                raise damaged(path, "it has no end-of-stream mark")
        elif (stated := _stated_bytes(head, size)) > size:
            raise damaged(path, f"it should have {stated:,} bytes and has {size:,}")


def stated_flac_seconds(path: Path) -> float:
    """Zero for another format, or when the header does not say."""
    with path.open("rb") as file:
        _, head = past_tags(file)
    bits = int.from_bytes(head[18:26])
    return (bits & (2**36 - 1)) / (bits >> 44) if head.startswith(b"fLaC") and bits >> 44 else 0


def is_open_ended_wav(path: Path) -> bool:
    """Whether it was written to a pipe, so that its header could not give its size."""
    with path.open("rb") as file:
        head = file.read(8)
    return head.startswith(b"RIFF") and not 0 < int.from_bytes(head[4:], "little") < _STREAMED_SIZE


def end_of_sound(path: Path) -> int | None:
    """Where a harmless tail begins that ffmpeg would take for damage: a tag on FLAC, or zeros after MP3."""
    with path.open("rb") as file:
        start, head = past_tags(file)
        end = file.seek(0, 2)
        file.seek(max(0, end - ID3V1_BYTES))
        if file.read(3) == b"TAG":
            end -= ID3V1_BYTES
            if head.startswith(b"fLaC"):
                return end
        stated_end = start + stated_mp3_bytes(head)
        if start < stated_end < end <= stated_end + _MOST_PADDING_BYTES:
            file.seek(stated_end)
            if not any(file.read(end - stated_end)):
                return stated_end
    return None


def past_tags(file: BinaryIO) -> tuple[int, bytes]:
    """Where the file's own format starts, after any ID3v2 tags at its position, and its first bytes."""
    start = file.tell()
    while (head := file.read(1024)).startswith(b"ID3"):
        body_bytes = sum(byte << 7 * place for place, byte in enumerate(head[9:5:-1]))
        has_footer = head.startswith(b"ID3\4\0") and int.from_bytes(head[5:6]) & 0x10
        start = file.seek(start + body_bytes + (20 if has_footer else 10))
    return start, head


def _stated_bytes(head: bytes, size: int) -> int:
    if head.startswith((b"RIFF", b"FORM")):
        stated = int.from_bytes(head[4:8], "little" if head.startswith(b"RIFF") else "big")
        return stated if stated < _STREAMED_SIZE else 0  # some writers count the 8 bytes before it too
    for packet_bytes, sync_offset in _MPEG_TS_PACKETS:
        if head[sync_offset::packet_bytes].startswith(b"GGGG"):
            return size + -size % packet_bytes
    return stated_mp3_bytes(head)


def stated_mp3_bytes(head: bytes) -> int:
    """From the Xing header; zero if there is none."""
    at = max(head.find(b"Xing", 0, 48), head.find(b"Info", 0, 48))
    if head.startswith(b"\xff") and at > 0 and (flags := int.from_bytes(head[at + 4 : at + 8])) & 2:
        at += 12 if flags & 1 else 8  # a count of frames may come first
        return int.from_bytes(head[at : at + 4])
    return 0


def _ogg_ends(tail: bytes) -> bool:
    page = tail.rfind(b"OggS\0")
    if page < 0 or len(tail) < page + 27:
        return False
    body = page + 27 + tail[page + 26]
    return bool(tail[page + 5] & 4) and body + sum(tail[page + 27 : body]) <= len(tail)
