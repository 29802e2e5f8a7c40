"""Checking a video case by finding each statement in its frames, and nothing else."""

import io
from collections.abc import Sequence
from itertools import islice

import numpy as np
from PIL import Image, ImageChops, ImageStat

from hayrick.case import CaseRecord, Needle, Piece
from hayrick.errors import HayrickError
from hayrick.media.checking import TimedChecker, expect
from hayrick.media.ledger import ROLES, bank_id, named_bank
from hayrick.media.rendering import content_pieces
from hayrick.media.video import frame_window
from hayrick.media.video.caption import caption
from hayrick.media.video.cards import (
    BACKGROUND,
    PICTURES,
    Card,
    Pictures,
    footage_card,
    ledger_cards,
    named_picture_bank,
    picture_ids,
    pictures_of,
)
from hayrick.media.video.render import frames
from hayrick.store.reader import StoredSet

_JPEG_NOISE = 6
_PICTURE_JPEG_NOISE = 7
_WORST_JPEG_NOISE = 128
_MIDDLE_BLUR = 16
"""JPEG spreads a ledger's middle line over its blocks, which are this wide."""


class VideoChecker(TimedChecker):
    reach = 0.5

    def measure_ledger(self, case: CaseRecord) -> None:
        check_pictures(self._stored, case, names_shown=2, per_frame=1)

    def measure(self, case: CaseRecord, needles: Sequence[Needle]) -> None:
        """A needle is any frame that is not the source's, wherever the record says that they are."""
        stored, start = self._stored, content_pieces(case)[0].span[0]
        if case.in_scene:
            self._check_start(start, case.length)
        overlays = [piece for piece in case.pieces if piece.kind == "needle"]
        expect("the number of captions", len(overlays), len(needles))
        for needle, piece in zip(needles, overlays, strict=True):
            expect(f"the size of {needle.text!r}", piece.span[1], needle.size)
        held = [
            (needle, piece, needle.position + later)
            for needle, piece in zip(needles, overlays, strict=True)
            for later in range(needle.size)
        ]
        found = length = 0
        for length, jpeg in enumerate(frames(stored, case), 1):
            position = length - 1
            plain = stored.row_at((start + position) % stored.size).data
            if jpeg == plain:
                continue
            if found == len(held):
                raise HayrickError(f"frame {position:,} is not the source's, and has no statement")
            needle, piece, recorded = held[found]
            expect(f"the position of {needle.text!r}", position, recorded)
            if case.in_scene:
                self._check_statement(needle, piece, _grey(jpeg), _grey(plain))
            else:
                self._check_banner(needle, piece, _grey(jpeg))
            found += 1
        expect("the length", length, case.length)
        expect("the number of changed frames", found, len(held))

    def _check_start(self, start: int, length: int) -> None:
        recipe = self._stored.manifest["recipe"]
        if recipe.get("loop"):
            return
        if start + length > self._stored.size:
            raise HayrickError("its context loops")
        if start + length > (window := frame_window(length, recipe)):
            raise HayrickError(f"its context ends past the source's first {window:,} frames")

    def _check_banner(self, needle: Needle, piece: Piece, frame: np.ndarray) -> None:
        banner = _grey(self._stored.needle_data(piece.needle))
        shown = frame[piece.top :][: len(banner)]
        if shown.shape != banner.shape or np.abs(shown - banner).mean() > _JPEG_NOISE:
            raise HayrickError(f"frame {needle.position:,} does not show the banner of {needle.value!r}")

    def _check_statement(self, statement: Needle, piece: Piece, shown: np.ndarray, plain: np.ndarray) -> None:
        if bank := named_picture_bank(piece):
            card = footage_card(self._stored, bank, picture_ids(bank, statement))
            words = np.asarray(card.convert("L"), np.int16)
        else:
            words = np.asarray(caption(self._stored, piece.needle or "", statement.text), np.int16)
            if 10 * words.size > shown.size:
                raise HayrickError(f"the caption on frame {statement.position:,} covers over a tenth of it")
        top, left = piece.top or 0, (shown.shape[1] - words.shape[1]) // 2
        box = np.s_[top : top + words.shape[0], left : left + words.shape[1]]
        # By the worst pixel, since one wrong word hardly moves the mean.
        if shown[box].shape != words.shape or np.abs(shown[box] - words).max() > _WORST_JPEG_NOISE:
            raise HayrickError(f"frame {statement.position:,} does not show {statement.text!r}")
        plain[box] = shown[box]
        if np.abs(shown - plain).mean() > _JPEG_NOISE:
            raise HayrickError(f"frame {statement.position:,} has other footage under its caption")


def _grey(picture: bytes) -> np.ndarray:
    return np.asarray(Image.open(io.BytesIO(picture), formats=["JPEG", "PNG"]).convert("L"), np.int16)


def check_pictures(stored: StoredSet, case: CaseRecord, names_shown: int, per_frame: int) -> None:
    """For a ledger. `per_frame` is how much of a statement's position one frame is."""
    pictures = pictures_of(stored, case)
    if bank_id(PICTURES, pictures.files) != named_bank(case, PICTURES):
        raise HayrickError("the set's pictures are not those that its ledger was built with")
    jpegs, seen = frames(stored, case), 0
    for statement, (cards, count) in zip(case.all_needles(), ledger_cards(stored, case), strict=True):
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
            if ImageStat.Stat(difference).mean[0] > _PICTURE_JPEG_NOISE:
                return False
    return all(
        _is_empty(frame.crop((start + _MIDDLE_BLUR, 0, end - _MIDDLE_BLUR, frame.height)))
        for start, end in halves.values()
    )


def _is_empty(half: Image.Image) -> bool:
    return half.point(lambda grey: grey > 2 * max(BACKGROUND)).getbbox() is None
