"""What the rest of Hayrick asks of frames with sound, and the keys that their recipes take."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from dataclasses import replace
from fractions import Fraction
from pathlib import Path
from typing import TYPE_CHECKING, Any

from hayrick.errors import HayrickError
from hayrick.media.audio import SECONDS
from hayrick.media.audio.medium import MEDIUM as AUDIO
from hayrick.media.lengths import Scale
from hayrick.media.protocol import Medium
from hayrick.media.video.medium import MEDIUM as VIDEO
from hayrick.recipe import Options, Recipe
from hayrick.store.manifest import Manifest

if TYPE_CHECKING:
    from hayrick._util.workers import Workers
    from hayrick.case import CaseRecord
    from hayrick.media.haystack import Prepared
    from hayrick.media.layout import LayoutEngine
    from hayrick.media.rendering import Renderer, RequestLimits
    from hayrick.sources.source import Source
    from hayrick.store.reader import StoredSet

_ONLY_LEDGERS = "an audiovisual set holds only ledgers: write task = \"scene\" and give 'loads'"
_FRAMES_AND_SOUND = {
    "Gemini": ("Gemini", "Gemini"),
    "Gemini, low resolution": ("Gemini, low resolution", "Gemini"),
    "Gemini 3, as video": ("Gemini 3, as video", "Gemini"),
    "Gemini 3, as video, low resolution": ("Gemini 3, as video, low resolution", "Gemini"),
    "Qwen2.5-Omni, as images": ("Qwen2.5-VL, as images", "Qwen2.5-Omni"),
    "Qwen2.5-Omni, as video": ("Qwen2.5-VL, as video", "Qwen2.5-Omni"),
}
"""For each family that takes both: its names among video's token rates and among audio's."""


def _read_fps(value: object, key: str) -> Fraction:
    if VIDEO.recipe_keys["fps"].read(value, key) != 1:
        raise HayrickError("an audiovisual set has one frame for each second of sound: remove 'fps'")
    return Fraction(1)


_RECIPE_KEYS = {
    "fps": replace(VIDEO.recipe_keys["fps"], read=_read_fps),
    "frame_size": VIDEO.recipe_keys["frame_size"],
    "clips": AUDIO.recipe_keys["clips"],
}


class AudiovisualMedium(Medium):
    name = "audiovisual"
    extras = (*VIDEO.extras, *AUDIO.extras)
    has_frames = has_sound = True
    recipe_keys = _RECIPE_KEYS
    source_kind = VIDEO.source_kind
    storage = AUDIO.storage
    ledger_source = VIDEO.ledger_source
    loader_fault = "samples fewer frames than the case has, or leaves out or cuts its sound,"

    def scale(self, options: Options, longest: int = 0) -> Scale:
        """A position is in samples."""
        return replace(SECONDS, modality=self.name)

    def check_grid(self, grid: Mapping[str, Any], task: str, options: Options) -> None:
        super().check_grid(grid, task, options)
        if "loads" not in grid:
            raise HayrickError(_ONLY_LEDGERS)

    def prepare(self, recipe: Recipe, source: Source, cache: Path, workers: Workers) -> Prepared:
        raise HayrickError(_ONLY_LEDGERS)

    def layout_engine(self, recipe: Recipe) -> LayoutEngine:
        from hayrick.media.audiovisual.place import AudiovisualLayoutEngine

        return AudiovisualLayoutEngine(recipe)

    def library_versions(self) -> dict[str, str]:
        return VIDEO.library_versions() | AUDIO.library_versions()

    def renderer(self, stored: StoredSet) -> Renderer:
        from hayrick.media.audiovisual.render import AudiovisualRenderer

        return AudiovisualRenderer(stored)

    def checker(self, stored: StoredSet) -> Callable[[CaseRecord], None]:
        from hayrick.media.audiovisual.check import ledger_checker

        return ledger_checker(stored)

    def token_rates(self, options: Options) -> dict[str, float]:
        seen, heard = VIDEO.token_rates(options), AUDIO.token_rates(options)
        return {family: seen[frame] + heard[sound] for family, (frame, sound) in _FRAMES_AND_SOUND.items()}

    def service_refusal(self, limits: RequestLimits) -> str | None:
        return VIDEO.service_refusal(limits) or AUDIO.service_refusal(limits)

    def facts(self, manifest: Manifest) -> list[tuple[str, str]]:
        return [*VIDEO.facts(manifest), *AUDIO.facts(manifest)]


MEDIUM = AudiovisualMedium()
