"""Counting the tokens of any stretch of the looped text, without tokenising it again.

Let M be a stretch that no tokenising decision reaches across, such as a few whole words. Then for any X and Y,

    count(X + M + Y) = count(X + M) + count(M + Y) - count(M).

The index finds such a stretch, an *anchor*, every few hundred bytes, and keeps the running count at each.
A prompt of any length is then counted from the few hundred bytes round its seams. Only counts are used, never
offsets, so this holds for any kind of tokenizer.
"""

import re
from array import array
from bisect import bisect_right
from collections.abc import Iterator
from dataclasses import dataclass
from functools import lru_cache, partial
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from hayrick._util.cache import Entry, cached
from hayrick._util.workers import Workers
from hayrick.case import Piece
from hayrick.errors import HayrickError
from hayrick.media.text.tokenizer import Tokenizer

BLOCK_BYTES = 1 << 20
_KEPT_IN_MEMORY = 1 << 24


class TextLoop:
    """The prepared text as an endless loop, addressed in UTF-8 bytes."""

    def __init__(self, file: Path, size: int) -> None:
        self.file, self.size = file, size
        self._whole = file.read_bytes() if size <= _KEPT_IN_MEMORY else None

    def __reduce__(self) -> tuple[type, tuple[Path, int]]:
        return TextLoop, (self.file, self.size)

    def read(self, start: int, end: int) -> bytes:
        if self._whole is not None and 0 <= start <= end <= self.size:
            return self._whole[start:end]
        parts = []
        while start < end:
            low = start % self.size
            size = min(end - start, self.size - low)
            if self._whole is None:
                with self.file.open("rb", buffering=0) as file:
                    file.seek(low)
                    parts.append(file.read(size))
            else:
                parts.append(self._whole[low : low + size])
            start += size
        return b"".join(parts)

    def blocks(self, overlap: int) -> Iterator[bytes]:
        """One pass over the text. Each block runs on into the next, so that a search misses nothing at a seam."""
        for start in range(0, self.size, BLOCK_BYTES):
            yield self.read(start, min(start + BLOCK_BYTES + overlap, self.size))

    def text(self, start: int, end: int) -> str:
        return self.read(start, end).decode()

    def character_start(self, offset: int) -> int:
        """The first byte of the character that holds `offset`."""
        return offset - back_to_character(self.read(offset - 3, offset + 1), 3)


def back_to_character(data: bytes, at: int) -> int:
    """How many bytes into its character `data[at]` is."""
    back = 0
    while data[at - back] & 0xC0 == 0x80:
        back += 1
    return back


_STEP = 512
_SHORT_ANCHOR = 48
_JOB_BYTES = 8192 * _STEP
_MAX_BYTES_PER_TOKEN = 1000
_TWO_WORD_BREAKS = re.compile(rb"[^ \t\n][ \t\n]+[^ \t\n]+[ \t\n]+[^ \t\n]")
_WORD_BREAK = re.compile(rb"[^ \t\n][ \t\n]+[^ \t\n]")


class Anchor(NamedTuple):
    start: int
    end: int
    tokens: int
    """The running count at `end`. Only differences between two of these mean anything."""


class TokenIndex:
    def __init__(
        self, loop: TextLoop, content_sha256: str, tokenizer: Tokenizer, cache: Path, workers: Workers
    ) -> None:
        self.loop = loop
        self.count = lru_cache(maxsize=4096)(tokenizer.count)
        laps = -(-8 * _STEP // loop.size)  # a tiny text is indexed several times over, to give anchors room
        self._period = laps * loop.size
        key = [content_sha256, tokenizer.sha256, _STEP]
        jobs = [
            partial(_index_part, loop, tokenizer, range(low, min(low + _JOB_BYTES, self._period)), key, cache)
            for low in range(0, self._period, _JOB_BYTES)
        ]
        parts = [np.load(entry.folder / "anchors.npy") for entry in workers.run("count tokens", jobs)]
        parts = [part for part in parts if len(part)]
        if not parts:
            raise HayrickError("the source has no words, lines or varied characters to count from")
        self._period_tokens = 0
        for part, following in zip(parts, [*(part[0, 1] for part in parts[1:]), None], strict=True):
            start, end, tokens = map(int, part[-1])
            joint = int(parts[0][0, 1] + self._period if following is None else following)
            part[:, 2] += self._period_tokens
            self._period_tokens += tokens + self._extension(start, end, joint)
        columns = np.concatenate([part.T for part in parts], axis=1)
        # Not NumPy's arrays, which are slow to read one item at a time.
        self._starts, self._ends, self._tokens = (array("q", column.tobytes()) for column in columns)
        self.source_tokens = round(self._period_tokens / laps)
        if self._period_tokens * _MAX_BYTES_PER_TOKEN < self._period:
            raise HayrickError(
                f"tokenizer {tokenizer.name!r} makes only {self.source_tokens:,} tokens of the source's "
                f"{loop.size:,} bytes, so it cannot read this text: choose another"
            )

    def anchor(self, number: int) -> Anchor:
        lap, row = divmod(number, len(self._ends))
        shift = lap * self._period
        tokens = self._tokens[row] + lap * self._period_tokens
        return Anchor(self._starts[row] + shift, self._ends[row] + shift, tokens)

    def last_anchor(self, offset: int) -> int:
        """The number of the last anchor that ends at or before `offset`."""
        lap, within = divmod(offset - self._ends[0], self._period)
        return int(lap) * len(self._ends) + bisect_right(self._ends, within + self._ends[0]) - 1

    def tokens_at(self, offset: int) -> int:
        anchor = self.anchor(self.last_anchor(offset))
        return anchor.tokens + self._extension(anchor.start, anchor.end, offset)

    def estimate_tokens(self, offsets: NDArray[np.int64]) -> NDArray[np.int64]:
        """The running count at offsets in the first lap, from the anchors on either side."""
        before, after = self.anchor(-1), self.anchor(len(self._ends))
        ends = np.concatenate([[before.end], self._ends, [after.end]])
        tokens = np.concatenate([[before.tokens], self._tokens, [after.tokens]])
        # In integers, so that no platform's rounding can move a cut.
        left = ends.searchsorted(offsets, "right") - 1
        gained = (offsets - ends[left]) * (tokens[left + 1] - tokens[left]) // (ends[left + 1] - ends[left])
        return np.asarray(tokens[left] + gained, np.int64)

    def around(self, low_tokens: int, high_tokens: int) -> tuple[int, int]:
        """Offsets that enclose these running counts."""

        def number(tokens: int) -> int:
            lap, within = divmod(tokens, self._period_tokens)
            return lap * len(self._ends) + bisect_right(self._tokens, within) - 1

        return self.anchor(number(low_tokens - 1)).end, self.anchor(number(high_tokens) + 1).end

    def _extension(self, start: int, end: int, further: int) -> int:
        return self.count(self.loop.text(start, further)) - self.count(self.loop.text(start, end))


@dataclass(frozen=True)
class PromptCount:
    """A prompt under way: how many of its tokens are settled, and the text that what follows may yet change."""

    index: TokenIndex
    settled: int = 0
    open_text: str = ""

    @property
    def tokens(self) -> int:
        return self.settled + self.index.count(self.open_text)

    def plus(self, piece: Piece) -> "PromptCount":
        if piece.kind != "haystack":
            return self.plus_text(piece.text or "")
        return self.plus_span(piece.span[0], sum(piece.span))

    def plus_text(self, text: str) -> "PromptCount":
        return PromptCount(self.index, self.settled, self.open_text + text)

    def plus_span(self, start: int, end: int) -> "PromptCount":
        index, text = self.index, self.index.loop.text
        number = index.last_anchor(start) + 1
        while index.anchor(number).start < start:
            number += 1
        first, last = index.anchor(number), index.anchor(index.last_anchor(end))
        if first.end > end:
            return self.plus_text(text(start, end))
        through_last = self.plus_text(text(start, first.end)).tokens + last.tokens - first.tokens
        return PromptCount(
            index, through_last - index.count(text(last.start, last.end)), text(last.start, end)
        )


def _index_part(loop: TextLoop, tokenizer: Tokenizer, part: range, key: object, cache: Path) -> Entry:
    def make(folder: Path) -> dict[str, Any]:
        # The shift puts the blank line where the text loops inside a stretch, so there is always one anchor.
        origin = part.start - 2 * _STEP + _SHORT_ANCHOR
        data = loop.read(origin, part.stop + 2 * _STEP)
        rows: list[tuple[int, int, int]] = []
        previous, tokens = None, 0
        for start, end in _anchors(data, range(2 * _STEP, 2 * _STEP + len(part), _STEP), tokenizer):
            if previous is not None:
                tokens += tokenizer.count(data[previous:end].decode())
            rows.append((origin + start, origin + end, tokens))
            previous = start
            tokens -= tokenizer.count(data[start:end].decode())
        np.save(folder / "anchors.npy", np.array(rows, np.int64))
        return {}

    return cached(cache, "tokens", [key, part.start, part.stop], make)


def _anchors(data: bytes, places: range, tokenizer: Tokenizer) -> Iterator[tuple[int, int]]:
    for place in places:
        end = place - back_to_character(data, place)
        short, long = (end - size - back_to_character(data, end - size) for size in (_SHORT_ANCHOR, _STEP))
        if _TWO_WORD_BREAKS.search(data, short, end):
            yield short, end
        elif _WORD_BREAK.search(data, long, end) or _settles(data[long:end].decode(), tokenizer):
            yield long, end


def _settles(text: str, tokenizer: Tokenizer) -> bool:
    """For text with no spaces: whether nudging either end leaves the far half's tokens as they were.

    It does for Chinese or DNA. It does not for a run of one character, or of digits taken three at a time.
    """
    ids = tokenizer.ids(text)
    half = len(ids) * 2 // 3
    return len(set(ids)) >= 8 and all(
        tokenizer.ids(text[nudge:])[-half:] == ids[-half:]
        and tokenizer.ids(text[:-nudge])[:half] == ids[:half]
        for nudge in (1, 2)
    )
