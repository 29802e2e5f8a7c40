"""A scene's statement as a card of pictures over footage: its key, a sign for its relation, and its value."""

from collections.abc import Sequence
from pathlib import Path

from PIL import Image

from hayrick._util.strings import fill
from hayrick.bundled import SIGNS, ledger_bank
from hayrick.case import Needle, Piece
from hayrick.errors import HayrickError
from hayrick.media.ledger import Bank, word_list_sentence
from hayrick.media.video.ledger_frames import PICTURES, Card, card_size, stored_pictures
from hayrick.media.video.ledger_place import picture_bank
from hayrick.spec import Statement
from hayrick.store.reader import StoredSet

_SMALLEST_SIDE = 24


def how_pictures_are_read() -> str:
    meanings = " ".join(
        f'With {sign.description}, it means "{fill(sentence, key="X", value="Y")}"'
        for sentence, sign in SIGNS.items()
    )
    return (
        "From left to right, a card has a name X, a sign in the middle, and a name Y. "
        f"A name has one word for each of its pictures. {meanings} {word_list_sentence()}"
    )


def bank_with_signs(cache: Path) -> Bank:
    return picture_bank({**ledger_bank(), **{sign.word: sign.code_point for sign in SIGNS.values()}}, cache)


def picture_side(frame_size: Sequence[int]) -> int:
    width, height = frame_size
    if (side := min(width // 10, height // 5)) < _SMALLEST_SIDE:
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


def statement_card(stored: StoredSet, bank: str, ids: str) -> Image.Image:
    pictures, words = stored_pictures(stored, bank), [each.rpartition("-")[2] for each in ids.split()]
    if missing := set(words) - set(pictures.files):
        raise HayrickError(f"{stored.folder} has no picture of {min(missing)!r}: build or download it again")
    side = picture_side(stored.manifest["recipe"]["frame_size"])
    card = Image.new("RGB", card_size(side, len(words)))
    pictures.draw(Card("statement", words, 0, 0, side), card)
    return card
