"""What every medium's renderer offers: a case as message parts, as files, and its size before it is rendered."""

import base64
from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import accumulate
from pathlib import Path
from typing import TYPE_CHECKING, Any, ClassVar, NamedTuple

import pyarrow as pa

from hayrick._util.files import write_chunks
from hayrick._util.strings import format_bytes
from hayrick.case import CaseRecord, Needle, Piece, slices
from hayrick.store.reader import StoredSet

if TYPE_CHECKING:
    import numpy as np
    from numpy.typing import NDArray

TEXT = "text/plain"
BLOCK_BYTES = 70
"""The JSON round one part of a request."""


class Part(NamedTuple):
    """One part of a user message."""

    media_type: str
    chunks: Iterable[bytes]

    def as_string(self) -> str:
        """Text as it is, and anything else in base 64."""
        data = b"".join(self.chunks)
        return (data if self.media_type == TEXT else base64.b64encode(data)).decode()


@dataclass(frozen=True)
class RequestLimits:
    """What one request to a service may hold."""

    service: str
    bytes: int
    images: int
    audio_format: str | None

    @property
    def too_large(self) -> str:
        return f"over the {format_bytes(self.bytes)} that {self.service} takes in a request"


@dataclass(frozen=True)
class Renderer(ABC):
    """Renders the cases of one set. A medium must give `file_name` and `content`; the rest has defaults."""

    stored: StoredSet

    file_name: ClassVar[str]
    column: ClassVar[pa.Field] = pa.field("content", pa.binary())
    """Holds the content in a Parquet export."""
    stored_units_per_length: ClassVar[int] = 1

    # Messages

    @abstractmethod
    def content(self, case: CaseRecord, audio_format: str, spool: Path | None) -> Iterator[Part]:
        """The haystack with its needles. What cannot be streamed is encoded into `spool`, or else in memory."""

    def parts(self, case: CaseRecord, audio_format: str = "wav", spool: Path | None = None) -> Iterator[Part]:
        if case.before:
            yield Part(TEXT, [case.before.encode()])
        yield from self.content(case, audio_format, spool)
        if case.after:
            yield Part(TEXT, [case.after.encode()])

    def openai_parts(self, case: CaseRecord) -> list[dict[str, Any]]:
        return [openai_block(part.media_type, part.as_string()) for part in self.parts(case)]

    def unsendable(self, case: CaseRecord) -> str | None:
        """Why `openai_parts` cannot hold the case, whatever the server's limits."""
        return None

    def refusal(self, case: CaseRecord, limits: RequestLimits) -> str | None:
        """Why a service cannot take the case, where that is certain before it is rendered."""
        return limits.too_large if self.exceeds(case, limits.bytes) else None

    def timed_frames(self, case: CaseRecord) -> Iterator[tuple[str, bytes]]:
        """Each frame's timestamp and JPEG, in a medium that has frames."""
        return iter(())

    def samples(self, case: CaseRecord) -> Iterator["NDArray[np.int16]"]:
        """The sound in chunks, in a medium that has sound."""
        return iter(())

    # Exports

    def fields(self, case: CaseRecord) -> dict[str, Any]:
        """What `case.json` has besides the case's line of answers."""
        return {"before": case.before, "after": case.after}

    def write_file(self, case: CaseRecord, path: Path) -> None:
        """The content as one file, for a model's own loader."""
        write_chunks(path, self._content_chunks(case))

    def write_files(self, case: CaseRecord, folder: Path) -> None:
        """The content without loss, in as many files as that takes."""
        self.write_file(case, folder / self.file_name)

    def write_member(self, case: CaseRecord, path: Path) -> str:
        """The content without loss, as one member of an archive. Gives the member's extension."""
        self.write_file(case, path)
        return self.file_name.rpartition(".")[2]

    def cell(self, case: CaseRecord) -> bytes | list[bytes] | dict[str, Any]:
        """The case's value in `column`."""
        return b"".join(self._content_chunks(case))

    # Sizes

    def estimated_bytes(self, case: CaseRecord) -> int:
        """Of the content, at the stored haystack's mean rate, or a ledger's usual one."""
        if case.ledger:
            return round(case.length * self.ledger_bytes_per_length(case))
        manifest = self.stored.manifest
        records = manifest["files"] | manifest.get("absent", {})
        total = sum(records[shard["path"]]["size"] for shard in manifest["haystack"]["shards"])
        return case.length * self.stored_units_per_length * total // self.stored.size

    def ledger_bytes_per_length(self, case: CaseRecord) -> float:
        return 0

    def exceeds(self, case: CaseRecord, limit: int) -> bool:
        """Whether the stored rows that the case is cut from are past `limit` bytes."""
        if case.ledger:  # it has no rows, so its estimate must be well past
            return self.estimated_bytes(case) > 1.5 * limit
        spans = (piece.span for piece in case.pieces if piece.kind == "haystack")
        cuts = (cut for span in spans for cut in slices(self.stored, *span))
        sizes = (len(row.data) * (high - low) // row.size for row, low, high in cuts)
        return any(total > limit for total in accumulate(sizes))

    def content_bytes(self, case: CaseRecord, audio_format: str | None = "wav") -> int:
        """Of the content as it is sent, before base 64."""
        return self.estimated_bytes(case)

    def request_bytes(self, case: CaseRecord, audio_format: str | None) -> int:
        """Of the parts as JSON. A little high, so that a planned file seldom spills into a second."""
        return round(1.4 * self.content_bytes(case, audio_format)) + 3 * BLOCK_BYTES

    def export_bytes(self, case: CaseRecord) -> int:
        """Of the content and `case.json`."""
        return self.estimated_bytes(case) + 700 + 200 * len(case.needles)

    def file_count(self, case: CaseRecord) -> int:
        """How many files and folders `write_files` makes."""
        return 1

    def spool_bytes(self, case: CaseRecord) -> int:
        """The temporary disk that `write_file` needs."""
        return 0

    # For the card

    def sample(self, case: CaseRecord, needle: Needle) -> Part | None:
        """A picture or a short clip of one needle in its haystack."""
        return None

    # For `hayrick show`

    def describe_position(self, position: int) -> str:
        return f"position {position:,}"

    def describe_span(self, size: int) -> str:
        return f"{size:,} {self.stored.manifest['haystack']['unit']}"

    def outline(self, case: CaseRecord) -> str:
        def line(piece: Piece) -> str:
            if piece.kind == "haystack":
                return f"[{self.describe_span(piece.span[1])}]"
            return f"[needle: {piece.text}]" if piece.kind == "needle" else piece.text or ""

        return "\n".join(line(piece) for piece in case.pieces if piece.kind != "tone")

    def _content_chunks(self, case: CaseRecord) -> Iterator[bytes]:
        return (chunk for part in self.content(case, "flac", None) for chunk in part.chunks)


def content_pieces(case: CaseRecord) -> tuple[Piece, ...]:
    """Those that are seen or heard, without the text round them."""
    return tuple(piece for piece in case.pieces if piece.kind != "text")


def openai_block(media_type: str, string: str) -> dict[str, Any]:
    kind, container = media_type.split("/")
    if kind == "image":
        return {"type": "image_url", "image_url": {"url": f"data:{media_type};base64,{string}"}}
    if kind == "audio":
        return {"type": "input_audio", "input_audio": {"data": string, "format": container}}
    return {"type": "text", "text": string}
