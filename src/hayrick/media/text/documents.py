"""Finding the files or rows of a source that can hold an NLL document past their front matter."""

from collections.abc import Iterator, Sequence
from itertools import chain, islice, pairwise

from hayrick.errors import HayrickError
from hayrick.media.text.boundaries import REACH_TOKENS, nearest_cut
from hayrick.media.text.index import PromptCount, TokenIndex
from hayrick.media.text.prepare import SEPARATOR


class Documents:
    def __init__(self, index: TokenIndex, ends: Sequence[int]) -> None:
        self._index, self._ends = index, ends
        # A source may have millions of rows, so each search goes only as far as it is asked to.
        self._searches: dict[tuple[int, int], tuple[list[range], Iterator[range]]] = {}

    def body(self, number: int, front_matter: int, length: int) -> range:
        """A document's bytes past its front matter. `number` counts only those that hold `length` tokens there."""
        fresh = self._long_enough(front_matter, length)
        found, rest = self._searches.setdefault((front_matter, length), ([], fresh))
        found += islice(rest, max(0, number + 1 - len(found)))
        if number >= len(found):
            past = f" past {front_matter:,} of front matter" if front_matter else ""
            raise HayrickError(
                f"only {len(found):,} of the source's {len(self._ends):,} files or rows have {length:,} "
                f"tokens{past}: use more documents, a shorter length or fewer trials"
            )
        return found[number]

    def _long_enough(self, front_matter: int, length: int) -> Iterator[range]:
        for start, following in pairwise(chain([0], self._ends)):
            end = following - len(SEPARATOR)
            if end <= start or self._tokens(start, end) < front_matter + length:
                continue
            first = self._past(front_matter, start)
            if first < end and self._tokens(first, end) >= length:
                yield range(first, end)

    def _past(self, front_matter: int, start: int) -> int:
        """The start of a sentence, if one is within reach after the front matter."""
        if not front_matter:
            return start
        latest = self._index.tokens_at(start) + front_matter + REACH_TOKENS
        return nearest_cut(self._index, latest, floor=start, ceiling=latest)

    def _tokens(self, start: int, end: int) -> int:
        return PromptCount(self._index).plus_span(start, end).tokens
