"""Rendering a text case."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import pyarrow as pa

from hayrick.case import CaseRecord, Haystack, Piece, slices
from hayrick.media.rendering import BLOCK_BYTES, TEXT, Part, Renderer

_SHOWN_BYTES = 240


def span_bytes(haystack: Haystack, start: int, size: int) -> bytes:
    return b"".join(row.data[low:high] for row, low, high in slices(haystack, start, size))


def prompt_chunks(haystack: Haystack, case: CaseRecord) -> Iterator[bytes]:
    """The prompt in UTF-8. No chunk ends inside a character."""
    for piece in case.pieces:
        if piece.kind == "haystack":
            for row, low, high in slices(haystack, *piece.span):
                yield row.data[low:high]
        elif piece.kind == "ledger" and case.ledger:
            yield from case.ledger.read().text_chunks
        else:
            yield (piece.text or "").encode()


def prompt(haystack: Haystack, case: CaseRecord) -> str:
    return b"".join(prompt_chunks(haystack, case)).decode()


class TextRenderer(Renderer):
    file_name = "prompt.txt"
    column = pa.field("prompt", pa.large_string())

    def content(self, case: CaseRecord, audio_format: str, spool: Path | None) -> Iterator[Part]:
        yield Part(TEXT, prompt_chunks(self.stored, case))

    def parts(self, case: CaseRecord, audio_format: str = "wav", spool: Path | None = None) -> Iterator[Part]:
        """One part, since the prompt holds the text before and after the haystack."""
        return self.content(case, audio_format, spool)

    def fields(self, case: CaseRecord) -> dict[str, Any]:
        return {}

    def estimated_bytes(self, case: CaseRecord) -> int:
        """Exact."""
        return sum(p.size or len((p.text or "").encode()) for p in case.pieces)

    def exceeds(self, case: CaseRecord, limit: int) -> bool:
        return self.estimated_bytes(case) > limit

    def request_bytes(self, case: CaseRecord, audio_format: str | None) -> int:
        return round(1.05 * self.estimated_bytes(case)) + 3 * BLOCK_BYTES

    def describe_position(self, position: int) -> str:
        return f"token {position:,}"

    def outline(self, case: CaseRecord) -> str:
        return "".join(self._excerpt(p) if p.kind == "haystack" else p.text or "" for p in case.pieces)

    def _excerpt(self, piece: Piece) -> str:
        def read(start: int, size: int) -> str:
            return span_bytes(self.stored, start, size).decode(errors="ignore")

        start, size = piece.span
        if size <= 3 * _SHOWN_BYTES:
            return read(start, size)
        gap = f" [... {size - 2 * _SHOWN_BYTES:,} bytes ...] "
        return read(start, _SHOWN_BYTES) + gap + read(start + size - _SHOWN_BYTES, _SHOWN_BYTES)
