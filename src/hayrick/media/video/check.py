"""Checking a video case by comparing its frames with the haystack's."""

import io
from collections.abc import Sequence
from itertools import accumulate

import numpy as np
from PIL import Image

from hayrick.case import CaseRecord, Needle, Piece
from hayrick.errors import HayrickError
from hayrick.media.layout import expect, expect_places
from hayrick.media.video import frame_window
from hayrick.media.video.caption import caption
from hayrick.media.video.pictured import named_picture_bank, picture_ids, statement_card
from hayrick.media.video.render import frames
from hayrick.store.reader import StoredSet

_JPEG_NOISE = 6
_WORST_JPEG_NOISE = 128


class VideoChecker:
    def __init__(self, stored: StoredSet) -> None:
        self._stored = stored
        self._checked: object = None
        """The last frames and needles that were measured: a context's other cases have the same."""

    def __call__(self, case: CaseRecord) -> None:
        needles, pieces = case.all_needles(), [piece for piece in case.pieces if piece.kind != "text"]
        claims = case.length, pieces, [(needle.text, needle.position, needle.size) for needle in needles]
        if claims != self._checked:
            if case.in_scene:
                self.check_start(pieces[0].span[0], case.length)
            self._check_frames(case, pieces, needles)
            self._checked = claims
        taken = [0, *accumulate(needle.size for needle in needles)]
        before = [needle.position - earlier for needle, earlier in zip(needles, taken, strict=False)]
        expect_places(case, before, case.length - taken[-1], reach=0.5)

    def check_start(self, start: int, length: int) -> None:
        recipe = self._stored.manifest["recipe"]
        if recipe.get("loop"):
            return
        if start + length > self._stored.size:
            raise HayrickError("its context loops")
        if start + length > (window := frame_window(length, recipe)):
            raise HayrickError(f"its context ends past the source's first {window:,} frames")

    def _check_frames(self, case: CaseRecord, pieces: Sequence[Piece], needles: Sequence[Needle]) -> None:
        """A needle is any frame that is not the source's, wherever the record says that they are."""
        stored, start = self._stored, pieces[0].span[0]
        overlays = [piece for piece in pieces if piece.kind == "needle"]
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

    def _check_banner(self, needle: Needle, piece: Piece, frame: np.ndarray) -> None:
        banner = _grey(self._stored.needle_data(piece.needle))
        shown = frame[piece.top :][: len(banner)]
        if shown.shape != banner.shape or np.abs(shown - banner).mean() > _JPEG_NOISE:
            raise HayrickError(f"frame {needle.position:,} does not show the banner of {needle.value!r}")

    def _check_statement(self, statement: Needle, piece: Piece, shown: np.ndarray, plain: np.ndarray) -> None:
        if bank := named_picture_bank(piece):
            card = statement_card(self._stored, bank, picture_ids(bank, statement))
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
