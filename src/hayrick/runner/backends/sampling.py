"""Telling whether a loader that samples a film could have lost a statement."""

import math
from fractions import Fraction
from pathlib import Path
from typing import NamedTuple

import ffmpeg

from hayrick.case import CaseRecord
from hayrick.media.audio import SAMPLE_RATE
from hayrick.media.ffmpeg import Ffmpeg

TRIAL_FRAMES = (4, 14)
"""Even, since some models read frames in pairs, and ten apart, since llama.cpp writes a time every five seconds."""

_LEAST_SHARE = 0.98  # of the measured rate, as the times between frames differ a little in their tokens


class FrameCost(NamedTuple):
    """What a server counted for a short film after a prompt's opening, and what each further frame added."""

    frames: int
    tokens: int
    per_frame: float

    def least_tokens(self, frames: int, question: str) -> int:
        further = frames - frames % 2 - self.frames
        rate = self.per_frame * _LEAST_SHARE if further > 0 else self.per_frame / _LEAST_SHARE
        # A word is at least one token, and the two texts may join in one.
        return math.floor(self.tokens + rate * further) + len(question.split()) - 1


def misses_a_statement(case: CaseRecord, kept: int, *, has_sound: bool) -> bool:
    """Whether so many evenly spaced frames leave out every frame of one of the case's statements."""
    if kept >= case.length:
        return False
    seen = {round(place * (case.length - 1) / max(1, kept - 1)) for place in range(kept)}
    unit = SAMPLE_RATE if has_sound else 1
    return any(
        seen.isdisjoint(range(needle.position // unit, math.ceil((needle.position + needle.size) / unit)))
        for needle in case.all_needles()
    )


def write_trial_film(source: Path, path: Path, frames: int, fps: Fraction, *, with_sound: bool) -> None:
    """The start of `source`, which is repeated if it is too short."""
    options = {"t": float(frames / fps), "vframes": frames, "pix_fmt": "yuv420p", "preset": "ultrafast"}
    options |= {"threads": 1} if with_sound else {"threads": 1, "an": None}
    run = Ffmpeg(ffmpeg.input(f"file:{source}", stream_loop=-1).output(f"file:{path}", **options))
    b"".join(run.blocks(1 << 16))
