"""Checking a video case by comparing its frames with the haystack's."""

import io
from collections.abc import Callable, Sequence
from functools import partial

import numpy as np
from PIL import Image

from hayrick.case import CaseRecord, Piece, PlacedStatement
from hayrick.errors import HayrickError
from hayrick.media.layout import expect, expect_depths
from hayrick.media.video import frame_window
from hayrick.media.video.caption import caption
from hayrick.media.video.render import frames
from hayrick.store.reader import StoredSet

_JPEG_NOISE = 6
_WORST_JPEG_NOISE = 128


def checker(stored: StoredSet) -> Callable[[CaseRecord], None]:
    return _SceneChecker(stored) if "scenes" in stored.manifest else partial(_check, stored)


def _check(stored: StoredSet, case: CaseRecord) -> None:
    start = next(piece.span[0] for piece in case.pieces if piece.kind != "text")
    changed, length = {}, 0
    for length, jpeg in enumerate(frames(stored, case), 1):
        if jpeg != stored.row_at((start + length - 1) % stored.size).data:
            changed[length - 1] = jpeg
            expect("the number of changed frames", max(len(changed), len(case.needles)), len(case.needles))
    expect("the length", length, case.length)
    expect("the number of changed frames", len(changed), len(case.needles))
    pieces = [piece for piece in case.pieces if piece.kind == "needle"]
    for (position, jpeg), needle, piece in zip(changed.items(), case.needles, pieces, strict=True):
        expect(f"the position of {needle.value!r}", position, needle.position)
        expect(f"the size of {needle.value!r}", 1, needle.size)
        banner = _grey(stored.needle_data(piece.needle))
        shown = _grey(jpeg)[piece.top :][: len(banner)]
        if shown.shape != banner.shape or np.abs(shown - banner).mean() > _JPEG_NOISE:
            raise HayrickError(f"frame {position:,} does not show the banner of {needle.value!r}")
    before = [position - earlier for earlier, position in enumerate(changed)]
    expect_depths(case, before, length - len(changed), tolerance=0, reach=0.5)


class _SceneChecker:
    def __init__(self, stored: StoredSet) -> None:
        self._stored = stored
        self._checked: object = None
        """The last frames and statements that were measured: a context's other cases have the same."""

    def __call__(self, case: CaseRecord) -> None:
        assert case.in_scene
        statements = case.in_scene.context.statements
        pieces = [piece for piece in case.pieces if piece.kind != "text"]
        if self._checked != (pieces, statements, case.length):
            self._check_start(pieces[0].span[0], case.length)
            self._check_frames(case, pieces, statements)
            self._checked = (pieces, statements, case.length)
        expect("the haystack", case.length - len(statements), case.in_scene.haystack)
        targets = {statement.needle("target", case.in_scene.haystack) for statement in statements}
        for needle in case.needles:
            if needle not in targets:
                raise HayrickError(f"the target {needle.text!r} is not as its context has it")

    def _check_start(self, start: int, length: int) -> None:
        recipe = self._stored.manifest["recipe"]
        if recipe.get("loop"):
            return
        if start + length > self._stored.size:
            raise HayrickError("its context loops")
        if start + length > (window := frame_window(length, recipe)):
            raise HayrickError(f"its context ends past the source's first {window:,} frames")

    def _check_frames(
        self, case: CaseRecord, pieces: Sequence[Piece], statements: Sequence[PlacedStatement]
    ) -> None:
        """A caption is any frame that is not the source's, wherever the record says that they are."""
        stored, start = self._stored, pieces[0].span[0]
        captions = [piece for piece in pieces if piece.kind == "needle"]
        expect("the number of captions", len(captions), len(statements))
        found = length = 0
        for length, jpeg in enumerate(frames(stored, case), 1):
            position = length - 1
            plain = stored.row_at((start + position) % stored.size).data
            if jpeg == plain:
                continue
            if found == len(statements):
                raise HayrickError(f"frame {position:,} is not the source's, and has no statement")
            statement = statements[found]
            expect(f"the position of {statement.text!r}", position, statement.position)
            expect(f"the size of {statement.text!r}", 1, statement.size)
            expect(f"the haystack before {statement.text!r}", position - found, statement.haystack_before)
            self._check_caption(statement, captions[found], _grey(jpeg), _grey(plain))
            found += 1
        expect("the length", length, case.length)
        expect("the number of changed frames", found, len(statements))

    def _check_caption(
        self, statement: PlacedStatement, piece: Piece, shown: np.ndarray, plain: np.ndarray
    ) -> None:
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
