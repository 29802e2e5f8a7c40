"""Laying a context into text, with an ending of the exact length for each question.

A shared context may hold thousands of statements, so each costs only a few short tokenisings. Sentence ends are
found once for the source, and a statement is its own anchor in the sense of `index.py`.
"""

from collections.abc import Callable, Iterator, Sequence
from functools import cached_property
from itertools import pairwise
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from hayrick._util.cache import cached
from hayrick.case import Piece, PlacedStatement
from hayrick.errors import HayrickError
from hayrick.media.layout import Ending, Layout, Placer
from hayrick.media.text.boundaries import CHARACTER, REACH_TOKENS, SENTENCE, WORD, cuts, nearest_cut
from hayrick.media.text.exact import FILLERS, LINE, WORDLESS_FILLERS, ExactCutter, extent
from hayrick.media.text.index import BLOCK_BYTES, PromptCount, TokenIndex
from hayrick.media.text.values import value_finder
from hayrick.spec import Cutting, Holds, LayoutRequest

_BLOCK_OVERLAP_BYTES = 256
_LONGEST_GAP_BYTES = 1000
_LINE_END = f"word.{LINE}"
"""Stands for whatever is before a statement, which always starts a line."""
_TOKENS_PER_CUT = 2
"""A cut adds a line break, and parts a word from the space before it."""
_MOST_SHIFT = 0.03
_SPARE_TOKENS = (24, 64, 256, 1024)
"""Left after the last cut, since the tokens up to a cut are only estimated. Each is tried in turn."""


class TextPlacer(Placer):
    def __init__(self, cutter: ExactCutter, content_sha256: str, cache: Path) -> None:
        super().__init__(cutter.index.source_tokens)
        self._cutter, self._index, self._count = cutter, cutter.index, cutter.tokenizer.count
        self._content_sha256, self._cache = content_sha256, cache
        self._line_tokens = self._count(f"one{LINE}two") - self._count("one two")

    def place(self, request: LayoutRequest) -> Layout:
        if request.cutting is Cutting.DOCUMENT:
            return self._cutter.document(request)
        return self._place_shared(request) if request.cutting.is_shared else self._cutter.lone_case(request)

    def holds(self, value: str) -> bool:
        return self._finder(value)

    def search(self, find: Callable[[str], Sequence[str]]) -> str | None:
        for block in self._index.loop.blocks(_BLOCK_OVERLAP_BYTES):
            if found := find(block.decode(errors="ignore")):
                return found[0]
        return None

    @cached_property
    def _finder(self) -> Holds:
        return value_finder(self._index.loop, self._content_sha256, self._cache)

    @cached_property
    def _cuts(self) -> NDArray[np.int64]:
        return _cut_offsets(self._index, self._content_sha256, self._cache)

    @cached_property
    def _cut_tokens(self) -> NDArray[Any]:
        return self._index.estimate_tokens(self._cuts)

    @cached_property
    def _size_offset(self) -> int:
        """Constant for a tokenizer: 1 where a line break joins the word after it, and otherwise 0."""
        sample = "The first word."
        size = extent(self._cutter.tokenizer, _LINE_END, sample, LINE)[1]
        return self._count(_LINE_END + sample) - size

    def _place_shared(self, request: LayoutRequest) -> Layout:
        target = request.length - self._cutter.overhead
        counts = [self._count(_LINE_END + statement.text) for statement in request.statements]
        own_tokens = sum(counts) + len(counts) * (self._line_tokens - self._size_offset)
        room = target - own_tokens - self._count(request.before) - max(map(self._count, request.afters))
        first = self._start(request)
        for spare in _SPARE_TOKENS:
            if room <= spare:
                break
            offsets = self._choose_cuts(request, first, room - spare)
            if layout := self._lay_out(request, first, offsets, counts):
                return layout
        raise HayrickError(
            f"length {request.length:,} is too small for the {len(counts):,} statements of a scene, which with "
            f"the prompt take {request.length - room:,} tokens: give a longer one, or smaller settings"
        )

    def _start(self, request: LayoutRequest) -> int:
        """The number of a cut that has the whole length after it."""
        last_start = self._cut_tokens[-1] - request.length
        usable = int(self._cut_tokens.searchsorted(last_start, "right"))
        drawn = int(request.rng.fractions(1, "start")[0] * usable)
        if request.cutting is Cutting.SHARED_AT_DEPTHS:
            # The task has refused a length past the source's. Where no cut is usable, the source's start is
            # taken: the context then reaches past the last cut, but not past the end.
            return drawn
        if (first := self.take_start(drawn, usable)) is None:
            raise HayrickError(
                f"the source has {self.source_length:,} tokens, too few for contexts of {request.length:,} that "
                "each start at their own place and never loop: use more text, shorter lengths or fewer scenes"
            )
        return first

    def _choose_cuts(self, request: LayoutRequest, first: int, room: int) -> list[int]:
        """For each statement, the offset of the cut that is nearest to its depth."""
        if request.cutting is Cutting.SHARED_AT_DEPTHS:
            return self._close_cuts(request, int(self._cuts[first]), room)
        shares = np.array([statement.depth / 100 for statement in request.statements])
        origin = self._cut_tokens[first]
        tokens = self._cut_tokens[first : self._cut_tokens.searchsorted(origin + room, "right")] - origin

        def nearest(haystack: int) -> NDArray[np.intp]:
            reachable = tokens[tokens <= max(0, haystack)]
            return np.asarray(np.searchsorted((reachable[:-1] + reachable[1:]) / 2, shares * haystack))

        seams = _TOKENS_PER_CUT * len(np.unique(nearest(room)))
        return list(self._cuts[first + nearest(room - seams)].tolist())

    def _close_cuts(self, request: LayoutRequest, start: int, room: int) -> list[int]:
        """Inside a sentence, where its end would move the depth by more than a few points."""
        depths = [statement.depth for statement in request.statements]
        room = max(0, room - _TOKENS_PER_CUT * len(set(depths)))
        origin, reach = self._index.tokens_at(start), min(REACH_TOKENS, int(_MOST_SHIFT * room))
        offsets = [start]
        for depth in depths:
            wanted = origin + round(depth * room / 100)
            offsets.append(
                nearest_cut(self._index, wanted, offsets[-1], origin + room, reach) if depth else start
            )
        return offsets[1:]

    def _lay_out(
        self, request: LayoutRequest, first: int, offsets: list[int], counts: list[int]
    ) -> Layout | None:
        """None if a question has no room after the last statement. `counts` are each one's after `_LINE_END`."""
        before = request.before
        if offsets[0] == self._cuts[first] and not before.endswith(LINE):  # a statement starts a line
            before += LINE
        pieces, placed = [Piece("text", text=before)], []
        count = PromptCount(self._index, 0, before)
        done, end, haystack = int(self._cuts[first]), count.tokens - self._line_tokens, 0
        for statement, offset, own_count in zip(request.statements, offsets, counts, strict=True):
            line = text = statement.text
            size, earlier_end = own_count - self._size_offset, end
            if offset > done:
                line = LINE + line
                count = count.plus_span(done, offset)
            end = count.settled + self._count(count.open_text + line)
            if offset > done:
                pieces.append(Piece("haystack", done, offset - done))
                haystack += max(1, end - size - earlier_end - 2 * self._line_tokens)
                done = offset
            pieces.append(Piece("needle", text=line + LINE))
            placed.append(PlacedStatement(text, statement.key, statement.value, end - size, size, haystack))
            count = PromptCount(self._index, end - own_count, _LINE_END + text + LINE)
        endings, fillers = [], WORDLESS_FILLERS if request.cutting is Cutting.SHARED_AT_DEPTHS else FILLERS
        for after in request.afters:
            last = self._cutter.ending(count, done, after, request.length - self._cutter.overhead, fillers)
            if last is None:
                return None
            spans = [piece for piece in last if piece.kind == "haystack"]
            added = sum(count.plus(span).tokens - count.tokens for span in spans)
            endings.append(Ending((*last, Piece("text", text=after)), haystack + added))
        return Layout(tuple(pieces), tuple(placed), endings)


def _cut_offsets(index: TokenIndex, content_sha256: str, cache: Path) -> NDArray[np.int64]:
    """Where statements may go and contexts start: at the source's start, and after each sentence."""

    def make(folder: Path) -> dict[str, Any]:
        size, offsets = index.loop.size, [0]
        for low in range(1, size, BLOCK_BYTES):
            offsets += cuts(index, SENTENCE, low, min(low + BLOCK_BYTES, size) - 1)
        between = [offset for low, high in pairwise([*offsets, size]) for offset in _within(index, low, high)]
        np.save(folder / "cuts.npy", np.unique(np.array(offsets + between, np.int64)))
        return {}

    found: NDArray[np.int64] = np.load(cached(cache, "cuts", content_sha256, make).folder / "cuts.npy")
    return found


def _within(index: TokenIndex, low: int, high: int) -> Iterator[int]:
    """Cuts between words, or else characters, in a stretch that is too long to go without."""
    step = _LONGEST_GAP_BYTES // 2
    for offset in range(low + step, high - step, step):
        yield from (cuts(index, WORD, offset, offset + 64) or cuts(index, CHARACTER, offset, offset + 64))[:1]
