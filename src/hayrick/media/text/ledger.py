"""Laying a ledger out as lines of text, and measuring where each lies.

Not every tokenizer gives offsets. But each statement has one full stop, at its end, so the tokens that hold a full
stop say where the statements end. A whole statement is an anchor in the sense of `index.py`, so a long ledger is
tokenised in blocks that overlap by one.
"""

from collections.abc import Sequence
from functools import cache

import numpy as np
from numpy.typing import NDArray

from hayrick.case import ledger_lines
from hayrick.errors import HayrickError
from hayrick.media.layout import Layout, Placer
from hayrick.media.ledger import columns_of, ledger_layout
from hayrick.media.text.exact import LINE, extent
from hayrick.media.text.tokenizer import Tokenizer
from hayrick.spec import LayoutRequest

_STOP = "."
_BLOCK_LINES = 2048


class LedgerPlacer(Placer):
    def __init__(self, tokenizer: Tokenizer, overhead: int) -> None:
        """`overhead` is the tokens of a case's length that are not in its prompt."""
        super().__init__(source_length=0)
        self._tokenizer, self._overhead = tokenizer, overhead
        self._stops_in = cache(lambda token: tokenizer.decode([token]).count(_STOP))

    def place(self, request: LayoutRequest) -> Layout:
        ledger, sentence = columns_of(request), request.statements[0].relation.sentence
        lines = ledger_lines(sentence, ledger.names, ledger.payers, ledger.payees)
        ends, lengths = self.measure(request.before, lines, request.afters)
        first = extent(self._tokenizer, request.before, lines[0], LINE)[0]
        # What lies between a full stop and the next statement's first word is the same on every line.
        second = extent(self._tokenizer, request.before + lines[0] + LINE, lines[1], LINE)[0]
        positions = np.concatenate([[first], ends[:-1] + second - ends[0]])
        return ledger_layout(request, positions, ends - positions, len(LINE.join(lines).encode()), lengths)

    def measure(
        self, before: str, lines: Sequence[str], afters: Sequence[str]
    ) -> tuple[NDArray[np.int64], list[int]]:
        """How many tokens the prompt has up to the end of each line, and its length with each ending."""
        first = lines[:_BLOCK_LINES]
        blocks = [self._stops(before + LINE.join(first), len(first))]
        for start in range(_BLOCK_LINES, len(lines), _BLOCK_LINES):
            block = lines[start - 1 : start + _BLOCK_LINES]
            stops = self._stops(LINE.join(block), len(block))
            blocks.append(blocks[-1][-1] + stops[1:] - stops[0])
        last_lines = LINE.join(lines[-2:])
        settled = int(blocks[-1][-1] - self._stops(last_lines, 2)[-1]) + self._overhead
        lengths = [settled + self._tokenizer.count(last_lines + after) for after in afters]
        return np.concatenate(blocks), lengths

    def _stops(self, text: str, count: int) -> NDArray[np.int64]:
        """For each of the last `count` full stops, how many tokens the text has up to it."""
        ids = self._tokenizer.id_array(text)
        tokens = np.flatnonzero(np.bincount(ids))
        stops_in = np.zeros(tokens[-1] + 1, np.int64)
        stops_in[tokens] = [self._stops_in(token) for token in tokens.tolist()]
        stops = np.repeat(np.arange(1, len(ids) + 1), stops_in[ids])
        if len(stops) < count:
            raise HayrickError(
                f"tokenizer {self._tokenizer.name!r} loses full stops, so it cannot read a ledger: choose another"
            )
        return stops[-count:]
