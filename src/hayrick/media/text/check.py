"""Measuring a finished text set: each whole prompt under its own tokenizer, or its lengths under another."""

import tempfile
from collections import Counter
from itertools import groupby
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from hayrick._util.cache import cache_folder
from hayrick._util.hashing import hash_file
from hayrick._util.workers import Workers
from hayrick.case import CaseRecord, Context, InScene, Needle, Piece, PlacedStatement, StoredLedger, slices
from hayrick.errors import HayrickError
from hayrick.media.checking import expect, expect_depths, expect_targets
from hayrick.media.text.boundaries import REACH_TOKENS, SEAM_TOKENS
from hayrick.media.text.chat_template import ChatTemplate
from hayrick.media.text.index import PromptCount, TextLoop, TokenIndex
from hayrick.media.text.ledger import LedgerPlacer
from hayrick.media.text.render import prompt, span_bytes
from hayrick.media.text.tokenizer import Tokenizer, find_tokenizer
from hayrick.store.manifest import TOKENIZER_FOLDER
from hayrick.store.reader import StoredSet


def tokenizer_of(stored: StoredSet) -> Tokenizer:
    record, own = stored.manifest["tokenizer"], f"{TOKENIZER_FOLDER}/tokenizer.json"
    assert record
    name = own if own in stored.manifest["files"] else record["name"]
    return find_tokenizer(name, stored.folder, record["revision"], record["sha256"])


class TextChecker:
    def __init__(self, stored: StoredSet) -> None:
        self._stored, self._tokenizer = stored, tokenizer_of(stored)
        self._template = ChatTemplate(self._tokenizer) if stored.manifest["recipe"]["chat_template"] else None
        self._checked_context: tuple[Context, NDArray[np.int64]] | None = None
        """The last context checked, with its tokens: a prompt that starts with them needs no second check."""

    def __call__(self, case: CaseRecord) -> None:
        text = prompt(self._stored, case)
        ids = self._tokenizer.id_array(text)
        added = self._template.added_tokens(case.before + "Some text." + case.after) if self._template else 0
        expect("the length", len(ids) + added + self._stored.manifest["recipe"]["reserve"], case.length)
        if case.in_scene:
            self._check_in_scene(case, case.in_scene, text, ids)
        else:
            self._check_needles(case, text, ids)

    def _check_needles(self, case: CaseRecord, text: str, ids: NDArray[np.int64]) -> None:
        tokenizer = self._tokenizer
        keys = {needle.key for needle in case.needles}
        # A link's value is another needle's key, not an answer.
        answers = Counter(needle.value for needle in case.needles if needle.value not in keys)
        for value, times in answers.items():
            expect(f"the number of times that {value!r} occurs", text.count(value), times)
        for needle in case.needles:
            _check_position(tokenizer, ids, needle)
        before, filler = _haystack_before(case, tokenizer)
        around = tokenizer.count(case.before) + tokenizer.count(case.after)
        haystack = len(ids) - around - filler - sum(needle.size for needle in case.needles)
        tolerance = SEAM_TOKENS * (len(case.needles) + 1)
        expect_depths(case, before, max(1, haystack), tolerance, reach=REACH_TOKENS + filler + tolerance)

    def _check_in_scene(self, case: CaseRecord, in_scene: InScene, text: str, ids: NDArray[np.int64]) -> None:
        context, last = in_scene.context, in_scene.context.statements[-1]
        shared = ids[: last.position + last.size]
        known = self._checked_context
        if not (known and known[0] == context and np.array_equal(known[1], shared)):
            if case.ledger:
                self._check_ledger(case.ledger, context, ids)
            else:
                if in_scene.aliases is None:  # a user's documents may repeat a needle: the build warns of it
                    _check_lines(context, text)
                self._check_context(context, ids)
            self._checked_context = context, shared
        ending = sum(map(self._haystack_tokens, case.pieces[len(context.pieces) :]))
        expect("the haystack", last.haystack_before + ending, in_scene.haystack, SEAM_TOKENS)
        expect_targets(case, in_scene)

    def _check_ledger(self, stored: StoredLedger, context: Context, ids: NDArray[np.int64]) -> None:
        ledger = stored.read()
        recorded = sum(piece.size or 0 for piece in context.pieces)
        expect("the ledger's size", sum(map(len, ledger.text_chunks)), recorded)
        for statement in ledger:
            _check_position(self._tokenizer, ids, statement)

    def _check_context(self, context: Context, ids: NDArray[np.int64]) -> None:
        statements, gap, earlier = iter(context.statements), 0, 0
        for piece in context.pieces:
            gap += self._haystack_tokens(piece)
            if piece.kind == "needle":
                statement = next(statements)
                _check_position(self._tokenizer, ids, statement)
                what = f"the haystack just before {statement.text!r}"
                expect(what, gap, statement.haystack_before - earlier, SEAM_TOKENS if gap else 0)
                gap, earlier = 0, statement.haystack_before

    def _haystack_tokens(self, piece: Piece) -> int:
        if piece.kind != "haystack":
            return 0
        if sum(piece.span) > self._stored.size:
            raise HayrickError("its context loops")
        return max(1, self._tokenizer.count(span_bytes(self._stored, *piece.span).decode()))


def _check_lines(context: Context, text: str) -> None:
    lines = Counter(text.split("\n"))
    for line, times in Counter(statement.text for statement in context.statements).items():
        expect(f"the number of lines that say {line!r}", lines[line], times)


def _haystack_before(case: CaseRecord, tokenizer: Tokenizer) -> tuple[list[int], int]:
    """The haystack's tokens before each needle, and the tokens of filler, which is no part of the haystack."""
    before: list[int] = []
    others, filler = tokenizer.count(case.before), 0
    for piece in case.pieces[1:-1]:
        if piece.kind == "needle":
            needle = case.needles[len(before)]
            before.append(needle.position - others - filler)
            others += needle.size
        elif piece.kind == "text" and piece.text and not piece.text.isspace():
            filler += tokenizer.count(piece.text)
    return before, filler


def _check_position(tokenizer: Tokenizer, ids: NDArray[np.int64], needle: Needle | PlacedStatement) -> None:
    """The recorded tokens must decode to the needle, and no fewer of them may."""

    def squeezed(some: list[int]) -> str:
        return "".join(tokenizer.decode(some).split())

    wanted = squeezed(tokenizer.ids(needle.text))
    found = ids[needle.position : needle.position + needle.size].tolist()
    # A first token may be the bare mark of a new word, which decodes to nothing.
    spare = [found[:-1], found[1:] if squeezed(found[:1]) else found[2:]]
    if wanted not in squeezed(found) or any(wanted in squeezed(fewer) for fewer in spare):
        raise HayrickError(
            f"tokens {needle.position:,} to {needle.position + needle.size - 1:,} should be {needle.text!r}, "
            f"but are {tokenizer.decode(found)!r}"
        )


def longest_prompts(folder: Path, tokenizer_name: str, workers: Workers) -> dict[int, int]:
    """For each of the set's lengths, the exact count of its longest prompt."""
    tokenizer, stored = find_tokenizer(tokenizer_name, Path()), StoredSet(folder)
    longest: dict[int, int] = {}
    if not stored.size:
        return _longest_ledger_prompts(stored, tokenizer)
    with tempfile.TemporaryDirectory() as scratch:
        file = Path(scratch) / "text"
        with file.open("wb") as text:
            text.writelines(row.data for row, _, _ in slices(stored, 0, stored.size))
        # Keyed by the file's own content: a downloaded manifest must not choose a key in the shared cache.
        index = TokenIndex(TextLoop(file, stored.size), hash_file(file), tokenizer, cache_folder(), workers)
        for case in stored.cases():
            count = PromptCount(index)
            for piece in case.pieces:
                count = count.plus(piece)
            longest[case.length] = max(longest.get(case.length, 0), count.tokens)
    return longest


def _longest_ledger_prompts(stored: StoredSet, tokenizer: Tokenizer) -> dict[int, int]:
    """For each load, by the length of its longest case."""
    placer, longest = LedgerPlacer(tokenizer, overhead=0), {}
    for _, of_load in groupby(stored.cases(), key=lambda case: case.load):
        lengths, counts = [], []
        for _, group in groupby(of_load, key=lambda case: case.context_id):
            cases = list(group)
            assert cases[0].ledger
            lengths += [case.length for case in cases]
            lines = cases[0].ledger.read().lines()
            counts += placer.measure(cases[0].before, lines, [case.after for case in cases])[1]
        longest[max(lengths)] = max(counts)
    return longest
