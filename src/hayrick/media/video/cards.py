"""Statements as cards of pictures, with one picture for each word.

In a ledger, the payer's card is in the left half of the frame and the payee's is in the right. Over footage, one card
has the key, a sign for the relation, and the value.

Pillow does all of it in whole numbers, so every machine gets the same pixels.
"""

import io
from collections.abc import Iterator, Mapping, Sequence
from functools import cache, lru_cache
from typing import NamedTuple, TypeVar

from PIL import Image

from hayrick._util.strings import fill
from hayrick.bundled import SIGNS
from hayrick.case import CaseRecord, Needle, Piece
from hayrick.errors import HayrickError
from hayrick.media.ledger import ABSENT, ROLES, Integers, damaged_ledger, ledger_of, named_bank, stored_bank
from hayrick.spec import Statement
from hayrick.store.reader import StoredSet

PICTURES = "pictures"
COLUMNS = ("frame_counts", "picture_sides", "payer_lefts", "payer_tops", "payee_lefts", "payee_tops")
SMALLEST_SIDE = 24
BACKGROUND, CARD, MIDDLE_LINE = (64, 72, 88), (240, 240, 240), (128, 136, 152)

Size = TypeVar("Size", int, Integers)


def card_size(side: Size, words: int) -> tuple[Size, Size]:
    """Pictures have an eighth of their side between them and round them."""
    return words * side + (words + 1) * (side // 8), side + 2 * (side // 8)


class Card(NamedTuple):
    role: str
    words: list[str]
    left: int
    top: int
    side: int

    @property
    def box(self) -> tuple[int, int, int, int]:
        width, height = card_size(self.side, len(self.words))
        return self.left, self.top, self.left + width, self.top + height

    def corner(self, place: int) -> tuple[int, int]:
        """Of the picture of one of its words."""
        margin = self.side // 8
        return self.left + margin + place * (self.side + margin), self.top + margin


class Pictures:
    def __init__(self, files: Mapping[str, bytes]) -> None:
        self.files = files
        self.sized = lru_cache(maxsize=2048)(self._sized)
        self._on_card = cache(self._read)

    def draw(self, card: Card, frame: Image.Image) -> None:
        frame.paste(CARD, card.box)
        for place, word in enumerate(card.words):
            frame.paste(self.sized(word, card.side), card.corner(place))

    def _sized(self, word: str, side: int) -> Image.Image:
        return self._on_card(word).resize((side, side), Image.Resampling.BICUBIC)

    def _read(self, word: str) -> Image.Image:
        picture = Image.open(io.BytesIO(self.files[word]), formats=["PNG"]).convert("RGBA")
        return Image.alpha_composite(Image.new("RGBA", picture.size, CARD), picture).convert("RGB")


@lru_cache(maxsize=2)
def stored_pictures(stored: StoredSet, bank: str) -> Pictures:
    return Pictures(stored_bank(stored, bank))


def pictures_of(stored: StoredSet, case: CaseRecord) -> Pictures:
    return stored_pictures(stored, named_bank(case, PICTURES))


def ledger_cards(stored: StoredSet, case: CaseRecord) -> Iterator[tuple[list[Card], int]]:
    """What each statement shows, and for how many frames."""
    ledger = ledger_of(case, COLUMNS, pictures_of(stored, case).files)
    counts, sides, *corners = (ledger.columns[name].tolist() for name in COLUMNS)
    if min(counts) < 1 or sum(counts) != case.length:
        raise damaged_ledger(case)
    if not 0 < min(sides) <= max(sides) <= min(stored.manifest["recipe"]["frame_size"]):
        raise damaged_ledger(case)
    roles = list(zip(ROLES, (ledger.payers, ledger.payees), corners[::2], corners[1::2], strict=True))
    for place, (count, side) in enumerate(zip(counts, sides, strict=True)):
        cards = [
            Card(role, ledger.names[names[place]].split(), lefts[place], tops[place], side)
            for role, names, lefts, tops in roles
            if lefts[place] != ABSENT
        ]
        yield cards, count


def ledger_frames(stored: StoredSet, case: CaseRecord) -> Iterator[tuple[Image.Image, int]]:
    """Each statement's picture, and for how many frames it stays. The next one is drawn over it."""
    pictures, (width, height) = pictures_of(stored, case), stored.manifest["recipe"]["frame_size"]
    frame = Image.new("RGB", (width, height), BACKGROUND)
    frame.paste(MIDDLE_LINE, (width // 2 - 1, 0, width // 2 + 1, height))
    for cards, count in ledger_cards(stored, case):
        for card in cards:
            pictures.draw(card, frame)
        yield frame, count
        for card in cards:
            frame.paste(BACKGROUND, card.box)


def picture_side(frame_size: Sequence[int]) -> int:
    """On a card over footage."""
    width, height = frame_size
    if (side := min(width // 10, height // 5)) < SMALLEST_SIDE:
        raise HayrickError(
            f"pictures cannot be made out on a {width}x{height} frame: raise frame_size, to 640x360 for example"
        )
    return side


def picture_ids(bank: str, statement: Statement | Needle) -> str:
    """From left to right, as a piece lists them."""
    key, value = statement.key or "", statement.value
    for sentence, sign in SIGNS.items():
        if fill(sentence, key=key, value=value) == statement.text:
            return " ".join(f"{bank}-{word}" for word in (*key.split(), sign.word, *value.split()))
    raise HayrickError(f"{statement.text!r} cannot be pictured")


def named_picture_bank(piece: Piece) -> str | None:
    """None for a piece that is shown as text."""
    first = (piece.needle or "").partition(" ")[0]
    return first.rpartition("-")[0] if first.startswith(f"{PICTURES}-") else None


def footage_card(stored: StoredSet, bank: str, ids: str) -> Image.Image:
    pictures, words = stored_pictures(stored, bank), [each.rpartition("-")[2] for each in ids.split()]
    if missing := set(words) - set(pictures.files):
        raise HayrickError(f"{stored.folder} has no picture of {min(missing)!r}: build or download it again")
    side = picture_side(stored.manifest["recipe"]["frame_size"])
    card = Image.new("RGB", card_size(side, len(words)))
    pictures.draw(Card("statement", words, 0, 0, side), card)
    return card
