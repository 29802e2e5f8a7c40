"""Cutting text so that a prompt counts to exactly its length: any prompt's ending, or a whole lone case."""

from bisect import bisect_right
from dataclasses import dataclass
from itertools import accumulate, product

import regex

from hayrick._util.hashing import hash_data
from hayrick.case import Piece, StoredNeedle
from hayrick.errors import HayrickError
from hayrick.media.layout import Ending, Layout, placed
from hayrick.media.text.boundaries import CHARACTER, CODE_POINT, cuts, nearest_cut, needle_cut
from hayrick.media.text.documents import Documents
from hayrick.media.text.index import PromptCount, TokenIndex
from hayrick.media.text.tokenizer import Tokenizer
from hayrick.spec import LayoutRequest, Statement

LINE = "\n"
# Where one character is several tokens, no cut may hit the length. One of these makes up the rest.
FILLERS = (" .", " the", " a", "\n.")
WORDLESS_FILLERS = (" .", ".", " -", " ,", "\n.")
"""For prompts in any language."""
_CUTS_TRIED = 12


@dataclass(frozen=True)
class ExactCutter:
    index: TokenIndex
    tokenizer: Tokenizer
    overhead: int
    """Tokens of a case's length that are not in its prompt."""
    documents: Documents

    def lone_case(self, request: LayoutRequest) -> Layout:
        start = request.start
        if start:
            start = self.index.loop.character_start(start)
            near = self.index.tokens_at(start)
            start = nearest_cut(self.index, near, floor=0, ceiling=near + 64)
        target = request.length - self.overhead
        room = target - self.index.count(bare_prompt(request))
        if len(request.statements) > 1:  # their seams add up: a first layout tells by how much
            pieces, done, ending = self._up_to_last_cut(request, start, room, slack=2)
            used = self.index.tokens_at(done) - self.index.tokens_at(start)
            room = max(1, used + target - self._counts(pieces + ending)[-1].tokens)
        # Seams cost a token or two each, so a needle near the end may leave too little room after it.
        slacks = (2, 4, 8, 16, 32, 64, 4 * len(request.statements) + 64)
        # The last resort ends inside a character that has more tokens than filler may make up.
        for boundary, slack in product((CHARACTER, CODE_POINT), slacks):
            pieces, done, ending = self._up_to_last_cut(request, start, room, slack)
            closing = "".join(piece.text or "" for piece in ending)
            last = self._last_span(self._counts(pieces)[-1], done, closing, target, boundary)
            if last is not None:
                return self._layout(request, pieces + last + ending, target)
        raise HayrickError(
            f"no cut of the source counts to exactly {request.length:,} tokens: try one longer"
        )

    def document(self, request: LayoutRequest) -> Layout:
        length, source_tokens = request.length, self.index.source_tokens
        if request.front_matter is not None:
            body = self.documents.body(request.trial, request.front_matter, length)
            if layout := self._plain(body, length):
                return layout
            raise HayrickError(f"no cut of a document counts to exactly {length:,} tokens: try one shorter")
        skip = request.trial * length  # what earlier trials took
        if skip + length <= source_tokens:
            first = self.index.tokens_at(0) + skip
            start = nearest_cut(self.index, first, floor=0, ceiling=first) if skip else 0
            if layout := self._plain(range(start, self.index.loop.size), length):
                return layout
        raise HayrickError(
            f"the source has {source_tokens:,} tokens, and NLL documents that never repeat need "
            f"{skip + length:,} (length × trials): use more text, a shorter length or fewer trials"
        )

    def _plain(self, within: range, length: int) -> Layout | None:
        """The first `length` tokens of these bytes, if they hold so many."""
        pieces = self.ending(PromptCount(self.index), within.start, "", length)
        if not pieces or pieces[0].kind != "haystack" or sum(pieces[0].span) > within.stop:
            return None
        return Layout(tuple(pieces), (), [Ending((), length)])

    def _up_to_last_cut(
        self, request: LayoutRequest, start: int, room: int, slack: int
    ) -> tuple[list[Piece], int, list[Piece]]:
        """The pieces before the last span of haystack, the offset where that starts, and the pieces after it."""
        origin = self.index.tokens_at(start)
        pieces = [Piece("text", text=request.before)]
        ending: list[Piece] = []
        done = start
        for needle in request.statements:
            if needle.depth == 100:
                ending += [Piece("text", text=LINE), _needle_piece(needle)]
                continue
            if needle.depth:
                wanted = origin + round(needle.depth * room / 100)
                cut = needle_cut(self.index, wanted, floor=done, ceiling=origin + room - slack)
                if cut > done:
                    pieces += [Piece("haystack", done, cut - done), Piece("text", text=LINE)]
                    done = cut
            pieces += [_needle_piece(needle), Piece("text", text=LINE)]
        return pieces, done, [*ending, Piece("text", text=request.afters[0])]

    def ending(
        self, count: PromptCount, start: int, closing: str, target: int, fillers: tuple[str, ...] = FILLERS
    ) -> list[Piece] | None:
        """The haystack from `start`, and any filler, that bring the prompt to `target` tokens with `closing`."""
        for boundary in (CHARACTER, CODE_POINT):
            if (pieces := self._last_span(count, start, closing, target, boundary, fillers)) is not None:
                return pieces
        return None

    def _last_span(
        self,
        count: PromptCount,
        start: int,
        ending: str,
        target: int,
        boundary: "regex.Pattern[str]",
        fillers: tuple[str, ...] = FILLERS,
    ) -> list[Piece] | None:
        def total(end: int, filler: str = "") -> int:
            return count.plus_span(start, end).plus_text(filler + ending).tokens

        goal = self.index.tokens_at(start) + target - total(start)
        low, high = self.index.around(goal - 16, goal + 16)
        ends = cuts(self.index, boundary, max(low, start + 1), high)
        fitting = bisect_right(ends, target, key=total)
        tried = ends[max(0, fitting - _CUTS_TRIED) : fitting][::-1]
        for end in tried[:1] + ends[fitting : fitting + 3] + tried[1:]:
            if total(end) == target:
                return [Piece("haystack", start, end - start)]
        for end in [*tried, start]:
            span = [Piece("haystack", start, end - start)] if end > start else []
            for filler in fillers:
                missing = min(target - total(end), 64)
                for repeats in range(1, missing + 3):
                    if total(end, filler * repeats) == target:
                        return [*span, Piece("text", text=filler * repeats)]
        return None

    def _counts(self, pieces: list[Piece]) -> list[PromptCount]:
        """The prompt so far, before each piece and after the last."""
        return list(accumulate(pieces, PromptCount.plus, initial=PromptCount(self.index)))

    def _layout(self, request: LayoutRequest, pieces: list[Piece], target: int) -> Layout:
        counts = self._counts(pieces)
        assert counts[-1].tokens == target
        numbers = [number for number, piece in enumerate(pieces) if piece.kind == "needle"]
        # A span's tokens are what it adds to the prompt; the line breaks round a needle count on neither side.
        spans = [
            max(1, counts[number + 1].tokens - counts[number].tokens) if piece.kind == "haystack" else 0
            for number, piece in enumerate(pieces)
        ]
        statements = []
        for needle, number in zip(request.statements, numbers, strict=True):
            count, following = counts[number], pieces[number + 1].text or ""
            position, size = extent(self.tokenizer, count.open_text, needle.text, following)
            statements.append(placed(needle, count.settled + position, size, sum(spans[:number])))
        wrapped = [
            Piece("haystack", piece.span[0] % self.index.loop.size, piece.size) if piece.size else piece
            for piece in pieces
        ]
        stored = [StoredNeedle(_needle_id(needle), needle.text) for needle in request.statements]
        return Layout(tuple(wrapped), tuple(statements), [Ending((), sum(spans))], stored)


def extent(tokenizer: Tokenizer, left: str, needle: str, following: str) -> tuple[int, int]:
    """The first token that overlaps the needle, and how many do.

    Not every tokenizer gives offsets. But a token that survives a change to the needle's first or last
    character cannot overlap it.
    """
    ids_of = tokenizer.ids
    ids = ids_of(left + needle + following)
    before = max(_shared_start(ids, ids_of(left + other)) for other in ("", *"Qa7") if other != needle[0])
    after = max(
        _shared_start(ids[::-1], ids_of(other + following)[::-1]) for other in "Qa7" if other != needle[-1]
    )
    return before, len(ids) - before - after


def bare_prompt(request: LayoutRequest) -> str:
    """The prompt with its needles and no haystack."""
    lines = (needle.text + LINE * (1 if needle.depth in (0, 100) else 2) for needle in request.statements)
    return request.before + "".join(lines) + request.afters[0]


def _shared_start(ids: list[int], others: list[int]) -> int:
    shortest = min(len(ids), len(others))
    return next((at for at in range(shortest) if ids[at] != others[at]), shortest)


def _needle_id(needle: Statement) -> str:
    return hash_data(needle.text)[:16]


def _needle_piece(needle: Statement) -> Piece:
    return Piece("needle", text=needle.text, needle=_needle_id(needle))
