"""Telling from a server's token counts whether it cut a prompt without saying so.

A low count has three causes. Under another tokenizer, counts still grow with the length. A cache that is left out of
the count can hold only what comes before a case's first needle. After a cut, counts stop at a ceiling,
which may be only a little below the length.
"""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from typing import Literal

from hayrick.media import medium_of
from hayrick.store.answers import AnswerLine
from hayrick.store.manifest import Manifest

CUT = "the server cut prompts, which count as too long: raise its context size (on Ollama, OLLAMA_CONTEXT_LENGTH)"
FEW_TOKENS = "the server counted far fewer prompt tokens: the prompt was cut, or the tokenizer differs"

Finding = Literal["whole", "cut", "unclear"]

_DOUBTED_SHARE = 0.9  # of the count that shorter cases predict
_LEAST_WINDOW = 128  # a lower count is a placeholder, or the tail of a cached prompt
_PADDED_UNITS = 30  # audio encoders pad to this many seconds, so shorter media may all cost the same
_MUCH_LONGER_QUESTION = 10  # tokens
_LEAST_TIES = 12  # of different prompts, which another tokenizer would not all count alike


@dataclass(frozen=True)
class _Count:
    length: int
    tokens: int
    with_cached: int
    """What the count would be, if it leaves out the cached tokens that the server states."""
    uncached_length: float
    """How much of the length an unstated cache cannot have held."""
    bytes_per_unit: float
    haystack: object
    """Equal for the cases of a length that are cut from the same text."""


class CutDetector:
    """`add` each count, and ask for a case's `finding` until there is one."""

    def __init__(
        self, manifest: Manifest, cases: Iterable[AnswerLine], content_bytes: Callable[[str], int]
    ) -> None:
        """`content_bytes` takes a case's id. Where it gives 0, some cuts stay unclear."""
        medium = medium_of(manifest)
        self.unclear_warning = f"scored, though it may be that {medium.few_tokens_cause}"
        self._cases, self._content_bytes = {case["id"]: case for case in cases}, content_bytes
        # A ledger's length is measured, so each is judged with the others of its load, as if it were the longest.
        ledgers = sorted((case["length"], case["load"]) for case in self._cases.values() if "load" in case)
        longest = {load: length for length, load in ledgers}
        self._judged_as = {length: longest[load] for length, load in ledgers}
        self._unit = manifest["unit"]
        self._in_tokens = not medium.token_rates(manifest["recipe"])
        self._least_rate = medium.least_tokens_per_unit
        self._reserve: int = manifest["recipe"].get("reserve", 0)
        self._by_id: dict[str, _Count] = {}
        self._most_read: dict[str, int] = defaultdict(int)
        """The highest count of each context, or of each case that shares none."""
        self._by_length: dict[int, list[_Count]] = defaultdict(list)
        self._highest: dict[int, _Count] = {}
        self._expected: dict[int, float | None] = {}
        """The count that shorter lengths predict, if any was read whole."""
        self._whole: list[_Count] = []
        """The highest count of each length that fits, shortest first."""
        self._cut: list[_Count] = []
        """The counts that show a cut."""
        self._cut_before: dict[str, int] = {}
        self._ceiling: int | None = None
        """The count at which the longest prompts all stop, where no longer one shows that."""
        self._ended = False

    @property
    def knows_the_rate(self) -> bool:
        return bool(self._whole)

    def add(self, case_id: str, tokens: int, cached: int | None) -> None:
        case = self._cases[case_id]
        judged_as = self._judged_as.get(case["length"], case["length"])
        length, own_length = judged_as - self._reserve, case["length"] - self._reserve
        first_depth = min((needle["depth"] for needle in case["needles"]), default=100)
        # Only a length's highest count is judged, and in scenes that is of a context's first, uncached, case.
        uncached = length * (1 - first_depth / 100) if cached is None and "scene" not in case else length
        density, haystack = self._content_bytes(case_id) / own_length, (case["trial"], case.get("context"))
        with_cached = round((tokens + (cached or 0)) * length / own_length)
        count = self._by_id[case_id] = _Count(length, tokens, with_cached, uncached, density, haystack)
        prompt = case.get("context", case_id)
        self._most_read[prompt] = max(self._most_read[prompt], tokens)
        self._by_length[length].append(count)
        if length not in self._highest or tokens > self._highest[length].tokens:
            self._highest[length] = count
            self._find_whole_lengths()

    def add_earlier_cut(self, case_id: str, tokens: int, cached: int | None) -> None:
        """The same count again will show that the window is as it was."""
        self.add(case_id, tokens, cached)
        self._cut_before[case_id] = tokens

    def finish_length(self, length: int) -> None:
        """No more cases of this length will come, so none can yet show that it fits."""
        length = self._judged_as.get(length, length)
        self._cut += [count for count in self._candidates(length - self._reserve) if self._has_stalled(count)]

    def finish(self) -> None:
        """No longer case will come to settle a doubt, so what the counts show by themselves must do."""
        self._ended = True
        for length in self._highest:
            for count in self._candidates(length):
                if self._has_stalled(count) or self._is_below_any_tokenizer(count):
                    self._cut.append(count)
        self._cut += self._at_a_round_ceiling()
        self._ceiling = self._tied_ceiling()

    def finding(self, case_id: str) -> Finding | None:
        """None while a later count may tell more."""
        count = self._by_id.get(case_id)
        if count is None:
            return "whole"
        if self._cut_before.get(case_id) == count.tokens:
            return "cut"
        finding = self._finding_by_rate(count)
        if self._judged_as:
            return self._finding_for_ledger(count, finding)
        if finding == "cut" or not self._may_be_at_ceiling(count):
            return finding
        if count.tokens == self._ceiling or any(abs(cut.tokens - count.tokens) <= 2 for cut in self._cut):
            return "cut"
        if not self._ended:
            return None
        is_own_tokenizer = self._template_tokens(count.length) is not None
        return "unclear" if is_own_tokenizer or len(self._ties(count)) >= _LEAST_TIES / 2 else finding

    def cut_reason(self, case_id: str) -> str:
        tokens, length = self._by_id[case_id].tokens, self._cases[case_id]["length"]
        return f"the server cut the prompt: it read {tokens:,} tokens of {length:,} {self._unit}"

    def has_few_tokens(self, case_id: str) -> bool:
        """Whether a text's count is far below its length, for whatever cause."""
        case = self._cases[case_id]
        most_read = self._most_read[case.get("context", case_id)]
        return self._in_tokens and most_read < self._least_rate * (case["length"] - self._reserve)

    def _finding_for_ledger(self, count: _Count, by_rate: Finding | None) -> Finding | None:
        """A load's ledgers may well be counted alike, so ties among them show nothing."""
        if by_rate == "cut" or not (self._in_tokens and self._is_highest(count)):
            return by_rate
        if any(abs(cut.tokens - count.tokens) <= 2 for cut in self._cut):
            return "cut"
        if not self._ended:
            return None
        return "cut" if self._ignores_the_question(count.tokens) else by_rate

    def _finding_by_rate(self, count: _Count) -> Finding | None:
        if not self._is_doubted(count):
            return "whole"
        longest_whole = self._longest_whole()
        if count.length < longest_whole or (count.length == longest_whole and not self._is_halved(count)):
            return "whole"
        for cut in self._cut:
            at_ceiling = _is_same(count.tokens, cut.tokens) and (
                self._in_tokens or count.length > _PADDED_UNITS
            )
            if cut.length > longest_whole and (count.length >= cut.length or at_ceiling):
                return "cut"
        if not self._ended:
            return None
        return "unclear" if self._is_low(count) else "whole"

    # Which lengths fit

    def _find_whole_lengths(self) -> None:
        self._whole = []
        counts = [self._highest[length] for length in sorted(self._highest)]
        for place, count in enumerate(counts):
            self._expected[count.length] = self._predict(count.length)
            outgrown = (longer.tokens > 1.1 * count.tokens for longer in counts[place + 1 :])
            if not self._is_doubted(count) or (any(outgrown) and not self._has_stalled(count)):
                self._whole.append(count)

    def _longest_whole(self) -> int:
        return self._whole[-1].length if self._whole else 0

    def _predict(self, length: int) -> float | None:
        if not self._whole:
            return None
        first, last = self._whole[0], self._whole[-1]
        rate = last.tokens / last.length
        if first is not last:  # the slope leaves out a chat template's own tokens
            slope = (self._least_typical(last) - first.tokens) / (last.length - first.length)
            rate = min(rate, max(slope, rate / 2))
        elif self._in_tokens:
            rate = min(rate, 1)
        return last.tokens + rate * (length - last.length)

    def _least_typical(self, highest: _Count) -> int:
        """A small ledger has few words, so another tokenizer finds some of a load's ledgers dearer than others."""
        if not self._judged_as:
            return highest.tokens
        by_context: dict[object, int] = defaultdict(int)
        for count in self._by_length[highest.length]:
            by_context[count.haystack] = max(by_context[count.haystack], count.tokens)
        return min(by_context.values())

    def _is_doubted(self, count: _Count) -> bool:
        expected = self._expected[count.length]
        if expected is None and not self._in_tokens:
            return True  # models differ too widely in what a frame or a second costs
        expected = expected or count.length
        is_odd = _is_round(count.tokens) and count.tokens != round(expected)
        return is_odd or count.tokens < _DOUBTED_SHARE * expected

    def _is_low(self, count: _Count) -> bool:
        """Whether it is low enough to warn of."""
        expected = self._expected[count.length]
        if expected is None:
            return count.with_cached < self._least_rate * count.length
        return count.with_cached < expected * (_DOUBTED_SHARE if self._in_tokens else 0.5)

    def _is_halved(self, count: _Count) -> bool:
        """Ollama keeps half its window, so at the window's edge some cases of a length fit and some are halved."""
        return 1 <= 2 * count.tokens / self._highest[count.length].tokens <= 1.03

    # Signs of a cut

    def _candidates(self, length: int) -> Iterator[_Count]:
        """The counts of a doubted length that could be a window's: only its highest can."""
        if length in self._highest and length > self._longest_whole():
            highest = self._highest[length].tokens
            for count in self._by_length[length]:
                if count.tokens >= _LEAST_WINDOW and _is_same(count.tokens, highest):
                    yield count

    def _has_stalled(self, count: _Count) -> bool:
        """Whether a much shorter case cost about as much, or more."""
        for shorter in self._highest.values():
            added = count.uncached_length - shorter.length
            rate = shorter.tokens / shorter.length
            if self._in_tokens:
                is_much_longer, rate = added >= 0.2 * shorter.length, min(rate, 1)
            else:
                is_much_longer, rate = added >= max(0.5 * shorter.length, _PADDED_UNITS), min(rate, 10)
            if is_much_longer and count.with_cached - shorter.tokens < 0.2 * rate * added:
                return True
        return False

    def _is_below_any_tokenizer(self, count: _Count) -> bool:
        if not (self._in_tokens and count.bytes_per_unit):
            return False
        if expected := self._expected[count.length]:
            # A change of script or of kind, which would move the rate, shows in the bytes that a token covers.
            is_same_kind = abs(count.bytes_per_unit / self._whole[-1].bytes_per_unit - 1) < 0.1
            least_rate = 0.7 * expected / count.length if is_same_kind else 0
        else:
            # Where the set's tokenizer suits the text, no other is three times as compact.
            least_rate = 0.3 if count.bytes_per_unit >= 3.5 else count.bytes_per_unit / 24
        return count.with_cached < least_rate * count.uncached_length

    def _at_a_round_ceiling(self) -> list[_Count]:
        """Different prompts that are all counted low, and at the very same power of two."""
        by_tokens: dict[int, list[_Count]] = defaultdict(list)
        for length in self._highest:
            for count in self._candidates(length):
                if _is_round(count.tokens):
                    by_tokens[count.tokens].append(count)
        found: list[_Count] = []
        for counts in by_tokens.values():
            if len(counts) >= 3 or len({count.length for count in counts}) >= 2:
                found += filter(self._is_low, counts)
        return found

    # A ceiling that is too near the length to show in the rate

    def _is_highest(self, count: _Count) -> bool:
        return count.tokens >= max(_LEAST_WINDOW, *(each.tokens - 2 for each in self._highest.values()))

    def _ignores_the_question(self, tokens: int) -> bool:
        """Whether one ledger had this very count with a short question and with a much longer one."""
        lengths = defaultdict(list)
        for case_id, count in self._by_id.items():
            if count.tokens == tokens:
                lengths[count.haystack].append(self._cases[case_id]["length"])
        return any(max(each) - min(each) >= _MUCH_LONGER_QUESTION for each in lengths.values())

    def _may_be_at_ceiling(self, count: _Count) -> bool:
        """Whether it is the highest count of all, and yet short of what its length should cost."""
        if not self._in_tokens or not self._is_highest(count):
            return False
        if (template := self._template_tokens(count.length)) is not None:
            return count.with_cached < count.length + template - 8
        return self._is_clearly_short(count)

    def _is_clearly_short(self, count: _Count) -> bool:
        """By more than a chat template's tokens, and than rounding in the rate."""
        return count.with_cached < 0.99 * (self._expected[count.length] or count.length) - 64

    def _template_tokens(self, length: int) -> int | None:
        """What the server adds to each prompt, if shorter lengths show that it has the set's own tokenizer."""
        added = [count.tokens - count.length for count in self._whole if count.length < length]
        return min(added) if len(added) >= 2 and max(added) - min(added) <= 2 else None

    def _ties(self, count: _Count) -> list[_Count]:
        return [other for other in self._by_id.values() if other.tokens == count.tokens]

    def _tied_ceiling(self) -> int | None:
        """The highest count, if it is short and too many different prompts have it for that to be chance."""
        highest = max(self._highest.values(), key=lambda count: (count.tokens, count.length), default=None)
        if highest is None or not self._may_be_at_ceiling(highest):
            return None
        ties = self._ties(highest)
        sizes = [count.bytes_per_unit * count.length for count in ties]
        are_different = max(sizes) - min(sizes) >= 32 and len({(c.length, c.haystack) for c in ties}) >= 2
        is_known_short = self._template_tokens(highest.length) is not None and self._is_clearly_short(highest)
        is_ceiling = (are_different and len(ties) >= _LEAST_TIES) or (is_known_short and len(ties) >= 3)
        return highest.tokens if is_ceiling else None


def _is_same(tokens: int, other: int) -> bool:
    return abs(tokens - other) <= max(2, 0.005 * other)


def _is_round(tokens: int) -> bool:
    """Windows are mostly powers of two, and a cut keeps a few tokens more or less."""
    return any(abs(tokens - 2**power) <= 4 for power in range(10, 25))
