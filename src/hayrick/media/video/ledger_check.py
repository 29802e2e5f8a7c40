"""Checking a ledger's frames: every picture is looked for where its statement should show it."""

import io
from collections.abc import Sequence
from itertools import islice

from PIL import Image, ImageChops, ImageStat

from hayrick.case import CaseRecord
from hayrick.errors import HayrickError
from hayrick.media.layout import expect
from hayrick.media.ledger import ROLES, bank_id, named_bank
from hayrick.media.video.ledger_frames import (
    BACKGROUND,
    PICTURES,
    Card,
    Pictures,
    pictures_of,
    statement_cards,
)
from hayrick.media.video.render import frames
from hayrick.store.reader import StoredSet

_JPEG_NOISE = 7
_MIDDLE_BLUR = 16
"""JPEG spreads the middle line over its blocks, which are this wide."""


def check_pictures(stored: StoredSet, case: CaseRecord, names_shown: int = 2, per_frame: int = 1) -> None:
    """`per_frame` is how much of a statement's position one frame is."""
    pictures = pictures_of(stored, case)
    if bank_id(PICTURES, pictures.files) != named_bank(case, PICTURES):
        raise HayrickError("the set's pictures are not those that its ledger was built with")
    jpegs, seen = frames(stored, case), 0
    for statement, (cards, count) in zip(case.all_needles(), statement_cards(stored, case), strict=True):
        held = list(islice(jpegs, count))
        expect(f"the position of {statement.text!r}", seen * per_frame, statement.position)
        expect(f"the size of {statement.text!r}", len(held) * per_frame, statement.size)
        expect(f"the number of names shown of {statement.text!r}", len(cards), names_shown)
        names = dict(zip(ROLES, (statement.key or "", statement.value), strict=True))
        wanted = [card._replace(words=names[card.role].split()) for card in cards]
        if len(set(held)) != 1 or not _shows(held[0], wanted, pictures):
            raise HayrickError(f"frame {seen:,} does not show {statement.text!r}")
        seen += len(held)
    expect("the length", seen + sum(1 for _ in jpegs), case.length)


def _shows(jpeg: bytes, cards: Sequence[Card], pictures: Pictures) -> bool:
    frame = Image.open(io.BytesIO(jpeg), formats=["JPEG"])
    frame.draft("L", frame.size)  # only brightness, since JPEG keeps colour at half the resolution
    middle = frame.width // 2
    halves = {"payer": (0, middle), "payee": (middle, frame.width)}
    for card in cards:
        (start, end), (left, top, right, bottom) = halves.pop(card.role), card.box
        if not (start <= left and right <= end and top >= 0 and bottom <= frame.height):
            return False
        for place, word in enumerate(card.words):
            left, top = card.corner(place)
            shown = frame.crop((left, top, left + card.side, top + card.side))
            difference = ImageChops.difference(shown, pictures.sized(word, card.side).convert("L"))
            if ImageStat.Stat(difference).mean[0] > _JPEG_NOISE:
                return False
    return all(
        _is_empty(frame.crop((start + _MIDDLE_BLUR, 0, end - _MIDDLE_BLUR, frame.height)))
        for start, end in halves.values()
    )


def _is_empty(half: Image.Image) -> bool:
    return half.point(lambda grey: grey > 2 * max(BACKGROUND)).getbbox() is None
