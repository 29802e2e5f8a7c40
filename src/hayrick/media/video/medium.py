"""What the rest of Hayrick asks of video, and the keys that its recipes take."""

from __future__ import annotations

import math
import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from fractions import Fraction
from pathlib import Path
from typing import TYPE_CHECKING, Any

from hayrick.errors import HayrickError
from hayrick.media.lengths import ROUND_SECONDS, Scale, duration
from hayrick.media.protocol import Medium
from hayrick.media.video import FILMS, MAX_FRAMES, PICTURE_SOURCE
from hayrick.recipe import (
    SCENE,
    Options,
    Recipe,
    RecipeKey,
    choice_reader,
    integer_reader,
    read_flag,
    read_list,
    read_text,
)
from hayrick.store.manifest import Manifest, Storage

if TYPE_CHECKING:
    from hayrick._util.workers import Workers
    from hayrick.case import CaseRecord
    from hayrick.media.haystack import Prepared
    from hayrick.media.layout import LayoutEngine
    from hayrick.media.rendering import Renderer
    from hayrick.sources.source import Source
    from hayrick.store.reader import StoredSet

MAX_FPS = 60
MAX_HOLD_FRAMES = 600
FRAME_SIDES = range(128, 4097)

_EXAMPLES = '90 (frames), "90s", "12min" or "10.5h"'
_LONG_FILM_SECONDS = 120
_TIMESTAMP_TOKENS = 5
_JPEG_BYTES_PER_PIXEL = 0.18
_USUAL_FILM_BYTES_PER_SECOND = 200_000


@dataclass(frozen=True)
class TimedFrameScale(Scale):
    """For video that is long enough for durations to help."""

    units_per_second: Fraction = Fraction(1)

    def in_words(self, length: int) -> str:
        return f"{length:,} frames ({duration(length / self.units_per_second)})"

    def tick_lines(self, length: int) -> list[str]:
        return [self.label(length), f"({duration(length / self.units_per_second)})"]

    def axis_title(self, quantity: str) -> str:
        return f"{quantity} (frames, and duration)"

    def round_lengths(self) -> list[int]:
        return sorted({max(1, round(seconds * self.units_per_second)) for seconds in ROUND_SECONDS})


def _read_fps(value: object, key: str) -> Fraction:
    try:
        # Fraction works a power of ten out in full, so a float first shows that the number is of a sane size.
        text = str(value)
        is_sane = "/" in text or 0 < float(text) <= MAX_FPS
        rate = Fraction(text if is_sane else 0)
    except (ValueError, ZeroDivisionError):
        rate = Fraction(0)
    if not 0 < rate <= MAX_FPS or rate.denominator > 10_000:
        raise HayrickError(f"'fps' must be a rate such as 1, 0.5 or \"1/3\", up to {MAX_FPS}, not {value!r}")
    return rate


def _read_frame_size(value: object, key: str) -> tuple[int, int]:
    sides = value if isinstance(value, list) else re.split(r"\s*[xX×]\s*", str(value).strip())
    if len(sides) != 2 or not all(map(_is_frame_side, sides)):
        raise HayrickError(
            f"'frame_size' must be [width, height], each from {FRAME_SIDES[0]} to the limit of "
            f"{FRAME_SIDES[-1]} pixels, not {value!r}"
        )
    return int(sides[0]), int(sides[1])


def _is_frame_side(side: object) -> bool:
    return bool(re.fullmatch(r"\d{1,9}", str(side))) and int(str(side)) in FRAME_SIDES


_RECIPE_KEYS = {
    "fps": RecipeKey(_read_fps, default=Fraction(1)),
    "frame_size": RecipeKey(_read_frame_size, default=(640, 360)),
    "font": RecipeKey(is_path=True),
    "split": RecipeKey(),
    "revision": RecipeKey(),
    "column": RecipeKey(),
    "skip": RecipeKey(lambda value, key: tuple(read_text(film, key) for film in read_list(value, key))),
    "loop": RecipeKey(read_flag),
    "show_as": RecipeKey(choice_reader("text", "pictures")),
    "hold_frames": RecipeKey(integer_reader(range(1, MAX_HOLD_FRAMES + 1))),
}


class VideoMedium(Medium):
    name = "video"
    extras = ("video",)
    has_frames = True
    ledger_source = PICTURE_SOURCE
    recipe_keys = _RECIPE_KEYS
    source_kind = FILMS
    storage = Storage("frames", shard_rows=2048, group_rows=32)
    stored_case_bytes = 3_000
    length_heading = "frames"
    loader_fault = "samples fewer frames than the case has"

    def scale(self, options: Options, longest: int = 0) -> Scale:
        fps = Fraction(options["fps"])
        scale = TimedFrameScale if longest / fps >= _LONG_FILM_SECONDS else Scale
        return scale(self.name, "frames", MAX_FRAMES, _EXAMPLES, fps)

    def check_grid(self, grid: Mapping[str, Any], task: str, options: Options) -> None:
        super().check_grid(grid, task, options)
        for key in ("show_as", "hold_frames"):
            if "loads" in grid and options.get(key):
                raise HayrickError(
                    f"{key!r} is for statements over footage, and a ledger has none: remove it"
                )
        if options.get("show_as") == "pictures" and task != SCENE:
            raise HayrickError(
                f"task {task!r} cannot be pictured, since its needle is a sentence to be read: "
                f"""write task = "{SCENE}", or remove 'show_as'"""
            )

    def oldest_format(self, recipe: Recipe) -> int:
        """A reader of format 2 would show a held statement for only one frame."""
        return 3 if recipe.is_pictured or (recipe.options["hold_frames"] or 1) > 1 else 1

    def prepare(self, recipe: Recipe, source: Source, cache: Path, workers: Workers) -> Prepared:
        from hayrick.media.video.prepare import join_films, sample_films

        return join_films(source, sample_films(recipe, source, cache, workers))

    def layout_engine(self, recipe: Recipe) -> LayoutEngine:
        from hayrick.media.video.place import VideoLayoutEngine

        return VideoLayoutEngine(recipe)

    def library_versions(self) -> dict[str, str]:
        from hayrick.media.video.prepare import library_versions

        return library_versions()

    def renderer(self, stored: StoredSet) -> Renderer:
        from hayrick.media.video.render import VideoRenderer

        return VideoRenderer(stored)

    def checker(self, stored: StoredSet) -> Callable[[CaseRecord], None]:
        from hayrick.media.video.check import VideoChecker

        return VideoChecker(stored)

    def estimate_seconds(self, files: Sequence[Path]) -> float:
        from hayrick.media.ffmpeg import estimate_seconds

        return estimate_seconds(files, _USUAL_FILM_BYTES_PER_SECOND)

    def estimate_haystack_bytes(self, recipe: Recipe, source_bytes: int, seconds: float) -> float:
        pixels: int = math.prod(recipe.options["frame_size"])
        return seconds * float(recipe.options["fps"]) * pixels * _JPEG_BYTES_PER_PIXEL

    def token_rates(self, options: Options) -> dict[str, float]:
        """For a frame with its timestamp. A run's budget charges the highest until a server has counted."""
        width, height = options["frame_size"]
        patches = round(width / 28) * round(height / 28)
        frame = {
            # Up to Gemini 2.5: ai.google.dev/gemini-api/docs/video-understanding, December 2026.
            "Gemini": 258,
            "Gemini, low resolution": 66,
            # Gemini 3 and later: ai.google.dev/gemini-api/docs/media-resolution, December 2026.
            "Gemini 3, as images": 1120,
            "Gemini 3, as images, low resolution": 280,
            "Gemini 3, as video": 280,
            "Gemini 3, as video, low resolution": 70,
            # The rest: each model's configuration and processor in transformers 5.27, December 2026.
            "Qwen2.5-VL, as images": patches,  # patches of 14 pixels, merged 2 x 2
            "Qwen2.5-VL, as video": patches / 2,  # two frames to a patch
            "LLaVA-1.5": 576,  # 24 x 24 patches
            "LLaVA-OneVision": 196,  # 27 x 27, pooled to 14 x 14
            "LLaVA-NeXT-Video": 144,  # 24 x 24, pooled to 12 x 12
        }
        return {family: tokens + _TIMESTAMP_TOKENS for family, tokens in frame.items()}

    def facts(self, manifest: Manifest) -> list[tuple[str, str]]:
        width, height = manifest["recipe"]["frame_size"]
        facts = [("frames", f"{width}x{height} at {manifest['recipe']['fps']} fps")]
        if show_as := manifest["recipe"].get("show_as"):
            facts.append(("shown as", show_as))
        if (hold := manifest["recipe"].get("hold_frames", 1)) > 1:
            facts.append(("held for", f"{hold} frames"))
        return facts


MEDIUM = VideoMedium()
