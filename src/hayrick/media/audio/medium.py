"""What the rest of Hayrick asks of audio, and the keys that its recipes take."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from hayrick.media.audio import RECORDINGS, SECONDS
from hayrick.media.lengths import Scale
from hayrick.media.protocol import Medium
from hayrick.recipe import Options, Recipe, RecipeKey, read_flag, read_list, read_text
from hayrick.sources import voxpopuli
from hayrick.sources.listing import is_table
from hayrick.store.manifest import Storage

if TYPE_CHECKING:
    from hayrick._util.workers import Workers
    from hayrick.case import CaseRecord
    from hayrick.media.haystack import Prepared
    from hayrick.media.layout import LayoutEngine
    from hayrick.media.rendering import Renderer, RequestLimits
    from hayrick.sources.source import Source
    from hayrick.store.reader import StoredSet

_FLAC_BYTES_PER_SECOND = 20_000
_USUAL_RECORDING_BYTES_PER_SECOND = 6_000


def _read_languages(value: object, key: str) -> tuple[str, ...]:
    return tuple(dict.fromkeys(read_text(code, key).lower() for code in read_list(value, key)))


_RECIPE_KEYS = {
    "clips": RecipeKey(is_path=True),
    "languages": RecipeKey(_read_languages),
    "loop": RecipeKey(read_flag),
    "split": RecipeKey(),
    "revision": RecipeKey(),
    "column": RecipeKey(),
}


class AudioMedium(Medium):
    name = "audio"
    extras = ("audio",)
    has_sound = True
    recipe_keys = _RECIPE_KEYS
    source_kind = RECORDINGS
    storage = Storage("samples", shard_rows=120, group_rows=2)
    stored_case_bytes = 20_000
    check_job_length = 3 * 3600
    loader_fault = "cuts audio at 30 seconds"

    def scale(self, options: Options, longest: int = 0) -> Scale:
        return SECONDS

    def prepare(self, recipe: Recipe, source: Source, cache: Path, workers: Workers) -> Prepared:
        from hayrick.media.audio.prepare import prepare

        return prepare(recipe, source, cache, workers)

    def layout_engine(self, recipe: Recipe) -> LayoutEngine:
        from hayrick.media.audio.place import AudioLayoutEngine

        return AudioLayoutEngine(recipe)

    def library_versions(self) -> dict[str, str]:
        from hayrick.media.ffmpeg import ffmpeg_version

        return {"ffmpeg": ffmpeg_version()}

    def renderer(self, stored: StoredSet) -> Renderer:
        from hayrick.media.audio.render import AudioRenderer

        return AudioRenderer(stored)

    def checker(self, stored: StoredSet) -> Callable[[CaseRecord], None]:
        from hayrick.media.audio.check import AudioChecker

        return AudioChecker(stored)

    def estimate_seconds(self, files: Sequence[Path]) -> float:
        from hayrick.media.ffmpeg import estimate_seconds

        if any(map(is_table, files)):
            return sum(path.stat().st_size for path in files) / voxpopuli.BYTES_PER_SECOND
        return estimate_seconds(files, _USUAL_RECORDING_BYTES_PER_SECOND)

    def estimate_haystack_bytes(self, recipe: Recipe, source_bytes: int, seconds: float) -> float:
        return seconds * _FLAC_BYTES_PER_SECOND

    def token_rates(self, options: Options) -> dict[str, float]:
        return {"Gemini": 32, "Qwen2.5-Omni": 25}

    def service_refusal(self, limits: RequestLimits) -> str | None:
        return None if limits.audio_format else f"{limits.service} takes no audio"


MEDIUM = AudioMedium()
