"""What the media share of a ledger: its layout, and any bank of pictures or clips."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from hayrick._util.hashing import hash_bytes, hash_data
from hayrick.bundled import ledger_bank
from hayrick.case import CaseRecord, Piece, PlacedLedger, StoredNeedle
from hayrick.errors import HayrickError
from hayrick.media.layout import Ending, Layout
from hayrick.spec import LayoutRequest, LedgerColumns
from hayrick.store.reader import StoredSet

Integers = NDArray[np.int64]

ROLES = ("payer", "payee")
ABSENT = -1
"""In place of where a name lies, if it is not shown or not spoken."""


class Bank(NamedTuple):
    """A picture or a clip for each word. A set stores each once, as the needle `<id>-<word>`."""

    id: str
    stored: Sequence[StoredNeedle]

    @classmethod
    def of(cls, kind: str, files: Mapping[str, bytes], contents: Mapping[str, bytes]) -> "Bank":
        name = bank_id(kind, contents)
        return cls(name, [StoredNeedle(f"{name}-{word}", word, data) for word, data in files.items()])


def bank_id(kind: str, contents: Mapping[str, bytes]) -> str:
    return f"{kind}-{hash_data({word: hash_bytes(data) for word, data in contents.items()})[:16]}"


def named_bank(case: CaseRecord, kind: str) -> str:
    """The id of the bank of this kind that the case's ledger is made of."""
    names = (name for piece in case.pieces if piece.kind == "ledger" for name in (piece.needle or "").split())
    if name := next((name for name in names if name.startswith(f"{kind}-")), None):
        return name
    raise damaged_ledger(case)


def damaged_ledger(case: CaseRecord) -> HayrickError:
    return HayrickError(f"the ledger of {case.id} cannot be rendered: build or download the set again")


def ledger_of(case: CaseRecord, columns: Sequence[str], words: Mapping[str, object]) -> PlacedLedger:
    """Once it is known to have these columns, and names of only these words."""
    ledger = case.ledger.read() if case.ledger else None
    if (
        ledger is None
        or set(columns) - set(ledger.columns)
        or set(" ".join(ledger.names).split()) - set(words)
    ):
        raise damaged_ledger(case)
    return ledger


def stored_bank(stored: StoredSet, name: str) -> dict[str, bytes]:
    return {
        needle.text: needle.data or b"" for needle in stored.needles() if needle.id.startswith(f"{name}-")
    }


def word_list_sentence() -> str:
    return f"Every word of a name is one of these: {', '.join(ledger_bank())}."


def columns_of(request: LayoutRequest) -> LedgerColumns:
    assert isinstance(request.statements, LedgerColumns)
    return request.statements


def ledger_layout(
    request: LayoutRequest,
    positions: Integers,
    sizes: Integers,
    size: int,
    length: int | Sequence[int],
    banks: Sequence[Bank] = (),
    columns: Mapping[str, Integers] | None = None,
) -> Layout:
    """`size` is the whole ledger's, in bytes, frames or samples. In text, each question's case has its own `length`."""
    ledger, sentence = columns_of(request), request.statements[0].relation.sentence
    placed = PlacedLedger(
        sentence, ledger.names, ledger.payers, ledger.payees, positions, sizes, columns or {}
    )
    whole = Piece("ledger", size=size, needle=" ".join(bank.id for bank in banks) or None)
    lengths = [length] * len(request.afters) if isinstance(length, int) else length
    endings = [
        Ending((Piece("text", text=after),), haystack=len(placed) - 1, length=each)
        for after, each in zip(request.afters, lengths, strict=True)
    ]
    stored = [needle for bank in banks for needle in bank.stored]
    return Layout((Piece("text", text=request.before), whole), placed, endings, stored)
